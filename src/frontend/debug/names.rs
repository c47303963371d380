//! What the BIOS's functions and the PC's ports are called, and the registers that each function reads.

use std::ops::RangeInclusive;

use jitdos_jit::Cpu;

/// A vector, the function number in AH (in AX for the mouse), a name, and the arguments' registers.
type Function = (u8, Option<u16>, &'static str, &'static str);

const MOUSE: u8 = 0x33;

const FUNCTIONS: &[Function] = &[
    (0x10, Some(0x00), "set video mode", "AL"),
    (0x10, Some(0x01), "set cursor shape", "CH CL"),
    (0x10, Some(0x02), "set cursor position", "BH DH DL"),
    (0x10, Some(0x03), "get cursor position", "BH"),
    (0x10, Some(0x05), "select page", "AL"),
    (0x10, Some(0x06), "scroll up", "AL BH CX DX"),
    (0x10, Some(0x07), "scroll down", "AL BH CX DX"),
    (0x10, Some(0x08), "read character", "BH"),
    (0x10, Some(0x09), "write character and attribute", "AL BH BL CX"),
    (0x10, Some(0x0A), "write character", "AL BH CX"),
    (0x10, Some(0x0B), "set CGA palette", "BH BL"),
    (0x10, Some(0x0C), "write pixel", "AL CX DX"),
    (0x10, Some(0x0D), "read pixel", "CX DX"),
    (0x10, Some(0x0E), "teletype output", "AL BL"),
    (0x10, Some(0x0F), "get video mode", ""),
    (0x10, Some(0x10), "palette", "AL BX CX DX"),
    (0x10, Some(0x11), "character generator", "AL BX CX DX"),
    (0x10, Some(0x12), "alternate select", "AL BL"),
    (0x10, Some(0x13), "write string", "AL BX CX DX ES BP"),
    (0x10, Some(0x1A), "display combination", "AL"),
    (0x10, Some(0x1B), "get state information", "ES DI"),
    (0x10, Some(0x1C), "save or restore state", "AL CX ES BX"),
    (0x10, Some(0x4F), "VESA", "AL BX CX DX"),
    (0x11, None, "get equipment", ""),
    (0x12, None, "get memory size", ""),
    (0x13, Some(0x00), "reset disk", "DL"),
    (0x13, Some(0x01), "get disk status", "DL"),
    (0x13, Some(0x02), "read sectors", "AL CH CL DH DL ES BX"),
    (0x13, Some(0x03), "write sectors", "AL CH CL DH DL ES BX"),
    (0x13, Some(0x04), "verify sectors", "AL CH CL DH DL"),
    (0x13, Some(0x08), "get drive parameters", "DL"),
    (0x13, Some(0x15), "get disk type", "DL"),
    (0x14, None, "serial port", "AX DX"),
    (0x15, Some(0x24), "A20 gate", "AL"),
    (0x15, Some(0x83), "set event wait", "AL CX DX ES BX"),
    (0x15, Some(0x84), "joystick", "DX"),
    (0x15, Some(0x86), "wait", "CX DX"),
    (0x15, Some(0x87), "move extended memory", "CX ES SI"),
    (0x15, Some(0x88), "get extended memory size", ""),
    (0x15, Some(0xC0), "get configuration", ""),
    (0x16, Some(0x00), "read key", ""),
    (0x16, Some(0x01), "check for key", ""),
    (0x16, Some(0x02), "get shift flags", ""),
    (0x16, Some(0x03), "set repeat rate", "AL BX"),
    (0x16, Some(0x05), "store key", "CX"),
    (0x16, Some(0x10), "read enhanced key", ""),
    (0x16, Some(0x11), "check for enhanced key", ""),
    (0x16, Some(0x12), "get enhanced shift flags", ""),
    (0x17, None, "printer", "AX DX"),
    (0x18, None, "ROM BASIC", ""),
    (0x19, None, "reboot", ""),
    (0x1A, Some(0x00), "get tick count", ""),
    (0x1A, Some(0x01), "set tick count", "CX DX"),
    (0x1A, Some(0x02), "get time", ""),
    (0x1A, Some(0x03), "set time", "CX DX"),
    (0x1A, Some(0x04), "get date", ""),
    (0x1A, Some(0x05), "set date", "CX DX"),
    (0x1A, Some(0x06), "set alarm", "CX DH"),
    (0x1A, Some(0x07), "cancel alarm", ""),
    (MOUSE, Some(0x00), "reset mouse", ""),
    (MOUSE, Some(0x01), "show mouse cursor", ""),
    (MOUSE, Some(0x02), "hide mouse cursor", ""),
    (MOUSE, Some(0x03), "get mouse position and buttons", ""),
    (MOUSE, Some(0x04), "set mouse position", "CX DX"),
    (MOUSE, Some(0x05), "get button presses", "BX"),
    (MOUSE, Some(0x06), "get button releases", "BX"),
    (MOUSE, Some(0x07), "set horizontal range", "CX DX"),
    (MOUSE, Some(0x08), "set vertical range", "CX DX"),
    (MOUSE, Some(0x09), "set graphics cursor", "BX CX ES DX"),
    (MOUSE, Some(0x0A), "set text cursor", "BX CX DX"),
    (MOUSE, Some(0x0B), "get mouse motion", ""),
    (MOUSE, Some(0x0C), "set mouse handler", "CX ES DX"),
    (MOUSE, Some(0x0F), "set mickeys per pixel", "CX DX"),
];

