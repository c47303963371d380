//! Pushes, pops and stack frames. In real mode the stack pointer always has 16 bits.

use super::{
    emit::{Emit, Flow, Intent, Location},
    flags,
    transfer::{load_segment, segment},
    value::{Arg, Value},
};
use crate::{
    Model, Reg, Seg,
    Width::{self, Word},
    decode::{Insn, Kind},
};

/// The place that is `index` elements above the stack pointer.
#[inline(always)]
fn slot<E: Emit>(e: &mut E, index: i64, width: Width, intent: Intent) -> Flow<E::Place> {
    let sp = e.reg(Reg::Sp, Word);
    let offset = e.add(sp, index * i64::from(width.bytes()));
    e.place(Seg::Ss, offset, width, intent)
}

#[inline(always)]
pub(super) fn peek<E: Emit>(e: &mut E, index: i64, width: Width) -> Flow<E::V> {
    let place = slot(e, index, width, Intent::Read)?;
    Ok(e.load(place))
}

#[inline(always)]
pub(super) fn release<E: Emit>(e: &mut E, bytes: impl Arg<E::V>) {
    let sp = e.reg(Reg::Sp, Word);
    let sp = e.add(sp, bytes);
    e.set_reg(Reg::Sp, sp);
}

/// Pushes values of one width, first to last. It must be the instruction's first change.
#[inline(always)]
pub(super) fn push_all<E: Emit, const N: usize>(e: &mut E, values: [E::V; N]) -> Flow {
    let width = values[0].width();
    let mut places = [slot(e, -1, width, Intent::Write)?; N];
    for (index, place) in places.iter_mut().enumerate().skip(1) {
        *place = slot(e, -1 - index as i64, width, Intent::Write)?;
    }
    for (place, value) in places.into_iter().zip(values) {
        e.store(place, value);
    }
    release(e, -(N as i64) * i64::from(width.bytes()));
    Ok(())
}

#[inline(always)]
pub(super) fn push<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let mut value = e.first(insn)?;
    // Before the 286, PUSH SP stores the new value.
    if insn.dst.kind == Kind::Register && insn.dst.register == Reg::Sp as u8 && e.model() < Model::I286 {
        value = e.sub(value, 2);
    }
    push_all(e, [value])
}

#[inline(always)]
pub(super) fn pop<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let size = i64::from(insn.width.bytes());
    let value = peek(e, 0, insn.width)?;
    let target = if insn.dst.kind == Kind::Memory && insn.address.base == Reg::Sp as u8 {
        // An address based on ESP uses its value after the pop.
        let offset = e.offset(insn);
        let offset = e.add(offset, size);
        Location::Memory(e.place(insn.address.seg, offset, insn.width, Intent::Write)?)
    } else {
        e.target(insn)?
    };
    release(e, size);
    e.put(target, value);
    Ok(())
}

#[inline(always)]
pub(super) fn push_segment<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let selector = e.selector(segment(insn));
    let value = e.unsigned(selector, insn.width);
    push_all(e, [value])
}

#[inline(always)]
pub(super) fn pop_segment<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let selector = peek(e, 0, Word)?;
    load_segment(e, segment(insn), selector)?;
    release(e, i64::from(insn.width.bytes()));
    Ok(())
}

#[inline(always)]
pub(super) fn pushf<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let word = flags::read(e, insn.width);
    push_all(e, [word])
}

#[inline(always)]
pub(super) fn popf<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let word = peek(e, 0, insn.width)?;
    flags::write(e, word)?;
    release(e, i64::from(insn.width.bytes()));
    Ok(())
}

#[inline(always)]
pub(super) fn pusha<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let values = Reg::ALL.map(
        #[inline(always)]
        |reg| e.reg(reg, insn.width),
    );
    push_all(e, values)
}

#[inline(always)]
pub(super) fn popa<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let mut values = [E::V::constant(insn.width, 0); 8];
    for (value, index) in values.iter_mut().rev().zip(0..) {
        *value = peek(e, index, insn.width)?;
    }
    for (reg, value) in Reg::ALL.into_iter().zip(values) {
        if reg != Reg::Sp {
            e.set_reg(reg, value);
        }
    }
    release(e, 8 * i64::from(insn.width.bytes()));
    Ok(())
}

#[inline(always)]
pub(super) fn enter<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if insn.detail != 0 {
        return e.delegate(insn);
    }
    let (size, outer_frame) = (e.immediate(insn, Word), e.reg(Reg::Bp, insn.width));
    push_all(e, [outer_frame])?;
    let (frame, sp) = (e.reg(Reg::Sp, insn.width), e.reg(Reg::Sp, Word));
    let sp = e.sub(sp, size);
    e.set_reg(Reg::Bp, frame);
    e.set_reg(Reg::Sp, sp);
    Ok(())
}

#[inline(always)]
pub(super) fn leave<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let frame = e.reg(Reg::Bp, Word);
    let outer_frame = e.read(Seg::Ss, frame, insn.width)?;
    let sp = e.add(frame, i64::from(insn.width.bytes()));
    e.set_reg(Reg::Sp, sp);
    e.set_reg(Reg::Bp, outer_frame);
    Ok(())
}
