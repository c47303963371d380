//! SSE's control and status register. Its six flags are where the x87's status word has them.

use crate::x87::words::{EXCEPTIONS, ROUNDING};

pub(crate) const DENORMALS_ARE_ZEROS: u16 = 1 << 6;
pub(crate) const MASKS_SHIFT: u32 = 7;
const ROUNDING_SHIFT: u32 = 3;
pub(crate) const FLUSH_TO_ZERO: u16 = 1 << 15;
pub(crate) const INITIAL: u16 = EXCEPTIONS << MASKS_SHIFT;

/// The exceptions that are masked.
#[inline(always)]
pub(crate) fn masks(mxcsr: u16) -> u16 {
    mxcsr >> MASKS_SHIFT & EXCEPTIONS
}

/// The rounding control, in its place in the x87's control word.
#[inline(always)]
pub(crate) fn rounding(mxcsr: u16) -> u16 {
    mxcsr >> ROUNDING_SHIFT & ROUNDING
}

/// Whether these exceptions are all masked and already flagged, so that raising them again would change nothing.
#[inline(always)]
pub(crate) fn ignores(mxcsr: u16, exceptions: u16) -> bool {
    mxcsr & masks(mxcsr) & exceptions == exceptions
}
