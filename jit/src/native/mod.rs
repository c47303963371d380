//! The recompiler: when to compile what, and running the result.
//!
//! The hottest interpreted block is the root of a region, which takes in the warm blocks around it and is compiled
//! quickly. Regions jump to one another through links. When a link or a region turns out to be hot, a short trace
//! shows what is running now, and that becomes one region: a quick one for a hot link, and an optimised one for a
//! region that has taken about as long as optimising it would.

mod baseline;
mod code;
mod compiler;
mod graph;
mod history;
mod plan;
mod regions;
mod runtime;
#[cfg(test)]
mod tests;
mod translate;
mod worker;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use rustc_hash::FxHashMap;

use self::{
    code::Code,
    plan::Plan,
    regions::{RegionId, Regions},
    runtime::Reason,
    worker::Worker,
};
pub(crate) use self::{
    history::{History, observe},
    runtime::Scratch,
};
use crate::{
    Bus, Compilation, Options, Seg, SegOff, Stats,
    cache::{BlockId, Cache},
    context::Context,
    semantics::Op,
    x87::Shape,
};

/// How often a block runs before it is offered to the compiler, and then between offers.
const HEAT: u32 = 200;
const RETRY: u32 = 100;
/// A block joins a region that is growing past it if it has run this fraction as often as the root.
const WARM_SHARE: u32 = 64;
/// The cycles in a trace, for each run that makes a block hot.
const TRACE_LENGTH: i64 = 150;
/// The most shapes of the x87's stack that one entry is compiled for.
const MAX_SHAPES: usize = 8;
/// With one core, compiling may take this fraction of the run's time, and whatever compiled code has saved.
const LONE_CORE_SHARE: u32 = 16;
const SAVED_PER_INSTRUCTION: u64 = 2;

/// The rest of the engine.
pub(crate) struct Parts<'a> {
    pub context: &'a mut Context,
    pub cache: &'a mut Cache,
    pub stats: &'a mut Stats,
}

/// The blocks that run after a hot link, or in a hot region.
struct Trace {
    root: SegOff,
    replaces: RegionId,
    optimises: bool,
    shape: Shape,
    cycles_left: i64,
    runs: FxHashMap<BlockId, u32>,
}

pub(crate) struct Native {
    regions: Regions,
    worker: Worker,
    trampoline: Option<Arc<Code>>,
    heat: u32,
    /// The hottest block that has been offered while the compiler was busy, with its runs.
    hottest: Option<(u32, SegOff)>,
    trace: Option<Trace>,
    /// Whether the interpreter is finishing this run.
    is_starved: bool,
    born: Instant,
}

impl Native {
    pub fn new(options: Options) -> Option<Self> {
        let heat = match options.compilation {
            Compilation::Never => return None,
            Compilation::Background => HEAT,
            Compilation::Blocking { heat } => heat,
        };
        let worker = Worker::new(options.observer, options.compilation == Compilation::Background);
        let regions = Regions::new();
        Some(Self {
            regions,
            worker,
            trampoline: None,
            heat,
            hottest: None,
            trace: None,
            is_starved: false,
            born: Instant::now(),
        })
    }

    /// Prepares for a new budget.
    pub fn resume(&mut self, engine: &mut Parts) -> Result<(), String> {
        self.is_starved = false;
        self.collect(engine)
    }

    /// Drops all that was made from a block.
    pub fn forget(&mut self, cache: &mut Cache, block: BlockId) {
        while let Some(region) = cache.blocks[block as usize].history.regions.pop() {
            self.regions.remove(region, cache);
        }
    }

