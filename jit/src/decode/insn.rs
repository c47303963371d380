//! A decoded instruction.

use std::ops::Range;

use super::op::Op;
use crate::{
    Memory, Model, Seg, Width,
    cpu::{Mode, Pc},
};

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
    /// Where the field is, for an instruction at `physical`.
    pub fn span(self, physical: u32) -> Range<usize> {
        let start = physical as usize + usize::from(self.at);
        start..start + usize::from(self.size)
    }

    /// The field's present value, sign-extended.
    #[inline(always)]
    fn fetch(self, memory: &Memory, physical: u32) -> u32 {
        let unused = 32 - 8 * u32::from(self.size);
        ((memory.load(physical + u32::from(self.at), Width::Dword) as i32) << unused >> unused) as u32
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
    /// The offset of the following instruction. In a block, offsets may count from its page: see [`Mode::origin`].
    pub next: u32,
    pub length: u8,
    /// What it was decoded for, and the address of its first byte.
    pub mode: Mode,
    pub physical: u32,
    /// The oldest processor that has the instruction.
    pub since: Model,
    pub immediate_bytes: Patch,
    pub displacement_bytes: Patch,
}

impl Insn {
    /// One that has no bytes and does nothing.
    pub fn ending_at(at: Pc) -> Self {
        let wide = at.mode().has(Mode::CODE_32);
        let address = Address { displacement: 0, seg: Seg::Ds, base: NO_REGISTER, index: NO_REGISTER, scale: 0, wide };
        Self {
            op: Op::Nop,
            width: Width::Word,
            dst: Operand::NONE,
            src: Operand::NONE,
            address,
            immediate: 0,
            detail: 0,
            repeat: Repeat::No,
            next: at.eip(),
            length: 0,
            mode: at.mode(),
            physical: 0,
            since: Model::I8086,
            immediate_bytes: Patch::default(),
            displacement_bytes: Patch::default(),
        }
    }

    /// The offset of the instruction's first prefix.
    #[inline(always)]
    pub fn ip(&self) -> u32 {
        self.next.wrapping_sub(self.length.into()) & self.ip_mask()
    }

    #[inline(always)]
    pub(super) fn ip_mask(&self) -> u32 {
        if self.mode.wraps_ip() { 0xFFFF } else { u32::MAX }
    }

    /// How much of a jump's target counts.
    #[inline(always)]
    pub fn target_width(&self) -> Width {
        if self.mode.wraps_ip() { Width::Word } else { self.width }
    }

    /// The segment register that it loads or stores.
    #[inline(always)]
    pub fn segment(&self) -> Seg {
        Seg::ALL[usize::from(self.detail).min(Seg::Gs as usize)]
    }

    /// The segment register that it loads, unless that is CS.
    #[cfg(feature = "native")]
    #[inline(always)]
    pub fn loaded_segment(&self) -> Option<Seg> {
        matches!(self.op, Op::MovToSeg | Op::PopSeg | Op::LoadFar).then(|| self.segment())
    }

    /// The string instruction that a REP repeats.
    #[inline(always)]
    pub fn repeated(&self) -> Op {
        Op::STRINGS[usize::from(self.detail).min(Op::STRINGS.len() - 1)]
    }

    /// Whether it is a REP of which many elements can be done at once.
    #[cfg(feature = "native")]
    pub fn is_bulk(&self) -> bool {
        self.op == Op::Rep && matches!(self.repeated(), Op::Movs | Op::Stos | Op::Lods | Op::Scas | Op::Cmps)
    }

    /// Where a relative jump, call or branch goes.
    #[inline(always)]
    pub fn direct_target(&self) -> Option<u32> {
        let is_near = matches!(self.op, Op::Jcc | Op::Jcxz | Op::Loop | Op::LoopWhile | Op::Jmp | Op::Call);
        (is_near && self.dst.kind == Kind::Immediate).then_some(self.immediate)
    }

    /// Moves it, and its relative jump's target, to another offset.
    #[inline(always)]
    pub fn relocate(&mut self, distance: u32) {
        self.next = self.next.wrapping_add(distance);
        if self.direct_target().is_some() {
            self.immediate = self.immediate.wrapping_add(distance);
        }
    }

    /// Whether only running the instruction shows where it goes, and that is in the same mode.
    #[cfg(feature = "native")]
    pub fn jumps_indirectly(&self) -> bool {
        match self.op {
            Op::Jmp | Op::Call => self.dst.kind != Kind::Immediate,
            Op::JmpFar | Op::CallFar | Op::RetFar | Op::Iret => self.mode.jumps_by_paragraph(),
            Op::Int => !self.mode.has(Mode::PROTECTED | Mode::UNUSUAL_REAL),
            op => op == Op::Ret,
        }
    }

    #[inline(always)]
    pub fn is_live(&self) -> bool {
        self.immediate_bytes.live || self.displacement_bytes.live
    }

    /// Reads the live fields again.
    #[inline(always)]
    pub fn refresh(&mut self, memory: &Memory) {
        if self.immediate_bytes.live {
            self.immediate = self.immediate_bytes.fetch(memory, self.physical);
        }
        if self.displacement_bytes.live {
            self.address.displacement = self.displacement_bytes.fetch(memory, self.physical);
        }
    }
}
