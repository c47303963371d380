//! Between 80-bit values and the pairs of doubles in which the transcendental functions work, and the constants.

use super::float::{F80, Finite};
use super::round::{Alu, Unrounded};
use crate::x87::functions::Pair;

const DOUBLE_BIAS: i32 = f64::MAX_EXP - 1;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// The bits of a significand that a double lacks.
const EXTRA_BITS: u32 = 63 - FRACTION_BITS;
/// Below 2 to this power each function is linear in all the bits that matter, so its operand is scaled up to here.
pub(super) const TINY: i32 = -100;

const fn positive(exponent: i32, significand: u128) -> Unrounded {
    Unrounded { negative: false, exponent, significand }
}

pub(super) const PI: Unrounded = positive(1, 0xC90F_DAA2_2168_C234_C4C6_628B_80DC_1CD1);

/// 1, log2(10), log2(e), pi, log10(2) and ln(2), in the order of their instructions.
static CONSTANTS: [Unrounded; 6] = [
    positive(0, 1 << 127),
    positive(1, 0xD49A_784B_CD1B_8AFE_492B_F6FF_4DAF_DB4C),
    positive(0, 0xB8AA_3B29_5C17_F0BB_BE87_FED0_691D_3E88),
    PI,
    positive(-2, 0x9A20_9A84_FBCF_F798_8F89_59AC_0B7C_9178),
    positive(-1, 0xB172_17F7_D1CF_79AB_C9E3_B398_03F2_F6AF),
];

/// What the instruction D9h E8h + `index` loads. It obeys the rounding control, but raises nothing.
#[inline(always)]
pub(crate) fn constant(index: u8, control: u16) -> F80 {
    CONSTANTS.get(usize::from(index)).map_or(F80::zero(false), |&value| Alu::new(control).round_extended(value))
}

impl Finite {
    /// The same significand and sign with another exponent, which must be well inside a double's range.
    #[inline(always)]
    pub fn to_pair(self, exponent: i32) -> Pair {
        let power = u64::from(self.negative) << 63 | ((exponent + DOUBLE_BIAS) as u64) << FRACTION_BITS;
        let last_place = f64::from_bits(power - (63 << FRACTION_BITS));
        let high = f64::from_bits(power | self.significand << 1 >> (EXTRA_BITS + 1));
        Pair { high, low: f64::from(self.significand as u32 % (1 << EXTRA_BITS)) * last_place }
    }

    /// The value, unless it is below [`TINY`], and the power of two that it must then be scaled by.
    #[inline(always)]
    pub fn to_scaled_pair(self) -> (Pair, i32) {
        let exponent = self.exponent.max(TINY);
        (self.to_pair(exponent), self.exponent - exponent)
    }
}

impl Unrounded {
    /// For a pair that is not zero. The result is never exact, and lies on the same side of the high part.
    #[inline(always)]
    fn from_pair(Pair { high, low }: Pair) -> Self {
        /// The low part is taken in units of 2 to minus this power of the high part's first bit.
        const PLACES: u32 = 76;
        let bits = high.to_bits();
        // This has the high part's sign, so the units count away from zero.
        let inverse = (((2 * DOUBLE_BIAS) as u64 + u64::from(PLACES)) << FRACTION_BITS)
            .wrapping_sub(bits >> FRACTION_BITS << FRACTION_BITS);
        let units = low * f64::from_bits(inverse);
        let odd_halves = 2 * units as i64 + if units.is_sign_negative() { -1 } else { 1 };
        // One place down, to leave room for a carry.
        let whole = u128::from((bits << EXTRA_BITS | 1 << 63) >> 1) << 64;
        let significand = whole.wrapping_add_signed(i128::from(odd_halves) << (125 - PLACES));
        let (negative, exponent) = (bits >> 63 != 0, (bits << 1 >> (FRACTION_BITS + 1)) as i32 - DOUBLE_BIAS);
        match significand >> 126 {
            0 => Self { negative, exponent: exponent - 1, significand: significand << 2 },
            1 => Self { negative, exponent, significand: significand << 1 },
            _ => Self { negative, exponent: exponent + 1, significand },
        }
    }

    #[inline(always)]
    pub fn scaled(self, power_of_two: i32) -> Self {
        Self { exponent: self.exponent + power_of_two, ..self }
    }
}

impl Alu {
    /// Rounds the value of a transcendental function, which is `pair * 2^scale`.
    #[inline(always)]
    pub(super) fn approximate(&mut self, pair: Pair, scale: i32) -> F80 {
        self.round_extended(Unrounded::from_pair(pair).scaled(scale))
    }
}
