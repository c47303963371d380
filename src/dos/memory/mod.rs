//! The three kinds of memory that a program can ask for: conventional, extended and expanded.

pub(super) mod arena;
mod ems;
mod pool;
mod xms;

pub(super) use ems::{Ems, read_control as read_ems_control};
pub(super) use pool::{Placement, Pool};
pub(super) use xms::Xms;
