//! The engine as its embedder sees it: the run loop, and the only place that knows all the others.

#[cfg(feature = "native")]
mod compiler;
mod core;
mod inspect;
#[cfg(feature = "native")]
mod jit;
mod profile;
#[cfg(feature = "native")]
mod regions;
mod run;
mod saved;
mod state;
#[cfg(feature = "native")]
mod worker;

pub use self::{
    core::Stats,
    inspect::Description,
    profile::{HotSpot, Tier},
    run::Exit,
    saved::SavedEngine,
    state::Engine,
};
