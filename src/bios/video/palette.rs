//! The default palettes, and the calls that change colours (functions 0Bh and 10h).

use jitdos_jit::Memory;

use super::{Buffer, data, tables};
use crate::clock::Time;
use crate::devices::vga::registers::attr;
use crate::devices::vga::{Colour, Vga};
use crate::service::Call;

/// Mode 13h's sixteen greys.
const GREYS: [u8; 16] = [0, 5, 8, 11, 14, 17, 20, 24, 28, 32, 36, 40, 45, 50, 56, 63];
/// The five levels that each of mode 13h's nine rings of 24 hues is made from: three saturations at three brightnesses.
const RINGS: [[u8; 5]; 9] = [
    [0, 16, 31, 47, 63],
    [31, 39, 47, 55, 63],
    [45, 49, 54, 58, 63],
    [0, 7, 14, 21, 28],
    [14, 17, 21, 24, 28],
    [20, 22, 24, 26, 28],
    [0, 4, 8, 12, 16],
    [8, 10, 12, 14, 16],
    [11, 12, 13, 15, 16],
];
const HUES: usize = 24;

/// In the CGA's colour port.
const CGA_BACKGROUND: u8 = 0x0F;
const CGA_BRIGHT: u8 = 0x10;
const CGA_CYAN_MAGENTA: u8 = 0x20;
const CGA_BROWN: u8 = 6;

/// A mode's colours: what it loads into the attribute controller and the DAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Palette {
    Cga,
    CgaFour,
    CgaTwo,
    Ega,
    MonochromeText,
    MonochromeGraphics,
    VgaTwo,
    Vga,
}

/// One of the EGA's 64 colours, whose bits are `rgbRGB`.
fn ega_colour(index: u8) -> Colour {
    [2, 1, 0].map(|bit| (index >> bit & 1) * 42 + (index >> (bit + 3) & 1) * 21)
}

/// Which of the EGA's colours looks like one of the CGA's sixteen.
fn ega_index(colour: u8) -> u8 {
    if colour == CGA_BROWN { 0x14 } else { colour & 7 | ((colour >> 3) * 0x38) }
}

/// A CGA monitor takes its brightness from bit 4 of a palette register.
fn cga_index(colour: u8) -> u8 {
    colour & 7 | (colour & 8) << 1
}

fn vga_colour(index: u8) -> Colour {
    let Some(hue) = usize::from(index).checked_sub(32) else {
        return if index < 16 { ega_colour(ega_index(index)) } else { [GREYS[usize::from(index) - 16]; 3] };
    };
    // Round a ring from blue, each component rises for 4 hues, stays for 8, falls for 4 and rests for 8.
    let level = |phase: usize| phase.min(16_usize.saturating_sub(phase)).min(4);
    RINGS.get(hue / HUES).map_or([0; 3], |ring| [0, 16, 8].map(|lead| ring[level((hue + lead) % HUES)]))
}

impl Palette {
    pub(super) fn attributes(self) -> [u8; 16] {
        std::array::from_fn(|colour| match (self, colour as u8) {
            (_, 0) => 0,
            (Self::CgaFour, colour @ 1..=3) => 0x11 + 2 * colour,
            (Self::CgaFour, colour @ 4..=6) => 2 * (colour - 3),
            (Self::Cga | Self::CgaFour, colour) => cga_index(colour),
            (Self::CgaTwo, _) => 0x17,
            (Self::Ega, colour) => ega_index(colour),
            (Self::MonochromeText, 1..=7) | (Self::MonochromeGraphics, 1 | 9) => 0x08,
            (Self::MonochromeText, 8) => 0x10,
            (Self::MonochromeText, _) | (Self::MonochromeGraphics, 4 | 5 | 13) => 0x18,
            (Self::MonochromeGraphics, _) => 0,
            (Self::VgaTwo, _) => 0x3F,
            (Self::Vga, colour) => colour,
        })
    }

    fn colour(self, index: u8) -> Colour {
        match self {
            Self::Cga | Self::CgaFour | Self::CgaTwo => ega_colour(ega_index(index & 7 | index >> 1 & 8)),
            Self::Ega | Self::VgaTwo => ega_colour(index),
            Self::MonochromeText | Self::MonochromeGraphics => [[0, 42, 42, 63][usize::from(index >> 3 & 3)]; 3],
            Self::Vga => vga_colour(index),
        }
    }
}

fn grey([red, green, blue]: Colour, is_wide: bool) -> Colour {
    let weighted =
        |component: u8, percent: u16| u16::from(if is_wide { component } else { component & 0x3F }) * percent;
    [((weighted(red, 30) + weighted(green, 59) + weighted(blue, 11) + 50) / 100) as u8; 3]
}

fn set_colour(index: u8, colour: Colour, vga: &mut Vga, memory: &Memory) {
    vga.dac.set_colour(
        index,
        if data::has(memory, data::OPTIONS, data::GREY) { grey(colour, vga.dac.is_wide) } else { colour },
    );
}

