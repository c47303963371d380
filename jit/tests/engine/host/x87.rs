//! Every x87 encoding, from random states.

use fastrand::Rng;
use jitdos_jit::{FpuMode, Model};

use super::x87_chip::{BIAS, IMAGE_SIZE, State, pattern};
use crate::rig::{Rig, code, engines};

const TURNS: usize = 300;
const IMAGE: u16 = 0x2000;
const OPERAND: u16 = 0x3000;
const C1: u16 = 0x0200;
const C2: u16 = 0x0400;
const CONDITION: u16 = 0x4700;
const INVALID: u16 = 0x0001;
const EXCEPTIONS: u16 = 0x003F;

/// The opcode and ModRM of each register form, and of each memory form with the operand at SI.
fn encodings() -> impl Iterator<Item = (u8, u8)> {
    (0xD8..=0xDF)
        .flat_map(|opcode| (0xC0..=0xFF).chain((0..8).map(|field| field << 3 | 4)).map(move |modrm| (opcode, modrm)))
}

fn load(rig: &mut Rig, opcode: u8, modrm: u8) {
    // o32 frstor [IMAGE] / the instruction / o32 fnsave [IMAGE]
    rig.load(&code(&format!("66 DD 26 00 20  66 {opcode:02X} {modrm:02X}  66 DD 36 00 20")));
}

/// The state after the loaded instruction, unless it is invalid.
fn run(rig: &mut Rig, before: &State) -> Option<State> {
    rig.restart();
    rig.poke(IMAGE, &before.image());
    rig.poke(OPERAND, &before.memory);
    rig.cpu().set_si(OPERAND);
    rig.cpu().set_ax(before.ax);
    rig.cpu().set_flags(before.flags.into());
    if rig.run_to_interrupt().is_some() {
        rig.cpu().set_sp(crate::rig::STACK_TOP);
        return None;
    }
    Some(State::from_image(&rig.peek::<IMAGE_SIZE>(IMAGE), rig.peek(OPERAND), rig.cpu().flags() as u16, rig.cpu().ax()))
}

fn is_transcendental(opcode: u8, modrm: u8) -> bool {
    opcode == 0xD9 && matches!(modrm, 0xF0..=0xF3 | 0xF9 | 0xFB | 0xFE | 0xFF)
}

/// Clears what the manuals leave undefined, and the addresses of the last instruction.
fn defined(mut state: State, opcode: u8, modrm: u8) -> State {
    let compares =
        matches!((opcode, modrm >> 3 & 7), (0xD8 | 0xDA | 0xDC | 0xDE, 2 | 3)) && (opcode != 0xDA || modrm < 0xC0);
    if !compares && !matches!((opcode, modrm), (0xD9, 0xE4 | 0xE5 | 0xF5 | 0xF8) | (0xDA, 0xE9) | (0xDD, 0xE0..=0xEF)) {
        state.status &= !CONDITION | C1;
    }
    // Control instructions, FFREE and FNOP leave C1 undefined too.
    if matches!((opcode, modrm), (0xD9, 0x2C | 0x34 | 0x3C | 0xD0) | (0xDB, 0xE0..=0xE4) | (0xDD | 0xDF, 0xC0..=0xC7)) {
        state.status &= !C1;
    }
    if matches!((opcode, modrm), (0xD9 | 0xDD, 0x34)) {
        state.memory[12..28].fill(0);
    }
    state
}

