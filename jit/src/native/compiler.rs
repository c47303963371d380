//! From a plan to executable memory, through Cranelift.

use std::{
    error::Error,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use cranelift_codegen::{
    Context,
    ir::{AbiParam, Function, InstBuilder, Signature, types::I64},
    isa::{self, OwnedTargetIsa, TargetIsa},
    settings::{self, Configurable},
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use super::{plan::Plan, translate};
use crate::{CompiledRegion, Observer, SegOff};

const PAGE: usize = 4096;

/// One function in pages of its own, which are executable and not writable, and are freed with it.
pub(super) struct Code {
    module: Mutex<Option<JITModule>>,
    pub address: usize,
    size: usize,
}

impl Code {
    pub fn footprint(&self) -> usize {
        self.size.next_multiple_of(PAGE)
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Ok(Some(module)) = self.module.get_mut().map(Option::take) {
            // SAFETY: code is dropped only between runs of compiled code, once no link leads to it.
            unsafe { module.free_memory() };
        }
    }
}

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
    /// The quick and the optimising back end, and the trampoline, once they have been needed.
    host: Option<([OwnedTargetIsa; 2], Arc<Code>)>,
    context: Context,
    builder: FunctionBuilderContext,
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

    pub fn compile(&mut self, plan: Plan) -> Result<Compiled, String> {
        let began = Instant::now();
        let (back_ends, trampoline) = self.host()?;
        let isa = back_ends[usize::from(plan.is_optimised)].clone();
        self.context.clear();
        let entries = translate::region(&plan, &*isa, &mut self.context.func, &mut self.builder);
        self.context.set_disasm(self.observer.as_ref().is_some_and(|observer| observer.listings));
        let code = self.load(isa)?;
        if let (Some(observer), Some(host)) = (&self.observer, self.context.compiled_code()) {
            let listing = host.vcode.as_ref().map(|assembly| format!("{}\n{assembly}", self.context.func.display()));
            // SAFETY: these are the function's own bytes, which are readable and do not change while `code` lives.
            let bytes =
                unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(code.address), code.size) };
            (observer.callback)(&CompiledRegion {
                start: plan.blocks[0].start,
                code: bytes,
                listing: listing.as_deref(),
            });
        }
        Ok(Compiled { plan, code, entries, trampoline, time: began.elapsed() })
    }

    fn host(&mut self) -> Result<([OwnedTargetIsa; 2], Arc<Code>), String> {
        if let Some(host) = &self.host {
            return Ok(host.clone());
        }
        let builder = cranelift_native::builder()?;
        let (isa, optimising) = (back_end(&builder, false)?, back_end(&builder, true)?);
        build_trampoline(&*isa, &mut self.context.func, &mut self.builder);
        let trampoline = Arc::new(self.load(isa.clone())?);
        Ok(self.host.insert(([isa, optimising], trampoline)).clone())
    }

    /// Compiles the function in the context, and makes it executable.
    fn load(&mut self, isa: OwnedTargetIsa) -> Result<Code, String> {
        let mut module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        let defined = self.define(&mut module).map_err(|error| error.to_string());
        let size = self.context.compiled_code().map_or(0, |code| code.code_buffer().len());
        let mut code = Code { module: Mutex::new(Some(module)), address: 0, size };
        code.address = defined?;
        Ok(code)
    }

    fn define(&mut self, module: &mut JITModule) -> Result<usize, Box<dyn Error>> {
        let id = module.declare_anonymous_function(&self.context.func.signature)?;
        module.define_function(id, &mut self.context)?;
        module.finalize_definitions()?;
        Ok(module.get_finalized_function(id).expose_provenance())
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
