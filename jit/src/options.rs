//! What an embedder chooses when it makes an [`Engine`](crate::Engine).

use std::{fmt, ops::Range, sync::Arc};

use crate::{
    address::CodeAddress,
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
    #[cfg(feature = "testing")]
    Blocking {
        /// With 0, every block is compiled before it first runs.
        heat: u32,
    },
}

/// Which back end turns IR into code. Only the feature `testing` exports it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "testing"), allow(dead_code, reason = "only tests choose"))]
#[non_exhaustive]
pub enum BackendChoice {
    /// The quickest to compile at first, and the best for what stays hot.
    #[default]
    Tiered,
    /// Only the baseline back end. What it declines is interpreted. For tests and measurements.
    Baseline,
    /// Only Cranelift. For tests and measurements.
    Cranelift,
    /// Only jitdos's own optimiser. What it declines is interpreted. For tests and measurements.
    Optimiser,
}

#[cfg_attr(not(any(feature = "native", feature = "testing")), allow(dead_code, reason = "nothing compiles"))]
impl BackendChoice {
    /// Whether this host has it. In WebAssembly, `Cranelift` stands for the back end that turns its IR into modules.
    pub fn is_available(self) -> bool {
        match self {
            Self::Tiered | Self::Cranelift => cfg!(feature = "native"),
            Self::Baseline => cfg!(baseline),
            #[cfg(all(baseline, target_arch = "x86_64"))]
            Self::Optimiser => {
                use std::arch::is_x86_feature_detected as has;
                has!("avx") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
            }
            #[cfg(not(all(baseline, target_arch = "x86_64")))]
            Self::Optimiser => false,
        }
    }
}

/// A region of guest code that has just been compiled.
#[derive(Debug)]
#[non_exhaustive]
pub struct CompiledRegion<'a> {
    /// The guest address that the region grew from.
    pub address: CodeAddress,
    /// The host code, at the address where it runs.
    pub code: &'a [u8],
    /// The Cranelift IR, if [`Observer::listings`] asks for it. It is empty for the baseline back end, which has none.
    pub ir: Option<&'a str>,
    /// Likewise Cranelift's listing of the host code. There is none for the other back ends.
    pub assembly: Option<&'a str>,
}

/// Hears of each compiled region, as it is installed.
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
    /// The bytes of the host's memory that decoded and compiled code may take. Past that, the oldest is dropped. The
    /// default is 288 MiB, or 96 MiB on a 32-bit host.
    pub cache_size: usize,
    /// Which back end compiles.
    #[cfg(feature = "testing")]
    pub backend: BackendChoice,
    #[cfg(not(feature = "testing"))]
    #[cfg_attr(not(feature = "native"), allow(dead_code, reason = "nothing compiles"))]
    pub(crate) backend: BackendChoice,
    /// The clock and the thread for compiling. The default is the standard library's.
    pub platform: Arc<dyn Platform>,
}

impl Options {
    /// The part of the cache that is for decoded blocks.
    pub(crate) fn block_capacity(&self) -> usize {
        self.cache_size - self.code_capacity()
    }

    /// The part that is for compiled code.
    pub(crate) fn code_capacity(&self) -> usize {
        self.cache_size / 3
    }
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
            cache_size: if cfg!(target_pointer_width = "64") { 288 << 20 } else { 96 << 20 },
            backend: BackendChoice::default(),
            platform: Arc::new(Standard),
        }
    }
}
