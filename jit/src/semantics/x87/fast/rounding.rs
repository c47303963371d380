//! Arithmetic under the control word's precision and rounding.
//!
//! At 24 and 53 bits the result is the chip's, in all four directions. The host rounds to the nearest double, and that
//! is then moved to the right neighbour. At 64 bits the nearest double stands in for the result, whatever the direction.

use super::{
    emit::{
        FloatBinary::{self, Add, Div, Mul, Sub},
        FloatEmit, FloatRelation, FloatUnary,
    },
    registers::{invalid_if, refuse_above, require_below},
};
use crate::{
    Width::{self, Dword, Qword},
    semantics::emit::{Abort, Flow},
    value::Value,
    x87::words::{
        INVALID, PRECISION, PRECISION_24, PRECISION_53, ROUND_DOWN, ROUND_TO_NEAREST, ROUND_TO_ZERO, ROUNDING,
        UNDERFLOW,
    },
};

/// The bits of a double's fraction that a single lacks.
const EXTRA_BITS: i64 = 29;
const EXTRA: i64 = (1 << EXTRA_BITS) - 1;
/// No number below this overflows when it is rounded or split.
const LARGEST: f64 = 1e299;

/// What must be done to the nearest double. The words are values of the rounding control.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Nothing,
    Single(u16),
    Directed(u16),
}

impl Method {
    #[inline(always)]
    fn of(control: u16) -> Self {
        match (control & PRECISION, control & ROUNDING) {
            (PRECISION_24, direction) => Self::Single(direction),
            (PRECISION_53, direction) if direction != ROUND_TO_NEAREST => Self::Directed(direction),
            _ => Self::Nothing,
        }
    }
}

#[inline(always)]
pub(super) fn binary<E: FloatEmit>(e: &mut E, op: FloatBinary, a: E::F, b: E::F) -> Flow<E::F> {
    let control = e.control_bits(PRECISION | ROUNDING | INVALID)?;
    let method = Method::of(control);
    if method == Method::Nothing {
        let result = e.float_binary(op, a, b);
        match op {
            _ if op == Div || control & INVALID == 0 => require_below(e, result, f64::INFINITY)?,
            // An infinite product may be one that 80 bits can hold.
            Mul => refuse_above(e, result, f64::MAX)?,
            _ => {}
        }
        return Ok(result);
    }
    let (op, b) = if op == Sub { (Add, e.float_unary(FloatUnary::Negate, b)) } else { (op, b) };
    let nearest = if op == Add && control & ROUNDING == ROUND_DOWN {
        // The same sum, except that opposites give minus zero.
        let opposite = e.float_unary(FloatUnary::Negate, a);
        let opposite = e.float_binary(Sub, opposite, b);
        e.float_unary(FloatUnary::Negate, opposite)
    } else {
        e.float_binary(op, a, b)
    };
    finish(e, method, Some(op), [a, b], nearest)
}

#[inline(always)]
pub(super) fn square_root<E: FloatEmit>(e: &mut E, a: E::F) -> Flow<E::F> {
    let (method, root) = (Method::of(e.control_bits(PRECISION | ROUNDING)?), e.float_unary(FloatUnary::SquareRoot, a));
    if method != Method::Nothing {
        return finish(e, method, None, [a, a], root);
    }
    let zero = e.float(0.0);
    let is_negative = e.float_compare(FloatRelation::Less, a, zero);
    invalid_if(e, is_negative)?;
    Ok(root)
}

