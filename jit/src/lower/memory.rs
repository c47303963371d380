//! Guest memory from compiled code. This is the only place where a guest's value becomes a host address.
//!
//! Such an address is the storage's plus an index that is in bounds for one of three reasons. The offset fits 16 bits,
//! and its segment was checked at the region's entry or where it was loaded. Or it has been compared with the length of
//! its segment's window. Or it lies within a page that the TLB gave. Whatever changes any of those makes compiled code
//! leave at once.

use std::mem::offset_of;

use cranelift_codegen::ir::Value;

use super::{
    accesses::{Pointer, Span},
    build::{at, helper},
    link::Reason,
    plan::{Addressing, HIGHEST_CONSTANT, SEGMENT_REACH},
    runtime::QUEUE_LENGTH,
    state::Anchor,
    symbol::Symbol,
    translator::Translator,
};
use crate::{
    DeviceWrite, Seg,
    Width::{self, Byte, Dword, Qword},
    context::{Entry, TlbTable, Window, hint},
    cpu::{Intent, Mode, SegmentRegister},
    decode::Patch,
    value::{Alu, Value as _},
};

/// The offset in the runtime of a field of a segment register.
macro_rules! segment_at {
    ($seg:expr, $($field:ident).+) => {
        crate::lower::at!(context.cpu.segments)
            + $seg as usize * size_of::<crate::cpu::SegmentRegister>()
            + std::mem::offset_of!(crate::cpu::SegmentRegister, $($field).+)
    };
}
pub(crate) use segment_at;

