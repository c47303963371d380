//! Deciding which blocks are compiled, when, and by which tier.

use std::{sync::Arc, time::Duration};

use rustc_hash::FxHashMap;

use super::{
    compiler::{Compiled, Compiler},
    core::Core,
    regions::{Region, Regions, Tier},
    worker::Worker,
};
use crate::{
    Options, Platform,
    blocks::{Block, BlockId},
    codegen::{Member, Plan, Surroundings},
    cpu::Pc,
    memory::PAGE_SIZE,
    options::BackendChoice,
    runtime::Runtime,
    tiering::{self, Effort, Policy, Spread},
};

/// A block from which a region may be grown, as it was seen to run.
#[derive(Clone, Copy)]
pub(super) struct Root {
    pub id: BlockId,
    /// What its offsets counted from.
    origin: u32,
    surroundings: Surroundings,
}

impl Root {
    /// The block is the one at CS:EIP.
    pub fn here(id: BlockId, runtime: &mut Runtime) -> Self {
        let cpu = &runtime.context.cpu;
        Self { id, origin: cpu.mode.origin(cpu.eip), surroundings: Surroundings::now(runtime) }
    }

    /// The blocks for a region, or none if the root is no longer where it was.
    pub fn grow(self, runtime: &mut Runtime, spread: Spread, weigh: impl Fn(BlockId, &Block) -> u64) -> Vec<Member> {
        tiering::grow(&runtime.cache, &mut runtime.context, (self.id, self.origin), spread, weigh)
    }
}

pub(super) struct Scheduler {
    pub policy: Policy,
    choice: BackendChoice,
    baseline: Option<Compiler>,
    worker: Worker,
    /// The hottest block that has been offered while the worker was busy, with its runs.
    hottest: Option<(u32, Root)>,
    /// By physical page, how many regions were overwritten before they had paid their way.
    wasted: FxHashMap<u32, u8>,
    /// The time that the guest has waited for the baseline tier.
    waited: Duration,
    platform: Arc<dyn Platform>,
    born: Duration,
}

impl Scheduler {
    pub fn new(options: Options) -> Option<Self> {
        let has_baseline = matches!(options.backend, BackendChoice::Tiered | BackendChoice::Baseline);
        Some(Self {
            policy: Policy::new(options.compilation)?,
            choice: options.backend,
            baseline: Compiler::baseline(options.clone()).filter(|_| has_baseline),
            hottest: None,
            wasted: FxHashMap::default(),
            waited: Duration::ZERO,
            born: options.platform.now(),
            platform: options.platform.clone(),
            worker: Worker::new(options),
        })
    }

    /// Hears that a block is about to be dropped.
    pub fn forget(&mut self, block: BlockId) {
        self.hottest.take_if(|(_, root)| root.id == block);
    }

    /// Hears that code at this physical address, which is part of a region, has been overwritten.
    pub fn note_overwritten(&mut self, physical: u32, region: &Region, cycles: u64) {
        let wasted = self.wasted.entry(physical / PAGE_SIZE).or_default();
        let was_wasted = region.record.was_wasted(cycles, region.tier == Tier::Baseline);
        *wasted = if was_wasted { wasted.saturating_add(1) } else { *wasted / 2 };
    }

    /// Compiles a region for the block at CS:EIP, if the block is hot and there is time.
    #[inline(never)]
    pub fn offer(&mut self, core: &mut Core, regions: &mut Regions, id: BlockId) -> Result<(), String> {
        let block = &mut core.runtime.cache.blocks[id as usize];
        if !regions.serves(block) {
            let wasted = self.wasted.get(&(block.site.physical / PAGE_SIZE)).copied().unwrap_or(0);
            let wasted = wasted.max(self.policy.overspending(self.waited, core.stats.compiled_instructions));
            let (runs, is_for_baseline) = (block.history.runs, self.suits_baseline(block));
            let (is_hot, next_visit) = self.policy.judge(runs, wasted, is_for_baseline);
            block.history.next_visit = next_visit;
            if is_hot && is_for_baseline {
                self.compile_at_once(core, regions, id, runs)?;
            } else if !is_hot || self.choice == BackendChoice::Baseline {
                return Ok(());
            } else if self.hottest.is_none_or(|(most, _)| runs >= most) {
                self.hottest = Some((runs, Root::here(id, &mut core.runtime)));
            }
        }
        self.collect(core, regions)?;
        if self.hottest.is_some() && self.has_time(core) {
            self.compile_hottest(core, regions)?;
        }
        Ok(())
    }

