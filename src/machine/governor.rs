//! Keeps the PC's time in step with real time while the CPU runs flat out.
//!
//! Time never jumps, for a program would miss retraces and interrupts. It always follows from the cycles run, at a
//! pace that is set anew for each quantum from the rate just measured, and that leans towards closing the gap.

use std::time::Duration;

use super::config::RealTime;
use crate::clock::{Clock, MICROSECOND, MILLISECOND, Pace, Time};

/// The real time for which one pace is meant to last.
const QUANTUM: Time = 500 * MICROSECOND;
/// The cycles in a quantum, whatever was measured. The upper end bounds the delay when fast code turns slow.
const QUANTUM_CYCLES: std::ops::RangeInclusive<u64> = 64..=4_000_000;
/// How far the PC's time may run ahead. Waits shorter than this are saved up for one sleep.
const LEAD: Time = 2 * MILLISECOND;
/// A limit on the pace yields when the PC's time is this far behind, for the host cannot even run so fast.
const MAX_LAG: Time = 100 * MILLISECOND;

pub(super) struct Governor {
    real_time: RealTime,
    cycles_left: u64,
    /// The cycles run in this quantum, and the real time that they took.
    ran: (u64, Time),
    /// The pace that follows real time, and the one that a delay loop is held to.
    pace: Pace,
    limit: Option<Pace>,
    is_lagging: bool,
}

impl Governor {
    /// Instructions a millisecond, until some have been timed.
    pub(super) const FIRST_GUESS: u64 = 100_000;

    pub(super) fn new(real_time: RealTime) -> Self {
        let cycles_left = Self::FIRST_GUESS * QUANTUM / MILLISECOND;
        let pace = Pace::new(Self::FIRST_GUESS, MILLISECOND);
        Self { real_time, cycles_left, ran: (0, 0), pace, limit: None, is_lagging: false }
    }

    pub(super) fn real_time(&self) -> Time {
        (self.real_time)()
    }

    /// The most cycles to run before [`Self::account`].
    pub(super) fn cycles_left(&self) -> u64 {
        self.cycles_left
    }

    /// Notes that the engine has run `cycles` since the real time `began`, and stands at the count `total`.
    pub(super) fn account(&mut self, began: Time, cycles: u64, total: u64, clock: &mut Clock) {
        let real = self.real_time();
        self.ran = (self.ran.0 + cycles, self.ran.1 + real.saturating_sub(began));
        self.cycles_left = self.cycles_left.saturating_sub(cycles);
        if self.cycles_left == 0 || self.ran.1 >= QUANTUM {
            let (cycles, spent) = std::mem::take(&mut self.ran);
            self.cycles_left = (cycles * QUANTUM / spent.max(1)).clamp(*QUANTUM_CYCLES.start(), *QUANTUM_CYCLES.end());
            let span = real.saturating_add(QUANTUM).saturating_sub(clock.time(total)).clamp(QUANTUM / 2, 4 * QUANTUM);
            self.pace = Pace::new(self.cycles_left, span);
            self.is_lagging = real > clock.time(total) + MAX_LAG;
            self.set_pace(total, clock);
        }
    }

    /// From the cycle count `total` on, runs so many cycles a millisecond, or flat out again.
    pub(super) fn set_limit(&mut self, limit: Option<u32>, total: u64, clock: &mut Clock) {
        let limit = limit.map(|cycles| Pace::new(cycles.into(), MILLISECOND));
        if std::mem::replace(&mut self.limit, limit) != limit {
            self.set_pace(total, clock);
        }
    }

    fn set_pace(&self, total: u64, clock: &mut Clock) {
        let pace = self.limit.map_or(self.pace, |limit| if self.is_lagging { limit.max(self.pace) } else { limit });
        clock.set_pace(total, pace);
    }

    /// The latest that the PC's time may be now.
    pub(super) fn time_limit(&self) -> Time {
        self.real_time().saturating_add(LEAD)
    }

    /// How long it is until real time reaches `time`.
    pub(super) fn time_to(&self, time: Time) -> Duration {
        Duration::from_nanos(time.saturating_sub(self.real_time()))
    }
}
