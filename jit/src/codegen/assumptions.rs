//! What a region takes for granted throughout, and so checks at each of its entries.

use super::plan::Plan;
use crate::{
    Seg,
    Width::{self, Byte, Dword, Word},
    blocks::Site,
    cpu::Mode,
    memory::{IN_PAGE, MEGABYTE},
    runtime::{Addressing, Runtime, SEGMENT_REACH, at, segment_at},
};

/// A field of the runtime, and the value that it must have.
#[derive(Clone, Copy)]
pub(crate) struct Check {
    pub offset: usize,
    pub width: Width,
    pub value: u32,
    /// Whether a greater value will do too.
    pub is_least: bool,
}

impl Check {
    /// Paged code that is not relocatable must have been reached through the linear page that it was made for.
    pub fn of_page(site: Site) -> Option<Self> {
        let (mode, value) = (site.pc.mode(), site.linear() & !IN_PAGE);
        let is_fixed = mode.has(Mode::PAGED) && !mode.is_relocatable();
        is_fixed.then_some(Self { offset: at!(shortcuts.page), width: Dword, value, is_least: false })
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Assumptions {
    /// The number of each segment's layout, or 0 if any will do.
    layouts: [u8; 6],
    /// The end of the highest code segment that is read as plain RAM, or 0.
    direct_limit: u32,
    /// Unless they follow from the selector or the mode: the base of CS, and the least limit.
    code_segment: Option<(u32, u32)>,
    /// The A20 gate, if it decides which code runs.
    address_mask: Option<u32>,
}

impl Assumptions {
    /// `relied_on` has a bit for each segment that the region reaches without checking it.
    pub fn new(plan: &Plan, mut relied_on: u8) -> Self {
        let mode = plan.mode;
        // With the same assumptions everywhere, a flat system's regions skip each other's checks.
        let usual = [Seg::Es, Seg::Ss, Seg::Ds];
        if usual.iter().all(|&seg| plan.addressing[seg as usize] == Addressing::Flat) {
            relied_on |= usual.iter().map(|&seg| 1 << seg as u8).sum::<u8>();
        }
        let is_relied_on = |seg: Seg| relied_on >> seg as u8 & 1 != 0;
        let direct_bases = plan.blocks.iter().map(|block| block.site.base).filter(|&base| plan.is_direct_code(base));
        let is_gated = |linear: u32| linear & MEGABYTE != 0 && !mode.has(Mode::PAGED);
        let meets_gate = plan
            .blocks
            .iter()
            .any(|block| is_gated(block.site.linear()) || block.tail.is_some() && is_gated(block.site.next_page(0)));
        let has_descriptor = !mode.jumps_by_paragraph() && !mode.has(Mode::FLAT_CODE);
        Self {
            layouts: Seg::ALL.map(|seg| if is_relied_on(seg) { plan.layouts[seg as usize] } else { 0 }),
            direct_limit: direct_bases.max().filter(|_| is_relied_on(Seg::Cs)).map_or(0, |base| base + SEGMENT_REACH),
            code_segment: has_descriptor.then_some((plan.blocks[0].site.base, plan.reach)),
            address_mask: meets_gate.then_some(plan.address_mask),
        }
    }

    /// The check of one segment's layout, if that is relied on.
    pub fn layout_check(&self, seg: Seg) -> Option<Check> {
        let value = self.layouts[seg as usize].into();
        (value != 0).then_some(Check {
            offset: at!(shortcuts.layouts) + seg as usize,
            width: Byte,
            value,
            is_least: false,
        })
    }

    /// What every entry must check, beside [its page](Check::of_page).
    pub fn checks(&self) -> impl Iterator<Item = Check> + use<> {
        let exactly = |offset, value| Check { offset, width: Dword, value, is_least: false };
        let at_least = |offset, value| Check { offset, width: Dword, value, is_least: true };
        let others = [
            (self.direct_limit != 0).then(|| at_least(at!(context.direct_limit), self.direct_limit)),
            self.code_segment.map(|(base, _)| exactly(segment_at!(Seg::Cs, segment.base), base)),
            self.code_segment.map(|(_, limit)| at_least(segment_at!(Seg::Cs, segment.limit), limit)),
            self.address_mask.map(|mask| exactly(at!(context.memory.address_mask), mask)),
        ];
        self.layout_checks().into_iter().chain(others).flatten()
    }

    /// Neighbours share a comparison. The layout of CS is always 0, so it can be part of any.
    fn layout_checks(&self) -> [Option<Check>; 6] {
        let mut checks = Seg::ALL.map(|seg| self.layout_check(seg));
        let joined = |first: Seg, width: Width| {
            let numbers = &self.layouts[first as usize..][..width as usize];
            let value = numbers.iter().rev().fold(0, |all, &number| all << 8 | u32::from(number));
            self.layout_check(first).map(|check| Check { width, value, ..check })
        };
        let [es, _, ss, ds, ..] = &mut checks;
        if ss.is_some() && ds.take().is_some() {
            *ss = if es.take().is_some() { joined(Seg::Es, Dword) } else { joined(Seg::Ss, Word) };
        }
        checks
    }

    /// Whether code that has passed these checks, and has not changed CS, would pass those.
    #[cfg(baseline)]
    pub fn imply(&self, other: &Self) -> bool {
        let has_layouts = self.layouts.iter().zip(other.layouts).all(|(&own, other)| other == 0 || own == other);
        let has_code_segment = match (self.code_segment, other.code_segment) {
            (Some((base, limit)), Some((other_base, other_limit))) => base == other_base && limit >= other_limit,
            (_, other) => other.is_none(),
        };
        let has_gate = other.address_mask.is_none() || self.address_mask == other.address_mask;
        has_layouts && has_code_segment && has_gate && self.direct_limit >= other.direct_limit
    }

    /// A bit for each segment that is no longer as these take it to be.
    pub fn moved_segments(&self, runtime: &mut Runtime) -> u8 {
        let has_moved = |&seg: &Seg| match self.layouts[seg as usize] {
            _ if seg == Seg::Cs => runtime.context.direct_limit < self.direct_limit,
            0 => false,
            number => runtime.layout(seg).number != number,
        };
        Seg::ALL.into_iter().filter(has_moved).map(|seg| 1 << seg as u8).sum()
    }
}
