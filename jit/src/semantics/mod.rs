//! What each instruction does, written once against [`Emit`].
//!
//! The interpreter instantiates these functions with numbers, and the translator with Cranelift values. They are
//! always inlined so that a handler, in which the operation, width and operand kinds are constants, keeps only its
//! own path.

mod alu;
mod bits;
pub(crate) mod condition;
mod control;
mod decimal;
pub(crate) mod emit;
pub(crate) mod faults;
mod flags;
mod multiply;
mod operations;
mod shift;
mod stack;
pub(crate) mod string;
pub(crate) mod system;
mod transfer;
pub(crate) mod vector;
pub(crate) mod x87;

#[cfg(baseline)]
pub(crate) use self::operations::execute_integer;
pub(crate) use self::operations::{Semantics, Specialise, execute, specialise};
