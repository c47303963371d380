//! The decimal adjustments, and SALC.

use super::{
    alu,
    emit::{Emit, Flow},
    flags::AH,
};
use crate::{
    Flag, Model, Reg,
    Width::{Byte, Word},
    cpu::{Exception, Operation},
    decode::{Insn, Op},
    value::{Binary, Value},
};

/// Whether AL's low digit needs adjusting.
#[inline(always)]
fn low_digit_overflowed<E: Emit>(e: &mut E, al: E::V) -> E::V {
    let digit = e.and(al, 15);
    let (too_big, carried) = (e.below(E::V::constant(Byte, 9), digit), e.flag(Flag::Adjust));
    e.or(too_big, carried)
}

/// DAA and DAS.
#[inline(always)]
pub(super) fn adjust_packed<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let al = e.reg(Reg::Ax, Byte);
    let low = low_digit_overflowed(e, al);
    let mut limit = E::V::constant(Byte, 0x99);
    // With AF set, the 8086 lets AL reach 9Fh before it adjusts the high digit.
    if e.model() == Model::I8086 {
        let carried = e.flag(Flag::Adjust);
        limit = e.select(carried, E::V::constant(Byte, 0x9F), limit);
    }
    let (too_big, carried) = (e.below(limit, al), e.flag(Flag::Carry));
    let mut high = e.or(too_big, carried);
    let (low_part, high_part) = (e.mul(low, 0x06), e.mul(high, 0x60));
    let correction = e.or(low_part, high_part);
    let result = alu::arithmetic(e, if insn.op == Op::Daa { Operation::Add } else { Operation::Sub }, al, correction);
    if insn.op == Op::Das && e.model() != Model::I8086 {
        let borrowed = e.below(al, low_part);
        high = e.or(high, borrowed);
    }
    e.set_reg(Reg::Ax, result);
    e.set_flag(Flag::Carry, high);
    e.set_flag(Flag::Adjust, low);
    Ok(())
}

/// AAA and AAS.
#[inline(always)]
pub(super) fn adjust_unpacked<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let op = if insn.op == Op::Aaa { Binary::Add } else { Binary::Sub };
    let al = e.reg(Reg::Ax, Byte);
    let adjust = low_digit_overflowed(e, al);
    let six = e.mul(adjust, 6);
    // Before the 286, the correction of AL does not carry into AH.
    let ax = if e.model() < Model::I286 {
        let ah = e.register(AH, Byte);
        let (ah, al) = (e.binary(op, ah, adjust), e.binary(op, al, six));
        e.join(ah, al)
    } else {
        let (ax, correction) = (e.reg(Reg::Ax, Word), e.join(adjust, six));
        e.binary(op, ax, correction)
    };
    let ax = e.and(ax, 0xFF0F);
    e.set_reg(Reg::Ax, ax);
    let al = e.unsigned(ax, Byte);
    alu::logical(e, al);
    e.set_flag(Flag::Carry, adjust);
    e.set_flag(Flag::Adjust, adjust);
    Ok(())
}

#[inline(always)]
pub(super) fn aam<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (al, base) = (e.reg(Reg::Ax, Byte), e.immediate(insn, Byte));
    let by_zero = e.equal(base, 0);
    e.fault_if(by_zero, Exception::Divide)?;
    let tens = e.binary(Binary::Div, al, base);
    let whole = e.mul(tens, base);
    let units = e.sub(al, whole);
    e.set_register(AH, tens);
    e.set_reg(Reg::Ax, units);
    alu::logical(e, units);
    Ok(())
}

#[inline(always)]
pub(super) fn aad<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (al, ah, base) = (e.reg(Reg::Ax, Byte), e.register(AH, Byte), e.immediate(insn, Byte));
    let tens = e.mul(ah, base);
    let sum = alu::arithmetic(e, Operation::Add, al, tens);
    let ax = e.unsigned(sum, Word);
    e.set_reg(Reg::Ax, ax);
    Ok(())
}

#[inline(always)]
pub(super) fn salc<E: Emit>(e: &mut E, _: &Insn) -> Flow {
    let carry = e.flag(Flag::Carry);
    let al = e.sub(E::V::constant(Byte, 0), carry);
    e.set_reg(Reg::Ax, al);
    Ok(())
}
