//! The regions that exist, and the ways into them.
//!
//! A block may have baseline code, and an entry of a lowered region that is used in its place. Its history, its link and
//! the jumps that are chained to it lead to the better of the two. They are all changed before that code is freed, which
//! happens only between runs of compiled code.

use rustc_hash::FxHashSet;

#[cfg(baseline)]
use super::chains::{Chains, Destination};
use super::compiler::Compiled;
use crate::{
    CompiledRegion, Observer, Options,
    backend::{Arena, Code, Failure, Output},
    blocks::{Block, BlockId, MAX_BLOCKS, Misses, RegionId},
    codegen::{Assumptions, Member, Plan},
    runtime::{Runtime, Source, Thunks},
    tiering::{self, Record},
};

/// The share of the regions that is evicted when there is no room for more.
const EVICTED_SHARE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tier {
    /// The baseline back end's, in which every block is an entry.
    Baseline,
    /// Lowered to IR in a form that is quick to compile.
    Quick,
    Optimised,
}

pub(super) struct Region {
    pub blocks: Vec<BlockId>,
    pub tier: Tier,
    pub record: Record,
    pub misses: Misses,
    pub assumptions: Assumptions,
    /// The sum of the hints that it was compiled with.
    pub hints: u32,
    /// `None` while it is being compiled, or if it cannot be.
    code: Option<Code>,
    is_pending: bool,
    /// Of a lowered region, at how many blocks no later one has taken over its entry.
    entries_owned: usize,
    /// How many regions were made before it.
    age: u64,
}

/// A region, and the address of its entry at some block.
type Entry = Option<(RegionId, u64)>;

#[derive(Clone, Copy, Default)]
struct Entries {
    baseline: Entry,
    lowered: Entry,
}

pub(super) struct Regions {
    /// By id. An id is not used again while a plan that has it is being compiled.
    regions: Vec<Option<Region>>,
    unused: Vec<RegionId>,
    made: u64,
    /// By block.
    entries: Vec<Entries>,
    #[cfg(baseline)]
    chains: Chains,
    /// Nothing is asked of the host until there is code.
    arena: Option<(Arena, Thunks)>,
    capacity: usize,
    observer: Option<Observer>,
}

impl Regions {
    pub fn new(options: &Options) -> Self {
        Self {
            regions: Vec::new(),
            unused: Vec::new(),
            made: 0,
            entries: Vec::new(),
            #[cfg(baseline)]
            chains: Chains::default(),
            arena: None,
            capacity: options.code_capacity(),
            observer: options.observer.clone(),
        }
    }

    pub fn get(&self, id: RegionId) -> Option<&Region> {
        self.regions.get(id as usize)?.as_ref()
    }

    pub fn get_mut(&mut self, id: RegionId) -> Option<&mut Region> {
        self.regions.get_mut(id as usize)?.as_mut()
    }

    fn entries(&self, block: BlockId) -> Entries {
        self.entries.get(block as usize).copied().unwrap_or_default()
    }

    pub fn baseline_of(&self, block: BlockId) -> Option<RegionId> {
        self.entries(block).baseline.map(|(region, _)| region)
    }

    /// The region that an outcome has come from.
    pub fn behind(&self, source: Source) -> Option<RegionId> {
        match source {
            Source::Step(block, _) => self.baseline_of(block),
            Source::Region(region) => Some(region),
        }
    }

    /// What is needed to enter code, if there is any and it is fit to run.
    #[inline]
    pub fn thunks(&self) -> Result<Option<Thunks>, String> {
        let Some((_arena, thunks)) = &self.arena else { return Ok(None) };
        #[cfg(baseline)]
        _arena.check()?;
        Ok(Some(*thunks))
    }

    /// Whether there is a way into compiled code at a block, or may soon be, or it has been found that there cannot.
    pub fn serves(&self, block: &Block) -> bool {
        let is_without_code = |&id: &RegionId| self.get(id).is_some_and(|region| region.code.is_none());
        block.history.entry != 0 || block.history.regions.iter().any(is_without_code)
    }

    pub fn is_pending(&self, block: &Block) -> bool {
        block.history.regions.iter().any(|&id| self.get(id).is_some_and(|region| region.is_pending))
    }

