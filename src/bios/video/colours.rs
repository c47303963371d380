//! The colours that each mode starts with.

use super::card::Card;
use super::data;
use crate::devices::vga::Colour;

/// Mode 13h's sixteen greys.
const GREYS: [u8; 16] = [0, 5, 8, 11, 14, 17, 20, 24, 28, 32, 36, 40, 45, 50, 56, 63];
/// The five levels that each of mode 13h's nine rings of 24 hues is made from: three saturations at three brightnesses.
const RINGS: [[u8; 5]; 9] = [
    [0, 16, 31, 47, 63],
    [31, 39, 47, 55, 63],
    [45, 49, 54, 58, 63],
    [0, 7, 14, 21, 28],
    [14, 17, 21, 24, 28],
    [20, 22, 24, 26, 28],
    [0, 4, 8, 12, 16],
    [8, 10, 12, 14, 16],
    [11, 12, 13, 15, 16],
];
const HUES: usize = 24;
const CGA_BROWN: u8 = 6;

/// A mode's colours: what it loads into the attribute controller and the DAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Palette {
    Cga,
    CgaFour,
    CgaTwo,
    Ega,
    MonochromeText,
    MonochromeGraphics,
    VgaTwo,
    Vga,
}

/// One of the EGA's 64 colours, whose bits are `rgbRGB`.
fn ega_colour(index: u8) -> Colour {
    [2, 1, 0].map(|bit| (index >> bit & 1) * 42 + (index >> (bit + 3) & 1) * 21)
}

/// Which of the EGA's colours looks like one of the CGA's sixteen.
fn ega_index(colour: u8) -> u8 {
    if colour == CGA_BROWN { 0x14 } else { colour & 7 | ((colour >> 3) * 0x38) }
}

/// A CGA monitor takes its brightness from bit 4 of a palette register.
pub(super) fn cga_index(colour: u8) -> u8 {
    colour & 7 | (colour & 8) << 1
}

fn vga_colour(index: u8) -> Colour {
    let Some(hue) = usize::from(index).checked_sub(32) else {
        return if index < 16 { ega_colour(ega_index(index)) } else { [GREYS[usize::from(index) - 16]; 3] };
    };
    // Round a ring from blue, each component rises for 4 hues, stays for 8, falls for 4 and rests for 8.
    let level = |phase: usize| phase.min(16_usize.saturating_sub(phase)).min(4);
    RINGS.get(hue / HUES).map_or([0; 3], |ring| [0, 16, 8].map(|lead| ring[level((hue + lead) % HUES)]))
}

impl Palette {
    pub(super) fn attributes(self) -> [u8; 16] {
        std::array::from_fn(|colour| match (self, colour as u8) {
            (_, 0) => 0,
            (Self::CgaFour, colour @ 1..=3) => 0x11 + 2 * colour,
            (Self::CgaFour, colour @ 4..=6) => 2 * (colour - 3),
            (Self::Cga | Self::CgaFour, colour) => cga_index(colour),
            (Self::CgaTwo, _) => 0x17,
            (Self::Ega, colour) => ega_index(colour),
            (Self::MonochromeText, 1..=7) | (Self::MonochromeGraphics, 1 | 9) => 0x08,
            (Self::MonochromeText, 8) => 0x10,
            (Self::MonochromeText, _) | (Self::MonochromeGraphics, 4 | 5 | 13) => 0x18,
            (Self::MonochromeGraphics, _) => 0,
            (Self::VgaTwo, _) => 0x3F,
            (Self::Vga, colour) => colour,
        })
    }

    fn colour(self, index: u8) -> Colour {
        match self {
            Self::Cga | Self::CgaFour | Self::CgaTwo => ega_colour(ega_index(index & 7 | index >> 1 & 8)),
            Self::Ega | Self::VgaTwo => ega_colour(index),
            Self::MonochromeText | Self::MonochromeGraphics => [[0, 42, 42, 63][usize::from(index >> 3 & 3)]; 3],
            Self::Vga => vga_colour(index),
        }
    }
}

pub(super) fn grey([red, green, blue]: Colour, is_wide: bool) -> Colour {
    let weighted =
        |component: u8, percent: u16| u16::from(if is_wide { component } else { component & 0x3F }) * percent;
    [((weighted(red, 30) + weighted(green, 59) + weighted(blue, 11) + 50) / 100) as u8; 3]
}

/// Sets a colour of the DAC, as a grey if the program has asked for that.
pub(super) fn set_colour(index: u8, colour: Colour, card: &mut Card) {
    let is_grey = data::has(card.memory, data::OPTIONS, data::GREY);
    card.set_colour(index, if is_grey { grey(colour, card.vga.dac.is_wide) } else { colour });
}

/// Loads the DAC for a mode.
pub(super) fn load(palette: Palette, card: &mut Card) {
    let last = if palette == Palette::Vga { 255 } else { 63 };
    (0..=last).for_each(|index| set_colour(index, palette.colour(index), card));
    // Intros send a palette to the data port without ever setting the index.
    card.rewind_dac();
    card.set_dac_mask(0xFF);
}
