//! Sums the sound devices into stereo frames.
//!
//! Sums are of integers, so the result does not depend on the order in which devices catch up or on when frames are
//! taken. A device that only has a level (the speaker, a DAC) gives its steps, which are band-limited here.

use std::collections::VecDeque;
use std::f64::consts::PI;
use std::sync::LazyLock;

use jitdos_jit::state::Now;

use super::tone::{Filter, Tone};
use super::{SAMPLE_RATE, Sound};
use crate::clock::{MAX_BACKLOG, SECOND, Time};

/// A step is spread over this many frames.
const TAPS: usize = 16;
/// A step's time is kept to this fraction of a frame.
const PHASES: usize = 128;
/// The sum of a step's taps.
const UNIT: i64 = 1 << 15;
/// The highest frequency that a step keeps, as a share of the sample rate.
const CUTOFF: f64 = 0.36;
/// A level decays by one part in this many each frame, as through a capacitor: a high-pass at 15 Hz.
const DECAY: i64 = 512;
/// The loudest sum that reaches the tone controls.
pub(super) const HEADROOM: i64 = 1 << 20;

/// For each phase, a Blackman-windowed sinc.
static KERNEL: LazyLock<Vec<[i64; TAPS]>> = LazyLock::new(|| (0..PHASES).map(kernel_row).collect());

fn kernel_row(phase: usize) -> [i64; TAPS] {
    let shape: [f64; TAPS] = std::array::from_fn(|tap| {
        let x = tap as f64 + 1.0 - (TAPS / 2) as f64 - (phase as f64 + 0.5) / PHASES as f64;
        let angle = 2.0 * PI * x / TAPS as f64;
        libm::sin(2.0 * PI * CUTOFF * x) / x * (0.42 + 0.5 * libm::cos(angle) + 0.08 * libm::cos(2.0 * angle))
    });
    let total: f64 = shape.iter().sum();
    let mut row = shape.map(|tap| (tap / total * UNIT as f64).round() as i64);
    row[TAPS / 2] += UNIT - row.iter().sum::<i64>();
    row
}

/// The number of the frame that `time` falls in.
pub(super) fn frame_at(time: Time) -> u64 {
    place_of(time).0
}

/// The frame that `time` falls in, and the phase within it.
fn place_of(time: Time) -> (u64, usize) {
    let rate = u64::from(SAMPLE_RATE);
    let within_second = time % SECOND * rate * PHASES as u64 / SECOND;
    (time / SECOND * rate + within_second / PHASES as u64, within_second as usize % PHASES)
}

/// The oldest frame that a state keeps. Sound that nobody has taken for longer is dropped.
pub(super) fn oldest_frame(now: Now) -> u64 {
    frame_at(now.time.saturating_sub(MAX_BACKLOG))
}

/// Whether a device could be at these levels.
pub(super) fn are_levels(sides: [i32; 2]) -> bool {
    sides.into_iter().all(|level| i64::from(level).abs() <= HEADROOM)
}

/// A factor for each side.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Gain(pub(super) [i32; 2]);

jitdos_jit::wrapper! { Gain check |it, _| it.iter().all(|side| (0..=16 * Self::UNIT).contains(side)) }

impl Gain {
    /// The factor that changes nothing.
    pub(super) const UNIT: i32 = 1 << 16;
    pub(super) const FULL: Self = Self([Self::UNIT; 2]);

    pub(super) fn apply(self, frame: [i32; 2]) -> [i32; 2] {
        [0, 1].map(|side| (i64::from(frame[side]) * i64::from(self.0[side]) / i64::from(Self::UNIT)) as i32)
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    steps: [i64; 2],
    samples: [i32; 2],
    tone: Option<Tone>,
}

pub(super) struct Mixer {
    is_heard: bool,
    /// The frames from `first` on. It is empty in silence.
    slots: VecDeque<Slot>,
    first: u64,
    /// The sum of all steps before `first`, decayed.
    level: [i64; 2],
    filter: Filter,
}

jitdos_jit::record! {
    Mixer { slots via slots, first, level, filter }
    except { is_heard: false }
    check |it, now| it.first <= frame_at(now.time + SECOND)
        && it.level.iter().all(|level| level.unsigned_abs() < 1 << 62),
    finish |it, now| it.forget_before(oldest_frame(now))
}

impl Mixer {
    pub(super) fn new(is_heard: bool) -> Self {
        Self { is_heard, slots: VecDeque::new(), first: 0, level: [0; 2], filter: Filter::with(Tone::FLAT) }
    }

    fn forget_before(&mut self, frame: u64) {
        if self.first < frame {
            self.slots.drain(..(frame - self.first).min(self.slots.len() as u64) as usize);
            self.first = frame;
        }
    }

