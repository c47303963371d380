//! Instructions that compiled code hands to Rust, without returning to the dispatcher.

use super::{
    accesses::Accesses,
    build::helper,
    state::{Source, State},
    survey::shape_after,
    symbol::Symbol,
    translator::{Ending, Translator},
};
use crate::{
    Width::Qword,
    codegen,
    runtime::{GO_ON, Group, Reason, at},
    value::Alu,
};

impl Translator<'_> {
    /// Tells a helper the current instruction, the budget, and how much of that must be left after it.
    fn instruction(&mut self) -> [Symbol; 3] {
        let place = self.plan.outcome(Reason::Left, self.current.index);
        [Symbol::dword(place.0), self.budget(), Symbol::quad(self.current.reserve as u64)]
    }

    pub(super) fn repeat(&mut self) {
        self.release_registers();
        self.state.accesses = Accesses::default();
        if self.current.insn.repeated().compares() {
            self.store_flags(Group::EVERY);
            self.state.flags = [Source::Stored; 4];
        }
        let [place, budget, reserve] = self.instruction();
        let is_unfinished = self.ask(helper!(repeat), [self.runtime_pointer(), place, budget, reserve]);
        self.reload_budget(0);
        self.side_exit_if(is_unfinished, Reason::Left);
    }

    /// Takes up the budget that a call has left in the context, having `charged` for the instruction or not.
    pub(super) fn reload_budget(&mut self, charged: i64) {
        let budget = self.read_runtime(at!(context.budget), Qword);
        (self.state.budget, self.state.spent) = (self.value(budget), -charged);
    }

    pub(super) fn take_slow_path(&mut self) {
        if self.plan.is_optimised {
            self.evaluate_flags();
        }
        self.store_everything();
        let (insn, [place, budget, reserve]) = (self.current.insn, self.instruction());
        let origin = codegen::code_offset(self, self.plan.block_of(self.current.index).member.origin);
        let answer = self.ask(helper!(delegate), [self.runtime_pointer(), place, origin, budget, reserve]);
        if insn.op.ends_block() {
            self.answer(answer);
            self.current.ending = Ending::Gone;
            return;
        }
        let has_gone = self.different(answer, GO_ON as i64);
        self.unlikely(has_gone, |this| this.answer(answer));
        let (budget, shape) = (self.read_runtime(at!(context.budget), Qword), shape_after(insn, self.state.shape));
        let stop = |this: &mut Self, test, reason| {
            this.unlikely(test, |this| this.return_with(budget, Symbol::dword(insn.next), reason));
        };
        if insn.op.needs_shape() {
            let actual = self.read_runtime(at!(context.cpu.fpu.shape), Qword);
            let differs = self.different(actual, shape.bits() as i64);
            stop(self, differs, Reason::Left);
        }
        if let Some(check) = insn.loaded_segment().and_then(|seg| self.assumptions.layout_check(seg)) {
            let has_moved = self.fails(check);
            stop(self, has_moved, Reason::SegmentMoved);
        }
        // The slow path has charged for the instruction, which the caller is about to do again.
        self.state = State { spent: -1, ..State::new(shape, self.value(budget)) };
    }
}
