//! Branches, as nested `block`, `loop` and `if`.
//!
//! A `loop` can be entered only at its top. An edge to a side entry goes there too, and a `br_table` sends it on. All
//! other edges are direct, so a loop with side entries pays one test a turn, and any other pays nothing.

use cranelift_codegen::ir::{Block, BlockCall, Inst, InstructionData, Opcode, Value};
use wasm_encoder::BlockType::Empty;

use super::{
    encoder::{Encoded, Encoder, zero},
    loops::Route,
    usage::has_effect,
};

impl Encoder<'_> {
    /// Writes the inside of a loop or, given the entry, of the function.
    pub(super) fn scope(&mut self, head: Block) -> Encoded {
        let members = self.loops.members(head);
        for &member in members.iter().rev() {
            self.sink().block(Empty);
            self.labels[member].0 = self.opened();
        }
        self.take_detour(head)?;
        self.blocks_from(head)?;
        for &member in members {
            self.close();
            if self.loops.is_header(member) {
                self.sink().loop_(Empty);
                self.labels[member].1 = self.opened();
                self.body.start_loop();
                self.scope(member)?;
                self.body.end_loop();
                self.close();
            } else {
                self.blocks_from(member)?;
            }
        }
        Ok(())
    }

    /// Counts a construct that has just been opened, and gives its label.
    fn opened(&mut self) -> u32 {
        self.depth += 1;
        self.depth
    }

    fn close(&mut self) {
        self.sink().end();
        self.depth -= 1;
    }

    fn branch(&mut self, label: u32) {
        let distance = self.depth - label;
        self.sink().br(distance);
    }

    /// Writes a block, and those that only it leads to.
    fn blocks_from(&mut self, first: Block) -> Encoded {
        let (function, mut next) = (self.function, Some(first));
        while let Some(block) = next.take() {
            for inst in function.layout.block_insts(block) {
                let (opcode, result) = (function.dfg.insts[inst].opcode(), function.dfg.inst_results(inst).first());
                if opcode.is_terminator() {
                    next = self.terminator(block, inst)?;
                } else if has_effect(opcode)
                    || result.is_some_and(|&value| self.usage.is_live(value) && !self.usage.is_deferred(value))
                {
                    self.instruction(inst)?;
                    function.dfg.inst_results(inst).iter().rev().for_each(|&value| self.define(value));
                }
            }
        }
        Ok(())
    }

    /// Gives the block whose code must follow, if there is one.
    fn terminator(&mut self, block: Block, inst: Inst) -> Encoded<Option<Block>> {
        let graph = &self.function.dfg;
        match graph.insts[inst] {
            InstructionData::Jump { destination, .. } => return self.edge(block, destination),
            InstructionData::Brif { arg, blocks, .. } => return self.fork(block, arg, blocks),
            InstructionData::BranchTable { arg, table, .. } => {
                let (mut edges, mut cases) = (Vec::<BlockCall>::new(), Vec::new());
                for edge in graph.jump_tables[table].all_branches() {
                    let target = |edge: &BlockCall| (edge.block(&graph.value_lists), edge.len(&graph.value_lists));
                    let same = edges.iter().position(|known| target(known) == (target(edge).0, 0));
                    cases.push(same.unwrap_or(edges.len()));
                    edges.extend(same.is_none().then_some(*edge));
                }
                cases.rotate_left(1);
                self.switch(&cases, |this| this.push(arg), |this, case| this.follow(block, edges[case]))?;
            }
            InstructionData::MultiAry { opcode: Opcode::Return, .. } => {
                graph.inst_args(inst).iter().try_for_each(|&value| self.push_unsigned(value))?;
                self.sink().return_();
            }
            _ => self.instruction(inst)?,
        }
        Ok(None)
    }

    fn fork(&mut self, from: Block, test: Value, [yes, no]: [BlockCall; 2]) -> Encoded<Option<Block>> {
        let target = |edge: BlockCall| edge.block(&self.function.dfg.value_lists);
        let is_cold = |edge| self.function.layout.is_cold(target(edge));
        // The side that is cold, or is only a branch, goes inside the `if`, so a long path does not nest.
        let shortness = |edge| (is_cold(edge), !self.loops.is_inline(target(edge)));
        let is_inverted = shortness(no) > shortness(yes);
        let (inner, outer) = if is_inverted { (no, yes) } else { (yes, no) };
        let is_unlikely = is_cold(inner) && !is_cold(outer);
        self.push_test(test)?;
        if is_inverted {
            self.sink().i32_eqz();
        }
        self.when(is_unlikely, |this| this.follow(from, inner))?;
        self.edge(from, outer)
    }

    /// Writes code that runs if the top of the stack is not zero.
    fn when(&mut self, is_unlikely: bool, write: impl FnOnce(&mut Self) -> Encoded) -> Encoded {
        if is_unlikely {
            self.body.hint_unlikely();
        }
        self.sink().if_(Empty);
        self.opened();
        write(self)?;
        self.close();
        Ok(())
    }

    /// Writes numbered cases, which must not run on. The table gives the case for each index, and last for any other.
    fn switch(
        &mut self,
        table: &[usize],
        push_index: impl FnOnce(&mut Self) -> Encoded,
        mut write: impl FnMut(&mut Self, usize) -> Encoded,
    ) -> Encoded {
        let Some((&default, listed)) = table.split_last() else { return Ok(()) };
        let cases = 0..=listed.iter().copied().fold(default, usize::max);
        for _ in cases.clone() {
            self.sink().block(Empty);
            self.opened();
        }
        push_index(self)?;
        self.sink().br_table(listed.iter().map(|&case| case as u32), default as u32);
        cases.into_iter().try_for_each(|case| {
            self.close();
            write(self, case)
        })
    }

    fn follow(&mut self, from: Block, edge: BlockCall) -> Encoded {
        self.edge(from, edge)?.map_or(Ok(()), |next| self.blocks_from(next))
    }

    /// Passes an edge's arguments and branches, or else gives the target, whose code must follow.
    fn edge(&mut self, from: Block, edge: BlockCall) -> Encoded<Option<Block>> {
        let graph = &self.function.dfg;
        let target = edge.block(&graph.value_lists);
        // All arguments are on the stack before any parameter changes, since one may be computed from another.
        for (&parameter, argument) in graph.block_params(target).iter().zip(edge.args(&graph.value_lists)) {
            if let Some(argument) = argument.as_value().filter(|_| self.usage.is_live(parameter)) {
                self.push_as(argument, self.kind(parameter))?;
            }
        }
        let route = self.loops.route(from, target);
        if let Route::Through(header) = route {
            self.carriers(target).into_iter().rev().for_each(|global| _ = self.sink().global_set(global));
            let place = self.loops.side_entries.iter().position(|&entry| entry == target);
            self.set_detour(place.map_or(0, |place| place + 1));
            self.pass_header(header);
            return Ok(None);
        }
        self.arrive(target);
        match route {
            Route::Inline => return Ok(Some(target)),
            Route::Back => self.branch(self.labels[target].1),
            _ => self.branch(self.labels[target].0),
        }
        Ok(None)
    }

    fn live_parameters(&self, block: Block) -> Vec<Value> {
        self.function.dfg.block_params(block).iter().copied().filter(|&value| self.usage.is_live(value)).collect()
    }

    /// Takes a block's parameters from the stack.
    fn arrive(&mut self, block: Block) {
        self.live_parameters(block).into_iter().rev().for_each(|parameter| self.define(parameter));
        if !self.loops.side_entries_of(block).is_empty() {
            self.set_detour(0);
        }
    }

    fn set_detour(&mut self, number: usize) {
        self.sink().i32_const(number as i32);
        self.body.set(self.detour);
    }

    /// Goes to a header on the way to a side entry. Its parameters are cleared, or their old values would seem live.
    fn pass_header(&mut self, header: Block) {
        for parameter in self.live_parameters(header) {
            let kind = self.kind(parameter);
            zero(&mut self.sink(), kind);
            self.define(parameter);
        }
        self.branch(self.labels[header].0);
    }

    /// The global for each of a side entry's parameters.
    fn carriers(&mut self, entry: Block) -> Vec<u32> {
        let mut chosen = Vec::new();
        for parameter in self.live_parameters(entry) {
            let kind = self.kind(parameter);
            let free = (0..).zip(&self.globals).find(|(global, other)| **other == kind && !chosen.contains(global));
            chosen.push(free.map(|(global, _)| global).unwrap_or_else(|| {
                self.globals.push(kind);
                self.globals.len() as u32 - 1
            }));
        }
        chosen
    }

    /// At the top of a loop, sends on whoever is bound for a side entry.
    fn take_detour(&mut self, header: Block) -> Encoded {
        let (loops, detour) = (self.loops, self.detour);
        let entries = loops.side_entries_of(header);
        if entries.is_empty() {
            return Ok(());
        }
        let case = |entry| entries.iter().position(|other| other == entry).unwrap_or(0);
        let table: Vec<usize> = [0].into_iter().chain(loops.side_entries.iter().map(case)).collect();
        let push_detour = |this: &mut Self| {
            this.body.get(detour);
            Ok(())
        };
        push_detour(self)?;
        self.when(true, |this| {
            this.switch(&table, push_detour, |this, case| {
                let (entry, member) = (entries[case], loops.member_holding(header, entries[case]));
                if member == entry {
                    this.carriers(entry).into_iter().for_each(|global| _ = this.sink().global_get(global));
                    this.arrive(entry);
                    this.branch(this.labels[entry].0);
                } else {
                    this.pass_header(member);
                }
                Ok(())
            })
        })
    }
}
