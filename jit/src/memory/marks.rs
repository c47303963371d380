//! Reading and writing the map of marks. Every change goes through here, which keeps each page's count of them right.

use std::ops::Range;

use super::{
    paging::PAGE_SIZE,
    ram::{Memory, mark},
};

impl Memory {
    #[inline(always)]
    pub(super) fn marks(&self, index: usize) -> u8 {
        self.storage[self.map_offset + index]
    }

    #[inline]
    pub(super) fn set_marks(&mut self, index: usize, marks: u8) {
        let old = std::mem::replace(&mut self.storage[self.map_offset + index], marks);
        let page = index / PAGE_SIZE as usize;
        let count = &mut self.page_marks[page];
        if old != 0 && marks == 0 {
            *count -= 1;
        } else if old == 0 && marks != 0 {
            if *count & mark::TRUSTED != 0 {
                self.distrusted.push(page as u32 * PAGE_SIZE);
                self.disturbed = true;
            }
            *count = (*count & !mark::TRUSTED) + 1;
        }
    }

    #[inline]
    pub(super) fn add_marks(&mut self, index: usize, marks: u8) {
        self.set_marks(index, self.marks(index) | marks);
    }

    #[inline]
    pub(super) fn clear_marks(&mut self, index: usize, marks: u8) {
        self.set_marks(index, self.marks(index) & !marks);
    }

    /// Whether there is no mark in any of the pages that a run of the storage lies in.
    #[inline]
    pub(super) fn has_clean_pages(&self, span: &Range<usize>) -> bool {
        let pages = span.start / PAGE_SIZE as usize..span.end.div_ceil(PAGE_SIZE as usize);
        self.page_marks[pages].iter().all(|count| count & !mark::TRUSTED == 0)
    }

    /// Says whether the page at an index has no marks. If so, it is put in `distrusted` when it gains one.
    #[inline]
    pub(crate) fn trust_page(&mut self, index: u32) -> bool {
        let count = &mut self.page_marks[(index / PAGE_SIZE) as usize];
        let is_clean = *count & !mark::TRUSTED == 0;
        if is_clean {
            *count = mark::TRUSTED;
        }
        is_clean
    }
}
