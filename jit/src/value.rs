//! The arithmetic that instructions are written in, and its meaning on plain numbers.

use crate::Width;

/// An integer of a known width. It is a number in the interpreter, and a Cranelift value in the translator.
pub(crate) trait Value: Copy {
    /// Cuts `bits` to `width`.
    fn constant(width: Width, bits: u64) -> Self;
    fn width(self) -> Width;
    /// The number, zero-extended, if it is known while the instruction is being carried out or translated.
    fn known(self) -> Option<u64>;
}

/// A second operand: a value, or a literal that takes the width of the first.
pub(crate) trait Arg<V>: Copy {
    fn like(self, first: V) -> V;
}

impl<V: Value> Arg<V> for V {
    #[inline(always)]
    fn like(self, _: V) -> V {
        self
    }
}

impl<V: Value> Arg<V> for i64 {
    #[inline(always)]
    fn like(self, first: V) -> V {
        V::constant(first.width(), self as u64)
    }
}

/// A shift's count may have any width, and is taken modulo the width of what is shifted.
/// A division must be known not to overflow, and its divisor not to be zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    SignedDiv,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Sar,
    Rol,
    Ror,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    SwapBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "native"), expect(dead_code, reason = "only the translator fuses CMP with its jump"))]
pub(crate) enum Relation {
    Equal,
    Different,
    Below,
    BelowOrEqual,
    Less,
    LessOrEqual,
}

macro_rules! shorthands {
    ($method:ident $kind:ident: $($name:ident $variant:ident),*) => {$(
        #[inline(always)]
        fn $name(&mut self, a: Self::V, b: impl Arg<Self::V>) -> Self::V {
            self.$method($kind::$variant, a, b.like(a))
        }
    )*};
}

/// Operations with no effect but their result. A truth value is a byte, 0 or 1.
pub(crate) trait Alu {
    type V: Value;

    fn binary(&mut self, op: Binary, a: Self::V, b: Self::V) -> Self::V;
    fn unary(&mut self, op: Unary, a: Self::V) -> Self::V;
    fn compare(&mut self, relation: Relation, a: Self::V, b: Self::V) -> Self::V;
    fn resize(&mut self, a: Self::V, width: Width, signed: bool) -> Self::V;
    fn select(&mut self, test: Self::V, yes: Self::V, no: Self::V) -> Self::V;

    shorthands!(binary Binary: add Add, sub Sub, mul Mul, and And, or Or, xor Xor, shl Shl, shr Shr, sar Sar);
    shorthands!(compare Relation: equal Equal, different Different, below Below, less Less);

    /// Zero-extends or cuts.
    #[inline(always)]
    fn unsigned(&mut self, a: Self::V, width: Width) -> Self::V {
        self.resize(a, width, false)
    }

    /// Sign-extends or cuts.
    #[inline(always)]
    fn signed(&mut self, a: Self::V, width: Width) -> Self::V {
        self.resize(a, width, true)
    }

    /// The opposite of a truth value.
    #[inline(always)]
    fn not(&mut self, test: Self::V) -> Self::V {
        self.equal(test, 0)
    }

    #[inline(always)]
    fn negative(&mut self, a: Self::V) -> Self::V {
        self.less(a, 0)
    }

    /// One bit, as a truth value.
    #[inline(always)]
    fn bit(&mut self, a: Self::V, position: impl Arg<Self::V>) -> Self::V {
        let shifted = self.shr(a, position);
        let low = self.unsigned(shifted, Width::Byte);
        self.and(low, 1)
    }

    /// `high:low`, twice as wide.
    #[inline(always)]
    fn join(&mut self, high: Self::V, low: Self::V) -> Self::V {
        let width = low.width();
        let (high, low) = (self.unsigned(high, width.double()), self.unsigned(low, width.double()));
        let high = self.shl(high, i64::from(width.bits()));
        self.or(high, low)
    }

