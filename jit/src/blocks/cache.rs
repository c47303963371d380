//! The blocks that exist, by the paragraph of RAM that each starts in.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    block::{Block, BlockId, Guard, Site, Step, bytes_at},
    build::{Builder, MAX_BYTES},
};
use crate::{
    Memory, Seg,
    context::Context,
    decode::{Decoder, Insn, MAX_LENGTH, RecentInstructions},
    memory::{IN_PAGE, PAGE_SIZE},
};

/// Compiled code names a block and one of its instructions in so few bits.
pub(crate) const MAX_BLOCKS: usize = 1 << 20;
/// The share of the blocks that is evicted when there are too many.
const EVICTED_SHARE: usize = 8;
/// What the allocator and the compiled code's records take for a block, beside its own size.
const BLOCK_OVERHEAD: usize = 96;
/// The most blocks at one physical address. They differ in their site, or in the bytes that they are guarded by.
const MAX_VARIANTS: usize = 256;
const MAX_GUARDED: usize = 8;
/// Where the guarded forms of one instruction are too many, a program is generating code in an area of this size.
const AREA: u32 = 256;
/// Generated code must last for so many cycles to be worth decoding as if it would stay.
const SHORTEST_LIFE: u64 = 256;
const PARAGRAPH: u32 = 16;
/// So many instructions of a dropped block are compared with what has taken their place.
const REVIEWED: usize = 8;
/// So far around code that has been replaced, nothing is taken to have been patched.
const REPLACED_MARGIN: usize = 64;

pub(crate) struct Cache {
    builder: Builder,
    /// For instructions that run outside any block.
    pub recent: RecentInstructions,
    /// The first block in each paragraph.
    heads: Box<[BlockId]>,
    /// By physical page, the blocks that end in it and start far away.
    scattered: FxHashMap<u32, Vec<BlockId>>,
    pub blocks: Vec<Block>,
    unused: Vec<BlockId>,
    steps: usize,
    /// The bytes of the host's memory that the blocks may take.
    capacity: usize,
    /// The block that will be evicted next.
    hand: usize,
    /// The blocks that have been overwritten since the last one was decoded.
    overwritten: Vec<Block>,
    /// The areas in which code is generated, each with the count of cycles at which that was last seen.
    generated: FxHashMap<u32, u64>,
}

impl Cache {
    pub fn new(decoder: Decoder, prepare: fn(Insn) -> Step, memory: &Memory, capacity: usize) -> Self {
        Self {
            recent: RecentInstructions::new(decoder.clone()),
            builder: Builder { decoder, prepare, breakpoints: Vec::new() },
            heads: vec![0; (memory.size() / PARAGRAPH) as usize].into(),
            scattered: FxHashMap::default(),
            blocks: vec![Block::default()],
            unused: Vec::new(),
            steps: 0,
            capacity,
            hand: 0,
            overwritten: Vec::new(),
            generated: FxHashMap::default(),
        }
    }

    /// An empty cache like this one, for another memory.
    pub fn renewed(&self, memory: &Memory) -> Self {
        let mut cache = Self::new(self.decoder().clone(), self.builder.prepare, memory, self.capacity);
        cache.builder.breakpoints = self.breakpoints().to_vec();
        cache
    }

    pub fn decoder(&self) -> &Decoder {
        &self.builder.decoder
    }

    pub fn breakpoints(&self) -> &[u32] {
        &self.builder.breakpoints
    }

    /// The cache must be empty.
    pub fn set_breakpoints(&mut self, addresses: &[u32]) {
        self.builder.breakpoints = addresses.to_vec();
    }

    /// The block that describes what is at CS:EIP now.
    #[cfg(feature = "native")]
    pub fn find(&self, context: &mut Context) -> Option<BlockId> {
        let site = Site::here(context)?;
        self.find_at(site, context)
    }

