//! The nodes of a region, and the ways from one to the next.

use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, types::I64};

use super::{
    graph::{Edge, Graph, Node},
    registers::members,
    state::{Source, State},
    survey::Registers,
    symbol::{Symbol, type_of},
    translator::{Current, Ending, Translator},
};
use crate::{
    Width::{Byte, Qword, Word},
    blocks::{Guard, Site},
    codegen,
    memory::IN_PAGE,
    runtime::{Group, Reason},
    semantics,
    value::{Alu, Value},
};

/// An indirect jump with more targets than this goes through a table.
const LONGEST_CHAIN: usize = 4;

/// The graph, with a Cranelift block for each node, and the state that each node that is no join starts from.
pub(super) struct Layout<'g> {
    pub graph: &'g Graph,
    blocks: Vec<Block>,
    inherited: Vec<Option<State>>,
}

impl Translator<'_> {
    pub(super) fn lay_out<'g>(&mut self, graph: &'g Graph) -> Layout<'g> {
        let blocks = graph.nodes.iter().map(|node| self.block_for(node)).collect();
        Layout { graph, blocks, inherited: vec![None; graph.nodes.len()] }
    }

    pub(super) fn nodes(&mut self, layout: &mut Layout) {
        let graph = layout.graph;
        for &index in &graph.order {
            let node = &graph.nodes[index];
            self.builder.switch_to_block(layout.blocks[index]);
            self.weights[layout.blocks[index]] = node.weight();
            match layout.inherited[index].take() {
                Some(state) => self.state = state,
                None => self.receive(node, layout.blocks[index]),
            }
            self.node(layout, node);
        }
    }

    fn block_for(&mut self, node: &Node) -> Block {
        let block = self.builder.create_block();
        if node.is_join {
            let registers: Vec<_> = members(node.carried).map(|number| self.carried_type(number)).collect();
            for kind in
                [I64].into_iter().chain(registers).chain(Group::members(node.live).map(|group| type_of(group.width())))
            {
                self.builder.append_block_param(block, kind);
            }
        }
        block
    }

    /// Starts a join from its parameters. The first is the budget less the join's margin.
    fn receive(&mut self, node: &Node, block: Block) {
        let parameters = self.builder.block_params(block).to_vec();
        self.state = State { dirty: node.dirty, spent: -node.margin, ..State::new(node.shape, parameters[0]) };
        let (registers, flags) = parameters[1..].split_at(node.carried.count_ones() as usize);
        members(node.carried).zip(registers).for_each(|(number, &value)| self.receive_register(number, value));
        for (group, &value) in Group::members(node.live).zip(flags) {
            self.state.flags[group as usize] = Source::Given(Symbol::new(group.width(), value));
        }
    }

    /// Goes to a node. The budget must be known to suffice.
    pub(super) fn enter(&mut self, layout: &mut Layout, index: usize) {
        let node = &layout.graph.nodes[index];
        let mut arguments = Vec::<BlockArg>::new();
        if node.is_join {
            // Flags come first, so that no register is held across the call that reading a stored one may make.
            let flags: Vec<_> = Group::members(node.live).map(|group| self.group_value(group)).collect();
            self.store_flags(node.needed & !node.live);
            self.store_registers(!node.dirty);
            self.store_last_instruction();
            self.set_aside(node.margin);
            arguments.push(self.state.budget.into());
            arguments.extend(members(node.carried).map(|number| BlockArg::from(self.carried_value(number))));
            arguments.extend(flags.into_iter().map(|flag| BlockArg::from(self.value(flag))));
        } else {
            layout.inherited[index] = Some(self.state.clone());
        }
        self.builder.ins().jump(layout.blocks[index], &arguments);
    }

    /// Makes the budget's value what is left beyond a margin, which is free on the longest way from the last join.
    fn set_aside(&mut self, margin: i64) -> Symbol {
        let spare = self.sub(Symbol::new(Qword, self.state.budget), self.state.spent + margin);
        (self.state.budget, self.state.spent) = (self.value(spare), -margin);
        spare
    }

    fn node(&mut self, layout: &mut Layout, node: &Node) {
        let (block, mut edges) = (&self.plan.blocks[node.block], &node.edges[..]);
        if let Some(guard) = block.guard {
            let differs = self.differs(guard, block.site.physical);
            self.fork(differs, |this| match edges[0].node {
                Some(_) => this.follow(layout, &edges[0]),
                None => this.leave(block.site.pc.eip(), Reason::Left),
            });
            edges = &edges[1..];
        }
        self.body(node.block, node.margin);
        match self.current.ending {
            Ending::Gone => {}
            Ending::Jump { cs, eip } if node.summary.successors.is_empty() => self.dispatch(layout, edges, cs, eip),
            Ending::Branch(test) => {
                if !self.plan.is_optimised {
                    self.store_registers(Registers::MAX);
                }
                self.follow_if(layout, &edges[0], test);
                self.follow(layout, &edges[1]);
            }
            Ending::FallThrough | Ending::Jump { .. } => self.follow(layout, &edges[0]),
        }
    }

    /// Translates a block's instructions, and leaves the way that it ends in `current`.
    fn body(&mut self, block: usize, margin: i64) {
        let (plan, block) = (self.plan, &self.plan.blocks[block]);
        for (index, done) in block.insns.clone().zip(1..) {
            self.current = Current::new(plan, index, block.site, margin - done);
            if done == 1 {
                codegen::require_tail(self);
            }
            let outcome = semantics::execute(self, &plan.insns[index]);
            debug_assert!(outcome.is_ok(), "the translator abandons instructions only at run time");
            self.state.spent += 1;
            if let Some(leaves) = self.current.leaves {
                self.leave_if(leaves, plan.insns[index].next, Reason::Left);
            }
        }
    }

    /// Not zero if a guarded block's bytes have changed.
    fn differs(&mut self, guard: Guard, physical: u32) -> Symbol {
        let (host, mut differs) = (self.host_address(Symbol::quad(physical)), Symbol::constant(Byte, 0));
        // Bytes are loaded singly because the guest has just stored them so, and a wider load would wait for that.
        for (index, byte) in
            guard.bytes.to_le_bytes().into_iter().enumerate().filter(|(index, _)| guard.mask >> (8 * index) & 1 != 0)
        {
            let actual = self.load_at(host, index, Byte);
            let difference = self.xor(actual, i64::from(byte));
            differs = self.or(differs, difference);
        }
        differs
    }

    fn follow_if(&mut self, layout: &mut Layout, edge: &Edge, test: Symbol) {
        self.fork(test, |this| this.follow(layout, edge));
    }

    fn follow(&mut self, layout: &mut Layout, edge: &Edge) {
        let block = self.builder.current_block().expect("a node has been started");
        self.weights[block] = edge.weight;
        let Some(next) = edge.node else {
            self.builder.set_cold_block(block);
            return self.jump_out(Symbol::quad(edge.target.eip()));
        };
        if let Some(block) = edge.other_page {
            self.require_page(self.plan.blocks[block].site);
        }
        if edge.is_backward {
            let spare = self.set_aside(layout.graph.nodes[next].margin);
            let is_short = self.negative(spare);
            self.leave_if(is_short, edge.target.eip(), Reason::OutOfBudget);
        }
        self.enter(layout, next);
    }

    /// Goes out through the links unless a block's page is still where it was.
    fn require_page(&mut self, site: Site) {
        let (own, page) = (self.current.site.linear() & !IN_PAGE, site.linear() & !IN_PAGE);
        if !self.state.code_pages.contains(&Some(page)) {
            let is_other = codegen::is_other_page(self, page, site.physical);
            self.unlikely(is_other, |this| this.jump_out(Symbol::quad(site.pc.eip())));
        }
        if !self.state.code_pages.contains(&Some(own)) {
            self.state.code_pages.rotate_right(1);
            self.state.code_pages[0] = Some(own);
        }
    }

    /// An indirect jump, which stays in the region if it goes where it has been seen to.
    fn dispatch(&mut self, layout: &mut Layout, edges: &[Edge], cs: Symbol, eip: Symbol) {
        if !self.plan.is_optimised {
            self.store_everything();
        }
        let (state, elsewhere) = (self.state.clone(), self.builder.create_block());
        let chains = if edges.len() <= LONGEST_CHAIN {
            vec![(None, edges.iter().collect())]
        } else {
            self.hash(edges, eip, elsewhere)
        };
        for (block, chain) in chains {
            block.into_iter().for_each(|block| self.builder.switch_to_block(block));
            for edge in chain {
                let (same_cs, mut is_target) =
                    (self.equal(cs, i64::from(edge.target.selector())), self.equal(eip, i64::from(edge.target.eip())));
                if same_cs.known() != Some(1) {
                    let ip = self.unsigned(eip, Word);
                    let both = self.join(cs, ip);
                    is_target =
                        self.equal(both, i64::from(edge.target.selector()) << 16 | i64::from(edge.target.eip()));
                }
                self.follow_if(layout, edge, is_target);
            }
            self.builder.ins().jump(elsewhere, &[]);
        }
        self.builder.switch_to_block(elsewhere);
        if !edges.is_empty() {
            self.builder.set_cold_block(elsewhere);
        }
        self.state = state;
        self.jump_out(eip);
    }

    /// Jumps through a table, by the hash of EIP that spreads the targets best. Gives each slot's block and targets.
    fn hash<'e>(&mut self, edges: &'e [Edge], eip: Symbol, elsewhere: Block) -> Vec<(Option<Block>, Vec<&'e Edge>)> {
        const GOLDEN: u32 = 0x9E37_79B1;
        let bits = (2 * edges.len()).next_power_of_two().ilog2();
        let slot = |edge: &Edge, factor: u32| (edge.target.eip().wrapping_mul(factor) >> (32 - bits)) as usize;
        let spread =
            |&factor: &u32| edges.iter().map(|edge| slot(edge, factor)).collect::<rustc_hash::FxHashSet<_>>().len();
        let factor = (1..64).map(|index| GOLDEN.wrapping_mul(index)).max_by_key(spread).unwrap_or(GOLDEN);
        let mut chains = vec![(None, Vec::new()); 1 << bits];
        for edge in edges {
            let (block, chain) = &mut chains[slot(edge, factor)];
            self.weights[*block.get_or_insert_with(|| self.builder.create_block())] += edge.weight;
            chain.push(edge);
        }
        let product = self.mul(eip, i64::from(factor));
        let index = self.shr(product, i64::from(32 - bits));
        self.jump_by_table(
            index,
            &chains.iter().map(|(block, _)| block.unwrap_or(elsewhere)).collect::<Vec<_>>(),
            elsewhere,
        );
        chains.retain(|(block, _)| block.is_some());
        chains
    }
}
