//! Where DOS keeps the code and data that programs can see.
//!
//! Whatever never changes is in ROM, so that the first program fits at the low segment that DOSBox gives it, and so
//! that a tiny program which scribbles over low memory can still exit.

use jitdos_jit::{Memory, SegOff};

use super::guest::{Structures, far_bytes};
use crate::bios::rom::{self, IRET};

/// DOS's own service numbers, beside those of its vectors.
pub(super) mod trap {
    pub(in crate::dos) const AFTER_BREAK: u8 = 0xA0;
    pub(in crate::dos) const AFTER_CRITICAL_ERROR: u8 = 0xA1;
    pub(in crate::dos) const MAP_CASE: u8 = 0xA2;
    pub(in crate::dos) const XMS: u8 = 0xA3;
    pub(in crate::dos) const SHELL_START: u8 = 0xA4;
    pub(in crate::dos) const SHELL_STEP: u8 = 0xA5;
    pub(in crate::dos) const CTRL_BREAK: u8 = 0xA6;
    pub(in crate::dos) const RELAY_FAST_OUTPUT: u8 = 0xA7;
    pub(in crate::dos) const RELAY_VIDEO: u8 = 0xA8;
    pub(in crate::dos) const AFTER_KEYBOARD: u8 = 0xA9;
}

const RETF: u8 = 0xCB;
const INT: u8 = 0xCD;
const CLC: u8 = 0xF8;
const NOP: u8 = 0x90;
const JMP_SHORT: u8 = 0xEB;
pub(super) const JMP_FAR: u8 = 0xEA;

/// DOS's part of the ROM, addressed from its own start, since EMS is detected by the name at offset 0Ah.
const fn in_rom(offset: u16) -> SegOff {
    SegOff::new(rom::SEGMENT + 0x400, offset)
}

pub(super) const EMS_DEVICE: SegOff = in_rom(0x0000);
const EMS_ENTRY: SegOff = in_rom(0x0012);
/// Where the target of EMS's "alter page map and call" returns to.
pub(super) const EMS_RETURN: SegOff = in_rom(0x0018);
pub(super) const CON_DEVICE: SegOff = in_rom(0x0020);
pub(super) const CLOCK_DEVICE: SegOff = in_rom(0x0040);
const DEVICE_RETURN: SegOff = in_rom(0x0060);
pub(super) const RAISE_BREAK: SegOff = in_rom(0x0070);
pub(super) const RAISE_CRITICAL_ERROR: SegOff = in_rom(0x0080);
pub(super) const RAISE_IDLE: SegOff = in_rom(0x0090);
pub(super) const MAP_CASE: SegOff = in_rom(0x00A0);
const XMS_DRIVER: SegOff = in_rom(0x00B5);
pub(super) const SHELL_START: SegOff = in_rom(0x00C0);
pub(super) const SHELL_STEP: SegOff = SHELL_START.plus(rom::TRAP_LENGTH);
/// The media byte of a hard disk, to which functions 1Bh and 1Ch point.
pub(super) const MEDIA_BYTE: SegOff = in_rom(0x00D0);
const EMPTY_FILE_TABLE: SegOff = in_rom(0x00E0);
/// The country tables, each after a word that gives its length.
pub(super) const DBCS_TABLE: SegOff = in_rom(0x0100);
pub(super) const NAME_CHARACTERS: SegOff = in_rom(0x0110);
pub(super) const UPPER_CASE_TABLE: SegOff = in_rom(0x0140);
pub(super) const COLLATING_TABLE: SegOff = in_rom(0x0200);

