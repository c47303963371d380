//! Keeping the TLB true.
//!
//! Unlike a real TLB this one is coherent: the entries of page tables that it depends on are watched, and a change to one
//! drops what came from it. A load of CR3 keeps whatever the new directory maps through the same entry as the old, which
//! is all of a kernel's own pages, and parks the rest until their process runs again. So no program can tell what the TLB
//! holds, the engines agree whatever each has looked up, and INVLPG has nothing to do.

use super::{
    mapping::Mapping,
    tlb::{Entry, Tlb, TlbTable},
};
use crate::{
    Memory, Width,
    cpu::{Intent, Mode},
    memory::{IN_PAGE, PAGE_SIZE, Paging},
};

/// The most entries that a linear address space's directories have.
const DIRECTORY_ENTRIES: usize = 2048;
/// With PAE each gigabyte has its own directory.
const GIGABYTE_SHIFT: u32 = 30;
/// So many entries of the clean tables may lead to one page: a kernel's own mapping, and a process's at each privilege.
const CLEAN_ALIASES: usize = 4;
const NOWHERE: u32 = u32::MAX;
const MOST_PARKED_MAPPINGS: usize = 96;
/// A switch parks so many pages, and one more for each `CYCLES_PER_PAGE` since the last. A large process that runs
/// only briefly would otherwise spend its time on pages that it does not touch.
const FREE_PAGES: u64 = 48;
const CYCLES_PER_PAGE: u64 = 100;

/// What the TLB's entries were made from.
#[derive(Default)]
pub(crate) struct Sources {
    /// What the paged tables were filled under. It outlasts a visit to real mode.
    pub paging: Paging,
    /// By gigabyte: the page of the storage that holds the directory.
    directories: [u32; 4],
    /// Those whose pages are in the TLB.
    mappings: Vec<Mapping>,
    /// By the number of a directory's entry: one more than its place in `mappings`, or 0.
    places: Vec<u16>,
    /// The oldest come first.
    parked: Vec<Mapping>,
    /// The count of cycles at which a mapping was last withdrawn.
    last_switch: u64,
    /// The positions of the entries that were filled without paging.
    unpaged: Vec<u32>,
    clean: CleanPages,
}

/// By page of the storage: the positions of the clean entries that may lead to it.
#[derive(Default)]
struct CleanPages(Vec<[u32; CLEAN_ALIASES]>);

/// The page of the storage that holds a physical address.
fn storage_page(memory: &Memory, address: u32) -> u32 {
    memory.index(memory.gated(address)).map_or(NOWHERE, |index| index as u32 & !IN_PAGE)
}

impl CleanPages {
    #[inline]
    fn fill(&mut self, tlb: &mut Tlb, memory: &mut Memory, table: TlbTable, entry: Entry) -> bool {
        if !memory.trust_page(entry.target) {
            return false;
        }
        if self.0.is_empty() {
            self.0 = vec![[0; CLEAN_ALIASES]; memory.map_offset / PAGE_SIZE as usize];
        }
        let position = table.position(entry.page);
        let aliases = &mut self.0[(entry.target / PAGE_SIZE) as usize];
        if !aliases.contains(&position) {
            let is_unused = |&alias: &u32| alias == 0 || tlb.entry(alias).target != entry.target;
            let place = aliases.iter().position(is_unused).unwrap_or_else(|| {
                aliases.rotate_left(1);
                tlb.clear(aliases[CLEAN_ALIASES - 1]);
                CLEAN_ALIASES - 1
            });
            aliases[place] = position;
        }
        tlb.fill(table, entry);
        true
    }

    /// Drops the entries that lead to a page which has gained a mark.
    fn forget(&mut self, tlb: &mut Tlb, page: u32) {
        for alias in self.0.get_mut((page / PAGE_SIZE) as usize).map(std::mem::take).unwrap_or_default() {
            if alias != 0 && tlb.entry(alias).target == page {
                tlb.clear(alias);
            }
        }
    }
}

