//! SSE's conversions, on the host's floats. As in `float`, whatever would change MXCSR is declined.

use super::{
    bounds::Bounds,
    confine::{confine, decline_any, magnitude},
    emit::VectorEmit,
};
use crate::{
    Width::{self, Dword},
    decode::{File, Form},
    semantics::emit::Flow,
    vector::{
        Conversion, Format,
        Lanewise::{self, Xor},
        Number::{Double, Integer, Single},
        Predicate,
        mxcsr::{DENORMALS_ARE_ZEROS, ignores, rounding},
    },
    x87::words::{INEXACT, INVALID, ROUND_DOWN, ROUND_TO_NEAREST, ROUND_TO_ZERO, ROUND_UP},
};

pub(super) fn convert<E: VectorEmit>(e: &mut E, conversion: Conversion, mxcsr: u16, source: E::W) -> Flow<E::W> {
    let Conversion { from, to, count, .. } = conversion;
    let (old, new) = (Format { width: from.width(), count }, Format { width: to.width(), count });
    let may_round = ignores(mxcsr, INEXACT) && rounding(mxcsr) == ROUND_TO_NEAREST;
    if to == Integer {
        return to_integers(e, conversion, mxcsr, source);
    }
    if from == Integer {
        if to == Single && !may_round {
            let raised = e.with_each(Lanewise::Add, Dword, source, 1 << f32::MANTISSA_DIGITS);
            let is_long = e.with_each(Lanewise::Greater, Dword, raised, 2 << f32::MANTISSA_DIGITS);
            let outside = e.bitwise(Lanewise::Or, raised, is_long);
            decline_any(e, old, outside)?;
        }
        let floats = e.converted(from, to, source);
        return Ok(e.bounded(floats, new, Bounds { grain: 0, least: 0, most: 31 }));
    }
    let singles = Format::packed(Dword);
    let (least, most) = (Some(1 - singles.bias()), Some(singles.bias()));
    let source = confine(e, old, source, Bounds::between(old, least, most))?;
    let floats = e.converted(from, to, source);
    if to == Single && !may_round {
        let back = e.converted(Single, Double, floats);
        require_equal(e, old, back, source)?;
    }
    Ok(e.bounded(floats, new, Bounds::between(new, least, most)))
}

/// What does not fit becomes the most negative integer.
fn to_integers<E: VectorEmit>(e: &mut E, conversion: Conversion, mxcsr: u16, source: E::W) -> Flow<E::W> {
    let format = Format { width: conversion.from.width(), count: conversion.count };
    let direction = if conversion.truncates { ROUND_TO_ZERO } else { rounding(mxcsr) };
    if mxcsr & DENORMALS_ARE_ZEROS != 0 && matches!(direction, ROUND_DOWN | ROUND_UP) {
        confine(e, format, source, Bounds::between(format, Some(1 - format.bias()), None))?;
    }
    let whole = e.whole(format.width, direction, source);
    if !ignores(mxcsr, INEXACT) {
        require_equal(e, format, whole, source)?;
    }
    let (size, limit) = (magnitude(e, format, whole), e.splat(format.width, format.power(31)));
    let (fits, integers) =
        (e.compared(Predicate::Less, format.width, size, limit), e.converted(conversion.from, Integer, whole));
    if !ignores(mxcsr, INVALID) {
        let outside = e.with_each(Xor, Dword, fits, u64::MAX);
        decline_any(e, format, outside)?;
        return Ok(integers);
    }
    let fits = if format.width == Dword { fits } else { e.shuffled(Dword, fits, fits, |lane| lane * 2 % 4) };
    let most_negative = e.splat(Dword, 1 << 31);
    Ok(e.blended(fits, integers, most_negative))
}

fn require_equal<E: VectorEmit>(e: &mut E, format: Format, a: E::W, b: E::W) -> Flow {
    let is_same = e.compared(Predicate::Equal, format.width, a, b);
    let differs = e.with_each(Xor, Dword, is_same, u64::MAX);
    decline_any(e, format, differs)
}

/// Makes the new target. Two doubles clear the half of it that they do not fill, and anything else keeps the rest.
pub(super) fn place<E: VectorEmit>(e: &mut E, form: &Form, conversion: Conversion, target: E::W, new: E::W) -> E::W {
    let format = Format { width: conversion.to.width(), count: conversion.count };
    let placed = match format.count * format.width as u8 {
        size if size == 16 || form.dst != File::Xmm => return new,
        8 if conversion.from == Double => super::integer::low_quadword(e, new),
        size => e.merged(Width::of_bytes(size), target, new),
    };
    let bounds = e.bounds(new, format);
    e.bounded(placed, format, bounds)
}
