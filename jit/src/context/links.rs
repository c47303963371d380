//! The table through which compiled code finds the code for a computed jump.
//!
//! It is a cache. Under paging it is indexed by physical address, so nothing that happens to page tables makes it stale.

use crate::cpu::{Mode, Pc};

pub(crate) const LINKS: u32 = 1 << 18;

/// A way into compiled code.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Link {
    /// CS, the mode, and EIP or under paging the physical address. An unused link's is nowhere.
    pub key: Pc,
    pub code: u64,
}

/// It is made from zeros.
#[repr(transparent)]
pub(crate) struct Links([Link; LINKS as usize]);

impl Links {
    /// The key for the code at `pc`, and the one link that can have it.
    #[inline(always)]
    fn slot(&mut self, pc: Pc, base: u32, physical: u32) -> (Pc, &mut Link) {
        // Many real-mode addresses name one byte, and they must not all want one link.
        let spread = if pc.mode().jumps_by_paragraph() { pc.selector().into() } else { 0 };
        let (key, address) = if pc.mode().has(Mode::PAGED) {
            (pc.near(physical), physical)
        } else {
            (pc, base.wrapping_add(pc.eip()).wrapping_add(spread))
        };
        (key, &mut self.0[(address % LINKS) as usize])
    }

    #[inline(always)]
    pub fn find(&mut self, pc: Pc, base: u32, physical: u32) -> Option<u64> {
        let (key, link) = self.slot(pc, base, physical);
        (link.key == key).then_some(link.code)
    }

    #[inline(always)]
    pub fn insert(&mut self, pc: Pc, base: u32, physical: u32, code: u64) {
        let (key, link) = self.slot(pc, base, physical);
        *link = Link { key, code };
    }

    pub fn remove(&mut self, pc: Pc, base: u32, physical: u32) {
        let (key, link) = self.slot(pc, base, physical);
        if link.key == key {
            *link = Link::default();
        }
    }
}
