//! Setting a video mode (function 00h).

use super::card::{Card, Group};
use super::data::{self, Place};
use super::font::{self, Font};
use super::modes::{Kind, Mode};
use super::text::{self, BLANK};
use super::{colours, legacy, tables, vesa_modes};
use crate::devices::cards::VideoCard;
use crate::devices::vga::planes::{COLOUR_WINDOW, MONOCHROME_WINDOW};
use crate::devices::vga::registers::attr;
use crate::devices::vga::{CRTC_INDEX, Extended, MONOCHROME_PORT_SHIFT};
use crate::service::Call;

const KEEP_MEMORY: u8 = 0x80;
const DEFAULT_CURSOR: u16 = 0x0607;
const INITIAL_VIDEO: u8 = 0x30;
const INITIAL_COLOUR: u8 = 0x20;

/// Function 00h. A mode that does not exist leaves the screen as it is.
pub(super) fn set_video_mode(call: &mut Call) {
    let number = call.cpu.al() & !KEEP_MEMORY;
    let keep_memory = call.cpu.al() & KEEP_MEMORY != 0;
    let is_vga = call.devices.vga.card() == VideoCard::Vga;
    if set_by_number(number, keep_memory, call) || is_vga && set_by_alias(number, keep_memory, call) {
        return;
    }
    let remedy = if legacy::is_tandy_mode(number) {
        "--video tandy"
    } else if Mode::find(number).is_some() {
        "--video vga"
    } else {
        return call.unsupported(format_args!("video mode {number:02X}h"));
    };
    call.notices.warn(format!("this video card has no mode {number:02X}h: try {remedy}"));
}

/// Sets one of the card's own modes, and says whether there is such a mode.
pub(super) fn set_by_number(number: u8, keep_memory: bool, call: &mut Call) -> bool {
    let options = [data::LINES_400, data::LINES_200].map(|bit| data::has(call.memory, data::OPTIONS, bit));
    let lines = match options {
        [true, _] => 400,
        [_, true] => 200,
        _ => 350,
    };
    let mode = match call.devices.vga.card() {
        VideoCard::Vga => Mode::find(number).map(|mode| mode.with_lines(lines)),
        card => legacy::find_mode(card, number),
    };
    mode.inspect(|mode| set(mode, None, keep_memory, call)).is_some()
}

/// Sets the VESA mode that has this one-byte number, and says whether there is one.
pub(super) fn set_by_alias(alias: u8, keep_memory: bool, call: &mut Call) -> bool {
    let number = u16::from(alias) + vesa_modes::ALIAS_DISTANCE;
    matches!(number, 0x101 | 0x102) && set_vesa_mode(number, keep_memory, call)
}

/// Sets a mode by its VESA number and flags, and says whether there is such a mode.
pub(super) fn set_vesa_mode(request: u16, keep_memory: bool, call: &mut Call) -> bool {
    vesa_modes::resolve(request).map(|(mode, extended)| set(&mode, extended, keep_memory, call)).is_some()
}

fn set(mode: &Mode, extended: Option<Extended>, keep_memory: bool, call: &mut Call) {
    let card = &mut Card::of(call);
    // A Super VGA mode has the frame rate of mode 13h or, when it is taller, of mode 12h.
    let height = if mode.height <= 400 { 400 } else { 480 };
    let timing = if extended.is_some() { Mode { columns: 80, height, ..*mode } } else { *mode };
    let users = tables::users_parameters(mode, card.memory).filter(|_| extended.is_none());
    let mut registers = users.as_ref().map_or_else(|| timing.registers(), |users| users.registers.clone());
    let window = registers.window();
    card.vga.dac.is_wide = false;
    if !data::has(card.memory, data::OPTIONS, data::KEEP_PALETTE) {
        colours::load(mode.palette, card);
    } else if mode.kind != Kind::Chained {
        // Another mode's palette registers would scramble 256 colours.
        let kept = card.registers::<{ attr::MODE_CONTROL }>(Group::Attribute);
        registers.attribute[..attr::MODE_CONTROL].copy_from_slice(&kept);
    }
    card.set_mode(registers, extended, keep_memory);
    card.memory.unpaged(|memory| legacy::program(mode, card.now, card.vga, memory));

    if !keep_memory && mode.is_text() {
        let window = if mode.kind == Kind::Text { COLOUR_WINDOW } else { MONOCHROME_WINDOW };
        card.print(window.start, &BLANK.repeat(window.len() / BLANK.len()));
    } else if !keep_memory {
        card.clear(window, extended.is_some());
    }

    let memory = &mut *card.memory;
    memory.write_u8(data::MODE, mode.number);
    memory.write_u16(data::COLUMNS, mode.columns.into());
    memory.write_u8(data::LAST_ROW, mode.rows() - 1);
    memory.write_u16(data::CHARACTER_HEIGHT, mode.font.height().into());
    memory.write_u16(data::CRTC_PORT, CRTC_INDEX - if mode.is_monochrome() { MONOCHROME_PORT_SHIFT } else { 0 });
    memory.write(data::CGA_MODE, &mode.cga_ports());
    memory.write_u16(data::CURSOR_SHAPE, DEFAULT_CURSOR);
    data::switch(memory, data::CONTROL, data::MEMORY_KEPT, keep_memory);
    data::switch(memory, data::EQUIPMENT, INITIAL_VIDEO, true);
    data::switch(memory, data::EQUIPMENT, INITIAL_VIDEO & !INITIAL_COLOUR, mode.is_monochrome());
    font::select_for_graphics(if mode.is_text() { Font::Cga } else { mode.font }, memory);
    if mode.is_text() && card.vga.card() == VideoCard::Vga {
        font::load_for_text(mode.font, card);
    }
    card.memory.write_u16(data::PAGE_SIZE, mode.page_size);
    if let Some(users) = users {
        users.apply(card);
    }
    tables::apply_overrides(mode, card);
    (0..data::PAGES).for_each(|page| card.memory.write_u16(data::cursor_variable(page), Place::default().into()));
    text::select_page(0, card);
}
