//! The LDT's entries: functions 0000h to 000Fh.

use jitdos_jit::Reg::{Ax, Bx, Cx, Di, Dx};

use super::descriptor::{BYTE_LIMIT, DATA, Descriptor};
use super::error::{Error, Reply};
use super::host::Host;
use super::tables::{LDT_ENTRIES, is_local, local_selector};
use crate::dos::guest::{Structures, paragraph};

/// The first entries are kept for function 000Dh.
const SPECIFIC_ENTRIES: usize = 16;
/// A selector and its descriptor, in the tables of functions 000Eh and 000Fh.
const LISTED_SIZE: u32 = 10;

pub(super) fn entry(selector: u16) -> usize {
    usize::from(selector >> 3)
}

impl Host<'_, '_> {
    pub(super) fn is_free(&self, entry: usize) -> bool {
        entry < LDT_ENTRIES && self.dpmi.owners.get(entry).is_none_or(Option::is_none)
    }

    /// Takes these entries if all are free, and makes them empty data segments.
    pub(super) fn claim_entries(&mut self, first: usize, count: usize) -> Reply<u16> {
        if !(first..first + count).all(|entry| self.is_free(entry)) {
            return Err(Error::DescriptorUnavailable);
        }
        self.dpmi.owners.resize(self.dpmi.owners.len().max(first + count), None);
        for entry in first..first + count {
            self.dpmi.owners[entry] = Some(self.dpmi.active as u8);
            self.tables().write(self.call.memory, local_selector(entry), Descriptor::new(0, 0, DATA));
        }
        Ok(local_selector(first))
    }

    pub(super) fn new_selectors(&mut self, count: u16) -> Reply<u16> {
        let (count, mut run) = (usize::from(count), 0);
        let last = (SPECIFIC_ENTRIES..LDT_ENTRIES).find(|&entry| {
            run = if self.is_free(entry) { run + 1 } else { 0 };
            run == count
        });
        self.claim_entries(last.ok_or(Error::DescriptorUnavailable)? + 1 - count, count)
    }

    pub(super) fn new_selector(&mut self, descriptor: Descriptor) -> Reply<u16> {
        let selector = self.new_selectors(1)?;
        self.tables().write(self.call.memory, selector, descriptor);
        Ok(selector)
    }

    pub(super) fn release_selectors(&mut self, first: u16, count: u16) {
        for entry in (entry(first)..self.dpmi.owners.len()).take(count.into()) {
            self.dpmi.owners[entry] = None;
            self.tables().write(self.call.memory, local_selector(entry), Descriptor::default());
        }
    }

    /// The descriptor of a selector that a client has been given, or of one of the host's that it can load.
    pub(super) fn visible(&self, selector: u16) -> Reply<Descriptor> {
        let is_seen =
            |found: &Descriptor| if is_local(selector) { !self.is_free(entry(selector)) } else { found.is_readable() };
        self.descriptor(selector).filter(is_seen).ok_or(Error::InvalidSelector)
    }

    pub(super) fn modify(&mut self, selector: u16, change: impl FnOnce(Descriptor) -> Descriptor) -> Reply {
        let new = change(self.visible(selector).ok().filter(|_| is_local(selector)).ok_or(Error::InvalidSelector)?);
        if !new.is_permitted() {
            return Err(Error::InvalidValue);
        }
        self.tables().write(self.call.memory, selector, new);
        Ok(())
    }

    /// Function 0000h.
    pub(super) fn allocate_descriptors(&mut self) -> Reply {
        let count = Some(self.r.word(Cx)).filter(|&count| count > 0).ok_or(Error::InvalidValue)?;
        self.new_selectors(count).map(|first| self.r.set_word(Ax, first))
    }

    /// Function 0001h.
    pub(super) fn free_descriptor(&mut self) -> Reply {
        let selector = self.r.word(Bx);
        self.modify(selector, |_| Descriptor::default())?;
        self.release_selectors(selector, 1);
        self.client_mut().segments.retain(|_, given| *given != selector | 3);
        self.client_mut().tiled.remove(&(selector | 3));
        Ok(())
    }

