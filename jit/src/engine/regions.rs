//! The regions that exist, and the links that lead into them.
//!
//! A link always leads to live code: a region's links are cleared before its code is freed, and that happens only
//! between runs of compiled code. A link is made only once all of its region's pages have been found where the region
//! expects them, and all links are cleared whenever that may have changed. So code outlives its address space.

use rustc_hash::{FxHashMap, FxHashSet};

use super::compiler::Compiled;
use crate::{
    backend::{Code, Entry, Output},
    blocks::{Block, BlockId, Cache, RegionId, Site},
    context::Context,
    lower::{Link, Plan, Runtime, Thunks},
    memory::IN_PAGE,
    tiering::{self, Record},
};

/// With more host code than this, all of it is dropped, and what is still hot is compiled again.
const MAX_CODE_BYTES: usize = 48 << 20;

pub(super) struct Region {
    pub blocks: Vec<BlockId>,
    pub record: Record,
    /// Whether it is the baseline back end's, in which every block is an entry.
    pub is_baseline: bool,
    /// `None` while it is being compiled, or if it cannot be.
    installed: Option<Installed>,
    is_pending: bool,
    /// How many of its entries no later region has taken over.
    entries_owned: usize,
    /// The linear and physical address of each page that its code is in, and the epoch in which they last matched.
    pages: Vec<(u32, u32)>,
    epoch: u32,
}

struct Installed {
    plan: Plan,
    code: Code,
    entries: Vec<Entry>,
}

impl Region {
    pub fn plan(&self) -> Option<&Plan> {
        self.installed.as_ref().map(|installed| &installed.plan)
    }

    pub fn is_optimised(&self) -> bool {
        self.plan().is_some_and(|plan| plan.is_optimised)
    }

    /// Whether its code is what the guest would find at its addresses.
    fn is_mapped(&mut self, context: &mut Context, site: Site) -> bool {
        let epoch = context.tlb.epoch;
        let is_there = |&(linear, physical): &(u32, u32)| context.peek_code(linear, site.pc.mode()) == Some(physical);
        let is_mapped = self.epoch == epoch || self.pages.iter().all(is_there);
        self.epoch = if is_mapped { epoch } else { self.epoch };
        is_mapped
    }
}

#[derive(Default)]
pub(super) struct Regions {
    /// By id. An id is not used again while a plan that has it is being compiled.
    regions: Vec<Option<Region>>,
    unused: Vec<RegionId>,
    /// The region and the entry for each place that has one.
    owners: FxHashMap<Site, (RegionId, u16)>,
    /// The linear addresses that have been given links in this epoch of the TLB.
    linked: FxHashSet<u32>,
    epoch: u32,
    code_bytes: usize,
}

impl Regions {
    pub fn get(&self, id: RegionId) -> Option<&Region> {
        self.regions.get(id as usize)?.as_ref()
    }

    pub fn get_mut(&mut self, id: RegionId) -> Option<&mut Region> {
        self.regions.get_mut(id as usize)?.as_mut()
    }

    /// Whether there is a way into compiled code at a block, or may soon be, or it has been found that there cannot.
    pub fn serves(&self, block: &Block) -> bool {
        let is_without_code = |&id: &RegionId| self.get(id).is_some_and(|region| region.installed.is_none());
        let regions = &block.history.regions;
        !regions.is_empty() && (self.owners.contains_key(&block.site) || regions.iter().any(is_without_code))
    }

    pub fn is_pending(&self, block: &Block) -> bool {
        block.history.regions.iter().any(|&id| self.get(id).is_some_and(|region| region.is_pending))
    }

    /// Clears the links if the TLB has begun a new epoch.
    #[inline]
    pub fn follow_epoch(&mut self, runtime: &mut Runtime) {
        if std::mem::replace(&mut self.epoch, runtime.context.tlb.epoch) != self.epoch {
            self.unlink_all(runtime);
        }
    }

    pub fn unlink_all(&mut self, runtime: &mut Runtime) {
        self.linked.drain().for_each(|linear| runtime.links.slot(linear).pc = Default::default());
    }

    /// Whether any region but the baseline back end's holds a block.
    pub fn has_lowered(&self, block: &Block) -> bool {
        block.history.regions.iter().any(|&id| self.get(id).is_some_and(|region| !region.is_baseline))
    }

    pub fn clear(&mut self, cache: &mut Cache, runtime: &mut Runtime) {
        (0..self.regions.len()).for_each(|id| self.remove(id as RegionId, cache, runtime));
    }

    /// Makes the link for a block that is about to run, if a region starts there and is fit to.
    pub fn link(&mut self, id: BlockId, cache: &mut Cache, runtime: &mut Runtime) {
        let (site, recompilations) = (cache.blocks[id as usize].site, cache.blocks[id as usize].history.recompilations);
        let Some(&(owner, entry)) = self.owners.get(&site) else { return };
        let Some(region) = self.get_mut(owner) else { return };
        if !region.is_mapped(&mut runtime.context, site) {
            return self.miss(owner, cache, runtime);
        }
        let Some(Installed { code, entries, .. }) = &region.installed else { return };
        let (code, pinned_code) = match entries[usize::from(entry)].pinned_code {
            Some(pinned_code) => (runtime.thunks.0[Thunks::PIN], pinned_code),
            None => (code.address(), runtime.thunks.0[Thunks::UNPIN]),
        };
        let link = runtime.links.slot(site.linear());
        let is_same = (link.code, link.entry) == (code, entry);
        let countdown = if is_same { link.countdown } else { tiering::countdown(recompilations) };
        *link = Link { pc: site.pc, code, pinned_code, countdown, entry, region: owner };
        self.linked.insert(site.linear());
    }

