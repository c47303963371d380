//! SSE's arithmetic and comparisons, on the host's floats.
//!
//! MXCSR is never written here. An exception that it [ignores] needs no watching, and for each of the others the
//! instruction is declined unless it is sure not to arise.

use super::{
    bounds::Bounds,
    confine::{confine, decline_any, magnitude},
    emit::VectorEmit,
};
use crate::{
    Width::{self, Dword, Qword},
    semantics::{emit::Flow, x87},
    vector::{
        Format,
        Lanewise::{And, AndNot, Equal, Or, Xor},
        Predicate, Real,
        mxcsr::{DENORMALS_ARE_ZEROS, FLUSH_TO_ZERO, ignores},
    },
    x87::words::{DENORMAL, INEXACT, INVALID, OVERFLOW, UNDERFLOW, ZERO_DIVIDE},
};

/// Room is left for this many sums before the next check.
const HEADROOM: i32 = 16;

#[inline(always)]
pub(super) fn arithmetic<E: VectorEmit>(
    e: &mut E,
    op: Real,
    format: Format,
    mxcsr: u16,
    a: E::W,
    b: E::W,
) -> Flow<E::W> {
    // The interpreter gets a copy for each width.
    if format.width == Dword {
        arithmetic_in(e, op, Format { width: Dword, ..format }, mxcsr, a, b)
    } else {
        arithmetic_in(e, op, Format { width: Qword, ..format }, mxcsr, a, b)
    }
}

#[inline(always)]
fn arithmetic_in<E: VectorEmit>(e: &mut E, op: Real, format: Format, mxcsr: u16, target: E::W, b: E::W) -> Flow<E::W> {
    let chooses = matches!(op, Real::Minimum | Real::Maximum);
    let a = if op == Real::SquareRoot { b } else { target };
    let [a, b] = if chooses { comparable(e, format, mxcsr, a, b)? } else { in_range(e, op, format, mxcsr, a, b)? };
    let (known_a, known_b) = (e.bounds(a, format), e.bounds(b, format));
    let (mut result, mut bounds) = (e.real(op, format, target, b), Bounds::after(op, format, known_a, known_b));
    if chooses {
        return Ok(e.bounded(result, format, bounds));
    }
    let mut may_be_nan = op == Real::SquareRoot || !known_a.is_finite(format) || !known_b.is_finite(format);
    if op == Real::Div && ignores(mxcsr, ZERO_DIVIDE) {
        (may_be_nan, bounds.most) = (true, Bounds::UNKNOWN.most);
    } else if op == Real::Div {
        let zero = e.splat(format.width, 0);
        let is_zero = e.compared(Predicate::Equal, format.width, b, zero);
        decline_any(e, format, is_zero)?;
    }
    if may_be_nan && ignores(mxcsr, INVALID) {
        (result, bounds.most) = (with_chips_nans(e, format, result, [a, b]), Bounds::UNKNOWN.most);
    } else if may_be_nan {
        let nans = nans(e, format, result);
        decline_any(e, format, nans)?;
    }
    if !ignores(mxcsr, INEXACT) {
        require_exact(e, op, format, a, b, result)?;
    }
    Ok(e.bounded(result, format, bounds))
}

/// Confines the operands as far as it takes to rule out denormals, underflow and overflow.
#[inline(always)]
fn in_range<E: VectorEmit>(e: &mut E, op: Real, format: Format, mxcsr: u16, a: E::W, b: E::W) -> Flow<[E::W; 2]> {
    let mut minds_small =
        !ignores(mxcsr, DENORMAL | UNDERFLOW | INEXACT) || mxcsr & (DENORMALS_ARE_ZEROS | FLUSH_TO_ZERO) != 0;
    let mut minds_large = !ignores(mxcsr, OVERFLOW | INEXACT) && op != Real::SquareRoot;
    if op == Real::Div && (minds_small || minds_large) {
        (minds_small, minds_large) = (true, true);
    }
    // At this exponent even a float's last bit is normal.
    let (least, most) = (1 - format.bias() + format.fraction_bits() as i32, format.bias() - HEADROOM);
    let (least, most) = if matches!(op, Real::Mul | Real::Div) { (least / 2, most / 2) } else { (least, most) };
    let window = Bounds::between(format, minds_small.then_some(least), minds_large.then_some(most));
    let mut operands = [a, b];
    for operand in &mut operands {
        if e.bounds(*operand, format) == Bounds::UNKNOWN {
            *operand = confine(e, format, *operand, window)?;
        }
    }
    for (index, original) in [a, b].into_iter().enumerate() {
        let [a, b] = operands.map(|operand| e.bounds(operand, format));
        let result = Bounds::after(op, format, a, b);
        let is_safe = (!minds_small || [a, b, result].iter().all(|bounds| bounds.is_normal(format)))
            && (!minds_large || result.is_finite(format));
        if e.bounds(original, format) != Bounds::UNKNOWN && !is_safe {
            operands[index] = confine(e, format, operands[index], window)?;
        }
    }
    Ok(operands)
}

/// Declines the operands on which a comparison would raise anything.
#[inline(always)]
fn comparable<E: VectorEmit>(e: &mut E, format: Format, mxcsr: u16, a: E::W, b: E::W) -> Flow<[E::W; 2]> {
    let minds_small = !ignores(mxcsr, DENORMAL) || mxcsr & DENORMALS_ARE_ZEROS != 0;
    let most = (!ignores(mxcsr, INVALID)).then_some(format.bias() + 1);
    let window = Bounds::between(format, minds_small.then_some(1 - format.bias()), most);
    Ok([confine(e, format, a, window)?, confine(e, format, b, window)?])
}