    /// Starts a region. If one of its blocks is dropped before its code comes, the code is thrown away.
    pub fn reserve(&mut self, members: &[Member], tier: Tier, runtime: &mut Runtime) -> RegionId {
        while self.unused.is_empty() && self.regions.len() >= MAX_BLOCKS {
            self.evict(runtime);
        }
        let id = self.unused.pop().unwrap_or_else(|| {
            self.regions.push(None);
            self.regions.len() as RegionId - 1
        });
        let mut size = 0;
        for member in members {
            let block = &mut runtime.cache.blocks[member.id as usize];
            size += block.steps.len();
            if tier != Tier::Baseline {
                block.history.regions.push(id);
            }
        }
        self.made += 1;
        self.regions[id as usize] = Some(Region {
            blocks: members.iter().map(|member| member.id).collect(),
            tier,
            record: Record::new(size, runtime.context.cycles()),
            misses: Misses::default(),
            assumptions: Assumptions::default(),
            hints: 0,
            code: None,
            is_pending: true,
            entries_owned: 0,
            age: self.made,
        });
        id
    }

    /// Drops the oldest regions that have been compiled, and says whether there were any. What is still hot soon returns.
    fn evict(&mut self, runtime: &mut Runtime) -> bool {
        let regions = self.regions.iter().zip(0..).filter_map(|(region, id)| Some((region.as_ref()?, id)));
        let mut ages: Vec<_> =
            regions.filter(|(region, _)| !region.is_pending).map(|(region, id)| (region.age, id)).collect();
        ages.sort_unstable();
        for &(_, id) in &ages[..ages.len().div_ceil(EVICTED_SHARE)] {
            self.remove(id, runtime);
        }
        !ages.is_empty()
    }

    /// Puts code where it can run, and tells the observer.
    fn load(&mut self, plan: &Plan, output: &Output, runtime: &mut Runtime) -> Result<Option<Code>, Failure> {
        if self.arena.is_none() {
            self.arena = Some(start_arena(self.capacity, runtime)?);
        }
        while self.arena.as_ref().is_some_and(|(arena, _)| arena.is_full(output.bytes.len())) && self.evict(runtime) {}
        let Some((arena, _)) = &mut self.arena else { return Ok(None) };
        let code = arena.install(&output.bytes)?;
        if let (Some(observer), Some(code)) = (&self.observer, &code) {
            let root = plan.blocks[0].site;
            (observer.callback)(&CompiledRegion {
                address: root.pc.plus(plan.origin).address(root.base),
                code: arena.bytes(code),
                ir: output.ir.as_deref(),
                assembly: output.listing.as_deref(),
            });
        }
        Ok(code)
    }

    /// Says whether the region has code.
    pub fn install(&mut self, compiled: Compiled, runtime: &mut Runtime) -> Result<bool, Failure> {
        let Compiled { plan, output, .. } = compiled;
        let id = plan.id;
        let code = match &output {
            Some(output) if self.get(id).is_some() => self.load(&plan, output, runtime)?,
            _ => None,
        };
        let Some(region) = self.get_mut(id) else {
            self.unused.push(id);
            return Ok(false);
        };
        let tier = region.tier;
        region.is_pending = false;
        let (Some(code), Some(output)) = (code, output) else {
            if tier == Tier::Baseline {
                self.remove(id, runtime);
            }
            return Ok(false);
        };
        let address = code.address();
        region.code = Some(code);
        region.assumptions = output.assumptions;
        region.hints = plan.hints.iter().copied().map(u32::from).sum();
        self.entries.resize(self.entries.len().max(runtime.cache.blocks.len()), Entries::default());
        for entry in &output.entries {
            let first = &plan.blocks[entry.block];
            #[cfg(baseline)]
            if let Some(body) = entry.body {
                self.chains.add(first.member.id, address, body);
                self.entries[first.member.id as usize].baseline = Some((id, address + entry.offset));
                self.update_ways_in(first.member.id, runtime);
                continue;
            }
            // The entry of a guarded block serves all of its forms.
            for form in plan.blocks.iter().filter(|block| block.site == first.site) {
                self.take_entry(form.member.id, id, address + entry.offset, runtime);
            }
        }
        if tier != Tier::Baseline {
            let recompilations = runtime.cache.blocks[plan.blocks[0].member.id as usize].history.recompilations;
            runtime.set_countdown(id, tiering::countdown(recompilations));
        }
        if tier == Tier::Optimised {
            self.remove_covered(id, runtime);
        }
        Ok(true)
    }

