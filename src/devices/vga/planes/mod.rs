//! Video memory, and the CPU's window into it.
//!
//! Wherever a write would only store its byte (text, CGA, mode 13h, a VESA bank), the window is left as plain RAM, so
//! that compiled code writes it at full speed. That RAM is then the only true copy of the bytes that it stands for,
//! and they are copied back when the mapping changes. Otherwise the window is a device, and each access comes here.

mod access;

use std::ops::Range;

use jitdos_jit::Memory;

use super::frame_buffer::{FrameBuffer, overlap};
pub(crate) use super::layout::{BANK_BYTES, COLOUR_WINDOW, GRAPHICS_WINDOW, MONOCHROME_WINDOW, VESA_BYTES};
use super::layout::{Layout, pack, unpack};
use super::logic::{passes_writes, replace};
pub(crate) use super::logic::{repeat, spread};
use super::registers::{Registers, seq};

/// The VGA's own four planes.
const VGA_BYTES: usize = 256 * 1024;
const WINDOWS: [Range<u32>; 3] = [GRAPHICS_WINDOW, MONOCHROME_WINDOW, COLOUR_WINDOW];

/// The way that the CPU's accesses take, worked out whenever a register changes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// Planar, and each plane in the map mask is given the byte as it is. This is nearly all of Mode X.
    Direct,
    /// Planar, through the graphics controller's logic.
    Planar,
    /// The address chooses among the planes.
    Chained,
}

pub(crate) struct Planes {
    /// Four bytes an address, one from each plane. The length is a power of two.
    bytes: Vec<u8>,
    /// While there is one, it has video memory and `bytes` is stale. The window is then a bank, and RAM.
    frame_buffer: Option<FrameBuffer>,
    window: Range<u32>,
    pub(super) layout: Layout,
    is_device: bool,
    /// Whether the other two windows are empty, as on a real PC. Otherwise they are RAM, which costs nothing.
    hides_others: bool,
    route: Route,
    /// What to add to a linear address to have an address in the planes, in a planar layout.
    bias: usize,
    /// The map mask, a byte for each plane.
    enabled: u32,
    latches: u32,
}

jitdos_jit::record! {
    Planes { bytes, frame_buffer, window, layout, is_device, latches, hides_others = false }
    except { route: Route::Chained, bias: 0, enabled: 0 }
    check |it, _| it.is_possible(),
    finish |it, _| it.bias = (it.layout.index(0) / 4).wrapping_sub(it.window.start as usize)
}

/// Makes a window read as all ones, and ignore writes.
fn hide(window: &Range<u32>, memory: &mut Memory) {
    memory.load_rom(window.start, &vec![0xFF; window.len()]);
}

impl Planes {
    pub(super) fn new() -> Self {
        Self {
            bytes: vec![0; VGA_BYTES],
            frame_buffer: None,
            window: COLOUR_WINDOW,
            layout: Layout::OddEven,
            is_device: false,
            hides_others: false,
            route: Route::Chained,
            bias: 0,
            enabled: 0,
            latches: 0,
        }
    }

    fn is_possible(&self) -> bool {
        let has_bank = match self.layout {
            Layout::Bank(bank) => bank < self.bytes.len() / BANK_BYTES && self.window == GRAPHICS_WINDOW,
            Layout::Planar(bank) => bank < self.bytes.len() / BANK_BYTES / 4 && self.is_device,
            _ => true,
        };
        has_bank
            && (self.frame_buffer.is_none() || self.is_extended() && matches!(self.layout, Layout::Bank(_)))
            && [VGA_BYTES, VESA_BYTES].contains(&self.bytes.len())
            && WINDOWS.contains(&self.window)
    }

    pub(super) fn is_extended(&self) -> bool {
        self.bytes.len() == VESA_BYTES
    }

    /// Makes room for the VESA modes, which most runs never pay for.
    pub(super) fn extend(&mut self) {
        if self.bytes.len() < VESA_BYTES {
            let old = std::mem::replace(&mut self.bytes, vec![0; VESA_BYTES]);
            self.bytes[..old.len()].copy_from_slice(&old);
        }
    }

    /// Makes the windows that are not in use empty from now on, or RAM.
    pub(super) fn hide_others(&mut self, hides: bool, memory: &mut Memory) {
        if std::mem::replace(&mut self.hides_others, hides) == hides {
            return;
        }
        for window in WINDOWS.into_iter().filter(|window| *window != self.window) {
            if hides { hide(&window, memory) } else { memory.unload_rom(window) }
        }
    }

    /// Moves the CPU's window, and says whether that changed anything.
    pub(super) fn map(&mut self, window: Range<u32>, layout: Layout, is_device: bool, memory: &mut Memory) -> bool {
        if (&window, layout, is_device) == (&self.window, self.layout, self.is_device) {
            return false;
        }
        if let (Some(frame_buffer), Layout::Bank(bank), false) = (&mut self.frame_buffer, layout, is_device) {
            frame_buffer.switch(bank, memory);
            self.layout = layout;
            return true;
        }
        let was_device = self.device_window();
        self.gather(memory);
        if self.hides_others && window != self.window {
            hide(&self.window, memory);
            memory.unload_rom(window.clone());
        }
        self.bias = (layout.index(0) / 4).wrapping_sub(window.start as usize);
        self.window = window;
        self.layout = layout;
        self.is_device = is_device;
        if self.device_window() != was_device {
            memory.set_device_window(self.device_window());
        }
        if let (Layout::Bank(_), false) = (layout, is_device) {
            memory.write(self.window.start, &self.bytes[layout.index(0)..][..BANK_BYTES]);
        } else if !is_device {
            let mut shown = vec![0; self.window.len()];
            match layout {
                Layout::Chain4 => pack::<4>(&self.bytes, &mut shown),
                Layout::OddEven => pack::<2>(&self.bytes, &mut shown),
                _ => pack::<1>(&self.bytes, &mut shown),
            }
            memory.write(self.window.start, &shown);
        }
        true
    }

