//! Tells a program that steers by a key from one that only looks for Esc, by reading the code after the poll.

use std::collections::{BTreeSet, VecDeque};

use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpKind, Register};
use jitdos_jit::{CodeAddress, Cpu, Memory, SegOff};

use crate::devices::key::RELEASED;
use crate::machine::disassembly::instruction;

/// How many instructions are read, nearest first.
const REACH: usize = 96;
/// How many may come between reading port 60h and using the byte.
const REACH_OF_USE: usize = 10;
/// The scan codes and the characters of keys that steer in opposite directions.
const SCAN_CODES: [[u8; 2]; 4] = [[0x48, 0x50], [0x4B, 0x4D], [0x11, 0x1F], [0x1E, 0x20]];
const CHARACTERS: [[u8; 2]; 8] = [*b"ws", *b"ad", *b"WS", *b"AD", *b"82", *b"46", *b"hl", *b"ik"];

/// A look at the keyboard, as the program goes on from it.
#[derive(Clone, Copy)]
pub(super) struct Poll {
    pub(super) next: CodeAddress,
    /// The top of the stack, in real mode.
    pub(super) stack: Option<SegOff>,
    /// Whether it read port 60h into AL.
    pub(super) is_port: bool,
}

pub(super) fn steers(poll: Poll, is_text: bool, cpu: &Cpu, memory: &Memory) -> bool {
    let compared = compared_bytes(poll, cpu, memory);
    let has_both = |pair: &[u8; 2]| pair.iter().all(|byte| compared.contains(byte));
    SCAN_CODES.iter().any(|pair| has_both(pair) || has_both(&pair.map(|code| code | RELEASED)))
        || if poll.is_port {
            use_of_key(poll.next, is_text, cpu, memory).is_some()
        } else {
            CHARACTERS.iter().any(has_both)
        }
}

/// The bytes of the constants that the code near the poll compares with.
fn compared_bytes(poll: Poll, cpu: &Cpu, memory: &Memory) -> BTreeSet<u8> {
    // Each path has the top of its stack, as far as that is known, to follow a return by.
    let mut paths = VecDeque::from([(poll.next, poll.stack)]);
    let mut seen = BTreeSet::new();
    let mut bytes = BTreeSet::new();
    while let Some((place, stack)) = paths.pop_front().filter(|_| seen.len() < REACH) {
        if !seen.insert(place.linear()) {
            continue;
        }
        let instruction = instruction(cpu, memory, place);
        if let (Mnemonic::Cmp, Ok(constant)) = (instruction.mnemonic(), instruction.try_immediate(1)) {
            // INT 16h gives the scan code in AH.
            let [low, high] = (constant as u16).to_le_bytes();
            bytes.extend(if poll.is_port { [low; 2] } else { [low, high] });
        }
        let near = |offset| place.plus(u32::wrapping_sub(offset, place.offset));
        let next = near(instruction.next_ip32());
        let target = near(instruction.near_branch_target() as u32);
        let is_near = matches!(instruction.op0_kind(), OpKind::NearBranch16 | OpKind::NearBranch32);
        let moved = stack.map(|top| top.plus(instruction.stack_pointer_increment() as u16));
        match instruction.flow_control() {
            FlowControl::Next => paths.push_back((next, moved)),
            FlowControl::ConditionalBranch => paths.extend([(next, stack), (target, stack)]),
            FlowControl::UnconditionalBranch if is_near => paths.push_back((target, stack)),
            FlowControl::Call if is_near => paths.extend([(next, stack), (target, None)]),
            FlowControl::Call | FlowControl::IndirectCall | FlowControl::Interrupt => paths.push_back((next, stack)),
            FlowControl::Return => paths.extend(stack.map(|top| {
                let [offset, segment] = [0, 2].map(|depth| memory.read_u16(top.plus(depth).linear()));
                let is_far = instruction.mnemonic() != Mnemonic::Ret;
                (if is_far { SegOff::new(segment, offset).into() } else { near(offset.into()) }, moved)
            })),
            _ => {}
        }
    }
    bytes
}

/// How a game makes a direction of the byte from port 60h.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum KeyUse {
    /// By arithmetic, as the smallest do, so that any byte is some direction.
    Computed,
    Compared,
}

