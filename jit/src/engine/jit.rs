//! The recompiler: doing what `tiering` decides, running the result, and learning from how it ends.

use std::{sync::Arc, time::Duration};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    compiler::{Compiled, Compiler},
    core::Core,
    regions::Regions,
    worker::Worker,
};
use crate::{
    BackendChoice, Bus, Options, Platform, Seg,
    backend::{Host, Shared},
    blocks::{Block, BlockId, RegionId, Site},
    context::{Context, hint},
    decode::Op,
    interp,
    lower::{Plan, Reason, Surroundings},
    memory::PAGE_SIZE,
    tiering::{self, Effort, Policy},
};

/// The most shapes of the x87's stack that one entry is compiled for.
const MAX_SHAPES: usize = 8;

/// A block from which a region may be grown, as it was seen to run.
#[derive(Clone, Copy)]
struct Root {
    id: BlockId,
    site: Site,
    surroundings: Surroundings,
}

impl Root {
    fn here(id: BlockId, core: &mut Core) -> Self {
        Self { id, site: core.cache.blocks[id as usize].site, surroundings: core.runtime.surroundings() }
    }
}

/// The blocks that run after a hot link, or in a hot region.
struct Trace {
    root: Root,
    replaces: RegionId,
    optimises: bool,
    cycles_left: i64,
    runs: FxHashMap<BlockId, u32>,
    /// All of them, in order.
    path: Vec<BlockId>,
}

pub(super) struct Jit {
    policy: Policy,
    choice: BackendChoice,
    baseline: Option<Compiler>,
    pub regions: Regions,
    worker: Worker,
    /// The code that the regions of each back end have in common.
    shared: Vec<Arc<Shared>>,
    /// The hottest block that has been offered while the compiler was busy, with its runs.
    hottest: Option<(u32, Root)>,
    trace: Option<Trace>,
    /// By physical page, how many regions were overwritten before they had paid their way.
    wasted: FxHashMap<u32, u8>,
    /// The time that the baseline back end has taken.
    waited: Duration,
    /// Whether the interpreter is finishing this run.
    is_out_of_budget: bool,
    platform: Arc<dyn Platform>,
    born: Duration,
}

/// Interprets a block and notes where it went. Says whether all is quiet afterwards.
#[inline(always)]
pub(super) fn observe(context: &mut Context, bus: &mut dyn Bus, block: &mut Block) -> bool {
    let is_quiet = interp::run_block(context, bus, block);
    if block.history.is_indirect && is_quiet && context.budget > 0 {
        block.history.note_target(context.cpu.location());
    }
    is_quiet
}

impl Jit {
    pub fn new(options: Options) -> Option<Self> {
        let host = Host::default();
        Some(Self {
            policy: Policy::new(options.compilation)?,
            choice: options.backend,
            baseline: Compiler::baseline(options.clone(), host.clone())
                .filter(|_| matches!(options.backend, BackendChoice::Tiered | BackendChoice::Baseline)),
            regions: Regions::default(),
            shared: Vec::new(),
            hottest: None,
            trace: None,
            wasted: FxHashMap::default(),
            waited: Duration::ZERO,
            is_out_of_budget: false,
            born: options.platform.now(),
            platform: options.platform.clone(),
            worker: Worker::new(options, host),
        })
    }

    /// Prepares for a new budget.
    pub fn resume(&mut self, core: &mut Core) -> Result<(), String> {
        self.is_out_of_budget = false;
        self.collect(core)
    }

    /// Forgets the blocks that it had in mind, since their cache is gone.
    pub fn drop_roots(&mut self) {
        (self.hottest, self.trace) = (None, None);
    }

    /// Drops all that was made from a block.
    pub fn forget(&mut self, core: &mut Core, block: BlockId, is_overwritten: bool) {
        let page = core.cache.blocks[block as usize].site.physical / PAGE_SIZE;
        while let Some(id) = core.cache.blocks[block as usize].history.regions.pop() {
            if let Some(region) = self.regions.get(id).filter(|_| is_overwritten) {
                let wasted = self.wasted.entry(page).or_default();
                *wasted = if region.record.was_wasted(core.runtime.context.cycles(), region.is_baseline) {
                    wasted.saturating_add(1)
                } else {
                    *wasted / 2
                };
            }
            self.regions.remove(id, &mut core.cache, &mut core.runtime);
        }
    }

