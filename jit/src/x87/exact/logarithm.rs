//! F2XM1, FYL2X and FYL2XP1.
//!
//! Results near zero keep their full relative precision, which is the reason that these instructions have their shape.

use std::cmp::Ordering;

use super::float::{BIAS, Class, F80, Finite, INTEGER_BIT};
use super::pairs::TINY;
use super::round::{Alu, Unrounded};
use crate::x87::functions::{self, Pair};
use crate::x87::words::INEXACT;

/// Below 2 to this power, `1 + x` is never formed.
const NEAR_ONE: i32 = -9;

#[inline(always)]
fn logarithm(x: Finite) -> Logarithm {
    Logarithm::Finite(functions::logarithm(x.to_pair(0), x.exponent), 0)
}

/// For an x above -1.
fn logarithm_of_successor(x: Finite) -> Logarithm {
    if x.exponent > -TINY {
        return logarithm(x);
    }
    let (pair, scale) = x.to_scaled_pair();
    if x.exponent < NEAR_ONE {
        return Logarithm::Finite(functions::logarithm_near_one(pair), scale);
    }
    Logarithm::Finite(functions::logarithm(Pair::of(1.0).plus(pair), 0), 0)
}

/// A logarithm, as far as its product with another operand needs to know.
enum Logarithm {
    Zero {
        negative: bool,
    },
    /// With the power of two that it must be scaled by.
    Finite(Pair, i32),
    Infinite,
}

impl Alu {
    /// `2^x - 1`.
    #[inline(always)]
    pub fn power_less_one(&mut self, x: F80) -> F80 {
        self.unary(x, |alu, class| {
            Some(match (class, x.magnitude().cmp(&F80::ONE.magnitude())) {
                (Class::Infinity, _) if x.is_negative() => F80::ONE.negated(),
                (Class::Zero | Class::Infinity, _) => x,
                (_, Ordering::Less) => {
                    let (pair, scale) = x.finite().to_scaled_pair();
                    alu.approximate(functions::power_of_two_less_one(pair), scale)
                }
                (_, order) => {
                    // Past 1 the manual promises nothing, and chips hand the operand back.
                    alu.raised |= INEXACT;
                    if order.is_eq() && x.is_negative() { F80::new(true, BIAS - 1, INTEGER_BIT) } else { x }
                }
            })
        })
    }

    /// `y * log2(x)`.
    #[inline(always)]
    pub fn times_logarithm(&mut self, y: F80, x: F80) -> F80 {
        self.binary(y, x, |alu, class_y, class_x| match (class_y, class_x) {
            (Class::Zero, Class::Zero) => None,
            (Class::Infinity, Class::Zero) => Some(y.negated()),
            (_, Class::Zero) => Some(alu.pole(!y.is_negative())),
            _ if x.is_negative() => None,
            (_, Class::Infinity) => alu.weigh(y, Logarithm::Infinite),
            _ if x == F80::ONE => alu.weigh(y, Logarithm::Zero { negative: false }),
            (Class::Normal, _) if x.significand == INTEGER_BIT => {
                // The logarithm of a power of two is whole, and directed rounding must not move it.
                alu.raised |= INEXACT;
                let whole = F80::from_integer(x.finite().exponent.into());
                Some(alu.round_extended(Unrounded::product(whole.normal(), y.normal())))
            }
            _ => alu.weigh(y, logarithm(x.finite())),
        })
    }

    /// `y * log2(x + 1)`.
    pub fn times_logarithm_of_successor(&mut self, y: F80, x: F80) -> F80 {
        self.binary(y, x, |alu, class_y, class_x| match class_x {
            Class::Zero => alu.weigh(y, Logarithm::Zero { negative: x.is_negative() }),
            Class::Infinity if x.is_negative() => None,
            Class::Infinity => alu.weigh(y, Logarithm::Infinite),
            _ if x.is_negative() && x.biased_exponent() >= BIAS => match class_y {
                Class::Zero | Class::Infinity => Some(y.negated()),
                _ => {
                    // From -1 down the manual promises nothing, and chips hand the operand back.
                    alu.raised |= INEXACT;
                    Some(x)
                }
            },
            _ => alu.weigh(y, logarithm_of_successor(x.finite())),
        })
    }

    #[inline(always)]
    fn weigh(&mut self, y: F80, logarithm: Logarithm) -> Option<F80> {
        match (y.class(), logarithm) {
            (Class::Infinity, Logarithm::Zero { .. }) | (Class::Zero, Logarithm::Infinite) => None,
            (_, Logarithm::Zero { negative }) => Some(F80::zero(y.is_negative() != negative)),
            (_, Logarithm::Infinite) => Some(F80::infinity(y.is_negative())),
            (Class::Zero | Class::Infinity, Logarithm::Finite(value, _)) => {
                Some(y.with_sign(y.is_negative() != (value.high < 0.0)))
            }
            (_, Logarithm::Finite(value, scale)) => {
                let y = y.finite();
                Some(self.approximate(y.to_pair(0).short().short_times(value.short()), scale + y.exponent))
            }
        }
    }
}
