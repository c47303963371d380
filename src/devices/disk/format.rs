//! Tells what kind of disk an image is, or why it is none.

use super::geometry::{Geometry, IDE_CYLINDER};
use super::layout::{self, CD_SECTOR, FIRST_DESCRIPTOR, SECTOR, dword_at, word_at};
use crate::host::Image;

/// As many sectors as a partition table can count.
const MAX_SIZE: u64 = 2 << 40;
const LARGEST_FLOPPY: u64 = 2880 << 10;
/// The offset and the bytes by which another emulator's disk is known.
const VIRTUAL_DISKS: [(usize, &[u8], &str); 8] = [
    (0, b"QFI\xFB", "a QCOW image"),
    (0, b"QED\0", "a QED image"),
    (0, b"KDMV", "a VMDK image"),
    (0, b"# Disk DescriptorFile", "a VMDK image"),
    (0x40, b"\x7F\x10\xDA\xBE", "a VDI image"),
    (0, b"conectix", "a dynamic VHD image"),
    (0, b"vhdxfile", "a VHDX image"),
    (0, b"WithouFreSpacExt", "a Parallels image"),
];
/// How files begin that may have a disk packed in them.
const CONTAINERS: [(&[u8], &str); 3] = [
    (b"\x1F\x8B\x08", "compressed with gzip"),
    (b"\xFD7zXZ\0", "compressed with xz"),
    (b"PK\x03\x04", "a ZIP archive"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Medium {
    Floppy,
    HardDisk,
    Cd,
}

jitdos_jit::choice! { Medium { Floppy, HardDisk, Cd } }

impl Medium {
    pub(crate) fn sector_size(self) -> usize {
        if self == Self::Cd { CD_SECTOR } else { SECTOR }
    }
}

/// Why an image cannot be put in a drive, or booted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BootError {
    /// The image has this many bytes, which is not the size of any disk that it could be.
    #[error(
        "its size, {0} bytes, is not that of a boot sector (512 bytes), of a floppy image (160, 180, 320, 360, 640, \
         720, 1200, 1440, 1680, 1722 or 2880 KiB) or of a hard disk (whole sectors of 512 bytes)"
    )]
    Size(usize),
    /// A lone sector does not end with 55h AAh, or a floppy's first sector is blank.
    #[error("it has no boot signature: bytes 510 and 511 must be 55h and AAh")]
    Signature,
    /// A hard disk of this many bytes does not have 55h AAh at the end of its first sector.
    #[error(
        "its size, {0} bytes, is no floppy's, and as a hard disk it has no boot signature: bytes 510 and 511 must be \
         55h and AAh"
    )]
    HardDiskSignature(u64),
    /// The image is shorter than it says itself.
    #[error("it is truncated: its size is {size} bytes, but {what} needs {needed}")]
    Truncated {
        /// Its length in bytes.
        size: u64,
        /// The length that it should have.
        needed: u64,
        /// The part of it that says so.
        what: &'static str,
    },
    /// The image is longer than it can be.
    #[error("it is too large: its size is {size} bytes, but {what} holds {most}")]
    Oversize {
        /// Its length in bytes.
        size: u64,
        /// The length that it may have.
        most: u64,
        /// What sets the limit.
        what: &'static str,
    },
    /// The file is of this kind, and not a disk's plain sectors.
    #[error("it is {0}, and must be turned into a raw image first")]
    NotRaw(&'static str),
    /// A CD-ROM was asked for.
    #[error("it is not an ISO 9660 image: its {0} bytes have no volume descriptor at sector 16")]
    NotIso(u64),
    /// A CD cannot be booted, for this reason.
    #[error("the CD is not bootable: {0}")]
    ElTorito(&'static str),
    /// Every drive that could take the disk has one, or the drive to boot from has none.
    #[error("there is no drive for it: a PC has two for floppies, and four for hard disks and CD-ROMs")]
    NoDrive,
    /// The host gave this error.
    #[error("it cannot be read: {0}")]
    Unreadable(String),
}

/// `N` bytes from `offset`, with zeros for those beyond the end.
fn peek<const N: usize>(image: &dyn Image, offset: u64) -> Result<[u8; N], BootError> {
    let mut bytes = [0; N];
    match image.size().saturating_sub(offset).min(N as u64) as usize {
        0 => Ok(()),
        length => image.read_at(offset, &mut bytes[..length]),
    }
    .map_err(|error| BootError::Unreadable(error.to_string()))?;
    Ok(bytes)
}

fn refuse_virtual_disk(first: &[u8]) -> Result<(), BootError> {
    let found = VIRTUAL_DISKS.iter().find(|(offset, magic, _)| first[*offset..].starts_with(magic));
    found.map_or(Ok(()), |(.., name)| Err(BootError::NotRaw(name)))
}

impl BootError {
    /// Whether the file is another emulator's disk, which qemu-img can convert.
    #[cfg(feature = "frontend")]
    pub(crate) fn is_virtual_disk(&self) -> bool {
        VIRTUAL_DISKS.iter().any(|(.., name)| *self == Self::NotRaw(name))
    }
}

fn refuse_container(first: &[u8]) -> Result<(), BootError> {
    refuse_virtual_disk(first)?;
    CONTAINERS
        .iter()
        .find(|(magic, _)| first.starts_with(magic))
        .map_or(Ok(()), |(_, name)| Err(BootError::NotRaw(name)))
}

/// The size that an ISO 9660 volume gives itself, if the image is one.
fn volume_size(image: &dyn Image) -> Result<Option<u64>, BootError> {
    let descriptor: [u8; 130] = peek(image, FIRST_DESCRIPTOR * CD_SECTOR as u64)?;
    let size = if descriptor[0] == 1 {
        u64::from(dword_at(&descriptor, 80)) * u64::from(word_at(&descriptor, 128))
    } else {
        0
    };
    Ok((&descriptor[1..6] == b"CD001").then_some(size))
}

pub(super) fn check_cd(image: &dyn Image) -> Result<(), BootError> {
    refuse_container(&peek::<SECTOR>(image, 0)?)?;
    volume_size(image)?.map(drop).ok_or(BootError::NotIso(image.size()))
}

/// Whether a file is a disk or a program, if its name tells.
#[cfg(any(feature = "frontend", feature = "browser"))]
pub(crate) fn is_named_like_disk(path: &std::path::Path) -> Option<bool> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "img" | "ima" | "iso" | "dsk" | "flp" | "vfd" | "hdd" | "vhd" => Some(true),
        "com" | "exe" | "bat" => Some(false),
        _ => None,
    }
}

