//! Sound on its way from the machine to the device, whose clocks differ.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::devices::sound::SAMPLE_RATE;

const SILENCE: [i16; 2] = [0, 0];
/// The frames kept in hand, which carry the sound over the host's short stalls.
const LATENCY: usize = SAMPLE_RATE as usize * 60 / 1000;
/// Beyond this the sound is plainly late, and the oldest is dropped.
const BACKLOG: usize = LATENCY * 5;

#[derive(Clone, Default)]
pub(super) struct Queue(Arc<Mutex<Frames>>);

impl Queue {
    pub(super) fn lock(&self) -> MutexGuard<'_, Frames> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sound between the machine and the device.
#[derive(Default)]
pub(super) struct Frames {
    frames: VecDeque<[i16; 2]>,
    /// The machine's number for the frame after the last one here.
    pub(super) end: u64,
    /// The last frame played.
    level: [i16; 2],
}

impl Frames {
    pub(super) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub(super) fn push(&mut self, start: u64, frames: &[[i16; 2]]) {
        let gap =
            if self.frames.is_empty() { LATENCY } else { start.saturating_sub(self.end).min(BACKLOG as u64) as usize };
        self.frames.extend(std::iter::repeat_n(SILENCE, gap).chain(frames.iter().copied()));
        self.end = start + frames.len() as u64;
        if self.frames.len() > BACKLOG {
            self.frames.drain(..self.frames.len() - LATENCY);
        }
    }

    #[cfg_attr(not(has_sound_device), allow(dead_code, reason = "only a device plays"))]
    pub(super) fn pull(&mut self, out: &mut [[i16; 2]]) {
        // The device's clock drifts from the host's. One frame more or less in a period makes up for that unheard.
        if self.frames.len() > LATENCY * 2 {
            self.frames.pop_front();
        } else if (out.len()..LATENCY / 2).contains(&self.frames.len()) {
            self.frames.push_front(self.level);
        }
        for frame in out {
            // Running dry fades out, since a jump to zero would click.
            self.level = self.frames.pop_front().unwrap_or(self.level.map(|side| (i32::from(side) * 63 / 64) as i16));
            *frame = self.level;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: usize = 480;

    #[test]
    fn a_tone_stays_unbroken_when_the_clocks_drift_apart() {
        for made_in_ten_periods in [PERIOD * 10 - 3, PERIOD * 10 + 3] {
            let mut queue = Frames::default();
            let mut played = Vec::new();
            for period in 0..30_000 {
                let due = (period + 1) * made_in_ten_periods / 10;
                queue.push(queue.end, &vec![[1000; 2]; due - queue.end as usize]);
                let mut out = [SILENCE; PERIOD];
                queue.pull(&mut out);
                played.extend(out.iter().map(|frame| frame[0]).min());
                assert!(queue.frames.len() < LATENCY * 3);
            }
            assert!(played[10..].iter().all(|&level| level == 1000));
        }
    }

    #[test]
    fn a_gap_between_two_clicks_keeps_its_length() {
        let mut queue = Frames::default();
        queue.push(5000, &[[1; 2]]);
        queue.push(5100, &[[2; 2]]);
        let place = |level| queue.frames.iter().position(|frame| frame[0] == level);
        assert_eq!((place(1), place(2)), (Some(LATENCY), Some(LATENCY + 100)));
    }

    #[test]
    fn sound_that_nobody_plays_does_not_pile_up() {
        let mut queue = Frames::default();
        (0..1000).for_each(|_| queue.push(queue.end, &[[1; 2]; PERIOD]));
        assert!(queue.frames.len() <= BACKLOG);
    }
}
