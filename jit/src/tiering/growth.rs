//! Choosing the blocks of a region.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use crate::{
    blocks::{Block, BlockId, Cache},
    cpu::Pc,
    decode::Op,
    lower::MAX_INSTRUCTIONS,
};

/// Where a block may go next in the same mode, with the base of CS there. That includes the return from a call.
fn successors(block: &Block) -> impl Iterator<Item = (Pc, u32)> {
    let (site, last) = (block.site, block.steps.last().map(|step| step.insn));
    let near = last.into_iter().flat_map(|last| {
        let goes_on = !matches!(last.op, Op::Jmp | Op::JmpFar | Op::Ret | Op::RetFar | Op::Iret | Op::Sysexit);
        last.direct_target().into_iter().chain(goes_on.then_some(last.next))
    });
    let seen =
        block.history.targets.iter().map(|&(target, _)| target).filter(move |target| target.mode() == site.pc.mode());
    near.map(move |eip| site.pc.near(eip)).chain(seen).filter_map(move |pc| match pc.mode().jumps_by_paragraph() {
        true => Some((pc, u32::from(pc.selector()) * 16)),
        false => (pc.selector() == site.pc.selector()).then_some((pc, site.base)),
    })
}

/// Grows a region from `root`, heaviest blocks first. Those that weigh nothing are left out.
///
/// `find` gives the blocks that a place leads to now.
pub(crate) fn grow(
    cache: &Cache,
    root: BlockId,
    mut find: impl FnMut(Pc, u32) -> Vec<BlockId>,
    weigh: impl Fn(BlockId, &Block) -> u64,
) -> Vec<BlockId> {
    let (mut chosen, mut size) = (Vec::new(), 0);
    let (mut seen, mut candidates) = (FxHashSet::from_iter([root]), BinaryHeap::from([(u64::MAX, root)]));
    while let Some((_, id)) = candidates.pop() {
        let block = &cache.blocks[id as usize];
        if size + block.steps.len() > MAX_INSTRUCTIONS {
            continue;
        }
        size += block.steps.len();
        chosen.push(id);
        let forms = block.guard.is_some().then_some((block.site.pc, block.site.base));
        for (pc, base) in successors(block).chain(forms) {
            for id in find(pc, base) {
                let weight = if forms == Some((pc, base)) { u64::MAX } else { weigh(id, &cache.blocks[id as usize]) };
                if weight > 0 && seen.insert(id) {
                    candidates.push((weight, id));
                }
            }
        }
    }
    chosen
}
