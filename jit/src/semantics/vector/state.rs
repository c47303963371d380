//! What vector instructions do besides computing: MMX's use of the x87's stack, moving MXCSR, and CLFLUSH.

use super::emit::VectorEmit;
use crate::{
    Width::{Byte, Dword, Word},
    cpu::{Exception, Intent},
    decode::Insn,
    semantics::emit::{Field, Flow},
    value::Value,
};

/// Whether every register's bits are in the exact form, and no error is waiting.
#[inline(always)]
pub(super) fn suits_mmx<E: VectorEmit>(e: &E) -> bool {
    e.shape().occupied() == 0 && !e.shape().is_pending() && !e.shape().is_hosted()
}

/// Leaves the stack's top at 0, with every register in use or none.
#[inline(always)]
pub(super) fn leave_stack<E: VectorEmit>(e: &mut E, is_full: bool) {
    let shape = e.shape();
    if shape.is_exact() {
        e.set_field(Field::FpuStack, E::V::constant(Word, if is_full { 0xFF00 } else { 0 }));
    } else {
        e.set_shape(if is_full { shape.for_mmx() } else { shape.with_stack(0, 0) });
    }
}

pub(crate) fn ldmxcsr<E: VectorEmit>(e: &mut E, insn: &Insn) -> Flow {
    let value = e.operand_part(insn, 0, Dword)?;
    let (reserved, word) = e.split(value, Word);
    e.fault_if(reserved, Exception::Protection(0))?;
    e.set_mxcsr(word);
    Ok(())
}

pub(crate) fn stmxcsr<E: VectorEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (target, word) = (e.locate(insn, insn.dst, Dword, Intent::Write)?, e.field(Field::Mxcsr));
    let value = e.unsigned(word, Dword);
    e.put(target, value);
    Ok(())
}

/// There is no cache, but it faults as a read would.
pub(crate) fn clflush<E: VectorEmit>(e: &mut E, insn: &Insn) -> Flow {
    e.locate(insn, insn.dst, Byte, Intent::Read).map(drop)
}
