//! Guest memory in IR: what the shared logic asks of the translator, and the accesses that may be a device's.

use std::mem::offset_of;

use cranelift_codegen::ir::Value;

use super::{
    accesses::{Pointer, Span},
    build::helper,
    state::{Address, Anchor},
    symbol::Symbol,
    translator::Translator,
};
use crate::{
    DeviceWrite, Reg, Seg,
    Width::{self, Byte, Dword, Qword},
    codegen::{self, Cover, Generator, Plan},
    context::{TlbTable, Window},
    cpu::Intent,
    runtime::{HIGHEST_CONSTANT, QUEUE_LENGTH, Reason, at, segment_at},
    value::{Alu, Value as _},
};

impl<'a> Generator<'a> for Translator<'a> {
    type Address = Address;

    fn plan(&self) -> &'a Plan {
        self.plan
    }

    fn index(&self) -> usize {
        self.current.index
    }

    fn load_field(&mut self, offset: usize, width: Width) -> Symbol {
        self.read_runtime(offset, width)
    }

    fn store_field(&mut self, offset: usize, value: Symbol) {
        self.write_runtime(offset, value);
    }

    fn load_element(&mut self, offset: usize, index: Symbol, shift: u8, width: Width) -> Symbol {
        if let Some(index) = index.known() {
            return self.read_runtime(offset + ((index as usize) << shift), width);
        }
        let index = self.unsigned(index, Qword);
        let scaled = self.shl(index, i64::from(shift));
        let element = self.add(self.runtime_pointer(), scaled);
        let element = self.value(element);
        self.load_at(element, offset, width)
    }

    fn address(&mut self, index: Symbol, displacement: i32) -> Address {
        match index.known().filter(|&index| index < HIGHEST_CONSTANT.into()) {
            Some(index) => (self.ram(), displacement + index as i32),
            None => (self.host_address(index), displacement),
        }
    }

    fn segment_address(&mut self, seg: Seg, offset: Symbol) -> Address {
        let start = self.direct_segment(seg);
        if let Some(offset) = offset.known() {
            return (start, offset as i32);
        }
        let offset = self.unsigned(offset, Qword);
        let host = self.add(Symbol::new(Qword, start), offset);
        (self.value(host), 0)
    }

    fn load_storage(&mut self, (host, displacement): Address, distance: i32, width: Width) -> Symbol {
        self.load_at(host, (displacement + distance) as usize, width)
    }

    fn exit_if(&mut self, test: Symbol, reason: Reason) {
        self.side_exit_if(test, reason);
    }

    fn load_base(&mut self, seg: Seg) -> Symbol {
        let base =
            self.state.bases[seg as usize].unwrap_or_else(|| self.read_runtime(segment_at!(seg, segment.base), Dword));
        *self.state.bases[seg as usize].insert(base)
    }

    fn note_segment_load(&mut self, seg: Seg, base: Symbol) {
        self.state.bases[seg as usize] = Some(base);
        self.state.segments[seg as usize] = None;
        self.state.anchors = self.state.anchors.map(|anchor| anchor.filter(|anchor| anchor.seg != seg));
        self.state.accesses.forget(seg);
    }

    fn note_reliance(&mut self, seg: Seg) {
        debug_assert!(self.may_rely_on(seg), "the survey reports every segment that is relied on");
    }

    fn may_rely_on(&self, seg: Seg) -> bool {
        self.whole.segments_used >> seg as u8 & 1 != 0
    }

    fn displace(&mut self, offset: Symbol, distance: i32) -> Symbol {
        match self.root(offset) {
            (Some(root), own) if distance != 0 => self.add(Symbol::new(Dword, root), own as i64 + i64::from(distance)),
            _ => self.add(offset, i64::from(distance)),
        }
    }

    fn distance_from(&mut self, register: Reg, offset: Symbol) -> Option<i32> {
        let pointer = self.state.registers[register as usize].whole.filter(|pointer| pointer.width() == Dword)?;
        let ((root, own), (other_root, other)) = (self.root(pointer), self.root(offset));
        (root.is_some() && root == other_root).then_some(other.wrapping_sub(own) as i32)
    }

    fn find_anchor(&mut self, seg: Seg, offset: Symbol, size: u32, intent: Intent) -> Option<(Address, bool)> {
        let (root, distance) = self.root(offset);
        self.state.anchors.iter().flatten().find_map(|anchor| {
            let (gap, (host, displacement)) = ((distance as u32).wrapping_sub(anchor.distance) as i32, anchor.address);
            let serves = anchor.seg == seg && Some(anchor.root) == root && anchor.cover.holds(gap, size, intent);
            serves.then(|| ((host, displacement + gap), anchor.cover.is_clean))
        })
    }

    fn anchor_in_window(&mut self, seg: Seg, offset: Symbol, window: Window, inside: Symbol, cover: Cover) -> Address {
        let address = self.address(inside, window.start as i32);
        self.add_anchor(seg, offset, address, cover)
    }

    fn can_anchor_in_page(&self) -> bool {
        true
    }

    fn anchor_in_page(&mut self, offset: Symbol, index: Symbol, cover: Cover, _: usize) -> Address {
        let address = self.address(index, -cover.start);
        self.add_anchor(Seg::Ss, offset, address, cover)
    }
}

