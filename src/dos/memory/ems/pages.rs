//! The handles, their pages, and the frame in which pages are seen.
//!
//! Each page is one of the memory's banks.

use std::collections::{BTreeMap, BTreeSet};

use jitdos_jit::Memory;

use super::Error;
use crate::dos::guest::{Structures, paragraph};

pub(super) const FRAME: u16 = (Memory::PAGE_FRAME / 16) as u16;
pub(super) const PAGE_SIZE: usize = Memory::BANK_SIZE as usize;
pub(super) const SLOTS: usize = Memory::FRAME_SLOTS;
pub(super) const PAGES: u16 = Memory::BANKS;
pub(super) const HANDLES: u16 = 255;
pub(super) const UNMAPPED: u16 = 0xFFFF;

/// A handle and one of its pages.
pub(super) type Mapping = [u16; 2];
pub(super) type Map = [Mapping; SLOTS];
pub(super) const EMPTY: Mapping = [0, UNMAPPED];

#[derive(Default)]
pub(super) struct Handle {
    pub(super) banks: Vec<u16>,
    /// Its pages as an older state has them, until they are [put in banks](Pages::settle).
    bytes: Vec<u8>,
    pub(super) name: [u8; 8],
    pub(super) saved: Option<Map>,
}

jitdos_jit::record! {
    Handle { banks = Vec::new(), bytes, name, saved }
    check |it, _| it.bytes.len().is_multiple_of(PAGE_SIZE) && (it.bytes.is_empty() || it.banks.is_empty())
        && it.banks.iter().all(|&bank| bank < PAGES)
}

impl Handle {
    pub(super) fn pages(&self) -> u16 {
        self.banks.len() as u16
    }
}

pub(super) struct Pages {
    pub(super) handles: BTreeMap<u16, Handle>,
    map: Map,
}

jitdos_jit::record! {
    Pages { handles, map }
    check |it, _| it.handles.keys().all(|&number| number < HANDLES)
        && it.handles.values().map(|it| it.banks.len() + it.bytes.len() / PAGE_SIZE).sum::<usize>() <= PAGES.into()
}

impl Default for Pages {
    fn default() -> Self {
        // Handle 0 is the system's.
        Self { handles: [(0, Handle::default())].into(), map: [EMPTY; SLOTS] }
    }
}

pub(super) fn slot_segment(slot: usize) -> u16 {
    FRAME + (slot * PAGE_SIZE / 16) as u16
}

pub(super) fn slot_address(slot: usize) -> u32 {
    paragraph(slot_segment(slot))
}

impl Pages {
    pub(super) fn handle(&mut self, number: u16) -> Result<&mut Handle, Error> {
        self.handles.get_mut(&number).ok_or(Error::BadHandle)
    }

    pub(super) fn map(&self) -> Map {
        self.map
    }

    pub(super) fn free(&self) -> u16 {
        PAGES - self.handles.values().map(Handle::pages).sum::<u16>()
    }

    pub(super) fn allocate(&mut self, pages: u16, memory: &mut Memory) -> Result<u16, Error> {
        let number = (1..HANDLES).find(|number| !self.handles.contains_key(number)).ok_or(Error::OutOfHandles)?;
        self.handles.insert(number, Handle::default());
        self.resize(number, pages, memory).map(|()| number).inspect_err(|_| drop(self.handles.remove(&number)))
    }

    pub(super) fn resize(&mut self, number: u16, pages: u16, memory: &mut Memory) -> Result<(), Error> {
        let free = self.free();
        let handle = self.handle(number)?;
        if pages > free + handle.pages() {
            return Err(if pages > PAGES { Error::MoreThanExist } else { Error::MoreThanAreFree });
        }
        let kept = handle.banks.len().min(pages.into());
        let added = self.free_banks(usize::from(pages) - kept);
        for &bank in &added {
            clear(bank, memory);
        }
        self.handle(number)?.banks.splice(kept.., added);
        for slot in 0..SLOTS {
            // Careless programs go on using a page that they have freed.
            if self.map[slot] != EMPTY && self.bank(self.map[slot]).is_none() {
                let bytes = memory.read_vec(slot_address(slot), PAGE_SIZE);
                self.show(slot, EMPTY, memory);
                memory.write(slot_address(slot), &bytes);
            }
        }
        if self.free() == PAGES {
            memory.close_page_frame();
        }
        Ok(())
    }

