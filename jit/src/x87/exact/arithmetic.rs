//! The operations whose results are defined to the bit.
//!
//! Exceptions rank as in the manual: an unsupported encoding, a NaN, an invalid operation or a division by zero, a
//! denormal operand, and last what rounding raises. The four basic operations skip all that for normal operands.

use std::cmp::Ordering;

use super::float::{BIAS, Class, F80, Finite};
use super::round::{Alu, Unrounded, shift_sticky};
use crate::x87::words::{C0, C1, C2, C3, DENORMAL, INVALID};

/// Which NaNs make a comparison an invalid operation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    /// Any NaN does: FCOM, FICOM, FTST and FCOMI.
    Ordered,
    /// Only a signalling NaN does: FUCOM and FUCOMI.
    Unordered,
}

/// How FPREM or FPREM1 ended.
pub(crate) enum Reduction {
    /// The remainder is final, and this is the quotient, or its low bits.
    Complete(u64),
    /// The exponents were 64 or more apart, and the program has to go round again.
    Partial,
    /// The result is a NaN.
    Failed,
}

impl Reduction {
    /// The condition codes that it leaves, in place of those in `status`.
    #[inline(always)]
    pub fn codes(self, status: u16) -> u16 {
        match self {
            Self::Complete(quotient) => {
                let code = |bit: u64, code: u16| if quotient & bit != 0 { code } else { 0 };
                code(4, C0) | code(2, C3) | code(1, C1)
            }
            Self::Partial => C2,
            Self::Failed => status & (C0 | C1 | C3),
        }
    }
}

impl Alu {
    /// Gives the result if either operand is not a number. Otherwise notes denormal operands and runs `operation`,
    /// which gives `None` for an invalid operation.
    #[inline(always)]
    pub(super) fn binary(
        &mut self,
        a: F80,
        b: F80,
        operation: impl FnOnce(&mut Self, Class, Class) -> Option<F80>,
    ) -> F80 {
        let mut classes = (Class::Normal, Class::Normal);
        if !(a.is_normal() && b.is_normal()) {
            if !(a.is_number() && b.is_number()) {
                return self.propagate(a, b);
            }
            classes = (a.class(), b.class());
            if classes.0 == Class::Denormal || classes.1 == Class::Denormal {
                self.raised |= DENORMAL;
            }
        }
        operation(self, classes.0, classes.1).unwrap_or_else(|| {
            self.raised &= !DENORMAL;
            self.invalid()
        })
    }

    /// The result of any operation on two values of which one is not a number.
    #[cold]
    fn propagate(&mut self, a: F80, b: F80) -> F80 {
        let nan = match (a.class(), b.class()) {
            (Class::Unsupported, _) | (_, Class::Unsupported) => return self.invalid(),
            // Of two NaNs the larger significand wins, and of equal ones the positive.
            (Class::Nan, Class::Nan) if (a.significand, !a.is_negative()) > (b.significand, !b.is_negative()) => a,
            (_, Class::Nan) => b,
            _ => a,
        };
        if a.is_signalling() || b.is_signalling() {
            self.raised |= INVALID;
        }
        nan.quieted()
    }

    /// As [`Self::binary`], for one operand.
    #[inline(always)]
    pub(super) fn unary(&mut self, a: F80, operation: impl FnOnce(&mut Self, Class) -> Option<F80>) -> F80 {
        self.binary(a, a, |alu, class, _| operation(alu, class))
    }