/// Gets a value ready to be stored as a single or a double.
#[inline(always)]
pub(super) fn for_store<E: FloatEmit>(e: &mut E, value: E::F, width: Width) -> Flow<E::F> {
    let control = e.control_bits(if width == Dword { ROUNDING | UNDERFLOW } else { UNDERFLOW })?;
    let direction = control & ROUNDING;
    if direction != ROUND_TO_NEAREST || control & UNDERFLOW == 0 {
        let smallest = if width == Dword { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let bits = e.bits_of_float(value, Qword);
        let is_tiny = is_tiny(e, bits, smallest.to_bits());
        e.abort_if(is_tiny, Abort::Declined)?;
    }
    if direction != ROUND_TO_NEAREST {
        require_below(e, value, f32::MAX.into())?;
        return Ok(to_single(e, value, direction));
    }
    if width == Dword {
        refuse_above(e, value, f32::MAX.into())?;
    }
    Ok(value)
}

/// Whether the float with these bits is not zero, and smaller than the one with the bits `limit`.
#[inline(always)]
pub(super) fn is_tiny<E: FloatEmit>(e: &mut E, bits: E::V, limit: u64) -> E::V {
    let unsigned = e.shl(bits, 1);
    let lowered = e.sub(unsigned, 1);
    e.below(lowered, (2 * limit - 1) as i64)
}

/// Takes the nearest double to the result of `op`, or to a square root, and gives the chip's result.
#[inline(always)]
fn finish<E: FloatEmit>(
    e: &mut E,
    method: Method,
    op: Option<FloatBinary>,
    [a, b]: [E::F; 2],
    nearest: E::F,
) -> Flow<E::F> {
    match method {
        Method::Nothing => Ok(nearest),
        Method::Single(direction) => {
            require_below(e, nearest, LARGEST)?;
            // Rounding twice misleads only if the first time was inexact, and led to a single or to halfway between two.
            let bits = e.bits_of_float(nearest, Qword);
            let (below_half, zero) = (e.and(bits, EXTRA >> 1), E::V::constant(Qword, 0));
            let (is_on_edge, doubt) = (e.equal(below_half, 0), doubt(e, op, a, b, nearest));
            let misleads = e.select(is_on_edge, doubt, zero);
            e.abort_if(misleads, Abort::Declined)?;
            Ok(to_single(e, nearest, direction))
        }
        Method::Directed(direction) => {
            let error = error(e, op, a, b, nearest);
            require_below(e, error, f64::INFINITY)?;
            require_below(e, nearest, LARGEST)?;
            Ok(to_neighbour(e, nearest, error, direction))
        }
    }
}

/// A quadword that is zero if a result of at most 25 bits is sure to be exact.
#[inline(always)]
fn doubt<E: FloatEmit>(e: &mut E, op: Option<FloatBinary>, a: E::F, b: E::F, result: E::F) -> E::V {
    if op == Some(Add) {
        let [first, second] = [(a, b), (b, a)].map(|(one, other)| {
            let back = e.float_binary(Sub, result, one);
            let gap = e.float_binary(Sub, back, other);
            e.bits_of_float(gap, Qword)
        });
        let either = e.or(first, second);
        return e.shl(either, 1);
    }
    // Operands of 26 bits are short enough, and any are if the result is zero.
    let [a, b, result] = [a, b, result].map(|value| e.bits_of_float(value, Qword));
    let (either, unsigned) = (e.or(a, b), e.shl(result, 1));
    let (tails, is_zero) = (e.and(either, (1 << 27) - 1), e.equal(unsigned, 0));
    e.select(is_zero, unsigned, tails)
}

/// Rounds a finite double to 24 bits, whatever its exponent.
#[inline(always)]
fn to_single<E: FloatEmit>(e: &mut E, value: E::F, direction: u16) -> E::F {
    let bits = e.bits_of_float(value, Qword);
    let increment = match direction {
        ROUND_TO_ZERO => E::V::constant(Qword, 0),
        ROUND_TO_NEAREST => {
            let kept = e.shr(bits, EXTRA_BITS);
            let is_odd = e.and(kept, 1);
            e.add(is_odd, EXTRA >> 1)
        }
        _ => {
            let sign = e.sar(bits, 63);
            let grows = e.xor(sign, if direction == ROUND_DOWN { 0 } else { -1 });
            e.and(grows, EXTRA)
        }
    };
    let sum = e.add(bits, increment);
    let rounded = e.and(sum, !EXTRA);
    e.float_of_bits(rounded)
}

/// A double with the sign of what `result` falls short of the true result by.
#[inline(always)]
fn error<E: FloatEmit>(e: &mut E, op: Option<FloatBinary>, a: E::F, b: E::F, result: E::F) -> E::F {
    match op {
        Some(Add | Sub) => {
            let share_of_b = e.float_binary(Sub, result, a);
            let share_of_a = e.float_binary(Sub, result, share_of_b);
            let (of_a, of_b) = (e.float_binary(Sub, a, share_of_a), e.float_binary(Sub, b, share_of_b));
            e.float_binary(Add, of_a, of_b)
        }
        Some(Mul) => excess(e, a, b, result),
        Some(Div) | None => {
            let divisor = if op.is_some() { b } else { result };
            let excess = excess(e, result, divisor, a);
            let (zero, shortfall) = (e.float(0.0), e.float_unary(FloatUnary::Negate, excess));
            let is_negative = e.float_compare(FloatRelation::Less, divisor, zero);
            e.float_select(is_negative, excess, shortfall)
        }
    }
}

/// `a * b - close`, where the two nearly cancel, by Dekker's exact product.
#[inline(always)]
fn excess<E: FloatEmit>(e: &mut E, a: E::F, b: E::F, close: E::F) -> E::F {
    let [(a_high, a_low), (b_high, b_low)] = [a, b].map(|whole| {
        let splitter = e.float(f64::from((1 << 27) + 1));
        let spread = e.float_binary(Mul, whole, splitter);
        let gap = e.float_binary(Sub, spread, whole);
        let high = e.float_binary(Sub, spread, gap);
        (high, e.float_binary(Sub, whole, high))
    });
    let start = e.float_unary(FloatUnary::Negate, close);
    [(a_high, b_high), (a_high, b_low), (a_low, b_high), (a_low, b_low)].into_iter().fold(start, |sum, (x, y)| {
        let part = e.float_binary(Mul, x, y);
        e.float_binary(Add, sum, part)
    })
}

/// Moves the nearest double one place if the true result, which is `error` away, lies in `direction` from it.
#[inline(always)]
fn to_neighbour<E: FloatEmit>(e: &mut E, nearest: E::F, error: E::F, direction: u16) -> E::F {
    let (bits, zero) = (e.bits_of_float(nearest, Qword), e.float(0.0));
    let is_lower = e.float_compare(FloatRelation::Less, error, zero);
    let is_higher = e.float_compare(FloatRelation::Less, zero, error);
    let (is_lower, is_higher, sign) = (e.unsigned(is_lower, Qword), e.unsigned(is_higher, Qword), e.sar(bits, 63));
    let upward = e.or(sign, 1);
    let change = match direction {
        ROUND_TO_ZERO => {
            let is_negative = e.negative(bits);
            let shrinks = e.select(is_negative, is_higher, is_lower);
            e.mul(shrinks, -1)
        }
        ROUND_DOWN => {
            let steps = e.mul(is_lower, -1);
            e.mul(steps, upward)
        }
        _ => e.mul(is_higher, upward),
    };
    let moved = e.add(bits, change);
    e.float_of_bits(moved)
}
