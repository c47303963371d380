//! VESA BIOS Extensions 2.0 (function 4Fh), with one 64 KiB window and no linear frame buffer.

use std::ops::Range;

use jitdos_jit::{Cpu, Memory, SegOff};

use super::font::Font;
use super::modes::{self, Kind, Mode};
use super::palette::Palette;
use super::{Buffer, Unsupported, data, in_rom, state, words};
use crate::bios::rom;
use crate::devices::vga::Depth::{self, Indexed, Planar, Rgb15, Rgb16, Rgb24, Rgb32};
use crate::devices::vga::Extended;
use crate::devices::vga::planes::{BANK_BYTES, COLOUR_WINDOW, GRAPHICS_WINDOW, VESA_BYTES};
use crate::service::Call;

/// The service behind the far call that moves the window.
pub(super) const WINDOW_SERVICE: u8 = 0x80;
const WINDOW_FUNCTION: SegOff = in_rom(0x2740);
const NAME: SegOff = in_rom(0x2750);
const MODE_LIST: SegOff = in_rom(0x2760);
const RETF: u8 = 0xCB;

const VERSION: u16 = 0x0200;
const SUCCEEDED: u16 = 0x004F;
const FAILED: u16 = 0x014F;
const KEEP_MEMORY: u16 = 0x8000;
const LINEAR_FRAME_BUFFER: u16 = 0x4000;
const MODE_NUMBER: u16 = 0x03FF;
/// An S3 card's modes also have one-byte numbers, this much lower.
const ALIAS_DISTANCE: u16 = 0x98;
const MAX_PITCH: usize = 0x4000;
/// In a mode's attributes.
const COLOUR_WITH_BIOS_OUTPUT: u16 = 0x000F;
const GRAPHICS: u16 = 0x0010;

/// DOSBox's modes, under its numbers, and the rest of the standard's up to 1280x1024.
#[rustfmt::skip]
const MODES: [(u16, usize, usize, Depth); 51] = [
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
];

/// Modes 108h to 10Ch, under the one-byte numbers that the BIOS data area shows.
const TEXT_MODES: [Mode; 5] = [
    modes::mode(0x70, Kind::Text, 80, 480, Font::Cga, 0x4000, Palette::Ega),
    modes::mode(0x71, Kind::Text, 132, 400, Font::Vga, 0x2000, Palette::Ega),
    modes::mode(0x72, Kind::Text, 132, 350, Font::Cga, 0x4000, Palette::Ega),
    modes::mode(0x73, Kind::Text, 132, 400, Font::Cga, 0x4000, Palette::Ega),
    modes::mode(0x74, Kind::Text, 132, 480, Font::Cga, 0x4000, Palette::Ega),
];

/// Why a call failed. The program is told so; the user is told only of what is missing.
enum Failure {
    Refused,
    Missing,
}

pub(super) fn find(number: u16) -> Option<Extended> {
    let (_, width, height, depth) = MODES.into_iter().find(|mode| mode.0 == number)?;
    Some(Extended::new(width, height, depth))
}

fn text_number(mode: &Mode) -> u16 {
    u16::from(mode.number) + ALIAS_DISTANCE
}

fn find_text(number: u16) -> Option<Mode> {
    TEXT_MODES.into_iter().find(|mode| text_number(mode) == number)
}

pub(super) fn number_of(mode: &Extended) -> Option<u16> {
    let is_it = |&(_, width, height, depth): &_| (width, height, depth) == (mode.width, mode.height, mode.depth);
    MODES.into_iter().find(is_it).map(|mode| mode.0)
}

pub(super) fn install(memory: &mut Memory) {
    memory.load_rom(WINDOW_FUNCTION.linear(), &[&rom::trap(WINDOW_SERVICE)[..], &[RETF]].concat());
    memory.load_rom(NAME.linear(), b"jitdos\0");
    let numbers = MODES.iter().map(|mode| mode.0).chain(TEXT_MODES.iter().map(text_number));
    memory.load_rom(MODE_LIST.linear(), &words(numbers.chain([0xFFFF])));
}

/// Whether this call of INT 10h flips pages at the next retrace, which is what paces many programs.
pub(super) fn waits_for_retrace(cpu: &Cpu) -> bool {
    cpu.ax() == 0x4F07 && cpu.bl() == 0x80
}

