//! The drive parameter blocks (DPB), and the headers of the devices that only a walk of their chain finds.

use jitdos_jit::{Memory, SegOff};

use crate::dos::Dos;
use crate::dos::cdrom;
use crate::dos::error::{DosError, Reply};
use crate::dos::fs::{CLUSTERS, Device, SECTOR_SIZE, SECTORS_PER_CLUSTER, Storage};
use crate::dos::guest::{Structures, far_bytes};
use crate::dos::layout::{self, CLOCK_DEVICE, DRIVE_COUNT, MORE_DEVICES, NOWHERE, PARAMETER_BLOCKS, list};
use crate::service::Call;

const BLOCK_SIZE: u16 = 0x21;
const NEXT_BLOCK: u16 = 0x19;
const ROOT_ENTRIES: u16 = 512;
const FAT_SECTORS: u16 = (CLUSTERS + 2).div_ceil(SECTOR_SIZE / 2);
const FIXED_DISK: u8 = 0xF8;

const HEADER_SIZE: u16 = 0x12;
const CHARACTER: u16 = 0x8000;
/// Takes generic IOCTL, and knows of removable media and of 32-bit sector numbers.
const BLOCK_DEVICE: u16 = 0x0842;
/// The character devices that follow the driver of the disks.
const PORTS: [&[u8; 8]; 9] = [
    b"AUX     ",
    b"PRN     ",
    b"COM1    ",
    b"LPT1    ",
    b"LPT2    ",
    b"LPT3    ",
    b"COM2    ",
    b"COM3    ",
    b"COM4    ",
];

pub(super) fn parameter_block(drive: u8) -> SegOff {
    PARAMETER_BLOCKS.plus(u16::from(drive) * BLOCK_SIZE)
}

/// A device's name and its header.
pub(super) fn driver(device: Device) -> (&'static [u8; 8], SegOff) {
    let port = |index: usize| (PORTS[index], MORE_DEVICES.plus((index as u16 + 1) * HEADER_SIZE));
    match device {
        Device::Standard(_) | Device::Con => (b"CON     ", layout::CON_DEVICE),
        Device::Nul => (b"NUL     ", layout::NUL_DEVICE),
        Device::Clock => (b"CLOCK$  ", CLOCK_DEVICE),
        Device::Ems => (b"EMMXXXX0", layout::EMS_DEVICE),
        Device::Cd => (b"MSCD001 ", cdrom::DRIVER),
        Device::Serial => port(0),
        Device::Printer => port(1),
        Device::Port => port(6),
    }
}

pub(super) fn install(storage: &Storage, shell_path: &[u8], memory: &mut Memory) {
    let Storage { fs, mscdex, .. } = storage;
    let disks: Vec<_> =
        (0..DRIVE_COUNT).filter(|&drive| fs.has_real_drive(drive) && !mscdex.has_drive(drive)).collect();
    let mut link = list::PARAMETER_BLOCKS;
    for (&drive, unit) in disks.iter().zip(0..) {
        memory.write_far(link, parameter_block(drive));
        memory.write(parameter_block(drive).linear(), &describe(drive, unit, storage.free_clusters(drive, shell_path)));
        link = parameter_block(drive).plus(NEXT_BLOCK).linear();
    }
    memory.write_u8(list::BLOCK_DEVICES, disks.len() as u8);

    let units = [disks.len() as u8, 0, 0, 0, 0, 0, 0, 0];
    let devices = [(BLOCK_DEVICE, &units)].into_iter().chain(PORTS.map(|name| (CHARACTER, name)));
    let mut link = CLOCK_DEVICE;
    for ((attributes, name), index) in devices.zip(0..) {
        let header = MORE_DEVICES.plus(index * HEADER_SIZE);
        memory.load_rom(header.linear(), &layout::device_header(NOWHERE, attributes, name));
        memory.load_rom(link.linear(), &far_bytes(header));
        link = header;
    }
    if mscdex.is_installed() {
        memory.load_rom(link.linear(), &far_bytes(cdrom::DRIVER));
    }
}

/// The parameter block of a FAT16 volume of the size that every drive claims.
fn describe(drive: u8, unit: u8, free_clusters: u16) -> Vec<u8> {
    let first_root_sector = 1 + 2 * FAT_SECTORS;
    let first_data_sector = first_root_sector + ROOT_ENTRIES * 32 / SECTOR_SIZE;
    let words = [ROOT_ENTRIES, first_data_sector, CLUSTERS + 1, FAT_SECTORS, first_root_sector].map(u16::to_le_bytes);
    [
        &[drive, unit][..],
        &SECTOR_SIZE.to_le_bytes(),
        &[SECTORS_PER_CLUSTER as u8 - 1, SECTORS_PER_CLUSTER.ilog2() as u8],
        // One reserved sector, and two FATs.
        &[1, 0, 2],
        words.as_flattened(),
        &far_bytes(MORE_DEVICES),
        // It has been accessed.
        &[FIXED_DISK, 0],
        &far_bytes(NOWHERE),
        // The cluster at which the search for a free one starts.
        &[2, 0],
        &free_clusters.to_le_bytes(),
    ]
    .concat()
}

impl Dos {
    /// Functions 1Fh and 32h. A CD-ROM has no parameter block.
    pub(in crate::dos) fn get_parameter_block(&mut self, call: &mut Call, number: u8) -> Reply {
        let drive = self.storage.fs.real_drive(self.storage.fs.numbered_drive(number)?);
        if self.storage.mscdex.has_drive(drive) {
            return Err(DosError::InvalidDrive.into());
        }
        self.show_tables(call.memory);
        call.cpu.set_ds(parameter_block(drive).segment);
        call.cpu.set_bx(parameter_block(drive).offset);
        call.cpu.set_al(0);
        Ok(())
    }
}
