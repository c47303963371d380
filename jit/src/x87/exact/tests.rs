//! Known answers, which hold on any host. On x86-64 the engine's tests also compare every encoding with the host's x87.

use super::{instruction::LARGEST_OPERAND, *};
use crate::x87::words::C2;

const FLD1: [u8; 2] = [0xD9, 0xE8];
const FLDPI: [u8; 2] = [0xD9, 0xEB];
const F2XM1: [u8; 2] = [0xD9, 0xF0];
const FYL2X: [u8; 2] = [0xD9, 0xF1];
const FPTAN: [u8; 2] = [0xD9, 0xF2];
const FPATAN: [u8; 2] = [0xD9, 0xF3];
const FPREM: [u8; 2] = [0xD9, 0xF8];
const FSQRT: [u8; 2] = [0xD9, 0xFA];
const FSIN: [u8; 2] = [0xD9, 0xFE];
const FDIVP: [u8; 2] = [0xDE, 0xF9];
const FISTP_WORD: [u8; 2] = [0xDF, 0x18];
const FBLD: [u8; 2] = [0xDF, 0x20];
const FBSTP: [u8; 2] = [0xDF, 0x30];
const FRSTOR: [u8; 2] = [0xDD, 0x20];
const FNSAVE: [u8; 2] = [0xDD, 0x30];

/// Runs an instruction whose memory operand starts with `input`, and gives that operand back.
fn run(fpu: &mut Exact, [opcode, modrm]: [u8; 2], input: &[u8]) -> [u8; LARGEST_OPERAND] {
    let mut insn = Instruction::new(opcode & 7, modrm);
    insn.data[..input.len()].copy_from_slice(input);
    fpu.execute(&mut insn);
    insn.data
}

