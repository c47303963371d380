//! Sines, cosines, tangents and arctangents: a table's nearest entry, and a short series for the rest.
//!
//! The entry and the series' first term are added exactly. All else is small beside them, so its errors hardly show.

use super::{SMALLEST, head, nearest, pair::Pair};

/// Up to here a whole number of steps is taken from an angle with no rounding.
pub(crate) const LARGEST_ANGLE: f64 = (1 << 20) as f64;

const STEPS_IN_CIRCLE: usize = 128;
const QUARTER: usize = STEPS_IN_CIRCLE / 4;
/// One step by the chip's 66-bit value of pi, in three parts of at most 27 bits.
const STEP: [f64; 3] = {
    const PI: u128 = 0x3_243F_6A88_85A3_08D3;
    const UNIT: f64 = 2.0 / (STEPS_IN_CIRCLE as u128 * (1 << 64)) as f64;
    [(PI >> 39 << 39) as f64 * UNIT, ((PI % (1 << 39)) >> 12 << 12) as f64 * UNIT, (PI % (1 << 12)) as f64 * UNIT]
};

/// The sine at a step, and its slope there, whose high part is zero or a power of two.
#[derive(Clone, Copy)]
struct Point {
    sine: Pair,
    slope: Pair,
}

static CIRCLE: [Point; STEPS_IN_CIRCLE] = {
    let mut sines = [Pair::of(0.0); STEPS_IN_CIRCLE];
    let mut step = 1;
    while step <= QUARTER {
        let angle = Pair::PI.times(Pair::of(2.0 * step as f64 / STEPS_IN_CIRCLE as f64));
        let (mut sine, mut term, mut power) = (Pair::of(0.0), angle, 1.0);
        while power < 30.0 {
            sine = sine.plus(term);
            term = term.times(angle).times(angle).over(Pair::of(-(power + 1.0) * (power + 2.0)));
            power += 2.0;
        }
        (sines[step], sines[2 * QUARTER - step]) = (sine, sine);
        (sines[2 * QUARTER + step], sines[4 * QUARTER - step]) = (sine.negated(), sine.negated());
        step += 1;
    }
    let mut table = [Point { sine: sines[0], slope: sines[0] }; STEPS_IN_CIRCLE];
    let mut step = 0;
    while step < STEPS_IN_CIRCLE {
        let cosine = sines[(step + QUARTER) % STEPS_IN_CIRCLE];
        let power = f64::from_bits((cosine.high * 1.5).to_bits() & u64::MAX << 52);
        table[step] = Point { sine: sines[step], slope: cosine.with_high(power) };
        step += 1;
    }
    table
};

/// An angle as a number of steps and a rest.
struct Reduced {
    steps: usize,
    rest: Pair,
    /// `sin(rest) - rest` and `cos(rest) - 1`.
    odd: f64,
    even: f64,
}

impl Reduced {
    #[inline(always)]
    fn new(angle: f64) -> Self {
        let (count, steps) = nearest(angle * (STEPS_IN_CIRCLE as f64 / std::f64::consts::TAU));
        let rest = Pair::ordered_sum(angle - count * STEP[0] - count * STEP[1], count * -STEP[2]);
        let square = rest.high * rest.high;
        let fourth = square * square;
        let odd = rest.high * square * (-1.0 / 6.0 + square * (1.0 / 120.0) + fourth * (-1.0 / 5040.0)) + rest.low;
        let even = square * -0.5 + fourth * (1.0 / 24.0 + square * (-1.0 / 720.0));
        Self { steps: steps as usize % STEPS_IN_CIRCLE, rest, odd, even }
    }

    /// The sine of the angle that is so many steps further on.
    #[inline(always)]
    fn sine(&self, further: usize) -> Pair {
        let Point { sine, slope } = CIRCLE[(self.steps + further) % STEPS_IN_CIRCLE];
        let Pair { high, low } = Pair::ordered_sum(sine.high, slope.high * self.rest.high);
        let linear = low + (sine.low + slope.low * self.rest.high);
        Pair { high, low: linear + sine.high * self.even + slope.rounded() * self.odd }
    }
}

