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

use super::interface::{Backend, Failure, Output};
use crate::{BackendChoice, lower::Target};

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

impl Backend for Wasm {
    fn compile(&mut self, unit: &mut Context, _: bool) -> Result<Option<Output>, Failure> {
        let module = encoder::module(&unit.func)?;
        // SAFETY: the embedder reads these bytes during the call, and runs nothing.
        match unsafe { install(module.as_ptr(), module.len()) } {
            0 => Err("the browser has refused a module; it may lack WebAssembly's tail calls".into()),
            place => Ok(Some(Output { code: Code { place, module }, listing: None })),
        }
    }
}

/// As for any other host. The browser has its own tiers, so one back end serves for all.
pub(crate) struct Backends {
    pub target: Target,
    pub tiers: [Vec<Box<dyn Backend>>; 2],
    pub general: Box<dyn Backend>,
}

impl Backends {
    pub fn new(_: BackendChoice) -> Result<Self, Failure> {
        let target =
            Target { default_call_conv: CallConv::SystemV, pointer_width: PointerWidth::U32, page_size_align_log2: 16 };
        Ok(Self { target, tiers: [vec![Box::new(Wasm)], vec![Box::new(Wasm)]], general: Box::new(Wasm) })
    }
}
