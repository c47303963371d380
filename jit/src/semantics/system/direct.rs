//! What the system instructions are written against.

use crate::{
    Cpu,
    context::Processor,
    semantics::emit::{Emit, Flow},
    value::Int,
};

/// An [`Emit`] that carries instructions out, and so can hand over the whole processor.
pub(crate) trait Direct: Emit<V = Int> {
    fn cpu(&mut self) -> &mut Cpu;
    /// Declines on the fast path.
    fn processor(&mut self) -> Flow<Processor<'_>>;
}
