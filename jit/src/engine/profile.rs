//! What a profile says.

use std::fmt;

use crate::CodeAddress;

/// How a block runs, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tier {
    /// As host code.
    Compiled,
    /// Interpreted, because nothing is compiled.
    InterpreterOnly,
    /// Interpreted, because it has not been hot for long enough since it was last written.
    Warming,
    /// Decoded each time, because it keeps changing or lies where addresses wrap.
    Uncached,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Compiled => "compiled",
            Self::InterpreterOnly => "interpreted: the compiler is off",
            Self::Warming => "interpreted: not hot for long enough since it was written",
            Self::Uncached => "interpreted: it keeps being rewritten, or lies where addresses wrap",
        })
    }
}

/// A block in which time was spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HotSpot {
    /// Its first instruction.
    pub address: CodeAddress,
    /// About how many cycles it took.
    pub weight: u64,
    /// How it ran when it was last sampled.
    pub tier: Tier,
}
