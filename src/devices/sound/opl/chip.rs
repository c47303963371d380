//! The YMF262's synthesis: 18 channels of two operators, which can pair up or play drums, at the chip's own rate.

use super::operator::{Operator, Pitch, TABLES, Tick};
use crate::devices::sound::SAMPLE_RATE;

/// 14.318 MHz over 288.
pub(in crate::devices::sound) const CHIP_RATE: u32 = 49_716;
pub(in crate::devices::sound) const CHANNELS: usize = 18;

const KEYBOARD_SPLIT: usize = 0x08;
pub(in crate::devices::sound) const NUMBER_LOW: usize = 0xA0;
pub(in crate::devices::sound) const KEY_BLOCK: usize = 0xB0;
const RHYTHM: usize = 0xBD;
pub(in crate::devices::sound) const CONNECTION: usize = 0xC0;
const PAIRS: usize = 0x104;
pub(in crate::devices::sound) const OPL3_ENABLE: usize = 0x105;

const NOTE_SELECT: u8 = 0x40;
pub(in crate::devices::sound) const KEY_ON: u8 = 0x20;
const DEEP_TREMOLO: u8 = 0x80;
const DEEP_VIBRATO: u8 = 0x40;
const DRUMS_ON: u8 = 0x20;
/// In `CONNECTION`: both operators are heard, and the first does not modulate the second.
const ADDITIVE: u8 = 0x01;
pub(in crate::devices::sound) const SIDES: [u8; 2] = [0x10, 0x20];
/// The bits of `RHYTHM` that key the operators of channels 6 to 8: bass drum, hi-hat and snare, tom-tom and cymbal.
const DRUM_KEYS: [[u8; 2]; 3] = [[0x10, 0x10], [0x01, 0x08], [0x04, 0x02]];
const TREMOLO_STEPS: u32 = 210;
/// In samples. The tremolo, the vibrato and the envelopes' patterns all repeat within it.
const LONG_PERIOD: u32 = TREMOLO_STEPS << 15;

pub(in crate::devices::sound) struct Chip {
    registers: [u8; 512],
    operators: [[Operator; 2]; CHANNELS],
    count: u32,
    noise: u32,
    /// The last four samples, and how far the next frame is past the second, in parts of [`SAMPLE_RATE`].
    recent: [[i16; 2]; 4],
    fraction: u32,
}

jitdos_jit::record! {
    Chip { registers, operators, count, noise, recent, fraction }
    check |it, _| it.count < LONG_PERIOD && it.fraction < SAMPLE_RATE
}

impl Default for Chip {
    fn default() -> Self {
        let operators = [[Operator::AT_REST; 2]; CHANNELS];
        Self { registers: [0; 512], operators, count: 0, noise: 1, recent: [[0; 2]; 4], fraction: 0 }
    }
}

/// The offset of a channel's own registers.
pub(in crate::devices::sound) fn offset(channel: usize) -> usize {
    channel / 9 * 0x100 + channel % 9
}

/// The offsets of its two operators' registers.
pub(in crate::devices::sound) fn slots(channel: usize) -> [usize; 2] {
    let first = channel / 9 * 0x100 + channel % 9 / 3 * 8 + channel % 3;
    [first, first + 3]
}

/// How the chip's registers join and tune its channels.
#[derive(Clone, Copy)]
struct Wiring<'a>(&'a [u8; 512]);

