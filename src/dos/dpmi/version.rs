//! The numbers by which the host describes itself and the processor.

use jitdos_jit::Model;

/// 0.90.
pub(super) const VERSION: u16 = 90;

/// The number by which DPMI knows a processor.
pub(super) fn processor(model: Model) -> u8 {
    [Model::I386, Model::I486, Model::I586, Model::I686].iter().filter(|&&since| model >= since).count() as u8 + 2
}
