//! Finds what a CD boots: code, or the image of a floppy or a hard disk that the BIOS is to emulate.

use super::drive::Drive;
use crate::devices::disk::{
    BootError, CD_SECTOR, Disk, DiskId, FIRST_DESCRIPTOR, Geometry, Medium, SECTOR, SIGNATURE, dword_at, partitions,
    word_at,
};

const BOOT_RECORD: &[u8] = b"\0CD001\x01EL TORITO SPECIFICATION";
const LAST_DESCRIPTOR: u8 = 0xFF;
const MAX_DESCRIPTORS: u64 = 32;
/// Where the boot record has the catalog's sector.
const CATALOG: usize = 0x47;
const ENTRY_LENGTH: usize = 32;
const VALIDATION: u8 = 0x01;
const SECTION_HEADERS: [u8; 2] = [0x90, 0x91];
const BOOTABLE: u8 = 0x88;
const PLATFORM_PC: u8 = 0;
const DEFAULT_SEGMENT: u16 = 0x07C0;

/// An entry of the boot catalog.
#[derive(Clone, Copy)]
pub(super) struct BootImage {
    /// None, a floppy of 1.2, 1.44 or 2.88 MB, or a hard disk.
    pub(super) emulation: u8,
    pub(super) segment: u16,
    /// How much is loaded, in sectors of 512 bytes.
    pub(super) count: u16,
    pub(super) first_sector: u32,
    pub(super) emulated: Option<Drive>,
}

jitdos_jit::record! { BootImage { emulation, segment, count, first_sector, emulated } }

fn sector<const N: usize>(cd: &mut Disk, number: u64) -> Result<[u8; N], BootError> {
    let mut bytes = [0; N];
    let read = cd.read(number * CD_SECTOR as u64, &mut bytes);
    read.map(|()| bytes).map_err(|_| BootError::ElTorito("its boot catalog or boot image lies beyond its end"))
}

pub(super) fn find(id: DiskId, cd: &mut Disk) -> Result<BootImage, BootError> {
    let descriptors = (0..MAX_DESCRIPTORS).map_while(|index| sector::<SECTOR>(cd, FIRST_DESCRIPTOR + index).ok());
    let record =
        descriptors.take_while(|bytes| bytes[0] != LAST_DESCRIPTOR).find(|bytes| bytes.starts_with(BOOT_RECORD));
    let record = record.ok_or(BootError::ElTorito("it has no El Torito boot record"))?;
    let catalog = sector::<CD_SECTOR>(cd, dword_at(&record, CATALOG).into())?;
    if catalog[0] != VALIDATION || !catalog[..ENTRY_LENGTH].ends_with(&SIGNATURE) {
        return Err(BootError::ElTorito("its boot catalog is damaged"));
    }
    let mut platform = PLATFORM_PC;
    let entry = catalog.as_chunks::<ENTRY_LENGTH>().0.iter().find(|entry| {
        if entry[0] == VALIDATION || SECTION_HEADERS.contains(&entry[0]) {
            platform = entry[1];
        }
        entry[0] == BOOTABLE && platform == PLATFORM_PC
    });
    let entry = entry.ok_or(BootError::ElTorito("its boot catalog has nothing for a PC with a BIOS"))?;

    let emulation = entry[1] & 0xF;
    let first_sector = dword_at(entry, 8);
    let first = sector::<SECTOR>(cd, first_sector.into())?;
    let drive = |medium, geometry, sectors| Drive {
        disk: id,
        medium,
        geometry,
        start: u64::from(first_sector) * CD_SECTOR as u64,
        sectors,
    };
    let emulated = match emulation {
        0 => None,
        1..=3 => Geometry::of_floppy([1200, 1440, 2880][usize::from(emulation - 1)] << 10)
            .map(|geometry| drive(Medium::Floppy, geometry, geometry.size() / SECTOR as u64)),
        4 => {
            let sectors = partitions(&first).iter().map(|partition| partition.end).max().unwrap_or(1);
            Some(drive(Medium::HardDisk, Geometry::of_hard_disk(sectors, &first), sectors))
        }
        _ => return Err(BootError::ElTorito("its boot catalog names an unknown kind of emulation")),
    };
    let segment = Some(word_at(entry, 2)).filter(|&segment| segment != 0).unwrap_or(DEFAULT_SEGMENT);
    Ok(BootImage { emulation, segment, count: word_at(entry, 6).max(1), first_sector, emulated })
}
