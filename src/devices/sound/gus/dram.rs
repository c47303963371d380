//! The UltraSound's megabyte of sample memory, and the transfers between it and the PC's.

use jitdos_jit::Memory;

use crate::devices::dma::Dma;

const SIZE: usize = 1 << 20;
const BANK: u32 = 1 << 18;

// In the DMA control register.
const ENABLE: u8 = 0x01;
const TO_PC: u8 = 0x02;
const WIDE_CHANNEL: u8 = 0x04;
const IRQ_ENABLE: u8 = 0x20;
/// When written. It reads as whether the transfer is interrupting.
const SIXTEEN_BIT_DATA: u8 = 0x40;
const IRQ_PENDING: u8 = 0x40;
const INVERT_SIGN: u8 = 0x80;

/// The address in bytes for one that counts words, within a bank of 256 KiB.
fn widen(address: u32) -> u32 {
    address & !(BANK - 1) | (address << 1) & (BANK - 1)
}

/// It is empty until it is first written, since most programs never use it.
#[derive(Default)]
pub(super) struct Dram(Vec<u8>);

jitdos_jit::wrapper! { Dram check |it, _| it.is_empty() || it.len() == SIZE }

impl Dram {
    pub(super) fn peek(&self, address: u32) -> u8 {
        self.0.get(address as usize % SIZE).copied().unwrap_or(0)
    }

    pub(super) fn poke(&mut self, address: u32, byte: u8) {
        self.0.resize(SIZE, 0);
        self.0[address as usize % SIZE] = byte;
    }

    /// A signed sample, scaled to 16 bits.
    pub(super) fn sample(&self, address: u32, is_wide: bool) -> i32 {
        let bytes =
            if is_wide { [self.peek(widen(address)), self.peek(widen(address) + 1)] } else { [0, self.peek(address)] };
        i16::from_le_bytes(bytes).into()
    }
}

#[derive(Default)]
pub(super) struct Transfer {
    control: u8,
    /// In paragraphs.
    start: u16,
    /// The bytes that have been moved since the start was set.
    moved: u32,
    pub(super) is_interrupting: bool,
}

jitdos_jit::record! { Transfer { control, start, moved, is_interrupting } check |it, _| (it.moved as usize) < SIZE }

impl Transfer {
    pub(super) fn is_running(&self) -> bool {
        self.control & ENABLE != 0
    }

    /// Reading the control register ends the interrupt.
    pub(super) fn read_control(&mut self) -> u8 {
        self.control & !IRQ_PENDING | (IRQ_PENDING * u8::from(std::mem::take(&mut self.is_interrupting)))
    }

    pub(super) fn set_control(&mut self, value: u8) {
        self.control = value;
    }

    pub(super) fn start(&self) -> u16 {
        self.start
    }

    pub(super) fn set_start(&mut self, start: u16) {
        self.start = start;
        self.moved = 0;
    }

    /// Makes up to `most` transfers on a channel, and says whether the last of them has begun an interrupt.
    pub(super) fn run(
        &mut self,
        most: u32,
        channel: usize,
        dram: &mut Dram,
        dma: &mut Dma,
        memory: &mut Memory,
    ) -> bool {
        let Some(remaining) = dma.remaining(channel).filter(|_| self.is_running()) else { return false };
        let width = if channel < 4 { 1 } else { 2 };
        let start = u32::from(self.start) << 4;
        let start = if self.control & WIDE_CHANNEL != 0 { widen(start) } else { start };
        for _ in 0..remaining.min(most) {
            let address = start + self.moved;
            if self.control & TO_PC != 0 {
                dma.store(channel, u16::from_le_bytes([dram.peek(address), dram.peek(address + 1)]), memory);
            } else {
                let bytes = dma.fetch(channel, memory).unwrap_or(0).to_le_bytes();
                for (address, byte) in (address..address + width).zip(bytes) {
                    let has_sign = self.control & SIXTEEN_BIT_DATA == 0 || address % 2 == 1;
                    dram.poke(address, if has_sign { byte ^ self.control & INVERT_SIGN } else { byte });
                }
            }
            self.moved = (self.moved + width) % SIZE as u32;
        }
        if remaining > most {
            return false;
        }
        self.control &= !ENABLE;
        self.is_interrupting = self.control & IRQ_ENABLE != 0;
        self.is_interrupting
    }
}