    fn suits_baseline(&self, block: &Block) -> bool {
        let is_preferred =
            self.choice == BackendChoice::Baseline || block.history.is_integer && !self.policy.is_eager();
        self.baseline.is_some() && block.guard.is_none() && is_preferred
    }

    /// With the baseline back end.
    fn compile_at_once(
        &mut self,
        core: &mut Core,
        regions: &mut Regions,
        id: BlockId,
        runs: u32,
    ) -> Result<(), String> {
        let (root, least) = (Root::here(id, &mut core.runtime), runs.min(self.policy.judge(0, 0, true).1));
        let members = root.grow(&mut core.runtime, Spread::OnePage, |_, block| {
            let joins =
                Policy::is_warm(block.history.runs, least) && self.suits_baseline(block) && !regions.serves(block);
            if joins { block.history.runs.into() } else { 0 }
        });
        let (Some(plan), Some(compiler)) = (plan(core, regions, &members, root, Tier::Baseline), &mut self.baseline)
        else {
            return Ok(());
        };
        let compiled = compiler.attempt(plan)?;
        self.waited += compiled.time;
        install(core, regions, compiled)
    }

    fn compile_hottest(&mut self, core: &mut Core, regions: &mut Regions) -> Result<(), String> {
        let Some((runs, root)) = self.hottest.take() else { return Ok(()) };
        if regions.serves(&core.runtime.cache.blocks[root.id as usize]) {
            return Ok(());
        }
        let members = root.grow(&mut core.runtime, Spread::AnyPages, |_, block| {
            let is_taken = regions.serves(block) && !block.history.regions.is_empty();
            if Policy::is_warm(block.history.runs, runs) && !is_taken { block.history.runs.into() } else { 0 }
        });
        let tier = if self.policy.is_eager() { Tier::Optimised } else { Tier::Quick };
        self.submit(core, regions, &members, root, tier, &[])
    }

    fn has_time(&self, core: &Core) -> bool {
        let effort = || Effort {
            elapsed: self.platform.now().saturating_sub(self.born),
            compile_time: core.stats.compile_time,
            compiled_instructions: core.stats.compiled_instructions,
        };
        self.worker.has_room() && (!self.worker.takes_guests_time() || Policy::can_wait(effort()))
    }

    /// Whether there is time to improve code that is compiled already. What is still interpreted has more to gain.
    pub fn can_recompile(&self, core: &Core) -> bool {
        self.choice != BackendChoice::Baseline && self.worker.is_idle() && self.has_time(core)
    }

    /// Has a region lowered to IR. `path` is the trace that has chosen its blocks, if one has.
    pub fn submit(
        &mut self,
        core: &mut Core,
        regions: &mut Regions,
        members: &[Member],
        root: Root,
        tier: Tier,
        path: &[(BlockId, Pc)],
    ) -> Result<(), String> {
        let Some(mut plan) = plan(core, regions, members, root, tier) else { return Ok(()) };
        plan.is_optimised = tier == Tier::Optimised;
        plan.count_turns(path);
        self.worker.submit(plan)?;
        self.collect(core, regions)
    }

    /// Installs the regions that the worker has compiled.
    #[inline]
    pub fn collect(&mut self, core: &mut Core, regions: &mut Regions) -> Result<(), String> {
        while let Some(compiled) = self.worker.take()? {
            install(core, regions, compiled)?;
        }
        Ok(())
    }
}

fn plan(core: &mut Core, regions: &mut Regions, members: &[Member], root: Root, tier: Tier) -> Option<Plan> {
    (!members.is_empty()).then(|| {
        let id = regions.reserve(members, tier, &mut core.runtime);
        Plan::new(id, members, root.origin, root.surroundings, &core.runtime)
    })
}

fn install(core: &mut Core, regions: &mut Regions, compiled: Compiled) -> Result<(), String> {
    core.stats.compile_time += compiled.time;
    let has_code = regions.install(compiled, &mut core.runtime).map_err(|error| error.to_string())?;
    core.stats.regions += u64::from(has_code);
    Ok(())
}
