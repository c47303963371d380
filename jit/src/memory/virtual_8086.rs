//! Lets a service use memory as virtual-8086 code would, though it cannot take a page fault in mid-call.
//!
//! During an attempt, a write marks its page dirty and can be undone, and an access that would fault is noted.

use super::{
    attempt::{Attempt, Miss},
    paging::{ACCESSED, DIRTY, PAGE_SIZE, Walk},
    ram::Memory,
};

/// The first address that no segment and offset can reach.
const REACH: u32 = 0x10_FFF0;

impl Memory {
    /// From now on, accesses by linear address have the rights of virtual-8086 code, and writes can be undone.
    /// [`unpaged`](Self::unpaged) ones are no part of this.
    pub fn begin_attempt(&mut self) {
        self.attempt = Some(Box::default());
        self.set_paging(self.paging);
    }

    /// The accesses of this attempt that would have caused a page fault, in order and each once.
    pub fn misses(&self) -> Vec<Miss> {
        self.attempt.as_ref().map(|attempt| attempt.misses().clone()).unwrap_or_default()
    }

    /// Ends the attempt, and keeps its writes.
    pub fn commit(&mut self) {
        self.attempt = None;
        self.set_paging(self.paging);
    }

    /// Ends the attempt, and undoes its writes.
    pub fn roll_back(&mut self) {
        let Attempt { runs, mut old_bytes, .. } = *self.attempt.take().unwrap_or_default();
        for (index, length) in runs.into_iter().rev() {
            let old = old_bytes.split_off(old_bytes.len() - length);
            self.write_span(index..index + length, |at, piece| piece.copy_from_slice(&old[at..][..piece.len()]));
        }
        self.set_paging(self.paging);
    }

    /// The physical address that a linear one leads to in a service, if its page is present.
    pub fn physical(&self, linear: u32) -> Option<u32> {
        match self.paging {
            Some(paging) => paging.walk(linear, |entry| self.read_physical(entry)).ok().map(|walk| walk.physical),
            None => Some(linear),
        }
    }

    /// The way to a page, unless the access is refused. There must be paging.
    pub(super) fn walk(&self, linear: u32, writes: bool) -> Option<Walk> {
        let paging = self.paging?;
        let walk = paging.walk(linear, |entry| self.read_physical(entry)).ok();
        let Some(attempt) = self.attempt.as_ref().filter(|_| linear < REACH) else { return walk };
        let walk = walk.filter(|walk| paging.allows(walk, writes, true));
        if walk.is_none() {
            let miss = Miss { page: linear - linear % PAGE_SIZE, writes };
            let mut misses = attempt.misses();
            if !misses.contains(&miss) {
                misses.push(miss);
            }
        }
        walk
    }

    /// Where a write of `length` bytes within one page goes in the storage, during an attempt.
    pub(super) fn prepare_write(&mut self, linear: u32, length: usize) -> Option<usize> {
        let mut physical = linear;
        if self.paging.is_some() {
            let walk = self.walk(linear, true)?;
            physical = walk.physical;
            for (entry, bits) in walk.entries.into_iter().zip([ACCESSED, ACCESSED | DIRTY]) {
                let index = self.index(self.gated(entry))?;
                self.overwrite(index, self.storage[index] | bits);
            }
        }
        let index = self.index(self.gated(physical))?;
        let attempt = self.attempt.as_mut()?;
        attempt.runs.push((index, length));
        attempt.old_bytes.extend_from_slice(&self.storage[index..][..length]);
        Some(index)
    }
}
