//! Guest RAM as the machine around the processor sees it.

use std::{
    fmt,
    ops::Range,
    sync::atomic::{AtomicU64, Ordering},
};

use super::{
    attempt::Attempt,
    paging::{PAGE_SIZE, Paging},
    slots::{self, Banks},
};
use crate::Width;

/// The longest access, in bytes.
pub(crate) const LARGEST_ACCESS: u32 = 16;
pub(crate) const MEGABYTE: u32 = 1 << 20;
/// The address line that the gate holds low.
const A20: u32 = MEGABYTE;
/// Keeps a byte and its entry in the map apart in the host's 4 KiB-aliased store buffer.
const GAP: usize = 0x840;

/// The bits of the map, which has a byte for each byte of RAM. A byte with none can simply be overwritten.
pub(super) mod mark {
    pub const ROM: u8 = 0x80;
    /// Writes to it are [counted](super::Memory::count_writes).
    pub const COUNTED: u8 = 0x40;
    /// The TLB depends on it.
    pub const PAGE_TABLE: u8 = 0x20;
    /// How many blocks hold it. A full count stays full.
    pub const BLOCKS: u8 = 0x1F;

    /// Of a page: the TLB takes it to have no marks, so compiled code stores there without looking at the map.
    pub const TRUSTED: u16 = 1 << 15;
}

/// What answers to a page of physical addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Page {
    /// With the index in the storage of its first byte.
    Ram(u32),
    Device,
    /// Nothing, or more than one thing.
    Other,
}

/// The guest's RAM and frame buffer. Pages that are never touched cost nothing.
///
/// Addresses pass through the A20 gate, and in a [service](crate::Bus::service) through the page tables too. Where
/// there is no RAM, reads give FFh and writes are dropped, as are writes to ROM. These methods reach the RAM behind the
/// device window, never the device.
#[repr(C)]
pub struct Memory {
    /// An access that starts below this is plain RAM at the same index: no wrap, no device, no end of memory.
    pub(crate) direct_limit: u32,
    /// Whether something has happened that the dispatcher must see to before the next instruction.
    pub(crate) disturbed: bool,
    /// Whether what answers to a physical address has changed, so that the whole TLB is stale.
    pub(crate) is_remapped: bool,
    /// RAM, the frame buffer, the banks, a gap, and the map.
    pub(crate) storage: Box<[u8]>,
    pub(crate) map_offset: usize,
    /// Tells this memory from any other that may take its place in an engine.
    pub(crate) identity: u64,
    size: u32,
    /// As `direct_limit`, for the methods here.
    pub(super) flat_limit: u32,
    /// The A20 gate.
    pub(crate) address_mask: u32,
    pub(super) window: Range<u32>,
    pub(super) paging: Option<Paging>,
    pub(super) attempt: Option<Box<Attempt>>,
    /// The bytes of decoded blocks that have changed.
    pub(crate) changed: Vec<u32>,
    /// The watched doublewords of page tables that have changed.
    pub(crate) changed_entries: Vec<u32>,
    /// For each page of the storage, how many of its bytes are marked, and [`mark::TRUSTED`].
    pub(super) page_marks: Vec<u16>,
    /// The trusted pages that have gained a mark.
    pub(crate) distrusted: Vec<u32>,
    /// While it is kept: the index and old value of each byte that changes, other than on the engines' fast paths.
    pub(crate) journal: Option<Vec<(u32, u8)>>,
    /// For each byte of RAM, how restless it has been as code. It is empty until one is written.
    pub(super) churn: Vec<u8>,
    pub(crate) banks: Banks,
    pub(super) roms: Vec<Range<u32>>,
    /// The physical addresses to which writes are counted, the indices that are marked for them, and the count.
    pub(super) counted: Vec<Range<u32>>,
    pub(super) counted_indices: Vec<usize>,
    pub(super) counted_writes: u64,
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("a20", &self.a20()).field("window", &self.window).finish_non_exhaustive()
    }
}

