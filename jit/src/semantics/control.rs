//! Jumps, calls, returns and software interrupts. In real mode IP always has 16 bits.

use super::{
    Op,
    emit::{Emit, Exception, Flow},
    flags::{self, Condition},
    stack::{peek, push_all, release},
    value::Value,
};
use crate::{
    Flag, Reg, Seg,
    Width::{self, Byte, Word},
    decode::{Insn, Kind},
    flags::ALIGNMENT_CHECK,
};

#[inline(always)]
fn next<E: Emit>(insn: &Insn, width: Width) -> E::V {
    E::V::constant(width, insn.next.into())
}

#[inline(always)]
pub(super) fn jcc<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let holds = e.condition(Condition(insn.detail));
    e.branch(holds, insn.immediate as u16);
    Ok(())
}

#[inline(always)]
pub(super) fn jcxz<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let count = e.reg(Reg::Cx, insn.address.width());
    let zero = e.equal(count, 0);
    e.branch(zero, insn.immediate as u16);
    Ok(())
}

/// LOOP, LOOPE and LOOPNE.
#[inline(always)]
pub(super) fn count_down<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let count = e.reg(Reg::Cx, insn.address.width());
    let count = e.sub(count, 1);
    e.set_reg(Reg::Cx, count);
    let mut again = e.different(count, 0);
    if insn.op == Op::LoopWhile {
        let holds = e.condition(Condition(Condition::EQUAL | insn.detail & 1));
        again = e.and(again, holds);
    }
    e.branch(again, insn.immediate as u16);
    Ok(())
}

/// Near JMP and CALL.
#[inline(always)]
pub(super) fn near<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let target = e.first(insn)?;
    let target = e.unsigned(target, Word);
    if insn.op == Op::Call {
        push_all(e, [next::<E>(insn, insn.width)])?;
    }
    e.jump(target);
    Ok(())
}

/// Far JMP and CALL.
#[inline(always)]
pub(super) fn far<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (ip, cs) = if insn.dst.kind == Kind::Immediate {
        (e.immediate(insn, Word), e.displacement(insn, Word))
    } else {
        (e.operand_part(insn, 0, Word)?, e.operand_part(insn, insn.width.bytes(), Word)?)
    };
    if insn.op == Op::CallFar {
        let caller = e.selector(Seg::Cs);
        let caller = e.unsigned(caller, insn.width);
        push_all(e, [caller, next::<E>(insn, insn.width)])?;
    }
    e.jump_far(cs, ip);
    Ok(())
}

/// Drops the return address, and the arguments that the instruction counts.
#[inline(always)]
fn release_frame<E: Emit>(e: &mut E, insn: &Insn, elements: u32) {
    let arguments = e.immediate(insn, Word);
    let bytes = e.add(arguments, i64::from(elements * insn.width.bytes()));
    release(e, bytes);
}

#[inline(always)]
pub(super) fn ret<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let ip = peek(e, 0, insn.width)?;
    let ip = e.unsigned(ip, Word);
    release_frame(e, insn, 1);
    e.jump(ip);
    Ok(())
}

/// RETF and IRET.
#[inline(always)]
pub(super) fn ret_far<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (ip, cs) = (peek(e, 0, insn.width)?, peek(e, 1, insn.width)?);
    let (ip, cs) = (e.unsigned(ip, Word), e.unsigned(cs, Word));
    if insn.op == Op::Iret {
        let word = peek(e, 2, insn.width)?;
        flags::write(e, word)?;
    }
    release_frame(e, insn, if insn.op == Op::Iret { 3 } else { 2 });
    e.jump_far(cs, ip);
    Ok(())
}

/// The 8086's POP CS and MOV CS, which jump to the same offset of another segment.
#[inline(always)]
pub(super) fn load_cs<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let cs = if insn.op == Op::PopCs { peek(e, 0, Word)? } else { e.operand(insn, insn.dst, Word)? };
    if insn.op == Op::PopCs {
        release(e, 2);
    }
    e.jump_far(cs, next::<E>(insn, Word));
    Ok(())
}

/// Enters an interrupt's handler, from which IRET will come back to `resume`.
#[inline(always)]
pub(crate) fn interrupt<E: Emit>(e: &mut E, number: E::V, resume: u16) -> Flow {
    let (word, cs, handler) = (flags::read(e, Word), e.selector(Seg::Cs), e.vector(number));
    push_all(e, [word, cs, E::V::constant(Word, resume.into())])?;
    flags::clear_system(e, Flag::Interrupt.bit() | Flag::Trap.bit() | ALIGNMENT_CHECK);
    let (cs, ip) = e.split(handler, Word);
    e.jump_far(cs, ip);
    Ok(())
}

#[inline(always)]
pub(super) fn int<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let number = match insn.dst.kind {
        Kind::Immediate => e.immediate(insn, Byte),
        _ => E::V::constant(Byte, insn.detail.into()),
    };
    interrupt(e, number, insn.next)
}

#[inline(always)]
pub(super) fn into<E: Emit>(e: &mut E, _: &Insn) -> Flow {
    let overflowed = e.flag(Flag::Overflow);
    e.fault_if(overflowed, Exception::Overflow)
}

#[inline(always)]
pub(super) fn bound<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let width = insn.width;
    let (index, low, high) =
        (e.first(insn)?, e.operand_part(insn, 0, width)?, e.operand_part(insn, width.bytes(), width)?);
    let (under, over) = (e.less(index, low), e.less(high, index));
    let outside = e.or(under, over);
    e.fault_if(outside, Exception::Bound)
}
