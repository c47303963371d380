//! The ROM's layout: a stub behind each vector, and room for the code and tables of each group of services.
//!
//! The three bytes of a [`trap`] call the Rust service with that number. Numbers below 80h are those of the vectors.
//!
//! | Owner | Further service numbers | Room |
//! |---|---|---|
//! | the steps that a monitor sees | 7Fh | F000:1500-154F |
//! | video | 80h-8Fh | C000:0000-7FFF, and the font at F000:FA6E |
//! | mouse | 90h-9Fh | F000:2000-2FFF |
//! | DOS | A0h-EFh | F000:4000-CFFF |
//! | the rest of the BIOS | F0h-FFh | F000:1000-1FFF, F000:D000-FFFF |

use std::ops::Range;

use jitdos_jit::{Memory, SegOff};

pub(crate) const SEGMENT: u16 = 0xF000;
/// The linear addresses at which a trap calls a service. Elsewhere its bytes are an invalid opcode.
pub(crate) const SERVICE_AREA: Range<u32> = 0xC_0000..0x10_0000;
pub(crate) const TRAP_LENGTH: u16 = 3;
pub(crate) const IRET: u8 = 0xCF;
pub(crate) const RETF: u8 = 0xCB;
const JMP_NEAR: u8 = 0xE9;

/// The service at the address where the CPU starts.
pub(crate) const RESET: u8 = 0xF0;

// These three are where IBM put them.
const DUMMY_HANDLER: SegOff = at(0xFF53);
pub(crate) const RESET_ENTRY: SegOff = at(0xFFF0);
/// The BIOS's date, and the model byte of an AT.
const SIGNATURE: SegOff = at(0xFFF5);
pub(super) const FAR_RETURN: SegOff = at(0xFF52);
/// Where IBM's handlers of these vectors begin. Programs call them there, to get past whatever has hooked the vector.
/// INT 08h and 09h have their whole handlers at theirs, and the self-test's entry resets the PC.
#[rustfmt::skip]
const FIXED_ENTRIES: [(u8, u16); 15] = [
    (RESET, 0xE05B), (0x02, 0xE2C3), (0x13, 0xE3FE), (0x19, 0xE6F2), (0x14, 0xE739), (0x16, 0xE82E), (0x13, 0xEC59),
    (0x0E, 0xEF57), (0x17, 0xEFD2), (0x10, 0xF065), (0x12, 0xF841), (0x11, 0xF84D), (0x15, 0xF859), (0x1A, 0xFE6E),
    (0x05, 0xFF54),
];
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

/// Writes the stubs and what identifies the machine, and points every vector at something.
pub(super) fn install(memory: &mut Memory) {
    for number in 0..=u8::MAX {
        let [escape, opcode, _] = trap(number);
        memory.load_rom(stub(number).linear(), &[escape, opcode, number, IRET]);
    }
    for (number, offset) in FIXED_ENTRIES {
        let [low, high] = stub(number).offset.wrapping_sub(offset + 3).to_le_bytes();
        memory.load_rom(at(offset).linear(), &[JMP_NEAR, low, high]);
    }
    memory.load_rom(FAR_RETURN.linear(), &[RETF, IRET]);
    memory.load_rom(RESET_ENTRY.linear(), &trap(RESET));
    memory.load_rom(SIGNATURE.linear(), b"01/01/92\0\xFC\x55");
    for number in 0..=u8::MAX {
        let handler = match number {
            0x00 | 0x05..=0x1A | 0x20..=0x2F | 0x33 | 0x67 | 0x70..=0x77 => stub(number),
            // Programs look for a zero among the vectors that are set aside for them.
            0x60..=0x66 | 0x80..=0xBF | 0xF1..=0xFF => SegOff::new(0, 0),
            _ => DUMMY_HANDLER,
        };
        set_vector(memory, number, handler);
    }
}

/// The byte that makes a table's sum zero.
pub(super) fn checksum(table: &[u8]) -> u8 {
    table.iter().fold(0, |sum, byte| sum.wrapping_sub(*byte))
}

/// Puts `code` into the ROM at `place`, and points a vector at it.
pub(super) fn place_handler(memory: &mut Memory, number: u8, place: SegOff, code: &[&[u8]]) {
    memory.load_rom(place.linear(), &code.concat());
    set_vector(memory, number, place);
}

pub(crate) fn vector(memory: &Memory, number: u8) -> SegOff {
    let entry = u32::from(number) * 4;
    SegOff { segment: memory.read_u16(entry + 2), offset: memory.read_u16(entry) }
}

pub(crate) fn set_vector(memory: &mut Memory, number: u8, handler: SegOff) {
    memory.write_u32(u32::from(number) * 4, u32::from(handler.segment) << 16 | u32::from(handler.offset));
}
