//! A small operating system's worth of tables, on which protected-mode programs run.

use jitdos_jit::{Cpu, Memory, Seg, Segment, Table};

pub const GDT: u32 = 0x8000;
pub const IDT: u32 = 0x9000;
pub const TSS: u32 = 0xA000;
/// Each vector's handler has so many bytes from here.
pub const HANDLERS: u32 = 0xF_0000;
pub const HANDLER_SIZE: u32 = 16;
/// Two page directories, each followed by its one table. They map the first 4 MiB to themselves.
pub const DIRECTORIES: [u32; 2] = [0x2_0000, 0x2_2000];
pub const PAGE: u32 = 0x1000;
pub const INNER_STACK: u32 = 0x7000;

// The selectors of a program at level 3 are [`USER`] more.
pub const CODE: u16 = 0x08;
pub const DATA: u16 = 0x10;
pub const USER: u16 = 0x13;
pub const TASK: u16 = 0x28;
/// The first that is free.
pub const SPARE: u16 = 0x30;

// Rights, as in `Segment`.
pub const CODE_32: u16 = 0xC09B;
pub const DATA_32: u16 = 0xC093;
pub const LEVEL_3: u16 = 0x60;
pub const INTERRUPT_GATE: u16 = 0x8E;

pub const PROTECTED: u32 = 0x11;
pub const PAGED: u32 = 1 << 31 | PROTECTED;

/// `limit` is in pages if the rights say so.
pub fn descriptor(base: u32, limit: u32, rights: u16) -> u64 {
    let high = base & 0xFF00_0000 | limit & 0xF_0000 | u32::from(rights) << 8 | base >> 16 & 0xFF;
    u64::from(high) << 32 | u64::from(base << 16 | limit & 0xFFFF)
}

pub fn gate(selector: u16, offset: u32, rights: u16, parameters: u8) -> u64 {
    let high = offset & 0xFFFF_0000 | u32::from(rights) << 8 | u32::from(parameters);
    u64::from(high) << 32 | u64::from(u32::from(selector) << 16 | offset & 0xFFFF)
}

pub fn define(memory: &mut Memory, selector: u16, descriptor: u64) {
    memory.write(GDT + u32::from(selector & !7), &descriptor.to_le_bytes());
}

/// The address of a page's entry under one of the directories.
pub fn entry_of(directory: usize, linear: u32) -> u32 {
    DIRECTORIES[directory] + PAGE + linear / PAGE * 4
}

/// Writes the tables, and enters protected mode at level 0. `handler` gives the code for a vector.
pub fn install(cpu: &mut Cpu, memory: &mut Memory, cr0: u32, handler: impl Fn(u8) -> Vec<u8>) {
    memory.set_a20(true);
    for (selector, rights) in [(CODE, CODE_32), (DATA, DATA_32)] {
        define(memory, selector, descriptor(0, 0xF_FFFF, rights));
        define(memory, selector + USER, descriptor(0, 0xF_FFFF, rights | LEVEL_3));
    }
    define(memory, TASK, descriptor(TSS, 0x87, 0x8B));
    memory.write_u32(TSS + 4, INNER_STACK);
    memory.write_u16(TSS + 8, DATA);
    memory.write_u16(TSS + 0x66, 0x68);
    for vector in 0..=u8::MAX {
        let start = HANDLERS + u32::from(vector) * HANDLER_SIZE;
        let rights = INTERRUPT_GATE | if vector >= 0x80 { LEVEL_3 } else { 0 };
        memory.write(IDT + 8 * u32::from(vector), &gate(CODE, start, rights, 0).to_le_bytes());
        memory.load_rom(start, &handler(vector));
    }
    for (index, directory) in DIRECTORIES.into_iter().enumerate() {
        memory.write_u32(directory, directory + PAGE + 7);
        (0..1024 * PAGE).step_by(PAGE as usize).for_each(|page| memory.write_u32(entry_of(index, page), page + 7));
    }
    cpu.set_gdt(Table { base: GDT, limit: 0xFF });
    cpu.set_idt(Table { base: IDT, limit: 0x7FF });
    cpu.set_task(Segment::from_descriptor(TASK, descriptor(TSS, 0x87, 0x8B)));
    cpu.set_control(3, DIRECTORIES[0]);
    cpu.set_control(0, cr0);
    load_segments(cpu, memory, CODE, DATA);
}

pub fn load_segments(cpu: &mut Cpu, memory: &Memory, code: u16, data: u16) {
    for seg in Seg::ALL {
        let selector = if seg == Seg::Cs { code } else { data };
        let mut bytes = [0; 8];
        memory.read(GDT + u32::from(selector & !7), &mut bytes);
        cpu.set_segment(seg, Segment::from_descriptor(selector, u64::from_le_bytes(bytes)));
    }
}
