//! The regions that exist, and the table of links that leads into them.
//!
//! A link always leads to live code: a region's links are cleared before its code is freed, and that happens only
//! between runs of compiled code.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{compiler::Compiled, runtime::Link};
use crate::{
    SegOff,
    cache::{Block, BlockId, Cache},
    memory::CODE_SPACE,
};

/// With more host code than this, all of it is dropped, and what is still hot is compiled again.
const MAX_CODE_BYTES: usize = 24 << 20;
/// How often a link is taken before the code around it is first looked at again.
const FIRST_COUNTDOWN: i32 = 100_000;
/// A quick region is optimised once so many runs have ended in it, and one more for so many of its instructions.
const LEAST_SAMPLES: usize = 3;
const INSTRUCTIONS_A_SAMPLE: usize = 12;

pub(super) type RegionId = u32;

struct Region {
    blocks: Vec<BlockId>,
    /// `None` while it is being compiled.
    compiled: Option<Compiled>,
    /// How many links still lead to it.
    links: usize,
    samples: usize,
    /// How often it has outlived a region that was meant to replace it.
    reforms: u8,
}

pub(super) struct Regions {
    /// A link for each linear address, as plain numbers so that untouched pages cost nothing.
    table: Box<[u128]>,
    owners: FxHashMap<u32, RegionId>,
    regions: FxHashMap<RegionId, Region>,
    last_id: RegionId,
    code_bytes: usize,
}

const _: () = assert!(size_of::<Link>() <= size_of::<u128>() && align_of::<Link>() <= align_of::<u128>());

impl Regions {
    pub fn new() -> Self {
        let table = vec![0; CODE_SPACE].into();
        Self { table, owners: FxHashMap::default(), regions: FxHashMap::default(), last_id: 0, code_bytes: 0 }
    }

    pub fn table_address(&mut self) -> usize {
        self.table.as_mut_ptr().expose_provenance()
    }

    #[inline(always)]
    fn slot(&mut self, linear: u32) -> &mut Link {
        // SAFETY: a link fits in an element, by the assertion above, and any bits are a valid link.
        unsafe { &mut *std::ptr::from_mut(&mut self.table[linear as usize]).cast() }
    }

    #[inline(always)]
    pub fn link(&mut self, at: SegOff) -> Option<&mut Link> {
        Some(self.slot(at.linear())).filter(|link| u32::from(link.tag) == u32::from(at.segment) + 1)
    }

    /// Whether there is a way into compiled code at a block, or may soon be.
    pub fn serves(&self, block: &Block) -> bool {
        let regions = &block.history.regions;
        !regions.is_empty() && (self.table[block.start.linear() as usize] != 0 || self.is_pending(regions))
    }

    /// Notes that a run has ended in a region, and says whether it is now worth optimising.
    pub fn sample(&mut self, id: RegionId) -> bool {
        let Some(Region { compiled: Some(Compiled { plan, .. }), samples, reforms, .. }) = self.regions.get_mut(&id)
        else {
            return false;
        };
        *samples = samples.saturating_add(1);
        let size: usize = plan.blocks.iter().map(|block| block.insns.len()).sum();
        !plan.is_optimised && *samples >= (LEAST_SAMPLES + size / INSTRUCTIONS_A_SAMPLE) << *reforms
    }

    pub fn is_optimised(&self, id: RegionId) -> bool {
        self.regions
            .get(&id)
            .and_then(|region| region.compiled.as_ref())
            .is_some_and(|compiled| compiled.plan.is_optimised)
    }

    /// Makes a region wait twice as long before it is next worth optimising.
    pub fn postpone(&mut self, id: RegionId) {
        self.regions
            .entry(id)
            .and_modify(|region| (region.samples, region.reforms) = (0, (region.reforms + 1).min(16)));
    }

    pub fn is_pending(&self, regions: &[RegionId]) -> bool {
        regions.iter().any(|id| self.regions.get(id).is_some_and(|region| region.compiled.is_none()))
    }

    /// The blocks of a region, or none if it is gone.
    pub fn blocks(&self, id: RegionId) -> &[BlockId] {
        self.regions.get(&id).map_or(&[], |region| &region.blocks)
    }

    fn owner(&self, at: SegOff) -> Option<RegionId> {
        self.owners.get(&at.linear()).copied()
    }

    /// Starts a region. If one of its blocks is dropped before its code comes, the code is thrown away.
    pub fn reserve(&mut self, blocks: &[BlockId], cache: &mut Cache) -> RegionId {
        if self.code_bytes > MAX_CODE_BYTES {
            self.regions.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.remove(id, cache));
        }
        self.last_id = self.last_id.wrapping_add(1);
        blocks.iter().for_each(|&block| cache.blocks[block as usize].history.regions.push(self.last_id));
        self.regions
            .insert(self.last_id, Region { blocks: blocks.to_vec(), compiled: None, links: 0, samples: 0, reforms: 0 });
        self.last_id
    }

    pub fn install(&mut self, compiled: Compiled, cache: &mut Cache) {
        let id = compiled.plan.id;
        let Some(region) = self.regions.get_mut(&id) else { return };
        let (code, entries) = (compiled.code.address, compiled.entries.clone());
        self.code_bytes += compiled.code.footprint();
        (region.links, region.compiled) = (entries.len(), Some(compiled));
        for (entry, at) in (0..).zip(entries) {
            let mut reforms = 0;
            for block in cache.variants(at.linear() as usize).collect::<Vec<_>>() {
                let history = &mut cache.blocks[block as usize].history;
                (history.next_visit, reforms) = (0, reforms.max(history.reforms));
            }
            *self.slot(at.linear()) = Link { code, tag: at.segment + 1, entry, countdown: countdown(reforms) };
            if let Some(old) = self.owners.insert(at.linear(), id)
                && let Some(region) = self.regions.get_mut(&old)
            {
                region.links -= 1;
                if region.links == 0 {
                    self.remove(old, cache);
                }
            }
        }
        if self.is_optimised(id) {
            self.remove_covered(id, cache);
        }
    }

    /// Drops the quick regions that have no block outside this one. Their other entries would keep loops in them.
    fn remove_covered(&mut self, id: RegionId, cache: &mut Cache) {
        let regions_of = |block: &BlockId| &cache.blocks[*block as usize].history.regions;
        let mut others: FxHashSet<_> = self.blocks(id).iter().flat_map(regions_of).copied().collect();
        others.retain(|&other| {
            !self.is_optimised(other) && self.blocks(other).iter().all(|block| regions_of(block).contains(&id))
        });
        others.into_iter().for_each(|other| self.remove(other, cache));
    }

    pub fn remove(&mut self, id: RegionId, cache: &mut Cache) {
        let Some(region) = self.regions.remove(&id) else { return };
        for block in region.blocks {
            cache.blocks[block as usize].history.regions.retain(|&other| other != id);
        }
        let Some(compiled) = region.compiled else { return };
        self.code_bytes -= compiled.code.footprint();
        for &at in &compiled.entries {
            if self.owner(at) == Some(id) {
                self.owners.remove(&at.linear());
                self.table[at.linear() as usize] = 0;
            }
        }
    }
}

/// Each look at a link's surroundings that leaves it hot makes the next one wait four times as long.
pub(super) fn countdown(reforms: u8) -> i32 {
    FIRST_COUNTDOWN << (2 * reforms.min(7))
}
