//! The stages, one after the other.

use cranelift_codegen::Context;

use super::{import::import, layout::assemble, liveness::Liveness, registers::Allocator, schedule::schedule};
use crate::{
    backend::{cranelift::Cranelift, interface::Failure, lowering::Generator},
    lower::{Target, Weights},
};

pub(in crate::backend) struct Optimiser {
    cranelift: Cranelift,
    /// Whether Cranelift gets the regions that this declines.
    falls_back: bool,
}

impl Optimiser {
    pub fn new(cranelift: Cranelift, falls_back: bool) -> Self {
        Self { cranelift, falls_back }
    }
}

fn compile(unit: &mut Context, weights: &Weights, optimises: bool) -> Option<Vec<u8>> {
    unit.flowgraph();
    let mut program = schedule(&import(unit, weights)?);
    let liveness = Liveness::new(&mut program);
    let mut allocator = Allocator::new(&program, &liveness);
    // Each round starts a loop with the registers that the last one ended it with. With spills, that takes one more.
    if optimises {
        allocator.round(true);
        if !allocator.slots.is_empty() {
            allocator.round(true);
        }
    }
    let bodies = allocator.round(false);
    assemble(&program, allocator, &bodies)
}

impl Generator for Optimiser {
    fn target(&self) -> Target {
        self.cranelift.target()
    }

    fn generate(&mut self, unit: &mut Context, weights: &Weights, optimises: bool) -> Result<Option<Vec<u8>>, Failure> {
        match compile(unit, weights, optimises) {
            None if self.falls_back => self.cranelift.generate(unit, weights, optimises),
            bytes => Ok(bytes),
        }
    }
}
