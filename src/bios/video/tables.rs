//! The tables that 40:A8h leads to. Programs read the modes' registers there, and resident ones copy the save pointer
//! table to put their own registers, fonts and colours into every mode set.

use jitdos_jit::{Memory, SegOff};

use super::buffer::{Buffer, in_rom, words};
use super::card::{Card, Group};
use super::modes::{Kind, Mode};
use super::{data, font};
use crate::bios::rom;
use crate::devices::vga::registers::{Registers, attr, crtc};

const SAVE_POINTERS: SegOff = in_rom(0x2900);
const SECONDARY_POINTERS: SegOff = in_rom(0x2920);
const COMBINATIONS: SegOff = in_rom(0x2940);
const CGA_PARAMETERS: SegOff = in_rom(0x2980);
const PARAMETERS: SegOff = in_rom(0x2A00);
const CGA_PARAMETERS_VECTOR: u8 = 0x1D;

// Offsets in the save pointer table.
const PARAMETER_TABLE: u16 = 0x00;
const SAVE_AREA: u16 = 0x04;
const TEXT_FONT: u16 = 0x08;
const GRAPHICS_FONT: u16 = 0x0C;
const SECONDARY: u16 = 0x10;
// Offsets in the secondary table, which starts with its length.
const SECOND_TEXT_FONT: u16 = 0x06;
const PALETTE_PROFILE: u16 = 0x0A;
const SECONDARY_LENGTH: u16 = 0x1A;

const ENTRY_LENGTH: u16 = 64;
const END_OF_MODES: u8 = 0xFF;
/// As a number of rows: as many as fit.
const ALL_ROWS: u8 = 0xFF;
const NO_UNDERLINE: u8 = 0x1F;

/// The mode and its rows of pixels for each entry, in IBM's order. Five are reserved, and modes 0Fh and 10h come first
/// for an EGA with little memory, which a VGA leaves empty.
#[rustfmt::skip]
const ENTRIES: [Option<(u8, u16)>; 29] = [
    Some((0, 200)), Some((1, 200)), Some((2, 200)), Some((3, 200)), Some((4, 200)), Some((5, 200)), Some((6, 200)),
    Some((7, 350)), None, None, None, None, None, Some((0x0D, 200)), Some((0x0E, 200)), None, None,
    Some((0x0F, 350)), Some((0x10, 350)), Some((0, 350)), Some((1, 350)), Some((2, 350)), Some((3, 350)),
    Some((1, 400)), Some((3, 400)), Some((7, 400)), Some((0x11, 480)), Some((0x12, 480)), Some((0x13, 200)),
];

/// Sixteen entries, version 1, display codes up to 8; then the pairs of displays, of which 40:8Ah picks one.
const COMBINATION_TABLE: [u16; 18] = [
    0x0110, 0x0008, 0x0000, 0x0100, 0x0200, 0x0102, 0x0400, 0x0104, 0x0500, 0x0502, 0x0600, 0x0601, 0x0605, 0x0800,
    0x0801, 0x0700, 0x0702, 0x0706,
];

/// The 6845's registers for 40 columns, 80 columns and graphics on the CGA, and for the MDA.
pub(super) const MC6845: [[u8; 16]; 4] = [
    [0x38, 0x28, 0x2D, 0x0A, 0x1F, 0x06, 0x19, 0x1C, 0x02, 0x07, 0x06, 0x07, 0, 0, 0, 0],
    [0x71, 0x50, 0x5A, 0x0A, 0x1F, 0x06, 0x19, 0x1C, 0x02, 0x07, 0x06, 0x07, 0, 0, 0, 0],
    [0x38, 0x28, 0x2D, 0x0A, 0x7F, 0x06, 0x64, 0x70, 0x02, 0x01, 0x06, 0x07, 0, 0, 0, 0],
    [0x61, 0x50, 0x52, 0x0F, 0x19, 0x06, 0x19, 0x19, 0x02, 0x0D, 0x0B, 0x0C, 0, 0, 0, 0],
];

/// An entry of the video parameter table.
pub(super) struct Parameters {
    /// Columns, the last row, and the height of a character.
    sizes: [u8; 3],
    page_size: u16,
    pub(super) registers: Registers,
}

impl Parameters {
    fn of(mode: &Mode) -> Self {
        let sizes = [mode.columns, mode.rows() - 1, mode.font.height()];
        Self { sizes, page_size: mode.page_size, registers: mode.registers() }
    }

    fn bytes(&self) -> Vec<u8> {
        let Registers { miscellaneous, sequencer, crtc, graphics, attribute } = &self.registers;
        let page_size = self.page_size.to_le_bytes();
        let attribute = &attribute[..attr::COLOUR_SELECT];
        [&self.sizes[..], &page_size, &sequencer[1..], &[*miscellaneous], crtc, attribute, graphics].concat()
    }

