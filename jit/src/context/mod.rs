//! All that a running instruction can reach, and the way from its addresses to bytes: segments, pages, the bus.

mod access;
mod fetch;
mod state;
mod tlb;
mod translate;
mod window;

pub use self::state::Access;
pub(crate) use self::{
    access::{Processor, Span},
    state::{Context, hint},
};
#[cfg(feature = "native")]
pub(crate) use self::{
    tlb::{Entry, TlbTable},
    window::Window,
};
