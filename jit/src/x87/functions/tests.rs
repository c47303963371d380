//! The functions against the exact FPU, which has eleven more bits.

use fastrand::Rng;

use super::{Function, LARGEST_ANGLE, sine_and_cosine};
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
                Function::ScaledLogarithm => operand(&mut rng, 1e6, 0.25).abs().max(1e-300),
                Function::Angle => operand(&mut rng, 1e6, 1.0),
                _ => operand(&mut rng, LARGEST_ANGLE, std::f64::consts::FRAC_PI_2),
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
    for x in std::iter::repeat_with(|| operand(&mut rng, LARGEST_ANGLE, 1.0)).take(TURNS) {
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
