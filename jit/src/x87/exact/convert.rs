//! The formats of memory operands, and conversion between them and registers.
//!
//! Loading never loses anything. Storing rounds, and a value that does not fit gives the format's indefinite.

use super::float::{BIAS, Class, F80, INTEGER_BIT, Ieee, QUIET_BIT};
use super::round::Alu;
use crate::x87::words::{INEXACT, INITIAL_CONTROL, INVALID};

const DECIMAL_DIGITS: u32 = 18;
const DECIMAL_SIGN: u128 = 1 << 79;

/// A number as memory holds it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Word,
    Dword,
    Qword,
    Single,
    Double,
    Extended,
    /// Eighteen digits, two to a byte, and a sign byte.
    Decimal,
}

impl Format {
    pub const fn size(self) -> usize {
        match self {
            Self::Word => 2,
            Self::Dword | Self::Single => 4,
            Self::Qword | Self::Double => 8,
            Self::Extended | Self::Decimal => 10,
        }
    }

    /// The value at the start of `bytes`, and whether it was a denormal that widening has made normal.
    #[inline(always)]
    pub fn read(self, bytes: &[u8]) -> (F80, bool) {
        let mut padded = [0; 16];
        padded[..self.size()].copy_from_slice(&bytes[..self.size()]);
        let bits = u128::from_le_bytes(padded);
        let value = match self {
            Self::Word => F80::from_integer((bits as i16).into()),
            Self::Dword => F80::from_integer((bits as i32).into()),
            Self::Qword => F80::from_integer(bits as i64),
            Self::Single => return Ieee::SINGLE.widen(bits as u64),
            Self::Double => return Ieee::DOUBLE.widen(bits as u64),
            Self::Extended => F80::from_bytes(std::array::from_fn(|index| bytes[index])),
            Self::Decimal => {
                // Digits above 9 are undefined in the manual; chips give them their face value.
                let digits = (0..DECIMAL_DIGITS).rev().map(|place| (bits >> (4 * place)) as u64 & 0xF);
                F80::from_magnitude(bits & DECIMAL_SIGN != 0, digits.fold(0, |sum, digit| sum * 10 + digit))
            }
        };
        (value, false)
    }

    /// Writes `value` to the start of `bytes`.
    #[inline(always)]
    pub fn write(self, alu: &mut Alu, value: F80, bytes: &mut [u8]) {
        let bits = match self {
            Self::Word | Self::Dword | Self::Qword => alu.integer(value, 8 * self.size() as u32).into(),
            Self::Single => alu.narrow(value, Ieee::SINGLE).into(),
            Self::Double => alu.narrow(value, Ieee::DOUBLE).into(),
            Self::Extended => return bytes[..self.size()].copy_from_slice(&value.to_bytes()),
            Self::Decimal => match alu.magnitude_up_to(value, 10u64.pow(DECIMAL_DIGITS) - 1) {
                Some(magnitude) => packed_decimal(magnitude) | if value.is_negative() { DECIMAL_SIGN } else { 0 },
                None => return bytes[..self.size()].copy_from_slice(&F80::INDEFINITE.to_bytes()),
            },
        };
        bytes[..self.size()].copy_from_slice(&u128::to_le_bytes(bits)[..self.size()]);
    }
}

/// Eighteen digits, two to a byte.
fn packed_decimal(number: u64) -> u128 {
    const BILLION: u64 = 1_000_000_000;
    // Each digit is worth 6 more than in binary for each ten of the digit below.
    let nine = |part: u32| {
        let carries = (1..9).map(|place| u64::from(part / 10_u32.pow(place)) << (4 * place - 4));
        u64::from(part) + 6 * carries.sum::<u64>()
    };
    u128::from(nine((number / BILLION) as u32)) << 36 | u128::from(nine((number % BILLION) as u32))
}

impl F80 {
    /// The nearest double, and whether [`Self::from_f64`] gives these very bits back from it.
    pub(crate) fn to_f64(self) -> (f64, bool) {
        const UNUSED: u32 = 63 - Ieee::DOUBLE.fraction_bits;
        let exponent = self.biased_exponent() - BIAS + Ieee::DOUBLE.bias();
        if (1..Ieee::DOUBLE.special_exponent()).contains(&exponent)
            && self.is_normal()
            && self.significand.trailing_zeros() >= UNUSED
        {
            let magnitude =
                (exponent as u64) << Ieee::DOUBLE.fraction_bits | (self.significand ^ INTEGER_BIT) >> UNUSED;
            return (f64::from_bits(u64::from(self.is_negative()) << 63 | magnitude), true);
        }
        let mut alu = Alu::new(INITIAL_CONTROL);
        let mut bits = alu.narrow(self, Ieee::DOUBLE);
        let loud = bits & !(QUIET_BIT >> UNUSED);
        if self.is_signalling() && f64::from_bits(loud).is_nan() {
            bits = loud;
        }
        (f64::from_bits(bits), alu.raised & INEXACT == 0 && Ieee::DOUBLE.widen(bits).0 == self)
    }
}

impl Alu {
    /// The bits of `value` rounded into an IEEE format.
    #[inline(always)]
    pub fn narrow(&mut self, value: F80, format: Ieee) -> u64 {
        let (negative, (exponent, significand)) = match value.class() {
            Class::Zero => (value.is_negative(), (0, 0)),
            Class::Normal | Class::Denormal => {
                let value = value.finite();
                (value.negative, self.round_to_format(value.into(), format.fraction_bits + 1, format.bias()))
            }
            Class::Infinity | Class::Nan | Class::Unsupported => {
                let value = self.unary(value, |_, _| Some(value));
                (value.is_negative(), (format.special_exponent(), value.significand))
            }
        };
        let fraction = significand << 1 >> (64 - format.fraction_bits);
        u64::from(negative) << format.sign_position() | (exponent as u64) << format.fraction_bits | fraction
    }

    /// `value` as a two's-complement integer of so many bits. The most negative one doubles as the indefinite.
    #[inline(always)]
    pub fn integer(&mut self, value: F80, bits: u32) -> u64 {
        let indefinite = 1 << (bits - 1);
        match self.magnitude_up_to(value, indefinite - u64::from(!value.is_negative())) {
            Some(magnitude) if value.is_negative() => magnitude.wrapping_neg(),
            Some(magnitude) => magnitude,
            None => indefinite,
        }
    }

    /// The magnitude rounded to an integer. Past the limit it is an invalid operation, and then not inexact.
    #[inline(always)]
    fn magnitude_up_to(&mut self, value: F80, limit: u64) -> Option<u64> {
        let magnitude = match value.class() {
            Class::Zero => 0,
            Class::Normal | Class::Denormal if value.biased_exponent() < BIAS + 64 => {
                self.round_to_magnitude(value.finite())
            }
            _ => u64::MAX,
        };
        if magnitude > limit {
            self.raised = INVALID;
            return None;
        }
        Some(magnitude)
    }
}
