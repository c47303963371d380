//! The control instructions: the control and status words, and saving and restoring the environment.
//!
//! The environment is seven words, or seven doublewords with a 32-bit operand size. Its last four fields locate the
//! last instruction and operand for an error's handler: by selector and offset in protected mode, and otherwise by
//! linear address.

use super::convert::Format;
use super::float::Class;
use super::{Exact, Instruction, Pointer};
use crate::x87::words::{CONDITION, CONTROL_SET, CONTROL_WRITABLE, EXCEPTIONS, SUMMARY, TOP_SHIFT};

const FIELDS: usize = 7;
const REGISTER_SIZE: usize = Format::Extended.size();

/// The bits of an opcode that are kept.
pub(crate) const OPCODE: u16 = 0x7FF;
/// Chips store ones in the reserved half of a doubleword.
const RESERVED: u32 = 0xFFFF_0000;

/// Where FXSAVE puts the pointers and the registers, and the room for each register.
const FX_POINTERS: usize = 8;
const FX_REGISTERS: usize = 32;
const FX_SLOT: usize = 16;

const TAG_VALID: u16 = 0;
const TAG_ZERO: u16 = 1;
const TAG_SPECIAL: u16 = 2;
const TAG_EMPTY: u16 = 3;

const fn field_size(wide: bool) -> usize {
    if wide { 4 } else { 2 }
}

pub(super) const fn environment_size(wide: bool) -> usize {
    FIELDS * field_size(wide)
}

pub(super) const fn state_size(wide: bool) -> usize {
    environment_size(wide) + 8 * REGISTER_SIZE
}

impl Instruction {
    fn field(&self, field: usize) -> u32 {
        if self.wide {
            u32::from_le_bytes(self.data.as_chunks().0[field])
        } else {
            u16::from_le_bytes(self.data.as_chunks().0[field]).into()
        }
    }

    /// The two fields that hold a pointer, and an opcode where there is room for one.
    fn packed(&self, pointer: Pointer, opcode: u16) -> [u32; 2] {
        if self.is_protected {
            return [pointer.offset, u32::from(opcode) << 16 | u32::from(pointer.selector)];
        }
        let linear = pointer.offset.wrapping_add(u32::from(pointer.selector) << 4);
        [RESERVED | linear, linear >> 16 << 12 | u32::from(opcode)]
    }

    /// The inverse of [`packed`](Self::packed), for the two fields from `first`.
    fn unpacked(&self, first: usize) -> (Pointer, u16) {
        let (low, high) = (self.field(first), self.field(first + 1));
        if self.is_protected {
            (Pointer { selector: high as u16, offset: low }, (high >> 16) as u16 & OPCODE)
        } else {
            (Pointer { selector: 0, offset: high >> 12 << 16 | low & 0xFFFF }, high as u16 & OPCODE)
        }
    }

    pub(super) fn store_word(&mut self, word: u16) {
        self.data[..2].copy_from_slice(&word.to_le_bytes());
    }

    /// The place of ST(`index`) in a saved state.
    fn register(&mut self, index: u8) -> &mut [u8] {
        &mut self.data[environment_size(self.wide) + usize::from(index) * REGISTER_SIZE..][..REGISTER_SIZE]
    }
}

impl Exact {
    /// Empties the registers, but leaves their bits.
    pub(super) fn fninit(&mut self) {
        *self = Self { regs: self.regs, ..Self::new() };
    }

    pub(super) fn fnclex(&mut self) {
        self.status &= CONDITION;
    }

    pub(super) fn fldcw(&mut self, insn: &Instruction) {
        self.control = insn.field(0) as u16 & CONTROL_WRITABLE | CONTROL_SET;
    }

