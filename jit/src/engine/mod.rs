//! The engine as its embedder sees it: the run loop, and the only place that knows all the others.

#[cfg(baseline)]
mod chains;
#[cfg(feature = "native")]
mod compiler;
mod core;
#[cfg(feature = "native")]
mod deoptimiser;
mod inspect;
#[cfg(feature = "native")]
mod jit;
mod profile;
#[cfg(feature = "native")]
mod regions;
mod run;
mod saved;
#[cfg(feature = "native")]
mod scheduler;
mod state;
#[cfg(feature = "native")]
mod tracer;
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
