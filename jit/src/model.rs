//! The processors that can be imitated, and how they differ.

use std::cmp::Ordering;

/// The processor to imitate, quirks included. An older one is less than a newer one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Model {
    /// Has no invalid opcodes, and wraps a word at offset FFFFh within its segment.
    I8086,
    /// Adds PUSHA, ENTER, immediate shifts and the like.
    I186,
    /// Adds protected mode, and faults on a word at offset FFFFh.
    I286,
    /// Adds 32-bit operands and addresses, paging and virtual-8086 mode, and faults past offset FFFFh.
    I386,
    /// A Pentium Pro, which adds CMOV and PAE but has no MMX.
    #[default]
    I686,
    /// Adds BSWAP, XADD, CMPXCHG and CPUID. From here on, as in DOSBox, real mode checks no segment limit.
    I486,
    /// A Pentium, which adds RDTSC, CMPXCHG8B, 4 MiB pages and MMX.
    I586,
    /// Has all of the others' instructions, and SYSENTER, FXSAVE, SSE and SSE2.
    Pentium4,
}

impl Model {
    #[inline(always)]
    const fn generation(self) -> u8 {
        match self {
            Self::I8086 => 0,
            Self::I186 => 1,
            Self::I286 => 2,
            Self::I386 => 3,
            Self::I486 => 4,
            Self::I586 => 5,
            Self::I686 => 6,
            Self::Pentium4 => 7,
        }
    }

    /// Whether, in real mode, an access that runs past a segment's limit does anything but reach the next bytes.
    pub(crate) fn limits_segments(self) -> bool {
        matches!(self, Self::I8086 | Self::I286 | Self::I386)
    }
}

impl Ord for Model {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        self.generation().cmp(&other.generation())
    }
}

impl PartialOrd for Model {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
