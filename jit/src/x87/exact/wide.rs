//! Working precision for the transcendental functions: 128-bit floating and fixed point, and short series.
//!
//! Each function looks up the multiple of 1/64 below its argument in a table and covers the rest with a series.
//! All but the series' first term is below 2^-7 of the result, so 64 bits are enough for those terms, and the whole
//! is good to about 2^-69: the rounded result is within 0.55 units in the last place.

use super::float::F80;
use super::round::{Alu, Unrounded};

/// A number in [0, 2) with 127 bits after the point.
pub(super) type Fixed = u128;
pub(super) const FIXED_ONE: Fixed = 1 << 127;

/// Tables have an entry for each multiple of `2^-STEP_BITS`.
pub(super) const STEP_BITS: u32 = 6;
pub(super) const STEPS: usize = 1 << STEP_BITS;

const fn constant(exponent: i32, significand: u128) -> Unrounded {
    Unrounded { negative: false, exponent, significand }
}

pub(super) const ONE: Unrounded = constant(0, FIXED_ONE);
pub(super) const PI: Unrounded = constant(1, 0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1);
pub(super) const LN_2: Unrounded = constant(-1, 0xB172_17F7_D1CF_79AB_C9E3_B398_03F2_F6AF);
pub(super) const LOG2_E: Unrounded = constant(0, 0xB8AA_3B29_5C17_F0BB_BE87_FED0_691D_3E88);
pub(super) const LOG2_10: Unrounded = constant(1, 0xD49A_784B_CD1B_8AFE_492B_F6FF_4DAF_DB4C);
pub(super) const LOG10_2: Unrounded = constant(-2, 0x9A20_9A84_FBCF_F798_8F89_59AC_0B7C_9178);

/// The top half of a 256-bit product, short by at most 2.
#[inline(always)]
const fn high_product(a: u128, b: u128) -> u128 {
    let (a_high, a_low, b_high, b_low) = (a >> 64, a as u64 as u128, b >> 64, b as u64 as u128);
    a_high * b_high + ((a_high * b_low) >> 64) + ((a_low * b_high) >> 64)
}

#[inline(always)]
pub(super) const fn fixed_product(a: Fixed, b: Fixed) -> Fixed {
    high_product(a, b) << 1
}

/// Splits a value into its table index and the rest, which is below one step.
#[inline(always)]
pub(super) fn split_step(value: Fixed) -> (usize, Fixed) {
    ((value >> (127 - STEP_BITS)) as usize, value & ((FIXED_ONE >> STEP_BITS) - 1))
}

/// The coefficients `1 / divisors[n]` of a power series that has no constant term.
pub(super) struct Series<const TERMS: usize> {
    coefficients: [u64; TERMS],
    alternating: bool,
}

impl<const TERMS: usize> Series<TERMS> {
    pub const fn new(divisors: [u64; TERMS], alternating: bool) -> Self {
        let mut coefficients = [0; TERMS];
        let mut term = 0;
        while term < TERMS {
            coefficients[term] = ((1 << 64) / divisors[term] as u128) as u64;
            term += 1;
        }
        Self { coefficients, alternating }
    }

    /// The sum at an `x` below one step. It is never quite zero, so that directed rounding sees its side.
    #[inline(always)]
    pub fn at(&self, x: Fixed) -> Fixed {
        let scaled = u128::from((x >> (63 - STEP_BITS)) as u64);
        let sum = self.coefficients.iter().rev().fold(0, |sum, &coefficient| {
            let rest = ((scaled * u128::from(sum)) >> (64 + STEP_BITS)) as u64;
            if self.alternating { coefficient - rest } else { coefficient + rest }
        });
        ((scaled * u128::from(sum)) >> (1 + STEP_BITS)) + 8
    }
}

/// Arithmetic to about 124 bits. Here a significand may also be zero, except in a divisor.
impl Unrounded {
    #[inline(always)]
    pub const fn from_fixed(value: Fixed) -> Self {
        Self::normalized(false, 0, value)
    }

    /// The magnitude, which must be below 2.
    #[inline(always)]
    pub const fn to_fixed(self) -> Fixed {
        if self.exponent > -128 { self.significand >> -self.exponent } else { 0 }
    }

    #[inline(always)]
    pub fn negated_if(self, negate: bool) -> Self {
        Self { negative: self.negative != negate, ..self }
    }

    #[inline(always)]
    pub fn scaled(self, power_of_two: i32) -> Self {
        Self { exponent: self.exponent + power_of_two, ..self }
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let product = high_product(self.significand, other.significand);
        Self::normalized(self.negative != other.negative, self.exponent + other.exponent + 1, product)
    }

    /// Two steps of long division, each by the divisor's top half.
    #[inline(always)]
    pub fn over(self, divisor: Self) -> Self {
        let (high, low) = (divisor.significand >> 64, u128::from(divisor.significand as u64));
        let dividend = self.significand >> 1;
        let first = dividend / high;
        let remainder = ((dividend - first * high) << 62) as i128 - ((first * low) >> 2) as i128;
        let quotient = (first << 64).wrapping_add_signed((remainder / high as i128) << 2);
        Self::normalized(self.negative != divisor.negative, self.exponent - divisor.exponent, quotient)
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let size = |value: Self| (value.significand != 0, value.exponent, value.significand);
        let (large, small) = if size(self) >= size(other) { (self, other) } else { (other, self) };
        let addend = small.significand.checked_shr((large.exponent - small.exponent + 1) as u32).unwrap_or(0);
        let half = large.significand >> 1;
        let total = if self.negative == other.negative { half + addend } else { half - addend };
        Self::normalized(large.negative, large.exponent + 1, total)
    }
}

impl Alu {
    /// Rounds the value of a transcendental function, which counts as inexact even if its low bits are all zero.
    #[inline(always)]
    pub(super) fn approximate(&mut self, value: Unrounded) -> F80 {
        self.round_extended(Unrounded { significand: value.significand | 1, ..value })
    }
}
