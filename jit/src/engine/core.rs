//! What the dispatcher and the recompiler both work on.

use std::time::Duration;

#[cfg(feature = "native")]
use crate::lower::Runtime;
use crate::{Options, blocks::Cache, context::Context, decode::Decoder, interp};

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

/// With no compiled code there is only the context.
#[cfg(not(feature = "native"))]
pub(super) struct Runtime {
    pub context: Context,
}

#[cfg(not(feature = "native"))]
impl Runtime {
    fn new(context: Context) -> Self {
        Self { context }
    }
}

pub(super) struct Core {
    pub runtime: Box<Runtime>,
    pub cache: Cache,
    pub stats: Stats,
}

impl Core {
    pub fn new(options: &Options) -> Self {
        let runtime = Box::new(Runtime::new(Context::new(options)));
        let cache = Cache::new(Decoder::new(options), interp::prepare, &runtime.context.memory);
        Self { runtime, cache, stats: Stats::default() }
    }

    #[inline(always)]
    pub fn instructions(&self) -> u64 {
        self.runtime.context.cycles().wrapping_sub(self.runtime.context.uncounted)
    }
}
