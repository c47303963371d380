//! The VGA, with a Super VGA's banked modes. This file is its ports; the others are the parts of the chip.
//!
//! The picture comes from the registers and video memory alone. The card has no deadlines: it learns the time
//! whenever it is accessed, and that time never goes back.

mod beam;
mod capture;
mod dac;
mod extended;
pub(crate) mod planes;
mod pointer;
mod printed;
pub(crate) mod registers;
mod scan;
mod text;

use std::ops::RangeInclusive;

use jitdos_jit::{Memory, Width};

use self::beam::Beam;
use self::capture::Capture;
pub(crate) use self::dac::Colour;
use self::dac::Dac;
pub(crate) use self::extended::{Depth, Extended};
use self::planes::{GRAPHICS_WINDOW, Planes};
pub(crate) use self::pointer::Pointer;
use self::printed::Printed;
use self::registers::{Registers, attr, crtc, gc, seq};
pub(crate) use self::text::{GLYPH_STRIDE, font_address};
use crate::clock::{MICROSECOND, Time};

const ATTRIBUTE_WRITE: u16 = 0x3C0;
const ATTRIBUTE_READ: u16 = 0x3C1;
const MISCELLANEOUS_WRITE: u16 = 0x3C2;
const INPUT_STATUS_0: u16 = 0x3C2;
const SEQUENCER_INDEX: u16 = 0x3C4;
const SEQUENCER_DATA: u16 = 0x3C5;
const DAC_MASK: u16 = 0x3C6;
const DAC_READ_INDEX: u16 = 0x3C7;
const DAC_WRITE_INDEX: u16 = 0x3C8;
const DAC_DATA: u16 = 0x3C9;
const MISCELLANEOUS_READ: u16 = 0x3CC;
const GRAPHICS_INDEX: u16 = 0x3CE;
const GRAPHICS_DATA: u16 = 0x3CF;
pub(crate) const CRTC_INDEX: u16 = 0x3D4;
const CRTC_DATA: u16 = 0x3D5;
const INPUT_STATUS_1: u16 = 0x3DA;
/// In monochrome modes, the ports at 3Dxh are this much lower.
pub(crate) const MONOCHROME_PORT_SHIFT: u16 = 0x20;

const COLOUR_PORTS: u8 = 0x01;
const COLOUR_MONITOR_SENSED: u8 = 0x70;
const ATTRIBUTE_INDEX_BITS: u8 = 0x1F;
const FLOATING_BUS: u8 = 0xFF;
const REMAP_DELAY: Time = 10 * MICROSECOND;

/// Which register each data port reaches.
#[derive(Default)]
struct Indexes {
    sequencer: u8,
    crtc: u8,
    graphics: u8,
    attribute: u8,
    /// The attribute controller takes its index and its data through one port, in turn.
    attribute_data_next: bool,
}

/// The video card. The BIOS reaches its parts directly, where going through the ports would only be slower.
pub(crate) struct Vga {
    pub(crate) registers: Registers,
    pub(crate) dac: Dac,
    pub(crate) planes: Planes,
    /// The Super VGA mode, which overrides the size and layout that the registers give.
    pub(crate) extended: Option<Extended>,
    pub(crate) pointer: Option<Pointer>,
    /// Changes with every mode set.
    pub(crate) mode_sets: u32,
    /// Time that the CPU owes for work that is slow for the host, so that no loop of it makes a slice last long.
    pub(crate) delay: Time,
    printed: Printed,
    indexes: Indexes,
    beam: Beam,
    capture: Capture,
}

fn get(registers: &[u8], index: u8) -> u8 {
    registers.get(usize::from(index)).copied().unwrap_or(0)
}

fn set(registers: &mut [u8], index: u8, value: u8) {
    if let Some(register) = registers.get_mut(usize::from(index)) {
        *register = value;
    }
}

impl Vga {
    pub(crate) const PORTS: RangeInclusive<u16> = 0x3B0..=0x3DF;

