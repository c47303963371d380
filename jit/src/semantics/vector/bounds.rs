//! Making sure that floats are of a size at which an operation raises nothing.
//!
//! Operands are checked, and not results. The bounds of a result follow from theirs, so in compiled code one check
//! serves a whole chain of operations.

use super::emit::VectorEmit;
use crate::{
    semantics::emit::{Abort, Flow},
    vector::{Format, Lanewise, Real},
};

/// Further than any float's exponent.
const BEYOND: i32 = 4000;

/// Each float is zero, or a multiple of 2^`grain` whose magnitude is from 2^`least` to 2^`most`.
///
/// If `most` is above the largest exponent by one, it may be infinite; if by more, a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub(super) grain: i32,
    pub(super) least: i32,
    pub(super) most: i32,
}

impl Bounds {
    pub const UNKNOWN: Self = Self { grain: -BEYOND, least: -BEYOND, most: BEYOND };
    /// What will do for zeros of any format.
    #[cfg(feature = "native")]
    pub const ZERO: Self = Self { grain: 0, least: 0, most: 0 };

    /// With `None` for no limit.
    #[inline(always)]
    pub(super) fn between(format: Format, least: Option<i32>, most: Option<i32>) -> Self {
        let least = least.unwrap_or(-BEYOND);
        Self { grain: least - format.fraction_bits() as i32, least, most: most.unwrap_or(BEYOND) }
    }

    /// The bounds of a result that is not a NaN, if no divisor is zero.
    #[inline(always)]
    pub(super) fn after(op: Real, format: Format, a: Self, b: Self) -> Self {
        let between = |least: i32, most: i32| {
            let is_finite = a.is_finite(format) && b.is_finite(format) && most <= format.bias();
            Self::between(format, Some(least).filter(|&least| least > -format.bias()), is_finite.then_some(most))
        };
        let grain = a.grain.min(b.grain);
        match op {
            Real::Add | Real::Sub => Self { grain, ..between(grain, a.most.max(b.most) + 1) },
            Real::Mul => between(a.least + b.least, a.most + b.most),
            Real::Div => between(a.least - b.most, a.most - b.least),
            Real::SquareRoot => between(b.least.div_euclid(2), b.most.div_euclid(2) + 1),
            Real::Minimum | Real::Maximum => Self { grain, least: a.least.min(b.least), most: a.most.max(b.most) },
        }
    }

    #[inline(always)]
    pub(super) fn is_finite(self, format: Format) -> bool {
        self.most <= format.bias()
    }

    /// Whether there is no denormal.
    #[inline(always)]
    pub(super) fn is_normal(self, format: Format) -> bool {
        self.least > -format.bias()
    }
}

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
