//! FSIN, FCOS, FSINCOS, FPTAN and FPATAN.
//!
//! Angles are reduced exactly, but by the x87's 66-bit value of pi and not the true one. Large angles therefore give
//! what the chip gives, far from what mathematics would; Jin X's Radar draws its picture from one such value.

use super::float::{BIAS, Class, F80, Finite};
use super::round::{Alu, Unrounded};
use super::wide::{FIXED_ONE, Fixed, PI, STEP_BITS, STEPS, Series, fixed_product, split_step};

/// The chip's right angle, in units of 2^-65.
const RIGHT_ANGLE: u128 = PI.significand >> 62;
/// 2^64 over a right angle, rounded down.
const RIGHT_ANGLES_PER_RADIAN: u128 = (1 << 127) / ((RIGHT_ANGLE >> 2) + 1);

/// `1 - sin(x)/x`, `1 - cos(x)` and `1 - atan(x)/x`, each in powers of x squared.
const SINE: Series<4> = Series::new([6, 120, 5040, 362_880], true);
const COSINE: Series<4> = Series::new([2, 24, 720, 40_320], true);
const ARCTANGENT: Series<5> = Series::new([3, 5, 7, 9, 11], true);

/// The cosine and the sine of each step up to one radian, by Taylor's series.
static COSINES_AND_SINES: [[Fixed; 2]; STEPS] = {
    let mut table = [[0; 2]; STEPS];
    let mut step = 0;
    while step < STEPS {
        let (mut term, mut power) = (FIXED_ONE, 0);
        while term != 0 {
            let sum = &mut table[step][power % 2];
            *sum = if power % 4 < 2 { *sum + term } else { *sum - term };
            power += 1;
            term = term / (STEPS * power) as u128 * step as u128;
        }
        step += 1;
    }
    table
};

/// The arctangent of each step up to 1, by Euler's series.
static ARCTANGENTS: [Fixed; STEPS + 1] = {
    let mut table = [0; STEPS + 1];
    let mut step = 0;
    while step <= STEPS {
        let square = (step * step) as u128;
        let hypotenuse = (STEPS * STEPS) as u128 + square;
        let (mut term, mut even) = (FIXED_ONE / hypotenuse * (STEPS * step) as u128, 2);
        while term != 0 {
            table[step] += term;
            term = term / ((even + 1) * hypotenuse) * (even * square);
            even += 2;
        }
        step += 1;
    }
    table
};

/// Whether the chip declines an angle, leaving it as it is and setting C2.
pub(super) fn out_of_range(angle: F80) -> bool {
    angle.is_normal() && angle.biased_exponent() >= BIAS + 63
}

/// The sine and the cosine of an angle.
#[derive(Clone, Copy)]
pub(super) struct Circle {
    pub sine: Unrounded,
    pub cosine: Unrounded,
}

impl Circle {
    #[inline(always)]
    fn at(angle: Finite) -> Self {
        let (quadrant, rest) = reduce(angle);
        let (step, offset) = split_step(rest.to_fixed());
        let square = fixed_product(offset, offset);
        let (sine_ratio, cosine) = (FIXED_ONE - SINE.at(square), FIXED_ONE - COSINE.at(square));
        let (sine, cosine) = if step == 0 {
            (rest.times(Unrounded::from_fixed(sine_ratio)), cosine)
        } else {
            let [step_cosine, step_sine] = COSINES_AND_SINES[step];
            let sine = fixed_product(offset, sine_ratio);
            let total_sine = fixed_product(step_sine, cosine) + fixed_product(step_cosine, sine);
            let total_cosine = fixed_product(step_cosine, cosine) - fixed_product(step_sine, sine);
            (Unrounded::from_fixed(total_sine).negated_if(rest.negative), total_cosine)
        };
        let cosine = Unrounded::from_fixed(cosine);
        let (sine, cosine) = if quadrant & 1 == 0 { (sine, cosine) } else { (cosine, sine.negated_if(true)) };
        let opposite = quadrant & 2 != 0;
        Self { sine: sine.negated_if(opposite != angle.negative), cosine: cosine.negated_if(opposite) }
    }
}

