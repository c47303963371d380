//! The UltraSound's two timers, which imitate an AdLib's but can interrupt.

use crate::clock::{MICROSECOND, NEVER, Time, is_deadline};

/// For each timer: the length of its step, its start bit, its mask and flag, and its bit in the IRQ status.
const TIMERS: [(Time, u8, u8, u8); 2] = [(80 * MICROSECOND, 0x01, 0x40, 0x04), (320 * MICROSECOND, 0x02, 0x20, 0x08)];
/// In the timers' data it clears the flags; in their status it says that one is set.
const ANY_FLAG: u8 = 0x80;

pub(super) struct Timers {
    pub(super) counts: [u8; 2],
    overflows: [Time; 2],
    masks: u8,
    flags: u8,
    /// Register 45h, which has each timer's IRQ enable where the IRQ status has its bit.
    pub(super) control: u8,
    pub(super) interrupts: u8,
}

jitdos_jit::record! {
    Timers { counts, overflows, masks, flags, control, interrupts }
    check |it, now| it.overflows.iter().all(|&time| is_deadline(time, now))
}

impl Default for Timers {
    fn default() -> Self {
        Self { counts: [0xFF; 2], overflows: [NEVER; 2], masks: 0, flags: 0, control: 0, interrupts: 0 }
    }
}

impl Timers {
    pub(super) fn deadline(&self) -> Time {
        self.overflows[0].min(self.overflows[1])
    }

    fn period(&self, timer: usize) -> Time {
        (0x100 - Time::from(self.counts[timer])) * TIMERS[timer].0
    }

    /// Port 2X8h.
    pub(super) fn status(&self) -> u8 {
        let interrupts = self.interrupts & 0x04 | self.interrupts >> 2 & 0x02;
        interrupts | if self.flags == 0 { 0 } else { ANY_FLAG | self.flags }
    }

    /// Port 2X9h.
    pub(super) fn write_data(&mut self, value: u8, now: Time) {
        if value & ANY_FLAG != 0 {
            self.flags = 0;
            return;
        }
        self.masks = value;
        for (timer, (_, start, ..)) in TIMERS.into_iter().enumerate() {
            if value & start == 0 {
                self.overflows[timer] = NEVER;
            } else if self.overflows[timer] == NEVER {
                self.overflows[timer] = now + self.period(timer);
            }
        }
    }

    /// A handler ends a timer's interrupt by disabling it for a moment.
    pub(super) fn set_control(&mut self, value: u8) {
        self.control = value;
        self.interrupts &= value;
    }

    /// Says whether an interrupt has come by `now`.
    pub(super) fn advance(&mut self, now: Time) -> bool {
        let mut interrupts = 0;
        for (timer, (_, _, flag, interrupt)) in TIMERS.into_iter().enumerate() {
            if let Some(late) = now.checked_sub(self.overflows[timer]) {
                self.overflows[timer] = now + self.period(timer) - late % self.period(timer);
                self.flags |= flag & !self.masks;
                interrupts |= interrupt & self.control;
            }
        }
        self.interrupts |= interrupts;
        interrupts != 0
    }
}
