//! The VESA modes and their numbers.

use super::colours::Palette;
use super::font::Font;
use super::modes::{self, Kind, Mode};
use crate::devices::vga::Depth::{self, Indexed, Planar, Rgb15, Rgb16, Rgb24, Rgb32};
use crate::devices::vga::Extended;

pub(super) const MODE_NUMBER: u16 = 0x03FF;
pub(super) const MAX_PITCH: usize = 0x4000;
/// An S3 card's modes also have one-byte numbers, this much lower.
pub(super) const ALIAS_DISTANCE: u16 = 0x98;
/// In a mode's number.
const USE_FRAME_BUFFER: u16 = 0x4000;

/// DOSBox's modes, under its numbers, and the rest of the standard's up to 1280x1024.
#[rustfmt::skip]
const MODES: [(u16, usize, usize, Depth); 67] = [
    (0x100, 640, 400, Indexed), (0x101, 640, 480, Indexed), (0x102, 800, 600, Planar), (0x103, 800, 600, Indexed),
    (0x104, 1024, 768, Planar), (0x105, 1024, 768, Indexed), (0x106, 1280, 1024, Planar), (0x107, 1280, 1024, Indexed),
    (0x10D, 320, 200, Rgb15), (0x10E, 320, 200, Rgb16), (0x10F, 320, 200, Rgb32),
    (0x110, 640, 480, Rgb15), (0x111, 640, 480, Rgb16), (0x112, 640, 480, Rgb32),
    (0x113, 800, 600, Rgb15), (0x114, 800, 600, Rgb16), (0x115, 800, 600, Rgb32),
    (0x116, 1024, 768, Rgb15), (0x117, 1024, 768, Rgb16), (0x118, 1024, 768, Rgb32),
    (0x119, 1280, 1024, Rgb15), (0x11A, 1280, 1024, Rgb16), (0x11B, 1280, 1024, Rgb32),
    (0x150, 320, 200, Indexed), (0x151, 320, 240, Indexed), (0x152, 320, 400, Indexed), (0x153, 320, 480, Indexed),
    (0x160, 320, 240, Rgb15), (0x161, 320, 400, Rgb15), (0x162, 320, 480, Rgb15), (0x165, 640, 400, Rgb15),
    (0x170, 320, 240, Rgb16), (0x171, 320, 400, Rgb16), (0x172, 320, 480, Rgb16), (0x175, 640, 400, Rgb16),
    (0x190, 320, 240, Rgb32), (0x191, 320, 400, Rgb32), (0x192, 320, 480, Rgb32),
    (0x207, 1152, 864, Indexed), (0x209, 1152, 864, Rgb15), (0x20A, 1152, 864, Rgb16),
    (0x212, 640, 480, Rgb24), (0x213, 640, 400, Rgb32),
    (0x222, 848, 480, Indexed), (0x223, 848, 480, Rgb15), (0x224, 848, 480, Rgb16), (0x225, 848, 480, Rgb32),
    // DOSBox has no numbers for these. Programs find them in the list.
    (0x230, 320, 200, Rgb24), (0x231, 800, 600, Rgb24), (0x232, 1024, 768, Rgb24), (0x233, 1280, 1024, Rgb24),
    (0x234, 400, 300, Indexed), (0x235, 400, 300, Rgb15), (0x236, 400, 300, Rgb16), (0x237, 400, 300, Rgb32),
    (0x238, 512, 384, Indexed), (0x239, 512, 384, Rgb15), (0x23A, 512, 384, Rgb16), (0x23B, 512, 384, Rgb32),
    (0x23C, 1152, 864, Rgb32), (0x23D, 1280, 720, Indexed), (0x23E, 1280, 720, Rgb16), (0x23F, 1280, 720, Rgb32),
    (0x240, 1280, 800, Rgb16), (0x241, 1280, 800, Rgb32), (0x242, 1280, 960, Rgb16), (0x243, 1280, 960, Rgb32),
];

/// Programs copy the list of modes into room for as few as 60 numbers, so these rare ones are left out of it. They can
/// still be asked about and set.
const UNLISTED: [u16; 13] = [0x161, 0x162, 0x209, 0x222, 0x223, 0x224, 0x225, 0x233, 0x235, 0x239, 0x23D, 0x240, 0x242];

/// Modes 108h to 10Ch, under the one-byte numbers that the BIOS data area shows.
const TEXT_MODES: [Mode; 5] = [
    modes::mode(0x70, Kind::Text, 80, 480, Font::Cga, 0x4000, Palette::Ega),
    modes::mode(0x71, Kind::Text, 132, 400, Font::Vga, 0x2000, Palette::Ega),
    modes::mode(0x72, Kind::Text, 132, 350, Font::Cga, 0x4000, Palette::Ega),
    modes::mode(0x73, Kind::Text, 132, 400, Font::Cga, 0x4000, Palette::Ega),
    modes::mode(0x74, Kind::Text, 132, 480, Font::Cga, 0x4000, Palette::Ega),
];

/// The mode for a number and its flags. Sixteen-colour modes have no linear form.
pub(super) fn find(request: u16) -> Option<Extended> {
    let (_, width, height, depth) = MODES.into_iter().find(|mode| mode.0 == request & MODE_NUMBER)?;
    let mut mode = Extended::new(width, height, depth);
    mode.is_linear = request & USE_FRAME_BUFFER != 0;
    (!mode.is_linear || depth != Planar).then_some(mode)
}

pub(super) fn text_number(mode: &Mode) -> u16 {
    u16::from(mode.number) + ALIAS_DISTANCE
}

pub(super) fn find_text(number: u16) -> Option<Mode> {
    TEXT_MODES.into_iter().find(|mode| text_number(mode) == number)
}

pub(super) fn number_of(mode: &Extended) -> Option<u16> {
    let is_it = |&(_, width, height, depth): &_| (width, height, depth) == (mode.width, mode.height, mode.depth);
    MODES.into_iter().find(is_it).map(|found| found.0 | if mode.is_linear { USE_FRAME_BUFFER } else { 0 })
}

pub(super) fn font_of(mode: &Extended) -> Font {
    if mode.width == 320 { Font::Cga } else { Font::Vga }
}

/// The numbers in the list that programs are given.
pub(super) fn listed() -> impl Iterator<Item = u16> {
    let numbers = MODES.iter().map(|mode| mode.0).filter(|number| !UNLISTED.contains(number));
    numbers.chain(TEXT_MODES.iter().map(text_number))
}

/// What a number and its flags stand for: the mode as the BIOS describes it, and as the card does if it is not text.
pub(super) fn resolve(request: u16) -> Option<(Mode, Option<Extended>)> {
    let number = request & MODE_NUMBER;
    if let Some(mode) = find_text(number) {
        return Some((mode, None));
    }
    let extended = find(request)?;
    let (kind, palette) =
        if extended.depth == Planar { (Kind::Planar, Palette::Ega) } else { (Kind::Chained, Palette::Vga) };
    let mode = Mode {
        number: (number - ALIAS_DISTANCE) as u8,
        kind,
        columns: (extended.width / 8) as u8,
        height: extended.height as u16,
        font: font_of(&extended),
        page_size: 0,
        palette,
    };
    Some((mode, Some(extended)))
}
