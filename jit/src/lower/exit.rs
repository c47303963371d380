//! The ways out of a region: back to the dispatcher, or through a link into another.

use cranelift_codegen::ir::{Block, InstBuilder};

use super::{survey::Registers, symbol::Symbol, translator::Translator};
use crate::{
    Width::{Dword, Qword},
    codegen,
    runtime::{Group, Outcome, Reason, Source, at},
    value::{Alu, Value},
};

impl Translator<'_> {
    /// Makes the context exact, but for EIP and the budget.
    pub(super) fn store_everything(&mut self) {
        self.store_registers(Registers::MAX);
        self.store_flags(Group::EVERY);
        self.store_last_instruction();
        if self.has_fpu && self.state.stored_shape.replace(self.state.shape) != Some(self.state.shape) {
            self.write_runtime(at!(context.cpu.fpu.shape), Symbol::quad(self.state.shape.bits()));
        }
    }

    /// Leaves the current instruction to the interpreter if `test` is not zero.
    pub(super) fn side_exit_if(&mut self, test: Symbol, reason: Reason) {
        if test.known() == Some(0) {
            return;
        }
        let known = self.current.side_exits.iter().find(|&&(other, _)| other == reason).map(|&(_, block)| block);
        let block = self.branch_to(test, known, |this| this.leave_if(test, this.current.insn.ip(), reason));
        self.current.side_exits.push((reason, block));
    }

    /// Returns to the dispatcher if `test` is not zero.
    pub(super) fn leave_if(&mut self, test: Symbol, eip: u32, reason: Reason) -> Block {
        // Storing on the way costs the running code a little, and saves compiling the same stores in every exit.
        if !self.plan.is_optimised {
            self.store_everything();
        }
        self.unlikely(test, |this| this.leave(eip, reason))
    }

    pub(super) fn leave(&mut self, eip: u32, reason: Reason) {
        self.store_everything();
        let budget = self.budget();
        self.return_with(budget, Symbol::quad(eip), reason);
    }

    /// Returns with the context as it is, at an offset of the plan's.
    pub(super) fn return_with(&mut self, budget: Symbol, eip: Symbol, reason: Reason) {
        let eip = self.unsigned(eip, Qword);
        let outcome = self.or(eip, (reason as i64) << Dword.bits());
        self.go_to(self.exits.dispatcher, &[budget, outcome]);
    }

    /// Goes on in another region, or else in the dispatcher.
    pub(super) fn jump_out(&mut self, eip: Symbol) {
        self.store_everything();
        let budget = self.budget();
        self.go_to(self.exits.look_up, &[budget, eip]);
    }

    /// Returns with the context as it is, EIP and all.
    pub(super) fn refuse(&mut self, budget: Symbol, reason: Reason) {
        self.go_to(self.exits.refusal, &[budget, Symbol::quad(reason as u8)]);
    }

    /// Ends the function, with the address of the code that comes next.
    pub(super) fn answer(&mut self, code: Symbol) {
        let code = self.value(code);
        self.builder.ins().return_(&[code]);
    }

    /// The real offset that one of the plan's stands for.
    fn real_offset(&mut self, planned: Symbol) -> Symbol {
        let (planned, origin) = (self.unsigned(planned, Dword), codegen::code_offset(self, 0));
        self.add(planned, origin)
    }

    fn store_budget(&mut self, budget: Symbol) {
        let budget = self.unsigned(budget, Dword);
        self.write_runtime(at!(shortcuts.budget), budget);
    }

    /// Fills the blocks that all ways out lead to.
    pub(super) fn epilogue(&mut self) {
        let exits = self.exits;
        self.builder.switch_to_block(exits.look_up);
        let [budget, eip] = self.parameters(exits.look_up);
        let eip = self.real_offset(eip);
        let code = codegen::find_link(self, eip, |this, is_unlinked| {
            this.unlikely(is_unlinked, |this| this.refuse(budget, Reason::Unlinked));
        });
        self.store_budget(budget);
        self.answer(code);

        self.builder.switch_to_block(exits.dispatcher);
        self.builder.set_cold_block(exits.dispatcher);
        let [budget, both] = self.parameters(exits.dispatcher);
        let (eip, reason) = (self.real_offset(both), self.shr(both, i64::from(Dword.bits())));
        self.write_runtime(at!(context.cpu.eip), eip);
        self.go_to(exits.refusal, &[budget, reason]);

        self.builder.switch_to_block(exits.refusal);
        self.builder.set_cold_block(exits.refusal);
        let [budget, reason] = self.parameters(exits.refusal);
        self.store_budget(budget);
        let reason = self.unsigned(reason, Dword);
        let outcome = self.or(reason, i64::from(Outcome::new(Reason::Left, Source::Region(self.plan.id)).0));
        self.write_runtime(at!(outcome), outcome);
        let leave = self.read_runtime(at!(ways.leave), Qword);
        self.answer(leave);
    }
}
