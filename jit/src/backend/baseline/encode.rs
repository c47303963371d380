//! The few x86-64 encodings that are needed, and jumps to blocks whose places are not known yet.

use cranelift_codegen::{entity::SecondaryMap, ir::Block};

use crate::Width::{self, Byte, Dword, Qword, Word};

/// By its number in an encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Register(pub u8);

pub(super) const RAX: Register = Register(0);
pub(super) const RCX: Register = Register(1);
pub(super) const RDX: Register = Register(2);
pub(super) const RSP: Register = Register(4);
pub(super) const R11: Register = Register(11);

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    Register(Register),
    /// A quadword of the stack frame.
    Slot(u16),
    /// Sign-extended.
    Number(i64),
}

/// What a ModR/M byte can name.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Register(Register),
    Memory { base: Register, index: Option<Register>, offset: i32 },
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

pub(super) fn slot(number: u16) -> Operand {
    Operand::Memory { base: RSP, index: None, offset: 8 * i32::from(number) }
}

#[derive(Default)]
pub(super) struct Assembler {
    code: Vec<u8>,
    starts: SecondaryMap<Block, usize>,
    /// The end of each displacement that is still to be filled in.
    references: Vec<(usize, Block)>,
}

impl Assembler {
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    /// An instruction with a ModR/M byte, whose middle field is `reg`.
    pub fn op(&mut self, width: Width, opcode: &[u8], reg: u8, operand: impl Into<Operand>) {
        let operand = operand.into();
        let (base, index) = match operand {
            Operand::Register(Register(number)) => (number, 0),
            Operand::Memory { base, index, .. } => (base.0, index.map_or(0, |index| index.0)),
        };
        if width == Word {
            self.code.push(0x66);
        }
        // Even an empty REX prefix makes byte registers 4 to 7 the low bytes, and not AH to BH.
        let rex = u8::from(width == Qword) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;
        if rex != 0 || width == Byte {
            self.code.push(0x40 | rex);
        }
        opcode.iter().for_each(|&byte| self.code.push(byte));
        let (reg, base) = ((reg & 7) << 3, base & 7);
        let Operand::Memory { index, offset, .. } = operand else { return self.code.push(0xC0 | reg | base) };
        let short = i8::try_from(offset);
        let mode = if short.is_ok() { 0x40 } else { 0x80 };
        if index.is_some() || base == RSP.0 {
            // RSP as an index means that there is none.
            self.bytes(&[mode | reg | RSP.0, (index.unwrap_or(RSP).0 & 7) << 3 | base]);
        } else {
            self.code.push(mode | reg | base);
        }
        self.immediate(if short.is_ok() { Byte } else { Dword }, offset);
    }

    /// One of a pair of opcodes, of which the first is for bytes and the next for the other widths.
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

    /// ADD, OR, AND, SUB, XOR or CMP, by its number in that group, with a constant.
    pub fn with_constant(&mut self, width: Width, operation: u8, operand: impl Into<Operand>, number: i32) {
        let is_short = width != Byte && i8::try_from(number).is_ok();
        self.sized(width, if is_short { 0x82 } else { 0x80 }, operation, operand);
        self.immediate(if is_short { Byte } else { width }, number);
    }

    /// Loads a register with a value of `width`, extended to 64 bits.
    pub fn extend(&mut self, to: Register, from: Operand, width: Width, signed: bool) {
        match (width, signed) {
            (Byte, false) => self.op(Byte, &[0x0F, 0xB6], to.0, from),
            (Word, false) => self.op(Dword, &[0x0F, 0xB7], to.0, from),
            (Byte, true) => self.op(Qword, &[0x0F, 0xBE], to.0, from),
            (Word, true) => self.op(Qword, &[0x0F, 0xBF], to.0, from),
            (Dword, true) => self.op(Qword, &[0x63], to.0, from),
            _ => self.op(width, &[0x8B], to.0, from),
        }
    }

    /// It keeps the flags.
    pub fn load(&mut self, to: Register, from: Home) {
        match from {
            Home::Register(from) if from == to => {}
            Home::Register(from) => self.op(Qword, &[0x8B], to.0, from),
            Home::Slot(number) => self.op(Qword, &[0x8B], to.0, slot(number)),
            Home::Number(number) => match u32::try_from(number) {
                Ok(number) => {
                    self.with_register(0xB8, to);
                    self.bytes(&number.to_le_bytes());
                }
                Err(_) => {
                    self.bytes(&[0x48 | to.0 >> 3, 0xB8 | to.0 & 7]);
                    self.bytes(&number.to_le_bytes());
                }
            },
        }
    }

    /// An opcode that holds its register, such as PUSH's.
    pub fn with_register(&mut self, opcode: u8, Register(number): Register) {
        if number >= 8 {
            self.code.push(0x41);
        }
        self.code.push(opcode | number & 7);
    }

    pub fn start(&mut self, block: Block) {
        self.starts[block] = self.code.len();
    }

    /// An opcode, and the distance to a block from the end of this instruction.
    pub fn towards(&mut self, opcode: &[u8], block: Block) {
        self.bytes(opcode);
        self.bytes(&[0; 4]);
        self.references.push((self.code.len(), block));
    }

    pub fn finish(mut self) -> Vec<u8> {
        for (end, block) in self.references {
            let distance = self.starts[block] as i32 - end as i32;
            self.code[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        self.code
    }
}
