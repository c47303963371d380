//! Many elements of a string instruction at once: with the host's block operations where all is plain RAM, and in a
//! loop with no checks where they go to the device window.

use std::ops::Range;

use super::Interpreter;
use crate::{
    Bus, Reg, Seg, Width,
    context::Context,
    decode::{Insn, Repeat},
    semantics::{
        Op,
        emit::Emit,
        flags::{Arithmetic, Operation},
        value::{Int, Value},
    },
};

/// Does at most so many elements of a REP whose count is not zero, and says how many. It charges for none.
pub(crate) type Bulk = extern "C" fn(&mut Context, &Insn, u32) -> u32;

/// The function for a REP, if it has one. With `WHOLE` it does nothing unless it can finish the instruction.
#[inline]
pub(crate) fn bulk_for<const WHOLE: bool>(insn: &Insn) -> Option<Bulk> {
    fn by_width<const OP: u8, const WHOLE: bool>(width: Width) -> Bulk {
        match width {
            Width::Byte => in_bulk::<OP, 1, WHOLE>,
            Width::Word => in_bulk::<OP, 2, WHOLE>,
            _ => in_bulk::<OP, 4, WHOLE>,
        }
    }
    match insn.repeated() {
        Op::Movs => Some(by_width::<0, WHOLE>(insn.width)),
        Op::Stos => Some(by_width::<1, WHOLE>(insn.width)),
        Op::Scas => Some(by_width::<2, WHOLE>(insn.width)),
        Op::Cmps => Some(by_width::<3, WHOLE>(insn.width)),
        _ => None,
    }
}

/// The elements that one index register steps over.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    size: usize,
    downwards: bool,
}

impl Run {
    /// Also says how many elements lie in plain RAM before the offset wraps.
    #[inline(always)]
    fn new(context: &Context, insn: &Insn, seg: Seg, reg: Reg) -> (Self, u32) {
        Self::within(0..context.memory.plain_limit, context, insn, seg, reg)
    }

    /// Also says how many elements lie in `area` before the offset wraps.
    #[inline(always)]
    fn within(area: Range<u32>, context: &Context, insn: &Insn, seg: Seg, reg: Reg) -> (Self, u32) {
        let (offset, base) = (context.cpu.read(reg as u8, insn.address.width()), context.cpu.bases[seg as usize]);
        let size = insn.width.bytes();
        let segment = context.segment_size.min(insn.address.width().mask() + 1);
        let room = segment.min(area.end.saturating_sub(base).into()) as u32;
        let (ahead, downwards) =
            (room.saturating_sub(offset) >> size.trailing_zeros(), context.cpu.flags.direction < 0);
        let count = match offset.checked_sub(area.start.saturating_sub(base)) {
            Some(behind) if downwards && ahead > 0 => (behind >> size.trailing_zeros()) + 1,
            Some(_) => ahead,
            None => 0,
        };
        (Self { first: base.wrapping_add(offset) as usize, size: size as usize, downwards }, count)
    }

    fn span(self, count: u32) -> Range<usize> {
        let length = count as usize * self.size;
        let start = if self.downwards { self.first + self.size - length } else { self.first };
        start..start + length
    }

    fn nth(self, index: u32) -> u32 {
        let distance = index as usize * self.size;
        (if self.downwards { self.first - distance } else { self.first + distance }) as u32
    }
}

extern "C" fn in_bulk<const OP: u8, const WIDTH: u8, const WHOLE: bool>(
    context: &mut Context,
    insn: &Insn,
    most: u32,
) -> u32 {
    let mut insn =
        Insn { op: [Op::Movs, Op::Stos, Op::Scas, Op::Cmps][usize::from(OP)], width: Width::of_bytes(WIDTH), ..*insn };
    insn.address.wide &= !WHOLE;
    let (insn, width) = (&insn, insn.address.width());
    let (to, room) = Run::new(context, insn, Seg::Es, Reg::Di);
    let (from, supply) =
        if insn.op.has_source() { Run::new(context, insn, insn.address.seg, Reg::Si) } else { (to, room) };
    let count = context.cpu.read(Reg::Cx as u8, width);
    let mut done = count.min(most).min(room).min(supply);
    if done == 0 {
        return 0;
    }
    if insn.op.compares() {
        done = undecided(context, insn, from, to, done - 1) + 1;
        let (a, b) = (sought(context, insn, from, done - 1), context.memory.load(to.nth(done - 1), insn.width));
        if WHOLE && done < count && (a == b) == (insn.repeat == Repeat::WhileEqual) {
            return 0;
        }
        let [a, b, result] = [a, b, a.wrapping_sub(b)].map(|bits| Int::constant(insn.width, bits));
        Interpreter { context, bus: None }.set_arithmetic(Arithmetic { operation: Operation::Sub, a, b, result });
        #[cfg(feature = "native")]
        context.native.forget_flags();
    } else {
        if !WHOLE {
            done = clear_run(context, to, done);
        }
        if done == 0 || WHOLE && (done < count || !context.memory.is_unguarded(to.span(done))) {
            return 0;
        }
        write(context, insn, from, to, done);
    }
    advance(context, insn, done);
    done
}

