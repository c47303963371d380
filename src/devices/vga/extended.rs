//! The Super VGA modes, whose picture is described directly rather than by the VGA's registers.

use jitdos_jit::Memory;

use super::Vga;
use super::layout::{BANK_BYTES, GRAPHICS_WINDOW, Layout};
use super::planes::VESA_BYTES;
use super::scan::planar_dots;
use crate::clock::{MILLISECOND, Time};

/// Changing banks costs as much as about this many writes through the device window.
const BANK_COPY_CYCLES: u64 = 2_000;
/// How far hasty bank changes may outnumber the others before banks are no longer copied.
const HASTY_CHANGES: u32 = 256;
/// What the CPU is charged for moving video memory to the linear frame buffer.
const SHARING_DELAY: Time = 2 * MILLISECOND;
pub(super) const MAX_WIDTH: usize = 1280;

/// How a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    Planar,
    Indexed,
    Rgb15,
    Rgb16,
    Rgb24,
    Rgb32,
}

jitdos_jit::choice! { Depth { Planar, Indexed, Rgb15, Rgb16, Rgb24, Rgb32 } }

impl Depth {
    /// Bits that a pixel takes in one plane.
    pub(crate) fn stored_bits(self) -> usize {
        match self {
            Self::Planar => 1,
            Self::Indexed => 8,
            Self::Rgb15 | Self::Rgb16 => 16,
            Self::Rgb24 => 24,
            Self::Rgb32 => 32,
        }
    }

    /// The bytes of a packed pixel, lowest first, for a colour that `index` selects and that looks like `rgb`.
    pub(crate) fn pack(self, index: u8, rgb: u32) -> u32 {
        match self {
            Self::Planar | Self::Indexed => u32::from(index),
            Self::Rgb15 => rgb >> 9 & 0x7C00 | rgb >> 6 & 0x03E0 | rgb >> 3 & 0x1F,
            Self::Rgb16 => rgb >> 8 & 0xF800 | rgb >> 5 & 0x07E0 | rgb >> 3 & 0x1F,
            Self::Rgb24 | Self::Rgb32 => rgb,
        }
    }

    /// Bytes of video memory in one plane.
    pub(crate) fn capacity(self) -> usize {
        if self == Self::Planar { VESA_BYTES / 4 } else { VESA_BYTES }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Extended {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) depth: Depth,
    /// Bytes from one row to the next, in one plane. Never zero.
    pub(crate) pitch: usize,
    /// The pixel and row that are shown at the top left.
    pub(crate) origin: (usize, usize),
    /// Whether the program has asked for the linear frame buffer.
    pub(crate) is_linear: bool,
    /// The cycle count at the last change of bank, and the lead that hasty changes have over the others.
    bank_changed: u64,
    hasty_changes: u32,
    /// The cycle count when a bank was last selected, new or not.
    bank_selected: u64,
}

jitdos_jit::record! {
    Extended { width, height, depth, pitch, origin, is_linear, bank_changed, hasty_changes, bank_selected }
    check |it, _| (8..=MAX_WIDTH).contains(&it.width)
        && it.width.is_multiple_of(8)
        && (1..=MAX_WIDTH).contains(&it.height)
        && (1..=0xFFFF).contains(&it.pitch)
        && it.origin.0.max(it.origin.1) <= 0xFFFF
}

impl Extended {
    pub(crate) fn new(width: usize, height: usize, depth: Depth) -> Self {
        let pitch = width * depth.stored_bits() / 8;
        Self {
            width,
            height,
            depth,
            pitch,
            origin: (0, 0),
            is_linear: false,
            bank_changed: 0,
            hasty_changes: 0,
            bank_selected: 0,
        }
    }
}

fn widen(value: u16, bits: u32) -> u32 {
    let value = u32::from(value) & ((1 << bits) - 1);
    value << (8 - bits) | value >> (2 * bits - 8)
}

fn unpack<const BYTES: usize>(bytes: &[u8], row: &mut [u32], colour: impl Fn([u8; BYTES]) -> u32) {
    row.iter_mut().zip(bytes.as_chunks().0).for_each(|(pixel, &stored)| *pixel = colour(stored));
}

impl Vga {
    pub(crate) fn bank(&self) -> usize {
        match self.planes.layout {
            Layout::Bank(bank) | Layout::Planar(bank) => bank,
            _ => 0,
        }
    }

