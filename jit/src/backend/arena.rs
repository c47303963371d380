//! The one stretch of the host's memory that holds an engine's compiled code.
//!
//! A page is writable while code is copied into it, and executable from then on, and never both.

use std::{
    error::Error,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use region::{Allocation, Protection};

/// More than the regions may take, so that gaps do not matter.
const SIZE: usize = 96 << 20;

/// Nothing is asked of the host until there is code.
#[derive(Clone, Default)]
pub(super) struct Arena {
    pages: Arc<Mutex<Pages>>,
    /// The run that small functions are being added to, and how much of it they fill.
    #[cfg(baseline)]
    open: Option<(Arc<Run>, usize)>,
}

#[derive(Default)]
struct Pages {
    memory: Option<Allocation>,
    is_used: Vec<bool>,
    /// No page before this is free.
    first_free: usize,
}

// SAFETY: an allocation is only an address and a size, which any thread may use or free.
unsafe impl Send for Pages {}

fn lock(pages: &Mutex<Pages>) -> MutexGuard<'_, Pages> {
    pages.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Consecutive pages, which are free again once this is dropped.
struct Run {
    owner: Arc<Mutex<Pages>>,
    pages: Range<usize>,
    start: usize,
}

impl Run {
    fn size(&self) -> usize {
        self.pages.len() * region::page::size()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let mut pages = lock(&self.owner);
        pages.is_used[self.pages.clone()].fill(false);
        pages.first_free = pages.first_free.min(self.pages.start);
    }
}

impl Arena {
    /// Makes code that can run at any address executable, in pages of its own, if there is room.
    pub fn load(&self, bytes: &[u8]) -> Result<Option<Code>, Box<dyn Error>> {
        self.reserve(bytes.len())?.map(|run| Code::new(run.size(), run, 0, bytes)).transpose()
    }

    /// As [`load`](Self::load), but straight after the last function, which cannot run meanwhile. So this is only for
    /// the thread that runs the code.
    #[cfg(baseline)]
    pub fn append(&mut self, bytes: &[u8]) -> Result<Option<Code>, Box<dyn Error>> {
        const RUN_SIZE: usize = 64 << 10;
        const ALIGNMENT: usize = 16;
        let size = bytes.len().next_multiple_of(ALIGNMENT);
        if self.open.as_ref().is_none_or(|(run, filled)| filled + size > run.size()) {
            self.open = self.reserve(size.max(RUN_SIZE))?.map(|run| (run, 0));
        }
        let Some((run, filled)) = &mut self.open else { return Ok(None) };
        Code::new(size, run.clone(), std::mem::replace(filled, *filled + size), bytes).map(Some)
    }

    fn reserve(&self, size: usize) -> Result<Option<Arc<Run>>, region::Error> {
        let (pages, page_size) = (&mut *lock(&self.pages), region::page::size());
        let memory = pages.memory.take().map_or_else(|| region::alloc(SIZE, Protection::NONE), Ok)?;
        let base = pages.memory.insert(memory).as_mut_ptr::<u8>().expose_provenance();
        pages.is_used.resize(SIZE / page_size, false);
        pages.first_free += pages.is_used[pages.first_free..].iter().take_while(|&&is_used| is_used).count();
        let count = size.div_ceil(page_size);
        let Some(skip) = pages.is_used[pages.first_free..].windows(count).position(|run| !run.contains(&true)) else {
            return Ok(None);
        };
        let first = pages.first_free + skip;
        pages.is_used[first..first + count].fill(true);
        Ok(Some(Arc::new(Run {
            owner: self.pages.clone(),
            pages: first..first + count,
            start: base + first * page_size,
        })))
    }
}

/// Linux does this only when a page first becomes executable, and pages are used again. `clear_cache` does not do it.
#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
unsafe fn clean_data_cache(addresses: Range<usize>) {
    const SHORTEST_LINE: usize = 16;
    // SAFETY: the caller has just written there, and this changes nothing that a program can read.
    unsafe {
        addresses.step_by(SHORTEST_LINE).for_each(|address| std::arch::asm!("dc cvau, {}", in(reg) address));
        std::arch::asm!("dsb ish");
    }
}

/// A function that can be called. It must be dropped only between runs of compiled code, once no link leads to it.
pub(crate) struct Code {
    run: Arc<Run>,
    bytes: Range<usize>,
    footprint: usize,
}

impl Code {
    fn new(footprint: usize, run: Arc<Run>, skip: usize, bytes: &[u8]) -> Result<Self, Box<dyn Error>> {
        let start = std::ptr::with_exposed_provenance_mut::<u8>(run.start + skip);
        // SAFETY: these bytes lie in the run and are this function's alone, and nothing in their pages is running.
        unsafe {
            region::protect(start, bytes.len(), Protection::READ_WRITE)?;
            start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            #[cfg(all(target_arch = "aarch64", target_os = "linux"))]
            clean_data_cache(start.addr()..start.addr() + bytes.len());
            icache_coherence::clear_cache(start.cast(), bytes.len()).map_err(|error| error.to_string())?;
            region::protect(start, bytes.len(), Protection::READ_EXECUTE)?;
        }
        icache_coherence::pipeline_flush_mt().map_err(|error| error.to_string())?;
        Ok(Self { run, bytes: skip..skip + bytes.len(), footprint })
    }

    pub fn address(&self) -> u64 {
        (self.run.start + self.bytes.start) as u64
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these are the function's own bytes, which are readable and do not change while it lives.
        unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address() as usize), self.bytes.len())
        }
    }

    /// The host memory that it takes.
    pub fn footprint(&self) -> usize {
        self.footprint
    }
}