impl Translator<'_> {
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

    /// The host address of a direct segment.
    pub(super) fn direct_segment(&mut self, seg: Seg) -> Value {
        let known = self.steady_segments[seg as usize].or(self.state.segments[seg as usize]);
        let host = known.unwrap_or_else(|| {
            let base = self.load_base(seg);
            self.host_address(base)
        });
        *self.state.segments[seg as usize].insert(host)
    }

    fn add_anchor(&mut self, seg: Seg, offset: Symbol, address: Address, cover: Cover) -> Address {
        if let (Some(root), distance) = self.root(offset) {
            // The stack's are the most likely to be of use again, so they have the first places to themselves.
            let places = if seg == Seg::Ss { &mut self.state.anchors[..2] } else { &mut self.state.anchors[2..] };
            places.rotate_right(1);
            places[0] = Some(Anchor { seg, root, distance: distance as u32, address, cover });
        }
        address
    }

    pub(super) fn check_access(&mut self, seg: Seg, offset: Symbol, size: u32, intent: Intent) -> Pointer {
        let (root, distance) = self.root(offset);
        let span = Span { seg, width: offset.width(), root, distance: distance as u32, size };
        if let Some(pointer) = self.state.accesses.checked(span, intent) {
            return pointer;
        }
        if self.plan.reaches_device(self.current.index, seg, offset.width()) && size <= Dword.bytes() {
            let offset = self.unsigned(offset, Dword);
            let linear = codegen::linear_address(self, seg, offset, size, intent);
            let (host, is_device, physical) = self.in_device_or_page(linear, size, intent);
            if intent == Intent::Write {
                codegen::require_unmarked(self, (host, 0), size);
            }
            return Pointer { host, distance: 0, span, device: Some((is_device, physical)) };
        }
        let (host, distance) = codegen::check_access(self, seg, offset, size, intent);
        let pointer = Pointer { host, distance, span, device: None };
        self.state.accesses.note_check(pointer, intent);
        pointer
    }

    /// Gives a host address that can at least be read, whether the access is a device's, and its physical address.
    fn in_device_or_page(&mut self, linear: Symbol, size: u32, intent: Intent) -> (Value, Symbol, Symbol) {
        let (is_elsewhere, physical) = codegen::probe(self, TlbTable::devices(self.plan.mode, intent), linear, size);
        // Whichever path makes the exit, it must suit the other.
        let side_exits = std::mem::take(&mut self.current.side_exits);
        if !self.plan.is_optimised {
            self.store_everything();
        }
        let in_ram = |this: &mut Self| {
            let (is_missing, index) = codegen::probe(this, TlbTable::ram(this.plan.mode, intent), linear, size);
            this.side_exit_if(is_missing, Reason::Missed);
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
}
