//! Guest memory from this back end's code. An index is in bounds for the reasons that `lower::memory` gives, with the
//! segments' layouts standing in for the checks at a region's entry.

use std::mem::offset_of;

use super::{
    host::convention::{RAM, RUNTIME, biased},
    record::{Proof, Recorder},
    tree::{Address, Kind, Term},
};
use crate::{
    Seg,
    Width::{self, Byte, Dword, Qword},
    context::{Entry, TlbTable, Window, hint},
    cpu::{Intent, Mode, SegmentRegister},
    lower::{Addressing, HIGHEST_CONSTANT, LAID_OUT, Reason, SEGMENT_REACH, at, segment_at},
    semantics::emit::Flow,
    value::{Alu, Binary, Relation, Value},
};

/// Code from here up may lie above a device, so that its own segment is not direct.
const VIDEO_MEMORY: u32 = 0xA_0000;

fn dword(number: u32) -> Term {
    Term::constant(Dword, number.into())
}

impl Recorder<'_> {
    pub(super) fn in_ram(&self, index: Term, offset: i32) -> Address {
        let index = self.bare(index);
        Address { base: RAM, index: index.id(), offset: offset + index.known().unwrap_or(0) as i32 }
    }

    fn base(&mut self, seg: Seg) -> Term {
        if seg == Seg::Cs { dword(self.site.base) } else { self.read_runtime(segment_at!(seg, segment.base), Dword) }
    }

    /// Whether a segment with this base, which is under 1 MiB, lies in plain RAM.
    fn is_direct(&mut self, base: Term) -> Term {
        let (end, limit) =
            (self.add(base, i64::from(SEGMENT_REACH)), self.read_runtime(at!(context.direct_limit), Dword));
        self.compare(Relation::BelowOrEqual, end, limit)
    }

    fn base_of(&mut self, selector: Term) -> Term {
        let wide = self.unsigned(selector, Dword);
        self.shl(wide, 4)
    }

    /// Whether a segment's layout is one that entries check.
    fn is_laid_out(&self, seg: Seg) -> bool {
        (seg as usize) < LAID_OUT && (seg != Seg::Cs || self.plan.mode.has(Mode::DESCRIPTORS))
    }

    pub(super) fn admit(&mut self, seg: Seg, selector: Term) {
        if self.is_laid_out(seg) && self.plan.addressing[seg as usize] == Addressing::Direct {
            let base = self.base_of(selector);
            let is_direct = self.is_direct(base);
            let is_indirect = self.not(is_direct);
            self.exit_if(is_indirect, Reason::SegmentMoves);
        }
    }

    pub(super) fn load_segment(&mut self, seg: Seg, selector: Term) {
        let base = self.base_of(selector);
        self.write_runtime(segment_at!(seg, segment.selector), selector);
        self.write_runtime(segment_at!(seg, segment.base), base);
        if self.is_laid_out(seg) && !self.plan.mode.has(Mode::PROTECTED) {
            let is_admitted = self.plan.addressing[seg as usize] == Addressing::Direct;
            let layout = if is_admitted { Term::constant(Byte, 1) } else { self.is_direct(base) };
            self.write_runtime(at!(pinned.layouts) + seg as usize, layout);
        }
    }

    pub(super) fn check_access(&mut self, seg: Seg, offset: Term, size: u32, intent: Intent) -> Flow<Address> {
        let (route, wide) = (self.plan.route(self.index, seg, offset.width()), self.unsigned(offset, Dword));
        let has_layout = self.is_laid_out(seg) && self.plan.layouts[seg as usize].number != 0;
        let address = match route {
            Addressing::Direct if has_layout || seg == Seg::Cs && self.site.base < VIDEO_MEMORY => {
                self.in_direct_segment(seg, offset, size)
            }
            _ if self.plan.hints[self.index] & hint::DEVICE != 0 => return self.decline(),
            Addressing::Window(window) if has_layout => self.in_window(seg, window, wide),
            Addressing::Flat if has_layout => self.in_page(wide, size, intent),
            _ => {
                let linear = self.linear(seg, wide, size, intent);
                self.in_page(linear, size, intent)
            }
        };
        self.relies_on |= u8::from(has_layout && route != Addressing::Checked) << seg as u8;
        if intent == Intent::Write {
            let piece = Width::of_bytes(size.next_power_of_two() as u8);
            let marks =
                self.add_node(piece, Kind::Load(Address { offset: address.offset + self.plan.map_offset, ..address }));
            self.exit_if(marks, Reason::Left);
        }
        Ok(address)
    }

    fn in_direct_segment(&mut self, seg: Seg, offset: Term, size: u32) -> Address {
        let (is_wide, offset) = (offset.width() == Dword, self.unsigned(offset, Dword));
        if is_wide || self.plan.checks_end(size) {
            let is_past_end = self.below(dword(SEGMENT_REACH - size), offset);
            self.exit_if(is_past_end, if is_wide { Reason::Stray } else { Reason::Left });
        }
        // With a larger constant, the rest is never reached.
        let offset = offset.known().map_or(offset, |known| dword(known as u32 % SEGMENT_REACH));
        let base = self.base(seg);
        if let Some(start) = base.known() {
            let is_direct = self.is_direct(base);
            let is_indirect = self.not(is_direct);
            self.exit_if(is_indirect, Reason::SegmentMoved);
            return self.in_ram(offset, start as i32);
        }
        match offset.known() {
            Some(offset) => self.in_ram(base, offset as i32),
            None => {
                let index = self.add(offset, base);
                self.in_ram(index, 0)
            }
        }
    }

    fn in_window(&mut self, seg: Seg, window: Window, offset: Term) -> Address {
        let (layout, start) = (self.plan.layouts[seg as usize], window.start as i32);
        let inside = self.sub(offset, i64::from(window.lowest));
        if let Some(inside) = inside.known().filter(|&inside| inside < layout.least_length.min(HIGHEST_CONSTANT).into())
        {
            return self.in_ram(dword(inside as u32), start);
        }
        // A pointer that is near the window needs no sum, for none can wrap.
        let is_near = |distance: i32| distance.unsigned_abs() <= Window::SLACK;
        let pointer =
            self.pointer_of(offset).filter(|&(_, distance)| is_near(distance) && window.lowest < HIGHEST_CONSTANT);
        let is_proved = pointer.is_some_and(|(number, distance)| {
            self.proofs[number]
                .is_some_and(|proof| proof.seg == seg && is_near(proof.distance) && is_near(proof.distance - distance))
        });
        if !is_proved {
            let length = self.read_runtime(at!(pinned.lengths) + 4 * seg as usize, Dword);
            let is_outside = self.compare(Relation::BelowOrEqual, length, inside);
            self.exit_if(is_outside, Reason::Stray);
        }
        let Some((number, distance)) = pointer else {
            // An offset that is a constant far outside must not become a displacement.
            let index = if inside.known().is_some() {
                self.add_node(Dword, Kind::Binary(Binary::Or, inside, inside))
            } else {
                inside
            };
            return self.in_ram(index, start);
        };
        if !is_proved {
            self.proofs[number] = Some(Proof { seg, distance });
        }
        Address { base: RAM, index: self.registers[number], offset: start - window.lowest as i32 + distance }
    }

    /// Checks an offset against its segment's limit and rights, and adds the base.
    fn linear(&mut self, seg: Seg, offset: Term, size: u32, intent: Intent) -> Term {
        let mode = self.plan.mode;
        if mode.has(Mode::PROTECTED) || self.plan.model.limits_segments() {
            let lowest =
                if mode.has(Mode::DESCRIPTORS) { self.read_runtime(segment_at!(seg, lowest), Dword) } else { dword(0) };
            let span = self.read_runtime(segment_at!(seg, spans) + intent as usize * size_of::<u64>(), Qword);
            let is_refused = SegmentRegister::refuses(self, offset, size, lowest, span);
            self.exit_if(is_refused, Reason::Left);
        }
        let base = self.base(seg);
        self.add(offset, base)
    }

    fn in_page(&mut self, linear: Term, size: u32, intent: Intent) -> Address {
        let (table, linear) = (TlbTable::ram(self.plan.mode, intent), self.bare(linear));
        let (slot, first) =
            (table.slot(self, linear), at!(context.tlb.entries) + table.first as usize * size_of::<Entry>());
        let [page, target] = [offset_of!(Entry, page), offset_of!(Entry, target)].map(|field| {
            let offset = biased(first + field + slot.known().unwrap_or(0) as usize);
            self.add_node(Dword, Kind::Load(Address { base: RUNTIME, index: slot.id(), offset }))
        });
        let inside = self.sub(linear, page);
        let is_missing = TlbTable::misses(self, inside, size);
        self.exit_if(is_missing, Reason::TlbMiss);
        let index = self.add(inside, target);
        self.in_ram(index, 0)
    }
}
