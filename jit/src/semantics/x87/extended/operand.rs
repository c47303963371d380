//! An instruction's memory operand, and the steps that all instructions share.

use super::ExtendedEmit;
use crate::{
    Width::{self, Byte, Qword, Word},
    cpu::Intent,
    decode::{FloatCode as Code, Insn},
    semantics::{emit::Flow, x87::encoding::format_width},
    value::Value,
    x87::{IN_HOST, exact::Transfer, host, routines::source},
};

/// Memory that has passed every check.
pub(super) struct Memory<E: ExtendedEmit> {
    pub pointer: E::Pointer,
    offset: E::V,
    transfer: Transfer,
}

/// `None` if the instruction has only registers.
pub(super) type Operand<E> = Option<Memory<E>>;

#[inline(always)]
pub(super) fn find<E: ExtendedEmit>(e: &mut E, insn: &Insn, transfer: Transfer) -> Flow<Operand<E>> {
    let (size, intent) = match transfer {
        Transfer::Read(size) if Code::of(insn).in_memory => (size, Intent::Read),
        Transfer::Write(size) if Code::of(insn).in_memory => (size, Intent::Write),
        _ => return Ok(None),
    };
    let offset = e.offset(insn);
    let pointer = e.check(insn.address.seg, offset, size.into(), intent)?;
    Ok(Some(Memory { pointer, offset, transfer }))
}

/// Finds the second operand of arithmetic or of a comparison.
#[inline(always)]
pub(super) fn find_source<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow<Operand<E>> {
    find(e, insn, Transfer::Read(format_width(Code::of(insn).escape >> 1) as u8))
}

/// Reads an operand of at most eight bytes, as a routine takes it: its [`source`], and its bits.
#[inline(always)]
pub(super) fn read<E: ExtendedEmit>(e: &mut E, insn: &Insn, operand: &Operand<E>) -> (u8, E::V) {
    let Some(memory) = operand else { return (source::REGISTER, nothing::<E>()) };
    let bits = e.load(memory.pointer);
    match Code::of(insn).escape >> 1 {
        0 => (source::SINGLE, e.unsigned(bits, Qword)),
        2 => (source::DOUBLE, bits),
        _ => (source::INTEGER, e.signed(bits, Qword)),
    }
}

/// Writes what the last routine gave.
#[inline(always)]
pub(super) fn write_result<E: ExtendedEmit>(e: &mut E, memory: &Memory<E>, width: Width) {
    let bits = e.routine_result(width);
    e.store(memory.pointer, bits);
}

/// For a routine that takes no memory operand.
#[inline(always)]
pub(super) fn nothing<E: ExtendedEmit>() -> E::V {
    E::V::constant(Qword, 0)
}

#[inline(always)]
pub(super) fn word<E: ExtendedEmit>(bits: u16) -> E::V {
    E::V::constant(Word, bits.into())
}

/// Has the host carry out an instruction that has no memory operand, and gives its answer.
#[inline(always)]
pub(super) fn ask_host<E: ExtendedEmit>(e: &mut E, code: host::Code) -> E::V {
    e.on_host(code, E::V::constant(Byte, 0))
}

#[inline(always)]
pub(super) fn host_code(insn: &Insn) -> host::Code {
    host::Code::new(insn.detail, insn.immediate as u8)
}

/// Has the host carry out the instruction as it stands.
#[inline(always)]
pub(super) fn run_on_host<E: ExtendedEmit>(e: &mut E, insn: &Insn, operand: &Operand<E>) {
    match operand {
        Some(memory) => e.on_host_with(host_code(insn), memory.pointer, memory.transfer),
        None => _ = ask_host(e, host_code(insn)),
    }
}

/// Likewise, for one that sets C1 by how it has rounded.
#[inline(always)]
pub(super) fn round_on_host<E: ExtendedEmit>(e: &mut E, insn: &Insn, operand: &Operand<E>) {
    run_on_host(e, insn, operand);
    e.set_c1(word::<E>(IN_HOST));
}

#[inline(always)]
pub(super) fn clear_c1<E: ExtendedEmit>(e: &mut E) {
    e.set_c1(word::<E>(0));
}

/// Ends any instruction but a control instruction.
#[inline(always)]
pub(super) fn finish<E: ExtendedEmit>(e: &mut E, insn: &Insn, operand: &Operand<E>) -> Flow {
    e.note_instruction(insn, operand.as_ref().map(|memory| memory.offset));
    Ok(())
}
