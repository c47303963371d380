//! The functions as the fast form calls them, on doubles.
//!
//! For an operand that it is not made for, a function gives a NaN, which sends the instruction to the exact FPU.

use super::{Angle, LARGE_ANGLE_EXPONENT, Pair, angle_of_point, logarithm};

/// The chip declines an angle of this size.
pub(crate) const LARGEST_ANGLE: f64 = (1_u64 << 63) as f64;
/// Operands between this and its reciprocal can be multiplied in pieces with no piece out of range.
const SMALLEST: f64 = 1e-140;

/// Each takes ST(0) and ST(1), though some use only the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Sine,
    Cosine,
    Tangent,
    Angle,
    PowerOfTwoLessOne,
    ScaledLogarithm,
    Scale,
    Remainder,
}

impl Function {
    #[cfg(feature = "native")]
    pub const ALL: [Self; 8] = {
        use Function::*;
        [Sine, Cosine, Tangent, Angle, PowerOfTwoLessOne, ScaledLogarithm, Scale, Remainder]
    };

    #[inline(always)]
    pub const fn pointer(self) -> extern "C" fn(f64, f64) -> f64 {
        match self {
            Self::Sine => sine,
            Self::Cosine => cosine,
            Self::Tangent => tangent,
            Self::Angle => angle,
            Self::PowerOfTwoLessOne => power_of_two_less_one,
            Self::ScaledLogarithm => scaled_logarithm,
            Self::Scale => scale,
            Self::Remainder => remainder,
        }
    }
}

#[inline(always)]
fn reduced(angle: f64) -> Angle {
    if angle.abs() < f64::from(1 << LARGE_ANGLE_EXPONENT) {
        return Angle::small(Pair::of(angle));
    }
    let exponent = (angle.abs().to_bits() >> 52) as i32 - (f64::MAX_EXP - 1);
    Angle::large(angle < 0.0, exponent, angle.to_bits() << 11 | 1 << 63)
}

extern "C" fn sine(x: f64, _: f64) -> f64 {
    sine_and_cosine(x).0
}

extern "C" fn cosine(x: f64, _: f64) -> f64 {
    sine_and_cosine(x).1
}

#[inline(always)]
pub(crate) fn sine_and_cosine(x: f64) -> (f64, f64) {
    let angle = reduced(x);
    (if x == 0.0 { x } else { angle.sine().rounded() }, angle.cosine().rounded())
}

extern "C" fn tangent(x: f64, _: f64) -> f64 {
    if x.abs() < SMALLEST { x } else { reduced(x).tangent().rounded() }
}

/// The angle of the point (x, y).
extern "C" fn angle(x: f64, y: f64) -> f64 {
    // Magnitudes are in the order of their bits, with NaNs last.
    let (across, up) = (x.abs().to_bits(), y.abs().to_bits());
    let (smaller, larger) = (f64::from_bits(across.min(up)), f64::from_bits(across.max(up)));
    if !(SMALLEST..1.0 / SMALLEST).contains(&larger) || smaller < SMALLEST && smaller != 0.0 {
        return f64::NAN;
    }
    angle_of_point(Pair::of(smaller), Pair::of(larger), x.is_sign_negative(), up > across).rounded().copysign(y)
}

/// For x from -1 to 1.
extern "C" fn power_of_two_less_one(x: f64, _: f64) -> f64 {
    if x.abs() < SMALLEST {
        return if x == 0.0 { x } else { f64::NAN };
    }
    super::power_of_two_less_one(Pair::of(x)).rounded()
}

/// `y * log2(x)`.
extern "C" fn scaled_logarithm(x: f64, y: f64) -> f64 {
    if !(SMALLEST..1.0 / SMALLEST).contains(&x) || y.abs() < SMALLEST && y != 0.0 {
        return f64::NAN;
    }
    let product = Pair::of(y).short().short_times(logarithm(Pair::of(x), 0).short());
    if product.high == 0.0 { product.high } else { product.rounded() }
}

extern "C" fn scale(x: f64, y: f64) -> f64 {
    const BIAS: i64 = f64::MAX_EXP as i64 - 1;
    if y.abs() < BIAS as f64 { x * f64::from_bits(((y as i64 + BIAS) as u64) << 52) } else { f64::NAN }
}

/// For quotients that a double holds exactly. Several times quicker than `%`, which shifts and subtracts.
extern "C" fn remainder(x: f64, y: f64) -> f64 {
    let (dividend, divisor) = (x.abs(), y.abs());
    if divisor < SMALLEST {
        return f64::NAN;
    }
    let multiple = Pair::product((dividend / divisor) as i64 as f64, divisor);
    let rest = dividend - multiple.high - multiple.low;
    // The division may have rounded up to the next whole number.
    (if rest < 0.0 { rest + divisor } else { rest }).copysign(x)
}
