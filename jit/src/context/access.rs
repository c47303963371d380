//! The slow path to memory, which can do anything: faults, page boundaries, devices, ROM, code and breakpoints.

use std::ops::Range;

use super::state::{Access, Context, hint};
use crate::{
    Bus, Model, Seg, Width,
    cpu::{ALIGNMENT_CHECK, Exception, Intent, Mode},
    memory::{IN_PAGE, PAGE_SIZE},
};

/// The R/W fields of the breakpoints that a read meets, and those that a write does.
const BREAKPOINT_KINDS: [&[u32]; 2] = [&[3], &[1, 3]];

/// Bytes that have passed every check, in one piece or two.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    /// The physical address of the first byte. On the fast path, its index in the storage.
    pub first: u32,
    pub size: u32,
    /// From this byte on they lie at `second`: in the next page, or at the start of an 8086's segment.
    split: u32,
    second: u32,
    linear: u32,
}

impl Span {
    #[inline(always)]
    pub fn whole(first: u32, size: u32) -> Self {
        Self { first, size, split: size, second: 0, linear: first }
    }

    #[inline(always)]
    fn byte(self, index: u32) -> u32 {
        if index < self.split { self.first.wrapping_add(index) } else { self.second.wrapping_add(index - self.split) }
    }

    /// The bytes from `skip` on.
    #[inline(always)]
    pub fn part(self, skip: u32, size: u32) -> Self {
        let split = if skip < self.split { size.min(self.split - skip) } else { size };
        Self { first: self.byte(skip), size, split, second: self.second, linear: self.linear.wrapping_add(skip) }
    }
}

/// The context with its bus.
pub(crate) struct Processor<'a> {
    pub context: &'a mut Context,
    pub bus: &'a mut dyn Bus,
}

impl Context {
    /// Checks an access by the program.
    ///
    /// A host stalls on copying a span that a call has returned, so each is built here, field by field.
    #[inline(always)]
    pub fn check(&mut self, seg: Seg, offset: u32, size: u32, intent: Intent) -> Result<Span, Exception> {
        match self.find_usual(seg, offset, size, intent) {
            Some(physical) => Ok(Span::whole(physical, size)),
            None => Ok(self.check_fully(seg, offset, size, intent)?.part(0, size)),
        }
    }

    /// The physical address of an access that nobody observes, that passes every check, and that the TLB has whole.
    #[inline(never)]
    fn find_usual(&self, seg: Seg, offset: u32, size: u32, intent: Intent) -> Option<u32> {
        let register = &self.cpu.segments[seg as usize];
        let is_watched = self.is_observed() || self.cpu.flags.system & self.watched_flags & ALIGNMENT_CHECK != 0;
        if is_watched || !register.allows(offset, size, intent) {
            return None;
        }
        self.find_translation(register.segment.base.wrapping_add(offset), size, intent, self.cpu.mode)
    }

    #[inline(never)]
    fn check_fully(&mut self, seg: Seg, offset: u32, size: u32, intent: Intent) -> Result<Span, Exception> {
        let (cpu, register) = (&self.cpu, &self.cpu.segments[seg as usize]);
        let (linear, mode) = (register.segment.base.wrapping_add(offset), cpu.mode);
        if !register.allows(offset, size, intent) {
            return self.overrun(seg, offset, size);
        }
        let checks_alignment = cpu.flags.system & self.watched_flags & ALIGNMENT_CHECK != 0 && mode.is_user();
        if checks_alignment && size <= 8 && !linear.is_multiple_of(size) {
            return Err(Exception::Alignment);
        }
        self.check_pages(linear, size, intent, mode)
    }

