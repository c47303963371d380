//! The baseline back end's part for AArch64.

pub(super) mod control;
pub(super) mod convention;
mod select;
