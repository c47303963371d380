//! What instructions do to the register stack and the condition codes.
//!
//! A stack fault outranks every other exception: the operation is not tried, and each result is the indefinite.
//! Condition codes that the manual leaves undefined keep their values.

use std::cmp::Ordering;

use super::arithmetic::{Comparison, Reduction};
use super::convert::Format;
use super::float::{Class, F80};
use super::round::Alu;
use super::trigonometry::out_of_range;
use super::{Exact, Instruction};
use crate::x87::words::{C0, C1, C2, C3, DENORMAL, INVALID, ZERO_DIVIDE};

pub(super) const CARRY: u32 = 1 << 0;
pub(super) const PARITY: u32 = 1 << 2;
pub(super) const ZERO: u32 = 1 << 6;
/// OF, SF and AF, which FCOMI clears.
const OTHER_ARITHMETIC_FLAGS: u32 = 1 << 11 | 1 << 7 | 1 << 4;

/// What a comparison leaves in C0, C2 and C3.
#[inline(always)]
pub(crate) fn condition_codes(order: Option<Ordering>) -> u16 {
    match order {
        Some(Ordering::Greater) => 0,
        Some(Ordering::Less) => C0,
        Some(Ordering::Equal) => C3,
        None => C0 | C2 | C3,
    }
}

impl Exact {
    /// Pushes what `value` makes, if there is room.
    #[inline(always)]
    fn load(&mut self, value: impl FnOnce(&mut Alu) -> F80) {
        let value = if self.is_full() { self.overflow() } else { self.compute(value) };
        self.push(value);
    }

    /// FLD, FILD and FBLD from memory.
    #[inline(always)]
    pub(super) fn fld(&mut self, format: Format, insn: &Instruction) {
        let (value, denormal) = format.read(&insn.data);
        self.load(|alu| {
            alu.raised |= if denormal { DENORMAL } else { 0 };
            if matches!(format, Format::Single | Format::Double) { alu.unary(value, |_, _| Some(value)) } else { value }
        });
    }

    pub(super) fn fld_register(&mut self, index: u8) {
        match self.get(index) {
            Some(value) => self.fld_exact(value),
            None => {
                let value = self.underflow();
                self.push(value);
            }
        }
    }

    #[inline(always)]
    pub(super) fn fld_exact(&mut self, value: F80) {
        self.load(|_| value);
    }

    /// FST, FIST and FBSTP to memory, before any pop.
    #[inline(always)]
    pub(super) fn fst(&mut self, format: Format, truncate: bool, insn: &mut Instruction) {
        let value = self.get(0).unwrap_or_else(|| self.underflow());
        self.compute(|alu| {
            if truncate {
                alu.truncate();
            }
            format.write(alu, value, &mut insn.data);
        });
    }

    #[inline(always)]
    pub(super) fn fst_register(&mut self, index: u8) {
        self.combine(index, self.get(0), self.get(0), |_, value, _| value);
    }

    /// The alias of FSTP ST(i) at D9 D8+i, which just pops an empty register.
    pub(super) fn fstp_unchecked(&mut self, index: u8) {
        self.status &= !C1;
        if let Some(value) = self.get(0) {
            self.set(index, value);
        }
        self.pop();
    }

    pub(super) fn fxch(&mut self, index: u8) {
        self.status &= !C1;
        let top = self.get(0).unwrap_or_else(|| self.underflow());
        let other = self.get(index).unwrap_or_else(|| self.underflow());
        self.set(0, other);
        self.set(index, top);
    }

    /// Moves if any of the flags in `mask` is set, or with `when_set` false if none is.
    pub(super) fn fcmov(&mut self, mask: u32, when_set: bool, insn: &Instruction) {
        let value = match (self.get(0), self.get(insn.index())) {
            (Some(_), Some(source)) if (insn.eflags & mask != 0) == when_set => source,
            (Some(top), Some(_)) => top,
            _ => self.underflow(),
        };
        self.set(0, value);
    }

    pub(super) fn ffree(&mut self, index: u8) {
        self.status &= !C1;
        self.free(index);
    }

    /// FINCSTP and FDECSTP.
    pub(super) fn move_top(&mut self, index: u8) {
        self.status &= !C1;
        self.rotate(index);
    }

    /// Sets ST(`target`) to an operation on two values, unless one came from an empty register.
    #[inline(always)]
    pub(super) fn combine(
        &mut self,
        target: u8,
        a: Option<F80>,
        b: Option<F80>,
        operation: impl FnOnce(&mut Alu, F80, F80) -> F80,
    ) {
        let result = match (a, b) {
            (Some(a), Some(b)) => self.compute(|alu| operation(alu, a, b)),
            _ => self.underflow(),
        };
        self.set(target, result);
    }