    /// What comes of an access that its segment does not allow.
    #[cold]
    fn overrun(&self, seg: Seg, offset: u32, size: u32) -> Result<Span, Exception> {
        let base = self.cpu.segment(seg).base;
        let linear = base.wrapping_add(offset);
        match self.cpu.model {
            Model::I8086 if offset > 0xFFFF => Ok(Span::whole(linear - 0x1_0000, size)),
            Model::I8086 => Ok(Span { split: 0x1_0000 - offset, second: base, ..Span::whole(linear, size) }),
            // In real mode a 286 does not tell the stack from other segments.
            model if seg == Seg::Ss && (model != Model::I286 || self.cpu.is_protected()) => Err(Exception::Stack(0)),
            _ => Err(Exception::Protection(0)),
        }
    }

    /// Checks an access against the page tables alone, as if it were made in `mode`.
    #[inline(always)]
    pub fn check_linear(&mut self, linear: u32, size: u32, intent: Intent, mode: Mode) -> Result<Span, Exception> {
        match self.find_translation(linear, size, intent, mode) {
            Some(physical) => Ok(Span { linear, ..Span::whole(physical, size) }),
            None => Ok(self.check_pages(linear, size, intent, mode)?.part(0, size)),
        }
    }

    #[inline(never)]
    fn check_pages(&mut self, linear: u32, size: u32, intent: Intent, mode: Mode) -> Result<Span, Exception> {
        let (first, split) = (self.translate(linear, intent, mode)?, size.min(PAGE_SIZE - (linear & IN_PAGE)));
        let second = if split < size { self.translate(linear.wrapping_add(split), intent, mode)? } else { 0 };
        Ok(Span { first, size, split, second, linear })
    }

    /// The mode in which the processor reaches its own tables, whatever the privilege level.
    #[inline(always)]
    pub fn supervisor(&self) -> Mode {
        Mode::REAL.with(Mode::PAGED, self.cpu.mode.has(Mode::PAGED))
    }

    /// The index in the storage of the processor's own read, if it is known to be plain RAM that nobody observes.
    #[inline(always)]
    fn find_system(&self, linear: u32, width: Width) -> Option<u32> {
        if self.memory.disturbed | self.is_observed() {
            return None;
        }
        self.find_ram_in(self.supervisor(), linear, width.bytes(), Intent::Read)
    }

    fn note(&mut self, span: Span, intent: Intent) {
        if let Some(accesses) = &mut self.accesses {
            let linear = if self.cpu.mode.has(Mode::PAGED) { span.linear } else { self.memory.gated(span.linear) };
            accesses.push(Access { linear, length: span.size, write: intent == Intent::Write });
        }
        self.breakpoints_met |=
            self.cpu.system.breakpoints_at(span.linear, span.size, BREAKPOINT_KINDS[intent as usize]);
    }

    /// Whether the bus is given these bytes in one piece.
    #[inline(always)]
    fn reaches_device(&mut self, physical: u32, size: u32) -> bool {
        let is_device = size < Width::Qword.bytes() && self.memory.is_device(physical, size);
        if is_device {
            self.new_hints |= hint::DEVICE;
        }
        is_device
    }

    /// Whether these bytes lie where there is no memory, and the bus is given them in one piece.
    #[inline(always)]
    fn is_mapped(&self, span: Span) -> bool {
        span.split == span.size && span.size < Width::Qword.bytes() && self.memory.index(span.first).is_none()
    }

    /// The bytes of a span of any size, if they are plain RAM and nothing needs to know of the access.
    #[inline]
    pub fn plain_bytes(&mut self, span: Span, intent: Intent) -> Option<&mut [u8]> {
        let is_plain = |run: &Range<u32>| run.contains(&span.first) && span.size <= run.end - span.first;
        let indices = span.first as usize..span.first.saturating_add(span.size) as usize;
        let is_whole = span.split == span.size && self.memory.runs().iter().any(is_plain) && !self.is_observed();
        let is_free = is_whole && (intent == Intent::Read || self.memory.is_unmarked(indices.clone()));
        is_free.then(|| &mut self.memory.storage[indices])
    }

