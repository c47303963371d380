//! The BIOS and the devices, as a system in protected mode meets them.

use jitdos::Status;
use jitdos::jit::Reg::Ax;
use jitdos::jit::SegOff;

use crate::support::Pc;
use crate::systems::{BUFFER, bare, booted, numbered, sector};

const START: SegOff = SegOff::new(0, 0x7C00);
const DIRECTORY: u32 = 0x20_0000;
const TABLE: u32 = 0x20_1000;
const COPY: u32 = 0x30_0000;
const SPIN: [u8; 2] = [0xEB, 0xFE];

fn start(pc: &mut Pc, code: &[u8]) {
    pc.write(START, code);
    pc.cpu_mut().jump(START);
    pc.cpu_mut().set_halted(false);
}

/// Turns paging on, with interrupts off. Only the page at `moved` is not where it seems: it is a copy.
fn page(pc: &mut Pc, moved: u32) {
    let (cpu, memory) = pc.machine.engine_mut().parts();
    memory.set_a20(true);
    let original = memory.bytes()[moved as usize..][..0x1000].to_vec();
    memory.write(COPY, &original);
    memory.write_u32(DIRECTORY, TABLE | 7);
    for address in (0..0x40_0000).step_by(0x1000) {
        memory.write_u32(TABLE + (address >> 10), if address == moved { COPY } else { address } | 7);
    }
    cpu.set_flags(0);
    cpu.set_control(3, DIRECTORY);
    cpu.set_control(0, cpu.control(0) | 0x8000_0001);
}

#[test]
fn the_bios_enters_protected_mode_where_apm_switches_off() {
    let descriptor = |base: u32, rights: u64| 0xFFFF | u64::from(base) << 16 | rights << 40;
    let (data, code) = (descriptor(0, 0x93), descriptor(0, 0x9B));
    let table = [0, descriptor(BUFFER.linear(), 0x93), data, data, data, data, code, 0, descriptor(0xF_0000, 0x409B)];
    let mut pc = bare();
    pc.write(BUFFER, &table.map(u64::to_le_bytes).concat());
    let parts: [&[u8]; 5] = [
        b"\xB8\x03\x53\x31\xDB\xCD\x15\x89\x1E\x28\x7C", // connect to APM, and keep its entry
        b"\xBE\x00\x90\xBB\x28\x20\xB4\x89\xCD\x15",     // INT 15h AH=89h
        b"\x0F\x20\xD8\xB8\x07\x53\xBB\x01\x00\xB9\x03\x00", // mov eax, cr3; AX=5307h, BX=1, CX=3
        b"\x66\xFF\x1E\x28\x7C\x0F\x0B",                 // call dword far [entry]; ud2
        b"\0\0\0\0\x40\0",
    ];
    start(&mut pc, &parts.concat());
    assert_eq!((pc.run_ms(1), pc.cpu().is_protected()), (Status::Exited(0), true));
}

#[test]
fn a_triple_fault_is_a_reset_if_the_cmos_says_that_it_is_meant() {
    let mut pc = bare();
    pc.out_indexed(0x70, 0x0F, 0x0A);
    pc.write(SegOff::new(0x40, 0x67), &[0x00, 0x91, 0, 0]);
    pc.write(BUFFER.plus(0x100), &SPIN);
    start(&mut pc, b"\x0F\x01\x1E\x00\x90\x0F\x20\xC0\x40\x0F\x22\xC0\xCC"); // an empty IDT; protected mode; int3
    pc.wait_ms(1);
    assert_eq!((pc.cpu().pc(), pc.cpu().is_protected()), (BUFFER.plus(0x100), false));
}

#[test]
fn a_bus_master_does_not_go_through_the_page_tables() {
    let (mut pc, _) = booted(vec![numbered(1008)]);
    pc.write(SegOff::new(0, 0x8000), &[0x9000u32, 0x8000_0200].map(u32::to_le_bytes).concat());
    pc.output_dword(0xC004, 0x8000);
    (0x1F2..).zip([1, 10, 0, 0, 0xE0, 0xC8]).for_each(|(port, value)| pc.out(port, &[value]));
    start(&mut pc, b"\xBA\x00\xC0\xB0\x09\xEE\xEB\xFE"); // start the bus master
    page(&mut pc, BUFFER.linear());
    pc.wait_ms(1);
    assert_eq!(pc.read(BUFFER, 512), sector(10));
}

#[test]
fn a_service_works_from_a_memory_managers_copy_of_the_rom() {
    /// IP, CS, the flags of virtual-8086 mode at IOPL 3, SP, and the other segments.
    const FRAME: [u32; 9] = [0x7C02, 0, 0x2_3002, 0x6000, 0, 0, 0, 0, 0];
    let mut pc = bare();
    pc.write(BUFFER, &FRAME.map(u32::to_le_bytes).concat());
    pc.cpu_mut().set_sp(BUFFER.offset);
    start(&mut pc, b"\x66\xCF\x9C\xFF\x1E\x48\x00\xEB\xFE"); // iretd; pushf; call far [12h * 4]
    page(&mut pc, 0xF_1000);
    pc.wait_ms(1);
    assert_eq!((pc.cpu().is_virtual_8086(), pc.cpu().reg(Ax)), (true, 640));
}

#[test]
fn the_pci_bios_answers_16_bit_protected_mode_on_the_callers_stack() {
    let descriptor = |base: u32, rights: u64| 0xFFFF | u64::from(base) << 16 | rights << 40;
    let (data, code) = (descriptor(0, 0x93), descriptor(0, 0x9B));
    let table = [0, descriptor(BUFFER.linear(), 0x93), data, data, data, descriptor(0x2_0000, 0x93), code, 0];
    let mut pc = bare();
    pc.write(BUFFER, &table.map(u64::to_le_bytes).concat());
    pc.write(SegOff::new(0x2000, 0x6EFA), &[0x0A, 0x7C]); // the way back from INT 15h, on the new stack
    let parts: [&[u8]; 4] = [
        b"\xBE\x00\x90\xBB\x28\x20\xB4\x89\xCD\x15", // INT 15h AH=89h
        b"\xB8\x01\xB1\xF9\x9C",                     // mov ax, 0B101h; stc; pushf
        b"\x9A\x6E\xFE\x38\x00",                     // call 38h:0FE6Eh
        &SPIN,
    ];
    start(&mut pc, &parts.concat());
    pc.wait_ms(1);
    assert_eq!((pc.cpu().pc(), pc.cpu().bx(), pc.carry()), (SegOff::new(0x30, 0x7C14), 0x0210, false));
}
