//! Every encoding of MMX, SSE and SSE2, and chains of them, from random states.

use fastrand::Rng;
use jitdos_jit::{FpuMode, Model};

use super::{
    vector_chip::{AREA_SIZE, Routine, State, float},
    x87_chip::pattern,
};
use crate::rig::{Rig, STACK_TOP, Setup, code, engines};

const AREA: u16 = 0x2000;
const OPERAND: u16 = 0x3000;
const PREFIXES: [&[u8]; 4] = [&[], &[0x66], &[0xF3], &[0xF2]];
const ADDRESS_SIZE: u8 = 0x67;
const SSE_ENABLED: u32 = 0x200;
const MASKED: u16 = 0x1F80;
/// Flags and modes that lead to different code: none, inexact alone, and others that let more be left unchecked.
const MXCSRS: [u16; 11] = [0, 0x20, 0x21, 0x24, 0x29, 0x32, 0x3F, 0x807F, 0x2061, 0x4020, 0xE000];

/// A guest that runs the instructions between FXRSTOR and FXSAVE.
fn guest(engine: Setup, instructions: &[Vec<u8>]) -> Rig {
    let mut rig = Rig::new(Model::Pentium4, FpuMode::Auto, engine);
    let body: Vec<_> = instructions.iter().flat_map(|bytes| [&[ADDRESS_SIZE], &bytes[..]].concat()).collect();
    rig.cpu().set_control(4, SSE_ENABLED);
    rig.load(&[code("0F AE 0E 00 20"), body, code("0F AE 06 00 20")].concat());
    rig
}

/// The state afterwards, unless an instruction is invalid.
fn run(rig: &mut Rig, before: &State) -> Option<State> {
    rig.restart();
    rig.poke(AREA, &before.area());
    rig.poke(OPERAND, &before.memory);
    let cpu = rig.cpu();
    cpu.set_sp(STACK_TOP);
    cpu.set_esi(OPERAND.into());
    cpu.set_edi(OPERAND.into());
    cpu.set_eax(before.general[0]);
    cpu.set_ecx(before.general[1]);
    cpu.set_flags(before.flags.into());
    if rig.run_to_interrupt().is_some() {
        return None;
    }
    let cpu = rig.engine.cpu();
    Some(State::from_area(&rig.peek::<AREA_SIZE>(AREA), rig.peek(OPERAND), [cpu.eax(), cpu.ecx()], cpu.flags() as u16))
}

/// Compares both engines with the host on so many states. Says false if an instruction is invalid.
fn compare(instructions: &[Vec<u8>], turns: usize, mut state: impl FnMut() -> State) -> bool {
    let (mut rigs, routine) = (
        Vec::from_iter(engines().iter().map(|&engine| guest(engine, instructions))),
        Routine::new(&instructions.concat()),
    );
    for before in std::iter::repeat_with(&mut state).take(turns) {
        for (rig, engine) in rigs.iter_mut().zip(engines()) {
            let Some(found) = run(rig, &before) else { return false };
            let wanted = routine.run(&before);
            assert!(
                found == wanted,
                "{instructions:02X?}, {engine:?}\nbefore {before:X?}\nfound  {found:X?}\nwanted {wanted:X?}"
            );
        }
    }
    true
}

/// Each prefix with a register form and a memory form of these opcodes, or with each of a group's forms.
fn encodings(opcodes: impl IntoIterator<Item = u8>) -> impl Iterator<Item = Vec<u8>> {
    opcodes.into_iter().flat_map(|opcode| {
        let modrms: Vec<_> = match opcode {
            0x71..=0x73 => (0..8).map(|field| vec![0xC1 | field << 3]).collect(),
            0x77 => vec![Vec::new()],
            _ => vec![vec![0xC1], vec![0xC9], vec![0x0E]],
        };
        PREFIXES
            .map(|prefix| modrms.iter().map(|modrm| [prefix, &[0x0F, opcode], modrm].concat()).collect::<Vec<_>>())
            .concat()
    })
}

/// The encoding with each immediate that is worth trying, if it takes one.
fn with_immediates(rng: &mut Rng, encoding: &[u8]) -> Vec<Vec<u8>> {
    let immediates = match encoding[1 + usize::from(encoding[0] != 0x0F)] {
        0x70 | 0xC4..=0xC6 if encoding.last() != Some(&0xC1) => vec![rng.u8(..)],
        0xC2 => Vec::from_iter(0..8),
        0x71..=0x73 => vec![0, 1, 7, 15, 16, 31, 32, 63, 64, 200],
        0x70 | 0xC4..=0xC6 => vec![0, 0xE4, 0x1B, rng.u8(..), rng.u8(..), rng.u8(..)],
        _ => return vec![encoding.to_vec()],
    };
    immediates.into_iter().map(|immediate| [encoding, &[immediate]].concat()).collect()
}

