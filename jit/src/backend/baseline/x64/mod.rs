//! The baseline back end's part for x86-64.

mod control;
pub(super) mod convention;
mod select;
