//! The back ends that this host has.

use super::{
    arena::Arena,
    baseline::Baseline,
    cranelift::{Cranelift, configure},
    interface::{Backend, Failure},
};
use crate::{BackendChoice, lower::Target};

pub(crate) struct Backends {
    pub target: Target,
    /// For quick regions and for optimised ones: the back ends to try, in order.
    pub tiers: [Vec<Box<dyn Backend>>; 2],
    /// One that declines nothing, for the trampoline.
    pub general: Box<dyn Backend>,
}

impl Backends {
    pub fn new(choice: BackendChoice) -> Result<Self, Failure> {
        let (builder, arena) = (cranelift_native::builder()?, Arena::new()?);
        let (quick, optimising) = (configure(&builder, false)?, configure(&builder, true)?);
        let cranelift = |isa: &_| Box::new(Cranelift::new(isa, &arena)) as Box<dyn Backend>;
        let baseline = || Baseline::new(&*quick, &arena).map(|baseline| Box::new(baseline) as Box<dyn Backend>);
        let tiers = match choice {
            BackendChoice::Tiered => {
                [baseline().into_iter().chain([cranelift(&quick)]).collect(), vec![cranelift(&optimising)]]
            }
            BackendChoice::Baseline => [(); 2].map(|()| Vec::from_iter(baseline())),
            BackendChoice::Cranelift => [vec![cranelift(&quick)], vec![cranelift(&optimising)]],
        };
        Ok(Self { target: quick.frontend_config(), tiers, general: cranelift(&quick) })
    }
}
