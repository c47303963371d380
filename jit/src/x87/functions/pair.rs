//! Numbers as the sum of two doubles.
//!
//! The tables are worked out in them when compiling, to about 100 bits. At run time 78 bits are enough, and a pair need
//! not be normalised: its low part may be up to 2^-16 of its high part.

use std::f64::consts;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub high: f64,
    pub low: f64,
}

/// The first 26 bits. The product of two such numbers is exact, and so is that of one with the rest of another.
#[inline(always)]
pub(super) const fn head(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & u64::MAX << 27)
}

/// The whole number nearest to a small `x`, as a double and as an integer.
#[inline(always)]
pub(super) const fn nearest(x: f64) -> (f64, i32) {
    const ALIGNER: f64 = (3_u64 << 51) as f64;
    let aligned = x + ALIGNER;
    (aligned - ALIGNER, aligned.to_bits() as i32)
}

impl Pair {
    pub(super) const PI: Self = Self { high: consts::PI, low: 1.224_646_799_147_353_2e-16 };
    pub(super) const LN_2: Self = Self { high: consts::LN_2, low: 2.319_046_813_846_299_6e-17 };

    pub const fn of(high: f64) -> Self {
        Self { high, low: 0.0 }
    }

    /// The exact sum, if `large` is a multiple of the last place of `small`.
    #[inline(always)]
    pub const fn ordered_sum(large: f64, small: f64) -> Self {
        let high = large + small;
        Self { high, low: large - high + small }
    }

    /// The exact sum.
    #[inline(always)]
    pub const fn sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let share = high - a;
        Self { high, low: (a - (high - share)) + (b - share) }
    }

    /// The exact product, by Dekker's method.
    #[inline(always)]
    pub const fn product(a: f64, b: f64) -> Self {
        const fn halves(x: f64) -> (f64, f64) {
            let spread = x * ((1 << 27) + 1) as f64;
            let high = spread - (spread - x);
            (high, x - high)
        }
        let (high, a, b) = (a * b, halves(a), halves(b));
        Self { high, low: a.0 * b.0 - high + a.0 * b.1 + a.1 * b.0 + a.1 * b.1 }
    }

    pub const fn plus(self, other: Self) -> Self {
        let sum = Self::sum(self.high, other.high);
        Self::sum(sum.high, sum.low + self.low + other.low)
    }

    pub const fn negated(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }

    pub const fn times(self, other: Self) -> Self {
        let product = Self::product(self.high, other.high);
        Self::ordered_sum(product.high, product.low + self.high * other.low + self.low * other.high)
    }

    pub const fn over(self, divisor: Self) -> Self {
        let quotient = self.high / divisor.high;
        let back = Self::product(quotient, divisor.high);
        let rest = self.high - back.high - back.low + self.low - quotient * divisor.low;
        Self::ordered_sum(quotient, rest / divisor.high)
    }

    /// The same number, divided so that this is its high part.
    #[inline(always)]
    pub const fn with_high(self, high: f64) -> Self {
        Self { high, low: self.high - high + self.low }
    }

    /// The same number with a [`head`] as its high part.
    #[inline(always)]
    pub const fn short(self) -> Self {
        self.with_high(head(self.high))
    }

    /// The same number with a multiple of 2^-40 as its high part, which can be added to its like with no rounding.
    pub const fn coarse(self) -> Self {
        const UNITS: f64 = (1_u64 << 40) as f64;
        self.with_high(nearest(self.high * UNITS).0 / UNITS)
    }

    #[inline(always)]
    pub const fn normalised(self) -> Self {
        Self::ordered_sum(self.high, self.low)
    }

    #[inline(always)]
    pub const fn rounded(self) -> f64 {
        self.high + self.low
    }

    /// The sum to 78 bits, if this high part is a multiple of the last place of the other's.
    #[inline(always)]
    pub const fn ordered_plus(self, small: Self) -> Self {
        let sum = Self::ordered_sum(self.high, small.high);
        Self { high: sum.high, low: sum.low + (self.low + small.low) }
    }

    /// The product of two [short](Self::short) pairs, to 78 bits.
    #[inline(always)]
    pub const fn short_times(self, other: Self) -> Self {
        Self { high: self.high * other.high, low: self.high * other.low + self.low * other.rounded() }
    }

    /// The quotient to 76 bits. The divisor must be [short](Self::short), and the result is.
    #[inline(always)]
    pub const fn short_over(self, divisor: Self) -> Self {
        let reciprocal = 1.0 / divisor.rounded();
        let high = head(self.rounded() * reciprocal);
        Self { high, low: ((self.high - high * divisor.high) + (self.low - high * divisor.low)) * reciprocal }
    }
}
