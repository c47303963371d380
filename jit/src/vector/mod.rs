//! MMX, SSE and SSE2 below their semantics: the SSE registers, the names of operations, and what those do to numbers.
//!
//! The MMX registers are the x87's.

mod lanes;
pub(crate) mod mxcsr;
mod operation;
pub(crate) mod soft;

pub(crate) use self::{
    lanes::Lanes,
    operation::{Conversion, Format, Lanewise, Number, Predicate, Real, Shift},
};

/// Vector registers are numbered together: XMM0 to XMM7, and from here on MM0 to MM7.
pub(crate) const FIRST_MMX: u8 = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Sse {
    pub registers: [Lanes; 8],
    pub mxcsr: u16,
}

crate::record! { Sse { registers, mxcsr } }

impl Sse {
    pub const RESET: Self = Self { registers: [Lanes::of(0); 8], mxcsr: mxcsr::INITIAL };
}

/// The vector registers, as a debugger shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VectorState {
    /// MM0 to MM7, which are the low 64 bits of the x87's physical registers.
    pub mmx: [u64; 8],
    /// XMM0 to XMM7.
    pub xmm: [u128; 8],
    /// SSE's control and status register.
    pub mxcsr: u32,
}