    /// Hears that the block at CS:EIP is about to run, and runs compiled code instead if it can.
    #[inline]
    pub fn visit(&mut self, core: &mut Core, id: BlockId, bus: &mut dyn Bus) -> Result<(), String> {
        if self.trace.is_some() {
            return self.follow_trace(core, bus);
        }
        let block = &core.cache.blocks[id as usize];
        let Site { pc, base, .. } = block.site;
        if core.runtime.links.find(pc, base).is_none() || !block.history.is_compiled() {
            self.offer(core, id)?;
        }
        let before = core.instructions();
        let (Some(link), Some(shared), false) =
            (core.runtime.links.find(pc, base), self.shared.first(), self.is_out_of_budget)
        else {
            return Ok(());
        };
        let link = std::ptr::from_mut(link);
        // SAFETY: `Regions` keeps links and code in step, and the dispatcher has seen to every disturbance.
        let outcome = unsafe { core.runtime.enter(shared.trampoline, bus, link) };
        core.stats.compiled_instructions += core.instructions().wrapping_sub(before);
        if outcome.reason() != Reason::Left {
            self.learn(core, outcome.reason(), outcome.region());
        }
        // Only the slow path fills the TLB. The fast one does not always need it, and then it would miss for ever.
        let context = &mut core.runtime.context;
        if outcome.reason() == Reason::TlbMiss && context.budget > 0 && !context.needs_attention() {
            interp::step(context, bus, core.cache.decoder());
        }
        Ok(())
    }

    fn learn(&mut self, core: &mut Core, reason: Reason, id: RegionId) {
        let (Core { runtime, cache, .. }, Some(region)) = (&mut *core, self.regions.get_mut(id)) else { return };
        let (context, is_optimised) = (&mut runtime.context, region.is_optimised());
        let (pc, base) = (context.cpu.location(), context.cpu.segment(Seg::Cs).base);
        let moved = match reason {
            Reason::Left => return,
            Reason::OutOfBudget => {
                if region.record.sample() && !is_optimised && !self.policy.is_eager() {
                    self.start_trace(core, id, true);
                }
                return self.is_out_of_budget = true;
            }
            Reason::Hot => return self.start_trace(core, id, is_optimised),
            Reason::OtherCode => {
                runtime.links.find(pc, base).into_iter().for_each(|link| link.pc = Default::default());
                return self.regions.miss(id, cache, runtime);
            }
            Reason::Stray | Reason::TlbMiss => {
                let Some(site) = Site::find(context, pc, base) else { return };
                let hints = context.hints(site.physical);
                *hints |= if reason == Reason::Stray { hint::STRAY } else { 0 };
                if reason == Reason::Stray
                    || *hints & hint::DEVICE != 0 && region.plan().is_some_and(|plan| plan.lacks_device(site.physical))
                {
                    self.regions.miss(id, cache, runtime);
                }
                return;
            }
            Reason::NewShape => {
                let Some(block) = cache.find(context) else { return };
                let shapes = &mut cache.blocks[block as usize].history.shapes;
                if shapes.len() == MAX_SHAPES || shapes.contains(&context.cpu.fpu.shape) {
                    return;
                }
                shapes.push(context.cpu.fpu.shape);
                0
            }
            Reason::SegmentMoved => match region.plan().map(|plan| plan.moved_segments(runtime.surroundings())) {
                // If no register is to blame now, it is a CS that the region goes on to.
                Some(moved) if pc.mode().jumps_by_paragraph() => moved | 1 << Seg::Cs as u8,
                moved => moved.unwrap_or(0),
            },
            Reason::SegmentMoves => {
                let insn =
                    region.plan().zip(Site::find(context, pc, base)).and_then(|(plan, site)| plan.at(site.physical));
                insn.map_or(0, |insn| 1 << insn.segment() as u8)
            }
        };
        for &block in &region.blocks {
            let moves = cache.blocks[block as usize].history.moves.iter_mut().zip(0..);
            moves.for_each(|(moves, seg)| *moves = moves.saturating_add(moved >> seg & 1));
        }
        self.regions.remove(id, cache, runtime);
    }