    /// Function 0002h. The same segment gets the same selector.
    pub(super) fn segment_selector(&mut self, segment: u16) -> Reply<u16> {
        let is_intact = |selector: &u16| self.visible(*selector).is_ok_and(|found| found.base() == paragraph(segment));
        if let Some(selector) = self.client().segments.get(&segment).copied().filter(is_intact) {
            return Ok(selector);
        }
        let selector = self.new_selector(Descriptor::new(paragraph(segment), 0xFFFF, DATA))?;
        self.client_mut().segments.insert(segment, selector);
        Ok(selector)
    }

    /// Function 0006h.
    pub(super) fn get_segment_base(&mut self) -> Reply {
        self.visible(self.r.word(Bx)).map(|descriptor| self.r.set_pair(Cx, Dx, descriptor.base()))
    }

    /// Function 0007h.
    pub(super) fn set_segment_base(&mut self) -> Reply {
        let base = self.r.pair(Cx, Dx);
        self.modify(self.r.word(Bx), |descriptor| descriptor.with_base(base))
    }

    /// Function 0008h.
    pub(super) fn set_segment_limit(&mut self) -> Reply {
        let limit = self.r.pair(Cx, Dx);
        if limit > BYTE_LIMIT && limit & 0xFFF != 0xFFF || limit > 0xFFFF && !self.tables().are_wide {
            return Err(Error::InvalidValue);
        }
        self.modify(self.r.word(Bx), |descriptor| descriptor.with_limit(limit))
    }

    /// Function 0009h.
    pub(super) fn set_access_rights(&mut self) -> Reply {
        let rights = if self.tables().are_wide { self.r.word(Cx) } else { self.r.low(Cx).into() };
        self.modify(self.r.word(Bx), |descriptor| descriptor.with_rights(rights).at_ring_3())
    }

    /// Function 000Ah.
    pub(super) fn create_alias(&mut self) -> Reply {
        self.new_selector(self.visible(self.r.word(Bx))?.as_data()).map(|alias| self.r.set_word(Ax, alias))
    }

    /// Function 000Bh.
    pub(super) fn get_descriptor(&mut self) -> Reply {
        self.copy_descriptor_out(self.r.word(Bx), self.buffer(Di)?)
    }

    /// Function 000Ch.
    pub(super) fn set_descriptor(&mut self) -> Reply {
        self.copy_descriptor_in(self.r.word(Bx), self.buffer(Di)?)
    }

    pub(super) fn copy_descriptor_out(&mut self, selector: u16, to: u32) -> Reply {
        self.visible(selector).map(|descriptor| self.call.memory.write(to, &descriptor.0.to_le_bytes()))
    }

    pub(super) fn copy_descriptor_in(&mut self, selector: u16, from: u32) -> Reply {
        let new = Descriptor(u64::from_le_bytes(self.call.memory.read_array(from)));
        self.modify(selector, |_| new.at_ring_3())
    }

    /// Function 000Dh.
    pub(super) fn allocate_specific_descriptor(&mut self) -> Reply {
        let selector = Some(self.r.word(Bx)).filter(|&selector| is_local(selector)).ok_or(Error::InvalidSelector)?;
        self.claim_entries(entry(selector), 1).map(drop)
    }

    /// Functions 000Eh and 000Fh. After a failure CX says how many were copied.
    pub(super) fn for_each_descriptor(&mut self, copy: fn(&mut Self, u16, u32) -> Reply) -> Reply {
        let table = self.buffer(Di)?;
        for index in 0..self.r.word(Cx) {
            let at = table.wrapping_add(u32::from(index) * LISTED_SIZE);
            copy(self, self.call.memory.read_u16(at), at.wrapping_add(2))
                .inspect_err(|_| self.r.set_word(Cx, index))?;
        }
        Ok(())
    }
}
