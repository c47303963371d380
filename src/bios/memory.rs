//! INT 15h's services for the memory above 1 MiB: its size, its map, copying, and going into protected mode.
//!
//! Once the built-in DOS's XMS driver or DPMI host has it all, as HIMEM.SYS does, only the map shows it.

use jitdos_jit::{Memory, Model, Reg, SegOff};

use super::rom;
use crate::service::{Call, Outcome};

pub(super) const NO_SUCH_FUNCTION: u8 = 0x86;

const MIB: u32 = 1 << 20;
/// The most that function 88h reports, in KiB. Old systems overflow beyond it.
const MAX_OLD_SIZE: u32 = 63 << 10;
/// What 24 address lines reach.
const MAX_ON_A_286: u32 = 15 << 10;
const MAP_SIGNATURE: u32 = u32::from_be_bytes(*b"SMAP");
const MAP_ENTRY_LENGTH: u32 = 20;
const USABLE: u32 = 1;
const RESERVED: u32 = 2;

/// Where the source's and the destination's descriptors are in the table of function 87h.
const DESCRIPTORS: [u32; 2] = [0x10, 0x18];
/// Where the BIOS's own code descriptor is in the table of function 89h, and what it is.
const BIOS_DESCRIPTOR: (u32, [u8; 8]) = (0x38, [0xFF, 0xFF, 0, 0, 0x0F, 0x9B, 0, 0]);
const SWITCH: SegOff = rom::at(0xD880);
#[rustfmt::skip]
const SWITCH_CODE: [u8; 47] = [
    0xFA,                         // cli
    0x26, 0x0F, 0x01, 0x54, 0x08, // lgdt [es:si+8]
    0x26, 0x0F, 0x01, 0x5C, 0x10, // lidt [es:si+10h]
    0x0F, 0x01, 0xE0,             // smsw ax
    0x0C, 0x01,                   // or al, 1
    0x0F, 0x01, 0xF0,             // lmsw ax
    0xEA, 0x98, 0xD8, 0x38, 0x00, // jmp 38h:next
    0xB8, 0x18, 0x00, 0x8E, 0xD8, // mov ax, 18h; mov ds, ax
    0xB0, 0x20, 0x8E, 0xC0,       // mov al, 20h; mov es, ax
    0xB0, 0x28, 0x8E, 0xD0,       // mov al, 28h; mov ss, ax
    0x58,                         // pop ax          ; the caller's IP
    0x83, 0xC4, 0x04,             // add sp, 4
    0x6A, 0x30,                   // push 30h
    0x50,                         // push ax
    0x31, 0xC0,                   // xor ax, ax
    0xCB,                         // retf
];

/// An AT leaves protected mode at the end of function 87h by a reset with the shutdown code 09h, and comes here.
/// OS/2 1.x borrows that way out.
pub(super) const END_OF_MOVE: SegOff = rom::at(0xD7E0);
#[rustfmt::skip]
const END_OF_MOVE_CODE: [u8; 16] = [
    0x1F, 0x07,       // pop ds; pop es
    0x89, 0xE5,       // mov bp, sp
    0xE4, 0x80,       // in al, 80h      ; the status
    0x88, 0x46, 0x0F, // mov [bp+15], al ; for AH
    0xF6, 0xD8,       // neg al          ; and for ZF and CF
    0x61,             // popa
    0xFB,             // sti
    0xCA, 0x02, 0x00, // retf 2
];

pub(super) fn install(memory: &mut Memory) {
    memory.load_rom(END_OF_MOVE.linear(), &END_OF_MOVE_CODE);
    memory.load_rom(SWITCH.linear(), &SWITCH_CODE);
}

fn extended_size(is_memory_free: bool, memory: &Memory) -> u32 {
    if is_memory_free { memory.size() - MIB } else { 0 }
}

/// Function 88h.
pub(super) fn old_size(is_memory_free: bool, call: &mut Call) -> Result<(), u8> {
    let most = if call.cpu.model() <= Model::I286 { MAX_ON_A_286 } else { MAX_OLD_SIZE };
    call.cpu.set_ax((extended_size(is_memory_free, call.memory) >> 10).min(most) as u16);
    Ok(())
}

/// Function 8Ah.
pub(super) fn big_size(is_memory_free: bool, call: &mut Call) -> Result<(), u8> {
    let kib = extended_size(is_memory_free, call.memory) >> 10;
    call.cpu.set_ax(kib as u16);
    call.cpu.set_dx((kib >> 16) as u16);
    Ok(())
}

/// Function E801h: the KiB below 16 MiB, and the blocks of 64 KiB above.
pub(super) fn two_sizes(is_memory_free: bool, call: &mut Call) -> Result<(), u8> {
    let size = extended_size(is_memory_free, call.memory);
    let below = (size.min(15 * MIB) >> 10) as u16;
    let above = (size.saturating_sub(15 * MIB) >> 16) as u16;
    call.cpu.set_ax(below);
    call.cpu.set_cx(below);
    call.cpu.set_bx(above);
    call.cpu.set_dx(above);
    Ok(())
}

/// The map: each range's start, length and type.
pub(crate) fn ranges(memory: &Memory) -> [(u32, u32, u32); 3] {
    [(0, 0xA_0000, USABLE), (0xF_0000, 0x1_0000, RESERVED), (MIB, extended_size(true, memory), USABLE)]
}

/// Function E820h: one range of the map.
pub(super) fn map(call: &mut Call) -> Result<(), u8> {
    let ranges = ranges(call.memory);
    let index = call.cpu.reg(Reg::Bx) as usize;
    let is_asked_well = call.cpu.reg(Reg::Dx) == MAP_SIGNATURE && u32::from(call.cpu.cx()) >= MAP_ENTRY_LENGTH;
    let &(start, length, kind) = ranges.get(index).filter(|_| is_asked_well).ok_or(NO_SUCH_FUNCTION)?;
    let entry = [start, 0, length, 0, kind].map(u32::to_le_bytes).concat();
    call.store(SegOff::new(call.cpu.es(), call.cpu.di()).linear(), &entry);
    call.cpu.set_reg(Reg::Ax, MAP_SIGNATURE);
    call.cpu.set_reg(Reg::Bx, ((index + 1) % ranges.len()) as u32);
    call.cpu.set_reg(Reg::Cx, MAP_ENTRY_LENGTH);
    Ok(())
}

/// Function 87h.
pub(super) fn move_block(call: &mut Call) -> Result<(), u8> {
    let table = SegOff::new(call.cpu.es(), call.cpu.si()).linear();
    let [from, to] = DESCRIPTORS.map(|offset| {
        let mut descriptor = [0; 8];
        call.load(table + offset, &mut descriptor);
        u32::from_le_bytes([descriptor[2], descriptor[3], descriptor[4], descriptor[7]])
    });
    let length = usize::from(call.cpu.cx()) * 2;
    call.memory.ungated(|memory| memory.unpaged(|memory| memory.copy(from, to, length)));
    call.set_zero(true);
    call.cpu.set_ah(0);
    Ok(())
}

/// Function 89h: moves the IRQs to the vectors in BH and BL, all masked, and returns in protected mode.
pub(super) fn enter_protected_mode(call: &mut Call) -> Outcome {
    let (offset, descriptor) = BIOS_DESCRIPTOR;
    call.store(SegOff::new(call.cpu.es(), call.cpu.si()).linear() + offset, &descriptor);
    call.devices.pic.move_vectors(call.cpu.bh(), call.cpu.bl());
    call.memory.set_a20(true);
    call.cpu.jump(SWITCH);
    Outcome::Done
}
