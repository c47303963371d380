//! Rounding, and the exception flags that go with it.
//!
//! Every operation computes its result in 128 bits, with the lowest bit set if anything below was lost, and rounds
//! once, here.

use super::float::{BIAS, F80, Finite, INTEGER_BIT, SPECIAL_EXPONENT};
use crate::x87::words::{
    C1, DENORMAL, INEXACT, INVALID, OVERFLOW, PRECISION, PRECISION_24, PRECISION_53, ROUND_DOWN, ROUND_TO_NEAREST,
    ROUND_TO_ZERO, ROUND_UP, ROUNDING, UNDERFLOW, ZERO_DIVIDE,
};

/// Condition code C1, in its meaning of "the result was rounded away from zero".
const ROUNDED_UP: u16 = C1;
/// What an unmasked overflow takes from a register's exponent, and an unmasked underflow adds.
const WRAP: i32 = 3 << 13;

const HALF: u64 = 1 << 63;

/// A result before rounding: `significand * 2^(exponent - 127)`, with the significand's top bit set.
#[derive(Clone, Copy)]
pub(super) struct Unrounded {
    pub negative: bool,
    pub exponent: i32,
    pub significand: u128,
}

impl Unrounded {
    /// The value `significand * 2^(exponent - 127)`, for any significand. Zero stays zero.
    #[inline(always)]
    pub const fn normalized(negative: bool, exponent: i32, significand: u128) -> Self {
        let shift = significand.leading_zeros();
        Self { negative, exponent: exponent - shift as i32, significand: significand.wrapping_shl(shift) }
    }

    #[inline(always)]
    pub fn product(a: Finite, b: Finite) -> Self {
        let product = u128::from(a.significand) * u128::from(b.significand);
        let carry = (product >> 127) as i32;
        let significand = std::hint::select_unpredictable(carry == 0, product << 1, product);
        Self { negative: a.negative != b.negative, exponent: a.exponent + b.exponent + carry, significand }
    }
}

impl From<Finite> for Unrounded {
    #[inline(always)]
    fn from(value: Finite) -> Self {
        Self { negative: value.negative, exponent: value.exponent, significand: u128::from(value.significand) << 64 }
    }
}

/// Shifts right, setting the lowest bit if any bit was lost.
#[inline(always)]
pub(super) fn shift_sticky(value: u128, count: u32) -> u128 {
    if count >= u128::BITS {
        return u128::from(value != 0);
    }
    let kept = value >> count;
    kept | u128::from(kept << count != value)
}

/// The arithmetic unit for the length of one instruction: how it rounds, and the status bits that it has raised.
pub(crate) struct Alu {
    control: u16,
    pub raised: u16,
}

impl Alu {
    #[inline(always)]
    pub fn new(control: u16) -> Self {
        Self { control, raised: 0 }
    }

    /// Rounds toward zero from here on, as FISTTP does.
    pub fn truncate(&mut self) {
        self.control |= ROUND_TO_ZERO;
    }

    /// The masked response to an invalid operation.
    pub fn invalid(&mut self) -> F80 {
        self.raised |= INVALID;
        F80::INDEFINITE
    }

    /// The masked response to a division by zero, which outranks a denormal operand.
    pub fn pole(&mut self, negative: bool) -> F80 {
        self.raised = self.raised & !DENORMAL | ZERO_DIVIDE;
        F80::infinity(negative)
    }

    /// The zero that a sum of opposites gives.
    pub fn cancelled(&self) -> F80 {
        F80::zero(self.control & ROUNDING == ROUND_DOWN)
    }

    /// Rounds to the precision that the control word selects, as the four basic operations and FSQRT do.
    #[inline(always)]
    pub(super) fn round(&mut self, value: Unrounded) -> F80 {
        match self.control & PRECISION {
            PRECISION_24 => self.round_register(value, 24),
            PRECISION_53 => self.round_register(value, 53),
            _ => self.round_extended(value),
        }
    }

    /// Rounds to 64 bits, whatever the precision control.
    #[inline(always)]
    pub(super) fn round_extended(&mut self, value: Unrounded) -> F80 {
        let exponent = value.exponent + BIAS;
        let (high, low) = ((value.significand >> 64) as u64, value.significand as u64);
        if !(1..SPECIAL_EXPONENT).contains(&exponent) || high == u64::MAX {
            return self.round_register(value, 64);
        }
        F80::new(value.negative, exponent, high + u64::from(self.increment(value.negative, high, low)))
    }

