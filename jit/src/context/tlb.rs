//! The tables of the translation look-aside buffer, which find RAM and devices by page, with or without paging.
//!
//! On a 64-bit host a table of RAM has an entry for every linear page, so two pages never take each other's place. It
//! costs nothing where it is not touched. `coherence` keeps the entries true.

use crate::{
    cpu::{Intent, Mode},
    memory::PAGE_SIZE,
    value::{Alu, Int, Numbers},
};

const LINEAR_PAGES: u32 = 1 << 20;
const RAM_ENTRIES: u32 = if cfg!(target_pointer_width = "64") { LINEAR_PAGES } else { 1 << 13 };
const DEVICE_ENTRIES: u32 = 64;
/// Unpaged, the supervisor's and the user's, each for reading and for writing.
const TABLES: u32 = 6;
/// The supervisor's and the user's.
const CLEAN_TABLES: u32 = 2;
const ENTRIES: u32 = TABLES * DEVICE_ENTRIES + (TABLES + CLEAN_TABLES) * RAM_ENTRIES;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Entry {
    /// The linear address of a page. An empty entry has one that belongs in another slot.
    pub page: u32,
    /// Of RAM, the page's index in the storage. Of a device, its physical address. An empty entry has 0.
    pub target: u32,
}

/// One direct-mapped part of the TLB.
#[derive(Clone, Copy)]
pub(crate) struct TlbTable {
    /// The position of its first entry among all the tables' entries.
    pub first: u32,
    entries: u32,
}

impl TlbTable {
    #[inline(always)]
    fn number(mode: Mode, intent: Intent) -> u32 {
        2 * if mode.has(Mode::PAGED) { 1 + u32::from(mode.is_user()) } else { 0 } + intent as u32
    }

    #[inline(always)]
    fn nth_of_ram(number: u32) -> Self {
        Self { first: TABLES * DEVICE_ENTRIES + number * RAM_ENTRIES, entries: RAM_ENTRIES }
    }

    #[inline(always)]
    fn nth_of_devices(number: u32) -> Self {
        Self { first: number * DEVICE_ENTRIES, entries: DEVICE_ENTRIES }
    }

    #[inline(always)]
    pub fn ram(mode: Mode, intent: Intent) -> Self {
        Self::nth_of_ram(Self::number(mode, intent))
    }

    /// With paging: the pages that can be written and have no marked byte, so that a store needs no other check.
    #[inline(always)]
    pub fn clean(mode: Mode) -> Self {
        Self::nth_of_ram(TABLES + u32::from(mode.is_user()))
    }

    #[inline(always)]
    pub fn devices(mode: Mode, intent: Intent) -> Self {
        Self::nth_of_devices(Self::number(mode, intent))
    }

    /// Those that are filled through page tables, for the user or for the supervisor.
    #[inline(always)]
    pub(super) fn paged(is_user: bool) -> [Self; 5] {
        let mode = Mode::at_privilege(if is_user { 3 } else { 0 }).with(Mode::PAGED, true);
        [
            Self::ram(mode, Intent::Read),
            Self::ram(mode, Intent::Write),
            Self::clean(mode),
            Self::devices(mode, Intent::Read),
            Self::devices(mode, Intent::Write),
        ]
    }

    pub(super) fn is_clean(self) -> bool {
        self.first >= Self::nth_of_ram(TABLES).first
    }

    /// Whether no two pages share an entry.
    #[inline(always)]
    pub fn has_every_page(self) -> bool {
        self.entries == LINEAR_PAGES
    }

    /// The number of the table's entry for an address.
    #[inline(always)]
    pub fn slot<A: Alu>(self, e: &mut A, linear: A::V) -> A::V {
        let page = e.shr(linear, i64::from(PAGE_SIZE.ilog2()));
        if self.has_every_page() { page } else { e.and(page, i64::from(self.entries - 1)) }
    }

    /// The page check of both engines: whether an access that starts `inside` an entry's page is not wholly in it.
    #[inline(always)]
    pub fn misses<A: Alu>(e: &mut A, inside: A::V, size: u32) -> A::V {
        let is_inside = e.below(inside, i64::from(PAGE_SIZE - size + 1));
        e.not(is_inside)
    }

    #[inline(always)]
    pub(super) fn position(self, linear: u32) -> u32 {
        self.first + self.slot(&mut Numbers, Int::dword(linear)).bits as u32
    }
}

/// It is made from zeros, and then [`initialise`](Self::initialise) must be called.
#[repr(transparent)]
pub(crate) struct Tlb([Entry; ENTRIES as usize]);

impl Tlb {
    /// Zeros would put page 0 in the first slot of each table.
    pub(super) fn initialise(&mut self) {
        let tables =
            (0..TABLES).map(TlbTable::nth_of_devices).chain((0..TABLES + CLEAN_TABLES).map(TlbTable::nth_of_ram));
        for table in tables {
            self.clear(table.first);
        }
    }

    #[inline(always)]
    pub fn look_up(&self, table: TlbTable, linear: u32, size: u32) -> Option<u32> {
        let entry = self.0.get(table.position(linear) as usize)?;
        let inside = linear.wrapping_sub(entry.page);
        (TlbTable::misses(&mut Numbers, Int::dword(inside), size).bits == 0).then(|| entry.target + inside)
    }

    pub(super) fn entry(&self, position: u32) -> Entry {
        self.0[position as usize]
    }

    /// Says whether the slot was empty.
    #[inline]
    pub(super) fn fill(&mut self, table: TlbTable, entry: Entry) -> bool {
        let position = table.position(entry.page);
        let old = std::mem::replace(&mut self.0[position as usize], entry);
        table.position(old.page) != position
    }

    #[inline]
    pub(super) fn clear(&mut self, position: u32) {
        let page = if position.is_multiple_of(DEVICE_ENTRIES) { PAGE_SIZE } else { 0 };
        self.0[position as usize] = Entry { page, target: 0 };
    }

    /// Replaces a table's entry for the same linear page, if it has one.
    #[inline]
    pub(super) fn retarget(&mut self, table: TlbTable, entry: Entry) {
        let old = &mut self.0[table.position(entry.page) as usize];
        if old.page == entry.page {
            *old = entry;
        }
    }

    /// Empties a table's entry for a linear page, if it has one, and gives it.
    #[inline]
    pub(super) fn take(&mut self, table: TlbTable, page: u32) -> Option<Entry> {
        let position = table.position(page);
        let entry = Some(self.entry(position)).filter(|entry| entry.page == page)?;
        self.clear(position);
        Some(entry)
    }
}
