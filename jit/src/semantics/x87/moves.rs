//! The fast x87's loads, stores, exchanges and control instructions.

use std::f64::consts;

use super::{
    emit::{FloatBinary, FloatEmit, FloatRelation},
    stack::{get, note_invalid, pop_if, push, reaches, ready, require_below, set},
};
use crate::{
    Reg,
    Width::{self, Dword, Qword, Word},
    cpu::Intent,
    decode::{FloatCode as Code, Insn},
    semantics::{
        condition::Condition,
        emit::{Abort, Field, Flow},
    },
    value::Value,
    x87::{INDEFINITE, INITIAL_CONTROL, ROUND_TO_ZERO, Shape},
};

const CONSTANTS: [f64; 8] = [1.0, consts::LOG2_10, consts::LOG2_E, consts::PI, consts::LOG10_2, consts::LN_2, 0.0, 0.0];
/// Adding this to a whole number of less than [`LARGEST_WHOLE`] leaves it in the low bits of the sum.
const ALIGNER: f64 = (3_u64 << 51) as f64;
pub(super) const LARGEST_WHOLE: f64 = (1_u64 << 51) as f64;

/// Reads a memory operand. `format` is the middle bits of the opcode.
#[inline(always)]
pub(super) fn read<E: FloatEmit>(e: &mut E, insn: &Insn, format: u8) -> Flow<E::F> {
    match format {
        0 => e.operand_part(insn, 0, Dword).map(|bits| e.float_of_bits(bits)),
        1 => e.operand_part(insn, 0, Dword).map(|integer| e.float_of_signed(integer)),
        2 => e.operand_part(insn, 0, Qword).map(|bits| e.float_of_bits(bits)),
        _ => e.operand_part(insn, 0, Word).map(|integer| e.float_of_signed(integer)),
    }
}

/// The quadword that equals a whole number of less than [`LARGEST_WHOLE`].
#[inline(always)]
pub(super) fn integer<E: FloatEmit>(e: &mut E, whole: E::F) -> E::V {
    let aligner = e.float(ALIGNER);
    let aligned = e.float_binary(FloatBinary::Add, whole, aligner);
    let bits = e.bits_of_float(aligned, Qword);
    e.sub(bits, ALIGNER.to_bits() as i64)
}

/// FLD, FILD and the constants.
#[inline(always)]
pub(crate) fn load<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let code = Code::of(insn);
    let copies = !code.in_memory && code.field == 0;
    if !ready(e, u8::from(copies) << code.index, true) {
        return e.delegate(insn);
    }
    let value = if copies {
        get(e, code.index)
    } else if !code.in_memory {
        e.float(CONSTANTS[usize::from(code.index)])
    } else if code.field == 5 {
        let integer = e.operand_part(insn, 0, Qword)?;
        let value = e.float_of_signed(integer);
        require_below(e, value, (1_u64 << f64::MANTISSA_DIGITS) as f64)?;
        value
    } else {
        let value = read(e, insn, code.escape >> 1)?;
        if code.escape & 2 == 0 {
            let has_payload = e.float_compare(FloatRelation::Unordered, value, value);
            e.abort_if(has_payload, Abort::Declined)?;
        }
        value
    };
    push(e, value);
    Ok(())
}

/// FST and FSTP.
#[inline(always)]
pub(crate) fn store<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let code = Code::of(insn);
    if !ready(e, 1, false) {
        return e.delegate(insn);
    }
    let value = get(e, 0);
    if !code.in_memory {
        set(e, code.index, value);
        e.set_shape(e.shape().filled(code.index));
    } else if code.escape == 1 {
        store_float(e, insn, value, Dword)?;
    } else {
        store_float(e, insn, value, Qword)?;
    }
    pop_if(e, code.field == 3 || !code.in_memory && code.escape == 7);
    Ok(())
}

#[inline(always)]
fn store_float<E: FloatEmit>(e: &mut E, insn: &Insn, value: E::F, width: Width) -> Flow {
    const SINGLE_INDEFINITE: u64 = 0xFFC0_0000;
    let target = e.locate(insn, insn.dst, width, Intent::Write)?;
    let indefinite = E::V::constant(width, if width == Dword { SINGLE_INDEFINITE } else { INDEFINITE });
    let (bits, is_nan) = (e.bits_of_float(value, width), e.float_compare(FloatRelation::Unordered, value, value));
    let bits = e.select(is_nan, indefinite, bits);
    e.put(target, bits);
    Ok(())
}

