//! What the slots of the page frame show, and what has yet to follow from a change to that.

use std::ops::Range;

pub(super) const SLOTS: usize = 4;
/// The size of a slot and of a bank, and how many banks there are.
pub(super) const BANK: u32 = 16 << 10;
pub(super) const BANKS: u16 = 512;
/// The physical addresses of the slots.
pub(super) const FRAME: Range<u32> = 0xE_0000..0xE_0000 + SLOTS as u32 * BANK;
/// The physical address of the first bank while the frame is open, and the size of them all.
pub(super) const START: u32 = 0x4100_0000;
pub(super) const SIZE: u32 = BANKS as u32 * BANK;

#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    pub(super) bank: Option<u16>,
    pub(super) is_resident: bool,
}

crate::record! {
    Slot { bank, is_resident } check |it, _| it.bank.map_or(!it.is_resident, |bank| bank < BANKS)
}

#[derive(Default)]
pub(crate) struct Banks {
    /// [`SIZE`] while the frame is open, and otherwise 0.
    pub(super) reach: u32,
    pub(super) slots: [Slot; SLOTS],
    /// What each slot adds to an address.
    distances: [u32; SLOTS],
    /// A bit for each slot in which blocks may have been decoded.
    pub(super) with_code: u8,
    /// Likewise, those that lead elsewhere than the TLB has them, and those whose blocks must all go.
    moved: u8,
    pub(super) vacated: u8,
}

pub(super) fn slot_of(physical: u32) -> usize {
    (physical.wrapping_sub(FRAME.start) / BANK) as usize
}

pub(super) fn addresses(slot: usize) -> Range<u32> {
    let start = FRAME.start + slot as u32 * BANK;
    start..start + BANK
}

fn take_slot(bits: &mut u8) -> Option<Range<u32>> {
    let slot = (*bits != 0).then(|| bits.trailing_zeros())?;
    *bits &= *bits - 1;
    Some(addresses(slot as usize))
}

impl Banks {
    #[inline(always)]
    pub(super) fn is_open(&self) -> bool {
        self.reach != 0
    }

    /// Whether this is an address that a slot has led to, which has been through the A20 gate already.
    #[inline(always)]
    pub(super) fn holds(&self, physical: u32) -> bool {
        physical.wrapping_sub(START) < self.reach
    }

    /// Where a physical address leads.
    #[inline(always)]
    pub fn route(&self, physical: u32) -> u32 {
        self.distances.get(slot_of(physical)).map_or(physical, |&distance| physical.wrapping_add(distance))
    }

    /// Whether a slot starts at this address, so that what is there need not stay next to what is before it.
    pub fn is_boundary(physical: u32) -> bool {
        FRAME.contains(&physical) && physical.is_multiple_of(BANK)
    }

    /// The addresses of a slot that the TLB has yet to follow.
    pub fn take_moved(&mut self) -> Option<Range<u32>> {
        take_slot(&mut self.moved)
    }

    /// The addresses of a slot whose blocks have yet to be dropped.
    pub fn take_vacated(&mut self) -> Option<Range<u32>> {
        take_slot(&mut self.vacated)
    }

    #[inline(always)]
    pub fn has_moved(&self) -> bool {
        self.moved != 0
    }

    pub fn has_vacated(&self) -> bool {
        self.vacated != 0
    }

    pub(super) fn residence(&self, bank: u16) -> Option<usize> {
        self.slots.iter().position(|slot| slot.is_resident && slot.bank == Some(bank))
    }

    /// The physical address of a bank's bytes.
    fn place(&self, bank: u16) -> u32 {
        self.residence(bank).map_or(START + u32::from(bank) * BANK, |slot| addresses(slot).start)
    }

    /// Makes each slot lead to where its bank is now.
    pub(super) fn reroute(&mut self) {
        for slot in 0..SLOTS {
            let distance = self.slots[slot].bank.map_or(0, |bank| self.place(bank).wrapping_sub(addresses(slot).start));
            if distance != self.distances[slot] {
                self.distances[slot] = distance;
                self.moved |= 1 << slot;
                self.vacated |= self.with_code & 1 << slot;
                self.with_code &= !(1 << slot);
            }
        }
    }
}