impl Wiring<'_> {
    fn is_opl3(self) -> bool {
        self.0[OPL3_ENABLE] & 1 != 0
    }

    /// The first of the two channels that make a voice of four operators, if this is one of them.
    fn pair_of(self, channel: usize) -> Option<usize> {
        let is_paired = self.is_opl3() && channel % 9 < 6 && self.0[PAIRS] >> (channel / 9 * 3 + channel % 3) & 1 != 0;
        is_paired.then_some(channel / 9 * 9 + channel % 3)
    }

    fn is_drum(self, channel: usize) -> bool {
        self.0[RHYTHM] & DRUMS_ON != 0 && (6..9).contains(&channel)
    }

    fn connection(self, channel: usize) -> u8 {
        self.0[CONNECTION + offset(channel)]
    }

    fn pitch(self, channel: usize) -> Pitch {
        let high = u32::from(self.0[KEY_BLOCK + offset(channel)]);
        let number = u32::from(self.0[NUMBER_LOW + offset(channel)]) | (high & 3) << 8;
        let block = high >> 2 & 7;
        let split = if self.0[KEYBOARD_SPLIT] & NOTE_SELECT == 0 { 9 } else { 8 };
        Pitch { number, block, key_rate: 2 * block + (number >> split & 1) }
    }
}

impl Chip {
    pub(super) fn is_opl3(&self) -> bool {
        Wiring(&self.registers).is_opl3()
    }

    pub(in crate::devices::sound) fn write(&mut self, register: u16, value: u8) {
        let register = usize::from(register);
        self.registers[register] = value;
        if register & 0xF0 != KEY_BLOCK && !matches!(register, PAIRS | OPL3_ENABLE) {
            return;
        }
        let wiring = Wiring(&self.registers);
        for (channel, operators) in self.operators.iter_mut().enumerate() {
            let is_down = wiring.0[KEY_BLOCK + offset(wiring.pair_of(channel).unwrap_or(channel))] & KEY_ON != 0;
            let drums = if wiring.is_drum(channel) { DRUM_KEYS[channel - 6] } else { [0; 2] };
            for (operator, drum) in operators.iter_mut().zip(drums) {
                operator.set_key(is_down || wiring.0[RHYTHM] & drum != 0);
            }
        }
    }

    /// Whether it will make nothing but silence until it is written to.
    pub(in crate::devices::sound) fn is_silent(&self) -> bool {
        self.recent == [[0; 2]; 4] && self.operators.as_flattened().iter().all(Operator::is_silent)
    }

    /// The next frame at [`SAMPLE_RATE`], on a Catmull-Rom curve through the chip's samples.
    pub(in crate::devices::sound) fn next_frame(&mut self) -> [i32; 2] {
        self.fraction += CHIP_RATE;
        while let Some(rest) = self.fraction.checked_sub(SAMPLE_RATE) {
            let sample = self.next_sample().map(|side| side.clamp(i16::MIN.into(), i16::MAX.into()) as i16);
            self.fraction = rest;
            self.recent = [self.recent[1], self.recent[2], self.recent[3], sample];
        }
        let part = |of: i64| of * i64::from(self.fraction) / i64::from(SAMPLE_RATE);
        [0, 1].map(|side| {
            let [a, b, c, d] = self.recent.map(|sample| i64::from(sample[side]));
            (b + part(c - a + part(2 * a - 5 * b + 4 * c - d + part(3 * (b - c) + d - a))) / 2) as i32
        })
    }

