//! INT 13h, for floppies, hard disks and CD-ROMs, and booting from them.
//!
//! The services go straight to the disks, and leave the controllers as they are, but for the floppies' data rate.

mod boot;
mod drive;
mod el_torito;
mod extensions;
mod tables;

use jitdos_jit::{Memory, SegOff};

pub(super) use self::boot::Boot;
use self::drive::{BAD_COMMAND, Drive, FIRST_HARD_DISK, NOT_READY, Reply, SECTOR_NOT_FOUND};
use self::tables::FORMAT_FILL;
pub(super) use self::tables::install;
use super::data;
use crate::devices::disk::{Medium, SECTOR};
use crate::service::{Call, Outcome};

const BOOT_SECTOR: std::ops::Range<u32> = 0x7C00..0x7E00;
const UNSUPPORTED_MEDIA: u8 = 0x0C;
const DISK_CHANGED: u8 = 0x06;
/// The answers of function 15h: a floppy drive without a change line and with one, and a hard disk.
const TYPE_FLOPPY: u8 = 0x01;
const TYPE_CHANGING_FLOPPY: u8 = 0x02;
const TYPE_HARD_DISK: u8 = 0x03;

/// INT 13h.
pub(super) fn service(is_booted: bool, mut boot: Option<&mut Boot>, call: &mut Call) -> Outcome {
    let number = call.cpu.dl();
    let emulated = boot.as_deref().and_then(Boot::emulated);
    let status = if number < FIRST_HARD_DISK { data::DISKETTE_STATUS } else { data::HARD_DISK_STATUS };
    let result = match (call.cpu.ah(), Drive::numbered(number, emulated, call)) {
        (0x00, _) => Ok(0),
        (0x01, _) => last_status(status, call.memory),
        (0x02..=0x04, Some(drive)) => transfer(&drive, call),
        (0x05, Some(drive)) => format_track(&drive, call),
        (0x08, Some(drive)) if drive.medium != Medium::Cd => describe(&drive, emulated, call),
        (0x08, None) if number >= FIRST_HARD_DISK => {
            call.cpu.set_dl(call.memory.read_u8(data::HARD_DISK_COUNT));
            Err(BAD_COMMAND)
        }
        // Set the parameters, seek, reset, test, recalibrate, diagnose, and park the heads.
        (0x09 | 0x0C | 0x0D | 0x10 | 0x11 | 0x14 | 0x19, Some(drive)) if drive.medium != Medium::Floppy => Ok(0),
        (0x15, drive) => Ok(drive.map_or(0, |drive| drive_type(&drive, call))),
        (0x16, Some(drive)) => change_line(&drive, call),
        (0x17, Some(_)) => Ok(0),
        (0x18, Some(drive)) => set_media_type(&drive, call),
        (0x41..=0x49 | 0x4E, Some(drive)) => extensions::service(&drive, call),
        (0x4B, _) => boot.as_mut().ok_or(BAD_COMMAND).and_then(|boot| boot.end_emulation(call)),
        (0x02..=0x05, None) => no_drive(is_booted, call),
        // Systems ask these of every drive that there might be.
        (0x08..=0x19 | 0x20 | 0x25 | 0x41..=0x4E, _) => Err(BAD_COMMAND),
        (function, _) => {
            call.unsupported(format_args!("INT 13h AH={function:02X}h"));
            Err(BAD_COMMAND)
        }
    };
    call.memory.write_u8(status, result.err().unwrap_or(0));
    call.cpu.set_ah(result.unwrap_or_else(|error| error));
    call.set_carry(result.is_err());
    Outcome::Done
}

/// The number of `sector` on the track that CX and DH name.
fn locate(drive: &Drive, sector: u8, call: &Call) -> Result<u64, u8> {
    let high = if drive.medium == Medium::Floppy { 0 } else { call.cpu.cl() >> 6 };
    let sector = if drive.medium == Medium::Floppy { sector } else { sector & 0x3F };
    let cylinder = u16::from_le_bytes([call.cpu.ch(), high]);
    if drive.medium == Medium::Cd {
        return Err(BAD_COMMAND);
    }
    drive.geometry.number(cylinder.into(), call.cpu.dh().into(), sector.into()).ok_or(SECTOR_NOT_FOUND)
}

