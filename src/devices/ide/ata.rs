//! The commands of an ATA-6 hard disk.

use super::drive::{
    ABORTED, COUNT, Direction, Drive, ID_NOT_FOUND, LBA_HIGH, LBA_LOW, LBA_MIDDLE, MAX_MULTIPLE, Phase,
};
use crate::devices::disk::{Disk, Geometry, SECTOR};

const DEVICE_LBA: u8 = 0x40;
const DEVICE_HEAD: u8 = 0x0F;
const MAX_CYLINDERS: u64 = 0xFFFF;
const MAX_LBA_28: u64 = 0x0FFF_FFFF;

/// How wide a command's address and count are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Address {
    Short,
    Extended,
}

pub(super) fn command(drive: &mut Drive, code: u8, disk: &mut Disk) {
    use Address::{Extended, Short};
    let multiple = usize::from(drive.multiple) * SECTOR;
    match code {
        0x10..=0x1F | 0x70 => drive.complete(), // recalibrate, seek
        0x20 | 0x21 => transfer(drive, Short, Phase::In(SECTOR), disk),
        0x24 => transfer(drive, Extended, Phase::In(SECTOR), disk),
        0x25 => transfer(drive, Extended, Phase::Dma(Direction::ToMemory), disk),
        0x27 => read_native_max_address(drive, Extended, disk),
        0x29 if multiple > 0 => transfer(drive, Extended, Phase::In(multiple), disk),
        0x30 | 0x31 | 0x3C => transfer(drive, Short, Phase::Out(SECTOR), disk),
        0x34 => transfer(drive, Extended, Phase::Out(SECTOR), disk),
        0x35 => transfer(drive, Extended, Phase::Dma(Direction::ToDisk), disk),
        0x39 if multiple > 0 => transfer(drive, Extended, Phase::Out(multiple), disk),
        0x40 | 0x41 => transfer(drive, Short, Phase::Idle, disk), // verify
        0x42 => transfer(drive, Extended, Phase::Idle, disk),
        0x91 => initialize_device_parameters(drive),
        0xC4 if multiple > 0 => transfer(drive, Short, Phase::In(multiple), disk),
        0xC5 if multiple > 0 => transfer(drive, Short, Phase::Out(multiple), disk),
        0xC6 => set_multiple_mode(drive),
        0xC8 | 0xC9 => transfer(drive, Short, Phase::Dma(Direction::ToMemory), disk),
        0xCA | 0xCB => transfer(drive, Short, Phase::Dma(Direction::ToDisk), disk),
        0x98 | 0xE5 => check_power_mode(drive),
        0x94..=0x99 | 0xE0..=0xE3 | 0xE6 => drive.complete(), // stand by, idle, sleep
        0xE7 | 0xEA => drive.complete(),                      // flush the cache
        0xEC => identify_device(drive, disk),
        0xEF => drive.set_features(),
        0xF8 => read_native_max_address(drive, Short, disk),
        _ => drive.fail(ABORTED),
    }
}

fn geometry(drive: &Drive, disk: &Disk) -> Geometry {
    Geometry::fitting(disk.sectors(), drive.shape.0, drive.shape.1, MAX_CYLINDERS)
}

/// The sector that the task file names.
fn first_sector(drive: &Drive, address: Address, disk: &Disk) -> Option<u64> {
    let [[.., low, middle, high], [.., fourth, fifth, sixth]] = drive.registers;
    let head = drive.device & DEVICE_HEAD;
    match address {
        Address::Extended => Some(u64::from_le_bytes([low, middle, high, fourth, fifth, sixth, 0, 0])),
        Address::Short if drive.device & DEVICE_LBA != 0 => Some(u32::from_le_bytes([low, middle, high, head]).into()),
        Address::Short => {
            geometry(drive, disk).number(u16::from_le_bytes([middle, high]).into(), head.into(), low.into())
        }
    }
}

