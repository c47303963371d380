//! The operations on vectors that instructions are made of.

use crate::Width;

/// An operation on integers, in each lane of two vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanewise {
    Add,
    Sub,
    /// These four saturate, and are for bytes and words.
    AddSigned,
    AddUnsigned,
    SubSigned,
    SubUnsigned,
    /// These three are for words.
    Multiply,
    MultiplyHigh,
    MultiplyHighUnsigned,
    /// Each doubleword is the sum of the products of its two pairs of signed words.
    MultiplyAdd,
    /// Each quadword is the product of its unsigned low halves.
    MultiplyWide,
    /// Of unsigned bytes or words, rounded up.
    Average,
    /// These two are for unsigned bytes and signed words.
    Minimum,
    Maximum,
    /// These two give all ones or all zeros. The second is signed.
    Equal,
    Greater,
    And,
    /// The second operand without the bits of the first.
    AndNot,
    Or,
    Xor,
    /// These two saturate the signed lanes of the first operand, and then of the second, to half their width.
    PackSigned,
    PackUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shift {
    Left,
    Right,
    RightSigned,
}

/// An operation on floats. A square root is that of the second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Real {
    Add,
    Sub,
    Mul,
    Div,
    SquareRoot,
    /// These two give the second operand unless the first is strictly the less, or the greater.
    Minimum,
    Maximum,
}

/// A comparison of floats, in the order of CMPPS's immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Predicate {
    Equal,
    Less,
    LessOrEqual,
    Unordered,
}

impl Predicate {
    /// What an immediate asks for, and whether it wants the opposite.
    #[inline(always)]
    pub fn of(immediate: u8) -> (Self, bool) {
        ([Self::Equal, Self::Less, Self::LessOrEqual, Self::Unordered][usize::from(immediate & 3)], immediate & 4 != 0)
    }
}

/// The floats that an instruction works on: so many singles or doubles, from the low end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub width: Width,
    pub count: u8,
}

impl Format {
    #[inline(always)]
    pub const fn packed(width: Width) -> Self {
        Self { width, count: 16 / width as u8 }
    }

    /// The bits of a float's fraction.
    #[inline(always)]
    pub fn fraction_bits(self) -> u32 {
        if self.width == Width::Dword { f32::MANTISSA_DIGITS - 1 } else { f64::MANTISSA_DIGITS - 1 }
    }

    /// The exponent's bias, which is also the largest exponent.
    #[inline(always)]
    pub fn bias(self) -> i32 {
        if self.width == Width::Dword { f32::MAX_EXP - 1 } else { f64::MAX_EXP - 1 }
    }

    /// The bits of two to a power. One past the largest exponent gives infinity.
    #[inline(always)]
    pub fn power(self, exponent: i32) -> u64 {
        ((exponent + self.bias()) as u64) << self.fraction_bits()
    }

    #[inline(always)]
    pub fn sign(self) -> u64 {
        1 << (self.width.bits() - 1)
    }

    /// The bit that makes a NaN quiet.
    #[inline(always)]
    pub fn quiet(self) -> u64 {
        1 << (self.fraction_bits() - 1)
    }

    /// The NaN that an invalid operation gives.
    #[inline(always)]
    pub fn indefinite(self) -> u64 {
        self.sign() | self.power(self.bias() + 1) | self.quiet()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    /// A signed doubleword.
    Integer,
    Single,
    Double,
}

impl Number {
    #[inline(always)]
    pub const fn width(self) -> Width {
        if matches!(self, Self::Double) { Width::Qword } else { Width::Dword }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conversion {
    pub from: Number,
    pub to: Number,
    pub count: u8,
    /// Whether it rounds towards zero, whatever MXCSR says.
    pub truncates: bool,
}
