//! Executable memory, from cranelift-jit.

use std::{error::Error, sync::Mutex};

use cranelift_codegen::{Context, ir::Signature, isa::OwnedTargetIsa};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};

const PAGE: usize = 4096;
const ALIGNMENT: u64 = 16;

/// One function in pages of its own, which are executable and not writable, and are freed with it.
pub(super) struct Code {
    module: Mutex<Option<JITModule>>,
    pub address: usize,
    size: usize,
}

impl Code {
    /// Has Cranelift compile the function in the context.
    pub fn compile(context: &mut Context, isa: OwnedTargetIsa) -> Result<Self, Box<dyn Error>> {
        Self::new(isa, |module, id| {
            module.define_function(id, context)?;
            Ok(context.compiled_code().map_or(0, |code| code.code_buffer().len()))
        })
    }

    /// Loads code that has been compiled already.
    pub fn load(bytes: &[u8], isa: OwnedTargetIsa) -> Result<Self, Box<dyn Error>> {
        Self::new(isa, |module, id| {
            module.define_function_bytes(id, ALIGNMENT, bytes, &[])?;
            Ok(bytes.len())
        })
    }

    fn new(
        isa: OwnedTargetIsa,
        define: impl FnOnce(&mut JITModule, FuncId) -> Result<usize, Box<dyn Error>>,
    ) -> Result<Self, Box<dyn Error>> {
        // The module needs a signature only for calls between its own functions.
        let signature = Signature::new(isa.default_call_conv());
        let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        let mut code = Self { module: Mutex::new(Some(module)), address: 0, size: 0 };
        if let Ok(Some(module)) = code.module.get_mut() {
            let id = module.declare_anonymous_function(&signature)?;
            code.size = define(module, id)?;
            module.finalize_definitions()?;
            code.address = module.get_finalized_function(id).expose_provenance();
        }
        Ok(code)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these are the function's own bytes, which are readable and do not change while it lives.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.size) }
    }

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
