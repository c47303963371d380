//! The processor's registers.

mod arithmetic;
mod exception;
mod flags;
mod mode;
mod names;
mod numeric;
mod privileged;
mod saved;
mod segment;
mod state;
mod system;

pub(crate) use self::{
    arithmetic::{Arithmetic, Operation},
    exception::Exception,
    flags::*,
    mode::{Mode, Pc},
    segment::{Intent, SegmentRegister},
    system::{cr0, cr4, dr6},
};
pub use self::{
    exception::Fault,
    flags::Flag,
    names::{Reg, Seg},
    segment::Segment,
    state::Cpu,
    system::Table,
};