/// The routines that call a program's hooks.
pub(super) const RELAY_FAST_OUTPUT: SegOff = in_rom(0x0340);
pub(super) const RELAY_VIDEO: SegOff = in_rom(0x0348);
pub(super) const PEEK_KEY: SegOff = in_rom(0x0350);
pub(super) const TAKE_KEY: SegOff = in_rom(0x0360);
pub(super) const INSIST_ON_KEY: SegOff = TAKE_KEY.plus(6);
pub(super) const INTERRUPT_RETURN: SegOff = in_rom(0x0378);
/// Offers resident programs and then Windows a turn, and takes back the registers that DOS has pushed.
pub(super) const GIVE_WAY: SegOff = in_rom(0x0380);
#[rustfmt::skip]
const GIVE_WAY_CODE: [u8; 18] = [
    0xFB,                                     // sti
    0xCD, 0x28,                               // int 28h
    0xB8, 0x80, 0x16,                         // mov ax, 1680h
    0xCD, 0x2F,                               // int 2Fh
    0x58, 0x5B, 0x59, 0x5A, 0x5E, 0x5F, 0x5D, // pop ax, bx, cx, dx, si, di, bp
    0x1F, 0x07,                               // pop ds, es
    0xCF,                                     // iret
];
/// The headers of the disks' driver and of the ports.
pub(super) const MORE_DEVICES: SegOff = in_rom(0x0400);

/// DOS's data. Up to the end of the first file table it is laid out as in MS-DOS 5, which Windows's VSHARE relies on.
const DATA_SEGMENT: u16 = 0x0052;
/// Holds 1 for the layout of MS-DOS 4 and later.
const DATA_FORMAT: SegOff = SegOff::new(DATA_SEGMENT, 0x0004);
pub(super) const LIST_OF_LISTS: SegOff = SegOff::new(DATA_SEGMENT, 0x0026);
/// The swappable data area, which starts with the critical-error flag. States hold it at this address.
pub(super) const SWAP_AREA: SegOff = SegOff::new(DATA_SEGMENT, 0x0280);
pub(super) const SWAP_AREA_SIZE: u16 = 0x26;
/// The part of it that matters between calls.
pub(super) const ALWAYS_SWAPPED: u16 = 0x1A;
/// Always zero: no guest code runs in the middle of a call.
pub(super) const IN_DOS: SegOff = SWAP_AREA.plus(0x01);
pub(super) const CURRENT_DTA: u32 = SWAP_AREA.plus(0x0C).linear();
pub(super) const CURRENT_PSP: u32 = SWAP_AREA.plus(0x10).linear();
pub(super) const CURRENT_DRIVE: u32 = SWAP_AREA.plus(0x16).linear();
/// The number of the virtual machine, which Windows writes.
pub(super) const MACHINE: SegOff = SWAP_AREA.plus(0x1E);
/// The same, once DOS has begun a session for that machine.
pub(super) const SESSION: SegOff = SWAP_AREA.plus(0x20);
/// Where MS-DOS saves two of its caller's registers. Windows asks for their places.
pub(super) const SAVED_DS: SegOff = SWAP_AREA.plus(0x22);
pub(super) const SAVED_BX: SegOff = SWAP_AREA.plus(0x24);
/// What DOS tells Windows as it starts, in 2Ah bytes.
pub(super) const STARTUP_INFORMATION: SegOff = SegOff::new(DATA_SEGMENT, 0x02B0);
/// The entry of XMS, which is in RAM so that another driver can patch it.
const XMS_ENTRY: SegOff = SegOff::new(DATA_SEGMENT, 0x0270);

// The tables that are built on demand. All but the first are in RAM between the parts of DOS's ROM.
pub(super) const FIRST_FILE_TABLE: SegOff = SegOff::new(DATA_SEGMENT, 0x00CC);
pub(super) const SECOND_FILE_TABLE: SegOff = SegOff::new(rom::SEGMENT + 0x450, 0);
pub(super) const HIGH_DIRECTORY_TABLE: SegOff = SegOff::new(rom::SEGMENT + 0xC00, 0);
pub(super) const PARAMETER_BLOCKS: SegOff = SegOff::new(rom::SEGMENT + 0xC90, 0);
pub(super) const EMS_IMPORT: SegOff = SegOff::new(rom::SEGMENT + 0xCD0, 0);

pub(super) const FIRST_MCB: u16 = 0x0080;
/// The segment at which conventional memory ends.
pub(super) const MEMORY_END: u16 = 0x9FFF;
pub(super) const DRIVE_COUNT: u8 = 26;

