//! The code that all of this back end's regions share, beyond the two pieces that the engine knows.

use crate::{
    blocks::RegionId,
    lower::{Outcome, Reason, at},
};

/// Returns to the dispatcher at the target register's offset, with a [`farewell`].
pub(super) const LEAVE_AT: usize = at!(thunks) + 2 * size_of::<u64>();
/// Is called to carry out an instruction, with a `farewell`. The host's flags say "equal" if the block can go on.
pub(super) const CARRY_OUT: usize = LEAVE_AT + size_of::<u64>();
/// Goes wherever that has led.
pub(super) const ELSEWHERE: usize = CARRY_OUT + size_of::<u64>();

/// What is told on the way out: the cycles that were charged and not run, the reason, and the region.
pub(super) fn farewell(refund: usize, reason: Reason, region: RegionId) -> u32 {
    const _: () = assert!(Outcome::REGION_SHIFT - Outcome::REASON_SHIFT == 8);
    refund as u32 | (reason as u32) << 8 | u32::from(region) << 16
}
