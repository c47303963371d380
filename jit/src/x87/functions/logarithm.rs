//! Powers and logarithms to the base 2.

use std::f64::consts::{LN_2, LOG2_E};

use super::pair::{Pair, nearest};

const POWERS_IN_OCTAVE: usize = 128;

/// `2^x - 1` at a step, and the next two coefficients of its series there, which are short.
#[derive(Clone, Copy)]
struct Power {
    growth: Pair,
    slope: Pair,
    curve: Pair,
}

/// For x from -1 to 1.
static POWERS: [Power; 2 * POWERS_IN_OCTAVE + 1] = {
    let zero = Pair::of(0.0);
    let mut table = [Power { growth: zero, slope: zero, curve: zero }; 2 * POWERS_IN_OCTAVE + 1];
    let mut step = 0;
    while step < table.len() {
        let exponent = Pair::LN_2.times(Pair::of(step as f64 / POWERS_IN_OCTAVE as f64 - 1.0));
        let (mut growth, mut term, mut power) = (zero, exponent, 1.0);
        while term.high.abs() > 1e-28 {
            growth = growth.plus(term);
            power += 1.0;
            term = term.times(exponent).over(Pair::of(power));
        }
        let slope = growth.plus(Pair::of(1.0)).times(Pair::LN_2);
        let curve = slope.times(Pair::LN_2).times(Pair::of(0.5));
        table[step] = Power { growth, slope: slope.short(), curve: curve.short() };
        step += 1;
    }
    table
};

/// `2^x - 1`, for x from -1 to 1.
#[inline(always)]
pub(crate) fn power_of_two_less_one(x: Pair) -> Pair {
    let (count, step) = nearest(x.high * POWERS_IN_OCTAVE as f64);
    let Power { growth, slope, curve } = POWERS[(step as usize).wrapping_add(POWERS_IN_OCTAVE).min(POWERS.len() - 1)];
    let rest = Pair::ordered_sum(x.high - count / POWERS_IN_OCTAVE as f64, x.low);
    let u = rest.high * LN_2;
    let square = u * u;
    let late = (1.0 / 6.0 + u * (1.0 / 24.0)) + square * ((1.0 / 120.0 + u * (1.0 / 720.0)) + square * (1.0 / 5040.0));
    let mut ratio = slope.ordered_plus(curve.short_times(rest.short()));
    ratio.low += slope.rounded() * square * late;
    growth.ordered_plus(ratio.short().short_times(rest.short()))
}

/// Significands are taken from 3/4 to 3/2, so that nothing cancels near 1, and looked up by their first bits.
const LEAST: u64 = 0.75_f64.to_bits();
const STEPS: usize = 256;
const STEP_SHIFT: u32 = 52 - STEPS.ilog2();

/// A factor of ten bits that brings a step close to 1, and the logarithm of its reciprocal.
static LOGARITHMS: [(f64, Pair); STEPS + 1] = {
    let mut table = [(0.0, Pair::of(0.0)); STEPS + 1];
    let mut step = 0;
    while step < table.len() {
        let factor = nearest(512.0 / f64::from_bits(LEAST + ((step as u64) << STEP_SHIFT))).0 / 512.0;
        let ratio = Pair::of(1.0 - factor).over(Pair::of(1.0 + factor));
        let (mut half, mut term, mut odd) = (Pair::of(0.0), ratio, 1.0);
        while term.high.abs() > 1e-28 {
            half = half.plus(term.over(Pair::of(odd)));
            term = term.times(ratio).times(ratio);
            odd += 2.0;
        }
        table[step] = (factor, half.plus(half).over(Pair::LN_2).coarse());
        step += 1;
    }
    table
};

/// `log2(x) + exponent`, for a positive x whose parts are normal doubles, and whose low part is below the high one's
/// last place.
#[inline(always)]
pub(crate) fn logarithm(x: Pair, exponent: i32) -> Pair {
    const ONE: u64 = 1_f64.to_bits();
    let above = x.high.to_bits().wrapping_sub(LEAST);
    let (octaves, fraction) = (above as i64 >> 52, above % (1 << 52));
    let scale = f64::from_bits(ONE.wrapping_sub(above - fraction));
    let significand = Pair { high: f64::from_bits(LEAST + fraction), low: x.low * scale }.short();
    let (factor, entry) = LOGARITHMS[((fraction >> (STEP_SHIFT - 1)) as usize).div_ceil(2)];
    let rest = Pair::ordered_sum(significand.high * factor - 1.0, significand.low * factor);
    let whole = Pair { high: f64::from(exponent + octaves as i32) + entry.high, low: entry.low };
    whole.ordered_plus(logarithm_near_one(rest))
}

/// `log2(1 + x)`, for an x below 2^-8 in size.
#[inline(always)]
pub(crate) fn logarithm_near_one(x: Pair) -> Pair {
    const SLOPE: Pair = Pair::of(1.0).over(Pair::LN_2).short();
    const CURVE: Pair = Pair::of(-0.5).over(Pair::LN_2).short();
    let (r, square) = (x.high, x.high * x.high);
    let early = (LOG2_E / 3.0 - r * (LOG2_E / 4.0)) + square * (LOG2_E / 5.0 - r * (LOG2_E / 6.0));
    let late = (LOG2_E / 7.0 - r * (LOG2_E / 8.0)) + square * (LOG2_E / 9.0);
    let mut ratio = SLOPE.ordered_plus(CURVE.short_times(x.short()));
    ratio.low += square * (early + square * square * late);
    ratio.short().short_times(x.short())
}
