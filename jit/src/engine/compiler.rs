//! From a plan to host code: to Cranelift IR, and then through a back end.

use std::{sync::Arc, time::Duration};

use cranelift_codegen::Context;
use cranelift_frontend::FunctionBuilderContext;

use crate::{
    CompiledRegion, Options,
    backend::{Backends, Code, Failure},
    blocks::Site,
    lower::{self, Plan},
};

pub(super) struct Compiled {
    pub plan: Plan,
    /// `None` if every back end has declined it.
    pub code: Option<Code>,
    /// The places at which it can be entered, by number.
    pub entries: Vec<Site>,
    pub trampoline: Arc<Code>,
    pub time: Duration,
}

pub(super) struct Compiler {
    options: Options,
    /// Made, with the trampoline, when they are first needed.
    backends: Option<(Backends, Arc<Code>)>,
    unit: Context,
    builder: FunctionBuilderContext,
}

impl Compiler {
    pub fn new(options: Options) -> Self {
        Self { options, backends: None, unit: Context::new(), builder: FunctionBuilderContext::new() }
    }

    pub fn compile(&mut self, plan: Plan) -> Result<Compiled, Failure> {
        let began = self.options.platform.now();
        let started = self.backends.take().map_or_else(|| self.start(), Ok)?;
        let ((backends, trampoline), observer) = (self.backends.insert(started), self.options.observer.as_ref());
        let lists = observer.is_some_and(|observer| observer.listings);
        self.unit.clear();
        let entries = lower::region(&plan, backends.target, &mut self.unit.func, &mut self.builder);
        let mut attempts = backends.tiers[usize::from(plan.is_optimised)].iter_mut();
        let output = attempts.find_map(|backend| backend.compile(&mut self.unit, lists).transpose()).transpose()?;
        if let (Some(observer), Some(output)) = (observer, &output) {
            let address = plan.blocks[0].site.pc.address(plan.blocks[0].site.base);
            (observer.callback)(&CompiledRegion {
                start: address.narrow(),
                address,
                code: output.code.bytes(),
                ir: lists.then(|| self.unit.func.display().to_string()).as_deref(),
                assembly: output.listing.as_deref(),
            });
        }
        let (code, time) = (output.map(|output| output.code), self.options.platform.now().saturating_sub(began));
        Ok(Compiled { plan, code, entries, trampoline: trampoline.clone(), time })
    }

    fn start(&mut self) -> Result<(Backends, Arc<Code>), Failure> {
        let mut backends = Backends::new(self.options.backend)?;
        lower::trampoline(backends.target, &mut self.unit.func, &mut self.builder);
        let trampoline = backends.general.compile(&mut self.unit, false)?.ok_or("no back end suits this host")?;
        Ok((backends, Arc::new(trampoline.code)))
    }
}
