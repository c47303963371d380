//! The exact x87: a Pentium Pro's FPU in portable integer arithmetic.
//!
//! Arithmetic, conversions, flags and tags match hardware to the bit; transcendental functions are within one unit in
//! the last place. Masked and unmasked exceptions get the chip's responses; reporting an error is the caller's job. This
//! module knows no memory or CPU; operands come and go through a buffer.

mod arithmetic;
mod convert;
mod encodings;
mod environment;
mod float;
mod instruction;
mod logarithm;
mod operations;
mod pairs;
mod round;
#[cfg(test)]
mod tests;
mod trigonometry;

pub(crate) use self::{
    arithmetic::Comparison,
    environment::OPCODE,
    float::{F80, Ieee},
    instruction::{Instruction, Pointer, Transfer},
    operations::{condition_codes, examine},
    pairs::constant,
    round::Alu,
    trigonometry::out_of_range,
};
use super::words::{
    C0, C1, C3, CONDITION, DENORMAL, EXCEPTIONS, INITIAL_CONTROL, INVALID, OVERFLOW, STACK_FAULT, SUMMARY, TOP_SHIFT,
    UNDERFLOW, ZERO_DIVIDE,
};

/// What an instruction has changed outside the FPU and its memory operand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Effect {
    None,
    /// It wrote the CPU's flags.
    Flags,
    /// The caller must copy the status word to AX.
    StatusToAx,
    /// An unmasked exception has stopped it, and the caller must store nothing.
    Withheld,
}

/// The whole state of the FPU.
#[derive(Clone, PartialEq, Eq, Debug)]
#[repr(C)]
pub(crate) struct Exact {
    /// The physical registers. An empty one keeps its bits, which FXAM and FNSAVE show.
    pub(crate) regs: [F80; 8],
    /// MMX writes this and `valid` as one word.
    pub(crate) top: u8,
    /// A bit for each physical register that is not empty.
    pub(crate) valid: u8,
    pub(crate) control: u16,
    /// The status word without TOP and the summary bits.
    pub(crate) status: u16,
    /// The last instruction that was not a control instruction, the low 11 bits of its opcode, and the last operand.
    pub(crate) code: Pointer,
    pub(crate) opcode: u16,
    pub(crate) operand: Pointer,
}

crate::record! { Exact { regs, top, valid, control, status, code, opcode, operand } check |it, _| it.top < 8 }

impl Exact {
    /// The state after FNINIT.
    pub(crate) fn new() -> Self {
        let (regs, code, operand) = Default::default();
        Self { regs, top: 0, valid: 0, control: INITIAL_CONTROL, status: 0, code, opcode: 0, operand }
    }

    /// An FPU onto which these values were pushed in order.
    #[cfg(test)]
    pub(super) fn holding(values: &[f64]) -> Self {
        let mut fpu = Self::new();
        values.iter().for_each(|&value| fpu.push(F80::from_f64(value)));
        fpu
    }

    /// Whether an exception is flagged that is not masked.
    #[inline(always)]
    pub(crate) fn has_error(&self) -> bool {
        self.status & !self.control & EXCEPTIONS != 0
    }

    pub(crate) fn status_word(&self) -> u16 {
        self.status | u16::from(self.top & 7) << TOP_SHIFT | if self.has_error() { SUMMARY } else { 0 }
    }

    /// Runs one instruction. An invalid encoding does nothing.
    #[inline]
    pub(crate) fn execute(&mut self, insn: &mut Instruction) -> Effect {
        let Some(encoding) = encodings::lookup(insn.escape, insn.modrm) else { return Effect::None };
        if !insn.is_control() {
            (self.code, self.opcode) = (insn.code, u16::from_le_bytes([insn.modrm, insn.escape]));
            if insn.memory_form().is_some() {
                self.operand = insn.operand;
            }
            if self.control & EXCEPTIONS != EXCEPTIONS {
                return self.execute_unmasked(encoding, insn);
            }
        }
        (encoding.run)(self, insn);
        encoding.effect
    }

    /// Runs an instruction, and takes it back if it raises an exception that leaves the operands for the handler.
    fn execute_unmasked(&mut self, encoding: &encodings::Encoding, insn: &mut Instruction) -> Effect {
        const FLAGS: u16 = EXCEPTIONS | STACK_FAULT;
        let before = self.clone();
        self.status &= !FLAGS;
        (encoding.run)(self, insn);
        let after = self.status;
        self.status |= before.status & FLAGS;
        let stores = matches!(encoding.transfer[0], Transfer::Write(_));
        // A denormal is loaded all the same.
        let early = INVALID | ZERO_DIVIDE | if insn.loads() { 0 } else { DENORMAL };
        let stopping = early | if stores { OVERFLOW | UNDERFLOW } else { 0 };
        if after & !self.control & stopping == 0 {
            return encoding.effect;
        }
        let kept = before.status & (C0 | C3);
        let codes = match () {
            () if insn.compares() => after & CONDITION,
            () if after & STACK_FAULT != 0 => kept | after & C1,
            () => kept,
        };
        *self = Self { status: before.status & FLAGS | after & (stopping | STACK_FAULT) | codes, ..before };
        if stores { Effect::Withheld } else { encoding.effect }
    }

    #[inline(always)]
    fn physical(&self, index: u8) -> usize {
        usize::from(self.top.wrapping_add(index) & 7)
    }

    /// ST(`index`), unless it is empty.
    #[inline(always)]
    pub(super) fn get(&self, index: u8) -> Option<F80> {
        let register = self.physical(index);
        (self.valid >> register & 1 != 0).then(|| self.regs[register])
    }

    #[inline(always)]
    fn set(&mut self, index: u8, value: F80) {
        let register = self.physical(index);
        self.regs[register] = value;
        self.valid |= 1 << register;
    }

    #[inline(always)]
    fn free(&mut self, index: u8) {
        self.valid &= !(1 << self.physical(index));
    }

    /// Moves the top so that ST(`index`) becomes ST(0).
    #[inline(always)]
    fn rotate(&mut self, index: u8) {
        self.top = self.physical(index) as u8;
    }

    #[inline(always)]
    fn pop(&mut self) {
        self.free(0);
        self.rotate(1);
    }

    /// Pushes without asking whether there is room.
    #[inline(always)]
    pub(super) fn push(&mut self, value: F80) {
        self.rotate(7);
        self.set(0, value);
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.get(7).is_some()
    }

    /// Flags the use of an empty register, and gives the value that stands in for the result.
    #[cold]
    fn underflow(&mut self) -> F80 {
        self.status = self.status & !C1 | INVALID | STACK_FAULT;
        F80::INDEFINITE
    }

    /// Flags a push onto a full stack, and gives the value that is pushed instead.
    #[cold]
    fn overflow(&mut self) -> F80 {
        self.status |= C1 | INVALID | STACK_FAULT;
        F80::INDEFINITE
    }

    /// Runs an operation under the control word, and records its exceptions and its C1.
    #[inline(always)]
    fn compute<T>(&mut self, operation: impl FnOnce(&mut Alu) -> T) -> T {
        let mut alu = Alu::new(self.control);
        let result = operation(&mut alu);
        self.status = self.status & !C1 | alu.raised;
        result
    }
}
