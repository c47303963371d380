//! What DOS's functions are called, and their arguments.

use jitdos_jit::{Cpu, Memory, SegOff};

use super::names::argument;
use crate::host::CodePage;

/// The most characters of a text that are shown.
const MAX_SHOWN: u16 = 64;

/// The number in AH, a name, and the arguments: registers, or a text that [`shown`] knows.
const FUNCTIONS: &[(u8, &str, &str)] = &[
    (0x00, "exit", ""),
    (0x01, "read character with echo", ""),
    (0x02, "write character", "DL"),
    (0x03, "read AUX", ""),
    (0x04, "write AUX", "DL"),
    (0x05, "write printer", "DL"),
    (0x06, "direct console", "DL"),
    (0x07, "read character directly", ""),
    (0x08, "read character", ""),
    (0x09, "write string", "string"),
    (0x0A, "read line", "DX"),
    (0x0B, "check input", ""),
    (0x0C, "flush and read", "AL"),
    (0x0D, "reset disk", ""),
    (0x0E, "select drive", "DL"),
    (0x0F, "open by FCB", "fcb"),
    (0x10, "close by FCB", "fcb"),
    (0x11, "find first by FCB", "fcb"),
    (0x12, "find next by FCB", "fcb"),
    (0x13, "delete by FCB", "fcb"),
    (0x14, "read record", "fcb"),
    (0x15, "write record", "fcb"),
    (0x16, "create by FCB", "fcb"),
    (0x17, "rename by FCB", "fcb"),
    (0x19, "get drive", ""),
    (0x1A, "set transfer address", "DX"),
    (0x1B, "get drive data", ""),
    (0x1C, "get drive data", "DL"),
    (0x21, "read random record", "fcb"),
    (0x22, "write random record", "fcb"),
    (0x23, "get size by FCB", "fcb"),
    (0x24, "set random record", "fcb"),
    (0x25, "set vector", "AL DX"),
    (0x26, "create PSP", "DX"),
    (0x27, "read records", "fcb CX"),
    (0x28, "write records", "fcb CX"),
    (0x29, "parse file name", "AL source"),
    (0x2A, "get date", ""),
    (0x2B, "set date", "CX DH DL"),
    (0x2C, "get time", ""),
    (0x2D, "set time", "CH CL DH DL"),
    (0x2E, "set verify", "AL"),
    (0x2F, "get transfer address", ""),
    (0x30, "get version", ""),
    (0x31, "stay resident", "AL DX"),
    (0x33, "system values", "AL DL"),
    (0x34, "get InDOS flag", ""),
    (0x35, "get vector", "AL"),
    (0x36, "get free space", "DL"),
    (0x37, "switch character", "AL"),
    (0x38, "country information", "AL"),
    (0x39, "make directory", "path"),
    (0x3A, "remove directory", "path"),
    (0x3B, "change directory", "path"),
    (0x3C, "create file", "path CX"),
    (0x3D, "open file", "path AL"),
    (0x3E, "close file", "BX"),
    (0x3F, "read file", "BX CX"),
    (0x40, "write file", "BX CX data"),
    (0x41, "delete file", "path"),
    (0x42, "seek", "BX AL CX DX"),
    (0x43, "file attributes", "path AL CX"),
    (0x44, "IOCTL", "AL BX"),
    (0x45, "duplicate handle", "BX"),
    (0x46, "redirect handle", "BX CX"),
    (0x47, "get directory", "DL"),
    (0x48, "allocate memory", "BX"),
    (0x49, "free memory", "ES"),
    (0x4A, "resize memory", "ES BX"),
    (0x4B, "execute", "path AL"),
    (0x4C, "exit", "AL"),
    (0x4D, "get return code", ""),
    (0x4E, "find first", "path CX"),
    (0x4F, "find next", ""),
    (0x50, "set PSP", "BX"),
    (0x51, "get PSP", ""),
    (0x52, "get list of lists", ""),
    (0x54, "get verify", ""),
    (0x55, "create child PSP", "DX"),
    (0x56, "rename file", "path target"),
    (0x57, "file time", "BX AL"),
    (0x58, "allocation strategy", "AL BX"),
    (0x59, "get extended error", ""),
    (0x5A, "create temporary file", "path"),
    (0x5B, "create new file", "path CX"),
    (0x5C, "lock file", "BX AL"),
    (0x60, "get true name", "source"),
    (0x62, "get PSP", ""),
    (0x63, "get lead bytes", ""),
    (0x65, "extended country information", "AL"),
    (0x66, "code page", "AL"),
    (0x67, "set handle count", "BX"),
    (0x68, "commit file", "BX"),
    (0x69, "media ID", "AL BL"),
    (0x6C, "extended open", "source BX DX"),
    (0x71, "long file names", "AL"),
];

/// The name of the DOS function that `cpu` is calling, and its arguments.
pub(super) fn dos_call(vector: u8, cpu: &Cpu, memory: &Memory) -> Option<(&'static str, String)> {
    let (name, arguments) = match vector {
        0x20 => ("exit", ""),
        0x21 => {
            FUNCTIONS.iter().find(|function| function.0 == cpu.ah()).map(|&(_, name, arguments)| (name, arguments))?
        }
        0x27 => ("stay resident", "DX"),
        0x28 => ("idle", ""),
        0x29 => ("write character", "AL"),
        0x2F => ("multiplex", "AX"),
        0x67 => ("expanded memory", "AL BX DX"),
        _ => return None,
    };
    Some((name, arguments.split_whitespace().map(|name| shown(name, cpu, memory)).collect::<Vec<_>>().join(" ")))
}

fn shown(name: &str, cpu: &Cpu, memory: &Memory) -> String {
    const NAME_LENGTH: u16 = 11;
    let at_dx = SegOff::new(cpu.ds(), cpu.dx());
    let (start, length, end) = match name {
        "path" => (at_dx, MAX_SHOWN, Some(0)),
        "source" => (SegOff::new(cpu.ds(), cpu.si()), MAX_SHOWN, Some(0)),
        "target" => (SegOff::new(cpu.es(), cpu.di()), MAX_SHOWN, Some(0)),
        "string" => (at_dx, MAX_SHOWN, Some(b'$')),
        "data" => (at_dx, cpu.cx().min(MAX_SHOWN), None),
        // An extended FCB has seven more bytes in front.
        "fcb" => (at_dx.plus(if memory.read_u8(at_dx.linear()) == 0xFF { 8 } else { 1 }), NAME_LENGTH, None),
        register => return argument(register, cpu),
    };
    let bytes =
        (0..length).map(|index| memory.read_u8(start.plus(index).linear())).take_while(|&byte| Some(byte) != end);
    format!("{:?}", bytes.map(|byte| CodePage::default().decode(byte)).collect::<String>())
}
