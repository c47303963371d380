//! Choosing the blocks of a region.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use crate::{
    blocks::{Block, BlockId, Cache, Site},
    codegen::{MAX_INSTRUCTIONS, Member},
    context::Context,
    cpu::{Mode, Pc},
    decode::Op,
    memory::IN_PAGE,
};

/// How far a region may spread under paging.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spread {
    OnePage,
    AnyPages,
}

/// Where a block may go next in the same mode, with the base of CS there. That includes the return from a call.
fn successors(block: &Block) -> impl Iterator<Item = (Pc, u32)> {
    let (site, last) = (block.site, block.steps.last().map(|step| step.insn));
    let near = last.into_iter().flat_map(|last| {
        let goes_on =
            !matches!(last.op, Op::Jmp | Op::JmpFar | Op::Ret | Op::RetFar | Op::Iret | Op::Sysexit | Op::Loadall);
        last.direct_target().into_iter().chain(goes_on.then_some(last.next))
    });
    let seen =
        block.history.targets.iter().map(|&(target, _)| target).filter(move |target| target.mode() == site.pc.mode());
    near.map(move |eip| site.pc.near(eip)).chain(seen).filter_map(move |pc| match pc.mode().jumps_by_paragraph() {
        true => Some((pc, u32::from(pc.selector()) * 16)),
        false => (pc.selector() == site.pc.selector()).then_some((pc, site.base)),
    })
}

/// Grows a region from a `root` whose offsets count from `origin`, heaviest blocks first. Those that weigh nothing are
/// left out. Gives no blocks if the root is no longer there.
pub(crate) fn grow(
    cache: &Cache,
    context: &mut Context,
    (root, origin): (BlockId, u32),
    spread: Spread,
    weigh: impl Fn(BlockId, &Block) -> u64,
) -> Vec<Member> {
    let (block, (mut chosen, mut size)) = (&cache.blocks[root as usize], (Vec::new(), 0));
    let (start, mode) = (block.site, block.site.pc.mode());
    let is_there = !block.steps.is_empty() && Site::find(context, start.pc.plus(origin), start.base) == Some(start);
    if !is_there || !block.has_its_tail(context, origin) {
        return chosen;
    }
    let mut seen = FxHashSet::from_iter([root]);
    let mut candidates = BinaryHeap::from([(u64::MAX, Member { id: root, origin: 0 })]);
    while let Some((_, member)) = candidates.pop() {
        let block = &cache.blocks[member.id as usize];
        if size + block.steps.len() > MAX_INSTRUCTIONS {
            continue;
        }
        size += block.steps.len();
        chosen.push(member);
        let forms = block.guard.is_some().then_some((block.site.pc, block.site.base));
        for (pc, base) in successors(block).chain(forms) {
            let planned = pc.plus(member.origin);
            let is_other_page = (base.wrapping_add(planned.eip()) ^ start.linear()) & !IN_PAGE != 0;
            if is_other_page && spread == Spread::OnePage && mode.has(Mode::PAGED) {
                continue;
            }
            let Some(site) = Site::find(context, planned.plus(origin), base) else { continue };
            for id in cache.variants(site) {
                let (next, member) = (&cache.blocks[id as usize], Member { id, origin: mode.origin(planned.eip()) });
                let weight = if forms == Some((pc, base)) { u64::MAX } else { weigh(id, next) };
                if weight > 0 && next.has_its_tail(context, origin.wrapping_add(member.origin)) && seen.insert(id) {
                    candidates.push((weight, member));
                }
            }
        }
    }
    chosen
}
