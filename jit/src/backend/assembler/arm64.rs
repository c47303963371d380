//! The few AArch64 encodings that are needed. Whatever is narrower than a quadword is done in a W register.

use super::buffer::{Assembler, Label, Register};
use crate::{
    Width::{self, Byte, Dword, Qword, Word},
    value::Unary,
};

/// For the steps within one node's code.
pub const TEMPORARY: Register = Register(16);
/// For a constant or an offset that does not fit in its instruction.
const SPARE: Register = Register(17);
/// The stack pointer as a base, or beside an immediate, and zero elsewhere.
pub const SP: Register = Register(31);
pub const ZERO: Register = SP;

/// Operations of three registers. The first eight can shift the last, or take an immediate in its place.
pub mod op {
    pub const ADD: u32 = 0x0B00_0000;
    pub const ADDS: u32 = 0x2B00_0000;
    pub const SUB: u32 = 0x4B00_0000;
    pub const SUBS: u32 = 0x6B00_0000;
    pub const AND: u32 = 0x0A00_0000;
    pub const ORR: u32 = 0x2A00_0000;
    pub const EOR: u32 = 0x4A00_0000;
    pub const ANDS: u32 = 0x6A00_0000;
    pub const MUL: u32 = 0x1B00_7C00;
    pub const UDIV: u32 = 0x1AC0_0800;
    pub const SDIV: u32 = 0x1AC0_0C00;
    pub const LSLV: u32 = 0x1AC0_2000;
    pub const LSRV: u32 = 0x1AC0_2400;
    pub const ASRV: u32 = 0x1AC0_2800;
    pub const RORV: u32 = 0x1AC0_2C00;
}

/// Moves of bit fields, which fill the rest with the sign, keep it, or clear it.
const SBFM: u32 = 0x1300_0000;
const BFM: u32 = 0x3300_0000;
const UBFM: u32 = 0x5300_0000;
const MOVN: u32 = 0x1280_0000;
pub const MOVZ: u32 = 0x5280_0000;
pub const MOVK: u32 = 0x7280_0000;
pub const JUMP: u32 = 0x1400_0000;
const CALL: u32 = 0x9400_0000;
const ADR: u32 = 0x1000_0000;
const JUMP_IF: u32 = 0x5400_0000;

/// Operations of one register.
pub const MRS_NZCV: u32 = 0xD53B_4200;
pub const MSR_NZCV: u32 = 0xD51B_4200;
pub const BR: u32 = 0xD61F_0000;
pub const BLR: u32 = 0xD63F_0000;
pub const RET: u32 = 0xD65F_03C0;

/// `base + (index << shift) + offset`, where the index is a doubleword.
pub type Place = (Register, Option<(Register, u8)>, i32);

#[derive(Clone, Copy)]
pub enum Transfer {
    Store = 0,
    Load = 1 << 22,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    ShiftedLeft(Register, u32),
    ShiftedRight(Register, u32),
    /// Zero-extended.
    Immediate(u64),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

/// The condition that stands for one of the x86's, other than parity. C is the opposite of CF, as after a subtraction.
fn condition(code: u8) -> u32 {
    const VS_LO_EQ_LS_MI_NV_LT_LE: [u32; 8] = [6, 3, 0, 9, 4, 15, 11, 13];
    VS_LO_EQ_LS_MI_NV_LT_LE[usize::from(code >> 1)] ^ u32::from(code & 1)
}

/// The form of an operation that has an immediate, if there is one for this number.
fn with_immediate(width: Width, operation: u32, number: u64) -> Option<u32> {
    match operation {
        op::ADD | op::ADDS | op::SUB | op::SUBS if number < 1 << 12 => {
            Some((operation + 0x0600_0000) | (number as u32) << 10)
        }
        op::ADD | op::SUB if width < Qword && (number as u32).wrapping_neg() < 1 << 12 => {
            with_immediate(width, operation ^ op::ADD ^ op::SUB, (number as u32).wrapping_neg().into())
        }
        // A mask is a run of ones, rotated.
        op::AND | op::ORR | op::EOR | op::ANDS if width < Qword => {
            let mask = number as u32;
            let start = (mask & !mask.rotate_left(1)).trailing_zeros();
            let is_run = start < 32 && (mask.rotate_right(start) + 1).is_power_of_two();
            is_run.then(|| (operation + 0x0800_0000) | ((32 - start) % 32) << 16 | (mask.count_ones() - 1) << 10)
        }
        _ => None,
    }
}

impl Assembler {
    #[inline]
    pub fn word(&mut self, word: u32) {
        self.bytes(&word.to_le_bytes());
    }

