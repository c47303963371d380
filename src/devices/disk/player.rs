//! A CD drive's playing of audio, which MSCDEX and ATAPI both command.
//!
//! Where it has got to follows from the time. The sound is made only when it is taken, from a list of the stretches that
//! have been played since, so it does not depend on how the run is cut into slices.

use std::io;
use std::ops::Range;

use super::disc::{Disc, RAW_SECTOR};
use crate::clock::{SECOND, Time};
use crate::devices::sound::SAMPLE_RATE;

const CD_RATE: u64 = 44_100;
/// Stereo samples in a sector.
const SAMPLES: u64 = RAW_SECTOR as u64 / 4;
/// So many stretches are kept for a listener who has not taken them.
const MAX_STRETCHES: usize = 64;
/// No sample of any disc has a higher number.
const LAST_SAMPLE: u64 = 1 << 40;

/// Samples that are played without a break, from a moment on.
#[derive(Clone, Default)]
struct Stretch {
    since: Time,
    samples: Range<u64>,
    volume: [u8; 2],
}

jitdos_jit::record! {
    Stretch { since, samples, volume }
    check |it, now| it.samples.start <= it.samples.end && it.samples.end < LAST_SAMPLE && it.since <= now.time + SECOND
}

fn count_at(time: Time, rate: u64) -> u64 {
    (u128::from(time) * u128::from(rate) / u128::from(SECOND)) as u64
}

impl Stretch {
    fn sample_at(&self, now: Time) -> u64 {
        (self.samples.start + count_at(now.saturating_sub(self.since), CD_RATE)).min(self.samples.end)
    }

    /// Gives `add` each of the mixer's `frames` that it sounds in.
    fn sound(&self, disc: &Disc, frames: Range<u64>, add: &mut dyn FnMut(u64, [i32; 2])) -> io::Result<()> {
        let first = count_at(self.since, SAMPLE_RATE.into());
        let rate = u64::from(SAMPLE_RATE);
        let end = first + (self.samples.end - self.samples.start) * rate / CD_RATE;
        let frames = frames.start.max(first)..frames.end.min(end);
        if frames.is_empty() {
            return Ok(());
        }
        // A frame lies between two samples, and takes one more on each side.
        let place = |frame: u64| self.samples.start * rate + (frame - first) * CD_RATE;
        let sectors =
            (place(frames.start) / rate).saturating_sub(1) / SAMPLES..=(place(frames.end) / rate + 2) / SAMPLES;
        let base = sectors.start() * SAMPLES;
        let mut bytes = Vec::new();
        for sector in sectors {
            bytes.extend(if disc.has_audio(sector, 1) { disc.read_raw(sector)? } else { [0; RAW_SECTOR] });
        }
        let samples: &[[u8; 2]] = bytes.as_chunks().0;
        for frame in frames {
            let index = (place(frame) / rate - base) as usize;
            let fraction = (place(frame) % rate * 4096 / rate) as i64;
            let side = |side: usize| {
                let near = [index.saturating_sub(1), index, index + 1, index + 2];
                let level = interpolate(near.map(|at| i16::from_le_bytes(samples[2 * at + side]).into()), fraction);
                // Half of the range is left for the other devices.
                (level * i64::from(self.volume[side]) / 510) as i32
            };
            add(frame, [side(0), side(1)]);
        }
        Ok(())
    }
}

/// A Catmull-Rom spline between the middle two, at `t` 4,096ths of the way.
fn interpolate([a, b, c, d]: [i64; 4], t: i64) -> i64 {
    let cubic = (3 * (b - c) + d - a) * t / 4096;
    let square = (2 * a - 5 * b + 4 * c - d + cubic) * t / 4096;
    b + (c - a + square) * t / 8192
}

#[derive(Clone)]
pub(crate) struct Player {
    /// The last is the present one.
    stretches: Vec<Stretch>,
    /// The sectors that it was last asked to play.
    pub(crate) asked: Range<u64>,
    pub(crate) is_paused: bool,
    pub(crate) volume: [u8; 2],
}

jitdos_jit::record! {
    Player { stretches, asked, is_paused, volume }
    check |it, _| it.stretches.len() <= MAX_STRETCHES && it.asked.start.max(it.asked.end) < LAST_SAMPLE / SAMPLES
}

impl Default for Player {
    fn default() -> Self {
        Self { stretches: Vec::new(), asked: 0..0, is_paused: false, volume: [0xFF; 2] }
    }
}

impl Player {
    fn sample_at(&self, now: Time) -> u64 {
        self.stretches.last().map_or(0, |last| last.sample_at(now))
    }

    /// The sector under the head.
    pub(crate) fn position(&self, now: Time) -> u64 {
        self.sample_at(now) / SAMPLES
    }

    pub(crate) fn is_playing(&self, now: Time) -> bool {
        self.stretches.last().is_some_and(|last| last.sample_at(now) < last.samples.end)
    }

    /// Ends the present stretch, and starts another.
    fn turn_to(&mut self, samples: Range<u64>, now: Time) {
        let end = self.sample_at(now);
        if let Some(last) = self.stretches.last_mut() {
            last.samples.end = end;
        }
        if self.stretches.len() == MAX_STRETCHES {
            self.stretches.remove(0);
        }
        self.stretches.push(Stretch {
            since: now,
            samples: samples.start..samples.end.max(samples.start),
            volume: self.volume,
        });
    }

    pub(crate) fn play(&mut self, sectors: Range<u64>, now: Time) {
        self.turn_to(sectors.start * SAMPLES..sectors.end * SAMPLES, now);
        self.asked = sectors;
        self.is_paused = false;
    }

    /// Moves the head, which ends any playing.
    pub(crate) fn seek(&mut self, sector: u64, now: Time) {
        self.play(sector..sector, now);
        self.asked = 0..0;
    }

    pub(crate) fn stop(&mut self, now: Time) {
        self.seek(self.position(now), now);
    }

    pub(crate) fn pause(&mut self, now: Time) {
        self.is_paused |= self.is_playing(now);
        self.turn_to(self.sample_at(now)..0, now);
    }

    /// Says whether there was anything to go on with.
    pub(crate) fn resume(&mut self, now: Time) -> bool {
        if std::mem::take(&mut self.is_paused) {
            self.turn_to(self.sample_at(now)..self.asked.end * SAMPLES, now);
        }
        self.is_playing(now)
    }

    pub(crate) fn set_volume(&mut self, volume: [u8; 2], now: Time) {
        self.volume = volume;
        if self.is_playing(now) {
            self.turn_to(self.sample_at(now)..self.asked.end * SAMPLES, now);
        }
    }

    /// Gives `add` the sound of the mixer's `frames`, which reach up to the present.
    pub(crate) fn sound(
        &mut self,
        disc: &Disc,
        frames: Range<u64>,
        add: &mut dyn FnMut(u64, [i32; 2]),
    ) -> io::Result<()> {
        let result = self.stretches.iter().try_for_each(|stretch| stretch.sound(disc, frames.clone(), add));
        self.stretches.drain(..self.stretches.len().saturating_sub(1));
        result
    }
}
