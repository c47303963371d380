//! The local APIC's timer. It counts a bus clock of 1 GHz, as QEMU's does, which systems such as xv6 take for granted.

use crate::clock::{MICROSECOND, NEVER, Time, is_deadline};

const DIVIDE_BITS: u32 = 0b1011;
/// A periodic timer that is quicker than this interrupts only at every so many periods. No handler could keep up.
const SHORTEST_INTERVAL: Time = 20 * MICROSECOND;

pub(super) struct Timer {
    pub(super) initial_count: u32,
    pub(super) divide: u32,
    /// When the count is next seen to reach zero.
    pub(super) deadline: Time,
}

jitdos_jit::record! { Timer { initial_count, divide, deadline } check |it, now| is_deadline(it.deadline, now) }

impl Timer {
    pub(super) const STOPPED: Self = Self { initial_count: 0, divide: 0, deadline: NEVER };

    /// The time from one count to the next.
    fn step(&self) -> Time {
        let power = self.divide & 3 | self.divide >> 1 & 4;
        1 << ((power + 1) % 8)
    }

    fn period(&self) -> Time {
        Time::from(self.initial_count.max(1)) * self.step()
    }

    pub(super) fn start(&mut self, count: u32, now: Time) {
        self.initial_count = count;
        self.deadline = if count == 0 { NEVER } else { now + self.period() };
    }

    /// The count goes on from where it is, at the new rate.
    pub(super) fn set_divide(&mut self, value: u32, now: Time) {
        let count = self.current_count(now);
        self.divide = value & DIVIDE_BITS;
        if count != 0 {
            self.deadline = now + Time::from(count) * self.step();
        }
    }

    pub(super) fn current_count(&self, now: Time) -> u32 {
        if self.deadline == NEVER || self.deadline <= now {
            return 0;
        }
        let left = (self.deadline - now - 1) % self.period() + 1;
        left.div_ceil(self.step()) as u32
    }

    /// Whether the count has reached zero by `now`.
    pub(super) fn advance(&mut self, now: Time, is_periodic: bool) -> bool {
        if now < self.deadline {
            return false;
        }
        self.deadline = if is_periodic {
            let interval = SHORTEST_INTERVAL.next_multiple_of(self.period());
            self.deadline + (now + 1 - self.deadline).next_multiple_of(interval)
        } else {
            NEVER
        };
        true
    }
}
