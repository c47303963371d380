//! From Cranelift IR to something that runs.

mod arena;
mod baseline;
mod cranelift;
mod host;
mod interface;

#[cfg(test)]
pub(crate) use self::cranelift::configure;
pub(crate) use self::{arena::Code, host::Backends, interface::Failure};
