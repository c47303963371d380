//! Cranelift's own code generator, with its optimiser or without.

use cranelift_codegen::{
    Context,
    control::ControlPlane,
    ir::types::I64,
    isa::OwnedTargetIsa,
    settings::{self, Configurable},
};

use super::{interface::Failure, lowering::Generator};
use crate::lower::{Target, Weights};

/// Sets up the generator as regions need it.
pub(super) fn configure(optimises: bool) -> Result<OwnedTargetIsa, Failure> {
    let mut flags = settings::builder();
    let wanted = [
        ("opt_level", if optimises { "speed" } else { "none" }),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_alias_analysis", "false"),
        ("unwind_info", "false"),
        // Windows commits a stack a page at a time.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    wanted.into_iter().try_for_each(|(name, value)| flags.set(name, value))?;
    let isa = cranelift_native::builder()?.finish(settings::Flags::new(flags))?;
    if isa.pointer_type() == I64 && cfg!(target_endian = "little") {
        Ok(isa)
    } else {
        Err("the host is not 64-bit little-endian".into())
    }
}

pub(super) struct Cranelift {
    /// Without the optimiser, and with it.
    generators: [OwnedTargetIsa; 2],
}

impl Cranelift {
    pub fn new() -> Result<Self, Failure> {
        Ok(Self { generators: [configure(false)?, configure(true)?] })
    }
}

impl Generator for Cranelift {
    fn target(&self) -> Target {
        self.generators[0].frontend_config()
    }

    fn generate(&mut self, unit: &mut Context, _: &Weights, optimises: bool) -> Result<Option<Vec<u8>>, Failure> {
        let generator = &*self.generators[usize::from(optimises)];
        let compiled = unit.compile(generator, &mut ControlPlane::default()).map_err(|error| error.inner)?;
        // A host too old for an instruction, such as one that rounds, would need the address of a library function.
        Ok(compiled.buffer.relocs().is_empty().then(|| compiled.code_buffer().to_vec()))
    }
}
