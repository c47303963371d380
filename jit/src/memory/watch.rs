//! Watching bytes for change on behalf of what was derived from them: decoded blocks, and the TLB.
//!
//! Every write that changes a watched byte is noticed, whoever makes it, and the engine drops what depended on the
//! byte before it runs another instruction.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    paging::PAGE_SIZE,
    ram::{Memory, mark, new_identity},
};

/// What one changing write adds to a byte's churn. Writing the same value adds 1, since it also takes the slow path.
const CHURN_OF_CHANGE: u8 = 100;
/// The churn from which an immediate or a displacement is read afresh each time its instruction runs.
pub(crate) const VOLATILE_OPERAND: u8 = CHURN_OF_CHANGE;
/// The churn from which any other byte of an instruction is compared afresh each time.
pub(crate) const VOLATILE_OPCODE: u8 = 2 * CHURN_OF_CHANGE;

impl Memory {
    /// Counts the writes to these ranges of physical addresses, in place of any before. Other code is not slowed.
    pub fn count_writes(&mut self, ranges: &[Range<u32>]) {
        self.counted = ranges.into();
        self.mark_counted();
    }

    /// Moves the marks to the bytes that the counted addresses lead to now.
    pub(super) fn mark_counted(&mut self) {
        let addresses = self.counted.iter().cloned().flatten();
        let indices: Vec<_> = addresses.filter_map(|address| self.index(self.banks.route(address))).collect();
        for index in std::mem::replace(&mut self.counted_indices, indices.clone()) {
            self.clear_marks(index, mark::COUNTED);
        }
        for index in indices {
            self.add_marks(index, mark::COUNTED);
        }
    }

    /// Rises with each write to a byte that is [counted](Self::count_writes).
    pub fn counted_writes(&self) -> u64 {
        self.counted_writes
    }

    /// Writes a byte at a physical address for the guest, and notes how restless it is if it is code.
    pub(crate) fn write_for_guest(&mut self, physical: u32, byte: u8) {
        let Some(index) = self.index(physical) else { return };
        let marks = self.marks(index);
        if marks & mark::BLOCKS != 0 && marks & mark::ROM == 0 {
            if self.churn.is_empty() {
                self.churn = vec![0; self.size() as usize];
            }
            let churn = &mut self.churn[index];
            *churn = churn.saturating_add(if self.storage[index] == byte { 1 } else { CHURN_OF_CHANGE });
            if *churn >= VOLATILE_OPCODE {
                self.report_change(index);
            }
        }
        // Even the same value ends the watch. What was once a page table may now be data, and would stay slow.
        if marks & mark::PAGE_TABLE != 0 {
            self.report_changed_entry(index);
        }
        self.overwrite(index, byte);
    }

    /// Sets bits in the low byte of a page table's entry, as the processor does. No translation changes.
    pub(crate) fn mark_entry(&mut self, address: u32, bits: u8) {
        let Some(index) = self.index(self.gated(address)) else { return };
        let watched = self.marks(index) & mark::PAGE_TABLE;
        self.clear_marks(index, watched);
        self.overwrite(index, self.storage[index] | bits);
        self.add_marks(index, watched);
    }

    /// Watches an entry of a page table until it changes.
    #[inline]
    pub(crate) fn watch_entry(&mut self, address: u32, size: u32) {
        if let Some(index) = self.index(self.gated(address)) {
            self.watch_stored_entry(index, size);
        }
    }

    /// Likewise, by its index in the storage.
    #[inline(always)]
    pub(crate) fn watch_stored_entry(&mut self, index: usize, size: u32) {
        // A doubleword is watched whole or not at all.
        if self.marks(index) & self.marks(index + size as usize - 1) & mark::PAGE_TABLE == 0 {
            for byte in index..index + size as usize {
                self.add_marks(byte, mark::PAGE_TABLE);
            }
        }
    }

    /// Counts one more block as holding these bytes.
    pub(crate) fn mark_code(&mut self, span: Range<usize>) {
        for index in span {
            let marks = self.marks(index);
            if marks & mark::BLOCKS != mark::BLOCKS {
                self.set_marks(index, marks + 1);
            }
        }
    }

    /// Counts one block fewer as holding these bytes.
    pub(crate) fn unmark_code(&mut self, span: Range<usize>) {
        for index in span {
            let marks = self.marks(index);
            if !matches!(marks & mark::BLOCKS, 0 | mark::BLOCKS) {
                self.set_marks(index, marks - 1);
            }
        }
    }

    /// Ends all watching by another engine, which will know from the new identity that its work is void.
    pub(crate) fn adopt(&mut self) {
        for page in 0..self.page_marks.len() {
            self.page_marks[page] &= !mark::TRUSTED;
            if self.page_marks[page] != 0 {
                for index in page * PAGE_SIZE as usize..(page + 1) * PAGE_SIZE as usize {
                    self.clear_marks(index, mark::BLOCKS | mark::PAGE_TABLE);
                }
            }
        }
        self.changed.clear();
        self.changed_entries.clear();
        self.distrusted.clear();
        self.set_paging(None);
        (self.identity, self.journal) = (new_identity(), None);
    }

    /// The highest churn among these bytes.
    pub(crate) fn churn(&self, span: Range<usize>) -> u8 {
        self.churn.get(span).and_then(|churn| churn.iter().copied().max()).unwrap_or(0)
    }

    /// Whether every byte in the journal has its old value again.
    pub(crate) fn is_restored(&self) -> bool {
        let oldest: FxHashMap<u32, u8> = self.journal.iter().flatten().rev().copied().collect();
        oldest.into_iter().all(|(index, old)| self.storage[index as usize] == old)
    }
}
