//! The functions that save, restore and change several slots at once, and those that then jump or call.

use jitdos_jit::{Cpu, Memory, SegOff};

use super::pages::{HANDLES, Map, PAGES, Pages, SLOTS, UNMAPPED, slot_segment};
use super::{Error, read_words, write_words};
use crate::dos::guest::{Pointers, Structures};
use crate::dos::layout::EMS_RETURN;

pub(super) const MAP_SIZE: u8 = size_of::<Map>() as u8;
/// What function 56h leaves on the stack: INT's frame, the changes to make afterwards, and a far return.
pub(super) const CALL_STACK_SIZE: u16 = 6 + MAP_SIZE as u16 + 4;
/// In a partial map: a slot, its handle and its page.
const PARTIAL_ENTRY_SIZE: u8 = 6;
/// In a list of changes: the slot stays as it is. No handle has this number.
const UNCHANGED: [u16; 2] = [0xFFFF; 2];
const INTERRUPT_FLAG: u32 = 0x0200;

/// Function 4F02h. A partial map is a count, and that many entries.
pub(super) fn partial_map_size(slots: u16) -> Result<u8, Error> {
    if usize::from(slots) > SLOTS { Err(Error::BadSlot) } else { Ok(2 + slots as u8 * PARTIAL_ENTRY_SIZE) }
}

fn slot_at(segment: u16) -> Result<usize, Error> {
    (0..SLOTS).find(|&slot| slot_segment(slot) == segment).ok_or(Error::BadSlot)
}

/// A mapping that the driver could have written.
fn checked(mapping @ [handle, page]: [u16; 2]) -> Result<[u16; 2], Error> {
    if handle < HANDLES && (page < PAGES || page == UNMAPPED) { Ok(mapping) } else { Err(Error::CorruptMap) }
}

fn read_map(source: u32, memory: &Memory) -> Result<Map, Error> {
    let map: Map = std::array::from_fn(|slot| read_words(memory, source + 4 * slot as u32));
    map.into_iter().try_for_each(|mapping| checked(mapping).map(drop)).map(|()| map)
}

impl Pages {
    /// Function 47h.
    pub(super) fn save_map(&mut self, number: u16) -> Result<(), Error> {
        let map = self.map();
        let handle = self.handle(number)?;
        if handle.saved.is_some() {
            return Err(Error::AlreadySaved);
        }
        handle.saved = Some(map);
        Ok(())
    }

    /// Function 48h.
    pub(super) fn restore_map(&mut self, number: u16, memory: &mut Memory) -> Result<(), Error> {
        let map = self.handle(number)?.saved.take().ok_or(Error::NotSaved)?;
        self.remap(map, memory);
        Ok(())
    }

    pub(super) fn get_map(&self, target: u32, memory: &mut Memory) {
        write_words(memory, target, self.map().into_iter().flatten());
    }

    pub(super) fn set_map(&mut self, source: u32, memory: &mut Memory) -> Result<(), Error> {
        read_map(source, memory).map(|map| self.remap(map, memory))
    }

    pub(super) fn exchange_map(&mut self, source: u32, target: u32, memory: &mut Memory) -> Result<(), Error> {
        let wanted = read_map(source, memory);
        self.get_map(target, memory);
        wanted.map(|map| self.remap(map, memory))
    }

    /// Function 4F00h. At `source` are a count and that many segments.
    pub(super) fn get_partial_map(&self, source: u32, target: u32, memory: &mut Memory) -> Result<(), Error> {
        let [count, segments @ ..] = read_words::<{ 1 + SLOTS }>(memory, source);
        let mut words = vec![count];
        for &segment in segments.get(..count.into()).ok_or(Error::CorruptMap)? {
            words.push(segment);
            words.extend(self.map()[slot_at(segment)?]);
        }
        write_words(memory, target, words);
        Ok(())
    }

    /// Function 4F01h.
    pub(super) fn set_partial_map(&mut self, source: u32, memory: &mut Memory) -> Result<(), Error> {
        let [count, entries @ ..] = read_words::<{ 1 + 3 * SLOTS }>(memory, source);
        let mut map = self.map();
        for &[segment, handle, page] in entries.as_chunks().0.get(..count.into()).ok_or(Error::CorruptMap)? {
            map[slot_at(segment).map_err(|_| Error::CorruptMap)?] = checked([handle, page])?;
        }
        self.remap(map, memory);
        Ok(())
    }

    /// What an array of pages and places asks for. AL says whether places are segments, and DX is the handle.
    fn read_changes(&mut self, array: SegOff, count: u16, cpu: &Cpu, memory: &Memory) -> Result<Map, Error> {
        self.handle(cpu.dx())?;
        if usize::from(count) > SLOTS {
            return Err(Error::BadSlot);
        }
        let mut changes = [UNCHANGED; SLOTS];
        for index in 0..count {
            let [page, place] = read_words(memory, array.plus(4 * index).linear());
            let slot = if cpu.al() == 0 { place.into() } else { slot_at(place)? };
            *changes.get_mut(slot).ok_or(Error::BadSlot)? = self.mapping(cpu.dx(), page)?;
        }
        Ok(changes)
    }

    /// The same, from a byte with the count and a far pointer to the array.
    fn read_listed_changes(&mut self, list: u32, cpu: &Cpu, memory: &Memory) -> Result<Map, Error> {
        self.read_changes(memory.read_far(list + 1), memory.read_u8(list).into(), cpu, memory)
    }

    fn change(&mut self, changes: Map, memory: &mut Memory) {
        let map = self.map();
        self.remap(std::array::from_fn(|slot| if changes[slot] == UNCHANGED { map } else { changes }[slot]), memory);
    }

    /// Function 50h.
    pub(super) fn map_several(&mut self, cpu: &Cpu, memory: &mut Memory) -> Result<(), Error> {
        self.read_changes(cpu.ds_si(), cpu.cx(), cpu, memory).map(|changes| self.change(changes, memory))
    }

    /// Function 55h, whose IRET goes to the target.
    pub(super) fn map_and_jump(&mut self, cpu: &Cpu, memory: &mut Memory) -> Result<(), Error> {
        let request = cpu.ds_si().linear();
        let target = memory.read_far(request);
        let changes = self.read_listed_changes(request + 4, cpu, memory)?;
        self.change(changes, memory);
        memory.write_far(cpu.stack().linear(), target);
        Ok(())
    }

    /// Function 56h. The target runs with the caller's interrupt flag, and returns to [`Self::return_from_call`].
    pub(super) fn map_and_call(&mut self, cpu: &mut Cpu, memory: &mut Memory) -> Result<(), Error> {
        let request = cpu.ds_si().linear();
        let target = memory.read_far(request);
        let before = self.read_listed_changes(request + 4, cpu, memory)?;
        let after = self.read_listed_changes(request + 9, cpu, memory)?;
        self.change(before, memory);
        let flags = u32::from(memory.read_u16(cpu.stack().plus(4).linear()));
        cpu.set_flags(cpu.flags() | flags & INTERRUPT_FLAG);
        for word in after.into_iter().flatten().rev().chain([EMS_RETURN.segment, EMS_RETURN.offset]) {
            cpu.push(memory, word);
        }
        cpu.jump(target);
        Ok(())
    }

    pub(super) fn return_from_call(&mut self, cpu: &mut Cpu, memory: &mut Memory) -> Result<(), Error> {
        let changes = std::array::from_fn(|_| [cpu.pop(memory), cpu.pop(memory)]);
        self.change(changes, memory);
        Ok(())
    }
}
