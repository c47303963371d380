//! The one stretch of the host's memory that holds an engine's compiled code.
//!
//! A function has whole pages to itself. They are writable while it is copied in, and executable from then until they
//! are used again, and never both.

use std::{
    error::Error,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use region::{Allocation, Protection};

/// More than the regions may take, so that gaps do not matter.
const SIZE: usize = 96 << 20;

#[derive(Clone)]
pub(super) struct Arena(Arc<Mutex<Pages>>);

struct Pages {
    memory: Allocation,
    is_used: Vec<bool>,
    /// No page before this is free.
    first_free: usize,
}

// SAFETY: an allocation is only an address and a size, which any thread may use or free.
unsafe impl Send for Pages {}

impl Arena {
    pub fn new() -> Result<Self, region::Error> {
        let (memory, is_used) = (region::alloc(SIZE, Protection::NONE)?, vec![false; SIZE / region::page::size()]);
        Ok(Self(Arc::new(Mutex::new(Pages { memory, is_used, first_free: 0 }))))
    }

    fn pages(&self) -> MutexGuard<'_, Pages> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes code that can run at any address executable, if there is room.
    pub fn load(&self, bytes: &[u8]) -> Result<Option<Code>, Box<dyn Error>> {
        let Some(code) = self.reserve(bytes.len()) else { return Ok(None) };
        let start = std::ptr::with_exposed_provenance_mut::<u8>(code.start);
        // SAFETY: these pages lie in the allocation and are this function's alone, and no link leads to them yet.
        unsafe {
            region::protect(start, bytes.len(), Protection::READ_WRITE)?;
            start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            icache_coherence::clear_cache(start.cast(), bytes.len()).map_err(|error| error.to_string())?;
            region::protect(start, bytes.len(), Protection::READ_EXECUTE)?;
        }
        icache_coherence::pipeline_flush_mt().map_err(|error| error.to_string())?;
        Ok(Some(code))
    }

    fn reserve(&self, size: usize) -> Option<Code> {
        let (mut pages, count) = (self.pages(), size.div_ceil(region::page::size()));
        pages.first_free += pages.is_used[pages.first_free..].iter().take_while(|&&is_used| is_used).count();
        let first =
            pages.first_free + pages.is_used[pages.first_free..].windows(count).position(|run| !run.contains(&true))?;
        pages.is_used[first..first + count].fill(true);
        let start = pages.memory.as_mut_ptr::<u8>().expose_provenance() + first * region::page::size();
        Some(Code { arena: self.clone(), pages: first..first + count, start, size })
    }
}

/// A function that can be called. It must be dropped only between runs of compiled code, once no link leads to it.
pub(crate) struct Code {
    arena: Arena,
    pages: Range<usize>,
    start: usize,
    size: usize,
}

impl Code {
    pub fn address(&self) -> u64 {
        self.start as u64
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these are the function's own bytes, which are readable and do not change while it lives.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.start), self.size) }
    }

    /// The host memory that it takes.
    pub fn footprint(&self) -> usize {
        self.pages.len() * region::page::size()
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        let mut pages = self.arena.pages();
        pages.is_used[self.pages.clone()].fill(false);
        pages.first_free = pages.first_free.min(self.pages.start);
    }
}