/// Whether a file could be nothing but a disk, going by its contents.
#[cfg(any(feature = "frontend", feature = "browser"))]
pub(crate) fn is_plainly_disk(image: &dyn Image) -> bool {
    /// Beyond this a file with no EXE header is too large to be a program.
    const LARGEST_COM: u64 = 0xFF00;
    let Ok(first) = peek::<SECTOR>(image, 0) else { return false };
    let (size, is_signed) = (image.size(), first.ends_with(&layout::SIGNATURE));
    let is_exe = first.starts_with(b"MZ") || first.starts_with(b"ZM");
    let has_shape = Geometry::of_floppy(size).is_some();
    volume_size(image).is_ok_and(|size| size.is_some())
        || super::Format::of_raw(image).is_some()
        || refuse_virtual_disk(&first).is_err()
        || !is_exe && if size > LARGEST_COM { is_signed || has_shape } else { is_signed && has_shape }
}

/// What to say of a hard disk that may have been meant for a floppy, since nothing in it tells.
pub(super) fn kind_warning(image: &dyn Image) -> Option<String> {
    let (size, first) = (image.size(), peek::<SECTOR>(image, 0).ok()?);
    let is_round = size.is_multiple_of(1 << 20) || size.is_multiple_of(IDE_CYLINDER.size());
    let is_bare = first.ends_with(&layout::SIGNATURE) && layout::partitions(&first).is_empty();
    (size < LARGEST_FLOPPY && !is_round && is_bare).then(|| {
        format!("an image of {size} bytes is taken for a hard disk; if it is a floppy, it is truncated or too large")
    })
}