impl Translator<'_> {
    /// Whether accesses take for granted what the entry has checked of a segment.
    pub(super) fn relies_on(&self, seg: Seg) -> bool {
        self.whole.segments_used >> seg as u8 & 1 != 0
    }

    pub(super) fn ram(&mut self) -> Value {
        self.steady_ram.unwrap_or_else(|| {
            let ram = self.read_runtime(at!(ram), Qword);
            self.value(ram)
        })
    }

    pub(super) fn host_address(&mut self, index: Symbol) -> Value {
        let (ram, index) = (Symbol::new(Qword, self.ram()), self.unsigned(index, Qword));
        let address = self.add(ram, index);
        self.value(address)
    }

    pub(super) fn base(&mut self, seg: Seg) -> Symbol {
        if seg == Seg::Cs {
            return Symbol::dword(self.current.site.base);
        }
        let base =
            self.state.bases[seg as usize].unwrap_or_else(|| self.read_runtime(segment_at!(seg, segment.base), Dword));
        *self.state.bases[seg as usize].insert(base)
    }

    /// The host address of a direct segment.
    pub(super) fn direct_segment(&mut self, seg: Seg) -> Value {
        let known = self.steady_segments[seg as usize].or(self.state.segments[seg as usize]);
        let host = known.unwrap_or_else(|| {
            let base = self.base(seg);
            self.host_address(base)
        });
        *self.state.segments[seg as usize].insert(host)
    }

    /// Whether a segment with this base reaches outside plain RAM.
    pub(super) fn is_indirect(&mut self, base: Symbol) -> Symbol {
        let (base, limit) = (self.unsigned(base, Qword), self.read_runtime(at!(context.direct_limit), Dword));
        let (end, limit) = (self.add(base, i64::from(SEGMENT_REACH)), self.unsigned(limit, Qword));
        self.below(limit, end)
    }

    fn window_field(&mut self, seg: Seg, field: usize, width: Width) -> Symbol {
        self.read_runtime(at!(context.windows) + seg as usize * size_of::<Window>() + field, width)
    }

    /// Tests of which none holds while a protected-mode segment is as the plan has it.
    pub(super) fn window_tests(&mut self, seg: Seg) -> Vec<Symbol> {
        let planned =
            if let Addressing::Window(window) = self.plan.addressing[seg as usize] { window } else { Window::FLAT };
        let key = self.window_field(seg, offset_of!(Window, lowest), Qword);
        let mut tests = vec![self.different(key, planned.key() as i64)];
        if planned.length > 0 {
            let length = self.window_field(seg, offset_of!(Window, length), Dword);
            tests.push(self.below(length, i64::from(planned.length)));
        }
        tests
    }

    fn base_of(&mut self, selector: Symbol) -> Symbol {
        let wide = self.unsigned(selector, Dword);
        self.shl(wide, 4)
    }

    pub(super) fn admit(&mut self, seg: Seg, selector: Symbol) {
        if self.relies_on(seg) {
            let base = self.base_of(selector);
            let is_indirect = self.is_indirect(base);
            self.side_exit_if(is_indirect, Reason::SegmentMoves);
        }
    }

    pub(super) fn load_segment(&mut self, seg: Seg, selector: Symbol) {
        self.store_last_instruction();
        let base = self.base_of(selector);
        self.write_runtime(segment_at!(seg, segment.selector), selector);
        self.write_runtime(segment_at!(seg, segment.base), base);
        (self.state.bases[seg as usize], self.state.segments[seg as usize]) = (Some(base), None);
        self.state.anchors = self.state.anchors.map(|anchor| anchor.filter(|anchor| anchor.seg != seg));
        self.state.accesses.forget(seg);
    }

    pub(super) fn check_access(&mut self, seg: Seg, offset: Symbol, size: u32, intent: Intent) -> Pointer {
        let (root, distance) = self.root(offset);
        let span = Span { seg, width: offset.width(), root, distance: distance as u32, size };
        if let Some(pointer) = self.state.accesses.checked(span, intent) {
            return pointer;
        }
        let route = self.plan.route(self.current.index, seg, offset.width());
        let mut device = None;
        let (host, distance) = match route {
            Addressing::Direct => self.in_direct_segment(seg, offset, size),
            Addressing::Window(window) => self.in_window(seg, window, offset, intent),
            Addressing::Flat | Addressing::Checked => {
                let wide = self.unsigned(offset, Dword);
                let linear = if route == Addressing::Flat { wide } else { self.linear(seg, wide, size, intent) };
                if self.plan.hints[self.current.index] & hint::DEVICE != 0 && size <= Dword.bytes() {
                    let (host, is_device, physical) = self.in_device_or_page(linear, size, intent);
                    device = Some((is_device, physical));
                    (host, 0)
                } else {
                    self.in_page(seg, wide, linear, size, intent)
                }
            }
        };
        if intent == Intent::Write {
            for skip in (0..size as i32).step_by(Qword as usize) {
                let piece = Width::of_bytes((size - skip as u32).next_power_of_two().min(8) as u8);
                let marks = self.load_at(host, (self.plan.map_offset + distance + skip) as usize, piece);
                self.side_exit_if(marks, Reason::Left);
            }
        }
        let pointer = Pointer { host, distance, span, device };
        self.state.accesses.note_check(pointer, intent);
        pointer
    }

    fn in_direct_segment(&mut self, seg: Seg, offset: Symbol, size: u32) -> (Value, i32) {
        let is_wide = offset.width() > Width::Word;
        if is_wide || self.plan.checks_end(size) {
            let is_past_end = self.below(Symbol::constant(offset.width(), (SEGMENT_REACH - size).into()), offset);
            self.side_exit_if(is_past_end, if is_wide { Reason::Stray } else { Reason::Left });
        }
        let start = if seg == Seg::Cs { self.ram() } else { self.direct_segment(seg) };
        let distance = if seg == Seg::Cs { self.current.site.base as i32 } else { 0 };
        if let Some(offset) = offset.known().filter(|&offset| offset < SEGMENT_REACH.into()) {
            return (start, distance + offset as i32);
        }
        let offset = self.unsigned(offset, Qword);
        let host = self.add(Symbol::new(Qword, start), offset);
        (self.value(host), distance)
    }

    /// An earlier access through the same pointer, and how far beyond it this one is.
    fn anchor(&self, seg: Seg, offset: Symbol, suits: impl Fn(&Anchor) -> bool) -> Option<(Anchor, i32)> {
        let (root, distance) = self.root(offset);
        let same = self.state.anchors.iter().flatten().filter(|anchor| anchor.seg == seg && Some(anchor.root) == root);
        let gaps = same
            .filter(|anchor| suits(anchor))
            .map(|&anchor| (anchor, (distance as u32).wrapping_sub(anchor.distance) as i32));
        gaps.into_iter().find(|(_, gap)| gap.unsigned_abs() <= Window::SLACK)
    }

    fn drop_anchor(&mut self, seg: Seg, offset: Symbol, intent: Intent, inside: Symbol, host: Value) {
        if let (Some(root), distance) = self.root(offset) {
            // The stack's is the most likely to be of use again, so it has the first place to itself.
            let places = if seg == Seg::Ss { &mut self.state.anchors[..2] } else { &mut self.state.anchors[2..] };
            places.rotate_right(1);
            places[0] = Some(Anchor { seg, intent, root, distance: distance as u32, inside, host });
        }
    }

    fn in_window(&mut self, seg: Seg, window: Window, offset: Symbol, intent: Intent) -> (Value, i32) {
        let (offset, start) = (self.unsigned(offset, Dword), window.start as i32);
        if let Some((anchor, gap)) = self.anchor(seg, offset, |_| true) {
            return (anchor.host, start + gap);
        }
        let inside = match self.root(offset) {
            (Some(root), distance) => {
                self.add(Symbol::new(Dword, root), i64::from((distance as u32).wrapping_sub(window.lowest)))
            }
            (None, _) => self.sub(offset, i64::from(window.lowest)),
        };
        if let Some(inside) = inside.known().filter(|&inside| inside < window.length.min(HIGHEST_CONSTANT).into()) {
            return (self.ram(), start + inside as i32);
        }
        let length = match self.plan.has_whole_window[seg as usize] {
            true => Symbol::dword(window.length),
            false => self.window_field(seg, offset_of!(Window, length), Dword),
        };
        let is_inside = self.below(inside, length);
        let is_outside = self.not(is_inside);
        self.side_exit_if(is_outside, Reason::Stray);
        let host = self.host_address(inside);
        self.drop_anchor(seg, offset, intent, inside, host);
        (host, start)
    }

    /// Checks an offset against its segment's limit and rights, and adds the base.
    fn linear(&mut self, seg: Seg, offset: Symbol, size: u32, intent: Intent) -> Symbol {
        let mode = self.plan.mode;
        if mode.has(Mode::PROTECTED) || self.plan.model.limits_segments() {
            let lowest = if mode.has(Mode::DESCRIPTORS) {
                self.read_runtime(segment_at!(seg, lowest), Dword)
            } else {
                Symbol::dword(0)
            };
            let span = self.read_runtime(segment_at!(seg, spans) + intent as usize * size_of::<u64>(), Qword);
            let is_refused = SegmentRegister::refuses(self, offset, size, lowest, span);
            self.side_exit_if(is_refused, Reason::Left);
        }
        let base = self.base(seg);
        self.add(offset, base)
    }

    /// How far an address is into the page of its entry in a table, and that entry's target.
    fn probe(&mut self, table: TlbTable, linear: Symbol) -> (Symbol, Symbol) {
        let (slot, first) =
            (table.slot(self, linear), at!(context.tlb.entries) + table.first as usize * size_of::<Entry>());
        let (entry, first) = match (slot.known(), self.unsigned(slot, Qword)) {
            (Some(slot), _) => (self.runtime_pointer(), first + slot as usize),
            (None, slot) => (self.add(self.runtime_pointer(), slot), first),
        };
        let entry = self.value(entry);
        let page = self.load_at(entry, first + offset_of!(Entry, page), Dword);
        (self.sub(linear, page), self.load_at(entry, first + offset_of!(Entry, target), Dword))
    }

    fn in_page(&mut self, seg: Seg, offset: Symbol, linear: Symbol, size: u32, intent: Intent) -> (Value, i32) {
        let may_share = seg == Seg::Ss && self.plan.hints[self.current.index] & hint::STRAY == 0;
        let suits = |anchor: &Anchor| may_share && (anchor.intent == Intent::Write || intent == Intent::Read);
        // A window's anchors have another origin, so a segment that has one shares no page.
        let has_window = matches!(self.plan.addressing[seg as usize], Addressing::Window(_));
        if let Some((anchor, gap)) = self.anchor(seg, offset, suits).filter(|_| !has_window) {
            let inside = self.add(anchor.inside, i64::from(gap));
            let is_outside = TlbTable::misses(self, inside, size);
            self.side_exit_if(is_outside, Reason::Stray);
            return (anchor.host, gap);
        }
        let (inside, target) = self.probe(TlbTable::ram(self.plan.mode, intent), linear);
        let is_missing = TlbTable::misses(self, inside, size);
        self.side_exit_if(is_missing, Reason::TlbMiss);
        let index = self.add(inside, target);
        let host = self.host_address(index);
        if seg == Seg::Ss && !has_window {
            self.drop_anchor(seg, offset, intent, inside, host);
        }
        (host, 0)
    }

    /// Gives a host address that can at least be read, whether the access is a device's, and its physical address.
    fn in_device_or_page(&mut self, linear: Symbol, size: u32, intent: Intent) -> (Value, Symbol, Symbol) {
        let (inside, target) = self.probe(TlbTable::devices(self.plan.mode, intent), linear);
        let (is_elsewhere, physical) = (TlbTable::misses(self, inside, size), self.add(inside, target));
        // Whichever path makes the exit, it must suit the other.
        let side_exits = std::mem::take(&mut self.current.side_exits);
        if !self.plan.is_optimised {
            self.store_everything();
        }
        let in_ram = |this: &mut Self| {
            let (inside, target) = this.probe(TlbTable::ram(this.plan.mode, intent), linear);
            let (is_missing, index) = (TlbTable::misses(this, inside, size), this.add(inside, target));
            this.side_exit_if(is_missing, Reason::TlbMiss);
            Some(this.value(index))
        };
        // The device window lies over RAM.
        let index =
            self.either(is_elsewhere, in_ram, |this| Some(this.value(physical))).expect("both paths give a value");
        self.current.side_exits = side_exits;
        if intent == Intent::Write {
            let queued = self.read_runtime(at!(queued), Dword);
            let is_full = self.below(Symbol::dword((QUEUE_LENGTH * size_of::<DeviceWrite>()) as u32), queued);
            self.side_exit_if(is_full, Reason::Left);
        }
        (self.host_address(Symbol::new(Dword, index)), self.not(is_elsewhere), physical)
    }

    pub(super) fn narrowed(&mut self, pointer: Pointer, skip: u32, width: Width) -> Pointer {
        let device = pointer.device.map(|(is_device, physical)| (is_device, self.add(physical, i64::from(skip))));
        let span = Span { distance: pointer.span.distance.wrapping_add(skip), size: width.bytes(), ..pointer.span };
        Pointer { host: pointer.host, distance: pointer.distance + skip as i32, span, device }
    }

    pub(super) fn load_guest(&mut self, pointer: Pointer) -> Symbol {
        let Pointer { host, distance, span: span @ Span { size, .. }, device } = pointer;
        if let Some(stored) = self.state.accesses.stored(span) {
            return stored;
        }
        let width = Width::of_bytes(size as u8);
        let Some((is_device, physical)) = device else { return self.load_at(host, distance as usize, width) };
        let from_device = |this: &mut Self| {
            let wide = this.ask(helper!(read_device), [this.runtime_pointer(), physical, Symbol::dword(size)]);
            let value = this.unsigned(wide, width);
            Some(this.value(value))
        };
        let from_ram = |this: &mut Self| {
            let value = this.load_at(host, distance as usize, width);
            Some(this.value(value))
        };
        Symbol::new(width, self.either(is_device, from_device, from_ram).expect("both paths give a value"))
    }

    pub(super) fn store_guest(&mut self, pointer: Pointer, value: Symbol) {
        self.state.accesses.note_store(pointer.span, Some(value));
        let to_ram = |this: &mut Self| {
            this.store_at(pointer.host, pointer.distance as usize, value);
            None
        };
        let Some((is_device, physical)) = pointer.device else {
            return self.store_at(pointer.host, pointer.distance as usize, value);
        };
        let to_queue = |this: &mut Self| {
            let queued = this.read_runtime(at!(queued), Dword);
            let (skip, wide) = (this.unsigned(queued, Qword), this.unsigned(value, Dword));
            let entry = this.add(this.runtime_pointer(), skip);
            let (entry, width) = (this.value(entry), Symbol::constant(Byte, value.width() as u64));
            this.store_at(entry, at!(queue) + offset_of!(DeviceWrite, address), physical);
            this.store_at(entry, at!(queue) + offset_of!(DeviceWrite, value), wide);
            this.store_at(entry, at!(queue) + offset_of!(DeviceWrite, width), width);
            let queued = this.add(queued, size_of::<DeviceWrite>() as i64);
            this.write_runtime(at!(queued), queued);
            None
        };
        let is_ram = self.not(is_device);
        self.either(is_ram, to_ram, to_queue);
    }

    /// An immediate or a displacement of the current instruction. Blocks lie in RAM.
    pub(super) fn operand_field(&mut self, field: Patch, decoded: u32, width: Width) -> Symbol {
        if !field.live {
            return Symbol::constant(width, decoded.into());
        }
        let ram = self.ram();
        let value = self.load_at(ram, field.span(self.current.insn.physical).start, Width::of_bytes(field.size));
        self.signed(value, width)
    }
}
