//! Video memory, and the graphics controller through which the CPU reaches it.
//!
//! Wherever a write would only store its byte (text, CGA, mode 13h, a VESA bank), the CPU's window is left as plain
//! RAM, so that compiled code writes it at full speed. That RAM is then the only true copy of the bytes that it
//! stands for, and they are copied back when the mapping changes.

use std::ops::Range;

use jitdos_jit::{Memory, Width};

use super::registers::{Registers, gc, seq};

/// The VGA's own four planes.
const VGA_BYTES: usize = 256 * 1024;
/// Enough for 1280x1024 with 32 bits a pixel. A power of two.
pub(crate) const VESA_BYTES: usize = 8 * 1024 * 1024;
pub(crate) const BANK_BYTES: usize = 0x1_0000;

pub(crate) const GRAPHICS_WINDOW: Range<u32> = 0xA_0000..0xB_0000;
pub(crate) const MONOCHROME_WINDOW: Range<u32> = 0xB_0000..0xB_8000;
pub(crate) const COLOUR_WINDOW: Range<u32> = 0xB_8000..0xC_0000;

/// Which bytes of video memory the CPU's window stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// RAM: even bytes are plane 0 and odd bytes plane 1, at even addresses.
    OddEven,
    /// RAM: the planes in turn, at every fourth address.
    Chain4,
    /// RAM: plane 0 alone.
    FirstPlane,
    /// RAM: a bank of packed pixels.
    Bank(usize),
    /// A device: a bank of packed pixels, for programs that change banks too often to copy them.
    LiveBank(usize),
    /// A device: a bank of each plane, through the latches.
    Planar(usize),
}

impl Layout {
    fn is_device(self) -> bool {
        matches!(self, Self::LiveBank(_) | Self::Planar(_))
    }

    /// Where a byte of the window is kept.
    #[inline]
    fn index(self, offset: usize) -> usize {
        match self {
            Self::OddEven => (offset & !1) * 4 + (offset & 1),
            Self::Chain4 => (offset & !3) * 4 + (offset & 3),
            Self::FirstPlane => offset * 4,
            Self::Bank(bank) | Self::LiveBank(bank) => bank * BANK_BYTES + offset,
            Self::Planar(bank) => (bank * BANK_BYTES + offset) * 4,
        }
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

/// A byte of ones for each plane whose bit is set.
#[inline]
pub(crate) fn spread(planes: u8) -> u32 {
    ((u32::from(planes & 0x0F) * 0x0020_4081) & 0x0101_0101) * 0xFF
}

/// The same byte in every plane.
#[inline]
pub(crate) fn repeat(byte: u8) -> u32 {
    u32::from(byte) * 0x0101_0101
}

/// What two ranges have in common, counted from the start of each.
#[inline]
fn overlap(one: Range<usize>, other: Range<usize>) -> Option<(Range<usize>, Range<usize>)> {
    let (from, to) = (one.start.max(other.start), one.end.min(other.end));
    (from < to).then(|| (from - one.start..to - one.start, from - other.start..to - other.start))
}

pub(crate) struct Planes {
    /// Four bytes an address, one from each plane. The length is a power of two.
    bytes: Vec<u8>,
    window: Range<u32>,
    pub(super) layout: Layout,
    latches: u32,
}

impl Planes {
    pub(super) fn new() -> Self {
        Self { bytes: vec![0; VGA_BYTES], window: COLOUR_WINDOW, layout: Layout::OddEven, latches: 0 }
    }

    /// Makes room for the VESA modes, which most runs never pay for.
    pub(super) fn extend(&mut self) {
        if self.bytes.len() < VESA_BYTES {
            let old = std::mem::replace(&mut self.bytes, vec![0; VESA_BYTES]);
            self.bytes[..old.len()].copy_from_slice(&old);
        }
    }

    /// Moves the CPU's window, and says whether that changed anything.
    pub(super) fn map(&mut self, window: Range<u32>, layout: Layout, memory: &mut Memory) -> bool {
        if (&window, layout) == (&self.window, self.layout) {
            return false;
        }
        let was_device = self.device_window();
        match (self.layout, self.ram(memory)) {
            (old @ Layout::Bank(_), ram) => self.bytes[old.index(0)..][..ram.len()].copy_from_slice(ram),
            (old, ram) => ram.iter().enumerate().for_each(|(offset, &byte)| self.bytes[old.index(offset)] = byte),
        }
        (self.window, self.layout) = (window, layout);
        if self.device_window() != was_device {
            memory.set_device_window(self.device_window());
        }
        if let Layout::Bank(_) = layout {
            memory.write(self.window.start, &self.bytes[layout.index(0)..][..BANK_BYTES]);
        } else if !layout.is_device() {
            let shown: Vec<u8> = (0..self.window.len()).map(|offset| self.bytes[layout.index(offset)]).collect();
            memory.write(self.window.start, &shown);
        }
        true
    }

    /// The addresses that reach the card rather than RAM.
    #[inline]
    pub(crate) fn device_window(&self) -> Option<Range<u32>> {
        self.layout.is_device().then(|| self.window.clone())
    }

    /// The RAM that stands for video memory, if any does.
    fn ram<'a>(&self, memory: &'a Memory) -> &'a [u8] {
        if self.layout.is_device() {
            &[]
        } else {
            &memory.bytes()[self.window.start as usize..self.window.end as usize]
        }
    }

