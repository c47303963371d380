//! The video BIOS's one way to the card. This file has its registers, and `memory` its memory.
//!
//! In real mode each method reaches straight into the card. Under a virtual-8086 monitor it lists the INs and OUTs that
//! IBM's BIOS would do, since the monitor may be keeping a card of its own for the caller.

mod memory;

use std::ops::Range;

use jitdos_jit::Memory;

use super::data;
use crate::clock::Time;
use crate::devices::cards::VideoCard;
use crate::devices::vga::registers::{Registers, attr, crtc};
use crate::devices::vga::{self, Colour, Extended, Vga};
use crate::service::{Call, NewMode, Step, Steps};

/// The last mode that needs no Super VGA.
const LAST_VGA_MODE: u8 = 0x13;
/// In the attribute controller's index: the display has the palette again.
const PALETTE_ENABLED: u8 = 0x20;
/// From the CRT controller's index port to the status port.
const STATUS_DISTANCE: u16 = 6;
const SYNCHRONOUS_RESET: u8 = 0x01;

/// A set of indexed registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Group {
    Sequencer,
    Crtc,
    Graphics,
    Attribute,
}

impl Group {
    #[inline]
    fn of(self, registers: &mut Registers) -> &mut [u8] {
        match self {
            Self::Sequencer => &mut registers.sequencer,
            Self::Crtc => &mut registers.crtc,
            Self::Graphics => &mut registers.graphics,
            Self::Attribute => &mut registers.attribute,
        }
    }
}

pub(super) struct Card<'a> {
    /// For what no monitor knows of: the Super VGA's extensions, the older cards, and the beam.
    pub(super) vga: &'a mut Vga,
    pub(super) memory: &'a mut Memory,
    pub(super) now: Time,
    steps: Option<&'a mut Steps>,
}

/// Lists a read. A service that cannot be repeated gets no answer.
fn read(steps: &mut Steps, step: Step) -> Option<u8> {
    if steps.is_repeatable { steps.ask(step) } else { steps.push(step) }
}

impl<'a> Card<'a> {
    #[inline]
    pub(super) fn of(call: &'a mut Call) -> Self {
        let vga = &mut call.devices.vga;
        let steps = call.steps.as_deref_mut().filter(|_| vga.card() == VideoCard::Vga);
        Self { vga, memory: call.memory, now: call.now, steps }
    }