#[inline(always)]
fn nans<E: VectorEmit>(e: &mut E, format: Format, a: E::W) -> E::W {
    e.compared(Predicate::Unordered, format.width, a, a)
}

/// Puts in place of each NaN the one that the chip gives: the first operand that is one, or else the indefinite.
#[inline(always)]
fn with_chips_nans<E: VectorEmit, const N: usize>(
    e: &mut E,
    format: Format,
    result: E::W,
    operands: [E::W; N],
) -> E::W {
    let indefinite = e.splat(format.width, format.indefinite());
    let first = operands.into_iter().rev().fold(indefinite, |later, operand| {
        let is_nan = nans(e, format, operand);
        e.blended(is_nan, operand, later)
    });
    let (is_nan, quiet) = (nans(e, format, result), e.with_each(Or, format.width, first, format.quiet()));
    let all = e.blended(is_nan, quiet, result);
    if format.count == 1 { e.merged(format.width, result, all) } else { all }
}

/// Declines unless the result is plainly exact. Most programs need this only until their first inexact one.
#[inline(never)]
fn require_exact<E: VectorEmit>(e: &mut E, op: Real, format: Format, a: E::W, b: E::W, result: E::W) -> Flow {
    let (packed, width) = (Format::packed(format.width), format.width);
    let undoes = |e: &mut E, op, x, y, wanted| {
        let back = e.real(op, packed, x, y);
        e.compared(Predicate::Equal, width, back, wanted)
    };
    // A product is exact if both factors have half the bits or fewer, or if either is a power of two.
    let are_short = |e: &mut E, x, y| {
        let (both, fraction) = (e.bitwise(Or, x, y), format.fraction_bits());
        let [short, plain_x, plain_y] =
            [(both, fraction / 2 + 1), (x, fraction), (y, fraction)].map(|(value, bits)| {
                let tail = e.with_each(And, width, value, (1 << bits) - 1);
                e.with_each(Equal, width, tail, 0)
            });
        let plain = e.bitwise(Or, plain_x, plain_y);
        e.bitwise(Or, short, plain)
    };
    let (first, second) = match op {
        Real::Add => (undoes(e, Real::Sub, result, a, b), undoes(e, Real::Sub, result, b, a)),
        Real::Sub => (undoes(e, Real::Sub, a, result, b), undoes(e, Real::Add, result, b, a)),
        Real::Mul => (are_short(e, a, b), e.splat(width, u64::MAX)),
        Real::Div => (are_short(e, result, b), undoes(e, Real::Mul, result, b, a)),
        _ => (are_short(e, result, result), undoes(e, Real::Mul, result, result, b)),
    };
    let is_exact = e.bitwise(And, first, second);
    let is_inexact = e.with_each(Xor, width, is_exact, u64::MAX);
    decline_any(e, format, is_inexact)
}

/// CMPPS and its kind.
#[inline(always)]
pub(super) fn compare<E: VectorEmit>(
    e: &mut E,
    immediate: u8,
    format: Format,
    mxcsr: u16,
    a: E::W,
    b: E::W,
) -> Flow<E::W> {
    let ([a, b], (predicate, is_opposite)) = (comparable(e, format, mxcsr, a, b)?, Predicate::of(immediate));
    let holds = e.compared(predicate, format.width, a, b);
    let all = if is_opposite { e.with_each(Xor, Qword, holds, u64::MAX) } else { holds };
    Ok(if format.count == 1 { e.merged(format.width, a, all) } else { all })
}

/// COMISS and its kind.
#[inline(always)]
pub(super) fn order<E: VectorEmit>(e: &mut E, width: Width, mxcsr: u16, a: E::W, b: E::W) -> Flow {
    let operands = comparable(e, Format { width, count: 1 }, mxcsr, a, b)?;
    set_flags(e, width, operands);
    Ok(())
}

#[inline(always)]
pub(super) fn set_flags<E: VectorEmit>(e: &mut E, width: Width, operands: [E::W; 2]) {
    let [a, b] = operands.map(|operand| e.lowest(width, operand));
    x87::compare_into_flags(e, a, b);
}

/// RCPPS, or RSQRTPS with `is_root`. Chips differ in their 12 bits; here they are the first 12 of 24.
pub(super) fn reciprocal<E: VectorEmit>(e: &mut E, format: Format, is_root: bool, a: E::W, b: E::W) -> E::W {
    let packed = Format::packed(Dword);
    let flushed = |e: &mut E, value: E::W| {
        let (exponent, magnitude) = (e.with_each(And, Dword, value, packed.power(128)), magnitude(e, packed, value));
        let is_tiny = e.with_each(Equal, Dword, exponent, 0);
        let lost = e.bitwise(And, is_tiny, magnitude);
        e.bitwise(AndNot, lost, value)
    };
    let (one, operand) = (e.splat(Dword, packed.power(0)), flushed(e, b));
    let divisor = if is_root { e.real(Real::SquareRoot, packed, operand, operand) } else { operand };
    let quotient = e.real(Real::Div, packed, one, divisor);
    let quotient = if is_root { quotient } else { flushed(e, quotient) };
    let all = with_chips_nans(e, packed, quotient, [b]);
    if format.count == 1 { e.merged(Dword, a, all) } else { all }
}
