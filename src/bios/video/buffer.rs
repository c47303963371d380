//! Addresses in the video ROM, and tables there and in the caller's memory.

use jitdos_jit::{Memory, SegOff};

/// An address in the video ROM.
pub(super) const fn in_rom(offset: u16) -> SegOff {
    SegOff { segment: 0xC000, offset }
}

pub(super) fn words(words: impl IntoIterator<Item = u16>) -> Vec<u8> {
    words.into_iter().flat_map(u16::to_le_bytes).collect()
}

/// A place in the caller's memory, which moves on as it is used and wraps within its segment.
#[derive(Clone, Copy)]
pub(in crate::bios) struct Buffer(pub(super) SegOff);

impl Buffer {
    pub(in crate::bios) fn new(segment: u16, offset: u16) -> Self {
        Self(SegOff { segment, offset })
    }

    fn next(&mut self) -> u32 {
        let linear = self.0.linear();
        self.0.offset = self.0.offset.wrapping_add(1);
        linear
    }

    pub(in crate::bios) fn take<const LENGTH: usize>(&mut self, memory: &Memory) -> [u8; LENGTH] {
        std::array::from_fn(|_| memory.read_u8(self.next()))
    }

    pub(in crate::bios) fn put(&mut self, bytes: &[u8], memory: &mut Memory) {
        bytes.iter().for_each(|&byte| memory.write_u8(self.next(), byte));
    }
}
