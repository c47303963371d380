//! One element of a string instruction. `interp::repeat` does the repeating.

use super::{
    alu,
    emit::{Emit, Field, Flow},
};
use crate::{
    Reg, Seg,
    Width::Word,
    cpu::{Intent, Operation},
    decode::{Insn, Op},
};

/// Moves SI or DI on by one element.
#[inline(always)]
pub(crate) fn advance<E: Emit>(e: &mut E, insn: &Insn, reg: Reg) {
    let width = insn.address.width();
    let (direction, index) = (e.field(Field::Direction), e.reg(reg, width));
    let direction = e.unsigned(direction, width);
    let step = e.mul(direction, i64::from(insn.width.bytes()));
    let index = e.add(index, step);
    e.set_reg(reg, index);
}

#[inline(always)]
pub(crate) fn element<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (op, width) = (insn.op, insn.width);
    let value = if op.has_source() {
        let si = e.reg(Reg::Si, insn.address.width());
        e.read(insn.address.seg, si, width)?
    } else {
        e.reg(Reg::Ax, width)
    };
    if op.has_destination() {
        let di = e.reg(Reg::Di, insn.address.width());
        let target = e.pointer(Seg::Es, di, width, if op.compares() { Intent::Read } else { Intent::Write })?;
        if op.compares() {
            let other = e.load(target);
            alu::arithmetic(e, Operation::Sub, value, other);
        } else if op == Op::Ins {
            let port = e.reg(Reg::Dx, Word);
            let value = e.input(port, width)?;
            e.store(target, value);
        } else {
            e.store(target, value);
        }
        advance(e, insn, Reg::Di);
    } else if op == Op::Outs {
        let port = e.reg(Reg::Dx, Word);
        e.output(port, value)?;
    } else {
        e.set_reg(Reg::Ax, value);
    }
    if op.has_source() {
        advance(e, insn, Reg::Si);
    }
    Ok(())
}

#[inline(always)]
pub(super) fn outs<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if insn.mode.guards_ports() { e.delegate(insn) } else { element(e, insn) }
}
