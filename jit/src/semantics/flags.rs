//! How flags follow from results, how conditions follow from flags, and the instructions that only move flags.

use super::{
    emit::{Emit, Field, Flow},
    value::{Alu, Int, Numbers, Unary, Value},
};
use crate::{Flag, Model, Width, decode::Insn, flags::Flags};

/// The number of AH in an instruction.
pub(crate) const AH: u8 = 4;
const LOW_BYTE_FLAGS: [Flag; 5] = [Flag::Carry, Flag::Parity, Flag::Adjust, Flag::Zero, Flag::Sign];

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

/// SF, ZF or PF of a result. A quadword is taken as [`Flags::result`] describes.
#[inline(always)]
pub(crate) fn of_result<E: Alu>(e: &mut E, result: E::V, flag: Flag) -> E::V {
    match flag {
        Flag::Sign => e.negative(result),
        Flag::Zero => {
            let low = e.unsigned(result, result.width().min(Width::Dword));
            e.equal(low, 0)
        }
        _ => {
            let counted = e.and(result, 0xFF_0000_00FF);
            let ones = e.unary(Unary::CountOnes, counted);
            let odd = e.bit(ones, 0);
            e.not(odd)
        }
    }
}

/// A value for [`Flags::result`] that gives the SF, ZF and PF of a flags word.
#[inline(always)]
fn result_for<E: Alu>(e: &mut E, word: E::V) -> E::V {
    let word = e.unsigned(word, Width::Qword);
    let flipped = e.xor(word, i64::from(Flag::Zero.bit() | Flag::Parity.bit()));
    let mut result = E::V::constant(Width::Qword, 0);
    for (flag, position) in [(Flag::Zero, 8), (Flag::Parity, 34), (Flag::Sign, 63)] {
        let bit = e.and(flipped, i64::from(flag.bit()));
        let placed = e.shl(bit, position - flag as i64);
        result = e.or(result, placed);
    }
    result
}

impl Flags {
    #[inline(always)]
    pub fn get(&self, flag: Flag) -> Int {
        match flag {
            Flag::Carry => Int::constant(Width::Byte, self.carry.into()),
            Flag::Overflow => Int::constant(Width::Byte, self.overflow.into()),
            Flag::Adjust => Int::constant(Width::Byte, (self.adjust >> 4 & 1).into()),
            _ => of_result(&mut Numbers, Int::constant(Width::Qword, self.result), flag),
        }
    }
}

/// Packs flags into EFLAGS.
pub(crate) fn word(flags: Flags, model: Model) -> u32 {
    let arithmetic = LOW_BYTE_FLAGS.iter().chain(&[Flag::Overflow]);
    let direction = flags.direction as u32 & Flag::Direction.bit();
    arithmetic.fold(model.fixed_flags() | flags.system | direction, |word, &flag| {
        word | (flags.get(flag).bits as u32) << flag as u32
    })
}

/// Unpacks EFLAGS.
pub(crate) fn from_word(word: u32, model: Model) -> Flags {
    let has = |flag: Flag| word & flag.bit() != 0;
    Flags {
        result: result_for(&mut Numbers, Int::constant(Width::Dword, word.into())).bits,
        carry: has(Flag::Carry).into(),
        overflow: has(Flag::Overflow).into(),
        adjust: word as u8,
        direction: if has(Flag::Direction) { -1 } else { 1 },
        system: word & model.writable_flags(),
    }
}

/// The low four bits of a Jcc opcode. An odd one is the opposite of the even one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Condition(pub u8);

impl Condition {
    pub const OVERFLOW: u8 = 0;
    pub const BELOW: u8 = 2;
    pub const EQUAL: u8 = 4;
    pub const BELOW_OR_EQUAL: u8 = 6;
    pub const SIGN: u8 = 8;
    pub const PARITY: u8 = 10;
    pub const LESS: u8 = 12;
    pub const LESS_OR_EQUAL: u8 = 14;

    /// One of the constants.
    #[inline(always)]
    pub fn test(self) -> u8 {
        self.0 & 14
    }

    #[inline(always)]
    pub fn is_negated(self) -> bool {
        self.0 & 1 != 0
    }
}

#[inline(always)]
pub(crate) fn condition<E: Emit>(e: &mut E, condition: Condition) -> E::V {
    let mut holds = match condition.test() {
        Condition::OVERFLOW => e.flag(Flag::Overflow),
        Condition::BELOW | Condition::BELOW_OR_EQUAL => e.flag(Flag::Carry),
        Condition::EQUAL => e.flag(Flag::Zero),
        Condition::SIGN => e.flag(Flag::Sign),
        Condition::LESS.. => {
            let (sign, overflow) = (e.flag(Flag::Sign), e.flag(Flag::Overflow));
            e.xor(sign, overflow)
        }
        _ => e.flag(Flag::Parity),
    };
    if matches!(condition.test(), Condition::BELOW_OR_EQUAL | Condition::LESS_OR_EQUAL) {
        let zero = e.flag(Flag::Zero);
        holds = e.or(holds, zero);
    }
    if condition.is_negated() { e.not(holds) } else { holds }
}

