//! Keeping the TLB true.
//!
//! Unlike a real TLB this one is coherent: the entries of page tables that it depends on are watched, and a change to one
//! drops what came from it. A load of CR3 keeps whatever the new directory maps through the same entry as the old, which
//! is all of a kernel's own pages. So no program can tell what the TLB holds, the engines agree whatever each has looked
//! up, and INVLPG has nothing to do.

use super::tlb::{Entry, Tlb, TlbTable};
use crate::{
    Memory,
    cpu::{Intent, Mode},
    memory::{IN_PAGE, PAGE_SIZE, Paging},
};

/// The most entries that a linear address space's directories have, and the most pages that one of them maps.
const DIRECTORY_ENTRIES: usize = 2048;
const TABLE_ENTRIES: usize = 1024;
/// So many entries of the clean tables may lead to one page: a kernel's own mapping, and a process's at each privilege.
const CLEAN_ALIASES: usize = 4;
const NOWHERE: u32 = u32::MAX;

/// An entry of a page directory through which pages have been put in the TLB.
struct Mapping {
    /// The first linear address that it maps.
    start: u32,
    entry: u32,
    /// The pages of the storage that hold the entry and its page table.
    directory: u32,
    table: u32,
    /// A bit for each of its pages that may be in the TLB.
    filled: [u64; TABLE_ENTRIES / 64],
}

/// What the TLB's entries were made from.
#[derive(Default)]
pub(crate) struct Sources {
    /// What the paged tables were filled under. It outlasts a visit to real mode.
    pub paging: Paging,
    mappings: Vec<Mapping>,
    /// By the number of a directory's entry: one more than its place in `mappings`, or 0.
    places: Vec<u16>,
    /// The positions of the entries that were filled without paging.
    unpaged: Vec<u32>,
    /// By page of the storage: the positions of the clean entries that may lead to it.
    clean: Vec<[u32; CLEAN_ALIASES]>,
}

/// The page of the storage that holds a physical address.
fn storage_page(memory: &Memory, address: u32) -> u32 {
    memory.index(memory.gated(address)).map_or(NOWHERE, |index| index as u32 & !IN_PAGE)
}

fn forget_page(tlb: &mut Tlb, page: u32) {
    for table in TlbTable::paged() {
        tlb.forget(table, page);
    }
}

impl Mapping {
    fn forget_pages(&self, tlb: &mut Tlb) {
        for (mut bits, first) in self.filled.iter().copied().zip((0..).step_by(64)) {
            while bits != 0 {
                forget_page(tlb, self.start + (first + bits.trailing_zeros()) * PAGE_SIZE);
                bits &= bits - 1;
            }
        }
    }
}

impl Sources {
    pub fn note_unpaged(&mut self, table: TlbTable, page: u32) {
        self.unpaged.push(table.position(page));
    }

    /// Watches the entries that have led to a page which is about to be put in the TLB.
    pub fn note_walk(&mut self, memory: &mut Memory, linear: u32, [upper, lower]: [u32; 2]) {
        let (paging, shift) = (self.paging, self.paging.directory_shift());
        for address in [upper, lower].into_iter().chain(paging.directory_pointer(linear)) {
            memory.watch_entry(address, paging.entry_size());
        }
        // The walk may have set the entry's accessed and dirty bits.
        let Ok((_, entry)) = paging.directory_entry(linear, &|address| memory.read_physical(address)) else { return };
        self.places.resize(DIRECTORY_ENTRIES, 0);
        let place = &mut self.places[(linear >> shift) as usize];
        if *place == 0 {
            self.mappings.push(Mapping {
                start: linear >> shift << shift,
                entry,
                directory: storage_page(memory, upper),
                table: paging.table_of(entry).map_or(NOWHERE, |table| storage_page(memory, table)),
                filled: Default::default(),
            });
            *place = self.mappings.len() as u16;
        }
        let mapping = &mut self.mappings[usize::from(*place) - 1];
        let number = ((linear - mapping.start) / PAGE_SIZE) as usize;
        mapping.entry = entry;
        mapping.filled[number / 64] |= 1 << (number % 64);
    }

