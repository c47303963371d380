//! The video modes, and the registers that make each.

use super::colours::Palette;
use super::data;
use super::font::Font;
use crate::devices::vga::registers::{Registers, attr, crtc, gc, seq};

/// How a mode keeps its picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Monochrome,
    Cga4,
    Cga2,
    Planar,
    Chained,
}

#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub(super) number: u8,
    pub(super) kind: Kind,
    pub(super) columns: u8,
    /// Rows of pixels. Those of the 25-row text modes depend on function 12h.
    pub(super) height: u16,
    pub(super) font: Font,
    pub(super) page_size: u16,
    pub(super) palette: Palette,
}

pub(super) const fn mode(
    number: u8,
    kind: Kind,
    columns: u8,
    height: u16,
    font: Font,
    page_size: u16,
    palette: Palette,
) -> Mode {
    Mode { number, kind, columns, height, font, page_size, palette }
}

const MODES: [Mode; 17] = [
    mode(0x00, Kind::Text, 40, 400, Font::Vga, 0x0800, Palette::Ega),
    mode(0x01, Kind::Text, 40, 400, Font::Vga, 0x0800, Palette::Ega),
    mode(0x02, Kind::Text, 80, 400, Font::Vga, 0x1000, Palette::Ega),
    mode(0x03, Kind::Text, 80, 400, Font::Vga, 0x1000, Palette::Ega),
    mode(0x04, Kind::Cga4, 40, 200, Font::Cga, 0x4000, Palette::CgaFour),
    mode(0x05, Kind::Cga4, 40, 200, Font::Cga, 0x4000, Palette::CgaFour),
    mode(0x06, Kind::Cga2, 80, 200, Font::Cga, 0x4000, Palette::CgaTwo),
    mode(0x07, Kind::Monochrome, 80, 400, Font::Vga, 0x1000, Palette::MonochromeText),
    mode(0x0D, Kind::Planar, 40, 200, Font::Cga, 0x2000, Palette::Cga),
    mode(0x0E, Kind::Planar, 80, 200, Font::Cga, 0x4000, Palette::Cga),
    mode(0x0F, Kind::Planar, 80, 350, Font::Ega, 0x8000, Palette::MonochromeGraphics),
    mode(0x10, Kind::Planar, 80, 350, Font::Ega, 0x8000, Palette::Ega),
    mode(0x11, Kind::Planar, 80, 480, Font::Vga, 0xA000, Palette::VgaTwo),
    mode(0x12, Kind::Planar, 80, 480, Font::Vga, 0xA000, Palette::Ega),
    mode(0x13, Kind::Chained, 40, 200, Font::Cga, 0x2000, Palette::Vga),
    // The S3 card that DOSBox imitates has these two.
    mode(0x54, Kind::Text, 132, 350, Font::Cga, 0x4000, Palette::Ega),
    mode(0x55, Kind::Text, 132, 400, Font::Vga, 0x2000, Palette::Ega),
];

/// A scan's vertical timing, in scan lines.
struct Vertical {
    total: u16,
    shown: u16,
    blank_start: u16,
    retrace_start: u16,
    blank_end: u8,
    /// The polarities of the sync signals, which tell a monitor the number of lines.
    polarity: u8,
}

impl Vertical {
    fn of(shown: u16) -> Self {
        let (total, blank_start, retrace_start, blank_end, polarity) = match shown {
            350 => (449, 355, 387, 0xBA, 0x80),
            400 => (449, 406, 412, 0xB9, 0x40),
            _ => (525, 487, 490, 0x04, 0xC0),
        };
        Self { total, shown, blank_start, retrace_start, blank_end, polarity }
    }
}

impl Mode {
    pub(super) fn find(number: u8) -> Option<Self> {
        MODES.into_iter().find(|mode| mode.number == number)
    }

    /// A 25-row text mode with this many scan lines, in the font of the card that had so many: the CGA's, or the EGA's
    /// and MDA's. The MDA's mode has no fewer than its own 350.
    pub(super) fn with_lines(self, lines: u16) -> Self {
        let (height, font) = match (self.kind, lines) {
            _ if !self.is_text() || self.columns > 80 => return self,
            (_, 400) => (400, Font::Vga),
            (Kind::Text, 200) => (200, Font::Cga),
            _ => (350, Font::Ega),
        };
        Self { height, font, ..self }
    }

