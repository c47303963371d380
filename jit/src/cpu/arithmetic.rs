//! How CF, OF and AF follow from an addition or a subtraction.

use crate::{
    Width,
    value::{Alu, Value},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Add,
    Sub,
    AddWithCarry,
    SubWithBorrow,
    /// Leaves CF alone.
    Inc,
    /// Leaves CF alone.
    Dec,
}

impl Operation {
    #[inline(always)]
    pub fn sets_carry(self) -> bool {
        !matches!(self, Self::Inc | Self::Dec)
    }

    #[inline(always)]
    pub fn subtracts(self) -> bool {
        matches!(self, Self::Sub | Self::SubWithBorrow | Self::Dec)
    }
}

/// An addition or subtraction, from which any of its flags can be had later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arithmetic<V> {
    pub operation: Operation,
    pub a: V,
    pub b: V,
    pub result: V,
}

impl<V: Value> Arithmetic<V> {
    #[inline(always)]
    pub fn carry(self, e: &mut impl Alu<V = V>) -> V {
        let Self { operation, a, b, result } = self;
        match operation {
            Operation::Add => e.below(result, b),
            Operation::Sub => e.below(a, b),
            _ => {
                // a - b borrows exactly where result + b carries.
                let (addend, sum) = if operation.subtracts() { (result, a) } else { (a, result) };
                let (both, either, sum_is_zero) = (e.and(addend, b), e.or(addend, b), e.xor(sum, -1));
                let passed_on = e.and(either, sum_is_zero);
                let carries = e.or(both, passed_on);
                e.negative(carries)
            }
        }
    }

    #[inline(always)]
    pub fn overflow(self, e: &mut impl Alu<V = V>) -> V {
        let Self { operation, a, b, result } = self;
        let most_negative = 1_i64 << (result.width().bits() - 1);
        match operation {
            Operation::Inc => e.equal(result, most_negative),
            Operation::Dec => e.equal(result, most_negative - 1),
            _ => {
                let (changed, other) = (e.xor(a, result), e.xor(b, if operation.subtracts() { a } else { result }));
                let both = e.and(changed, other);
                e.negative(both)
            }
        }
    }

    /// A byte with AF in bit 4.
    #[inline(always)]
    pub fn adjust(self, e: &mut impl Alu<V = V>) -> V {
        let operands = e.xor(self.a, self.b);
        let carries = e.xor(operands, self.result);
        e.unsigned(carries, Width::Byte)
    }
}