    fn read(mut entry: Buffer, memory: &Memory) -> Self {
        let sizes = entry.take(memory);
        let page_size = u16::from_le_bytes(entry.take(memory));
        let mut registers = Registers { sequencer: [3; 5], ..Registers::default() };
        registers.sequencer[1..].copy_from_slice(&entry.take::<4>(memory));
        [registers.miscellaneous] = entry.take(memory);
        registers.crtc = entry.take(memory);
        registers.attribute[..attr::COLOUR_SELECT].copy_from_slice(&entry.take::<20>(memory));
        registers.graphics = entry.take(memory);
        Self { sizes, page_size, registers }
    }

    /// Puts the entry's sizes in place of those that the mode's own font has given.
    pub(super) fn apply(&self, card: &mut Card) {
        let [columns, last_row, height] = self.sizes;
        if card.is_text() {
            font::load_for_text(font::Font::nearest(height), card);
        }
        card.set_crtc(&self.registers.crtc);
        let memory = &mut *card.memory;
        memory.write_u16(data::COLUMNS, columns.into());
        memory.write_u8(data::LAST_ROW, last_row);
        memory.write_u16(data::CHARACTER_HEIGHT, height.into());
        memory.write_u16(data::PAGE_SIZE, self.page_size);
    }
}

fn far(pointer: SegOff) -> [u16; 2] {
    [pointer.offset, pointer.segment]
}

pub(super) fn install(memory: &mut Memory) {
    let null = [0; 2];
    let pointers = [far(PARAMETERS), null, null, null, far(SECONDARY_POINTERS), null, null];
    memory.load_rom(SAVE_POINTERS.linear(), &words(pointers.into_iter().flatten()));
    let secondary = [SECONDARY_LENGTH].into_iter().chain(far(COMBINATIONS)).chain([0; 10]);
    memory.load_rom(SECONDARY_POINTERS.linear(), &words(secondary));
    memory.load_rom(COMBINATIONS.linear(), &words(COMBINATION_TABLE));
    let entries = ENTRIES.map(|entry| {
        let mode = entry.and_then(|(number, lines)| Some(Mode::find(number)?.with_lines(lines)));
        mode.map_or_else(|| vec![0; ENTRY_LENGTH.into()], |mode| Parameters::of(&mode).bytes())
    });
    memory.load_rom(PARAMETERS.linear(), &entries.concat());
    memory.write(data::SAVE_POINTER, &words(far(SAVE_POINTERS)));

    // After the registers come the size of a page in each pair of modes, and each mode's columns and mode port.
    let sizes = words([0x0800, 0x1000, 0x4000, 0x4000]);
    let columns = [40, 40, 80, 80, 40, 40, 80, 80];
    let ports = [0x2C, 0x28, 0x2D, 0x29, 0x2A, 0x2E, 0x1E, 0x29];
    memory.load_rom(CGA_PARAMETERS.linear(), &[MC6845.as_flattened(), &sizes, &columns, &ports].concat());
    rom::set_vector(memory, CGA_PARAMETERS_VECTOR, CGA_PARAMETERS);
}

fn take_word(buffer: &mut Buffer, memory: &Memory) -> u16 {
    u16::from_le_bytes(buffer.take(memory))
}

fn take_pointer(buffer: &mut Buffer, memory: &Memory) -> SegOff {
    SegOff { offset: take_word(buffer, memory), segment: take_word(buffer, memory) }
}

/// What the far pointer at an offset in a table points to, unless it is null.
fn follow(table: Buffer, offset: u16, memory: &Memory) -> Option<Buffer> {
    Some(take_pointer(&mut Buffer(table.0.plus(offset)), memory)).filter(|pointer| pointer.linear() != 0).map(Buffer)
}

/// The save pointer table and the secondary one. Tiny programs write over the BIOS's variables, so a table counts only
/// if it leads to a secondary one.
fn pointer_tables(memory: &Memory) -> Option<(Buffer, Buffer)> {
    let primary = follow(Buffer::new(0, 0), data::SAVE_POINTER as u16, memory)?;
    let secondary = follow(primary, SECONDARY, memory)?;
    (memory.read_u16(secondary.0.linear()) == SECONDARY_LENGTH).then_some((primary, secondary))
}

/// A mode's entry, if a program has brought its own parameter table.
pub(super) fn users_parameters(mode: &Mode, memory: &Memory) -> Option<Parameters> {
    let table = follow(pointer_tables(memory)?.0, PARAMETER_TABLE, memory)?;
    // With 400 lines, the modes without a colour burst share the entries of those with one.
    let number = mode.number | u8::from(mode.kind == Kind::Text && mode.height == 400);
    let index = ENTRIES.iter().position(|&entry| entry == Some((number, mode.height)))? as u16;
    (table.0 != PARAMETERS).then(|| Parameters::read(Buffer(table.0.plus(index * ENTRY_LENGTH)), memory))
}

