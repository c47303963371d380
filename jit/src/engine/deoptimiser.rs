//! Dropping code that has met what it was not compiled for, having noted what to do otherwise the next time.

use super::regions::Regions;
use crate::{
    Bus,
    blocks::{RegionId, Site, bytes_at},
    context::hint,
    interp,
    runtime::Runtime,
};

/// The most shapes of the x87's stack that one entry is compiled for.
const MAX_SHAPES: usize = 8;

/// The x87's stack has a shape that the entry at CS:EIP has no code for.
pub(super) fn new_shape(regions: &mut Regions, id: RegionId, runtime: &mut Runtime) {
    let Some(block) = runtime.cache.find(&mut runtime.context) else { return };
    let (shape, shapes) = (runtime.context.cpu.fpu.shape, &mut runtime.cache.blocks[block as usize].history.shapes);
    if shapes.len() < MAX_SHAPES && !shapes.contains(&shape) {
        shapes.push(shape);
        regions.remove(id, runtime);
    }
}

/// A region's assumptions do not hold. Says whether that is because a segment has moved.
pub(super) fn segments_moved(regions: &mut Regions, id: RegionId, runtime: &mut Runtime) -> bool {
    let moved = regions.get(id).map_or(0, |region| region.assumptions.moved_segments(runtime));
    if moved != 0 {
        stop_relying_on(regions, id, moved, runtime);
    }
    moved != 0
}

/// The instruction at CS:EIP would move a segment.
pub(super) fn segment_moves(regions: &mut Regions, id: RegionId, runtime: &mut Runtime) {
    let Some(site) = Site::here(&mut runtime.context) else { return };
    let insn =
        runtime.cache.decoder().decode(&bytes_at(&runtime.context.memory, site.physical), site.pc, site.physical);
    stop_relying_on(regions, id, 1 << insn.segment() as u8, runtime);
}

fn stop_relying_on(regions: &mut Regions, id: RegionId, segments: u8, runtime: &mut Runtime) {
    let Some(region) = regions.get(id) else { return };
    for &block in &region.blocks {
        for (moves, seg) in runtime.cache.blocks[block as usize].history.moves.iter_mut().zip(0..) {
            *moves = moves.saturating_add(segments >> seg & 1);
        }
    }
    regions.remove(id, runtime);
}

/// A lowered region could not make the access of the instruction at CS:EIP.
pub(super) fn missed(regions: &mut Regions, id: RegionId, runtime: &mut Runtime, bus: &mut dyn Bus) {
    let Runtime { context, cache, .. } = runtime;
    let Some(site) = Site::here(context).filter(|_| context.budget > 0 && !context.needs_attention()) else { return };
    // Only the slow path fills the TLB. The fast one does not always need it, and then the code would miss for ever.
    context.has_filled_tlb = false;
    interp::step(context, bus, &mut cache.recent);
    let (is_futile, cycles) = (!context.has_filled_tlb, context.cycles());
    if is_futile && regions.get_mut(id).is_some_and(|region| region.misses.note(cycles)) {
        misses_often(regions, id, site.physical, runtime);
    }
}

/// The instruction at a physical address keeps missing. If the slow path has found no other cause, it has strayed.
pub(super) fn misses_often(regions: &mut Regions, id: RegionId, physical: u32, runtime: &mut Runtime) {
    let Some(region) = regions.get(id) else { return };
    let has_new_hints = |runtime: &Runtime| {
        let steps = region.blocks.iter().flat_map(|&block| &runtime.cache.blocks[block as usize].steps);
        steps.map(|step| u32::from(runtime.context.hints_at(step.insn.physical))).sum::<u32>() != region.hints
    };
    if !has_new_hints(runtime) {
        *runtime.context.hints(physical) |= hint::STRAY;
    }
    if has_new_hints(runtime) {
        regions.remove(id, runtime);
    }
}