    /// Moves the CPU's window, and says whether the mode has such a bank.
    pub(crate) fn set_bank(&mut self, bank: usize, cycles: u64, memory: &mut Memory) -> bool {
        let changes = bank != self.bank();
        let Some(mode) = self.extended.as_mut().filter(|mode| bank < mode.depth.capacity() / BANK_BYTES) else {
            return bank == 0;
        };
        let hasty = cycles.wrapping_sub(mode.bank_changed) < BANK_COPY_CYCLES;
        if changes && mode.hasty_changes < HASTY_CHANGES {
            mode.hasty_changes = if hasty { mode.hasty_changes + 1 } else { mode.hasty_changes.saturating_sub(4) };
            mode.bank_changed = cycles;
        }
        // Some programs select the same bank again for every pixel, and must not pay for that.
        let is_restless = cycles.wrapping_sub(std::mem::replace(&mut mode.bank_selected, cycles)) < BANK_COPY_CYCLES;
        if !changes && (mode.is_linear || !is_restless) {
            self.planes.reconcile(memory);
        }
        self.map_bank(bank, memory);
        true
    }

    /// A bank is plain RAM, unless the program changes banks too often for them to be copied.
    pub(super) fn map_bank(&mut self, bank: usize, memory: &mut Memory) {
        let Some(mode) = &self.extended else { return };
        let (layout, is_device) = match mode.depth {
            Depth::Planar => (Layout::Planar(bank), true),
            _ => (Layout::Bank(bank), mode.hasty_changes >= HASTY_CHANGES && !mode.is_linear),
        };
        self.planes.map(GRAPHICS_WINDOW, layout, is_device, memory);
        // With A20 open a program can reach the frame buffer, and some do so without asking.
        if (mode.is_linear || memory.a20()) && self.planes.share(memory) {
            self.delay += SHARING_DELAY;
        }
    }

    /// Draws the rows of the picture that `pixels` holds, of which the first is `top`.
    pub(super) fn draw_extended(&self, mode: &Extended, top: usize, pixels: &mut [u32], memory: &Memory) {
        let mut bytes = [0; MAX_WIDTH * 4];
        let bytes = &mut bytes[..mode.width * mode.depth.stored_bits() / 8];
        let colours = self.sixteen_colours();
        for (y, row) in (top + mode.origin.1..).zip(pixels.chunks_mut(mode.width)) {
            let start = y * mode.pitch + mode.origin.0 * mode.depth.stored_bits() / 8;
            if mode.depth != Depth::Planar {
                self.planes.fetch_packed(memory, start, bytes);
            }
            match mode.depth {
                Depth::Planar => {
                    let mut dots = [0; MAX_WIDTH + 8];
                    for (address, dots) in (start..).zip(dots[..mode.width + 8].as_chunks_mut().0) {
                        *dots = planar_dots(self.planes.get(address), &colours);
                    }
                    row.copy_from_slice(&dots[mode.origin.0 % 8..][..mode.width]);
                }
                Depth::Indexed => unpack(bytes, row, |[index]| self.dac.shown(index)),
                Depth::Rgb15 => unpack(bytes, row, |stored| {
                    let pixel = u16::from_le_bytes(stored);
                    widen(pixel >> 10, 5) << 16 | widen(pixel >> 5, 5) << 8 | widen(pixel, 5)
                }),
                Depth::Rgb16 => unpack(bytes, row, |stored| {
                    let pixel = u16::from_le_bytes(stored);
                    widen(pixel >> 11, 5) << 16 | widen(pixel >> 5, 6) << 8 | widen(pixel, 5)
                }),
                Depth::Rgb24 => unpack(bytes, row, |[blue, green, red]| u32::from_le_bytes([blue, green, red, 0])),
                Depth::Rgb32 => unpack(bytes, row, |stored| u32::from_le_bytes(stored) & 0x00FF_FFFF),
            }
        }
    }
}
