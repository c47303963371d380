//! Recording a region's instructions as trees, and turning one tree at a time into code.

use super::{
    effects::Way,
    host::convention::SCRATCH,
    record::Recorder,
    registers::{Emitter, Life, OutOfRegisters},
    tree::{FlagEffect, Node, Tree},
};
use crate::{
    backend::assembler::{Assembler, Label, Register},
    codegen::{self, Plan},
    runtime::Reason,
    semantics,
};

/// How an instruction is compiled once it has been found to need more registers than there are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fallback {
    WithoutAnchor,
    Delegated,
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
    /// Gives a bit for each segment that the trees rely on.
    pub fn record(&mut self, plan: &Plan, fallbacks: &[(usize, Fallback)]) -> u8 {
        self.recorded.clear();
        self.store.clear();
        let mut relied_on = 0;
        for block in &plan.blocks {
            let mut recorder = Recorder::new(plan, block.insns.start, &mut self.nodes);
            for index in block.insns.clone() {
                recorder.start(index, !fallbacks.contains(&(index, Fallback::WithoutAnchor)));
                if index == block.insns.start {
                    codegen::require_tail(&mut recorder);
                }
                let checks = recorder.nodes.len();
                let outcome = semantics::execute_integer(&mut recorder, &plan.insns[index]);
                if outcome.is_err() || recorder.tree.is_delegated || fallbacks.contains(&(index, Fallback::Delegated)) {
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

    /// Writes an instruction. `has_flags` says whether the host's flags are the guest's, before it and after.
    pub fn write_instruction(
        &mut self,
        plan: &Plan,
        index: usize,
        has_flags: &mut bool,
    ) -> Result<Way, OutOfRegisters> {
        let Recorded { tree, ref nodes, wants_flags } = self.recorded[index];
        self.nodes.clear();
        self.nodes.extend_from_slice(&self.store[nodes.clone()]);
        let flags = match wants_flags && !tree.flags.is_empty() {
            true => Recorder::new(plan, index, &mut self.nodes).define_flags(tree.flags),
            false => FlagEffect::None,
        };
        // The anchor's register is the last.
        let mut emitter = self.emitter(&SCRATCH[..SCRATCH.len() - usize::from(tree.keeps_anchor)], *has_flags);
        let way = emitter.instruction(flags, tree.ending)?;
        *has_flags = emitter.has_flags;
        Ok(way)
    }

    /// Writes code that belongs to no instruction, but comes after the one with this index. It uses only `scratch`.
    pub fn write_glue(
        &mut self,
        plan: &Plan,
        index: usize,
        scratch: &'static [Register],
        record: impl FnOnce(&mut Recorder),
    ) {
        self.nodes.clear();
        record(&mut Recorder::new(plan, index, &mut self.nodes));
        let way = self.emitter(scratch, false).instruction(FlagEffect::None, Default::default());
        assert!(way.is_ok(), "glue needs few registers");
    }

    fn emitter(&mut self, scratch: &'static [Register], has_flags: bool) -> Emitter<'_> {
        let Self { out, nodes, lives, held, exits, .. } = self;
        lives.clear();
        lives.resize(nodes.len(), Life::default());
        held.clear();
        Emitter { out, nodes, lives, scratch, claims: Default::default(), held, flag_source: None, has_flags, exits }
    }
}
