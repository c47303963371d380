//! The 80-bit format: its encodings, their classes, and lossless widening from the IEEE formats.
//!
//! Any ten bytes are an `F80`, the encodings that the 387 rejects included. Nothing here rounds or raises a flag.

pub(super) const BIAS: i32 = 0x3FFF;
/// The biased exponent of infinities and NaNs.
pub(super) const SPECIAL_EXPONENT: i32 = 0x7FFF;
pub(super) const INTEGER_BIT: u64 = 1 << 63;
pub(super) const QUIET_BIT: u64 = 1 << 62;
const SIGN_BIT: u16 = 1 << 15;

/// The contents of one x87 register.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[repr(C)]
pub(crate) struct F80 {
    pub significand: u64,
    pub sign_exponent: u16,
}

crate::record! { F80 { significand, sign_exponent } }

/// What an encoding stands for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Class {
    Zero,
    /// Pseudo-denormals, whose integer bit is set, count too.
    Denormal,
    Normal,
    Infinity,
    Nan,
    /// Unnormals, pseudo-infinities and pseudo-NaNs: numbers to the 8087, invalid operands since the 387.
    Unsupported,
}

/// A finite value other than zero: `significand * 2^(exponent - 63)`, with the significand's top bit set.
#[derive(Clone, Copy)]
pub(super) struct Finite {
    pub negative: bool,
    pub exponent: i32,
    pub significand: u64,
}

/// An IEEE 754 format with a hidden integer bit.
#[derive(Clone, Copy)]
pub(crate) struct Ieee {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
}

impl Ieee {
    pub const SINGLE: Self = Self { exponent_bits: 8, fraction_bits: 23 };
    pub const DOUBLE: Self = Self { exponent_bits: 11, fraction_bits: 52 };

    pub const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub const fn special_exponent(self) -> i32 {
        (1 << self.exponent_bits) - 1
    }

    pub const fn sign_position(self) -> u32 {
        self.exponent_bits + self.fraction_bits
    }

    /// The same value in 80 bits, and whether it was a denormal. A signalling NaN stays signalling.
    #[inline(always)]
    pub fn widen(self, bits: u64) -> (F80, bool) {
        let negative = bits >> self.sign_position() & 1 != 0;
        let exponent = (bits >> self.fraction_bits) as i32 & self.special_exponent();
        let fraction = bits << (63 - self.fraction_bits) & !INTEGER_BIT;
        if exponent == self.special_exponent() {
            (F80::new(negative, SPECIAL_EXPONENT, INTEGER_BIT | fraction), false)
        } else if exponent != 0 {
            (F80::new(negative, exponent - self.bias() + BIAS, INTEGER_BIT | fraction), false)
        } else if fraction == 0 {
            (F80::zero(negative), false)
        } else {
            let shift = fraction.leading_zeros();
            (F80::new(negative, 1 - shift as i32 - self.bias() + BIAS, fraction << shift), true)
        }
    }
}

impl F80 {
    pub(super) const ONE: Self = Self::new(false, BIAS, INTEGER_BIT);
    /// The NaN that a masked invalid operation gives.
    pub(super) const INDEFINITE: Self = Self::new(true, SPECIAL_EXPONENT, INTEGER_BIT | QUIET_BIT);

    pub(crate) fn from_bytes(bytes: [u8; 10]) -> Self {
        let [significand @ .., low, high] = bytes;
        Self { significand: u64::from_le_bytes(significand), sign_exponent: u16::from_le_bytes([low, high]) }
    }

    pub(crate) fn to_bytes(self) -> [u8; 10] {
        let mut bytes = [0; 10];
        bytes[..8].copy_from_slice(&self.significand.to_le_bytes());
        bytes[8..].copy_from_slice(&self.sign_exponent.to_le_bytes());
        bytes
    }

    /// The same value. A NaN keeps its bits.
    pub(crate) fn from_f64(value: f64) -> Self {
        Ieee::DOUBLE.widen(value.to_bits()).0
    }

