//! The fast form's registers, and the checks that its instructions share.

use super::emit::{FloatEmit, FloatRelation, FloatUnary};
use crate::{
    Width,
    semantics::emit::{Abort, Field, Flow},
    x87::words::INVALID,
};

/// What a register holds. FILD leaves a quadword as it is, so that FISTP can store all of its bits again.
#[derive(Clone, Copy)]
pub(super) struct Contents<F> {
    pub bits: F,
    pub is_integer: bool,
}

#[inline(always)]
pub(super) fn contents<E: FloatEmit>(e: &mut E, index: u8) -> Contents<E::F> {
    let shape = e.shape();
    Contents { bits: e.float_register(shape.physical(index)), is_integer: shape.holds_integer(index) }
}

#[inline(always)]
pub(super) fn fill<E: FloatEmit>(e: &mut E, index: u8, contents: Contents<E::F>) {
    let shape = e.shape();
    e.set_float_register(shape.physical(index), contents.bits);
    e.set_shape(shape.filled(index).with_integer(index, contents.is_integer));
}

/// The value of ST(`index`), unless it is an integer that is too long for a double.
#[inline(always)]
pub(super) fn get<E: FloatEmit>(e: &mut E, index: u8) -> Flow<E::F> {
    let Contents { bits, is_integer } = contents(e, index);
    if !is_integer {
        return Ok(bits);
    }
    let integer = e.bits_of_float(bits, Width::Qword);
    let value = e.float_of_signed(integer);
    require_below(e, value, (1_u64 << f64::MANTISSA_DIGITS) as f64)?;
    Ok(value)
}

#[inline(always)]
pub(super) fn set<E: FloatEmit>(e: &mut E, index: u8, value: E::F) {
    fill(e, index, Contents { bits: value, is_integer: false });
}

/// Whether the magnitude of `a` is `limit` or more, or `a` is a NaN.
#[inline(always)]
pub(super) fn reaches<E: FloatEmit>(e: &mut E, a: E::F, limit: f64) -> E::V {
    let (magnitude, limit) = (e.float_unary(FloatUnary::Absolute, a), e.float(limit));
    e.float_compare(FloatRelation::NotLess, magnitude, limit)
}

/// Leaves the instruction to the exact FPU if `a` [`reaches`] `limit`.
#[inline(always)]
pub(super) fn require_below<E: FloatEmit>(e: &mut E, a: E::F, limit: f64) -> Flow {
    let outside = reaches(e, a, limit);
    e.abort_if(outside, Abort::Declined)
}

/// Leaves the instruction to the exact FPU if the magnitude of `a`, which may be a NaN, is above `limit`.
#[inline(always)]
pub(super) fn refuse_above<E: FloatEmit>(e: &mut E, a: E::F, limit: f64) -> Flow {
    let (magnitude, limit) = (e.float_unary(FloatUnary::Absolute, a), e.float(limit));
    let is_above = e.float_compare(FloatRelation::Less, limit, magnitude);
    e.abort_if(is_above, Abort::Declined)
}

/// If `test` holds, the operation is invalid. That is left to the exact FPU unless it is masked and already flagged.
#[inline(always)]
pub(super) fn invalid_if<E: FloatEmit>(e: &mut E, test: E::V) -> Flow {
    let (flags, masks) = (e.field(Field::FpuExceptions), e.field(Field::FpuControl));
    let both = e.and(flags, masks);
    let is_old = e.bit(both, i64::from(INVALID.ilog2()));
    let is_news = e.below(is_old, test);
    e.abort_if(is_news, Abort::Declined)
}
