//! The start of a region's function, which checks all that the rest assumes.

use cranelift_codegen::ir::{Block, InstBuilder};

use super::{control::Layout, state::State, symbol::Symbol, translator::Translator};
use crate::{
    Seg,
    Width::{Dword, Qword},
    codegen::{Check, Generator},
    runtime::{Addressing, Reason, at, countdown_at},
    value::{Alu, Value},
};

impl Translator<'_> {
    /// Goes to the node that the entry is for, unless the region is not fit to run.
    pub(super) fn prologue(&mut self, layout: &mut Layout) {
        let (plan, graph) = (self.plan, layout.graph);
        let [_, entry] = self.parameters(self.builder.current_block().expect("the function has been started"));
        let (budget_value, budget) = (self.state.budget, self.budget());
        let refuse_if = |this: &mut Self, test, known, reason| {
            Some(this.branch_to(test, known, |this| this.unlikely(test, |this| this.refuse(budget, reason))))
        };

        let countdown = self.read_runtime(countdown_at(plan.id), Dword);
        let countdown = self.sub(countdown, 1);
        self.write_runtime(countdown_at(plan.id), countdown);
        let is_hot = self.negative(countdown);
        refuse_if(self, is_hot, None, Reason::Hot);

        let (mut refusal, mut shortage) = (None, None);
        for check in self.assumptions.checks() {
            let fails = self.fails(check);
            refusal = refuse_if(self, fails, refusal, Reason::Refused);
        }
        self.find_steady_addresses();

        let blocks: Vec<_> = graph.entries.iter().map(|_| self.builder.create_block()).collect();
        self.choose_entry(entry, &blocks);
        for (block, (first, nodes)) in blocks.into_iter().zip(&graph.entries) {
            self.builder.switch_to_block(block);
            let first = &plan.blocks[*first];
            if let Some(check) = Check::of_page(first.site) {
                let fails = self.fails(check);
                refusal = refuse_if(self, fails, refusal, Reason::Refused);
            }
            let is_short = self.less(budget, nodes.iter().map(|&node| graph.nodes[node].margin).max().unwrap_or(0));
            shortage = refuse_if(self, is_short, shortage, Reason::OutOfBudget);
            if first.member.origin != 0 {
                // From here on it is the root's page, from which the plan's offsets count.
                let page = self.read_runtime(at!(shortcuts.page), Dword);
                let origin = self.sub(page, i64::from(first.member.origin));
                self.write_runtime(at!(shortcuts.page), origin);
            }
            for &node in nodes {
                self.state = State::new(graph.nodes[node].shape, budget_value);
                if graph.has_fpu {
                    let shape = self.read_runtime(at!(context.cpu.fpu.shape), Qword);
                    let fits = self.equal(shape, self.state.shape.bits() as i64);
                    self.fork(fits, |this| this.enter(layout, node));
                } else {
                    self.enter(layout, node);
                }
            }
            if graph.has_fpu {
                self.refuse(budget, Reason::NewShape);
            }
        }
    }

    /// Not zero unless a check holds.
    pub(super) fn fails(&mut self, check: Check) -> Symbol {
        let (actual, wanted) =
            (self.read_runtime(check.offset, check.width), Symbol::constant(check.width, check.value.into()));
        if check.is_least { self.below(actual, wanted) } else { self.different(actual, wanted) }
    }

    fn find_steady_addresses(&mut self) {
        if self.whole.indexes_ram {
            self.steady_ram = Some(self.ram());
        }
        for seg in Seg::ALL {
            let is_steady = seg != Seg::Cs && self.whole.segments_loaded >> seg as u8 & 1 == 0;
            if is_steady && self.may_rely_on(seg) && self.plan.addressing[seg as usize] == Addressing::Direct {
                let mut address = Symbol::new(Qword, self.direct_segment(seg));
                if self.plan.is_optimised {
                    // A trip through memory stops the optimiser from moving the sum to each of its uses.
                    self.write_runtime(at!(opaque), address);
                    address = self.read_runtime(at!(opaque), Qword);
                }
                self.steady_segments[seg as usize] = Some(self.value(address));
            }
        }
    }

    fn choose_entry(&mut self, entry: Symbol, blocks: &[Block]) {
        if let [only] = blocks {
            return self.go_to(*only, &[]);
        }
        let entry = self.unsigned(entry, Dword);
        if let [first, second] = blocks {
            let entry = self.value(entry);
            self.builder.ins().brif(entry, *second, &[], *first, &[]);
        } else {
            self.jump_by_table(entry, &blocks[..blocks.len() - 1], blocks[blocks.len() - 1]);
        }
    }
}
