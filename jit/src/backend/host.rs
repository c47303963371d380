//! The back ends that a native host has.

use super::{
    arena::Arena,
    cranelift::Cranelift,
    interface::{Backend, Failure},
    lowering::Lowering,
};

/// All of them put their code in one arena.
#[derive(Clone, Default)]
pub(crate) struct Host(Arena);

impl Host {
    /// One that is quick enough for the guest to wait for. It must be used on the guest's thread.
    pub fn baseline(&self) -> Option<Box<dyn Backend>> {
        #[cfg(baseline)]
        return Some(Box::new(super::baseline::Baseline::new(&self.0)));
        #[cfg(not(baseline))]
        None
    }

    /// One that takes any region, and can optimise it.
    pub fn general(&self) -> Result<Box<dyn Backend>, Failure> {
        Ok(Box::new(Lowering::new(Cranelift::new(&self.0)?)?))
    }
}
