//! The x87's fast mode: its common instructions, on doubles.
//!
//! Whatever is unusual (an empty or full stack, an infinite result, a rare instruction, or the FPU being in its
//! exact form) is delegated or declined, and [`execute_exactly`] carries it out in 80 bits. Hosts differ in which NaN an
//! operation gives, so every NaN here stands for the x87's indefinite, and is stored as that.

mod emit;
mod exact;
mod functions;
mod moves;
mod rounding;
mod stack;

use self::stack::{get, invalid_if, pop_if, ready, set};
pub(crate) use self::{
    emit::{FloatBinary, FloatEmit, FloatRelation, FloatUnary},
    exact::execute_exactly,
};
pub(super) use self::{
    exact::{raise_pending, read_bytes, reporting, write_bytes},
    functions::function,
    moves::{control, exchange, load, store, store_integer},
};
use super::{
    emit::{Field, Flow},
    flags,
};
use crate::{
    Flag, Width,
    decode::{FloatCode as Code, Insn},
    x87::words::{C0, C2, C3},
};

/// Reads the second operand of an arithmetic instruction or a comparison.
#[inline(always)]
fn other<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow<E::F> {
    let code = Code::of(insn);
    if !code.in_memory {
        return get(e, code.index);
    }
    moves::read(e, insn, code.escape >> 1)
}

#[inline(always)]
fn operands_used(code: Code) -> u8 {
    if code.in_memory { 1 } else { 1 | 1 << code.index }
}

/// FADD, FMUL, FSUB, FSUBR, FDIV and FDIVR, with their popping and integer forms.
#[inline(always)]
pub(super) fn arithmetic<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let code = Code::of(insn);
    if !ready(e, operands_used(code), false) {
        return e.delegate(insn);
    }
    let (top, other) = (get(e, 0)?, other(e, insn)?);
    let (a, b) = if code.field >= 4 && code.field & 1 == 1 { (other, top) } else { (top, other) };
    let op = match code.field {
        0 => FloatBinary::Add,
        1 => FloatBinary::Mul,
        4 | 5 => FloatBinary::Sub,
        _ => FloatBinary::Div,
    };
    let result = rounding::binary(e, op, a, b)?;
    let to_other = !code.in_memory && code.escape != 0;
    set(e, if to_other { code.index } else { 0 }, result);
    pop_if(e, !code.in_memory && code.escape == 6);
    Ok(())
}

/// FCOM, FUCOM, FICOM, FCOMI, FUCOMI and FTST, with their popping forms.
#[inline(always)]
pub(super) fn compare<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let code = Code::of(insn);
    let (with_zero, to_flags) = (!code.in_memory && code.escape == 1, !code.in_memory && code.escape & 3 == 3);
    let pops = match (code.in_memory, code.escape) {
        (false, 1 | 3) => 0,
        (false, 7) => 1,
        (false, 2 | 6) => 1 + (code.field & 1),
        _ => code.field & 1,
    };
    if !ready(e, if with_zero { 1 } else { operands_used(code) }, false) {
        return e.delegate(insn);
    }
    let (a, b) = (get(e, 0)?, if with_zero { e.float(0.0) } else { other(e, insn)? });
    if !matches!((code.in_memory, code.escape, code.field), (false, 5, _) | (false, 2 | 3 | 7, 5)) {
        let unordered = e.float_compare(FloatRelation::Unordered, a, b);
        invalid_if(e, unordered)?;
    }
    if to_flags {
        compare_into_flags(e, a, b);
    } else {
        let (byte, _) = relation(e, a, b);
        let word = e.unsigned(byte, Width::Word);
        let word = e.shl(word, 8);
        e.set_field(Field::FpuCondition, word);
    }
    pop_if(e, pops >= 1);
    pop_if(e, pops == 2);
    Ok(())
}

/// C0, C2 and C3, which stand in the status word's high byte where CF, PF and ZF stand in FLAGS. Then C0 alone.
#[inline(always)]
fn relation<E: FloatEmit>(e: &mut E, a: E::F, b: E::F) -> (E::V, E::V) {
    let below = e.float_compare(FloatRelation::NotAtLeast, a, b);
    let unordered = e.float_compare(FloatRelation::Unordered, a, b);
    let equal = e.float_compare(FloatRelation::NotDifferent, a, b);
    let place = |e: &mut E, test, bit: u16| e.mul(test, i64::from(bit >> 8));
    let (c0, c2, c3) = (place(e, below, C0), place(e, unordered, C2), place(e, equal, C3));
    let byte = e.or(c0, c2);
    (e.or(byte, c3), below)
}

/// Sets the flags as FCOMI and COMISS do.
#[inline(always)]
pub(super) fn compare_into_flags<E: FloatEmit>(e: &mut E, a: E::F, b: E::F) {
    let (byte, below) = relation(e, a, b);
    flags::write_low_byte(e, byte);
    e.set_flag(Flag::Carry, below);
    e.clear_flag(Flag::Overflow);
}

/// FWAIT.
#[inline(always)]
pub(super) fn wait<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    if e.shape().is_pending() { e.delegate(insn) } else { Ok(()) }
}
