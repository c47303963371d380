//! From a region's blocks to Cranelift IR, and what that code finds at run time.
//!
//! Guest registers, flags and the budget live in SSA values, and reach the context only where control leaves the
//! region or joins outside a loop. An instruction that cannot go on takes a side exit from its own start, with all
//! of the state exact, and the interpreter does it again. Nothing here knows a back end, and the IR holds no host
//! address: RAM, the links and the helpers are all reached through the [`Runtime`](crate::runtime::Runtime).

mod accesses;
mod build;
mod control;
mod delegate;
mod emit;
mod entry;
mod exit;
mod extended;
mod flags;
mod float;
mod graph;
mod memory;
mod region;
mod registers;
mod routines;
mod state;
mod survey;
mod symbol;
mod translator;
mod unroll;
mod value;
mod vector;

pub(crate) use self::{
    region::{Lowered, Target, region},
    translator::Weights,
};