    /// A card that waits for the BIOS to set a mode.
    pub(crate) fn new() -> Self {
        let registers = Registers::default();
        Self {
            beam: Beam::new(0, &registers),
            registers,
            dac: Dac::new(),
            planes: Planes::new(),
            extended: None,
            pointer: None,
            mode_sets: 0,
            delay: 0,
            printed: Printed::new(),
            indexes: Indexes::default(),
            capture: Capture::default(),
        }
    }

    /// Programs every register at once. Video memory keeps its contents.
    pub(crate) fn set_mode(
        &mut self,
        registers: Registers,
        extended: Option<Extended>,
        now: Time,
        memory: &mut Memory,
    ) {
        (self.registers, self.extended, self.pointer) = (registers, extended, None);
        self.mode_sets = self.mode_sets.wrapping_add(1);
        self.indexes.attribute_data_next = false;
        if let Some(mode) = extended {
            self.planes.extend();
            self.planes.map(GRAPHICS_WINDOW, mode.layout(0), memory);
        }
        self.remap(memory);
        self.restart_beam(now);
        self.delay += REMAP_DELAY;
    }

    /// The time that the CPU must now wait for what it has asked of the card or its BIOS. Short waits add up first.
    #[inline]
    pub(crate) fn take_delay(&mut self) -> Option<Time> {
        (self.delay >= REMAP_DELAY).then(|| std::mem::take(&mut self.delay))
    }

    fn remap(&mut self, memory: &mut Memory) {
        if self.extended.is_none() {
            let (window, layout) = planes::mapping(&self.registers);
            if self.planes.map(window, layout, memory) {
                self.delay += REMAP_DELAY;
            }
        }
    }

    /// The colour port that `port` stands for. The set of ports that is not selected answers to nothing.
    #[inline]
    fn decode(&self, port: u16) -> u16 {
        let is_colour = self.registers.miscellaneous & COLOUR_PORTS != 0;
        if is_colour || port & !0x0F == ATTRIBUTE_WRITE { port } else { port + MONOCHROME_PORT_SHIFT }
    }

    #[inline]
    pub(crate) fn input(&mut self, port: u16, now: Time, memory: &mut Memory) -> u8 {
        // The status answers in monochrome modes too, so that a program which assumes colour does not hang.
        if port == INPUT_STATUS_1 || self.decode(port) == INPUT_STATUS_1 {
            self.indexes.attribute_data_next = false;
            return self.status(now, memory);
        }
        self.read_register(port)
    }

    fn read_register(&mut self, port: u16) -> u8 {
        let (registers, indexes) = (&self.registers, &self.indexes);
        match self.decode(port) {
            ATTRIBUTE_WRITE => indexes.attribute,
            ATTRIBUTE_READ => get(&registers.attribute, indexes.attribute & ATTRIBUTE_INDEX_BITS),
            INPUT_STATUS_0 => COLOUR_MONITOR_SENSED,
            SEQUENCER_INDEX => indexes.sequencer,
            SEQUENCER_DATA => get(&registers.sequencer, indexes.sequencer),
            DAC_MASK => self.dac.mask,
            DAC_READ_INDEX => self.dac.state(),
            DAC_WRITE_INDEX => self.dac.write_index,
            DAC_DATA => self.dac.read(),
            MISCELLANEOUS_READ => registers.miscellaneous,
            GRAPHICS_INDEX => indexes.graphics,
            GRAPHICS_DATA => get(&registers.graphics, indexes.graphics),
            CRTC_INDEX => indexes.crtc,
            CRTC_DATA => get(&registers.crtc, indexes.crtc),
            _ => FLOATING_BUS,
        }
    }

    #[inline]
    pub(crate) fn output(&mut self, port: u16, value: u8, now: Time, memory: &mut Memory) {
        if port == DAC_DATA {
            self.before_recolouring(now, memory);
            self.dac.write(value);
        } else {
            self.write_register(port, value, now, memory);
        }
    }

