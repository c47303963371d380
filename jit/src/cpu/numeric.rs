//! What an embedder can see of the x87, MMX and SSE.

use super::state::Cpu;
use crate::{FpuState, VectorState};

impl Cpu {
    /// The x87's registers.
    pub fn fpu_state(&self) -> FpuState {
        self.fpu.state()
    }

    /// The registers of MMX and SSE.
    pub fn vector_state(&self) -> VectorState {
        VectorState {
            mmx: self.fpu.widened().regs.map(|register| register.significand),
            xmm: self.sse.registers.map(|lanes| u128::from_le_bytes(lanes.0)),
            mxcsr: self.sse.mxcsr.into(),
        }
    }
}
