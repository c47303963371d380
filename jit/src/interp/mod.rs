//! The interpreter: the semantics, carried out on numbers.
//!
//! It has two paths. The fast one has no bus, and declines whatever is not plain work on registers and RAM. The slow
//! one can do anything, an instruction at a time. Compiled code falls back on the same slow path.

mod block;
mod bulk;
mod emit;
mod extended;
mod fast;
mod float;
mod interpreter;
mod repeat;
mod slow;
mod vector;

#[cfg(baseline)]
pub(crate) use self::block::run_steps;
pub(crate) use self::{
    block::run_block,
    fast::prepare,
    slow::{interrupt, step},
};
#[cfg(feature = "native")]
pub(crate) use self::{
    repeat::repeat_in_bulk,
    slow::{execute, serve},
};
