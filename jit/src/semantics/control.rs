//! Jumps, calls, returns and software interrupts. Those that go through descriptors are in `system`.

use super::{
    condition::Condition,
    emit::{Emit, Field, Flow},
    flags,
    stack::{peek, push_all, release},
};
use crate::{
    Flag, Reg, Seg,
    Width::{self, Byte, Dword, Word},
    cpu::{ALIGNMENT_CHECK, Exception, Mode},
    decode::{Insn, Kind, Op},
    value::Value,
};

#[inline(always)]
fn next<E: Emit>(e: &mut E, insn: &Insn, width: Width) -> E::V {
    let offset = e.code_offset(insn.next);
    e.unsigned(offset, width)
}

/// What EIP will be, for a target that has been read from somewhere.
#[inline(always)]
fn admit_target<E: Emit>(e: &mut E, insn: &Insn, target: E::V) -> Flow<E::V> {
    let target = e.unsigned(target, insn.target_width());
    let eip = e.unsigned(target, Dword);
    if insn.mode.limits_code() {
        let limit = e.field(Field::CodeLimit);
        let is_past = e.below(limit, eip);
        e.fault_if(is_past, Exception::Protection(0))?;
    }
    Ok(eip)
}

#[inline(always)]
fn branch<E: Emit>(e: &mut E, insn: &Insn, test: E::V) -> Flow {
    e.admit_branch(test, insn.immediate)?;
    e.branch(insn, test);
    Ok(())
}

#[inline(always)]
pub(super) fn jcc<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let holds = e.condition(Condition(insn.detail));
    branch(e, insn, holds)
}

#[inline(always)]
pub(super) fn jcxz<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let count = e.reg(Reg::Cx, insn.address.width());
    let zero = e.equal(count, 0);
    branch(e, insn, zero)
}

/// LOOP, LOOPE and LOOPNE.
#[inline(always)]
pub(super) fn count_down<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let count = e.reg(Reg::Cx, insn.address.width());
    let count = e.sub(count, 1);
    let mut again = e.different(count, 0);
    if insn.op == Op::LoopWhile {
        let holds = e.condition(Condition(Condition::EQUAL | insn.detail & 1));
        again = e.and(again, holds);
    }
    branch(e, insn, again)?;
    e.set_reg(Reg::Cx, count);
    Ok(())
}

/// Near JMP and CALL.
#[inline(always)]
pub(super) fn near<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let computed = if insn.dst.kind == Kind::Immediate {
        e.admit_branch(E::V::constant(Byte, 1), insn.immediate)?;
        None
    } else {
        let target = e.first(insn)?;
        Some(admit_target(e, insn, target)?)
    };
    if insn.op == Op::Call {
        let next = next(e, insn, insn.width);
        push_all(e, insn, [next])?;
    }
    match computed {
        Some(eip) => e.jump(eip),
        None => e.jump_relative(insn),
    }
    Ok(())
}

/// The offset and the selector of a far JMP or CALL.
#[inline(always)]
pub(super) fn far_pointer<E: Emit>(e: &mut E, insn: &Insn) -> Flow<(E::V, E::V)> {
    if insn.dst.kind == Kind::Immediate {
        return Ok((e.immediate(insn, insn.width), e.displacement(insn, Word)));
    }
    Ok((e.operand_part(insn, 0, insn.width)?, e.operand_part(insn, insn.width.bytes(), Word)?))
}

/// Far JMP and CALL.
#[inline(always)]
pub(super) fn far<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if !insn.mode.jumps_by_paragraph() {
        return e.delegate(insn);
    }
    let (target, cs) = far_pointer(e, insn)?;
    let eip = admit_target(e, insn, target)?;
    if insn.op == Op::CallFar {
        let caller = e.selector(Seg::Cs);
        let caller = e.unsigned(caller, insn.width);
        let next = next(e, insn, insn.width);
        push_all(e, insn, [caller, next])?;
    }
    e.jump_far(cs, eip);
    Ok(())
}

/// Drops the return address, and the arguments that the instruction counts.
#[inline(always)]
fn release_frame<E: Emit>(e: &mut E, insn: &Insn, elements: u32) {
    let arguments = e.immediate(insn, Word);
    let arguments = e.unsigned(arguments, insn.mode.stack_width());
    let bytes = e.add(arguments, i64::from(elements * insn.width.bytes()));
    release(e, insn, bytes);
}

#[inline(always)]
pub(super) fn ret<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let target = peek(e, insn, 0, insn.width)?;
    let eip = admit_target(e, insn, target)?;
    release_frame(e, insn, 1);
    e.jump(eip);
    Ok(())
}

/// RETF and IRET.
#[inline(always)]
pub(super) fn ret_far<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if !insn.mode.jumps_by_paragraph() {
        return e.delegate(insn);
    }
    let (target, cs) = (peek(e, insn, 0, insn.width)?, peek(e, insn, 1, insn.width)?);
    let (eip, cs) = (admit_target(e, insn, target)?, e.unsigned(cs, Word));
    if insn.op == Op::Iret {
        let word = peek(e, insn, 2, insn.width)?;
        flags::write(e, insn, word)?;
    }
    release_frame(e, insn, if insn.op == Op::Iret { 3 } else { 2 });
    e.jump_far(cs, eip);
    Ok(())
}

/// The 8086's POP CS and MOV CS, which jump to the same offset of another segment.
#[inline(always)]
pub(super) fn load_cs<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let cs = if insn.op == Op::PopCs { peek(e, insn, 0, Word)? } else { e.operand(insn, insn.dst, Word)? };
    if insn.op == Op::PopCs {
        release(e, insn, 2);
    }
    let next = next(e, insn, Dword);
    e.jump_far(cs, next);
    Ok(())
}

/// Enters a real-mode handler, from which IRET will come back to the end of `insn`.
#[inline(always)]
pub(super) fn enter_handler<E: Emit>(e: &mut E, insn: &Insn, handler: E::V) -> Flow {
    let frame = [flags::read(e, Word), e.selector(Seg::Cs), next(e, insn, Word)];
    push_all(e, insn, frame)?;
    flags::clear_system(e, Flag::Interrupt.bit() | Flag::Trap.bit() | ALIGNMENT_CHECK);
    let (cs, ip) = e.split(handler, Word);
    let eip = e.unsigned(ip, Dword);
    e.jump_far(cs, eip);
    Ok(())
}

/// The number of INT, INT3 or ICEBP.
#[inline(always)]
pub(super) fn vector_of<E: Emit>(e: &mut E, insn: &Insn) -> E::V {
    match insn.dst.kind {
        Kind::Immediate => e.immediate(insn, Byte),
        _ => E::V::constant(Byte, insn.detail.into()),
    }
}

#[inline(always)]
pub(super) fn int<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if insn.mode.has(Mode::PROTECTED | Mode::UNUSUAL_REAL) {
        return e.delegate(insn);
    }
    let number = vector_of(e, insn);
    let handler = e.vector(number);
    enter_handler(e, insn, handler)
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
