//! Random x87 programs give the same bits and flags under `Auto`, in every engine, as under `Exact`.

use fastrand::Rng;
use jitdos_jit::{BackendChoice, Compilation, Exit, FpuMode, Model, SegOff};

use crate::{
    random::seeds,
    rig::{INTERPRETER, ORIGIN, Rig, Setup, code, engines},
};

const TURNS: u8 = 40;
/// Each turn of the loop has operands of its own, and each instruction a slot among them.
const DATA: u16 = 0x2000;
const SLOT: usize = 16;
const SLOTS: usize = 32;
const DATA_SIZE: usize = TURNS as usize * SLOTS * SLOT;
const PROBE: u16 = 0x1000;
const IMAGE: u16 = 0x1100;

/// The sign, exponent and fraction of a float. Most are moderate, and some are short or at the format's limits.
fn float(rng: &mut Rng, exponent_bits: u32, fraction_bits: u32) -> u128 {
    let special = (1 << exponent_bits) - 1;
    let exponent = match rng.u8(..40) {
        0 => 0,
        1 => special,
        2 => rng.u128(..special),
        3..8 => special / 2 + rng.u128(..140) - 70,
        _ => special / 2 + rng.u128(..8) - 4,
    };
    let kept = if rng.u8(..3) == 0 { rng.u32(..=fraction_bits) } else { fraction_bits };
    let fraction = rng.u128(..1 << kept) << (fraction_bits - kept);
    (rng.u128(..2) << exponent_bits | exponent) << fraction_bits | fraction
}

/// A value of the type that a memory form reads. A control word is one of `controls`.
fn operand(rng: &mut Rng, opcode: u8, field: u8, controls: &[u16]) -> u128 {
    match (opcode, field) {
        (0xD8, _) | (0xD9, 0) => float(rng, 8, 23),
        (0xDC, _) | (0xDD, 0) => float(rng, 11, 52),
        (0xDB, 5) => float(rng, 15, 64) | u128::from(rng.u8(..40) != 0) << 63,
        (0xD9, 5) => controls[rng.usize(..controls.len())].into(),
        _ => (rng.i64(..) >> rng.u32(..64)) as u128,
    }
}

/// Any opcode and ModRM, valid or not, but those that move the whole environment. Memory is at SI plus a word.
fn encoding(rng: &mut Rng) -> (u8, u8) {
    let (opcode, field) = (rng.u8(0xD8..=0xDF), rng.u8(..8));
    match rng.u8(..8) {
        0 => (0xD9, rng.u8(0xE0..)),
        1 => [(0xDF, 0xE0), (0xDF, 0xE0), (0xDB, 0xE2), (0xDE, 0xD9), (0xDA, 0xE9)][rng.usize(..5)],
        2..5 if !matches!((opcode, field), (0xD9 | 0xDD, 4 | 6)) => (opcode, 0x84 | field << 3),
        _ => (opcode, 0xC0 | field << 3 | rng.u8(..3)),
    }
}

fn is_valid(judge: &mut Rig, (opcode, modrm): (u8, u8)) -> bool {
    judge.load(&[opcode, modrm, 0x90, 0x90]);
    judge.run_to_interrupt().is_none()
}

