//! How long `FpuMode::Auto` computes in 80 bits, which takes some fifty times as long as in doubles.
//!
//! It goes by nothing but the instructions that the guest has run, so both engines change form at the same one.

/// A program that runs no more x87 instructions than this computes little.
const LITTLE: u32 = 250_000;
/// What a program's first store of an 80-bit value is worth.
const FIRST_STORE: u32 = 4_000_000;
/// What each later one is worth. A program that stores them this often works in 80 bits; any other only spills them.
const EACH_STORE: u32 = 64;
/// So many stores, each hard on the last, bring the exact form back. Saving the whole stack takes fewer.
const STREAK: u8 = 16;
/// For how many instructions a loaded value keeps the bits that a double lacks.
const AFTER_LOAD: u8 = 16;

#[derive(Clone, Debug)]
pub(super) struct Allowance {
    /// The x87 instructions that are still to be exact.
    left: u32,
    /// Those that are to be exact only while a register needs it.
    grace: u8,
    /// The count of all instructions at the last store of 80 bits.
    last_store: Option<u64>,
    streak: u8,
}

crate::record! { Allowance { left, grace, last_store, streak } check |it, _| it.left <= u32::MAX - EACH_STORE }

impl Allowance {
    pub const NEW: Self = Self { left: LITTLE, grace: 0, last_store: None, streak: 0 };

    /// Counts an instruction that ran in 80 bits.
    #[inline]
    pub fn spend(&mut self, has_full_precision: bool) {
        // At 24 or 53 bits, doubles give the same sums and products.
        self.left = self.left.saturating_sub(1).min(if has_full_precision { FIRST_STORE } else { LITTLE });
        self.grace = self.grace.saturating_sub(1);
    }

    /// Hears that an 80-bit value has been stored at full precision, after `now` instructions of all kinds.
    pub fn note_store(&mut self, now: u64) {
        let Some(last) = self.last_store.replace(now) else { return self.left = FIRST_STORE };
        self.streak = if now.wrapping_sub(last) <= EACH_STORE.into() { self.streak.saturating_add(1) } else { 0 };
        if self.left > 0 || self.streak >= STREAK {
            self.left += EACH_STORE;
        }
    }

    /// Hears that a value has come in that no double equals.
    pub fn note_load(&mut self) {
        self.grace = AFTER_LOAD;
    }

    pub fn lasts(&self) -> bool {
        self.left > 0
    }

    pub fn keeps_loaded_bits(&self) -> bool {
        self.grace > 0
    }
}
