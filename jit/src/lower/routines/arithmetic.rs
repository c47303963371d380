//! Sums, products and comparisons.

use super::{BIAS, Common, EXPONENT, Number, SIGN, SIGN_POSITION};
use crate::{
    Width::{Dword, Qword, Word},
    lower::symbol::Symbol,
    value::{Alu, Unary, Value},
    x87::words::{C0, C3, PRECISION, PRECISION_24, PRECISION_53, ROUNDING},
};

/// No sum or product of values with so many exponents, from this one on, is out of range.
const MODERATE_EXPONENTS: i64 = 0x2000;
const LEAST_MODERATE: i64 = BIAS + 1 - MODERATE_EXPONENTS / 2;
/// Exponents that are further apart would push bits out of the 128.
const LONGEST_SHIFT: i64 = 62;
const LOW_HALF: i64 = 0xFFFF_FFFF;

/// A normalised result of 128 bits.
struct Unrounded {
    high: Symbol,
    low: Symbol,
    sign_exponent: Symbol,
}

impl Common<'_, '_> {
    /// `field` is the middle of ModRM.
    pub(super) fn arithmetic(&mut self, field: u8, top: Number, other: Number, target: u8) {
        let both = self.e.and(top.significand, other.significand);
        self.require_integer_bit(both);
        let [first, second] = [top, other].map(|value| self.e.sub(value.sign_exponent, LEAST_MODERATE));
        let either = self.e.or(first, second);
        let is_extreme = self.e.and(either, EXPONENT + 1 - MODERATE_EXPONENTS);
        self.give_up_if(is_extreme);

        let mut negated = |value: Number| Number { sign_exponent: self.e.xor(value.sign_exponent, SIGN), ..value };
        let (a, b) = match field {
            4 => (top, negated(other)),
            5 => (negated(top), other),
            _ => (top, other),
        };
        let result = if field == 1 { self.product(a, b) } else { self.sum(a, b) };
        self.round(result, target);
    }

    fn sum(&mut self, a: Number, b: Number) -> Unrounded {
        let e = &mut *self.e;
        let [exponent_a, exponent_b] = [a, b].map(|value| e.and(value.sign_exponent, EXPONENT));
        let (lead, lag) = (e.sub(exponent_a, exponent_b), e.sub(exponent_b, exponent_a));
        let borrow = e.below(a.significand, b.significand);
        let borrow = e.unsigned(borrow, Dword);
        let is_less = e.less(lead, borrow);
        let large = e.select(is_less, b.significand, a.significand);
        let small = e.select(is_less, a.significand, b.significand);
        let (sign_exponent, distance) =
            (e.select(is_less, b.sign_exponent, a.sign_exponent), e.select(is_less, lag, lead));
        let is_far = e.below(Symbol::dword(LONGEST_SHIFT as u32), distance);
        self.give_up_if(is_far);

        // Both start one place down, to leave room for a carry. A difference is the complement of a sum: !(!a + b).
        let e = &mut *self.e;
        let signs = e.xor(a.sign_exponent, b.sign_exponent);
        let signs = e.unsigned(signs, Qword);
        let signs = e.shl(signs, 63 - SIGN_POSITION);
        let (complement, distance) = (e.sar(signs, 63), e.unsigned(distance, Qword));
        let [large_high, large_low] = [e.shr(large, 1), e.shl(large, 63)].map(|half| e.xor(half, complement));
        let (down, up) = (e.add(distance, 1), e.xor(distance, 63));
        let (small_high, small_low) = (e.shr(small, down), e.shl(small, up));
        let (high, low) = (e.add(large_high, small_high), e.add(large_low, small_low));
        let carry = e.below(low, small_low);
        let carry = e.unsigned(carry, Qword);
        let high = e.add(high, carry);
        let [high, low] = [high, low].map(|half| e.xor(half, complement));
        let has_cancelled = e.equal(high, 0);
        self.give_up_if(has_cancelled);

        let zeros = self.e.unary(Unary::LeadingZeros, high);
        let sign_exponent = self.e.add(sign_exponent, 1);
        self.shifted_up(Unrounded { high, low, sign_exponent }, zeros)
    }

