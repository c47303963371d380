//! Powers and logarithms to the base 2: a table's nearest entry, and a short series for the rest.

use std::f64::consts::{LN_2, LOG2_E};

use super::{SMALLEST, head, nearest, pair::Pair};

const POWERS_IN_OCTAVE: usize = 64;

/// `2^x - 1` and its slope, for x from -1 to 1. The slope's high part is short.
static POWERS: [(Pair, Pair); 2 * POWERS_IN_OCTAVE + 1] = {
    let mut table = [(Pair::of(0.0), Pair::of(0.0)); 2 * POWERS_IN_OCTAVE + 1];
    let mut step = 0;
    while step < table.len() {
        let exponent = Pair::LN_2.times(Pair::of(step as f64 / POWERS_IN_OCTAVE as f64 - 1.0));
        let (mut growth, mut term, mut power) = (Pair::of(0.0), exponent, 1.0);
        while term.high.abs() > 1e-24 {
            growth = growth.plus(term);
            power += 1.0;
            term = term.times(exponent).over(Pair::of(power));
        }
        let slope = growth.plus(Pair::of(1.0)).times(Pair::LN_2);
        table[step] = (growth, slope.with_high(head(slope.high)));
        step += 1;
    }
    table
};

/// For x from -1 to 1.
pub(super) extern "C" fn power_of_two_less_one(x: f64, _: f64) -> f64 {
    if x.abs() < SMALLEST {
        return if x == 0.0 { x } else { f64::NAN };
    }
    let (count, step) = nearest(x * POWERS_IN_OCTAVE as f64);
    let (growth, slope) = POWERS[(step as usize).wrapping_add(POWERS_IN_OCTAVE).min(POWERS.len() - 1)];
    let rest = x - count / POWERS_IN_OCTAVE as f64;
    let u = rest * LN_2;
    let square = u * u;
    let late = (1.0 / 24.0 + u * (1.0 / 120.0)) + square * (1.0 / 720.0 + u * (1.0 / 5040.0));
    let curve = (0.5 + u * (1.0 / 6.0)) + square * late;
    let sum = Pair::ordered_sum(growth.high, slope.high * head(rest));
    let linear = sum.low + growth.low + (slope.high * (rest - head(rest)) + slope.low * rest);
    sum.high + (linear + slope.rounded() * rest * u * curve)
}

/// Significands are taken from 3/4 to 3/2, so that nothing cancels near 1, and looked up by their first bits.
const LEAST: u64 = 0.75_f64.to_bits();
const STEPS: usize = 256;
const STEP_SHIFT: u32 = 52 - STEPS.ilog2();

/// A factor of eight bits that brings a step close to 1, and the logarithm of its reciprocal.
static LOGARITHMS: [(f64, Pair); STEPS + 1] = {
    let mut table = [(0.0, Pair::of(0.0)); STEPS + 1];
    let mut step = 0;
    while step < table.len() {
        let factor = nearest(128.0 / f64::from_bits(LEAST + ((step as u64) << STEP_SHIFT))).0 / 128.0;
        let ratio = Pair::of(1.0 - factor).over(Pair::of(1.0 + factor));
        let (mut half, mut term, mut odd) = (Pair::of(0.0), ratio, 1.0);
        while term.high.abs() > 1e-24 {
            half = half.plus(term.over(Pair::of(odd)));
            term = term.times(ratio).times(ratio);
            odd += 2.0;
        }
        table[step] = (factor, half.plus(half).over(Pair::LN_2).coarse());
        step += 1;
    }
    table
};

/// `y * log2(x)`.
pub(super) extern "C" fn scaled_logarithm(x: f64, y: f64) -> f64 {
    const SLOPE: Pair = Pair::of(1.0).over(Pair::LN_2).with_high(head(LOG2_E));
    if !(f64::MIN_POSITIVE..f64::INFINITY).contains(&x) || y.abs() < SMALLEST && y != 0.0 {
        return f64::NAN;
    }
    let above = x.to_bits().wrapping_sub(LEAST);
    let (exponent, fraction) = (above as i64 >> 52, above % (1 << 52));
    let significand = f64::from_bits(LEAST + fraction);
    let (factor, entry) = LOGARITHMS[((fraction >> (STEP_SHIFT - 1)) as usize).div_ceil(2)];
    // No step of this rounds.
    let r = (head(significand) * factor - 1.0) + (significand - head(significand)) * factor;
    let square = r * r;
    let early = (-1.0 / 2.0 + r * (1.0 / 3.0)) + square * (-1.0 / 4.0 + r * (1.0 / 5.0));
    let late = (-1.0 / 6.0 + r * (1.0 / 7.0)) + square * (-1.0 / 8.0);
    let sum = Pair::ordered_sum(exponent as f64 + entry.high, SLOPE.high * head(r));
    let linear = sum.low + entry.low + (SLOPE.high * (r - head(r)) + SLOPE.low * r);
    let low = linear + LOG2_E * square * (early + square * square * late);
    let (coarse, fine) = (head(sum.high), sum.high - head(sum.high) + low);
    let product = head(y) * coarse;
    if product == 0.0 { product } else { product + ((y - head(y)) * coarse + y * fine) }
}
