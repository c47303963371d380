//! Memory as trees: what the shared logic asks of this back end.

use super::{
    host::convention::{ANCHOR, RAM, RUNTIME, biased},
    record::{Anchor, Recorder},
    tree::{Address, Kind, Term},
};
use crate::{
    Reg, Seg,
    Width::{self, Byte, Dword},
    codegen::{Cover, Generator, Plan},
    context::Window,
    cpu::Intent,
    runtime::{HIGHEST_CONSTANT, Reason, segment_at},
    value::{Alu, Binary, Value},
};

fn in_runtime(offset: usize) -> Address {
    Address { base: RUNTIME, index: None, shift: 0, offset: biased(offset) }
}

/// A register that is so near an offset in a window is itself an index, with no sum that could wrap.
fn is_near(distance: i32) -> bool {
    distance.unsigned_abs() <= Window::SLACK
}

impl Recorder<'_, '_> {
    /// The place that is `distance` beyond the register which has this anchor.
    fn anchored(&mut self, register: usize, anchor: Anchor, distance: i32) -> Address {
        let (index, offset) = match anchor.bias {
            Some(bias) => (self.registers[register], bias + distance),
            None => (self.pinned(ANCHOR, Dword).id(), distance.wrapping_sub(anchor.distance) - anchor.cover.start),
        };
        Address { base: RAM, index, shift: 0, offset }
    }
}

impl<'a> Generator<'a> for Recorder<'a, '_> {
    type Address = Address;

    fn plan(&self) -> &'a Plan {
        self.plan
    }

    fn index(&self) -> usize {
        self.index
    }

    fn load_field(&mut self, offset: usize, width: Width) -> Term {
        self.add_node(width, Kind::Load(in_runtime(offset)))
    }

    fn store_field(&mut self, offset: usize, value: Term) {
        self.add_node(value.width(), Kind::Store(in_runtime(offset), value));
    }

    fn load_element(&mut self, offset: usize, index: Term, shift: u8, width: Width) -> Term {
        let constant = (index.known().unwrap_or(0) as usize) << shift;
        self.add_node(width, Kind::Load(Address { index: index.id(), shift, ..in_runtime(offset + constant) }))
    }

    fn address(&mut self, index: Term, displacement: i32) -> Address {
        let (index, offset) = match self.bare(index) {
            Term::Known(index) if index.bits < HIGHEST_CONSTANT.into() => (None, displacement + index.bits as i32),
            // A larger constant would not fit in a displacement.
            index @ Term::Known(_) => (self.add_node(Dword, Kind::Binary(Binary::Or, index, index)).id(), displacement),
            index => (index.id(), displacement),
        };
        Address { base: RAM, index, shift: 0, offset }
    }

    fn segment_address(&mut self, seg: Seg, offset: Term) -> Address {
        let base = self.load_base(seg);
        if let Some(offset) = offset.known() {
            return self.address(base, offset as i32);
        }
        let index = self.add(offset, base);
        self.address(index, 0)
    }

    fn load_storage(&mut self, address: Address, distance: i32, width: Width) -> Term {
        self.add_node(width, Kind::Load(Address { offset: address.offset + distance, ..address }))
    }

    fn exit_if(&mut self, test: Term, reason: Reason) {
        if test.known() != Some(0) {
            self.tree.may_leave = true;
            self.add_node(Byte, Kind::ExitIf(test, reason));
        }
    }

    fn load_base(&mut self, seg: Seg) -> Term {
        self.load_field(segment_at!(seg, segment.base), Dword)
    }

    fn note_segment_load(&mut self, seg: Seg, _: Term) {
        self.anchors = self.anchors.map(|anchor| anchor.filter(|anchor| anchor.seg != seg));
    }

    fn note_reliance(&mut self, seg: Seg) {
        self.relied_on |= 1 << seg as u8;
    }

    /// That is known only once all of the region has been recorded.
    fn may_rely_on(&self, _: Seg) -> bool {
        true
    }

    fn displace(&mut self, offset: Term, distance: i32) -> Term {
        let sum = if distance == 0 { offset } else { self.add(offset, i64::from(distance)) };
        self.bare(sum)
    }

    fn distance_from(&mut self, register: Reg, offset: Term) -> Option<i32> {
        self.pointer_of(offset).filter(|&(number, _)| number == register as usize).map(|(_, distance)| distance)
    }

    fn find_anchor(&mut self, seg: Seg, offset: Term, size: u32, intent: Intent) -> Option<(Address, bool)> {
        let (register, distance) = self.pointer_of(offset)?;
        let anchor = self.anchors[register].filter(|anchor| anchor.seg == seg)?;
        let is_reachable = anchor.bias.is_none() || is_near(anchor.distance) && is_near(distance);
        let serves = is_reachable && anchor.cover.holds(distance.wrapping_sub(anchor.distance), size, intent);
        serves.then(|| (self.anchored(register, anchor, distance), anchor.cover.is_clean))
    }

    fn anchor_in_window(&mut self, seg: Seg, offset: Term, window: Window, inside: Term, cover: Cover) -> Address {
        let pointer =
            self.pointer_of(offset).filter(|&(_, distance)| is_near(distance) && window.lowest < HIGHEST_CONSTANT);
        let Some((register, distance)) = pointer else { return self.address(inside, window.start as i32) };
        let anchor = Anchor { seg, distance, cover, bias: Some(window.start as i32 - window.lowest as i32) };
        self.anchors[register] = Some(anchor);
        self.anchored(register, anchor, distance)
    }

    fn can_anchor_in_page(&self) -> bool {
        self.page_anchor_until.is_none()
    }

    fn anchor_in_page(&mut self, offset: Term, index: Term, cover: Cover, last: usize) -> Address {
        let Some((register, distance)) = self.pointer_of(offset) else { return self.address(index, -cover.start) };
        self.add_node(Dword, Kind::Assign(ANCHOR, index));
        self.page_anchor_until = Some(last);
        self.tree.keeps_anchor = true;
        let anchor = Anchor { seg: Seg::Ss, distance, cover, bias: None };
        self.anchors[register] = Some(anchor);
        self.anchored(register, anchor, distance)
    }
}
