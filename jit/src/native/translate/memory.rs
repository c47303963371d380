//! Guest memory from compiled code. This is the only place where a guest's value becomes a host address.
//!
//! Such an address is RAM's plus a linear address below `Memory::linear_limit`, in one of two ways. Either the segment
//! has been checked, at the region's entry or where it was loaded, and the offset has 16 bits; or the linear address
//! is compared with the limit there and then. Whatever lowers a limit makes compiled code leave at once.

use cranelift_codegen::ir::Value;

use super::{Translator, build::at, symbol::Symbol};
use crate::{
    Seg,
    Width::{self, Dword, Qword, Word},
    decode::Patch,
    memory::MAP_OFFSET,
    native::{
        plan::SEGMENT_REACH,
        runtime::{self, Reason},
    },
    semantics::{
        emit::Intent,
        value::{Alu, Relation, Value as _},
    },
};

#[derive(Clone, Copy)]
pub(super) struct Place {
    host: Value,
    width: Width,
    /// For a checked segment: whether the access touches the device window, and its linear address.
    device: Option<(Symbol, Symbol)>,
}

impl Translator<'_> {
    fn is_checked(&self, seg: Seg) -> bool {
        self.plan.checked >> seg as u8 & 1 != 0
    }

    /// Whether accesses rely on the whole segment being plain RAM.
    pub(super) fn is_trusted(&self, seg: Seg) -> bool {
        self.whole.segments_used >> seg as u8 & 1 != 0 && !self.is_checked(seg)
    }

    pub(super) fn base(&mut self, seg: Seg) -> Symbol {
        if seg == Seg::Cs {
            return Symbol::quad(u32::from(self.current.cs) * 16);
        }
        let base = self.state.bases[seg as usize].unwrap_or_else(|| {
            let base = self.recall(at!(cpu.bases) + 4 * seg as usize, Dword);
            self.unsigned(base, Qword)
        });
        *self.state.bases[seg as usize].insert(base)
    }

    pub(super) fn host_address(&mut self, linear: Symbol) -> Value {
        let linear = self.unsigned(linear, Qword);
        let address = self.add(linear, self.plan.ram as i64);
        self.value(address)
    }

    /// Whether a segment with this base reaches outside plain RAM.
    pub(super) fn is_unplain(&mut self, base: Symbol) -> Symbol {
        let (base, limit) = (self.unsigned(base, Dword), self.recall(at!(memory.plain_limit), Dword));
        let end = self.add(base, i64::from(SEGMENT_REACH));
        self.below(limit, end)
    }

    fn base_of(&mut self, selector: Symbol) -> Symbol {
        let wide = self.unsigned(selector, Qword);
        self.shl(wide, 4)
    }

    pub(super) fn admit(&mut self, seg: Seg, selector: Symbol) {
        if self.is_trusted(seg) {
            let base = self.base_of(selector);
            let is_unplain = self.is_unplain(base);
            self.leave_if(is_unplain, self.current.insn.ip(), Reason::LoadsUnplain);
        }
    }

    pub(super) fn load_segment(&mut self, seg: Seg, selector: Symbol) {
        let base = self.base_of(selector);
        let narrow = self.unsigned(base, Dword);
        self.record(at!(cpu.selectors) + 2 * seg as usize, selector);
        self.record(at!(cpu.bases) + 4 * seg as usize, narrow);
        self.state.bases[seg as usize] = Some(base);
        self.facts.segments_loaded |= 1 << seg as u8;
    }

    pub(super) fn find(&mut self, seg: Seg, offset: Symbol, width: Width, intent: Intent) -> Place {
        if self.plan.model.limits_segments() && (width > Width::Byte || offset.width() > Word) {
            let is_past_end =
                self.below(Symbol::constant(offset.width(), (SEGMENT_REACH - width.bytes()).into()), offset);
            self.side_exit_if(is_past_end);
        }
        let (host, device) = if offset.width() == Word && !self.is_checked(seg) {
            self.facts.segments_used |= 1 << seg as u8;
            let start = self.steady_segments[seg as usize].unwrap_or_else(|| {
                let base = self.base(seg);
                self.host_address(base)
            });
            let offset = self.unsigned(offset, Qword);
            let host = self.add(Symbol::new(Qword, start), offset);
            (self.value(host), None)
        } else {
            let base = self.base(seg);
            let (base, offset) = (self.unsigned(base, Dword), self.unsigned(offset, Dword));
            let linear = self.add(base, offset);
            let limit = self
                .recall(if self.is_checked(seg) { at!(memory.linear_limit) } else { at!(memory.plain_limit) }, Dword);
            let is_outside = self.compare(Relation::BelowOrEqual, limit, linear);
            self.side_exit_if(is_outside);
            (self.host_address(linear), self.is_checked(seg).then(|| (self.touches_window(linear, width), linear)))
        };
        if intent == Intent::Write {
            let marks = self.load_at(host, MAP_OFFSET, width);
            self.side_exit_if(marks);
        }
        Place { host, width, device }
    }

    fn touches_window(&mut self, linear: Symbol, width: Width) -> Symbol {
        let (start, length) =
            (self.recall(at!(memory.window_start), Dword), self.recall(at!(memory.window_length), Dword));
        let (inside, extra) = (self.sub(linear, start), i64::from(width.bytes() - 1));
        let (last, reach) = (self.add(inside, extra), self.add(length, extra));
        self.below(last, reach)
    }

    pub(super) fn fetch(&mut self, place: Place) -> Symbol {
        let Place { host, width, device } = place;
        let Some((is_device, linear)) = device else { return self.load_at(host, 0, width) };
        let from_device = |this: &mut Self| {
            let wide = this.call_runtime(runtime::read_device as *const (), &[linear, Symbol::quad(width.bytes())]);
            let value = this.unsigned(wide, width);
            Some(this.value(value))
        };
        let from_ram = |this: &mut Self| {
            let value = this.load_at(host, 0, width);
            Some(this.value(value))
        };
        Symbol::new(width, self.either(is_device, from_device, from_ram).expect("both paths give a value"))
    }

    pub(super) fn deposit(&mut self, place: Place, value: Symbol) {
        let Some((is_device, linear)) = place.device else { return self.store_at(place.host, 0, value) };
        let to_device = |this: &mut Self| {
            this.call_runtime(runtime::write_device as *const (), &[linear, Self::size_of(value), value]);
            None
        };
        let to_ram = |this: &mut Self| {
            this.store_at(place.host, 0, value);
            None
        };
        self.either(is_device, to_device, to_ram);
    }

    /// An immediate or a displacement of the current instruction. Blocks lie in the first megabyte.
    pub(super) fn operand_field(&mut self, field: Patch, decoded: u32, width: Width) -> Symbol {
        if !field.live {
            return Symbol::constant(width, decoded.into());
        }
        let linear = crate::SegOff::new(self.current.cs, self.current.insn.ip()).linear();
        let host = self.host_address(Symbol::quad(field.span(linear).start as u64));
        let value = self.load_at(host, 0, Width::of_bytes(field.size));
        self.signed(value, width)
    }
}
