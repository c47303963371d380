//! The GF1, the UltraSound's synthesiser: its registers, and the frames that its voices make.
//!
//! It serves each active voice in turn, so the more of them there are, the lower its sample rate.

use jitdos_jit::Memory;

use super::dram::{Dram, Transfer};
use super::timers::Timers;
use super::voice::Voice;
use crate::clock::{MAX_BACKLOG, SECOND, Time};
use crate::devices::dma::Dma;
use crate::devices::sound::mixer::{Mixer, are_levels};

const VOICES: usize = 32;
const FEWEST_VOICES: u8 = 14;
/// Fourteen voices at 44,100 Hz.
const VOICES_A_SECOND: Time = 617_400;
/// The DMA transfers in one of the card's ticks.
const TRANSFERS_A_TICK: u32 = 1024;

/// A voice's register is read at this much above the number that it is written at.
const READ: u8 = 0x80;
const ACTIVE_VOICES: u8 = 0x0E;
const IRQ_SOURCE: u8 = 0x0F;
const DMA_CONTROL: u8 = 0x41;
const DMA_START: u8 = 0x42;
const DRAM_LOW: u8 = 0x43;
const DRAM_HIGH: u8 = 0x44;
const TIMER_CONTROL: u8 = 0x45;
const TIMER_1: u8 = 0x46;
const TIMER_2: u8 = 0x47;
const SAMPLING_RATE: u8 = 0x48;
const SAMPLING_CONTROL: u8 = 0x49;
const RESET: u8 = 0x4C;

/// In `RESET`. Its other two bits enable the DAC and interrupts, and demos get away with leaving them off.
const RUNNING: u8 = 0x01;
const AS_ULTRINIT_LEAVES_IT: u8 = 0x07;

// In `SAMPLING_CONTROL`.
const SAMPLING: u8 = 0x01;
const STEREO: u8 = 0x02;
const SAMPLING_IRQ_ENABLE: u8 = 0x20;
const SAMPLING_IRQ_PENDING: u8 = 0x40;
const SIGNED: u8 = 0x80;

// In the IRQ status.
const WAVE_IRQ: u8 = 0x20;
const RAMP_IRQ: u8 = 0x40;
const DMA_IRQ: u8 = 0x80;

pub(super) struct Gf1 {
    voices: [Voice; VOICES],
    active: u8,
    pub(super) voice: u8,
    pub(super) dram: Dram,
    pub(super) dram_address: u32,
    transfer: Transfer,
    pub(super) timers: Timers,
    sampling_rate: u8,
    sampling_control: u8,
    reset: u8,
    next_frame: Time,
    level: [i32; 2],
    /// Whether something has begun to interrupt since the line was last raised.
    pub(super) has_new_interrupt: bool,
}

jitdos_jit::record! {
    Gf1 {
        voices, active, voice, dram, dram_address, transfer, timers, sampling_rate, sampling_control, reset,
        next_frame, level, has_new_interrupt
    }
    check |it, _| (FEWEST_VOICES..=VOICES as u8).contains(&it.active) && are_levels(it.level),
    finish |it, now| it.next_frame = it.next_frame.clamp(now.time.saturating_sub(MAX_BACKLOG), now.time + SECOND)
}

impl Default for Gf1 {
    fn default() -> Self {
        Self {
            voices: [Voice::AT_REST; VOICES],
            active: FEWEST_VOICES,
            voice: 0,
            dram: Dram::default(),
            dram_address: 0,
            transfer: Transfer::default(),
            timers: Timers::default(),
            sampling_rate: 0,
            sampling_control: 0,
            reset: AS_ULTRINIT_LEAVES_IT,
            next_frame: 0,
            level: [0; 2],
            has_new_interrupt: false,
        }
    }
}

impl Gf1 {
    fn active_voices(&self) -> &[Voice] {
        &self.voices[..self.active.into()]
    }

    /// Whether it has anything to do as time passes, besides its timers.
    pub(super) fn is_busy(&self) -> bool {
        let is_transferring = self.transfer.is_running() || self.sampling_control & SAMPLING != 0;
        is_transferring || self.has_new_interrupt || self.active_voices().iter().any(Voice::is_running)
    }

    pub(super) fn irq_status(&self) -> u8 {
        let causes = [
            (WAVE_IRQ, self.active_voices().iter().any(|voice| voice.wave.is_interrupting())),
            (RAMP_IRQ, self.active_voices().iter().any(|voice| voice.ramp.is_interrupting())),
            (DMA_IRQ, self.transfer.is_interrupting || self.sampling_control & SAMPLING_IRQ_PENDING != 0),
        ];
        causes.into_iter().fold(self.timers.interrupts, |status, (bit, is_set)| status | (bit * u8::from(is_set)))
    }

