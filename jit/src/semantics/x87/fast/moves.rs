//! The fast x87's loads, stores, exchanges and control instructions.

use std::f64::consts;

use super::{
    emit::{FloatBinary, FloatEmit, FloatRelation},
    registers::{Contents, contents, fill, get, invalid_if, reaches, require_below, set},
    rounding,
    stack::{make_room, pop_if, ready},
};
use crate::{
    Reg,
    Width::{self, Dword, Qword, Word},
    cpu::Intent,
    decode::{FloatCode as Code, Insn},
    semantics::{
        emit::{Abort, Field, Flow},
        x87::encoding::{format_width, move_condition, moves_ten_bytes, store_pops, stored_integer_width},
    },
    value::Value,
    x87::{
        INDEFINITE,
        words::{
            CONTROL_SET, CONTROL_WRITABLE, DENORMAL, EXCEPTIONS, INEXACT, INITIAL_CONTROL, ROUND_TO_ZERO, TOP_SHIFT,
        },
    },
};

const CONSTANTS: [f64; 8] = [1.0, consts::LOG2_10, consts::LOG2_E, consts::PI, consts::LOG10_2, consts::LN_2, 0.0, 0.0];
/// Adding this to a whole number of less than [`LARGEST_WHOLE`] leaves it in the low bits of the sum.
const ALIGNER: f64 = (3_u64 << 51) as f64;
pub(super) const LARGEST_WHOLE: f64 = (1_u64 << 51) as f64;

/// Reads a memory operand. `format` is the middle bits of the opcode.
#[inline(always)]
pub(super) fn read<E: FloatEmit>(e: &mut E, insn: &Insn, format: u8) -> Flow<E::F> {
    let bits = e.operand_part(insn, 0, format_width(format))?;
    if format & 1 == 1 {
        return Ok(e.float_of_signed(bits));
    }
    if e.control_bits(DENORMAL)? == 0 {
        let is_denormal = rounding::is_tiny(e, bits, if format == 0 { 1 << 23 } else { 1 << 52 });
        e.abort_if(is_denormal, Abort::Declined)?;
    }
    Ok(e.float_of_bits(bits))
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
    if moves_ten_bytes(code) || !ready(e, u8::from(copies) << code.index, true) {
        return e.delegate(insn);
    }
    let loaded = if copies {
        contents(e, code.index)
    } else if !code.in_memory {
        Contents { bits: e.float(CONSTANTS[usize::from(code.index)]), is_integer: false }
    } else if code.field == 5 {
        let integer = e.operand_part(insn, 0, Qword)?;
        Contents { bits: e.float_of_bits(integer), is_integer: true }
    } else {
        let value = read(e, insn, code.escape >> 1)?;
        if code.escape & 2 == 0 {
            let has_payload = e.float_compare(FloatRelation::Unordered, value, value);
            e.abort_if(has_payload, Abort::Declined)?;
        }
        Contents { bits: value, is_integer: false }
    };
    make_room(e);
    fill(e, 0, loaded);
    Ok(())
}

/// FST and FSTP.
#[inline(always)]
pub(crate) fn store<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let code = Code::of(insn);
    if moves_ten_bytes(code) || !ready(e, 1, false) {
        return e.delegate(insn);
    }
    if !code.in_memory {
        let top = contents(e, 0);
        fill(e, code.index, top);
    } else if code.escape == 1 {
        store_float(e, insn, Dword)?;
    } else {
        store_float(e, insn, Qword)?;
    }
    pop_if(e, store_pops(code));
    Ok(())
}

