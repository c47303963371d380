//! INT 13h, for floppies, hard disks and CD-ROMs, and booting from them.
//!
//! The services go straight to the disks, and leave the controllers as they are.

mod boot;
mod drive;
mod el_torito;
mod extensions;

use jitdos_jit::{Memory, SegOff};

pub(super) use self::boot::Boot;
use self::drive::{BAD_COMMAND, Drive, FIRST_HARD_DISK, Reply, SECTOR_NOT_FOUND};
use super::{data, rom};
use crate::devices::disk::{Geometry, Medium, SECTOR};
use crate::service::{Call, Outcome};

const PARAMETERS: SegOff = rom::at(0xEFC7);
/// The controller's timings for 18 sectors of 512 bytes.
const PARAMETER_TABLE: [u8; 11] = [0xDF, 0x02, 0x25, 0x02, 18, 0x1B, 0xFF, 0x54, FORMAT_FILL, 0x0F, 0x08];
const FORMAT_FILL: u8 = 0xF6;
/// The vectors that point at the parameters of the first two hard disks, and where those are.
const HARD_DISK_TABLES: [(u8, SegOff); 2] = [(0x41, rom::at(0xE401)), (0x46, rom::at(0xE411))];
const EQUIPMENT_DISKETTE: u16 = 0x0001;
const EQUIPMENT_DISKETTE_COUNT: u16 = 0x00C0;
/// The data rate is 500 kbit/s, and the format is known.
const MEDIA_ESTABLISHED: u8 = 0x17;

const BOOT_SECTOR: std::ops::Range<u32> = 0x7C00..0x7E00;
const NOT_READY: u8 = 0x80;
const DISK_CHANGED: u8 = 0x06;
/// The answers of function 15h: a floppy drive without a change line and with one, and a hard disk.
const TYPE_FLOPPY: u8 = 0x01;
const TYPE_CHANGING_FLOPPY: u8 = 0x02;
const TYPE_HARD_DISK: u8 = 0x03;

/// Describes the drives, in the data area and in the tables that vectors point at.
pub(super) fn install(boot: Option<&Boot>, call: &mut Call) {
    rom::place_handler(call.memory, 0x1E, PARAMETERS, &[&PARAMETER_TABLE]);
    let emulated = boot.and_then(Boot::emulated);
    let floppies = Drive::all(Medium::Floppy, emulated, call).len();
    let equipment = call.memory.read_u16(data::EQUIPMENT) & !(EQUIPMENT_DISKETTE | EQUIPMENT_DISKETTE_COUNT);
    let diskettes = floppies.checked_sub(1).map_or(0, |more| EQUIPMENT_DISKETTE | (more as u16) << 6);
    call.memory.write_u16(data::EQUIPMENT, equipment | diskettes);
    call.memory.fill(data::DISKETTE_MEDIA, floppies.min(2), MEDIA_ESTABLISHED);

    let hard_disks = Drive::all(Medium::HardDisk, emulated, call);
    call.memory.write_u8(data::HARD_DISK_COUNT, hard_disks.len() as u8);
    for (drive, (vector, place)) in hard_disks.iter().zip(HARD_DISK_TABLES) {
        let Geometry { cylinders, heads, sectors } = drive.geometry;
        let ([low, high, ..], control) = (cylinders.to_le_bytes(), u8::from(heads > 8) << 3);
        let table = [low, high, heads as u8, 0, 0, 0xFF, 0xFF, 0, control, 0, 0, 0, low, high, sectors as u8, 0];
        rom::place_handler(call.memory, vector, place, &[&table]);
    }
}

/// INT 13h.
pub(super) fn service(mut boot: Option<&mut Boot>, call: &mut Call) -> Outcome {
    let (number, emulated) = (call.cpu.dl(), boot.as_deref().and_then(Boot::emulated));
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
        (0x16, Some(drive)) if std::mem::take(&mut call.devices.disks[drive.disk].is_new) => Err(DISK_CHANGED),
        (0x16 | 0x17, Some(_)) => Ok(0),
        (0x18, Some(_)) => point_at_parameters(call),
        (0x41..=0x49 | 0x4E, Some(drive)) => extensions::service(&drive, call),
        (0x4B, _) => boot.as_mut().ok_or(BAD_COMMAND).and_then(|boot| boot.end_emulation(call)),
        (0x02..=0x05, None) => no_drive(boot.is_some(), call),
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
    let (count, buffer) = (call.cpu.al(), SegOff::new(call.cpu.es(), call.cpu.bx()));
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
    point_at_parameters(call)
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

fn point_at_parameters(call: &mut Call) -> Reply {
    call.cpu.set_es(PARAMETERS.segment);
    call.cpu.set_di(PARAMETERS.offset);
    Ok(0)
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
