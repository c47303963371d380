//! Addition, subtraction and logic.

use super::emit::{Emit, Flow};
use crate::{
    Flag, Reg,
    cpu::{Arithmetic, Intent, Operation},
    decode::{Insn, Op},
    value::{Binary, Value},
};

/// Adds or subtracts, and sets the flags.
#[inline(always)]
pub(super) fn arithmetic<E: Emit>(e: &mut E, operation: Operation, a: E::V, b: E::V) -> E::V {
    let op = if operation.subtracts() { Binary::Sub } else { Binary::Add };
    let mut result = e.binary(op, a, b);
    if matches!(operation, Operation::AddWithCarry | Operation::SubWithBorrow) {
        let carry = e.flag(Flag::Carry);
        let carry = e.unsigned(carry, a.width());
        result = e.binary(op, result, carry);
    }
    e.set_arithmetic(Arithmetic { operation, a, b, result });
    result
}

/// Sets the flags as AND, OR and XOR do.
#[inline(always)]
pub(super) fn logical<E: Emit>(e: &mut E, result: E::V) -> E::V {
    e.set_result(result);
    for flag in [Flag::Carry, Flag::Overflow, Flag::Adjust] {
        e.clear_flag(flag);
    }
    result
}

#[inline(always)]
fn compute<E: Emit>(e: &mut E, op: Op, a: E::V, b: E::V) -> E::V {
    let result = match op {
        Op::Add => return arithmetic(e, Operation::Add, a, b),
        Op::Adc => return arithmetic(e, Operation::AddWithCarry, a, b),
        Op::Sbb => return arithmetic(e, Operation::SubWithBorrow, a, b),
        Op::Sub | Op::Cmp => return arithmetic(e, Operation::Sub, a, b),
        Op::Or => e.or(a, b),
        Op::Xor => e.xor(a, b),
        _ => e.and(a, b),
    };
    logical(e, result)
}

/// ADD, ADC, SUB, SBB, AND, OR and XOR.
#[inline(always)]
pub(super) fn combine<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let target = e.target(insn)?;
    let b = e.second(insn)?;
    let a = e.get(target);
    let result = compute(e, insn.op, a, b);
    e.put(target, result);
    Ok(())
}

/// CMP and TEST.
#[inline(always)]
pub(super) fn compare<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (a, b) = (e.first(insn)?, e.second(insn)?);
    compute(e, insn.op, a, b);
    Ok(())
}

/// INC, DEC, NEG and NOT.
#[inline(always)]
pub(super) fn unary<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let target = e.target(insn)?;
    let a = e.get(target);
    let result = match insn.op {
        Op::Inc => arithmetic(e, Operation::Inc, a, E::V::constant(insn.width, 1)),
        Op::Dec => arithmetic(e, Operation::Dec, a, E::V::constant(insn.width, 1)),
        Op::Neg => arithmetic(e, Operation::Sub, E::V::constant(insn.width, 0), a),
        _ => e.xor(a, -1),
    };
    e.put(target, result);
    Ok(())
}

#[inline(always)]
pub(super) fn xadd<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let target = e.target(insn)?;
    let (b, a) = (e.second(insn)?, e.get(target));
    let sum = arithmetic(e, Operation::Add, a, b);
    e.set_register(insn.src.register, a);
    e.put(target, sum);
    Ok(())
}

#[inline(always)]
pub(super) fn cmpxchg<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let target = e.target(insn)?;
    let (new, old, expected) = (e.second(insn)?, e.get(target), e.reg(Reg::Ax, insn.width));
    arithmetic(e, Operation::Sub, expected, old);
    let same = e.equal(expected, old);
    let stored = e.select(same, new, old);
    e.set_reg(Reg::Ax, old);
    e.put(target, stored);
    Ok(())
}

#[inline(always)]
pub(super) fn cmpxchg8b<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    use crate::Width::{Dword, Qword};
    let target = e.locate(insn, insn.dst, Qword, Intent::Write)?;
    let [edx, eax, ecx, ebx] = [Reg::Dx, Reg::Ax, Reg::Cx, Reg::Bx].map(|reg| e.reg(reg, Dword));
    let (expected, new, old) = (e.join(edx, eax), e.join(ecx, ebx), e.get(target));
    let same = e.equal(expected, old);
    let (stored, (high, low)) = (e.select(same, new, old), e.split(old, Dword));
    super::flags::write_zero(e, same);
    e.set_reg(Reg::Dx, high);
    e.set_reg(Reg::Ax, low);
    e.put(target, stored);
    Ok(())
}
