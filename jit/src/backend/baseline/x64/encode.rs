//! The few x86-64 encodings that are needed.

use crate::{
    Width::{self, Byte, Dword, Qword, Word},
    backend::baseline::assembler::{Assembler, Label, Register},
};

pub(super) const RAX: Register = Register(0);
pub(super) const RCX: Register = Register(1);
pub(super) const RDX: Register = Register(2);
pub(super) const RBX: Register = Register(3);
pub(super) const RSP: Register = Register(4);
pub(super) const RBP: Register = Register(5);
pub(super) const RSI: Register = Register(6);
pub(super) const RDI: Register = Register(7);

/// The arithmetic group, by the numbers in its encodings.
pub(super) mod group {
    pub const ADD: u8 = 0;
    pub const OR: u8 = 1;
    pub const ADC: u8 = 2;
    pub const SBB: u8 = 3;
    pub const AND: u8 = 4;
    pub const SUB: u8 = 5;
    pub const XOR: u8 = 6;
    pub const CMP: u8 = 7;
}

pub(super) const PUSH: u8 = 0x50;
pub(super) const POP: u8 = 0x58;
pub(super) const RET: &[u8] = &[0xC3];
/// In the middle of FFh's ModR/M byte.
pub(super) const CALL_INDIRECT: u8 = 2;
pub(super) const JUMP_INDIRECT: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::backend::baseline) enum Operand {
    Register(Register),
    /// The index comes with its shift.
    Memory {
        base: Option<Register>,
        index: Option<(Register, u8)>,
        offset: i32,
    },
    /// Sign-extended.
    Immediate(i32),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl Operand {
    pub fn at(base: Register, offset: usize) -> Self {
        Self::Memory { base: Some(base), index: None, offset: offset as i32 }
    }

    pub fn uses(self, register: Register) -> bool {
        match self {
            Self::Register(own) => own == register,
            Self::Memory { base, index, .. } => base == Some(register) || index.is_some_and(|(own, _)| own == register),
            Self::Immediate(_) => false,
        }
    }
}

impl Assembler {
    /// An instruction with a ModR/M byte, whose middle field is `reg`. `operand` is no immediate.
    #[inline]
    pub fn op(&mut self, width: Width, opcode: &[u8], reg: u8, operand: impl Into<Operand>) {
        self.encode(width, width == Byte, opcode, reg, operand.into());
    }

    fn encode(&mut self, width: Width, has_byte: bool, opcode: &[u8], reg: u8, operand: Operand) {
        let (base, index) = match operand {
            Operand::Memory { base, index, .. } => (base.unwrap_or(RBP).0, index.map_or(RSP.0, |(index, _)| index.0)),
            Operand::Register(Register(number)) => (number, 0),
            Operand::Immediate(_) => unreachable!("an immediate has no ModR/M byte"),
        };
        if width == Word {
            self.code.push(0x66);
        }
        // Even an empty REX prefix makes byte registers 4 to 7 the low bytes, and not AH to BH.
        let rex = u8::from(width == Qword) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;
        if rex != 0 || has_byte {
            self.code.push(0x40 | rex);
        }
        opcode.iter().for_each(|&byte| self.code.push(byte));
        let (reg, low) = ((reg & 7) << 3, base & 7);
        let Operand::Memory { base, index: scaled, offset } = operand else { return self.code.push(0xC0 | reg | low) };
        let (mode, size) = match base {
            None => (0, Some(Dword)),
            Some(_) if offset == 0 && low != RBP.0 => (0, None),
            Some(_) if i8::try_from(offset).is_ok() => (0x40, Some(Byte)),
            Some(_) => (0x80, Some(Dword)),
        };
        if scaled.is_some() || base.is_none() || low == RSP.0 {
            // RSP as an index means that there is none.
            self.bytes(&[mode | reg | RSP.0, scaled.map_or(0, |(_, shift)| shift) << 6 | (index & 7) << 3 | low]);
        } else {
            self.code.push(mode | reg | low);
        }
        size.into_iter().for_each(|size| self.immediate(size, offset));
    }

    /// One of a pair of opcodes, of which the first is for bytes and the next for the other widths.
    #[inline]
    pub fn sized(&mut self, width: Width, opcode: u8, reg: u8, operand: impl Into<Operand>) {
        self.op(width, &[opcode + u8::from(width != Byte)], reg, operand);
    }

    pub fn immediate(&mut self, width: Width, number: i32) {
        match width {
            Byte => self.code.push(number as u8),
            Word => self.bytes(&(number as u16).to_le_bytes()),
            _ => self.bytes(&number.to_le_bytes()),
        }
    }

    /// One of the [`group`]. At most one side is in memory.
    pub fn arithmetic(&mut self, width: Width, operation: u8, a: impl Into<Operand>, b: impl Into<Operand>) {
        match (a.into(), b.into()) {
            (a, Operand::Immediate(number)) => {
                let is_short = width != Byte && i8::try_from(number).is_ok();
                self.sized(width, if is_short { 0x82 } else { 0x80 }, operation, a);
                self.immediate(if is_short { Byte } else { width }, number);
            }
            (Operand::Register(a), b) => self.sized(width, operation << 3 | 2, a.0, b),
            (a, Operand::Register(b)) => self.sized(width, operation << 3, b.0, a),
            _ => unreachable!("two operands in memory"),
        }
    }

    /// MOV, which keeps the flags. At most one side is in memory.
    pub fn copy(&mut self, width: Width, to: impl Into<Operand>, from: impl Into<Operand>) {
        match (to.into(), from.into()) {
            (Operand::Register(to), Operand::Immediate(number)) if width == Dword => {
                self.with_register(0xB8, to);
                self.immediate(Dword, number);
            }
            (to, Operand::Immediate(number)) => {
                self.sized(width, 0xC6, 0, to);
                self.immediate(width, number);
            }
            (Operand::Register(to), from) => self.sized(width, 0x8A, to.0, from),
            (to, Operand::Register(from)) => self.sized(width, 0x88, from.0, to),
            _ => unreachable!("two operands in memory"),
        }
    }

    pub fn constant(&mut self, to: Register, number: u64) {
        if let Ok(number) = u32::try_from(number) {
            return self.copy(Dword, to, Operand::Immediate(number as i32));
        }
        self.bytes(&[0x48 | to.0 >> 3, 0xB8 | to.0 & 7]);
        self.bytes(&number.to_le_bytes());
    }

    /// Loads `width` of a register from a value that is no wider.
    pub fn extend(&mut self, width: Width, to: Register, from: Operand, from_width: Width, signed: bool) {
        match from_width {
            _ if from_width == width => self.copy(width, to, from),
            Dword if signed => self.op(Qword, &[0x63], to.0, from),
            Dword => self.copy(Dword, to, from),
            _ => {
                let opcode = if signed { 0xBE } else { 0xB6 } + u8::from(from_width == Word);
                self.encode(width, from_width == Byte, &[0x0F, opcode], to.0, from);
            }
        }
    }

    pub fn lea(&mut self, width: Width, to: Register, address: Operand) {
        self.op(width, &[0x8D], to.0, address);
    }

    /// A shift or a rotation by its number in that group.
    pub fn shift(&mut self, width: Width, operation: u8, value: Register, count: u8) {
        self.sized(width, 0xC0, operation, value);
        self.code.push(count);
    }

    /// An opcode that holds its register, such as PUSH's.
    pub fn with_register(&mut self, opcode: u8, Register(number): Register) {
        if number >= 8 {
            self.code.push(0x41);
        }
        self.code.push(opcode | number & 7);
    }

    /// [`CALL_INDIRECT`] or [`JUMP_INDIRECT`].
    pub fn through(&mut self, kind: u8, pointer: Operand) {
        self.op(Dword, &[0xFF], kind, pointer);
    }

    pub fn jump(&mut self, label: Label) {
        self.bytes(&[0xE9, 0, 0, 0, 0]);
        self.refer(label);
    }

    /// `condition` is the low bits of Jcc.
    pub fn jump_if(&mut self, condition: u8, label: Label) {
        self.bytes(&[0x0F, 0x80 | condition, 0, 0, 0, 0]);
        self.refer(label);
    }

    pub fn finish(&mut self) -> &[u8] {
        self.resolve(|_, distance| distance as u32)
    }
}
