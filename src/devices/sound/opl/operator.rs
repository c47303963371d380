//! One of the OPL3's 36 operators: a phase, an envelope, and the logarithmic tables that turn them into a sample.

use std::f64::consts::PI;
use std::sync::LazyLock;

// An operator's registers, and their bits.
const CHARACTER: usize = 0x20;
const LEVEL: usize = 0x40;
const ATTACK_DECAY: usize = 0x60;
const SUSTAIN_RELEASE: usize = 0x80;
const WAVEFORM: usize = 0xE0;
const TREMOLO: u8 = 0x80;
const VIBRATO: u8 = 0x40;
const SUSTAINS: u8 = 0x20;
const SCALES_RATE: u8 = 0x10;

/// The envelope's attenuation has nine bits, of 3/16 dB each.
const SILENT: u16 = 511;
/// From this rate on an attack takes no time.
const FASTEST_RATE: u32 = 60;
/// Twice each frequency multiple.
const MULTIPLES: [u32; 16] = [1, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 20, 24, 24, 30, 30];
/// The attenuation of high notes in the top octave, by the top of the F-number, in steps of 3/4 dB.
const KEY_SCALE: [u32; 16] = [0, 32, 40, 45, 48, 51, 53, 55, 56, 58, 59, 60, 61, 62, 63, 64];

/// The chip's two ROMs. Logarithms are to base 2, with eight bits of fraction.
pub(super) struct Tables {
    /// Of a quarter of a sine.
    log_sine: [u16; 256],
    power: [u16; 256],
}

pub(super) static TABLES: LazyLock<Tables> = LazyLock::new(|| Tables {
    log_sine: std::array::from_fn(|step| {
        (-libm::log2(libm::sin((step as f64 + 0.5) * PI / 512.0)) * 256.0).round() as u16
    }),
    power: std::array::from_fn(|step| 2 * (libm::exp2((255 - step) as f64 / 256.0) * 1024.0).round() as u16),
});

/// What all operators share during one sample.
#[derive(Clone, Copy)]
pub(super) struct Tick<'a> {
    pub(super) registers: &'a [u8; 512],
    pub(super) tables: &'a Tables,
    pub(super) count: u32,
    /// An attenuation.
    pub(super) tremolo: u32,
    /// In quarters of the top three bits of an F-number.
    pub(super) vibrato: i32,
    /// The bits of a waveform's number that count.
    pub(super) waveforms: u8,
}

/// A channel's note.
#[derive(Clone, Copy)]
pub(super) struct Pitch {
    pub(super) number: u32,
    pub(super) block: u32,
    /// From 0 to 15: how much faster the envelope of so high a note can be.
    pub(super) key_rate: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Attack,
    Decay,
    Sustain,
    Release,
}

jitdos_jit::choice! { Stage { Attack, Decay, Sustain, Release } }

#[derive(Clone, Copy)]
pub(super) struct Operator {
    /// A whole wave is 2^19.
    phase: u32,
    stage: Stage,
    attenuation: u16,
    /// The last two samples, for feedback.
    outputs: [i16; 2],
}

jitdos_jit::record! { Operator { phase, stage, attenuation, outputs } check |it, _| it.attenuation <= SILENT }

impl Operator {
    pub(super) const AT_REST: Self = Self { phase: 0, stage: Stage::Release, attenuation: SILENT, outputs: [0; 2] };

    pub(super) fn is_silent(&self) -> bool {
        self.stage == Stage::Release && self.attenuation == SILENT
    }

    pub(super) fn set_key(&mut self, is_down: bool) {
        if !is_down {
            self.stage = Stage::Release;
        } else if self.stage == Stage::Release {
            self.stage = Stage::Attack;
            self.phase = 0;
        }
    }

    /// What its last samples add to its phase, at a depth from 0 to 7.
    pub(super) fn feedback(&self, depth: u8) -> i32 {
        if depth == 0 { 0 } else { (i32::from(self.outputs[0]) + i32::from(self.outputs[1])) >> (9 - depth) }
    }

    /// Moves on by a sample, and gives the phase that it had, of 1,024. `slot` is the offset of its registers.
    #[inline]
    pub(super) fn advance(&mut self, slot: usize, pitch: Pitch, tick: &Tick) -> i32 {
        let character = tick.registers[CHARACTER + slot];
        self.advance_envelope(
            slot,
            if character & SCALES_RATE != 0 { pitch.key_rate } else { pitch.key_rate >> 2 },
            tick,
        );
        let vibrato = if character & VIBRATO != 0 { (pitch.number >> 7) as i32 * tick.vibrato / 4 } else { 0 };
        let step =
            (pitch.number.wrapping_add_signed(vibrato) << pitch.block >> 1) * MULTIPLES[usize::from(character & 15)];
        let phase = self.phase >> 9 & 0x3FF;
        self.phase = self.phase.wrapping_add(step >> 1);
        phase as i32
    }

