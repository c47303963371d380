//! The Tandy 1000's sound chip, a TI SN76496: three square waves and a noise, each with its own attenuator.

use super::mixer::{Mixer, are_levels};
use crate::clock::{MAX_BACKLOG, Time, is_sane};

/// Sixteen cycles of its 3.58 MHz clock, which is one step of its counters.
const STEP: Time = 4_470;
/// A shorter half wave is above hearing, and gives a steady level. Programs play samples by the attenuator then.
const SHORTEST_AUDIBLE: u16 = 6;
/// For each setting of an attenuator, in steps of 2 dB. The last is off.
const LEVELS: [i32; 16] = [6000, 4766, 3786, 3007, 2389, 1897, 1507, 1197, 951, 755, 600, 477, 379, 301, 239, 0];
const OFF: u8 = 15;
const NOISE: usize = 3;

/// In a byte that names a register.
const LATCH: u8 = 0x80;
const ATTENUATOR: u8 = 0x10;
/// In the noise's control.
const WHITE: u16 = 0x04;
const RATE: u16 = 0x03;
const SHIFT_REGISTER_TOP: u16 = 0x4000;

#[derive(Clone, Copy)]
struct Channel {
    /// The steps in half a wave, or the noise's control.
    period: u16,
    attenuation: u8,
    is_high: bool,
    next_edge: Time,
    level: [i32; 2],
}

jitdos_jit::record! {
    Channel { period, attenuation, is_high, next_edge, level }
    check |it, _| it.period < 0x400 && it.attenuation <= OFF && is_sane(it.next_edge) && are_levels(it.level),
    finish |it, now| it.next_edge = it.next_edge.max(now.time.saturating_sub(MAX_BACKLOG))
}

pub(super) struct Psg {
    channels: [Channel; 4],
    /// The last byte that named a register.
    latch: u8,
    shift_register: u16,
}

jitdos_jit::record! { Psg { channels, latch, shift_register } }

impl Default for Psg {
    fn default() -> Self {
        let channel = Channel { period: 0, attenuation: OFF, is_high: false, next_edge: 0, level: [0; 2] };
        Self { channels: [channel; 4], latch: 0, shift_register: SHIFT_REGISTER_TOP }
    }
}

impl Psg {
    pub(super) fn output(&mut self, value: u8, now: Time, mixer: &mut Mixer) {
        self.catch_up(now, mixer);
        if value & LATCH != 0 {
            self.latch = value;
        }
        let number = usize::from(self.latch >> 5 & 3);
        let channel = &mut self.channels[number];
        if channel.attenuation == OFF || channel.next_edge < now {
            channel.next_edge = now;
        }
        if self.latch & ATTENUATOR != 0 {
            channel.attenuation = value & 0x0F;
        } else if number == NOISE {
            channel.period = u16::from(value) & (WHITE | RATE);
            self.shift_register = SHIFT_REGISTER_TOP;
        } else if value & LATCH != 0 {
            channel.period = channel.period & !0x0F | u16::from(value & 0x0F);
        } else {
            channel.period = channel.period & 0x0F | u16::from(value & 0x3F) << 4;
        }
        self.sound(number, now, mixer);
    }

    /// Plays the edges up to `now`.
    pub(super) fn catch_up(&mut self, now: Time, mixer: &mut Mixer) {
        for number in 0..self.channels.len() {
            while mixer.is_heard() && self.oscillates(number) && self.channels[number].next_edge <= now {
                let time = self.channels[number].next_edge;
                self.channels[number].is_high =
                    if number == NOISE { self.shift() } else { !self.channels[number].is_high };
                self.channels[number].next_edge += Time::from(self.steps_between_edges(number)) * STEP;
                self.sound(number, time, mixer);
            }
        }
    }

    fn steps_between_edges(&self, number: usize) -> u16 {
        match (number, self.channels[number].period) {
            (NOISE, control) if control & RATE == RATE => 2 * self.steps_between_edges(NOISE - 1),
            (NOISE, control) => 32 << (control & RATE),
            (_, 0) => 0x400,
            (_, period) => period,
        }
    }

    fn oscillates(&self, number: usize) -> bool {
        let is_audible = number == NOISE || self.steps_between_edges(number) >= SHORTEST_AUDIBLE;
        is_audible && self.channels[number].attenuation != OFF
    }

    /// The noise's next bit.
    fn shift(&mut self) -> bool {
        let bits = self.shift_register;
        let feedback = if self.channels[NOISE].period & WHITE != 0 { bits ^ bits >> 1 } else { bits };
        self.shift_register = bits >> 1 | ((feedback & 1) * SHIFT_REGISTER_TOP);
        bits & 1 != 0
    }

    fn sound(&mut self, number: usize, time: Time, mixer: &mut Mixer) {
        let oscillates = self.oscillates(number);
        let channel = &mut self.channels[number];
        let full = LEVELS[usize::from(channel.attenuation)];
        let level = if oscillates { full * i32::from(channel.is_high) } else { full / 2 };
        mixer.step(&mut channel.level, [level; 2], time);
    }
}
