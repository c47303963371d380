//! The first tier on x86-64, which goes from the semantics straight to host code, with no IR between.
//!
//! A large program runs thousands of blocks a few thousand times each, so how soon its code is compiled matters as much
//! as how well. Here the guest's registers and flags stay in the host's from one region to the next, each instruction is
//! recorded as a small tree and matched on its own, and what is rare is left to the interpreter's slow path.

mod backend;
mod convention;
mod effects;
mod emit;
mod encode;
mod flags;
mod memory;
mod record;
mod region;
mod registers;
mod select;
mod tree;

pub(super) use self::backend::Baseline;
