//! Extended memory: functions 0500h to 050Bh, and 0800h.
//!
//! Linear addresses are physical ones. So every page of a block is there from the start, and a page's attributes are
//! kept for the client to read back but do not protect it.

use std::ops::Range;

use jitdos_jit::Reg::{Bx, Cx, Di, Dx, Si};
use jitdos_jit::{Memory, Model};

use super::error::{Error, Reply};
use super::host::Host;
use super::state::Block;
use crate::dos::memory::Placement;

pub(super) const PAGE: u32 = 4096;

// A page's attributes.
const KIND: u16 = 0x07;
const UNCOMMITTED: u16 = 0;
const COMMITTED: u16 = 1;
const SAME_KIND: u16 = 3;
const WRITABLE: u16 = 0x08;
const USUAL: u16 = COMMITTED | WRITABLE;

// In EDX, for functions 0504h and 0505h.
const COMMITS: u32 = 1;
const UPDATES_DESCRIPTORS: u32 = 2;

/// The last page is left out, since compiled code is slower within a few bytes of the end of RAM.
pub(super) fn placement(model: Model, memory: &Memory) -> Placement {
    let reach = if model == Model::I286 { 16 << 20 } else { u32::MAX };
    Placement { unit: PAGE, end: memory.size().min(reach) - PAGE }
}

fn whole_pages(size: u32) -> Reply<u32> {
    if size == 0 {
        Err(Error::InvalidValue)
    } else {
        size.checked_next_multiple_of(PAGE).ok_or(Error::LinearMemoryUnavailable)
    }
}

impl Host<'_, '_> {
    fn placement(&self) -> Placement {
        placement(self.call.cpu.model(), self.call.memory)
    }

    /// The largest block that could be had, and all that is free, in bytes.
    pub(super) fn room(&self) -> (u32, u32) {
        self.xms.pool.room(self.placement())
    }

    pub(super) fn allocate_pages(&mut self, size: u32) -> Reply<Range<u32>> {
        self.xms.pool.allocate(whole_pages(size)?, self.placement()).ok_or(Error::PhysicalMemoryUnavailable)
    }

    /// Makes these bytes a block of the client's, and gives its handle.
    pub(super) fn keep(&mut self, bytes: Range<u32>) -> u32 {
        self.dpmi.last_handle = self.dpmi.last_handle % u32::MAX + 1;
        let handle = self.dpmi.last_handle;
        self.client_mut().blocks.insert(handle, Block { bytes, attributes: Default::default() });
        handle
    }

    fn block(&mut self, handle: u32) -> Reply<&mut Block> {
        self.client_mut().blocks.get_mut(&handle).ok_or(Error::InvalidHandle)
    }

    /// Resizes a block, where it is if it can.
    pub(super) fn move_block(&mut self, handle: u32, size: u32) -> Reply<Range<u32>> {
        let (old, size, placement) = (self.block(handle)?.bytes.clone(), whole_pages(size)?, self.placement());
        let new =
            self.xms.pool.resize(self.call.memory, old, size, placement).ok_or(Error::PhysicalMemoryUnavailable)?;
        let block = self.block(handle)?;
        block.bytes = new.clone();
        block.attributes.retain(|&page, _| page < size / PAGE);
        Ok(new)
    }

    fn write_numbers(&mut self, numbers: &[u32]) -> Reply {
        self.call.memory.write(self.buffer(Di)?, &numbers.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>());
        Ok(())
    }

    /// Function 0500h. There is no paging file.
    pub(super) fn get_free_memory(&mut self) -> Reply {
        let (bytes, free) = self.room();
        let [largest, free, all] = [bytes, free, self.call.memory.size()].map(|size| size / PAGE);
        self.write_numbers(&[bytes, largest, largest, all, free, free, all, free, 0, u32::MAX, u32::MAX, u32::MAX])
    }

    /// Function 0501h.
    pub(super) fn allocate_block(&mut self) -> Reply {
        let bytes = self.allocate_pages(self.r.pair(Bx, Cx))?;
        self.r.set_pair(Bx, Cx, bytes.start);
        let handle = self.keep(bytes);
        self.r.set_pair(Si, Di, handle);
        Ok(())
    }

    /// Function 0502h.
    pub(super) fn free_block(&mut self, handle: u32) -> Reply {
        let block = self.client_mut().blocks.remove(&handle).ok_or(Error::InvalidHandle)?;
        self.xms.pool.release(block.bytes);
        Ok(())
    }

    /// Function 0503h.
    pub(super) fn resize_block(&mut self) -> Reply {
        self.move_block(self.r.pair(Si, Di), self.r.pair(Bx, Cx)).map(|new| self.r.set_pair(Bx, Cx, new.start))
    }

