//! What an embedder chooses when it makes an [`Engine`](crate::Engine).

use std::{fmt, ops::Range, sync::Arc};

use crate::{
    address::{CodeAddress, SegOff},
    model::Model,
    platform::{Platform, Standard},
};

/// How the x87 computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FpuMode {
    /// With the same bits and flags as `Exact`, by the quickest way that the host has.
    #[default]
    Auto,
    /// In 80 bits, one instruction at a time. It is the plain code that `Auto` is tested against.
    Exact,
    /// In doubles, which give the chip's results at 24 and 53 bits of precision.
    Fast,
    /// There is no x87: its instructions do nothing, and those of MMX and SSE are invalid.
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

/// Which back end turns IR into code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackendChoice {
    /// The quickest to compile at first, and the best for what stays hot.
    #[default]
    Tiered,
    /// Only the baseline back end. What it declines is interpreted. For tests and measurements.
    Baseline,
    /// Only Cranelift. For tests and measurements.
    Cranelift,
    /// Only jitdos's own optimiser, or Cranelift on a host that it does not serve. What it declines is interpreted. For
    /// tests and measurements.
    Optimiser,
}

/// A region of guest code that has just been compiled.
#[derive(Debug)]
#[non_exhaustive]
pub struct CompiledRegion<'a> {
    /// The guest address that the region grew from.
    pub start: SegOff,
    /// The same, in any mode.
    pub address: CodeAddress,
    /// The host code, at the address where it runs.
    pub code: &'a [u8],
    /// The Cranelift IR, if [`Observer::listings`] asks for it. It is empty for the baseline back end, which has none.
    pub ir: Option<&'a str>,
    /// Likewise Cranelift's listing of the host code. There is none for the other back ends.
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
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The processor.
    pub model: Model,
    /// The x87.
    pub fpu: FpuMode,
    /// When to compile.
    pub compilation: Compilation,
    /// The physical addresses at which the bytes `FE 38 nn` call [`Bus::service`](crate::Bus::service).
    pub services: Range<u32>,
    /// Who hears of compiled regions.
    pub observer: Option<Observer>,
    /// Whether to gather what [`Engine::profile`](crate::Engine::profile) reports, at some cost in speed.
    pub profile: bool,
    /// The size of RAM in bytes, which is rounded to a whole number of MiB from 2 to 1,024. The default is 16 MiB.
    pub memory: u32,
    /// Whether an attempt to enter protected mode ends the run with [`Exit::ProtectedMode`](crate::Exit).
    pub real_mode_only: bool,
    /// Which back end compiles.
    pub backend: BackendChoice,
    /// The clock and the thread for compiling. The default is the standard library's.
    pub platform: Arc<dyn Platform>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            model: Model::default(),
            fpu: FpuMode::default(),
            compilation: Compilation::default(),
            services: 0..0,
            observer: None,
            profile: false,
            memory: 16 << 20,
            real_mode_only: false,
            backend: BackendChoice::default(),
            platform: Arc::new(Standard),
        }
    }
}