const PORTS: &[(RangeInclusive<u16>, &str)] = &[
    (0x00..=0x0F, "DMA"),
    (0x20..=0x21, "interrupt controller"),
    (0x40..=0x43, "timer"),
    (0x60..=0x60, "keyboard"),
    (0x61..=0x61, "speaker"),
    (0x64..=0x64, "keyboard"),
    (0x70..=0x71, "real-time clock"),
    (0x80..=0x80, "delay"),
    (0x81..=0x8F, "DMA"),
    (0x92..=0x92, "A20 gate"),
    (0xA0..=0xA1, "interrupt controller"),
    (0xC0..=0xDF, "DMA"),
    (0xE9..=0xE9, "debug console"),
    (0xF0..=0xF0, "x87"),
    (0xF4..=0xF4, "debug exit"),
    (0x170..=0x177, "IDE"),
    (0x1CE..=0x1CF, "Bochs display"),
    (0x1F0..=0x1F7, "IDE"),
    (0x201..=0x201, "joystick"),
    (0x220..=0x22F, "Sound Blaster"),
    (0x330..=0x331, "MIDI"),
    (0x378..=0x37A, "parallel port (Covox)"),
    (0x388..=0x38B, "AdLib"),
    (0x3C6..=0x3C9, "VGA palette"),
    (0x3DA..=0x3DA, "VGA retrace"),
    (0x3B0..=0x3DF, "VGA registers"),
    (0x376..=0x376, "IDE"),
    (0x3F6..=0x3F6, "IDE"),
    (0x3F0..=0x3F7, "floppy"),
    (0x3F8..=0x3FF, "COM1"),
    (0x4D0..=0x4D1, "interrupt controller"),
    (0x600..=0x60B, "ACPI"),
    (0xCF8..=0xCFF, "PCI"),
];

/// Whether programs call this vector, as opposed to the hardware or the ROM itself.
pub(super) fn is_callable(vector: u8) -> bool {
    matches!(vector, 0x10..=0x1A | 0x20..=0x2F | MOUSE | 0x67)
}

/// The number that picks a function of this vector, if it has several.
pub(super) fn function_number(vector: u8, cpu: &Cpu) -> Option<u16> {
    match vector {
        MOUSE => Some(cpu.ax()),
        0x10 | 0x13 | 0x15 | 0x16 | 0x1A | 0x21 | 0x2F | 0x67 => Some(cpu.ah().into()),
        _ => None,
    }
}

/// Such as `INT 10h/0Eh`.
pub(super) fn title(vector: u8, function: Option<u16>) -> String {
    function.map_or_else(|| format!("INT {vector:02X}h"), |function| format!("INT {vector:02X}h/{function:02X}h"))
}

/// The name of the BIOS function that `cpu` is calling, and its arguments.
pub(super) fn bios_call(vector: u8, cpu: &Cpu) -> Option<(&'static str, String)> {
    let wanted = (vector, function_number(vector, cpu));
    let &(_, _, name, registers) = FUNCTIONS.iter().find(|&&(vector, function, ..)| (vector, function) == wanted)?;
    Some((name, registers.split_whitespace().map(|name| argument(name, cpu)).collect::<Vec<_>>().join(" ")))
}

pub(super) fn argument(name: &str, cpu: &Cpu) -> String {
    let word = match name.as_bytes() {
        b"ES" => cpu.es(),
        b"BP" => cpu.bp(),
        b"SI" => cpu.si(),
        b"DI" => cpu.di(),
        [b'A', ..] => cpu.ax(),
        [b'B', ..] => cpu.bx(),
        [b'C', ..] => cpu.cx(),
        _ => cpu.dx(),
    };
    match name.as_bytes() {
        [_, b'H'] => format!("{name}={:02X}", word >> 8),
        [_, b'L'] => format!("{name}={:02X}", word & 0xFF),
        _ => format!("{name}={word:04X}"),
    }
}

/// The device behind a port.
pub(super) fn port(number: u16) -> &'static str {
    PORTS.iter().find(|(ports, _)| ports.contains(&number)).map_or("no device", |&(_, name)| name)
}
