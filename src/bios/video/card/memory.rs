//! Video memory, for the BIOS: as bytes that the CPU can address, as planes, and as the character generator.

use super::{Card, Group, read};
use crate::devices::vga::planes::{GRAPHICS_WINDOW, repeat, spread};
use crate::devices::vga::registers::{gc, seq};
use crate::service::Step;

const ALL_PLANES: u8 = 0x0F;
const FONT_PLANE: u8 = 0b0100;
// Values of the graphics controller's mode, and of its data rotate register.
const WRITE_LATCHES: u8 = 1;
const WRITE_COLOUR: u8 = 2;
const XOR_FUNCTION: u8 = 0x18;
/// The registers that give the CPU the font's plane alone, at A0000h, and their values for that.
const FONT_ACCESS: [(Group, usize, u8); 5] = [
    (Group::Sequencer, seq::MAP_MASK, FONT_PLANE),
    (Group::Sequencer, seq::MEMORY_MODE, 0x06),
    (Group::Graphics, gc::READ_MAP_SELECT, 2),
    (Group::Graphics, gc::MODE, 0x00),
    (Group::Graphics, gc::MISCELLANEOUS, 0x04),
];

fn in_window(address: usize) -> u32 {
    GRAPHICS_WINDOW.start + address as u32
}