    /// An instruction with its destination and its first source in the usual places.
    #[inline]
    fn encode(&mut self, width: Width, opcode: u32, to: Register, from: Register) {
        self.word(u32::from(width == Qword) << 31 | opcode | u32::from(from.0) << 5 | u32::from(to.0));
    }

    /// One of [`op`].
    pub fn operate(&mut self, width: Width, operation: u32, to: Register, a: Register, b: impl Into<Operand>) {
        let (b, shift) = match b.into() {
            Operand::Register(b) => (b, 0),
            Operand::ShiftedLeft(b, count) => (b, count << 10),
            Operand::ShiftedRight(b, count) => (b, 1 << 22 | count << 10),
            Operand::Immediate(number) if let Some(opcode) = with_immediate(width, operation, number) => {
                return self.encode(width, opcode, to, a);
            }
            Operand::Immediate(0) => (ZERO, 0),
            Operand::Immediate(number) => {
                self.constant(SPARE, number);
                (SPARE, 0)
            }
        };
        self.encode(width, operation | u32::from(b.0) << 16 | shift, to, a);
    }

    /// Changes only `width` of a register, unless that is a doubleword or more.
    pub fn copy(&mut self, width: Width, to: Register, from: impl Into<Operand>) {
        match (width, from.into()) {
            (Dword | Qword, Operand::Immediate(number)) => self.constant(to, number),
            (Word, Operand::Immediate(number)) => self.word(MOVK | (number as u32) << 5 | u32::from(to.0)),
            (Byte | Word, Operand::Register(from)) => self.insert(to, from, 0, width.bits()),
            (Byte | Word, from) => {
                self.copy(Dword, SPARE, from);
                self.insert(to, SPARE, 0, width.bits());
            }
            (_, from) => self.operate(width, op::ORR, to, ZERO, from),
        }
    }

    pub fn constant(&mut self, to: Register, number: u64) {
        if number >> 16 == 0xFFFF {
            return self.word(MOVN | u32::from(!number as u16) << 5 | u32::from(to.0));
        }
        let mut opcode = MOVZ;
        for part in 0..4 {
            let bits = u32::from((number >> (16 * part)) as u16);
            if bits != 0 || number == 0 && part == 0 {
                self.word(1 << 31 | std::mem::replace(&mut opcode, MOVK) | part << 21 | bits << 5 | u32::from(to.0));
            }
        }
    }

    /// Extends the bits of a value from `lowest` up to the top of `from_width`, to `width` or more.
    pub fn extract(&mut self, width: Width, to: Register, from: (Register, Width), lowest: u32, signed: bool) {
        let opcode = if signed { SBFM } else { UBFM } | u32::from(width == Qword) << 22;
        self.encode(width, opcode | lowest << 16 | (from.1.bits() - 1) << 10, to, from.0);
    }

    /// Puts the low `count` bits of one W register into another, from bit `lowest` up.
    pub fn insert(&mut self, to: Register, from: Register, lowest: u32, count: u32) {
        self.encode(Dword, BFM | ((32 - lowest) % 32) << 16 | (count - 1) << 10, to, from);
    }

