//! Bit tests, bit scans and BSWAP.

use super::{
    alu,
    emit::{Emit, Flow, Location},
};
use crate::{
    Flag, Width,
    cpu::Intent,
    decode::{Insn, Kind, Op},
    value::{Unary, Value},
};

/// BT, BTS, BTR and BTC, in the order of `detail`.
#[inline(always)]
pub(super) fn bit_test<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let width = insn.width;
    let intent = if insn.detail == 0 { Intent::Read } else { Intent::Write };
    let position = e.second(insn)?;
    let target = if insn.dst.kind == Kind::Memory && insn.src.kind == Kind::Register {
        // A register names a bit of a whole array, counted either way from the operand.
        let bytes = e.sar(position, 3);
        let bytes = e.and(bytes, -i64::from(width.bytes()));
        let (start, distance) = (e.offset(insn), e.signed(bytes, insn.address.width()));
        let offset = e.add(start, distance);
        Location::Memory(e.pointer(insn.address.seg, offset, width, intent)?)
    } else {
        e.locate(insn, insn.dst, width, intent)?
    };
    let a = e.get(target);
    let (carry, mask) = (e.bit(a, position), e.shl(E::V::constant(width, 1), position));
    e.set_flag(Flag::Carry, carry);
    let result = match insn.detail {
        0 => return Ok(()),
        1 => e.or(a, mask),
        2 => {
            let others = e.xor(mask, -1);
            e.and(a, others)
        }
        _ => e.xor(a, mask),
    };
    e.put(target, result);
    Ok(())
}

/// BSF and BSR. A source of zero leaves the destination as it was, as real chips do.
#[inline(always)]
pub(super) fn bit_scan<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (source, old) = (e.second(insn)?, e.first(insn)?);
    let position = if insn.op == Op::Bsf {
        e.unary(Unary::TrailingZeros, source)
    } else {
        let zeros = e.unary(Unary::LeadingZeros, source);
        e.xor(zeros, i64::from(insn.width.bits() - 1))
    };
    let none = e.equal(source, 0);
    let result = e.select(none, old, position);
    e.set_register(insn.dst.register, result);
    alu::logical(e, source);
    Ok(())
}

/// Without the operand-size prefix, real chips clear the word.
#[inline(always)]
pub(super) fn bswap<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let a = e.first(insn)?;
    let swapped = if insn.width == Width::Dword { e.unary(Unary::SwapBytes, a) } else { E::V::constant(insn.width, 0) };
    e.set_register(insn.dst.register, swapped);
    Ok(())
}
