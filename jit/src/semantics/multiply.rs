//! Multiplication and division.

use super::{
    alu,
    emit::{Emit, Flow},
    flags::AH,
};
use crate::{
    Flag, Model, Reg, Width,
    cpu::Exception,
    decode::{Insn, Op, Repeat},
    value::{Binary, Value},
};

/// The register that extends the accumulator: AH, DX or EDX.
#[inline(always)]
pub(super) fn extension(width: Width) -> u8 {
    if width == Width::Byte { AH } else { Reg::Dx as u8 }
}

/// Multiplies at twice the width, and says whether the product needs it.
#[inline(always)]
fn product<E: Emit>(e: &mut E, a: E::V, b: E::V, signed: bool) -> (E::V, E::V) {
    let (width, double) = (a.width(), a.width().double());
    let (a, b) = (e.resize(a, double, signed), e.resize(b, double, signed));
    let product = e.mul(a, b);
    let low = e.unsigned(product, width);
    let extended = e.resize(low, double, signed);
    (product, e.different(extended, product))
}

#[inline(always)]
fn set_lost<E: Emit>(e: &mut E, lost: E::V) {
    e.set_flag(Flag::Carry, lost);
    e.set_flag(Flag::Overflow, lost);
}

/// MUL, and IMUL with one operand.
#[inline(always)]
pub(super) fn multiply<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (b, a) = (e.first(insn)?, e.reg(Reg::Ax, insn.width));
    let (product, lost) = product(e, a, b, insn.op == Op::Imul);
    let (high, low) = e.split(product, insn.width);
    if insn.width == Width::Byte {
        e.set_reg(Reg::Ax, product);
    } else {
        e.set_reg(Reg::Ax, low);
        e.set_reg(Reg::Dx, high);
    }
    // Undefined, but the test for a NEC V20 wants an 8086 to change ZF, and tiny programs use DOSBox's ZF.
    if insn.op == Op::Mul {
        alu::logical(e, if e.model() < Model::I386 { high } else { low });
    }
    set_lost(e, lost);
    Ok(())
}

/// IMUL with two or three operands.
#[inline(always)]
pub(super) fn multiply_low<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let a = e.second(insn)?;
    let b = if insn.op == Op::ImulImmediate { e.immediate(insn, insn.width) } else { e.first(insn)? };
    let (low, (_, lost)) = (e.mul(a, b), product(e, a, b, true));
    e.set_register(insn.dst.register, low);
    set_lost(e, lost);
    Ok(())
}

/// DIV and IDIV.
#[inline(always)]
pub(super) fn divide<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let width = insn.width;
    let (divisor, high, low) = (e.first(insn)?, e.register(extension(width), width), e.reg(Reg::Ax, width));
    let dividend = if width == Width::Byte { e.reg(Reg::Ax, Width::Word) } else { e.join(high, low) };
    let mut quotient = if insn.op == Op::Div {
        let fits = e.below(high, divisor);
        let overflows = e.not(fits);
        e.fault_if(overflows, Exception::Divide)?;
        let wide = width.double().max(Width::Dword);
        let (dividend, divisor) = (e.unsigned(dividend, wide), e.unsigned(divisor, wide));
        let quotient = e.binary(Binary::Div, dividend, divisor);
        e.unsigned(quotient, width)
    } else {
        signed_quotient(e, dividend, divisor)?
    };
    let whole = e.mul(quotient, divisor);
    let remainder = e.sub(low, whole);
    // The 8086's microcode keeps the quotient's sign in the bit that also remembers a REP prefix.
    if insn.op == Op::Idiv && e.model() == Model::I8086 && insn.repeat != Repeat::No {
        quotient = e.sub(E::V::constant(width, 0), quotient);
    }
    e.set_reg(Reg::Ax, quotient);
    e.set_register(extension(width), remainder);
    // Undefined, but a chip with no CPUID that leaves the flags alone is taken for a Cyrix or a NexGen.
    if e.model() < Model::I486 {
        let neither_zero_nor_clear = E::V::constant(Width::Byte, 0x80);
        e.set_result(neither_zero_nor_clear);
    }
    Ok(())
}

#[inline(always)]
fn signed_quotient<E: Emit>(e: &mut E, dividend: E::V, divisor: E::V) -> Flow<E::V> {
    let width = divisor.width();
    let wide = width.double().max(Width::Dword);
    let (dividend, divisor) = (e.signed(dividend, wide), e.signed(divisor, wide));
    // The most negative dividend overflows whatever the divisor, and would overflow the host's division too.
    let (by_zero, too_low) = (e.equal(divisor, 0), e.equal(dividend, 1 << (wide.bits() - 1)));
    let impossible = e.or(by_zero, too_low);
    e.fault_if(impossible, Exception::Divide)?;
    let quotient = e.binary(Binary::SignedDiv, dividend, divisor);
    // Before the 286, the most negative quotient overflows as well.
    let lowest = (1 << (width.bits() - 1)) - i64::from(e.model() < Model::I286);
    let raised = e.add(quotient, lowest);
    let overflows = e.below(E::V::constant(wide, lowest as u64 + width.mask() / 2), raised);
    e.fault_if(overflows, Exception::Divide)?;
    Ok(e.unsigned(quotient, width))
}
