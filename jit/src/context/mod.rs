//! All that a running instruction can reach, and the way from its addresses to bytes: segments, pages, the bus.

mod access;
mod coherence;
mod fetch;
#[cfg(feature = "native")]
mod links;
mod mapping;
mod state;
mod tlb;
mod translate;
mod window;

pub use self::state::Access;
pub(crate) use self::{
    access::{Processor, Span},
    state::{Context, NoTables, hint},
};
#[cfg(feature = "native")]
pub(crate) use self::{
    links::{LINKS, Link},
    tlb::{Entry, TlbTable},
    window::Window,
};