    /// A register of eight bits is in the high byte.
    pub(super) fn read(&mut self, register: u8) -> u16 {
        let byte = match register {
            DMA_CONTROL => self.transfer.read_control(),
            DMA_START => return self.transfer.start(),
            DRAM_LOW => return self.dram_address as u16,
            DRAM_HIGH => (self.dram_address >> 16) as u8,
            TIMER_CONTROL => self.timers.control,
            SAMPLING_CONTROL => {
                let acknowledged = self.sampling_control & !SAMPLING_IRQ_PENDING;
                std::mem::replace(&mut self.sampling_control, acknowledged)
            }
            RESET => self.reset,
            _ => match register & !READ {
                register @ ..ACTIVE_VOICES => return self.voices[usize::from(self.voice) % VOICES].read(register),
                ACTIVE_VOICES => 0xC0 | (self.active - 1),
                IRQ_SOURCE => self.take_irq_source(),
                _ => 0,
            },
        };
        u16::from(byte) << 8
    }

    /// Whether reading a register changes it.
    pub(super) fn is_cleared_by_reading(register: u8) -> bool {
        matches!(register, DMA_CONTROL | SAMPLING_CONTROL) || register & !READ == IRQ_SOURCE
    }

    /// The first voice that is interrupting, with bit 7 clear for its oscillator and bit 6 clear for its ramp.
    fn take_irq_source(&mut self) -> u8 {
        for (number, voice) in (0..self.active).zip(&mut self.voices) {
            let causes = u8::from(voice.wave.acknowledge()) << 7 | u8::from(voice.ramp.acknowledge()) << 6;
            if causes != 0 {
                return (0xE0 | number) & !causes;
            }
        }
        0xE0
    }

    pub(super) fn write(&mut self, register: u8, value: u16) {
        let byte = (value >> 8) as u8;
        match register {
            ..ACTIVE_VOICES => self.voices[usize::from(self.voice) % VOICES].write(register, value),
            ACTIVE_VOICES => self.active = (byte % VOICES as u8 + 1).max(FEWEST_VOICES),
            DMA_CONTROL => self.transfer.set_control(byte),
            DMA_START => self.transfer.set_start(value),
            DRAM_LOW => self.dram_address = self.dram_address & !0xFFFF | u32::from(value),
            DRAM_HIGH => self.dram_address = self.dram_address & 0xFFFF | u32::from(byte) << 16,
            TIMER_CONTROL => self.timers.set_control(byte),
            TIMER_1 | TIMER_2 => self.timers.counts[usize::from(register - TIMER_1)] = byte,
            SAMPLING_RATE => self.sampling_rate = byte,
            SAMPLING_CONTROL => self.sampling_control = byte & !SAMPLING_IRQ_PENDING,
            RESET => self.set_reset(byte),
            _ => {}
        }
    }

    fn set_reset(&mut self, value: u8) {
        self.reset = value;
        if value & RUNNING == 0 {
            self.voices = [Voice::AT_REST; VOICES];
            self.active = FEWEST_VOICES;
            self.transfer = Transfer::default();
            self.timers = Timers::default();
            self.sampling_control = 0;
            self.has_new_interrupt = false;
        }
    }

    /// Makes the frames up to `now`.
    pub(super) fn catch_up(&mut self, now: Time, mixer: &mut Mixer) {
        let period = Time::from(self.active) * SECOND / VOICES_A_SECOND;
        while self.next_frame <= now {
            let voices = &mut self.voices[..self.active.into()];
            if mixer.is_heard() {
                let sounds = voices.iter().map(|voice| voice.sound(&self.dram));
                let sum = sounds.fold([0; 2], |sum, sound| [sum[0] + sound[0], sum[1] + sound[1]]);
                mixer.step(
                    &mut self.level,
                    sum.map(|side| side.clamp(i16::MIN.into(), i16::MAX.into())),
                    self.next_frame,
                );
            }
            if !voices.iter().any(Voice::is_running) {
                self.next_frame += ((now - self.next_frame) / period + 1) * period;
                return;
            }
            for voice in voices {
                self.has_new_interrupt |= voice.advance();
            }
            self.next_frame += period;
        }
    }

    /// Does a millisecond's worth of playing and recording by DMA. The inputs hear silence.
    pub(super) fn transfer(&mut self, [play, record]: [usize; 2], dma: &mut Dma, memory: &mut Memory) {
        self.has_new_interrupt |= self.transfer.run(TRANSFERS_A_TICK, play, &mut self.dram, dma, memory);
        let control = self.sampling_control;
        let Some(remaining) = dma.remaining(record).filter(|_| control & SAMPLING != 0) else { return };
        let frames = (VOICES_A_SECOND / 1000 / (Time::from(self.sampling_rate) + 2)) as u32;
        let count = frames << u8::from(control & STEREO != 0) >> u8::from(record >= 4);
        for _ in 0..remaining.min(count) {
            dma.store(record, if control & SIGNED != 0 { 0 } else { 0x8080 }, memory);
        }
        if remaining <= count {
            let interrupts = control & SAMPLING_IRQ_ENABLE != 0;
            self.sampling_control = control & !SAMPLING | (SAMPLING_IRQ_PENDING * u8::from(interrupts));
            self.has_new_interrupt |= interrupts;
        }
    }
}
