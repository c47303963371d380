//! What an embedder chooses when it makes an [`Engine`](crate::Engine).

use std::{fmt, ops::Range, sync::Arc};

/// The processor to imitate, quirks included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Model {
    /// Has no invalid opcodes, and wraps a word at offset FFFFh within its segment.
    I8086,
    /// Adds PUSHA, ENTER, immediate shifts and the like.
    I186,
    /// Faults on a word at offset FFFFh.
    I286,
    /// Adds 32-bit operands and addresses, and faults past offset FFFFh.
    I386,
    /// A Pentium Pro without MMX that, like DOSBox, checks no segment limit.
    #[default]
    I686,
}

impl Model {
    /// Whether an access that runs past offset FFFFh does anything but reach the next linear bytes.
    pub(crate) fn limits_segments(self) -> bool {
        matches!(self, Self::I8086 | Self::I286 | Self::I386)
    }
}

/// How the x87 computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FpuMode {
    /// As `Fast` until the program uses a value that a double cannot hold, and as `Exact` from then on.
    #[default]
    Auto,
    /// In 80 bits.
    Exact,
    /// In doubles.
    Fast,
    /// There is no x87: its instructions do nothing.
    None,
}

/// When guest code is compiled. The choice changes speed and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compilation {
    /// Everything is interpreted.
    Never,
    /// Hot code is compiled on another thread while the interpreter goes on.
    #[default]
    Background,
    /// A block is compiled, while the guest waits, once it has run `heat` times. For tests and measurements.
    Blocking {
        /// With 0, every block is compiled before it first runs.
        heat: u32,
    },
}

/// A region of guest code that has just been compiled.
#[derive(Debug)]
#[non_exhaustive]
pub struct CompiledRegion<'a> {
    /// The guest address that the region grew from.
    pub start: crate::SegOff,
    /// The host code, at the address where it runs.
    pub code: &'a [u8],
    /// The Cranelift IR, if [`Observer::listings`] asks for it.
    pub ir: Option<&'a str>,
    /// Likewise Cranelift's listing of the host code. There is none for the x86-64 code of the baseline back end.
    pub assembly: Option<&'a str>,
}

/// Hears of each compiled region, on the thread that compiled it.
#[derive(Clone)]
pub struct Observer {
    /// Whether to produce [`CompiledRegion::ir`] and [`CompiledRegion::assembly`], which slows compilation.
    pub listings: bool,
    /// Called once for each region.
    pub callback: Arc<dyn Fn(&CompiledRegion<'_>) + Send + Sync>,
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Observer").field("listings", &self.listings).finish_non_exhaustive()
    }
}

/// The settings of an engine. Start from `Options::default()` and assign to the fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The processor.
    pub model: Model,
    /// The x87.
    pub fpu: FpuMode,
    /// When to compile.
    pub compilation: Compilation,
    /// The linear addresses at which the bytes `FE 38 nn` call [`Bus::service`](crate::Bus::service).
    pub services: Range<u32>,
    /// Who hears of compiled regions.
    pub observer: Option<Observer>,
    /// Whether to gather what [`Engine::profile`](crate::Engine::profile) reports, at some cost in speed.
    pub profile: bool,
}
