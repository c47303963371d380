//! A region's code: its blocks, the ways into each, and the ways out.
//!
//! A block charges for all of its instructions at its start, and each side exit gives back what was not run. Every
//! block is an entry.

use super::{
    effects::Way,
    record::Recorder,
    registers::{Crowded, Generator, Life},
    thunks::{ELSEWHERE, farewell},
    tree::{FlagEffect, Node, Tree},
};
use crate::{
    Seg,
    Width::{Byte, Dword, Word},
    backend::assembler::{Assembler, Label, Register},
    blocks::Site,
    cpu::{Mode, Pc},
    lower::{LINKS, Plan, Reason, at, segment_at},
    semantics::{self, condition::Condition},
};

const DIFFERENT: u8 = Condition::EQUAL ^ 1;

const REFUSALS: [Reason; 3] = [Reason::Left, Reason::SegmentMoved, Reason::OtherCode];

/// What is kept from one region to the next, to save allocating it.
#[derive(Default)]
pub(super) struct Workspace {
    pub out: Assembler,
    /// By instruction, and all of their nodes.
    recorded: Vec<Recorded>,
    store: Vec<Node>,
    /// Of one instruction.
    nodes: Vec<Node>,
    lives: Vec<Life>,
    held: Vec<Register>,
    exits: Vec<(Reason, Label)>,
}

struct Recorded {
    tree: Tree,
    nodes: std::ops::Range<usize>,
    /// Whether anything may look at the flags that it leaves.
    wants_flags: bool,
}

/// Code that goes after all the blocks.
enum Stub {
    Exit { eip: u32, refund: usize, reason: Reason },
    Link(Pc, u32),
}

struct Writer<'a> {
    plan: &'a Plan,
    space: &'a mut Workspace,
    /// The blocks by address, each with the start of its code after its entry's checks.
    blocks: Vec<(Pc, usize, Label)>,
    stubs: Vec<(Label, Stub)>,
    /// The segments whose layouts are taken for granted.
    relies_on: u8,
    /// These leave at the target register's offset, for each of the [`REFUSALS`].
    refusals: [Label; 3],
    elsewhere: Label,
    /// The instructions that have been found to need too many registers.
    crowded: &'a mut Vec<usize>,
}

/// Writes a region into the workspace, and gives the position of each block's entry.
pub(super) fn write(plan: &Plan, space: &mut Workspace) -> Vec<u32> {
    let mut crowded = Vec::new();
    // What follows an instruction may rely on its checks, so all is done again without those that are crowded.
    loop {
        space.out.clear();
        let (relies_on, known) = (space.record(plan, &crowded), crowded.len());
        let mut blocks: Vec<_> =
            plan.blocks.iter().zip(0..).map(|(block, index)| (block.site.pc, index, space.out.label())).collect();
        blocks.sort_unstable_by_key(|&(pc, ..)| pc);
        let (refusals, elsewhere) = (REFUSALS.map(|_| space.out.label()), space.out.label());
        let entries =
            Writer { plan, space, blocks, stubs: Vec::new(), relies_on, refusals, elsewhere, crowded: &mut crowded }
                .region();
        if crowded.len() == known {
            return entries;
        }
    }
}

impl Workspace {
    /// Gives the segments that the trees rely on.
    fn record(&mut self, plan: &Plan, crowded: &[usize]) -> u8 {
        self.recorded.clear();
        self.store.clear();
        let mut relies_on = 0;
        for block in &plan.blocks {
            let mut recorder = Recorder::new(plan, block.site, &mut self.nodes);
            for index in block.insns.clone() {
                recorder.nodes.clear();
                (recorder.index, recorder.tree, recorder.registers) = (index, Tree::default(), [None; 8]);
                let outcome = semantics::execute_integer(&mut recorder, &plan.insns[index]);
                if outcome.is_err() || recorder.tree.is_delegated || crowded.contains(&index) {
                    recorder.tree = Tree { is_delegated: true, needs_flags: true, ..Tree::default() };
                    recorder.proofs = [None; 8];
                }
                let nodes = self.store.len()..self.store.len() + recorder.nodes.len();
                self.store.extend_from_slice(recorder.nodes);
                self.recorded.push(Recorded { tree: recorder.tree, nodes, wants_flags: true });
            }
            relies_on |= recorder.relies_on;
            self.recorded[block.insns.clone()].iter_mut().rev().fold(
                true,
                |is_wanted, Recorded { tree, wants_flags, .. }| {
                    *wants_flags = is_wanted;
                    tree.needs_flags || is_wanted && !tree.flags.is_whole()
                },
            );
        }
        relies_on
    }

