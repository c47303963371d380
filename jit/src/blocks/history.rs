//! What the interpreter has seen a block do, which is all that the compiler knows of how it behaves.

use crate::{cpu::Pc, decode::Insn, x87::Shape};

/// Names a region of blocks that have been compiled together.
pub(crate) type RegionId = u32;

/// The most targets that are remembered for one indirect jump.
const MAX_TARGETS: usize = 96;

/// So many misses are counted before their rate is judged.
const MOST_MISSES: u8 = 200;
const MISS_INTERVAL: u32 = 20_000;

/// Counts the accesses that some compiled code could not make, although the TLB had nothing to learn.
#[derive(Default)]
pub(crate) struct Misses {
    count: u8,
    /// The low half of the cycle count at the first of them.
    since: u32,
}

impl Misses {
    /// Counts one, and says whether they now come too often.
    pub fn note(&mut self, cycles: u64) -> bool {
        if self.count == 0 {
            self.since = cycles as u32;
        }
        self.count = (self.count + 1) % MOST_MISSES;
        self.count == 0 && (cycles as u32).wrapping_sub(self.since) < u32::from(MOST_MISSES) * MISS_INTERVAL
    }
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct History {
    /// How often the dispatcher has come to the block.
    pub runs: u32,
    /// The value of `runs` from which the compiler wants to hear of it.
    pub next_visit: u32,
    /// The address of the best code that starts here, or 0.
    pub entry: u64,
    pub is_indirect: bool,
    /// Whether it has no floating point and no vectors.
    pub is_integer: bool,
    /// For each segment register, how often it has not been where compiled code took it to be.
    pub moves: [u8; 6],
    /// How often a hot way in here has led to a new region.
    pub recompilations: u8,
    /// Those of its baseline code.
    pub misses: Misses,
    /// Where its indirect jump has gone, from the block's own origin, and how often. The commonest drift to the front.
    pub targets: Vec<(Pc, u32)>,
    /// The shapes of the x87's stack with which compiled code has been entered here.
    pub shapes: Vec<Shape>,
    /// The regions that hold it as IR, compiled or not yet.
    pub regions: Vec<RegionId>,
}

impl History {
    pub fn new<'a>(mut insns: impl DoubleEndedIterator<Item = &'a Insn> + Clone) -> Self {
        let is_integer = !insns.clone().any(|insn| insn.op.is_numeric());
        Self { is_indirect: insns.next_back().is_some_and(Insn::jumps_indirectly), is_integer, ..Self::default() }
    }

    /// Counts a run, and says whether the compiler wants to hear of it.
    #[inline(always)]
    pub fn tick(&mut self) -> bool {
        self.runs = self.runs.saturating_add(1);
        self.runs >= self.next_visit
    }

    pub fn is_compiled(&self) -> bool {
        self.entry != 0 || !self.regions.is_empty()
    }

    #[inline]
    pub fn note_target(&mut self, target: Pc) {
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