/// What the code at `place` does at once with the byte from port 60h, if that is a way to steer.
///
/// Demos test for Esc in many odd ways, and in graphics some take a key for a parameter, so less counts there.
pub(super) fn use_of_key(mut place: CodeAddress, is_text: bool, cpu: &Cpu, memory: &Memory) -> Option<KeyUse> {
    let mut factory = InstructionInfoFactory::new();
    for _ in 0..REACH_OF_USE {
        let instruction = instruction(cpu, memory, place);
        place = place.plus(instruction.len() as u32);
        let is_key = |register| matches!(register, Register::AL | Register::AX | Register::EAX);
        let uses_key = factory.info(&instruction).used_registers().iter().any(|used| is_key(used.register()));
        let skips_ahead = instruction.flow_control() == FlowControl::ConditionalBranch
            && instruction.near_branch_target() > place.offset.into();
        match (instruction.mnemonic(), constant(&instruction)) {
            _ if skips_ahead && is_text => {}
            _ if instruction.flow_control() != FlowControl::Next => break,
            _ if !uses_key => {}
            (Mnemonic::Cbw | Mnemonic::Inc, _) | (Mnemonic::And, Some(0x7F)) => {}
            (Mnemonic::Test | Mnemonic::Cmp, Some(1 | 0x80 | 0x81)) => {}
            (Mnemonic::Cmp, Some(0x48..=0x50)) => return is_text.then_some(KeyUse::Compared),
            (Mnemonic::Mul | Mnemonic::Imul | Mnemonic::Aam | Mnemonic::Aad | Mnemonic::Xlatb, _) => {
                return Some(KeyUse::Computed);
            }
            (Mnemonic::And | Mnemonic::Test | Mnemonic::Sub | Mnemonic::Add, Some(2..=0x7E))
            | (Mnemonic::Shl | Mnemonic::Shr | Mnemonic::Sar | Mnemonic::Rol | Mnemonic::Ror, Some(2..)) => {
                return is_text.then_some(KeyUse::Computed);
            }
            _ => break,
        }
    }
    None
}

fn constant(instruction: &Instruction) -> Option<u8> {
    instruction.try_immediate(1).ok().map(|constant| constant as u8)
}

#[cfg(test)]
mod tests {
    use jitdos_jit::{Engine, Options};

    use super::*;

    /// Whether code that follows a poll steers, in text and in graphics. A return from it goes to its third byte.
    fn verdicts(code: &[u8], is_port: bool) -> [bool; 2] {
        let mut engine = Engine::new(Options::default());
        let stack = SegOff::new(0x200, 0);
        let poll = Poll { next: SegOff::new(0x100, 0x100).into(), stack: Some(stack), is_port };
        engine.memory_mut().write(poll.next.linear(), &[code, &[0xEB, 0xFE]].concat());
        engine.memory_mut().write_u16(stack.linear(), 0x102);
        [true, false].map(|is_text| steers(poll, is_text, engine.cpu(), engine.memory()))
    }

    #[test]
    fn the_ways_of_looking_for_esc_do_not_steer() {
        let tests: [&[u8]; 6] = [&[0x48], &[0xFE, 0xC8], &[0x3C, 1], &[0x2C, 1], &[0x2F], &[0x98, 0x48]];
        for test in tests {
            // jnz back; imul dl
            assert_eq!(verdicts(&[test, &[0x75, 0xF0, 0xF6, 0xEA]].concat(), true), [false; 2], "{test:02X?}");
        }
    }

    #[test]
    fn arithmetic_on_the_key_steers_and_testing_its_bits_does_in_text() {
        assert_eq!(verdicts(&[0x40, 0xD4, 4], true), [true; 2]); // inc ax; aam 4
        // test al, 1; jz $+4; mov bl, 4; test al, 14h
        assert_eq!(verdicts(&[0xA8, 1, 0x74, 2, 0xB3, 4, 0xA8, 0x14], true), [true, false]);
    }

    #[test]
    fn comparing_with_two_opposite_keys_steers_even_after_a_return() {
        assert_eq!(verdicts(&[0xC3, 0, 0x3C, b'a', 0x3C, b'd'], false), [true; 2]);
        assert_eq!(verdicts(&[0x3D, 0, 0x4B, 0x3D, 0, 0x4D], false), [true; 2]);
        assert_eq!(verdicts(&[0x3C, b'y', 0x3C, b'n', 0x3C, 0x1B], false), [false; 2]);
    }
}