    /// Zeroes the window and at least the first `length` bytes of video memory.
    pub(crate) fn clear(&mut self, length: usize, memory: &mut Memory) {
        let length = length.clamp(VGA_BYTES, self.bytes.len());
        self.bytes[..length].fill(0);
        if !self.layout.is_device() {
            memory.fill(self.window.start, self.window.len(), 0);
        }
    }

    /// The byte of each plane at an address, plane 0 lowest. Not for addresses that RAM stands for.
    #[inline]
    pub(crate) fn get(&self, address: usize) -> u32 {
        let (cells, _) = self.bytes.as_chunks();
        u32::from_le_bytes(cells[address & (cells.len() - 1)])
    }

    /// Replaces the bits at an address that `mask` selects.
    #[inline]
    pub(crate) fn set(&mut self, address: usize, value: u32, mask: u32) {
        let (cells, _) = self.bytes.as_chunks_mut();
        let cell = &mut cells[address & (cells.len() - 1)];
        *cell = (u32::from_le_bytes(*cell) & !mask | value & mask).to_le_bytes();
    }

    /// Fills `cells` with what the display reads at each of `addresses`.
    #[inline]
    pub(super) fn fetch(&self, memory: &Memory, addresses: impl Iterator<Item = u16>, cells: &mut [u32]) {
        let ram = self.ram(memory);
        for (cell, address) in cells.iter_mut().zip(addresses.map(usize::from)) {
            *cell = match (self.layout, ram.get(address..).unwrap_or_default()) {
                (Layout::Chain4, &[a, b, c, d, ..]) if address % 4 == 0 => u32::from_le_bytes([a, b, c, d]),
                (Layout::OddEven, &[a, b, ..]) if address % 2 == 0 => u32::from_le_bytes([a, b, 0, 0]),
                (Layout::FirstPlane, &[a, ..]) => u32::from(a),
                _ => self.get(address),
            };
        }
    }

    /// Copies packed pixels from `start` on. Those past the end of video memory are zero.
    pub(crate) fn fetch_packed(&self, memory: &Memory, start: usize, row: &mut [u8]) {
        row.fill(0);
        for (base, source) in [(0, &self.bytes[..]), (self.layout.index(0), self.ram(memory))] {
            if let Some((in_row, in_source)) = overlap(start..start + row.len(), base..base + source.len()) {
                row[in_row].copy_from_slice(&source[in_source]);
            }
        }
    }

    /// Stores packed pixels from `start` on, in whichever banks they are.
    #[inline]
    pub(crate) fn store_packed(&mut self, start: usize, row: &[u8], memory: &mut Memory) {
        if let Some((in_row, in_bytes)) = overlap(start..start + row.len(), 0..self.bytes.len()) {
            self.bytes[in_bytes].copy_from_slice(&row[in_row]);
        }
        if let Layout::Bank(bank) = self.layout
            && let Some((in_row, in_bank)) =
                overlap(start..start + row.len(), bank * BANK_BYTES..(bank + 1) * BANK_BYTES)
        {
            memory.write(self.window.start + in_bank.start as u32, &row[in_row]);
        }
    }

