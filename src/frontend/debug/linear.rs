//! The guest's memory by linear addresses, as its page tables now map them.

use std::ops::Range;

use jitdos_jit::{Cpu, Engine, Memory, Seg};

use crate::machine::Machine;

/// The video ROM and the system ROM. What lies between them can hold a program's code.
const ROMS: [Range<u32>; 2] = [0xC_0000..0xC_8000, 0xF_0000..0x10_0000];
const FRAME_BUFFER: Range<u32> = Memory::FRAME_BUFFER..Memory::FRAME_BUFFER + Memory::FRAME_BUFFER_SIZE;
/// The end of what a paragraph and an offset can reach.
pub(super) const REAL_MODE_END: u32 = 0x10_FFF0;

/// Where a byte is, unless its page is not present or there is no memory there.
pub(super) fn physical(engine: &Engine, linear: u32) -> Option<u32> {
    let exists = |address: &u32| *address < engine.memory().size().max(REAL_MODE_END) || FRAME_BUFFER.contains(address);
    engine.cpu().translate(engine.memory(), linear).filter(exists)
}

pub(super) fn byte(engine: &Engine, linear: u32) -> Option<u8> {
    physical(engine, linear).map(|address| engine.memory().read_u8(address))
}

pub(super) fn is_rom(physical: u32) -> bool {
    ROMS.iter().any(|rom| rom.contains(&physical))
}

/// Whether the CPU is in jitdos's own code, which tools pass over. The code of `--rom` is the user's.
pub(super) fn is_in_bios(machine: &Machine) -> bool {
    let cpu = machine.engine().cpu();
    let linear = machine.engine().cpu().code_address().linear();
    // A memory manager may page a copy into the ROM's place.
    let address = if has_selectors(cpu) { physical(machine.engine(), linear) } else { Some(linear) };
    !machine.has_rom() && address.is_some_and(is_rom)
}

/// Whether segment registers hold selectors, and not paragraphs.
pub(super) fn has_selectors(cpu: &Cpu) -> bool {
    cpu.is_protected() && !cpu.is_virtual_8086()
}

/// ESP, or SP on a 16-bit stack.
pub(super) fn stack_offset(cpu: &Cpu) -> u32 {
    if cpu.segment(Seg::Ss).is_big() { cpu.esp() } else { cpu.sp().into() }
}
