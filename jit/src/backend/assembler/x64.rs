//! The few x86-64 encodings that are needed.

use super::buffer::{Assembler, Label, Register};
use crate::{
    Width::{self, Byte, Dword, Qword, Word},
    value::Binary,
};

pub const RAX: Register = Register(0);
pub const RCX: Register = Register(1);
pub const RDX: Register = Register(2);
pub const RBX: Register = Register(3);
pub const RSP: Register = Register(4);
pub const RBP: Register = Register(5);
pub const RSI: Register = Register(6);
pub const RDI: Register = Register(7);
/// The vector registers are numbered after the general ones.
pub const XMM0: Register = Register(16);

/// The arithmetic group, by the numbers in its encodings.
pub mod group {
    pub const ADD: u8 = 0;
    pub const OR: u8 = 1;
    pub const ADC: u8 = 2;
    pub const SBB: u8 = 3;
    pub const AND: u8 = 4;
    pub const SUB: u8 = 5;
    pub const XOR: u8 = 6;
    pub const CMP: u8 = 7;
}

pub const PUSH: u8 = 0x50;
pub const POP: u8 = 0x58;
pub const RET: &[u8] = &[0xC3];
/// In the middle of FFh's ModR/M byte.
pub const CALL_INDIRECT: u8 = 2;
pub const JUMP_INDIRECT: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    /// The index comes with its shift.
    Memory {
        base: Option<Register>,
        index: Option<(Register, u8)>,
        offset: i32,
    },
    /// Sign-extended.
    Immediate(i32),
    /// Memory in the code itself. Its instruction must have no immediate.
    Literal(Label),
}

/// An instruction with a VEX prefix, on at most 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vex {
    /// The legacy prefix that it stands for, and the opcode with the escape that follows 0Fh, if it has one.
    pub prefix: u8,
    pub opcode: u16,
    pub is_wide: bool,
    pub immediate: Option<u8>,
}

impl Vex {
    pub const fn new(prefix: u8, opcode: u16) -> Self {
        Self { prefix, opcode, is_wide: false, immediate: None }
    }

    /// With a general register of this width.
    pub fn of(self, width: Width) -> Self {
        Self { is_wide: width == Qword, ..self }
    }

    pub fn with(self, immediate: u8) -> Self {
        Self { immediate: Some(immediate), ..self }
    }
}

pub mod vex {
    use super::Vex;

    pub const MOVAPS: Vex = Vex::new(0, 0x28);
    pub const LOAD_VECTOR: Vex = Vex::new(0, 0x10);
    pub const STORE_VECTOR: Vex = Vex::new(0, 0x11);
    pub const LOAD_DOUBLE: Vex = Vex::new(0xF2, 0x10);
    pub const STORE_DOUBLE: Vex = Vex::new(0xF2, 0x11);
    pub const STORE_SINGLE: Vex = Vex::new(0xF3, 0x11);
    /// MOVD and MOVQ.
    pub const FROM_BITS: Vex = Vex::new(0x66, 0x6E);
    pub const TO_BITS: Vex = Vex::new(0x66, 0x7E);
    pub const ADDSD: Vex = Vex::new(0xF2, 0x58);
    pub const MULSD: Vex = Vex::new(0xF2, 0x59);
    pub const SUBSD: Vex = Vex::new(0xF2, 0x5C);
    pub const DIVSD: Vex = Vex::new(0xF2, 0x5E);
    pub const SQRTSD: Vex = Vex::new(0xF2, 0x51);
    pub const ROUNDSD: Vex = Vex::new(0x66, 0x3A0B);
    pub const ANDPD: Vex = Vex::new(0x66, 0x54);
    pub const XORPD: Vex = Vex::new(0x66, 0x57);
    pub const UCOMISD: Vex = Vex::new(0x66, 0x2E);
    pub const CVTSI2SD: Vex = Vex::new(0xF2, 0x2A);
    pub const CVTSS2SD: Vex = Vex::new(0xF3, 0x5A);
    pub const CVTSD2SS: Vex = Vex::new(0xF2, 0x5A);
    pub const SHLX: Vex = Vex::new(0x66, 0x38F7);
    pub const SHRX: Vex = Vex::new(0xF2, 0x38F7);
    pub const SARX: Vex = Vex::new(0xF3, 0x38F7);
    pub const RORX: Vex = Vex::new(0xF2, 0x3AF0);
    /// The length of any that has only registers.
    pub const LENGTH: u8 = 5;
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

