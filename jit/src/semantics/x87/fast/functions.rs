//! The fast x87's functions of ST(0) and ST(1): D9h E0h to D9h FFh.

use super::{
    emit::{FloatBinary, FloatEmit, FloatUnary},
    moves::{LARGEST_WHOLE, integer},
    registers::{get, require_below, set},
    rounding,
    stack::{make_room, pop_if, ready},
};
use crate::{
    Width::Word,
    decode::Insn,
    semantics::emit::{Field, Flow},
    value::Value,
    x87::{
        functions::{Function, LARGEST_ANGLE},
        modrm::*,
        words::{C0, C1, C3},
    },
};

#[inline(always)]
pub(crate) fn function<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    let code = insn.immediate as u8;
    let used = match code {
        FCHS | FABS | F2XM1 | FPTAN | FSQRT | FSINCOS | FRNDINT | FSIN | FCOS => 0b01,
        FYL2X | FPATAN | FPREM | FSCALE => 0b11,
        _ => return e.delegate(insn),
    };
    if !ready(e, used, matches!(code, FPTAN | FSINCOS)) {
        return e.delegate(insn);
    }
    let x = get(e, 0)?;
    let result = match code {
        FCHS => e.float_unary(FloatUnary::Negate, x),
        FABS => e.float_unary(FloatUnary::Absolute, x),
        FSQRT => rounding::square_root(e, x)?,
        FRNDINT => {
            let control = e.field(Field::FpuControl);
            e.round(x, control)
        }
        F2XM1 => {
            require_below(e, x, 1_f64.next_up())?;
            let result = e.apply(Function::PowerOfTwoLessOne, x, x);
            require_below(e, result, f64::INFINITY)?;
            result
        }
        FYL2X | FPATAN | FSCALE => {
            let function = match code {
                FYL2X => Function::ScaledLogarithm,
                FPATAN => Function::Angle,
                _ => Function::Scale,
            };
            let y = get(e, 1)?;
            let result = e.apply(function, x, y);
            require_below(e, result, f64::INFINITY)?;
            pop_if(e, code != FSCALE);
            result
        }
        FPREM => remainder(e, x)?,
        _ => trigonometric(e, code, x)?,
    };
    set(e, 0, result);
    Ok(())
}

/// Makes room for the second result of FPTAN or FSINCOS, and returns what belongs on top.
#[inline(always)]
fn trigonometric<E: FloatEmit>(e: &mut E, code: u8, x: E::F) -> Flow<E::F> {
    require_below(e, x, LARGEST_ANGLE)?;
    e.set_field(Field::FpuCondition, E::V::constant(Word, 0));
    let (first, second) = match code {
        FPTAN => (e.apply(Function::Tangent, x, x), e.float(1.0)),
        FSINCOS => e.sine_and_cosine(x),
        _ => return Ok(e.apply(if code == FSIN { Function::Sine } else { Function::Cosine }, x, x)),
    };
    set(e, 0, first);
    make_room(e);
    Ok(second)
}

/// Also puts the quotient's three low bits in C1, C3 and C0.
#[inline(always)]
fn remainder<E: FloatEmit>(e: &mut E, x: E::F) -> Flow<E::F> {
    let y = get(e, 1)?;
    let ratio = e.float_binary(FloatBinary::Div, x, y);
    require_below(e, ratio, LARGEST_WHOLE / 16.0)?;
    let remainder = e.apply(Function::Remainder, x, y);
    require_below(e, remainder, f64::INFINITY)?;
    let multiple = e.float_binary(FloatBinary::Sub, x, remainder);
    let quotient = e.float_binary(FloatBinary::Div, multiple, y);
    let quotient = e.float_unary(FloatUnary::Absolute, quotient);
    let quotient = integer(e, quotient);
    let mut condition = E::V::constant(Word, 0);
    for (position, code) in [(0, C1), (1, C3), (2, C0)] {
        let bit = e.bit(quotient, position);
        let bit = e.unsigned(bit, Word);
        let placed = e.mul(bit, i64::from(code));
        condition = e.or(condition, placed);
    }
    e.set_field(Field::FpuCondition, condition);
    Ok(remainder)
}
