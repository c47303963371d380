//! The card as the CPU finds it in memory: when the window is RAM and when a device, and reaching it either way.

use std::ops::Range;

use jitdos_jit::{Memory, Width};

use super::layout::{self, Layout};
use super::registers::Registers;
use super::{REMAP_DELAY, Vga};
use crate::clock::{MILLISECOND, NEVER, Time};

/// A window that has had to become a device is RAM again once it has not needed to be one for about this long. Each
/// change copies the window, and some programs would make two for every pixel.
const REVIEW_PERIOD: Time = 20 * MILLISECOND;

impl Registers {
    /// The addresses at which the CPU finds video memory.
    pub(crate) fn window(&self) -> Range<u32> {
        layout::mapping(self).0
    }
}

impl Vga {
    /// Makes the window follow the sequencer's and the graphics controller's registers.
    pub(super) fn remap(&mut self, now: Time, memory: &mut Memory) {
        if self.extended.is_none() {
            let (window, layout) = layout::mapping(&self.registers);
            let needs_logic = layout.needs_logic(&self.registers);
            self.used_logic |= needs_logic;
            if self.review == NEVER || !self.planes.is_mapped(&window, layout) {
                let could_be_ram = !matches!(layout, Layout::Planar(_));
                self.review = if needs_logic && could_be_ram { now + REVIEW_PERIOD } else { NEVER };
                if self.planes.map(window, layout, needs_logic, memory) {
                    self.delay += REMAP_DELAY;
                }
            }
        }
        self.planes.choose_route(&self.registers);
    }

    #[inline]
    pub(in crate::devices) fn deadline(&self) -> Time {
        self.review
    }

    /// Gives the window back to plain RAM, if the program has stopped using the logic.
    pub(in crate::devices) fn advance(&mut self, now: Time, memory: &mut Memory) {
        while self.review <= now {
            let (window, layout) = layout::mapping(&self.registers);
            if std::mem::replace(&mut self.used_logic, layout.needs_logic(&self.registers)) {
                self.review += REVIEW_PERIOD;
            } else {
                self.review = NEVER;
                self.planes.map(window, layout, false, memory);
            }
        }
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

    pub(crate) fn write_all(&mut self, writes: &[jitdos_jit::DeviceWrite]) {
        self.planes.write_all(writes, &self.registers);
    }

    pub(crate) fn read_run(&mut self, linear: u32, bytes: &mut [u8]) {
        self.planes.read_run(linear, bytes, &self.registers);
    }

    pub(crate) fn write_run(&mut self, linear: u32, bytes: &[u8]) {
        self.planes.write_run(linear, bytes, &self.registers);
    }

    pub(crate) fn copy_run(&mut self, from: u32, to: u32, width: Width, length: u32) {
        self.planes.copy_run(from, to, width, length, &self.registers);
    }

    /// Reads any address as the CPU would, whether it is RAM or the device window.
    pub(crate) fn load(&mut self, linear: u32, memory: &Memory) -> u8 {
        if self.planes.device_window().is_some_and(|window| window.contains(&linear)) {
            self.read(linear, Width::Byte) as u8
        } else {
            memory.read_u8(linear)
        }
    }

    /// Reads a run of addresses as the CPU would.
    pub(crate) fn load_run(&mut self, linear: u32, bytes: &mut [u8], memory: &Memory) {
        if self.planes.device_window().is_some() {
            (linear..).zip(bytes).for_each(|(address, byte)| *byte = self.load(address, memory));
        } else {
            memory.read(linear, bytes);
        }
    }

    /// Writes a run of addresses as the CPU would.
    #[inline]
    pub(crate) fn store_run(&mut self, linear: u32, bytes: &[u8], memory: &mut Memory) {
        if self.planes.device_window().is_some() {
            (linear..).zip(bytes).for_each(|(address, &byte)| self.store(address, byte, memory));
        } else if let &[code, attribute] = bytes {
            memory.write_u16(linear, u16::from_le_bytes([code, attribute]));
        } else {
            memory.write(linear, bytes);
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
