//! The functions on doubles that both engines call.
//!
//! They use nothing but IEEE addition, multiplication and division, so they give the same bits on every host, and each
//! is within one unit in the last place. For an operand that it is not made for, a function gives a NaN, which sends
//! the instruction to the exact FPU.

mod logarithm;
mod pair;
#[cfg(test)]
mod tests;
mod trigonometry;

use self::pair::Pair;
pub(crate) use self::trigonometry::{LARGEST_ANGLE, sine_and_cosine};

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
            Self::Sine => trigonometry::sine,
            Self::Cosine => trigonometry::cosine,
            Self::Tangent => trigonometry::tangent,
            Self::Angle => trigonometry::angle,
            Self::PowerOfTwoLessOne => logarithm::power_of_two_less_one,
            Self::ScaledLogarithm => logarithm::scaled_logarithm,
            Self::Scale => scale,
            Self::Remainder => remainder,
        }
    }
}

/// The whole number nearest to a small `x`, as a double and as an integer.
#[inline(always)]
const fn nearest(x: f64) -> (f64, i32) {
    const ALIGNER: f64 = (3_u64 << 51) as f64;
    let aligned = x + ALIGNER;
    (aligned - ALIGNER, aligned.to_bits() as i32)
}

/// The first 26 bits. The product of two such numbers is exact, and so is that of one with the rest of another.
#[inline(always)]
const fn head(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & u64::MAX << 27)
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
