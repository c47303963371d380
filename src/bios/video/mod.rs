//! The video BIOS, INT 10h.
//!
//! Its state is in the BIOS data area and the card, where programs may change it. A call keeps the flags and every
//! register that it does not document, as in DOSBox: tiny programs call it in loops with whatever they have.

mod buffer;
mod canvas;
mod card;
mod colours;
mod data;
mod font;
mod legacy;
mod mode_set;
mod modes;
mod palette;
mod state;
mod tables;
mod text;
mod vesa;
mod vesa_modes;

pub(super) use self::buffer::Buffer;
use self::buffer::in_rom;
use self::canvas::Canvas;
use self::card::Card;
pub(crate) use self::data::Place;
use self::text::BELL;
pub(crate) use self::text::{Page, Scroll};
use crate::clock::Time;
use crate::devices::cards::VideoCard;
use crate::service::{Call, Outcome};

const INTERRUPT: u8 = 0x10;
const WRITE_PIXEL: u8 = 0x0C;
const FIRST_MODE: u8 = 3;
/// The signature and size of an option ROM, and the word by which programs know a VGA's.
const ROM_HEADER: [(u16, &[u8]); 2] = [(0, &[0x55, 0xAA, 0x40]), (0x1E, b"IBM")];

/// Fills the video ROM and sets the text mode that a PC starts in.
pub(crate) fn install(call: &mut Call) {
    font::install(call.devices.vga.code_page, call.memory);
    state::install(call.memory);
    tables::install(call.memory);
    vesa::install(call.memory);
    match call.devices.vga.card() {
        VideoCard::Vga => {
            for (offset, bytes) in ROM_HEADER {
                call.memory.load_rom(in_rom(offset).linear(), bytes);
            }
        }
        card => legacy::install(card, call.memory),
    }
    set_mode(FIRST_MODE, call);
}

/// Sets one of the card's own modes, and says whether there is such a mode.
pub(super) fn set_mode(number: u8, call: &mut Call) -> bool {
    mode_set::set_by_number(number, false, call)
}

/// Serves INT 10h, and the far call that changes VESA banks.
#[inline]
pub(crate) fn service(number: u8, call: &mut Call) -> Outcome {
    match number {
        INTERRUPT if call.cpu.ah() == WRITE_PIXEL => write_pixel(call),
        INTERRUPT => return other_function(call),
        vesa::WINDOW_SERVICE => vesa::window_function(call),
        _ => {}
    }
    Outcome::Done
}

#[inline(never)]
fn other_function(call: &mut Call) -> Outcome {
    let function = call.cpu.ah();
    if call.devices.vga.card() != VideoCard::Vga && legacy::service(call) {
        return Outcome::Done;
    }
    if changes_picture(call) {
        call.need_screen();
    }
    if vesa::waits_for_retrace(call.cpu)
        && let Some(retrace) = call.devices.vga.await_retrace(call.now, call.memory)
    {
        return Outcome::WaitUntil(retrace);
    }
    dispatch(call);
    if matches!(function, 0x03 | 0x08 | 0x0D | 0x0F) { Outcome::Polled } else { Outcome::Done }
}

/// Whether the call does something that standard output cannot show.
fn changes_picture(call: &Call) -> bool {
    match call.cpu.ah() {
        0x00 | 0x06 | 0x07 | 0x09 | 0x0A | 0x0B | 0x13 => true,
        // Run-time libraries put the cursor where it is, and select the page that is shown, as they start.
        0x02 => call.cpu.dx() != call.memory.read_u16(data::cursor_variable(call.cpu.bh())),
        0x05 => call.cpu.al() != data::active_page(call.memory),
        0x10 => matches!(call.cpu.al(), 0x00 | 0x02 | 0x10 | 0x12),
        _ => false,
    }
}

fn dispatch(call: &mut Call) {
    match call.cpu.ah() {
        0x00 => mode_set::set_video_mode(call),
        0x01 => text::set_cursor_shape(call.cpu.cx(), &mut Card::of(call)),
        0x02 => set_cursor(call),
        0x03 => get_cursor(call),
        0x04 => read_light_pen(call),
        0x05 => select_page(call),
        0x06 => scroll_window(Scroll::Up(call.cpu.al()), call),
        0x07 => scroll_window(Scroll::Down(call.cpu.al()), call),
        0x08 => read_character(call),
        0x09 => write_characters(true, call),
        0x0A => write_characters(false, call),
        0x0B => palette::set_cga_colours(call),
        0x0D => read_pixel(call),
        0x0E => write_teletype(call),
        0x0F => get_video_mode(call),
        0x10 => palette::palette_service(call),
        0x11 => font::character_generator(call),
        0x12 => state::alternate_select(call),
        0x13 => write_string(call),
        0x1A => state::display_combination(call),
        0x1B => state::get_functionality(call),
        0x1C => state::video_state(call),
        0x4F => vesa::service(call),
        // Programs look for other makers' cards and for resident drivers by the rest. No answer means no.
        _ => {}
    }
}

