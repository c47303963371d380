//! Gives large zeroed blocks pages of their own, so that RAM which the guest never touches costs nothing.
//!
//! The standard allocator clears every such block, which for a PC's memory takes longer than all the rest of a start.

use std::alloc::{GlobalAlloc, Layout, System};
use std::arch::wasm32::memory_grow;
use std::sync::{Mutex, MutexGuard, PoisonError};

const PAGE: usize = 1 << 16;
const LARGE: usize = 1 << 19;
/// Beyond this many, large blocks are ordinary ones.
const MAX_BLOCKS: usize = 64;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator(Mutex::new([None; MAX_BLOCKS]));

#[derive(Clone, Copy)]
struct Block {
    address: usize,
    pages: usize,
    is_free: bool,
}

struct Allocator(Mutex<[Option<Block>; MAX_BLOCKS]>);

impl Allocator {
    fn blocks(&self) -> MutexGuard<'_, [Option<Block>; MAX_BLOCKS]> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The place in the list of the block at an address, if it is one of ours.
    fn find(&self, pointer: *mut u8, layout: Layout) -> Option<usize> {
        let is_it = |block: &Option<Block>| block.is_some_and(|block| block.address == pointer.addr());
        (layout.size() >= LARGE).then(|| self.blocks().iter().position(is_it)).flatten()
    }

    fn zeroed_pages(&self, pages: usize) -> Option<*mut u8> {
        let mut blocks = self.blocks();
        if let Some(block) = blocks.iter_mut().flatten().find(|block| block.is_free && block.pages == pages) {
            block.is_free = false;
            let pointer = std::ptr::with_exposed_provenance_mut::<u64>(block.address);
            // SAFETY: these pages are ours, and their last owner has given them back.
            let words = unsafe { std::slice::from_raw_parts_mut(pointer, pages * (PAGE / size_of::<u64>())) };
            // Only reading a page that was never written commits no memory.
            let used = words.chunks_mut(512).filter(|chunk| chunk.iter().any(|&word| word != 0));
            used.for_each(|chunk| chunk.fill(0));
            return Some(pointer.cast());
        }
        let vacancy = blocks.iter_mut().find(|block| block.is_none())?;
        let address = memory_grow::<0>(pages).checked_mul(PAGE)?;
        *vacancy = Some(Block { address, pages, is_free: false });
        Some(std::ptr::with_exposed_provenance_mut(address))
    }
}

// SAFETY: a block of our own is whole pages that nothing else knows of, and has one owner at a time. All other blocks
// are the standard allocator's.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let is_large = layout.size() >= LARGE && layout.align() <= PAGE;
        let own = is_large.then(|| self.zeroed_pages(layout.size().div_ceil(PAGE))).flatten();
        // SAFETY: the caller's promises are the same.
        own.unwrap_or_else(|| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        match self.find(pointer, layout) {
            Some(place) => {
                if let Some(block) = &mut self.blocks()[place] {
                    block.is_free = true;
                }
            }
            // SAFETY: the block is not ours, so it came from there.
            None => unsafe { System.dealloc(pointer, layout) },
        }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: a block that is not ours came from the standard allocator. The caller vouches for the new size.
        unsafe {
            if self.find(pointer, layout).is_none() {
                return System.realloc(pointer, layout, size);
            }
            let moved = System.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(pointer, layout.size().min(size));
                self.dealloc(pointer, layout);
            }
            moved
        }
    }
}
