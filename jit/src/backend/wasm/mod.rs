//! The back end for an engine that itself runs as WebAssembly. Each region becomes a module of its own.
//!
//! The module shares the engine's memory and table, so a host address is an offset in that memory, and a function's
//! address is its place in that table. The embedder supplies the imports of `regions`, as web/src/worker/regions.js does.

mod body;
mod control;
mod encoder;
mod float;
mod loops;
mod operands;
mod scalar;
mod usage;
mod vector;

use cranelift_codegen::{Context, isa::CallConv};
use target_lexicon::PointerWidth;

use super::{
    interface::{Backend, Failure},
    lowering::{Generator, Lowering},
};
use crate::{
    BackendChoice,
    lower::{Target, Weights},
};

/// About what a browser takes for a module, however small, and for each of its bytes.
const MODULE_FOOTPRINT: usize = 4096;
const BYTE_FOOTPRINT: usize = 2;

#[link(wasm_import_module = "regions")]
unsafe extern "C" {
    /// Instantiates a module and puts its function in the table. Gives its place there, or 0 if the module is refused.
    fn install(bytes: *const u8, length: usize) -> u32;
    fn release(place: u32);
}

/// A function in the table, which it leaves when this is dropped.
pub(crate) struct Code {
    place: u32,
    module: Vec<u8>,
}

impl Code {
    pub fn address(&self) -> u64 {
        self.place.into()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.module
    }

    /// The host memory that it takes.
    pub fn footprint(&self) -> usize {
        MODULE_FOOTPRINT + BYTE_FOOTPRINT * self.module.len()
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the place is this code's own, and code is dropped only once no link leads to it.
        unsafe { release(self.place) }
    }
}

struct Wasm;

impl Generator for Wasm {
    fn target(&self) -> Target {
        Target { default_call_conv: CallConv::SystemV, pointer_width: PointerWidth::U32, page_size_align_log2: 16 }
    }

    fn generate(&mut self, unit: &mut Context, _: &Weights, _: bool) -> Result<Option<Code>, Failure> {
        let module = encoder::module(&unit.func)?;
        // SAFETY: the embedder reads these bytes during the call, and runs nothing.
        match unsafe { install(module.as_ptr(), module.len()) } {
            0 => Err("the browser has refused a module; it may lack WebAssembly's tail calls".into()),
            place => Ok(Some(Code { place, module })),
        }
    }
}

/// As for any other host. The browser has its own tiers, so one back end serves for all.
#[derive(Clone, Default)]
pub(crate) struct Host(());

impl Host {
    pub fn baseline(&self) -> Option<Box<dyn Backend>> {
        None
    }

    pub fn general(&self, _: BackendChoice) -> Result<Box<dyn Backend>, Failure> {
        Ok(Box::new(Lowering::new(Wasm)?))
    }
}
