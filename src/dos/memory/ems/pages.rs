//! The handles, their pages, and the frame in which pages are seen.
//!
//! Mapping a page copies it into the frame, and the frame is then its only true copy. Slots that hold the same page
//! are aliases of each other in guest memory, so they never differ.

use std::collections::BTreeMap;
use std::ops::Range;

use jitdos_jit::Memory;

use super::Error;
use crate::dos::guest::paragraph;

pub(super) const FRAME: u16 = 0xE000;
pub(super) const PAGE_SIZE: usize = 16 << 10;
pub(super) const SLOTS: usize = 4;
/// 8 MiB.
pub(super) const PAGES: u16 = 512;
pub(super) const HANDLES: u16 = 255;
pub(super) const UNMAPPED: u16 = 0xFFFF;

/// A handle and one of its pages.
pub(super) type Mapping = [u16; 2];
pub(super) type Map = [Mapping; SLOTS];
pub(super) const EMPTY: Mapping = [0, UNMAPPED];

#[derive(Default)]
pub(super) struct Handle {
    pub(super) bytes: Vec<u8>,
    pub(super) name: [u8; 8],
    pub(super) saved: Option<Map>,
}

jitdos_jit::record! { Handle { bytes, name, saved } check |it, _| it.bytes.len().is_multiple_of(PAGE_SIZE) }

impl Handle {
    pub(super) fn pages(&self) -> u16 {
        (self.bytes.len() / PAGE_SIZE) as u16
    }
}

pub(super) struct Pages {
    pub(super) handles: BTreeMap<u16, Handle>,
    map: Map,
}

jitdos_jit::record! {
    Pages { handles, map }
    check |it, _| it.handles.keys().all(|&number| number < HANDLES)
        && it.handles.values().map(|handle| (handle.bytes.len() / PAGE_SIZE) as u64).sum::<u64>() <= PAGES.into()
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

/// Each pair of slots that hold the same page, both ways round.
fn aliases(map: &Map) -> Vec<(Range<u32>, u32)> {
    let pairs = (0..SLOTS).flat_map(|one| (0..SLOTS).map(move |other| (one, other)));
    pairs
        .filter(|&(one, other)| one != other && map[one] == map[other] && map[one] != EMPTY)
        .map(|(one, other)| (slot_address(one)..slot_address(one) + PAGE_SIZE as u32, slot_address(other)))
        .collect()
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
        let (free, handle) = (self.free(), self.handle(number)?);
        if pages > free + handle.pages() {
            return Err(if pages > PAGES { Error::MoreThanExist } else { Error::MoreThanAreFree });
        }
        handle.bytes.resize(usize::from(pages) * PAGE_SIZE, 0);
        handle.bytes.shrink_to_fit();
        self.remap(self.map, memory);
        Ok(())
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
        let mut map = self.map;
        self.handle(number)?;
        let entry = map.get_mut(slot).ok_or(Error::BadSlot)?;
        *entry = self.mapping(number, page)?;
        self.remap(map, memory);
        Ok(())
    }

    /// Makes the frame show a map. A page that does not exist, or no longer does, stays out.
    pub(super) fn remap(&mut self, map: Map, memory: &mut Memory) {
        let map = map.map(|mapping| if self.page(mapping).is_some() { mapping } else { EMPTY });
        let old = self.map;
        let changed = || (0..SLOTS).filter(|&slot| map[slot] != old[slot]);
        for slot in (0..SLOTS).filter(|&slot| changed().any(|other| other == slot || map[other] == old[slot])) {
            self.copy_out(slot, memory);
        }
        let (old_aliases, aliases) = (aliases(&old), aliases(&map));
        let has_aliases = map != old && old_aliases.len() + aliases.len() > 0;
        if has_aliases {
            memory.set_aliases(&[]);
        }
        self.map = map;
        changed().for_each(|slot| self.copy_in(slot, memory));
        if has_aliases {
            memory.set_aliases(&aliases);
        }
    }

    /// Brings a slot's page up to date.
    pub(super) fn copy_out(&mut self, slot: usize, memory: &Memory) {
        if let Some(page) = self.page(self.map[slot]) {
            memory.read(slot_address(slot), page);
        }
    }

    /// Brings a slot up to date with its page.
    pub(super) fn copy_in(&mut self, slot: usize, memory: &mut Memory) {
        if let Some(page) = self.page(self.map[slot]) {
            memory.write(slot_address(slot), page);
        }
    }

    fn page(&mut self, [number, page]: Mapping) -> Option<&mut [u8]> {
        self.handles.get_mut(&number)?.bytes.chunks_exact_mut(PAGE_SIZE).nth(page.into())
    }
}
