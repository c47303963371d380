//! The back ends that a native host has.

#[cfg(all(baseline, target_arch = "x86_64"))]
use super::optimiser::Optimiser;
use super::{
    arena::Arena,
    cranelift::Cranelift,
    interface::{Backend, Failure},
    lowering::Lowering,
};
use crate::BackendChoice;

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
    pub fn general(&self, choice: BackendChoice) -> Result<Box<dyn Backend>, Failure> {
        let cranelift = Cranelift::new(&self.0)?;
        match choice {
            #[cfg(all(baseline, target_arch = "x86_64"))]
            BackendChoice::Tiered | BackendChoice::Optimiser if Optimiser::suits_host() => {
                Ok(Box::new(Lowering::new(Optimiser::new(&self.0, cranelift, choice == BackendChoice::Tiered))?))
            }
            _ => Ok(Box::new(Lowering::new(cranelift)?)),
        }
    }
}