    /// Hears that the block at CS:IP is about to run, and runs compiled code instead if it can.
    #[inline]
    pub fn visit(&mut self, engine: &mut Parts, id: BlockId, bus: &mut dyn Bus) -> Result<(), String> {
        if self.trace.is_some() {
            return self.follow_trace(engine, bus);
        }
        let block = &engine.cache.blocks[id as usize];
        if self.regions.link(block.start).is_none() || !block.history.is_compiled() {
            self.offer(engine, id)?;
        }
        let (Some(link), Some(trampoline), false) =
            (self.regions.link(engine.context.cpu.pc()), &self.trampoline, self.is_starved)
        else {
            return Ok(());
        };
        let before = engine.context.cycles().wrapping_sub(engine.context.uncounted);
        // SAFETY: `Regions` keeps links and code in step, and the dispatcher has dropped every block that changed.
        let outcome = unsafe { runtime::enter(trampoline.address, engine.context, bus, link) };
        engine.stats.compiled_instructions +=
            engine.context.cycles().wrapping_sub(engine.context.uncounted).wrapping_sub(before);
        if outcome.reason() != Reason::Left {
            self.learn(engine, outcome.reason(), outcome.region());
        }
        Ok(())
    }

    fn learn(&mut self, engine: &mut Parts, reason: Reason, region: RegionId) {
        let (context, cache) = (&*engine.context, &mut *engine.cache);
        let pc = context.cpu.pc();
        let checked = match reason {
            Reason::Left => return,
            Reason::Starved if self.regions.sample(region) && self.heat > 0 => {
                self.start_trace(engine, region, true);
                return self.is_starved = true;
            }
            Reason::Starved => return self.is_starved = true,
            Reason::Hot => return self.start_trace(engine, region, self.regions.is_optimised(region)),
            Reason::NewShape => {
                let Some(id) = cache.find(pc, &context.memory) else { return };
                let shapes = &mut cache.blocks[id as usize].history.shapes;
                if shapes.len() == MAX_SHAPES || shapes.contains(&context.cpu.fpu.shape) {
                    return;
                }
                shapes.push(context.cpu.fpu.shape);
                0
            }
            // If no register is to blame now, it is a CS that the region goes on to.
            Reason::Unplain => plan::unplain_segments(context) | 1 << Seg::Cs as u8,
            Reason::LoadsUnplain => {
                let insn = cache.decode(pc, &context.memory);
                debug_assert!(matches!(insn.op, Op::MovToSeg | Op::PopSeg | Op::LoadFar));
                1 << (insn.detail & 7)
            }
        };
        for &block in self.regions.blocks(region) {
            cache.blocks[block as usize].history.checked |= checked;
        }
        self.regions.remove(region, cache);
    }

    /// Compiles a region from a block, if the block is hot and the compiler has time.
    #[inline(never)]
    fn offer(&mut self, engine: &mut Parts, root: BlockId) -> Result<(), String> {
        let history = &mut engine.cache.blocks[root as usize].history;
        if history.runs <= self.heat {
            history.next_visit = self.heat.saturating_add(1);
            return Ok(());
        }
        history.next_visit = history.runs.saturating_add(RETRY.min(self.heat));
        if !self.regions.serves(&engine.cache.blocks[root as usize]) {
            let block = &engine.cache.blocks[root as usize];
            self.hottest = self.hottest.max(Some((block.history.runs, block.start)));
        }
        self.collect(engine)?;
        if !self.has_time(engine.stats) {
            return Ok(());
        }
        let hottest = self.hottest.take().and_then(|(_, at)| engine.cache.find(at, &engine.context.memory));
        let Some(root) = hottest.filter(|&id| !self.regions.serves(&engine.cache.blocks[id as usize])) else {
            return Ok(());
        };
        let least = engine.cache.blocks[root as usize].history.runs / WARM_SHARE;
        let blocks = plan::grow(engine.cache, root, |_, block| {
            if block.history.runs < least || self.regions.serves(block) { 0 } else { block.history.runs.into() }
        });
        // Where every block is compiled at once, nothing is ever traced.
        let plan = Plan { is_optimised: self.heat == 0, ..self.plan(engine, &blocks) };
        self.submit(engine, plan)
    }

