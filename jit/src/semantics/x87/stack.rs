//! The register stack, and the checks that every fast x87 instruction shares.

use super::emit::{FloatEmit, FloatRelation, FloatUnary};
use crate::{
    Width,
    semantics::emit::{Abort, Field, Flow},
};

/// Whether the FPU is in its fast form, ST(i) is in use for each bit i of `used`, and `pushes` would not overflow.
#[inline(always)]
pub(super) fn ready<E: FloatEmit>(e: &E, used: u8, pushes: bool) -> bool {
    let shape = e.shape();
    shape.is_fast() && shape.occupied() & (used | u8::from(pushes) << 7) == used && !(pushes && used & 0x80 != 0)
}

#[inline(always)]
pub(super) fn get<E: FloatEmit>(e: &mut E, index: u8) -> E::F {
    e.float_register(e.shape().physical(index))
}

#[inline(always)]
pub(super) fn set<E: FloatEmit>(e: &mut E, index: u8, value: E::F) {
    e.set_float_register(e.shape().physical(index), value);
}

#[inline(always)]
pub(super) fn push<E: FloatEmit>(e: &mut E, value: E::F) {
    e.set_shape(e.shape().rotated(7).filled(0));
    set(e, 0, value);
}

#[inline(always)]
pub(super) fn pop_if<E: FloatEmit>(e: &mut E, pops: bool) {
    if pops {
        e.set_shape(e.shape().freed(0).rotated(1));
    }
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

/// Sets the invalid-operation flag if `test` holds.
#[inline(always)]
pub(super) fn note_invalid<E: FloatEmit>(e: &mut E, test: E::V) {
    let (old, new) = (e.field(Field::FpuExceptions), e.unsigned(test, Width::Word));
    let both = e.or(old, new);
    e.set_field(Field::FpuExceptions, both);
}
