//! From a plan to host code: to Cranelift IR, and then through one of three back ends.

use std::{
    error::Error,
    sync::Arc,
    time::{Duration, Instant},
};

use cranelift_codegen::{
    Context,
    ir::{AbiParam, Function, InstBuilder, Signature, types::I64},
    isa::{self, OwnedTargetIsa, TargetIsa},
    settings::{self, Configurable},
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::{baseline, code::Code, plan::Plan, translate};
use crate::{CompiledRegion, Observer, SegOff};

pub(super) struct Compiled {
    pub plan: Plan,
    pub code: Code,
    /// The addresses at which it can be entered, by number.
    pub entries: Vec<SegOff>,
    pub trampoline: Arc<Code>,
    pub time: Duration,
}

pub(super) struct Compiler {
    observer: Option<Observer>,
    /// Made when it is first needed.
    host: Option<Host>,
    context: Context,
    builder: FunctionBuilderContext,
}

#[derive(Clone)]
struct Host {
    /// Cranelift's quick and optimising back ends.
    back_ends: [OwnedTargetIsa; 2],
    has_baseline: bool,
    trampoline: Arc<Code>,
}

/// Cranelift's back end for a kind of host, set up as regions need it.
pub(super) fn back_end(builder: &isa::Builder, optimises: bool) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    let wanted = [
        ("opt_level", if optimises { "speed" } else { "none" }),
        ("enable_verifier", verify),
        ("enable_alias_analysis", "false"),
        ("unwind_info", "false"),
        // Tail calls need it.
        ("preserve_frame_pointers", "true"),
    ];
    wanted.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    let isa = builder.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())?;
    if isa.pointer_type() == I64 && cfg!(target_endian = "little") {
        Ok(isa)
    } else {
        Err("the host is not 64-bit little-endian".into())
    }
}

impl Compiler {
    pub fn new(observer: Option<Observer>) -> Self {
        Self { observer, host: None, context: Context::new(), builder: FunctionBuilderContext::new() }
    }

    pub fn compile(&mut self, plan: Plan) -> Result<Compiled, Box<dyn Error>> {
        let began = Instant::now();
        let Host { back_ends, has_baseline, trampoline } = self.host()?;
        let isa = back_ends[usize::from(plan.is_optimised)].clone();
        let is_listed = self.observer.as_ref().is_some_and(|observer| observer.listings);
        self.context.clear();
        self.context.set_disasm(is_listed);
        let entries = translate::region(&plan, &*isa, &mut self.context.func, &mut self.builder);
        let code = match (has_baseline && !plan.is_optimised).then(|| baseline::compile(&self.context.func)).flatten() {
            Some(bytes) => Code::load(&bytes, isa)?,
            None => Code::compile(&mut self.context, isa)?,
        };
        if let Some(observer) = &self.observer {
            (observer.callback)(&CompiledRegion {
                start: plan.blocks[0].start,
                code: code.bytes(),
                ir: is_listed.then(|| self.context.func.display().to_string()).as_deref(),
                assembly: self.context.compiled_code().and_then(|code| code.vcode.as_deref()),
            });
        }
        Ok(Compiled { plan, code, entries, trampoline, time: began.elapsed() })
    }

    fn host(&mut self) -> Result<Host, Box<dyn Error>> {
        if let Some(host) = &self.host {
            return Ok(host.clone());
        }
        let builder = cranelift_native::builder()?;
        let (isa, optimising) = (back_end(&builder, false)?, back_end(&builder, true)?);
        build_trampoline(&*isa, &mut self.context.func, &mut self.builder);
        let trampoline = Arc::new(Code::compile(&mut self.context, isa.clone())?);
        let host = Host { has_baseline: baseline::suits(&*isa), back_ends: [isa, optimising], trampoline };
        Ok(self.host.insert(host).clone())
    }
}

/// Regions call each other in Cranelift's tail convention, which Rust cannot call.
fn build_trampoline(isa: &dyn TargetIsa, function: &mut Function, context: &mut FunctionBuilderContext) {
    let region = translate::signature();
    function.signature = Signature { call_conv: isa.default_call_conv(), ..region.clone() };
    function.signature.params.push(AbiParam::new(I64));
    let mut builder = FunctionBuilder::new(function, context);
    let (block, region) = (builder.create_block(), builder.import_signature(region));
    builder.append_block_params_for_function_params(block);
    builder.switch_to_block(block);
    let mut arguments = builder.block_params(block).to_vec();
    let code = arguments.remove(arguments.len() - 1);
    let call = builder.ins().call_indirect(region, code, &arguments);
    let outcome = builder.inst_results(call)[0];
    builder.ins().return_(&[outcome]);
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
}
