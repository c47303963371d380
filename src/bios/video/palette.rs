//! The calls that change colours (functions 0Bh and 10h).

use super::buffer::Buffer;
use super::card::Card;
use super::card::Group::Attribute;
use super::colours::{cga_index, grey, set_colour};
use super::{data, tables};
use crate::clock::Time;
use crate::devices::vga::Colour;
use crate::devices::vga::registers::attr;
use crate::service::Call;

/// In the CGA's colour port.
const CGA_BACKGROUND: u8 = 0x0F;
const CGA_BRIGHT: u8 = 0x10;
const CGA_CYAN_MAGENTA: u8 = 0x20;

/// Function 0Bh: the CGA's background and palette.
pub(super) fn set_cga_colours(call: &mut Call) {
    let sets_background = call.cpu.bh() == 0;
    let value = call.cpu.bl();
    let card = &mut Card::of(call);
    card.vga.before_recolouring(card.now, card.memory);
    let mut port = card.memory.read_u8(data::CGA_PALETTE);
    if sets_background {
        port = port & !(CGA_BACKGROUND | CGA_BRIGHT) | value & (CGA_BACKGROUND | CGA_BRIGHT);
        card.set_register(Attribute, attr::OVERSCAN, cga_index(value));
        if !card.is_text() {
            card.set_register(Attribute, 0, cga_index(value));
        }
    } else {
        port = data::switched(port, CGA_CYAN_MAGENTA, value & 1 != 0);
    }
    if matches!(card.memory.read_u8(data::MODE), 4 | 5) {
        let shade = port & CGA_BRIGHT | u8::from(port & CGA_CYAN_MAGENTA != 0);
        card.set_registers(Attribute, 1, &[2, 4, 6].map(|colour| colour | shade));
    }
    card.memory.write_u8(data::CGA_PALETTE, port);
    card.vga.set_cga_colour(port);
    tables::save_palette(card);
}

/// Function 10h.
pub(super) fn palette_service(call: &mut Call) {
    let cpu = &*call.cpu;
    let function = cpu.al();
    let count = cpu.cx();
    let colour = [cpu.dh(), cpu.ch(), cpu.cl()];
    let mut bl = cpu.bl();
    let mut bh = cpu.bh();
    let mut table = Buffer::new(cpu.es(), cpu.dx());
    let card = &mut Card::of(call);
    card.vga.stop_imitating(card.now);
    card.vga.before_recolouring(card.now, card.memory);
    if matches!(function, 0x12 | 0x17 | 0x1B) {
        card.vga.delay += Time::from(count);
    }
    let block = (0..count).map(move |step| bl.wrapping_add(step as u8));
    match function {
        0x00 => card.set_register(Attribute, bl.into(), bh),
        0x01 => card.set_register(Attribute, attr::OVERSCAN, bh),
        0x02 => {
            let [palette @ .., overscan] = table.take::<17>(card.memory);
            card.set_registers(Attribute, 0, &palette);
            card.set_register(Attribute, attr::OVERSCAN, overscan);
        }
        0x03 if bl <= 1 => {
            card.set_bits(Attribute, attr::MODE_CONTROL, attr::BLINK, bl * attr::BLINK);
            data::switch(card.memory, data::CGA_MODE, data::BLINK, bl == 1);
        }
        0x07 => bh = card.register(Attribute, bl.into()),
        0x08 => bh = card.register(Attribute, attr::OVERSCAN),
        0x09 => tables::put_palette(table, card),
        0x10 => set_colour(bl, colour, card),
        0x12 => block.for_each(|index| set_colour(index, table.take(card.memory), card)),
        0x13 => select_colour_page(bl, bh, card),
        0x15 => {
            let [red, green, blue] = card.colour(bl);
            call.cpu.set_dh(red);
            return call.cpu.set_cx(u16::from_be_bytes([green, blue]));
        }
        0x17 => {
            let colours: Vec<Colour> = block.take(256).map(|index| card.colour(index)).collect();
            colours.iter().cycle().take(count.into()).for_each(|colour| table.put(colour, card.memory));
        }
        0x18 => card.set_dac_mask(bl),
        0x19 => [bl, bh] = [card.dac_mask(), 0],
        0x1A => {
            let sixteen = has_sixteen_pages(card);
            bl = sixteen.into();
            bh = (card.register(Attribute, attr::COLOUR_SELECT) & 0x0F) >> if sixteen { 0 } else { 2 };
        }
        0x1B => block.take(256).for_each(|index| {
            let colour = grey(card.colour(index), card.vga.dac.is_wide);
            card.set_colour(index, colour);
        }),
        _ => {}
    }
    if function <= 0x02 {
        tables::save_palette(card);
    }
    call.cpu.set_bx(u16::from_le_bytes([bl, bh]));
}

fn has_sixteen_pages(card: &mut Card) -> bool {
    card.register(Attribute, attr::MODE_CONTROL) & attr::SIXTEEN_PAGES != 0
}

fn select_colour_page(action: u8, value: u8, card: &mut Card) {
    if action == 0 {
        card.set_bits(Attribute, attr::MODE_CONTROL, attr::SIXTEEN_PAGES, if value == 0 { 0 } else { 0xFF });
    } else {
        let page = value << if has_sixteen_pages(card) { 0 } else { 2 } & 0x0F;
        card.set_register(Attribute, attr::COLOUR_SELECT, page);
    }
}
