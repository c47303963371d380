//! The engine as its embedder sees it.

mod inspect;
mod run;

use std::{fmt, time::Duration};

use rustc_hash::FxHashMap;

pub use self::inspect::{Description, HotSpot, Tier};
use crate::{Cpu, Memory, Options, SegOff, cache::Cache, context::Context, decode::Decoder};

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// Exactly the budget was spent.
    Budget,
    /// The bus [asked](crate::Io::stop).
    Stopped,
    /// The processor waits for an interrupt.
    Halted,
    /// The next instruction is at a [breakpoint](Engine::set_breakpoints).
    Breakpoint,
    /// The instruction at CS:IP would enter protected mode, which the engine lacks.
    ProtectedMode,
}

/// What an engine has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Instructions carried out. One with a REP prefix counts once.
    pub instructions: u64,
    /// How many of them ran as compiled code.
    pub compiled_instructions: u64,
    /// Regions compiled.
    pub regions: u64,
    /// The time that compiling them took.
    pub compile_time: Duration,
    /// Blocks that were dropped because their bytes changed.
    pub invalidations: u64,
}

/// A processor with its memory.
///
/// Its time is counted in cycles: one for each instruction, or for each element of one with a REP prefix. What a run
/// does depends on its budget and its bus, and never on what has been compiled.
pub struct Engine {
    context: Box<Context>,
    cache: Cache,
    #[cfg(feature = "native")]
    native: Option<crate::native::Native>,
    stats: Stats,
    warning: Option<String>,
    /// The profile, if one is being gathered.
    samples: Option<FxHashMap<SegOff, HotSpot>>,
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
            context: Box::new(Context::new(&options)),
            cache: Cache::new(Decoder::new(&options)),
            stats: Stats::default(),
            warning: None,
            samples: options.profile.then(FxHashMap::default),
            #[cfg(feature = "native")]
            native: crate::native::Native::new(options),
        }
    }

    /// The processor.
    #[inline]
    pub fn cpu(&self) -> &Cpu {
        &self.context.cpu
    }

    /// The processor, to change.
    #[inline]
    pub fn cpu_mut(&mut self) -> &mut Cpu {
        &mut self.context.cpu
    }

    /// The memory.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.context.memory
    }

    /// The memory, to change. Writing over code is safe.
    #[inline]
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.context.memory
    }

    /// The processor and the memory at once.
    pub fn parts(&mut self) -> (&mut Cpu, &mut Memory) {
        (&mut self.context.cpu, &mut self.context.memory)
    }

    /// The cycles that have been run or skipped.
    #[inline]
    pub fn cycles(&self) -> u64 {
        self.context.cycles()
    }

    /// Lets cycles pass with nothing done.
    pub fn skip(&mut self, cycles: u64) {
        self.context.end = self.context.end.wrapping_add(cycles);
        self.context.uncounted = self.context.uncounted.wrapping_add(cycles);
    }

    /// The counts so far.
    pub fn stats(&self) -> Stats {
        Stats { instructions: self.cycles().wrapping_sub(self.context.uncounted), ..self.stats }
    }

    /// Says once why compilation has stopped, if it has. The run goes on in the interpreter.
    pub fn take_warning(&mut self) -> Option<String> {
        self.warning.take()
    }
}
