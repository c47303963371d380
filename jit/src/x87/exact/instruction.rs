//! One instruction as the exact FPU is given it: its encoding, where it is, and what it may reach outside the FPU.

use super::encodings;

/// The size of the largest memory operand, which is FNSAVE's with a 32-bit operand size.
pub(crate) const LARGEST_OPERAND: usize = 108;

/// What an instruction does with its memory operand, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Transfer {
    None,
    Read(u8),
    Write(u8),
}

/// An address, as an error's handler is told it.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Pointer {
    pub selector: u16,
    pub offset: u32,
}

crate::record! { Pointer { selector, offset } }

pub(crate) struct Instruction {
    /// The opcode's low three bits.
    pub escape: u8,
    pub modrm: u8,
    /// Whether the operand size is 32 bits.
    pub wide: bool,
    /// Whether the environment has its protected-mode layout, which it has not in virtual-8086 mode.
    pub is_protected: bool,
    pub code: Pointer,
    pub operand: Pointer,
    /// The caller fills this before a [`Transfer::Read`], and stores it after a [`Transfer::Write`].
    pub data: [u8; LARGEST_OPERAND],
    /// FCMOV reads these, and FCOMI writes them.
    pub eflags: u32,
}

impl Instruction {
    #[inline(always)]
    pub fn new(escape: u8, modrm: u8) -> Self {
        let (code, operand, data) = (Pointer::default(), Pointer::default(), [0; LARGEST_OPERAND]);
        Self { escape, modrm, wide: false, is_protected: false, code, operand, data, eflags: 0 }
    }

    /// `None` if the encoding is invalid.
    #[inline(always)]
    pub fn transfer(&self) -> Option<Transfer> {
        encodings::lookup(self.escape, self.modrm).map(|encoding| encoding.transfer[usize::from(self.wide)])
    }

    /// The i of ST(i).
    #[inline(always)]
    pub(super) fn index(&self) -> u8 {
        self.modrm & 7
    }

    /// The escape and the middle of ModRM, if the operand is in memory.
    #[inline(always)]
    pub(super) fn memory_form(&self) -> Option<(u8, u8)> {
        (self.modrm < 0xC0).then_some((self.escape, self.modrm >> 3 & 7))
    }

    /// Whether it is held up by an earlier error, as all are whose names do not start with FN.
    #[inline(always)]
    pub fn waits(&self) -> bool {
        !matches!(self.memory_form(), Some((1 | 5, 6 | 7)))
            && !matches!((self.escape, self.modrm), (3, 0xE0..=0xE4) | (7, 0xE0))
    }

    /// Whether it is a control instruction, which raises nothing and leaves the pointers alone.
    #[inline(always)]
    pub(super) fn is_control(&self) -> bool {
        !self.waits() || matches!(self.memory_form(), Some((1 | 5, 4 | 5)))
    }

    /// Whether it is FCOM or one of its kind.
    pub(super) fn compares(&self) -> bool {
        matches!(self.memory_form(), Some((0 | 2 | 4 | 6, 2 | 3)))
            || matches!((self.escape, self.modrm), (0 | 4 | 6, 0xD0..=0xDF) | (1, 0xE4) | (2, 0xE9) | (5, 0xE0..=0xEF))
            || matches!((self.escape, self.modrm), (3 | 7, 0xE8..=0xF7))
    }

    /// Whether it is FLD from memory.
    #[inline(always)]
    pub(super) fn loads(&self) -> bool {
        matches!(self.memory_form(), Some((1 | 5, 0) | (3, 5)))
    }
}
