//! FSIN, FCOS, FSINCOS, FPTAN and FPATAN.

use super::float::{BIAS, Class, F80, Finite};
use super::pairs::{PI, TINY};
use super::round::{Alu, Unrounded};
use crate::x87::functions::{Angle, LARGE_ANGLE_EXPONENT, angle_of_point};

/// Below 2 to this power, a tangent is above its angle by less than the functions' error.
const TANGENT_IS_ANGLE: i32 = -35;

/// Whether the chip declines an angle, leaving it as it is and setting C2.
#[inline(always)]
pub(crate) fn out_of_range(angle: F80) -> bool {
    angle.is_normal() && angle.biased_exponent() >= BIAS + 63
}

/// Also gives the power of two that its sine must be scaled by.
#[inline(always)]
fn reduce(angle: Finite) -> (Angle, i32) {
    if angle.exponent >= LARGE_ANGLE_EXPONENT {
        return (Angle::large(angle.negative, angle.exponent, angle.significand), 0);
    }
    let (pair, scale) = angle.to_scaled_pair();
    (Angle::small(pair), scale)
}

impl Alu {
    /// A function of an angle that is in range: `at_zero` for a zero, and otherwise what `function` makes of it.
    #[inline(always)]
    fn circular(&mut self, angle: F80, at_zero: F80, function: impl FnOnce(&mut Self, Finite) -> F80) -> F80 {
        self.unary(angle, |alu, class| match class {
            Class::Infinity => None,
            Class::Zero => Some(at_zero),
            _ => Some(function(alu, angle.finite())),
        })
    }

    #[inline]
    pub fn sine(&mut self, angle: F80) -> F80 {
        self.circular(angle, angle, |alu, angle| {
            let (angle, scale) = reduce(angle);
            alu.approximate(angle.sine(), scale)
        })
    }

    #[inline]
    pub fn cosine(&mut self, angle: F80) -> F80 {
        self.circular(angle, F80::ONE, |alu, angle| alu.approximate(reduce(angle).0.cosine(), 0))
    }

    #[inline(always)]
    pub fn sine_and_cosine(&mut self, angle: F80) -> (F80, F80) {
        if !angle.is_normal() {
            return (self.sine(angle), self.cosine(angle));
        }
        let (angle, scale) = reduce(angle.normal());
        (self.approximate(angle.sine(), scale), self.approximate(angle.cosine(), 0))
    }

    /// The tangent, and the 1 that FPTAN pushes after it.
    #[inline(always)]
    pub fn tangent(&mut self, angle: F80) -> (F80, F80) {
        let tangent = self.circular(angle, angle, |alu, angle| {
            if angle.exponent < TANGENT_IS_ANGLE {
                let exact = Unrounded::from(angle);
                return alu.round_extended(Unrounded { significand: exact.significand | 1, ..exact });
            }
            alu.approximate(reduce(angle).0.tangent(), 0)
        });
        (tangent, if tangent.is_number() { F80::ONE } else { tangent })
    }

    /// The angle of the point (x, y).
    #[inline(always)]
    pub fn angle(&mut self, y: F80, x: F80) -> F80 {
        self.binary(y, x, |alu, class_y, class_x| {
            let angle = match (class_y, class_x) {
                (Class::Infinity, Class::Infinity) if x.is_negative() => {
                    Unrounded { significand: PI.significand / 4 * 3, ..PI }
                }
                (Class::Infinity, Class::Infinity) => PI.scaled(-2),
                (Class::Zero, _) | (_, Class::Infinity) if !x.is_negative() => return Some(F80::zero(y.is_negative())),
                (Class::Zero, _) | (_, Class::Infinity) => PI,
                (Class::Infinity, _) | (_, Class::Zero) => PI.scaled(-1),
                _ => return Some(alu.finite_angle(y.finite(), x.finite())),
            };
            Some(alu.round_extended(Unrounded { negative: y.is_negative(), ..angle }))
        })
    }

    #[inline(always)]
    fn finite_angle(&mut self, y: Finite, x: Finite) -> F80 {
        let is_steep = (y.exponent, y.significand) > (x.exponent, x.significand);
        let (smaller, larger) = if is_steep { (x, y) } else { (y, x) };
        let gap = smaller.exponent - larger.exponent;
        let size = |value: Finite, exponent| Finite { negative: false, ..value }.to_pair(exponent);
        let angle = angle_of_point(size(smaller, gap.max(TINY)), size(larger, 0), x.negative, is_steep);
        let scale = if x.negative || is_steep { 0 } else { gap - gap.max(TINY) };
        self.approximate(if y.negative { angle.negated() } else { angle }, scale)
    }
}
