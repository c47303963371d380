//! Function 44h, by which programs tell files from devices and set the console's mode.
//!
//! A standard stream that is not a terminal passes for a file, as it would if DOS itself had redirected it.

use super::{BOOT_DRIVE, Device, OpenFile, Target};
use crate::bios::video::Page;
use crate::dos::Dos;
use crate::dos::error::{DosError, Reply};
use crate::dos::guest::Pointers;
use crate::dos::memory::read_ems_control;
use crate::host::Stream;
use crate::service::Call;

// The bits of the device information word.
const CONSOLE: u16 = 0x0013;
const NUL: u16 = 0x0004;
const CLOCK: u16 = 0x0008;
const RAW: u16 = 0x0020;
/// For a device, that it is not at its end; for a file, that it has not been written.
const NOT_AT_END: u16 = 0x0040;
const UNWRITTEN: u16 = 0x0040;
const DEVICE: u16 = 0x8080;
const REMOTE: u16 = 0x8000;
const TAKES_IOCTL: u16 = 0x4000;
const READY: u8 = 0xFF;
/// The generic request that ANSI.SYS answers.
const GET_DISPLAY_INFORMATION: u16 = 0x037F;

impl OpenFile {
    /// The device information word, as the file table holds it.
    pub(in crate::dos) fn information(&self) -> u16 {
        let device = DEVICE | if self.raw { RAW } else { 0 };
        match self.target {
            Target::Disk(ref disk) => u16::from(disk.drive) | if disk.written { 0 } else { UNWRITTEN },
            Target::Device(Device::Standard(_) | Device::Con) => device | NOT_AT_END | CONSOLE,
            Target::Device(Device::Cd) => device | TAKES_IOCTL,
            Target::Device(Device::Nul) => device | NUL,
            Target::Device(Device::Clock) => device | NOT_AT_END | CLOCK,
            Target::Device(Device::Serial | Device::Printer | Device::Port) => device | NOT_AT_END,
            Target::Device(Device::Ems) => device | NOT_AT_END | TAKES_IOCTL,
        }
    }
}

impl Dos {
    pub(in crate::dos) fn ioctl(&mut self, call: &mut Call) -> Reply {
        match call.cpu.al() {
            0x00 => {
                let word = self.device_information(call)?;
                call.cpu.set_dx(word);
                call.cpu.set_ax(word);
            }
            0x01 => self.set_device_information(call)?,
            0x02 | 0x03
                if matches!(self.storage.file(call.memory, call.cpu.bx())?.target, Target::Device(Device::Cd)) =>
            {
                self.storage.control_cd(call)?
            }
            0x02 if matches!(self.storage.file(call.memory, call.cpu.bx())?.target, Target::Device(Device::Ems)) => {
                read_ems_control(call)?
            }
            0x06 => {
                let ready = self.input_is_ready(call, call.cpu.bx())?;
                call.cpu.set_al(if ready { READY } else { 0 });
            }
            0x07 => self.check_handle(call).map(|()| call.cpu.set_al(READY))?,
            // Programs know a CD-ROM as a drive that is remote.
            0x09 if self
                .storage
                .fs
                .numbered_drive(call.cpu.bl())
                .is_ok_and(|drive| self.storage.mscdex.has_drive(drive)) =>
            {
                call.cpu.set_dx(0x1000)
            }
            0x08 if self
                .storage
                .fs
                .numbered_drive(call.cpu.bl())
                .is_ok_and(|drive| self.storage.mscdex.has_drive(drive)) =>
            {
                return Err(DosError::InvalidFunction.into());
            }
            // Every other drive is local and has one letter, and all but A: and B: are fixed.
            0x08 => self
                .storage
                .fs
                .numbered_drive(call.cpu.bl())
                .map(|drive| call.cpu.set_ax((drive >= BOOT_DRIVE).into()))?,
            0x09 => self.storage.fs.numbered_drive(call.cpu.bl()).map(|_| call.cpu.set_dx(0x0802))?,
            0x0A => {
                let word = self.device_information(call)?;
                call.cpu.set_dx(if word & DEVICE == REMOTE { word } else { 0 });
            }
            0x0B => {}
            0x0C if call.cpu.cx() == GET_DISPLAY_INFORMATION => self.get_display_information(call)?,
            0x0E | 0x0F => self.storage.fs.numbered_drive(call.cpu.bl()).map(|_| call.cpu.set_al(0))?,
            // No driver takes control strings or other generic requests, which is an answer that programs expect.
            _ => return Err(DosError::InvalidFunction.into()),
        }
        Ok(())
    }

    fn device_information(&mut self, call: &mut Call) -> Reply<u16> {
        let index = self.storage.file_index(call.memory, call.cpu.bx())?;
        let file = self.storage.files.get(index)?;
        Ok(match file.target {
            Target::Disk(ref disk) if self.storage.mscdex.has_drive(disk.drive) => REMOTE | file.information(),
            Target::Device(Device::Standard(stream)) if is_redirected(call, stream) => {
                u16::from(BOOT_DRIVE) | UNWRITTEN
            }
            _ => file.information(),
        })
    }

    /// Programs that have found ANSI.SYS ask it for the size of the screen.
    fn get_display_information(&mut self, call: &mut Call) -> Reply {
        let is_console = self.storage.file(call.memory, call.cpu.bx())?.is_console();
        let page = Page::active(call);
        if !is_console || page.is_graphics() {
            return Err(DosError::InvalidFunction.into());
        }
        let [columns, rows] = [page.last_place().column, page.last_place().row].map(|last| u16::from(last) + 1);
        // The length, the flags, text mode, the colours, and no size in pixels.
        let record = [14, 0, 1, 16, u16::MAX, u16::MAX, columns, rows].map(u16::to_le_bytes);
        call.memory.write(call.cpu.ds_dx().linear() + 2, record.as_flattened());
        Ok(())
    }

    fn set_device_information(&mut self, call: &mut Call) -> Reply {
        let file = self.storage.file(call.memory, call.cpu.bx())?;
        if matches!(file.target, Target::Disk(_)) {
            return Err(DosError::InvalidFunction.into());
        }
        file.raw = call.cpu.dx() & RAW != 0;
        Ok(())
    }
}

fn is_redirected(call: &mut Call, stream: Stream) -> bool {
    match stream {
        Stream::Input => !crate::dos::console::input_is_typed(call),
        // Someone at a window must see prompts, which a program would hold back from a file.
        Stream::Output => !call.stdio.console.is_terminal(stream) && !call.has_keyboard,
        // DOS cannot redirect standard error, so no program expects it to be a file.
        Stream::Error => false,
    }
}
