//! The back ends that start from Cranelift IR.

use cranelift_codegen::{Context, isa::CallConv};
use cranelift_frontend::FunctionBuilderContext;

use super::interface::{Backend, Entry, Failure, Output};
use crate::{
    codegen::Plan,
    lower::{self, Lowered, Target, Weights},
};

/// Turns IR into a host's code.
pub(super) trait Generator: Send {
    fn target(&self) -> Target;
    fn generate(&mut self, unit: &mut Context, weights: &Weights, optimises: bool) -> Result<Option<Vec<u8>>, Failure>;
}

pub(super) struct Lowering<G> {
    generator: G,
    unit: Context,
    builder: FunctionBuilderContext,
}

impl<G: Generator> Lowering<G> {
    pub fn new(generator: G) -> Self {
        Self { generator, unit: Context::new(), builder: FunctionBuilderContext::new() }
    }
}

/// Gives a function the convention of the baseline tier, which calls by System V's on x86-64.
#[cfg(baseline)]
fn add_entries(plan: &Plan, function: Vec<u8>, blocks: &[usize]) -> (Vec<u8>, Vec<Entry>) {
    let (bytes, offsets) = super::baseline::add_adapter(plan, &function, blocks);
    (bytes, blocks.iter().zip(offsets).map(|(&block, offset)| Entry { block, offset, body: None }).collect())
}

/// With no baseline tier a function is called as it is.
#[cfg(not(baseline))]
fn add_entries(_: &Plan, function: Vec<u8>, blocks: &[usize]) -> (Vec<u8>, Vec<Entry>) {
    let entry = |(&block, number): (&usize, u64)| Entry { block, offset: number << crate::runtime::ENTRY_SHIFT };
    (function, blocks.iter().zip(0..).map(entry).collect())
}

impl<G: Generator> Backend for Lowering<G> {
    fn compile(&mut self, plan: &Plan, lists: bool) -> Result<Option<Output>, Failure> {
        self.unit.clear();
        self.unit.set_disasm(lists);
        let target = self.generator.target();
        let convention = if cfg!(target_arch = "x86_64") { CallConv::SystemV } else { target.default_call_conv };
        let Lowered { entries, weights, assumptions } =
            lower::region(plan, target, convention, &mut self.unit.func, &mut self.builder);
        let Some(function) = self.generator.generate(&mut self.unit, &weights, plan.is_optimised)? else {
            return Ok(None);
        };
        let (bytes, entries) = add_entries(plan, function, &entries);
        Ok(Some(Output {
            bytes,
            entries,
            assumptions,
            ir: lists.then(|| self.unit.func.display().to_string()),
            listing: self.unit.compiled_code().and_then(|compiled| compiled.vcode.clone()),
        }))
    }
}