pub(super) fn new_identity() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Memory {
    /// The physical address of more RAM, for a video card's linear frame buffer.
    pub const FRAME_BUFFER: u32 = 0x4000_0000;
    /// Its size in bytes.
    pub const FRAME_BUFFER_SIZE: u32 = 16 << 20;

    pub(crate) fn new(size: u32) -> Self {
        let size = size.clamp(2 * MEGABYTE, Self::FRAME_BUFFER).next_multiple_of(MEGABYTE);
        let map_offset = (size + Self::FRAME_BUFFER_SIZE + slots::SIZE) as usize + GAP;
        let mut memory = Self {
            direct_limit: 0,
            disturbed: false,
            is_remapped: false,
            storage: vec![0; 2 * map_offset].into(),
            map_offset,
            identity: new_identity(),
            size,
            flat_limit: 0,
            address_mask: !A20,
            window: 0..0,
            paging: None,
            attempt: None,
            changed: Vec::new(),
            changed_entries: Vec::new(),
            page_marks: vec![0; map_offset.div_ceil(PAGE_SIZE as usize)],
            distrusted: Vec::new(),
            journal: None,
            churn: Vec::new(),
            banks: Banks::default(),
            roms: Vec::new(),
            counted: Vec::new(),
            counted_indices: Vec::new(),
            counted_writes: 0,
        };
        memory.remap();
        memory
    }

    /// The size of RAM in bytes.
    #[inline]
    pub fn size(&self) -> u32 {
        self.size
    }

    /// All of RAM, by physical address. Where a [bank](Self::show_bank) is shown, only [`read`](Self::read) finds it.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.storage[..self.size as usize]
    }

    /// The bytes from [`Self::FRAME_BUFFER`] on.
    pub fn frame_buffer(&self) -> &[u8] {
        &self.storage[self.size as usize..][..Self::FRAME_BUFFER_SIZE as usize]
    }

    /// Whether address line 20 is connected. While it is not, addresses wrap at 1 MiB. It starts off.
    pub fn a20(&self) -> bool {
        self.address_mask & A20 != 0
    }

    /// Opens or closes the A20 gate.
    pub fn set_a20(&mut self, enabled: bool) {
        if enabled != self.a20() {
            self.address_mask ^= A20;
            self.remap();
        }
    }

    /// Sends the guest's accesses to a range of the first megabyte to the [`Bus`](crate::Bus), or none.
    /// Instructions are still fetched from RAM.
    pub fn set_device_window(&mut self, window: Option<Range<u32>>) {
        let window = window.map(|window| window.start..window.end.min(MEGABYTE)).filter(|window| !window.is_empty());
        if window.clone().unwrap_or(0..0) != self.window {
            self.window = window.unwrap_or(0..0);
            self.remap();
        }
    }

    pub(super) fn remap(&mut self) {
        self.direct_limit = self.runs()[0].end.saturating_sub(LARGEST_ACCESS - 1);
        (self.is_remapped, self.disturbed) = (true, true);
        self.set_paging(self.paging);
    }

    /// Makes the public methods go through page tables, or not.
    pub(crate) fn set_paging(&mut self, paging: Option<Paging>) {
        self.paging = paging;
        let end = if self.banks.is_open() { slots::FRAME.start } else { self.unwrapped_end() };
        self.flat_limit = if paging.is_some() || self.attempt.is_some() { 0 } else { end - (LARGEST_ACCESS - 1) };
    }

    /// Lets `access` use physical addresses, as a device does, even while the CPU has paging on.
    #[inline]
    pub fn unpaged<T>(&mut self, access: impl FnOnce(&mut Self) -> T) -> T {
        let paged = (self.flat_limit == 0).then(|| (self.paging, self.attempt.take()));
        if paged.is_some() {
            self.set_paging(None);
        }
        let result = access(self);
        if let Some((paging, attempt)) = paged {
            self.attempt = attempt;
            self.set_paging(paging);
        }
        result
    }

    /// Lets `access` reach every address, whatever the A20 gate says. It must not itself change the memory's layout.
    #[inline]
    pub fn ungated<T>(&mut self, access: impl FnOnce(&mut Self) -> T) -> T {
        let mask = std::mem::replace(&mut self.address_mask, u32::MAX);
        self.set_paging(self.paging);
        let result = access(self);
        self.address_mask = mask;
        self.set_paging(self.paging);
        result
    }

    pub(crate) fn is_paged(&self) -> bool {
        self.paging.is_some()
    }

    pub(super) fn unwrapped_end(&self) -> u32 {
        if self.a20() { self.size } else { MEGABYTE }
    }

    /// The runs of unpaged addresses that are plain RAM at the same index: below the device window and the open page
    /// frame, and above them.
    pub(crate) fn runs(&self) -> [Range<u32>; 2] {
        let (end, window) = (self.unwrapped_end(), &self.window);
        let hole = match (window.is_empty(), self.banks.is_open()) {
            (true, false) => end..end,
            (false, false) => window.clone(),
            (true, true) => slots::FRAME,
            (false, true) => window.start.min(slots::FRAME.start)..window.end.max(slots::FRAME.end),
        };
        [0..hole.start, hole.end..end]
    }

    /// Applies the A20 gate, and follows the page frame. It changes nothing that has been through it before.
    #[inline(always)]
    pub(crate) fn gated(&self, address: u32) -> u32 {
        if self.banks.holds(address) { address } else { self.banks.route(address & self.address_mask) }
    }

    /// Whether all of these physical addresses are the device's.
    #[inline(always)]
    pub(crate) fn is_device(&self, physical: u32, size: u32) -> bool {
        self.window.contains(&physical) && physical + size <= self.window.end
    }

    pub(crate) fn page(&self, start: u32) -> Page {
        if self.is_device(start, PAGE_SIZE) {
            return Page::Device;
        }
        let is_shared = start < self.window.end && self.window.start < start + PAGE_SIZE;
        self.index(start).filter(|_| !is_shared).map_or(Page::Other, |index| Page::Ram(index as u32))
    }

    /// Where a physical address is in the storage.
    #[inline(always)]
    pub(crate) fn index(&self, physical: u32) -> Option<usize> {
        let inside = physical.wrapping_sub(Self::FRAME_BUFFER);
        let beyond = || (inside < Self::FRAME_BUFFER_SIZE + self.banks.reach).then(|| (self.size + inside) as usize);
        (physical < self.size).then_some(physical as usize).or_else(beyond)
    }

    /// The inverse of [`Self::index`].
    #[inline(always)]
    pub(crate) fn physical_of(&self, index: u32) -> u32 {
        if index < self.size { index } else { index - self.size + Self::FRAME_BUFFER }
    }

    /// Reads an aligned doubleword, such as an entry of a page table.
    pub(crate) fn read_physical(&self, address: u32) -> u32 {
        self.index(self.gated(address)).map_or(u32::MAX, |index| self.load(index as u32, Width::Dword) as u32)
    }

    /// Writes a byte, and does what its marks call for.
    pub(super) fn overwrite(&mut self, index: usize, byte: u8) {
        let marks = self.marks(index);
        if marks & mark::ROM == 0 {
            self.replace(index, byte);
        }
        self.counted_writes += u64::from(marks & mark::COUNTED != 0);
    }

    pub(super) fn replace(&mut self, index: usize, byte: u8) {
        let old = std::mem::replace(&mut self.storage[index], byte);
        if old == byte {
            return;
        }
        if let Some(journal) = &mut self.journal {
            journal.push((index as u32, old));
        }
        if self.marks(index) & mark::BLOCKS != 0 {
            self.report_change(index);
        }
        if self.marks(index) & mark::PAGE_TABLE != 0 {
            self.report_changed_entry(index);
        }
    }

    /// The entry is no longer watched, since all that depends on it is about to be dropped or looked at again.
    pub(super) fn report_changed_entry(&mut self, index: usize) {
        let start = index & !3;
        for byte in start..start + 4 {
            self.clear_marks(byte, mark::PAGE_TABLE);
        }
        self.changed_entries.push(start as u32);
        self.disturbed = true;
    }

    pub(super) fn report_change(&mut self, index: usize) {
        // Every block that holds the byte is about to go, and a byte that counts none is not reported twice.
        self.clear_marks(index, mark::BLOCKS);
        self.changed.push(index as u32);
        self.disturbed = true;
    }

    /// Forgets that these bytes have been rewritten.
    pub(crate) fn forget_churn(&mut self, span: Range<usize>) {
        let end = span.end.min(self.churn.len());
        self.churn[span.start.min(end)..end].iter_mut().filter(|churn| **churn != 0).for_each(|churn| *churn = 0);
    }

    /// Whether a run of the storage can simply be overwritten: it has no marks, and no journal is kept.
    #[inline(always)]
    pub(crate) fn is_unmarked(&self, span: Range<usize>) -> bool {
        let marks = &self.storage[self.map_offset + span.start..];
        self.journal.is_none()
            && match marks.first_chunk() {
                Some(&short) if (1..=size_of::<u128>()).contains(&span.len()) => {
                    u128::from_le_bytes(short) << (128 - 8 * span.len()) == 0
                }
                _ => self.has_clean_pages(&span) || marks[..span.len()].iter().fold(0, |all, mark| all | mark) == 0,
            }
    }

    /// Whether a store at an index would touch a marked byte.
    #[inline(always)]
    pub(crate) fn is_marked(&self, index: u32, size: u32) -> bool {
        let start = self.map_offset + index as usize;
        match size {
            1 | 2 | 4 | 8 => self.value_at(start, Width::of_bytes(size as u8)) != 0,
            _ => self.storage[start..][..size as usize].iter().any(|&marks| marks != 0),
        }
    }

    /// Reads at an index.
    #[inline(always)]
    pub(crate) fn load(&self, index: u32, width: Width) -> u64 {
        self.value_at(index as usize, width)
    }

    /// Writes unmarked bytes at an index.
    #[inline(always)]
    pub(crate) fn store(&mut self, index: u32, width: Width, value: u64) {
        let (start, size) = (index as usize, width as usize);
        if let Some(bytes) = self.storage.get_mut(start..start + size) {
            bytes.copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }

    #[inline(always)]
    pub(super) fn value_at(&self, index: usize, width: Width) -> u64 {
        fn bytes<const N: usize>(storage: &[u8], index: usize) -> [u8; N] {
            storage.get(index..index + N).and_then(|bytes| bytes.try_into().ok()).unwrap_or([0; N])
        }
        match width {
            Width::Byte => u8::from_le_bytes(bytes(&self.storage, index)).into(),
            Width::Word => u16::from_le_bytes(bytes(&self.storage, index)).into(),
            Width::Dword => u32::from_le_bytes(bytes(&self.storage, index)).into(),
            Width::Qword => u64::from_le_bytes(bytes(&self.storage, index)),
        }
    }
}
