//! The BIOS's pixels in the graphics modes: plotting and reading them, and moving and filling runs of them.
//!
//! As in DOSBox, nothing is clipped: a pixel goes where the arithmetic puts it, and intros depend on that.

use std::ops::Range;

use jitdos_jit::Memory;

use super::card::Card;
use super::data;
use crate::devices::vga::Depth;
use crate::devices::vga::planes::{BANK_BYTES, COLOUR_WINDOW, GRAPHICS_WINDOW};

/// In a colour: combine it with what is there, in modes of up to sixteen colours.
pub(super) const XOR: u8 = 0x80;

const CGA_PITCH: u16 = 80;
const CGA_ODD_LINES: u16 = 0x2000;
const TANDY_PITCH: u16 = 160;
const CHAINED_PITCH: u16 = 320;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Canvas {
    /// With this many bits a pixel.
    Cga(u8),
    /// The same, in four banks.
    Tandy(u8),
    /// Pixels in a row, the page's first address, and the first address that is outside video memory.
    Planar {
        width: usize,
        start: usize,
        end: usize,
    },
    Chained,
    /// Bytes in a row, and the pixels' form.
    Packed {
        pitch: usize,
        depth: Depth,
    },
}

/// The byte of a CGA pixel, and its shift within that byte.
fn cga_place(bits: u8, x: u16, y: u16) -> (u32, u8) {
    let across = u16::from(8 / bits);
    let offset = (y / 2).wrapping_mul(CGA_PITCH).wrapping_add(x / across).wrapping_add(y % 2 * CGA_ODD_LINES);
    (COLOUR_WINDOW.start + u32::from(offset), (across - 1 - x % across) as u8 * bits)
}

/// The byte that holds one bit of a Tandy's pixel, and its place there. With two bits, each has a byte of its own.
fn tandy_place(bits: u8, bit: u8, x: u16, y: u16) -> (u32, u8) {
    let (across, shift) =
        if bits == 4 { (x / 2, (1 - x % 2) as u8 * 4 + bit) } else { (x / 8 * 2 + u16::from(bit), 7 - (x % 8) as u8) };
    let offset = (y / 4).wrapping_mul(TANDY_PITCH).wrapping_add(across).wrapping_add(y % 4 * CGA_ODD_LINES);
    (COLOUR_WINDOW.start + u32::from(offset) % COLOUR_WINDOW.len() as u32, shift)
}

#[inline(never)]
fn plot_tandy(bits: u8, x: u16, y: u16, colour: u8, memory: &mut Memory) {
    for bit in 0..bits {
        let (linear, shift) = tandy_place(bits, bit, x, y);
        let under = memory.read_u8(linear) & if colour & XOR == 0 { !(1 << shift) } else { 0xFF };
        memory.write_u8(linear, under ^ (colour >> bit & 1) << shift);
    }
}

fn chained_place(x: u16, y: u16) -> u32 {
    GRAPHICS_WINDOW.start + u32::from(y.wrapping_mul(CHAINED_PITCH).wrapping_add(x))
}

fn packed_place(pitch: usize, depth: Depth, x: u16, y: u16) -> usize {
    usize::from(y) * pitch + usize::from(x) * depth.stored_bits() / 8
}

#[inline]
fn store_packed(start: usize, bytes: &[u8], card: &mut Card) {
    card.memory.unpaged(|memory| card.vga.planes.store_packed(start, bytes, memory));
}

impl Canvas {
    /// A page of the current mode, unless that is a text mode.
    #[inline]
    pub(super) fn current(page: u8, card: &Card) -> Option<Self> {
        let memory = &*card.memory;
        Some(match (card.extended(), memory.read_u8(data::MODE)) {
            (Some(mode), _) if mode.depth == Depth::Planar => {
                Self::Planar { width: mode.pitch * 8, start: 0, end: mode.depth.capacity() }
            }
            (Some(mode), _) => Self::Packed { pitch: mode.pitch, depth: mode.depth },
            (None, 0x13) => Self::Chained,
            (None, 0x0D..=0x12) => Self::Planar {
                width: usize::from(memory.read_u16(data::COLUMNS)) * 8,
                start: usize::from(page) * usize::from(memory.read_u16(data::PAGE_SIZE)),
                end: BANK_BYTES,
            },
            (None, 0x04 | 0x05) => Self::Cga(2),
            (None, 0x06) => Self::Cga(1),
            (None, 0x08) => Self::Cga(4),
            (None, 0x09) => Self::Tandy(4),
            (None, 0x0A) => Self::Tandy(2),
            (None, _) => return None,
        })
    }

    /// Whether [`XOR`] in a colour means that, rather than being part of the colour.
    pub(super) fn can_xor(self) -> bool {
        matches!(self, Self::Cga(_) | Self::Tandy(_) | Self::Planar { .. })
    }

    /// The address in the planes of a planar pixel, if it has one.
    #[inline]
    fn address(self, x: u16, y: u16) -> Option<usize> {
        let Self::Planar { width, start, end } = self else { return None };
        let address = start as u64 + (u64::from(y) * width as u64 + u64::from(x)) / 8;
        (address < end as u64).then_some(address as usize)
    }

    /// The addresses of those of `width` planar pixels that are in video memory.
    fn addresses(self, x: u16, y: u16, width: u16) -> Range<usize> {
        let (Self::Planar { end, .. }, Some(first)) = (self, self.address(x, y)) else { return 0..0 };
        first..end.min(first + usize::from(width / 8))
    }

