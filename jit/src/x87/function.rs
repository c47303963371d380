//! The functions on doubles that both engines call.

use std::f64::consts::LN_2;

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
    /// Beyond this, the x87's 66-bit value of pi shows in a double's last digits.
    pub const LARGEST_ANGLE: f64 = (1 << 20) as f64;

    #[inline(always)]
    pub fn pointer(self) -> extern "C" fn(f64, f64) -> f64 {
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

extern "C" fn sine(x: f64, _: f64) -> f64 {
    x.sin()
}

extern "C" fn cosine(x: f64, _: f64) -> f64 {
    x.cos()
}

extern "C" fn tangent(x: f64, _: f64) -> f64 {
    x.tan()
}

extern "C" fn angle(x: f64, y: f64) -> f64 {
    y.atan2(x)
}

extern "C" fn power_of_two_less_one(x: f64, _: f64) -> f64 {
    (x * LN_2).exp_m1()
}

extern "C" fn scaled_logarithm(x: f64, y: f64) -> f64 {
    y * x.log2()
}

/// Gives a NaN, which sends the instruction to the exact FPU, for a power that a double cannot hold.
extern "C" fn scale(x: f64, y: f64) -> f64 {
    const BIAS: i64 = f64::MAX_EXP as i64 - 1;
    if y.abs() < BIAS as f64 { x * f64::from_bits(((y as i64 + BIAS) as u64) << 52) } else { f64::NAN }
}

/// For quotients that a double holds exactly. Several times quicker than `%`, which shifts and subtracts.
extern "C" fn remainder(x: f64, y: f64) -> f64 {
    let (dividend, divisor) = (x.abs(), y.abs());
    let quotient = (dividend / divisor) as i64 as f64;
    let rest = (-quotient).mul_add(divisor, dividend);
    // The division may have rounded up to the next whole number.
    (if rest < 0.0 { (1.0 - quotient).mul_add(divisor, dividend) } else { rest }).copysign(x)
}
