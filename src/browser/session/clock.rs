//! The real time that a PC follows.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::browser::page;
use crate::browser::setup::{NamedSpeed, Speed};
use crate::clock::Time;
use crate::machine;

/// Real time since the PC was switched on, less the pauses. It holds the difference from the page's, which wraps.
#[derive(Clone, Default)]
pub(super) struct RealClock(Arc<AtomicU64>);

impl RealClock {
    pub(super) fn now(&self) -> Time {
        page::now().wrapping_sub(self.0.load(Relaxed))
    }

    pub(super) fn set(&self, now: Time) {
        self.0.store(page::now().wrapping_sub(now), Relaxed);
    }

    pub(super) fn speed(&self, speed: Speed) -> machine::Speed {
        let clock = self.clone();
        let real_time = Arc::new(move || clock.now());
        match speed {
            Speed::Named(NamedSpeed::Auto) => machine::Speed::Auto(real_time),
            Speed::Named(NamedSpeed::Max) => machine::Speed::Max(real_time),
            Speed::Steps { fps } => machine::Speed::Steps(real_time, fps.get()),
            Speed::Cycles(cycles) => machine::Speed::Fixed(cycles.get()),
        }
    }
}