    /// Links a block to its region, or compiles one if the block is hot and the compiler has time.
    #[inline(never)]
    fn offer(&mut self, core: &mut Core, id: BlockId) -> Result<(), String> {
        let block = &mut core.cache.blocks[id as usize];
        if !self.regions.serves(block) {
            let wasted = self.wasted.get(&(block.site.physical / PAGE_SIZE)).copied().unwrap_or(0);
            let wasted = wasted.max(self.policy.overspending(self.waited, core.stats.compiled_instructions));
            let (runs, is_for_baseline) = (block.history.runs, self.suits_baseline(block));
            let is_hot;
            (is_hot, block.history.next_visit) = self.policy.judge(runs, wasted, is_for_baseline);
            if is_hot && is_for_baseline {
                self.compile_at_once(core, id, runs)?;
            } else if !is_hot || self.choice == BackendChoice::Baseline {
                return Ok(());
            } else if self.hottest.is_none_or(|(most, _)| runs >= most) {
                self.hottest = Some((runs, Root::here(id, core)));
            }
        }
        self.collect(core)?;
        if self.hottest.is_some() && self.has_time(core) {
            self.compile_hottest(core)?;
        }
        self.regions.link(id, &mut core.cache, &mut core.runtime);
        Ok(())
    }

    fn suits_baseline(&self, block: &Block) -> bool {
        let is_preferred =
            self.choice == BackendChoice::Baseline || block.history.is_integer && !self.policy.is_eager();
        self.baseline.is_some() && block.guard.is_none() && is_preferred
    }

    /// With the baseline back end.
    fn compile_at_once(&mut self, core: &mut Core, id: BlockId, runs: u32) -> Result<(), String> {
        let (root, least) = (Root::here(id, core), runs.min(self.policy.judge(0, 0, true).1));
        let blocks = grow(core, root, |_, block| {
            let joins =
                Policy::is_warm(block.history.runs, least) && self.suits_baseline(block) && !self.regions.serves(block);
            if joins { block.history.runs.into() } else { 0 }
        });
        let (Some(plan), Some(compiler)) = (self.plan(core, &blocks, root, true), &mut self.baseline) else {
            return Ok(());
        };
        let compiled = compiler.attempt(plan)?;
        self.waited += compiled.time;
        if compiled.output.is_none() {
            // It declines nothing, so the arena must be full.
            self.regions.clear(&mut core.cache, &mut core.runtime);
        }
        self.install(core, compiled);
        Ok(())
    }

    fn compile_hottest(&mut self, core: &mut Core) -> Result<(), String> {
        let Some((runs, root)) = self.hottest.take() else { return Ok(()) };
        if self.regions.serves(&core.cache.blocks[root.id as usize]) {
            return Ok(());
        }
        let blocks = grow(core, root, |_, block| {
            let is_taken = self.regions.serves(block) && self.regions.has_lowered(block);
            if Policy::is_warm(block.history.runs, runs) && !is_taken { block.history.runs.into() } else { 0 }
        });
        self.submit(core, &blocks, root, self.policy.is_eager(), &[])
    }

    fn has_time(&self, core: &Core) -> bool {
        let effort = || Effort {
            elapsed: self.platform.now().saturating_sub(self.born),
            compile_time: core.stats.compile_time,
            compiled_instructions: core.stats.compiled_instructions,
        };
        self.worker.has_room() && (!self.worker.takes_guests_time() || Policy::can_wait(effort()))
    }

    fn start_trace(&mut self, core: &mut Core, replaces: RegionId, optimises: bool) {
        let Some(id) = core.cache.find(&mut core.runtime.context) else { return };
        let block = &core.cache.blocks[id as usize];
        let Some(link) = core.runtime.links.find(block.site.pc, block.site.base) else { return };
        link.countdown = tiering::countdown(0);
        // Code that is still interpreted has more to gain.
        if self.choice != BackendChoice::Baseline
            && self.trace.is_none()
            && self.worker.is_idle()
            && self.has_time(core)
            && !self.regions.is_pending(block)
        {
            let (root, cycles_left) = (Root::here(id, core), self.policy.trace_length());
            self.trace =
                Some(Trace { root, replaces, optimises, cycles_left, runs: FxHashMap::default(), path: Vec::new() });
        }
    }

    /// Interprets until the trace is complete or the dispatcher is needed.
    #[inline(never)]
    fn follow_trace(&mut self, core: &mut Core, bus: &mut dyn Bus) -> Result<(), String> {
        let (context, cache) = (&mut core.runtime.context, &mut core.cache);
        while let Some(trace) = self.trace.as_mut().filter(|trace| trace.cycles_left > 0) {
            let previous = trace.path.last().copied().unwrap_or(0);
            let Some(id) = cache.find_after(previous, context).filter(|_| context.budget > 0) else { return Ok(()) };
            trace.path.push(id);
            *trace.runs.entry(id).or_default() += 1;
            let block = &mut cache.blocks[id as usize];
            trace.cycles_left -= block.steps.len() as i64;
            if !observe(context, bus, block) {
                return Ok(());
            }
        }
        self.trace.take().map_or(Ok(()), |trace| self.recompile(core, &trace))
    }

