//! How functions 4F00h and 4F01h describe the card and its modes.

use std::ops::Range;

use jitdos_jit::{Memory, SegOff};

use super::failure::Failure;
use crate::bios::rom;
use crate::bios::video::buffer::{Buffer, in_rom, words};
use crate::bios::video::modes::Mode;
use crate::bios::video::vesa_modes::{self, MODE_NUMBER, find, find_text, font_of};
use crate::devices::vga::Depth::{Indexed, Planar, Rgb15, Rgb16, Rgb24, Rgb32};
use crate::devices::vga::Extended;
use crate::devices::vga::planes::{BANK_BYTES, COLOUR_WINDOW, GRAPHICS_WINDOW, VESA_BYTES};
use crate::service::Call;

/// The service behind the far call that moves the window.
pub(in crate::bios::video) const WINDOW_SERVICE: u8 = 0x80;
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
/// In a mode's attributes.
const COLOUR_WITH_BIOS_OUTPUT: u16 = 0x000F;
const GRAPHICS: u16 = 0x0010;
const HAS_FRAME_BUFFER: u16 = 0x0080;

pub(super) fn install(memory: &mut Memory) {
    memory.load_rom(WINDOW_FUNCTION.linear(), &[&rom::trap(WINDOW_SERVICE)[..], &[RETF]].concat());
    memory.load_rom(NAME.linear(), OEM_NAME);
    memory.load_rom(MODE_LIST.linear(), &words(vesa_modes::listed().chain([0xFFFF])));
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
    let kib = (window.len() / 1024) as u16;
    let segment = (window.start >> 4) as u16;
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
