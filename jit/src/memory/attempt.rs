//! What is noted while a service attempts its work under a virtual-8086 monitor: its page faults, and its writes.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// An access that the page tables refused. A read gave FFh, and a write was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Miss {
    /// The start of the page.
    pub page: u32,
    /// Whether it was a write.
    pub writes: bool,
}

#[derive(Default)]
pub(super) struct Attempt {
    /// Reads add to these, through a shared reference.
    misses: Mutex<Vec<Miss>>,
    /// The index and length of each run that was written, and all their old bytes.
    pub runs: Vec<(usize, usize)>,
    pub old_bytes: Vec<u8>,
}

impl Attempt {
    pub fn misses(&self) -> MutexGuard<'_, Vec<Miss>> {
        self.misses.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