    /// Says whether anyone listens to a mixer that has been loaded.
    pub(super) fn set_heard(&mut self, is_heard: bool) {
        if !is_heard {
            (self.slots, self.level) = Default::default();
            self.filter = Filter::with(self.filter.tone);
        }
        self.is_heard = is_heard;
    }

    /// Whether anyone takes the frames. If not, devices need not make any.
    pub(super) fn is_heard(&self) -> bool {
        self.is_heard
    }

    /// The first frame that has not been taken.
    pub(super) fn first_frame(&self) -> u64 {
        self.first
    }

    /// Moves a device's `level` to `to`, at `time`.
    pub(super) fn step(&mut self, level: &mut [i32; 2], to: [i32; 2], time: Time) {
        let from = std::mem::replace(level, to);
        if !self.is_heard || from == to {
            return;
        }
        let (frame, phase) = place_of(time);
        for (slot, tap) in self.slots_from(frame, TAPS).zip(&KERNEL[phase]) {
            for side in 0..2 {
                slot.steps[side] += i64::from(to[side] - from[side]) * tap;
            }
        }
    }

    /// Adds a synthesiser's frame.
    pub(super) fn add(&mut self, frame: u64, sample: [i32; 2]) {
        if sample != [0; 2] {
            for slot in self.slots_from(frame, 1) {
                slot.samples = [slot.samples[0] + sample[0], slot.samples[1] + sample[1]];
            }
        }
    }

    /// Sets the bass and treble from `time` on.
    pub(super) fn set_tone(&mut self, tone: Tone, time: Time) {
        if self.is_heard {
            self.slots_from(frame_at(time), 1).for_each(|slot| slot.tone = Some(tone));
        }
    }

    /// Takes the frames before `end`, unless they are all silent. Every device must have caught up with them.
    pub(super) fn take(&mut self, end: u64) -> Option<Sound> {
        let start = std::mem::replace(&mut self.first, end);
        if self.slots.is_empty() && self.level == [0; 2] && self.filter.is_at_rest() {
            return None;
        }
        let frames: Vec<_> = (start..end).map(|_| self.next_frame()).collect();
        frames.iter().any(|&frame| frame != [0; 2]).then_some(Sound { start, frames })
    }

    fn next_frame(&mut self) -> [i16; 2] {
        let slot = self.slots.pop_front().unwrap_or_default();
        self.filter.tone = slot.tone.unwrap_or(self.filter.tone);
        let sum = std::array::from_fn(|side| {
            let level = self.level[side] + slot.steps[side];
            self.level[side] = if level.abs() < UNIT { 0 } else { level - level / DECAY };
            (level / UNIT + i64::from(slot.samples[side])).clamp(-HEADROOM, HEADROOM) as i32
        });
        self.filter.apply(sum).map(|sample| sample.clamp(i16::MIN.into(), i16::MAX.into()) as i16)
    }

    fn slots_from(&mut self, frame: u64, count: usize) -> impl Iterator<Item = &mut Slot> {
        let start = frame.saturating_sub(self.first) as usize;
        if self.slots.len() < start + count {
            self.slots.resize(start + count, Slot::default());
        }
        self.slots.range_mut(start..start + count)
    }
}

/// The slots of a state: four numbers for each, and then the changes of tone with their indices.
mod slots {
    use std::collections::VecDeque;

    use jitdos_jit::state::{Damage, Item, State, Writer};

    use super::{Slot, Tone};

    const MOST_STEPS: u64 = 1 << 48;
    const MOST_SAMPLES: u64 = 1 << 28;

    pub(super) fn save(slots: &VecDeque<Slot>, out: &mut Writer) {
        let numbers = |slot: &Slot| [slot.steps[0], slot.steps[1], slot.samples[0].into(), slot.samples[1].into()];
        let tones = slots.iter().enumerate().filter_map(|(index, slot)| Some((index, slot.tone?)));
        (slots.iter().flat_map(numbers).collect::<Vec<_>>(), tones.collect::<Vec<_>>()).save(out);
    }

    pub(super) fn load(item: Item) -> Result<VecDeque<Slot>, Damage> {
        let (numbers, tones): (Vec<i64>, Vec<(usize, Tone)>) = State::load(item)?;
        let mut limits = numbers.iter().zip([MOST_STEPS, MOST_STEPS, MOST_SAMPLES, MOST_SAMPLES].into_iter().cycle());
        Damage::unless(limits.all(|(number, most)| number.unsigned_abs() <= most))?;
        let slot = |&[a, b, c, d]: &[i64; 4]| Slot { steps: [a, b], samples: [c as i32, d as i32], tone: None };
        let mut slots: VecDeque<Slot> = numbers.as_chunks().0.iter().map(slot).collect();
        for (index, tone) in tones {
            slots.get_mut(index).ok_or_else(Damage::impossible)?.tone = Some(tone);
        }
        Ok(slots)
    }
}