    /// Notes that a region has met what it was not compiled for, and drops it if that is a habit.
    pub fn miss(&mut self, id: RegionId, cache: &mut Cache, runtime: &mut Runtime) {
        if self.get_mut(id).is_some_and(|region| region.record.miss()) {
            self.remove(id, cache, runtime);
        }
    }

    /// Starts a region. If one of its blocks is dropped before its code comes, the code is thrown away.
    pub fn reserve(
        &mut self,
        blocks: &[BlockId],
        is_baseline: bool,
        cache: &mut Cache,
        runtime: &mut Runtime,
    ) -> RegionId {
        if self.code_bytes > MAX_CODE_BYTES || self.unused.is_empty() && self.regions.len() >= RegionId::MAX.into() {
            self.clear(cache, runtime);
        }
        let id = self.unused.pop().unwrap_or_else(|| {
            self.regions.push(None);
            self.regions.len() as RegionId - 1
        });
        let (mut pages, mut size) = (Vec::new(), 0);
        for &block in blocks {
            let Block { site, tail, history, steps, .. } = &mut cache.blocks[block as usize];
            history.regions.push(id);
            size += steps.len();
            pages.push((site.linear() & !IN_PAGE, site.physical & !IN_PAGE));
            pages.extend(tail.map(|tail| (site.next_page(), tail)));
        }
        pages.sort_unstable();
        pages.dedup();
        let (record, epoch) = (Record::new(size, runtime.context.cycles()), runtime.context.tlb.epoch.wrapping_sub(1));
        self.regions[id as usize] = Some(Region {
            blocks: blocks.to_vec(),
            record,
            is_baseline,
            installed: None,
            is_pending: true,
            entries_owned: 0,
            pages,
            epoch,
        });
        id
    }

    pub fn install(&mut self, compiled: Compiled, cache: &mut Cache, runtime: &mut Runtime) {
        let Compiled { plan, output, .. } = compiled;
        let (id, is_optimised) = (plan.id, plan.is_optimised);
        let Some(region) = self.get_mut(id) else { return self.unused.push(id) };
        region.is_pending = false;
        let Some(Output { code, entries, .. }) = output else { return };
        let (footprint, is_baseline) = (code.footprint(), region.is_baseline);
        runtime.set_instructions(id, plan.insns.clone());
        (region.entries_owned, region.installed) =
            (entries.len(), Some(Installed { plan, code, entries: entries.clone() }));
        if is_baseline {
            region.blocks.iter().for_each(|&block| cache.blocks[block as usize].history.next_visit = 0);
        }
        self.code_bytes += footprint;
        for (entry, Entry { site, .. }) in (0..).zip(entries) {
            let mut passers = Vec::new();
            for block in if is_baseline { Vec::new() } else { cache.variants(site).collect() } {
                let history = &mut cache.blocks[block as usize].history;
                history.next_visit = 0;
                passers.extend(
                    history.regions.iter().filter(|&&other| self.get(other).is_some_and(|other| other.is_baseline)),
                );
            }
            // Their own jumps would pass this entry by.
            passers.into_iter().for_each(|other| self.remove(other, cache, runtime));
            let Some((old, _)) = self.owners.insert(site, (id, entry)) else { continue };
            Self::unlink(site, old, runtime);
            if let Some(region) = self.get_mut(old) {
                region.entries_owned -= 1;
                if region.entries_owned == 0 {
                    self.remove(old, cache, runtime);
                }
            }
        }
        if is_optimised {
            self.remove_covered(id, cache, runtime);
        }
    }

    fn unlink(site: Site, id: RegionId, runtime: &mut Runtime) {
        let link = runtime.links.slot(site.linear());
        if link.region == id {
            *link = Link::default();
        }
    }

    /// Drops the quick regions that have no block outside this one. Their other entries would keep loops in them.
    fn remove_covered(&mut self, id: RegionId, cache: &mut Cache, runtime: &mut Runtime) {
        let regions_of = |block: &BlockId| &cache.blocks[*block as usize].history.regions;
        let is_covered = |region: &Region| {
            !region.is_optimised() && region.blocks.iter().all(|block| regions_of(block).contains(&id))
        };
        let mut others: FxHashSet<_> =
            self.get(id).iter().flat_map(|region| &region.blocks).flat_map(regions_of).copied().collect();
        others.retain(|&other| self.get(other).is_some_and(is_covered));
        others.into_iter().for_each(|other| self.remove(other, cache, runtime));
    }

    pub fn remove(&mut self, id: RegionId, cache: &mut Cache, runtime: &mut Runtime) {
        let Some(region) = self.regions[id as usize].take() else { return };
        for block in region.blocks {
            cache.blocks[block as usize].history.regions.retain(|&other| other != id);
        }
        self.unused.extend((!region.is_pending).then_some(id));
        let Some(Installed { code, entries, .. }) = region.installed else { return };
        self.code_bytes -= code.footprint();
        runtime.set_instructions(id, Default::default());
        for Entry { site, .. } in entries {
            if self.owners.get(&site).is_some_and(|&(owner, _)| owner == id) {
                self.owners.remove(&site);
                Self::unlink(site, id, runtime);
            }
        }
    }
}
