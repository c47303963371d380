//! Recording a region's instructions as trees, and turning one tree at a time into code.

use super::{
    effects::Way,
    host::convention::{SCRATCH, guest},
    record::Recorder,
    registers::{Emitted, Emitter, Life, OutOfRegisters},
    tree::{FlagEffect, Kind, Node, Tree},
};
use crate::{
    Width::Dword,
    backend::assembler::{Assembler, Label, Register},
    codegen::{self, Generator, Plan},
    runtime::{Reason, at},
    semantics,
};

/// The guest's registers that an instruction has taken for its own use, by number. Their values are in the runtime meanwhile.
#[derive(Clone, Copy, Default)]
pub(super) struct Borrowed(u8);

impl Borrowed {
    fn numbers(self) -> impl Iterator<Item = u8> {
        (0..8).filter(move |number| self.0 >> number & 1 != 0)
    }

    fn field(number: u8) -> usize {
        at!(context.cpu.regs) + size_of::<u32>() * usize::from(number)
    }

    fn save(self, recorder: &mut Recorder) {
        for number in self.numbers() {
            let value = recorder.pinned(guest(number), Dword);
            recorder.store_field(Self::field(number), value);
        }
    }

    pub fn restore(self, recorder: &mut Recorder) {
        for number in self.numbers() {
            let value = recorder.load_field(Self::field(number), Dword);
            recorder.assign(number, value);
        }
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

pub(super) struct Recorded {
    pub tree: Tree,
    nodes: std::ops::Range<usize>,
    /// Whether anything may look at the flags that it leaves.
    wants_flags: bool,
}

impl Recorded {
    /// Whether the flags' register must hold the flags before it, and whether it does so afterwards in any case.
    pub fn use_of_flags(&self) -> (bool, bool) {
        let defines = self.wants_flags && !self.tree.flags.is_empty();
        (self.tree.reads_flags || defines && !self.tree.flags.is_whole(), defines)
    }
}

/// What is kept from one region to the next, to save allocating it.
#[derive(Default)]
pub(super) struct Workspace {
    pub out: Assembler,
    /// By instruction, and all of their nodes.
    pub recorded: Vec<Recorded>,
    store: Vec<Node>,
    /// Of one instruction.
    nodes: Vec<Node>,
    lives: Vec<Life>,
    held: Vec<Register>,
    /// The side exits of the code that has just been written.
    pub exits: Vec<(Reason, Label)>,
}

impl Workspace {
    /// Leaves the instructions with the indices in `delegated` to the interpreter. Gives a bit for each segment that the
    /// trees rely on.
    pub fn record(&mut self, plan: &Plan, delegated: &[usize]) -> u8 {
        self.recorded.clear();
        self.store.clear();
        let mut relied_on = 0;
        for block in &plan.blocks {
            let mut recorder = Recorder::new(plan, block.insns.start, &mut self.nodes);
            for index in block.insns.clone() {
                recorder.start(index);
                if index == block.insns.start {
                    codegen::require_tail(&mut recorder);
                }
                let checks = recorder.nodes.len();
                let outcome = semantics::execute_integer(&mut recorder, &plan.insns[index]);
                if outcome.is_err() || recorder.tree.is_delegated || delegated.contains(&index) {
                    recorder.delegate_instruction(checks);
                }
                let nodes = self.store.len()..self.store.len() + recorder.nodes.len();
                self.store.extend_from_slice(recorder.nodes);
                self.recorded.push(Recorded { tree: recorder.tree, nodes, wants_flags: true });
            }
            relied_on |= recorder.relied_on;
            let mut is_wanted = true;
            for Recorded { tree, wants_flags, .. } in self.recorded[block.insns.clone()].iter_mut().rev() {
                *wants_flags = is_wanted;
                is_wanted = tree.reads_flags || tree.may_leave || is_wanted && !tree.flags.is_whole();
            }
        }
        relied_on
    }

    /// Writes an instruction. `has_flags` says whether the host's flags are the guest's, before it and after. Its side
    /// exits must restore what it has borrowed.
    pub fn write_instruction(&mut self, plan: &Plan, index: usize, has_flags: &mut bool) -> Emitted<(Way, Borrowed)> {
        let (start, mut borrowed) = (self.out.position(), Borrowed::default());
        loop {
            if let Ok(way) = self.attempt(plan, index, borrowed, has_flags) {
                return Ok((way, borrowed));
            }
            self.out.rewind(start);
            self.exits.clear();
            let is_used = |number| {
                let uses =
                    |node: &Node| matches!(node.kind, Kind::Pinned(it) | Kind::Assign(it, _) if it == guest(number));
                borrowed.0 >> number & 1 != 0 || self.nodes.iter().any(uses)
            };
            borrowed.0 |= 1 << (0..8).find(|&number| !is_used(number)).ok_or(OutOfRegisters)?;
        }
    }

    fn attempt(&mut self, plan: &Plan, index: usize, borrowed: Borrowed, has_flags: &mut bool) -> Emitted<Way> {
        let Recorded { tree, ref nodes, wants_flags } = self.recorded[index];
        let nodes = nodes.clone();
        // The anchor's register is the last.
        let mut scratch = &SCRATCH[..SCRATCH.len() - usize::from(tree.keeps_anchor)];
        let enlarged: Vec<_>;
        if !borrowed.is_empty() {
            self.write_glue(plan, index, &[], |recorder| borrowed.save(recorder));
            enlarged = scratch.iter().copied().chain(borrowed.numbers().map(guest)).collect();
            scratch = &enlarged;
        }
        self.nodes.clear();
        self.nodes.extend_from_slice(&self.store[nodes]);
        let flags = match wants_flags && !tree.flags.is_empty() {
            true => Recorder::new(plan, index, &mut self.nodes).define_flags(tree.flags),
            false => FlagEffect::None,
        };
        let mut emitter = self.emitter(scratch, *has_flags);
        let way = emitter.instruction(flags, tree.ending)?;
        *has_flags = emitter.has_flags;
        if !borrowed.is_empty() {
            self.write_glue(plan, index, &[], |recorder| borrowed.restore(recorder));
        }
        Ok(way)
    }

    /// Writes code that belongs to no instruction, but comes after the one with this index. It uses only `scratch`.
    pub fn write_glue(&mut self, plan: &Plan, index: usize, scratch: &[Register], record: impl FnOnce(&mut Recorder)) {
        self.nodes.clear();
        record(&mut Recorder::new(plan, index, &mut self.nodes));
        let way = self.emitter(scratch, false).instruction(FlagEffect::None, Default::default());
        assert!(way.is_ok(), "glue needs few registers");
    }

    fn emitter<'a>(&'a mut self, scratch: &'a [Register], has_flags: bool) -> Emitter<'a> {
        let Self { out, nodes, lives, held, exits, .. } = self;
        lives.clear();
        lives.resize(nodes.len(), Life::default());
        held.clear();
        Emitter { out, nodes, lives, scratch, claims: Default::default(), held, flag_source: None, has_flags, exits }
    }
}
