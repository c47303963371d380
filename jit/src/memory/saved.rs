//! Memory as part of a state. Restoring writes only the bytes that differ, so code that is still right stays compiled.

use std::ops::Range;

use super::{
    ram::{MEGABYTE, Memory, mark},
    slots::{self, Slot},
    touched,
};
use crate::state::{Damage, Item, PAGE_SIZE, State, Writer};

/// The most bytes that may be ROM.
const MAX_ROM: u64 = 2 << 20;

/// A memory that has been read and checked, and whose pages are still in the state.
pub(crate) struct SavedMemory<'a> {
    pub size: u32,
    pub window: Range<u32>,
    a20: bool,
    roms: Vec<Range<u32>>,
    /// Those of the page frame, if it is open.
    slots: Option<[Slot; Memory::FRAME_SLOTS]>,
    /// Those of RAM, of the frame buffer, and of the banks, which an older state does not have.
    pages: Vec<(u64, &'a [u8; PAGE_SIZE])>,
}

impl<'a> SavedMemory<'a> {
    pub fn load(item: Item<'a>) -> Result<Self, Damage> {
        let fields = item.fields()?;
        let (length, pages) = fields.get_with("bytes", Item::pages)?;
        let (size, window, a20) = (fields.get("size")?, fields.get("window")?, fields.get("a20")?);
        let slots = if fields.has("slots") { fields.get("slots")? } else { None };
        let saved = Self { size, window, a20, roms: fields.get("roms")?, slots, pages };
        let rom = saved.roms.iter().map(|range| if range.end <= size { range.len() as u64 } else { u32::MAX.into() });
        Damage::unless(
            (2 * MEGABYTE..=Memory::FRAME_BUFFER).contains(&size)
                && size.is_multiple_of(MEGABYTE)
                && [0, slots::SIZE].iter().any(|banks| length == u64::from(size + Memory::FRAME_BUFFER_SIZE + banks))
                && saved.window.end <= MEGABYTE
                && rom.sum::<u64>() <= MAX_ROM,
        )?;
        Ok(saved)
    }
}

impl Memory {
    fn contents(&self) -> &[u8] {
        &self.storage[..(self.size() + Self::FRAME_BUFFER_SIZE + slots::SIZE) as usize]
    }

    pub(crate) fn save(&self, out: &mut Writer<'_>) {
        let pages = (0..).zip(self.contents().chunks(PAGE_SIZE)).zip(touched::pages(self.contents()));
        let pages = pages.filter_map(|(page, is_touched)| is_touched.then_some(page));
        out.record(6);
        out.field("size", &|out| self.size().save(out));
        out.field("a20", &|out| self.a20().save(out));
        out.field("window", &|out| self.window.save(out));
        out.field("roms", &|out| self.roms.save(out));
        out.field("slots", &|out| self.banks.is_open().then_some(self.banks.slots).save(out));
        out.field("bytes", &|out| out.pages(self.contents().len() as u64, pages.clone()));
    }

    /// The sizes must be the same.
    pub(crate) fn restore(&mut self, saved: &SavedMemory<'_>) {
        let mut pages = saved.pages.iter().peekable();
        for (number, is_touched) in touched::pages(self.contents()).into_iter().enumerate() {
            match pages.next_if(|page| page.0 == number as u64) {
                Some((_, bytes)) => self.restore_page(number * PAGE_SIZE, bytes),
                None if is_touched => self.restore_page(number * PAGE_SIZE, &[0; PAGE_SIZE]),
                None => {}
            }
        }
        if self.roms != saved.roms {
            let old = std::mem::replace(&mut self.roms, saved.roms.clone());
            old.into_iter().flatten().for_each(|index| self.clear_marks(index as usize, mark::ROM));
            saved.roms.iter().cloned().flatten().for_each(|index| self.add_marks(index as usize, mark::ROM));
        }
        self.set_a20(saved.a20);
        self.set_device_window(Some(saved.window.clone()));
        self.restore_slots(saved.slots);
    }

    fn restore_page(&mut self, start: usize, bytes: &[u8; PAGE_SIZE]) {
        let span = start..start + PAGE_SIZE;
        if self.storage[span.clone()] == *bytes {
            return;
        }
        if self.is_unmarked(span.clone()) {
            self.storage[span].copy_from_slice(bytes);
        } else {
            span.zip(bytes).for_each(|(index, &byte)| self.replace(index, byte));
        }
    }
}
