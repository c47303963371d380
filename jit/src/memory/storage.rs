//! The host's memory behind the guest's.

use std::{
    ops::{Deref, DerefMut},
    ptr::NonNull,
};

/// The size of the host's large pages. A browser has none, and no memory to spare for aligning.
const ALIGNMENT: usize = if cfg!(target_arch = "wasm32") { 64 } else { 2 << 20 };

/// Zeroed bytes that cost nothing until they are touched, and whose pages and cache lines are the host's.
pub(crate) struct Storage {
    bytes: NonNull<[u8]>,
    /// What `bytes` lies in. An allocator that is asked for the alignment would touch every page to zero it.
    _allocation: Vec<u8>,
}

// SAFETY: it owns its bytes, as a vector does.
unsafe impl Send for Storage {}
// SAFETY: likewise.
unsafe impl Sync for Storage {}

impl Storage {
    pub fn new(size: usize) -> Self {
        let mut allocation = vec![0; size + ALIGNMENT];
        let start = allocation.as_ptr().align_offset(ALIGNMENT);
        Self { bytes: NonNull::from(&mut allocation[start..start + size]), _allocation: allocation }
    }
}

/// Asks the host for large pages, which spare it most misses of its own TLB. The first touch of each costs more.
#[cfg(target_os = "linux")]
pub(crate) fn prefer_large_pages<T>(items: &mut [T]) {
    let start = items.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(ALIGNMENT).min(size_of_val(items));
    // SAFETY: the range is within `items`, and the advice changes no byte.
    unsafe { libc::madvise(start.add(skipped).cast(), size_of_val(items) - skipped, libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn prefer_large_pages<T>(_: &mut [T]) {}

impl Deref for Storage {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the allocation lasts as long as `self`, and is reached in no other way.
        unsafe { self.bytes.as_ref() }
    }
}

impl DerefMut for Storage {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`.
        unsafe { self.bytes.as_mut() }
    }
}
