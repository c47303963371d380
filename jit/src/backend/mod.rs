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
#[cfg(target_arch = "wasm32")]
mod wasm;

pub(crate) use self::interface::{Backend, Entry, Failure, Output, Shared};
#[cfg(target_arch = "wasm32")]
pub(crate) use self::wasm::{Code, Host};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use self::{arena::Code, host::Host};
