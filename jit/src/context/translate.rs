//! From linear addresses to physical ones.

use super::{
    state::{Context, hint},
    tlb::{Entry, TlbTable},
};
use crate::{
    cpu::{Exception, Intent, Mode},
    memory::{ACCESSED, DIRTY, IN_PAGE, Page, Walk, fault},
};

impl Context {
    /// The index in the storage of an access that lies in plain RAM, if that is known without a walk.
    #[inline(always)]
    pub fn find_ram(&self, linear: u32, size: u32, intent: Intent) -> Option<u32> {
        self.find_ram_in(self.cpu.mode, linear, size, intent)
    }

    /// Likewise, as if the access were made in `mode`.
    #[inline(always)]
    pub(super) fn find_ram_in(&self, mode: Mode, linear: u32, size: u32, intent: Intent) -> Option<u32> {
        if linear < self.direct_limit {
            return Some(linear);
        }
        self.tables.tlb.look_up(TlbTable::ram(mode, intent), linear, size)
    }

    /// The physical address of an access that lies in a device's page, likewise.
    #[inline(always)]
    pub fn find_device(&self, linear: u32, size: u32, intent: Intent) -> Option<u32> {
        self.tables.tlb.look_up(TlbTable::devices(self.cpu.mode, intent), linear, size)
    }

    #[inline(always)]
    fn cached(&self, linear: u32, intent: Intent, mode: Mode) -> Option<u32> {
        let in_ram = self.tables.tlb.look_up(TlbTable::ram(mode, intent), linear, 1);
        in_ram
            .map(|index| self.memory.physical_of(index))
            .or_else(|| self.tables.tlb.look_up(TlbTable::devices(mode, intent), linear, 1))
    }

    /// The physical address of an access to RAM, if translating it would do nothing but give that.
    #[inline(always)]
    pub(super) fn find_translation(&self, linear: u32, size: u32, intent: Intent, mode: Mode) -> Option<u32> {
        let index = self.tables.tlb.look_up(TlbTable::ram(mode, intent), linear, size)?;
        let is_settled = !self.memory.disturbed && !self.lacks_clean_entry(linear, intent, mode);
        is_settled.then(|| self.memory.physical_of(index))
    }

    #[inline(always)]
    fn lacks_clean_entry(&self, linear: u32, intent: Intent, mode: Mode) -> bool {
        let is_paged_write = intent == Intent::Write && mode.has(Mode::PAGED);
        is_paged_write && self.tables.tlb.look_up(TlbTable::clean(mode), linear, 1).is_none()
    }

    /// Translates as the processor does in `mode`: it sets accessed and dirty bits, or CR2.
    pub fn translate(&mut self, linear: u32, intent: Intent, mode: Mode) -> Result<u32, Exception> {
        if self.memory.disturbed {
            self.synchronise_tlb();
        }
        let physical = match self.cached(linear, intent, mode) {
            Some(physical) => physical,
            None => self.translate_afresh(linear, intent, mode)?,
        };
        if self.lacks_clean_entry(linear, intent, mode) && !self.fill_clean(linear, mode) {
            self.new_hints |= hint::MARKED_PAGE;
        }
        Ok(physical)
    }

    /// Copies a page that can be written into the clean table. Says false if it is RAM with marks.
    fn fill_clean(&mut self, linear: u32, mode: Mode) -> bool {
        let page = linear & !IN_PAGE;
        let Some(target) = self.tables.tlb.look_up(TlbTable::ram(mode, Intent::Write), page, 1) else { return true };
        let is_clean = self.sources.fill_clean(&mut self.tables.tlb, &mut self.memory, mode, Entry { page, target });
        self.has_filled_tlb |= is_clean;
        is_clean
    }

    fn translate_afresh(&mut self, linear: u32, intent: Intent, mode: Mode) -> Result<u32, Exception> {
        if !mode.has(Mode::PAGED) {
            return Ok(self.remember(linear, linear, intent, mode));
        }
        let writes = intent == Intent::Write;
        let walk = self.walk(linear, writes, mode).map_err(|code| {
            self.cpu.system.cr2 = linear;
            Exception::Page(code | (u16::from(writes) * fault::WRITE) | (u16::from(mode.is_user()) * fault::USER))
        })?;
        if !walk.is_marked(writes) {
            self.memory.mark_entry(walk.entries[0], ACCESSED);
            self.memory.mark_entry(walk.entries[1], if writes { ACCESSED | DIRTY } else { ACCESSED });
        }
        Ok(self.remember_walk(linear, &walk, intent, mode))
    }

    /// Where code would be fetched from in `mode`, if that would neither fault nor change a page table.
    #[inline]
    pub fn peek_code(&mut self, linear: u32, mode: Mode) -> Option<u32> {
        if !mode.has(Mode::PAGED) {
            let physical = linear & self.memory.address_mask;
            return (self.memory.banks.route(physical) == physical).then_some(physical);
        }
        self.cached(linear, Intent::Read, mode).or_else(|| {
            let walk = self.walk(linear, false, mode).ok().filter(|walk| walk.is_marked(false))?;
            Some(self.remember_walk(linear, &walk, Intent::Read, mode))
        })
    }

    fn walk(&self, linear: u32, writes: bool, mode: Mode) -> Result<Walk, u16> {
        let walk = self.sources.paging.walk(linear, |address| self.memory.read_physical(address))?;
        if self.sources.paging.allows(&walk, writes, mode.is_user()) { Ok(walk) } else { Err(fault::PROTECTED) }
    }

    fn remember_walk(&mut self, linear: u32, walk: &Walk, intent: Intent, mode: Mode) -> u32 {
        self.sources.note_walk(&mut self.memory, linear, walk.entries, mode);
        // Most pages are both read and written, and this saves the second miss.
        let other = if intent == Intent::Write { Intent::Read } else { Intent::Write };
        if other == Intent::Read || walk.is_marked(true) && self.sources.paging.allows(walk, true, mode.is_user()) {
            self.remember(linear, walk.physical, other, mode);
            if other == Intent::Write {
                self.fill_clean(linear, mode);
            }
        }
        self.remember(linear, walk.physical, intent, mode)
    }

    /// Applies the A20 gate, and fills the TLB.
    fn remember(&mut self, linear: u32, address: u32, intent: Intent, mode: Mode) -> u32 {
        let (physical, page) = (self.memory.gated(address), linear & !IN_PAGE);
        let (table, target) = match self.memory.page(physical & !IN_PAGE) {
            Page::Ram(index) => (TlbTable::ram(mode, intent), index),
            Page::Device => (TlbTable::devices(mode, intent), physical & !IN_PAGE),
            Page::Other => return physical,
        };
        let was_empty = self.tables.tlb.fill(table, Entry { page, target });
        if was_empty && !mode.has(Mode::PAGED) {
            self.sources.note_unpaged(table, page);
        }
        self.has_filled_tlb = true;
        physical
    }
}
