//! Who called the code that is running, in any mode.
//!
//! Hand-written code keeps no frame pointer, so the stack is searched for addresses that follow a CALL or an INT.
//! One that an earlier call left in a variable's place looks the same.

use jitdos_jit::{CodeAddress, Seg};

use super::instruction::Instruction;
use super::linear;
use crate::machine::Machine;

/// How many bytes of the stack are searched, and the most callers that are given.
const REACH: u32 = 0x4000;
const MOST_CALLERS: usize = 32;
/// The lengths that a call can have, commonest first.
const CALL_LENGTHS: [u32; 8] = [5, 3, 2, 6, 4, 7, 8, 1];

pub(super) struct Caller {
    pub(super) call: Instruction,
    /// The offset in the stack at which its return address is.
    pub(super) slot: u32,
}

/// Innermost first, from the offset `top` in the stack.
pub(super) fn callers(machine: &Machine, top: u32) -> Vec<Caller> {
    let engine = machine.engine();
    let cpu = machine.engine().cpu();
    let stack = cpu.segment(Seg::Ss);
    let mut code = cpu.code_address();
    let size = if code.wide { 4 } else { 2 };
    let last = if stack.is_big() { u32::MAX } else { 0xFFFF };
    let item = |slot: u32| {
        let byte = |index| linear::byte(engine, stack.base.wrapping_add(slot).wrapping_add(index));
        (0..size).rev().try_fold(0, |value, index| Some(value << 8 | u32::from(byte(index)?)))
    };
    let top = top & last;
    let slots = (top..=top.saturating_add(REACH).min(last)).step_by(size as usize);
    let found = slots.map_while(|slot| Some((slot, item(slot)?))).filter_map(|(slot, offset)| {
        let mut near = code;
        near.offset = offset;
        let far = item(slot.wrapping_add(size)).and_then(|selector| {
            let segment = cpu.look_up(engine.memory(), selector as u16)?;
            let mut far = near;
            far.selector = segment.selector;
            far.base = segment.base;
            Some(far)
        });
        let call = call_before(machine, near, false).or_else(|| call_before(machine, far?, true))?;
        code = call.place;
        Some(Caller { call, slot })
    });
    found.take(MOST_CALLERS).collect()
}

fn call_before(machine: &Machine, next: CodeAddress, is_far: bool) -> Option<Instruction> {
    let lengths = CALL_LENGTHS.into_iter().filter(|&length| length <= next.offset);
    let mut before = lengths.map(|length| Instruction::at(machine, next.plus(length.wrapping_neg())));
    before.find(|call| call.next() == next && call.is_call() && call.is_near_call() != is_far)
}
