//! The pages that one entry of a page directory has put in the TLB.
//!
//! When the directory no longer has that entry, as after a switch to another process, the pages are taken out of the TLB.
//! They may be parked here, to be put back when a directory has the entry again. Their page table stays watched meanwhile.

use super::tlb::{Entry, Tlb, TlbTable};
use crate::memory::PAGE_SIZE;

/// The most pages that one entry of a directory maps.
const TABLE_ENTRIES: usize = 1024;

/// Every switch of address space goes through all of these, so what it does not read is kept apart.
pub(super) struct Mapping {
    /// The first linear address that it maps.
    pub start: u32,
    pub entry: u32,
    /// The page of the storage that holds its page table.
    pub table: u32,
    pages: Box<Pages>,
}

#[derive(Default)]
struct Pages {
    /// A bit for each page that may be in the TLB, or parked.
    filled: [u64; TABLE_ENTRIES / 64],
    /// Whether the supervisor's tables may have any of them, and whether the user's may.
    is_used_by: [bool; 2],
    parked: Vec<(TlbTable, Entry)>,
}

impl Mapping {
    pub fn new(start: u32, entry: u32, table: u32) -> Self {
        Self { start, entry, table, pages: Box::default() }
    }

    /// A page's word in `filled`, and its bit.
    fn bit(&self, linear: u32) -> (usize, u64) {
        let number = ((linear - self.start) / PAGE_SIZE) as usize;
        (number / 64, 1 << (number % 64))
    }

    pub fn add_page(&mut self, linear: u32, is_user: bool) {
        let (word, bit) = self.bit(linear);
        self.pages.filled[word] |= bit;
        self.pages.is_used_by[usize::from(is_user)] = true;
    }

    /// The page will not be put back. It is for the caller to take it out of the TLB.
    pub fn remove_page(&mut self, linear: u32) {
        let (word, bit) = self.bit(linear);
        self.pages.filled[word] &= !bit;
    }

    pub fn page_count(&self) -> u64 {
        self.pages.filled.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    /// Takes its pages out of the TLB, and keeps them if it `parks`.
    pub fn withdraw(&mut self, tlb: &mut Tlb, parks: bool) {
        let Pages { filled, is_used_by, parked } = &mut *self.pages;
        for is_user in [false, true].into_iter().filter(|&is_user| is_used_by[usize::from(is_user)]) {
            let tables = TlbTable::paged(is_user);
            for (mut bits, first) in filled.iter().copied().zip((0..).step_by(64)) {
                while bits != 0 {
                    let page = self.start + (first + bits.trailing_zeros()) * PAGE_SIZE;
                    for table in tables {
                        if let Some(entry) = tlb.take(table, page).filter(|_| parks) {
                            parked.push((table, entry));
                        }
                    }
                    bits &= bits - 1;
                }
            }
        }
    }

    /// Hands over the parked entries whose pages have not been removed since.
    pub fn unpark(&mut self, mut fill: impl FnMut(TlbTable, Entry)) {
        for &(table, entry) in &self.pages.parked {
            let (word, bit) = self.bit(entry.page);
            if self.pages.filled[word] & bit != 0 {
                fill(table, entry);
            }
        }
        self.pages.parked.clear();
    }
}
