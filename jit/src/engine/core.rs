//! What the dispatcher and the recompiler both work on.

use std::time::Duration;

#[cfg(feature = "native")]
use crate::runtime::Runtime;
use crate::{Options, blocks::Cache, context::Context, decode::Decoder, interp};

/// What an engine has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The guest's instructions since it started, which a state carries with it. One with a REP prefix counts once, and
    /// cycles that are [skipped](crate::Engine::skip) do not count.
    pub instructions: u64,
    /// The instructions that this engine has carried out itself. Loading a state does not change it.
    pub executed_instructions: u64,
    /// How many of those ran as compiled code.
    pub compiled_instructions: u64,
    /// Regions compiled.
    pub regions: u64,
    /// The time that compiling them took.
    pub compile_time: Duration,
    /// Blocks that were dropped because their bytes changed.
    pub invalidations: u64,
}

/// With no compiled code there are only the context and the blocks.
#[cfg(not(feature = "native"))]
pub(super) struct Runtime {
    pub context: Box<Context>,
    pub cache: Cache,
}

#[cfg(not(feature = "native"))]
impl Runtime {
    fn new(context: Context<crate::context::NoTables>, cache: Cache) -> Box<Self> {
        let mut place = Box::<Context>::new_zeroed();
        // SAFETY: the memory is zeroed, and `place` makes it a whole context.
        let context = unsafe {
            Context::place(context, place.as_mut_ptr());
            place.assume_init()
        };
        Box::new(Self { context, cache })
    }
}

pub(super) struct Core {
    pub runtime: Box<Runtime>,
    pub stats: Stats,
}

impl Core {
    pub fn new(options: &Options) -> Self {
        let context = Context::new(options);
        let cache = Cache::new(Decoder::new(options), interp::prepare, &context.memory, options.block_capacity());
        Self { runtime: Runtime::new(context, cache), stats: Stats::default() }
    }

    #[inline(always)]
    pub fn instructions(&self) -> u64 {
        self.runtime.context.cycles().wrapping_sub(self.runtime.context.uncounted)
    }
}