    /// Those of its base and its index, as they are encoded.
    #[inline]
    fn numbers(self) -> (u8, u8) {
        match self {
            Self::Memory { base, index, .. } => (base.unwrap_or(RBP).0, index.map_or(RSP.0, |(index, _)| index.0)),
            Self::Register(Register(number)) => (number, 0),
            Self::Literal(_) => (RBP.0, 0),
            Self::Immediate(_) => unreachable!("an immediate has no ModR/M byte"),
        }
    }

    pub fn uses(self, register: Register) -> bool {
        match self {
            Self::Register(own) => own == register,
            Self::Memory { base, index, .. } => base == Some(register) || index.is_some_and(|(own, _)| own == register),
            Self::Immediate(_) | Self::Literal(_) => false,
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
        let (base, index) = operand.numbers();
        if width == Word {
            self.code.push(0x66);
        }
        // Even an empty REX prefix makes byte registers 4 to 7 the low bytes, and not AH to BH.
        let rex = u8::from(width == Qword) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;
        if rex != 0 || has_byte {
            self.code.push(0x40 | rex);
        }
        opcode.iter().for_each(|&byte| self.code.push(byte));
        self.mod_rm(reg, operand);
    }

    /// `reg` goes in the middle of the ModR/M byte, and `second` in the prefix.
    pub fn vex(&mut self, vex: Vex, reg: Register, second: Option<Register>, operand: impl Into<Operand>) {
        let (operand, [escape, opcode]) = (operand.into(), vex.opcode.to_be_bytes());
        let (base, index) = operand.numbers();
        let map = [0, 0x38, 0x3A].iter().zip(1..).find_map(|(&known, map)| (known == escape).then_some(map));
        let prefix = [0, 0x66, 0xF3, 0xF2].iter().position(|&known| known == vex.prefix).unwrap_or(0) as u8;
        let (high_bits, second) = (reg.0 & 8 | (index & 8) >> 1 | (base & 8) >> 2, second.map_or(0, |second| second.0));
        let last = u8::from(vex.is_wide) << 7 | (!second & 15) << 3 | prefix;
        self.bytes(&[0xC4, !high_bits << 4 & 0xE0 | map.unwrap_or(1), last, opcode]);
        self.mod_rm(reg.0, operand);
        self.code.extend(vex.immediate);
    }

    #[inline]
    fn mod_rm(&mut self, reg: u8, operand: Operand) {
        let (base, index) = operand.numbers();
        let (reg, low) = ((reg & 7) << 3, base & 7);
        if let Operand::Literal(label) = operand {
            self.bytes(&[reg | low, 0, 0, 0, 0]);
            return self.refer(label);
        }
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

    /// A shift or a rotation. With no count, it is by CL.
    pub fn shift(&mut self, width: Width, op: Binary, value: Register, count: Option<u8>) {
        let operation = match op {
            Binary::Rol => 0,
            Binary::Ror => 1,
            Binary::Shl => 4,
            Binary::Shr => 5,
            _ => 7,
        };
        self.sized(width, if count.is_some() { 0xC0 } else { 0xD2 }, operation, value);
        self.code.extend(count);
    }

    /// Of a doubleword or a quadword.
    pub fn swap_bytes(&mut self, width: Width, Register(number): Register) {
        if width == Width::Qword || number >= 8 {
            self.code.push(0x40 | u8::from(width == Width::Qword) << 3 | number >> 3);
        }
        self.bytes(&[0x0F, 0xC8 | number & 7]);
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

    pub fn call(&mut self, label: Label) {
        self.bytes(&[0xE8, 0, 0, 0, 0]);
        self.refer(label);
    }

    /// `condition` is the low bits of Jcc.
    pub fn jump_if(&mut self, condition: u8, label: Label) {
        self.bytes(&[0x0F, 0x80 | condition, 0, 0, 0, 0]);
        self.refer(label);
    }

    /// Pads with NOPs.
    pub fn align(&mut self, alignment: u32) {
        const LONG_NOP: [u8; 8] = [0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0];
        let gap = (self.position().next_multiple_of(alignment) - self.position()) as usize;
        (0..gap / LONG_NOP.len()).for_each(|_| self.bytes(&LONG_NOP));
        self.code.extend((0..gap % LONG_NOP.len()).rev().map(|left| if left == 0 { 0x90 } else { 0x66 }));
    }

    pub fn finish(&mut self) -> &[u8] {
        self.resolve(|addend, distance| addend.wrapping_add_signed(distance))
    }
}
