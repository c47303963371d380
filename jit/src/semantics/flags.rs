//! The instructions that only move flags.

use super::{
    condition::Condition,
    emit::{Emit, Field, Flow},
};
use crate::{
    Flag, Width,
    cpu::{LOW_BYTE_FLAGS, VIRTUAL_8086, result_for},
    decode::Insn,
    value::Value,
};

/// The number of AH in an instruction.
pub(crate) const AH: u8 = 4;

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
    let system = e.and(system, i64::from(!VIRTUAL_8086));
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
pub(super) fn write<E: Emit>(e: &mut E, insn: &Insn, popped: E::V) -> Flow {
    let (word, watched) = (e.unsigned(popped, Width::Dword), e.field(Field::WatchedFlags));
    let due = e.and(word, watched);
    let due = e.different(due, 0);
    e.attend_if(due)?;

    let writable = i64::from(e.model().writable_flags(insn.mode)) & popped.width().mask() as i64;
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
    let (watched, system) = (e.field(Field::WatchedFlags), e.field(Field::SystemFlags));
    let request = e.and(watched, i64::from(Flag::Interrupt.bit()));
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