    fn free_banks(&self, count: usize) -> Vec<u16> {
        let mut is_taken = [false; PAGES as usize];
        for &bank in self.handles.values().flat_map(|handle| &handle.banks) {
            is_taken[usize::from(bank)] = true;
        }
        (0..PAGES).filter(|&bank| !is_taken[usize::from(bank)]).take(count).collect()
    }

    /// Puts the pages of an older state in banks. Of a page that was mapped, the frame had the only true copy.
    pub(super) fn settle(&mut self, memory: &mut Memory) {
        let older: BTreeSet<u16> =
            self.handles.iter().filter(|(_, it)| !it.bytes.is_empty()).map(|(&number, _)| number).collect();
        for &number in &older {
            let banks = self.free_banks(self.handles[&number].bytes.len() / PAGE_SIZE);
            let handle = self.handles.entry(number).or_default();
            for (&bank, page) in banks.iter().zip(std::mem::take(&mut handle.bytes).chunks(PAGE_SIZE)) {
                memory.write_bank(bank, 0, page);
            }
            handle.banks = banks;
        }
        for (slot, mapping) in self.map.into_iter().enumerate().filter(|(_, [number, _])| older.contains(number)) {
            if let Some(bank) = self.bank(mapping) {
                memory.write_bank(bank, 0, &memory.read_vec(slot_address(slot), PAGE_SIZE));
                memory.show_bank(slot, Some(bank));
            }
        }
    }

    pub(super) fn release(&mut self, number: u16, memory: &mut Memory) -> Result<(), Error> {
        if self.handle(number)?.saved.is_some() {
            return Err(Error::MapIsSaved);
        }
        self.resize(number, 0, memory)?;
        self.handles.remove(&number);
        self.handles.entry(0).or_default();
        Ok(())
    }

    /// The mapping that a program means by a handle and a page, if it may ask for it.
    pub(super) fn mapping(&mut self, number: u16, page: u16) -> Result<Mapping, Error> {
        let is_there = page < self.handle(number)?.pages();
        if is_there || page == UNMAPPED { Ok([number, page]) } else { Err(Error::BadLogicalPage) }
    }

    pub(super) fn map_page(&mut self, slot: usize, number: u16, page: u16, memory: &mut Memory) -> Result<(), Error> {
        self.handle(number)?;
        if slot >= SLOTS {
            return Err(Error::BadSlot);
        }
        let mapping = self.mapping(number, page)?;
        self.show(slot, mapping, memory);
        Ok(())
    }

    /// Makes the frame show a map. A page that does not exist, or no longer does, stays out.
    pub(super) fn remap(&mut self, map: Map, memory: &mut Memory) {
        for (slot, mapping) in map.into_iter().enumerate() {
            self.show(slot, mapping, memory);
        }
    }

    fn show(&mut self, slot: usize, mapping: Mapping, memory: &mut Memory) {
        let bank = self.bank(mapping);
        self.map[slot] = if bank.is_some() { mapping } else { EMPTY };
        memory.show_bank(slot, bank);
    }

    fn bank(&self, [number, page]: Mapping) -> Option<u16> {
        self.handles.get(&number)?.banks.get(usize::from(page)).copied()
    }
}

/// Fills a bank with zeros. One that was never used is only read, so that it still costs the host nothing.
fn clear(bank: u16, memory: &mut Memory) {
    const ZEROS: &[u8] = &[0; PAGE_SIZE];
    let mut bytes = [0; PAGE_SIZE];
    memory.read_bank(bank, 0, &mut bytes);
    if bytes != ZEROS {
        memory.write_bank(bank, 0, ZEROS);
    }
}