impl Sources {
    pub fn note_unpaged(&mut self, table: TlbTable, page: u32) {
        self.unpaged.push(table.position(page));
    }

    /// Watches the entries that have led to a page which is about to be put in the TLB.
    pub fn note_walk(&mut self, memory: &mut Memory, linear: u32, [upper, lower]: [u32; 2], mode: Mode) {
        let (paging, shift) = (self.paging, self.paging.directory_shift());
        for address in [upper, lower].into_iter().chain(paging.directory_pointer(linear)) {
            memory.watch_entry(address, paging.entry_size());
        }
        // The walk may have set the entry's accessed and dirty bits.
        let Ok((_, entry)) = paging.directory_entry(linear, &|address| memory.read_physical(address)) else { return };
        self.places.resize(DIRECTORY_ENTRIES, 0);
        let place = &mut self.places[(linear >> shift) as usize];
        if *place == 0 {
            let table = paging.table_of(entry).map_or(NOWHERE, |table| storage_page(memory, table));
            self.directories[(linear >> GIGABYTE_SHIFT) as usize] = storage_page(memory, upper);
            self.mappings.push(Mapping::new(linear >> shift << shift, entry, table));
            *place = self.mappings.len() as u16;
        }
        let mapping = &mut self.mappings[usize::from(*place) - 1];
        mapping.entry = entry;
        mapping.add_page(linear, mode.is_user());
    }

    /// Puts a writable page in the clean table, if it has no marks. Says whether it could.
    pub fn fill_clean(&mut self, tlb: &mut Tlb, memory: &mut Memory, mode: Mode, entry: Entry) -> bool {
        self.clean.fill(tlb, memory, TlbTable::clean(mode), entry)
    }

    /// Drops what no longer follows from the memory, or from the control registers if `paging` is on.
    pub fn follow(&mut self, tlb: &mut Tlb, memory: &mut Memory, paging: Option<Paging>, cycles: u64) {
        let old = self.paging;
        self.paging = paging.unwrap_or(old);
        if std::mem::take(&mut memory.is_remapped) || old != (Paging { root: old.root, ..self.paging }) {
            self.flush(tlb);
        }
        let mut directory_has_changed = old.root != self.paging.root;
        while let Some(index) = memory.changed_entries.pop() {
            directory_has_changed |= self.forget_entry(tlb, memory, index);
        }
        if directory_has_changed && self.has_mappings() {
            self.find_directories(memory);
            self.withdraw_mappings(tlb, memory, cycles);
            self.unpark_mappings(tlb, memory);
        }
        while let Some(page) = memory.distrusted.pop() {
            self.clean.forget(tlb, page);
        }
    }

    fn has_mappings(&self) -> bool {
        !self.mappings.is_empty() || !self.parked.is_empty()
    }

    /// Leads the pages of the page frame to the banks that it shows now. Any paged address may have been one of them.
    pub fn follow_banks(&mut self, tlb: &mut Tlb, memory: &mut Memory) {
        while let Some(slot) = memory.banks.take_moved() {
            let first = storage_page(memory, slot.start);
            for offset in (0..Memory::BANK_SIZE).step_by(PAGE_SIZE as usize) {
                let entry = Entry { page: slot.start + offset, target: first + offset };
                tlb.retarget(TlbTable::ram(Mode::REAL, Intent::Read), entry);
                tlb.retarget(TlbTable::ram(Mode::REAL, Intent::Write), entry);
            }
        }
        if self.has_mappings() {
            self.flush(tlb);
            memory.disturbed = true;
        }
    }

