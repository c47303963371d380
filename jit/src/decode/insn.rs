//! A decoded instruction.

use std::ops::Range;

use crate::{Memory, Model, Seg, Width, semantics::Op};

/// The register number that always reads as zero, for an address with no base or no index.
pub(crate) const NO_REGISTER: u8 = 8;

/// Where an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Kind {
    None,
    Register,
    /// At the instruction's one [`Address`].
    Memory,
    /// The instruction's `immediate`.
    Immediate,
}

impl Kind {
    /// The inverse of `as u8`, for kinds that are passed as constant parameters.
    #[inline(always)]
    pub const fn of(code: u8) -> Self {
        [Self::None, Self::Register, Self::Memory, Self::Immediate][code as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub kind: Kind,
    pub register: u8,
}

impl Operand {
    pub const NONE: Self = Self { kind: Kind::None, register: 0 };
    pub const MEMORY: Self = Self { kind: Kind::Memory, register: 0 };
    pub const IMMEDIATE: Self = Self { kind: Kind::Immediate, register: 0 };

    #[inline(always)]
    pub const fn register(register: u8) -> Self {
        Self { kind: Kind::Register, register }
    }
}

/// `seg:[base + (index << scale) + displacement]`. String instructions use only `seg` and `wide`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub displacement: u32,
    pub seg: Seg,
    pub base: u8,
    pub index: u8,
    pub scale: u8,
    /// Whether offsets, and the count of LOOP and REP, have 32 bits.
    pub wide: bool,
}

impl Address {
    #[inline(always)]
    pub fn width(&self) -> Width {
        if self.wide { Width::Dword } else { Width::Word }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repeat {
    No,
    WhileEqual,
    WhileDifferent,
}

/// The bytes of an instruction that hold its immediate or its displacement. A program may patch them as it runs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Patch {
    /// Bytes from the start of the instruction.
    pub at: u8,
    /// 0 if the instruction has no such field.
    pub size: u8,
    /// Whether the value is read from memory each time, and its bytes are left out of the code map.
    pub live: bool,
}

impl Patch {
    /// Where the field is, for an instruction at `linear`.
    pub fn span(self, linear: u32) -> Range<usize> {
        let start = linear as usize + usize::from(self.at);
        start..start + usize::from(self.size)
    }

    /// The field's present value, sign-extended.
    #[inline(always)]
    fn fetch(self, memory: &Memory, linear: u32) -> u32 {
        let unused = 32 - 8 * u32::from(self.size);
        ((memory.load(linear + u32::from(self.at), Width::Dword) as i32) << unused >> unused) as u32
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Insn {
    pub op: Op,
    pub width: Width,
    pub dst: Operand,
    pub src: Operand,
    pub address: Address,
    /// Sign-extended. For a relative jump, the target. For an x87 instruction, its ModRM byte.
    pub immediate: u32,
    /// The condition of Jcc, SETcc and CMOVcc, a segment register's number, or the low bits of an x87 opcode.
    pub detail: u8,
    pub repeat: Repeat,
    /// The offset of the following instruction.
    pub next: u16,
    pub length: u8,
    /// The oldest processor that has the instruction.
    pub since: Model,
    pub immediate_bytes: Patch,
    pub displacement_bytes: Patch,
}

impl Insn {
    /// The offset of the instruction's first prefix.
    #[inline(always)]
    pub fn ip(&self) -> u16 {
        self.next.wrapping_sub(self.length.into())
    }

    #[inline(always)]
    pub fn is_live(&self) -> bool {
        self.immediate_bytes.live || self.displacement_bytes.live
    }

    /// Reads the live fields again. `code_base` is the base of CS.
    #[inline(always)]
    pub fn refresh(&mut self, memory: &Memory, code_base: u32) {
        let linear = code_base + u32::from(self.ip());
        if self.immediate_bytes.live {
            self.immediate = self.immediate_bytes.fetch(memory, linear);
        }
        if self.displacement_bytes.live {
            self.address.displacement = self.displacement_bytes.fetch(memory, linear);
        }
    }
}