    #[inline]
    pub(super) fn reborrow(&mut self) -> Card<'_> {
        Card { vga: self.vga, memory: self.memory, now: self.now, steps: self.steps.as_deref_mut() }
    }

    /// The caller's Super VGA mode. Under a monitor, the one that the card is in may be another program's.
    #[inline]
    pub(super) fn extended(&self) -> Option<&Extended> {
        self.vga.extended.as_ref().filter(|_| self.steps.is_none() || self.memory.read_u8(data::MODE) > LAST_VGA_MODE)
    }

    /// Rows of pixels in the caller's picture.
    pub(super) fn height(&self) -> usize {
        if self.steps.is_none() {
            return self.vga.size().1;
        }
        (usize::from(self.memory.read_u8(data::LAST_ROW)) + 1)
            * usize::from(self.memory.read_u8(data::CHARACTER_HEIGHT))
    }

    fn list(&mut self, step: Step) {
        if let Some(steps) = &mut self.steps {
            steps.push(step);
        }
    }

    fn output(&mut self, port: u16, value: u8) {
        self.list(Step::Output { port, value });
    }

    fn input(&mut self, port: u16) -> Option<u8> {
        read(self.steps.as_mut()?, Step::Input { port })
    }

    fn index_port(&self, group: Group) -> u16 {
        const MONOCHROME_CRTC: u16 = vga::CRTC_INDEX - vga::MONOCHROME_PORT_SHIFT;
        match group {
            Group::Sequencer => vga::SEQUENCER_INDEX,
            Group::Crtc if self.memory.read_u16(data::CRTC_PORT) == MONOCHROME_CRTC => MONOCHROME_CRTC,
            Group::Crtc => vga::CRTC_INDEX,
            Group::Graphics => vga::GRAPHICS_INDEX,
            Group::Attribute => vga::ATTRIBUTE_WRITE,
        }
    }

    /// The attribute controller expects an index after a read of the status.
    fn select_attribute(&mut self, index: u8) {
        self.list(Step::Input { port: self.index_port(Group::Crtc) + STATUS_DISTANCE });
        self.output(vga::ATTRIBUTE_WRITE, index);
    }

    /// A register's value. One that does not exist reads as zero.
    pub(super) fn register(&mut self, group: Group, index: usize) -> u8 {
        let Some(&mut direct) = group.of(&mut self.vga.registers).get_mut(index) else { return 0 };
        if self.steps.is_none() {
            return direct;
        }
        let port = self.index_port(group);
        if group != Group::Attribute {
            self.output(port, index as u8);
            return self.input(port + 1).unwrap_or(direct);
        }
        self.select_attribute(index as u8);
        let value = self.input(port + 1);
        self.select_attribute(PALETTE_ENABLED);
        value.unwrap_or(direct)
    }

    /// The first registers of a group.
    pub(super) fn registers<const COUNT: usize>(&mut self, group: Group) -> [u8; COUNT] {
        std::array::from_fn(|index| self.register(group, index))
    }

    #[inline]
    pub(super) fn set_register(&mut self, group: Group, index: usize, value: u8) {
        let Some(register) = group.of(&mut self.vga.registers).get_mut(index) else { return };
        if self.steps.is_none() {
            *register = value;
        } else {
            self.send_register(group, index as u8, value);
        }
    }

    #[inline(never)]
    fn send_register(&mut self, group: Group, index: u8, value: u8) {
        if group == Group::Attribute {
            self.select_attribute(index);
            self.output(vga::ATTRIBUTE_WRITE, value);
            self.output(vga::ATTRIBUTE_WRITE, PALETTE_ENABLED);
        } else {
            self.list(Step::OutputWord { port: self.index_port(group), value: u16::from_le_bytes([index, value]) });
        }
    }

    /// Sets consecutive registers.
    #[inline]
    pub(super) fn set_registers(&mut self, group: Group, first: usize, values: &[u8]) {
        for (index, &value) in (first..).zip(values) {
            self.set_register(group, index, value);
        }
    }

    /// Replaces the bits of a register that `mask` selects.
    pub(super) fn set_bits(&mut self, group: Group, index: usize, mask: u8, bits: u8) {
        let old = self.register(group, index);
        self.set_register(group, index, old & !mask | bits & mask);
    }

    pub(super) fn is_text(&mut self) -> bool {
        if self.steps.is_none() {
            return self.vga.is_text();
        }
        self.register(Group::Attribute, attr::MODE_CONTROL) & attr::GRAPHICS == 0
    }

    pub(super) fn all_registers(&mut self) -> Registers {
        Registers {
            miscellaneous: self.input(vga::MISCELLANEOUS_READ).unwrap_or(self.vga.registers.miscellaneous),
            sequencer: self.registers(Group::Sequencer),
            crtc: self.registers(Group::Crtc),
            graphics: self.registers(Group::Graphics),
            attribute: self.registers(Group::Attribute),
        }
    }

    /// Sets all of the CRT controller's registers, protected or not.
    pub(super) fn set_crtc(&mut self, values: &[u8; 25]) {
        self.set_register(Group::Crtc, crtc::VERTICAL_RETRACE_END, 0);
        self.set_registers(Group::Crtc, 0, values);
    }

    /// Programs every register. Unless a graphics mode `keeps_memory`, [`Self::clear`] must follow.
    pub(super) fn set_mode(&mut self, registers: Registers, extended: Option<Extended>, keeps_memory: bool) {
        if self.steps.is_none() {
            return self.memory.unpaged(|memory| self.vga.set_mode(registers, extended, self.now, memory));
        }
        let shift = if registers.miscellaneous & vga::COLOUR_PORTS == 0 { vga::MONOCHROME_PORT_SHIFT } else { 0 };
        self.memory.write_u16(data::CRTC_PORT, vga::CRTC_INDEX - shift);
        self.set_register(Group::Sequencer, 0, SYNCHRONOUS_RESET);
        self.set_registers(Group::Sequencer, 1, &registers.sequencer[1..]);
        self.output(vga::MISCELLANEOUS_WRITE, registers.miscellaneous);
        self.set_register(Group::Sequencer, 0, registers.sequencer[0]);
        self.set_crtc(&registers.crtc);
        self.set_registers(Group::Graphics, 0, &registers.graphics);
        self.set_registers(Group::Attribute, 0, &registers.attribute);
        self.list(Step::FinishMode(Box::new(NewMode { crtc: registers.crtc, extended, keeps_memory })));
    }

    /// Zeroes the memory of a graphics mode that has just been set, with this window.
    pub(super) fn clear(&mut self, window: Range<u32>, is_extended: bool) {
        if self.steps.is_none() {
            self.memory.unpaged(|memory| self.vga.clear(memory));
        } else if !is_extended {
            self.list(Step::FillWords { linear: window.start, word: 0, count: (window.len() / 2) as u16 });
        }
    }

    pub(super) fn colour(&mut self, index: u8) -> Colour {
        self.output(vga::DAC_READ_INDEX, index);
        self.vga.dac.colour(index).map(|direct| self.input(vga::DAC_DATA).unwrap_or(direct))
    }

    #[inline]
    pub(super) fn set_colour(&mut self, index: u8, colour: Colour) {
        if self.steps.is_none() {
            return self.vga.dac.set_colour(index, colour);
        }
        self.output(vga::DAC_WRITE_INDEX, index);
        for component in colour {
            self.output(vga::DAC_DATA, component);
        }
    }

    /// Makes the DAC's next write go to its first colour.
    pub(super) fn rewind_dac(&mut self) {
        if self.steps.is_none() { self.vga.dac.start_writing(0) } else { self.output(vga::DAC_WRITE_INDEX, 0) }
    }

    pub(super) fn dac_mask(&mut self) -> u8 {
        self.input(vga::DAC_MASK).unwrap_or(self.vga.dac.mask)
    }

    pub(super) fn set_dac_mask(&mut self, mask: u8) {
        if self.steps.is_none() { self.vga.dac.mask = mask } else { self.output(vga::DAC_MASK, mask) }
    }
}
