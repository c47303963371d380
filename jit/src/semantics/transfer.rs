//! Moves between registers, memory and ports.

use super::{
    condition::Condition,
    emit::{Emit, Flow},
};
use crate::{
    Model, Reg, Seg,
    Width::{Byte, Dword, Word},
    cpu::{Intent, Mode},
    decode::{Insn, Kind, Op},
};

/// Loads a segment register with MOV or POP. It must be the instruction's first change.
#[inline(always)]
pub(super) fn load_segment<E: Emit>(e: &mut E, seg: Seg, selector: E::V) -> Flow {
    e.admit_segment(seg, selector)?;
    // The 8086 does not look at which segment register it is.
    if seg == Seg::Ss || e.model() == Model::I8086 {
        e.shadow()?;
    }
    e.set_segment(seg, selector);
    Ok(())
}

#[inline(always)]
pub(super) fn mov<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let target = e.target(insn)?;
    let value = e.second(insn)?;
    e.put(target, value);
    Ok(())
}

#[inline(always)]
pub(super) fn xchg<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let target = e.target(insn)?;
    let (b, a) = (e.second(insn)?, e.get(target));
    e.put(target, b);
    e.set_register(insn.src.register, a);
    Ok(())
}

#[inline(always)]
pub(super) fn lea<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let offset = e.offset(insn);
    let value = e.unsigned(offset, insn.width);
    e.set_register(insn.dst.register, value);
    Ok(())
}

/// MOVZX and MOVSX.
#[inline(always)]
pub(super) fn extend<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let from = if matches!(insn.op, Op::MovzxByte | Op::MovsxByte) { Byte } else { Word };
    let narrow = e.operand(insn, insn.src, from)?;
    let value = e.resize(narrow, insn.width, matches!(insn.op, Op::MovsxByte | Op::MovsxWord));
    e.set_register(insn.dst.register, value);
    Ok(())
}

/// CBW and CWDE.
#[inline(always)]
pub(super) fn cbw<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let half = e.reg(Reg::Ax, if insn.width == Dword { Word } else { Byte });
    let value = e.signed(half, insn.width);
    e.set_reg(Reg::Ax, value);
    Ok(())
}

/// CWD and CDQ.
#[inline(always)]
pub(super) fn cwd<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let a = e.reg(Reg::Ax, insn.width);
    let signs = e.sar(a, i64::from(insn.width.bits() - 1));
    e.set_reg(Reg::Dx, signs);
    Ok(())
}

#[inline(always)]
pub(super) fn xlat<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (table, al) = (e.reg(Reg::Bx, insn.address.width()), e.reg(Reg::Ax, Byte));
    let index = e.unsigned(al, insn.address.width());
    let offset = e.add(table, index);
    let value = e.read(insn.address.seg, offset, Byte)?;
    e.set_reg(Reg::Ax, value);
    Ok(())
}

#[inline(always)]
pub(super) fn setcc<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let target = e.locate(insn, insn.dst, Byte, Intent::Write)?;
    let holds = e.condition(Condition(insn.detail));
    e.put(target, holds);
    Ok(())
}

#[inline(always)]
pub(super) fn cmov<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (new, old) = (e.second(insn)?, e.first(insn)?);
    let holds = e.condition(Condition(insn.detail));
    let value = e.select(holds, new, old);
    e.set_register(insn.dst.register, value);
    Ok(())
}

#[inline(always)]
pub(super) fn mov_from_segment<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let width = if insn.dst.kind == Kind::Memory { Word } else { insn.width };
    let target = e.locate(insn, insn.dst, width, Intent::Write)?;
    let selector = e.selector(insn.segment());
    let value = e.unsigned(selector, width);
    e.put(target, value);
    Ok(())
}

#[inline(always)]
pub(super) fn mov_to_segment<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if insn.mode.has(Mode::DESCRIPTORS) {
        return e.delegate(insn);
    }
    let selector = e.operand(insn, insn.dst, Word)?;
    load_segment(e, insn.segment(), selector)
}

/// LDS, LES, LFS, LGS and LSS.
#[inline(always)]
pub(super) fn load_far_pointer<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if insn.mode.has(Mode::DESCRIPTORS) {
        return e.delegate(insn);
    }
    let (offset, selector) = (e.operand_part(insn, 0, insn.width)?, e.operand_part(insn, insn.width.bytes(), Word)?);
    e.admit_segment(insn.segment(), selector)?;
    e.set_segment(insn.segment(), selector);
    e.set_register(insn.dst.register, offset);
    Ok(())
}

#[inline(always)]
pub(super) fn port<E: Emit>(e: &mut E, insn: &Insn) -> E::V {
    if insn.dst.kind == Kind::Register {
        return e.reg(Reg::Dx, Word);
    }
    let number = e.immediate(insn, Byte);
    e.unsigned(number, Word)
}

#[inline(always)]
pub(super) fn port_in<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if insn.mode.guards_ports() {
        return e.delegate(insn);
    }
    let port = port(e, insn);
    let value = e.input(port, insn.width)?;
    e.set_reg(Reg::Ax, value);
    Ok(())
}

#[inline(always)]
pub(super) fn port_out<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if insn.mode.guards_ports() {
        return e.delegate(insn);
    }
    let (port, value) = (port(e, insn), e.reg(Reg::Ax, insn.width));
    e.output(port, value)
}
