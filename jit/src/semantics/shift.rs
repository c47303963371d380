//! Shifts and rotations. A count of zero changes no flag.

use super::{
    alu,
    emit::{Emit, Flow},
};
use crate::{
    Flag, Model, Reg,
    Width::{Byte, Dword, Qword},
    decode::{Insn, Kind, Op},
    value::{Binary, Value},
};

/// The count, of which every chip after the 8086 takes five bits.
#[inline(always)]
fn count<E: Emit>(e: &mut E, insn: &Insn, immediate: bool) -> E::V {
    let count = if immediate { e.immediate(insn, Byte) } else { e.reg(Reg::Cx, Byte) };
    // The 8086 has no immediate count but 1.
    let mask = if !immediate && e.model() == Model::I8086 { 0xFF } else { 31 };
    match count.known() {
        Some(count) => E::V::constant(Byte, count & mask),
        None => e.and(count, mask as i64),
    }
}

/// Shifts by a count of up to 31, which may be more than the width.
#[inline(always)]
fn shifted<E: Emit>(e: &mut E, op: Binary, a: E::V, count: E::V) -> E::V {
    let wide = e.resize(a, Dword, op == Binary::Sar);
    let result = e.binary(op, wide, count);
    e.unsigned(result, a.width())
}

/// Whether the two highest bits differ: OF after a move to the right.
#[inline(always)]
fn top_bits_differ<E: Emit>(e: &mut E, result: E::V) -> E::V {
    let doubled = e.add(result, result);
    let difference = e.xor(result, doubled);
    e.negative(difference)
}

/// Sets CF, and OF as it follows from CF and the result.
#[inline(always)]
fn set_carry_out<E: Emit>(e: &mut E, leftwards: bool, result: E::V, carry: E::V) {
    let overflow = if leftwards {
        let sign = e.negative(result);
        e.xor(sign, carry)
    } else {
        top_bits_differ(e, result)
    };
    e.set_flag(Flag::Carry, carry);
    e.set_flag(Flag::Overflow, overflow);
}

/// SHL, SHR and SAR.
#[inline(always)]
pub(super) fn shift<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let op = match insn.op {
        Op::Shl => Binary::Shl,
        Op::Shr => Binary::Shr,
        _ => Binary::Sar,
    };
    let target = e.target(insn)?;
    let (a, mut count) = (e.get(target), count(e, insn, insn.src.kind == Kind::Immediate));
    if insn.src.kind != Kind::Immediate && e.model() == Model::I8086 {
        let in_range = e.below(count, 31);
        count = e.select(in_range, count, E::V::constant(Byte, 31));
    }
    let result = shifted(e, op, a, count);
    e.put(target, result);
    e.flags_unless_zero(
        count,
        #[inline(always)]
        |e| {
            let all_but_one = e.sub(count, 1);
            let before_last = shifted(e, op, a, all_but_one);
            let carry = if op == Binary::Shl { e.negative(before_last) } else { e.bit(before_last, 0) };
            e.set_result(result);
            e.clear_flag(Flag::Adjust);
            set_carry_out(e, op == Binary::Shl, result, carry);
        },
    );
    Ok(())
}

/// ROL and ROR.
#[inline(always)]
pub(super) fn rotate<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let leftwards = insn.op == Op::Rol;
    let target = e.target(insn)?;
    let (a, count) = (e.get(target), count(e, insn, insn.src.kind == Kind::Immediate));
    let result = e.binary(if leftwards { Binary::Rol } else { Binary::Ror }, a, count);
    e.put(target, result);
    e.flags_unless_zero(
        count,
        #[inline(always)]
        |e| {
            let carry = if leftwards { e.bit(result, 0) } else { e.negative(result) };
            set_carry_out(e, leftwards, result, carry);
        },
    );
    Ok(())
}

