//! The functions against long series, and the fast form's against the exact FPU, which has eleven more bits.

use fastrand::Rng;

use super::*;
use crate::x87::exact::{Exact, F80, Instruction};

const TURNS: usize = 100_000;
const FSUBP: (u8, u8) = (6, 0xE9);

/// By how many units in the last place `found` differs from what an instruction at D9h leaves in ST(`index`).
fn error(found: f64, modrm: u8, index: u8, x: f64, y: f64) -> f64 {
    let mut fpu = Exact::holding(&[y, x]);
    fpu.execute(&mut Instruction::new(1, modrm));
    let wanted = fpu.get(index).unwrap();
    fpu.push(wanted);
    fpu.push(F80::from_f64(found));
    fpu.execute(&mut Instruction::new(FSUBP.0, FSUBP.1));
    let size = wanted.to_f64().0.abs();
    fpu.get(0).unwrap().to_f64().0.abs() / (size.next_up() - size)
}

/// A number of either sign below `limit`: of any small size, or close to a multiple of `spacing`.
fn operand(rng: &mut Rng, limit: f64, spacing: f64) -> f64 {
    let any = |rng: &mut Rng, octaves: u32| (2.0 * rng.f64() - 1.0) / (1_u64 << rng.u32(..octaves)) as f64;
    let value = match rng.u8(..4) {
        0 => limit * any(rng, 60),
        1 => (limit * any(rng, 24) / spacing).trunc() * spacing * (1.0 + any(rng, 60) / 1024.0),
        _ => limit.min(4.0) * any(rng, 6),
    };
    value.clamp(-limit, limit)
}

#[test]
fn every_function_is_within_one_unit_in_the_last_place() {
    let mut rng = Rng::with_seed(1);
    for (function, modrm, index) in [
        (Function::Sine, 0xFE, 0),
        (Function::Cosine, 0xFF, 0),
        (Function::Tangent, 0xF2, 1),
        (Function::Angle, 0xF3, 0),
        (Function::PowerOfTwoLessOne, 0xF0, 0),
        (Function::ScaledLogarithm, 0xF1, 0),
    ] {
        let mut worst = 0.0_f64;
        for _ in 0..TURNS {
            let x = match function {
                Function::PowerOfTwoLessOne => operand(&mut rng, 1.0, 1.0 / 128.0),
                Function::ScaledLogarithm => operand(&mut rng, 1e6, 0.25).abs().max(1e-100),
                Function::Angle => operand(&mut rng, 1e6, 1.0),
                _ => operand(&mut rng, LARGEST_ANGLE / 2.0, std::f64::consts::FRAC_PI_2),
            };
            let y = operand(&mut rng, 1e6, 1.0) + 1e-30;
            let error = error(function.pointer()(x, y), modrm, index, x, y);
            assert!(error < 0.75, "{function:?} of {x:e} and {y:e} is {error} units out");
            worst = worst.max(error);
        }
        println!("{function:?}: {worst}");
    }
}

#[test]
fn the_joint_sine_and_cosine_are_the_separate_ones() {
    let mut rng = Rng::with_seed(2);
    for x in std::iter::repeat_with(|| operand(&mut rng, LARGEST_ANGLE / 2.0, 1.0)).take(TURNS) {
        assert_eq!(sine_and_cosine(x), (Function::Sine.pointer()(x, x), Function::Cosine.pointer()(x, x)));
    }
}

#[test]
fn remainders_are_exact() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..TURNS {
        let y = operand(&mut rng, 1e3, 1.0).abs() + 1e-6;
        let x = operand(&mut rng, 1e6, y);
        assert_eq!(Function::Remainder.pointer()(x, y).to_bits(), (x % y).to_bits(), "{x:e} by {y:e}");
    }
}

#[test]
fn whole_answers_and_the_signs_of_zeros_are_kept() {
    use std::f64::consts::{FRAC_PI_2, PI};
    for (function, x, y, wanted) in [
        (Function::Sine, -0.0, 0.0, -0.0),
        (Function::Sine, FRAC_PI_2, 0.0, 1.0),
        (Function::Cosine, 0.0, 0.0, 1.0),
        (Function::Tangent, -0.0, 0.0, -0.0),
        (Function::Angle, 1.0, -0.0, -0.0),
        (Function::Angle, -1.0, 0.0, PI),
        (Function::Angle, -0.0, -2.0, -FRAC_PI_2),
        (Function::PowerOfTwoLessOne, 1.0, 0.0, 1.0),
        (Function::PowerOfTwoLessOne, -1.0, 0.0, -0.5),
        (Function::ScaledLogarithm, 1.0, -3.0, -0.0),
        (Function::ScaledLogarithm, 0.125, 5.0, -15.0_f64),
    ] {
        assert_eq!(function.pointer()(x, y).to_bits(), wanted.to_bits(), "{function:?} of {x} and {y}");
    }
}

/// The terms of the exponential series from `first` on, with every `stride`th one kept and each multiplied by `sign`.
fn series(x: Pair, first: u32, stride: u32, sign: f64) -> Pair {
    let (mut sum, mut term) = (Pair::of(0.0), Pair::of(1.0));
    for power in 0..40 {
        if power >= first && (power - first).is_multiple_of(stride) {
            sum = sum.plus(term);
            term = term.times(Pair::of(sign));
        }
        term = term.times(x).over(Pair::of(f64::from(power + 1)));
    }
    sum
}

fn sine(x: Pair) -> Pair {
    series(x, 1, 2, -1.0)
}

fn cosine(x: Pair) -> Pair {
    series(x, 0, 2, -1.0)
}

fn growth(x: Pair) -> Pair {
    series(x.normalised().times(Pair::LN_2), 1, 1, 1.0)
}

/// A number of 64 bits, of either sign and of any size below `limit`.
fn extended(rng: &mut Rng, limit: f64) -> Pair {
    let high = limit * (2.0 * rng.f64() - 1.0) / (1_u64 << [0, 0, rng.u32(..12), rng.u32(..40)][rng.usize(..4)]) as f64;
    let last_place = (high.abs().next_up() - high.abs()).copysign(high);
    Pair { high, low: last_place * f64::from(rng.u32(..2048)) / 2048.0 }
}

#[test]
fn pairs_are_good_to_an_eighth_of_the_64th_bit() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..TURNS / 5 {
        let (x, run) = (extended(&mut rng, 0.78), extended(&mut rng, 1.0));
        let (angle, exponent) = (Angle::small(x), extended(&mut rng, 1.0));
        let near_one = Pair { high: 1.0 + x.high / 2.0, low: f64::from(rng.u32(1..1024)) / (1_u64 << 63) as f64 };
        let [rise, run] = [x, run].map(|it| if it.high < 0.0 { it.negated() } else { it });
        let (smaller, larger) = if rise.high < run.high { (rise, run) } else { (run, rise) };
        let direction = angle_of_point(smaller, larger, false, false).normalised();
        for (name, found, wanted) in [
            ("sine", angle.sine(), sine(x)),
            ("cosine", angle.cosine(), cosine(x)),
            ("tangent", angle.tangent(), sine(x).over(cosine(x))),
            ("power", power_of_two_less_one(exponent), growth(exponent)),
            ("logarithm", growth(logarithm(near_one, 0)), near_one.plus(Pair::of(-1.0))),
            ("arctangent", sine(direction).over(cosine(direction)), smaller.over(larger)),
        ] {
            let error = (found.normalised().plus(wanted.negated()).high / wanted.high).abs();
            assert!(error < 2_f64.powi(-67), "the {name} is out by 2^{}, with {x:?} and {exponent:?}", error.log2());
        }
    }
}
