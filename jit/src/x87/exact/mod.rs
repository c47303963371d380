//! The exact x87: a Pentium Pro's FPU in portable integer arithmetic.
//!
//! Arithmetic, conversions, flags and tags match hardware to the bit; transcendental functions are within one unit in
//! the last place. Every exception gets its masked response: an unmasked one shows in the status word and interrupts
//! nothing. This module knows no memory or CPU; operands come and go through a buffer.

mod arithmetic;
mod convert;
mod encodings;
mod environment;
mod float;
mod instructions;
mod logarithm;
mod round;
#[cfg(test)]
mod tests;
mod trigonometry;
mod wide;

pub(crate) use float::F80;
use round::{Alu, INVALID, MASKED_CONTROL};

const EXCEPTIONS: u16 = 0x3F;
const STACK_FAULT: u16 = 1 << 6;
/// The error summary, and the busy bit that has mirrored it since the 387.
const SUMMARY: u16 = 1 << 7 | 1 << 15;
const C0: u16 = 1 << 8;
const C1: u16 = 1 << 9;
const C2: u16 = 1 << 10;
const C3: u16 = 1 << 14;
const TOP_SHIFT: u32 = 11;

/// The size of the largest memory operand, which is FNSAVE's with a 32-bit operand size.
pub(crate) const LARGEST_OPERAND: usize = 108;

/// What an instruction does with its memory operand, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Transfer {
    None,
    Read(u8),
    Write(u8),
}

/// What an instruction has changed outside the FPU and its memory operand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Effect {
    None,
    /// It wrote the CPU's flags.
    Flags,
    /// The caller must copy the status word to AX.
    StatusToAx,
}

/// The memory operand of an encoding, or `None` if the encoding is invalid.
///
/// `escape` is the opcode's low three bits, and `wide` says that the operand size is 32 bits.
pub(crate) fn operand(escape: u8, modrm: u8, wide: bool) -> Option<Transfer> {
    encodings::lookup(escape, modrm).map(|encoding| encoding.transfer[usize::from(wide)])
}

/// The whole state of the FPU.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Exact {
    /// The physical registers. An empty one keeps its bits, which FXAM and FNSAVE show.
    pub(crate) regs: [F80; 8],
    pub(crate) top: u8,
    /// A bit for each physical register that is not empty.
    pub(crate) valid: u8,
    pub(crate) control: u16,
    /// The status word without TOP and the summary bits.
    pub(crate) status: u16,
}

/// What an instruction may reach outside the FPU.
struct Operands<'a> {
    modrm: u8,
    wide: bool,
    data: &'a mut [u8; LARGEST_OPERAND],
    eflags: &'a mut u32,
}

impl Operands<'_> {
    /// The i of ST(i).
    #[inline(always)]
    fn index(&self) -> u8 {
        self.modrm & 7
    }
}

impl Exact {
    /// The state after FNINIT.
    pub(crate) fn new() -> Self {
        Self { regs: [F80::default(); 8], top: 0, valid: 0, control: MASKED_CONTROL, status: 0 }
    }

    pub(crate) fn status_word(&self) -> u16 {
        let unmasked = self.status & !self.control & EXCEPTIONS != 0;
        self.status | u16::from(self.top & 7) << TOP_SHIFT | if unmasked { SUMMARY } else { 0 }
    }

    /// Runs one instruction. The caller fills `data` before a [`Transfer::Read`] and stores it after a
    /// [`Transfer::Write`]. FCMOV reads `eflags` and FCOMI writes it. An invalid encoding does nothing.
    #[inline]
    pub(crate) fn execute(
        &mut self,
        escape: u8,
        modrm: u8,
        wide: bool,
        data: &mut [u8; LARGEST_OPERAND],
        eflags: &mut u32,
    ) -> Effect {
        let Some(encoding) = encodings::lookup(escape, modrm) else { return Effect::None };
        (encoding.run)(self, &mut Operands { modrm, wide, data, eflags });
        encoding.effect
    }

    #[inline(always)]
    fn physical(&self, index: u8) -> usize {
        usize::from(self.top.wrapping_add(index) & 7)
    }

    /// ST(`index`), unless it is empty.
    #[inline(always)]
    fn get(&self, index: u8) -> Option<F80> {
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
    fn push(&mut self, value: F80) {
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
