//! The VGA, with a Super VGA's banked and linear modes. This file is its ports; the others are the parts of the chip.
//!
//! The picture comes from the registers and video memory alone. The card learns the time whenever it is accessed,
//! and that time never goes back.

mod beam;
mod capture;
mod dac;
pub(crate) mod dispi;
mod extended;
pub(crate) mod fonts;
mod frame_buffer;
mod layout;
mod legacy;
mod logic;
pub(crate) mod planes;
mod pointer;
mod printed;
pub(crate) mod registers;
mod scan;
mod text;
mod window;

use std::ops::RangeInclusive;

use jitdos_jit::{Memory, Width};

use self::beam::Beam;
use self::capture::Capture;
pub(crate) use self::dac::Colour;
use self::dac::Dac;
pub(crate) use self::extended::{Depth, Extended};
use self::legacy::Legacy;
use self::planes::Planes;
pub(crate) use self::pointer::Pointer;
use self::printed::Printed;
use self::registers::{Registers, crtc, gc, seq};
pub(crate) use self::text::{GLYPH_STRIDE, font_address};
use super::cards::VideoCard;
use crate::clock::{MAX_BACKLOG, MICROSECOND, NEVER, Time, is_deadline};
use crate::host::CodePage;

pub(crate) const ATTRIBUTE_WRITE: u16 = 0x3C0;
const ATTRIBUTE_READ: u16 = 0x3C1;
pub(crate) const MISCELLANEOUS_WRITE: u16 = 0x3C2;
const INPUT_STATUS_0: u16 = 0x3C2;
pub(crate) const SEQUENCER_INDEX: u16 = 0x3C4;
const SEQUENCER_DATA: u16 = 0x3C5;
pub(crate) const DAC_MASK: u16 = 0x3C6;
pub(crate) const DAC_READ_INDEX: u16 = 0x3C7;
pub(crate) const DAC_WRITE_INDEX: u16 = 0x3C8;
pub(crate) const DAC_DATA: u16 = 0x3C9;
const FEATURE_READ: u16 = 0x3CA;
pub(crate) const MISCELLANEOUS_READ: u16 = 0x3CC;
pub(crate) const GRAPHICS_INDEX: u16 = 0x3CE;
const GRAPHICS_DATA: u16 = 0x3CF;
pub(crate) const CRTC_INDEX: u16 = 0x3D4;
const CRTC_DATA: u16 = 0x3D5;
const INPUT_STATUS_1: u16 = 0x3DA;
/// In monochrome modes, the ports at 3Dxh are this much lower.
pub(crate) const MONOCHROME_PORT_SHIFT: u16 = 0x20;

pub(crate) const COLOUR_PORTS: u8 = 0x01;

// Registers of the CRT controller by which a multitasker saves the rest of the card's state.
const LATCH_READ_BACK: u8 = 0x22;
const ATTRIBUTE_TOGGLE_READ_BACK: u8 = 0x24;
const ATTRIBUTE_INDEX_READ_BACK: u8 = 0x26;

const COLOUR_MONITOR_SENSED: u8 = 0x70;
const SWITCH_SENSE: u8 = 0x10;
/// The four switches, of which the clock select chooses one, when they are set for an enhanced colour monitor.
const SWITCHES: u8 = 0b1001;
const ATTRIBUTE_INDEX_BITS: u8 = 0x1F;
const GRAPHICS_INDEX_BITS: u8 = 0x0F;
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

jitdos_jit::record! { Indexes { sequencer, crtc, graphics, attribute, attribute_data_next } }

/// The video card. The BIOS reaches its parts directly, where going through the ports would only be slower.
pub(crate) struct Vga {
    pub(crate) registers: Registers,
    dispi: dispi::Dispi,
    pub(crate) dac: Dac,
    pub(crate) planes: Planes,
    /// The Super VGA mode, which overrides the size and layout that the registers give.
    pub(crate) extended: Option<Extended>,
    pub(crate) pointer: Option<Pointer>,
    /// Changes with every mode set.
    pub(crate) mode_sets: u32,
    /// Time that the CPU owes for work that is slow for the host, so that no loop of it makes a slice last long.
    pub(crate) delay: Time,
    /// When to see whether the window can be RAM again, and whether it has needed the logic since the last time.
    review: Time,
    used_logic: bool,
    printed: Printed,
    indexes: Indexes,
    beam: Beam,
    capture: Capture,
    legacy: Legacy,
    /// Whether its status shows an EGA's switches, as the BIOS's data area does, and not only that there is a monitor.
    has_switches: bool,
    /// The character set of the fonts in ROM.
    pub(crate) code_page: CodePage,
}