    #[inline(never)]
    fn round_register(&mut self, value: Unrounded, precision: u32) -> F80 {
        let earlier = self.raised;
        let (exponent, significand) = self.round_to_format(value, precision, BIAS);
        let unmasked = self.raised & !self.control & (OVERFLOW | UNDERFLOW);
        if unmasked == 0 {
            return F80::new(value.negative, exponent, significand);
        }
        // The handler is given all the digits, with an exponent that has been brought into range.
        self.raised = earlier | unmasked;
        let (shift, beyond) = if unmasked == OVERFLOW {
            (-WRAP, F80::infinity(value.negative))
        } else {
            (WRAP, F80::zero(value.negative))
        };
        let mut alu = Self::new(self.control);
        let (exponent, significand) = alu.round_to_format(value.scaled(shift), precision, BIAS);
        if alu.raised & unmasked != 0 {
            self.raised |= INEXACT | if unmasked == OVERFLOW { ROUNDED_UP } else { 0 };
            return beyond;
        }
        self.raised |= alu.raised;
        F80::new(value.negative, exponent, significand)
    }

    /// Rounds into the format that has this precision and exponent bias. Gives the biased exponent, and the
    /// significand with its integer bit at the top.
    #[inline(always)]
    pub(super) fn round_to_format(&mut self, value: Unrounded, precision: u32, bias: i32) -> (i32, u64) {
        let unused = 64 - precision;
        let largest = u64::MAX >> unused;
        let mut exponent = value.exponent + bias;
        let aligned = shift_sticky(value.significand, unused);
        let (high, low) = ((aligned >> 64) as u64, aligned as u64);
        if exponent < 1 {
            // A result is tiny if it would still be below the smallest normal after rounding at full precision.
            let tiny = exponent < 0 || high != largest || !self.rounds_away(value.negative, high, low);
            let aligned = shift_sticky(aligned, (1 - exponent) as u32);
            let (high, low) = ((aligned >> 64) as u64, aligned as u64);
            if tiny && (low != 0 || self.control & UNDERFLOW == 0) {
                self.raised |= UNDERFLOW;
            }
            let significand = (high + u64::from(self.increment(value.negative, high, low))) << unused;
            return ((significand >> 63) as i32, significand);
        }
        let mut significand = high.wrapping_add(self.increment(value.negative, high, low).into()) << unused;
        if significand == 0 {
            significand = INTEGER_BIT;
            exponent += 1;
        }
        if exponent <= 2 * bias {
            return (exponent, significand);
        }
        self.raised = self.raised & !ROUNDED_UP | OVERFLOW;
        if self.increment(value.negative, 1, u64::MAX) {
            (2 * bias + 1, INTEGER_BIT)
        } else {
            (2 * bias, largest << unused)
        }
    }

    /// The magnitude of a value below 2^64, rounded to an integer.
    #[inline(always)]
    pub(super) fn round_to_magnitude(&mut self, value: Finite) -> u64 {
        let aligned = shift_sticky(u128::from(value.significand) << 64, (63 - value.exponent) as u32);
        let whole = (aligned >> 64) as u64;
        whole + u64::from(self.increment(value.negative, whole, aligned as u64))
    }

    /// Whether `kept`, followed by the fraction `lost`, rounds to the next magnitude. Raises what that implies.
    #[inline(always)]
    fn increment(&mut self, negative: bool, kept: u64, lost: u64) -> bool {
        let away = self.rounds_away(negative, kept, lost);
        self.raised |= (u16::from(lost != 0) * INEXACT) | (u16::from(away) * ROUNDED_UP);
        away
    }

    #[inline(always)]
    fn rounds_away(&self, negative: bool, kept: u64, lost: u64) -> bool {
        let mode = self.control & ROUNDING;
        if mode == ROUND_TO_NEAREST {
            lost > HALF - (kept & 1)
        } else {
            lost != 0 && mode == if negative { ROUND_DOWN } else { ROUND_UP }
        }
    }
}
