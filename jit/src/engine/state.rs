//! Making an engine, and reaching its parts.

use std::fmt;

use rustc_hash::FxHashMap;

use super::{
    core::{Core, Stats},
    profile::HotSpot,
};
use crate::{CodeAddress, Cpu, Memory, Options};

/// A processor with its memory.
///
/// Its time is counted in cycles: one for each instruction, or for each element of one with a REP prefix. What a run
/// does depends on its budget and its bus, and never on what has been compiled.
pub struct Engine {
    pub(super) core: Core,
    #[cfg(feature = "native")]
    pub(super) jit: Option<super::jit::Jit>,
    pub(super) warning: Option<String>,
    /// What loading states has added to the guest's count of instructions. It wraps if they have taken some away.
    pub(super) inherited_instructions: u64,
    /// The profile, if one is being gathered.
    pub(super) samples: Option<FxHashMap<CodeAddress, HotSpot>>,
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("cpu", self.cpu()).field("stats", &self.stats()).finish_non_exhaustive()
    }
}

impl Engine {
    /// Makes an engine whose registers and memory are all zero.
    pub fn new(options: Options) -> Self {
        Self {
            core: Core::new(&options),
            warning: None,
            inherited_instructions: 0,
            samples: options.profile.then(FxHashMap::default),
            #[cfg(feature = "native")]
            jit: super::jit::Jit::new(options),
        }
    }

    /// The processor.
    #[inline]
    pub fn cpu(&self) -> &Cpu {
        &self.core.runtime.context.cpu
    }

    /// The processor, to change.
    #[inline]
    pub fn cpu_mut(&mut self) -> &mut Cpu {
        &mut self.core.runtime.context.cpu
    }

    /// The memory.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.core.runtime.context.memory
    }

    /// The memory, to change. Writing over code is safe.
    #[inline]
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.core.runtime.context.memory
    }

    /// The processor and the memory at once.
    pub fn parts(&mut self) -> (&mut Cpu, &mut Memory) {
        (&mut self.core.runtime.context.cpu, &mut self.core.runtime.context.memory)
    }

    /// The cycles that have been run or skipped.
    #[inline]
    pub fn cycles(&self) -> u64 {
        self.core.runtime.context.cycles()
    }

    /// Lets cycles pass with nothing done.
    pub fn skip(&mut self, cycles: u64) {
        let context = &mut self.core.runtime.context;
        (context.end, context.uncounted) = (context.end.wrapping_add(cycles), context.uncounted.wrapping_add(cycles));
    }

    /// The counts so far.
    pub fn stats(&self) -> Stats {
        let instructions = self.core.instructions();
        let executed_instructions = instructions.wrapping_sub(self.inherited_instructions);
        Stats { instructions, executed_instructions, ..self.core.stats }
    }

    /// Says once why compilation has stopped, if it has. The run goes on in the interpreter.
    pub fn take_warning(&mut self) -> Option<String> {
        self.warning.take()
    }
}