#[inline]
fn write_pixel(call: &mut Call) {
    let x = call.cpu.cx();
    let y = call.cpu.dx();
    let colour = call.cpu.al();
    let page = call.cpu.bh();
    let card = &mut Card::of(call);
    if let Some(canvas) = Canvas::current(page, card) {
        canvas.plot(x, y, colour, card);
    }
}

fn read_pixel(call: &mut Call) {
    let x = call.cpu.cx();
    let y = call.cpu.dx();
    let page = call.cpu.bh();
    let card = &mut Card::of(call);
    if let Some(canvas) = Canvas::current(page, card) {
        let colour = canvas.pixel(x, y, card);
        call.cpu.set_al(colour);
    }
}

/// The page whose number is in BH.
#[inline]
fn named_page<'a>(call: &'a mut Call) -> Page<'a> {
    Page::new(call.cpu.bh(), Card::of(call))
}

fn set_cursor(call: &mut Call) {
    let place = call.cpu.dx().into();
    named_page(call).set_cursor(place);
}

fn get_cursor(call: &mut Call) {
    let place = named_page(call).cursor();
    call.cpu.set_dx(place.into());
    call.cpu.set_cx(call.memory.read_u16(data::CURSOR_SHAPE));
}

/// A VGA has no light pen.
fn read_light_pen(call: &mut Call) {
    call.cpu.set_ax(0);
}

fn select_page(call: &mut Call) {
    call.devices.vga.catch_up(call.now, call.memory);
    text::select_page(call.cpu.al(), &mut Card::of(call));
}

fn scroll_window(scroll: Scroll, call: &mut Call) {
    let first = call.cpu.cx().into();
    let last = call.cpu.dx().into();
    let fill = call.cpu.bh();
    Page::active(call).scroll(first, last, scroll, fill);
}

fn read_character(call: &mut Call) {
    let mut page = named_page(call);
    let cell = page.get(page.cursor());
    call.cpu.set_ax(u16::from_le_bytes(cell));
}

fn write_characters(with_attribute: bool, call: &mut Call) {
    let code = call.cpu.al();
    let attribute = call.cpu.bl();
    let count = call.cpu.cx();
    let mut page = named_page(call);
    let attribute = (with_attribute || page.is_graphics()).then_some(attribute);
    page.repeat(code, attribute, count);
}

fn write_teletype(call: &mut Call) {
    let code = call.cpu.al();
    let colour = call.cpu.bl();
    let mut page = Page::active(call);
    page.teletype([(code, page.is_graphics().then_some(colour))].into_iter());
    if code == BELL {
        call.devices.beep(call.now);
    }
}

fn get_video_mode(call: &mut Call) {
    let mode = call.memory.read_u8(data::MODE) | call.memory.read_u8(data::CONTROL) & data::MEMORY_KEPT;
    call.cpu.set_ax(u16::from_le_bytes([mode, call.memory.read_u8(data::COLUMNS)]));
    call.cpu.set_bh(call.memory.read_u8(data::ACTIVE_PAGE));
}

fn write_string(call: &mut Call) {
    const MOVES_CURSOR: u8 = 1;
    const HAS_ATTRIBUTES: u8 = 2;
    /// As a row, in DOSBox.
    const AT_CURSOR: u8 = 0xFF;
    let cpu = &*call.cpu;
    let mut string = Buffer::new(cpu.es(), cpu.bp());
    let mut take = || string.take::<1>(call.memory)[0];
    let characters: Vec<(u8, u8)> =
        (0..cpu.cx()).map(|_| (take(), if cpu.al() & HAS_ATTRIBUTES == 0 { cpu.bl() } else { take() })).collect();
    let place = Place::from(cpu.dx());
    let moves_cursor = cpu.al() & MOVES_CURSOR != 0;
    let mut page = named_page(call);
    let old_cursor = page.cursor();
    if place.row != AT_CURSOR {
        page.set_cursor(place);
    }
    page.teletype(characters.iter().map(|&(code, attribute)| (code, Some(attribute))));
    if !moves_cursor {
        page.set_cursor(old_cursor);
    }
    call.devices.vga.delay += characters.len() as Time;
}
