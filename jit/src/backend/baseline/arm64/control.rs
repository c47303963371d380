//! The code between a region's instructions: its checks, the ways out, and how they are patched.

use super::convention::{BUDGET, FLAGS, FRAME_SIZE, OUTCOME, RETURN_ADDRESS, RETURN_KEY, RUNTIME, SCRATCH, TARGET};
use crate::{
    Width::{self, Dword, Qword},
    backend::assembler::{
        Assembler, Label, Register,
        arm64::{
            BLR, BR, JUMP, MOVK, MOVZ,
            Operand::Immediate,
            RET, SP, TEMPORARY,
            Transfer::{Load, Store},
            ZERO, op,
        },
    },
    context::Entry,
    runtime::{Outcome, at, packed::DEFERRED},
    semantics::condition::Condition,
};

/// Whether a conditional jump reaches across the arena.
pub const CHAINS_BRANCHES: bool = false;
/// The bytes of a jump, which no block's body is shorter than.
pub const JUMP_SIZE: usize = 4;

/// The bits of B and BL that hold the distance.
const DISTANCE: u32 = 0x3FF_FFFF;
/// Two registers that are free between instructions, and are neither the target nor the key.
const SPARES: [Register; 2] = [SCRATCH[2], SCRATCH[3]];

pub fn jump_by(distance: i32) -> [u8; JUMP_SIZE] {
    retargeted(JUMP, distance).to_le_bytes()
}

/// The last four bytes of a jump or a call that leads `distance` beyond its end.
pub fn retargeted(word: u32, distance: i32) -> u32 {
    word & !DISTANCE | (distance / 4 + 1) as u32 & DISTANCE
}

/// The bytes that hold the page which [`Assembler::compare_page`] looks for.
pub fn page_constant(physical: u32) -> [u8; 8] {
    let register = u32::from(SPARES[0].0);
    let low = MOVZ | (physical & 0xFFFF) << 5 | register;
    let high = MOVK | 1 << 21 | (physical >> 16) << 5 | register;
    (u64::from(low) | u64::from(high) << 32).to_le_bytes()
}

impl Assembler {
    pub fn compare_field(&mut self, width: Width, offset: usize, value: u32) {
        self.field(Load, width, TEMPORARY, offset);
        self.operate(Dword, op::SUBS, ZERO, TEMPORARY, Immediate(value.into()));
    }

    /// Compares a field of the TLB's entry whose number is in the target register with a page that no entry has. Gives
    /// the end of that constant.
    pub fn compare_page(&mut self, field: usize) -> u32 {
        let index = Some((TARGET, size_of::<Entry>().ilog2() as u8));
        self.transfer(Load, Dword, TARGET, (RUNTIME, index, field as i32));
        self.bytes(&page_constant(u32::MAX));
        let end = self.position();
        self.operate(Dword, op::SUBS, ZERO, TARGET, SPARES[0]);
        end
    }

    /// The host's flags say "below" if the budget is spent.
    pub fn charge(&mut self, cycles: u32) {
        self.operate(Dword, op::SUBS, BUDGET, BUDGET, Immediate(cycles.into()));
    }

    pub fn jump_if_deferred(&mut self, label: Label) {
        self.operate(Dword, op::ANDS, ZERO, FLAGS, Immediate(DEFERRED.into()));
        self.jump_if(Condition::EQUAL ^ 1, label);
    }

    pub fn side_exit(&mut self, outcome: Outcome) {
        self.constant(OUTCOME, outcome.0.into());
        self.through(BR, RUNTIME, at!(shortcuts.side_exit));
    }

    pub fn carry_out(&mut self, place: Outcome) {
        self.constant(OUTCOME, place.0.into());
        self.call_through(at!(ways.carry_out));
    }

    pub fn call_through(&mut self, thunk: usize) {
        self.through(BLR, RUNTIME, thunk);
    }

    pub fn jump_to_target(&mut self) {
        self.word(BR | u32::from(TARGET.0) << 5);
    }

    pub fn call_target(&mut self) {
        self.word(BLR | u32::from(TARGET.0) << 5);
    }

    /// Makes the frame of a guest's call, which comes back to `back`. A full stack is emptied first.
    pub fn push_return(&mut self, back: Label) {
        let [top, other] = SPARES;
        self.operate(Qword, op::ADD, top, SP, Immediate(0));
        self.field(Load, Qword, other, at!(shortcuts.stack_limit));
        self.operate(Qword, op::SUBS, ZERO, top, other);
        self.field(Load, Qword, other, at!(shortcuts.stack_base));
        self.select(Qword, top, Condition::BELOW, other, top);
        self.operate(Qword, op::SUB, SP, top, Immediate(FRAME_SIZE));
        self.address_of(other, back);
        self.transfer(Store, Qword, other, (SP, None, 0));
        self.transfer(Store, Qword, RETURN_KEY, (SP, None, 8));
    }

    /// Returns if the latest frame has the key that is in the target register.
    pub fn return_if_predicted(&mut self, otherwise: Label) {
        self.transfer(Load, Qword, RETURN_KEY, (SP, None, 8));
        self.operate(Qword, op::SUBS, ZERO, TARGET, RETURN_KEY);
        self.jump_if(Condition::EQUAL ^ 1, otherwise);
        self.transfer(Load, Qword, RETURN_ADDRESS, (SP, None, 0));
        self.operate(Qword, op::ADD, SP, SP, Immediate(FRAME_SIZE));
        self.word(RET);
    }
}
