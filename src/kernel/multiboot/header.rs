//! What a kernel's Multiboot header asks of the loader, in either version.

use super::video::Request;
use crate::kernel::elf::Segment;
use crate::kernel::error::KernelError;
use crate::kernel::{dword, word};

/// How far into the file a header of version 2 may be.
pub(in crate::kernel) const SEARCHED: usize = 32 << 10;

// The flags of version 1. A loader must refuse a kernel if it does not know one of the low sixteen.
const VIDEO_MODE: u32 = 1 << 2;
const UNKNOWN_REQUIREMENTS: u32 = 0xFFF8;
const ADDRESSES: u32 = 1 << 16;

// The tags of version 2.
const END_TAG: u16 = 0;
const ADDRESS_TAG: u16 = 2;
const ENTRY_TAG: u16 = 3;
const FRAME_BUFFER_TAG: u16 = 5;
/// The other tags up to this ask for what is given anyway, or are for EFI.
const LAST_TAG: u16 = 10;
const OPTIONAL: u16 = 1;

const CUT_SHORT: KernelError = KernelError::Damaged("its Multiboot header is incomplete");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    One,
    Two,
}

impl Version {
    /// The offsets at which this version's magic number is, where a header may be.
    fn candidates(self, file: &[u8]) -> impl Iterator<Item = usize> {
        let (magic, searched, alignment) =
            if self == Self::One { (0x1BAD_B002, 8 << 10, 4) } else { (0xE852_50D6, SEARCHED, 8) };
        (0..searched).step_by(alignment).filter(move |&offset| dword(file, offset) == Some(magic))
    }

    fn find(self, file: &[u8]) -> Option<usize> {
        let summed = if self == Self::One { 3 } else { 4 };
        self.candidates(file).find(|offset| {
            (0..summed).try_fold(0, |sum, index| Some(dword(file, offset + 4 * index)?.wrapping_add(sum))) == Some(0)
        })
    }
}

pub(in crate::kernel) fn has_magic(file: &[u8]) -> bool {
    Version::One.candidates(file).chain(Version::Two.candidates(file)).next().is_some()
}

pub(in crate::kernel) struct Header {
    pub(super) version: Version,
    /// Where it is in the file.
    offset: usize,
    /// The addresses of the header, of the start and the end of what is loaded, and of the end of what is cleared.
    addresses: Option<[u32; 4]>,
    pub(super) entry: Option<u32>,
    pub(super) video: Option<Request>,
}

fn dwords<const N: usize>(file: &[u8], offset: usize) -> Result<[u32; N], KernelError> {
    let mut values = [0; N];
    for (index, value) in values.iter_mut().enumerate() {
        *value = dword(file, offset + 4 * index).ok_or(CUT_SHORT)?;
    }
    Ok(values)
}

impl Header {
    pub(in crate::kernel) fn find(file: &[u8]) -> Result<Self, KernelError> {
        match (Version::One.find(file), Version::Two.find(file)) {
            (Some(offset), _) => Self::of_version_1(file, offset),
            (None, Some(offset)) => Self::of_version_2(file, offset),
            (None, None) if has_magic(file) => Err(KernelError::Checksum),
            (None, None) => Err(KernelError::Unknown),
        }
    }

    fn of_version_1(file: &[u8], offset: usize) -> Result<Self, KernelError> {
        let mut header = Self { version: Version::One, offset, addresses: None, entry: None, video: None };
        let [flags] = dwords(file, offset + 4)?;
        if flags & UNKNOWN_REQUIREMENTS != 0 {
            return Err(KernelError::Unsupported(format!("flags {:04X}h", flags & UNKNOWN_REQUIREMENTS)));
        }
        if flags & ADDRESSES != 0 {
            let [addresses @ .., entry] = dwords::<5>(file, offset + 12)?;
            header.addresses = Some(addresses);
            header.entry = Some(entry);
        }
        if flags & VIDEO_MODE != 0 {
            let [kind, width, height, depth] = dwords(file, offset + 32)?;
            header.video = (kind == 0).then_some(Request { width, height, depth });
        }
        Ok(header)
    }

    fn of_version_2(file: &[u8], offset: usize) -> Result<Self, KernelError> {
        let mut header = Self { version: Version::Two, offset, addresses: None, entry: None, video: None };
        let [architecture, length] = dwords(file, offset + 4)?;
        if architecture != 0 {
            return Err(KernelError::Unsupported("another processor than the i386".into()));
        }
        let mut tags = file[offset..].get(16..length as usize).ok_or(CUT_SHORT)?;
        while let (Some(kind), Some(flags), Some(size)) = (word(tags, 0), word(tags, 2), dword(tags, 4)) {
            if kind == END_TAG {
                break;
            }
            let body = tags.get(8..size as usize).ok_or(CUT_SHORT)?;
            match kind {
                ADDRESS_TAG => header.addresses = Some(dwords(body, 0)?),
                ENTRY_TAG => header.entry = Some(dword(body, 0).ok_or(CUT_SHORT)?),
                FRAME_BUFFER_TAG => {
                    let [width, height, depth] = dwords(body, 0)?;
                    header.video = Some(Request { width, height, depth });
                }
                _ if kind <= LAST_TAG || flags & OPTIONAL != 0 => {}
                _ => return Err(KernelError::Unsupported(format!("tag {kind}"))),
            }
            tags = tags.get((size as usize).next_multiple_of(8)..).unwrap_or_default();
        }
        Ok(header)
    }

    /// What to load, if the header says. The file is then taken as it is, even if it is an ELF.
    pub(super) fn segment(&self, file_size: usize) -> Result<Option<Segment>, KernelError> {
        let Some([header, start, end, cleared_end]) = self.addresses else { return Ok(None) };
        let segment = || {
            let is_whole_file = self.version == Version::Two && start == u32::MAX;
            let start = if is_whole_file { header.checked_sub(self.offset as u32)? } else { start };
            let first = self.offset.checked_sub(header.checked_sub(start)? as usize)?;
            let length = if end == 0 { u32::try_from(file_size - first).ok()? } else { end.checked_sub(start)? };
            let size = if cleared_end == 0 { length } else { cleared_end.checked_sub(start)?.max(length) };
            let last = first.checked_add(length as usize).filter(|&last| last <= file_size)?;
            Some(Segment { in_file: first..last, physical: start, linear: start, size })
        };
        segment().map(Some).ok_or(KernelError::Damaged("the addresses in its Multiboot header do not fit the file"))
    }
}