    #[inline(never)]
    fn find_at(&self, site: Site, context: &mut Context) -> Option<BlockId> {
        let (limit, origin) = (context.cpu.code_limit(), site.pc.mode().origin(context.cpu.eip));
        self.variants(site).find(|&id| {
            let block = &self.blocks[id as usize];
            let bytes = u128::from_le_bytes(bytes_at(&context.memory, site.physical));
            let passes_guard = block.guard.as_deref().is_none_or(|guard: &Guard| bytes & guard.mask == guard.bytes);
            passes_guard && block.reach <= limit && block.has_its_tail(context, origin)
        })
    }

    /// As [`find`](Self::find), but quicker if the block has followed `previous` before.
    #[inline(always)]
    pub fn find_after(&mut self, previous: BlockId, context: &mut Context) -> Option<BlockId> {
        let site = Site::here(context)?;
        let before = &self.blocks[previous as usize];
        let way = usize::from(site.pc.eip() == before.end);
        let guess = before.followers[way];
        let block = &self.blocks[guess as usize];
        if (block.site == site) & block.is_plain & (block.reach <= context.cpu.segment(Seg::Cs).limit) {
            return Some(guess);
        }
        let id = self.find_at(site, context)?;
        self.blocks[previous as usize].followers[way] = id;
        Some(id)
    }

    fn in_paragraph(&self, paragraph: u32) -> impl Iterator<Item = BlockId> {
        let head = self.heads.get(paragraph as usize).copied();
        std::iter::successors(head, |&id| Some(self.blocks[id as usize].sibling)).take_while(|&id| id != 0)
    }

    /// The blocks that start at a site.
    pub fn variants(&self, site: Site) -> impl Iterator<Item = BlockId> {
        self.in_paragraph(site.physical / PARAGRAPH).filter(move |&id| self.blocks[id as usize].site == site)
    }

    /// The blocks that a physical address lies in.
    pub fn covering(&self, physical: u32) -> impl Iterator<Item = BlockId> {
        let near = (physical.saturating_sub(MAX_BYTES) / PARAGRAPH..=physical / PARAGRAPH).rev();
        let far = self.scattered.get(&(physical & !IN_PAGE)).into_iter().flatten().copied();
        let candidates = near.flat_map(|paragraph| self.in_paragraph(paragraph)).chain(far);
        candidates.filter(move |&id| self.blocks[id as usize].holds(physical as usize))
    }

    /// The blocks that start in some whole pages, or end there and start far away. One may come twice.
    pub fn within(&self, pages: Range<u32>) -> impl Iterator<Item = BlockId> {
        let near = (pages.start / PARAGRAPH..pages.end / PARAGRAPH).flat_map(|paragraph| self.in_paragraph(paragraph));
        near.chain(pages.step_by(PAGE_SIZE as usize).filter_map(|page| self.scattered.get(&page)).flatten().copied())
    }

    pub fn all(&self) -> impl Iterator<Item = BlockId> {
        (0..).zip(&self.blocks).filter(|(_, block)| !block.steps.is_empty()).map(|(id, _)| id)
    }

    pub fn is_full(&self) -> bool {
        let blocks = self.blocks.len() - self.unused.len();
        let bytes = blocks * (size_of::<Block>() + BLOCK_OVERHEAD) + self.steps * size_of::<Step>();
        // An empty cache has room for one block, however small it is.
        blocks >= MAX_BLOCKS || bytes > self.capacity && self.steps > 0
    }

    /// The blocks to evict from a full cache. The places are taken in turn, so these have been there longest.
    pub fn oldest(&mut self) -> Vec<BlockId> {
        let (places, first) = (self.blocks.len(), self.hand);
        let count = places.div_ceil(EVICTED_SHARE);
        self.hand = (first + count) % places;
        let places = (first..first + count).map(|place| place % places);
        places.filter(|&place| !self.blocks[place].steps.is_empty()).map(|place| place as BlockId).collect()
    }

