//! How compiled code says where it is, and why it cannot go on.

use crate::blocks::{BlockId, MAX_BLOCKS, RegionId};

/// Registers and flags are exact in each case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Reason {
    /// The interpreter must do what comes next.
    Left,
    /// The budget may not last to the next place where it is checked.
    OutOfBudget,
    /// The region has been entered so often that it and its neighbours should become one.
    Hot,
    /// The x87's stack has a shape for which the entry was not compiled.
    NewShape,
    /// What the region assumes does not hold at its entry.
    Refused,
    /// It no longer holds after a segment has been loaded.
    SegmentMoved,
    /// The next instruction would load a segment for which it does not.
    SegmentMoves,
    /// The next instruction runs into another page than it was decoded from, or one that the TLB lacks.
    OtherTail,
    /// The next instruction's access is not in plain RAM that the TLB or a window has.
    Missed,
    /// A block has missed so often that it should be compiled again.
    MissesOften,
    /// The table of links has nothing for where a jump has led.
    Unlinked,
    /// A block's relative jump, or the way on from its end, has not been chained to any code.
    UnchainedJump,
    UnchainedEnd,
}

impl Reason {
    const ALL: [Self; 13] = [
        Self::Left,
        Self::OutOfBudget,
        Self::Hot,
        Self::NewShape,
        Self::Refused,
        Self::SegmentMoved,
        Self::SegmentMoves,
        Self::OtherTail,
        Self::Missed,
        Self::MissesOften,
        Self::Unlinked,
        Self::UnchainedJump,
        Self::UnchainedEnd,
    ];
}

/// The code that an outcome comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// A block, and the number of one of its instructions.
    Step(BlockId, usize),
    /// A region that has been lowered to IR.
    Region(RegionId),
}

/// A reason and a source, in a doubleword that compiled code holds as a constant.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(crate) struct Outcome(pub u32);

const STEP_SHIFT: u32 = 4;
const ID_SHIFT: u32 = 10;
const IS_REGION: u32 = 1 << 31;
const _: () = assert!(MAX_BLOCKS << ID_SHIFT < IS_REGION as usize && Reason::ALL.len() <= 1 << STEP_SHIFT);

impl Outcome {
    pub fn new(reason: Reason, source: Source) -> Self {
        Self(match source {
            Source::Step(block, step) => reason as u32 | (step as u32) << STEP_SHIFT | block << ID_SHIFT,
            Source::Region(region) => reason as u32 | region << ID_SHIFT | IS_REGION,
        })
    }

    #[inline(always)]
    pub fn reason(self) -> Reason {
        Reason::ALL[self.0 as usize % (1 << STEP_SHIFT)]
    }

    /// The source, which must be a step.
    #[inline(always)]
    pub fn step(self) -> (BlockId, usize) {
        (self.0 >> ID_SHIFT, (self.0 % (1 << ID_SHIFT)) as usize >> STEP_SHIFT)
    }

    pub fn source(self) -> Source {
        if self.0 & IS_REGION != 0 {
            return Source::Region((self.0 & !IS_REGION) >> ID_SHIFT);
        }
        let (block, step) = self.step();
        Source::Step(block, step)
    }
}
