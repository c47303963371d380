//! The fonts in ROM, and the character generator (function 11h).
//!
//! The glyphs are the CGA's and the MDA's, from the `ibm437` crate, rearranged at compile time into code page order.

use ibm437::{CHARS_PER_ROW, IBM437_8X8_BOLD_DATA, IBM437_9X14_REGULAR_DATA, char_offset_impl};
use jitdos_jit::{Memory, SegOff};

use super::{Buffer, Unsupported, data, in_rom, text};
use crate::bios::rom;
use crate::clock::Time;
use crate::devices::vga::planes::{repeat, spread};
use crate::devices::vga::registers::{crtc, seq};
use crate::devices::vga::{GLYPH_STRIDE, Vga, font_address};
use crate::screen::glyph;
use crate::service::Call;

/// The vectors that point at the font for graphics modes, and at the upper half of the CGA's.
pub(super) const GRAPHICS_FONT: u8 = 0x43;
pub(super) const UPPER_FONT: u8 = 0x1F;

/// Where the first PC kept the lower half of its font. Intros read it there.
const SYSTEM_FONT: SegOff = rom::at(0xFA6E);
const UPPER_HALF: SegOff = in_rom(0x0500);
/// An empty list of the glyphs that differ when characters are nine dots wide.
const NO_ALTERNATES: SegOff = in_rom(0x2710);
const FONT_PLANE: u8 = 0b0100;

/// Cuts the left eight dots of each glyph from a sheet of glyphs `width` dots wide.
const fn from_sheet<const HEIGHT: usize>(sheet: &[u8], width: usize) -> [[u8; HEIGHT]; 256] {
    let mut font = [[0; HEIGHT]; 256];
    let mut index = 0;
    while index < 256 * HEIGHT * 8 {
        let (code, row, dot) = (index / 8 / HEIGHT, index / 8 % HEIGHT, index % 8);
        let place = char_offset_impl(glyph(code as u8));
        let bit = ((place / CHARS_PER_ROW * HEIGHT + row) * CHARS_PER_ROW + place % CHARS_PER_ROW) * width + dot;
        font[code][row] |= (sheet[bit / 8] << (bit % 8) & 0x80) >> dot;
        index += 1;
    }
    font
}

/// Adds a row above and below each glyph. Those of lines, blocks and shades continue the pattern, so that they join.
const fn heighten(short: &[[u8; 14]; 256]) -> [[u8; 16]; 256] {
    let mut font = [[0; 16]; 256];
    let mut index = 0;
    while index < 256 * 16 {
        let (code, row) = (index / 16, index % 16);
        let joins = matches!(code, 0x08 | 0x0A | 0xB0..=0xDF | 0xF4 | 0xF5);
        font[code][row] = match row {
            0 if joins => short[code][1],
            15 if joins => short[code][12],
            0 | 15 => 0,
            _ => short[code][row - 1],
        };
        index += 1;
    }
    font
}

static CGA: [[u8; 8]; 256] = from_sheet(IBM437_8X8_BOLD_DATA, 8);
static EGA: [[u8; 14]; 256] = from_sheet(IBM437_9X14_REGULAR_DATA, 9);
static VGA: [[u8; 16]; 256] = heighten(&EGA);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Font {
    Cga,
    Ega,
    Vga,
}

impl Font {
    fn glyphs(self) -> &'static [u8] {
        match self {
            Self::Cga => CGA.as_flattened(),
            Self::Ega => EGA.as_flattened(),
            Self::Vga => VGA.as_flattened(),
        }
    }

    /// The tallest font that fits in characters of this height, or else the shortest.
    pub(super) fn nearest(height: u8) -> Self {
        [Self::Vga, Self::Ega].into_iter().find(|font| font.height() <= height).unwrap_or(Self::Cga)
    }

    pub(super) fn height(self) -> u8 {
        (self.glyphs().len() / 256) as u8
    }

    /// The same addresses as in DOSBox.
    fn address(self) -> SegOff {
        in_rom(match self {
            Self::Cga => 0x0100,
            Self::Ega => 0x0900,
            Self::Vga => 0x1700,
        })
    }
}

pub(super) fn install(memory: &mut Memory) {
    for font in [Font::Cga, Font::Ega, Font::Vga] {
        memory.load_rom(font.address().linear(), font.glyphs());
    }
    memory.load_rom(SYSTEM_FONT.linear(), CGA[..128].as_flattened());
    rom::set_vector(memory, UPPER_FONT, UPPER_HALF);
}

pub(super) fn select_for_graphics(font: Font, memory: &mut Memory) {
    rom::set_vector(memory, GRAPHICS_FONT, font.address());
}

/// Makes a ROM font the text screen's.
pub(super) fn load_for_text(font: Font, vga: &mut Vga, memory: &mut Memory) {
    load_glyphs(font.glyphs(), font.height(), 0, 0, vga);
    fit_screen(font.height(), vga, memory);
}

