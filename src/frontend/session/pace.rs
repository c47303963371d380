//! Keeps the PC's time in step with the wall clock.
//!
//! At `--speed max` the machine follows the clock that it is given here. At a fixed speed its time comes from its
//! instructions alone, and all that the wall clock decides is when to sleep.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::clock::{MILLISECOND, Time};
use crate::frontend::options::{MAX_CYCLES, Speed};
use crate::machine;

/// The PC's time between two looks at the outside world, when somebody is watching.
const SLICE: Time = 5 * MILLISECOND;
/// The same when nobody is.
const UNWATCHED_SLICE: Time = 20 * MILLISECOND;
/// The most instructions in a slice at a fixed speed, so that one far beyond the host's still answers.
const SLICE_CYCLES: u64 = 2_000_000;
/// A PC that is further behind than this gives the time up, and does not rush to make it good.
const MAX_LAG: Time = 100 * MILLISECOND;
/// The speeds that the hotkeys step through in each power of ten.
const STEPS: [u32; 6] = [10, 15, 20, 30, 50, 70];
/// The slowest of those speeds, and the fastest before `max`, in instructions a millisecond.
const HOTKEY_RANGE: std::ops::RangeInclusive<u32> = 10..=500_000;

/// Real time since the PC was switched on, less the pauses.
#[derive(Clone)]
struct RealClock {
    epoch: Instant,
    /// Wraps, since the PC may also be ahead.
    lost: Arc<AtomicU64>,
}

impl RealClock {
    fn now(&self) -> Time {
        (self.epoch.elapsed().as_nanos() as Time).wrapping_sub(self.lost.load(Relaxed))
    }

    fn set(&self, now: Time) {
        self.lost.store((self.epoch.elapsed().as_nanos() as Time).wrapping_sub(now), Relaxed);
    }
}

pub(super) struct Pacer {
    speed: Speed,
    is_headless: bool,
    clock: RealClock,
}

impl Pacer {
    pub(super) fn new(speed: Speed, is_headless: bool) -> Self {
        Self { speed, is_headless, clock: RealClock { epoch: Instant::now(), lost: Arc::default() } }
    }

    pub(super) fn speed(&self) -> Speed {
        self.speed
    }

    /// The speed as the machine takes it.
    pub(super) fn for_machine(&self) -> machine::Speed {
        let clock = self.clock.clone();
        match self.speed {
            Speed::Max => machine::Speed::Max(Arc::new(move || clock.now())),
            Speed::Cycles(cycles) => machine::Speed::Fixed(cycles),
        }
    }

    /// Goes on from the PC's time `now`, after a start or a pause.
    pub(super) fn resume(&self, now: Time) {
        self.clock.set(now);
    }

    /// Whether the PC's time runs free of the wall clock.
    pub(super) fn is_free(&self) -> bool {
        self.is_headless && self.speed != Speed::Max
    }

    /// The end of the slice that starts at `now`.
    pub(super) fn slice_end(&self, now: Time) -> Time {
        let length = if self.is_headless { UNWATCHED_SLICE } else { SLICE };
        match self.speed {
            Speed::Max => now.max(self.clock.now()) + length,
            Speed::Cycles(cycles) => now + length.min(SLICE_CYCLES * MILLISECOND / u64::from(cycles)),
        }
    }

    /// How long to sleep before the slice that starts at `now`.
    pub(super) fn lead(&self, now: Time) -> Duration {
        if self.is_free() || self.speed == Speed::Max {
            return Duration::ZERO;
        }
        let real = self.clock.now();
        if real > now + MAX_LAG {
            self.clock.set(now + MAX_LAG);
        }
        Duration::from_nanos(now.saturating_sub(real))
    }

    /// One step down. From `max` that is a step below the `measured` instructions a millisecond.
    pub(super) fn slower(&mut self, measured: f64) {
        let current =
            if let Speed::Cycles(cycles) = self.speed { cycles } else { measured.min(MAX_CYCLES.into()) as u32 };
        // A program that mostly waits says little about the speed that it needs.
        let floor = if self.speed == Speed::Max { crate::frontend::options::CYCLES_486 } else { 0 };
        let below = hotkey_speeds().filter(|&cycles| cycles < current.max(floor)).max();
        self.speed = Speed::Cycles(below.unwrap_or(current));
    }

    pub(super) fn faster(&mut self) {
        if let Speed::Cycles(current) = self.speed {
            self.speed = hotkey_speeds().find(|&cycles| cycles > current).map_or(Speed::Max, Speed::Cycles);
        }
    }
}

fn hotkey_speeds() -> impl Iterator<Item = u32> {
    (0..5).flat_map(|power| STEPS.map(|step| step * 10u32.pow(power))).filter(|cycles| HOTKEY_RANGE.contains(cycles))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hotkeys_step_from_max_down_to_a_floor_and_back() {
        let mut pacer = Pacer::new(Speed::Max, false);
        pacer.slower(180_000.0);
        assert_eq!(pacer.speed(), Speed::Cycles(150_000));
        (0..100).for_each(|_| pacer.slower(0.0));
        assert_eq!(pacer.speed(), Speed::Cycles(10));
        (0..100).for_each(|_| pacer.faster());
        assert_eq!(pacer.speed(), Speed::Max);
    }
}
