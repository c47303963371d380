//! The instructions and events that go through descriptors or system registers, as plain Rust on the slow path.
//!
//! Both engines call this. Each function checks all that can fault before it changes a register, so a fault leaves the
//! state as it was before the instruction. The one exception is the chip's: a task switch may fault in the new task.

mod control;
mod descriptor;
mod direct;
mod execute;
mod identify;
mod interrupt;
mod loadall;
mod stack;
mod task;
mod transfer;

#[cfg(feature = "native")]
pub(crate) use self::execute::load_selector;
pub(crate) use self::{
    direct::Direct,
    execute::{execute, permit_ports},
    interrupt::{Event, deliver},
};
