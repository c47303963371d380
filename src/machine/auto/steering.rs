//! Tells a program that steers by a key from one that only looks for Esc, by reading the code after the poll.

use std::collections::{BTreeSet, VecDeque};

use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpKind, Register};
use jitdos_jit::{Memory, SegOff};

use crate::devices::key::RELEASED;
use crate::machine::disassembly::instruction;

/// How many instructions are read, nearest first.
const REACH: usize = 96;
/// How many may come between reading port 60h and using the byte.
const REACH_OF_USE: usize = 6;
/// The scan codes and the characters of keys that steer in opposite directions.
const SCAN_CODES: [[u8; 2]; 4] = [[0x48, 0x50], [0x4B, 0x4D], [0x11, 0x1F], [0x1E, 0x20]];
const CHARACTERS: [[u8; 2]; 8] = [*b"ws", *b"ad", *b"WS", *b"AD", *b"82", *b"46", *b"hl", *b"ik"];

/// A look at the keyboard, as the program goes on from it.
#[derive(Clone, Copy)]
pub(super) struct Poll {
    pub(super) next: SegOff,
    pub(super) stack: SegOff,
    /// Whether it read port 60h into AL.
    pub(super) is_port: bool,
}

pub(super) fn steers(poll: Poll, is_text: bool, memory: &Memory) -> bool {
    let compared = compared_bytes(poll, memory);
    let has_both = |pair: &[u8; 2]| pair.iter().all(|byte| compared.contains(byte));
    SCAN_CODES.iter().any(|pair| has_both(pair) || has_both(&pair.map(|code| code | RELEASED)))
        || if poll.is_port { computes_with_key(poll.next, is_text, memory) } else { CHARACTERS.iter().any(has_both) }
}

/// The bytes of the constants that the code near the poll compares with.
fn compared_bytes(poll: Poll, memory: &Memory) -> BTreeSet<u8> {
    // Each path has the top of its stack, as far as that is known, to follow a return by.
    let mut paths = VecDeque::from([(poll.next, Some(poll.stack))]);
    let (mut seen, mut bytes) = (BTreeSet::new(), BTreeSet::new());
    while let Some((place, stack)) = paths.pop_front().filter(|_| seen.len() < REACH) {
        if !seen.insert(place.linear()) {
            continue;
        }
        let instruction = instruction(memory, place);
        if let (Mnemonic::Cmp, Ok(constant)) = (instruction.mnemonic(), instruction.try_immediate(1)) {
            // INT 16h gives the scan code in AH.
            let [low, high] = (constant as u16).to_le_bytes();
            bytes.extend(if poll.is_port { [low; 2] } else { [low, high] });
        }
        let near = |offset| SegOff::new(place.segment, offset);
        let (next, target) = (near(instruction.next_ip16()), near(instruction.near_branch16()));
        let is_near = instruction.op0_kind() == OpKind::NearBranch16;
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
                (if is_far { SegOff::new(segment, offset) } else { near(offset) }, moved)
            })),
            _ => {}
        }
    }
    bytes
}

/// Whether the byte from port 60h goes straight into arithmetic, as the smallest games turn it into a direction.
///
/// Demos test for Esc in many odd ways, and in graphics some take a key for a parameter, so less counts there.
pub(super) fn computes_with_key(mut place: SegOff, is_text: bool, memory: &Memory) -> bool {
    let mut factory = InstructionInfoFactory::new();
    for _ in 0..REACH_OF_USE {
        let instruction = instruction(memory, place);
        place.offset = instruction.next_ip16();
        let is_key = |register| matches!(register, Register::AL | Register::AX | Register::EAX);
        let uses_key = factory.info(&instruction).used_registers().iter().any(|used| is_key(used.register()));
        match (instruction.mnemonic(), constant(&instruction)) {
            _ if instruction.flow_control() != FlowControl::Next => break,
            _ if !uses_key => {}
            (Mnemonic::Cbw, _) | (Mnemonic::And, Some(0x7F)) => {}
            (Mnemonic::Mul | Mnemonic::Imul | Mnemonic::Aam | Mnemonic::Aad | Mnemonic::Xlatb, _) => return true,
            (Mnemonic::And | Mnemonic::Test | Mnemonic::Sub | Mnemonic::Add, Some(2..0x7F))
            | (Mnemonic::Shl | Mnemonic::Shr | Mnemonic::Sar | Mnemonic::Rol | Mnemonic::Ror, Some(2..)) => {
                return is_text;
            }
            _ => break,
        }
    }
    false
}

fn constant(instruction: &Instruction) -> Option<u8> {
    instruction.try_immediate(1).ok().map(|constant| constant as u8)
}
