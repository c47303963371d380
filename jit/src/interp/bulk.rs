//! Many elements of a string instruction at once: with the host's block operations where all is plain RAM, and in runs
//! where a device is on either side.

use std::ops::Range;

use super::interpreter::Interpreter;
use crate::{
    Bus, Reg, Seg, Width,
    context::Context,
    cpu::{Arithmetic, Intent, Mode, Operation},
    decode::{Insn, Op, Repeat},
    memory::IN_PAGE,
    semantics::emit::Emit,
    value::{Int, Value},
};

#[inline(always)]
pub(super) fn count(context: &Context, insn: &Insn) -> u32 {
    context.cpu.read(Reg::Cx as u8, insn.address.width())
}

/// Where the instruction is in the storage. Its bytes are not marked if it is in a guarded block, or in none.
#[inline(always)]
pub(super) fn own_span(context: &Context, insn: &Insn) -> Option<Range<usize>> {
    context.memory.index(insn.physical).map(|start| start..start + usize::from(insn.length))
}

/// Does at most so many elements of a REP, and charges for none. Says how many, and whether that ends the instruction.
#[inline(always)]
pub(super) fn many(context: &mut Context, bus: &mut dyn Bus, insn: &Insn, most: u32) -> (u32, bool) {
    type Function = fn(&mut Context, &Insn, u32) -> (u32, bool);
    // A host stalls when it loads more of a register than has just been stored, so even the address's width is fixed.
    const fn by_width<const OP: usize>() -> [[Function; 2]; 3] {
        [
            [in_ram::<OP, 1, false>, in_ram::<OP, 1, true>],
            [in_ram::<OP, 2, false>, in_ram::<OP, 2, true>],
            [in_ram::<OP, 4, false>, in_ram::<OP, 4, true>],
        ]
    }
    static FUNCTIONS: [[[Function; 2]; 3]; 4] = [by_width::<0>(), by_width::<1>(), by_width::<2>(), by_width::<3>()];
    let op = match insn.repeated() {
        Op::Movs => 0,
        Op::Stos => 1,
        Op::Scas => 2,
        Op::Cmps => 3,
        Op::Lods => return (load_last(context, insn, most), count(context, insn) == 0),
        _ => return (0, count(context, insn) == 0),
    };
    match FUNCTIONS[op][insn.width as usize / 2][usize::from(insn.address.wide)](context, insn, most) {
        (0, false) => (with_device(context, bus, insn, most), count(context, insn) == 0),
        progress => progress,
    }
}

/// The elements that one index register steps over.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    size: usize,
    downwards: bool,
    /// How many can be reached before anything changes: the segment ends, the offset wraps, or the memory is another.
    count: u32,
}

/// Finds what a linear address leads to, and the run of such things that it is in.
type Finder = fn(&Context, u32, Intent) -> Option<(u32, Range<u32>)>;

fn page_around(target: u32) -> (u32, Range<u32>) {
    (target, target & !IN_PAGE..(target | IN_PAGE) + 1)
}

#[inline(always)]
fn ram(context: &Context, linear: u32, intent: Intent) -> Option<(u32, Range<u32>)> {
    if linear < context.direct_limit {
        return Some((linear, 0..context.direct_limit));
    }
    let [_, upper] = context.memory.runs();
    if !context.cpu.mode.has(Mode::PAGED) && upper.contains(&linear) {
        return Some((linear, upper));
    }
    context.find_ram(linear, 1, intent).map(page_around)
}

fn device(context: &Context, linear: u32, intent: Intent) -> Option<(u32, Range<u32>)> {
    context.find_device(linear, 1, intent).map(page_around)
}