/// A loop, and its data.
fn program(rng: &mut Rng, judge: &mut Rig) -> (Vec<u8>, Vec<u8>) {
    let masks = [0x3F, 0x3F, 0x32, 0x3D, 0x3D, 0x2F, rng.u16(..0x40)][rng.usize(..7)];
    // Code is compiled for one precision and rounding, so most programs keep to one.
    let controls = [0x0300, rng.u16(..16) << 8, rng.u16(..16) << 8, 0x0F00].map(|control| control | masks);
    let controls = [&controls[..1], &controls[1..2], &controls[..]][rng.usize(..3)];
    // FLDCW, a load of each kind, and a division, which flags an inexact result.
    let mut encodings = vec![(0xD9, 0xAC), (0xDB, 0xAC), (0xDD, 0x84), (0xD9, 0x84), (0xDF, 0x84), (0xD8, 0xF3)];
    let length = rng.usize(7..24);
    while encodings.len() < length {
        if rng.u8(..12) == 0 {
            // C's conversion to an integer: FISTP of any size between two FLDCWs.
            let store = [(0xDF, 0x9C), (0xDB, 0x9C), (0xDF, 0xBC)][rng.usize(..3)];
            encodings.extend([(0xD9, 0xAC), store, (0xD9, 0xAC)]);
        }
        encodings.extend(Some(encoding(rng)).filter(|&encoding| is_valid(judge, encoding)));
    }
    let (mut bytes, mut data) = (Vec::new(), vec![0; DATA_SIZE]);
    for (slot, (opcode, modrm)) in encodings.into_iter().enumerate() {
        bytes.extend([opcode, modrm]);
        if modrm < 0xC0 {
            bytes.extend(((slot * SLOT) as u16).to_le_bytes());
            for turn in data.chunks_mut(SLOTS * SLOT) {
                turn[slot * SLOT..][..SLOT]
                    .copy_from_slice(&operand(rng, opcode, modrm >> 3 & 7, controls).to_le_bytes());
            }
        }
        bytes.extend(code(match rng.u8(..24) {
            0 | 1 => "DF E0 31 C7 D1 C7 ; fnstsw ax; xor di, ax; rol di, 1",
            2 => "9F 31 C7 D1 C7        ; lahf; xor di, ax; rol di, 1",
            3 => "72 01 45              ; jc over; inc bp",
            4 => "E6 80                 ; out 80h, al",
            _ => "",
        }));
    }
    bytes.extend(code(match rng.u8(..4) {
        0 => "DF E0 31 C7 DB E3         ; fnstsw ax; xor di, ax; fninit",
        1 => "DF E0 31 C7 DB E2 0F FD C1 0F 77 ; fnstsw ax; xor di, ax; fnclex; paddw mm0, mm1; emms",
        _ => "DF E0 31 C7 DB E2 DD C0 DD C1 DD C2 DD C3 DD C4 DD C5 DD C6 DD C7 ; and free every register",
    }));
    bytes.extend(code("81 C6 00 02 49 0F 85 ; add si, 200h; dec cx; jnz to the start"));
    bytes.extend((bytes.len() as u16 + 2).wrapping_neg().to_le_bytes());
    (bytes, data)
}

fn rig(fpu: FpuMode, setup: Setup, program: &[u8], data: &[u8]) -> Rig {
    let mut rig = Rig::new(Model::Pentium4, fpu, setup);
    rig.load(program);
    rig.poke(DATA, data);
    rig.poke(PROBE, &code("66 DD 36 00 11  66 DD 26 00 11  F4 ; fnsave [IMAGE]; frstor [IMAGE]; hlt"));
    rig.cpu().set_si(DATA);
    rig.cpu().set_cx(TURNS.into());
    rig
}

/// All that FNSAVE shows: the pointers and the empty registers too.
fn image(rig: &mut Rig) -> [u8; 108] {
    let pc = rig.cpu().pc();
    rig.cpu().jump(SegOff::new(ORIGIN.segment, PROBE));
    rig.run().jump(pc);
    rig.cpu().set_halted(false);
    rig.peek(IMAGE)
}

#[test]
fn auto_gives_the_bits_and_flags_of_exact_wherever_a_program_is_stopped() {
    let mut judge = Rig::new(Model::Pentium4, FpuMode::Exact, INTERPRETER);
    let setups = [engines(), &[(Compilation::Blocking { heat: 3 }, BackendChoice::Tiered)]].concat();
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let (program, data) = program(&mut rng, &mut judge);
        let engine = setups[seed as usize % setups.len()];
        let mut rigs = [rig(FpuMode::Exact, INTERPRETER, &program, &data), rig(FpuMode::Auto, engine, &program, &data)];
        loop {
            let cycles = rng.u64(1..300);
            let [exit, _] = rigs.each_mut().map(|rig| rig.run_for(cycles));
            let [wanted, found] = rigs.each_mut().map(|rig| {
                let cpu = rig.cpu();
                let registers = (cpu.pc(), cpu.flags(), cpu.ax(), cpu.di(), cpu.bp());
                (registers, rig.board.float_errors, (exit == Exit::Budget).then(|| image(rig)))
            });
            assert_eq!(found, wanted, "seed {seed}, {engine:?}: {program:02X?}");
            if exit != Exit::Budget {
                break;
            }
        }
        assert!(rigs[0].peek::<DATA_SIZE>(DATA) == rigs[1].peek(DATA), "seed {seed}, {engine:?}: {program:02X?}");
    }
}
