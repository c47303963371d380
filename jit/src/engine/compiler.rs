//! Running a back end on a plan: timing it, and telling the observer.

use std::time::Duration;

use crate::{
    CompiledRegion, Options,
    backend::{Backend, Failure, Host, Output},
    lower::Plan,
};

pub(super) struct Compiled {
    pub plan: Plan,
    /// `None` if the back end has declined it.
    pub output: Option<Output>,
    pub time: Duration,
}

pub(super) struct Compiler {
    options: Options,
    host: Host,
    /// The general one is made when it is first needed.
    backend: Option<Box<dyn Backend>>,
}

impl Compiler {
    pub fn general(options: Options, host: Host) -> Self {
        Self { options, host, backend: None }
    }

    pub fn baseline(options: Options, host: Host) -> Option<Self> {
        Some(Self { options, backend: Some(host.baseline()?), host })
    }

    pub fn compile(&mut self, plan: Plan) -> Result<Compiled, Failure> {
        let (began, observer) = (self.options.platform.now(), self.options.observer.as_ref());
        let backend = self.backend.take().map_or_else(|| self.host.general(self.options.backend), Ok)?;
        let output = self.backend.insert(backend).compile(&plan, observer.is_some_and(|observer| observer.listings))?;
        if let (Some(observer), Some(output)) = (observer, &output) {
            let address = plan.blocks[0].site.pc.address(plan.blocks[0].site.base);
            let (ir, assembly) = (output.ir.as_deref(), output.listing.as_deref());
            (observer.callback)(&CompiledRegion {
                start: address.narrow(),
                address,
                code: output.code.bytes(),
                ir,
                assembly,
            });
        }
        Ok(Compiled { plan, output, time: self.options.platform.now().saturating_sub(began) })
    }

    /// As [`compile`](Self::compile), with a panic as one more failure.
    pub fn attempt(&mut self, plan: Plan) -> Result<Compiled, String> {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.compile(plan)));
        outcome.map_err(|_| "the compiler has failed")?.map_err(|error| error.to_string())
    }
}
