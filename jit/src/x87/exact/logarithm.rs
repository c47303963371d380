//! F2XM1, FYL2X and FYL2XP1.
//!
//! Results near zero keep their full relative precision, which is the reason that these instructions have their shape.

use std::cmp::Ordering;

use super::float::{BIAS, Class, F80, INTEGER_BIT};
use super::round::{Alu, Unrounded};
use super::wide::{FIXED_ONE, Fixed, LN_2, LOG2_E, ONE, STEP_BITS, STEPS, Series, fixed_product, split_step};
use crate::x87::words::INEXACT;

/// `(exp(x) - 1)/x - 1` in powers of x, and `atanh(x)/x - 1` in powers of x squared.
const EXPONENTIAL: Series<8> = Series::new([2, 6, 24, 120, 720, 5040, 40_320, 362_880], false);
const AREA_TANGENT: Series<4> = Series::new([3, 5, 7, 9], false);

/// Two to the power of each step below 1, by Taylor's series.
static POWERS: [Fixed; STEPS] = {
    let mut table = [0; STEPS];
    let mut step = 0;
    while step < STEPS {
        let exponent = (LN_2.to_fixed() >> STEP_BITS) * step as u128;
        let (mut term, mut power) = (FIXED_ONE, 0);
        while term != 0 {
            table[step] += term;
            power += 1;
            term = fixed_product(term, exponent) / power;
        }
        step += 1;
    }
    table
};

/// The natural logarithm of 1 plus each step below 1, as twice the series of atanh((x - 1) / (x + 1)).
static LOGARITHMS: [Fixed; STEPS] = {
    let mut table = [0; STEPS];
    let mut step = 0;
    while step < STEPS {
        let (above, below) = (step as u128, (2 * STEPS + step) as u128);
        let (mut term, mut odd) = (FIXED_ONE / below * 2 * above, 1);
        while term != 0 {
            table[step] += term / odd;
            term = term / (below * below) * (above * above);
            odd += 2;
        }
        step += 1;
    }
    table
};

/// `2^x - 1`, for a positive x below 1.
fn power_less_one(x: Unrounded) -> Unrounded {
    let (step, offset) = split_step(x.to_fixed());
    let exponent = fixed_product(offset, LN_2.to_fixed());
    let ratio = FIXED_ONE + EXPONENTIAL.at(exponent);
    if step == 0 {
        return x.times(LN_2).times(Unrounded::from_fixed(ratio));
    }
    Unrounded::from_fixed(POWERS[step] - FIXED_ONE + fixed_product(POWERS[step], fixed_product(exponent, ratio)))
}

/// `ln((base + difference) / base)`, where the difference is at most half a step of the base.
fn logarithm_near(base: Unrounded, difference: Unrounded) -> Unrounded {
    let tangent = difference.over(base.scaled(1).plus(difference));
    let square = fixed_product(tangent.to_fixed(), tangent.to_fixed());
    tangent.times(Unrounded::from_fixed(FIXED_ONE + AREA_TANGENT.at(square))).scaled(1)
}

/// The binary logarithm of a positive number.
fn binary_logarithm(x: Unrounded) -> Unrounded {
    // Taking the nearest step, with 2 as the next exponent's 1, leaves nothing to cancel just below a power of two.
    let nearest = (x.significand >> (126 - STEP_BITS)).div_ceil(2) as usize;
    let (exponent, step) = if nearest == 2 * STEPS { (x.exponent + 1, 0) } else { (x.exponent, nearest - STEPS) };
    let base = Unrounded::from_fixed(((STEPS + step) as u128) << (127 - STEP_BITS));
    let difference = x.scaled(-exponent).plus(base.negated_if(true));
    let whole = Unrounded::normalized(exponent < 0, 127, exponent.unsigned_abs().into());
    whole.plus(Unrounded::from_fixed(LOGARITHMS[step]).plus(logarithm_near(base, difference)).times(LOG2_E))
}

/// A logarithm, as far as its product with another operand needs to know.
enum Logarithm {
    Zero { negative: bool },
    Finite(Unrounded),
    Infinite,
}

impl Alu {
    /// `2^x - 1`.
    pub fn power_less_one(&mut self, x: F80) -> F80 {
        self.unary(x, |alu, class| {
            Some(match (class, x.magnitude().cmp(&F80::ONE.magnitude())) {
                (Class::Infinity, _) if x.is_negative() => F80::ONE.negated(),
                (Class::Zero | Class::Infinity, _) => x,
                (_, Ordering::Less) => {
                    let growth = power_less_one(x.with_sign(false).finite().into());
                    alu.approximate(if x.is_negative() {
                        growth.over(ONE.plus(growth)).negated_if(true)
                    } else {
                        growth
                    })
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
                Some(alu.round_extended(Unrounded::from(whole.normal()).times(y.normal().into())))
            }
            _ => alu.weigh(y, Logarithm::Finite(binary_logarithm(x.finite().into()))),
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
            _ => {
                let x = Unrounded::from(x.finite());
                let near_one = x.exponent < -(STEP_BITS as i32 + 1);
                let logarithm =
                    if near_one { logarithm_near(ONE, x).times(LOG2_E) } else { binary_logarithm(ONE.plus(x)) };
                alu.weigh(y, Logarithm::Finite(logarithm))
            }
        })
    }

    fn weigh(&mut self, y: F80, logarithm: Logarithm) -> Option<F80> {
        match (y.class(), logarithm) {
            (Class::Infinity, Logarithm::Zero { .. }) | (Class::Zero, Logarithm::Infinite) => None,
            (_, Logarithm::Zero { negative }) => Some(F80::zero(y.is_negative() != negative)),
            (_, Logarithm::Infinite) => Some(F80::infinity(y.is_negative())),
            (Class::Zero | Class::Infinity, Logarithm::Finite(value)) => {
                Some(y.with_sign(y.is_negative() != value.negative))
            }
            (_, Logarithm::Finite(value)) => Some(self.approximate(value.times(y.finite().into()))),
        }
    }
}
