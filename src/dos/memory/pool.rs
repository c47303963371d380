//! The RAM above the high memory area, from which both XMS and DPMI take their blocks.
//!
//! Only the free ranges are known here. Nothing is cleared or otherwise touched, so an unused block costs the host
//! nothing.

use std::collections::BTreeMap;
use std::ops::Range;

use jitdos_jit::Memory;

const START: u32 = 0x11_0000;

/// Which addresses a kind of block may have.
#[derive(Clone, Copy)]
pub(in crate::dos) struct Placement {
    /// A power of two, of which the start and the size are multiples.
    pub(in crate::dos) unit: u32,
    pub(in crate::dos) end: u32,
}

#[derive(Default)]
pub(in crate::dos) struct Pool {
    /// The end of each free range, by its start. No two touch.
    free: BTreeMap<u32, u32>,
}

jitdos_jit::record! { Pool { free } check |it, _| it.free.iter().all(|(start, end)| start < end) }

impl Pool {
    pub(in crate::dos) fn new(memory: &Memory) -> Self {
        Self { free: [(START, memory.size())].into() }
    }

    /// Whether these blocks and the free ranges all lie apart, where there can be RAM.
    pub(in crate::dos) fn can_have_lent(&self, taken: impl Iterator<Item = Range<u32>>) -> bool {
        let mut all: Vec<_> = self.free.iter().map(|(&start, &end)| start..end).chain(taken).collect();
        let are_in_reach = all.iter().all(|range| range.end <= Memory::FRAME_BUFFER);
        all.retain(|range| !range.is_empty());
        all.sort_by_key(|range| range.start);
        are_in_reach && all.iter().try_fold(START, |end, range| (end <= range.start).then_some(range.end)).is_some()
    }

    /// What a block could have of each free range, lowest first.
    fn gaps(&self, Placement { unit, end: highest }: Placement) -> impl Iterator<Item = Range<u32>> {
        let gaps =
            self.free.iter().map(move |(start, &end)| start.next_multiple_of(unit)..end.min(highest) & !(unit - 1));
        gaps.filter(|gap| !gap.is_empty())
    }

    /// The largest block that could be had, and all that is free, in bytes.
    pub(in crate::dos) fn room(&self, placement: Placement) -> (u32, u32) {
        let sizes = self.gaps(placement).map(|gap| gap.end - gap.start);
        sizes.fold((0, 0), |(largest, total), size| (largest.max(size), total + size))
    }

    pub(in crate::dos) fn allocate(&mut self, size: u32, placement: Placement) -> Option<Range<u32>> {
        if size == 0 {
            return Some(START..START);
        }
        let start = self.gaps(placement).find(|gap| gap.end - gap.start >= size)?.start;
        self.claim(start, size, placement)
    }

    /// Takes the block at this very address, if all of it is free.
    pub(in crate::dos) fn claim(&mut self, start: u32, size: u32, placement: Placement) -> Option<Range<u32>> {
        let end = start.checked_add(size).filter(|&end| end <= placement.end)?;
        if size > 0 {
            let (&first, &last) = self.free.range(..=start).next_back().filter(|&(_, &last)| end <= last)?;
            self.free.remove(&first);
            self.free.extend([(first, start), (end, last)].into_iter().filter(|(start, end)| start < end));
        }
        Some(start..end)
    }

    pub(in crate::dos) fn release(&mut self, block: Range<u32>) {
        if !block.is_empty() {
            let before = self.free.range(..block.start).next_back().filter(|&(_, &end)| end == block.start);
            let start = before.map_or(block.start, |(&start, _)| start);
            let end = self.free.remove(&block.end).unwrap_or(block.end);
            self.free.insert(start, end);
        }
    }

    /// Resizes a block where it is if it can, and otherwise moves it. If there is no room it stays as it was.
    pub(in crate::dos) fn resize(
        &mut self,
        memory: &mut Memory,
        old: Range<u32>,
        size: u32,
        placement: Placement,
    ) -> Option<Range<u32>> {
        let old_size = old.end - old.start;
        self.release(old.clone());
        let new = self.claim(old.start, size, placement).or_else(|| self.allocate(size, placement));
        match &new {
            Some(new) => move_bytes(memory, old.start, new.start, old_size.min(size)),
            None => drop(self.claim(old.start, old_size, placement)),
        }
        new
    }
}

/// Copies between physical addresses, whatever the state of the A20 gate.
pub(super) fn move_bytes(memory: &mut Memory, from: u32, to: u32, length: u32) {
    if from != to {
        memory.ungated(|memory| memory.copy(from, to, length as usize));
    }
}