    #[inline]
    fn advance_envelope(&mut self, slot: usize, key_rate: u32, tick: &Tick) {
        let attack_decay = tick.registers[ATTACK_DECAY + slot];
        let sustain_release = tick.registers[SUSTAIN_RELEASE + slot];
        // The lowest sustain level is 93 dB, where the steps would make it 45.
        let sustain = u16::from(if sustain_release >= 0xF0 { 31 } else { sustain_release >> 4 }) << 4;
        if self.stage == Stage::Attack && self.attenuation == 0 {
            self.stage = Stage::Decay;
        }
        if self.stage == Stage::Decay && self.attenuation >= sustain {
            self.stage = Stage::Sustain;
        }
        let rate = match self.stage {
            Stage::Attack => attack_decay >> 4,
            Stage::Decay => attack_decay & 15,
            Stage::Sustain if tick.registers[CHARACTER + slot] & SUSTAINS != 0 => 0,
            Stage::Sustain | Stage::Release => sustain_release & 15,
        };
        if rate == 0 {
            return;
        }
        let rate = (4 * u32::from(rate) + key_rate).min(FASTEST_RATE);
        // Four rates up, it is twice as fast. This is the steps in 2^15 samples.
        let pace = (4 + rate % 4) << (rate / 4);
        let steps = (((tick.count.wrapping_mul(pace) & 0x7FFF) + pace) >> 15) as u16;
        self.attenuation = match self.stage {
            Stage::Attack if rate == FASTEST_RATE => 0,
            Stage::Attack => self.attenuation.saturating_sub(((self.attenuation + 1) * steps).div_ceil(8)),
            _ => (self.attenuation + steps).min(SILENT),
        };
    }

    /// Its sample at a phase, within ±4,084.
    #[inline]
    pub(super) fn sound(&mut self, slot: usize, phase: i32, pitch: Pitch, tick: &Tick) -> i32 {
        let level = tick.registers[LEVEL + slot];
        let key_scale = (4 * KEY_SCALE[(pitch.number >> 6 & 15) as usize]).saturating_sub(32 * (8 - pitch.block));
        let tremolo = if tick.registers[CHARACTER + slot] & TREMOLO != 0 { tick.tremolo } else { 0 };
        let quieter = 4 * u32::from(level & 0x3F) + (key_scale >> [8, 1, 2, 0][usize::from(level >> 6)]) + tremolo;
        let waveform = tick.registers[WAVEFORM + slot] & tick.waveforms;
        let sample = wave(waveform, phase as usize & 0x3FF, tick.tables).map_or(0, |(logarithm, sign)| {
            let logarithm = logarithm + 8 * (u32::from(self.attenuation) + quieter);
            sign * (i32::from(tick.tables.power[logarithm as usize & 0xFF]) >> (logarithm >> 8).min(15))
        });
        self.outputs = [sample as i16, self.outputs[0]];
        sample
    }

    /// The next sample, with its phase moved by `modulation`.
    #[inline]
    pub(super) fn next(&mut self, slot: usize, modulation: i32, pitch: Pitch, tick: &Tick) -> i32 {
        let phase = self.advance(slot, pitch, tick);
        self.sound(slot, phase + modulation, pitch, tick)
    }
}

/// The logarithm and the sign of a waveform, unless it is zero there.
#[inline]
fn wave(waveform: u8, phase: usize, tables: &Tables) -> Option<(u32, i32)> {
    let sine = |phase: usize| u32::from(tables.log_sine[if phase & 0x100 == 0 { phase } else { !phase } & 0xFF]);
    let sign = |phase: usize| if phase & 0x200 == 0 { 1 } else { -1 };
    let is_first_half = phase < 0x200;
    match waveform {
        0 => Some((sine(phase), sign(phase))),
        1 => is_first_half.then(|| (sine(phase), 1)),
        2 => Some((sine(phase), 1)),
        3 => (phase & 0x100 == 0).then(|| (sine(phase), 1)),
        4 => is_first_half.then(|| (sine(2 * phase), sign(2 * phase))),
        5 => is_first_half.then(|| (sine(2 * phase), 1)),
        6 => Some((0, sign(phase))),
        _ => Some((8 * (if is_first_half { phase } else { !phase } & 0x1FF) as u32, sign(phase))),
    }
}