/// Function 4Fh.
pub(super) fn service(call: &mut Call) -> Result<(), Unsupported> {
    let result = match call.cpu.al() {
        0x00 => controller_information(call),
        0x01 => mode_information(call),
        0x02 => set_mode(call.cpu.bx(), call),
        0x03 => current_mode(call),
        0x04 => state::save_or_restore(call.cpu.dl(), call).map_err(|_| Failure::Refused),
        0x05 => window_control(call),
        0x06 => scan_line_length(call),
        0x07 => display_start(call),
        0x08 => palette_format(call),
        0x09 => palette_data(call),
        // The protected-mode interface, and later versions' functions, which programs only ask about.
        0x0A..=0x15 => Err(Failure::Refused),
        _ => return Err(Unsupported::Subfunction),
    };
    if let Err(Failure::Missing) = result {
        call.unsupported(format_args!("VESA mode {:X}h", call.cpu.bx() & !KEEP_MEMORY));
    }
    call.cpu.set_ax(if result.is_ok() { SUCCEEDED } else { FAILED });
    Ok(())
}

/// The far call that stands in for function 05h.
pub(super) fn window_function(call: &mut Call) {
    let status = if window_control(call).is_ok() { SUCCEEDED } else { FAILED };
    call.cpu.set_ax(status);
}

fn controller_information(call: &mut Call) -> Result<(), Failure> {
    let mut block = Buffer::new(call.cpu.es(), call.cpu.di());
    let size = if { block }.take(call.memory) == *b"VBE2" { 512 } else { 256 };
    let name = [NAME.offset, NAME.segment];
    let fields: [&[u16]; 7] = [
        &[VERSION],
        &name,
        &[0, 0, MODE_LIST.offset, MODE_LIST.segment],
        &[(VESA_BYTES / BANK_BYTES) as u16, VERSION],
        &name,
        &name,
        &name,
    ];
    let mut bytes = [&b"VESA"[..], &words(fields.concat())].concat();
    bytes.resize(size, 0);
    block.put(&bytes, call.memory);
    Ok(())
}

fn mode_information(call: &mut Call) -> Result<(), Failure> {
    let number = call.cpu.cx() & MODE_NUMBER;
    let mut bytes =
        find(number).map(describe).or_else(|| find_text(number).map(describe_text)).ok_or(Failure::Refused)?;
    bytes.resize(256, 0);
    Buffer::new(call.cpu.es(), call.cpu.di()).put(&bytes, call.memory);
    Ok(())
}

/// The start of a mode's description: its attributes, its window, the bytes in a row, its width and its height.
fn describe_layout(attributes: u16, window: Range<u32>, sizes: [usize; 3]) -> Vec<u8> {
    const WINDOW_A_ONLY: u16 = 0x0007;
    let (kib, segment) = ((window.len() / 1024) as u16, (window.start >> 4) as u16);
    let window = [attributes, WINDOW_A_ONLY, kib, kib, segment, 0, WINDOW_FUNCTION.offset, WINDOW_FUNCTION.segment];
    words(window.into_iter().chain(sizes.map(|size| size as u16)))
}

fn describe_text(mode: Mode) -> Vec<u8> {
    let (columns, rows) = (usize::from(mode.columns), usize::from(mode.height / u16::from(mode.font.height())));
    let mut bytes = describe_layout(COLOUR_WITH_BIOS_OUTPUT, COLOUR_WINDOW, [columns * 2, columns, rows]);
    bytes.extend([8, mode.font.height(), 4, 4, 1, 0, 0, 1, 1]);
    bytes
}

fn describe(mode: Extended) -> Vec<u8> {
    // The memory model, and the size and place of red, green, blue and the spare bits.
    let (planes, bits, model, fields) = match mode.depth {
        Planar => (4, 4, 3, [0; 8]),
        Indexed => (1, 8, 4, [0; 8]),
        Rgb15 => (1, 15, 6, [5, 10, 5, 5, 5, 0, 1, 15]),
        Rgb16 => (1, 16, 6, [5, 11, 6, 5, 5, 0, 0, 0]),
        Rgb24 => (1, 24, 6, [8, 16, 8, 8, 8, 0, 0, 0]),
        Rgb32 => (1, 32, 6, [8, 16, 8, 8, 8, 0, 8, 24]),
    };
    let spare_pages = (mode.depth.capacity() / (mode.pitch * mode.height).next_multiple_of(BANK_BYTES) - 1) as u8;
    let sizes = [mode.pitch, mode.width, mode.height];
    let mut bytes = describe_layout(COLOUR_WITH_BIOS_OUTPUT | GRAPHICS, GRAPHICS_WINDOW, sizes);
    bytes.extend([8, font_of(&mode).height(), planes, bits, 1, model, 0, spare_pages, 1]);
    bytes.extend(fields);
    bytes
}

fn font_of(mode: &Extended) -> Font {
    if mode.width == 320 { Font::Cga } else { Font::Vga }
}

/// Sets the mode that has this one-byte number, and says whether there is one.
pub(super) fn set_by_alias(alias: u8, keep_memory: bool, call: &mut Call) -> bool {
    let number = u16::from(alias) + ALIAS_DISTANCE;
    matches!(number, 0x101 | 0x102) && set_mode(number | if keep_memory { KEEP_MEMORY } else { 0 }, call).is_ok()
}

