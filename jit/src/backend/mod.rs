//! From a plan to something that runs.

#[cfg(not(target_arch = "wasm32"))]
mod arena;
#[cfg(baseline)]
mod assembler;
#[cfg(baseline)]
mod baseline;
#[cfg(not(target_arch = "wasm32"))]
mod cranelift;
#[cfg(not(target_arch = "wasm32"))]
mod host;
mod interface;
mod lowering;
#[cfg(all(baseline, target_arch = "x86_64"))]
mod optimiser;
#[cfg(not(target_arch = "wasm32"))]
mod pages;
#[cfg(target_arch = "wasm32")]
mod wasm;

pub(crate) use self::interface::{Backend, Failure, Output};
#[cfg(target_arch = "wasm32")]
pub(crate) use self::wasm::{Arena, Code, baseline_backend, general_backend};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use self::{
    arena::{Arena, Code},
    host::{baseline_backend, general_backend},
};
#[cfg(baseline)]
pub(crate) use self::{baseline::Diversion, interface::Body};