    /// Brings `bytes` up to date.
    fn gather(&mut self, memory: &mut Memory) {
        match (self.frame_buffer.take(), self.layout, self.ram(memory)) {
            (Some(frame_buffer), ..) => frame_buffer.give_up(&mut self.bytes, memory),
            (_, old @ Layout::Bank(_), ram) => self.bytes[old.index(0)..][..ram.len()].copy_from_slice(ram),
            (_, Layout::Chain4, ram) => unpack::<4>(ram, &mut self.bytes),
            (_, Layout::OddEven, ram) => unpack::<2>(ram, &mut self.bytes),
            (_, _, ram) => unpack::<1>(ram, &mut self.bytes),
        }
    }

    /// Moves video memory to the linear frame buffer if the window is a bank of RAM, and says whether it moved.
    pub(super) fn share(&mut self, memory: &mut Memory) -> bool {
        let (Layout::Bank(bank), false, None) = (self.layout, self.is_device, &self.frame_buffer) else { return false };
        self.gather(memory);
        self.frame_buffer = Some(FrameBuffer::take_over(&self.bytes, bank, memory));
        true
    }

    /// Makes the window and the linear frame buffer agree.
    pub(super) fn reconcile(&mut self, memory: &mut Memory) {
        if let (Some(frame_buffer), Layout::Bank(bank)) = (&mut self.frame_buffer, self.layout) {
            frame_buffer.switch(bank, memory);
        }
    }

    pub(super) fn latch(&self, plane: u8) -> u8 {
        self.latches.to_le_bytes()[usize::from(plane % 4)]
    }

    pub(super) fn window(&self) -> Range<u32> {
        self.window.clone()
    }

    /// Whether the window is where it would be put.
    pub(super) fn is_mapped(&self, window: &Range<u32>, layout: Layout) -> bool {
        (window, layout) == (&self.window, self.layout)
    }

    /// To be called after a change of the layout, or of the graphics controller's registers.
    #[inline]
    pub(super) fn choose_route(&mut self, registers: &Registers) {
        self.set_map_mask(registers.sequencer[seq::MAP_MASK]);
        self.route = match self.layout {
            Layout::Planar(_) if passes_writes(registers) => Route::Direct,
            Layout::Planar(_) => Route::Planar,
            _ => Route::Chained,
        };
    }

    #[inline]
    pub(super) fn set_map_mask(&mut self, planes: u8) {
        self.enabled = spread(planes);
    }

    #[inline]
    pub(super) fn is_planar(&self) -> bool {
        self.route != Route::Chained
    }

    /// The addresses that reach the card rather than RAM.
    #[inline]
    pub(crate) fn device_window(&self) -> Option<Range<u32>> {
        self.is_device.then(|| self.window.clone())
    }

    /// The RAM that stands for video memory, if any does.
    fn ram<'a>(&self, memory: &'a Memory) -> &'a [u8] {
        if self.is_device { &[] } else { &memory.bytes()[self.window.start as usize..self.window.end as usize] }
    }

    /// Zeroes the window and at least the first `length` bytes of video memory.
    pub(crate) fn clear(&mut self, length: usize, memory: &mut Memory) {
        if let Some(frame_buffer) = &mut self.frame_buffer {
            return frame_buffer.clear(memory);
        }
        let length = length.clamp(VGA_BYTES, self.bytes.len());
        self.bytes[..length].fill(0);
        if !self.is_device {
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
        replace(&mut cells[address & (cells.len() - 1)], value, mask);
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
        if let Some(frame_buffer) = &self.frame_buffer {
            return frame_buffer.fetch(start, row, memory);
        }
        for (base, source) in [(0, &self.bytes[..]), (self.layout.index(0), self.ram(memory))] {
            if let Some((in_row, in_source)) = overlap(start..start + row.len(), base..base + source.len()) {
                row[in_row].copy_from_slice(&source[in_source]);
            }
        }
    }

    /// Stores packed pixels from `start` on, in whichever banks they are.
    #[inline]
    pub(crate) fn store_packed(&mut self, start: usize, row: &[u8], memory: &mut Memory) {
        if let Some(frame_buffer) = &mut self.frame_buffer {
            frame_buffer.store(start, row, memory);
        } else if let Some((in_row, in_bytes)) = overlap(start..start + row.len(), 0..self.bytes.len()) {
            self.bytes[in_bytes].copy_from_slice(&row[in_row]);
        }
        if let (Layout::Bank(bank), false) = (self.layout, self.is_device)
            && let Some((in_row, in_bank)) =
                overlap(start..start + row.len(), bank * BANK_BYTES..(bank + 1) * BANK_BYTES)
        {
            memory.write(self.window.start + in_bank.start as u32, &row[in_row]);
        }
    }
}
