//! Keeps the PC's time in step with the wall clock.
//!
//! Flat out, the machine follows the clock that it is given here. At a fixed speed its time comes from its
//! instructions alone, and all that the wall clock decides is when to sleep.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use crate::clock::{MILLISECOND, Time};
use crate::frontend::options::Speed;
use crate::machine;

/// The PC's time between two looks at the outside world, when somebody is watching.
const SLICE: Time = 5 * MILLISECOND;
/// The same when nobody is.
const UNWATCHED_SLICE: Time = 20 * MILLISECOND;
/// The most instructions in a slice at a fixed speed, so that one far beyond the host's still answers.
const SLICE_CYCLES: u64 = 2_000_000;
/// A PC that is further behind than this gives the time up, and does not rush to make it good.
const MAX_LAG: Time = 100 * MILLISECOND;

/// How many times faster than real time the PC's goes in fast-forward.
const FAST_FORWARD: u32 = 4;

/// Real time since the PC was switched on, less the pauses.
#[derive(Clone)]
struct RealClock {
    epoch: Instant,
    /// Wraps, since the PC may also be ahead.
    lost: Arc<AtomicU64>,
    is_fast: Arc<AtomicBool>,
}

impl RealClock {
    fn rate(&self) -> u32 {
        if self.is_fast.load(Relaxed) { FAST_FORWARD } else { 1 }
    }

    fn elapsed(&self) -> Time {
        self.epoch.elapsed().as_nanos() as Time * Time::from(self.rate())
    }

    fn now(&self) -> Time {
        self.elapsed().wrapping_sub(self.lost.load(Relaxed))
    }

    fn set(&self, now: Time) {
        self.lost.store(self.elapsed().wrapping_sub(now), Relaxed);
    }
}

pub(super) struct Pacer {
    speed: Speed,
    is_headless: bool,
    clock: RealClock,
}

impl Pacer {
    pub(super) fn new(speed: Speed, is_headless: bool) -> Self {
        Self {
            speed,
            is_headless,
            clock: RealClock { epoch: Instant::now(), lost: Arc::default(), is_fast: Arc::default() },
        }
    }

    pub(super) fn speed(&self) -> Speed {
        self.speed
    }

    pub(super) fn set_speed(&mut self, speed: Speed) {
        self.speed = speed;
    }

    /// How many times faster than real time the PC's time is to go.
    pub(super) fn rate(&self) -> u32 {
        self.clock.rate()
    }

    pub(super) fn toggle_fast_forward(&self, now: Time) {
        self.clock.is_fast.fetch_xor(true, Relaxed);
        self.clock.set(now);
    }

    /// The speed as the machine takes it.
    pub(super) fn for_machine(&self) -> machine::Speed {
        let clock = self.clock.clone();
        let real_time = Arc::new(move || clock.now());
        match self.speed {
            Speed::Auto => machine::Speed::Auto(real_time),
            Speed::Max => machine::Speed::Max(real_time),
            Speed::Fps(fps) => machine::Speed::Steps(real_time, fps),
            Speed::Cycles(cycles) => machine::Speed::Fixed(cycles),
        }
    }

    /// Goes on from the PC's time `now`, after a start or a pause.
    pub(super) fn resume(&self, now: Time) {
        self.clock.set(now);
    }

    /// Whether the PC's time runs free of the wall clock.
    pub(super) fn is_free(&self) -> bool {
        self.is_headless && self.speed.is_fixed()
    }

    /// The end of the slice that starts at `now`.
    pub(super) fn slice_end(&self, now: Time) -> Time {
        let length = if self.is_headless { UNWATCHED_SLICE } else { SLICE };
        match self.speed {
            Speed::Auto | Speed::Max | Speed::Fps(_) => now.max(self.clock.now()) + length,
            Speed::Cycles(cycles) => now + length.min(SLICE_CYCLES * MILLISECOND / u64::from(cycles)),
        }
    }

    /// How long to sleep before the slice that starts at `now`.
    pub(super) fn lead(&self, now: Time) -> Duration {
        if self.is_free() || !self.speed.is_fixed() {
            return Duration::ZERO;
        }
        let real = self.clock.now();
        if real > now + MAX_LAG {
            self.clock.set(now + MAX_LAG);
        }
        Duration::from_nanos(now.saturating_sub(real))
    }
}
