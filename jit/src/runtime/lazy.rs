//! Flags that compiled code has left as the operands that they follow from.

use super::packed;
use crate::{
    Flag, Width,
    cpu::{Arithmetic, Flags, Operation, result_for},
    value::{Int, Numbers, Value},
};

/// The arithmetic flags, in the groups that are stored together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Carry,
    Overflow,
    Adjust,
    /// SF, ZF and PF.
    Result,
}

impl Group {
    pub const ALL: [Self; 4] = [Self::Carry, Self::Overflow, Self::Adjust, Self::Result];

    pub const EVERY: u8 = 0xF;

    pub fn of(flag: Flag) -> Self {
        match flag {
            Flag::Carry => Self::Carry,
            Flag::Overflow => Self::Overflow,
            Flag::Adjust => Self::Adjust,
            _ => Self::Result,
        }
    }

    pub fn members(set: u8) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |group| set & group.bit() != 0)
    }

    pub fn width(self) -> Width {
        if self == Self::Result { Width::Qword } else { Width::Byte }
    }

    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// Says where a group of flags is to be had from.
pub(crate) mod tag {
    use super::{Operation, Width};

    /// From `Cpu::flags`.
    pub const STORED: u8 = 0;
    pub const CLEAR: u8 = 1;
    pub const SET: u8 = 2;
    /// From [`LazyFlags::packed`](super::LazyFlags::packed).
    pub const PACKED: u8 = 3;
    pub const OPERATIONS: [Operation; 6] = [
        Operation::Add,
        Operation::Sub,
        Operation::AddWithCarry,
        Operation::SubWithBorrow,
        Operation::Inc,
        Operation::Dec,
    ];

    /// With ADD or SUB, the result was stored in place of the first operand.
    pub const HAS_RESULT: u8 = 8;

    /// From the operands in [`LazyFlags`](super::LazyFlags).
    pub fn of(operation: Operation, width: Width, has_result: bool) -> u8 {
        (width as u8) << 4 | if has_result { HAS_RESULT } else { 0 } | operation as u8
    }
}

#[cfg(baseline)]
pub(crate) const PACKED_TAGS: i32 = i32::from_le_bytes([tag::PACKED; 4]);

/// Flags that are seldom read but must be exact at an exit are left here, which takes a few stores. Outside compiled
/// code every tag is [`tag::STORED`].
#[derive(Default)]
#[repr(C)]
pub(crate) struct LazyFlags {
    pub tags: [u8; 4],
    pub a: u32,
    pub b: u32,
    /// The result of ADC or SBB, or as [`tag::HAS_RESULT`] says.
    pub result: u32,
    /// The result of INC or DEC, which is kept apart because an older CF outlives it.
    pub stepped: u32,
    /// All of them, as [`packed`] describes.
    pub packed: u32,
}

impl LazyFlags {
    #[inline(always)]
    fn arithmetic(&self, tag: u8) -> Arithmetic<Int> {
        let (operation, width) = (tag::OPERATIONS[usize::from(tag & 7)], Width::of_bytes(tag >> 4));
        let (a, b, result) = match operation {
            Operation::Add if tag & tag::HAS_RESULT != 0 => (self.result.wrapping_sub(self.b), self.b, self.result),
            Operation::Sub if tag & tag::HAS_RESULT != 0 => (self.result.wrapping_add(self.b), self.b, self.result),
            Operation::Add => (self.a, self.b, self.a.wrapping_add(self.b)),
            Operation::Sub => (self.a, self.b, self.a.wrapping_sub(self.b)),
            Operation::Inc => (self.stepped.wrapping_sub(1), 1, self.stepped),
            Operation::Dec => (self.stepped.wrapping_add(1), 1, self.stepped),
            Operation::AddWithCarry | Operation::SubWithBorrow => (self.a, self.b, self.result),
        };
        let [a, b, result] = [a, b, result].map(|bits| Int::constant(width, bits.into()));
        Arithmetic { operation, a, b, result }
    }

    /// Works out the flags that have been put off.
    #[inline(always)]
    pub fn evaluate(&mut self, flags: &mut Flags) {
        if self.tags == [tag::PACKED; 4] {
            let (low, overflow) = packed::split(self.packed);
            (flags.carry, flags.overflow, flags.adjust) = (low & 1, overflow, low);
            (flags.result, self.tags) = (result_for(&mut Numbers, Int::dword(low.into())).bits, [tag::STORED; 4]);
        } else if self.tags != [tag::STORED; 4] {
            self.evaluate_each(flags);
        }
    }

    fn evaluate_each(&mut self, flags: &mut Flags) {
        let [carry, overflow, adjust, result] = std::mem::take(&mut self.tags);
        let (low, packed_overflow) = packed::split(self.packed);
        // All but CF come from one instruction, unless a later one has set only some.
        let latest = [result, adjust, overflow, carry].into_iter().find(|&tag| tag > tag::PACKED);
        let latest = latest.map(|tag| (tag, self.arithmetic(tag)));
        let arithmetic =
            |tag| latest.filter(|&(own, _)| own == tag).map_or_else(|| self.arithmetic(tag), |(_, known)| known);
        macro_rules! update {
            ($flag:ident, $packed:expr, $set:expr) => {
                flags.$flag = match $flag {
                    tag::STORED => flags.$flag,
                    tag::CLEAR => 0,
                    tag::SET => $set,
                    tag::PACKED => $packed,
                    _ => arithmetic($flag).$flag(&mut Numbers).bits as u8,
                }
            };
        }
        update!(carry, low & 1, 1);
        update!(overflow, packed_overflow, 1);
        update!(adjust, low, u8::MAX);
        flags.result = match result {
            tag::STORED => flags.result,
            tag::PACKED => result_for(&mut Numbers, Int::dword(low.into())).bits,
            _ => arithmetic(result).result.signed() as u64,
        };
    }

    /// All of the arithmetic flags, in the form of [`Self::packed`].
    #[cfg(baseline)]
    #[inline(always)]
    pub fn pack(&mut self, flags: &mut Flags) -> u32 {
        if self.tags == [tag::PACKED; 4] {
            return self.packed;
        }
        self.evaluate(flags);
        packed::join(flags.pack() as u8, flags.overflow)
    }
}