#[test]
fn moves_and_integer_instructions_match_the_host() {
    let opcodes = [
        0x10..=0x17,
        0x28..=0x29,
        0x2B..=0x2B,
        0x50..=0x50,
        0x54..=0x57,
        0x60..=0x7F,
        0xC4..=0xC6,
        0xD0..=0xE5,
        0xE7..=0xFF,
    ];
    let (mut rng, mut valid) = (Rng::with_seed(586), 0);
    for encoding in encodings(opcodes.into_iter().flatten()) {
        let mut is_valid = |instruction| {
            compare(&[instruction], 60, || {
                let (bits, is_count) = (8 << rng.u32(..4), rng.u8(..4) == 0);
                State::random(&mut rng, MASKED, bits, |rng| {
                    if is_count { rng.u64(..70) } else { pattern(rng) >> rng.u32(..2) }
                })
            })
        };
        valid +=
            usize::from(with_immediates(&mut Rng::with_seed(valid as u64), &encoding).into_iter().all(&mut is_valid));
    }
    assert_eq!(valid, 523, "that many of these forms are in the manual");
}

#[test]
fn float_instructions_match_the_host_under_every_kind_of_mxcsr() {
    let opcodes = [0x2A, 0x2C, 0x2D, 0x2E, 0x2F, 0x51, 0xC2, 0xE6].into_iter().chain(0x58..=0x5F);
    let (mut rng, mut valid) = (Rng::with_seed(686), 0);
    for encoding in encodings(opcodes).filter(|encoding| !encoding.ends_with(&[0xC9])) {
        let instructions = with_immediates(&mut rng, &encoding);
        let is_valid = MXCSRS.into_iter().zip(instructions.iter().cycle()).all(|(mxcsr, instruction)| {
            compare(std::slice::from_ref(instruction), 200, || {
                let (bits, rarity) = (32 << rng.u32(..2), [1, 2, 6, 100][rng.usize(..4)]);
                State::random(&mut rng, MASKED | mxcsr, bits, |rng| float(rng, bits, rarity))
            })
        });
        valid += usize::from(is_valid);
    }
    assert_eq!(valid, 116, "that many of these forms are in the manual");
}

/// Compiled code checks an operand only if it cannot tell its size from the instructions before.
#[test]
fn chains_of_float_instructions_match_the_host() {
    const OPCODES: [u8; 16] =
        [0x10, 0x28, 0x51, 0x57, 0x58, 0x58, 0x59, 0x59, 0x59, 0x59, 0x5A, 0x5C, 0x5C, 0x5D, 0x5E, 0x5F];
    let mut rng = Rng::with_seed(786);
    for mxcsr in MXCSRS[..8].iter().chain([&0x20; 4]).cycle().take(180) {
        let (is_double, is_scalar) = (rng.bool(), rng.bool());
        let chain = Vec::from_iter((0..rng.usize(2..9)).map(|_| {
            let opcode = OPCODES[rng.usize(..OPCODES.len())];
            let is_scalar = is_scalar != (rng.u8(..8) == 0) && !matches!(opcode, 0x28 | 0x57);
            let prefix = PREFIXES[2 * usize::from(is_scalar) + usize::from(is_double != (rng.u8(..16) == 0))];
            [prefix, &[0x0F, opcode, 0xC0 | rng.u8(..2) << 3 | rng.u8(..3)]].concat()
        }));
        assert!(compare(&chain, 200, || {
            let (bits, rarity) = (if is_double { 64 } else { 32 }, [1, 3, 10][rng.usize(..3)]);
            State::random(&mut rng, MASKED | mxcsr, bits, |rng| float(rng, bits, rarity))
        }));
    }
}

#[test]
fn reciprocals_are_as_close_to_the_hosts_as_intel_allows() {
    /// One and a half parts in 4096, of a significand of up to 2.
    const UNITS: u32 = 3 << 11;
    let mut rng = Rng::with_seed(886);
    for instruction in [code("0F 52 C1"), code("0F 53 C1"), code("F3 0F 52 06"), code("F3 0F 53 06")] {
        let routine = Routine::new(&instruction);
        let mut rigs =
            Vec::from_iter(engines().iter().map(|&engine| guest(engine, std::slice::from_ref(&instruction))));
        for before in std::iter::repeat_with(|| State::random(&mut rng, MASKED, 32, |rng| float(rng, 32, 2))).take(2000)
        {
            let (found, wanted) =
                (Vec::from_iter(rigs.iter_mut().map(|rig| run(rig, &before).unwrap())), routine.run(&before));
            assert!(found.iter().all(|other| *other == found[0]) && found[0].mxcsr == MASKED);
            for lane in 0..4 {
                let [found, wanted] = [&found[0], &wanted].map(|state| (state.xmm[0] >> (32 * lane)) as u32);
                let [least, most] = [u32::min, u32::max].map(|choose| choose(found << 1 >> 1, wanted << 1 >> 1));
                // Just above the smallest normal number, a result may or may not be flushed.
                let is_on_edge = least == 0 && most.abs_diff(f32::MIN_POSITIVE.to_bits()) <= UNITS;
                let allowed = if f32::from_bits(wanted).is_normal() { UNITS } else { 0 };
                assert!(
                    found.abs_diff(wanted) <= allowed || is_on_edge,
                    "{instruction:02X?}: {found:X}, not {wanted:X}"
                );
            }
        }
    }
}
