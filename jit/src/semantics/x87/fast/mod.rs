//! The x87's fast form: its common instructions, on doubles.
//!
//! Hosts differ in which NaN an operation gives, so every NaN here stands for the x87's indefinite, and is stored as that.

mod functions;
mod moves;
mod registers;
mod rounding;

use self::registers::{get, invalid_if, set};
pub(super) use self::{
    functions::function,
    moves::{control, exchange, load, store, store_integer},
};
use super::{
    emit::{self, FloatBinary, FloatEmit, FloatRelation},
    encoding::{Comparison, operands_used},
    set_flags_of_comparison,
    stack::{self, pop_if, ready},
};
use crate::{
    Width,
    decode::{FloatCode as Code, Insn},
    semantics::emit::{Field, Flow},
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

/// FADD, FMUL, FSUB, FSUBR, FDIV and FDIVR, with their popping and integer forms.
#[inline(always)]
pub(crate) fn arithmetic<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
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
pub(crate) fn compare<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let code = Code::of(insn);
    let Comparison { with_zero, to_flags, is_unordered, pops } = Comparison::of(code);
    if !ready(e, if with_zero { 1 } else { operands_used(code) }, false) {
        return e.delegate(insn);
    }
    let (a, b) = (get(e, 0)?, if with_zero { e.float(0.0) } else { other(e, insn)? });
    if !is_unordered {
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
pub(crate) fn compare_into_flags<E: FloatEmit>(e: &mut E, a: E::F, b: E::F) {
    let (byte, below) = relation(e, a, b);
    set_flags_of_comparison(e, byte, below);
}