impl Run {
    #[inline(always)]
    fn new(find: Finder, context: &Context, insn: &Insn, reg: Reg, intent: Intent) -> Self {
        let register = &context.cpu.segments[if reg == Reg::Di { Seg::Es } else { insn.address.seg } as usize];
        let (width, size) = (insn.address.width(), insn.width.bytes());
        let (offset, downwards) = (context.cpu.read(reg as u8, width), context.cpu.flags.direction < 0);
        let found = find(context, register.segment.base.wrapping_add(offset), intent);
        let (first, area) = found.filter(|_| register.allows(offset, size, intent)).unwrap_or_default();
        let behind = offset.wrapping_sub(register.lowest);
        let in_segment =
            register.spans[intent as usize].saturating_sub(behind.into()).min(width.mask() + 1 - u64::from(offset));
        let ahead = in_segment.min((area.end - first).into()) as u32 >> size.trailing_zeros();
        let count =
            if downwards && ahead > 0 { (behind.min(first - area.start) >> size.trailing_zeros()) + 1 } else { ahead };
        Self { first: first as usize, size: size as usize, downwards, count }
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

fn in_ram<const OP: usize, const WIDTH: u8, const WIDE: bool>(
    context: &mut Context,
    insn: &Insn,
    most: u32,
) -> (u32, bool) {
    let (op, mut address) = ([Op::Movs, Op::Stos, Op::Scas, Op::Cmps][OP], insn.address);
    address.wide = WIDE;
    let insn = &Insn { op, width: Width::of_bytes(WIDTH), address, ..*insn };
    let left = count(context, insn);
    let to = Run::new(ram, context, insn, Reg::Di, if insn.op.compares() { Intent::Read } else { Intent::Write });
    let from = if insn.op.has_source() { Run::new(ram, context, insn, Reg::Si, Intent::Read) } else { to };
    let (mut done, mut is_decided) = (left.min(most).min(to.count).min(from.count), false);
    if done == 0 {
        return (0, left == 0);
    }
    if insn.op.compares() {
        done = undecided(context, insn, from, to, done - 1) + 1;
        let (a, b) = (sought(context, insn, from, done - 1), context.memory.load(to.nth(done - 1), insn.width));
        is_decided = (a == b) != (insn.repeat == Repeat::WhileEqual);
        let [a, b, result] = [a, b, a.wrapping_sub(b)].map(|bits| Int::constant(insn.width, bits));
        Interpreter { context, bus: None }.set_arithmetic(Arithmetic { operation: Operation::Sub, a, b, result });
    } else {
        done = clear_run(context, insn, to, done);
        if done == 0 {
            return (0, false);
        }
        write(context, insn, from, to, done);
    }
    advance(context, insn, done);
    (done, done == left || is_decided)
}

/// LODS from plain RAM, of which only the last element stays.
#[inline(never)]
fn load_last(context: &mut Context, insn: &Insn, most: u32) -> u32 {
    let insn = &Insn { op: Op::Lods, ..*insn };
    let from = Run::new(ram, context, insn, Reg::Si, Intent::Read);
    let done = count(context, insn).min(most).min(from.count);
    if let Some(last) = done.checked_sub(1) {
        context.cpu.write(Reg::Ax as u8, insn.width, context.memory.load(from.nth(last), insn.width) as u32);
        advance(context, insn, done);
    }
    done
}

/// STOS to a device, and MOVS with a device on one side or on both.
#[inline(never)]
fn with_device(context: &mut Context, bus: &mut dyn Bus, insn: &Insn, most: u32) -> u32 {
    let insn = &Insn { op: insn.repeated(), ..*insn };
    let (to, most) = (Run::new(device, context, insn, Reg::Di, Intent::Write), count(context, insn).min(most));
    let done = match insn.op {
        Op::Stos => fill_device(bus, insn.width, context.cpu.eax(), to, most),
        Op::Movs if to.count == 0 => copy_from_device(context, bus, insn, most),
        Op::Movs => copy_to_device(context, bus, insn, to, most),
        _ => 0,
    };
    advance(context, insn, done);
    done
}

fn fill_device(bus: &mut dyn Bus, width: Width, value: u32, to: Run, most: u32) -> u32 {
    const PATTERN_SIZE: usize = 256;
    let (done, value) = (most.min(to.count), value & width.mask() as u32);
    if to.downwards {
        (0..done).for_each(|index| bus.write(to.nth(index), width, value));
        return done;
    }
    let (pattern, span) = ([(value * (u32::MAX / width.mask() as u32)).to_le_bytes(); PATTERN_SIZE / 4], to.span(done));
    for start in span.clone().step_by(PATTERN_SIZE) {
        bus.write_run(start as u32, width, &pattern.as_flattened()[..PATTERN_SIZE.min(span.end - start)]);
    }
    done
}

fn copy_to_device(context: &Context, bus: &mut dyn Bus, insn: &Insn, to: Run, most: u32) -> u32 {
    let (mut from, width) = (Run::new(ram, context, insn, Reg::Si, Intent::Read), insn.width);
    let is_from_device = from.count == 0;
    if is_from_device {
        from = Run::new(device, context, insn, Reg::Si, Intent::Read);
    }
    let done = most.min(to.count).min(from.count);
    if to.downwards {
        for index in 0..done {
            let at = from.nth(index);
            let value = if is_from_device { bus.read(at, width) } else { context.memory.load(at, width) as u32 };
            bus.write(to.nth(index), width, value);
        }
    } else if is_from_device {
        bus.copy_run(from.nth(0), to.nth(0), width, done * width.bytes());
    } else {
        bus.write_run(to.nth(0), width, &context.memory.storage[from.span(done)]);
    }
    done
}

fn copy_from_device(context: &mut Context, bus: &mut dyn Bus, insn: &Insn, most: u32) -> u32 {
    let (from, width) = (Run::new(device, context, insn, Reg::Si, Intent::Read), insn.width);
    let to = Run::new(ram, context, insn, Reg::Di, Intent::Write);
    let done = clear_run(context, insn, to, most.min(to.count).min(from.count));
    if to.downwards {
        (0..done).for_each(|index| context.memory.store(to.nth(index), width, bus.read(from.nth(index), width).into()));
    } else if done > 0 {
        bus.read_run(from.nth(0), width, &mut context.memory.storage[to.span(done)]);
    }
    done
}

/// Moves the index registers and the count past so many elements.
#[inline(always)]
fn advance(context: &mut Context, insn: &Insn, done: u32) {
    let width = insn.address.width();
    let distance = (done * insn.width.bytes()).wrapping_mul(context.cpu.flags.direction as u32);
    for (reg, moves) in [(Reg::Di, insn.op != Op::Lods), (Reg::Si, insn.op.has_source())] {
        if moves {
            context.cpu.write(reg as u8, width, context.cpu.read(reg as u8, width).wrapping_add(distance));
        }
    }
    context.cpu.write(Reg::Cx as u8, width, context.cpu.read(Reg::Cx as u8, width) - done);
}

/// How many of `count` elements can be written before a marked byte or the instruction, or at least half of that.
#[inline(always)]
fn clear_run(context: &Context, insn: &Insn, to: Run, mut count: u32) -> u32 {
    let own = own_span(context, insn).unwrap_or_default();
    let is_clear = |count| {
        let span = to.span(count);
        (span.end <= own.start || span.start >= own.end) && context.memory.is_unmarked(span)
    };
    // A long run is not looked through while marks are close ahead.
    if count > 256 && !is_clear(256) {
        count = 256;
    }
    while count > 0 && !is_clear(count) {
        count = if is_clear(1) { count / 2 } else { 0 };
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
        // A copy that runs into its own output repeats a pattern, of which each pass here has twice as much to take.
        _ if !to.downwards && (to.size..count as usize * to.size).contains(&lead) => {
            let (mut start, end) = (to.first, to.span(count).end);
            while start < end {
                let length = (start - from.first).min(end - start);
                memory.storage.copy_within(from.first..from.first + length, start);
                start += length;
            }
        }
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