    fn next_sample(&mut self) -> [i32; 2] {
        self.count = (self.count + 1) % LONG_PERIOD;
        self.noise = self.noise >> 1 | ((self.noise >> 14 ^ self.noise) & 1) << 22;
        let wiring = Wiring(&self.registers);
        let rhythm = self.registers[RHYTHM];
        let step = (self.count >> 6) % TREMOLO_STEPS;
        let tick = &Tick {
            registers: &self.registers,
            tables: &TABLES,
            count: self.count,
            tremolo: step.min(TREMOLO_STEPS - step) >> if rhythm & DEEP_TREMOLO != 0 { 2 } else { 4 },
            vibrato: [0, 1, 2, 1, 0, -1, -2, -1][(self.count >> 10 & 7) as usize]
                << u8::from(rhythm & DEEP_VIBRATO != 0),
            waveforms: if wiring.is_opl3() { 7 } else { 3 },
        };
        let operators = &mut self.operators;
        let mut sum = [0; 2];
        let mut add = |channel: usize, sample: i32| {
            for (sum, side) in sum.iter_mut().zip(SIDES) {
                *sum += if !wiring.is_opl3() || wiring.connection(channel) & side != 0 { sample } else { 0 };
            }
        };
        for channel in 0..CHANNELS {
            let is_silent = |channel: usize| operators[channel][0].is_silent() && operators[channel][1].is_silent();
            match wiring.pair_of(channel) {
                Some(first) if first != channel || is_silent(first) && is_silent(first + 3) => {}
                Some(first) => {
                    let [own, second] = four_operators(operators, first, tick);
                    add(first, own);
                    add(first + 3, second);
                }
                None if wiring.is_drum(channel) && channel == 7 && !(is_silent(7) && is_silent(8)) => {
                    let [hat_and_snare, tom_and_cymbal] = drums(operators, self.noise as i32 & 1, tick);
                    add(7, 2 * hat_and_snare);
                    add(8, 2 * tom_and_cymbal);
                }
                None if is_silent(channel) || wiring.is_drum(channel) && channel > 6 => {}
                None => {
                    let [first, second] = two_operators(&mut operators[channel], channel, tick);
                    add(channel, if wiring.is_drum(channel) { 2 * second } else { first + second });
                }
            }
        }
        sum
    }
}

/// What is heard of each operator.
#[inline]
fn two_operators([first, second]: &mut [Operator; 2], channel: usize, tick: &Tick) -> [i32; 2] {
    let wiring = Wiring(tick.registers);
    let connection = wiring.connection(channel);
    let pitch = wiring.pitch(channel);
    let slots = slots(channel);
    let sample = first.next(slots[0], first.feedback(connection >> 1 & 7), pitch, tick);
    let (heard, modulation) = if connection & ADDITIVE != 0 { (sample, 0) } else { (0, sample) };
    [heard, second.next(slots[1], modulation, pitch, tick)]
}

/// What is heard through each of the two channels.
fn four_operators(operators: &mut [[Operator; 2]; CHANNELS], channel: usize, tick: &Tick) -> [i32; 2] {
    let wiring = Wiring(tick.registers);
    let other = channel + 3;
    let [first, second] = two_operators(&mut operators[channel], channel, tick);
    let [is_first_heard, is_split] = [channel, other].map(|channel| wiring.connection(channel) & ADDITIVE != 0);
    let pitch = wiring.pitch(channel);
    let slots = slots(other);
    let (second, modulation) = if is_split && !is_first_heard { (second, 0) } else { (0, second) };
    let third = operators[other][0].next(slots[0], modulation, pitch, tick);
    let (third, modulation) = if is_split && is_first_heard { (third, 0) } else { (0, third) };
    [first + second, third + operators[other][1].next(slots[1], modulation, pitch, tick)]
}

/// The drums of channels 7 and 8. All but the tom-tom take their phases from bits of two others, and from noise.
fn drums(operators: &mut [[Operator; 2]; CHANNELS], noise: i32, tick: &Tick) -> [i32; 2] {
    let wiring = Wiring(tick.registers);
    let [[hat, _], [tom, cymbal]] = [7, 8].map(|channel| {
        [0, 1].map(|index| operators[channel][index].advance(slots(channel)[index], wiring.pitch(channel), tick))
    });
    let metal = ((hat >> 2 ^ hat >> 7) | (hat >> 3 ^ cymbal >> 5) | (cymbal >> 3 ^ cymbal >> 5)) & 1;
    let snare = hat >> 8 & 1;
    let phases = [
        (7, [metal << 9 | if metal != noise { 0xD0 } else { 0x34 }, snare << 9 | (snare ^ noise) << 8]),
        (8, [tom, metal << 9 | 0x80]),
    ];
    phases.map(|(channel, phases)| {
        let mut sound = |index: usize| {
            operators[channel][index].sound(slots(channel)[index], phases[index], wiring.pitch(channel), tick)
        };
        sound(0) + sound(1)
    })
}