/// The 80 bits that an instruction leaves in ST(0).
fn result(values: &[f64], control: u16, instruction: [u8; 2]) -> u128 {
    let mut fpu = Exact { control, ..Exact::holding(values) };
    run(&mut fpu, instruction, &[]);
    fpu.get(0).unwrap().to_bytes().iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

#[test]
fn a_third_obeys_precision_and_rounding_control() {
    assert_eq!(result(&[1.0, 3.0], 0x037F, FDIVP), 0x3FFD_AAAA_AAAA_AAAA_AAAB);
    assert_eq!(result(&[1.0, 3.0], 0x0F7F, FDIVP), 0x3FFD_AAAA_AAAA_AAAA_AAAA);
    assert_eq!(result(&[1.0, 3.0], 0x027F, FDIVP), 0x3FFD_AAAA_AAAA_AAAA_A800);
    assert_eq!(result(&[1.0, 3.0], 0x007F, FDIVP), 0x3FFD_AAAA_AB00_0000_0000);
    assert_eq!(result(&[-1.0, 3.0], 0x087F, FDIVP), 0xBFFD_AAAA_AA00_0000_0000);
}

#[test]
fn functions_give_the_nearest_80_bit_value() {
    assert_eq!(result(&[2.0], INITIAL_CONTROL, FSQRT), 0x3FFF_B504_F333_F9DE_6484);
    assert_eq!(result(&[1.0], INITIAL_CONTROL, FSIN), 0x3FFE_D76A_A478_4867_7021);
    assert_eq!(result(&[0.5], INITIAL_CONTROL, F2XM1), 0x3FFD_D413_CCCF_E779_9211);
    assert_eq!(result(&[1.0, 10.0], INITIAL_CONTROL, FYL2X), 0x4000_D49A_784B_CD1B_8AFE);
    assert_eq!(result(&[1.0, 1.0], INITIAL_CONTROL, FPATAN), 0x3FFE_C90F_DAA2_2168_C235);
}

#[test]
fn the_logarithm_of_a_power_of_two_is_exact_when_rounding_down() {
    assert_eq!(result(&[1.0, 0.25], 0x077F, FYL2X), 0xC000_8000_0000_0000_0000);
}

#[test]
fn the_sine_of_pi_shows_the_66_bit_reduction() {
    let mut fpu = Exact::new();
    run(&mut fpu, FLDPI, &[]);
    run(&mut fpu, FSIN, &[]);
    assert_eq!(fpu.get(0).unwrap().to_f64(), (-(0.5f64.powi(64)), true));
}

#[test]
fn an_angle_of_2_to_the_63_is_declined() {
    let mut fpu = Exact::holding(&[2f64.powi(63)]);
    run(&mut fpu, FPTAN, &[]);
    assert_eq!(fpu, Exact { status: C2, opcode: 0x1F2, ..Exact::holding(&[2f64.powi(63)]) });
}

#[test]
fn a_partial_remainder_finishes_when_repeated() {
    let mut fpu = Exact::holding(&[7.0, 2f64.powi(200)]);
    run(&mut fpu, FPREM, &[]);
    assert_ne!(fpu.status & C2, 0);
    (0..6).for_each(|_| _ = run(&mut fpu, FPREM, &[]));
    assert_eq!((fpu.status & C2, fpu.get(0)), (0, Some(F80::from_f64(4.0))));
}

#[test]
fn a_ninth_push_gives_the_indefinite_which_stores_as_8000h() {
    let mut fpu = Exact::holding(&[1.0; 8]);
    run(&mut fpu, FLD1, &[]);
    assert_eq!((fpu.get(0), fpu.status), (Some(F80::INDEFINITE), INVALID | STACK_FAULT | C1));
    assert_eq!(run(&mut fpu, FISTP_WORD, &[])[..2], [0x00, 0x80]);
}

#[test]
fn decimal_digits_survive_a_load_and_a_store() {
    let digits = [0x78, 0x56, 0x34, 0x12, 0x90, 0x78, 0x56, 0x34, 0x92, 0x80];
    let mut fpu = Exact::new();
    run(&mut fpu, FBLD, &digits);
    assert_eq!(fpu.get(0), Some(F80::from_integer(-923_456_789_012_345_678)));
    assert_eq!(run(&mut fpu, FBSTP, &[])[..10], digits);
}

#[test]
fn the_16_bit_saved_state_has_94_bytes_and_restores_everything() {
    let before = Exact { control: 0x0C7F, status: C3, ..Exact::holding(&[0.0, 1.5]) };
    let mut fpu = before.clone();
    let image = run(&mut fpu, FNSAVE, &[]);
    assert_eq!(Instruction::new(FNSAVE[0] & 7, FNSAVE[1]).transfer(), Some(Transfer::Write(94)));
    assert_eq!(image[..6], [0x7F, 0x0C, 0x00, 0x70, 0xFF, 0x4F]);
    assert_eq!(image[14..24], F80::from_f64(1.5).to_bytes());
    assert_eq!((fpu.valid, fpu.control), (0, INITIAL_CONTROL));
    run(&mut fpu, FRSTOR, &image);
    assert_eq!(fpu, before);
}

#[test]
fn every_kind_of_double_survives_the_round_trip() {
    for bits in [0, 1 << 63, 1, 0x000F_FFFF_FFFF_FFFF, 0x3FF8 << 48, 0x7FF << 52, 0xFFF8 << 48, (0x7FF << 52) + 1] {
        let (back, exact) = F80::from_f64(f64::from_bits(bits)).to_f64();
        assert_eq!((back.to_bits(), exact), (bits, true));
    }
    assert!(!F80::from_integer(i64::MAX).to_f64().1);
}

#[test]
fn the_environment_has_four_layouts() {
    let (code, operand) = (Pointer { selector: 0x1234, offset: 0x5678 }, Pointer { selector: 0xF000, offset: 0x0042 });
    let layouts: [(bool, bool, &[u8]); 4] = [
        (false, false, &[0xB8, 0x79, 0x18, 0x17, 0x42, 0x00, 0x00, 0xF0]),
        (false, true, &[0x78, 0x56, 0x34, 0x12, 0x42, 0x00, 0x00, 0xF0]),
        (true, false, &[0xB8, 0x79, 0xFF, 0xFF, 0x18, 0x17, 0, 0, 0x42, 0x00, 0xFF, 0xFF, 0x00, 0xF0, 0, 0]),
        (true, true, &[0x78, 0x56, 0, 0, 0x34, 0x12, 0x18, 0x07, 0x42, 0, 0, 0, 0x00, 0xF0, 0xFF, 0xFF]),
    ];
    for (wide, is_protected, wanted) in layouts {
        let of = |[opcode, modrm]: [u8; 2]| Instruction { wide, is_protected, ..Instruction::new(opcode & 7, modrm) };
        let (mut fpu, mut first, mut second) = (Exact::holding(&[1.0]), of(FNSAVE), of(FNSAVE));
        fpu.execute(&mut Instruction { code, operand, ..of(FISTP_WORD) });
        fpu.execute(&mut first);
        assert_eq!(first.data[wanted.len() * 3 / 4..][..wanted.len()], *wanted);
        fpu.execute(&mut Instruction { data: first.data, ..of(FRSTOR) });
        fpu.execute(&mut second);
        assert_eq!(first.data, second.data);
    }
}

#[test]
fn division_by_halves_gives_the_whole_quotient() {
    let mut rng = fastrand::Rng::with_seed(64);
    let mut edgy =
        || [rng.u64(..), u64::MAX << rng.u32(..64), u64::MAX >> rng.u32(..64), !rng.u64(..4)][rng.usize(..4)];
    for _ in 0..1_000_000 {
        let (divisor, quotient) = (edgy() | 1 << 63, edgy());
        let dividend = u128::from(divisor) * u128::from(quotient) + u128::from(edgy() % divisor);
        assert_eq!(arithmetic::by_halves(dividend, divisor), quotient, "{dividend:X} by {divisor:X}");
    }
}

#[test]
fn functions_of_tiny_operands_round_to_the_right_side() {
    const FCOS: [u8; 2] = [0xD9, 0xFF];
    const TOWARDS_ZERO: u16 = 0x0F7F;
    for (power, exponent) in [(-40, 0x3FD7_u128), (-90, 0x3FA5), (-900, 0x3C7B)] {
        let (tiny, just_below) = (2_f64.powi(power), (exponent - 1) << 64 | u128::from(u64::MAX));
        assert_eq!(result(&[tiny], INITIAL_CONTROL, FSIN), exponent << 64 | 1 << 63);
        assert_eq!(result(&[tiny], TOWARDS_ZERO, FSIN), just_below);
        assert_eq!(result(&[tiny, 1.0], TOWARDS_ZERO, FPATAN), just_below);
        assert_eq!(result(&[tiny], TOWARDS_ZERO, FCOS), 0x3FFE_FFFF_FFFF_FFFF_FFFF);
        assert_eq!(result(&[tiny], INITIAL_CONTROL, F2XM1) >> 32, ((exponent - 1) << 32) | 0xB172_17F7);
    }
}