fn show_sector(drive: &mut Drive, address: Address, number: u64) {
    let heads = u64::from(drive.shape.0);
    let sectors = u64::from(drive.shape.1).max(1);
    let packed = match address {
        Address::Short if drive.device & DEVICE_LBA == 0 => {
            (number / sectors % heads) << 24 | (number / sectors / heads % 0x1_0000) << 8 | (number % sectors + 1)
        }
        _ => number,
    };
    let bytes = packed.to_le_bytes();
    for (index, register) in [LBA_LOW, LBA_MIDDLE, LBA_HIGH].into_iter().enumerate() {
        drive.registers[0][register] = bytes[index];
        drive.registers[1][register] = bytes[index + 3];
    }
    if address == Address::Short {
        drive.device = drive.device & !DEVICE_HEAD | bytes[3] & DEVICE_HEAD;
    }
}

fn transfer(drive: &mut Drive, address: Address, phase: Phase, disk: &mut Disk) {
    // A count of zero is the largest.
    let count = 1 + match (address, drive.registers.map(|registers| registers[COUNT])) {
        (Address::Short, [low, _]) => u64::from(low.wrapping_sub(1)),
        (Address::Extended, bytes) => u64::from(u16::from_le_bytes(bytes).wrapping_sub(1)),
    };
    let Some(first) = first_sector(drive, address, disk).filter(|first| first + count <= disk.sectors()) else {
        return drive.fail(ID_NOT_FOUND);
    };
    show_sector(drive, address, first + count - 1);
    drive.registers[0][COUNT] = 0;
    if phase == Phase::Idle {
        drive.complete();
    } else {
        drive.transfer(first * SECTOR as u64..(first + count) * SECTOR as u64, phase, disk);
    }
}

fn read_native_max_address(drive: &mut Drive, address: Address, disk: &Disk) {
    let most = if address == Address::Short { MAX_LBA_28 } else { u64::MAX };
    show_sector(drive, address, (disk.sectors() - 1).min(most));
    drive.complete();
}

fn initialize_device_parameters(drive: &mut Drive) {
    drive.shape = (u32::from(drive.device & DEVICE_HEAD) + 1, drive.registers[0][COUNT].into());
    drive.complete();
}

fn set_multiple_mode(drive: &mut Drive) {
    let count = drive.registers[0][COUNT];
    if count > MAX_MULTIPLE || count.count_ones() > 1 {
        return drive.fail(ABORTED);
    }
    drive.multiple = count;
    drive.complete();
}

fn check_power_mode(drive: &mut Drive) {
    drive.registers[0][COUNT] = 0xFF; // spinning
    drive.complete();
}

fn identify_device(drive: &mut Drive, disk: &Disk) {
    let mut words = drive.identity("jitdos hard disk");
    let mut put = |first: usize, length: usize, value: u64| {
        (0..length).for_each(|index| words[first + index] |= (value >> (16 * index)) as u16);
    };
    let native = disk.geometry.physical(disk.sectors());
    let current = geometry(drive, disk);
    put(0, 1, 0x0040); // fixed
    for (places, shape) in [([1, 3, 6], native), ([54, 55, 56], current)] {
        for (place, value) in places.into_iter().zip([shape.cylinders, shape.heads, shape.sectors]) {
            put(place, 1, value.into());
        }
    }
    put(47, 1, 0x8000 | u64::from(MAX_MULTIPLE));
    put(48, 1, 1); // the data port can be read in doublewords
    put(53, 1, 1); // words 54 to 58 are valid
    put(57, 2, (current.size() / SECTOR as u64).min(disk.sectors()));
    put(59, 1, 0x100 | u64::from(drive.multiple));
    put(60, 2, disk.sectors().min(MAX_LBA_28));
    put(82, 3, 0x4000_7400_0008); // it has power management, 48-bit addresses and FLUSH CACHE
    put(85, 3, 0x4000_3400_0008); // and they are on
    put(100, 4, disk.sectors());
    drive.identify(&words);
}