/// Tries every encoding but the transcendental ones, on states that `adapt` has seen.
fn match_to_the_bit(adapt: fn(&mut Rng, State) -> State) {
    for (&engine, mode) in engines().iter().flat_map(|engine| [(engine, FpuMode::Auto), (engine, FpuMode::Exact)]) {
        let (mut rig, mut rng, mut tried) = (Rig::new(Model::I686, mode, engine), Rng::with_seed(387), 0);
        let mut failures = Vec::new();
        for (opcode, modrm) in encodings().filter(|&(opcode, modrm)| !is_transcendental(opcode, modrm)) {
            load(&mut rig, opcode, modrm);
            for _ in 0..TURNS {
                let before = State::random(&mut rng, opcode, modrm);
                let before = adapt(&mut rng, before);
                let Some(found) = run(&mut rig, &before) else { break };
                let wanted = before.after_host(opcode, modrm);
                tried += 1;
                // How far a partial remainder goes is the maker's choice.
                let is_partial =
                    opcode == 0xD9 && matches!(modrm, 0xF5 | 0xF8) && wanted.status & found.status & C2 != 0;
                if !is_partial && defined(found.clone(), opcode, modrm) != defined(wanted.clone(), opcode, modrm) {
                    failures.push(format!(
                        "{opcode:02X} {modrm:02X}\nbefore {before:X?}\nfound  {found:X?}\nwanted {wanted:X?}"
                    ));
                    break;
                }
            }
        }
        assert!(
            failures.is_empty() && tried > 400 * TURNS,
            "{mode:?}, {engine:?}, {tried} tried\n{}",
            failures.join("\n")
        );
    }
}

#[test]
fn exact_instructions_match_the_host_to_the_bit() {
    match_to_the_bit(|_, state| state);
}

#[test]
fn unmasked_exceptions_get_the_hosts_response() {
    match_to_the_bit(|rng, state| {
        let unmasked = rng.u16(..) & EXCEPTIONS;
        State { control: state.control & !unmasked, status: state.status & !unmasked, ..state }
    });
}

/// Two operands of a size at which every function is defined, and at which all makers reduce angles alike.
fn moderate(rng: &mut Rng, modrm: u8, significand_bits: u32) -> State {
    let mut state = State { control: 0x037F, status: 0, tags: 0xFFF0, ..State::random(rng, 0xD9, modrm) };
    for (index, value) in state.stack.iter_mut().enumerate() {
        let sign = u16::from(rng.bool() && !(index == 0 && modrm == 0xF1)) << 15;
        let exponent =
            if index == 0 { BIAS - rng.u16(if modrm == 0xF9 { 3 } else { 1 }..12) } else { BIAS + rng.u16(..6) - 3 };
        *value = u128::from(sign | exponent) << 64
            | u128::from((rng.u64(..) | 1 << 63) & u64::MAX << (64 - significand_bits));
    }
    state
}

fn assert_close(found: &State, wanted: &State, units: u128, what: &str) {
    assert_eq!(
        (found.tags, found.status >> 11 & 7, found.status & INVALID),
        (wanted.tags, wanted.status >> 11 & 7, wanted.status & INVALID),
        "{what}"
    );
    let top = wanted.status >> 11 & 7;
    for index in (0..8).filter(|index| wanted.tags >> (2 * ((top + index) % 8)) & 3 != 3) {
        // Without the explicit bit, neighbouring values are neighbouring numbers.
        let [a, b] = [found, wanted]
            .map(|state| state.stack[usize::from(index)])
            .map(|bits| (bits >> 64) << 63 | bits & (u64::MAX >> 1) as u128);
        assert!(a.abs_diff(b) <= units, "{what}: ST({index}) is {a:X}, not {b:X}");
    }
}

#[test]
fn transcendental_functions_are_within_one_unit_of_the_host() {
    for &engine in engines() {
        let (mut rig, mut rng) = (Rig::new(Model::I686, FpuMode::Exact, engine), Rng::with_seed(487));
        for (opcode, modrm) in encodings().filter(|&(opcode, modrm)| is_transcendental(opcode, modrm)) {
            load(&mut rig, opcode, modrm);
            for before in std::iter::repeat_with(|| moderate(&mut rng, modrm, 64)).take(10 * TURNS) {
                assert_close(
                    &run(&mut rig, &before).unwrap(),
                    &before.after_host(opcode, modrm),
                    1,
                    &format!("{modrm:02X} on {before:X?}"),
                );
            }
        }
    }
}

