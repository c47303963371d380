//! The blocks that exist, by the paragraph of RAM that each starts in.

use rustc_hash::FxHashMap;

use super::{
    block::{Block, BlockId, Guard, Site, Step, bytes_at},
    build::{Builder, MAX_BYTES},
};
use crate::{
    Memory, Seg,
    context::Context,
    decode::{Decoder, Insn},
    memory::IN_PAGE,
};

/// With more blocks, or more instructions in them, all are dropped.
const MAX_BLOCKS: usize = 1 << 17;
const MAX_STEPS: usize = 1 << 19;
/// The most blocks at one physical address. They differ in their site, or in the bytes that they are guarded by.
const MAX_VARIANTS: usize = 24;
const MAX_GUARDED: usize = 8;
const PARAGRAPH: u32 = 16;
/// So many instructions of a dropped block are compared with what has taken their place.
const REVIEWED: usize = 8;
/// So far around code that has been replaced, nothing is taken to have been patched.
const REPLACED_MARGIN: usize = 64;

pub(crate) struct Cache {
    builder: Builder,
    /// The first block in each paragraph.
    heads: Box<[BlockId]>,
    /// By physical page, the blocks that end in it and start far away.
    scattered: FxHashMap<u32, Vec<BlockId>>,
    pub blocks: Vec<Block>,
    unused: Vec<BlockId>,
    steps: usize,
    /// The blocks that have been overwritten since the last one was decoded.
    overwritten: Vec<Block>,
}

impl Cache {
    pub fn new(decoder: Decoder, prepare: fn(Insn) -> Step, memory: &Memory) -> Self {
        Self {
            builder: Builder { decoder, prepare, breakpoints: Vec::new() },
            heads: vec![0; (memory.size() / PARAGRAPH) as usize].into(),
            scattered: FxHashMap::default(),
            blocks: vec![Block::default()],
            unused: Vec::new(),
            steps: 0,
            overwritten: Vec::new(),
        }
    }

    /// An empty cache like this one, for another memory.
    pub fn renewed(&self, memory: &Memory) -> Self {
        let mut cache = Self::new(self.decoder().clone(), self.builder.prepare, memory);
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
    #[inline(never)]
    pub fn find(&mut self, context: &mut Context) -> Option<BlockId> {
        let site = Site::find(context, context.cpu.location(), context.cpu.segment(Seg::Cs).base)?;
        let limit = context.cpu.code_limit();
        let id =
            self.variants(site).find(|&id| self.is_current(id, context) && self.blocks[id as usize].reach <= limit)?;
        let block = &mut self.blocks[id as usize];
        block.epoch = Some(context.tlb.epoch).filter(|_| block.guard.is_none());
        Some(id)
    }

    fn is_current(&self, id: BlockId, context: &mut Context) -> bool {
        let block = &self.blocks[id as usize];
        let bytes = || u128::from_le_bytes(bytes_at(&context.memory, block.site.physical));
        block.guard.as_deref().is_none_or(|guard: &Guard| bytes() & guard.mask == guard.bytes)
            && self.has_tail(id, context)
    }

    /// Whether a block's second page, if it has one, is still the next.
    pub fn has_tail(&self, id: BlockId, context: &mut Context) -> bool {
        let Block { site, tail, .. } = self.blocks[id as usize];
        tail.is_none() || context.peek_code(site.next_page(), site.pc.mode()) == tail
    }

    /// As [`find`](Self::find), but quicker if the block has followed `previous` before.
    #[inline(always)]
    pub fn find_after(&mut self, previous: BlockId, context: &mut Context) -> Option<BlockId> {
        let (block, cpu) = (&self.blocks[previous as usize], &context.cpu);
        let way = usize::from(cpu.eip == block.end);
        let guess = block.followers[way];
        let (block, code) = (&self.blocks[guess as usize], cpu.segment(Seg::Cs));
        if (block.site.pc == cpu.location())
            & (block.epoch == Some(context.tlb.epoch))
            & (block.site.base == code.base)
            & (block.reach <= code.limit)
        {
            return Some(guess);
        }
        self.find(context).inspect(|&id| self.blocks[previous as usize].followers[way] = id)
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

    pub fn all(&self) -> impl Iterator<Item = BlockId> {
        (0..).zip(&self.blocks).filter(|(_, block)| !block.steps.is_empty()).map(|(id, _)| id)
    }

    pub fn is_full(&self) -> bool {
        self.steps > MAX_STEPS || self.blocks.len() - self.unused.len() > MAX_BLOCKS
    }

    /// A block that must go before there can be another at a site: the oldest of too many that were found from elsewhere.
    pub fn crowding(&self, site: Site) -> Option<BlockId> {
        let here = || {
            self.in_paragraph(site.physical / PARAGRAPH)
                .filter(|&id| self.blocks[id as usize].site.physical == site.physical)
        };
        here().nth(MAX_VARIANTS - 1).and_then(|_| here().last())
    }

    /// Decodes a block, unless the instruction at `site` must be fetched each time.
    pub fn insert(&mut self, site: Site, context: &mut Context) -> Option<BlockId> {
        self.review_overwritten(&mut context.memory);
        let mut block = self.builder.build(site, context)?;
        let is_guarded = |&id: &BlockId| self.blocks[id as usize].guard.is_some();
        if block.guard.is_some() && self.variants(site).filter(is_guarded).count() >= MAX_GUARDED {
            return None;
        }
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
    fn review_overwritten(&mut self, memory: &mut Memory) {
        for block in self.overwritten.drain(..) {
            let outline = |insn: &Insn| (insn.op, insn.length, insn.dst.register, insn.src.register);
            let differs = |old: &&Step| {
                let (pc, physical) = (block.site.pc.near(old.insn.ip()), old.insn.physical);
                outline(&self.builder.decoder.decode(&bytes_at(memory, physical), pc, physical)) != outline(&old.insn)
            };
            let changed = block.steps.iter().take(REVIEWED).filter(differs).count();
            if changed >= 3 && 2 * changed > block.steps.len().min(REVIEWED) {
                memory.forget_churn(
                    block.span().start.saturating_sub(REPLACED_MARGIN)..block.span().end + REPLACED_MARGIN,
                );
            }
        }
    }

    pub fn remove(&mut self, id: BlockId, memory: &mut Memory, is_overwritten: bool) {
        let paragraph = self.blocks[id as usize].site.physical / PARAGRAPH;
        let before = self.in_paragraph(paragraph).take_while(|&other| other != id).last();
        let block = std::mem::take(&mut self.blocks[id as usize]);
        *before.map_or(&mut self.heads[paragraph as usize], |before| &mut self.blocks[before as usize].sibling) =
            block.sibling;
        if let Some([_, tail]) = block.scattered() {
            self.scattered.entry(tail.start as u32).or_default().retain(|&other| other != id);
        }
        block.counted().for_each(|span| memory.unmark_code(span));
        self.steps -= block.steps.len();
        self.unused.push(id);
        self.overwritten.extend(is_overwritten.then_some(block));
    }
}
