//! Where the CPU's window is, and which bytes of video memory it stands for.

use std::ops::Range;

use super::logic::passes_writes;
use super::registers::{Registers, gc, seq};

/// Enough for 1280x1024 with 32 bits a pixel. A power of two.
pub(crate) const VESA_BYTES: usize = 8 * 1024 * 1024;
pub(crate) const BANK_BYTES: usize = 0x1_0000;

pub(crate) const GRAPHICS_WINDOW: Range<u32> = 0xA_0000..0xB_0000;
pub(crate) const MONOCHROME_WINDOW: Range<u32> = 0xB_0000..0xB_8000;
pub(crate) const COLOUR_WINDOW: Range<u32> = 0xB_8000..0xC_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// Even bytes are plane 0 and odd bytes plane 1, at even addresses.
    OddEven,
    /// The planes in turn, at every fourth address.
    Chain4,
    /// Plane 0 alone, for as long as the registers select no other.
    FirstPlane,
    /// A bank of packed pixels.
    Bank(usize),
    /// A bank of each plane, through the latches.
    Planar(usize),
}

jitdos_jit::choice! { Layout { OddEven, Chain4, FirstPlane, Bank(it), Planar(it) } }

impl Layout {
    /// Where a byte of the window is kept.
    #[inline]
    pub(super) fn index(self, offset: usize) -> usize {
        match self {
            Self::OddEven => (offset & !1) * 4 + (offset & 1),
            Self::Chain4 => (offset & !3) * 4 + (offset & 3),
            Self::FirstPlane => offset * 4,
            Self::Bank(bank) => bank * BANK_BYTES + offset,
            Self::Planar(bank) => (bank * BANK_BYTES + offset) * 4,
        }
    }

    /// The planes that a write at this offset can reach, and the one that a read gives.
    #[inline]
    pub(super) fn planes(self, offset: usize, read_map: u8) -> (u8, u8) {
        let offset = offset as u8;
        match self {
            Self::OddEven => (0b0101 << (offset & 1), read_map & 2 | offset & 1),
            Self::Chain4 | Self::Bank(_) => (1 << (offset & 3), offset & 3),
            Self::FirstPlane | Self::Planar(_) => (0x0F, read_map),
        }
    }

    /// Whether the registers make the window do anything but keep what is written to it.
    pub(super) fn needs_logic(self, registers: &Registers) -> bool {
        let (map_mask, read_map) = match self {
            Self::OddEven => (0x03, 2),
            Self::Chain4 => (0x0F, 0),
            Self::FirstPlane => (0x01, 3),
            Self::Bank(_) => return false,
            Self::Planar(_) => return true,
        };
        registers.sequencer[seq::MAP_MASK] & 0x0F != map_mask
            || registers.graphics[gc::READ_MAP_SELECT] & read_map != 0
            || registers.graphics[gc::MODE] & gc::READ_MODE_1 != 0
            || !passes_writes(registers)
    }
}

/// Fills a window that shows the first `PLANES` planes in turn, as [`Layout::index`] has it.
pub(super) fn pack<const PLANES: usize>(planes: &[u8], window: &mut [u8]) {
    for (shown, cells) in window.as_chunks_mut::<PLANES>().0.iter_mut().zip(planes.chunks_exact(4 * PLANES)) {
        shown.copy_from_slice(&cells[..PLANES]);
    }
}

/// The inverse of [`pack`].
pub(super) fn unpack<const PLANES: usize>(window: &[u8], planes: &mut [u8]) {
    for (shown, cells) in window.as_chunks::<PLANES>().0.iter().zip(planes.chunks_exact_mut(4 * PLANES)) {
        cells[..PLANES].copy_from_slice(shown);
    }
}

/// The window and layout that the VGA's own registers select.
pub(super) fn mapping(registers: &Registers) -> (Range<u32>, Layout) {
    let miscellaneous = registers.graphics[gc::MISCELLANEOUS];
    let window = match miscellaneous >> 2 & 3 {
        2 => MONOCHROME_WINDOW,
        3 => COLOUR_WINDOW,
        _ => GRAPHICS_WINDOW,
    };
    let memory_mode = registers.sequencer[seq::MEMORY_MODE];
    let layout = if memory_mode & seq::CHAIN_4 != 0 {
        Layout::Chain4
    } else if memory_mode & seq::SEQUENTIAL == 0 && miscellaneous & gc::CHAIN_ODD_EVEN != 0 {
        // Windows moves a text screen to A0000h to save it.
        Layout::OddEven
    } else if window == GRAPHICS_WINDOW {
        // DOSBox reports odd/even addressing as on in its planar modes, and programs write back what they read.
        Layout::Planar(0)
    } else if memory_mode & seq::SEQUENTIAL == 0 || miscellaneous & gc::CHAIN_ODD_EVEN != 0 {
        Layout::OddEven
    } else if miscellaneous & gc::GRAPHICS != 0 {
        Layout::FirstPlane
    } else {
        Layout::Planar(0)
    };
    (window, layout)
}
