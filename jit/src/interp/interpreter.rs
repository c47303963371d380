//! The machine that the semantics are carried out on.

use crate::{
    Bus,
    context::{Context, Processor},
    value::Concrete,
};

pub(super) struct Interpreter<'a, 'b> {
    pub context: &'a mut Context,
    /// `None` on the fast path.
    pub bus: Option<&'a mut (dyn Bus + 'b)>,
}

impl Concrete for Interpreter<'_, '_> {}

impl Interpreter<'_, '_> {
    #[inline(always)]
    pub fn slow_path(&mut self) -> Option<Processor<'_>> {
        Some(Processor { bus: &mut **self.bus.as_mut()?, context: self.context })
    }
}