    /// Replaces ST(0) with a function of it.
    #[inline(always)]
    pub(super) fn replace(&mut self, function: impl FnOnce(&mut Alu, F80) -> F80) {
        self.combine(0, self.get(0), self.get(0), |alu, value, _| function(alu, value));
    }

    /// Replaces ST(1) with a function of it and ST(0), and pops.
    #[inline(always)]
    pub(super) fn merge(&mut self, function: impl FnOnce(&mut Alu, F80, F80) -> F80) {
        self.combine(1, self.get(1), self.get(0), function);
        self.pop();
    }

    /// Replaces ST(0) with a function's first result, and pushes the second.
    #[inline(always)]
    pub(super) fn split(&mut self, function: impl FnOnce(&mut Alu, F80) -> (F80, F80)) {
        let (first, second) = match self.get(0) {
            None => (self.underflow(), F80::INDEFINITE),
            Some(_) if self.is_full() => (self.overflow(), F80::INDEFINITE),
            Some(value) => self.compute(|alu| function(alu, value)),
        };
        self.set(0, first);
        self.push(second);
    }

    /// Runs `instruction` on the angle in ST(0), or sets C2 if that is too large and the stack is in order.
    #[inline(always)]
    pub(super) fn with_angle(&mut self, pushes: bool, instruction: impl FnOnce(&mut Self)) {
        self.status &= !(C1 | C2);
        if self.get(0).is_some_and(out_of_range) && !(pushes && self.is_full()) {
            self.status |= C2;
        } else {
            instruction(self);
        }
    }

    /// Runs `instruction` on a memory operand. A denormal there is flagged only if nothing outranks it.
    #[inline(always)]
    pub(super) fn with_memory(&mut self, format: Format, insn: &Instruction, instruction: impl FnOnce(&mut Self, F80)) {
        let (value, denormal) = format.read(&insn.data);
        let flag = denormal && self.get(0).is_some_and(F80::is_number);
        let earlier = self.status & (INVALID | ZERO_DIVIDE);
        self.status &= !earlier;
        instruction(self, value);
        if flag && self.status & (INVALID | ZERO_DIVIDE) == 0 {
            self.status |= DENORMAL;
        }
        self.status |= earlier;
    }

    /// FPREM, or with `nearest` FPREM1.
    pub(super) fn fprem(&mut self, nearest: bool) {
        let mut reduction = Reduction::Failed;
        self.combine(0, self.get(0), self.get(1), |alu, dividend, divisor| {
            let remainder;
            (remainder, reduction) = alu.remainder(dividend, divisor, nearest);
            remainder
        });
        self.set_codes(reduction.codes(self.status));
    }

    #[inline(always)]
    fn set_codes(&mut self, codes: u16) {
        self.status = self.status & !(C0 | C1 | C2 | C3) | codes;
    }

    /// The condition codes for ST(0) against `other`.
    #[inline(always)]
    fn order(&mut self, other: Option<F80>, comparison: Comparison) -> u16 {
        let order = match (self.get(0), other) {
            (Some(top), Some(other)) => self.compute(|alu| alu.compare(top, other, comparison)),
            _ => {
                self.underflow();
                None
            }
        };
        condition_codes(order)
    }

    /// FCOM, FUCOM, FICOM and FTST, followed by so many pops.
    #[inline(always)]
    pub(super) fn fcom(&mut self, other: Option<F80>, comparison: Comparison, pops: u8) {
        let codes = self.order(other, comparison);
        self.set_codes(codes);
        (0..pops).for_each(|_| self.pop());
    }

    /// FCOMI and FUCOMI, followed by so many pops. The flags are those that FNSTSW and SAHF would give.
    #[inline(always)]
    pub(super) fn fcomi(&mut self, comparison: Comparison, pops: u8, insn: &mut Instruction) {
        let other = self.get(insn.index());
        // The manual says that C1 is cleared, but chips do that only on a stack fault.
        let kept = if other.and(self.get(0)).is_some() { self.status & C1 } else { 0 };
        let flags = u32::from(self.order(other, comparison) >> 8);
        self.status |= kept;
        insn.eflags = insn.eflags & !(CARRY | PARITY | ZERO | OTHER_ARITHMETIC_FLAGS) | flags;
        (0..pops).for_each(|_| self.pop());
    }

    pub(super) fn fxam(&mut self) {
        self.set_codes(examine(self.regs[self.physical(0)], self.get(0).is_none()));
    }
}

/// The condition codes that FXAM gives for a register.
#[inline(always)]
pub(crate) fn examine(value: F80, is_empty: bool) -> u16 {
    let class = match value.class() {
        _ if is_empty => C3 | C0,
        Class::Unsupported => 0,
        Class::Nan => C0,
        Class::Normal => C2,
        Class::Infinity => C2 | C0,
        Class::Zero => C3,
        Class::Denormal => C3 | C2,
    };
    class | if value.is_negative() { C1 } else { 0 }
}
