//! A program that keeps every sound device and the VGA busy.

fn out(port: u16, bytes: &[u8]) -> Vec<u8> {
    bytes.iter().flat_map(|&byte| [port as u8, (port >> 8) as u8, byte]).collect()
}

fn opl(writes: &[(u8, u8)]) -> Vec<u8> {
    writes.iter().flat_map(|&(register, value)| [out(0x388, &[register]), out(0x389, &[value])]).flatten().collect()
}

/// In mode 13h it writes to ports from a table, again and again, and draws what the timer and the beam show.
pub fn orchestra() -> Vec<u8> {
    #[rustfmt::skip]
    let code = [
        0xB0, 0x13, 0xCD, 0x10,       // mov al, 13h; int 10h
        0x68, 0x00, 0xA0, 0x07,       // push 0A000h; pop es
        0xBE, 0x28, 0x01,             // again: mov si, table
        0xAD, 0x92,                   // next: lodsw; xchg dx, ax
        0x85, 0xD2, 0x74, 0xF7,       // test dx, dx; jz again
        0xAC, 0xEE,                   // lodsb; out dx, al
        0xBA, 0xDA, 0x03, 0xEC,       // mov dx, 3DAh; in al, dx
        0xAA, 0xE4, 0x40, 0xAA,       // stosb; in al, 40h; stosb
        0xD9, 0xEB, 0xDE, 0xC1,       // fldpi; faddp
        0xB9, 0x00, 0x03, 0xE2, 0xFE, // mov cx, 300h; loop $
        0xEB, 0xE5,                   // jmp next
        0x90, 0x90,
    ];
    let table = [
        opl(&[(0x20, 0xE1), (0x23, 0xE2), (0x40, 0x18), (0x60, 0xA4), (0x63, 0xB3), (0x83, 0x45), (0xC0, 0x0A)]),
        opl(&[(0xA0, 0x44), (0xB0, 0x32), (0x71, 0xF6), (0x91, 0x26), (0xB7, 0x0D), (0xBD, 0xE1)]),
        out(0x330, &[0xB0, 93, 80, 0xB0, 1, 90, 0x90, 60, 100, 67, 80]),
        [out(0x43, &[0xB6]), out(0x42, &[0x10, 0x07]), out(0x61, &[3])].concat(),
        // The Sound Blaster plays the first kilobyte of memory.
        [out(0x0A, &[5]), out(0x0C, &[0]), out(0x0B, &[0x59]), out(0x02, &[0, 0]), out(0x03, &[0xFF, 3])].concat(),
        [out(0x0A, &[1]), out(0x22C, &[0x40, 0xA5, 0x14, 0xFF, 1]), out(0x378, &[0x20, 0xC0])].concat(),
        [out(0x3C8, &[1]), out(0x3C9, &[10, 20, 30, 40]), out(0x224, &[0x46]), out(0x225, &[0xF0])].concat(),
        [opl(&[(0xB0, 0x12), (0xBD, 0xE0)]), out(0x330, &[0x80, 60, 0, 67, 0]), out(0x61, &[0]), out(0, &[0])].concat(),
    ];
    [code.to_vec(), table.concat()].concat()
}