    /// The blocks that must go before there can be another at a site. If it has had too many forms, that is every guarded
    /// block around it. Otherwise it may be the oldest of too many that were found from elsewhere.
    pub fn crowding(&mut self, site: Site, context: &mut Context) -> Vec<BlockId> {
        let is_guarded = |&id: &BlockId| self.blocks[id as usize].guard.is_some();
        if self.variants(site).filter(is_guarded).count() >= MAX_GUARDED {
            let start = site.physical / AREA * AREA;
            let paragraphs = start / PARAGRAPH..(start + AREA) / PARAGRAPH;
            let guarded = paragraphs.flat_map(|paragraph| self.in_paragraph(paragraph)).filter(is_guarded).collect();
            context.memory.forget_churn(start as usize..start as usize + AREA as usize + MAX_LENGTH);
            self.generated.insert(site.physical / AREA, context.cycles());
            return guarded;
        }
        let here = || {
            self.in_paragraph(site.physical / PARAGRAPH)
                .filter(|&id| self.blocks[id as usize].site.physical == site.physical)
        };
        here().nth(MAX_VARIANTS - 1).and_then(|_| here().last()).into_iter().collect()
    }

    /// Decodes a block, unless the instruction at `site` must be fetched each time.
    pub fn insert(&mut self, site: Site, context: &mut Context) -> Option<BlockId> {
        self.review_overwritten(context);
        let mut block = self.builder.build(site, context)?;
        block.counted().for_each(|span| context.memory.mark_code(span));
        self.steps += block.steps.len();
        let id = self.unused.pop().unwrap_or_else(|| {
            self.blocks.push(Block::default());
            self.blocks.len() as BlockId - 1
        });
        if let Some([_, tail]) = block.scattered() {
            self.scattered.entry(tail.start as u32).or_default().push(id);
        }
        block.sibling = std::mem::replace(&mut self.heads[(site.physical / PARAGRAPH) as usize], id);
        self.blocks[id as usize] = block;
        Some(id)
    }

    /// Tells patches from overlays and generated code, whose bytes must not come to be compared each time.
    fn review_overwritten(&mut self, context: &mut Context) {
        for block in self.overwritten.drain(..) {
            let outline = |insn: &Insn| (insn.op, insn.length, insn.dst.register, insn.src.register);
            let differs = |old: &&Step| {
                let (pc, physical) = (block.site.pc.near(old.insn.ip()), old.insn.physical);
                let new = self.builder.decoder.decode(&bytes_at(&context.memory, physical), pc, physical);
                outline(&new) != outline(&old.insn)
            };
            let changed = block.steps.iter().take(REVIEWED).filter(differs).count();
            let is_replaced = changed >= 3 && 2 * changed > block.steps.len().min(REVIEWED);
            // Blocks that one generation has overwritten are reviewed at the same moment.
            let (area, now) = (block.site.physical / AREA, context.cycles());
            let life = self.generated.remove(&area).map(|last| now.wrapping_sub(last));
            let is_generated = life.is_some_and(|life| life == 0 || life >= SHORTEST_LIFE);
            if is_generated {
                self.generated.insert(area, now);
            }
            if is_replaced || is_generated {
                let span = block.span();
                context.memory.forget_churn(span.start.saturating_sub(REPLACED_MARGIN)..span.end + REPLACED_MARGIN);
                for step in &block.steps {
                    context.forget_hints(step.insn.physical);
                }
            }
        }
    }

    pub fn remove(&mut self, id: BlockId, context: &mut Context, is_overwritten: bool) {
        let paragraph = self.blocks[id as usize].site.physical / PARAGRAPH;
        let before = self.in_paragraph(paragraph).take_while(|&other| other != id).last();
        let block = std::mem::take(&mut self.blocks[id as usize]);
        *before.map_or(&mut self.heads[paragraph as usize], |before| &mut self.blocks[before as usize].sibling) =
            block.sibling;
        if let Some([_, tail]) = block.scattered() {
            self.scattered.entry(tail.start as u32).or_default().retain(|&other| other != id);
        }
        block.counted().for_each(|span| context.memory.unmark_code(span));
        self.steps -= block.steps.len();
        self.unused.push(id);
        if is_overwritten {
            self.overwritten.push(block);
        }
    }
}
