//! Finding out what hot code does now, so that it can be compiled again as one region.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    core::Core,
    regions::{Regions, Tier},
    scheduler::{Root, Scheduler},
};
use crate::{
    Bus,
    blocks::{Block, BlockId, RegionId},
    codegen::Member,
    context::{Context, hint},
    cpu::Pc,
    decode::Op,
    interp,
    runtime::Runtime,
    tiering::{self, Policy, Spread},
};

/// Interprets a block and notes where it went. Says whether all is quiet afterwards.
#[inline(always)]
pub(super) fn observe(context: &mut Context, bus: &mut dyn Bus, block: &mut Block) -> bool {
    let is_quiet = interp::run_block(context, bus, block);
    if block.history.is_indirect && is_quiet && context.budget > 0 {
        block.history.note_target(context.cpu.location().plus(context.origin.wrapping_neg()));
    }
    is_quiet
}

/// A record of the blocks that run for a while after a region has turned out to be hot. They are interpreted meanwhile.
/// It ends by choosing the blocks of the region that replaces that one, and weighing the ways between them.
pub(super) struct Trace {
    root: Root,
    replaces: RegionId,
    tier: Tier,
    cycles_left: i64,
    /// The blocks in order, each with where it ran.
    path: Vec<(BlockId, Pc)>,
}

impl Trace {
    /// Starts at CS:EIP, unless there is no time for another region, or one is on its way.
    pub fn start(
        core: &mut Core,
        regions: &Regions,
        scheduler: &Scheduler,
        replaces: RegionId,
        tier: Tier,
    ) -> Option<Self> {
        if !scheduler.can_recompile(core) {
            return None;
        }
        let runtime = &mut *core.runtime;
        let id = runtime.cache.find(&mut runtime.context)?;
        let block = &runtime.cache.blocks[id as usize];
        if block.history.entry == 0 || regions.is_pending(block) {
            return None;
        }
        let (root, cycles_left) = (Root::here(id, runtime), scheduler.policy.trace_length());
        Some(Self { root, replaces, tier, cycles_left, path: Vec::new() })
    }

    pub fn starts_at(&self, block: BlockId) -> bool {
        self.root.id == block
    }

    /// Interprets until the dispatcher is needed, or the trace is complete. Says whether it is.
    pub fn follow(&mut self, runtime: &mut Runtime, bus: &mut dyn Bus) -> bool {
        let Runtime { context, cache, .. } = runtime;
        while self.cycles_left > 0 {
            let previous = self.path.last().map_or(0, |&(id, _)| id);
            let Some(id) = cache.find_after(previous, context).filter(|_| context.budget > 0) else { return false };
            self.path.push((id, context.cpu.location()));
            let block = &mut cache.blocks[id as usize];
            self.cycles_left -= block.steps.len() as i64;
            if !observe(context, bus, block) {
                return false;
            }
        }
        true
    }

    pub fn finish(self, core: &mut Core, regions: &mut Regions, scheduler: &mut Scheduler) -> Result<(), String> {
        let history = &mut core.runtime.cache.blocks[self.root.id as usize].history;
        history.recompilations = history.recompilations.saturating_add(1);
        let countdown = tiering::countdown(history.recompilations);
        let mut replaces_baseline = false;
        if let Some(region) = regions.get_mut(self.replaces) {
            region.record.postpone();
            replaces_baseline = region.tier == Tier::Baseline;
        }
        if !replaces_baseline {
            core.runtime.set_countdown(self.replaces, countdown);
        }
        let mut runs = FxHashMap::<BlockId, u64>::default();
        for &(id, _) in &self.path {
            *runs.entry(id).or_default() += 1;
        }
        let members = self.root.grow(&mut core.runtime, Spread::AnyPages, |id, block| {
            let was_member =
                block.history.regions.contains(&self.replaces) || regions.baseline_of(id) == Some(self.replaces);
            let earlier_runs = if was_member || !block.history.is_compiled() { block.history.runs.into() } else { 0 };
            runs.get(&id).copied().unwrap_or(0) << u32::BITS | earlier_runs
        });
        if replaces_baseline && !self.stays_in(&members, &runs, &core.runtime) {
            return Ok(());
        }
        scheduler.submit(core, regions, &members, self.root, self.tier, &self.path)
    }

    /// Whether these blocks were left so seldom that optimising them would pay.
    fn stays_in(&self, members: &[Member], runs: &FxHashMap<BlockId, u64>, runtime: &Runtime) -> bool {
        let weigh = |id: BlockId| {
            let weights = runtime.cache.blocks[id as usize].steps.iter().map(|step| {
                let reaches_device = runtime.context.hints_at(step.insn.physical) & hint::DEVICE != 0;
                Policy::weight(reaches_device || matches!(step.insn.op, Op::In | Op::Out | Op::Pusha | Op::Popa))
            });
            weights.sum::<u64>() * runs.get(&id).copied().unwrap_or(0)
        };
        let chosen: FxHashSet<_> = members.iter().map(|member| member.id).collect();
        let exits = self.path.windows(2).filter(|pair| chosen.contains(&pair[0].0) && !chosen.contains(&pair[1].0));
        Policy::is_self_contained(members.iter().map(|member| weigh(member.id)).sum(), exits.count() as u64)
    }
}
