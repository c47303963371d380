//! The extended and hosted forms, which give every bit and flag that the exact form does.
//!
//! Both follow the stack in the shape. The hosted form hands the guest's own instruction to the host's x87, often
//! with a stack fault and all. The extended
//! form moves registers itself, and calls a routine for whatever rounds.

mod arithmetic;
mod control;
mod emit;
mod moves;
mod operand;

pub(crate) use self::emit::{Extended, ExtendedEmit};
pub(super) use self::{
    arithmetic::{arithmetic, compare, function},
    control::control,
    moves::{exchange, load, store, store_integer},
};
