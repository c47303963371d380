//! The faults that follow from an instruction and its mode alone.

use super::{
    insn::{Insn, Kind},
    op::Op::{self, *},
};
use crate::cpu::Mode;

/// The operation that an instruction comes to in its mode.
pub(super) fn permitted(insn: &Insn, is_locked: bool) -> Op {
    let mode = insn.mode;
    let is_lockable = insn.dst.kind == Kind::Memory
        && (matches!(insn.op, Add | Adc | Sub | Sbb | And | Or | Xor | Inc | Dec | Neg | Not)
            || matches!(insn.op, Xchg | Xadd | Cmpxchg | Cmpxchg8b)
            || insn.op == BitTest && insn.detail != 0);
    let is_sensitive = mode.has(Mode::VIRTUAL_8086) && mode.has(Mode::ABOVE_IOPL);
    match insn.op {
        // DOSBox ignores LOCK, so real mode does.
        _ if is_locked && !is_lockable && mode.has(Mode::PROTECTED) => Invalid,
        Sldt | Str | Lldt | Ltr | Verify | Lar | Lsl | Arpl if !mode.has(Mode::DESCRIPTORS) => Invalid,
        Hlt | Lmsw | Clts | LoadTable | Lldt | Ltr | Invalidate | Rdmsr | Wrmsr | Sysexit if mode.privilege() != 0 => {
            Forbidden
        }
        MovFromControl | MovToControl | MovFromDebug | MovToDebug if mode.privilege() != 0 => Forbidden,
        MovFromTest | MovToTest | Loadall if mode.privilege() != 0 => Forbidden,
        Sysenter | Sysexit if !mode.has(Mode::PROTECTED) => Forbidden,
        Cli | Sti if mode.has(Mode::ABOVE_IOPL) => Forbidden,
        Pushf | Popf | Iret if is_sensitive => Forbidden,
        Int if is_sensitive && insn.dst.kind == Kind::Immediate => Forbidden,
        op => op,
    }
}

/// What FWAIT and the vector instructions come to under CR0 and CR4.
pub(super) fn for_vectors(insn: &Insn, has_fpu: bool, uses_xmm: bool) -> Op {
    let (op, mode) = (insn.op, insn.mode);
    let (moves_state, moves_mxcsr) = (matches!(op, Fxsave | Fxrstor), matches!(op, Ldmxcsr | Stmxcsr));
    match op {
        Wait if mode.has(Mode::WAIT_TRAPS) => NoCoprocessor,
        Wait if !has_fpu => Nop,
        _ if !(moves_state || moves_mxcsr || matches!(op, Mmx | Sse | SseFloat)) => op,
        _ if !has_fpu || (uses_xmm || moves_mxcsr) && !mode.has(Mode::SSE_ENABLED) => Invalid,
        _ if mode.has(Mode::FPU_EMULATED) && !moves_state => Invalid,
        _ if mode.has(Mode::FPU_EMULATED | Mode::TASK_SWITCHED) => NoCoprocessor,
        _ => op,
    }
}