    /// The high and low halves, each of `width`.
    #[inline(always)]
    fn split(&mut self, a: Self::V, width: Width) -> (Self::V, Self::V) {
        let high = self.shr(a, i64::from(width.bits()));
        (self.unsigned(high, width), self.unsigned(a, width))
    }
}

/// A number. Its bits above `width` are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Int {
    pub bits: u64,
    width: Width,
}

impl Int {
    #[inline(always)]
    pub fn dword(bits: u32) -> Self {
        Self { bits: bits.into(), width: Width::Dword }
    }

    #[inline(always)]
    pub fn signed(self) -> i64 {
        let unused = 64 - self.width.bits();
        (self.bits << unused) as i64 >> unused
    }
}

impl Value for Int {
    #[inline(always)]
    fn constant(width: Width, bits: u64) -> Self {
        Self { bits: bits & width.mask(), width }
    }

    #[inline(always)]
    fn width(self) -> Width {
        self.width
    }

    #[inline(always)]
    fn known(self) -> Option<u64> {
        Some(self.bits)
    }
}

/// Marks the types that compute on [`Int`].
pub(crate) trait Concrete {}

/// Computes on numbers, with no machine behind it.
pub(crate) struct Numbers;

impl Concrete for Numbers {}

impl<T: Concrete> Alu for T {
    type V = Int;

    #[inline(always)]
    fn binary(&mut self, op: Binary, a: Int, b: Int) -> Int {
        let size = a.width.bits();
        let count = b.bits as u32 % size;
        let bits = match op {
            Binary::Add => a.bits.wrapping_add(b.bits),
            Binary::Sub => a.bits.wrapping_sub(b.bits),
            Binary::Mul => a.bits.wrapping_mul(b.bits),
            Binary::Div => a.bits.checked_div(b.bits).unwrap_or(0),
            Binary::SignedDiv => a.signed().checked_div(b.signed()).unwrap_or(0) as u64,
            Binary::And => a.bits & b.bits,
            Binary::Or => a.bits | b.bits,
            Binary::Xor => a.bits ^ b.bits,
            Binary::Shl => a.bits << count,
            Binary::Shr => a.bits >> count,
            Binary::Sar => (a.signed() >> count) as u64,
            Binary::Rol => a.bits << count | a.bits >> ((size - count) % size),
            Binary::Ror => a.bits >> count | a.bits << ((size - count) % size),
        };
        Int::constant(a.width, bits)
    }

    #[inline(always)]
    fn unary(&mut self, op: Unary, a: Int) -> Int {
        let unused = 64 - a.width.bits();
        let bits = match op {
            Unary::LeadingZeros => (a.bits.leading_zeros() - unused).into(),
            Unary::TrailingZeros => a.bits.trailing_zeros().min(a.width.bits()).into(),
            Unary::CountOnes => a.bits.count_ones().into(),
            Unary::SwapBytes => a.bits.swap_bytes() >> unused,
        };
        Int::constant(a.width, bits)
    }

    #[inline(always)]
    fn compare(&mut self, relation: Relation, a: Int, b: Int) -> Int {
        let holds = match relation {
            Relation::Equal => a.bits == b.bits,
            Relation::Different => a.bits != b.bits,
            Relation::Below => a.bits < b.bits,
            Relation::BelowOrEqual => a.bits <= b.bits,
            Relation::Less => a.signed() < b.signed(),
            Relation::LessOrEqual => a.signed() <= b.signed(),
        };
        Int::constant(Width::Byte, holds.into())
    }

    #[inline(always)]
    fn resize(&mut self, a: Int, width: Width, signed: bool) -> Int {
        Int::constant(width, if signed { a.signed() as u64 } else { a.bits })
    }

    #[inline(always)]
    fn select(&mut self, test: Int, yes: Int, no: Int) -> Int {
        Int { bits: if test.bits != 0 { yes.bits } else { no.bits }, width: yes.width }
    }
}
