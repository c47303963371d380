//! MMX, SSE and SSE2.
//!
//! Every instruction reads a target and a source, and makes a new target of them. Floating point is done on the host's
//! vectors where that is sure to give the chip's bits and to leave MXCSR as it is. The rest is declined or delegated,
//! and [`execute_exactly`] carries it out.

mod bounds;
mod confine;
mod convert;
mod emit;
mod exact;
mod float;
mod integer;
mod operands;
mod state;

#[cfg(feature = "native")]
pub(crate) use self::bounds::Bounds;
use self::operands::{Operands, Outcome};
pub(super) use self::state::{clflush, ldmxcsr, stmxcsr};
pub(crate) use self::{emit::VectorEmit, exact::execute_exactly};
use super::emit::Flow;
use crate::{
    Width::{Byte, Dword, Qword, Word},
    decode::{Action, File, Form, Insn, Op},
    vector::{self, Real},
    x87::words::ROUND_TO_NEAREST,
};

#[inline(never)]
pub(super) fn execute<E: VectorEmit>(e: &mut E, insn: &Insn) -> Flow {
    let form = Form::of(insn);
    if form.action == Action::MaskedStore || insn.op == Op::Mmx && !state::suits_mmx(e) {
        return e.delegate(insn);
    }
    let mxcsr = if form.action.is_float() { e.mxcsr()? } else { 0 };
    let rounds = matches!(form.action, Action::Arithmetic(op, _) if !matches!(op, Real::Minimum | Real::Maximum));
    if rounds && vector::mxcsr::rounding(mxcsr) != ROUND_TO_NEAREST {
        return e.delegate(insn);
    }
    let operands = Operands::read(e, insn, form)?;
    let outcome = compute(e, form, insn.immediate as u8, mxcsr, operands.target, operands.source)?;
    operands.write(e, insn, form, outcome);
    Ok(())
}

#[inline(always)]
fn compute<E: VectorEmit>(e: &mut E, form: &Form, immediate: u8, mxcsr: u16, a: E::W, b: E::W) -> Flow<Outcome<E>> {
    let is_mmx = form.dst == File::Mmx || form.src == File::Mmx;
    let word = immediate & if is_mmx { 3 } else { 7 };
    Ok(Outcome::Vector(match form.action {
        Action::Move => b,
        Action::MoveLow => integer::low_quadword(e, b),
        Action::MergeLow(width) => e.merged(width, a, b),
        Action::MergeHigh => e.shuffled(Qword, a, b, |lane| [3, 1][usize::from(lane)]),
        Action::InterleaveLow(width) => integer::interleave(e, width, false, a, b),
        Action::InterleaveHigh(width) if is_mmx => {
            let both = integer::interleave(e, width, false, a, b);
            e.shuffled(Qword, both, both, |_| 1)
        }
        Action::InterleaveHigh(width) => integer::interleave(e, width, true, a, b),
        Action::Permute(width, first) => {
            e.shuffled(
                width,
                b,
                b,
                |lane| {
                    if lane & 4 == first { first + (immediate >> (2 * (lane & 3)) & 3) } else { lane }
                },
            )
        }
        Action::Shuffle(Dword) => e.shuffled(Dword, a, b, |lane| (lane & 2) * 2 + (immediate >> (2 * lane) & 3)),
        Action::Shuffle(_) => e.shuffled(Qword, a, b, |lane| lane * 2 + (immediate >> lane & 1)),
        Action::Integers(op, width) => integer::lanewise(e, op, width, is_mmx, a, b),
        Action::SumDifferences => integer::sum_differences(e, a, b),
        Action::ShiftLanes(shift, width) => {
            integer::shift(e, shift, width, a, b, form.has_immediate.then_some(immediate))
        }
        Action::ShiftBytes(shift) => integer::shift_bytes(e, shift, a, immediate),
        Action::Signs(width) => {
            let signs = e.signs(width, b);
            return Ok(Outcome::Integer(if is_mmx { e.and(signs, Byte.mask() as i64) } else { signs }));
        }
        Action::ExtractWord => return Ok(Outcome::Integer(e.lane(b, Word, word))),
        Action::InsertWord => {
            let value = e.lane(b, Dword, 0);
            let value = e.unsigned(value, Word);
            e.with_lane(a, word, value)
        }
        Action::MaskedStore | Action::Emms => return Ok(Outcome::Nothing),
        Action::Arithmetic(op, format) => float::arithmetic(e, op, format, mxcsr, a, b)?,
        Action::Reciprocal(format) => float::reciprocal(e, format, false, a, b),
        Action::ReciprocalRoot(format) => float::reciprocal(e, format, true, a, b),
        Action::Compare(format) => float::compare(e, immediate, format, mxcsr, a, b)?,
        Action::Order(width, _) => return float::order(e, width, mxcsr, a, b).map(|()| Outcome::Nothing),
        Action::Convert(conversion) => {
            let converted = convert::convert(e, conversion, mxcsr, b)?;
            convert::place(e, form, conversion, a, converted)
        }
    }))
}