    #[inline(always)]
    pub(super) fn plot(self, x: u16, y: u16, colour: u8, card: &mut Card) {
        match self {
            Self::Chained => card.store(chained_place(x, y), colour),
            Self::Planar { .. } => {
                if let Some(address) = self.address(x, y) {
                    card.paint(address, 0x80 >> (x % 8), 0xFF, [0, colour], colour & XOR != 0);
                }
            }
            Self::Cga(bits) => {
                let (linear, shift) = cga_place(bits, x, y);
                if COLOUR_WINDOW.contains(&linear) {
                    let mask = ((1 << bits) - 1) << shift;
                    let under = card.load(linear) & if colour & XOR == 0 { !mask } else { 0xFF };
                    card.store(linear, under ^ colour << shift & mask);
                }
            }
            Self::Tandy(bits) => plot_tandy(bits, x, y, colour, card.memory),
            Self::Packed { pitch, depth } => {
                let bytes = depth.pack(colour, card.vga.dac.shown(colour)).to_le_bytes();
                store_packed(packed_place(pitch, depth, x, y), &bytes[..depth.stored_bits() / 8], card);
            }
        }
    }

    /// Plots eight pixels from `x`, a multiple of eight. Each bit of `dots` chooses one of the two colours.
    pub(super) fn plot_dots(self, x: u16, y: u16, dots: u8, colours: [u8; 2], card: &mut Card) {
        let pixels: [u8; 8] = std::array::from_fn(|dot| colours[usize::from(dots >> (7 - dot) & 1)]);
        match self {
            Self::Chained if card.is_plain_ram() => card.memory.write(chained_place(x, y), &pixels),
            Self::Planar { .. } => {
                if let Some(address) = self.address(x, y) {
                    card.paint(address, 0xFF, dots, colours, colours[1] & XOR != 0);
                }
            }
            _ => (x..).zip(pixels).for_each(|(x, colour)| self.plot(x, y, colour, card)),
        }
    }

    /// Gives `width` pixels at `x` one colour. Both `x` and `width` are multiples of eight.
    pub(super) fn fill_run(self, x: u16, width: u16, y: u16, colour: u8, card: &mut Card) {
        if let Self::Planar { .. } = self {
            let addresses = self.addresses(x, y, width);
            card.fill_planes(addresses.start, addresses.len(), colour);
        } else {
            (x..x + width).step_by(8).for_each(|x| self.plot_dots(x, y, 0, [colour; 2], card));
        }
    }

    /// A pixel's colour. In a direct colour mode, that is its first byte.
    pub(super) fn pixel(self, x: u16, y: u16, card: &mut Card) -> u8 {
        match self {
            Self::Chained => card.load(chained_place(x, y)),
            Self::Planar { .. } => {
                let planes = self.address(x, y).map_or(0, |address| card.planes(address)) >> (7 - x % 8);
                (0..4).map(|plane| ((planes >> (8 * plane) & 1) as u8) << plane).sum()
            }
            Self::Cga(bits) => {
                let (linear, shift) = cga_place(bits, x, y);
                card.load(linear) >> shift & ((1 << bits) - 1)
            }
            Self::Tandy(bits) => {
                let places = (0..bits).map(|bit| (bit, tandy_place(bits, bit, x, y)));
                places.map(|(bit, (linear, shift))| (card.memory.read_u8(linear) >> shift & 1) << bit).sum()
            }
            Self::Packed { pitch, depth } => {
                let mut byte = [0];
                card.vga.planes.fetch_packed(card.memory, packed_place(pitch, depth, x, y), &mut byte);
                byte[0]
            }
        }
    }

    /// Copies `width` pixels at `x` from row `from` to row `to`. Both `x` and `width` are multiples of eight.
    pub(super) fn copy_run(self, x: u16, width: u16, from: u16, to: u16, card: &mut Card) {
        let mut copy = |source: u32, target: u32, length: u16, window_end: u32| {
            let mut bytes = [0; 256 * 8];
            let bytes = &mut bytes[..u32::from(length).min(window_end.saturating_sub(target)) as usize];
            card.copy(source, target, bytes, false);
        };
        match self {
            Self::Chained => copy(chained_place(x, from), chained_place(x, to), width, GRAPHICS_WINDOW.end),
            Self::Cga(bits) => {
                let length = width / 8 * u16::from(bits);
                copy(cga_place(bits, x, from).0, cga_place(bits, x, to).0, length, COLOUR_WINDOW.end);
            }
            Self::Tandy(bits) => {
                let [source, target] = [from, to].map(|y| tandy_place(bits, 0, x, y).0);
                copy(source, target, width / 8 * u16::from(bits), COLOUR_WINDOW.end);
            }
            Self::Planar { .. } => {
                let [source, target] = [from, to].map(|y| self.addresses(x, y, width));
                card.copy_planes(source.start, target.start, source.len().min(target.len()));
            }
            Self::Packed { pitch, depth } => {
                let mut bytes = vec![0; usize::from(width) * depth.stored_bits() / 8];
                card.vga.planes.fetch_packed(card.memory, packed_place(pitch, depth, x, from), &mut bytes);
                store_packed(packed_place(pitch, depth, x, to), &bytes, card);
            }
        }
    }
}
