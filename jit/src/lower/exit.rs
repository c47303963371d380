//! The ways out of a region: back to the dispatcher, or through a link into another.

use std::mem::offset_of;

use cranelift_codegen::{
    ir::{AbiParam, Block, InstBuilder, Signature, types::I64},
    isa::CallConv,
};

use super::{
    build::at,
    lazy::Group,
    link::{LINKS, Link, Outcome, Reason},
    survey::Registers,
    symbol::Symbol,
    translator::Translator,
};
use crate::{
    Width::Qword,
    cpu::Pc,
    value::{Alu, Value},
};

/// The type of a region's function. `link` describes it.
pub(super) fn signature() -> Signature {
    Signature { params: vec![AbiParam::new(I64); 4], returns: vec![AbiParam::new(I64)], call_conv: CallConv::Tail }
}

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

    /// Returns with the context as it is.
    pub(super) fn return_with(&mut self, budget: Symbol, eip: Symbol, reason: Reason) {
        let eip = self.unsigned(eip, Qword);
        let outcome = self.or(eip, (reason as i64) << Outcome::REASON_SHIFT);
        self.go_to(self.exits.dispatcher, &[budget, outcome]);
    }

    /// Goes on in another region, or else in the dispatcher.
    pub(super) fn jump_out(&mut self, cs: Symbol, eip: Symbol) {
        self.store_everything();
        let budget = self.budget();
        self.go_to(self.exits.look_up, &[budget, cs, eip]);
    }

    /// Fills the blocks that all ways out lead to.
    pub(super) fn epilogue(&mut self) {
        let (exits, root) = (self.exits, self.plan.blocks[0].site);
        self.builder.switch_to_block(exits.look_up);
        let [budget, cs, eip] = self.parameters(exits.look_up);
        let (cs, base) = if self.plan.mode.jumps_by_paragraph() {
            (cs, self.shl(cs, 4))
        } else {
            (Symbol::quad(root.pc.selector()), Symbol::quad(root.base))
        };
        let linear = self.add(eip, base);
        let index = self.and(linear, LINKS as i64 - 1);
        let (offset, table) =
            (self.shl(index, i64::from(size_of::<Link>().ilog2())), self.read_runtime(at!(link_table), Qword));
        let link = self.add(table, offset);
        let (address, selector) = (self.value(link), self.shl(cs, i64::from(Pc::SELECTOR_SHIFT)));
        let segment = self.or(selector, Pc::new(0, 0, self.plan.mode).0 as i64);
        let (found, wanted) = (self.load_at(address, offset_of!(Link, pc), Qword), self.or(eip, segment));
        let is_missing = self.different(found, wanted);
        self.unlikely(is_missing, |this| this.return_with(budget, eip, Reason::Left));
        self.go_to(exits.chain, &[budget, link, eip]);

        self.builder.switch_to_block(exits.chain);
        let [budget, link, eip] = self.parameters(exits.chain).map(|parameter| self.value(parameter));
        let code = self.load_at(link, offset_of!(Link, code), Qword);
        let (code, region) = (self.value(code), self.builder.import_signature(signature()));
        self.builder.ins().return_call_indirect(region, code, &[self.runtime, link, budget, eip]);

        self.builder.switch_to_block(exits.dispatcher);
        self.builder.set_cold_block(exits.dispatcher);
        let [budget, outcome] = self.parameters(exits.dispatcher);
        self.write_runtime(at!(context.budget), budget);
        let outcome = self.or(outcome, i64::from(self.plan.id) << Outcome::REGION_SHIFT);
        let outcome = self.value(outcome);
        self.builder.ins().return_(&[outcome]);
    }
}
