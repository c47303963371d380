//! What the extended and hosted forms are written against.

use crate::{
    Width,
    decode::Insn,
    semantics::{emit::Flow, x87::FloatEmit},
    x87::{exact::Transfer, host, routines::Routine},
};

/// An 80-bit value: a quadword and a word.
#[derive(Clone, Copy)]
pub(crate) struct Extended<V> {
    pub significand: V,
    pub sign_exponent: V,
}

pub(crate) trait ExtendedEmit: FloatEmit {
    /// A register of the extended form, by its physical number.
    fn extended(&mut self, number: u8) -> Extended<Self::V>;
    fn set_extended(&mut self, number: u8, value: Extended<Self::V>);
    /// A word, as `Fpu::c1` describes it.
    fn c1(&mut self) -> Self::V;
    /// Whether that can be `IN_HOST`.
    fn may_host_have_c1(&self) -> bool;
    fn set_c1(&mut self, word: Self::V);
    /// Records where the instruction is, and the offset of any memory operand, for FNSTENV to show.
    fn note_instruction(&mut self, insn: &Insn, offset: Option<Self::V>);
    /// Clears that record, as FNINIT does.
    fn forget_instruction(&mut self);

    /// It changes the state unless it declines, so nothing that can fail may follow it.
    fn call_routine(&mut self, routine: Routine, arguments: [u8; 4], operand: Self::V) -> Flow;
    /// What the last routine has left in the buffer.
    fn routine_result(&mut self, width: Width) -> Self::V;

    /// Has the host carry out an instruction with no memory operand. Gives the word that `host::execute` answers.
    fn on_host(&mut self, code: host::Code, test: Self::V) -> Self::V;
    /// Has the host carry out an instruction on the guest's memory.
    fn on_host_with(&mut self, code: host::Code, pointer: Self::Pointer, transfer: Transfer);
    /// Gives the host the control word, which must mask every exception, in place of the `old` one.
    fn load_host_control(&mut self, old: Self::V);
}