    /// Of a doubleword.
    pub fn unary(&mut self, op: Unary, to: Register, from: Register) {
        const RBIT: u32 = 0x5AC0_0000;
        const REV: u32 = 0x5AC0_0800;
        const CLZ: u32 = 0x5AC0_1000;
        match op {
            Unary::SwapBytes => self.encode(Dword, REV, to, from),
            Unary::LeadingZeros => self.encode(Dword, CLZ, to, from),
            Unary::TrailingZeros => {
                self.encode(Dword, RBIT, to, from);
                self.encode(Dword, CLZ, to, to);
            }
            Unary::CountOnes => unreachable!("general registers have no such instruction"),
        }
    }

    pub fn select(&mut self, width: Width, to: Register, code: u8, yes: Register, no: Register) {
        self.encode(width, 0x1A80_0000 | u32::from(no.0) << 16 | condition(code) << 12, to, yes);
    }

    pub fn set_if(&mut self, to: Register, code: u8) {
        self.encode(Dword, 0x1A9F_0400 | condition(code ^ 1) << 12, to, ZERO);
    }

    /// [`MRS_NZCV`] or [`MSR_NZCV`].
    pub fn move_flags(&mut self, opcode: u32, register: Register) {
        self.word(opcode | u32::from(register.0));
    }

    /// A load zero-extends.
    pub fn transfer(&mut self, way: Transfer, width: Width, value: Register, (mut base, index, offset): Place) {
        const INDEXED: u32 = 0x3820_0800;
        const UXTW: u32 = 2 << 13;
        const SXTW: u32 = 6 << 13;
        let scale = width.bytes().ilog2();
        let form = match index {
            Some((index, 0)) if offset == 0 => INDEXED | UXTW | u32::from(index.0) << 16,
            _ => {
                if let Some((index, shift)) = index {
                    let extended = 1 << 21 | UXTW | u32::from(shift) << 10 | u32::from(index.0) << 16;
                    self.encode(Qword, op::ADD | extended, TEMPORARY, base);
                    base = TEMPORARY;
                }
                if offset.trailing_zeros() >= scale && (0..1 << 12).contains(&(offset >> scale)) {
                    0x3900_0000 | (offset as u32 >> scale) << 10
                } else if (-256..256).contains(&offset) {
                    0x3800_0000 | (offset as u32 & 0x1FF) << 12
                } else {
                    self.constant(SPARE, u64::from(offset as u32));
                    INDEXED | SXTW | u32::from(SPARE.0) << 16
                }
            }
        };
        self.encode(Dword, scale << 30 | form | way as u32, value, base);
    }

    /// [`BR`] or [`BLR`], through a pointer in memory.
    pub fn through(&mut self, opcode: u32, base: Register, offset: usize) {
        self.transfer(Transfer::Load, Qword, TEMPORARY, (base, None, offset as i32));
        self.word(opcode | u32::from(TEMPORARY.0) << 5);
    }

    pub fn jump(&mut self, label: Label) {
        self.word(JUMP);
        self.refer(label);
    }

    pub fn call(&mut self, label: Label) {
        self.word(CALL);
        self.refer(label);
    }

    pub fn address_of(&mut self, to: Register, label: Label) {
        self.word(ADR | u32::from(to.0));
        self.refer(label);
    }

    /// Pads with zeros, which must not be run.
    pub fn align(&mut self, alignment: u32) {
        self.code.resize(self.position().next_multiple_of(alignment) as usize, 0);
    }

    pub fn jump_if(&mut self, code: u8, label: Label) {
        self.word(JUMP_IF | condition(code));
        self.refer(label);
    }

    pub fn finish(&mut self) -> &[u8] {
        self.resolve(|word, distance| {
            let words = (distance / 4 + 1) as u32;
            word | if word == JUMP || word == CALL { words & 0x3FF_FFFF } else { (words & 0x7_FFFF) << 5 }
        })
    }
}
