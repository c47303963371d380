//! MSCDEX 2.23: each CD-ROM as a drive of DOS, and INT 2Fh AH=15h.

mod driver;
mod iso9660;

use std::path::PathBuf;

use jitdos_jit::{Memory, SegOff};

use self::iso9660::Volume;
use super::error::{DosError, Reply};
use super::fs::Storage;
use super::guest::{Pointers, Structures, far_bytes};
use crate::bios::rom::{self, RETF};
use crate::devices::disk::{CD_SECTOR, Disk, DiskId, Disks, Medium};
use crate::host::{Drives, Files, ReadOnly};
use crate::service::{Call, Outcome};

/// The services behind the driver's two routines.
pub(super) const STRATEGY: u8 = 0xEE;
pub(super) const INTERRUPT: u8 = 0xEF;
/// The driver's header, and after it the routines.
pub(super) const DRIVER: SegOff = SegOff::new(rom::SEGMENT + 0xCF0, 0);
const VERSION: u16 = 0x0217;

const FILE_NOT_FOUND: u16 = 0x02;
const INVALID_FUNCTION: u16 = 0x01;
const INVALID_DRIVE: u16 = 0x0F;
const NOT_READY: u16 = 0x15;
/// Where the volume descriptor names the copyright, abstract and bibliographic files, each in 37 bytes.
const FILE_NAMES: usize = 702;

struct Unit {
    /// A: is 0.
    drive: u8,
    disk: DiskId,
    is_locked: bool,
    /// Whether its files are a drive that the embedder gave, and not those on the disc.
    is_folder: bool,
}

jitdos_jit::record! { Unit { drive, disk, is_locked, is_folder = false } check |it, _| it.drive < 26 }

#[derive(Default)]
pub(crate) struct Mscdex {
    units: Vec<Unit>,
    /// What the driver's strategy routine was last given.
    request: u32,
}

jitdos_jit::record! { Mscdex { units, request } check |it, _| it.units.len() <= 4 }

/// The files on a CD.
pub(crate) fn files_of(disk: &Disk) -> Box<dyn Files> {
    Box::new(ReadOnly(Volume::new(disk.image.clone())))
}

impl Storage {
    /// Makes each CD's drive show the disc that is in it now.
    pub(crate) fn follow_discs(&mut self, disks: &Disks) {
        for unit in self.mscdex.units.iter().filter(|unit| !unit.is_folder) {
            self.fs.change_medium(unit.drive, files_of(&disks[unit.disk]));
        }
    }

    /// Functions 4402h and 4403h on the driver's device, which reach its first unit.
    pub(super) fn control_cd(&mut self, call: &mut Call) -> Reply {
        let unit = self.mscdex.units.first_mut().ok_or(DosError::InvalidFunction)?;
        let buffer = call.cpu.ds_dx().linear();
        let done = match call.cpu.al() {
            0x02 => driver::ioctl_input(unit, buffer, call),
            _ => driver::ioctl_output(unit, buffer, call),
        };
        done.or(Err(DosError::InvalidFunction))?;
        call.cpu.set_ax(call.cpu.cx());
        Ok(())
    }
}

impl Mscdex {
    pub(super) fn is_installed(&self) -> bool {
        !self.units.is_empty()
    }

    /// The size in sectors of the disc in a drive, if that is a CD-ROM.
    pub(super) fn sectors(&self, drive: u8, disks: &Disks) -> Option<u64> {
        self.unit(drive.into()).ok().map(|unit| disks[self.units[unit].disk].sectors())
    }

    /// Gives each CD the letter that it asks for, or else the first free one from D:.
    pub(crate) fn mount(disks: &Disks, drives: &mut Drives) -> Self {
        let mut units = Vec::new();
        for disk in disks.of(Medium::Cd) {
            if let Some(letter) = disks[disk].letter.or(('D'..='Z').find(|letter| !drives.0.contains_key(letter))) {
                let is_folder = drives.0.contains_key(&letter);
                drives.0.entry(letter).or_insert_with(|| files_of(&disks[disk]));
                units.push(Unit { drive: letter as u8 - b'A', disk, is_locked: false, is_folder });
            }
        }
        Self { units, request: 0 }
    }

    /// Whether each of its units has a CD among these disks.
    pub(super) fn fits(&self, disks: &Disks) -> bool {
        self.units.iter().all(|unit| disks.get(unit.disk).is_some_and(|disk| disk.medium == Medium::Cd))
    }

    pub(super) fn install(&self, memory: &mut Memory) {
        let Some(first) = self.units.first() else { return };
        // A character device that takes IOCTL, OPEN and CLOSE, with its routines at 16h and 1Ah.
        let header = [0xFF, 0xFF, 0xFF, 0xFF, 0x00, 0xC8, 0x16, 0, 0x1A, 0];
        let tail = [0, 0, first.drive + 1, self.units.len() as u8];
        let parts: [&[u8]; 7] =
            [&header, b"MSCD001 ", &tail, &rom::trap(STRATEGY), &[RETF], &rom::trap(INTERRUPT), &[RETF]];
        memory.load_rom(DRIVER.linear(), &parts.concat());
    }

