//! Choosing the blocks of a region, and copying all that the compiling thread needs to know of them.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::regions::RegionId;
use crate::{
    Model, Seg, SegOff,
    cache::{Block, BlockId, Cache, Guard},
    context::Context,
    decode::Insn,
    semantics::Op,
    x87::Shape,
};

/// Compile time grows faster than size.
pub(super) const MAX_INSTRUCTIONS: usize = 600;
/// The bytes that a 16-bit offset can reach.
pub(super) const SEGMENT_REACH: u32 = 1 << 16;

pub(super) struct PlannedBlock {
    pub start: SegOff,
    pub insns: Box<[Insn]>,
    pub guard: Option<Guard>,
    /// Where its indirect jump has gone and how often, the commonest first.
    pub targets: Vec<(SegOff, u32)>,
    pub shapes: Vec<Shape>,
}

/// Compiled code points into `blocks`, so a plan lives as long as its code.
pub(super) struct Plan {
    pub id: RegionId,
    /// The first is the root.
    pub blocks: Vec<PlannedBlock>,
    pub model: Model,
    /// The x87's shape at the root.
    pub shape: Shape,
    /// A bit for each segment register whose accesses are checked one by one.
    pub checked: u8,
    /// Whether it is worth making as fast as can be, with few entries. Otherwise it is made to compile quickly.
    pub is_optimised: bool,
    /// The host addresses of guest RAM and of the table of links.
    pub ram: usize,
    pub links: usize,
}

/// Where a block may go next. That includes the return from a call.
fn successors(block: &Block) -> impl Iterator<Item = SegOff> {
    let last = block.steps.last().map(|step| step.insn).into_iter();
    let near = last.flat_map(|last| {
        let jumps = matches!(last.op, Op::Jcc | Op::Jcxz | Op::Loop | Op::LoopWhile | Op::Jmp | Op::Call);
        let goes_on = !matches!(last.op, Op::Jmp | Op::JmpFar | Op::Ret | Op::RetFar | Op::Iret);
        [(jumps && !last.jumps_indirectly()).then_some(last.immediate as u16), goes_on.then_some(last.next)]
    });
    let far = block.history.targets.iter().map(|&(target, _)| target);
    near.flatten().map(|offset| SegOff::new(block.start.segment, offset)).chain(far)
}

/// Grows a region from `root`, heaviest blocks first. Those that weigh nothing are left out.
pub(super) fn grow(cache: &Cache, root: BlockId, weigh: impl Fn(BlockId, &Block) -> u64) -> Vec<BlockId> {
    let (mut chosen, mut size) = (Vec::new(), 0);
    let (mut seen, mut candidates) = (FxHashSet::from_iter([root]), BinaryHeap::from([(u64::MAX, root)]));
    while let Some((_, id)) = candidates.pop() {
        let block = &cache.blocks[id as usize];
        if size + block.steps.len() > MAX_INSTRUCTIONS {
            continue;
        }
        size += block.steps.len();
        chosen.push(id);
        for at in successors(block).chain([block.start]) {
            for id in cache.variants(at.linear() as usize) {
                let next = &cache.blocks[id as usize];
                let weight = if at == block.start { u64::MAX } else { weigh(id, next) };
                if next.start == at && weight > 0 && seen.insert(id) {
                    candidates.push((weight, id));
                }
            }
        }
    }
    chosen
}

/// A bit for each segment register that reaches outside plain RAM.
pub(super) fn unplain_segments(context: &Context) -> u8 {
    let is_unplain = |seg: &Seg| context.cpu.bases[*seg as usize] + SEGMENT_REACH > context.memory.plain_limit;
    Seg::ALL.into_iter().filter(is_unplain).map(|seg| 1 << seg as u8).sum()
}

impl Plan {
    pub fn new(id: RegionId, blocks: &[BlockId], cache: &Cache, context: &mut Context, links: usize) -> Self {
        let blocks = blocks.iter().map(|&id| &cache.blocks[id as usize]);
        let planned = blocks.clone().map(|block| PlannedBlock {
            start: block.start,
            insns: block.steps.iter().map(|step| step.insn).collect(),
            guard: block.guard.as_deref().copied(),
            targets: block.history.targets.clone(),
            shapes: block.history.shapes.clone(),
        });
        Self {
            id,
            blocks: planned.collect(),
            model: context.cpu.model,
            shape: context.cpu.fpu.shape,
            checked: blocks.fold(unplain_segments(context), |checked, block| checked | block.history.checked),
            is_optimised: false,
            ram: context.memory.storage.as_mut_ptr().expose_provenance(),
            links,
        }
    }
}