    /// Emits an instruction. `has_flags` says whether the host's flags are the guest's, before it and after.
    fn generate(&mut self, plan: &Plan, site: Site, index: usize, has_flags: &mut bool) -> Result<Way, Crowded> {
        let Self { out, recorded, store, nodes, lives, held, exits } = self;
        let Recorded { tree, nodes: ref range, wants_flags } = recorded[index];
        nodes.clear();
        nodes.extend_from_slice(&store[range.clone()]);
        let defines = wants_flags && !tree.flags.is_empty();
        let flags = if defines { Recorder::new(plan, site, nodes).define_flags(tree.flags) } else { FlagEffect::None };
        lives.clear();
        lives.resize(nodes.len(), Life::default());
        held.clear();
        let mut generator = Generator {
            out,
            nodes,
            lives,
            claims: Default::default(),
            held,
            flag_source: None,
            has_flags: *has_flags,
            exits,
        };
        generator.instruction(flags, tree.ending).inspect(|_| *has_flags = generator.has_flags)
    }
}

impl Writer<'_> {
    fn region(mut self) -> Vec<u32> {
        let (mut entries, mut is_run_into) = (vec![None; self.blocks.len()], false);
        for place in 0..self.blocks.len() {
            entries[self.blocks[place].1] = (!is_run_into).then(|| self.entry());
            is_run_into = self.block(place);
        }
        for (_, block, body) in self.blocks.clone() {
            if entries[block].is_none() {
                entries[block] = Some(self.entry());
                self.space.out.jump(body);
            }
        }
        self.finish();
        entries.into_iter().flatten().collect()
    }

    fn stub(&mut self, stub: Stub) -> Label {
        let label = self.space.out.label();
        self.stubs.push((label, stub));
        label
    }

    /// Jumps to `refusal` unless the segments are laid out as planned.
    fn check_layouts(&mut self, refusal: Label) {
        let mut unchecked = self.relies_on;
        while unchecked != 0 {
            let first = unchecked.trailing_zeros() as usize;
            let (width, count) = if unchecked >> first & 3 == 3 { (Word, 2) } else { (Byte, 1) };
            let numbers = self.plan.layouts[first..first + count]
                .iter()
                .rev()
                .fold(0, |all, layout| all << 8 | u32::from(layout.number));
            self.space.out.compare_field(width, at!(pinned.layouts) + first, numbers);
            self.space.out.jump_if(DIFFERENT, refusal);
            unchecked &= !0 << (first + count);
        }
    }

    fn entry(&mut self) -> u32 {
        let (position, mode) = (self.space.out.position(), self.plan.mode);
        self.check_layouts(self.refusals[1]);
        if !mode.jumps_by_paragraph() && !mode.has(Mode::FLAT_CODE) {
            for (offset, value, condition) in [
                (segment_at!(Seg::Cs, segment.base), self.plan.blocks[0].site.base, DIFFERENT),
                (segment_at!(Seg::Cs, segment.limit), self.plan.reach, Condition::BELOW),
            ] {
                self.space.out.compare_field(Dword, offset, value);
                self.space.out.jump_if(condition, self.refusals[2]);
            }
        }
        position
    }

    /// Says whether it runs into the block that comes next.
    fn block(&mut self, place: usize) -> bool {
        let (plan, (_, block, body)) = (self.plan, self.blocks[place]);
        let (insns, site) = (plan.blocks[block].insns.clone(), plan.blocks[block].site);
        self.space.out.place(body);
        self.space.out.charge(insns.len() as u32);
        let spent = self.stub(Stub::Exit { eip: site.pc.eip(), refund: insns.len(), reason: Reason::OutOfBudget });
        self.space.out.jump_if(Condition::BELOW, spent);
        let (mut has_flags, mut way) = (false, Way::Next);
        for index in insns.clone() {
            let (eip, refund) = (plan.insns[index].ip(), insns.end - index);
            if self.space.recorded[index].tree.is_delegated {
                (has_flags, way) = (false, self.carry_out(index, refund));
                continue;
            }
            way = self.space.generate(plan, site, index, &mut has_flags).unwrap_or_else(|Crowded| {
                self.crowded.push(index);
                Way::Gone
            });
            self.stubs
                .extend(self.space.exits.drain(..).map(|(reason, label)| (label, Stub::Exit { eip, refund, reason })));
        }
        let last = &plan.insns[insns.end - 1];
        let (onward, base) = match way {
            Way::Gone => return false,
            Way::Computed { is_far } => {
                let near = (!is_far).then_some(site.base);
                let place = Pc::new(0, if is_far { 0 } else { site.pc.selector() }, plan.mode);
                self.space.out.look_up(place, near, self.refusals[0]);
                return false;
            }
            Way::Next => (site.pc.near(last.next), site.base),
            Way::Known(eip, None) => (site.pc.near(eip), site.base),
            Way::Known(eip, Some(cs)) => (Pc::new(eip, cs, plan.mode), u32::from(cs) * 16),
            Way::Branch(condition) => {
                let target = site.pc.near(last.immediate);
                let label = self.find(target).map(|found| self.blocks[found].2);
                let label = label.unwrap_or_else(|| self.stub(Stub::Link(target, site.base)));
                self.space.out.jump_if(condition, label);
                (site.pc.near(last.next), site.base)
            }
        };
        match self.find(onward) {
            Some(found) if found == place + 1 => return true,
            Some(found) => self.space.out.jump(self.blocks[found].2),
            None => self.link(onward, base),
        }
        false
    }

    fn find(&self, pc: Pc) -> Option<usize> {
        self.blocks.binary_search_by_key(&pc, |&(pc, ..)| pc).ok()
    }

    /// Has the interpreter's slow path do an instruction.
    fn carry_out(&mut self, index: usize, refund: usize) -> Way {
        let (insn, out) = (&self.plan.insns[index], &mut self.space.out);
        out.carry_out(index as u32, farewell(refund, Reason::Left, self.plan.id));
        if insn.op.ends_block() {
            out.jump_through(ELSEWHERE);
            return Way::Gone;
        }
        out.jump_if(DIFFERENT, self.elsewhere);
        if insn.loaded_segment().is_some_and(|seg| self.relies_on >> seg as u8 & 1 != 0) {
            let moved = self.stub(Stub::Exit { eip: insn.next, refund: refund - 1, reason: Reason::SegmentMoved });
            self.check_layouts(moved);
        }
        Way::Next
    }

    /// Goes through the link for a known place.
    fn link(&mut self, pc: Pc, base: u32) {
        self.space.out.link(pc, base.wrapping_add(pc.eip()) as usize % LINKS, self.refusals[0]);
    }

    fn finish(&mut self) {
        let (mut stubs, id) = (std::mem::take(&mut self.stubs), self.plan.id);
        stubs.sort_by_key(|(_, stub)| matches!(stub, Stub::Exit { .. }));
        for (label, stub) in stubs {
            self.space.out.place(label);
            match stub {
                Stub::Link(pc, base) => self.link(pc, base),
                Stub::Exit { eip, refund, reason } => self.space.out.leave(Some(eip), farewell(refund, reason, id)),
            }
        }
        let out = &mut self.space.out;
        for (label, reason) in self.refusals.into_iter().zip(REFUSALS) {
            out.place(label);
            out.leave(None, farewell(0, reason, id));
        }
        out.place(self.elsewhere);
        out.jump_through(ELSEWHERE);
    }
}
