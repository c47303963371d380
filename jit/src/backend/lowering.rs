//! The back ends that start from Cranelift IR.

use std::sync::Arc;

use cranelift_codegen::Context;
use cranelift_frontend::FunctionBuilderContext;

use super::{
    Code,
    interface::{Backend, Entry, Failure, Output, Shared},
};
use crate::lower::{self, Plan, Target, Weights};

/// Turns IR into a host's code.
pub(super) trait Generator: Send {
    fn target(&self) -> Target;
    fn generate(&mut self, unit: &mut Context, weights: &Weights, optimises: bool) -> Result<Option<Code>, Failure>;
}

pub(super) struct Lowering<G> {
    generator: G,
    shared: Arc<Shared>,
    unit: Context,
    builder: FunctionBuilderContext,
}

impl<G: Generator> Lowering<G> {
    pub fn new(mut generator: G) -> Result<Self, Failure> {
        let (mut unit, mut builder) = (Context::new(), FunctionBuilderContext::new());
        lower::trampoline(generator.target(), &mut unit.func, &mut builder);
        let code = generator.generate(&mut unit, &Weights::new(), false)?.ok_or("there is no room for code")?;
        let shared = Arc::new(Shared { trampoline: code.address(), _code: code, thunks: None });
        Ok(Self { generator, shared, unit, builder })
    }
}

impl<G: Generator> Backend for Lowering<G> {
    fn compile(&mut self, plan: &Plan, lists: bool) -> Result<Option<Output>, Failure> {
        self.unit.clear();
        self.unit.set_disasm(lists);
        let (sites, weights) = lower::region(plan, self.generator.target(), &mut self.unit.func, &mut self.builder);
        Ok(self.generator.generate(&mut self.unit, &weights, plan.is_optimised)?.map(|code| Output {
            code,
            entries: sites.into_iter().map(|site| Entry { site, pinned_code: None }).collect(),
            shared: self.shared.clone(),
            ir: lists.then(|| self.unit.func.display().to_string()),
            listing: self.unit.compiled_code().and_then(|compiled| compiled.vcode.clone()),
        }))
    }
}