    /// Drops the pages that came from a changed entry of a page table. Says whether it may be a directory's entry too.
    fn forget_entry(&mut self, tlb: &mut Tlb, memory: &Memory, index: u32) -> bool {
        let (page, offset) = (index & !IN_PAGE, (index & IN_PAGE) / self.paging.entry_size() * PAGE_SIZE);
        for mapping in self.mappings.iter_mut().filter(|mapping| mapping.table == page) {
            mapping.remove_page(mapping.start + offset);
            for table in [false, true].map(TlbTable::paged).as_flattened() {
                tlb.take(*table, mapping.start + offset);
            }
        }
        for mapping in self.parked.iter_mut().filter(|mapping| mapping.table == page) {
            mapping.remove_page(mapping.start + offset);
        }
        self.directories.contains(&page) || storage_page(memory, self.paging.root) == page
    }

    fn find_directories(&mut self, memory: &mut Memory) {
        for (directory, gigabyte) in self.directories.iter_mut().zip(0..) {
            let start = gigabyte << GIGABYTE_SHIFT;
            if let Some(pointer) = self.paging.directory_pointer(start) {
                memory.watch_entry(pointer, self.paging.entry_size());
            }
            let address = self.paging.directory(start, &|address| memory.read_physical(address));
            *directory = address.map_or(NOWHERE, |address| storage_page(memory, address));
        }
    }

    /// Says whether the present directory has a mapping's entry, and if so watches it.
    #[inline(always)]
    fn confirm(&self, mapping: &Mapping, memory: &mut Memory) -> bool {
        let directory = self.directories[(mapping.start >> GIGABYTE_SHIFT) as usize];
        if directory == NOWHERE {
            return false;
        }
        let read = |index| memory.load(index, Width::Dword) as u32;
        match self.paging.entry_in_directory(directory, mapping.start, &read) {
            Ok((index, entry)) if entry == mapping.entry => {
                memory.watch_stored_entry(index as usize, self.paging.entry_size());
                true
            }
            _ => false,
        }
    }

    fn place(&mut self, start: u32) -> &mut u16 {
        &mut self.places[(start >> self.paging.directory_shift()) as usize]
    }

    /// Takes out of the TLB the mappings for which the present directory has another entry.
    fn withdraw_mappings(&mut self, tlb: &mut Tlb, memory: &mut Memory, cycles: u64) {
        let mut allowance = FREE_PAGES + cycles.wrapping_sub(self.last_switch) / CYCLES_PER_PAGE;
        for index in (0..self.mappings.len()).rev() {
            if self.confirm(&self.mappings[index], memory) {
                continue;
            }
            let mut mapping = self.mappings.swap_remove(index);
            *self.place(mapping.start) = 0;
            if let Some(moved) = self.mappings.get(index) {
                *self.place(moved.start) = index as u16 + 1;
            }
            let pages = mapping.page_count();
            let parks = (1..=allowance).contains(&pages);
            mapping.withdraw(tlb, parks);
            if parks {
                allowance -= pages;
                self.parked.push(mapping);
            }
            self.last_switch = cycles;
        }
    }

    /// Puts back in the TLB the parked mappings whose entries the present directory has.
    fn unpark_mappings(&mut self, tlb: &mut Tlb, memory: &mut Memory) {
        for index in (0..self.parked.len()).rev() {
            if !self.confirm(&self.parked[index], memory) {
                continue;
            }
            let mut mapping = self.parked.remove(index);
            // The entry has come back unseen, and has been walked afresh.
            if *self.place(mapping.start) != 0 {
                continue;
            }
            mapping.unpark(|table, entry| {
                if table.is_clean() {
                    self.clean.fill(tlb, memory, table, entry);
                } else {
                    tlb.fill(table, entry);
                }
            });
            *self.place(mapping.start) = self.mappings.len() as u16 + 1;
            self.mappings.push(mapping);
        }
        self.parked.drain(..self.parked.len().saturating_sub(MOST_PARKED_MAPPINGS));
    }

    pub fn flush(&mut self, tlb: &mut Tlb) {
        for position in self.unpaged.drain(..) {
            tlb.clear(position);
        }
        if self.has_mappings() {
            for mut mapping in self.mappings.drain(..) {
                mapping.withdraw(tlb, false);
            }
            self.parked.clear();
            self.places.fill(0);
        }
    }
}
