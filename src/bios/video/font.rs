//! The fonts in ROM, and the character generator (function 11h).

use jitdos_jit::{Memory, SegOff};

use super::buffer::{Buffer, in_rom};
use super::card::{Card, Group};
use super::data::{self, GRAPHICS_FONT, UPPER_FONT};
use super::text;
use crate::bios::rom;
use crate::clock::Time;
use crate::devices::vga::registers::{Registers, crtc, seq};
use crate::devices::vga::{GLYPH_STRIDE, font_address, fonts};
use crate::host::CodePage;
use crate::service::Call;

/// Where the first PC kept the lower half of its font. Intros read it there.
const SYSTEM_FONT: SegOff = rom::at(0xFA6E);
const UPPER_HALF: SegOff = in_rom(0x0500);
/// An empty list of the glyphs that differ when characters are nine dots wide.
const NO_ALTERNATES: SegOff = in_rom(0x2710);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Font {
    Cga,
    Ega,
    Vga,
}

impl Font {
    /// Its glyphs as they are in ROM, where they are in the PC's code page.
    fn glyphs(self, memory: &Memory) -> Vec<u8> {
        memory.bytes()[self.address().linear() as usize..][..256 * usize::from(self.height())].to_vec()
    }

    /// The tallest font that fits in characters of this height, or else the shortest.
    pub(super) fn nearest(height: u8) -> Self {
        [Self::Vga, Self::Ega].into_iter().find(|font| font.height() <= height).unwrap_or(Self::Cga)
    }

    pub(super) fn height(self) -> u8 {
        match self {
            Self::Cga => 8,
            Self::Ega => 14,
            Self::Vga => 16,
        }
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

pub(super) fn install(code_page: CodePage, memory: &mut Memory) {
    for font in [Font::Cga, Font::Ega, Font::Vga] {
        let glyphs: Vec<&[u8]> = (0..=255).map(|code| fonts::glyph(code_page, font.height().into(), code)).collect();
        memory.load_rom(font.address().linear(), &glyphs.concat());
    }
    memory.load_rom(SYSTEM_FONT.linear(), &Font::Cga.glyphs(memory)[..128 * 8]);
    rom::set_vector(memory, UPPER_FONT, UPPER_HALF);
}

pub(super) fn select_for_graphics(font: Font, memory: &mut Memory) {
    rom::set_vector(memory, GRAPHICS_FONT, font.address());
}

/// Makes a ROM font the text screen's.
pub(super) fn load_for_text(font: Font, card: &mut Card) {
    load_glyphs(&font.glyphs(card.memory), font.height(), 0, 0, card);
    fit_screen(font.height(), card);
}

pub(super) fn load_glyphs(glyphs: &[u8], height: u8, first: u8, block: u8, card: &mut Card) {
    let glyphs = (usize::from(first)..256).zip(glyphs.chunks(usize::from(height.max(1))));
    card.load_font(glyphs.flat_map(|(code, glyph)| {
        (font_address(block) + code * GLYPH_STRIDE..).zip(glyph.iter().copied().take(GLYPH_STRIDE))
    }));
}

/// Chooses the two blocks of the character generator that bit 3 of an attribute picks between.
pub(super) fn select_fonts(blocks: u8, card: &mut Card) {
    card.set_register(Group::Sequencer, seq::CHARACTER_MAP_SELECT, blocks);
}

/// Gives the screen as many rows as fit with characters of this height.
pub(super) fn fit_screen(height: u8, card: &mut Card) {
    let height = height.clamp(1, GLYPH_STRIDE as u8);
    card.set_bits(Group::Crtc, crtc::MAXIMUM_SCAN_LINE, crtc::ROW_SCAN, height - 1);
    if card.memory.read_u8(data::MODE) == text::MONOCHROME_MODE {
        card.set_register(Group::Crtc, crtc::UNDERLINE_LOCATION, height - 1);
    }
    let timing = Registers { crtc: card.registers(Group::Crtc), ..Registers::default() };
    let rows = (timing.shown_lines() / timing.line_repeat() / usize::from(height)).clamp(1, 256) as u16;
    let memory = &mut *card.memory;
    memory.write_u8(data::LAST_ROW, (rows - 1) as u8);
    memory.write_u16(data::CHARACTER_HEIGHT, height.into());
    let page_size = (rows * 2).wrapping_mul(memory.read_u16(data::COLUMNS));
    memory.write_u16(data::PAGE_SIZE, page_size.wrapping_add(0xFF) & !0xFF);
    text::set_cursor_shape(text::UNDERLINE_CURSOR, card);
}

/// Function 11h.
pub(super) fn character_generator(call: &mut Call) {
    let users_font = SegOff { segment: call.cpu.es(), offset: call.cpu.bp() };
    match call.cpu.al() {
        0x00 | 0x10 => load_users_text_font(call),
        0x01 | 0x11 => load_rom_font(Font::Ega, call),
        0x02 | 0x12 => load_rom_font(Font::Cga, call),
        0x04 | 0x14 => load_rom_font(Font::Vga, call),
        0x03 => select_fonts(call.cpu.bl(), &mut Card::of(call)),
        0x20 => rom::set_vector(call.memory, UPPER_FONT, users_font),
        0x21 => set_graphics_font(users_font, call.cpu.cl(), call),
        0x22 => set_graphics_font(Font::Ega.address(), Font::Ega.height(), call),
        0x23 => set_graphics_font(Font::Cga.address(), Font::Cga.height(), call),
        0x24 => set_graphics_font(Font::Vga.address(), Font::Vga.height(), call),
        0x30 => get_font_information(call),
        _ => {}
    }
}

pub(super) fn read_glyphs(source: SegOff, count: u16, height: u8, memory: &Memory) -> Vec<u8> {
    let mut source = Buffer(source);
    (0..count.min(256) * u16::from(height)).flat_map(|_| source.take::<1>(memory)).collect()
}

fn load_rom_font(font: Font, call: &mut Call) {
    load_text_font(&font.glyphs(call.memory), font.height(), 0, call);
}

fn load_users_text_font(call: &mut Call) {
    let height = call.cpu.bh();
    let glyphs = read_glyphs(SegOff::new(call.cpu.es(), call.cpu.bp()), call.cpu.cx(), height, call.memory);
    load_text_font(&glyphs, height, call.cpu.dl(), call);
}

fn load_text_font(glyphs: &[u8], height: u8, first: u8, call: &mut Call) {
    const AND_FIT_SCREEN: u8 = 0x10;
    call.devices.vga.delay += glyphs.len() as Time;
    load_glyphs(glyphs, height, first, call.cpu.bl(), &mut Card::of(call));
    if call.cpu.al() & AND_FIT_SCREEN != 0 {
        fit_screen(height, &mut Card::of(call));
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