/// Splits an angle's magnitude into right angles and a rest of at most half of one, either way.
///
/// The rest is never zero: the chip's right angle has 66 significant bits, and an operand only 64.
#[inline(always)]
fn reduce(angle: Finite) -> (u64, Unrounded) {
    if angle.exponent < -1 {
        return (0, Finite { negative: false, ..angle }.into());
    }
    let significand = u128::from(angle.significand);
    let mut quadrant = ((significand * RIGHT_ANGLES_PER_RADIAN) >> 64 >> (63 - angle.exponent)) as u64;
    let mut rest = ((significand << (angle.exponent + 2)) - u128::from(quadrant) * RIGHT_ANGLE) as i128;
    while rest > (RIGHT_ANGLE / 2) as i128 {
        rest -= RIGHT_ANGLE as i128;
        quadrant += 1;
    }
    (quadrant, Unrounded::normalized(rest < 0, 127 - 65, rest.unsigned_abs()))
}

/// The arctangent of `|y / x|`, where that is at most 1.
fn arctangent(y: Finite, x: Finite) -> Unrounded {
    let distance = (x.exponent - y.exponent) as u32;
    let run = u128::from(x.significand) << 62;
    let rise = (u128::from(y.significand) << 62).checked_shr(distance).unwrap_or(0);
    let step = (rise >> (62 - STEP_BITS)) / u128::from(x.significand);
    // atan(t) = atan(s) + atan((t - s) / (1 + ts)), where s is the step below t.
    let tangent = if step == 0 {
        Unrounded { negative: false, ..Unrounded::from(y).over(x.into()) }
    } else {
        Unrounded::from_fixed(rise - step * (run >> STEP_BITS))
            .over(Unrounded::from_fixed(run + step * (rise >> STEP_BITS)))
    };
    let offset = tangent.to_fixed();
    let ratio = FIXED_ONE - ARCTANGENT.at(fixed_product(offset, offset));
    if step == 0 {
        tangent.times(Unrounded::from_fixed(ratio))
    } else {
        Unrounded::from_fixed(ARCTANGENTS[step as usize] + fixed_product(offset, ratio))
    }
}

impl Alu {
    /// A function of an angle that is in range: `at_zero` for a zero, and otherwise what `function` makes of it.
    #[inline(always)]
    fn circular(&mut self, angle: F80, at_zero: F80, function: impl FnOnce(Circle) -> Unrounded) -> F80 {
        self.unary(angle, |alu, class| match class {
            Class::Infinity => None,
            Class::Zero => Some(at_zero),
            _ => Some(alu.approximate(function(Circle::at(angle.finite())))),
        })
    }

    pub fn sine(&mut self, angle: F80) -> F80 {
        self.circular(angle, angle, |circle| circle.sine)
    }

    pub fn cosine(&mut self, angle: F80) -> F80 {
        self.circular(angle, F80::ONE, |circle| circle.cosine)
    }

    pub fn sine_and_cosine(&mut self, angle: F80) -> (F80, F80) {
        if !angle.is_normal() {
            return (self.sine(angle), self.cosine(angle));
        }
        let circle = Circle::at(angle.normal());
        (self.approximate(circle.sine), self.approximate(circle.cosine))
    }

    /// The tangent, and the 1 that FPTAN pushes after it.
    pub fn tangent(&mut self, angle: F80) -> (F80, F80) {
        let tangent = self.circular(angle, angle, |circle| circle.sine.over(circle.cosine));
        (tangent, if tangent.is_number() { F80::ONE } else { tangent })
    }

    /// The angle of the point (x, y).
    pub fn angle(&mut self, y: F80, x: F80) -> F80 {
        self.binary(y, x, |alu, class_y, class_x| {
            let acute = match (class_y, class_x) {
                (Class::Infinity, Class::Infinity) => PI.scaled(-2),
                (Class::Zero, _) | (_, Class::Infinity) if !x.is_negative() => return Some(F80::zero(y.is_negative())),
                (Class::Zero, _) | (_, Class::Infinity) => Unrounded::from_fixed(0),
                (Class::Infinity, _) | (_, Class::Zero) => PI.scaled(-1),
                _ if y.magnitude() <= x.magnitude() => arctangent(y.finite(), x.finite()),
                _ => PI.scaled(-1).plus(arctangent(x.finite(), y.finite()).negated_if(true)),
            };
            let angle = if x.is_negative() { PI.plus(acute.negated_if(true)) } else { acute };
            Some(alu.approximate(angle.negated_if(y.is_negative())))
        })
    }
}