    /// To be called before a change that must show only on the scan lines still to come.
    #[inline]
    pub(crate) fn before_recolouring(&mut self, now: Time, memory: &Memory) {
        if now >= self.capture.next_line {
            self.follow_beam(now, memory);
        }
    }

    fn write_register(&mut self, port: u16, value: u8, now: Time, memory: &mut Memory) {
        match self.decode(port) {
            ATTRIBUTE_WRITE => self.write_attribute(value, now, memory),
            MISCELLANEOUS_WRITE => self.registers.miscellaneous = value,
            SEQUENCER_INDEX => self.indexes.sequencer = value,
            SEQUENCER_DATA => {
                set(&mut self.registers.sequencer, self.indexes.sequencer, value);
                if usize::from(self.indexes.sequencer) == seq::MEMORY_MODE {
                    self.remap(memory);
                }
            }
            DAC_MASK => {
                self.before_recolouring(now, memory);
                self.dac.mask = value;
            }
            DAC_READ_INDEX => self.dac.start_reading(value),
            DAC_WRITE_INDEX => self.dac.start_writing(value),
            GRAPHICS_INDEX => self.indexes.graphics = value & 0x0F,
            GRAPHICS_DATA => {
                set(&mut self.registers.graphics, self.indexes.graphics, value);
                if usize::from(self.indexes.graphics) == gc::MISCELLANEOUS {
                    self.remap(memory);
                }
            }
            CRTC_INDEX => self.indexes.crtc = value,
            CRTC_DATA => self.write_crtc(value, now, memory),
            _ => {}
        }
    }

    fn write_attribute(&mut self, value: u8, now: Time, memory: &Memory) {
        if self.indexes.attribute_data_next {
            let index = self.indexes.attribute & ATTRIBUTE_INDEX_BITS;
            // Panning goes with the start address, for a whole frame, whenever the program sets it.
            if usize::from(index) != attr::PANNING {
                self.before_recolouring(now, memory);
            }
            set(&mut self.registers.attribute, index, value);
        } else {
            self.indexes.attribute = value & 0x3F;
        }
        self.indexes.attribute_data_next ^= true;
    }

    fn write_crtc(&mut self, value: u8, now: Time, memory: &Memory) {
        let index = self.indexes.crtc;
        if usize::from(index) == crtc::OFFSET {
            self.before_recolouring(now, memory);
        }
        self.catch_up(now, memory);
        let protected = self.registers.crtc[crtc::VERTICAL_RETRACE_END] & crtc::PROTECT != 0;
        let writable = match usize::from(index) {
            ..crtc::OVERFLOW if protected => 0,
            crtc::OVERFLOW if protected => crtc::LINE_COMPARE_8,
            _ => 0xFF,
        };
        let old = get(&self.registers.crtc, index);
        set(&mut self.registers.crtc, index, old & !writable | value & writable);
    }

    /// A read from the device window.
    #[inline]
    pub(crate) fn read(&mut self, linear: u32, width: Width) -> u32 {
        self.planes.read(linear, width, &self.registers)
    }

    /// A write to the device window.
    #[inline]
    pub(crate) fn write(&mut self, linear: u32, width: Width, value: u32) {
        self.planes.write(linear, width, value, &self.registers);
    }

    /// Reads any address as the CPU would, whether it is RAM or the device window.
    pub(crate) fn load(&mut self, linear: u32, memory: &Memory) -> u8 {
        if self.planes.device_window().is_some_and(|window| window.contains(&linear)) {
            self.read(linear, Width::Byte) as u8
        } else {
            memory.read_u8(linear)
        }
    }

    /// Writes any address as the CPU would, whether it is RAM or the device window.
    #[inline]
    pub(crate) fn store(&mut self, linear: u32, byte: u8, memory: &mut Memory) {
        if self.planes.device_window().is_some_and(|window| window.contains(&linear)) {
            self.write(linear, Width::Byte, u32::from(byte));
        } else {
            memory.write_u8(linear, byte);
        }
    }
}