/// FIST, FISTP and FISTTP. What does not fit is stored as the most negative integer.
#[inline(always)]
pub(crate) fn store_integer<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let code = Code::of(insn);
    if !ready(e, 1, false) {
        return e.delegate(insn);
    }
    let width = match (code.escape, code.field) {
        (5, _) | (_, 7) => Qword,
        (3, _) => Dword,
        _ => Word,
    };
    let target = e.locate(insn, insn.dst, width, Intent::Write)?;
    let control = if code.field == 1 { E::V::constant(Word, ROUND_TO_ZERO.into()) } else { e.field(Field::FpuControl) };
    let value = get(e, 0);
    let whole = e.round(value, control);
    let mut stored = integer(e, whole);
    if width == Qword {
        require_below(e, whole, LARGEST_WHOLE)?;
    } else {
        let (most_negative, half) = (1_u64 << (width.bits() - 1), e.float(0.5));
        let centred = e.float_binary(FloatBinary::Add, whole, half);
        let (outside, narrow) = (reaches(e, centred, most_negative as f64), e.unsigned(stored, width));
        stored = e.select(outside, E::V::constant(width, most_negative), narrow);
        note_invalid(e, outside);
    }
    e.put(target, stored);
    pop_if(e, code.field != 2);
    Ok(())
}

/// FXCH and FCMOVcc.
#[inline(always)]
pub(crate) fn exchange<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    const TESTS: [u8; 4] = [Condition::BELOW, Condition::EQUAL, Condition::BELOW_OR_EQUAL, Condition::PARITY];
    let code = Code::of(insn);
    if !ready(e, 1 | 1 << code.index, false) {
        return e.delegate(insn);
    }
    let (top, mut other) = (get(e, 0), get(e, code.index));
    if matches!(code.escape, 2 | 3) {
        let holds = e.condition(Condition(TESTS[usize::from(code.field & 3)] | code.escape & 1));
        other = e.float_select(holds, other, top);
    } else {
        set(e, code.index, top);
    }
    set(e, 0, other);
    Ok(())
}

/// FLDCW, FNSTCW, FNSTSW, FNINIT, FNCLEX, FFREE, FINCSTP and FDECSTP.
#[inline(always)]
pub(crate) fn control<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (code, shape, zero) = (Code::of(insn), e.shape(), E::V::constant(Word, 0));
    if !shape.is_fast() {
        return e.delegate(insn);
    }
    match (code.in_memory, code.escape, code.field, code.index) {
        (true, 1, 5, _) => {
            const MASKS: i64 = 0x3F;
            const WRITABLE: i64 = 0x1F3F;
            const ALWAYS_SET: i64 = 0x40;
            let (word, raised) = (e.operand_part(insn, 0, Word)?, e.field(Field::FpuExceptions));
            // Unmasking a raised exception changes the status word, which the exact FPU knows how to do.
            let unmasked = e.xor(word, MASKS);
            let due = e.and(unmasked, raised);
            let due = e.and(due, MASKS);
            let due = e.different(due, 0);
            e.abort_if(due, Abort::Declined)?;
            let word = e.and(word, WRITABLE);
            let word = e.or(word, ALWAYS_SET);
            e.set_field(Field::FpuControl, word);
        }
        (true, ..) => {
            let target = e.locate(insn, insn.dst, Word, Intent::Write)?;
            let word = if code.escape == 1 { e.field(Field::FpuControl) } else { status(e) };
            e.put(target, word);
        }
        (_, 7, 4, _) => {
            let word = status(e);
            e.set_reg(Reg::Ax, word);
        }
        (_, 3, _, 2) => e.set_field(Field::FpuExceptions, zero),
        (_, 3, _, 3) => {
            e.set_shape(Shape::EMPTY);
            e.set_field(Field::FpuControl, E::V::constant(Word, INITIAL_CONTROL.into()));
            e.set_field(Field::FpuCondition, zero);
            e.set_field(Field::FpuExceptions, zero);
        }
        // FNENI, FNDISI and FNSETPM mattered only to the 8087 and the 287.
        (_, 3, ..) => {}
        (_, 1, _, index) => e.set_shape(shape.rotated(if index == 6 { 7 } else { 1 })),
        (_, escape, _, index) => {
            e.set_shape(shape.freed(index));
            pop_if(e, escape == 7);
        }
    }
    Ok(())
}

#[inline(always)]
fn status<E: FloatEmit>(e: &mut E) -> E::V {
    let (condition, exceptions) = (e.field(Field::FpuCondition), e.field(Field::FpuExceptions));
    let word = e.or(condition, exceptions);
    e.or(word, i64::from(e.shape().physical(0)) << 11)
}