    pub(super) fn rows(&self) -> u8 {
        (self.height / u16::from(self.font.height())) as u8
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Monochrome)
    }

    pub(super) fn is_monochrome(&self) -> bool {
        matches!(self.palette, Palette::MonochromeText | Palette::MonochromeGraphics)
    }

    pub(super) fn registers(&self) -> Registers {
        let nine_dots = self.kind == Kind::Monochrome || self.is_text() && self.height == 400 && self.columns <= 80;
        // Mode 13h spends two dots on each pixel, so it has the timing of 80 columns.
        let columns = if self.kind == Kind::Chained { 80 } else { self.columns };
        let vertical = Vertical::of(if self.height == 200 { 400 } else { self.height });
        let (map_mask, memory_mode, graphics_mode, window, attribute_mode, planes) = match self.kind {
            Kind::Text => (0x03, 0x02, 0x10, 0x0E, 0x0C, 0x0F),
            Kind::Monochrome => (0x03, 0x02, 0x10, 0x0A, 0x0E, 0x0F),
            Kind::Cga4 => (0x03, 0x02, 0x30, 0x0F, 0x01, 0x03),
            Kind::Cga2 => (0x01, 0x06, 0x00, 0x0D, 0x01, 0x01),
            Kind::Planar => (0x0F, 0x06, 0x00, 0x05, 0x01, 0x0F),
            Kind::Chained => (0x0F, 0x0E, 0x40, 0x05, 0x41, 0x0F),
        };
        let mut registers = Registers {
            miscellaneous: vertical.polarity | 0x22 | u8::from(nine_dots) << 2 | u8::from(!self.is_monochrome()),
            crtc: self.crtc(columns, &vertical),
            ..Registers::default()
        };
        let clocking = data::switched(0, seq::EIGHT_DOTS, !nine_dots);
        registers.sequencer =
            [0x03, data::switched(clocking, seq::HALF_CLOCK, columns == 40), map_mask, 0, memory_mode];
        registers.graphics[gc::MODE..].copy_from_slice(&[graphics_mode, window, 0x0F, 0xFF]);
        registers.attribute[..attr::MODE_CONTROL].copy_from_slice(&self.palette.attributes());
        registers.attribute[attr::MODE_CONTROL..].copy_from_slice(&[
            attribute_mode,
            0,
            planes,
            u8::from(nine_dots) * 8,
            0,
        ]);
        registers
    }

    fn crtc(&self, columns: u8, vertical: &Vertical) -> [u8; 25] {
        let horizontal = match (columns, self.is_text()) {
            (40, true) => [0x2D, 0x27, 0x28, 0x90, 0x2B, 0xA0],
            (40, false) => [0x2D, 0x27, 0x28, 0x90, 0x2B, 0x80],
            (80, true) => [0x5F, 0x4F, 0x50, 0x82, 0x55, 0x81],
            (80, false) => [0x5F, 0x4F, 0x50, 0x82, 0x54, 0x80],
            _ => [0x9B, 0x83, 0x84, 0x9E, 0x87, 0x8D],
        };
        let doubled = data::switched(0, crtc::DOUBLE_SCAN, self.height == 200);
        let (scan_line, underline, mode_control) = match self.kind {
            Kind::Text => (doubled | (self.font.height() - 1), 0x1F, 0xA3),
            Kind::Monochrome => (self.font.height() - 1, self.font.height() - 1, 0xA3),
            Kind::Cga4 => (doubled | 1, 0x00, 0xA2),
            Kind::Cga2 => (doubled | 1, 0x00, 0xC2),
            Kind::Planar => (doubled, 0x00, 0xE3),
            Kind::Chained => (1, crtc::DOUBLEWORD_MODE, 0xA3),
        };
        let mut registers = [0; 25];
        registers[..horizontal.len()].copy_from_slice(&horizontal);
        registers[crtc::MAXIMUM_SCAN_LINE] = scan_line;
        for (field, line) in [
            (crtc::TOTAL_LINES, vertical.total - 2),
            (crtc::LAST_SHOWN_LINE, vertical.shown - 1),
            (crtc::BLANK_LINE, vertical.blank_start),
            (crtc::RETRACE_LINE, vertical.retrace_start),
            (crtc::SPLIT_LINE, crtc::NO_SPLIT),
        ] {
            field.set(&mut registers, line);
        }
        registers[crtc::VERTICAL_RETRACE_END] = crtc::PROTECT | (vertical.retrace_start + 2) as u8 & 0x0F;
        if self.is_text() {
            let last = if self.font == Font::Cga { 7 } else { self.font.height() - 2 };
            (registers[crtc::CURSOR_START], registers[crtc::CURSOR_END]) = (last - 1, last);
        }
        registers[crtc::OFFSET] = columns / 2;
        registers[crtc::UNDERLINE_LOCATION] = underline;
        registers[crtc::VERTICAL_BLANK_END] = vertical.blank_end;
        registers[crtc::MODE_CONTROL] = mode_control;
        registers
    }

    /// What a CGA's mode and colour ports would have been sent.
    pub(super) fn cga_ports(&self) -> [u8; 2] {
        let modes = [0x2C, 0x28, 0x2D, 0x29, 0x2A, 0x2E, 0x1E, 0x29, 0x2A, 0x2B, 0x3B];
        let mode = modes.get(usize::from(self.number)).copied().unwrap_or(0x29);
        [mode, if self.kind == Kind::Cga2 { 0x3F } else { 0x30 }]
    }
}
