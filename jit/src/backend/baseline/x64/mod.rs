//! The baseline back end's part for x86-64.

pub(super) mod control;
pub(super) mod convention;
mod select;
