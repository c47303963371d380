//! Instructions that compiled code hands to Rust, without returning to the dispatcher.

use super::{
    accesses::Accesses,
    build::{at, helper},
    helpers::LEAVE,
    lazy::Group,
    link::Reason,
    state::{Source, State},
    survey::shape_after,
    symbol::Symbol,
    translator::{Ending, Translator},
};
use crate::{
    Width::{Dword, Qword},
    value::Alu,
};

impl Translator<'_> {
    /// The arguments of a helper that carries out the current instruction.
    fn instruction(&mut self) -> [Symbol; 5] {
        let (region, index) = (Symbol::dword(self.plan.id.into()), Symbol::dword(self.current.index as u32));
        [self.runtime_pointer(), region, index, self.budget(), Symbol::quad(self.current.reserve as u64)]
    }

    pub(super) fn repeat(&mut self) {
        self.release_registers();
        self.state.accesses = Accesses::default();
        if self.current.insn.repeated().compares() {
            self.store_flags(Group::EVERY);
            self.state.flags = [Source::Stored; 4];
        }
        let arguments = self.instruction();
        let is_unfinished = self.ask(helper!(repeat), arguments);
        self.reload_budget(0);
        self.side_exit_if(is_unfinished, Reason::Left);
    }

    /// Takes up the budget that a call has left in the context, having `charged` for the instruction or not.
    pub(super) fn reload_budget(&mut self, charged: i64) {
        let budget = self.read_runtime(at!(context.budget), Qword);
        (self.state.budget, self.state.spent) = (self.value(budget), -charged);
    }

    pub(super) fn take_slow_path(&mut self) {
        self.store_everything();
        let (insn, arguments) = (self.current.insn, self.instruction());
        let (answer, shape) = (self.ask(helper!(delegate), arguments), shape_after(insn, self.state.shape));
        let budget = self.read_runtime(at!(context.budget), Qword);
        let go_elsewhere = |this: &mut Self| {
            let (eip, is_leaving) = (this.read_runtime(at!(context.cpu.eip), Dword), this.equal(answer, LEAVE as i64));
            this.unlikely(is_leaving, |this| this.return_with(budget, eip, Reason::Left));
            this.go_to(this.exits.chain, &[budget, answer, eip]);
        };
        if insn.op.ends_block() {
            go_elsewhere(self);
            return self.current.ending = Ending::Gone;
        }
        self.unlikely(answer, go_elsewhere);
        let stop = |this: &mut Self, test, reason| {
            this.unlikely(test, |this| this.return_with(budget, Symbol::dword(insn.next), reason));
        };
        if insn.op.needs_shape() {
            let actual = self.read_runtime(at!(context.cpu.fpu.shape), Qword);
            let differs = self.different(actual, shape.bits() as i64);
            stop(self, differs, Reason::Left);
        }
        if let Some(seg) = insn.loaded_segment().filter(|&seg| self.relies_on(seg)) {
            self.window_tests(seg).into_iter().for_each(|has_moved| stop(self, has_moved, Reason::SegmentMoved));
        }
        // The slow path has charged for the instruction, which the caller is about to do again.
        self.state = State { spent: -1, ..State::new(shape, self.value(budget)) };
    }
}