    /// By four products of halves, since not every host can multiply to 128 bits.
    fn product(&mut self, a: Number, b: Number) -> Unrounded {
        let e = &mut *self.e;
        let [(a_high, a_low), (b_high, b_low)] =
            [a, b].map(|value| (e.shr(value.significand, 32), e.and(value.significand, LOW_HALF)));
        let lowest = e.mul(a_low, b_low);
        let (first, carry) = (e.mul(a_high, b_low), e.shr(lowest, 32));
        let first = e.add(first, carry);
        let (second, carry) = (e.mul(a_low, b_high), e.and(first, LOW_HALF));
        let second = e.add(second, carry);
        let highest = e.mul(a_high, b_high);
        let high = [first, second].into_iter().fold(highest, |sum, middle| {
            let carry = e.shr(middle, 32);
            e.add(sum, carry)
        });
        let low = e.mul(a.significand, b.significand);
        // The signs add without a carry that matters.
        let sign_exponent = e.add(a.sign_exponent, b.sign_exponent);
        let (sign_exponent, top) = (e.sub(sign_exponent, BIAS - 1), e.shr(high, 63));
        let zeros = e.xor(top, 1);
        self.shifted_up(Unrounded { high, low, sign_exponent }, zeros)
    }

    /// `count` is a quadword below 64.
    fn shifted_up(&mut self, value: Unrounded, count: Symbol) -> Unrounded {
        let e = &mut *self.e;
        let (halved, rest) = (e.shr(value.low, 1), e.xor(count, 63));
        let (high, risen) = (e.shl(value.high, count), e.shr(halved, rest));
        let places = e.unsigned(count, Dword);
        Unrounded {
            high: e.or(high, risen),
            low: e.shl(value.low, count),
            sign_exponent: e.sub(value.sign_exponent, places),
        }
    }

    /// By the precision and rounding that the shape expects, which the instruction has checked.
    fn round(&mut self, Unrounded { high, low, sign_exponent }: Unrounded, target: u8) {
        let control = self.e.state.shape.expected_control();
        let unused = match control & PRECISION {
            PRECISION_24 => 64 - 24,
            PRECISION_53 => 64 - 53,
            _ => 0,
        };
        let (kept, mut lost) = (self.e.shr(high, unused), low);
        if unused != 0 {
            let (dropped, sticky) = (self.e.shl(high, 64 - unused), self.e.different(low, 0));
            let sticky = self.e.unsigned(sticky, Qword);
            lost = self.e.or(dropped, sticky);
        }
        let direction = Symbol::constant(Word, (control & ROUNDING).into());
        let increment = self.increment(direction, sign_exponent, kept, lost);
        let rounded = self.e.add(kept, increment);
        let significand = self.e.shl(rounded, unused);
        self.require_integer_bit(significand);
        self.set_register(target, Number { significand, sign_exponent });
        self.set_c1(increment);
    }

    /// Leaves the condition codes in the buffer.
    pub(super) fn compare(&mut self, a: Number, b: Number) {
        let [exponent_a, exponent_b] = [a, b].map(|value| self.exponent_of_ordinary(value));
        let e = &mut *self.e;
        // A number with the sign of a's magnitude less b's.
        let [borrow, carry] = [e.below(a.significand, b.significand), e.below(b.significand, a.significand)]
            .map(|test| e.unsigned(test, Dword));
        let (gap, nudge) = (e.sub(exponent_a, exponent_b), e.sub(carry, borrow));
        let gap = e.shl(gap, 1);
        let gap = e.add(gap, nudge);
        // If the signs differ the magnitudes add, and only two zeros are equal.
        let (signs, total) = (e.xor(a.sign_exponent, b.sign_exponent), e.or(exponent_a, exponent_b));
        let are_opposed = e.and(signs, SIGN);
        let excess = e.select(are_opposed, total, gap);
        let (is_negative, opposite) = (e.and(a.sign_exponent, SIGN), e.sub(Symbol::dword(0), excess));
        let difference = e.select(is_negative, opposite, excess);
        let is_less = e.negative(difference);
        let unequal = e.select(is_less, Symbol::dword(C0.into()), Symbol::dword(0));
        let codes = e.select(difference, unequal, Symbol::dword(C3.into()));
        self.set_result(codes);
    }

    /// Gives up unless the value is normal or zero.
    fn exponent_of_ordinary(&mut self, value: Number) -> Symbol {
        let e = &mut *self.e;
        let exponent = e.and(value.sign_exponent, EXPONENT);
        let (is_special, inverse) = (e.equal(exponent, EXPONENT), e.xor(value.significand, -1));
        let lacks_integer_bit = e.shr(inverse, 63);
        let is_odd = e.select(exponent, lacks_integer_bit, value.significand);
        self.give_up_if(is_special);
        self.give_up_if(is_odd);
        exponent
    }
}
