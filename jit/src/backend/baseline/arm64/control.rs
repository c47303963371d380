//! The code between a region's instructions: its checks, and the ways out.

use std::mem::offset_of;

use super::convention::{BUDGET, FAREWELL, LINK, RUNTIME, TARGET};
use crate::{
    Seg,
    Width::{self, Dword, Qword, Word},
    backend::{
        assembler::{
            Assembler, Label,
            arm64::{
                BLR, BR,
                Operand::{Immediate, ShiftedLeft},
                TEMPORARY,
                Transfer::Load,
                ZERO, op,
            },
        },
        baseline::thunks::{CARRY_OUT, LEAVE_AT},
    },
    cpu::Pc,
    lower::{LINKS, Link, at, segment_at},
    semantics::condition::Condition,
};

impl Assembler {
    pub fn compare_field(&mut self, width: Width, offset: usize, value: u32) {
        self.field(Load, width, TEMPORARY, offset);
        self.operate(Dword, op::SUBS, ZERO, TEMPORARY, Immediate(value.into()));
    }

    /// The host's flags say "below" if the budget is spent.
    pub fn charge(&mut self, cycles: u32) {
        self.operate(Dword, op::SUBS, BUDGET, BUDGET, Immediate(cycles.into()));
    }

    pub fn jump_through(&mut self, thunk: usize) {
        self.through(BR, RUNTIME, thunk);
    }

    pub fn carry_out(&mut self, index: u32, farewell: u32) {
        self.constant(LINK, index.into());
        self.constant(FAREWELL, farewell.into());
        self.through(BLR, RUNTIME, CARRY_OUT);
    }

    /// At `eip`, or else at the offset in W0.
    pub fn leave(&mut self, eip: Option<u32>, farewell: u32) {
        eip.into_iter().for_each(|eip| self.constant(TARGET, eip.into()));
        self.constant(FAREWELL, farewell.into());
        self.jump_through(LEAVE_AT);
    }

    /// Goes through the link for a known place, which has the number `slot`.
    pub fn link(&mut self, pc: Pc, slot: usize, refusal: Label) {
        self.constant(TARGET, pc.0);
        self.constant(LINK, slot as u64);
        self.chain(refusal);
    }

    /// Goes through the link for `place` with the offset in W0. With no `base`, CS has just been loaded.
    pub fn look_up(&mut self, place: Pc, base: Option<u32>, refusal: Label) {
        if let Some(base) = base {
            self.operate(Dword, op::ADD, LINK, TARGET, Immediate(base.into()));
        } else {
            self.field(Load, Dword, LINK, segment_at!(Seg::Cs, segment.base));
            self.operate(Dword, op::ADD, LINK, LINK, TARGET);
            self.field(Load, Word, TEMPORARY, segment_at!(Seg::Cs, segment.selector));
            self.operate(Qword, op::ORR, TARGET, TARGET, ShiftedLeft(TEMPORARY, Pc::SELECTOR_SHIFT));
        }
        self.operate(Qword, op::ORR, TARGET, TARGET, Immediate(place.0));
        self.operate(Dword, op::AND, LINK, LINK, Immediate(LINKS as u64 - 1));
        self.chain(refusal);
    }

    /// X0 holds the place, and X1 the number of its link.
    fn chain(&mut self, refusal: Label) {
        self.field(Load, Qword, TEMPORARY, at!(link_table));
        self.operate(Qword, op::ADD, LINK, TEMPORARY, ShiftedLeft(LINK, size_of::<Link>().ilog2()));
        self.transfer(Load, Qword, TEMPORARY, (LINK, None, offset_of!(Link, pc) as i32));
        self.operate(Qword, op::SUBS, ZERO, TARGET, TEMPORARY);
        self.jump_if(Condition::EQUAL ^ 1, refusal);
        self.through(BR, LINK, offset_of!(Link, pinned_code));
    }
}
