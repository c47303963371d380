//! The translation look-aside buffer, which finds RAM and devices by page, with or without paging.
//!
//! Unlike a real one it is coherent: the entries of page tables that it depends on are watched, and a change to one
//! empties it. So no program can tell what it holds, both engines agree whatever each has looked up, and INVLPG has
//! nothing to do.

use crate::{
    Memory,
    cpu::{Intent, Mode},
    memory::{PAGE_SIZE, Paging},
    value::{Alu, Int, Numbers},
};

const RAM_ENTRIES: u32 = 2048;
const DEVICE_ENTRIES: u32 = 64;
/// Unpaged, the supervisor's and the user's, each for reading and for writing.
const TABLES: u32 = 6;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Entry {
    /// The linear address of a page. An empty entry has one that belongs in another slot.
    pub page: u32,
    /// Of RAM, the page's index in the storage. Of a device, its physical address.
    pub target: u32,
}

/// One direct-mapped part of the TLB.
#[derive(Clone, Copy)]
pub(crate) struct TlbTable {
    pub first: u32,
    entries: u32,
}

impl TlbTable {
    #[inline(always)]
    fn number(mode: Mode, intent: Intent) -> u32 {
        2 * if mode.has(Mode::PAGED) { 1 + u32::from(mode.is_user()) } else { 0 } + intent as u32
    }

    #[inline(always)]
    pub fn ram(mode: Mode, intent: Intent) -> Self {
        Self { first: Self::number(mode, intent) * RAM_ENTRIES, entries: RAM_ENTRIES }
    }

    #[inline(always)]
    pub fn devices(mode: Mode, intent: Intent) -> Self {
        Self { first: TABLES * RAM_ENTRIES + Self::number(mode, intent) * DEVICE_ENTRIES, entries: DEVICE_ENTRIES }
    }

    /// The distance in bytes from the table's first entry to the one for an address.
    #[inline(always)]
    pub fn slot<A: Alu>(self, e: &mut A, linear: A::V) -> A::V {
        let scaled = e.shr(linear, i64::from(PAGE_SIZE.ilog2() - size_of::<Entry>().ilog2()));
        e.and(scaled, i64::from(self.entries - 1) * size_of::<Entry>() as i64)
    }

    /// The page check of both engines: whether an access that starts `inside` an entry's page is not wholly in it.
    #[inline(always)]
    pub fn misses<A: Alu>(e: &mut A, inside: A::V, size: u32) -> A::V {
        let is_inside = e.below(inside, i64::from(PAGE_SIZE - size + 1));
        e.not(is_inside)
    }

    #[inline(always)]
    fn position(self, linear: u32) -> usize {
        self.first as usize + self.slot(&mut Numbers, Int::dword(linear)).bits as usize / size_of::<Entry>()
    }
}

#[repr(C)]
pub(crate) struct Tlb {
    /// What the paged tables were filled under. It outlasts a visit to real mode.
    pub paging: Paging,
    /// Changes whenever a linear address may have come to lead elsewhere.
    pub epoch: u32,
    filled: Vec<usize>,
    /// The indices of the watched entries of page tables.
    watched: Vec<u32>,
    pub entries: [Entry; (TABLES * (RAM_ENTRIES + DEVICE_ENTRIES)) as usize],
}

impl Tlb {
    pub fn new() -> Self {
        let entries = std::array::from_fn(Self::empty_entry);
        Self { paging: Paging::default(), epoch: 0, filled: Vec::new(), watched: Vec::new(), entries }
    }

    fn empty_entry(position: usize) -> Entry {
        Entry { page: if position.is_multiple_of(DEVICE_ENTRIES as usize) { PAGE_SIZE } else { 0 }, target: 0 }
    }

    #[inline(always)]
    pub fn look_up(&self, table: TlbTable, linear: u32, size: u32) -> Option<u32> {
        let entry = self.entries.get(table.position(linear))?;
        let inside = linear.wrapping_sub(entry.page);
        (TlbTable::misses(&mut Numbers, Int::dword(inside), size).bits == 0).then(|| entry.target + inside)
    }

    pub fn fill(&mut self, table: TlbTable, entry: Entry) {
        let position = table.position(entry.page);
        if table.position(std::mem::replace(&mut self.entries[position], entry).page) != position {
            self.filled.push(position);
        }
    }

    pub fn watch(&mut self, memory: &mut Memory, address: u32) {
        self.watched.extend(memory.watch_entry(address, self.paging.entry_size()));
    }

    /// Empties the entries. What code has been found by the same page tables can still be trusted.
    pub fn flush(&mut self) {
        self.filled.drain(..).for_each(|position| self.entries[position] = Self::empty_entry(position));
    }

    /// Forgets every translation. `memory` is `None` if the one that was watched is gone.
    pub fn start_epoch(&mut self, memory: Option<&mut Memory>) {
        self.flush();
        if let Some(memory) = memory {
            self.watched.iter().for_each(|&index| memory.unwatch_entry(index, self.paging.entry_size()));
        }
        self.watched.clear();
        self.epoch = self.epoch.wrapping_add(1);
    }
}
