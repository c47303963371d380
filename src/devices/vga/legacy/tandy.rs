//! What a Tandy 1000 adds to the CGA: a palette, modes with more colours, and eight pages of 16 KiB.
//!
//! As in the later models, the pages are apart from DOS's memory. Two of them at a time are the RAM at B800h.

use jitdos_jit::Memory;

use crate::devices::vga::planes::COLOUR_WINDOW;
use crate::devices::vga::{REMAP_DELAY, Vga};

const PAGE_BYTES: usize = 0x4000;
const BYTES: usize = 8 * PAGE_BYTES;
const WINDOW_BYTES: usize = 2 * PAGE_BYTES;

const PALETTE_MASK: usize = 0x01;
const MODE_CONTROL: usize = 0x03;
const PALETTE: usize = 0x10;
// In `MODE_CONTROL`.
const FOUR_FINE_COLOURS: u8 = 0x08;
const SIXTEEN_COLOURS: u8 = 0x10;
/// In the page register: a picture takes four banks of 8 KiB, and so an even page and the next.
const FOUR_BANKS: u8 = 0x80;

#[derive(Default)]
pub(super) struct Tandy {
    pub(super) index: u8,
    registers: [u8; 0x20],
    /// The monitor's page in bits 0 to 2, and the CPU's in bits 3 to 5.
    pages: u8,
    /// Empty until a page is first put away. What the window shows of it is stale.
    memory: Vec<u8>,
}

jitdos_jit::record! {
    Tandy { index, registers, pages, memory }
    check |it, _| it.memory.is_empty() || it.memory.len() == BYTES
}

impl Tandy {
    pub(super) fn write(&mut self, value: u8) {
        self.registers[usize::from(self.index % 0x20)] = value;
    }

    pub(super) fn has_sixteen_colours(&self) -> bool {
        self.registers[MODE_CONTROL] & SIXTEEN_COLOURS != 0
    }

    pub(super) fn has_four_fine_colours(&self) -> bool {
        self.registers[MODE_CONTROL] & FOUR_FINE_COLOURS != 0
    }

    pub(super) fn banks(&self) -> usize {
        if self.pages & FOUR_BANKS != 0 { 4 } else { 2 }
    }

    pub(super) fn colour(&self, index: u8) -> u8 {
        self.registers[PALETTE + usize::from(index & self.registers[PALETTE_MASK] & 0x0F)] & 0x0F
    }

    fn start_of(&self, page: u8) -> usize {
        usize::from(page & if self.banks() == 4 { 6 } else { 7 }) * PAGE_BYTES
    }

    fn window_start(&self) -> usize {
        self.start_of(self.pages >> 3)
    }

    /// A byte of the page that the monitor shows.
    pub(super) fn shown(&self, offset: usize, memory: &Memory) -> u8 {
        let address = (self.start_of(self.pages) + offset) % BYTES;
        match (address + BYTES - self.window_start()) % BYTES {
            in_window @ ..WINDOW_BYTES => memory.bytes()[COLOUR_WINDOW.start as usize + in_window],
            _ => self.memory.get(address).copied().unwrap_or(0),
        }
    }
}

impl Vga {
    pub(crate) fn tandy_pages(&self) -> u8 {
        self.legacy.tandy.pages
    }

    pub(crate) fn set_tandy_pages(&mut self, pages: u8, memory: &mut Memory) {
        let tandy = &mut self.legacy.tandy;
        let old = tandy.window_start();
        tandy.pages = pages;
        let new = tandy.window_start();
        if new == old {
            return;
        }
        tandy.memory.resize(BYTES, 0);
        let halves = [0, PAGE_BYTES].map(|half| (half, COLOUR_WINDOW.start + half as u32));
        for (half, linear) in halves {
            memory.read(linear, &mut tandy.memory[(old + half) % BYTES..][..PAGE_BYTES]);
        }
        for (half, linear) in halves {
            memory.write(linear, &tandy.memory[(new + half) % BYTES..][..PAGE_BYTES]);
        }
        self.delay += REMAP_DELAY;
    }

    /// Sets the palette as it is at the start, and the register that chooses among the modes of a Tandy's own.
    pub(crate) fn set_tandy_mode(&mut self, mode_control: u8) {
        let registers = &mut self.legacy.tandy.registers;
        registers[PALETTE_MASK] = 0x0F;
        registers[MODE_CONTROL] = mode_control;
        for colour in 0..16 {
            self.set_tandy_colour(colour, colour);
        }
    }

    pub(crate) fn set_tandy_colour(&mut self, index: u8, colour: u8) {
        self.legacy.tandy.registers[PALETTE + usize::from(index % 16)] = colour;
    }
}
