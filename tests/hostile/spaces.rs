//! The trial of many address spaces: code that switches between them, edits their tables, and runs what they map.

use jitdos::jit::{Memory, Seg, Segment, Table};

use crate::pair::compare;

const GDT: u32 = 0x500;
const HANDLER: u32 = 0x700;
const IDT: u32 = 0x800;
/// Four directories, then the four tables of their windows, then eight pages of code.
const PAGES: u32 = 0x1_0000;
const IDENTITY_TABLE: u32 = 0x2_0000;
const PROGRAM: u32 = 0x3_0000;
/// Eight pages that each address space maps in its own way.
const WINDOW: u32 = 0x40_0000;
const DESCRIPTORS: [u64; 3] = [0, 0x00CF_9B00_0000_FFFF, 0x00CF_9300_0000_FFFF];

fn page(number: u8) -> u32 {
    PAGES + u32::from(number % 16) * 4096
}

fn with_dword(opcode: &[u8], value: u32) -> Vec<u8> {
    [opcode, &value.to_le_bytes()].concat()
}

fn step([kind, first, second, third]: [u8; 4]) -> Vec<u8> {
    let (slot, rights) =
        (u32::from(second % 8), u32::from([3_u16, 3, 3, 0x63, 0x103, 1, 0, third.into()][usize::from(third % 8)]));
    let seen = WINDOW + slot * 4096;
    // mov dword [address], value
    let store = |address, value| with_dword(&with_dword(&[0xC7, 0x05], address), value);
    match kind % 16 {
        0..3 => [with_dword(&[0xB9], page(first % 4)), vec![0x0F, 0x22, 0xD9]].concat(), // mov ecx, directory; mov cr3, ecx
        3 | 4 => store(page(4 + first % 4) + 4 * slot, page(8 + first / 32) | rights),
        // A window's page may be a table, and its directory's entry a large page.
        5 => store(page(4 + first % 4) + 4 * slot, page(4 + first / 64) | rights),
        6 => store(page(first % 4) + 4, if third < 32 { 0x83 } else { page(4 + second % 4) | rights }),
        7 => with_dword(&[0x0F, 0x01, 0x3D], seen), // invlpg [seen]
        8 => with_dword(&[0xFE, 0x05], seen + 2),   // inc byte [seen+2]
        9 => with_dword(&[0x03, 0x05], seen + u32::from(third) * 16 + 14), // add eax, [...], which may cross pages
        10 => [with_dword(&[0xB9], u32::from(third & 0x90)), vec![0x0F, 0x22, 0xE1]].concat(), // CR4.PSE and PGE
        // mov ecx, target; call ecx
        call => [with_dword(&[0xB9], seen + if call == 11 { 0xFFE } else { 0 }), vec![0xFF, 0xD1]].concat(),
    }
}

fn build_tables(memory: &mut Memory) {
    memory.write(GDT, DESCRIPTORS.map(u64::to_le_bytes).as_flattened());
    // mov esp, 7000h; mov edx, cr2; add ebx, edx; jmp ebp
    memory.write(HANDLER, b"\xBC\x00\x70\x00\x00\x0F\x20\xD2\x01\xD3\xFF\xE5");
    memory.write(IDT, &(0x8E00_0008_0000 | u64::from(HANDLER)).to_le_bytes().repeat(32));
    for index in 0..160 {
        memory.write_u32(IDENTITY_TABLE + 4 * index, index << 12 | 3);
    }
    for space in 0..4 {
        memory.write(page(space), [IDENTITY_TABLE | 3, page(4 + space) | 3].map(u32::to_le_bytes).as_flattened());
        for slot in 0..8 {
            memory.write_u32(page(4 + space) + 4 * u32::from(slot), page(8 + (slot + space) % 8) | 3);
        }
    }
    for number in 8..16 {
        // add eax, number; rol eax, 1; ret. The page ends in the first two bytes of another ADD.
        memory.write(page(number), &[0x83, 0xC0, number, 0xD1, 0xC0, 0xC3]);
        memory.write(page(number) + 0xFFE, &[0x05, number]);
    }
}

/// A loop of steps, 4 bytes each. After a fault it goes on with the next.
pub fn spaces(bytes: &[u8]) {
    let [heat, steps @ ..] = bytes else { return };
    let mut program = Vec::new();
    for code in steps.as_chunks().0.iter().take(100).copied().map(step) {
        let next = PROGRAM + (program.len() + 5 + code.len()) as u32;
        program.extend([with_dword(&[0xBD], next), code].concat()); // mov ebp, next
    }
    program.extend(with_dword(&[0xE9], (program.len() as u32 + 5).wrapping_neg()));
    compare(heat & 0x60, |pc| {
        let (cpu, memory) = pc.machine.engine_mut().parts();
        memory.set_a20(true);
        build_tables(memory);
        memory.write(PROGRAM, &program);
        cpu.set_gdt(Table { base: GDT, limit: 23 });
        cpu.set_idt(Table { base: IDT, limit: 255 });
        cpu.set_control(3, page(0));
        cpu.set_control(0, 0x8001_0011);
        for register in Seg::ALL {
            let index = if register == Seg::Cs { 1 } else { 2 };
            cpu.set_segment(register, Segment::from_descriptor(8 * index as u16, DESCRIPTORS[index]));
        }
        cpu.set_flags(0);
        cpu.set_esp(0x7000);
        cpu.set_eip(PROGRAM);
        (0..4).all(|_| pc.run_ms(15));
    });
}