    fn recompile(&mut self, core: &mut Core, trace: &Trace) -> Result<(), String> {
        let (Site { pc, base, .. }, history) =
            (trace.root.site, &mut core.cache.blocks[trace.root.id as usize].history);
        history.recompilations = history.recompilations.saturating_add(1);
        if let Some(link) = core.runtime.links.find(pc, base) {
            link.countdown = tiering::countdown(history.recompilations);
        }
        self.regions.get_mut(trace.replaces).into_iter().for_each(|region| region.record.postpone());
        let blocks = grow(core, trace.root, |id, block| {
            let is_kept = block.history.regions.contains(&trace.replaces) || !block.history.is_compiled();
            u64::from(trace.runs.get(&id).copied().unwrap_or(0)) << 32
                | if is_kept { block.history.runs.into() } else { 0 }
        });
        if self.regions.get(trace.replaces).is_some_and(|region| region.is_baseline) {
            let chosen: FxHashSet<_> = blocks.iter().collect();
            let inside = trace.path.iter().filter(|id| chosen.contains(id));
            let steps = inside.flat_map(|&id| &core.cache.blocks[id as usize].steps[..]);
            let instructions = steps.map(|step| {
                let is_slow = *core.runtime.context.hints(step.insn.physical) & hint::DEVICE != 0;
                Policy::weight(is_slow || matches!(step.insn.op, Op::In | Op::Out | Op::Pusha | Op::Popa))
            });
            let instructions = instructions.sum();
            let exits = trace.path.windows(2).filter(|pair| chosen.contains(&pair[0]) && !chosen.contains(&pair[1]));
            if !Policy::is_self_contained(instructions, exits.count() as u64) {
                return Ok(());
            }
        }
        self.submit(core, &blocks, trace.root, trace.optimises, &trace.path)
    }

    fn plan(&mut self, core: &mut Core, blocks: &[BlockId], root: Root, is_baseline: bool) -> Option<Plan> {
        (!blocks.is_empty()).then(|| {
            let id = self.regions.reserve(blocks, is_baseline, &mut core.cache, &mut core.runtime);
            Plan::new(id, blocks, root.surroundings, &core.cache, &mut core.runtime.context)
        })
    }

    /// `path` is the trace that has chosen the blocks, if one has.
    fn submit(
        &mut self,
        core: &mut Core,
        blocks: &[BlockId],
        root: Root,
        optimises: bool,
        path: &[BlockId],
    ) -> Result<(), String> {
        let Some(mut plan) = self.plan(core, blocks, root, false) else { return Ok(()) };
        plan.is_optimised = optimises;
        plan.count_turns(blocks, path, &core.cache);
        self.worker.submit(plan)?;
        self.collect(core)
    }

    /// Installs the regions that the worker has compiled.
    #[inline]
    fn collect(&mut self, core: &mut Core) -> Result<(), String> {
        while let Some(compiled) = self.worker.take()? {
            self.install(core, compiled);
        }
        Ok(())
    }

    fn install(&mut self, core: &mut Core, compiled: Compiled) {
        core.stats.regions += u64::from(compiled.output.is_some());
        core.stats.compile_time += compiled.time;
        let shared = compiled.output.as_ref().map(|output| &output.shared);
        if let Some(shared) = shared.filter(|shared| !self.shared.iter().any(|known| Arc::ptr_eq(known, shared))) {
            // No link that was made before there were thunks leads through one.
            self.regions.unlink_all(&mut core.runtime);
            core.runtime.thunks = shared.thunks.unwrap_or(core.runtime.thunks);
            self.shared.push(shared.clone());
        }
        self.regions.install(compiled, &mut core.cache, &mut core.runtime);
    }
}

/// The blocks for a region, or none if its root is no longer where it was.
fn grow(core: &mut Core, root: Root, weigh: impl Fn(BlockId, &Block) -> u64) -> Vec<BlockId> {
    let (context, cache) = (&mut core.runtime.context, &core.cache);
    let mut find = |pc, base| {
        let variants = Site::find(context, pc, base).into_iter().flat_map(|site| cache.variants(site));
        variants.filter(|&id| cache.has_tail(id, context)).collect::<Vec<_>>()
    };
    if find(root.site.pc, root.site.base).contains(&root.id) {
        tiering::grow(cache, root.id, find, weigh)
    } else {
        Vec::new()
    }
}
