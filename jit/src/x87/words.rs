//! The bits of the control and status words.

/// The exceptions, which have the same places as flags in the status word and as masks in the control word.
pub(crate) const INVALID: u16 = 1 << 0;
pub(crate) const DENORMAL: u16 = 1 << 1;
pub(crate) const ZERO_DIVIDE: u16 = 1 << 2;
pub(crate) const OVERFLOW: u16 = 1 << 3;
pub(crate) const UNDERFLOW: u16 = 1 << 4;
pub(crate) const INEXACT: u16 = 1 << 5;
pub(crate) const EXCEPTIONS: u16 = 0x3F;

pub(crate) const STACK_FAULT: u16 = 1 << 6;
/// The error summary, and the busy bit that has mirrored it since the 387.
pub(crate) const SUMMARY: u16 = 1 << 7 | 1 << 15;
pub(crate) const C0: u16 = 1 << 8;
pub(crate) const C1: u16 = 1 << 9;
pub(crate) const C2: u16 = 1 << 10;
pub(crate) const C3: u16 = 1 << 14;
pub(crate) const CONDITION: u16 = C0 | C1 | C2 | C3;
pub(crate) const TOP_SHIFT: u32 = 11;

/// The control word after FNINIT: all exceptions masked, 64 bits of precision, round to nearest.
pub(crate) const INITIAL_CONTROL: u16 = 0x037F;
/// The control word's bits that can be changed, and the reserved one that always reads as 1.
pub(crate) const CONTROL_WRITABLE: u16 = 0x1F3F;
pub(crate) const CONTROL_SET: u16 = 0x0040;

pub(crate) const PRECISION: u16 = 3 << 8;
pub(crate) const PRECISION_24: u16 = 0;
pub(crate) const PRECISION_53: u16 = 2 << 8;

pub(crate) const ROUNDING: u16 = 3 << 10;
pub(crate) const ROUND_TO_NEAREST: u16 = 0;
pub(crate) const ROUND_DOWN: u16 = 1 << 10;
pub(crate) const ROUND_UP: u16 = 2 << 10;
pub(crate) const ROUND_TO_ZERO: u16 = 3 << 10;