    /// Whether this drive, where A: is 0, is a CD-ROM.
    pub(super) fn has_drive(&self, drive: u8) -> bool {
        self.unit(drive.into()).is_ok()
    }

    fn unit(&self, drive: u16) -> Result<usize, u16> {
        self.units.iter().position(|unit| u16::from(unit.drive) == drive).ok_or(INVALID_DRIVE)
    }

    /// INT 2Fh AH=15h, and AX=1100h. With no CD, nothing answers.
    pub(super) fn multiplex(&mut self, call: &mut Call) -> Outcome {
        let Some(first) = self.units.first() else { return Outcome::Done };
        let buffer = call.cpu.es_bx().linear();
        match call.cpu.ax() {
            0x1100 => {
                call.cpu.set_al(0xFF);
                let pushed = call.cpu.stack().plus(6).linear();
                if call.memory.read_u16(pushed) == 0xDADA {
                    call.memory.write_u16(pushed, 0xADAD);
                }
            }
            0x1500 => {
                call.cpu.set_bx(self.units.len() as u16);
                call.cpu.set_cx(first.drive.into());
            }
            0x1501 => {
                let entries = (0..self.units.len()).map(|unit| [&[unit as u8][..], &far_bytes(DRIVER)].concat());
                call.store(buffer, &entries.flatten().collect::<Vec<_>>());
            }
            0x150B => {
                call.cpu.set_ax(if self.unit(call.cpu.cx()).is_ok() { 0x5AD8 } else { 0 });
                call.cpu.set_bx(0xADAD);
            }
            0x150C => call.cpu.set_bx(VERSION),
            0x150D => call.store(buffer, &self.units.iter().map(|unit| unit.drive).collect::<Vec<_>>()),
            _ => {
                let result = self.unit(call.cpu.cx() & 0xFF).and_then(|unit| self.drive_function(unit, buffer, call));
                call.cpu.set_ax(result.unwrap_or_else(|error| error));
                call.set_carry(result.is_err());
            }
        }
        Outcome::Done
    }

    /// The functions that are about the drive in CX. Both a result and an error are a value for AX.
    fn drive_function(&mut self, unit: usize, buffer: u32, call: &mut Call) -> Result<u16, u16> {
        let disk = self.units[unit].disk;
        let volume = Volume::new(call.devices.disks[disk].image.clone());
        match call.cpu.al() {
            function @ 0x02..=0x04 => {
                let descriptor = volume.descriptor(0).or(Err(NOT_READY))?;
                let name = &descriptor[FILE_NAMES + 37 * usize::from(function - 2)..][..37];
                call.memory.write_text(buffer, name.trim_ascii_end());
            }
            0x05 => {
                let descriptor = volume.descriptor(call.cpu.dx()).or(Err(NOT_READY))?;
                call.store(buffer, &descriptor);
                return Ok(if matches!(descriptor[0], 0x01 | 0xFF) { descriptor[0].into() } else { 0 });
            }
            0x08 => {
                let first = u32::from(call.cpu.si()) << 16 | u32::from(call.cpu.di());
                driver::read(disk, first.into(), call.cpu.dx(), CD_SECTOR, buffer, call).or(Err(NOT_READY))?;
            }
            0x0E if call.cpu.bx() == 0 => call.cpu.set_dx(0x0100), // the primary descriptor is the one in use
            0x0E => {}
            0x0F => {
                let path = call.memory.read_path(call.cpu.es_bx());
                let path = String::from_utf8_lossy(&path);
                let names = path.rsplit(':').next().unwrap_or_default().split(['\\', '/']);
                let record = volume.find(&names.collect::<PathBuf>()).or(Err(FILE_NOT_FOUND))?;
                let bytes = if call.cpu.ch() & 1 == 0 { record.0 } else { record.canonical() };
                call.store(SegOff::new(call.cpu.si(), call.cpu.di()).linear(), &bytes);
                return Ok(1); // ISO 9660, and not High Sierra
            }
            0x10 => {
                call.memory.write_u8(buffer + 1, unit as u8);
                self.carry_out(buffer, call);
                return Ok(call.cpu.ax());
            }
            _ => return Err(INVALID_FUNCTION),
        }
        Ok(0)
    }

    pub(super) fn service(&mut self, number: u8, call: &mut Call) -> Outcome {
        if number == STRATEGY {
            self.request = call.cpu.es_bx().linear()
        } else {
            self.carry_out(self.request, call)
        }
        Outcome::Done
    }

    fn carry_out(&mut self, request: u32, call: &mut Call) {
        let unit = self.units.get_mut(usize::from(call.memory.read_u8(request + 1)));
        driver::carry_out(unit, request, call);
    }
}
