//! What the set-up program would have left in the CMOS: the memory and the drives, under a checksum.

use super::cards::VideoCard;
use super::disk::{Disks, Medium};

pub(crate) const SHUTDOWN_CODE: u8 = 0x0F;
const FLOPPY_TYPES: usize = 0x10;
const HARD_DISK_TYPES: usize = 0x12;
const EQUIPMENT: usize = 0x14;
const BASE_KIB: usize = 0x15;
const EXTENDED_KIB: usize = 0x17;
const EXTENDED_DISK_TYPES: usize = 0x19;
const DISK_PARAMETERS: usize = 0x1B;
const CHECKSUM: usize = 0x2E;
const EXTENDED_KIB_FOUND: usize = 0x30;
/// In blocks of 64 KiB.
const ABOVE_16_MIB: usize = 0x34;

/// One drive of 1.44 MB, which a PC with no floppy claims all the same.
const ONE_FLOPPY: u8 = 0x40;
const EQUIPMENT_FLOPPY: u8 = 0x01;
const EQUIPMENT_FPU: u8 = 0x02;
const EQUIPMENT_MOUSE: u8 = 0x04;
/// Neither of these is set for a video card that has a BIOS of its own.
const EQUIPMENT_CGA: u8 = 0x20;
const EQUIPMENT_MONOCHROME: u8 = 0x30;
const EQUIPMENT_SECOND_FLOPPY: u8 = 0x40;
/// The type of hard disk whose parameters are in the CMOS too.
const USER_DEFINED: u8 = 47;

pub(super) fn fill(ram: &mut [u8; 128], memory_size: u32, has_fpu: bool, video: VideoCard, disks: &Disks) {
    let extended_kib = (memory_size / 1024).saturating_sub(1024).min(0xFFFF);
    let above_16_mib = memory_size.saturating_sub(16 << 20) >> 16;
    for (place, value) in [
        (BASE_KIB, 640),
        (EXTENDED_KIB, extended_kib),
        (EXTENDED_KIB_FOUND, extended_kib),
        (ABOVE_16_MIB, above_16_mib),
    ] {
        ram[place..][..2].copy_from_slice(&(value as u16).to_le_bytes());
    }

    let floppies = disks.of(Medium::Floppy).zip([4, 0]).map(|(id, shift)| disks[id].geometry.drive_type() << shift);
    ram[FLOPPY_TYPES] = match floppies.sum() {
        0 if disks.of(Medium::HardDisk).chain(disks.of(Medium::Cd)).next().is_none() => ONE_FLOPPY,
        types => types,
    };
    let equipment = [
        (EQUIPMENT_FLOPPY, ram[FLOPPY_TYPES] != 0),
        (EQUIPMENT_FPU, has_fpu),
        (EQUIPMENT_MOUSE, true),
        (EQUIPMENT_CGA, !matches!(video, VideoCard::Vga | VideoCard::Hercules)),
        (EQUIPMENT_MONOCHROME, video == VideoCard::Hercules),
        (EQUIPMENT_SECOND_FLOPPY, ram[FLOPPY_TYPES] & 0xF != 0),
    ];
    ram[EQUIPMENT] = equipment.into_iter().filter_map(|(bit, is_there)| is_there.then_some(bit)).sum();

    for (index, id) in disks.of(Medium::HardDisk).take(2).enumerate() {
        let shape = disks[id].geometry.physical(disks[id].sectors());
        let [low, high, ..] = shape.cylinders.to_le_bytes();
        let heads = shape.heads as u8;
        ram[HARD_DISK_TYPES] |= 0xF0 >> (4 * index);
        ram[EXTENDED_DISK_TYPES + index] = USER_DEFINED;
        // No precompensation, the control byte, and the landing zone come between the heads and the sectors.
        let parameters =
            [low, high, heads, 0xFF, 0xFF, 0xC0 | u8::from(heads > 8) << 3, low, high, shape.sectors as u8];
        ram[DISK_PARAMETERS + parameters.len() * index..][..parameters.len()].copy_from_slice(&parameters);
    }

    let sum: u16 = ram[FLOPPY_TYPES..CHECKSUM].iter().map(|&byte| u16::from(byte)).sum();
    ram[CHECKSUM..][..2].copy_from_slice(&sum.to_be_bytes());
}