/// RCL and RCR.
#[inline(always)]
pub(super) fn rotate_through_carry<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let leftwards = insn.op == Op::Rcl;
    let target = e.target(insn)?;
    let (a, count) = (e.get(target), count(e, insn, insn.src.kind == Kind::Immediate));
    let carry = e.flag(Flag::Carry);
    let (result, carry) =
        if count.known() == Some(1) { one_step(e, leftwards, a, carry) } else { steps(e, leftwards, a, carry, count) };
    e.put(target, result);
    e.flags_unless_zero(
        count,
        #[inline(always)]
        |e| set_carry_out(e, leftwards, result, carry),
    );
    Ok(())
}

#[inline(always)]
fn one_step<E: Emit>(e: &mut E, leftwards: bool, a: E::V, carry: E::V) -> (E::V, E::V) {
    let carry = e.unsigned(carry, a.width());
    if leftwards {
        let doubled = e.add(a, a);
        (e.add(doubled, carry), e.negative(a))
    } else {
        let (halved, top) = (e.shr(a, 1), e.shl(carry, i64::from(a.width().bits() - 1)));
        (e.or(halved, top), e.bit(a, 0))
    }
}

#[inline(always)]
fn steps<E: Emit>(e: &mut E, leftwards: bool, a: E::V, carry: E::V, count: E::V) -> (E::V, E::V) {
    let width = a.width();
    let ring_size = E::V::constant(Byte, u64::from(width.bits()) + 1);
    let turns = e.binary(Binary::Div, count, ring_size);
    let whole = e.mul(turns, ring_size);
    let forward = e.sub(count, whole);
    let backward = e.sub(ring_size, forward);
    let (left, right) = if leftwards { (forward, backward) } else { (backward, forward) };

    let (a, carry) = (e.unsigned(a, Qword), e.unsigned(carry, Qword));
    let carry = e.shl(carry, i64::from(width.bits()));
    let ring = e.or(carry, a);
    let (high, low) = (e.shl(ring, left), e.shr(ring, right));
    let ring = e.or(high, low);
    (e.unsigned(ring, width), e.bit(ring, i64::from(width.bits())))
}

/// SHLD and SHRD. With words and a count above 16, the first operand follows the second in, as on Intel's chips.
#[inline(always)]
pub(super) fn shift_double<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (leftwards, width) = (insn.op == Op::Shld, insn.width);
    let target = e.target(insn)?;
    let (b, a) = (e.second(insn)?, e.get(target));
    let count = count(e, insn, insn.immediate_bytes.size != 0);
    let pair = if leftwards { e.join(a, b) } else { e.join(b, a) };
    let turned = e.binary(if leftwards { Binary::Rol } else { Binary::Ror }, pair, count);
    let (high, low) = e.split(turned, width);
    let result = match count.known().map(|count| count as i64).filter(|&count| 0 < count && count < width.bits().into())
    {
        // The same, in fewer steps.
        Some(count) => {
            let (along, across) = if leftwards { (Binary::Shl, Binary::Shr) } else { (Binary::Shr, Binary::Shl) };
            let [own, other] =
                [count, i64::from(width.bits()) - count].map(|count| E::V::constant(width, count as u64));
            let (kept, taken) = (e.binary(along, a, own), e.binary(across, b, other));
            e.or(kept, taken)
        }
        None if leftwards => high,
        None => low,
    };
    e.put(target, result);
    e.flags_unless_zero(
        count,
        #[inline(always)]
        |e| {
            let carry = if leftwards { e.bit(turned, 0) } else { e.negative(turned) };
            e.set_result(result);
            e.clear_flag(Flag::Adjust);
            set_carry_out(e, leftwards, result, carry);
        },
    );
    Ok(())
}

/// What the 8086 does for the unused sixth shift: it sets every bit.
#[inline(always)]
pub(super) fn set_minus_one<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let target = e.target(insn)?;
    let (a, count) = (e.get(target), count(e, insn, insn.src.kind == Kind::Immediate));
    let (ones, unmoved) = (E::V::constant(insn.width, u64::MAX), e.equal(count, 0));
    let result = e.select(unmoved, a, ones);
    e.put(target, result);
    e.flags_unless_zero(count, |e| {
        alu::logical(e, ones);
    });
    Ok(())
}
