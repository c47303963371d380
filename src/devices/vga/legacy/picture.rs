//! How the older cards turn their memory into dots. Each character clock fetches two bytes.

use jitdos_jit::Memory;

use super::{Adapter, FINE_DOTS, Legacy, NO_COLOUR_BURST, composite};
use crate::devices::cards::VideoCard;
use crate::devices::vga::planes::{COLOUR_WINDOW, MONOCHROME_WINDOW};
use crate::devices::vga::scan::Position;

const BANK_BYTES: usize = 0x2000;
const TEXT_BYTES: usize = 0x4000;
// In the colour register, whose low half is the background, or with fine dots the foreground.
const BRIGHT: u8 = 0x10;
const CYAN_MAGENTA: u8 = 0x20;
/// In a Hercules card's mode, and in its configuration.
const SECOND_PAGE: u8 = 0x80;
const ALLOWS_SECOND_PAGE: u8 = 0x02;

#[rustfmt::skip]
const RGBI: [u32; 16] = [
    0x000000, 0x0000AA, 0x00AA00, 0x00AAAA, 0xAA0000, 0xAA00AA, 0xAA5500, 0xAAAAAA,
    0x555555, 0x5555FF, 0x55FF55, 0x55FFFF, 0xFF5555, 0xFF55FF, 0xFFFF55, 0xFFFFFF,
];
const GREY: u8 = 7;
const WHITE: u8 = 15;

/// How two bytes of graphics hold their pixels.
#[derive(Clone, Copy)]
enum Packing {
    /// So many bits for each, from the left of the first byte.
    Packed(usize),
    /// Eight pixels, with a bit from each byte.
    Planar,
}

impl Legacy {
    fn packing(&self) -> Packing {
        match self.active {
            Some(Adapter::Tandy) if self.tandy.has_sixteen_colours() => Packing::Packed(4),
            Some(Adapter::Tandy) if self.tandy.has_four_fine_colours() => Packing::Planar,
            _ if self.is_hercules() || self.mode & FINE_DOTS != 0 => Packing::Packed(1),
            _ => Packing::Packed(2),
        }
    }

    /// Colour in the mode that has two colours is of use only on a television.
    pub(super) fn asks_for_artifacts(&self) -> bool {
        self.is_graphics() && self.mode & (FINE_DOTS | NO_COLOUR_BURST) == FINE_DOTS
    }

    fn is_composite(&self) -> bool {
        self.active == Some(Adapter::Cga) && (self.card == VideoCard::Composite || self.asks_for_artifacts())
    }

    fn pixels_a_column(&self) -> usize {
        match self.packing() {
            _ if !self.is_graphics() => 8 + usize::from(self.is_hercules()),
            Packing::Packed(bits) => 16 / bits,
            Packing::Planar => 8,
        }
    }

    /// Dots that one character clock gives in the frame.
    pub(in crate::devices::vga) fn dots_a_column(&self) -> usize {
        if self.is_composite() && self.has_slow_clock() { 16 } else { self.pixels_a_column() }
    }

    /// The height of the letters in the card's ROM.
    pub(in crate::devices::vga) fn font_height(&self) -> usize {
        if self.is_hercules() { 14 } else { 8 }
    }

    pub(in crate::devices::vga) fn sixteen_colours(&self) -> [u32; 16] {
        std::array::from_fn(|index| {
            let colour = match (self.active, index as u8) {
                (Some(Adapter::Tandy), index) => self.tandy.colour(index),
                (Some(Adapter::Hercules), 0 | 8) => 0,
                (Some(Adapter::Hercules), ..8) => GREY,
                (Some(Adapter::Hercules), _) => WHITE,
                (_, index) => index,
            };
            RGBI[usize::from(colour)]
        })
    }

    /// Which of the sixteen colours a pixel has.
    fn colour_of(&self, pixel: u8) -> u8 {
        let chosen = self.colour & 0x0F;
        match (self.packing(), pixel) {
            _ if self.is_hercules() => pixel * GREY,
            (Packing::Packed(1), _) if self.active == Some(Adapter::Cga) => pixel * chosen,
            (Packing::Packed(1), _) => pixel * WHITE,
            (Packing::Packed(2), 0) => chosen,
            (Packing::Packed(2), _) => {
                // With no colour burst, an RGB monitor shows cyan, red and white.
                let has_blue =
                    if self.mode & NO_COLOUR_BURST != 0 { pixel != 2 } else { self.colour & CYAN_MAGENTA != 0 };
                (2 * pixel) | u8::from(has_blue) | (self.colour & BRIGHT) >> 1
            }
            _ => pixel,
        }
    }

    /// Fills `cells` with the two bytes of each character clock of a scan line.
    pub(in crate::devices::vga) fn fetch_line(&self, position: &Position, memory: &Memory, cells: &mut [u32]) {
        // The VGA's counter, which this one is worked out from, moves by an even number from row to row.
        let first = usize::from(position.address).wrapping_sub(position.row * usize::from(self.columns() % 2));
        let shows_second_page = self.mode & SECOND_PAGE != 0 && self.configuration & ALLOWS_SECOND_PAGE != 0;
        let (window, banks) = match self.active {
            Some(Adapter::Hercules) => (if shows_second_page { COLOUR_WINDOW } else { MONOCHROME_WINDOW }, 4),
            Some(Adapter::Tandy) => (COLOUR_WINDOW, self.tandy.banks()),
            _ => (COLOUR_WINDOW, 2),
        };
        let (bank, size) =
            if self.is_graphics() { (position.row_scan % banks * BANK_BYTES, BANK_BYTES) } else { (0, TEXT_BYTES) };
        let byte = |offset: usize| match self.active {
            Some(Adapter::Tandy) => self.tandy.shown(offset, memory),
            _ => memory.bytes()[window.start as usize + offset],
        };
        for (column, cell) in cells.iter_mut().enumerate() {
            let offset = bank + first.wrapping_add(column).wrapping_mul(2) % size;
            *cell = u16::from_le_bytes([byte(offset), byte(offset + 1)]).into();
        }
    }

    pub(in crate::devices::vga) fn draw_graphics_line(&self, cells: &[u32], colours: &[u32; 16], line: &mut [u32]) {
        let packing = self.packing();
        let pixels = self.pixels_a_column();
        let palette: [u32; 16] = std::array::from_fn(|pixel| colours[usize::from(self.colour_of(pixel as u8) % 16)]);
        for (dots, &cell) in line.chunks_exact_mut(pixels).zip(cells) {
            let bytes = usize::from((cell as u16).swap_bytes());
            for (dot, colour) in dots.iter_mut().enumerate() {
                *colour = palette[match packing {
                    Packing::Packed(bits) => bytes >> (16 - bits * (dot + 1)) & ((1 << bits) - 1),
                    Packing::Planar => bytes >> (15 - dot) & 1 | (bytes >> (7 - dot) & 1) << 1,
                }];
            }
        }
    }

    /// Turns a line that has been drawn into what the monitor shows.
    pub(in crate::devices::vga) fn pass_through_monitor(&self, line: &mut [u32]) {
        if !self.is_composite() {
            return;
        }
        let stretch = self.dots_a_column() / self.pixels_a_column();
        let line = &mut line[..usize::from(self.columns()) * self.dots_a_column()];
        for dot in (0..line.len()).rev() {
            line[dot] = line[dot / stretch];
        }
        if self.mode & NO_COLOUR_BURST == 0 {
            composite::filter(line);
        } else {
            for colour in line.iter_mut() {
                *colour = composite::grey(*colour);
            }
        }
    }
}
