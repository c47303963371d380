//! Memory as the guest sees it: segment limits, the A20 gate, the device window, ROM and decoded code.

use super::Interpreter;
use crate::{
    Access, Memory, Model, Seg, Width,
    semantics::emit::{Abort, Exception, Flow, Intent},
};

#[derive(Clone, Copy)]
pub(crate) struct Place {
    linear: u32,
    pub width: Width,
    /// How many bytes come before an 8086 wraps to the start of the segment.
    before_wrap: u32,
}

impl Place {
    #[inline(always)]
    fn unwrapped(linear: u32, width: Width) -> Self {
        Self { linear, width, before_wrap: width.bytes() }
    }

    fn byte(self, index: u32) -> u32 {
        self.linear.wrapping_add(index).wrapping_sub(if index < self.before_wrap { 0 } else { 1 << 16 })
    }

    /// Whether the bus can be given the access whole.
    #[inline(always)]
    fn is_device(self, memory: &Memory) -> bool {
        let (window, last) = (memory.window(), self.width.bytes() - 1);
        self.width < Width::Qword
            && self.before_wrap > last
            && window.contains(&self.linear)
            && self.linear + last < window.end
    }
}

/// Reads for compiled code, which has found that the access touches the device window. Nearly all such accesses lie
/// wholly inside it, and skip the careful path.
#[cfg(feature = "native")]
#[inline(always)]
pub(crate) fn read_linear(
    context: &mut crate::context::Context,
    bus: &mut dyn crate::Bus,
    linear: u32,
    width: Width,
) -> u64 {
    let place = Place::unwrapped(linear, width);
    if place.is_device(&context.memory) {
        return bus.read(linear, width).into();
    }
    Interpreter { context, bus: Some(bus) }.fetch_carefully(place)
}

/// Writes for compiled code, likewise.
#[cfg(feature = "native")]
#[inline(always)]
pub(crate) fn write_linear(
    context: &mut crate::context::Context,
    bus: &mut dyn crate::Bus,
    linear: u32,
    width: Width,
    value: u64,
) {
    let place = Place::unwrapped(linear, width);
    if place.is_device(&context.memory) {
        return bus.write(linear, width, value as u32);
    }
    Interpreter { context, bus: Some(bus) }.deposit_carefully(place, value);
}

impl Interpreter<'_, '_> {
    #[inline(always)]
    pub(super) fn find(&mut self, seg: Seg, offset: u32, width: Width, intent: Intent) -> Flow<Place> {
        let context = &mut *self.context;
        let linear = context.cpu.bases[seg as usize].wrapping_add(offset);
        let fits = u64::from(offset) + u64::from(width.bytes()) <= context.segment_size;
        let mut place = Place::unwrapped(linear, width);
        if self.bus.is_none() {
            let is_plain = fits && linear < context.memory.plain_limit;
            let is_free = is_plain && !(intent == Intent::Write && context.memory.is_guarded(linear, width));
            return if is_free { Ok(place) } else { Err(Abort::Declined) };
        }
        if !fits {
            match context.cpu.model {
                Model::I8086 => place.before_wrap = (1 << 16) - offset,
                Model::I386 if seg == Seg::Ss => return Err(Abort::Fault(Exception::Stack)),
                _ => return Err(Abort::Fault(Exception::Protection)),
            }
        }
        Ok(place)
    }

    #[inline(always)]
    pub(super) fn fetch(&mut self, place: Place) -> u64 {
        if self.bus.is_none() {
            self.context.memory.load(place.linear, place.width)
        } else {
            self.fetch_carefully(place)
        }
    }

    #[inline(always)]
    pub(super) fn deposit(&mut self, place: Place, value: u64) {
        if self.bus.is_none() {
            self.context.memory.store(place.linear, place.width, value);
        } else {
            self.deposit_carefully(place, value);
        }
    }

    fn fetch_carefully(&mut self, place: Place) -> u64 {
        self.note(place, false);
        if place.before_wrap == place.width.bytes() && place.linear < self.context.memory.plain_limit {
            return self.context.memory.load(place.linear, place.width);
        }
        if let (true, Some(bus)) = (place.is_device(&self.context.memory), &mut self.bus) {
            return bus.read(place.linear, place.width).into();
        }
        (0..place.width.bytes()).fold(0, |value, index| {
            let address = self.context.memory.physical(place.byte(index));
            let byte = match &mut self.bus {
                Some(bus) if self.context.memory.window().contains(&address) => bus.read(address, Width::Byte) as u8,
                _ => self.context.memory.read_u8(address),
            };
            value | u64::from(byte) << (8 * index)
        })
    }

    fn deposit_carefully(&mut self, place: Place, value: u64) {
        self.note(place, true);
        if let (true, Some(bus)) = (place.is_device(&self.context.memory), &mut self.bus) {
            return bus.write(place.linear, place.width, value as u32);
        }
        for (index, byte) in (0..place.width.bytes()).zip(value.to_le_bytes()) {
            let address = self.context.memory.physical(place.byte(index));
            match &mut self.bus {
                Some(bus) if self.context.memory.window().contains(&address) => {
                    bus.write(address, Width::Byte, byte.into())
                }
                _ => self.context.memory.write_for_guest(address, byte),
            }
        }
    }

    fn note(&mut self, place: Place, write: bool) {
        if let Some(accesses) = &mut self.context.accesses {
            accesses.push(Access {
                linear: self.context.memory.physical(place.linear),
                length: place.width.bytes(),
                write,
            });
        }
    }
}
