//! The x87's fast mode: its common instructions, on doubles.
//!
//! Whatever is unusual (an empty or full stack, an infinite result, a rare instruction, or the FPU being in its
//! exact form) is delegated or declined, and `x87::Fpu` carries it out in 80 bits. Hosts differ in which NaN an
//! operation gives, so every NaN here stands for the x87's indefinite, and is stored as that.

mod emit;
mod functions;
mod moves;
mod stack;

pub(crate) use self::emit::{FloatBinary, FloatEmit, FloatRelation, FloatUnary};
use self::stack::{get, pop_if, ready, require_below, set};
pub(super) use self::{
    functions::function,
    moves::{control, exchange, load, store, store_integer},
};
use super::{
    Op,
    emit::{Abort, Field, Flow},
    flags,
};
use crate::{
    Flag, Model, Width,
    decode::{Insn, Kind},
    x87::{C0, C2, C3, exact},
};

/// The parts of an x87 encoding.
#[derive(Clone, Copy)]
struct Code {
    /// The opcode less D8h.
    escape: u8,
    /// The middle of ModRM.
    field: u8,
    /// The i of ST(i).
    index: u8,
    in_memory: bool,
}

impl Code {
    #[inline(always)]
    fn of(insn: &Insn) -> Self {
        let modrm = insn.immediate as u8;
        Self { escape: insn.detail, field: modrm >> 3 & 7, index: modrm & 7, in_memory: insn.dst.kind == Kind::Memory }
    }
}

/// Chooses the operation for an x87 encoding, and says which processor first had it.
pub(crate) fn classify(insn: &Insn) -> (Op, Model) {
    let Code { escape, field, index, in_memory } = Code::of(insn);
    if exact::operand(escape, insn.immediate as u8, false).is_none() {
        return (Op::Invalid, Model::I8086);
    }
    let op = match (in_memory, escape, field) {
        (true, 0 | 2 | 4 | 6, 2 | 3) | (false, 0 | 4 | 6, 2 | 3) | (false, 2, 5) | (false, 5, 4 | 5) => {
            Op::FloatCompare
        }
        (false, 3 | 7, 5 | 6) => Op::FloatCompare,
        (false, 1, 4) if index == 4 => Op::FloatCompare,
        (true, 0 | 2 | 4 | 6, _) | (false, 0 | 4 | 6, _) => Op::FloatArithmetic,
        (true, _, 0) | (true, 7, 5) | (false, 1, 0 | 5) => Op::FloatLoad,
        (true, 1 | 5, 2 | 3) | (false, 5 | 7, 2 | 3) | (false, 1, 3) => Op::FloatStore,
        (true, 3 | 7, 1..=3) | (true, 5, 1) | (true, 7, 7) => Op::FloatStoreInteger,
        (false, 1 | 5 | 7, 1) | (false, 2 | 3, 0..=3) => Op::FloatExchange,
        (false, 1, 6) if index >= 6 => Op::FloatControl,
        (false, 1, 4 | 6 | 7) => Op::FloatFunction,
        (true, 1, 5 | 7) | (true, 5, 7) | (false, 5 | 7, 0) | (false, 3 | 7, 4) => Op::FloatControl,
        _ => Op::Escape,
    };
    let since = match (in_memory, escape, field) {
        (false, 2 | 3, 0..=3) | (false, 3 | 7, 5 | 6) | (true, 3 | 5 | 7, 1) => Model::I686,
        _ => Model::I8086,
    };
    (op, since)
}

/// Reads the second operand of an arithmetic instruction or a comparison.
#[inline(always)]
fn other<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow<E::F> {
    let code = Code::of(insn);
    if !code.in_memory {
        return Ok(get(e, code.index));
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
    let (top, other) = (get(e, 0), other(e, insn)?);
    let (a, b) = if code.field >= 4 && code.field & 1 == 1 { (other, top) } else { (top, other) };
    let result = match code.field {
        0 => e.float_binary(FloatBinary::Add, a, b),
        1 => {
            // An infinite product may be one that 80 bits can hold.
            let product = e.float_binary(FloatBinary::Mul, a, b);
            let (magnitude, largest) = (e.float_unary(FloatUnary::Absolute, product), e.float(f64::MAX));
            let infinite = e.float_compare(FloatRelation::Less, largest, magnitude);
            e.abort_if(infinite, Abort::Declined)?;
            product
        }
        4 | 5 => e.float_binary(FloatBinary::Sub, a, b),
        _ => {
            let quotient = e.float_binary(FloatBinary::Div, a, b);
            require_below(e, quotient, f64::INFINITY)?;
            quotient
        }
    };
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
    let (a, b) = (get(e, 0), if with_zero { e.float(0.0) } else { other(e, insn)? });
    let below = e.float_compare(FloatRelation::NotAtLeast, a, b);
    let unordered = e.float_compare(FloatRelation::Unordered, a, b);
    let equal = e.float_compare(FloatRelation::NotDifferent, a, b);
    // C0, C2 and C3 stand in the status word's high byte where CF, PF and ZF stand in FLAGS.
    let place = |e: &mut E, test, bit: u16| e.mul(test, i64::from(bit >> 8));
    let (c0, c2, c3) = (place(e, below, C0), place(e, unordered, C2), place(e, equal, C3));
    let byte = e.or(c0, c2);
    let byte = e.or(byte, c3);
    if to_flags {
        flags::write_low_byte(e, byte);
        e.set_flag(Flag::Carry, below);
        e.clear_flag(Flag::Overflow);
    } else {
        let word = e.unsigned(byte, Width::Word);
        let word = e.shl(word, 8);
        e.set_field(Field::FpuCondition, word);
    }
    pop_if(e, pops >= 1);
    pop_if(e, pops == 2);
    Ok(())
}
