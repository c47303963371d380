//! Blocks that a client knows by a selector: functions 0100h to 0102h, and DOS's own allocation in protected mode.

use jitdos_jit::Reg::{Ax, Bx, Dx};

use super::descriptor::{DATA, Descriptor};
use super::error::{Error, Reply};
use super::host::Host;
use super::selectors::entry;
use super::state::{Home, Tiled};
use super::tables::is_local;
use crate::dos::guest::paragraph;
use crate::dos::memory::arena;
use crate::dos::process::Psp;

const TILE: u32 = 0x1_0000;

impl Host<'_, '_> {
    /// How many descriptors a block needs. A 32-bit client reaches all of it through the first.
    fn tiles(&self, size: u32) -> u16 {
        if self.client().is_wide { 1 } else { size.div_ceil(TILE).clamp(1, u16::MAX.into()) as u16 }
    }

    /// The first descriptor spans the whole block, and each of the others 64 KiB.
    fn tile(&mut self, first: u16, base: u32, size: u32, home: Home) {
        let descriptors = self.tiles(size);
        for index in 0..descriptors {
            let offset = u32::from(index) * TILE;
            let rest = (size - offset).saturating_sub(1);
            let limit = if index == 0 && self.tables().are_wide { rest } else { rest.min(TILE - 1) };
            self.tables().write(self.call.memory, first + 8 * index, Descriptor::new(base + offset, limit, DATA));
        }
        self.client_mut().tiled.insert(first, Tiled { descriptors, home });
    }

    /// Gives the first selector of a block of `size` bytes, for which `allocate` finds a base and a home.
    fn allocate_tiled(&mut self, size: u32, allocate: impl FnOnce(&mut Self) -> Reply<(u32, Home)>) -> Reply<u16> {
        let count = self.tiles(size);
        let first = self.new_selectors(count)?;
        let (base, home) = allocate(self).inspect_err(|_| self.release_selectors(first, count))?;
        self.tile(first, base, size, home);
        Ok(first)
    }

    /// Function 0100h.
    pub(super) fn allocate_dos_block(&mut self) -> Reply {
        let (paragraphs, owner) = (self.r.word(Bx), Psp::current(self.call.memory).0);
        let selector = self.allocate_tiled(paragraph(paragraphs), |host| {
            let segment = arena::allocate(host.call.memory, paragraphs, owner, host.strategy);
            if segment.is_err() {
                host.r.set_word(Bx, arena::largest(host.call.memory).unwrap_or(0));
            }
            let segment = segment?;
            host.r.set_word(Ax, segment);
            Ok((paragraph(segment), Home::Conventional { segment }))
        })?;
        self.r.set_word(Dx, selector);
        Ok(())
    }

    /// Any other selector for a block of conventional memory, such as the PSP's, will do too.
    fn tiled(&self, selector: u16) -> Reply<Tiled> {
        let base = self.visible(selector).ok().filter(|_| is_local(selector)).ok_or(Error::InvalidSelector)?.base();
        if let Some(&tiled) = self.client().tiled.get(&(selector | 3)) {
            return Ok(tiled);
        }
        let segment = u16::try_from(base / 16).or(Err(Error::InvalidBlock))?;
        arena::size(self.call.memory, segment)?;
        Ok(Tiled { descriptors: 1, home: Home::Conventional { segment } })
    }

    /// Function 0101h.
    pub(super) fn free_tiled(&mut self, selector: u16) -> Reply {
        let Tiled { descriptors, home } = self.tiled(selector)?;
        match home {
            Home::Conventional { segment } => arena::free(self.call.memory, segment),
            Home::Extended { handle } => self.free_block(handle)?,
        }
        self.client_mut().tiled.remove(&(selector | 3));
        self.release_selectors(selector, descriptors);
        Ok(())
    }

    /// Function 0102h. If there is no room, BX says how many paragraphs there could be.
    pub(super) fn resize_tiled(&mut self, selector: u16) -> Reply {
        let (Tiled { descriptors: old, home }, first) = (self.tiled(selector)?, selector | 3);
        let paragraphs = if matches!(home, Home::Extended { .. }) { self.offset(Bx) } else { self.r.word(Bx).into() };
        let size = paragraphs.saturating_mul(16);
        let is_listed = self.client().tiled.contains_key(&first);
        let new = if is_listed { self.tiles(size) } else { old };
        let added = entry(first) + usize::from(old)..entry(first) + usize::from(new);
        if !added.clone().all(|entry| self.is_free(entry)) {
            return Err(Error::DescriptorUnavailable);
        }
        let base = match home {
            Home::Conventional { segment } => self.resize_dos_block(segment).map(|()| paragraph(segment))?,
            Home::Extended { handle } => self.move_block(handle, size).or(Err(Error::NotEnoughMemory))?.start,
        };
        if new < old {
            self.release_selectors(first + 8 * new, old - new);
        } else {
            self.claim_entries(added.start, added.len())?;
        }
        if is_listed {
            self.tile(first, base, size, home);
        }
        Ok(())
    }

    fn resize_dos_block(&mut self, segment: u16) -> Reply {
        let (old, wanted) = (arena::size(self.call.memory, segment)?, self.r.word(Bx));
        let size = arena::resize(self.call.memory, segment, wanted)?;
        if size < wanted {
            arena::resize(self.call.memory, segment, old)?;
            self.r.set_word(Bx, size);
            return Err(Error::NotEnoughMemory);
        }
        Ok(())
    }

    /// What DOS's function 48h gives in protected mode: extended memory, by a selector in AX.
    pub(super) fn allocate_for_dos(&mut self) -> Reply {
        let size = self.offset(Bx).saturating_mul(16);
        let selector = self.allocate_tiled(size, |host| {
            let bytes = host.allocate_pages(size.max(1))?;
            Ok((bytes.start, Home::Extended { handle: host.keep(bytes) }))
        });
        if selector.is_err() {
            let most = if self.client().is_wide { u32::MAX } else { 0xFFFF };
            self.set_offset(Bx, (self.room().0 / 16).min(most));
        }
        selector.map(|selector| self.set_offset(Ax, selector.into())).or(Err(Error::NotEnoughMemory))
    }
}
