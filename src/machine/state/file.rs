//! A state as a file: a header, and then its tree and its pages, deflated. See docs/states.md.

use std::io::{self, Seek, Write};
use std::sync::Arc;

use jitdos_jit::state::{PAGE_SIZE, Page, Saved, Writer};
use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};

use super::StateError;
use super::packer::Packer;

/// Like a PNG's, it shows when a file has been through a conversion of text.
const MAGIC: &[u8; 16] = b"\x89jitdos state\r\n\x1A";
/// It rises whenever an older release would misread what this one writes.
pub(super) const VERSION: u32 = 2;
/// The magic, and then the words of a [`Header`] and their checksum.
pub(crate) const HEADER_SIZE: usize = MAGIC.len() + 6 * 4;
const MAX_TREE: u32 = 64 << 20;
const MAX_PAGES: u32 = ((2_u64 << 30) / PAGE_SIZE as u64) as u32;
const TOO_LARGE: StateError = StateError::TooLarge("a state holds at most 2 GiB");

struct Header {
    tree: u32,
    pages: u32,
    body: u32,
    body_crc: u32,
}

impl Header {
    fn read(bytes: &[u8]) -> Result<Self, StateError> {
        if bytes.is_empty() || !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            return Err(StateError::NotAState);
        }
        let words = bytes.get(MAGIC.len()..).unwrap_or_default().as_chunks().0.iter().take(6);
        match words.map(|word| u32::from_le_bytes(*word)).collect::<Vec<_>>()[..] {
            [version, ..] if version > VERSION => Err(StateError::Newer(version)),
            [.., crc]
                if bytes.get(..HEADER_SIZE).is_some_and(|all| crc32fast::hash(&all[..HEADER_SIZE - 4]) != crc) =>
            {
                Err(StateError::Damaged("its header's checksum is wrong".into()))
            }
            [0, ..] => Err(StateError::Damaged("there is no version 0".into())),
            [_, tree, pages, body, body_crc, _] => {
                let header = Self { tree, pages, body, body_crc };
                let fits = tree <= MAX_TREE && pages <= MAX_PAGES && u64::from(body) <= 2 * header.plain_size() + 64;
                if fits { Ok(header) } else { Err(TOO_LARGE) }
            }
            _ => Err(StateError::Truncated { size: bytes.len() as u64, needed: HEADER_SIZE as u64 }),
        }
    }

    fn plain_size(&self) -> u64 {
        u64::from(self.tree) + u64::from(self.pages) * PAGE_SIZE as u64
    }
}

/// Sees whether a state that starts with `header` can be `size` bytes long, and gives the size that it should have.
pub(crate) fn check_size(header: &[u8], size: Option<u64>) -> Result<u64, StateError> {
    let needed = HEADER_SIZE as u64 + u64::from(Header::read(header)?.body);
    match size {
        Some(size) if size < needed => Err(StateError::Truncated { size, needed }),
        Some(size) if size > needed => Err(StateError::TooLarge("it goes on after its end, so it is damaged")),
        _ => Ok(needed),
    }
}

/// Writes what `save` saves, from the start of `out`. The tree comes first and is known last, so `save` runs twice: no
/// copy is ever made of the pages.
pub(super) fn pack(save: &dyn Fn(&mut Writer), out: &mut (impl Write + Seek)) -> Result<(), StateError> {
    let tree_of = |sink: &mut dyn FnMut(&[u8])| {
        let mut writer = Writer::streaming(sink);
        save(&mut writer);
        writer.finish().tree
    };
    let mut pages = 0_u64;
    let tree = tree_of(&mut |_| pages += 1);
    if tree.len() > MAX_TREE as usize || pages > MAX_PAGES.into() {
        return Err(TOO_LARGE);
    }
    let mut write = || {
        out.write_all(&[0; HEADER_SIZE])?;
        let mut packer = Packer::new(out);
        let mut result = packer.add(&tree);
        tree_of(&mut |page| {
            if result.is_ok() {
                result = packer.add(page).and_then(|()| packer.add(&[0; PAGE_SIZE][page.len()..]));
            }
        });
        result?;
        let (body, body_crc) = packer.finish()?;
        let words = [VERSION, tree.len() as u32, pages as u32, body, body_crc];
        let header = [MAGIC, words.map(u32::to_le_bytes).as_flattened()].concat();
        out.rewind()?;
        out.write_all(&[&header[..], &crc32fast::hash(&header).to_le_bytes()].concat())
    };
    write().map_err(|error: io::Error| StateError::Unwritable(error.to_string()))
}

pub(super) fn unpack(bytes: &[u8]) -> Result<Saved, StateError> {
    check_size(bytes, Some(bytes.len() as u64))?;
    let header = Header::read(bytes)?;
    if crc32fast::hash(&bytes[HEADER_SIZE..]) != header.body_crc {
        return Err(StateError::Damaged("its checksum is wrong".into()));
    }
    inflate_body(&header, &bytes[HEADER_SIZE..])
}

/// The tree alone, from as much of a file's start as `read` is asked for.
#[cfg(feature = "frontend")]
pub(super) fn unpack_tree(read: impl Fn(usize) -> Vec<u8>) -> Result<Saved, StateError> {
    let header = Header { pages: 0, ..Header::read(&read(HEADER_SIZE))? };
    let start = read(HEADER_SIZE + 2 * header.tree as usize + (1 << 17));
    inflate_body(&header, start.get(HEADER_SIZE..).unwrap_or_default())
}

fn inflate_body(header: &Header, mut body: &[u8]) -> Result<Saved, StateError> {
    let mut inflater = InflateState::new_boxed(DataFormat::Raw);
    let mut fill = |mut room: &mut [u8]| {
        while !room.is_empty() {
            let step = inflate(&mut inflater, body, room, MZFlush::None);
            body = &body[step.bytes_consumed..];
            room = &mut room[step.bytes_written..];
            if step.status != Ok(MZStatus::Ok) && (step.status.is_err() || !room.is_empty()) {
                return Err(StateError::Damaged("it cannot be unpacked".into()));
            }
        }
        Ok(())
    };
    let mut saved = Saved { tree: vec![0; header.tree as usize], pages: Vec::new() };
    fill(&mut saved.tree)?;
    for _ in 0..header.pages {
        let mut page = [0; PAGE_SIZE];
        fill(&mut page)?;
        // None is ever written, and a small file could otherwise stand for gigabytes of them.
        if page == [0; PAGE_SIZE] {
            return Err(StateError::Damaged("it has a blank page".into()));
        }
        saved.pages.push(Arc::new(Page::new(page)));
    }
    Ok(saved)
}
