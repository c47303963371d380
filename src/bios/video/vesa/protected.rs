//! The protected-mode interface (function 4F0Ah): 32-bit code that a program copies or calls where it lies.
//!
//! It uses nothing but ports, so it runs at any address and in any ring.

use jitdos_jit::{Memory, SegOff};

use super::failure::Failure;
use crate::bios::video::buffer::{in_rom, words};
use crate::devices::vga::dispi;
use crate::service::Call;

const TABLE: SegOff = in_rom(0x7C00);
/// The ports that the code uses, and no memory. Each list ends with FFFFh.
const NEEDS: [u16; 9] = [dispi::INDEX, dispi::DATA, dispi::DATA + 1, 0x3C8, 0x3C9, 0x3DA, 0xFFFF, 0xFFFF, 0xFFFF];
const SAVE: &[u8] = &[0x60]; // pushad
const RESTORE_AND_RETURN: &[u8] = &[0x61, 0xC3]; // popad; ret

/// If BL says so, waits for the next vertical retrace. It changes AL and DX.
#[rustfmt::skip]
const AWAIT_RETRACE: &[u8] = &[
    0x84, 0xDB, 0x79, 0x0E,       // test bl, bl; jns done
    0x66, 0xBA, 0xDA, 0x03,       // mov dx, 3DAh
    0xEC, 0xA8, 0x08, 0x75, 0xFB, // in al, dx; test al, 8; jnz back
    0xEC, 0xA8, 0x08, 0x74, 0xFB, // in al, dx; test al, 8; jz back
];

/// Sends CX colours from ES:EDI, each blue, green, red and a spare byte, to the DAC from entry SI on.
#[rustfmt::skip]
const SEND_COLOURS: &[u8] = &[
    0x0F, 0xB7, 0xC9, 0xE3, 0x1B, // movzx ecx, cx; jecxz done
    0x66, 0xBA, 0xC8, 0x03,       // mov dx, 3C8h
    0x89, 0xF0, 0xEE, 0x42,       // mov eax, esi; out dx, al; inc edx
    0x26, 0x8A, 0x47, 0x02, 0xEE, // next: mov al, [es:edi + 2]; out dx, al
    0x26, 0x8A, 0x47, 0x01, 0xEE, // mov al, [es:edi + 1]; out dx, al
    0x26, 0x8A, 0x07, 0xEE,       // mov al, [es:edi]; out dx, al
    0x83, 0xC7, 0x04, 0xE2, 0xED, // add edi, 4; loop next
];
/// `mov esi, edx`, since the ports need DX.
const KEEP_DX: &[u8] = &[0x89, 0xD6];
/// `movzx esi, dl`. Programs leave anything in DH, as they do for function 4F05h.
const KEEP_DL: &[u8] = &[0x0F, 0xB6, 0xF2];
const FROM_CX: u8 = 0xC8;
const FROM_SI: u8 = 0xF0;

/// Writes CX or SI to a register of the display interface.
fn set_register(index: u16, from: u8) -> Vec<u8> {
    let [port_low, port_high] = dispi::INDEX.to_le_bytes();
    let [low, high] = index.to_le_bytes();
    // mov dx, port; mov ax, index; out dx, ax; inc edx; mov eax, from; out dx, ax
    vec![0x66, 0xBA, port_low, port_high, 0x66, 0xB8, low, high, 0x66, 0xEF, 0x42, 0x89, from, 0x66, 0xEF]
}

/// The offsets of the three functions and of the list of ports, and then those.
fn table() -> Vec<u8> {
    let start = [set_register(dispi::START_LOW, FROM_CX), set_register(dispi::START_HIGH, FROM_SI)].concat();
    let parts = [
        [SAVE, KEEP_DL, &set_register(dispi::BANK, FROM_SI), RESTORE_AND_RETURN].concat(),
        [SAVE, KEEP_DX, AWAIT_RETRACE, &start, RESTORE_AND_RETURN].concat(),
        [SAVE, KEEP_DX, AWAIT_RETRACE, SEND_COLOURS, RESTORE_AND_RETURN].concat(),
        words(NEEDS),
    ];
    let offsets = (0..parts.len()).map(|part| (2 * parts.len() + parts[..part].concat().len()) as u16);
    [words(offsets), parts.concat()].concat()
}

pub(super) fn install(memory: &mut Memory) {
    memory.load_rom(TABLE.linear(), &table());
}

pub(super) fn interface(call: &mut Call) -> Result<(), Failure> {
    if call.cpu.bl() != 0 {
        return Err(Failure::Refused);
    }
    call.cpu.set_es(TABLE.segment);
    call.cpu.set_di(TABLE.offset);
    call.cpu.set_cx(table().len() as u16);
    Ok(())
}