    /// Makes a lowered region's entry the way in at a block. A region that is left with none is dropped.
    fn take_entry(&mut self, block: BlockId, id: RegionId, address: u64, runtime: &mut Runtime) {
        let old = self.entries[block as usize].lowered.replace((id, address));
        self.update_ways_in(block, runtime);
        if let Some(region) = self.get_mut(id) {
            region.entries_owned += 1;
        }
        let Some((old, region)) = old.and_then(|(old, _)| Some((old, self.get_mut(old)?))) else { return };
        region.entries_owned -= 1;
        if region.entries_owned == 0 {
            self.remove(old, runtime);
        }
    }

    /// Must follow any change to a block's entries.
    fn update_ways_in(&mut self, id: BlockId, runtime: &mut Runtime) {
        let (Entries { baseline, lowered }, block) = (self.entries(id), &mut runtime.cache.blocks[id as usize]);
        let best = lowered.or(baseline).map_or(0, |(_, address)| address);
        if std::mem::replace(&mut block.history.entry, best) != 0 {
            runtime.context.tables.links.remove(block.site.pc, block.site.base, block.site.physical);
        }
        block.history.next_visit = 0;
        #[cfg(baseline)]
        if let Some((arena, _)) = &mut self.arena {
            self.chains.unchain(arena, id);
            self.chains.divert(arena, id, lowered.map(|(_, address)| address));
        }
    }

    /// Drops the quick regions that have no block outside this one. Their other entries would keep loops in them.
    fn remove_covered(&mut self, id: RegionId, runtime: &mut Runtime) {
        let regions_of = |block: &BlockId| &runtime.cache.blocks[*block as usize].history.regions;
        let is_covered = |region: &Region| {
            region.tier == Tier::Quick && region.blocks.iter().all(|block| regions_of(block).contains(&id))
        };
        let mut others: FxHashSet<_> =
            self.get(id).iter().flat_map(|region| &region.blocks).flat_map(regions_of).copied().collect();
        others.retain(|&other| self.get(other).is_some_and(is_covered));
        for other in others {
            self.remove(other, runtime);
        }
    }

    pub fn remove(&mut self, id: RegionId, runtime: &mut Runtime) {
        let Some(region) = self.regions[id as usize].take() else { return };
        let is_own = |entry: &mut (RegionId, u64)| entry.0 == id;
        for block in region.blocks {
            runtime.cache.blocks[block as usize].history.regions.retain(|&other| other != id);
            let Some(entries) = self.entries.get_mut(block as usize) else { continue };
            let was_baseline = entries.baseline.take_if(is_own).is_some();
            if was_baseline || entries.lowered.take_if(is_own).is_some() {
                #[cfg(baseline)]
                if was_baseline {
                    self.chains.remove(block);
                }
                self.update_ways_in(block, runtime);
            }
        }
        if !region.is_pending {
            self.unused.push(id);
        }
        if let (Some(code), Some((arena, _))) = (region.code, &mut self.arena) {
            arena.free(code);
        }
    }
}

#[cfg(baseline)]
impl Regions {
    /// Chains one of a block's two jumps to the code at its target, if there is any.
    pub fn chain(&mut self, from: BlockId, way: usize, to: BlockId, runtime: &Runtime) {
        let Block { site, history, .. } = &runtime.cache.blocks[to as usize];
        if history.entry == 0 {
            return;
        }
        let assumptions = |block| Some(&self.get(self.baseline_of(block)?)?.assumptions);
        let is_implied = assumptions(from).zip(assumptions(to)).is_some_and(|(own, other)| own.imply(other));
        let needs_no_check = is_implied && self.entries(to).lowered.is_none();
        if let Some((arena, _)) = &mut self.arena {
            self.chains.chain(
                arena,
                from,
                way,
                &Destination { block: to, site: *site, entry: history.entry, needs_no_check },
            );
        }
    }

    /// Makes the jumps that lead to a block look for their targets again.
    pub fn unchain(&mut self, block: BlockId) {
        if let Some((arena, _)) = &mut self.arena {
            self.chains.unchain(arena, block);
        }
    }
}

#[cfg(baseline)]
fn start_arena(capacity: usize, runtime: &mut Runtime) -> Result<(Arena, Thunks), Failure> {
    let mut arena = Arena::new(capacity)?;
    let thunks = arena.install_thunks()?;
    runtime.set_thunks(thunks);
    Ok((arena, thunks))
}

#[cfg(not(baseline))]
fn start_arena(capacity: usize, _: &mut Runtime) -> Result<(Arena, Thunks), Failure> {
    Ok((Arena::new(capacity)?, Thunks))
}
