//! The video BIOS of a PC that has a CGA, a Hercules card or a Tandy's graphics in place of the VGA.
//!
//! Programs tell the cards apart by which calls get no answer, so these have none of the EGA's and the VGA's.

use jitdos_jit::Memory;

use super::buffer::Buffer;
use super::colours::Palette;
use super::font::Font;
use super::modes::{Kind, Mode, mode};
use super::text::MONOCHROME_MODE;
use super::{data, tables};
use crate::bios::rom;
use crate::clock::Time;
use crate::devices::cards::VideoCard;
use crate::devices::vga::Vga;
use crate::service::Call;

const LAST_CGA_MODE: u8 = 6;
/// Programs know a Tandy 1000 by the first byte of its ROM, and by having the first PC's model byte.
const TANDY_SIGNS: [(u16, u8); 2] = [(0xC000, 0x21), (0xFFFE, 0xFF)];
const TANDY_MODES: [Mode; 3] = [
    mode(0x08, Kind::Cga4, 20, 200, Font::Cga, 0x4000, Palette::Cga),
    mode(0x09, Kind::Cga4, 40, 200, Font::Cga, 0x8000, Palette::Cga),
    mode(0x0A, Kind::Cga4, 80, 200, Font::Cga, 0x8000, Palette::Cga),
];
/// The 6845's registers for the two of those that have four banks.
const FOUR_BANKS: [u8; 16] = [0x71, 0x50, 0x5A, 0x0C, 0x3F, 0x06, 0x32, 0x38, 0x02, 0x03, 0x06, 0x07, 0, 0, 0, 0];

pub(super) fn install(card: VideoCard, memory: &mut Memory) {
    for variable in [data::CONTROL, data::SWITCHES, data::OPTIONS, data::DISPLAY_INDEX] {
        memory.write_u8(variable, 0);
    }
    memory.write_u32(data::SAVE_POINTER, 0);
    if card == VideoCard::Tandy {
        for (offset, byte) in TANDY_SIGNS {
            memory.load_rom(rom::at(offset).linear(), &[byte]);
        }
    }
}

pub(super) fn is_tandy_mode(number: u8) -> bool {
    TANDY_MODES.iter().any(|mode| mode.number == number)
}

/// The mode that one of these cards has for a number. A monochrome card has only one.
pub(super) fn find_mode(card: VideoCard, number: u8) -> Option<Mode> {
    match (card, number) {
        (VideoCard::Hercules, _) => Mode::find(MONOCHROME_MODE).map(|mode| mode.with_lines(350)),
        (_, ..=LAST_CGA_MODE) => Mode::find(number).map(|mode| mode.with_lines(200)),
        (VideoCard::Tandy, _) => TANDY_MODES.into_iter().find(|mode| mode.number == number),
        _ => None,
    }
}

/// Programs the 6845 and the ports beside it. A VGA keeps the values too, in case it comes to imitate such a card.
pub(super) fn program(mode: &Mode, now: Time, vga: &mut Vga, memory: &mut Memory) {
    let timing = match mode.number {
        0..=3 => tables::MC6845[usize::from(mode.number / 2)],
        MONOCHROME_MODE => tables::MC6845[3],
        0x09 | 0x0A => FOUR_BANKS,
        _ => tables::MC6845[2],
    };
    vga.set_legacy_mode(&timing, mode.cga_ports(), now);
    if vga.card() == VideoCard::Tandy {
        let (control, pages) = match mode.number {
            0..=3 => (0x00, 0x3F),
            0x08 => (0x14, 0x7F),
            0x09 => (0x14, 0xF6),
            0x0A => (0x0C, 0xF6),
            _ => (0x00, 0x7F),
        };
        vga.set_tandy_mode(control);
        vga.set_tandy_pages(pages, memory);
    }
}

/// Serves the functions in which these cards differ from the VGA, and says whether this was one.
pub(super) fn service(call: &mut Call) -> bool {
    let is_tandy = call.devices.vga.card() == VideoCard::Tandy;
    match (call.cpu.ah(), call.cpu.al()) {
        (0x05, 0x80..=0x83) if is_tandy => tandy_pages(call),
        (0x10, 0x00) if is_tandy => call.devices.vga.set_tandy_colour(call.cpu.bl(), call.cpu.bh()),
        (0x10, 0x02) if is_tandy => {
            let colours: [u8; 16] = Buffer::new(call.cpu.es(), call.cpu.dx()).take(call.memory);
            (0..).zip(colours).for_each(|(index, colour)| call.devices.vga.set_tandy_colour(index, colour));
        }
        (..=0x0F | 0x13, _) => return false,
        _ => {}
    }
    true
}

/// Sets the CPU's page from BL if bit 0 of AL says so, and the monitor's from BH if bit 1 does. Gives both back.
fn tandy_pages(call: &mut Call) {
    let cpu = &mut *call.cpu;
    let vga = &mut call.devices.vga;
    let mut pages = vga.tandy_pages();
    if cpu.al() & 1 != 0 {
        pages = pages & !0x38 | (cpu.bl() & 7) << 3;
    }
    if cpu.al() & 2 != 0 {
        pages = pages & !0x07 | cpu.bh() & 7;
    }
    call.memory.unpaged(|memory| vga.set_tandy_pages(pages, memory));
    cpu.set_bx(u16::from_be_bytes([pages & 7, pages >> 3 & 7]));
}
