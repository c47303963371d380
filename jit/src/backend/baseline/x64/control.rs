//! The code between a region's instructions: its checks, and the ways out.

use std::mem::offset_of;

use super::convention::field;
use crate::{
    Seg,
    Width::{self, Dword, Qword, Word},
    backend::{
        assembler::{
            Assembler, Label,
            x64::{CALL_INDIRECT, JUMP_INDIRECT, Operand, RCX, RDI, RDX, group},
        },
        baseline::thunks::{CARRY_OUT, LEAVE_AT},
    },
    cpu::Pc,
    lower::{LINKS, Link, at, segment_at},
    semantics::condition::Condition,
    value::Binary,
};

impl Assembler {
    pub fn compare_field(&mut self, width: Width, offset: usize, value: u32) {
        self.arithmetic(width, group::CMP, field(offset), Operand::Immediate(value as i32));
    }

    /// The host's flags say "below" if the budget is spent.
    pub fn charge(&mut self, cycles: u32) {
        self.arithmetic(Dword, group::SUB, field(at!(pinned.budget)), Operand::Immediate(cycles as i32));
    }

    pub fn jump_through(&mut self, thunk: usize) {
        self.through(JUMP_INDIRECT, field(thunk));
    }

    pub fn carry_out(&mut self, index: u32, farewell: u32) {
        self.constant(RCX, index.into());
        self.constant(RDX, farewell.into());
        self.through(CALL_INDIRECT, field(CARRY_OUT));
    }

    /// At `eip`, or else at the offset in ECX.
    pub fn leave(&mut self, eip: Option<u32>, farewell: u32) {
        eip.into_iter().for_each(|eip| self.constant(RCX, eip.into()));
        self.constant(RDX, farewell.into());
        self.jump_through(LEAVE_AT);
    }

    /// Goes through the link for a known place, which has the number `slot`.
    pub fn link(&mut self, pc: Pc, slot: usize, refusal: Label) {
        self.constant(RCX, pc.0);
        self.constant(RDX, (slot * size_of::<Link>()) as u64);
        self.chain(refusal);
    }

    /// Goes through the link for `place` with the offset in ECX. With no `base`, CS has just been loaded.
    pub fn look_up(&mut self, place: Pc, base: Option<u32>, refusal: Label) {
        if let Some(base) = base {
            self.lea(Dword, RDX, Operand::at(RCX, base as usize));
        } else {
            self.copy(Dword, RDX, field(segment_at!(Seg::Cs, segment.base)));
            self.arithmetic(Dword, group::ADD, RDX, RCX);
            self.extend(Dword, RDI, field(segment_at!(Seg::Cs, segment.selector)), Word, false);
            self.shift(Qword, Binary::Shl, RDI, Some(Pc::SELECTOR_SHIFT as u8));
            self.arithmetic(Qword, group::OR, RCX, RDI);
        }
        self.constant(RDI, place.0);
        self.arithmetic(Qword, group::OR, RCX, RDI);
        self.arithmetic(Dword, group::AND, RDX, Operand::Immediate(LINKS as i32 - 1));
        self.shift(Dword, Binary::Shl, RDX, Some(size_of::<Link>().ilog2() as u8));
        self.chain(refusal);
    }

    /// RCX holds the place, and RDX where its link would be in the table.
    fn chain(&mut self, refusal: Label) {
        self.arithmetic(Qword, group::ADD, RDX, field(at!(link_table)));
        self.arithmetic(Qword, group::CMP, RCX, Operand::at(RDX, offset_of!(Link, pc)));
        self.jump_if(Condition::EQUAL ^ 1, refusal);
        self.through(JUMP_INDIRECT, Operand::at(RDX, offset_of!(Link, pinned_code)));
    }
}