    /// The index of bytes that are consecutive plain RAM.
    #[inline(always)]
    fn plain(&self, span: Span) -> Option<u32> {
        let is_below = span.first < self.memory.direct_limit;
        let is_plain = || self.memory.runs()[1].contains(&span.first);
        (span.split == span.size && (is_below || is_plain())).then_some(span.first)
    }
}

impl Processor<'_> {
    /// Reads 1, 2, 4 or 8 bytes.
    #[inline]
    pub fn load(&mut self, span: Span) -> u64 {
        match self.context.plain(span).filter(|_| !self.context.is_observed()) {
            Some(index) => self.context.memory.load(index, Width::of_bytes(span.size as u8)),
            None => self.load_slowly(span),
        }
    }

    #[inline(never)]
    fn load_slowly(&mut self, span: Span) -> u64 {
        let (context, width) = (&mut *self.context, Width::of_bytes(span.size as u8));
        if context.is_observed() {
            context.note(span, Intent::Read);
        }
        if span.split == span.size && context.reaches_device(span.first, span.size) {
            return self.bus.read(span.first, width).into();
        }
        if context.is_mapped(span) {
            return u64::from(context.with_io(|_, io| self.bus.read_mapped(span.first, width, io))) & width.mask();
        }
        (0..span.size).fold(0, |value, index| {
            let address = context.memory.gated(span.byte(index));
            let byte = if context.reaches_device(address, 1) {
                self.bus.read(address, Width::Byte) as u8
            } else {
                context.memory.index(address).map_or(0xFF, |index| context.memory.storage[index])
            };
            value | u64::from(byte) << (8 * index)
        })
    }

    /// Writes 1, 2, 4 or 8 bytes.
    #[inline]
    pub fn store(&mut self, span: Span, value: u64) {
        let context = &mut *self.context;
        let is_free = |&index: &u32| !context.memory.is_marked(index, span.size) && context.memory.journal.is_none();
        match context.plain(span).filter(|_| !context.is_observed()).filter(is_free) {
            Some(index) => context.memory.store(index, Width::of_bytes(span.size as u8), value),
            None => self.store_slowly(span, value),
        }
    }

    #[inline(never)]
    fn store_slowly(&mut self, span: Span, value: u64) {
        let (context, width) = (&mut *self.context, Width::of_bytes(span.size as u8));
        if context.is_observed() {
            context.note(span, Intent::Write);
        }
        if span.split == span.size && context.reaches_device(span.first, span.size) {
            return self.bus.write(span.first, width, value as u32);
        }
        if context.is_mapped(span) {
            return context.with_io(|_, io| self.bus.write_mapped(span.first, width, value as u32, io));
        }
        for (index, byte) in (0..span.size).zip(value.to_le_bytes()) {
            let address = context.memory.gated(span.byte(index));
            if context.reaches_device(address, 1) {
                self.bus.write(address, Width::Byte, byte.into());
            } else {
                context.memory.write_for_guest(address, byte);
            }
        }
    }

    /// Reads a descriptor table or a task's state.
    #[inline(always)]
    pub fn read_system(&mut self, linear: u32, width: Width) -> Result<u64, Exception> {
        match self.context.find_system(linear, width) {
            Some(index) => Ok(self.context.memory.load(index, width)),
            None => self.read_system_slowly(linear, width),
        }
    }

    fn read_system_slowly(&mut self, linear: u32, width: Width) -> Result<u64, Exception> {
        let span = self.context.check_linear(linear, width.bytes(), Intent::Read, self.context.supervisor())?;
        Ok(self.load(span))
    }

    /// Writes a descriptor table or a task's state.
    pub fn write_system(&mut self, linear: u32, width: Width, value: u64) -> Result<(), Exception> {
        let span = self.context.check_linear(linear, width.bytes(), Intent::Write, self.context.supervisor())?;
        self.store(span, value);
        Ok(())
    }
}
