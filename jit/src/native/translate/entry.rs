//! The start and the end of a region's function.

use std::mem::offset_of;

use cranelift_codegen::ir::{Block, InstBuilder};

use super::{State, Translator, build::at, control::Layout, signature, symbol::Symbol};
use crate::{
    Seg,
    Width::{Dword, Qword, Word},
    native::runtime::{Link, Outcome, Reason},
    semantics::value::Alu,
};

impl Translator<'_> {
    fn parameters<const N: usize>(&self, block: Block) -> [Symbol; N] {
        std::array::from_fn(|index| Symbol::new(Qword, self.builder.block_params(block)[index]))
    }

    /// Checks what the region assumes, and goes to the node that the link is for.
    pub(super) fn prologue(&mut self, layout: &mut Layout) {
        let (graph, start) = (layout.graph, self.builder.current_block().expect("the function has been started"));
        let [_, link, budget, ip] = self.parameters(start);
        let (link, budget_value) = (self.value(link), self.value(budget));
        let refuse = |this: &mut Self, reason: Reason| {
            let outcome = this.or(ip, (reason as i64) << Outcome::REASON_SHIFT);
            this.go_to(this.exit, &[budget, outcome]);
        };

        let countdown = self.load_at(link, offset_of!(Link, countdown), Dword);
        let countdown = self.sub(countdown, 1);
        self.store_at(link, offset_of!(Link, countdown), countdown);
        let is_hot = self.negative(countdown);
        self.unlikely(is_hot, |this| refuse(this, Reason::Hot));

        let users_of_cs = graph.nodes.iter().filter(|node| node.facts.segments_used >> Seg::Cs as u8 & 1 != 0);
        self.current.cs = users_of_cs.map(|node| self.plan.blocks[node.block].start.segment).max().unwrap_or(0);
        let mut highest = None;
        for seg in Seg::ALL.into_iter().filter(|&seg| self.is_trusted(seg)).collect::<Vec<_>>() {
            let base = self.base(seg);
            highest = Some(highest.map_or(base, |other| {
                let is_higher = self.below(other, base);
                self.select(is_higher, base, other)
            }));
            if seg != Seg::Cs && self.whole.segments_loaded >> seg as u8 & 1 == 0 {
                let mut address = Symbol::new(Qword, self.host_address(base));
                if self.plan.is_optimised {
                    // A trip through memory stops the optimiser from moving the sum to each of its uses.
                    self.record(at!(native.opaque), address);
                    address = self.recall(at!(native.opaque), Qword);
                }
                self.steady_segments[seg as usize] = Some(self.value(address));
            }
        }
        if let Some(highest) = highest {
            let is_unplain = self.is_unplain(highest);
            self.unlikely(is_unplain, |this| refuse(this, Reason::Unplain));
        }

        let blocks: Vec<_> = graph.entries.iter().map(|_| self.builder.create_block()).collect();
        self.choose_entry(link, &blocks);
        for (block, (_, nodes)) in blocks.into_iter().zip(&graph.entries) {
            self.builder.switch_to_block(block);
            let is_short = self.less(budget, nodes.iter().map(|&node| graph.nodes[node].margin).max().unwrap_or(0));
            self.unlikely(is_short, |this| refuse(this, Reason::Starved));
            for &node in nodes {
                self.state = State::new(graph.nodes[node].shape, budget_value);
                if graph.has_fpu {
                    let shape = self.recall(at!(cpu.fpu.shape), Word);
                    let fits = self.equal(shape, i64::from(self.state.shape.bits()));
                    self.fork(fits, |this| this.enter(layout, node));
                } else {
                    self.enter(layout, node);
                }
            }
            if graph.has_fpu {
                refuse(self, Reason::NewShape);
            }
        }
    }

    fn choose_entry(&mut self, link: cranelift_codegen::ir::Value, blocks: &[Block]) {
        if let [only] = blocks {
            return self.go_to(*only, &[]);
        }
        let entry = self.load_at(link, offset_of!(Link, entry), Word);
        if let [first, second] = blocks {
            let entry = self.value(entry);
            self.builder.ins().brif(entry, *second, &[], *first, &[]);
        } else {
            let entry = self.unsigned(entry, Dword);
            self.jump_by_table(entry, &blocks[..blocks.len() - 1], blocks[blocks.len() - 1]);
        }
    }

    /// Fills the two blocks that all ways out lead to.
    pub(super) fn epilogue(&mut self) {
        self.builder.switch_to_block(self.link);
        let [budget, cs, ip] = self.parameters(self.link);
        // CS and IP are zero-extended words, so the link is inside the table.
        let base = self.shl(cs, 4);
        let linear = self.add(base, ip);
        let offset = self.shl(linear, i64::from(size_of::<u128>().ilog2()));
        let link = self.add(offset, self.plan.links as i64);
        let link = self.value(link);
        let (tag, wanted) = (self.load_at(link, offset_of!(Link, tag), Word), self.add(cs, 1));
        let tag = self.unsigned(tag, Qword);
        let is_missing = self.different(tag, wanted);
        self.unlikely(is_missing, |this| this.go_to(this.exit, &[budget, ip]));
        let code = self.load_at(link, offset_of!(Link, code), Qword);
        let (code, arguments) = (self.value(code), [self.context, link, self.value(budget), self.value(ip)]);
        let region = self.builder.import_signature(signature());
        self.builder.ins().return_call_indirect(region, code, &arguments);

        self.builder.switch_to_block(self.exit);
        self.builder.set_cold_block(self.exit);
        let [budget, outcome] = self.parameters(self.exit);
        self.record(at!(budget), budget);
        let outcome = self.or(outcome, i64::from(self.plan.id) << Outcome::REGION_SHIFT);
        let outcome = self.value(outcome);
        self.builder.ins().return_(&[outcome]);
    }
}
