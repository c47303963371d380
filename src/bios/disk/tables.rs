//! What the BIOS tells of the drives in its data area, and in the tables that vectors point at. Systems with drivers of
//! their own start from these.

use jitdos_jit::SegOff;

use super::Boot;
use super::drive::Drive;
use crate::bios::{data, rom};
use crate::devices::disk::{Geometry, Medium};
use crate::service::Call;

pub(super) const FORMAT_FILL: u8 = 0xF6;
/// Where IBM has the table for INT 1Eh. Here it is that of a 1.44 MB disk.
const USUAL_PARAMETERS: SegOff = rom::at(0xEFC7);
const USUAL_FORMAT: Format = Format { sectors: 18, gap: 0x1B, format_gap: 0x54, cylinders: 80, rate: 0 };
/// The tables for the other formats follow each other from here.
const OTHER_PARAMETERS: SegOff = rom::at(0xD780);
const OTHER_FORMATS: [Format; 4] = [
    Format { sectors: 9, gap: 0x2A, format_gap: 0x50, cylinders: 40, rate: 2 },
    Format { sectors: 9, gap: 0x2A, format_gap: 0x50, cylinders: 80, rate: 2 },
    Format { sectors: 15, gap: 0x1B, format_gap: 0x54, cylinders: 80, rate: 0 },
    Format { sectors: 36, gap: 0x1B, format_gap: 0x53, cylinders: 80, rate: 3 },
];
const PARAMETERS_LENGTH: usize = 13;

/// The vectors that point at the parameters of the first two hard disks, and where those are.
const HARD_DISK_TABLES: [(u8, SegOff); 2] = [(0x41, rom::at(0xE401)), (0x46, rom::at(0xE411))];
/// In a hard disk's table: the BIOS's shape is not the drive's own, which the table has too.
const TRANSLATED: u8 = 0xA0;

const EQUIPMENT_DISKETTE: u16 = 0x0001;
const EQUIPMENT_DISKETTE_COUNT: u16 = 0x00C0;
const MEDIA_ESTABLISHED: u8 = 0x10;

struct Format {
    sectors: u8,
    gap: u8,
    format_gap: u8,
    cylinders: u8,
    rate: u8,
}

impl Format {
    /// The controller's timings, and then the two bytes that later BIOSes add.
    fn parameters(&self) -> [u8; PARAMETERS_LENGTH] {
        let &Self { sectors, gap, format_gap, cylinders, rate } = self;
        [0xDF, 0x02, 0x25, 0x02, sectors, gap, 0xFF, format_gap, FORMAT_FILL, 0x0F, 0x08, cylinders - 1, rate << 6]
    }
}

pub(in crate::bios) fn install(boot: Option<&Boot>, call: &mut Call) {
    let emulated = boot.and_then(Boot::emulated);
    describe_floppies(&Drive::all(Medium::Floppy, emulated, call), call);
    let hard_disks = Drive::all(Medium::HardDisk, emulated, call);
    call.memory.write_u8(data::HARD_DISK_COUNT, hard_disks.len() as u8);
    for (drive, (vector, place)) in hard_disks.iter().zip(HARD_DISK_TABLES) {
        rom::place_handler(call.memory, vector, place, &[&hard_disk_parameters(drive)]);
    }
}

fn describe_floppies(floppies: &[Drive], call: &mut Call) {
    // IBM's has no room for the last two bytes.
    rom::place_handler(call.memory, 0x1E, USUAL_PARAMETERS, &[&USUAL_FORMAT.parameters()[..PARAMETERS_LENGTH - 2]]);
    call.memory.load_rom(OTHER_PARAMETERS.linear(), OTHER_FORMATS.map(|format| format.parameters()).as_flattened());
    let equipment = call.memory.read_u16(data::EQUIPMENT) & !(EQUIPMENT_DISKETTE | EQUIPMENT_DISKETTE_COUNT);
    let diskettes = floppies.len().checked_sub(1).map_or(0, |more| EQUIPMENT_DISKETTE | (more as u16) << 6);
    call.memory.write_u16(data::EQUIPMENT, equipment | diskettes);
    let mut abilities = 0;
    for (number, drive) in floppies.iter().enumerate().take(2).rev() {
        // Its kind is known. It may have 80 tracks, and several data rates.
        abilities = abilities << 4 | [0b100, 0b111, 0b101, 0b111][usize::from(drive.geometry.drive_type().min(4) - 1)];
        note_floppy(number as u8, drive, call);
    }
    call.memory.write_u8(data::DISKETTE_ABILITIES, abilities);
}

/// Notes the format of the floppy in a drive, as a BIOS does when it has found the data rate at which that reads.
pub(super) fn note_floppy(number: u8, drive: &Drive, call: &mut Call) {
    let rate = drive.geometry.data_rate() << 6;
    // The AT's own numbers, for 360 KB and for 1.2 MB in the drives that are made for them.
    let state = match drive.geometry.drive_type() {
        1 => 3,
        2 => 5,
        _ => 7,
    };
    if number < 2 {
        call.memory.write_u8(data::DISKETTE_MEDIA + u32::from(number), rate | MEDIA_ESTABLISHED | state);
    }
    call.memory.write_u8(data::DISKETTE_RATE, rate);
    call.devices.fdc.follow_bios();
}

/// Where the table is for a floppy of this shape.
pub(super) fn floppy_parameters(geometry: Geometry) -> SegOff {
    let index = match geometry.drive_type() {
        1 => 0,
        3 => 1,
        2 => 2,
        6 => 3,
        _ => return USUAL_PARAMETERS,
    };
    OTHER_PARAMETERS.plus(index * PARAMETERS_LENGTH as u16)
}

fn hard_disk_parameters(drive: &Drive) -> [u8; 16] {
    let Geometry { cylinders, heads, sectors } = drive.geometry;
    let [low, high, ..] = cylinders.to_le_bytes();
    let control = u8::from(heads > 8) << 3;
    let mut table = [low, high, heads as u8, 0, 0, 0xFF, 0xFF, 0, control, 0, 0, 0, low, high, sectors as u8, 0];
    let physical = drive.geometry.physical(drive.sectors);
    if physical.heads != heads {
        table[3] = TRANSLATED;
        table[4] = physical.sectors as u8;
        table[9..11].copy_from_slice(&(physical.cylinders as u16).to_le_bytes());
        table[11] = physical.heads as u8;
        table[15] = rom::checksum(&table);
    }
    table
}
