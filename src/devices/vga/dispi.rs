//! Bochs's display interface, at ports 1CEh and 1CFh, by which a system sets a mode without the BIOS.
//!
//! The card's PCI identity promises it.

use jitdos_jit::Memory;

use super::Vga;
use super::extended::{Depth, Extended, MAX_WIDTH};
use super::planes::VESA_BYTES;
use crate::clock::Time;
use crate::devices::cards::VideoCard;

pub(crate) const INDEX: u16 = 0x1CE;
pub(crate) const DATA: u16 = 0x1CF;

const ID: u16 = 0;
const WIDTH: u16 = 1;
const HEIGHT: u16 = 2;
const BITS: u16 = 3;
const ENABLE: u16 = 4;
pub(crate) const BANK: u16 = 5;
const VIRTUAL_WIDTH: u16 = 6;
const VIRTUAL_HEIGHT: u16 = 7;
const LEFT: u16 = 8;
const TOP: u16 = 9;
const MEMORY_SIZE: u16 = 10;
/// These two are jitdos's own, for VESA's protected-mode interface: the display's start, in doublewords.
pub(crate) const START_LOW: u16 = 0x80;
pub(crate) const START_HIGH: u16 = 0x81;

const VERSIONS: std::ops::RangeInclusive<u16> = 0xB0C0..=0xB0C5;
const ENABLED: u16 = 0x01;
/// The size and the depth then read as the most that they can be.
const SHOW_LIMITS: u16 = 0x02;
const WIDE_DAC: u16 = 0x20;
const LINEAR: u16 = 0x40;
const KEEP_MEMORY: u16 = 0x80;
const MAX_HEIGHT: u16 = 1024;
const MAX_VIRTUAL_WIDTH: u16 = 4096;

#[derive(Default)]
pub(super) struct Dispi {
    index: u16,
    registers: [u16; MEMORY_SIZE as usize],
    start_low: u16,
}

jitdos_jit::record! { Dispi { index, registers, start_low = 0 } }

impl Dispi {
    fn get(&self, index: u16) -> u16 {
        self.registers.get(usize::from(index)).copied().unwrap_or(0)
    }

    fn mode(&self) -> Option<Extended> {
        let depth = match self.get(BITS) {
            0 | 8 => Depth::Indexed,
            15 => Depth::Rgb15,
            16 => Depth::Rgb16,
            24 => Depth::Rgb24,
            32 => Depth::Rgb32,
            _ => return None,
        };
        let (width, height) = (usize::from(self.get(WIDTH) & !7), self.get(HEIGHT));
        let fits = (8..=MAX_WIDTH).contains(&width) && (1..=MAX_HEIGHT).contains(&height);
        let mut mode = fits.then(|| Extended::new(width, height.into(), depth))?;
        mode.is_linear = self.get(ENABLE) & LINEAR != 0;
        Some(mode)
    }
}

impl Vga {
    pub(crate) fn read_dispi(&self, port: u16) -> u16 {
        let shows_limits = self.dispi.get(ENABLE) & SHOW_LIMITS != 0;
        match (self.dispi.index, self.extended) {
            (index, _) if port == INDEX => index,
            (ID, _) => Some(self.dispi.get(ID)).filter(|id| VERSIONS.contains(id)).unwrap_or(*VERSIONS.end()),
            (WIDTH, _) if shows_limits => MAX_WIDTH as u16,
            (HEIGHT, _) if shows_limits => MAX_HEIGHT,
            (BITS, _) if shows_limits => 32,
            (VIRTUAL_WIDTH, Some(mode)) => (mode.pitch * 8 / mode.depth.stored_bits()) as u16,
            (VIRTUAL_HEIGHT, Some(mode)) => (VESA_BYTES / mode.pitch).min(u16::MAX.into()) as u16,
            (MEMORY_SIZE, _) => (VESA_BYTES >> 16) as u16,
            (index, _) => self.dispi.get(index),
        }
    }

    pub(crate) fn write_dispi(&mut self, port: u16, value: u16, now: Time, memory: &mut Memory) {
        if port == INDEX {
            self.dispi.index = value;
            return;
        }
        match self.dispi.index {
            _ if self.card() != VideoCard::Vga => return,
            START_LOW => self.dispi.start_low = value,
            START_HIGH => self.set_start(usize::from(value) << 16 | usize::from(self.dispi.start_low)),
            _ => {}
        }
        let Some(register) = self.dispi.registers.get_mut(usize::from(self.dispi.index)) else { return };
        let before = std::mem::replace(register, value);
        let number = usize::from(value);
        match (self.dispi.index, &mut self.extended) {
            (ENABLE, _) if (before ^ value) & ENABLED != 0 => self.switch_dispi(value, now, memory),
            (BANK, _) => _ = self.set_bank(number, now, memory),
            (VIRTUAL_WIDTH, Some(mode)) if (mode.width..=MAX_VIRTUAL_WIDTH.into()).contains(&number) => {
                mode.pitch = number * mode.depth.stored_bits() / 8;
            }
            (LEFT, Some(mode)) => mode.origin.0 = number,
            (TOP, Some(mode)) => mode.origin.1 = number,
            _ => {}
        }
    }

    /// With sixteen colours, a doubleword is a byte of each plane.
    fn set_start(&mut self, doublewords: usize) {
        if let Some(mode) = &mut self.extended {
            let bytes = doublewords % (VESA_BYTES / 4) * if mode.depth == Depth::Planar { 1 } else { 4 };
            let origin = [bytes % mode.pitch * 8 / mode.depth.stored_bits(), bytes / mode.pitch];
            mode.origin = origin.map(|place| place.min(u16::MAX.into())).into();
        }
    }

    fn switch_dispi(&mut self, enable: u16, now: Time, memory: &mut Memory) {
        let mode = self.dispi.mode().filter(|_| enable & ENABLED != 0);
        self.set_mode(self.registers.clone(), mode, now, memory);
        self.dac.is_wide = enable & WIDE_DAC != 0;
        if let Some(mode) = mode.filter(|_| enable & KEEP_MEMORY == 0) {
            self.planes.clear(mode.pitch * mode.height, memory);
            self.delay += (mode.pitch * mode.height / 64) as Time;
        }
    }
}
