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
    lower::{Target, Weights},
    options::BackendChoice,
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

/// A function in the table. It must be freed only between runs of compiled code, once no link leads to it.
pub(crate) struct Code {
    place: u32,
    module: Vec<u8>,
}

impl Code {
    pub fn address(&self) -> u64 {
        self.place.into()
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the place is this code's own.
        unsafe { release(self.place) }
    }
}

fn footprint(module_size: usize) -> usize {
    MODULE_FOOTPRINT + BYTE_FOOTPRINT * module_size
}

/// The browser holds the code, so this only counts it.
pub(crate) struct Arena {
    capacity: usize,
    used: usize,
}

impl Arena {
    pub fn new(capacity: usize) -> Result<Self, Failure> {
        Ok(Self { capacity, used: 0 })
    }

    pub fn is_full(&self, size: usize) -> bool {
        self.used != 0 && self.used + footprint(size) > self.capacity
    }

    pub fn install(&mut self, module: &[u8]) -> Result<Option<Code>, Failure> {
        // SAFETY: the embedder reads these bytes during the call, and runs nothing.
        let place = unsafe { install(module.as_ptr(), module.len()) };
        if place == 0 {
            return Err("the browser has refused a module".into());
        }
        self.used += footprint(module.len());
        Ok(Some(Code { place, module: module.to_vec() }))
    }

    pub fn free(&mut self, code: Code) {
        self.used -= footprint(code.module.len());
    }

    pub fn bytes<'a>(&self, code: &'a Code) -> &'a [u8] {
        &code.module
    }
}

struct Wasm;

impl Generator for Wasm {
    fn target(&self) -> Target {
        Target { default_call_conv: CallConv::SystemV, pointer_width: PointerWidth::U32, page_size_align_log2: 16 }
    }

    fn generate(&mut self, unit: &mut Context, _: &Weights, _: bool) -> Result<Option<Vec<u8>>, Failure> {
        Ok(Some(encoder::module(&unit.func)?))
    }
}

/// The browser has its own tiers, so one back end serves for all.
pub(crate) fn baseline_backend() -> Option<Box<dyn Backend>> {
    None
}

pub(crate) fn general_backend(_: BackendChoice) -> Result<Box<dyn Backend>, Failure> {
    Ok(Box::new(Lowering::new(Wasm)))
}
