//! What an instruction has done by the time that it faults.
//!
//! The rule is nothing: registers, flags and memory are as they were, and the handler returns to the instruction. A REP
//! keeps the elements that it has finished. This file holds every exception to that, as recorded from real chips.

use super::{
    alu,
    emit::Emit,
    stack::{self, release},
    string,
};
use crate::{
    Flag, Model, Reg,
    Width::{Byte, Word},
    cpu::{Exception, Mode, Operation},
    decode::{Insn, Kind, Op},
    value::{Int, Value},
};

/// Makes the changes that the model makes before it raises `exception`, and gives the offset that it pushes.
pub(crate) fn commit<E: Emit<V = Int>>(e: &mut E, insn: &Insn, exception: Exception) -> u32 {
    match (e.model(), exception) {
        (_, Exception::Overflow) => return insn.next,
        (Model::I8086 | Model::I186, Exception::Divide) => {
            start_division(e, insn);
            return insn.next;
        }
        (Model::I286, Exception::Divide) if insn.op == Op::Aam => start_aam(e),
        (Model::I286, Exception::Protection(_)) if !insn.mode.has(Mode::PROTECTED) => overrun(e, insn),
        _ => {}
    }
    insn.ip()
}

/// The 8086's microcode finds that a quotient will not fit by subtracting the divisor from the dividend's high half.
fn start_division<E: Emit<V = Int>>(e: &mut E, insn: &Insn) {
    let (high, divisor) = match insn.op {
        Op::Aam => (Int::constant(Byte, 0), Ok(Int::constant(Byte, 0))),
        Op::Div => (e.register(super::multiply::extension(insn.width), insn.width), e.first(insn)),
        _ => return,
    };
    divisor.into_iter().for_each(|divisor| _ = alu::arithmetic(e, Operation::Sub, high, divisor));
}

/// A 286 has taken the first step of the division when it finds that the base is zero.
fn start_aam<E: Emit<V = Int>>(e: &mut E) {
    let al = e.reg(Reg::Ax, Byte);
    let halved = e.shr(al, 1);
    let halved = e.unsigned(halved, Word);
    alu::logical(e, halved);
    e.clear_flag(Flag::Carry);
}

/// A 286 moves its registers on before it finds that an access has run past the end of a segment.
fn overrun<E: Emit<V = Int>>(e: &mut E, insn: &Insn) {
    let op = if insn.op == Op::Rep { insn.repeated() } else { insn.op };
    if op == Op::Pop && insn.dst.kind == Kind::Memory && stack::peek(e, insn, 0, Word).is_ok() {
        release(e, insn, 2);
    }
    if !Op::STRINGS.contains(&op) {
        return;
    }
    let [source_fails, target_fails] = [(op.has_source(), Reg::Si), (op.has_destination(), Reg::Di)]
        .map(|(is_used, reg)| is_used && e.reg(reg, Word).bits == 0xFFFF);
    // CMPS reads at DI first. A write fails an element late.
    let (moves_si, moves_di) =
        if op == Op::Cmps { (!target_fails, true) } else { (op.has_source(), op.has_destination() && !source_fails) };
    if insn.op == Op::Rep {
        let elements = if op.compares() { u64::from(op == Op::Scas || moves_si) } else { 1 + u64::from(moves_di) };
        let count = e.reg(Reg::Cx, Word).bits.saturating_sub(elements);
        e.set_reg(Reg::Cx, Int::constant(Word, count));
    }
    for (reg, _) in [(Reg::Si, moves_si), (Reg::Di, moves_di)].into_iter().filter(|&(_, moves)| moves) {
        string::advance(e, insn, reg);
    }
}
