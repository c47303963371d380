//! The VESA modes, and how functions 4F00h and 4F01h describe them.

use std::ops::Range;

use jitdos_jit::{Memory, SegOff};

use super::{Failure, MODE_NUMBER, WINDOW_SERVICE};
use crate::bios::rom;
use crate::bios::video::font::Font;
use crate::bios::video::modes::{self, Kind, Mode};
use crate::bios::video::palette::Palette;
use crate::bios::video::{Buffer, in_rom, words};
use crate::devices::vga::Depth::{self, Indexed, Planar, Rgb15, Rgb16, Rgb24, Rgb32};
use crate::devices::vga::Extended;
use crate::devices::vga::planes::{BANK_BYTES, COLOUR_WINDOW, GRAPHICS_WINDOW, VESA_BYTES};
use crate::service::Call;

const WINDOW_FUNCTION: SegOff = in_rom(0x2740);
const NAME: SegOff = in_rom(0x2750);
const MODE_LIST: SegOff = in_rom(0x2760);
const RETF: u8 = 0xCB;

const VERSION: u16 = 0x0200;
const OEM_NAME: &[u8] = b"jitdos\0";
/// In the controller's capabilities.
const DAC_CAN_BE_WIDENED: u16 = 0x0001;
/// The part of the controller's description that version 1 has. Version 2 keeps its strings after it.
const SHORT_BLOCK: u16 = 256;
/// An S3 card's modes also have one-byte numbers, this much lower.
pub(super) const ALIAS_DISTANCE: u16 = 0x98;
/// In a mode's attributes.
const COLOUR_WITH_BIOS_OUTPUT: u16 = 0x000F;
const GRAPHICS: u16 = 0x0010;
const HAS_FRAME_BUFFER: u16 = 0x0080;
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
pub(in crate::bios::video) fn find(request: u16) -> Option<Extended> {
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

pub(in crate::bios::video) fn number_of(mode: &Extended) -> Option<u16> {
    let is_it = |&(_, width, height, depth): &_| (width, height, depth) == (mode.width, mode.height, mode.depth);
    MODES.into_iter().find(is_it).map(|found| found.0 | if mode.is_linear { USE_FRAME_BUFFER } else { 0 })
}

pub(super) fn install(memory: &mut Memory) {
    memory.load_rom(WINDOW_FUNCTION.linear(), &[&rom::trap(WINDOW_SERVICE)[..], &[RETF]].concat());
    memory.load_rom(NAME.linear(), OEM_NAME);
    let numbers = MODES.iter().map(|mode| mode.0).filter(|number| !UNLISTED.contains(number));
    let numbers = numbers.chain(TEXT_MODES.iter().map(text_number));
    memory.load_rom(MODE_LIST.linear(), &words(numbers.chain([0xFFFF])));
}

pub(super) fn controller_information(call: &mut Call) -> Result<(), Failure> {
    let mut block = Buffer::new(call.cpu.es(), call.cpu.di());
    let is_long = { block }.take(call.memory) == *b"VBE2";
    let name = if is_long { block.0.plus(SHORT_BLOCK) } else { NAME };
    let name = [name.offset, name.segment];
    let fields: [&[u16]; 7] = [
        &[VERSION],
        &name,
        &[DAC_CAN_BE_WIDENED, 0, MODE_LIST.offset, MODE_LIST.segment],
        &[(VESA_BYTES / BANK_BYTES) as u16, VERSION],
        &name,
        &name,
        &name,
    ];
    let mut bytes = [&b"VESA"[..], &words(fields.concat())].concat();
    bytes.resize(SHORT_BLOCK.into(), 0);
    if is_long {
        bytes.extend(OEM_NAME);
        bytes.resize(2 * usize::from(SHORT_BLOCK), 0);
    }
    block.put(&bytes, call.memory);
    Ok(())
}

pub(super) fn mode_information(call: &mut Call) -> Result<(), Failure> {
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
    let (linear, address) = if mode.depth == Planar { (0, 0) } else { (HAS_FRAME_BUFFER, Memory::FRAME_BUFFER) };
    let mut bytes = describe_layout(COLOUR_WITH_BIOS_OUTPUT | GRAPHICS | linear, GRAPHICS_WINDOW, sizes);
    bytes.extend([8, font_of(&mode).height(), planes, bits, 1, model, 0, spare_pages, 1]);
    bytes.extend(fields);
    bytes.push(0); // direct colours cannot be programmed
    bytes.extend(address.to_le_bytes());
    // Where the memory that is off the screen starts, and its size in KiB.
    let shown = mode.pitch * mode.height;
    bytes.extend((shown as u32).to_le_bytes());
    bytes.extend((((mode.depth.capacity() - shown) / 1024) as u16).to_le_bytes());
    bytes
}

pub(super) fn font_of(mode: &Extended) -> Font {
    if mode.width == 320 { Font::Cga } else { Font::Vga }
}
