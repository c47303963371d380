//! Sines, cosines, tangents and arctangents.
//!
//! Angles are reduced exactly, but by the x87's 66-bit value of pi and not the true one. Large angles therefore give
//! what the chip gives, far from what mathematics would; Jin X's Radar draws its picture from one such value.

use super::pair::{Pair, nearest};

/// The chip's right angle, in units of 2^-65.
const RIGHT_ANGLE: u128 = 0x3_243F_6A88_85A3_08D3;
const UNIT: f64 = 1.0 / (1_u128 << 65) as f64;
/// 2^64 over a right angle, rounded down.
const RIGHT_ANGLES_PER_RADIAN: u128 = (1 << 127) / ((RIGHT_ANGLE >> 2) + 1);
/// Below 2 to this power, a whole number of steps is taken from an angle with no rounding.
pub(crate) const LARGE_ANGLE_EXPONENT: i32 = 11;

const QUARTER: usize = 256;
const STEPS_IN_CIRCLE: usize = 4 * QUARTER;
/// One step, in two parts of 33 bits.
const STEP: Pair = Pair {
    high: (RIGHT_ANGLE >> 33 << 33) as f64 * UNIT / QUARTER as f64,
    low: (RIGHT_ANGLE % (1 << 33)) as f64 * UNIT / QUARTER as f64,
};
/// A tiny angle's sine or arctangent is made at least this share less than the angle, for directed rounding to see.
const SHORTFALL: f64 = 1.0 / (1_u128 << 76) as f64;

/// The sine at each step, as a short pair.
static SINES: [Pair; STEPS_IN_CIRCLE] = {
    let mut table = [Pair::of(0.0); STEPS_IN_CIRCLE];
    let mut step = 1;
    while step <= QUARTER {
        // The chip measures from the nearer axis, so the later steps are cosines.
        let is_sine = 2 * step <= QUARTER;
        let angle = STEP.normalised().times(Pair::of(if is_sine { step } else { QUARTER - step } as f64));
        let (mut term, mut power) = if is_sine { (angle, 1.0) } else { (Pair::of(1.0), 0.0) };
        let mut sine = Pair::of(0.0);
        while power < 26.0 {
            sine = sine.plus(term);
            term = term.times(angle).times(angle).over(Pair::of(-(power + 1.0) * (power + 2.0)));
            power += 2.0;
        }
        table[step] = sine.short();
        table[2 * QUARTER - step] = sine.short();
        table[2 * QUARTER + step] = sine.short().negated();
        table[4 * QUARTER - step] = sine.short().negated();
        step += 1;
    }
    table
};

/// An angle as a number of steps and a rest.
#[derive(Clone, Copy)]
pub(crate) struct Angle {
    steps: usize,
    /// The rest's sine, which is short, and its cosine less 1.
    sine: Pair,
    fall: f64,
}

impl Angle {
    /// For an angle below 2^[`LARGE_ANGLE_EXPONENT`] that has at most 64 bits.
    #[inline(always)]
    pub fn small(angle: Pair) -> Self {
        let (count, steps) = nearest(angle.high * (1.0 / STEP.rounded()));
        let rest = Pair::ordered_sum(angle.high - count * STEP.high, angle.low - count * STEP.low);
        let square = rest.high * rest.high;
        let fourth = square * square;
        let mut sine = rest.short();
        sine.low +=
            rest.high * ((square * (-1.0 / 6.0) - SHORTFALL) + fourth * (1.0 / 120.0 - square * (1.0 / 5040.0)));
        let fall = square * -0.5 + (fourth * (1.0 / 24.0 - square * (1.0 / 720.0)) - rest.high * rest.low);
        Self { steps: steps as usize, sine, fall }
    }

