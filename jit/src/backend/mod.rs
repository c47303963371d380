//! From Cranelift IR to something that runs.

#[cfg(not(target_arch = "wasm32"))]
mod arena;
#[cfg(not(target_arch = "wasm32"))]
mod baseline;
#[cfg(not(target_arch = "wasm32"))]
mod cranelift;
#[cfg(not(target_arch = "wasm32"))]
mod host;
mod interface;
#[cfg(target_arch = "wasm32")]
mod wasm;

#[cfg(test)]
pub(crate) use self::cranelift::configure;
pub(crate) use self::interface::Failure;
#[cfg(target_arch = "wasm32")]
pub(crate) use self::wasm::{Backends, Code};
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use self::{arena::Code, host::Backends};