    #[inline]
    fn offset(&self, linear: u32) -> usize {
        linear.wrapping_sub(self.window.start) as usize % BANK_BYTES
    }

    /// A read by the CPU, while the window is a device.
    #[inline]
    pub(super) fn read(&mut self, linear: u32, width: Width, registers: &Registers) -> u32 {
        if width == Width::Byte {
            self.read_byte(linear, registers).into()
        } else {
            self.read_wide(linear, width, registers)
        }
    }

    /// A write by the CPU, while the window is a device.
    #[inline]
    pub(super) fn write(&mut self, linear: u32, width: Width, value: u32, registers: &Registers) {
        if width == Width::Byte {
            self.write_byte(linear, value as u8, registers);
        } else {
            self.write_wide(linear, width, value, registers);
        }
    }

    /// Kept out of line, so that a single byte does not pay for setting up the loop.
    #[inline(never)]
    fn read_wide(&mut self, linear: u32, width: Width, registers: &Registers) -> u32 {
        (0..width.bytes())
            .map(|byte| u32::from(self.read_byte(linear.wrapping_add(byte), registers)) << (8 * byte))
            .sum()
    }

    #[inline(never)]
    fn write_wide(&mut self, linear: u32, width: Width, value: u32, registers: &Registers) {
        for (byte, data) in (0..width.bytes()).zip(value.to_le_bytes()) {
            self.write_byte(linear.wrapping_add(byte), data, registers);
        }
    }

    #[inline(always)]
    fn read_byte(&mut self, linear: u32, registers: &Registers) -> u8 {
        match self.layout {
            Layout::Planar(bank) => self.read_planar(bank * BANK_BYTES + self.offset(linear), &registers.graphics),
            layout => self.bytes[layout.index(self.offset(linear))],
        }
    }

    #[inline(always)]
    fn write_byte(&mut self, linear: u32, data: u8, registers: &Registers) {
        let offset = self.offset(linear);
        match self.layout {
            Layout::Planar(bank) => {
                let combined = self.combine(data, &registers.graphics);
                self.set(bank * BANK_BYTES + offset, combined, spread(registers.sequencer[seq::MAP_MASK]));
            }
            layout => self.bytes[layout.index(offset)] = data,
        }
    }

    #[inline(always)]
    fn read_planar(&mut self, address: usize, graphics: &[u8; 9]) -> u8 {
        self.latches = self.get(address);
        if graphics[gc::MODE] & gc::READ_MODE_1 == 0 {
            return (self.latches >> (8 * (graphics[gc::READ_MAP_SELECT] & 3))) as u8;
        }
        let differences =
            (self.latches ^ spread(graphics[gc::COLOUR_COMPARE])) & spread(graphics[gc::COLOUR_DONT_CARE]);
        !differences.to_le_bytes().into_iter().fold(0, |any, plane| any | plane)
    }

    /// What the write mode, logical function and bit mask make of a byte and the latches.
    #[inline(always)]
    fn combine(&self, data: u8, graphics: &[u8; 9]) -> u32 {
        let (mode, bit_mask) = (graphics[gc::MODE] & 3, graphics[gc::BIT_MASK]);
        let through_mask = |result: u32, bit_mask: u8| result & repeat(bit_mask) | self.latches & !repeat(bit_mask);
        // Nearly every write leaves the data as it is.
        if mode | graphics[gc::DATA_ROTATE] | graphics[gc::ENABLE_SET_RESET] == 0 {
            return through_mask(repeat(data), bit_mask);
        }
        let rotated = data.rotate_right(u32::from(graphics[gc::DATA_ROTATE] & 7));
        let (source, bit_mask) = match mode {
            0 => {
                let forced = spread(graphics[gc::ENABLE_SET_RESET]);
                (repeat(rotated) & !forced | spread(graphics[gc::SET_RESET]) & forced, bit_mask)
            }
            1 => return self.latches,
            2 => (spread(data), bit_mask),
            _ => (spread(graphics[gc::SET_RESET]), bit_mask & rotated),
        };
        let result = match graphics[gc::DATA_ROTATE] >> 3 & 3 {
            0 => source,
            1 => source & self.latches,
            2 => source | self.latches,
            _ => source ^ self.latches,
        };
        through_mask(result, bit_mask)
    }
}
