//! The integer instructions that are more than one operation.

use super::emit::VectorEmit;
use crate::{
    Width::{self, Byte, Dword, Qword, Word},
    value::Value,
    vector::{Lanes, Lanewise, Shift},
};

#[inline(always)]
pub(super) fn low_quadword<E: VectorEmit>(e: &mut E, a: E::W) -> E::W {
    let mask = e.constant(Lanes::of(u64::MAX.into()));
    e.bitwise(Lanewise::And, a, mask)
}

#[inline(always)]
pub(super) fn interleave<E: VectorEmit>(e: &mut E, width: Width, is_high: bool, a: E::W, b: E::W) -> E::W {
    let count = 16 / width as u8;
    let first = if is_high { count / 2 } else { 0 };
    e.shuffled(width, a, b, |lane| lane % 2 * count + first + lane / 2)
}

#[inline(always)]
pub(super) fn lanewise<E: VectorEmit>(e: &mut E, op: Lanewise, width: Width, is_mmx: bool, a: E::W, b: E::W) -> E::W {
    let packs_halves = is_mmx && matches!(op, Lanewise::PackSigned | Lanewise::PackUnsigned);
    let a = if packs_halves { interleave(e, Qword, false, a, b) } else { a };
    e.lanewise(op, width, a, b)
}

/// PSADBW.
#[inline(always)]
pub(super) fn sum_differences<E: VectorEmit>(e: &mut E, a: E::W, b: E::W) -> E::W {
    let [over, under] = [(a, b), (b, a)].map(|(a, b)| e.lanewise(Lanewise::SubUnsigned, Byte, a, b));
    let differences = e.bitwise(Lanewise::Or, over, under);
    let even = e.with_each(Lanewise::And, Word, differences, Byte.mask());
    let odd = e.shifted(Shift::Right, Word, differences, E::V::constant(Dword, 8));
    let pairs = e.lanewise(Lanewise::Add, Word, even, odd);
    let sums = [16, 32].into_iter().fold(pairs, |sums, distance| {
        let moved = e.shifted(Shift::Right, Qword, sums, E::V::constant(Dword, distance));
        e.lanewise(Lanewise::Add, Word, sums, moved)
    });
    e.with_each(Lanewise::And, Qword, sums, Word.mask())
}

/// A count of the width or more shifts every bit out.
#[inline(always)]
pub(super) fn shift<E: VectorEmit>(e: &mut E, shift: Shift, width: Width, a: E::W, b: E::W, by: Option<u8>) -> E::W {
    let count = by.map_or_else(|| e.lane(b, Qword, 0), |count| E::V::constant(Qword, count.into()));
    let most = E::V::constant(Qword, u64::from(width.bits() - 1));
    let is_over = e.below(most, count);
    let count = e.select(is_over, most, count);
    let shifted = e.shifted(shift, width, a, count);
    if shift == Shift::RightSigned || is_over.known() == Some(0) {
        shifted
    } else {
        e.shifted(shift, width, shifted, is_over)
    }
}

/// PSLLDQ and PSRLDQ.
#[inline(always)]
pub(super) fn shift_bytes<E: VectorEmit>(e: &mut E, shift: Shift, a: E::W, count: u8) -> E::W {
    let (zero, count) = (e.constant(Lanes::of(0)), count.min(16));
    let (low, high, first) = if shift == Shift::Left { (zero, a, 16 - count) } else { (a, zero, count) };
    e.shuffled(Byte, low, high, |lane| first + lane)
}
