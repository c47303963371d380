//! One element of a string instruction. `interp::repeat` does the repeating.

use super::{
    Op, alu,
    emit::{Emit, Field, Flow, Intent},
    flags::Operation,
};
use crate::{Reg, Seg, Width::Word, decode::Insn};

impl Op {
    pub(crate) const STRINGS: [Self; 7] =
        [Self::Movs, Self::Stos, Self::Lods, Self::Scas, Self::Cmps, Self::Ins, Self::Outs];

    /// Whether a string instruction reads at DS:SI.
    #[inline(always)]
    pub(crate) fn has_source(self) -> bool {
        matches!(self, Self::Movs | Self::Lods | Self::Cmps | Self::Outs)
    }

    /// Whether a string instruction reads or writes at ES:DI.
    #[inline(always)]
    pub(crate) fn has_destination(self) -> bool {
        !matches!(self, Self::Lods | Self::Outs)
    }

    /// Whether a string instruction sets the flags.
    #[inline(always)]
    pub(crate) fn compares(self) -> bool {
        matches!(self, Self::Scas | Self::Cmps)
    }
}

impl Insn {
    /// The string instruction that a REP repeats.
    #[inline(always)]
    pub(crate) fn repeated(&self) -> Op {
        Op::STRINGS[usize::from(self.detail).min(Op::STRINGS.len() - 1)]
    }
}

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
        let place = e.place(Seg::Es, di, width, if op.compares() { Intent::Read } else { Intent::Write })?;
        if op.compares() {
            let other = e.load(place);
            alu::arithmetic(e, Operation::Sub, value, other);
        } else if op == Op::Ins {
            let port = e.reg(Reg::Dx, Word);
            let value = e.input(port, width)?;
            e.store(place, value);
        } else {
            e.store(place, value);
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