/// Loads the DAC for a mode.
pub(super) fn load(palette: Palette, vga: &mut Vga, memory: &Memory) {
    let last = if palette == Palette::Vga { 255 } else { 63 };
    (0..=last).for_each(|index| set_colour(index, palette.colour(index), vga, memory));
    // Intros send a palette to the data port without ever setting the index.
    vga.dac.start_writing(0);
    vga.dac.mask = 0xFF;
}

/// Function 0Bh: the CGA's background and palette.
pub(super) fn set_cga_colours(call: &mut Call) {
    let (vga, value) = (&mut call.devices.vga, call.cpu.bl());
    vga.before_recolouring(call.now, call.memory);
    let (is_text, mode) = (vga.is_text(), call.memory.read_u8(data::MODE));
    let registers = &mut vga.registers.attribute;
    let mut port = call.memory.read_u8(data::CGA_PALETTE);
    if call.cpu.bh() == 0 {
        port = port & !(CGA_BACKGROUND | CGA_BRIGHT) | value & (CGA_BACKGROUND | CGA_BRIGHT);
        registers[attr::OVERSCAN] = cga_index(value);
        if !is_text {
            registers[0] = cga_index(value);
        }
    } else {
        port = data::switched(port, CGA_CYAN_MAGENTA, value & 1 != 0);
    }
    if matches!(mode, 4 | 5) {
        let shade = port & CGA_BRIGHT | u8::from(port & CGA_CYAN_MAGENTA != 0);
        registers[1..=3].copy_from_slice(&[2, 4, 6].map(|colour| colour | shade));
    }
    call.memory.write_u8(data::CGA_PALETTE, port);
    vga.set_cga_colour(port);
    tables::save_palette(vga, call.memory);
}

/// Function 10h.
pub(super) fn palette_service(call: &mut Call) {
    let (cpu, memory, vga) = (&mut *call.cpu, &mut *call.memory, &mut call.devices.vga);
    vga.stop_imitating(call.now);
    vga.before_recolouring(call.now, memory);
    let mut table = Buffer::new(cpu.es(), cpu.dx());
    if matches!(cpu.al(), 0x12 | 0x17 | 0x1B) {
        vga.delay += Time::from(cpu.cx());
    }
    let block = (0..cpu.cx()).map(|count| cpu.bl().wrapping_add(count as u8));
    let registers = &mut vga.registers.attribute;
    let whole_palette = (0..attr::MODE_CONTROL).chain([attr::OVERSCAN]);
    match cpu.al() {
        0x00 => registers.get_mut(usize::from(cpu.bl())).into_iter().for_each(|register| *register = cpu.bh()),
        0x01 => registers[attr::OVERSCAN] = cpu.bh(),
        0x02 => whole_palette.for_each(|index| [registers[index]] = table.take(memory)),
        0x03 => toggle_blinking(cpu.bl(), vga, memory),
        0x07 => cpu.set_bh(registers.get(usize::from(cpu.bl())).copied().unwrap_or(0)),
        0x08 => cpu.set_bh(registers[attr::OVERSCAN]),
        0x09 => whole_palette.for_each(|index| table.put(&[registers[index]], memory)),
        0x10 => set_colour(cpu.bl(), [cpu.dh(), cpu.ch(), cpu.cl()], vga, memory),
        0x12 => block.for_each(|index| set_colour(index, table.take(memory), vga, memory)),
        0x13 => select_colour_page(cpu.bl(), cpu.bh(), registers),
        0x15 => {
            let [red, green, blue] = vga.dac.colour(cpu.bl());
            cpu.set_dh(red);
            cpu.set_cx(u16::from_be_bytes([green, blue]));
        }
        0x17 => block.for_each(|index| table.put(&vga.dac.colour(index), memory)),
        0x18 => vga.dac.mask = cpu.bl(),
        0x19 => cpu.set_bx(vga.dac.mask.into()),
        0x1A => {
            let sixteen = registers[attr::MODE_CONTROL] & attr::SIXTEEN_PAGES != 0;
            cpu.set_bl(sixteen.into());
            cpu.set_bh((registers[attr::COLOUR_SELECT] & 0x0F) >> if sixteen { 0 } else { 2 });
        }
        0x1B => block.for_each(|index| vga.dac.set_colour(index, grey(vga.dac.colour(index), vga.dac.is_wide))),
        _ => {}
    }
    if cpu.al() <= 0x02 {
        tables::save_palette(vga, memory);
    }
}

fn toggle_blinking(choice: u8, vga: &mut Vga, memory: &mut Memory) {
    if choice <= 1 {
        let control = &mut vga.registers.attribute[attr::MODE_CONTROL];
        *control = data::switched(*control, attr::BLINK, choice == 1);
        data::switch(memory, data::CGA_MODE, data::BLINK, choice == 1);
    }
}

fn select_colour_page(action: u8, value: u8, registers: &mut [u8]) {
    let control = registers[attr::MODE_CONTROL];
    if action == 0 {
        registers[attr::MODE_CONTROL] = data::switched(control, attr::SIXTEEN_PAGES, value != 0);
    } else {
        registers[attr::COLOUR_SELECT] = value << if control & attr::SIXTEEN_PAGES == 0 { 2 } else { 0 } & 0x0F;
    }
}