/// The shape of a floppy whose image is not quite the usual size: it has more tracks or trailing bytes, or its unused
/// sectors have been cut off.
fn floppy_as_found(image: &dyn Image, first: &[u8; SECTOR], has_fat: bool) -> Option<Geometry> {
    /// More than this after a volume's end is no slip of an imaging tool's.
    const MAX_EXCESS: u64 = 128 << 10;
    let size = image.size();
    let Some(volume) = layout::volume(first).filter(|_| has_fat) else {
        return Geometry::of_long_floppy(size).filter(|_| layout::partitions(first).is_empty());
    };
    let sectors = volume.size.max(size) / SECTOR as u64;
    let geometry = Geometry::fitting(sectors, volume.heads, volume.sectors, u32::MAX.into());
    let is_whole = size >= volume.size || size >= end_of_files(image, first)?;
    let is_floppy = geometry.is_floppy() && geometry.cylinders >= 40 && geometry.size() >= volume.size;
    (is_floppy && is_whole && size <= volume.size + MAX_EXCESS).then_some(geometry)
}

/// Where the last cluster that is in use ends, on a FAT12 volume.
fn end_of_files(image: &dyn Image, first: &[u8; SECTOR]) -> Option<u64> {
    let [reserved, root_entries, table_sectors] = [0x0E, 0x11, 0x16].map(|offset| u64::from(word_at(first, offset)));
    let mut table = vec![0; table_sectors.min(12) as usize * SECTOR];
    image.read_at(reserved * SECTOR as u64, &mut table).ok()?;
    let is_used =
        |&cluster: &usize| !matches!(word_at(&table, cluster * 3 / 2) >> (cluster % 2 * 4) & 0xFFF, 0 | 0xFF7);
    let clusters = (2..table.len() * 2 / 3).rfind(is_used).map_or(0, |last| last as u64 - 1);
    let sectors = reserved + u64::from(first[0x10]) * table_sectors + clusters * u64::from(first[0x0D]);
    Some(sectors * SECTOR as u64 + root_entries * 32)
}

pub(super) fn identify(image: &dyn Image) -> Result<(Medium, Geometry), BootError> {
    let (size, first) = (image.size(), peek::<SECTOR>(image, 0)?);
    let at_least = |needed, what| if size < needed { Err(BootError::Truncated { size, needed, what }) } else { Ok(()) };
    // A small one may have just the size of a floppy.
    refuse_virtual_disk(&first)?;
    if size > MAX_SIZE {
        return Err(BootError::Oversize { size, most: MAX_SIZE, what: "the largest disk" });
    }
    if let Some(needed) = volume_size(image)? {
        at_least(needed.max((FIRST_DESCRIPTOR + 1) * CD_SECTOR as u64), "its ISO 9660 volume")?;
        return Ok((Medium::Cd, Geometry::fitting(0, 1, 1, 1)));
    }
    let end_of_partitions = layout::partitions(&first).iter().map(|partition| partition.end * SECTOR as u64).max();
    // Floppies with a table of one partition, or a parameter block that is only for show, are common.
    let has_fat = matches!(peek(image, SECTOR as u64)?, [0xF0..=0xFF, 0xFF, 0xFF]);
    let fits = |geometry: &Geometry| {
        let volume = layout::volume(&first).filter(|volume| has_fat && Geometry::of_floppy(volume.size).is_some());
        volume.is_none_or(|volume| {
            volume.size <= size && (volume.heads, volume.sectors) == (geometry.heads, geometry.sectors)
        })
    };
    if let Some(geometry) = Geometry::of_floppy(size).filter(fits) {
        return Ok((Medium::Floppy, geometry));
    }
    refuse_container(&first)?;
    if let Some(geometry) = floppy_as_found(image, &first, has_fat) {
        return Ok((Medium::Floppy, geometry));
    }
    match (layout::volume(&first).map(|volume| volume.size), end_of_partitions) {
        (Some(most), end) if most <= LARGEST_FLOPPY && size > most && end.is_none_or(|end| end <= most) => {
            return Err(BootError::Oversize { size, most, what: "the floppy that its boot sector describes" });
        }
        (Some(needed), None) => at_least(needed, "its FAT file system")?,
        (_, end) => at_least(end.unwrap_or(0), "its partition table")?,
    }
    if size == 0 || !size.is_multiple_of(SECTOR as u64) {
        return Err(BootError::Size(size.try_into().unwrap_or(usize::MAX)));
    }
    Ok((Medium::HardDisk, Geometry::of_hard_disk(size / SECTOR as u64, &first)))
}
