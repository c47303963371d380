//! Reading, writing and seeking through handles, and the other calls on a file that is already open.

use super::{Device, Target};
use crate::devices::uart;
use crate::dos::Dos;
use crate::dos::error::{Detour, DosError, Reply};
use crate::dos::guest::Pointers;
use crate::dos::system::date_time;
use crate::host::{FileTime, Stream};
use crate::service::Call;

const FROM_START: u8 = 0;
const FROM_HERE: u8 = 1;
const FROM_END: u8 = 2;
const LARGE_READ: usize = 512;

impl Dos {
    pub(in crate::dos) fn read_file(&mut self, call: &mut Call) -> Reply {
        let mut buffer = std::mem::take(&mut self.storage.buffer);
        buffer.resize(buffer.len().max(call.cpu.cx().into()), 0);
        let count = self.read_handle(call, call.cpu.bx(), &mut buffer[..call.cpu.cx().into()]);
        if let Ok(count) = count {
            call.store(call.cpu.ds_dx().linear(), &buffer[..count]);
            if count >= LARGE_READ {
                call.notices.note_work(1);
            }
            self.storage.examine_line_ends(call, &buffer[..count]);
            call.cpu.set_ax(count as u16);
        }
        self.storage.buffer = buffer;
        count.map(drop)
    }

    pub(in crate::dos) fn write_file(&mut self, call: &mut Call) -> Reply {
        let mut buffer = std::mem::take(&mut self.storage.buffer);
        let length = usize::from(call.cpu.cx());
        buffer.resize(buffer.len().max(length), 0);
        call.load(call.cpu.ds_dx().linear(), &mut buffer[..length]);
        let count = self.write_handle(call, call.cpu.bx(), &buffer[..length]);
        self.storage.buffer = buffer;
        call.cpu.set_ax(count? as u16);
        Ok(())
    }

    pub(in crate::dos) fn read_handle(&mut self, call: &mut Call, handle: u16, buffer: &mut [u8]) -> Reply<usize> {
        let now = self.storage.freshness(call.now);
        let file = self.storage.file(call.memory, handle)?;
        match &mut file.target {
            _ if !file.mode.reads() => Err(DosError::AccessDenied.into()),
            Target::Disk(disk) => Ok(disk.read(buffer, now)?),
            &mut Target::Device(device) => {
                let raw = file.raw;
                self.read_device(call, device, raw, buffer)
            }
        }
    }

    pub(in crate::dos) fn write_handle(&mut self, call: &mut Call, handle: u16, bytes: &[u8]) -> Reply<usize> {
        let index = self.storage.file_index(call.memory, handle)?;
        let file = self.storage.files.get(index)?;
        let count = match &mut file.target {
            _ if !file.mode.writes() => return Err(DosError::AccessDenied.into()),
            Target::Disk(disk) => disk.write(bytes, &mut self.storage.generation)?,
            &mut Target::Device(device) => self.write_device(call, device, bytes),
        };
        if count < bytes.len() {
            self.session.last_error = Some(DosError::DiskFull);
        }
        Ok(count)
    }

    pub(in crate::dos) fn read_device(
        &mut self,
        call: &mut Call,
        device: Device,
        raw: bool,
        buffer: &mut [u8],
    ) -> Reply<usize> {
        self.storage.note_contact();
        match device {
            Device::Standard(_) | Device::Con => self.read_console(call, device, raw, buffer),
            Device::Serial | Device::Printer | Device::Port => Err(DosError::NotReady.into()),
            Device::Clock => Ok(std::io::Read::read(&mut &Self::clock_record(call)[..], buffer)?),
            Device::Nul | Device::Ems | Device::Cd => Ok(0),
        }
    }

    pub(in crate::dos) fn write_device(&mut self, call: &mut Call, device: Device, bytes: &[u8]) -> usize {
        match device {
            Device::Standard(_) | Device::Con => {
                let stream = if device == Device::Standard(Stream::Error) { Stream::Error } else { Stream::Output };
                self.storage.line_ends.note_output(stream, bytes);
                self.session.console.write(call, stream, bytes)
            }
            Device::Printer => call.devices.printer.print(bytes),
            Device::Serial if let Some(uart) = &mut call.devices.uart => uart.send_all(bytes),
            Device::Serial | Device::Port => {
                call.notices.warn(uart::ABSENT.into());
                0
            }
            Device::Nul | Device::Clock | Device::Ems | Device::Cd => bytes.len(),
        }
    }

    pub(in crate::dos) fn seek(&mut self, call: &mut Call) -> Reply {
        let origin = call.cpu.al();
        let distance = u32::from(call.cpu.cx()) << 16 | u32::from(call.cpu.dx());
        let target = &mut self.storage.file(call.memory, call.cpu.bx())?.target;
        if origin > FROM_END {
            return Err(DosError::InvalidFunction.into());
        }
        let position = match target {
            // A seek to before the start succeeds, and it is the next write that fails.
            Target::Disk(disk) => {
                let base = match origin {
                    FROM_START => 0,
                    FROM_HERE => disk.position,
                    _ => disk.size()?,
                };
                disk.position = base.wrapping_add(distance);
                disk.position
            }
            // Microsoft's C library reads past a CR to look for an LF, and then steps back.
            Target::Device(Device::Standard(Stream::Input)) if !call.stdio.console.is_terminal(Stream::Input) => {
                let base = match origin {
                    FROM_START => 0,
                    FROM_HERE => call.stdio.position(),
                    _ => call.stdio.length().ok_or(Detour::WAIT)?,
                };
                if !call.stdio.seek(base.saturating_add_signed((distance as i32).into())) {
                    return Err(Detour::WAIT);
                }
                call.stdio.position() as u32
            }
            Target::Device(Device::Standard(Stream::Output)) => self.session.console.written,
            Target::Device(_) => 0,
        };
        call.cpu.set_ax(position as u16);
        call.cpu.set_dx((position >> 16) as u16);
        Ok(())
    }

    pub(in crate::dos) fn file_time(&mut self, call: &mut Call) -> Reply {
        let now = FileTime::from_civil(date_time(call));
        let time = match (call.cpu.al(), &mut self.storage.file(call.memory, call.cpu.bx())?.target) {
            // The times of last access and of creation are that of the last change, and setting them does nothing.
            (0 | 4 | 6, Target::Disk(disk)) => disk.modified()?,
            (0 | 4 | 6, Target::Device(_)) => now,
            (1, Target::Disk(disk)) => {
                return Ok(disk.set_modified(FileTime { date: call.cpu.dx(), time: call.cpu.cx() })?);
            }
            (1, Target::Device(_)) | (5 | 7, _) => return Ok(()),
            _ => return Err(DosError::InvalidFunction.into()),
        };
        if call.cpu.al() == 6 {
            call.cpu.set_si(0);
        }
        call.cpu.set_cx(if call.cpu.al() == 4 { 0 } else { time.time });
        call.cpu.set_dx(time.date);
        Ok(())
    }

    /// Committing has nothing to do, since nothing is held back.
    pub(in crate::dos) fn check_handle(&mut self, call: &mut Call) -> Reply {
        self.storage.file(call.memory, call.cpu.bx())?;
        Ok(())
    }
}
