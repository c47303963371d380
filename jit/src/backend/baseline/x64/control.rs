//! The code between a region's instructions: its checks, the ways out, and how they are patched.

use super::convention::{FLAGS, OUTCOME, RETURN_KEY, RUNTIME, TARGET, biased, field};
use crate::{
    Width::{self, Dword, Qword},
    backend::assembler::{
        Assembler, Label,
        x64::{CALL_INDIRECT, JUMP_INDIRECT, Operand, PUSH, RSP, group},
    },
    context::Entry,
    runtime::{Outcome, at, packed::DEFERRED},
    semantics::condition::Condition,
};

/// Whether a conditional jump reaches across the arena.
pub const CHAINS_BRANCHES: bool = true;
/// The bytes of a jump, which no block's body is shorter than.
pub const JUMP_SIZE: usize = 5;

pub fn jump_by(distance: i32) -> [u8; JUMP_SIZE] {
    let [a, b, c, d] = distance.to_le_bytes();
    [0xE9, a, b, c, d]
}

/// The last four bytes of a jump or a call that leads `distance` beyond its end.
pub fn retargeted(_: u32, distance: i32) -> u32 {
    distance as u32
}

/// The bytes that hold the page which [`Assembler::compare_page`] looks for.
pub fn page_constant(physical: u32) -> [u8; 4] {
    physical.to_le_bytes()
}

impl Assembler {
    pub fn compare_field(&mut self, width: Width, offset: usize, value: u32) {
        self.arithmetic(width, group::CMP, field(offset), Operand::Immediate(value as i32));
    }

    /// Compares a field of the TLB's entry whose number is in the target register with a page that no entry has. Gives
    /// the end of that constant.
    pub fn compare_page(&mut self, field: usize) -> u32 {
        let index = Some((TARGET, size_of::<Entry>().ilog2() as u8));
        let entry = Operand::Memory { base: Some(RUNTIME), index, offset: biased(field) };
        self.arithmetic(Dword, group::CMP, entry, Operand::Immediate(i32::MAX));
        self.position()
    }

    /// The host's flags say "below" if the budget is spent.
    pub fn charge(&mut self, cycles: u32) {
        self.arithmetic(Dword, group::SUB, field(at!(shortcuts.budget)), Operand::Immediate(cycles as i32));
    }

    pub fn jump_if_deferred(&mut self, label: Label) {
        const TEST_AL: u8 = 0xA8;
        const _: () = assert!(FLAGS.0 == 0 && DEFERRED <= 0xFF);
        self.bytes(&[TEST_AL, DEFERRED as u8]);
        self.jump_if(Condition::EQUAL ^ 1, label);
    }

    pub fn side_exit(&mut self, outcome: Outcome) {
        self.constant(OUTCOME, outcome.0.into());
        self.through(JUMP_INDIRECT, field(at!(shortcuts.side_exit)));
    }

    pub fn carry_out(&mut self, place: Outcome) {
        self.constant(OUTCOME, place.0.into());
        self.call_through(at!(ways.carry_out));
    }

    pub fn call_through(&mut self, thunk: usize) {
        self.through(CALL_INDIRECT, field(thunk));
    }

    pub fn jump_to_target(&mut self) {
        self.through(JUMP_INDIRECT, TARGET.into());
    }

    pub fn call_target(&mut self) {
        self.through(CALL_INDIRECT, TARGET.into());
    }

    /// Starts the frame of a guest's call, which the host's call completes. A full stack is emptied first.
    pub fn push_return(&mut self, _back: Label) {
        const CMOVB: [u8; 2] = [0x0F, 0x42];
        self.arithmetic(Qword, group::CMP, RSP, field(at!(shortcuts.stack_limit)));
        self.op(Qword, &CMOVB, RSP.0, field(at!(shortcuts.stack_base)));
        self.with_register(PUSH, RETURN_KEY);
    }

    /// Returns if the latest frame has the key that is in the target register.
    pub fn return_if_predicted(&mut self, otherwise: Label) {
        const RET_AND_POP_KEY: [u8; 3] = [0xC2, 8, 0];
        self.arithmetic(Qword, group::CMP, TARGET, Operand::at(RSP, 8));
        self.jump_if(Condition::EQUAL ^ 1, otherwise);
        self.bytes(&RET_AND_POP_KEY);
    }
}