#[test]
fn fast_instructions_are_as_close_to_the_host_as_doubles_allow() {
    const FOUR_UNITS_OF_A_DOUBLE: u128 = 4 << 11;
    for &engine in engines() {
        let (mut rig, mut rng) = (Rig::new(Model::I686, FpuMode::Fast, engine), Rng::with_seed(587));
        // The register forms that use no more than ST(0) and ST(1).
        for (opcode, modrm) in
            encodings().filter(|&(opcode, modrm)| modrm >= 0xC0 && (modrm & 7 < 2 || opcode == 0xD9 && modrm >= 0xE0))
        {
            load(&mut rig, opcode, modrm);
            for before in std::iter::repeat_with(|| moderate(&mut rng, modrm, 53)).take(TURNS / 3) {
                let Some(found) = run(&mut rig, &before) else { break };
                let (wanted, what) =
                    (before.after_host(opcode, modrm), format!("{opcode:02X} {modrm:02X} on {before:X?}"));
                assert_close(&found, &wanted, FOUR_UNITS_OF_A_DOUBLE, &what);
                assert_eq!(found.flags, wanted.flags, "{what}");
            }
        }
    }
}

/// A double whose exponent is close to `near`'s or far from it, with few or many bits.
fn double(rng: &mut Rng, near: u16) -> u128 {
    let reach = [0, 2, 30, 70][rng.usize(..4)];
    let exponent = near.wrapping_add_signed(rng.i16(-reach..=reach));
    let significand = (pattern(rng) | 1 << 63) & u64::MAX << [11, 11, 40, 40, 60][rng.usize(..5)];
    let sign = u128::from(rng.bool()) << 79;
    if rng.u8(..16) == 0 { sign } else { sign | u128::from(exponent) << 64 | u128::from(significand) }
}

#[test]
fn fast_arithmetic_at_24_and_53_bits_is_the_hosts_in_every_direction() {
    let arithmetic = [0xC1, 0xC9, 0xE1, 0xE9, 0xF1, 0xF9].map(|modrm| (0xD8, modrm));
    let others = [(0xD9, 0xFA), (0xD9, 0xFC), (0xD9, 0x14), (0xDD, 0x14), (0xDB, 0x14), (0xDF, 0x14), (0xDF, 0x3C)];
    for &engine in engines() {
        let mut rng = Rng::with_seed(687);
        for (opcode, modrm) in arithmetic.into_iter().chain(others) {
            for control in (0..8).map(|mode| 0x007F | mode << 9) {
                let mut rig = Rig::new(Model::I686, FpuMode::Fast, engine);
                // The loop's head is a way into compiled code for the stack that FRSTOR leaves.
                rig.load(&code(&format!(
                    "66 DD 26 00 20  B9 02 00        ; frstor [IMAGE]; mov cx, 2
                     E2 07                           ; loop the instruction
                     66 DD 36 00 20  F4 90           ; fnsave [IMAGE]; hlt
                     66 {opcode:02X} {modrm:02X}  EB F2"
                )));
                for _ in 0..2 * TURNS {
                    let mut before =
                        State { control, status: 0, tags: 0xFFF0, ..State::random(&mut rng, opcode, modrm) };
                    before.stack[0] = double(&mut rng, BIAS);
                    before.stack[1] = double(&mut rng, ((before.stack[0] >> 64) as u16 & 0x7FFF).max(BIAS - 70));
                    let (found, wanted) = (run(&mut rig, &before).unwrap(), before.after_host(opcode, modrm));
                    let outcome = |state: &State| (state.tags, state.stack[0], state.memory, state.status & 0x0D);
                    assert_eq!(outcome(&found), outcome(&wanted), "{opcode:02X} {modrm:02X} on {before:X?}");
                }
            }
        }
    }
}
