//! Decoded blocks, found by address, and dropped when their bytes change.
//!
//! A block's bytes are counted in the memory's map, so that a store to them is noticed. Two kinds of byte are left
//! out, because the program keeps rewriting them: a *live* operand is read each time that its instruction runs, and
//! an instruction whose other bytes change gets a *guarded* block of its own, which is compared with memory each time.

use std::ops::Range;

use crate::{
    Memory, SegOff,
    decode::{Decoder, Insn, MAX_LENGTH, Window},
    interp::Step,
    memory::{CODE_SPACE, VOLATILE_OPCODE, VOLATILE_OPERAND},
};

const MAX_INSTRUCTIONS: usize = 48;
const MAX_BYTES: usize = 128;
/// With more blocks, or more instructions in them, all are dropped.
const MAX_BLOCKS: usize = 1 << 16;
const MAX_STEPS: usize = 1 << 18;
/// The most blocks at one linear address. They differ in CS, or in the bytes that they are guarded by.
const MAX_VARIANTS: usize = 8;
/// Code from here up depends on the A20 gate, and is decoded each time that it runs.
const CACHED_SPACE: u32 = (1 << 20) - size_of::<Window>() as u32;

/// A position in the cache. 0 is no block.
pub(crate) type BlockId = u32;

/// The bytes that a guarded block was decoded from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Guard {
    pub mask: u128,
    pub bytes: u128,
}

/// What the dispatcher reads comes first, in one line of the host's cache.
#[derive(Default)]
#[repr(C, align(64))]
pub(crate) struct Block {
    pub start: SegOff,
    /// The offset after the last instruction.
    pub end: u16,
    /// The blocks that last came next: by a jump, and by going straight on. They are only guesses.
    followers: [BlockId; 2],
    /// Empty in an unused slot.
    pub steps: Box<[Step]>,
    pub guard: Option<Box<Guard>>,
    /// The next block at the same linear address.
    variant: BlockId,
    #[cfg(feature = "native")]
    pub history: crate::native::History,
}

impl Block {
    fn span(&self) -> Range<usize> {
        let start = self.start.linear() as usize;
        start..start + usize::from(self.end.wrapping_sub(self.start.offset))
    }

    /// The runs of bytes that are counted in the map.
    fn held(&self) -> impl Iterator<Item = Range<usize>> {
        let steps = if self.guard.is_some() { &[][..] } else { &self.steps[..] };
        steps.iter().flat_map(|step| fixed_bytes(&step.insn, SegOff::new(self.start.segment, step.insn.ip()).linear()))
    }
}

/// The bytes of an instruction at `linear`, without its live fields.
fn fixed_bytes(insn: &Insn, linear: u32) -> [Range<usize>; 3] {
    let (start, end) = (linear as usize, linear as usize + usize::from(insn.length));
    let mut holes = [insn.displacement_bytes, insn.immediate_bytes]
        .map(|field| if field.live { field.span(linear) } else { end..end });
    holes.sort_by_key(|hole| hole.start);
    [start..holes[0].start, holes[0].end..holes[1].start, holes[1].end..end]
}

pub(crate) struct Cache {
    decoder: Decoder,
    /// The first block at each linear address.
    index: Box<[BlockId]>,
    pub blocks: Vec<Block>,
    unused: Vec<BlockId>,
    steps: usize,
    /// No block holds an instruction at one of these linear addresses.
    pub breakpoints: Vec<u32>,
}

impl Cache {
    pub fn new(decoder: Decoder) -> Self {
        let index = vec![0; CODE_SPACE].into();
        Self { decoder, index, blocks: vec![Block::default()], unused: Vec::new(), steps: 0, breakpoints: Vec::new() }
    }

    /// The block that describes what is at `at` now.
    #[inline(never)]
    pub fn find(&self, at: SegOff, memory: &Memory) -> Option<BlockId> {
        let mut id = self.index[at.linear() as usize];
        while id != 0 {
            let block = &self.blocks[id as usize];
            let is_current = |guard: &Guard| u128::from_le_bytes(window(at, memory)) & guard.mask == guard.bytes;
            if block.start == at && block.guard.as_deref().is_none_or(is_current) {
                return Some(id);
            }
            id = block.variant;
        }
        None
    }

    /// As [`find`](Self::find), but quicker if the block has followed `previous` before.
    #[inline(always)]
    pub fn find_after(&mut self, previous: BlockId, at: SegOff, memory: &Memory) -> Option<BlockId> {
        let block = &self.blocks[previous as usize];
        let way = usize::from(at.offset == block.end);
        let guess = block.followers[way];
        let block = &self.blocks[guess as usize];
        if block.start == at && block.guard.is_none() && !block.steps.is_empty() {
            return Some(guess);
        }
        self.find(at, memory).inspect(|&id| self.blocks[previous as usize].followers[way] = id)
    }

