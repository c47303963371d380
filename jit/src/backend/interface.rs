//! What every back end does.

use cranelift_codegen::Context;

use super::Code;

/// Why a host can run no compiled code at all.
pub(crate) type Failure = Box<dyn std::error::Error>;

pub(crate) struct Output {
    pub code: Code,
    /// The host code as text, if it was asked for and the back end has any.
    pub listing: Option<String>,
}

pub(crate) trait Backend: Send {
    /// Compiles `unit.func`, or declines it and leaves it as it is for another back end.
    fn compile(&mut self, unit: &mut Context, lists: bool) -> Result<Option<Output>, Failure>;
}
