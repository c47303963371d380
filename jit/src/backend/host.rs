//! The back ends that a native host has.

#[cfg(all(baseline, target_arch = "x86_64"))]
use super::optimiser::Optimiser;
use super::{
    cranelift::Cranelift,
    interface::{Backend, Failure},
    lowering::Lowering,
};
use crate::options::BackendChoice;

/// One that is quick enough for the guest to wait for.
pub(crate) fn baseline_backend() -> Option<Box<dyn Backend>> {
    #[cfg(baseline)]
    return Some(Box::new(super::baseline::Baseline::default()));
    #[cfg(not(baseline))]
    None
}

/// One that takes any region, and can optimise it.
pub(crate) fn general_backend(choice: BackendChoice) -> Result<Box<dyn Backend>, Failure> {
    let cranelift = Cranelift::new()?;
    match choice {
        #[cfg(all(baseline, target_arch = "x86_64"))]
        BackendChoice::Tiered | BackendChoice::Optimiser if BackendChoice::Optimiser.is_available() => {
            Ok(Box::new(Lowering::new(Optimiser::new(cranelift, choice == BackendChoice::Tiered))))
        }
        _ => Ok(Box::new(Lowering::new(cranelift))),
    }
}