/// Copies the palette registers and the overscan to the dynamic save area, if there is one.
pub(super) fn save_palette(card: &mut Card) {
    if let Some(area) = pointer_tables(card.memory).and_then(|(primary, _)| follow(primary, SAVE_AREA, card.memory)) {
        put_palette(area, card);
    }
}

/// Stores the sixteen palette registers and then the overscan.
pub(super) fn put_palette(mut table: Buffer, card: &mut Card) {
    table.put(&card.registers::<{ attr::MODE_CONTROL }>(Group::Attribute), card.memory);
    table.put(&[card.register(Group::Attribute, attr::OVERSCAN)], card.memory);
}

/// Ends a mode set with the fonts and colours that the tables give for this mode.
pub(super) fn apply_overrides(mode: &Mode, card: &mut Card) {
    let memory = &*card.memory;
    let Some((primary, secondary)) = pointer_tables(memory) else { return };
    // Each override ends with the modes that it is for.
    let find = |table: Buffer, pointer: u16, modes: u16| {
        let found = follow(table, pointer, memory)?;
        let modes = Buffer(found.0.plus(modes)).take::<32>(memory);
        modes.into_iter().take_while(|&it| it != END_OF_MODES).any(|it| it == mode.number).then_some(found)
    };
    let text_font = find(primary, TEXT_FONT, 0x0B).filter(|_| mode.is_text());
    let second_font = find(secondary, SECOND_TEXT_FONT, 0x07).filter(|_| mode.is_text());
    let graphics_font = find(primary, GRAPHICS_FONT, 0x07).filter(|_| !mode.is_text());
    let profile = find(secondary, PALETTE_PROFILE, 0x14);
    text_font.into_iter().for_each(|table| load_text_font(table, card));
    second_font.into_iter().for_each(|table| load_second_font(table, card));
    graphics_font.into_iter().for_each(|table| select_graphics_font(table, card.memory));
    profile.into_iter().for_each(|table| load_palette_profile(table, card));
    save_palette(card);
}

fn load_text_font(mut table: Buffer, card: &mut Card) {
    let memory = &*card.memory;
    let [height, block] = table.take(memory);
    let count = take_word(&mut table, memory);
    let first = take_word(&mut table, memory);
    let source = take_pointer(&mut table, memory);
    let [rows] = table.take(memory);
    font::load_glyphs(&font::read_glyphs(source, count, height, memory), height, first as u8, block, card);
    font::fit_screen(height, card);
    if rows != ALL_ROWS {
        card.memory.write_u8(data::LAST_ROW, rows.wrapping_sub(1));
    }
}

/// The font that bit 3 of an attribute selects.
fn load_second_font(mut table: Buffer, card: &mut Card) {
    let memory = &*card.memory;
    let [height, block, _] = table.take(memory);
    font::load_glyphs(
        &font::read_glyphs(take_pointer(&mut table, memory), 256, height, memory),
        height,
        0,
        block,
        card,
    );
    font::select_fonts((block & 3) << 2 | (block & 4) << 3, card);
}

fn select_graphics_font(mut table: Buffer, memory: &mut Memory) {
    let [rows] = table.take(memory);
    let height = take_word(&mut table, memory);
    let glyphs = take_pointer(&mut table, memory);
    memory.write_u8(data::LAST_ROW, rows.wrapping_sub(1));
    memory.write_u16(data::CHARACTER_HEIGHT, height);
    rom::set_vector(memory, data::GRAPHICS_FONT, glyphs);
}

fn load_palette_profile(mut table: Buffer, card: &mut Card) {
    let [underlining, ..] = table.take::<4>(card.memory);
    let last_line = card.memory.read_u8(data::CHARACTER_HEIGHT).wrapping_sub(1) & crtc::ROW_SCAN;
    match underlining {
        0x01 => card.set_register(Group::Crtc, crtc::UNDERLINE_LOCATION, last_line),
        0xFF => card.set_bits(Group::Crtc, crtc::UNDERLINE_LOCATION, crtc::ROW_SCAN, NO_UNDERLINE),
        _ => {}
    }
    let memory = &*card.memory;
    let mut run = || {
        let count = take_word(&mut table, memory);
        let first = take_word(&mut table, memory);
        (usize::from(first)..usize::from(first) + usize::from(count), Buffer(take_pointer(&mut table, memory)))
    };
    let (registers, mut values) = run();
    let (indexes, mut colours) = run();
    // The seventeenth register is the overscan.
    for index in registers.take_while(|&index| index <= attr::MODE_CONTROL) {
        let [value] = values.take(card.memory);
        card.set_register(Group::Attribute, if index < attr::MODE_CONTROL { index } else { attr::OVERSCAN }, value);
    }
    for index in indexes.map_while(|index| index.try_into().ok()) {
        card.set_colour(index, colours.take(card.memory));
    }
}
