//! REP. Each element costs a cycle, and the instruction can stop after any of them and start again later.
//!
//! Runs of plain RAM are moved, filled and searched with the host's block operations.

use std::ops::Range;

use super::Interpreter;
use crate::{
    Flag, Reg, Seg, Width,
    context::Context,
    decode::{Insn, Repeat},
    semantics::{
        Op,
        emit::{Emit, Flow},
        string,
    },
};

impl Interpreter<'_, '_> {
    /// The first element has been paid for. Leaves IP at the instruction if there is more to do.
    pub(super) fn repeat(&mut self, insn: &Insn) -> Flow {
        let element = Insn { op: insn.repeated(), ..*insn };
        let (counter, width) = (Reg::Cx as u8, insn.address.width());
        let mut count = self.context.cpu.read(counter, width);
        while count != 0 {
            let most = if self.context.needs_attention() { 1 } else { count.min(self.context.budget as u32 + 1) };
            let mut done = in_bulk(self.context, &element, most);
            // Only the last comparison's flags matter, so that one is left to the semantics.
            if done == 0 || element.op.compares() {
                self.spend(done);
                string::element(self, &element)?;
                done += 1;
            } else {
                self.spend(done - 1);
            }
            count -= done;
            self.context.cpu.write(counter, width, count);
            let is_decided = element.op.compares() && (self.flag(Flag::Zero).bits != 0) != (insn.repeat == Repeat::WhileEqual);
            if count == 0 || is_decided {
                break;
            }
            if self.context.budget <= 0 || self.context.needs_attention() {
                self.context.uncounted += 1;
                self.context.cpu.ip = insn.ip();
                break;
            }
            self.spend(1);
        }
        Ok(())
    }

    fn spend(&mut self, elements: u32) {
        self.context.budget -= i64::from(elements);
        self.context.uncounted += u64::from(elements);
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
        let (offset, base) = (context.cpu.read(reg as u8, insn.address.width()), context.cpu.bases[seg as usize]);
        let size = insn.width.bytes();
        let segment = context.segment_size.min(insn.address.width().mask() + 1);
        let room = segment.min(context.memory.plain_limit.saturating_sub(base).into()) as u32;
        let (ahead, downwards) = (room.saturating_sub(offset) >> size.trailing_zeros(), context.cpu.flags.direction < 0);
        let count = if downwards && ahead > 0 { (offset >> size.trailing_zeros()) + 1 } else { ahead };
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

/// Does up to `most` elements at once, moves SI and DI, and says how many. Comparisons stop short of their last.
#[inline(always)]
fn in_bulk(context: &mut Context, insn: &Insn, most: u32) -> u32 {
    if context.accesses.is_some() || !matches!(insn.op, Op::Movs | Op::Stos | Op::Scas | Op::Cmps) {
        return 0;
    }
    let (to, room) = Run::new(context, insn, Seg::Es, Reg::Di);
    let (from, supply) = if insn.op.has_source() { Run::new(context, insn, insn.address.seg, Reg::Si) } else { (to, room) };
    let count = most.min(room).min(supply);
    let done = match insn.op {
        _ if count == 0 => 0,
        Op::Scas | Op::Cmps => undecided(context, insn, from, to, count - 1),
        _ => write(context, insn, from, to, count),
    };
    let (width, distance) = (insn.address.width(), (done * insn.width.bytes()).wrapping_mul(context.cpu.flags.direction as u32));
    for reg in [Reg::Di, Reg::Si].into_iter().take(1 + usize::from(insn.op.has_source())) {
        context.cpu.write(reg as u8, width, context.cpu.read(reg as u8, width).wrapping_add(distance));
    }
    done
}

#[inline(always)]
fn write(context: &mut Context, insn: &Insn, from: Run, to: Run, mut count: u32) -> u32 {
    let memory = &mut context.memory;
    // Near ROM or code, halving finds a run that is clear without looking far ahead again and again.
    if !memory.is_unguarded(to.span(count.min(16))) {
        return 0;
    }
    while count > 16 && !memory.is_unguarded(to.span(count)) {
        count /= 2;
    }
    let lead = if to.downwards { from.first.wrapping_sub(to.first) } else { to.first.wrapping_sub(from.first) };
    let value = context.cpu.eax().to_le_bytes();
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
    count
}

/// How many of the first `count` comparisons let the REP go on.
#[inline(always)]
fn undecided(context: &Context, insn: &Insn, from: Run, to: Run, count: u32) -> u32 {
    let (memory, while_equal) = (&context.memory, insn.repeat == Repeat::WhileEqual);
    let found = match (insn.op, insn.width, to.downwards, while_equal) {
        (Op::Scas, Width::Byte, false, false) => memchr::memchr(context.cpu.al(), &memory.storage[to.span(count)]),
        (Op::Cmps, _, false, true) => {
            first_difference(&memory.storage[from.span(count)], &memory.storage[to.span(count)]).map(|at| at >> to.size.trailing_zeros())
        }
        _ => (0..count).position(|i| {
            let sought = match insn.op {
                Op::Scas => context.cpu.read(Reg::Ax as u8, insn.width).into(),
                _ => memory.load(from.nth(i), insn.width),
            };
            (sought == memory.load(to.nth(i), insn.width)) != while_equal
        }),
    };
    found.map_or(count, |index| index as u32)
}

fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    let same = 16 * a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0).take_while(|(a, b)| a == b).count();
    a[same..].iter().zip(&b[same..]).position(|(a, b)| a != b).map(|index| same + index)
}
