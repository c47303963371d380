//! The baseline back end's part for AArch64.

mod control;
pub(super) mod convention;
mod select;
