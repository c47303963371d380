//! A journal as bytes: a header, and then records that each carry their own checksums.
//!
//! A kill can only cut the last record short, so whatever is whole is a moment that the guest really had.

use std::io::{self, ErrorKind, Read, Write};

use jitdos_jit::state::is_plain_name;

use super::Visit;
use crate::host::{FileTime, Fingerprint};

/// Like a PNG's, it shows when a file has been through a conversion of text.
const MAGIC: &[u8; 16] = b"\x89jitdos edits\r\n\x1A";
/// It rises whenever an older release would misread what this one writes.
const VERSION: u32 = 1;
const HEADER_SIZE: usize = MAGIC.len() + 4;
/// The body's length, that length inverted, and the body's CRC-32.
const PREFIX_SIZE: usize = 12;
const MAX_BODY: u32 = 64 << 20;

const ORIGINAL: u8 = 0;
const SECTORS: u8 = 1;
const REMOVE: u8 = 2;
const FOLDER: u8 = 3;
const COPY: u8 = 4;
const RENAME: u8 = 5;
const RESIZE: u8 = 6;
const WRITE: u8 = 7;
const ATTRIBUTES: u8 = 8;
const HIDE: u8 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change<'a> {
    /// The changes fit an original with this fingerprint. They may fit several.
    Original(Fingerprint),
    /// Whole sectors of a disk, at an offset in bytes.
    Sectors { offset: u64, bytes: &'a [u8] },
    /// An edit of what is at a path on a drive. A path is its names in UTF-8, with `/` between them.
    File { path: &'a str, edit: Edit<'a> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edit<'a> {
    Remove,
    MakeFolder,
    /// It becomes what the original has at this path.
    CopyOriginal(&'a str),
    /// It moves to this path, with all that is in it.
    Rename(&'a str),
    /// A file that is not there is made.
    Resize(u64),
    Write {
        offset: u64,
        bytes: &'a [u8],
    },
    Attributes {
        modified: FileTime,
        read_only: bool,
    },
    /// A file or a folder gets these of DOS's bits for hidden and system.
    Hide(u8),
}

impl<'a> Edit<'a> {
    /// Its kind, its number and its data.
    fn parts(self) -> (u8, u64, &'a [u8]) {
        match self {
            Self::Remove => (REMOVE, 0, &[]),
            Self::MakeFolder => (FOLDER, 0, &[]),
            Self::CopyOriginal(source) => (COPY, 0, source.as_bytes()),
            Self::Rename(target) => (RENAME, 0, target.as_bytes()),
            Self::Hide(bits) => (HIDE, bits.into(), &[]),
            Self::Resize(size) => (RESIZE, size, &[]),
            Self::Write { offset, bytes } => (WRITE, offset, bytes),
            Self::Attributes { modified: FileTime { date, time }, read_only } => {
                (ATTRIBUTES, u64::from(read_only) << 32 | u64::from(date) << 16 | u64::from(time), &[])
            }
        }
    }

    fn from_parts(kind: u8, number: u64, data: &'a [u8]) -> Option<Self> {
        Some(match kind {
            REMOVE => Self::Remove,
            FOLDER => Self::MakeFolder,
            COPY => Self::CopyOriginal(plain_path(data)?),
            RENAME => Self::Rename(plain_path(data)?),
            HIDE => Self::Hide(number as u8 & 0x06),
            RESIZE => Self::Resize(number),
            WRITE => Self::Write { offset: number, bytes: data },
            ATTRIBUTES => {
                let modified = FileTime { date: (number >> 16) as u16, time: number as u16 };
                Self::Attributes { modified, read_only: number >> 32 != 0 }
            }
            _ => return None,
        })
    }
}

fn plain_path(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|path| path.split('/').all(|name| is_plain_name(name.as_ref())))
}

impl<'a> Change<'a> {
    /// Its record.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut record = vec![0; PREFIX_SIZE];
        let mut body = |kind, number: u64, rest: &[u8]| {
            record.push(kind);
            record.extend_from_slice(&number.to_le_bytes());
            record.extend_from_slice(rest);
        };
        match *self {
            Self::Original(Fingerprint { size, crc }) => body(ORIGINAL, size, &crc.to_le_bytes()),
            Self::Sectors { offset, bytes } => body(SECTORS, offset, bytes),
            Self::File { path, edit } => {
                let (kind, number, data) = edit.parts();
                body(kind, number, &[path.as_bytes(), &[0], data].concat());
            }
        }
        let (prefix, body) = record.split_at_mut(PREFIX_SIZE);
        let length = body.len() as u32;
        prefix.copy_from_slice([length, !length, crc32fast::hash(body)].map(u32::to_le_bytes).as_flattened());
        record
    }

    fn decode(body: &'a [u8]) -> Option<Self> {
        let (kind, rest) = body.split_first()?;
        let (number, rest) = rest.split_first_chunk()?;
        let number = u64::from_le_bytes(*number);
        Some(match *kind {
            ORIGINAL => Self::Original(Fingerprint { size: number, crc: u32::from_le_bytes(rest.try_into().ok()?) }),
            SECTORS => Self::Sectors { offset: number, bytes: rest },
            kind => {
                let (path, data) = rest.split_at(rest.iter().position(|&byte| byte == 0)?);
                Self::File { path: plain_path(path)?, edit: Edit::from_parts(kind, number, &data[1..])? }
            }
        })
    }
}

/// What a journal was found to be.
#[derive(Debug, Default)]
pub(crate) struct Summary {
    pub(crate) originals: Vec<Fingerprint>,
    /// The bytes up to the end of its last good record.
    pub(crate) length: u64,
    /// Whether more follows than a kill could have left.
    pub(crate) is_damaged: bool,
}

pub(crate) fn write_header(out: &mut dyn Write, original: Fingerprint) -> io::Result<()> {
    out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes(), &Change::Original(original).encode()].concat())
}

