//! The recompiler as the dispatcher sees it: entering compiled code, and acting on how it ends.

use super::{
    core::Core,
    deoptimiser,
    regions::{Regions, Tier},
    scheduler::Scheduler,
    tracer::Trace,
};
use crate::{
    Bus, Options,
    blocks::{BlockId, RegionId},
    runtime::{Outcome, Reason, Source},
    tiering,
};

pub(super) struct Jit {
    regions: Regions,
    scheduler: Scheduler,
    trace: Option<Trace>,
    /// Whether the interpreter is finishing this run.
    is_out_of_budget: bool,
}

impl Jit {
    pub fn new(options: Options) -> Option<Self> {
        let regions = Regions::new(&options);
        Some(Self { regions, scheduler: Scheduler::new(options)?, trace: None, is_out_of_budget: false })
    }

    /// Prepares for a new budget.
    pub fn resume(&mut self, core: &mut Core) -> Result<(), String> {
        self.is_out_of_budget = false;
        self.scheduler.collect(core, &mut self.regions)
    }

    /// Drops all that was made from a block.
    pub fn forget(&mut self, core: &mut Core, block: BlockId, is_overwritten: bool) {
        self.scheduler.forget(block);
        self.trace.take_if(|trace| trace.starts_at(block));
        let runtime = &mut *core.runtime;
        let physical = runtime.cache.blocks[block as usize].site.physical;
        let lowered = std::mem::take(&mut runtime.cache.blocks[block as usize].history.regions);
        for id in lowered.into_iter().chain(self.regions.baseline_of(block)) {
            if let Some(region) = self.regions.get(id).filter(|_| is_overwritten) {
                self.scheduler.note_overwritten(physical, region, runtime.context.cycles());
            }
            self.regions.remove(id, runtime);
        }
    }

    /// Forgets the blocks that it has seen run, since their cache is gone.
    pub fn drop_trace(&mut self) {
        self.trace = None;
    }

    /// Hears that the block at CS:EIP is about to run, and runs compiled code instead if it can.
    #[inline]
    pub fn visit(&mut self, core: &mut Core, id: BlockId, bus: &mut dyn Bus) -> Result<(), String> {
        if self.trace.is_some() {
            return self.follow_trace(core, bus);
        }
        if core.runtime.cache.blocks[id as usize].history.entry == 0 {
            self.scheduler.offer(core, &mut self.regions, id)?;
        }
        let (before, runtime) = (core.instructions(), &mut *core.runtime);
        let (block, context) = (&runtime.cache.blocks[id as usize], &mut runtime.context);
        let code = block.history.entry;
        // Finding the block, or its neighbours, may have put marks in a page that the TLB takes to have none.
        if context.memory.disturbed {
            context.synchronise_tlb();
            context.memory.disturbed = false;
        }
        let Some(thunks) = self.regions.thunks()?.filter(|_| code != 0 && !self.is_out_of_budget) else {
            return Ok(());
        };
        context.tables.links.insert(block.site.pc, block.site.base, block.site.physical, code);
        // SAFETY: `Regions` keeps the ways into code in step with the code, and every disturbance has been seen to.
        let outcome = unsafe { runtime.enter(thunks, bus, code) };
        core.stats.compiled_instructions += core.instructions().wrapping_sub(before);
        if !matches!(outcome.reason(), Reason::Left | Reason::Unlinked) {
            self.act_on(core, outcome, bus);
        }
        Ok(())
    }

    fn act_on(&mut self, core: &mut Core, outcome: Outcome, bus: &mut dyn Bus) {
        let (regions, runtime, source) = (&mut self.regions, &mut *core.runtime, outcome.source());
        let Some(id) = regions.behind(source) else { return };
        match (outcome.reason(), source) {
            (Reason::OutOfBudget, _) => {
                self.is_out_of_budget = true;
                let is_worth_optimising =
                    regions.get_mut(id).is_some_and(|region| region.record.sample() && region.tier != Tier::Optimised);
                if is_worth_optimising && !self.scheduler.policy.is_eager() {
                    self.start_trace(core, id, Tier::Optimised);
                }
            }
            (Reason::Hot, _) => {
                runtime.set_countdown(id, tiering::countdown(0));
                if let Some(tier) = regions.get(id).map(|region| region.tier) {
                    self.start_trace(core, id, tier);
                }
            }
            (Reason::NewShape, _) => deoptimiser::new_shape(regions, id, runtime),
            (Reason::SegmentMoves, _) => deoptimiser::segment_moves(regions, id, runtime),
            (Reason::Missed, _) => deoptimiser::missed(regions, id, runtime, bus),
            (Reason::MissesOften, Source::Step(block, step)) => {
                let physical = runtime.cache.blocks[block as usize].steps[step].insn.physical;
                deoptimiser::misses_often(regions, id, physical, runtime);
            }
            (Reason::SegmentMoved | Reason::Refused, _) if deoptimiser::segments_moved(regions, id, runtime) => {}
            // There is other code at that address now, which the jumps that led there must find.
            #[cfg(baseline)]
            (Reason::Refused | Reason::OtherTail, _) => {
                let here = runtime.cache.find(&mut runtime.context);
                let blocks = match source {
                    Source::Step(block, _) => vec![block],
                    Source::Region(_) => regions.get(id).map(|region| region.blocks.clone()).unwrap_or_default(),
                };
                if here.is_none_or(|here| !blocks.contains(&here)) {
                    blocks.into_iter().for_each(|block| regions.unchain(block));
                }
            }
            #[cfg(baseline)]
            (reason @ (Reason::UnchainedJump | Reason::UnchainedEnd), Source::Step(from, _)) => {
                if let Some(to) = runtime.cache.find(&mut runtime.context) {
                    regions.chain(from, usize::from(reason == Reason::UnchainedEnd), to, runtime);
                }
            }
            _ => {}
        }
    }

    fn start_trace(&mut self, core: &mut Core, replaces: RegionId, tier: Tier) {
        self.trace = Trace::start(core, &self.regions, &self.scheduler, replaces, tier);
    }

    #[inline(never)]
    fn follow_trace(&mut self, core: &mut Core, bus: &mut dyn Bus) -> Result<(), String> {
        match self.trace.take_if(|trace| trace.follow(&mut core.runtime, bus)) {
            Some(trace) => trace.finish(core, &mut self.regions, &mut self.scheduler),
            None => Ok(()),
        }
    }
}
