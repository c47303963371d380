//! Keeps a GIF to a rate of bytes, by giving up first what shows least.
//!
//! Bytes are saved up as time passes and spent on frames. While there are plenty, every frame is kept exactly. With
//! fewer, there are 25 frames a second; with fewer still, colours may be more and more wrong; and in debt, frames wait.

/// How many ticks' worth of bytes can be saved up, and owed.
const MOST_SAVED: i64 = 32;
const MOST_OWED: i64 = 50;
/// The ticks between frames when bytes are short.
const SPARING_PERIOD: u64 = 4;
/// The most by which a colour may be off, of 255. Beyond this, gradients break up.
const MOST_TOLERANCE: i64 = 28;

pub(super) struct Budget {
    /// Zero is no limit.
    bytes_a_tick: i64,
    saved: i64,
    ticks_since_frame: u64,
}

impl Budget {
    pub(super) fn new(kilobytes_a_second: u32) -> Self {
        let bytes_a_tick = i64::from(kilobytes_a_second) * 10;
        Self { bytes_a_tick, saved: bytes_a_tick * MOST_SAVED, ticks_since_frame: SPARING_PERIOD }
    }

    pub(super) fn kilobytes_a_second(&self) -> i64 {
        self.bytes_a_tick / 10
    }

    pub(super) fn pass(&mut self, ticks: u64) {
        self.ticks_since_frame += ticks;
        let earned = self.bytes_a_tick * ticks.min((MOST_SAVED + MOST_OWED) as u64) as i64;
        self.saved = (self.saved + earned).min(self.bytes_a_tick * MOST_SAVED);
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        self.ticks_since_frame = 0;
        self.saved = (self.saved - bytes as i64).max(-self.bytes_a_tick * MOST_OWED);
    }

    /// By how much the colours of a frame may now be off, unless it must wait.
    pub(super) fn tolerance(&self) -> Option<u32> {
        let half = self.bytes_a_tick * MOST_SAVED / 2;
        if self.saved >= half + half / 2 {
            return Some(0);
        }
        let is_due = self.saved >= 0 && self.ticks_since_frame >= SPARING_PERIOD;
        is_due.then(|| ((half - self.saved).max(0) * MOST_TOLERANCE / half) as u32)
    }
}
