//! The register stack, in the forms whose shape knows it.

use super::emit::FloatEmit;

/// Whether the shape knows the stack, ST(i) is in use for each bit i of `used`, and `pushes` would not overflow.
#[inline(always)]
pub(super) fn ready<E: FloatEmit>(e: &E, used: u8, pushes: bool) -> bool {
    let shape = e.shape();
    shape.has_stack() && shape.occupied() & (used | u8::from(pushes) << 7) == used && !(pushes && used & 0x80 != 0)
}

/// Moves the top down, to a register that must then be filled.
#[inline(always)]
pub(super) fn make_room<E: FloatEmit>(e: &mut E) {
    e.set_shape(e.shape().rotated(7));
}

#[inline(always)]
pub(super) fn pop_if<E: FloatEmit>(e: &mut E, pops: bool) {
    if pops {
        e.set_shape(e.shape().freed(0).rotated(1));
    }
}

/// Moves the top down, to a register that is now in use.
#[inline(always)]
pub(super) fn push<E: FloatEmit>(e: &mut E) {
    e.set_shape(e.shape().rotated(7).filled(0));
}