    fn has_time(&self, stats: &Stats) -> bool {
        let saved = Duration::from_nanos(stats.compiled_instructions.saturating_mul(SAVED_PER_INSTRUCTION));
        self.worker.has_room()
            && (!self.worker.takes_guests_time() || stats.compile_time < self.born.elapsed() / LONE_CORE_SHARE + saved)
    }

    fn start_trace(&mut self, engine: &mut Parts, replaces: RegionId, optimises: bool) {
        let root = engine.context.cpu.pc();
        let (Some(link), Some(id)) = (self.regions.link(root), engine.cache.find(root, &engine.context.memory)) else {
            return;
        };
        link.countdown = regions::countdown(0);
        // Code that is still interpreted has more to gain.
        let has_time = self.worker.is_idle() && self.has_time(engine.stats);
        if self.trace.is_none()
            && has_time
            && !self.regions.is_pending(&engine.cache.blocks[id as usize].history.regions)
        {
            self.trace = Some(Trace {
                root,
                replaces,
                optimises,
                shape: engine.context.cpu.fpu.shape,
                cycles_left: TRACE_LENGTH * i64::from(self.heat),
                runs: FxHashMap::default(),
            });
        }
    }

    /// Interprets until the trace is complete or the dispatcher is needed.
    #[inline(never)]
    fn follow_trace(&mut self, engine: &mut Parts, bus: &mut dyn Bus) -> Result<(), String> {
        let (context, cache) = (&mut *engine.context, &mut *engine.cache);
        while let Some(trace) = self.trace.as_mut().filter(|trace| trace.cycles_left > 0) {
            let Some(id) = cache.find(context.cpu.pc(), &context.memory).filter(|_| context.budget > 0) else {
                return Ok(());
            };
            *trace.runs.entry(id).or_default() += 1;
            let block = &mut cache.blocks[id as usize];
            trace.cycles_left -= block.steps.len() as i64;
            if !observe(context, bus, block) {
                return Ok(());
            }
        }
        self.trace.take().map_or(Ok(()), |trace| self.reform(engine, &trace))
    }

    fn reform(&mut self, engine: &mut Parts, trace: &Trace) -> Result<(), String> {
        let Some(root) = engine.cache.find(trace.root, &engine.context.memory) else { return Ok(()) };
        let history = &mut engine.cache.blocks[root as usize].history;
        history.reforms = history.reforms.saturating_add(1);
        if let Some(link) = self.regions.link(trace.root) {
            link.countdown = regions::countdown(history.reforms);
        }
        let traced = |id: BlockId| u64::from(trace.runs.get(&id).copied().unwrap_or(0));
        self.regions.postpone(trace.replaces);
        let old = self.regions.blocks(trace.replaces);
        let blocks = plan::grow(engine.cache, root, |id, block| {
            traced(id) << 32
                | if old.contains(&id) || !block.history.is_compiled() { block.history.runs.into() } else { 0 }
        });
        let plan = Plan { is_optimised: trace.optimises, shape: trace.shape, ..self.plan(engine, &blocks) };
        self.submit(engine, plan)
    }

    fn plan(&mut self, engine: &mut Parts, blocks: &[BlockId]) -> Plan {
        let id = self.regions.reserve(blocks, engine.cache);
        Plan::new(id, blocks, engine.cache, engine.context, self.regions.table_address())
    }

    fn submit(&mut self, engine: &mut Parts, plan: Plan) -> Result<(), String> {
        self.worker.submit(plan)?;
        self.collect(engine)
    }

    /// Installs the regions that have been compiled.
    fn collect(&mut self, engine: &mut Parts) -> Result<(), String> {
        while let Some(compiled) = self.worker.take()? {
            engine.stats.regions += 1;
            engine.stats.compile_time += compiled.time;
            self.trampoline.get_or_insert_with(|| compiled.trampoline.clone());
            self.regions.install(compiled, engine.cache);
        }
        Ok(())
    }
}
