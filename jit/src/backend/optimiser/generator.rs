//! The stages, one after the other.

use cranelift_codegen::{Context, isa::CallConv};

use super::{import::import, layout::assemble, liveness::Liveness, registers::Allocator, schedule::schedule};
use crate::{
    backend::{
        arena::{Arena, Code},
        cranelift::Cranelift,
        interface::Failure,
        lowering::Generator,
    },
    lower::{Target, Weights},
};

pub(in crate::backend) struct Optimiser {
    arena: Arena,
    cranelift: Cranelift,
    /// Whether Cranelift gets the regions that this declines.
    falls_back: bool,
}

impl Optimiser {
    pub fn suits_host() -> bool {
        use std::arch::is_x86_feature_detected as has;
        has!("avx") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
    }

    pub fn new(arena: &Arena, cranelift: Cranelift, falls_back: bool) -> Self {
        Self { arena: arena.clone(), cranelift, falls_back }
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

    fn generate(&mut self, unit: &mut Context, weights: &Weights, optimises: bool) -> Result<Option<Code>, Failure> {
        if unit.func.signature.call_conv == CallConv::Tail {
            match compile(unit, weights, optimises) {
                Some(bytes) => return self.arena.load(&bytes),
                None if !self.falls_back => return Ok(None),
                None => {}
            }
        }
        self.cranelift.generate(unit, weights, optimises)
    }
}