impl Card<'_> {
    /// Whether the card's window is plain RAM, which the caller has to itself.
    #[inline]
    pub(in crate::bios::video) fn is_plain_ram(&self) -> bool {
        self.steps.is_none() && self.vga.planes.device_window().is_none()
    }

    /// Under a monitor: whether only the CPU can make this access. Any other is to RAM, through the page tables.
    fn needs_step(&self, linear: u32) -> bool {
        let window = self.vga.planes.device_window().unwrap_or_default();
        self.steps.as_ref().is_some_and(|steps| steps.has_memory_steps())
            || self.memory.physical(linear).is_some_and(|physical| window.contains(&physical))
    }

    #[inline]
    pub(in crate::bios::video) fn load(&mut self, linear: u32) -> u8 {
        if self.steps.is_none() {
            return self.vga.load(linear, self.memory);
        }
        let needs_step = self.needs_step(linear);
        match &mut self.steps {
            Some(steps) if needs_step => read(steps, Step::Load { linear }).unwrap_or(0),
            _ => self.memory.read_u8(linear),
        }
    }

    #[inline(always)]
    pub(in crate::bios::video) fn store(&mut self, linear: u32, byte: u8) {
        if self.steps.is_none() { self.vga.store(linear, byte, self.memory) } else { self.send(linear, &[byte]) }
    }

    /// Writes to the text screen.
    #[inline(always)]
    pub(in crate::bios::video) fn print(&mut self, linear: u32, bytes: &[u8]) {
        if self.steps.is_none() { self.vga.print(linear, bytes, self.memory) } else { self.send(linear, bytes) }
    }

    #[inline(never)]
    fn send(&mut self, linear: u32, bytes: &[u8]) {
        if !self.needs_step(linear) {
            return self.memory.write(linear, bytes);
        }
        match bytes.as_chunks::<2>() {
            (words @ [first, _, ..], []) if words.iter().all(|word| word == first) => {
                self.list(Step::FillWords { linear, word: u16::from_le_bytes(*first), count: words.len() as u16 });
            }
            _ => (linear..).zip(bytes).for_each(|(linear, &byte)| self.list(Step::Store { linear, byte })),
        }
    }

    /// Copies bytes to a lower address, or to where they do not overlap. `buffer` has their length.
    pub(in crate::bios::video) fn copy(&mut self, from: u32, to: u32, buffer: &mut [u8], is_text: bool) {
        if self.steps.is_none() {
            self.vga.load_run(from, buffer, self.memory);
            if is_text { self.vga.print(to, buffer, self.memory) } else { self.vga.store_run(to, buffer, self.memory) }
        } else if self.needs_step(from) || self.needs_step(to) {
            self.list(Step::CopyBytes { from, to, count: buffer.len() as u16 });
        } else {
            self.memory.copy(from, to, buffer.len());
        }
    }

    /// A Super VGA's planes are beyond any monitor's knowledge, and larger than the window.
    #[inline(always)]
    fn reaches_planes(&self) -> bool {
        self.steps.is_none() || self.extended().is_some()
    }

    /// The byte of each plane at an address, plane 0 lowest.
    pub(in crate::bios::video) fn planes(&mut self, address: usize) -> u32 {
        if self.reaches_planes() {
            return self.vga.planes.get(address);
        }
        u32::from_le_bytes([3, 2, 1, 0].map(|plane| {
            self.set_register(Group::Graphics, gc::READ_MAP_SELECT, plane);
            let step = Step::Load { linear: in_window(address) };
            self.steps.as_mut().and_then(|steps| read(steps, step)).unwrap_or(0)
        }))
        .swap_bytes()
    }

    /// Paints those of the eight pixels at an address that `mask` selects. Each bit of `dots` chooses one of two colours.
    #[inline(always)]
    pub(in crate::bios::video) fn paint(&mut self, address: usize, mask: u8, dots: u8, colours: [u8; 2], xor: bool) {
        if self.reaches_planes() {
            let under = if xor { self.vga.planes.get(address) } else { 0 };
            let planes = spread(colours[0]) & !repeat(dots) | spread(colours[1]) & repeat(dots);
            self.vga.planes.set(address, under ^ planes, repeat(mask));
        } else {
            self.send_pixels(address, [mask & !dots, mask & dots], colours, xor);
        }
    }

    #[inline(never)]
    fn send_pixels(&mut self, address: usize, masks: [u8; 2], colours: [u8; 2], xor: bool) {
        self.with_write_mode(WRITE_COLOUR, |card| {
            if xor {
                card.set_register(Group::Graphics, gc::DATA_ROTATE, XOR_FUNCTION);
            }
            for (mask, colour) in masks.into_iter().zip(colours).filter(|&(mask, _)| mask != 0) {
                card.set_register(Group::Graphics, gc::BIT_MASK, mask);
                card.list(Step::Store { linear: in_window(address), byte: colour });
            }
            card.set_register(Group::Graphics, gc::BIT_MASK, 0xFF);
            if xor {
                card.set_register(Group::Graphics, gc::DATA_ROTATE, 0);
            }
        });
    }

    /// As IBM's BIOS does, this leaves the registers as a mode set does, whatever they were.
    fn with_write_mode(&mut self, mode: u8, write: impl FnOnce(&mut Self)) {
        self.set_register(Group::Sequencer, seq::MAP_MASK, ALL_PLANES);
        self.set_register(Group::Graphics, gc::MODE, mode);
        write(self);
        self.set_register(Group::Graphics, gc::MODE, 0);
    }

    /// Gives all the pixels at `count` addresses one colour.
    pub(in crate::bios::video) fn fill_planes(&mut self, address: usize, count: usize, colour: u8) {
        if self.reaches_planes() {
            return (address..address + count).for_each(|at| self.vga.planes.set(at, spread(colour), u32::MAX));
        }
        self.with_write_mode(WRITE_COLOUR, |card| card.send(in_window(address), &vec![colour; count]));
    }

    pub(in crate::bios::video) fn copy_planes(&mut self, from: usize, to: usize, count: usize) {
        if self.reaches_planes() {
            let planes = &mut self.vga.planes;
            return (0..count).for_each(|step| planes.set(to + step, planes.get(from + step), u32::MAX));
        }
        let copy = Step::CopyBytes { from: in_window(from), to: in_window(to), count: count as u16 };
        self.with_write_mode(WRITE_LATCHES, |card| card.list(copy));
    }

    /// Stores rows of dots in the character generator, each at its address in the font's plane.
    pub(in crate::bios::video) fn load_font(&mut self, rows: impl Iterator<Item = (usize, u8)>) {
        if self.steps.is_none() {
            return rows.for_each(|(address, dots)| self.vga.planes.set(address, repeat(dots), spread(FONT_PLANE)));
        }
        let old = FONT_ACCESS.map(|(group, index, _)| (group, index, self.register(group, index)));
        FONT_ACCESS.into_iter().for_each(|(group, index, value)| self.set_register(group, index, value));
        rows.for_each(|(address, byte)| self.list(Step::Store { linear: in_window(address), byte }));
        old.into_iter().for_each(|(group, index, value)| self.set_register(group, index, value));
    }
}
