//! Pushes, pops and stack frames.

use super::{
    emit::{Emit, Flow, Location},
    flags,
    transfer::load_segment,
};
use crate::{
    Model, Reg, Seg,
    Width::{self, Word},
    cpu::{Intent, Mode},
    decode::{Insn, Kind},
    value::{Arg, Value},
};

#[inline(always)]
fn stack_pointer<E: Emit>(e: &mut E, insn: &Insn) -> E::V {
    e.reg(Reg::Sp, insn.mode.stack_width())
}

/// The bytes that are `index` elements above the stack pointer.
#[inline(always)]
fn slot<E: Emit>(e: &mut E, insn: &Insn, index: i64, width: Width, intent: Intent) -> Flow<E::Pointer> {
    let sp = stack_pointer(e, insn);
    let offset = e.add(sp, index * i64::from(width.bytes()));
    e.pointer(Seg::Ss, offset, width, intent)
}

#[inline(always)]
pub(super) fn peek<E: Emit>(e: &mut E, insn: &Insn, index: i64, width: Width) -> Flow<E::V> {
    let pointer = slot(e, insn, index, width, Intent::Read)?;
    Ok(e.load(pointer))
}

#[inline(always)]
pub(super) fn release<E: Emit>(e: &mut E, insn: &Insn, bytes: impl Arg<E::V>) {
    let sp = stack_pointer(e, insn);
    let sp = e.add(sp, bytes);
    e.set_reg(Reg::Sp, sp);
}

/// Pushes values of one width, first to last. It must be the instruction's first change.
#[inline(always)]
pub(super) fn push_all<E: Emit, const N: usize>(e: &mut E, insn: &Insn, values: [E::V; N]) -> Flow {
    let width = values[0].width();
    let mut pointers = [slot(e, insn, -1, width, Intent::Write)?; N];
    for (index, pointer) in pointers.iter_mut().enumerate().skip(1) {
        *pointer = slot(e, insn, -1 - index as i64, width, Intent::Write)?;
    }
    for (pointer, value) in pointers.into_iter().zip(values) {
        e.store(pointer, value);
    }
    release(e, insn, -(N as i64) * i64::from(width.bytes()));
    Ok(())
}

#[inline(always)]
pub(super) fn push<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let mut value = e.first(insn)?;
    // Before the 286, PUSH SP stores the new value.
    if insn.dst.kind == Kind::Register && insn.dst.register == Reg::Sp as u8 && e.model() < Model::I286 {
        value = e.sub(value, 2);
    }
    push_all(e, insn, [value])
}

#[inline(always)]
pub(super) fn pop<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let size = i64::from(insn.width.bytes());
    let value = peek(e, insn, 0, insn.width)?;
    let target = if insn.dst.kind == Kind::Memory && insn.address.base == Reg::Sp as u8 {
        // An address based on ESP uses its value after the pop.
        let offset = e.offset(insn);
        let offset = e.add(offset, size);
        Location::Memory(e.pointer(insn.address.seg, offset, insn.width, Intent::Write)?)
    } else {
        e.target(insn)?
    };
    release(e, insn, size);
    e.put(target, value);
    Ok(())
}

#[inline(always)]
pub(super) fn push_segment<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let selector = e.selector(insn.segment());
    let value = e.unsigned(selector, insn.width);
    push_all(e, insn, [value])
}

#[inline(always)]
pub(super) fn pop_segment<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if insn.mode.has(Mode::DESCRIPTORS) {
        return e.delegate(insn);
    }
    let selector = peek(e, insn, 0, Word)?;
    load_segment(e, insn.segment(), selector)?;
    release(e, insn, i64::from(insn.width.bytes()));
    Ok(())
}

#[inline(always)]
pub(super) fn pushf<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let word = flags::read(e, insn.width);
    push_all(e, insn, [word])
}

#[inline(always)]
pub(super) fn popf<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let word = peek(e, insn, 0, insn.width)?;
    flags::write(e, insn, word)?;
    release(e, insn, i64::from(insn.width.bytes()));
    Ok(())
}

