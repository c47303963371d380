//! The start of a region's function, which checks all that the rest assumes.

use std::mem::offset_of;

use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::{
    build::at,
    control::Layout,
    link::{Link, Reason},
    memory::segment_at,
    plan::Addressing,
    state::State,
    symbol::Symbol,
    translator::Translator,
};
use crate::{
    Seg,
    Width::{Dword, Qword},
    cpu::Mode,
    value::Alu,
};

impl Translator<'_> {
    /// Goes to the node that the link is for, unless the region is not fit to run.
    pub(super) fn prologue(&mut self, layout: &mut Layout) {
        let (graph, start) = (layout.graph, self.builder.current_block().expect("the function has been started"));
        let [_, link, budget, eip] = self.parameters(start);
        let (link, budget_value) = (self.value(link), self.value(budget));
        let refuse_if =
            |this: &mut Self, test, reason| this.unlikely(test, |this| this.return_with(budget, eip, reason));

        let countdown = self.load_at(link, offset_of!(Link, countdown), Dword);
        let countdown = self.sub(countdown, 1);
        self.store_at(link, offset_of!(Link, countdown), countdown);
        let is_hot = self.negative(countdown);
        refuse_if(self, is_hot, Reason::Hot);

        if !self.plan.mode.jumps_by_paragraph() && !self.plan.mode.has(Mode::FLAT_CODE) {
            let [base, limit] = [segment_at!(Seg::Cs, segment.base), segment_at!(Seg::Cs, segment.limit)]
                .map(|offset| self.read_runtime(offset, Dword));
            let differs = self.different(base, i64::from(self.plan.blocks[0].site.base));
            let is_short = self.below(limit, i64::from(self.plan.reach));
            let is_other = self.or(differs, is_short);
            refuse_if(self, is_other, Reason::OtherCode);
        }

        let users_of_cs = graph.nodes.iter().filter(|node| node.summary.segments_used >> Seg::Cs as u8 & 1 != 0);
        self.current.site.base = users_of_cs.map(|node| self.plan.blocks[node.block].site.base).max().unwrap_or(0);
        let (mut highest, mut refusal) = (None, None);
        for seg in Seg::ALL.into_iter().filter(|&seg| self.relies_on(seg)).collect::<Vec<_>>() {
            if self.plan.addressing[seg as usize] == Addressing::Direct {
                let base = self.base(seg);
                highest = Some(highest.map_or(base, |other| {
                    let is_higher = self.below(other, base);
                    self.select(is_higher, base, other)
                }));
            } else {
                for has_moved in self.window_tests(seg) {
                    refusal = Some(
                        self.branch_to(has_moved, refusal, |this| refuse_if(this, has_moved, Reason::SegmentMoved)),
                    );
                }
            }
        }
        if let Some(highest) = highest {
            let is_indirect = self.is_indirect(highest);
            refuse_if(self, is_indirect, Reason::SegmentMoved);
        }
        self.find_steady_addresses();

        let blocks: Vec<_> = graph.entries.iter().map(|_| self.builder.create_block()).collect();
        self.choose_entry(link, &blocks);
        let mut refusal = None;
        for (block, (_, nodes)) in blocks.into_iter().zip(&graph.entries) {
            self.builder.switch_to_block(block);
            let is_short = self.less(budget, nodes.iter().map(|&node| graph.nodes[node].margin).max().unwrap_or(0));
            refusal = Some(self.branch_to(is_short, refusal, |this| refuse_if(this, is_short, Reason::OutOfBudget)));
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
                self.return_with(budget, eip, Reason::NewShape);
            }
        }
    }

    fn find_steady_addresses(&mut self) {
        if self.whole.indexes_ram {
            self.steady_ram = Some(self.ram());
        }
        for seg in Seg::ALL {
            let is_steady = seg != Seg::Cs && self.whole.segments_loaded >> seg as u8 & 1 == 0;
            if is_steady && self.relies_on(seg) && self.plan.addressing[seg as usize] == Addressing::Direct {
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

    fn choose_entry(&mut self, link: Value, blocks: &[Block]) {
        if let [only] = blocks {
            return self.go_to(*only, &[]);
        }
        let entry = self.load_at(link, offset_of!(Link, entry), crate::Width::Word);
        let entry = self.unsigned(entry, Dword);
        if let [first, second] = blocks {
            let entry = self.value(entry);
            self.builder.ins().brif(entry, *second, &[], *first, &[]);
        } else {
            self.jump_by_table(entry, &blocks[..blocks.len() - 1], blocks[blocks.len() - 1]);
        }
    }
}
