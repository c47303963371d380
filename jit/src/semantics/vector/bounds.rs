//! What is known of the size of a vector's floats.

use crate::vector::{Format, Real};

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
