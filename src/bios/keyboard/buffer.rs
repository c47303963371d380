//! The ring of typed keys in the BIOS data area. A key is its scan code and its character, in one word.

use jitdos_jit::Memory;

use crate::bios::data::{KEY_BUFFER_END, KEY_BUFFER_HEAD, KEY_BUFFER_START, KEY_BUFFER_TAIL, SEGMENT};

const START: u16 = 0x1E;
const END: u16 = 0x3E;

pub(super) fn install(memory: &mut Memory) {
    for pointer in [KEY_BUFFER_HEAD, KEY_BUFFER_TAIL, KEY_BUFFER_START] {
        memory.write_u16(pointer, START);
    }
    memory.write_u16(KEY_BUFFER_END, END);
}

pub(super) fn first(memory: &Memory) -> Option<u16> {
    let head = memory.read_u16(KEY_BUFFER_HEAD);
    (head != memory.read_u16(KEY_BUFFER_TAIL)).then(|| memory.read_u16(SEGMENT + u32::from(head)))
}

pub(super) fn pop(memory: &mut Memory) -> Option<u16> {
    let key = first(memory)?;
    memory.write_u16(KEY_BUFFER_HEAD, after(KEY_BUFFER_HEAD, memory));
    Some(key)
}

/// Returns whether there was room.
pub(super) fn push(key: u16, memory: &mut Memory) -> bool {
    let next = after(KEY_BUFFER_TAIL, memory);
    let has_room = next != memory.read_u16(KEY_BUFFER_HEAD);
    if has_room {
        memory.write_u16(SEGMENT + u32::from(memory.read_u16(KEY_BUFFER_TAIL)), key);
        memory.write_u16(KEY_BUFFER_TAIL, next);
    }
    has_room
}

pub(super) fn clear(memory: &mut Memory) {
    memory.write_u16(KEY_BUFFER_HEAD, memory.read_u16(KEY_BUFFER_TAIL));
}

/// The place that follows the one that `pointer` holds.
fn after(pointer: u32, memory: &Memory) -> u16 {
    let next = memory.read_u16(pointer).wrapping_add(2);
    if next < memory.read_u16(KEY_BUFFER_END) { next } else { memory.read_u16(KEY_BUFFER_START) }
}