/// The fields of the list of lists, by their linear addresses.
pub(super) mod list {
    const START: u32 = super::LIST_OF_LISTS.linear();
    pub(super) const FIRST_MCB: u32 = START - 2;
    pub(in crate::dos) const PARAMETER_BLOCKS: u32 = START;
    pub(in crate::dos) const FILES: u32 = START + 0x04;
    pub(super) const ACTIVE_CLOCK: u32 = START + 0x08;
    pub(super) const ACTIVE_CON: u32 = START + 0x0C;
    pub(super) const SECTOR_SIZE: u32 = START + 0x10;
    pub(super) const DISK_BUFFERS: u32 = START + 0x12;
    pub(in crate::dos) const DIRECTORIES: u32 = START + 0x16;
    pub(super) const FCBS: u32 = START + 0x1A;
    pub(in crate::dos) const BLOCK_DEVICES: u32 = START + 0x20;
    pub(super) const LAST_DRIVE: u32 = START + 0x21;
    pub(super) const BOOT_DRIVE: u32 = START + 0x43;
}
pub(super) const NUL_DEVICE: SegOff = LIST_OF_LISTS.plus(0x22);
pub(super) const FIRST_UMB: SegOff = LIST_OF_LISTS.plus(0x66);

/// Ends a chain of devices or tables.
pub(super) const NOWHERE: SegOff = SegOff::new(0xFFFF, 0xFFFF);
const EMS_NAME: &[u8; 8] = b"EMMXXXX0";
const EMS_VECTOR: u8 = 0x67;
/// Where CP/M's CALL 5 leads: to the jump at 0000:00C0, by way of the wrap at 1 MiB.
pub(super) const CPM_ENTRY: SegOff = SegOff::new(0xF01D, 0xFEF0);
const CPM_JUMP: u32 = 0x00C0;
const CPM_CALL: SegOff = in_rom(0x0320);
/// The stack holds a far return into the PSP, and above it the near return that is wanted.
#[rustfmt::skip]
const CPM_CODE: [u8; 19] = [
    0x58,             // pop ax           ; drop the offset in the PSP
    0x55,             // push bp
    0x89, 0xE5,       // mov bp, sp
    0x8B, 0x46, 0x02, // mov ax, [bp+2]   ; swap the segment and the near return
    0x87, 0x46, 0x04, // xchg ax, [bp+4]
    0x89, 0x46, 0x02, // mov [bp+2], ax
    0x5D,             // pop bp
    0x88, 0xCC,       // mov ah, cl
    0xCD, 0x21,       // int 21h
    0xCB,             // retf
];

/// Puts DOS's code, vectors and fixed tables in place.
pub(super) fn install(memory: &mut Memory) {
    let mut code = |at: SegOff, parts: &[&[u8]]| memory.load_rom(at.linear(), &parts.concat());
    code(EMS_ENTRY, &[&rom::trap(EMS_VECTOR), &[IRET]]);
    code(EMS_RETURN, &[&rom::trap(EMS_VECTOR), &[IRET]]);
    code(CON_DEVICE, &[&device_header(CLOCK_DEVICE, 0x8013, b"CON     ")]);
    code(CLOCK_DEVICE, &[&device_header(NOWHERE, 0x8008, b"CLOCK$  ")]);
    code(DEVICE_RETURN, &[&[RETF]]);
    code(RAISE_BREAK, &[&[CLC, INT, 0x23], &rom::trap(trap::AFTER_BREAK)]);
    code(RAISE_CRITICAL_ERROR, &[&[INT, 0x24], &rom::trap(trap::AFTER_CRITICAL_ERROR), &[IRET]]);
    code(RAISE_IDLE, &[&[INT, 0x28, JMP_FAR], &far_bytes(rom::stub(0x21))]);
    code(MAP_CASE, &[&rom::trap(trap::MAP_CASE), &[RETF]]);
    code(XMS_DRIVER, &[&rom::trap(trap::XMS), &[RETF]]);
    code(SHELL_START, &[&rom::trap(trap::SHELL_START), &rom::trap(trap::SHELL_STEP), &[JMP_SHORT, -5i8 as u8]]);
    code(RELAY_FAST_OUTPUT, &[&rom::trap(trap::RELAY_FAST_OUTPUT), &[INT, 0x29, JMP_SHORT, -7i8 as u8]]);
    code(RELAY_VIDEO, &[&rom::trap(trap::RELAY_VIDEO), &[INT, 0x10, JMP_SHORT, -7i8 as u8]]);
    let (peek, answer) = ([0xB4, 0x01, INT, 0x16], rom::trap(trap::AFTER_KEYBOARD)); // mov ah, 1
    code(PEEK_KEY, &[&peek, &answer]);
    code(TAKE_KEY, &[&peek, &[0x74, 6, 0xB4, 0x00, INT, 0x16, 0x85, 0xC0], &answer]); // jz; mov ah, 0; test ax, ax
    code(INTERRUPT_RETURN, &[&[IRET]]);
    code(MEDIA_BYTE, &[&[0xF8]]);
    code(EMPTY_FILE_TABLE, &[&far_bytes(NOWHERE), &[0, 0]]);
    code(CPM_CALL, &[&CPM_CODE]);

    for number in 0x20..=0x2F {
        rom::set_vector(memory, number, rom::stub(number));
    }
    rom::set_vector(memory, 0x1B, rom::stub(trap::CTRL_BREAK));
    rom::set_vector(memory, EMS_VECTOR, EMS_ENTRY);
    memory.write(CPM_JUMP, &[&[JMP_FAR], &far_bytes(CPM_CALL)[..]].concat());
}

