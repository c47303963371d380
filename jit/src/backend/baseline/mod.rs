//! The first tier on x86-64 and AArch64, which goes from the semantics straight to host code, with no IR between.
//!
//! A large program runs thousands of blocks a few thousand times each, so how soon its code is compiled matters as much
//! as how well. Here the guest's registers and flags stay in the host's from one region to the next, each instruction is
//! recorded as a small tree and matched on its own, and what is rare is left to the interpreter's slow path.
//!
//! A host's folder has its `convention`, the code between blocks in `control`, and in `select` the
//! instructions for each kind of node. Conditions have their x86 numbers on every host.

mod adapter;
#[cfg(target_arch = "aarch64")]
mod arm64;
mod backend;
mod effects;
mod emit;
mod flags;
mod memory;
mod patch;
mod record;
mod region;
mod registers;
mod tree;
mod workspace;
#[cfg(target_arch = "x86_64")]
mod x64;

#[cfg(target_arch = "aarch64")]
use self::arm64 as host;
pub(crate) use self::patch::Diversion;
#[cfg(target_arch = "x86_64")]
use self::x64 as host;
pub(super) use self::{adapter::add_adapter, backend::Baseline};