    /// Also masks every exception.
    pub(super) fn fnstenv(&mut self, insn: &mut Instruction) {
        let [control, status, tags] =
            [self.control, self.status_word(), self.tag_word()].map(|word| RESERVED | u32::from(word));
        let (code, operand) = (insn.packed(self.code, self.opcode & OPCODE), insn.packed(self.operand, 0));
        let last = operand[1] | if insn.is_protected { RESERVED } else { 0 };
        let fields: [u32; FIELDS] = [control, status, tags, code[0], code[1], operand[0], last];
        if insn.wide {
            insn.data.as_chunks_mut().0[..FIELDS].copy_from_slice(&fields.map(u32::to_le_bytes));
        } else {
            insn.data.as_chunks_mut().0[..FIELDS].copy_from_slice(&fields.map(|field| (field as u16).to_le_bytes()));
        }
        self.control |= EXCEPTIONS;
    }

    /// Of each tag only "empty or not" counts; the rest follows from the register's contents.
    pub(super) fn fldenv(&mut self, insn: &Instruction) {
        let (status, tags) = (insn.field(1) as u16, insn.field(2));
        ((self.code, self.opcode), (self.operand, _)) = (insn.unpacked(3), insn.unpacked(5));
        self.load_words(insn.field(0) as u16, status);
        self.valid = (0..8).map(|register| u8::from(tags >> (2 * register) & 3 != TAG_EMPTY.into()) << register).sum();
    }

    pub(super) fn fnsave(&mut self, insn: &mut Instruction) {
        self.fnstenv(insn);
        for index in 0..8 {
            insn.register(index).copy_from_slice(&self.regs[self.physical(index)].to_bytes());
        }
        self.fninit();
    }

    pub(super) fn frstor(&mut self, insn: &mut Instruction) {
        self.fldenv(insn);
        for index in 0..8 {
            self.regs[self.physical(index)] = Format::Extended.read(insn.register(index)).0;
        }
    }

    /// Fills the first 160 bytes of FXSAVE's area, but for MXCSR and its mask.
    pub fn fxsave(&self, image: &mut [u8]) {
        let words = [self.control, self.status_word(), self.valid.into(), self.opcode & OPCODE];
        let pointers =
            [self.code, self.operand].map(|pointer| u64::from(pointer.selector) << 32 | u64::from(pointer.offset));
        image[..FX_POINTERS].copy_from_slice(words.map(u16::to_le_bytes).as_flattened());
        image[FX_POINTERS..][..size_of_val(&pointers)].copy_from_slice(pointers.map(u64::to_le_bytes).as_flattened());
        for (slot, index) in image[FX_REGISTERS..].chunks_exact_mut(FX_SLOT).zip(0..8) {
            slot[..REGISTER_SIZE].copy_from_slice(&self.regs[self.physical(index)].to_bytes());
        }
    }

    pub fn fxrstor(&mut self, image: &[u8]) {
        let [control, status, valid, opcode] =
            std::array::from_fn(|index| u16::from_le_bytes(image.as_chunks().0[index]));
        self.load_words(control, status);
        (self.valid, self.opcode) = (valid as u8, opcode & OPCODE);
        [self.code, self.operand] = std::array::from_fn(|index| {
            let pointer = u64::from_le_bytes(image[FX_POINTERS..].as_chunks().0[index]);
            Pointer { selector: (pointer >> 32) as u16, offset: pointer as u32 }
        });
        for (slot, index) in image[FX_REGISTERS..].chunks_exact(FX_SLOT).zip(0..8) {
            self.regs[self.physical(index)] = Format::Extended.read(slot).0;
        }
    }

    fn load_words(&mut self, control: u16, status: u16) {
        self.control = control & CONTROL_WRITABLE | CONTROL_SET;
        self.top = (status >> TOP_SHIFT) as u8 & 7;
        self.status = status & !(SUMMARY | 7 << TOP_SHIFT);
    }

    fn tag_word(&self) -> u16 {
        let tag = |register: usize| match self.regs[register].class() {
            _ if self.valid >> register & 1 == 0 => TAG_EMPTY,
            Class::Normal => TAG_VALID,
            Class::Zero => TAG_ZERO,
            _ => TAG_SPECIAL,
        };
        (0..8).map(|register| tag(register) << (2 * register)).sum()
    }
}