#[inline(always)]
fn store_float<E: FloatEmit>(e: &mut E, insn: &Insn, width: Width) -> Flow {
    const SINGLE_INDEFINITE: u64 = 0xFFC0_0000;
    let target = e.locate(insn, insn.dst, width, Intent::Write)?;
    let value = get(e, 0)?;
    let value = rounding::for_store(e, value, width)?;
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
    let width = stored_integer_width(code);
    let target = e.locate(insn, insn.dst, width, Intent::Write)?;
    let top = contents(e, 0);
    if top.is_integer && width == Qword {
        let integer = e.bits_of_float(top.bits, Qword);
        e.put(target, integer);
        pop_if(e, true);
        return Ok(());
    }
    let control = if code.field == 1 { E::V::constant(Word, ROUND_TO_ZERO.into()) } else { e.field(Field::FpuControl) };
    let value = get(e, 0)?;
    let whole = e.round(value, control);
    let mut stored = integer(e, whole);
    if width == Qword {
        require_below(e, whole, LARGEST_WHOLE)?;
    } else {
        let (most_negative, half) = (1_u64 << (width.bits() - 1), e.float(0.5));
        let centred = e.float_binary(FloatBinary::Add, whole, half);
        let (outside, narrow) = (reaches(e, centred, most_negative as f64), e.unsigned(stored, width));
        stored = e.select(outside, E::V::constant(width, most_negative), narrow);
        invalid_if(e, outside)?;
    }
    e.put(target, stored);
    pop_if(e, code.field != 2);
    Ok(())
}

/// FXCH and FCMOVcc.
#[inline(always)]
pub(crate) fn exchange<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let code = Code::of(insn);
    if !ready(e, 1 | 1 << code.index, false) {
        return e.delegate(insn);
    }
    if let Some(condition) = move_condition(code) {
        let (top, other) = (get(e, 0)?, get(e, code.index)?);
        let holds = e.condition(condition);
        let chosen = e.float_select(holds, other, top);
        set(e, 0, chosen);
    } else {
        let (top, other) = (contents(e, 0), contents(e, code.index));
        fill(e, code.index, top);
        fill(e, 0, other);
    }
    Ok(())
}

/// FLDCW, FNSTCW, FNSTSW, FNINIT, FNCLEX, FFREE, FINCSTP and FDECSTP.
#[inline(always)]
pub(crate) fn control<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (code, shape, zero) = (Code::of(insn), e.shape(), E::V::constant(Word, 0));
    if !shape.has_stack() {
        return e.delegate(insn);
    }
    match (code.in_memory, code.escape, code.field, code.index) {
        (true, 1, 5, _) => {
            let word = e.operand_part(insn, 0, Word)?;
            // The exact FPU must see a change to the mask of a flagged exception, or of the one that only it can flag.
            let (old, flagged) = (e.field(Field::FpuControl), e.field(Field::FpuExceptions));
            let (changed, watched) = (e.xor(word, old), e.or(flagged, i64::from(INEXACT)));
            let matters = e.and(changed, watched);
            let matters = e.and(matters, i64::from(EXCEPTIONS));
            e.abort_if(matters, Abort::Declined)?;
            let word = e.and(word, i64::from(CONTROL_WRITABLE));
            let word = e.or(word, i64::from(CONTROL_SET));
            e.set_control(word);
            e.expect_switch(insn);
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
        (_, 3, _, 2) => {
            // Only the exact FPU can watch for the next inexact result.
            let masks = e.field(Field::FpuControl);
            let mask = e.and(masks, i64::from(INEXACT));
            let is_unmasked = e.equal(mask, 0);
            e.abort_if(is_unmasked, Abort::Declined)?;
            e.set_field(Field::FpuExceptions, zero);
        }
        (_, 3, _, 3) => {
            e.set_shape(shape.initialised());
            e.set_control(E::V::constant(Word, INITIAL_CONTROL.into()));
            e.set_field(Field::FpuCondition, zero);
            e.set_field(Field::FpuExceptions, zero);
        }
        // FNOP, and FNENI, FNDISI and FNSETPM, which mattered only to the 8087 and the 287.
        (_, 1, 2, _) | (_, 3, ..) => {}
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
    e.or(word, i64::from(e.shape().physical(0)) << TOP_SHIFT)
}