pub(super) fn load_glyphs(glyphs: &[u8], height: u8, first: u8, block: u8, vga: &mut Vga) {
    for (code, glyph) in (usize::from(first)..256).zip(glyphs.chunks(usize::from(height.max(1)))) {
        for (address, &dots) in (font_address(block) + code * GLYPH_STRIDE..).zip(glyph.iter().take(GLYPH_STRIDE)) {
            vga.planes.set(address, repeat(dots), spread(FONT_PLANE));
        }
    }
}

/// Gives the screen as many rows as fit with characters of this height.
pub(super) fn fit_screen(height: u8, vga: &mut Vga, memory: &mut Memory) {
    let height = height.clamp(1, GLYPH_STRIDE as u8);
    let scan_line = &mut vga.registers.crtc[crtc::MAXIMUM_SCAN_LINE];
    *scan_line = *scan_line & !crtc::ROW_SCAN | (height - 1);
    if memory.read_u8(data::MODE) == text::MONOCHROME_MODE {
        vga.registers.crtc[crtc::UNDERLINE_LOCATION] = height - 1;
    }
    let rows = (vga.registers.shown_lines() / vga.registers.line_repeat() / usize::from(height)).clamp(1, 256) as u16;
    memory.write_u8(data::LAST_ROW, (rows - 1) as u8);
    memory.write_u16(data::CHARACTER_HEIGHT, height.into());
    let page_size = (rows * 2).wrapping_mul(memory.read_u16(data::COLUMNS));
    memory.write_u16(data::PAGE_SIZE, page_size.wrapping_add(0xFF) & !0xFF);
    text::set_cursor_shape(text::UNDERLINE_CURSOR, vga, memory);
}

/// Function 11h.
pub(super) fn character_generator(call: &mut Call) -> Result<(), Unsupported> {
    let users_font = SegOff { segment: call.cpu.es(), offset: call.cpu.bp() };
    match call.cpu.al() {
        0x00 | 0x10 => load_users_text_font(call),
        0x01 | 0x11 => load_text_font(Font::Ega.glyphs(), Font::Ega.height(), 0, call),
        0x02 | 0x12 => load_text_font(Font::Cga.glyphs(), Font::Cga.height(), 0, call),
        0x04 | 0x14 => load_text_font(Font::Vga.glyphs(), Font::Vga.height(), 0, call),
        0x03 => call.devices.vga.registers.sequencer[seq::CHARACTER_MAP_SELECT] = call.cpu.bl(),
        0x20 => rom::set_vector(call.memory, UPPER_FONT, users_font),
        0x21 => set_graphics_font(users_font, call.cpu.cl(), call),
        0x22 => set_graphics_font(Font::Ega.address(), Font::Ega.height(), call),
        0x23 => set_graphics_font(Font::Cga.address(), Font::Cga.height(), call),
        0x24 => set_graphics_font(Font::Vga.address(), Font::Vga.height(), call),
        0x30 => get_font_information(call),
        _ => return Err(Unsupported::Subfunction),
    }
    Ok(())
}

pub(super) fn read_glyphs(source: SegOff, count: u16, height: u8, memory: &Memory) -> Vec<u8> {
    let mut source = Buffer(source);
    (0..count.min(256) * u16::from(height)).flat_map(|_| source.take::<1>(memory)).collect()
}

fn load_users_text_font(call: &mut Call) {
    let height = call.cpu.bh();
    let glyphs = read_glyphs(SegOff::new(call.cpu.es(), call.cpu.bp()), call.cpu.cx(), height, call.memory);
    load_text_font(&glyphs, height, call.cpu.dl(), call);
}

fn load_text_font(glyphs: &[u8], height: u8, first: u8, call: &mut Call) {
    const AND_FIT_SCREEN: u8 = 0x10;
    call.devices.vga.delay += glyphs.len() as Time;
    load_glyphs(glyphs, height, first, call.cpu.bl(), &mut call.devices.vga);
    if call.cpu.al() & AND_FIT_SCREEN != 0 {
        fit_screen(height, &mut call.devices.vga, call.memory);
    }
    call.need_screen();
}

fn set_graphics_font(font: SegOff, height: u8, call: &mut Call) {
    let rows = match call.cpu.bl() {
        0 => call.cpu.dl(),
        1 => 14,
        3 => 43,
        _ => 25,
    };
    rom::set_vector(call.memory, GRAPHICS_FONT, font);
    call.memory.write_u8(data::LAST_ROW, rows.wrapping_sub(1));
    call.memory.write_u16(data::CHARACTER_HEIGHT, height.into());
}

fn get_font_information(call: &mut Call) {
    let font = match call.cpu.bh() {
        0 => rom::vector(call.memory, UPPER_FONT),
        1 => rom::vector(call.memory, GRAPHICS_FONT),
        2 => Font::Ega.address(),
        3 => Font::Cga.address(),
        4 => UPPER_HALF,
        5 | 7 => NO_ALTERNATES,
        6 => Font::Vga.address(),
        _ => SegOff { segment: call.cpu.es(), offset: call.cpu.bp() },
    };
    call.cpu.set_es(font.segment);
    call.cpu.set_bp(font.offset);
    call.cpu.set_cx(call.memory.read_u16(data::CHARACTER_HEIGHT));
    call.cpu.set_dl(call.memory.read_u8(data::LAST_ROW));
}
