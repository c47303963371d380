//! Making sure that floats are of a size at which an operation raises nothing.
//!
//! Operands are checked, and not results. The bounds of a result follow from theirs, so in compiled code one check
//! serves a whole chain of operations.

use super::{bounds::Bounds, emit::VectorEmit};
use crate::{
    semantics::emit::{Abort, Flow},
    vector::{Format, Lanewise},
};

/// Declines the instruction if any of the format's lanes has its top bit set.
#[inline(always)]
pub(super) fn decline_any<E: VectorEmit>(e: &mut E, format: Format, lanes: E::W) -> Flow {
    let signs = e.signs(format.width, lanes);
    let signs = if format == Format::packed(format.width) { signs } else { e.and(signs, (1_i64 << format.count) - 1) };
    e.abort_if(signs, Abort::Declined)
}

#[inline(always)]
pub(super) fn magnitude<E: VectorEmit>(e: &mut E, format: Format, a: E::W) -> E::W {
    e.with_each(Lanewise::And, format.width, a, format.sign() - 1)
}

/// Declines the instruction unless `a` is within `window`, and gives it back with that known.
#[inline(always)]
pub(super) fn confine<E: VectorEmit>(e: &mut E, format: Format, a: E::W, window: Bounds) -> Flow<E::W> {
    let (known, width) = (e.bounds(a, format), format.width);
    let (may_be_small, may_be_large) = (known.least < window.least, known.most > window.most);
    if !may_be_small && !may_be_large {
        return Ok(a);
    }
    // Doubling drops the sign, and leaves magnitudes in the order of their bits. An offset then brings the window's
    // start to the most negative integer, so that one comparison sees to both of its ends.
    let first = if may_be_small { 2 * format.power(window.least) } else { 0 };
    let last = if may_be_large { 2 * format.power(window.most) } else { width.mask() };
    let (doubled, offset) = (e.lanewise(Lanewise::Add, width, a, a), format.sign().wrapping_sub(first));
    let moved = e.with_each(Lanewise::Add, width, doubled, offset);
    let mut outside = e.with_each(Lanewise::Greater, width, moved, last.wrapping_add(offset));
    if may_be_small {
        let is_zero = e.with_each(Lanewise::Equal, width, doubled, 0);
        outside = e.lanewise(Lanewise::AndNot, width, is_zero, outside);
    }
    decline_any(e, format, outside)?;
    let (grain, least) = (known.grain.max(window.grain), known.least.max(window.least));
    Ok(e.bounded(a, format, Bounds { grain, least, most: known.most.min(window.most) }))
}