#[inline(always)]
pub(super) fn pusha<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let values = Reg::ALL.map(
        #[inline(always)]
        |reg| e.reg(reg, insn.width),
    );
    push_all(e, insn, values)
}

#[inline(always)]
pub(super) fn popa<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let mut values = [E::V::constant(insn.width, 0); 8];
    for (value, index) in values.iter_mut().rev().zip(0..) {
        *value = peek(e, insn, index, insn.width)?;
    }
    for (reg, value) in Reg::ALL.into_iter().zip(values) {
        if reg != Reg::Sp {
            e.set_reg(reg, value);
        }
    }
    release(e, insn, 8 * i64::from(insn.width.bytes()));
    Ok(())
}

/// In protected mode a write at the new top of the stack must be possible.
#[inline(always)]
fn probe<E: Emit>(e: &mut E, insn: &Insn, top: E::V) -> Flow {
    if insn.mode.has(Mode::PROTECTED) {
        e.pointer(Seg::Ss, top, insn.width, Intent::Write)?;
    }
    Ok(())
}

/// The lowest offset of ENTER's frame.
#[inline(always)]
fn frame_bottom<E: Emit>(e: &mut E, insn: &Insn) -> E::V {
    let (sp, locals) = (stack_pointer(e, insn), e.immediate(insn, Word));
    let locals = e.unsigned(locals, sp.width());
    let sp = e.sub(sp, locals);
    e.sub(sp, (i64::from(insn.detail) + 1) * i64::from(insn.width.bytes()))
}

/// Ends ENTER, once the outer frame pointer has been pushed.
#[inline(always)]
fn open_frame<E: Emit>(e: &mut E, insn: &Insn, bottom: E::V) {
    let frame = e.reg(Reg::Sp, insn.width);
    e.set_reg(Reg::Bp, frame);
    e.set_reg(Reg::Sp, bottom);
}

#[inline(always)]
pub(super) fn enter<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    if insn.detail != 0 {
        return e.delegate(insn);
    }
    let (bottom, outer_frame) = (frame_bottom(e, insn), e.reg(Reg::Bp, insn.width));
    probe(e, insn, bottom)?;
    push_all(e, insn, [outer_frame])?;
    open_frame(e, insn, bottom);
    Ok(())
}

/// ENTER with a nesting level, which copies the frame pointers of the enclosing procedures. Like the chip, it may
/// fault after some of its stores, so it is for the slow path only.
pub(super) fn enter_nested<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let (width, size, level) = (insn.width, i64::from(insn.width.bytes()), i64::from(insn.detail));
    let (bottom, bp) = (frame_bottom(e, insn), e.reg(Reg::Bp, insn.mode.stack_width()));
    probe(e, insn, bottom)?;
    let (esp, sp) = (e.reg(Reg::Sp, Width::Dword), stack_pointer(e, insn));
    let (top, upper) = (e.sub(sp, size), e.and(esp, !(sp.width().mask() as i64)));
    let lower = e.unsigned(top, Width::Dword);
    let frame = e.or(upper, lower);
    for index in 0..=level {
        let from = e.sub(bp, index * size);
        let value = match index {
            0 => e.reg(Reg::Bp, width),
            _ if index == level => e.unsigned(frame, width),
            _ => e.read(Seg::Ss, from, width)?,
        };
        let pointer = slot(e, insn, -1 - index, width, Intent::Write)?;
        e.store(pointer, value);
    }
    release(e, insn, -size);
    open_frame(e, insn, bottom);
    Ok(())
}

#[inline(always)]
pub(super) fn leave<E: Emit>(e: &mut E, insn: &Insn) -> Flow {
    let frame = e.reg(Reg::Bp, insn.mode.stack_width());
    let outer_frame = e.read(Seg::Ss, frame, insn.width)?;
    let sp = e.add(frame, i64::from(insn.width.bytes()));
    e.set_reg(Reg::Sp, sp);
    e.set_reg(Reg::Bp, outer_frame);
    Ok(())
}