jitdos_jit::record! {
    Vga {
        registers, dac, planes, extended, pointer, mode_sets, delay, review, used_logic, printed, dispi, indexes, beam,
        capture, legacy = Legacy::default(), code_page = CodePage::default(), has_switches = false
    }
    check |it, now| it.delay <= MAX_BACKLOG
        && is_deadline(it.review, now)
        && it.capture.fits(it.extended.as_ref())
        && (it.extended.is_none() || it.planes.is_extended()),
    finish |it, _| {
        it.planes.choose_route(&it.registers);
        if it.legacy.is_active() {
            it.legacy.translate(&mut it.registers);
        }
    }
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
    pub(crate) fn new(card: VideoCard, code_page: CodePage) -> Self {
        let registers = Registers::default();
        Self {
            beam: Beam::new(0, &registers, None),
            registers,
            dispi: dispi::Dispi::default(),
            dac: Dac::new(),
            planes: Planes::new(),
            extended: None,
            pointer: None,
            mode_sets: 0,
            delay: 0,
            review: NEVER,
            used_logic: false,
            printed: Printed::new(),
            indexes: Indexes::default(),
            capture: Capture::default(),
            legacy: Legacy::new(card),
            has_switches: false,
            code_page,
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
        self.registers = registers;
        self.extended = extended;
        self.pointer = None;
        self.legacy.reset();
        self.mode_sets = self.mode_sets.wrapping_add(1);
        self.indexes.attribute_data_next = false;
        self.review = NEVER;
        if extended.is_some() {
            self.planes.extend();
            self.map_bank(0, memory);
            self.planes.reconcile(memory);
        }
        self.remap(now, memory);
        self.restart_beam(now);
        self.delay += REMAP_DELAY;
    }

    /// Zeroes video memory for a new mode.
    pub(crate) fn clear(&mut self, memory: &mut Memory) {
        let planes = |depth| if depth == Depth::Planar { 4 } else { 1 };
        // Two pages, since programs that flip them expect the hidden one to be clear as well.
        let length = self.extended.map_or(0, |mode| 2 * mode.pitch * mode.height * planes(mode.depth));
        self.planes.clear(length, memory);
        self.delay += length as Time / 64;
    }

    /// The time that the CPU must now wait for what it has asked of the card or its BIOS. Short waits add up first.
    #[inline]
    pub(crate) fn take_delay(&mut self) -> Option<Time> {
        (self.delay >= REMAP_DELAY).then(|| std::mem::take(&mut self.delay))
    }

    /// The colour port that `port` stands for. The set of ports that is not selected answers to nothing.
    #[inline]
    fn decode(&self, port: u16) -> u16 {
        let is_colour = self.registers.miscellaneous & COLOUR_PORTS != 0;
        if is_colour || port & !0x0F == ATTRIBUTE_WRITE { port } else { port + MONOCHROME_PORT_SHIFT }
    }

    #[inline]
    pub(crate) fn input(&mut self, port: u16, now: Time, memory: &mut Memory) -> u8 {
        if self.legacy.is_active() {
            return self.read_legacy(port, now, memory);
        }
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
            INPUT_STATUS_0 if self.has_switches && SWITCHES >> (registers.miscellaneous >> 2 & 3) & 1 == 0 => {
                COLOUR_MONITOR_SENSED & !SWITCH_SENSE
            }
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
            CRTC_DATA => match indexes.crtc {
                LATCH_READ_BACK => self.planes.latch(registers.graphics[gc::READ_MAP_SELECT]),
                ATTRIBUTE_TOGGLE_READ_BACK => u8::from(indexes.attribute_data_next) << 7,
                ATTRIBUTE_INDEX_READ_BACK => indexes.attribute,
                index => get(&registers.crtc, index),
            },
            FEATURE_READ => 0,
            _ => FLOATING_BUS,
        }
    }

    /// The short way for what planar modes do between one pixel and the next: choosing planes, masks and write modes.
    /// Says whether it has dealt with the write. If not, nothing has changed.
    #[inline(always)]
    pub(crate) fn output_planar(&mut self, port: u16, width: Width, value: u32) -> bool {
        let [first, second, ..] = value.to_le_bytes();
        match (port, width) {
            _ if !self.planes.is_planar() => false,
            (SEQUENCER_DATA, Width::Byte) => self.write_map_mask(self.indexes.sequencer, first),
            (SEQUENCER_INDEX, Width::Word) => self.write_map_mask(first, second),
            (GRAPHICS_DATA, Width::Byte) => self.write_logic(self.indexes.graphics, first),
            (GRAPHICS_INDEX, Width::Word) => self.write_logic(first & GRAPHICS_INDEX_BITS, second),
            (SEQUENCER_INDEX, Width::Byte) => {
                self.indexes.sequencer = first;
                true
            }
            (GRAPHICS_INDEX, Width::Byte) => {
                self.indexes.graphics = first & GRAPHICS_INDEX_BITS;
                true
            }
            _ => false,
        }
    }

    #[inline(always)]
    fn write_map_mask(&mut self, index: u8, value: u8) -> bool {
        let is_map_mask = usize::from(index) == seq::MAP_MASK;
        if is_map_mask {
            self.indexes.sequencer = index;
            self.registers.sequencer[seq::MAP_MASK] = value;
            self.planes.set_map_mask(value);
        }
        is_map_mask
    }

    #[inline(always)]
    fn write_logic(&mut self, index: u8, value: u8) -> bool {
        let keeps_layout = usize::from(index) != gc::MISCELLANEOUS;
        if keeps_layout {
            self.indexes.graphics = index;
            set(&mut self.registers.graphics, index, value);
            self.planes.choose_route(&self.registers);
        }
        keeps_layout
    }

    #[inline]
    pub(crate) fn output(&mut self, port: u16, value: u8, now: Time, memory: &mut Memory) {
        if self.legacy.is_active() {
            self.write_legacy(port, value, now, memory);
        } else if port == DAC_DATA {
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
        if port & !0x0F != ATTRIBUTE_WRITE && self.watch_for_legacy(port, value, now, memory) {
            return;
        }
        match self.decode(port) {
            ATTRIBUTE_WRITE => self.write_attribute(value, now, memory),
            MISCELLANEOUS_WRITE => self.registers.miscellaneous = value,
            SEQUENCER_INDEX => self.indexes.sequencer = value,
            SEQUENCER_DATA => {
                // Programs turn the screen off for a moment in mid-frame, to change colours without snow.
                if usize::from(self.indexes.sequencer) == seq::CLOCKING_MODE {
                    self.before_recolouring(now, memory);
                }
                set(&mut self.registers.sequencer, self.indexes.sequencer, value);
                self.remap(now, memory);
            }
            DAC_MASK => {
                self.before_recolouring(now, memory);
                self.dac.mask = value;
            }
            DAC_READ_INDEX => self.dac.start_reading(value),
            DAC_WRITE_INDEX => self.dac.start_writing(value),
            GRAPHICS_INDEX => self.indexes.graphics = value & GRAPHICS_INDEX_BITS,
            GRAPHICS_DATA => {
                set(&mut self.registers.graphics, self.indexes.graphics, value);
                self.remap(now, memory);
            }
            CRTC_INDEX => self.indexes.crtc = value,
            CRTC_DATA => self.write_crtc(value, now, memory),
            _ => {}
        }
    }

    fn write_attribute(&mut self, value: u8, now: Time, memory: &Memory) {
        if self.indexes.attribute_data_next {
            let index = self.indexes.attribute & ATTRIBUTE_INDEX_BITS;
            self.before_recolouring(now, memory);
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
}