    /// The operation that the middle of ModRM names. It orders ST(0) and the other operand, whichever of them is the
    /// target: hence the manual's swap of FSUB with FSUBR, and FDIV with FDIVR, between D8 and DC.
    #[inline(always)]
    pub fn operate<const FIELD: u8>(&mut self, top: F80, other: F80) -> F80 {
        match FIELD {
            0 => self.add(top, other),
            1 => self.multiply(top, other),
            4 => self.subtract(top, other),
            5 => self.subtract(other, top),
            6 => self.divide(top, other),
            _ => self.divide(other, top),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, a: F80, b: F80) -> F80 {
        if a.is_normal() && b.is_normal() { self.sum(a.normal(), b.normal()) } else { self.add_special(a, b, false) }
    }

    #[inline(always)]
    pub fn subtract(&mut self, a: F80, b: F80) -> F80 {
        if a.is_normal() && b.is_normal() {
            self.sum(a.normal(), b.negated().normal())
        } else {
            self.add_special(a, b, true)
        }
    }

    #[inline(never)]
    fn add_special(&mut self, a: F80, b: F80, subtract: bool) -> F80 {
        self.binary(a, b, |alu, class_a, class_b| {
            let b = if subtract { b.negated() } else { b };
            let opposed = a.is_negative() != b.is_negative();
            Some(match (class_a, class_b) {
                (Class::Infinity, Class::Infinity) if opposed => return None,
                (Class::Zero, Class::Zero) if opposed => alu.cancelled(),
                (Class::Infinity, _) | (Class::Zero, Class::Zero) => a,
                (_, Class::Infinity) => b,
                (_, Class::Zero) => alu.round(a.finite().into()),
                (Class::Zero, _) => alu.round(b.finite().into()),
                _ => alu.sum(a.finite(), b.finite()),
            })
        })
    }

    #[inline(always)]
    fn sum(&mut self, a: Finite, b: Finite) -> F80 {
        let (large, small) = if (a.exponent, a.significand) >= (b.exponent, b.significand) { (a, b) } else { (b, a) };
        let distance = (large.exponent - small.exponent) as u32;
        let addend = u128::from(small.significand) << 63;
        let addend = if distance < 64 { addend >> distance } else { shift_sticky(addend, distance) };
        let addend = if a.negative == b.negative { addend } else { addend.wrapping_neg() };
        let total = (u128::from(large.significand) << 63).wrapping_add(addend);
        if total == 0 {
            return self.cancelled();
        }
        self.round(Unrounded::normalized(large.negative, large.exponent + 1, total))
    }

    #[inline(always)]
    pub fn multiply(&mut self, a: F80, b: F80) -> F80 {
        if a.is_normal() && b.is_normal() {
            self.round(Unrounded::product(a.normal(), b.normal()))
        } else {
            self.multiply_special(a, b)
        }
    }

    #[inline(never)]
    fn multiply_special(&mut self, a: F80, b: F80) -> F80 {
        let negative = a.is_negative() != b.is_negative();
        self.binary(a, b, |alu, class_a, class_b| match (class_a, class_b) {
            (Class::Infinity, Class::Zero) | (Class::Zero, Class::Infinity) => None,
            (Class::Infinity, _) | (_, Class::Infinity) => Some(F80::infinity(negative)),
            (Class::Zero, _) | (_, Class::Zero) => Some(F80::zero(negative)),
            _ => Some(alu.round(Unrounded::product(a.finite(), b.finite()))),
        })
    }

    #[inline(always)]
    pub fn divide(&mut self, a: F80, b: F80) -> F80 {
        if a.is_normal() && b.is_normal() { self.quotient(a.normal(), b.normal()) } else { self.divide_special(a, b) }
    }

    #[inline(never)]
    fn divide_special(&mut self, a: F80, b: F80) -> F80 {
        let negative = a.is_negative() != b.is_negative();
        self.binary(a, b, |alu, class_a, class_b| match (class_a, class_b) {
            (Class::Infinity, Class::Infinity) | (Class::Zero, Class::Zero) => None,
            (Class::Infinity, _) => Some(F80::infinity(negative)),
            (_, Class::Infinity) | (Class::Zero, _) => Some(F80::zero(negative)),
            (_, Class::Zero) => Some(alu.pole(negative)),
            _ => Some(alu.quotient(a.finite(), b.finite())),
        })
    }

    #[inline(always)]
    fn quotient(&mut self, a: Finite, b: Finite) -> F80 {
        let below_one = a.significand < b.significand;
        let dividend = u128::from(a.significand) << (63 + u32::from(below_one));
        let whole = narrow_quotient(dividend, b.significand);
        let remainder = (dividend as u64).wrapping_sub(whole.wrapping_mul(b.significand));
        self.round(Unrounded {
            negative: a.negative != b.negative,
            exponent: a.exponent - b.exponent - i32::from(below_one),
            significand: with_fraction(whole, remainder > b.significand - remainder, remainder != 0),
        })
    }

    #[inline(always)]
    pub fn square_root(&mut self, a: F80) -> F80 {
        self.unary(a, |alu, class| match class {
            Class::Zero => Some(a),
            _ if a.is_negative() => None,
            Class::Infinity => Some(a),
            _ => {
                let a = a.finite();
                let (root, remainder) = integer_root(u128::from(a.significand) << (63 + (a.exponent & 1)));
                let significand = with_fraction(root, remainder > u128::from(root), remainder != 0);
                Some(alu.round(Unrounded { negative: false, exponent: a.exponent >> 1, significand }))
            }
        })
    }

    /// `None` if the operands are unordered.
    #[inline(always)]
    pub fn compare(&mut self, a: F80, b: F80, comparison: Comparison) -> Option<Ordering> {
        if !(a.is_normal() && b.is_normal() || self.binary(a, b, |_, _, _| Some(a)).is_number()) {
            if comparison == Comparison::Ordered {
                self.raised |= INVALID;
            }
            return None;
        }
        let signed = |value: F80| value.magnitude() as i128 * if value.is_negative() { -1 } else { 1 };
        Some(signed(a).cmp(&signed(b)))
    }

    #[inline(always)]
    pub fn round_to_integer(&mut self, a: F80) -> F80 {
        self.unary(a, |alu, class| {
            let whole = class == Class::Zero || a.biased_exponent() >= BIAS + 63;
            Some(if whole { a } else { F80::from_magnitude(a.is_negative(), alu.round_to_magnitude(a.finite())) })
        })
    }

    /// `a * 2^trunc(b)`.
    #[inline(always)]
    pub fn scale(&mut self, a: F80, b: F80) -> F80 {
        self.binary(a, b, |alu, class_a, class_b| match (class_a, class_b, b.is_negative()) {
            (Class::Zero, Class::Infinity, false) | (Class::Infinity, Class::Infinity, true) => None,
            (Class::Zero | Class::Infinity, _, _) => Some(a),
            (_, Class::Infinity, false) => Some(F80::infinity(a.is_negative())),
            (_, Class::Infinity, true) => Some(F80::zero(a.is_negative())),
            (_, _, downward) => {
                // Any count of 2^17 or more takes every value out of range.
                let count = match b.biased_exponent() - BIAS {
                    ..0 => 0,
                    exponent => (b.significand >> (63 - exponent.min(17))) as i32,
                };
                let mut scaled = Unrounded::from(a.finite());
                scaled.exponent += if downward { -count } else { count };
                Some(alu.round_extended(scaled))
            }
        })
    }

    /// The exponent and the significand, as FXTRACT leaves them.
    #[inline(always)]
    pub fn extract(&mut self, a: F80) -> (F80, F80) {
        let mut significand = None;
        let exponent = self.unary(a, |alu, class| {
            let (exponent, rest) = match class {
                Class::Zero => (alu.pole(true), a),
                Class::Infinity => (F80::infinity(false), a),
                _ => {
                    let a = a.finite();
                    (F80::from_integer(a.exponent.into()), F80::new(a.negative, BIAS, a.significand))
                }
            };
            significand = Some(rest);
            Some(exponent)
        });
        (exponent, significand.unwrap_or(exponent))
    }

    /// One step of FPREM, whose quotient is truncated, or of FPREM1, whose quotient is the `nearest` integer.
    #[inline(always)]
    pub fn remainder(&mut self, a: F80, b: F80, nearest: bool) -> (F80, Reduction) {
        let mut reduction = Reduction::Failed;
        let result = self.binary(a, b, |alu, class_a, class_b| {
            let (result, outcome) = match (class_a, class_b) {
                (Class::Infinity, _) | (_, Class::Zero) => return None,
                (Class::Zero, _) => (a, Reduction::Complete(0)),
                (_, Class::Infinity) => (alu.round_extended(a.finite().into()), Reduction::Complete(0)),
                _ => alu.reduce(a.finite(), b.finite(), nearest),
            };
            reduction = outcome;
            Some(result)
        });
        (result, reduction)
    }

    #[inline(always)]
    fn reduce(&mut self, a: Finite, b: Finite, nearest: bool) -> (F80, Reduction) {
        let distance = a.exponent - b.exponent;
        if distance < -1 {
            return (self.round_extended(a.into()), Reduction::Complete(0));
        }
        // The manual lets a partial step take 32 to 63 bits. Chips leave a multiple of 32 for the next steps.
        let step = if distance < 64 { distance } else { 32 + distance % 32 };
        let dividend = u128::from(a.significand) << (step + 1);
        let divisor = u128::from(b.significand) << 1;
        let mut quotient = narrow_quotient(dividend >> 1, b.significand);
        let mut remainder = dividend - ((u128::from(quotient) * u128::from(b.significand)) << 1);
        let mut negative = a.negative;
        if nearest && step == distance && 2 * remainder + u128::from(quotient & 1) > divisor {
            quotient = quotient.wrapping_add(1);
            remainder = divisor - remainder;
            negative = !negative;
        }
        let result = match remainder {
            0 => F80::zero(negative),
            _ => self.round_extended(Unrounded::normalized(negative, a.exponent - step + 63, remainder)),
        };
        (result, if step == distance { Reduction::Complete(quotient) } else { Reduction::Partial })
    }
}

/// A 64-bit quotient or root with what rounding must know of the rest, which is never exactly a half.
#[inline(always)]
fn with_fraction(whole: u64, above_half: bool, inexact: bool) -> u128 {
    u128::from(whole) << 64 | u128::from(above_half) << 63 | u128::from(inexact)
}

/// A quotient that fits in 64 bits, by a divisor whose top bit is set.
#[inline(always)]
fn narrow_quotient(dividend: u128, divisor: u64) -> u64 {
    if cfg!(target_arch = "x86_64") { (dividend / u128::from(divisor)) as u64 } else { by_halves(dividend, divisor) }
}

/// Long division with digits of 32 bits, for hosts that cannot divide 128.
#[inline(always)]
pub(super) fn by_halves(dividend: u128, divisor: u64) -> u64 {
    let (high, low) = (divisor >> 32, u64::from(divisor as u32));
    let mut remainder = (dividend >> 64) as u64;
    let [first, second] = [(dividend >> 32) as u32, dividend as u32].map(|next| {
        // The estimate is at most 2 too large.
        let estimate = remainder / high;
        let (left, taken) = ((remainder - estimate * high) << 32 | u64::from(next), estimate * low);
        let excess = u64::from(taken > left) + u64::from(taken.saturating_sub(left) > divisor);
        remainder = left.wrapping_sub(taken).wrapping_add(excess.wrapping_mul(divisor));
        estimate - excess
    });
    first << 32 | second
}

/// The square root of a number of 127 or 128 bits, rounded down, and what is left over.
#[inline(always)]
fn integer_root(square: u128) -> (u64, u128) {
    // A double gives 52 bits and one Newton step the rest. It is aimed low, so it is right or one short.
    const HALF: f64 = 0.5;
    const OFFSET: f64 = (1 << 16) as f64;
    let estimate = ((square >> 66) as i64 as f64).sqrt();
    let coarse = ((estimate * f64::from(1 << 30)) as i64 as u64).min(u64::MAX >> 3) << 3;
    let error = square.wrapping_sub(u128::from(coarse) * u128::from(coarse)) as i128;
    let step = (error >> 34) as i64 as f64 * (1.0 / estimate);
    let root = coarse.wrapping_add_signed((step + (OFFSET - HALF)) as i64 - OFFSET as i64);
    let remainder = square - u128::from(root) * u128::from(root);
    let is_short = remainder > 2 * u128::from(root);
    (root + u64::from(is_short), remainder - u128::from(is_short) * (2 * u128::from(root) + 1))
}
