//! Addresses as a program writes them.

use std::fmt;

/// A real-mode address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SegOff {
    /// The paragraph number.
    pub segment: u16,
    /// Bytes from the start of the segment.
    pub offset: u16,
}

impl SegOff {
    /// Joins a segment and an offset.
    #[inline(always)]
    pub const fn new(segment: u16, offset: u16) -> Self {
        Self { segment, offset }
    }

    /// The linear address, before the A20 gate.
    #[inline(always)]
    pub const fn linear(self) -> u32 {
        self.segment as u32 * 16 + self.offset as u32
    }

    /// The address `bytes` further on, wrapped within the segment.
    #[must_use]
    pub const fn plus(self, bytes: u16) -> Self {
        Self::new(self.segment, self.offset.wrapping_add(bytes))
    }
}

impl fmt::Display for SegOff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04X}:{:04X}", self.segment, self.offset)
    }
}

/// The address of an instruction in any mode, with what is needed to find it and to disassemble it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct CodeAddress {
    /// CS.
    pub selector: u16,
    /// EIP.
    pub offset: u32,
    /// The linear address at which the segment starts.
    pub base: u32,
    /// Whether it is a 32-bit segment.
    pub wide: bool,
}

impl CodeAddress {
    /// The linear address, before paging and the A20 gate.
    pub const fn linear(self) -> u32 {
        self.base.wrapping_add(self.offset)
    }

    /// The address `bytes` further on, wrapped within the segment.
    #[must_use]
    pub const fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset.wrapping_add(bytes) & if self.wide { u32::MAX } else { 0xFFFF }, ..self }
    }

    /// CS and the low half of EIP.
    pub const fn narrow(self) -> SegOff {
        SegOff::new(self.selector, self.offset as u16)
    }
}

impl From<SegOff> for CodeAddress {
    fn from(at: SegOff) -> Self {
        Self { selector: at.segment, offset: at.offset.into(), base: u32::from(at.segment) * 16, wide: false }
    }
}

impl fmt::Display for CodeAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04X}:{:02$X}", self.selector, self.offset, if self.wide { 8 } else { 4 })
    }
}
