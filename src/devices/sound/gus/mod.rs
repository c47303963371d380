//! A Gravis UltraSound at 240h with a megabyte of memory, as its set-up program leaves it. This file is its ports.
//!
//! Its voices are brought up to date whenever they are looked at. It interrupts and reaches memory only at its own
//! deadlines, so that nothing that a program can see depends on when the host asks for sound.

mod dram;
mod gf1;
mod timers;
mod voice;

use jitdos_jit::Memory;

use self::gf1::Gf1;
use super::mixer::Mixer;
use crate::clock::{MILLISECOND, NEVER, Time, is_deadline};
use crate::devices::cards::Cards;
use crate::devices::dma::Dma;
use crate::devices::pic::Pic;

const MIX_CONTROL: u16 = 0x240;
const IRQ_STATUS: u16 = 0x246;
const TIMER_CONTROL: u16 = 0x248;
const TIMER_DATA: u16 = 0x249;
/// Reads what was written to `TIMER_CONTROL`, for drivers that imitate an AdLib.
const ADLIB_COMMAND: u16 = 0x24A;
const LATCHES: u16 = 0x24B;
const REGISTER_BANK: u16 = 0x24F;
const MIDI_CONTROL: u16 = 0x340;
const MIDI_DATA: u16 = 0x341;
const VOICE_SELECT: u16 = 0x342;
const REGISTER_SELECT: u16 = 0x343;
const DATA_LOW: u16 = 0x344;
const DATA_HIGH: u16 = 0x345;
const DRAM: u16 = 0x347;

/// In `MIX_CONTROL`: `LATCHES` sets the IRQs, and not the DMA channels.
const LATCHES_IRQS: u8 = 0x40;
/// In the DMA latch: recording shares the channel that plays.
const SHARED: u8 = 0x40;
/// What the values of a latch's field stand for, from 1 on. The bus's IRQ 2 arrives as IRQ 9.
const IRQS: [u8; 7] = [9, 5, 3, 7, 11, 12, 15];
const DMAS: [u8; 5] = [1, 3, 5, 6, 7];
const MIDI_CAN_SEND: u8 = 0x02;
const TICK: Time = MILLISECOND;

pub(super) struct Gus {
    gf1: Gf1,
    register: u8,
    data_low: u8,
    mix_control: u8,
    register_bank: u8,
    adlib_command: u8,
    irq: u8,
    /// For playing and for recording.
    channels: [u8; 2],
    next_tick: Time,
}

jitdos_jit::record! {
    Gus { gf1, register, data_low, mix_control, register_bank, adlib_command, irq, channels, next_tick }
    check |it, now| IRQS.contains(&it.irq)
        && it.channels.iter().all(|channel| DMAS.contains(channel))
        && is_deadline(it.next_tick, now)
}

impl Default for Gus {
    fn default() -> Self {
        Self {
            gf1: Gf1::default(),
            register: 0,
            data_low: 0,
            mix_control: 0,
            register_bank: 0,
            adlib_command: 0,
            irq: Cards::ULTRASOUND_IRQ,
            channels: [Cards::ULTRASOUND_DMA; 2],
            next_tick: NEVER,
        }
    }
}

/// What a latch's field of three bits chooses.
fn chosen(choices: &[u8], field: u8) -> Option<u8> {
    choices.get(usize::from(field & 7).checked_sub(1)?).copied()
}

impl Gus {
    pub(super) fn deadline(&self) -> Time {
        self.next_tick.min(self.gf1.timers.deadline())
    }

    pub(super) fn input(&mut self, port: u16, now: Time, mixer: &mut Mixer) -> u8 {
        self.catch_up(now, mixer);
        match port {
            IRQ_STATUS => self.gf1.irq_status(),
            TIMER_CONTROL => self.gf1.timers.status(),
            ADLIB_COMMAND => self.adlib_command,
            MIDI_CONTROL => MIDI_CAN_SEND,
            VOICE_SELECT => self.gf1.voice,
            REGISTER_SELECT => self.register,
            // A word is read as two bytes, and only the second may acknowledge anything.
            DATA_LOW if Gf1::is_cleared_by_reading(self.register) => 0,
            DATA_LOW => self.gf1.read(self.register) as u8,
            DATA_HIGH => (self.gf1.read(self.register) >> 8) as u8,
            DRAM => self.gf1.dram.peek(self.gf1.dram_address),
            _ => 0xFF,
        }
    }

    /// Writes a port, and gives the byte that leaves by the MIDI socket, if one does.
    pub(super) fn output(&mut self, port: u16, value: u8, now: Time, mixer: &mut Mixer) -> Option<u8> {
        self.catch_up(now, mixer);
        match port {
            MIX_CONTROL => self.mix_control = value,
            TIMER_CONTROL => self.adlib_command = value,
            TIMER_DATA => self.gf1.timers.write_data(value, now),
            LATCHES if self.register_bank == 0 => self.write_latch(value),
            REGISTER_BANK => self.register_bank = value & 7,
            MIDI_DATA => return Some(value),
            VOICE_SELECT => self.gf1.voice = value,
            REGISTER_SELECT => self.register = value,
            DATA_LOW => self.data_low = value,
            DATA_HIGH => {
                self.gf1.write(self.register, u16::from_le_bytes([self.data_low, value]));
                if self.next_tick == NEVER && self.gf1.is_busy() {
                    self.next_tick = now + TICK;
                }
            }
            DRAM => self.gf1.dram.poke(self.gf1.dram_address, value),
            _ => {}
        }
        None
    }

    fn write_latch(&mut self, value: u8) {
        if self.mix_control & LATCHES_IRQS != 0 {
            self.irq = chosen(&IRQS, value).unwrap_or(self.irq);
        } else if let Some(play) = chosen(&DMAS, value) {
            let record = chosen(&DMAS, value >> 3).filter(|_| value & SHARED == 0);
            self.channels = [play, record.unwrap_or(play)];
        }
    }

    pub(super) fn catch_up(&mut self, now: Time, mixer: &mut Mixer) {
        self.gf1.catch_up(now, mixer);
    }

    /// Does what has fallen due by `now`.
    pub(super) fn advance(&mut self, now: Time, dma: &mut Dma, pic: &mut Pic, memory: &mut Memory, mixer: &mut Mixer) {
        let mut interrupts = self.gf1.timers.advance(now);
        if self.next_tick <= now {
            self.catch_up(now, mixer);
            self.gf1.transfer(self.channels.map(usize::from), dma, memory);
            interrupts |= std::mem::take(&mut self.gf1.has_new_interrupt) && self.gf1.irq_status() != 0;
            self.next_tick = if self.gf1.is_busy() { now + TICK } else { NEVER };
        }
        if interrupts {
            pic.raise(self.irq);
        }
    }
}