    /// Puts a writable page in the clean table, if it has no marks. Says whether it could.
    pub fn fill_clean(&mut self, tlb: &mut Tlb, memory: &mut Memory, mode: Mode, entry: Entry) -> bool {
        if !memory.trust_page(entry.target) {
            return false;
        }
        if self.clean.is_empty() {
            self.clean = vec![[0; CLEAN_ALIASES]; memory.map_offset / PAGE_SIZE as usize];
        }
        let position = TlbTable::clean(mode).position(entry.page);
        let aliases = &mut self.clean[(entry.target / PAGE_SIZE) as usize];
        if !aliases.contains(&position) {
            let is_unused = |&alias: &u32| alias == 0 || tlb.entry(alias).target != entry.target;
            let place = aliases.iter().position(is_unused).unwrap_or_else(|| {
                aliases.rotate_left(1);
                tlb.clear(aliases[CLEAN_ALIASES - 1]);
                CLEAN_ALIASES - 1
            });
            aliases[place] = position;
        }
        tlb.fill(TlbTable::clean(mode), entry);
        true
    }

    /// Drops what no longer follows from the memory, or from the control registers if `paging` is on.
    pub fn follow(&mut self, tlb: &mut Tlb, memory: &mut Memory, paging: Option<Paging>) {
        let old = self.paging;
        self.paging = paging.unwrap_or(old);
        if std::mem::take(&mut memory.is_remapped) || old != (Paging { root: old.root, ..self.paging }) {
            self.flush(tlb);
        }
        let mut directory_has_changed = old.root != self.paging.root;
        while let Some(index) = memory.changed_entries.pop() {
            directory_has_changed |= self.forget_entry(tlb, memory, index);
        }
        if directory_has_changed {
            self.compare_directory(tlb, memory);
        }
        while let Some(page) = memory.distrusted.pop() {
            let aliases = self.clean.get_mut((page / PAGE_SIZE) as usize).map(std::mem::take).unwrap_or_default();
            for alias in aliases {
                if alias != 0 && tlb.entry(alias).target == page {
                    tlb.clear(alias);
                }
            }
        }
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
        if !self.mappings.is_empty() {
            self.flush(tlb);
            memory.disturbed = true;
        }
    }

    /// Drops the pages that came from a changed entry of a page table. Says whether it may be a directory's entry too.
    fn forget_entry(&self, tlb: &mut Tlb, memory: &Memory, index: u32) -> bool {
        let (page, number) = (index & !IN_PAGE, (index & IN_PAGE) / self.paging.entry_size());
        let mut is_directory = storage_page(memory, self.paging.root) == page;
        for mapping in &self.mappings {
            is_directory |= mapping.directory == page;
            if mapping.table == page {
                forget_page(tlb, mapping.start + number * PAGE_SIZE);
            }
        }
        is_directory
    }

    /// Keeps the mappings for which the present directory has the same entry, and watches those entries.
    fn compare_directory(&mut self, tlb: &mut Tlb, memory: &mut Memory) {
        let Self { paging, mappings, places, .. } = self;
        let mut kept = 0;
        mappings.retain_mut(|mapping| {
            let place = &mut places[(mapping.start >> paging.directory_shift()) as usize];
            match paging.directory_entry(mapping.start, &|address| memory.read_physical(address)) {
                Ok((address, entry)) if entry == mapping.entry => {
                    for address in [address].into_iter().chain(paging.directory_pointer(mapping.start)) {
                        memory.watch_entry(address, paging.entry_size());
                    }
                    mapping.directory = storage_page(memory, address);
                    kept += 1;
                    *place = kept;
                }
                _ => {
                    mapping.forget_pages(tlb);
                    *place = 0;
                }
            }
            *place != 0
        });
    }

    pub fn flush(&mut self, tlb: &mut Tlb) {
        for position in self.unpaged.drain(..) {
            tlb.clear(position);
        }
        if !self.mappings.is_empty() {
            for mapping in self.mappings.drain(..) {
                mapping.forget_pages(tlb);
            }
            self.places.fill(0);
        }
    }
}