    /// For the angle `significand * 2^(exponent - 63)`, with an exponent from 0 to 62.
    #[inline(always)]
    pub fn large(is_negative: bool, exponent: i32, significand: u64) -> Self {
        let significand = u128::from(significand);
        let quadrant = ((significand * RIGHT_ANGLES_PER_RADIAN) >> 64) as u64 >> (63 - exponent);
        // The quadrant may be a little short, and the rest is then a few right angles.
        let rest = (significand << (exponent + 2)) - u128::from(quadrant) * RIGHT_ANGLE;
        let high = (rest >> 20) as i64 as f64 * (UNIT * f64::from(1 << 20));
        let rest = Pair { high, low: f64::from(rest as u32 % (1 << 20)) * UNIT };
        let angle = Self::small(if is_negative { rest.negated() } else { rest });
        let quadrant = if is_negative { quadrant.wrapping_neg() } else { quadrant } as usize % 4;
        Self { steps: angle.steps.wrapping_add(quadrant * QUARTER), ..angle }
    }

    /// The sine of the angle that is so many steps further on.
    #[inline(always)]
    fn sine_after(&self, steps: usize) -> Pair {
        let [sine, cosine] =
            [steps, steps + QUARTER].map(|more| SINES[self.steps.wrapping_add(more) % STEPS_IN_CIRCLE]);
        let mut sum = sine.ordered_plus(cosine.short_times(self.sine));
        sum.low += sine.rounded() * self.fall;
        sum
    }

    #[inline(always)]
    pub fn sine(&self) -> Pair {
        self.sine_after(0)
    }

    #[inline(always)]
    pub fn cosine(&self) -> Pair {
        self.sine_after(QUARTER)
    }

    #[inline(always)]
    pub fn tangent(&self) -> Pair {
        self.sine().normalised().short_over(self.cosine().normalised().short())
    }
}

const SLOPES: usize = 256;

/// The arctangent of each slope from 0 to 1, by Euler's series.
static ARCTANGENTS: [Pair; SLOPES + 1] = {
    let mut table = [Pair::of(0.0); SLOPES + 1];
    let mut step = 0;
    while step <= SLOPES {
        let slope = step as f64 / SLOPES as f64;
        let (square, hypotenuse) = (slope * slope, 1.0 + slope * slope);
        let (mut angle, mut term, mut even) = (Pair::of(0.0), Pair::of(slope).over(Pair::of(hypotenuse)), 2.0);
        while term.high > 1e-26 {
            angle = angle.plus(term);
            term = term.times(Pair::of(even * square)).over(Pair::of((even + 1.0) * hypotenuse));
            even += 2.0;
        }
        table[step] = angle.coarse();
        step += 1;
    }
    table
};

/// The axis from which an octant's angles are measured, and in which direction. By `2 * is_left + is_steep`.
static OCTANTS: [(Pair, f64); 4] = {
    let right_angle = Pair::PI.times(Pair::of(0.5)).coarse();
    [(Pair::of(0.0), 1.0), (right_angle, -1.0), (Pair::PI.coarse(), -1.0), (right_angle, 1.0)]
};

/// The angle of a point above the x axis, given the sizes of its smaller and its larger coordinate. It is steep if the
/// larger is y.
#[inline(always)]
pub(crate) fn angle_of_point(smaller: Pair, larger: Pair, is_left: bool, is_steep: bool) -> Pair {
    let (count, step) = nearest(smaller.high * SLOPES as f64 / larger.high);
    let (slope, rise, run) = (count / SLOPES as f64, smaller.short(), larger.short());
    // atan(t) = atan(s) + atan((t - s) / (1 + ts)), where s is the step nearest to t.
    let above = Pair::ordered_sum(rise.high - slope * run.high, rise.low - slope * run.low);
    let below = Pair { high: run.high + slope * rise.high, low: run.low + slope * rise.low };
    let mut rest = above.short_over(below.short());
    let tangent = rest.rounded();
    let square = tangent * tangent;
    rest.low += tangent * ((square * (-1.0 / 3.0) - SHORTFALL) + square * square * (1.0 / 5.0 - square * (1.0 / 7.0)));

    let (axis, direction) = OCTANTS[2 * usize::from(is_left) + usize::from(is_steep)];
    let entry = ARCTANGENTS[(step as usize).min(SLOPES)];
    let start = Pair { high: axis.high + direction * entry.high, low: axis.low + direction * entry.low };
    start.ordered_plus(Pair { high: direction * rest.high, low: direction * rest.low })
}
