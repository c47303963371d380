//! Between registers and the formats of memory, and rounding to whole numbers.

use super::{BIAS, Common, EXPONENT, Number, SIGN, SIGN_POSITION};
use crate::{
    Width::{Dword, Qword, Word},
    lower::symbol::Symbol,
    value::{Alu, Unary, Value},
    x87::{exact::Ieee, routines::source, words::ROUND_TO_ZERO},
};

const INTEGER_BIT: i64 = i64::MIN;
/// Values from 2 to this power on are not rounded in line.
const LARGEST_WHOLE: i64 = 62;

impl Common<'_, '_> {
    /// The second operand: the register with this number, or these bits.
    pub(super) fn source(&mut self, source: u8, number: u8, bits: Symbol) -> Number {
        match source {
            source::REGISTER => self.register(number),
            source::SINGLE => self.widen(bits, Ieee::SINGLE),
            source::DOUBLE => self.widen(bits, Ieee::DOUBLE),
            _ => {
                let fill = self.e.sar(bits, 63);
                let (flipped, sign) = (self.e.xor(bits, fill), self.e.and(fill, SIGN));
                let (magnitude, sign) = (self.e.sub(flipped, fill), self.e.unsigned(sign, Dword));
                self.whole_number(sign, magnitude)
            }
        }
    }

    /// `sign` is in its place, with no exponent.
    fn whole_number(&mut self, sign: Symbol, magnitude: Symbol) -> Number {
        let e = &mut *self.e;
        let zeros = e.unary(Unary::LeadingZeros, magnitude);
        let (count, places) = (e.and(zeros, 63), e.unsigned(zeros, Dword));
        let exponent = e.sub(Symbol::dword(BIAS as u32 + 63), places);
        let exponent = e.select(magnitude, exponent, Symbol::dword(0));
        Number { significand: e.shl(magnitude, count), sign_exponent: e.or(sign, exponent) }
    }

    /// Gives up unless the float is normal or zero.
    fn widen(&mut self, bits: Symbol, format: Ieee) -> Number {
        let (e, special) = (&mut *self.e, i64::from(format.special_exponent()));
        let upper = e.shr(bits, i64::from(format.fraction_bits));
        let upper = e.unsigned(upper, Dword);
        let (exponent, fraction) = (e.and(upper, special), e.shl(bits, i64::from(63 - format.fraction_bits)));
        let (is_special, is_denormal) = (e.equal(exponent, special), e.select(exponent, Symbol::quad(0_u8), fraction));
        self.give_up_if(is_special);
        self.give_up_if(is_denormal);

        let e = &mut *self.e;
        let sign = e.shl(upper, SIGN_POSITION - i64::from(format.exponent_bits));
        let (sign, rebiased) = (e.and(sign, SIGN), e.add(exponent, BIAS - i64::from(format.bias())));
        let (rebiased, whole) = (e.select(exponent, rebiased, exponent), e.or(fraction, INTEGER_BIT));
        Number { significand: e.select(exponent, whole, fraction), sign_exponent: e.or(sign, rebiased) }
    }

    pub(super) fn store_float(&mut self, number: u8, format: Ieee) {
        let Number { significand, sign_exponent } = self.register(number);
        self.require_integer_bit(significand);
        // The integer bit adds 1 to the exponent, and a carry may add another.
        let e = &mut *self.e;
        let exponent = e.and(sign_exponent, EXPONENT);
        let exponent = e.sub(exponent, BIAS + 1 - i64::from(format.bias()));
        let is_extreme = e.below(Symbol::dword(format.special_exponent() as u32 - 3), exponent);
        self.give_up_if(is_extreme);

        let fraction_bits = i64::from(format.fraction_bits);
        let (kept, lost) = (self.e.shr(significand, 63 - fraction_bits), self.e.shl(significand, fraction_bits + 1));
        let direction = self.direction();
        let increment = self.increment(direction, sign_exponent, kept, lost);
        let e = &mut *self.e;
        let sign = e.shr(sign_exponent, SIGN_POSITION);
        let sign = e.shl(sign, i64::from(format.exponent_bits));
        let upper = e.or(sign, exponent);
        let upper = e.unsigned(upper, Qword);
        let (upper, rounded) = (e.shl(upper, fraction_bits), e.add(kept, increment));
        let bits = e.add(upper, rounded);
        self.set_result(bits);
        self.set_c1(increment);
    }

    pub(super) fn store_integer(&mut self, number: u8, bits: u32, truncates: bool) {
        let value = self.register(number);
        let direction = if truncates { Symbol::constant(Word, ROUND_TO_ZERO.into()) } else { self.direction() };
        let (magnitude, increment) = self.rounded_magnitude(value, direction);
        let is_too_large = self.e.shr(magnitude, i64::from(bits - 1));
        self.give_up_if(is_too_large);
        let (is_negative, opposite) =
            (self.e.and(value.sign_exponent, SIGN), self.e.sub(Symbol::quad(0_u8), magnitude));
        let integer = self.e.select(is_negative, opposite, magnitude);
        self.set_result(integer);
        self.set_c1(increment);
    }

    pub(super) fn round_to_integer(&mut self, number: u8) {
        let (value, direction) = (self.register(number), self.direction());
        let (magnitude, increment) = self.rounded_magnitude(value, direction);
        let sign = self.e.and(value.sign_exponent, SIGN);
        let whole = self.whole_number(sign, magnitude);
        self.set_register(number, whole);
        self.set_c1(increment);
    }

    /// Also gives what rounding has added.
    fn rounded_magnitude(&mut self, value: Number, direction: Symbol) -> (Symbol, Symbol) {
        let Number { significand, sign_exponent } = value;
        self.require_integer_bit(significand);
        let e = &mut *self.e;
        let exponent = e.and(sign_exponent, EXPONENT);
        let lowered = e.sub(exponent, 1);
        let is_extreme = e.below(Symbol::dword((BIAS + LARGEST_WHOLE - 2) as u32), lowered);
        self.give_up_if(is_extreme);

        // How many of its bits are before the point. With fewer than none, it only matters that it is below a half.
        let e = &mut *self.e;
        let exponent = e.unsigned(exponent, Qword);
        let whole_bits = e.sub(exponent, BIAS - 1);
        let is_small = e.negative(whole_bits);
        let whole_bits = e.select(is_small, Symbol::quad(0_u8), whole_bits);
        let (halved, rest) = (e.shr(significand, 1), e.xor(whole_bits, 63));
        let (kept, lost) = (e.shr(halved, rest), e.shl(significand, whole_bits));
        let lost = e.select(is_small, Symbol::quad(1_u8), lost);
        let increment = self.increment(direction, sign_exponent, kept, lost);
        (self.e.add(kept, increment), increment)
    }
}