    /// The same value, if it is a whole number other than zero and its magnitude is below 2^63.
    pub(crate) fn to_integer(self) -> Option<i64> {
        let shift = u32::try_from(BIAS + 63 - self.biased_exponent()).ok().filter(|shift| (1..64).contains(shift))?;
        let magnitude = (self.significand >> shift) as i64;
        (self.is_normal() && self.significand.trailing_zeros() >= shift)
            .then(|| if self.is_negative() { -magnitude } else { magnitude })
    }

    pub(super) const fn new(negative: bool, biased_exponent: i32, significand: u64) -> Self {
        Self { significand, sign_exponent: (negative as u16) << 15 | biased_exponent as u16 }
    }

    pub(super) const fn zero(negative: bool) -> Self {
        Self::new(negative, 0, 0)
    }

    pub(super) const fn infinity(negative: bool) -> Self {
        Self::new(negative, SPECIAL_EXPONENT, INTEGER_BIT)
    }

    #[inline]
    pub(super) fn from_magnitude(negative: bool, magnitude: u64) -> Self {
        match magnitude.checked_ilog2() {
            Some(exponent) => Self::new(negative, BIAS + exponent as i32, magnitude << (63 - exponent)),
            None => Self::zero(negative),
        }
    }

    #[inline]
    pub(crate) fn from_integer(value: i64) -> Self {
        Self::from_magnitude(value < 0, value.unsigned_abs())
    }

    #[inline]
    pub(super) fn is_negative(self) -> bool {
        self.sign_exponent & SIGN_BIT != 0
    }

    #[inline]
    pub(super) fn with_sign(self, negative: bool) -> Self {
        Self::new(negative, self.biased_exponent(), self.significand)
    }

    #[inline]
    pub(super) fn negated(self) -> Self {
        Self { sign_exponent: self.sign_exponent ^ SIGN_BIT, ..self }
    }

    #[inline]
    pub(super) fn biased_exponent(self) -> i32 {
        i32::from(self.sign_exponent & !SIGN_BIT)
    }

    #[inline]
    pub(super) fn is_normal(self) -> bool {
        (1..SPECIAL_EXPONENT).contains(&self.biased_exponent()) && self.significand & INTEGER_BIT != 0
    }

    #[inline]
    pub(super) fn class(self) -> Class {
        match (self.biased_exponent(), self.significand) {
            (0, 0) => Class::Zero,
            (0, _) => Class::Denormal,
            (_, ..INTEGER_BIT) => Class::Unsupported,
            (SPECIAL_EXPONENT, INTEGER_BIT) => Class::Infinity,
            (SPECIAL_EXPONENT, _) => Class::Nan,
            _ => Class::Normal,
        }
    }

    /// Whether this has a place on the number line, as infinities do.
    pub(crate) fn is_number(self) -> bool {
        !matches!(self.class(), Class::Nan | Class::Unsupported)
    }

    pub(crate) fn is_signalling(self) -> bool {
        self.class() == Class::Nan && self.significand & QUIET_BIT == 0
    }

    /// With its last bit set, to show that it has been cut short.
    pub(crate) fn made_odd(self) -> Self {
        Self { significand: self.significand | 1, ..self }
    }

    /// Whether so many bits can hold its significand.
    pub(crate) fn has_at_most(self, bits: u32) -> bool {
        self.significand << bits == 0
    }

    pub(super) fn quieted(self) -> Self {
        Self { significand: self.significand | QUIET_BIT, ..self }
    }

    /// The parts of a normal value.
    #[inline]
    pub(super) fn normal(self) -> Finite {
        Finite { negative: self.is_negative(), exponent: self.biased_exponent() - BIAS, significand: self.significand }
    }

    /// The parts of a normal or denormal value.
    #[inline]
    pub(super) fn finite(self) -> Finite {
        if self.biased_exponent() != 0 {
            return self.normal();
        }
        let shift = self.significand.leading_zeros();
        Finite {
            negative: self.is_negative(),
            exponent: 1 - BIAS - shift as i32,
            significand: self.significand << shift,
        }
    }

    /// A key that orders numbers by their magnitude.
    #[inline]
    pub(super) fn magnitude(self) -> u128 {
        // A pseudo-denormal has the value that it would have with an exponent of 1.
        let exponent = self.biased_exponent().max((self.significand >> 63) as i32);
        (exponent as u128) << 64 | u128::from(self.significand)
    }
}