#[inline(always)]
fn gather<E: Emit>(e: &mut E, mut word: E::V, flags: &[Flag]) -> E::V {
    for &flag in flags {
        let bit = e.flag(flag);
        let wide = e.unsigned(bit, word.width());
        let placed = e.shl(wide, flag as i64);
        word = e.or(word, placed);
    }
    word
}

/// FLAGS or EFLAGS, to be pushed.
#[inline(always)]
pub(super) fn read<E: Emit>(e: &mut E, width: Width) -> E::V {
    let (system, direction) = (e.field(Field::SystemFlags), e.field(Field::Direction));
    let direction = e.and(direction, i64::from(Flag::Direction.bit()));
    let word = e.or(system, direction);
    let word = e.or(word, i64::from(e.model().fixed_flags()));
    let word = gather(e, word, &LOW_BYTE_FLAGS);
    let word = gather(e, word, &[Flag::Overflow]);
    e.unsigned(word, width)
}

/// Sets SF, ZF, AF, PF and CF from their places in `word`.
#[inline(always)]
pub(super) fn write_low_byte<E: Emit>(e: &mut E, word: E::V) {
    let (result, carry, adjust) = (result_for(e, word), e.bit(word, 0), e.bit(word, Flag::Adjust as i64));
    e.set_result(result);
    e.set_flag(Flag::Carry, carry);
    e.set_flag(Flag::Adjust, adjust);
}

/// Sets ZF alone.
#[inline(always)]
pub(super) fn write_zero<E: Emit>(e: &mut E, zero: E::V) {
    let placed = e.shl(zero, Flag::Zero as i64);
    let word = gather(e, placed, &[Flag::Sign, Flag::Parity]);
    let result = result_for(e, word);
    e.set_result(result);
}

/// Sets the flags from a popped FLAGS or EFLAGS. It must be the instruction's first change.
#[inline(always)]
pub(super) fn write<E: Emit>(e: &mut E, popped: E::V) -> Flow {
    let (word, request) = (e.unsigned(popped, Width::Dword), e.field(Field::Request));
    let watched = e.or(request, i64::from(Flag::Trap.bit()));
    let due = e.and(word, watched);
    let due = e.different(due, 0);
    e.attend_if(due)?;

    let writable = i64::from(e.model().writable_flags()) & popped.width().mask() as i64;
    let old = e.field(Field::SystemFlags);
    let (kept, new) = (e.and(old, !writable), e.and(word, writable));
    let system = e.or(kept, new);
    e.set_field(Field::SystemFlags, system);
    let down = e.shl(word, 31 - Flag::Direction as i64);
    let down = e.sar(down, 31);
    let direction = e.or(down, 1);
    e.set_field(Field::Direction, direction);
    write_low_byte(e, word);
    let overflow = e.bit(word, Flag::Overflow as i64);
    e.set_flag(Flag::Overflow, overflow);
    Ok(())
}

#[inline(always)]
pub(super) fn lahf<E: Emit>(e: &mut E, _: &Insn) -> Flow {
    let byte = gather(e, E::V::constant(Width::Byte, e.model().fixed_flags().into()), &LOW_BYTE_FLAGS);
    e.set_register(AH, byte);
    Ok(())
}

#[inline(always)]
pub(super) fn sahf<E: Emit>(e: &mut E, _: &Insn) -> Flow {
    let byte = e.register(AH, Width::Byte);
    write_low_byte(e, byte);
    Ok(())
}

/// CLC and STC.
#[inline(always)]
pub(super) fn set_carry<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    e.set_flag(Flag::Carry, E::V::constant(Width::Byte, insn.detail.into()));
    Ok(())
}

#[inline(always)]
pub(super) fn cmc<E: Emit>(e: &mut E, _: &Insn) -> Flow {
    let clear = e.condition(Condition(Condition::BELOW + 1));
    e.set_flag(Flag::Carry, clear);
    Ok(())
}

/// CLD and STD.
#[inline(always)]
pub(super) fn set_direction<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    e.set_field(Field::Direction, E::V::constant(Width::Dword, (1 - 2 * i64::from(insn.detail)) as u64));
    Ok(())
}

#[inline(always)]
pub(super) fn clear_system<E: Emit>(e: &mut E, mask: u32) {
    let system = e.field(Field::SystemFlags);
    let system = e.and(system, i64::from(!mask));
    e.set_field(Field::SystemFlags, system);
}

#[inline(always)]
pub(super) fn cli<E: Emit>(e: &mut E, _: &Insn) -> Flow {
    clear_system(e, Flag::Interrupt.bit());
    Ok(())
}

#[inline(always)]
pub(super) fn sti<E: Emit>(e: &mut E, _: &Insn) -> Flow {
    let (request, system) = (e.field(Field::Request), e.field(Field::SystemFlags));
    let due = e.different(request, 0);
    e.attend_if(due)?;
    // Only an STI that finds interrupts off casts a shadow, so a row of them cannot hold one off.
    if system.known().is_none_or(|system| system as u32 & Flag::Interrupt.bit() == 0) {
        e.shadow()?;
    }
    let system = e.or(system, i64::from(Flag::Interrupt.bit()));
    e.set_field(Field::SystemFlags, system);
    Ok(())
}