/// Like a [`Bulk`], for STOS to the device window, and for MOVS to it from itself or from plain RAM.
pub(super) fn to_device(context: &mut Context, bus: &mut dyn Bus, insn: &Insn, most: u32) -> u32 {
    let (insn, window, width) = (&Insn { op: insn.repeated(), ..*insn }, context.memory.window(), insn.width);
    let (to, room) = Run::within(window.clone(), context, insn, Seg::Es, Reg::Di);
    let mut done = context.cpu.read(Reg::Cx as u8, insn.address.width()).min(most).min(room);
    match insn.op {
        Op::Stos => {
            let value = context.cpu.read(Reg::Ax as u8, width);
            (0..done).for_each(|i| bus.write(to.nth(i), width, value));
        }
        Op::Movs => {
            let (from, in_ram) = Run::new(context, insn, insn.address.seg, Reg::Si);
            let (_, in_window) = Run::within(window, context, insn, insn.address.seg, Reg::Si);
            done = done.min(in_ram.max(in_window));
            for i in 0..done {
                let source = from.nth(i);
                let value =
                    if in_ram > 0 { context.memory.load(source, width) as u32 } else { bus.read(source, width) };
                bus.write(to.nth(i), width, value);
            }
        }
        _ => return 0,
    }
    advance(context, insn, done);
    done
}

/// Moves the index registers and the count past so many elements.
#[inline(always)]
fn advance(context: &mut Context, insn: &Insn, done: u32) {
    let width = insn.address.width();
    let distance = (done * insn.width.bytes()).wrapping_mul(context.cpu.flags.direction as u32);
    for reg in [Reg::Di, Reg::Si].into_iter().take(1 + usize::from(insn.op.has_source())) {
        context.cpu.write(reg as u8, width, context.cpu.read(reg as u8, width).wrapping_add(distance));
    }
    context.cpu.write(Reg::Cx as u8, width, context.cpu.read(Reg::Cx as u8, width) - done);
}

/// How many of `count` elements can be written before ROM or code, or at least half of that.
#[inline(always)]
fn clear_run(context: &Context, to: Run, mut count: u32) -> u32 {
    if !context.memory.is_unguarded(to.span(count.min(4))) {
        return 0;
    }
    while count > 4 && !context.memory.is_unguarded(to.span(count)) {
        count /= 2;
    }
    count
}

#[inline(always)]
fn write(context: &mut Context, insn: &Insn, from: Run, to: Run, count: u32) {
    let (memory, value) = (&mut context.memory, context.cpu.eax().to_le_bytes());
    let lead = if to.downwards { from.first.wrapping_sub(to.first) } else { to.first.wrapping_sub(from.first) };
    match (insn.op, insn.width) {
        (Op::Stos, Width::Byte) => memory.storage[to.span(count)].fill(value[0]),
        (Op::Stos, Width::Word) => memory.storage[to.span(count)].as_chunks_mut().0.fill([value[0], value[1]]),
        (Op::Stos, _) => memory.storage[to.span(count)].as_chunks_mut().0.fill(value),
        // A copy that runs into its own output repeats a pattern.
        _ if (1..count as usize * to.size).contains(&lead) => {
            (0..count).for_each(|i| memory.store(to.nth(i), insn.width, memory.load(from.nth(i), insn.width)));
        }
        _ => memory.storage.copy_within(from.span(count), to.span(count).start),
    }
}

#[inline(always)]
fn sought(context: &Context, insn: &Insn, from: Run, index: u32) -> u64 {
    match insn.op {
        Op::Scas => context.cpu.read(Reg::Ax as u8, insn.width).into(),
        _ => context.memory.load(from.nth(index), insn.width),
    }
}

/// How many of the first `count` comparisons let the REP go on.
#[inline(always)]
fn undecided(context: &Context, insn: &Insn, from: Run, to: Run, count: u32) -> u32 {
    let (memory, while_equal) = (&context.memory, insn.repeat == Repeat::WhileEqual);
    let found = match (insn.op, insn.width, to.downwards, while_equal) {
        (Op::Scas, Width::Byte, false, false) => memchr::memchr(context.cpu.al(), &memory.storage[to.span(count)]),
        (Op::Cmps, _, false, true) => {
            first_difference(&memory.storage[from.span(count)], &memory.storage[to.span(count)])
                .map(|at| at >> to.size.trailing_zeros())
        }
        _ => (0..count)
            .position(|i| (sought(context, insn, from, i) == memory.load(to.nth(i), insn.width)) != while_equal),
    };
    found.map_or(count, |index| index as u32)
}

#[inline(always)]
fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    let same = 16 * a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0).take_while(|(a, b)| a == b).count();
    a[same..].iter().zip(&b[same..]).position(|(a, b)| a != b).map(|index| same + index)
}
