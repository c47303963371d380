//! The PC's own time, and how it follows from the cycles that the CPU has run.
//!
//! Between two changes of pace, time is a pure function of the cycle count. That is why a run at a fixed speed
//! repeats exactly, however it is cut into slices and whichever engine runs it.

use jitdos_jit::state::Now;

/// Nanoseconds of the PC's time since it was switched on.
pub(crate) type Time = u64;

pub(crate) const MICROSECOND: Time = 1_000;
pub(crate) const MILLISECOND: Time = 1_000_000;
pub(crate) const SECOND: Time = 1_000_000_000;
/// The deadline of something that is not going to happen.
pub(crate) const NEVER: Time = Time::MAX;

/// No state is later than this, which is some seventy years.
pub(crate) const LATEST: Time = 1 << 61;
/// How far behind the present a state may leave what has to catch up with it.
pub(crate) const MAX_BACKLOG: Time = 60 * SECOND;

/// Whether a time from a state can be reckoned with.
pub(crate) fn is_sane(time: Time) -> bool {
    time < 2 * LATEST
}

/// Whether a deadline from a state has not come, or can soon be caught up with.
pub(crate) fn is_deadline(time: Time, now: Now) -> bool {
    time == NEVER || is_sane(time) && time + MAX_BACKLOG >= now.time
}

/// The length of one step of a counter, such as a CPU cycle or a timer tick, in 2^-32 nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pace(u64);

jitdos_jit::wrapper! { Pace check |it, _| *it > 0 }

impl Pace {
    /// The pace of `steps` steps in `span`, kept between 2^-32 nanoseconds and about four seconds a step.
    pub(crate) fn new(steps: u64, span: Time) -> Self {
        let length = (u128::from(span) << 32).div_ceil(u128::from(steps.max(1)));
        Self(u64::try_from(length).unwrap_or(u64::MAX).max(1))
    }

    /// How long `steps` steps take.
    #[inline]
    pub(crate) fn span(self, steps: u64) -> Time {
        ((u128::from(steps) * u128::from(self.0)) >> 32) as Time
    }

    /// The fewest steps that take at least `span`.
    pub(crate) fn steps(self, span: Time) -> u64 {
        u64::try_from((u128::from(span) << 32).div_ceil(u128::from(self.0))).unwrap_or(u64::MAX)
    }
}

/// Turns the engine's cycle count into time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Clock {
    pace: Pace,
    /// The cycle count and the time at the last change of pace.
    origin: (u64, Time),
}

jitdos_jit::record! { Clock { pace, origin } check |it, now| it.origin.0 <= now.cycles && it.is_early_at(now.cycles) }

impl Clock {
    pub(crate) fn new(pace: Pace) -> Self {
        Self { pace, origin: (0, 0) }
    }

    /// The time when the engine has run `cycles`.
    #[inline]
    pub(crate) fn time(&self, cycles: u64) -> Time {
        self.origin.1 + self.pace.span(cycles - self.origin.0)
    }

    /// The first cycle count at which it is `time` or later.
    pub(crate) fn cycles(&self, time: Time) -> u64 {
        self.origin.0.saturating_add(self.pace.steps(time.saturating_sub(self.origin.1)))
    }

    fn is_early_at(&self, cycles: u64) -> bool {
        let since = (u128::from(cycles - self.origin.0) * u128::from(self.pace.0)) >> 32;
        since + u128::from(self.origin.1) < LATEST.into()
    }

    pub(crate) fn pace(&self) -> Pace {
        self.pace
    }

    /// Goes on from `cycles` at another pace.
    pub(crate) fn set_pace(&mut self, cycles: u64, pace: Pace) {
        *self = Self { pace, origin: (cycles, self.time(cycles)) };
    }
}