pub(super) extern "C" fn sine(x: f64, _: f64) -> f64 {
    if x == 0.0 { x } else { Reduced::new(x).sine(0).rounded() }
}

pub(super) extern "C" fn cosine(x: f64, _: f64) -> f64 {
    Reduced::new(x).sine(QUARTER).rounded()
}

#[inline(always)]
pub(crate) fn sine_and_cosine(x: f64) -> (f64, f64) {
    let angle = Reduced::new(x);
    (if x == 0.0 { x } else { angle.sine(0).rounded() }, angle.sine(QUARTER).rounded())
}

pub(super) extern "C" fn tangent(x: f64, _: f64) -> f64 {
    let angle = Reduced::new(x);
    let [sine, cosine] = [angle.sine(0), angle.sine(QUARTER)].map(|pair| Pair::ordered_sum(pair.high, pair.low));
    if x.abs() < SMALLEST { x } else { sine.over(cosine).high }
}

const SLOPES: usize = 64;

/// The arctangent of a slope, and the coefficients of its series there. The first of them is less 1.
#[derive(Clone, Copy)]
struct Slope {
    angle: Pair,
    series: [f64; 8],
}

static ARCTANGENTS: [Slope; SLOPES + 1] = {
    let mut table = [Slope { angle: Pair::of(0.0), series: [0.0; 8] }; SLOPES + 1];
    let mut step = 0;
    while step <= SLOPES {
        let slope = step as f64 / SLOPES as f64;
        let (square, hypotenuse) = (slope * slope, 1.0 + slope * slope);
        // Euler's series.
        let (mut angle, mut term, mut even) = (Pair::of(0.0), Pair::of(slope).over(Pair::of(hypotenuse)), 2.0);
        while term.high > 1e-24 {
            angle = angle.plus(term);
            term = term.times(Pair::of(even * square)).over(Pair::of((even + 1.0) * hypotenuse));
            even += 2.0;
        }
        table[step].angle = angle.coarse();
        table[step].series[0] = -square / hypotenuse;
        // The terms of the derivative, 1 / (1 + x^2), follow each from the two before.
        let (mut older, mut old, mut power) = (0.0, 1.0 / hypotenuse, 1);
        while power < 8 {
            (older, old) = (old, -(2.0 * slope * old + older) / hypotenuse);
            table[step].series[power] = old / (power + 1) as f64;
            power += 1;
        }
        step += 1;
    }
    table
};

/// The axis from which an octant's angles are measured, and in which direction. By `2 * is_left + is_steep`.
static OCTANTS: [(Pair, f64); 4] = {
    let right_angle = Pair::PI.times(Pair::of(0.5));
    [(Pair::of(0.0), 1.0), (right_angle, -1.0), (Pair::PI, -1.0), (right_angle, 1.0)]
};

/// The angle of the point (x, y).
pub(super) extern "C" fn angle(x: f64, y: f64) -> f64 {
    // Magnitudes are in the order of their bits, with NaNs last.
    let (across, up) = (x.abs().to_bits(), y.abs().to_bits());
    let (short, long) = (f64::from_bits(across.min(up)), f64::from_bits(across.max(up)));
    if !(SMALLEST..1.0 / SMALLEST).contains(&long) || short < SMALLEST && short != 0.0 {
        return f64::NAN;
    }
    let slope = short / long;
    let (coarse, (count, step)) = (head(slope), nearest(slope * SLOPES as f64));
    let fine = (short - coarse * head(long) - coarse * (long - head(long))) / long;
    let (Slope { angle, series: c }, base) = (&ARCTANGENTS[(step as usize).min(SLOPES)], count / SLOPES as f64);
    let d = slope - base;
    let square = d * d;
    let early = (c[0] + d * c[1]) + square * (c[2] + d * c[3]);
    let late = (c[4] + d * c[5]) + square * (c[6] + d * c[7]);
    let small = (angle.low + fine) + d * early + d * square * square * late;
    let (axis, direction) = OCTANTS[2 * usize::from(x.is_sign_negative()) + usize::from(up > across)];
    let sum = Pair::ordered_sum(axis.high, direction * (angle.high + (coarse - base)));
    (sum.high + (sum.low + axis.low + direction * small)).copysign(y)
}
