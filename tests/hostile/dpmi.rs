//! The trial of the DPMI host: a client that calls any function, and jumps to any of the host's stubs.

use jitdos::Program;
use jitdos::jit::Reg::{Ax, Bx, Cx, Di, Dx, Si};

use crate::pair::compare;

/// `jmp $`
const SPIN: [u8; 2] = [0xEB, 0xFE];
const CODE: u16 = 0x0200;
const GROUPS: [u8; 16] = [0, 0, 0, 0, 1, 1, 2, 2, 3, 4, 5, 5, 5, 8, 0x0B, 0x0E];
/// How many subfunctions each group has.
const SIZES: [u8; 15] = [16, 3, 20, 7, 2, 12, 1, 1, 2, 1, 1, 4, 1, 1, 2];

/// Small numbers are handles, and those that end in 7 or 15 are selectors.
fn value(byte: u8) -> u32 {
    match byte >> 6 {
        0 => u32::from(byte & 7),
        1 => 0x87 + 8 * u32::from(byte & 15),
        2 => 1 << (byte & 31),
        _ => u32::MAX >> (byte & 31),
    }
}

/// The hardware and the client's width, then 8 bytes for each call.
pub fn calls(bytes: &[u8]) {
    let [hardware, width, calls @ ..] = bytes else { return };
    // Finds the host, and calls its entry. A CPU that has none goes no further.
    #[rustfmt::skip]
    let enter = [
        0xB8, 0x87, 0x16, 0xCD, 0x2F, 0x85, 0xC0, 0x75, 0xFE,
        0x06, 0x57, 0x89, 0xE5, 0xB0, width & 1, 0xFF, 0x5E, 0x00, 0xEB, 0xFE,
    ];
    compare(*hardware, |pc| {
        pc.machine.load(&Program::from_bytes(enter.to_vec()).unwrap()).unwrap();
        pc.run_ms(1);
        let client = pc.machine.engine().cpu().clone();
        for &[kind, function, b, c, d, si, di, al] in calls.as_chunks().0.iter().filter(|_| client.is_protected()) {
            let group = GROUPS[usize::from(kind & 15)];
            let (code, ax) = match kind >> 4 {
                // Rows of stubs are 1 KiB apart, and their selector is 2Bh.
                0 if function < 64 => (vec![0x9A, al & 0x0C, function & 0x3C, 0x2B, 0], [al, 0]),
                1..=3 => (vec![0xCD, 0x21], [al & 3, function & 0x7F]),
                4 => (vec![0xCD, 0x33], [function & 0x1F, 0]),
                _ => (vec![0xCD, 0x31], [function % SIZES[usize::from(group)], group]),
            };
            let (cpu, memory) = pc.machine.engine_mut().parts();
            *cpu = client.clone();
            cpu.set_ip(CODE);
            memory.write(cpu.code_address().linear(), &[&code[..], &SPIN].concat());
            cpu.set_reg(Ax, u16::from_le_bytes(ax).into());
            [(Bx, b), (Cx, c), (Dx, d), (Si, si), (Di, di)]
                .into_iter()
                .for_each(|(reg, byte)| cpu.set_reg(reg, value(byte)));
            if !pc.run_ms(1) {
                break;
            }
        }
    });
}