    /// Function 0504h.
    pub(super) fn allocate_linear_block(&mut self) -> Reply {
        let (wanted, size) = (self.r[Bx], whole_pages(self.r[Cx])?);
        let bytes = match wanted {
            0 => self.allocate_pages(size)?,
            _ if !wanted.is_multiple_of(PAGE) => return Err(Error::InvalidLinearAddress),
            _ => self.xms.pool.claim(wanted, size, self.placement()).ok_or(Error::LinearMemoryUnavailable)?,
        };
        (self.r[Bx], self.r[Si]) = (bytes.start, self.keep(bytes));
        self.mark_new_pages(0..size / PAGE)
    }

    fn mark_new_pages(&mut self, pages: Range<u32>) -> Reply {
        if self.r[Dx] & COMMITS == 0 {
            self.block(self.r[Si])?.attributes.extend(pages.map(|page| (page, UNCOMMITTED)));
        }
        Ok(())
    }

    /// Function 0505h. The descriptors in the list at ES:EBX follow the block, if they are for a part of it.
    pub(super) fn resize_linear_block(&mut self) -> Reply {
        let list = if self.r[Dx] & UPDATES_DESCRIPTORS == 0 { None } else { Some(self.buffer(Bx)?) };
        let listed = |list: u32| (0..u32::from(self.r.word(Di))).map(move |index| list.wrapping_add(2 * index));
        let selectors: Vec<_> = list.into_iter().flat_map(listed).map(|at| self.call.memory.read_u16(at)).collect();
        let old = self.block(self.r[Si])?.bytes.clone();
        let new = self.move_block(self.r[Si], self.r[Cx])?;
        for selector in selectors {
            // A selector that is no longer valid is passed over.
            _ = self.modify(selector, |descriptor| {
                let (base, limit) = (descriptor.base(), descriptor.loaded(selector).limit);
                let follows = old.contains(&if descriptor.expands_down() { base.wrapping_add(limit) } else { base });
                descriptor.with_base(if follows { base.wrapping_sub(old.start).wrapping_add(new.start) } else { base })
            });
        }
        self.r[Bx] = new.start;
        self.mark_new_pages(old.len() as u32 / PAGE..new.len() as u32 / PAGE)
    }

    /// The pages that functions 0506h and 0507h name, each with the address of its word in the client's list.
    fn listed_pages(&mut self) -> Reply<impl Iterator<Item = (u32, u32)> + use<>> {
        let (first, count, list) = (self.r[Bx] / PAGE, self.r[Cx], self.buffer(Dx)?);
        if first.saturating_add(count) > self.block(self.r[Si])?.bytes.len() as u32 / PAGE {
            return Err(Error::InvalidLinearAddress);
        }
        Ok((0..count).map(move |index| (first + index, list.wrapping_add(2 * index))))
    }

    /// Function 0506h.
    pub(super) fn get_page_attributes(&mut self) -> Reply {
        for (page, at) in self.listed_pages()? {
            let attributes = self.block(self.r[Si])?.attributes.get(&page).copied().unwrap_or(USUAL);
            self.call.memory.write_u16(at, attributes);
        }
        Ok(())
    }

    /// Function 0507h. After a failure ECX says how many pages were set.
    pub(super) fn set_page_attributes(&mut self) -> Reply {
        for (done, (page, at)) in (0..).zip(self.listed_pages().inspect_err(|_| self.r[Cx] = 0)?) {
            let wanted = self.call.memory.read_u16(at);
            let attributes = &mut self.block(self.r[Si])?.attributes;
            let kind =
                if wanted & KIND == SAME_KIND { attributes.get(&page).unwrap_or(&USUAL) } else { &wanted } & KIND;
            if kind > COMMITTED {
                self.r[Cx] = done;
                return Err(Error::InvalidValue);
            }
            attributes.insert(page, if kind == COMMITTED { kind | wanted & WRITABLE } else { kind });
        }
        Ok(())
    }

    /// Function 050Ah.
    pub(super) fn get_block_size_and_base(&mut self) -> Reply {
        let bytes = self.block(self.r.pair(Si, Di))?.bytes.clone();
        self.r.set_pair(Bx, Cx, bytes.start);
        self.r.set_pair(Si, Di, bytes.len() as u32);
        Ok(())
    }

    /// Function 050Bh: what is used and what is free, for the host, the virtual machine and the client in turn.
    pub(super) fn get_memory_information(&mut self) -> Reply {
        let ((largest, free), end) = (self.room(), self.placement().end);
        let (used, own) = (end - free, self.client().blocks.values().map(|block| block.bytes.len() as u32).sum());
        let mut numbers = vec![used, used, free, used, free, own, free, own, own + free, end - 1, largest, PAGE, PAGE];
        numbers.resize(0x20, 0);
        self.write_numbers(&numbers)
    }

    /// Function 0800h. The address stays as it is.
    pub(super) fn map_physical_addresses(&mut self) -> Reply {
        let last = self.r.pair(Si, Di).checked_sub(1).and_then(|size| self.r.pair(Bx, Cx).checked_add(size));
        last.map(drop).ok_or(Error::InvalidValue)
    }
}
