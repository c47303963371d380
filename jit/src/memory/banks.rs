//! Expanded memory: banks of RAM that are seen through the four slots of a page frame.
//!
//! A slot leads to its bank by way of [`Memory::gated`], so showing another copies nothing. Code can be decoded only from
//! ordinary RAM at its own address, so a bank that is run from changes places with the RAM behind its slot, and is then
//! *resident* until the slot shows something else.

use std::ops::Range;

use super::{
    ram::Memory,
    slots::{BANK, BANKS, FRAME, SIZE, SLOTS, START, Slot, addresses, slot_of},
};

// The banks follow the frame buffer, among physical addresses as in the storage.
const _: () = assert!(START == Memory::FRAME_BUFFER + Memory::FRAME_BUFFER_SIZE);

impl Memory {
    /// The physical address of the page frame, in whose slots banks are seen.
    pub const PAGE_FRAME: u32 = FRAME.start;
    /// How many slots it has.
    pub const FRAME_SLOTS: usize = SLOTS;
    /// The size in bytes of a slot, and of a bank.
    pub const BANK_SIZE: u32 = BANK;
    /// How many banks there are. They are no part of [`bytes`](Self::bytes).
    pub const BANKS: u16 = BANKS;

    /// Makes a slot of the page frame show a bank, or the RAM that is behind it. Several slots may show one bank.
    ///
    /// # Panics
    ///
    /// If there is no such slot or bank.
    pub fn show_bank(&mut self, slot: usize, bank: Option<u16>) {
        assert!(bank.is_none_or(|bank| bank < Self::BANKS));
        if self.banks.slots[slot].bank == bank {
            return;
        }
        if !self.banks.is_open() {
            self.banks.reach = SIZE;
            self.remap();
        }
        if self.banks.slots[slot].is_resident {
            self.exchange(slot);
        }
        self.banks.slots[slot].bank = bank;
        self.reroute();
    }

    /// Shows no bank. Until then, from when the first is shown, the RAM above the frame is a little slower to reach.
    pub fn close_page_frame(&mut self) {
        if self.banks.is_open() {
            (0..SLOTS).for_each(|slot| self.show_bank(slot, None));
            self.banks.reach = 0;
            self.remap();
        }
    }

    /// Fills a buffer from a bank, whether or not it is shown.
    ///
    /// # Panics
    ///
    /// If the bytes do not lie in a bank.
    pub fn read_bank(&self, bank: u16, offset: usize, buffer: &mut [u8]) {
        buffer.copy_from_slice(&self.storage[self.in_bank(bank, offset, buffer.len())]);
    }

    /// Writes to a bank, likewise.
    pub fn write_bank(&mut self, bank: u16, offset: usize, bytes: &[u8]) {
        let span = self.in_bank(bank, offset, bytes.len());
        self.write_span(span.clone(), |at, piece| piece.copy_from_slice(&bytes[at..][..piece.len()]));
        self.forget_churn(span);
    }

    fn in_bank(&self, bank: u16, offset: usize, length: usize) -> Range<usize> {
        assert!(bank < Self::BANKS && offset + length <= BANK as usize);
        let start = self.banks.residence(bank).map_or(self.home(bank), |slot| addresses(slot).start as usize) + offset;
        start..start + length
    }

    /// Where in the storage a bank is unless it is resident.
    fn home(&self, bank: u16) -> usize {
        (self.size() + Self::FRAME_BUFFER_SIZE + u32::from(bank) * BANK) as usize
    }

    /// Readies an address for a block to be decoded at. If that vacates a slot, the block must wait.
    pub(crate) fn expect_code(&mut self, linear: u32) {
        let slot = slot_of(linear & self.address_mask);
        let Some(&Slot { bank, is_resident }) = self.banks.slots.get(slot) else { return };
        if let Some(bank) = bank.filter(|_| !is_resident) {
            if let Some(other) = self.banks.residence(bank) {
                self.exchange(other);
            }
            self.exchange(slot);
            self.reroute();
        }
        self.banks.with_code |= 1 << slot;
    }

    /// Makes a slot's bank resident, or sends it home.
    fn exchange(&mut self, slot: usize) {
        let Some(bank) = self.banks.slots[slot].bank else { return };
        let (start, home, size) = (addresses(slot).start as usize, self.home(bank), BANK as usize);
        let (ram, rest) = self.storage.split_at_mut(home);
        ram[start..][..size].swap_with_slice(&mut rest[..size]);
        self.forget_churn(start..start + size);
        self.banks.slots[slot].is_resident ^= true;
        self.banks.vacated |= 1 << slot;
    }

    /// Must follow any change to the slots.
    fn reroute(&mut self) {
        self.banks.reroute();
        self.disturbed |= self.banks.has_vacated();
        if !self.counted.is_empty() {
            self.mark_counted();
        }
    }

    /// Takes on saved slots, for which the storage has been restored as it was.
    pub(super) fn restore_slots(&mut self, slots: Option<[Slot; SLOTS]>) {
        self.banks.reach = if slots.is_some() { SIZE } else { 0 };
        self.banks.slots = slots.unwrap_or_default();
        self.reroute();
        self.remap();
    }
}
