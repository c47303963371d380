//! The two executable formats: a .COM file's bare bytes, and the MZ header with its relocations.
//!
//! Parsing checks everything against the file's length, so loading an [`Image`] cannot fail half way.

use std::ops::Range;

use jitdos_jit::{Memory, SegOff};

use super::program::LoadError;

/// A segment, less the PSP and the zero word on the stack.
const MAX_COM_SIZE: usize = 0x1_0000 - 0x100 - 2;
/// How much of a file can matter to the loader. Overlays and debugging data may follow.
pub(crate) const MAX_LOADED_SIZE: usize = 0x20_0000;
const PAGE: usize = 512;
const PARAGRAPH: usize = 16;
const HEADER_SIZE: usize = 0x1C;

// The words of an MZ header.
const LAST_PAGE_BYTES: usize = 0x02;
const PAGES: usize = 0x04;
const RELOCATION_COUNT: usize = 0x06;
const HEADER_PARAGRAPHS: usize = 0x08;
const MIN_EXTRA: usize = 0x0A;
const MAX_EXTRA: usize = 0x0C;
const INITIAL_SS: usize = 0x0E;
const INITIAL_SP: usize = 0x10;
const INITIAL_IP: usize = 0x14;
const INITIAL_CS: usize = 0x16;
const RELOCATION_TABLE: usize = 0x18;

/// An executable, ready to be copied into memory.
#[derive(Clone, Debug)]
pub(super) struct Image {
    file: Vec<u8>,
    body: Range<usize>,
    relocations: Range<usize>,
    pub(super) header: Option<Header>,
}

/// What an MZ header asks for. Sizes are in paragraphs, and segments count from the start of the body.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) paragraphs: u32,
    pub(super) min_extra: u16,
    pub(super) max_extra: u16,
    pub(super) stack: SegOff,
    pub(super) start: SegOff,
}

/// DOS goes by the signature, in either order, and never by the file's name.
pub(super) fn is_mz(file: &[u8]) -> bool {
    file.starts_with(b"MZ") || file.starts_with(b"ZM")
}

impl Image {
    pub(super) fn parse(file: Vec<u8>) -> Result<Self, LoadError> {
        match file.len() {
            0 => Err(LoadError::Empty),
            _ if is_mz(&file) => Self::parse_mz(file),
            length if length > MAX_COM_SIZE => Err(LoadError::TooLarge { limit: MAX_COM_SIZE }),
            _ => Ok(Self::raw(file)),
        }
    }

    /// An overlay with no header may be of any size.
    pub(super) fn parse_overlay(file: Vec<u8>) -> Result<Self, LoadError> {
        if is_mz(&file) { Self::parse_mz(file) } else { Ok(Self::raw(file)) }
    }

    /// Bytes that are loaded as they are.
    pub(super) fn raw(file: Vec<u8>) -> Self {
        Self { body: 0..file.len(), relocations: 0..0, header: None, file }
    }

    fn parse_mz(file: Vec<u8>) -> Result<Self, LoadError> {
        let length = file.len();
        if length < HEADER_SIZE {
            return Err(LoadError::Truncated { length, expected: HEADER_SIZE });
        }
        let word = |at: usize| u16::from_le_bytes([file[at], file[at + 1]]);
        let size = |at: usize| usize::from(word(at));
        // DOS loads whole pages and ignores the last page's byte count, which early linkers did not fill in.
        let (start, end) = (size(HEADER_PARAGRAPHS) * PARAGRAPH, size(PAGES) * PAGE);
        if start >= end {
            return Err(LoadError::Inconsistent("its header leaves no room for any code"));
        }
        let last_page = if (1..PAGE).contains(&size(LAST_PAGE_BYTES)) { size(LAST_PAGE_BYTES) } else { PAGE };
        let expected = end - PAGE + last_page;
        // MS-DOS 2's own SORT.EXE lacks its last two bytes, so less than a paragraph is forgiven.
        if length + PARAGRAPH <= expected && (last_page < PAGE || length <= end - PAGE) {
            return Err(LoadError::Truncated { length, expected });
        }
        if start >= length {
            return Err(LoadError::Inconsistent("its header is longer than the file"));
        }
        let table = if size(RELOCATION_COUNT) == 0 { 0 } else { size(RELOCATION_TABLE) };
        let relocations = table..table + 4 * size(RELOCATION_COUNT);
        if relocations.end > length {
            return Err(LoadError::Inconsistent("its relocation table runs past the end of the file"));
        }
        let header = Header {
            paragraphs: ((end - start) / PARAGRAPH) as u32,
            min_extra: word(MIN_EXTRA),
            max_extra: word(MAX_EXTRA),
            stack: SegOff { segment: word(INITIAL_SS), offset: word(INITIAL_SP) },
            start: SegOff { segment: word(INITIAL_CS), offset: word(INITIAL_IP) },
        };
        Ok(Self { body: start..end.min(length), relocations, header: Some(header), file })
    }

    /// Checks that a program, unlike an overlay, starts and is relocated within the memory that it asks for.
    pub(super) fn check_self_contained(&self) -> Result<(), LoadError> {
        let Some(header) = self.header else { return Ok(()) };
        // Converted .COM files address their body from the PSP, as segment FFF0h.
        let from_psp = |address: SegOff| (address.linear() + 0x100) & 0xF_FFFF;
        if from_psp(header.start) as usize >= 0x100 + self.body.len() {
            return Err(LoadError::Inconsistent("its entry point lies outside its code"));
        }
        let end = 0x100 + (header.paragraphs + u32::from(header.min_extra)) * PARAGRAPH as u32;
        if self.fixups().any(|fixup| from_psp(fixup) >= end) {
            return Err(LoadError::Inconsistent("a relocation lies outside the program"));
        }
        Ok(())
    }

    /// Whether this is a .COM file with a near call to offset 5, which is how programs ported from CP/M call DOS.
    pub(super) fn calls_cpm(&self) -> bool {
        let calls_5 =
            |(code, next): (&[u8], u16)| code[0] == 0xE8 && code[1..] == 5u16.wrapping_sub(next).to_le_bytes();
        self.header.is_none() && self.file.windows(3).zip(0x103..=u16::MAX).any(calls_5)
    }

    pub(super) fn body_size(&self) -> usize {
        self.body.len()
    }

    /// Copies the body to `segment`, and adds `relocation` to each segment address in it.
    pub(super) fn place(&self, memory: &mut Memory, segment: u16, relocation: u16) {
        memory.write(u32::from(segment) << 4, &self.file[self.body.clone()]);
        for fixup in self.fixups() {
            let at = SegOff { segment: segment.wrapping_add(fixup.segment), ..fixup }.linear();
            memory.write_u16(at, memory.read_u16(at).wrapping_add(relocation));
        }
    }

    fn fixups(&self) -> impl Iterator<Item = SegOff> {
        self.file[self.relocations.clone()]
            .as_chunks()
            .0
            .iter()
            .map(|&[a, b, c, d]| SegOff { offset: u16::from_le_bytes([a, b]), segment: u16::from_le_bytes([c, d]) })
    }
}