fn set_mode(request: u16, call: &mut Call) -> Result<(), Failure> {
    let (number, keep_memory) = (request & MODE_NUMBER, request & KEEP_MEMORY != 0);
    call.need_screen();
    if let Ok(number) = u8::try_from(number) {
        let is_set = modes::set_by_number(number, keep_memory, call) || set_by_alias(number, keep_memory, call);
        return if is_set { Ok(()) } else { Err(Failure::Missing) };
    }
    if let Some(mode) = find_text(number) {
        modes::set(&mode, None, keep_memory, call);
        return Ok(());
    }
    let extended = find(number).filter(|_| request & LINEAR_FRAME_BUFFER == 0).ok_or(Failure::Missing)?;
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
    modes::set(&mode, Some(extended), keep_memory, call);
    Ok(())
}

fn current_mode(call: &mut Call) -> Result<(), Failure> {
    let short = u16::from(call.memory.read_u8(data::MODE));
    let text = find_text(short + ALIAS_DISTANCE).as_ref().map(text_number);
    let number = call.devices.vga.extended.as_ref().and_then(number_of).or(text);
    let kept = if data::has(call.memory, data::CONTROL, data::MEMORY_KEPT) { KEEP_MEMORY } else { 0 };
    call.cpu.set_bx(number.unwrap_or(short) | kept);
    Ok(())
}

fn window_control(call: &mut Call) -> Result<(), Failure> {
    let vga = &mut call.devices.vga;
    match (call.cpu.bh(), call.cpu.bl()) {
        // DOSBox looks only at DL, and intros leave anything in DH.
        (0, 0) if vga.set_bank(call.cpu.dl().into(), call.cycles, call.memory) => {}
        (1, 0) => call.cpu.set_dx(vga.bank() as u16),
        _ => return Err(Failure::Refused),
    }
    Ok(())
}

fn scan_line_length(call: &mut Call) -> Result<(), Failure> {
    let mode = call.devices.vga.extended.as_mut().ok_or(Failure::Refused)?;
    let (bits, wanted) = (mode.depth.stored_bits(), usize::from(call.cpu.cx()));
    let longest = (mode.depth.capacity() / mode.height).min(MAX_PITCH).min(usize::from(u16::MAX) * bits / 8) & !7;
    let pitch = match call.cpu.bl() {
        0 => (wanted * bits).div_ceil(8),
        1 => mode.pitch,
        2 => wanted,
        3 => longest,
        _ => return Err(Failure::Refused),
    };
    if !(1..=longest).contains(&pitch) {
        return Err(Failure::Refused);
    }
    if call.cpu.bl() != 3 {
        mode.pitch = pitch;
    }
    call.cpu.set_bx(pitch as u16);
    call.cpu.set_cx((pitch * 8 / bits) as u16);
    call.cpu.set_dx(u16::try_from(mode.depth.capacity() / pitch).unwrap_or(u16::MAX));
    Ok(())
}

fn display_start(call: &mut Call) -> Result<(), Failure> {
    let mode = call.devices.vga.extended.as_mut().ok_or(Failure::Refused)?;
    let origin = (usize::from(call.cpu.cx()), usize::from(call.cpu.dx()));
    match call.cpu.bl() {
        0x00 | 0x80 if origin.1 * mode.pitch < mode.depth.capacity() => mode.origin = origin,
        0x01 => {
            call.cpu.set_bh(0);
            call.cpu.set_cx(mode.origin.0 as u16);
            call.cpu.set_dx(mode.origin.1 as u16);
        }
        _ => return Err(Failure::Refused),
    }
    Ok(())
}

/// The DAC has six bits a component, whatever is asked for.
fn palette_format(call: &mut Call) -> Result<(), Failure> {
    call.cpu.set_bh(6);
    Ok(())
}

fn palette_data(call: &mut Call) -> Result<(), Failure> {
    let (vga, memory) = (&mut call.devices.vga, &mut *call.memory);
    let (first, count) = (usize::from(call.cpu.dx()), usize::from(call.cpu.cx()));
    if first + count > 256 || !matches!(call.cpu.bl(), 0x00 | 0x01 | 0x80) {
        return Err(Failure::Refused);
    }
    vga.before_recolouring(call.now, memory);
    let mut table = Buffer::new(call.cpu.es(), call.cpu.di());
    for index in (first..first + count).map(|index| index as u8) {
        if call.cpu.bl() == 0x01 {
            let [red, green, blue] = vga.dac.colour(index);
            table.put(&[blue, green, red, 0], memory);
        } else {
            let [blue, green, red, _] = table.take(memory);
            vga.dac.set_colour(index, [red, green, blue]);
        }
    }
    Ok(())
}
