//! A back end for quick regions on x86-64, which takes Cranelift IR and needs a small part of Cranelift's time.
//!
//! A large program runs thousands of blocks a few thousand times each, so how soon its code is compiled matters more
//! than how well. This back end has one pass each to select, allocate and emit. It knows the integer instructions
//! that the translator commonly makes, and declines a function with any other, which Cranelift then compiles.
//!
//! It relies on the order in which the translator lays out blocks: a value is defined before all that it is live at.

mod allocate;
mod emit;
mod encode;
mod moves;
mod select;
#[cfg(all(test, target_arch = "x86_64", unix))]
mod tests;

use cranelift_codegen::{
    Context,
    isa::{CallConv, TargetIsa},
};

use super::{
    arena::Arena,
    interface::{Backend, Failure, Output},
};

pub(super) struct Baseline(Arena);

impl Baseline {
    /// Gives nothing unless the host can run this back end's code.
    pub fn new(isa: &dyn TargetIsa, arena: &Arena) -> Option<Self> {
        let has_popcnt = isa.isa_flags().iter().any(|flag| flag.name == "has_popcnt" && flag.as_bool() == Some(true));
        (isa.name() == "x64" && isa.default_call_conv() == CallConv::SystemV && has_popcnt).then(|| Self(arena.clone()))
    }
}

impl Backend for Baseline {
    /// Cranelift's tail convention is System V's, up to six arguments.
    fn compile(&mut self, unit: &mut Context, _: bool) -> Result<Option<Output>, Failure> {
        let Some(mut lines) = select::select(&unit.func) else { return Ok(None) };
        let Some(allocation) = allocate::allocate(&unit.func, &mut lines) else { return Ok(None) };
        Ok(self.0.load(&emit::emit(&unit.func, &lines, &allocation))?.map(|code| Output { code, listing: None }))
    }
}
