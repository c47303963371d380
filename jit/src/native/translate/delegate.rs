//! Instructions that compiled code hands to Rust, without leaving the region.

use super::{State, Translator, build::at, flags::Source, symbol::Symbol};
use crate::{
    Width::{Qword, Word},
    interp::{self, Bulk},
    native::{graph::Registers, runtime},
    semantics::{Op, value::Alu},
    x87::Fpu,
};

impl Translator<'_> {
    pub(super) fn hand_over(&mut self) {
        let insn = self.current.insn;
        match interp::bulk_for::<true>(insn) {
            Some(bulk) if insn.op == Op::Rep && !insn.address.wide => self.repeat(bulk),
            _ => self.execute_carefully(),
        }
    }

    /// The plan, which holds the instruction, lives as long as the code.
    fn instruction(&self) -> Symbol {
        Symbol::quad(std::ptr::from_ref(self.current.insn).expose_provenance() as u64)
    }

    fn repeat(&mut self, bulk: Bulk) {
        let compares = self.current.insn.repeated().compares();
        self.release_registers();
        if compares {
            self.store_flags(0xF);
            self.state.flags = [Source::Stored; 4];
        }
        let (budget, reserve) = (self.budget(), Symbol::quad(self.current.reserve as u64));
        let bulk = Symbol::quad((bulk as *const ()).expose_provenance() as u64);
        let is_refused = self.call_runtime(runtime::repeat as *const (), &[bulk, self.instruction(), budget, reserve]);
        self.recall_budget(0);
        self.side_exit_if(is_refused);
    }

    /// Puts the registers into the context and forgets them. A value that is held across a call tends to be given a
    /// place on the host's stack for the whole of its loop.
    pub(super) fn release_registers(&mut self) {
        self.store_registers(Registers::MAX);
        (self.state.registers, self.state.floats) = Default::default();
    }

    /// Takes up the budget that a call has left in the context, having `charged` for the instruction or not.
    pub(super) fn recall_budget(&mut self, charged: i64) {
        let budget = self.recall(at!(budget), Qword);
        (self.state.budget, self.state.spent) = (self.value(budget), -charged);
    }

    fn execute_carefully(&mut self) {
        let (insn, budget) = (self.current.insn, self.budget());
        self.store_everything();
        let mut leaves = self.call_runtime(
            runtime::delegate as *const (),
            &[self.instruction(), budget, Symbol::quad(self.current.reserve as u64)],
        );
        let mut shape = self.state.shape;
        if insn.op.is_float() && shape.is_fast() {
            shape = Fpu::likely_shape(shape, insn.detail, insn.immediate as u8);
            let actual = self.recall(at!(cpu.fpu.shape), Word);
            let differs = self.different(actual, i64::from(shape.bits()));
            let differs = self.unsigned(differs, Qword);
            leaves = self.or(leaves, differs);
        }
        let budget = self.recall(at!(budget), Qword);
        self.unlikely(leaves, |this| {
            let ip = this.recall(at!(cpu.ip), Word);
            this.go_to(this.exit, &[budget, ip]);
        });
        // The careful path has charged for the instruction, which `body` is about to do again.
        self.state = State { spent: -1, ..State::new(shape, self.value(budget)) };
        self.facts.flags_set = 0xF;
    }
}
