//! What the interpreter has seen a block do, which is all that the compiler knows of a program's habits.

use super::regions::RegionId;
use crate::{Bus, SegOff, cache::Block, context::Context, decode::Insn, interp, x87::Shape};

/// The most targets that are remembered for one indirect jump.
const MAX_TARGETS: usize = 96;

#[derive(Default)]
#[repr(C)]
pub(crate) struct History {
    /// How often the dispatcher has come to the block.
    pub runs: u32,
    /// The value of `runs` from which the compiler wants to hear of it.
    pub(super) next_visit: u32,
    is_indirect: bool,
    /// A bit for each segment register that has pointed outside plain RAM here.
    pub(super) checked: u8,
    /// How often a hot way in here has led to a new region.
    pub(super) reforms: u8,
    /// Where its indirect jump has gone, and how often. The commonest drift to the front.
    pub(super) targets: Vec<(SegOff, u32)>,
    /// The shapes of the x87's stack with which compiled code has been entered here.
    pub(super) shapes: Vec<Shape>,
    /// The regions that hold it, compiled or not yet.
    pub(super) regions: Vec<RegionId>,
}

impl History {
    pub fn new(last: &Insn) -> Self {
        Self { is_indirect: last.jumps_indirectly(), ..Self::default() }
    }

    /// Counts a run, and says whether the compiler wants to hear of it.
    #[inline(always)]
    pub fn tick(&mut self) -> bool {
        self.runs = self.runs.saturating_add(1);
        self.runs >= self.next_visit
    }

    pub fn is_compiled(&self) -> bool {
        !self.regions.is_empty()
    }

    #[inline]
    fn note_target(&mut self, target: SegOff) {
        match self.targets.iter().position(|&(known, _)| known == target) {
            Some(index) => {
                self.targets[index].1 = self.targets[index].1.saturating_add(1);
                if index > 0 && self.targets[index].1 > self.targets[index - 1].1 {
                    self.targets.swap(index, index - 1);
                }
            }
            None if self.targets.len() < MAX_TARGETS => self.targets.push((target, 1)),
            None => self.targets[MAX_TARGETS - 1] = (target, 1),
        }
    }
}

/// Interprets a block and notes where it went. Says whether all is quiet afterwards.
#[inline(always)]
pub(crate) fn observe(context: &mut Context, bus: &mut dyn Bus, block: &mut Block) -> bool {
    let is_quiet = interp::run_block(context, bus, &block.steps, block.end);
    if block.history.is_indirect && is_quiet && context.budget > 0 {
        block.history.note_target(context.cpu.pc());
    }
    is_quiet
}