/// Functions 02h to 04h: read, write and verify. The sectors may run on into later tracks.
fn transfer(drive: &Drive, call: &mut Call) -> Reply {
    let count = call.cpu.al();
    let buffer = SegOff::new(call.cpu.es(), call.cpu.bx());
    if drive.medium == Medium::Floppy {
        tables::note_floppy(call.cpu.dl(), drive, call);
    }
    let first = if count == 0 { Err(BAD_COMMAND) } else { locate(drive, call.cpu.cl(), call) };
    let done = first.and_then(|first| drive.transfer(call.cpu.ah(), first, count.into(), buffer.linear(), call));
    done.inspect_err(|_| call.cpu.set_al(0))
}

fn format_track(drive: &Drive, call: &mut Call) -> Reply {
    let first = locate(drive, 1, call)?;
    drive.write(first, &vec![FORMAT_FILL; drive.geometry.sectors as usize * SECTOR], call)
}

fn describe(drive: &Drive, emulated: Option<Drive>, call: &mut Call) -> Reply {
    let count = Drive::all(drive.medium, emulated, call).len() as u8;
    call.cpu.set_al(0);
    call.cpu.set_cx(drive.last_cylinder_and_sector());
    call.cpu.set_dx(u16::from_be_bytes([(drive.geometry.heads - 1) as u8, count]));
    if drive.medium != Medium::Floppy {
        return Ok(0);
    }
    call.cpu.set_bx(drive.geometry.drive_type().into());
    point_at_parameters(drive, call)
}

fn drive_type(drive: &Drive, call: &mut Call) -> u8 {
    if drive.medium == Medium::Floppy {
        return if call.devices.disks.count(drive.disk) > 1 { TYPE_CHANGING_FLOPPY } else { TYPE_FLOPPY };
    }
    let sectors = drive.sectors.min(u32::MAX.into());
    call.cpu.set_cx((sectors >> 16) as u16);
    call.cpu.set_dx(sectors as u16);
    TYPE_HARD_DISK
}

/// Function 18h, which comes before formatting. An image cannot take another format than its own.
fn set_media_type(drive: &Drive, call: &mut Call) -> Reply {
    if !call.devices.disks[drive.disk].is_loaded() {
        return Err(NOT_READY);
    }
    if u32::from(call.cpu.cl() & 0x3F) != drive.geometry.sectors {
        return Err(UNSUPPORTED_MEDIA);
    }
    point_at_parameters(drive, call)
}

fn point_at_parameters(drive: &Drive, call: &mut Call) -> Reply {
    let table = tables::floppy_parameters(drive.geometry);
    call.cpu.set_es(table.segment);
    call.cpu.set_di(table.offset);
    Ok(0)
}

/// Functions 16h and 49h. The line stays up while the drive is empty.
fn change_line(drive: &Drive, call: &mut Call) -> Reply {
    let disk = &mut call.devices.disks[drive.disk];
    let is_empty = !disk.is_loaded();
    if std::mem::replace(&mut disk.is_new, is_empty) { Err(DISK_CHANGED) } else { Ok(0) }
}

fn last_status(place: u32, memory: &Memory) -> Reply {
    match memory.read_u8(place) {
        0 => Ok(0),
        error => Err(error),
    }
}

fn no_drive(is_booted: bool, call: &mut Call) -> Reply {
    // Systems try every drive, but a boot sector has usually forgotten which one it came from.
    if !is_booted {
        call.unsupported("INT 13h on a folder's drive");
    } else if BOOT_SECTOR.contains(&call.caller().linear()) {
        call.notices.warn(format!("the boot sector asks for drive {:02X}h, which has no disk", call.cpu.dl()));
    }
    call.cpu.set_al(0);
    Err(if call.cpu.dl() < FIRST_HARD_DISK { NOT_READY } else { BAD_COMMAND })
}
