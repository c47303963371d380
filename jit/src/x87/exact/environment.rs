//! The control instructions: the control and status words, and saving and restoring the environment.
//!
//! The environment has the real-mode layout: seven words, or seven doublewords with a 32-bit operand size. Its last
//! four fields locate the last instruction and operand for an exception handler. No handler ever runs, so they are
//! stored as zero and ignored when loaded.

use super::convert::Format;
use super::float::Class;
use super::{C0, C1, C2, C3, EXCEPTIONS, Exact, Operands, SUMMARY, TOP_SHIFT};

const FIELDS: usize = 7;
const REGISTER_SIZE: usize = Format::Extended.size();

/// The control word's bits that can be changed, and the reserved one that always reads as 1.
const CONTROL_WRITABLE: u16 = 0x1F3F;
const CONTROL_SET: u16 = 0x0040;

const TAG_VALID: u16 = 0;
const TAG_ZERO: u16 = 1;
const TAG_SPECIAL: u16 = 2;
const TAG_EMPTY: u16 = 3;

const fn field_size(wide: bool) -> usize {
    if wide { 4 } else { 2 }
}

pub(super) const fn environment_size(wide: bool) -> usize {
    FIELDS * field_size(wide)
}

pub(super) const fn state_size(wide: bool) -> usize {
    environment_size(wide) + 8 * REGISTER_SIZE
}

impl Operands<'_> {
    fn field(&self, field: usize) -> u16 {
        let offset = field * field_size(self.wide);
        u16::from_le_bytes([self.data[offset], self.data[offset + 1]])
    }

    pub(super) fn store_word(&mut self, word: u16) {
        self.data[..2].copy_from_slice(&word.to_le_bytes());
    }

    /// The place of ST(`index`) in a saved state.
    fn register(&mut self, index: u8) -> &mut [u8] {
        &mut self.data[environment_size(self.wide) + usize::from(index) * REGISTER_SIZE..][..REGISTER_SIZE]
    }
}

impl Exact {
    /// Empties the registers, but leaves their bits.
    pub(super) fn fninit(&mut self) {
        *self = Self { regs: self.regs, ..Self::new() };
    }

    pub(super) fn fnclex(&mut self) {
        self.status &= C0 | C1 | C2 | C3;
    }

    pub(super) fn fldcw(&mut self, operands: &Operands) {
        self.control = operands.field(0) & CONTROL_WRITABLE | CONTROL_SET;
    }

    /// Also masks every exception.
    pub(super) fn fnstenv(&mut self, operands: &mut Operands) {
        let size = field_size(operands.wide);
        // The upper halves of the first three doublewords are reserved, and chips store ones there.
        let words = [self.control, self.status_word(), self.tag_word()].map(|word| 0xFFFF_0000 | u32::from(word));
        operands.data[..environment_size(operands.wide)].fill(0);
        for (field, word) in operands.data.chunks_exact_mut(size).zip(words) {
            field.copy_from_slice(&word.to_le_bytes()[..size]);
        }
        self.control |= EXCEPTIONS;
    }

    /// Of each tag only "empty or not" counts; the rest follows from the register's contents.
    pub(super) fn fldenv(&mut self, operands: &Operands) {
        let (status, tags) = (operands.field(1), operands.field(2));
        self.fldcw(operands);
        self.top = (status >> TOP_SHIFT) as u8 & 7;
        self.status = status & !(SUMMARY | 7 << TOP_SHIFT);
        self.valid = (0..8).map(|register| u8::from(tags >> (2 * register) & 3 != TAG_EMPTY) << register).sum();
    }

    pub(super) fn fnsave(&mut self, operands: &mut Operands) {
        self.fnstenv(operands);
        for index in 0..8 {
            operands.register(index).copy_from_slice(&self.regs[self.physical(index)].to_bytes());
        }
        self.fninit();
    }

    pub(super) fn frstor(&mut self, operands: &mut Operands) {
        self.fldenv(operands);
        for index in 0..8 {
            self.regs[self.physical(index)] = Format::Extended.read(operands.register(index)).0;
        }
    }

    fn tag_word(&self) -> u16 {
        let tag = |register: usize| match self.regs[register].class() {
            _ if self.valid >> register & 1 == 0 => TAG_EMPTY,
            Class::Normal => TAG_VALID,
            Class::Zero => TAG_ZERO,
            _ => TAG_SPECIAL,
        };
        (0..8).map(|register| tag(register) << (2 * register)).sum()
    }
}