/// Writes the list of lists, less the parts that lead to the other tables.
pub(super) fn install_list_of_lists(memory: &mut Memory) {
    memory.fill(DATA_FORMAT.linear(), usize::from(FIRST_FILE_TABLE.offset - DATA_FORMAT.offset), 0);
    memory.write_u8(DATA_FORMAT.linear(), 1);
    memory.write_u16(list::FIRST_MCB, FIRST_MCB);
    memory.write_far(list::PARAMETER_BLOCKS, NOWHERE);
    memory.write_far(list::DISK_BUFFERS, NOWHERE);
    memory.write_far(list::FCBS, EMPTY_FILE_TABLE);
    memory.write_far(list::ACTIVE_CLOCK, CLOCK_DEVICE);
    memory.write_far(list::ACTIVE_CON, CON_DEVICE);
    memory.write_u16(list::SECTOR_SIZE, 512);
    memory.write_u8(list::LAST_DRIVE, DRIVE_COUNT);
    memory.write(NUL_DEVICE.linear(), &device_header(EMS_DEVICE, 0x8004, b"NUL     "));
    memory.write_u8(list::BOOT_DRIVE, 3);
    memory.write_u16(FIRST_UMB.linear(), NOWHERE.segment);
}

/// Adds the code that only runs under Windows.
pub(super) fn install_for_windows(memory: &mut Memory) {
    memory.load_rom(GIVE_WAY.linear(), &GIVE_WAY_CODE);
}

/// Where programs call XMS. The specification asks for five bytes there that another driver can patch with a far jump.
pub(super) fn xms_entry(memory: &mut Memory) -> SegOff {
    if memory.read_far(XMS_ENTRY.linear() + 6) != XMS_DRIVER {
        let code = [&[JMP_SHORT, 3, NOP, NOP, NOP, JMP_FAR], &far_bytes(XMS_DRIVER)[..]].concat();
        memory.write(XMS_ENTRY.linear(), &code);
    }
    XMS_ENTRY
}

pub(super) fn device_header(next: SegOff, attributes: u16, name: &[u8; 8]) -> Vec<u8> {
    let routine = DEVICE_RETURN.offset.to_le_bytes();
    [&far_bytes(next)[..], &attributes.to_le_bytes(), &routine, &routine, name].concat()
}

/// Writes the expanded memory manager's header. With no EMS it has the name that EMM386 takes then.
pub(super) fn install_ems_device(is_offered: bool, memory: &mut Memory) {
    let name = if is_offered { EMS_NAME } else { b"EMMQXXX0" };
    memory.load_rom(EMS_DEVICE.linear(), &device_header(CON_DEVICE, 0xC000, name));
}

pub(super) fn has_ems_device(memory: &Memory) -> bool {
    memory.read_array(EMS_DEVICE.linear() + 0x0A) == *EMS_NAME
}