/// Shows each good change in turn, except those that name an original.
pub(crate) fn read(mut input: impl Read, visit: Visit) -> io::Result<Summary> {
    let mut bytes = Vec::new();
    let mut next = |bytes: &mut Vec<u8>, count: usize| {
        bytes.clear();
        input.by_ref().take(count as u64).read_to_end(bytes).map(|read| read == count)
    };
    if !next(&mut bytes, HEADER_SIZE)? || !bytes.starts_with(MAGIC) {
        return Ok(Summary { is_damaged: true, ..Summary::default() });
    }
    let version = word(&bytes, MAGIC.len());
    if version > VERSION {
        let cause =
            format!("they are from a newer jitdos: their format is version {version}, and this reads {VERSION}");
        return Err(io::Error::new(ErrorKind::Unsupported, cause));
    }
    let mut summary = Summary { length: HEADER_SIZE as u64, ..Summary::default() };
    while next(&mut bytes, PREFIX_SIZE)? {
        let (length, crc) = (word(&bytes, 0), word(&bytes, 8));
        summary.is_damaged = word(&bytes, 4) != !length || length > MAX_BODY;
        if summary.is_damaged || !next(&mut bytes, length as usize)? {
            break;
        }
        match Change::decode(&bytes).filter(|_| crc32fast::hash(&bytes) == crc) {
            Some(Change::Original(original)) => summary.originals.push(original),
            Some(change) => visit(change)?,
            None => {
                summary.is_damaged = true;
                break;
            }
        }
        summary.length += (PREFIX_SIZE + bytes.len()) as u64;
    }
    Ok(summary)
}

fn word(bytes: &[u8], offset: usize) -> u32 {
    bytes[offset..].first_chunk().map_or(0, |word| u32::from_le_bytes(*word))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORIGINAL: Fingerprint = Fingerprint { size: 1024, crc: 7 };

    /// A journal of two writes, and the length at which the first ends.
    fn journal() -> (Vec<u8>, usize) {
        let mut bytes = Vec::new();
        write_header(&mut bytes, ORIGINAL).unwrap();
        bytes.extend(Change::Sectors { offset: 0, bytes: &[1; 512] }.encode());
        let first_end = bytes.len();
        bytes.extend(Change::Sectors { offset: 512, bytes: &[2; 512] }.encode());
        (bytes, first_end)
    }

    fn count(bytes: &[u8]) -> (usize, u64, bool) {
        let mut count = 0;
        let mut visit = |_: Change| {
            count += 1;
            Ok(())
        };
        let summary = read(bytes, &mut visit).unwrap();
        (count, summary.length, summary.is_damaged)
    }

    #[test]
    fn a_cut_loses_only_the_record_that_it_falls_in() {
        let (bytes, first_end) = journal();
        assert_eq!(count(&bytes), (2, bytes.len() as u64, false));
        for end in first_end..bytes.len() {
            assert_eq!(count(&bytes[..end]), (1, first_end as u64, false));
        }
    }

    #[test]
    fn any_changed_byte_is_damage_and_not_a_cut() {
        let (bytes, first_end) = journal();
        for at in first_end..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[at] ^= 0x10;
            assert_eq!(count(&damaged), (1, first_end as u64, true));
        }
    }

    #[test]
    fn a_newer_version_is_refused() {
        let mut bytes = journal().0;
        bytes[MAGIC.len()] = 2;
        assert!(read(&bytes[..], &mut |_| Ok(())).is_err_and(|error| error.to_string().contains("newer jitdos")));
    }
}
