//! The ROM's layout: a stub behind each vector, and room for the code and tables of each group of services.
//!
//! The three bytes of a [`trap`] call the Rust service with that number. Numbers below 80h are those of the vectors.
//!
//! | Owner | Further service numbers | Room |
//! |---|---|---|
//! | video | 80h-8Fh | C000:0000-7FFF, and the font at F000:FA6E |
//! | mouse | 90h-9Fh | F000:2000-2FFF |
//! | DOS | A0h-DFh | F000:4000-7FFF |
//! | the rest of the BIOS | E0h-FFh | F000:1000-1FFF, F000:E000-FFFF |

use std::ops::Range;

use jitdos_jit::{Memory, SegOff};

pub(crate) const SEGMENT: u16 = 0xF000;
/// The linear addresses at which a trap calls a service. Elsewhere its bytes are an invalid opcode.
pub(crate) const SERVICE_AREA: Range<u32> = 0xC_0000..0x10_0000;
pub(crate) const TRAP_LENGTH: u16 = 3;
pub(crate) const IRET: u8 = 0xCF;

const STUBS: u16 = 0x1000;
const STUB_LENGTH: u16 = 4;

/// The instruction that calls service `number`.
pub(crate) const fn trap(number: u8) -> [u8; 3] {
    [0xFE, 0x38, number]
}

/// An address in the system ROM.
pub(crate) const fn at(offset: u16) -> SegOff {
    SegOff { segment: SEGMENT, offset }
}

/// The address of a ready-made `trap(number)`, followed by an IRET.
pub(crate) const fn stub(number: u8) -> SegOff {
    at(STUBS + number as u16 * STUB_LENGTH)
}

pub(crate) fn vector(memory: &Memory, number: u8) -> SegOff {
    let entry = u32::from(number) * 4;
    SegOff { segment: memory.read_u16(entry + 2), offset: memory.read_u16(entry) }
}

pub(crate) fn set_vector(memory: &mut Memory, number: u8, handler: SegOff) {
    memory.write_u32(u32::from(number) * 4, u32::from(handler.segment) << 16 | u32::from(handler.offset));
}