    /// The blocks that start at a linear address.
    pub fn variants(&self, linear: usize) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(self.index[linear]), |&id| Some(self.blocks[id as usize].variant))
            .take_while(|&id| id != 0)
    }

    /// The blocks that a linear address lies in, those that start nearest first.
    pub fn covering(&self, linear: usize) -> impl Iterator<Item = BlockId> {
        let first = linear.saturating_sub(MAX_BYTES);
        let starts = self.index[first..=linear]
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, id)| **id != 0)
            .map(move |(index, _)| first + index);
        starts
            .flat_map(|start| self.variants(start))
            .filter(move |&id| self.blocks[id as usize].span().contains(&linear))
    }

    pub fn all(&self) -> impl Iterator<Item = BlockId> {
        (0..).zip(&self.blocks).filter(|(_, block)| !block.steps.is_empty()).map(|(id, _)| id)
    }

    pub fn is_full(&self) -> bool {
        self.steps > MAX_STEPS || self.blocks.len() - self.unused.len() > MAX_BLOCKS
    }

    pub fn decode(&self, at: SegOff, memory: &Memory) -> Insn {
        self.decoder.decode(&window(at, memory), at)
    }

    /// Decodes a block, unless the instruction at `at` must be decoded each time.
    pub fn insert(&mut self, at: SegOff, memory: &mut Memory) -> Option<BlockId> {
        if self.variants(at.linear() as usize).count() == MAX_VARIANTS {
            return None;
        }
        let mut block = self.build(at, memory)?;
        block.held().for_each(|span| memory.mark_code(span));
        self.steps += block.steps.len();
        let id = self.unused.pop().unwrap_or_else(|| {
            self.blocks.push(Block::default());
            self.blocks.len() as BlockId - 1
        });
        block.variant = std::mem::replace(&mut self.index[at.linear() as usize], id);
        self.blocks[id as usize] = block;
        Some(id)
    }

    fn build(&self, start: SegOff, memory: &Memory) -> Option<Block> {
        let (mut steps, mut guard, mut at) = (Vec::new(), None, start);
        while steps.len() < MAX_INSTRUCTIONS && usize::from(at.offset - start.offset) + MAX_LENGTH <= MAX_BYTES {
            let linear = at.linear();
            if linear >= CACHED_SPACE
                || at.offset.checked_add(MAX_LENGTH as u16 + 1).is_none()
                || self.breakpoints.contains(&linear)
            {
                break;
            }
            let mut insn = self.decode(at, memory);
            for field in [&mut insn.immediate_bytes, &mut insn.displacement_bytes] {
                field.live = memory.churn(field.span(linear)) >= VOLATILE_OPERAND;
            }
            let fixed = fixed_bytes(&insn, linear);
            if fixed.iter().any(|span| memory.churn(span.clone()) >= VOLATILE_OPCODE) {
                if !steps.is_empty() {
                    break;
                }
                let mask = fixed
                    .into_iter()
                    .flatten()
                    .fold(0, |mask, address| mask | 0xFF << (8 * (address - linear as usize)));
                guard = Some(Box::new(Guard { mask, bytes: u128::from_le_bytes(window(at, memory)) & mask }));
            }
            // The decoder looked past a prefix that it shed, so more than this one byte decides what it is.
            if self.decoder.is_shed_prefix(&insn, memory.read_u8(linear)) {
                break;
            }
            steps.push(Step::new(insn));
            at.offset = insn.next;
            if guard.is_some() || insn.op.ends_block() {
                break;
            }
        }
        #[cfg(feature = "native")]
        let history = crate::native::History::new(&steps.last()?.insn);
        (!steps.is_empty()).then(|| Block {
            start,
            end: at.offset,
            steps: steps.into(),
            guard,
            variant: 0,
            followers: [0; 2],
            #[cfg(feature = "native")]
            history,
        })
    }

    pub fn remove(&mut self, id: BlockId, memory: &mut Memory) {
        let linear = self.blocks[id as usize].start.linear() as usize;
        let before = self.variants(linear).take_while(|&other| other != id).last();
        let block = std::mem::take(&mut self.blocks[id as usize]);
        *before.map_or(&mut self.index[linear], |before| &mut self.blocks[before as usize].variant) = block.variant;
        block.held().for_each(|span| memory.unmark_code(span));
        self.steps -= block.steps.len();
        self.unused.push(id);
    }
}

/// The bytes at `at`, wrapped within the segment.
#[inline(always)]
fn window(at: SegOff, memory: &Memory) -> Window {
    match memory.bytes()[at.linear() as usize..].first_chunk() {
        Some(bytes) if at.linear() < CACHED_SPACE && at.offset.checked_add(MAX_LENGTH as u16).is_some() => *bytes,
        _ => std::array::from_fn(|index| memory.read_u8(at.plus(index as u16).linear())),
    }
}
