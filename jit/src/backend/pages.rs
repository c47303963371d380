//! The host's pages that hold an engine's compiled code.
//!
//! No address is ever both writable and executable. On x86-64 Linux the pages are mapped twice, once in each way, so
//! writing code takes no system call. Elsewhere a page is made writable while it is written.

use std::{io, ops::Range};

use region::{Allocation, Protection};

pub(super) struct Pages {
    memory: Allocation,
    /// The address of the writable mapping, if there is a second.
    alias: Option<usize>,
}

// SAFETY: an allocation is only an address and a size, which any thread may use or free.
unsafe impl Send for Pages {}
// SAFETY: likewise.
unsafe impl Sync for Pages {}

fn pointer(address: usize) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address)
}

impl Pages {
    pub fn new(size: usize) -> io::Result<Self> {
        let mut memory = region::alloc(size, Protection::NONE).map_err(io::Error::other)?;
        let alias = twice::map(memory.as_mut_ptr::<u8>().expose_provenance(), size)?;
        Ok(Self { memory, alias })
    }

    /// The address at which the first byte runs.
    pub fn start(&self) -> usize {
        self.memory.as_ptr::<u8>().addr()
    }

    /// The address at which the first byte is written.
    pub fn writable_start(&self) -> usize {
        self.alias.unwrap_or(self.start())
    }

    /// Lets these bytes be written until [`close`](Self::close), and gives their place. No code may run meanwhile.
    pub fn open(&self, span: Range<usize>) -> io::Result<*mut u8> {
        assert!(span.end <= self.memory.len());
        if self.alias.is_none() {
            // SAFETY: the bytes are in the allocation, which holds only code.
            unsafe { region::protect(pointer(self.start() + span.start), span.len(), Protection::READ_WRITE) }
                .map_err(io::Error::other)?;
        }
        Ok(pointer(self.writable_start() + span.start))
    }

    /// Lets bytes that have been written run.
    pub fn close(&self, span: Range<usize>) -> io::Result<()> {
        if self.alias.is_some() {
            return Ok(());
        }
        let start = pointer(self.start() + span.start);
        // SAFETY: as in `open`.
        unsafe {
            #[cfg(all(target_arch = "aarch64", target_os = "linux"))]
            clean_data_cache(start.addr()..start.addr() + span.len());
            icache_coherence::clear_cache(start.cast(), span.len())
                .map_err(|error| io::Error::other(error.to_string()))?;
            region::protect(start, span.len(), Protection::READ_EXECUTE).map_err(io::Error::other)?;
        }
        icache_coherence::pipeline_flush_mt().map_err(|error| io::Error::other(error.to_string()))
    }

    /// Hears that these pages will seldom be written from now on.
    pub fn settle(&self, span: Range<usize>) {
        if let Some(alias) = self.alias {
            twice::drop_mappings(alias + span.start, span.len());
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if let Some(alias) = self.alias {
            twice::unmap(alias, self.memory.len());
        }
    }
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod twice {
    use std::io;

    use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_FIXED, MAP_NORESERVE, MAP_SHARED, PROT_EXEC, PROT_READ, PROT_WRITE};

    use super::pointer;

    /// Makes an allocation's pages executable, and gives a writable mapping of them, unless the kernel will make none.
    pub fn map(start: usize, size: usize) -> io::Result<Option<usize>> {
        let (start, kind) = (pointer(start).cast(), MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE);
        // SAFETY: this replaces an allocation that holds nothing yet. With an old size of 0, `mremap` maps it again.
        unsafe {
            if libc::mmap(start, size, PROT_READ | PROT_EXEC, kind, -1, 0) == MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let alias = libc::mremap(start, 0, size, libc::MREMAP_MAYMOVE);
            if alias == MAP_FAILED {
                return Ok(None);
            }
            if libc::mprotect(alias, size, PROT_READ | PROT_WRITE) != 0 {
                libc::munmap(alias, size);
                return Ok(None);
            }
            Ok(Some(alias.expose_provenance()))
        }
    }

    /// The kernel would otherwise count the pages twice.
    pub fn drop_mappings(start: usize, size: usize) {
        // SAFETY: the pages of a shared mapping keep their contents.
        unsafe { libc::madvise(pointer(start).cast(), size, libc::MADV_DONTNEED) };
    }

    pub fn unmap(alias: usize, size: usize) {
        // SAFETY: `map` made it, and its owner is gone.
        unsafe { libc::munmap(pointer(alias).cast(), size) };
    }
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
mod twice {
    pub fn map(_: usize, _: usize) -> std::io::Result<Option<usize>> {
        Ok(None)
    }

    pub fn drop_mappings(_: usize, _: usize) {}

    pub fn unmap(_: usize, _: usize) {}
}

/// Linux does this only when a page first becomes executable, and pages are used again. `clear_cache` does not do it.
#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
unsafe fn clean_data_cache(addresses: Range<usize>) {
    const SHORTEST_LINE: usize = 16;
    // SAFETY: the caller has just written there, and this changes nothing that a program can read.
    unsafe {
        for address in (addresses.start / SHORTEST_LINE * SHORTEST_LINE..addresses.end).step_by(SHORTEST_LINE) {
            std::arch::asm!("dc cvau, {}", in(reg) address);
        }
        std::arch::asm!("dsb ish");
    }
}
