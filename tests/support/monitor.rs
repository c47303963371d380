//! A small virtual-8086 monitor. It traps every port, notes it, and then does the access; and it makes a page present
//! when that is touched.

use std::time::Duration;

use jitdos::jit::{Cpu, Reg, SegOff, Table};
use jitdos::{Config, Machine, Status};

use super::Pc;

const IDT: u32 = 0x1000;
const GDT: u32 = 0x1800;
const TASK: u32 = 0x1900;
const HANDLERS: u16 = 0x2000;
const PROGRAM: SegOff = SegOff::new(0, 0x7C00);
const DIRECTORY: u32 = 0x5_0000;
const PAGE_TABLE: u32 = 0x5_1000;
/// A byte for each port.
const SEEN: u32 = 0x6_0000;
/// Present, writable and open to all.
const OPEN: u32 = 7;

#[rustfmt::skip]
const ON_PORT: &[u8] = &[
    0x66, 0x83, 0xC4, 0x04, 0x66, 0x53,             // add esp, 4; push ebx
    0x66, 0x67, 0x0F, 0xB7, 0x5C, 0x24, 0x08,       // movzx ebx, word [esp + 8]
    0x66, 0xC1, 0xE3, 0x04,                         // shl ebx, 4
    0x66, 0x67, 0x03, 0x5C, 0x24, 0x04,             // add ebx, [esp + 4]
    0x36, 0x67, 0x8A, 0x1B,                         // mov bl, [ss:ebx]
    0x36, 0x88, 0x1E, 0x22, 0x20, 0xEB, 0x00, 0x90, // mov [ss:copy], bl; jmp copy; copy: nop
    0x66, 0x0F, 0xB7, 0xDA,                         // movzx ebx, dx
    0x36, 0x67, 0xC6, 0x83, 0, 0, 6, 0, 1,          // mov byte [ss:ebx + SEEN], 1
    0x66, 0x5B, 0x67, 0xFF, 0x04, 0x24, 0x66, 0xCF, // pop ebx; inc word [esp]; iretd
];
#[rustfmt::skip]
const ON_PAGE_FAULT: &[u8] = &[
    0x66, 0x83, 0xC4, 0x04, 0x66, 0x53,             // add esp, 4; push ebx
    0x0F, 0x20, 0xD3, 0x66, 0xC1, 0xEB, 0x0C,       // mov ebx, cr2; shr ebx, 12
    0x36, 0x67, 0x80, 0x0C, 0x9D, 0, 0x10, 5, 0, 1, // or byte [ss:ebx * 4 + PAGE_TABLE], 1
    0x66, 0x5B, 0x66, 0xCF,                         // pop ebx; iretd
];
#[rustfmt::skip]
const ENTER: &[u8] = &[
    0x0F, 0x20, 0xC0, 0x66, 0x0D, 1, 0, 0, 0x80, 0x0F, 0x22, 0xC0, // mov eax, cr0; or eax, 80000001h; mov cr0, eax
    0xB8, 0x18, 0x00, 0x0F, 0x00, 0xD8, 0x66, 0xCF,                // mov ax, 18h; ltr ax; iretd
];
const JUMP_TO_SELF: [u8; 2] = [0xEB, 0xFE];

fn dwords(values: impl IntoIterator<Item = u32>) -> Vec<u8> {
    values.into_iter().flat_map(u32::to_le_bytes).collect()
}

impl Pc {
    /// A PC with no DOS and all IRQs masked, in real mode.
    pub fn bare(config: Config) -> Self {
        let mut sector = [0; 512];
        sector[..6].copy_from_slice(&[0xB0, 0xFF, 0xE6, 0x21, 0xEB, 0xFE]); // mov al, 0FFh; out 21h, al; jmp $
        sector[510..].copy_from_slice(&[0x55, 0xAA]);
        let mut pc = Self { machine: Machine::new(config) };
        pc.machine.boot(&sector).unwrap();
        pc.run_to(PROGRAM.plus(4));
        pc
    }

    /// The same, in virtual-8086 mode with IOPL 3.
    pub fn monitored(config: Config) -> Self {
        let mut pc = Self::bare(config);
        let page_fault = HANDLERS + ON_PORT.len() as u16;
        let ignore = page_fault + ON_PAGE_FAULT.len() as u16 - 2;
        let memory = pc.machine.engine_mut().memory_mut();
        memory.write(HANDLERS.into(), &[ON_PORT, ON_PAGE_FAULT].concat());
        for (vector, handler) in [(13, HANDLERS), (14, page_fault), (0x15, ignore), (0x1C, ignore), (0x2F, ignore)] {
            memory.write(IDT + vector * 8, &dwords([8 << 16 | u32::from(handler), 0xEE00]));
        }
        memory.write(GDT + 8, &dwords([0xFFFF, 0x9A00, 0xFFFF, 0xCF_9200, TASK << 16 | 0x67, 0x8900]));
        memory.write(TASK + 4, &dwords([0x3000, 0x10]));
        memory.write_u16(TASK + 0x66, 0xFFFF);
        memory.write_u32(DIRECTORY, PAGE_TABLE | OPEN);
        memory.write(PAGE_TABLE, &dwords((0..256).map(|page| page << 12 | OPEN)));
        let rest = PROGRAM.plus(ENTER.len() as u16);
        memory.write(PROGRAM.linear(), &[ENTER, &JUMP_TO_SELF].concat());
        memory.write(0x2F00, &dwords([rest.offset.into(), 0, 0x2_3002, 0x7000, 0, 0, 0, 0, 0]));
        let cpu = pc.cpu_mut();
        cpu.set_gdt(Table { base: GDT, limit: 31 });
        cpu.set_idt(Table { base: IDT, limit: 0x17F });
        cpu.set_control(3, DIRECTORY);
        cpu.set_flags(2);
        cpu.set_ss(0);
        cpu.set_reg(Reg::Sp, 0x2F00);
        cpu.jump(PROGRAM);
        pc.run_to(rest);
        assert!(pc.cpu().is_virtual_8086());
        pc
    }

    #[track_caller]
    pub fn run_to(&mut self, end: SegOff) {
        let give_up = self.machine.elapsed() + Duration::from_secs(5);
        while self.cpu().pc() != end {
            assert_eq!(self.machine.run_for(Duration::from_micros(50)), Status::Running);
            assert!(self.machine.elapsed() < give_up, "the CPU is at {}", self.cpu().pc());
        }
    }

    /// Puts the CPU at a far call through a vector, and gives the address at which it rests afterwards.
    pub fn begin_call(&mut self, vector: u8, registers: &[(Reg, u16)]) -> SegOff {
        let [low, high] = (u16::from(vector) * 4).to_le_bytes();
        self.write(PROGRAM, &[0x9C, 0x2E, 0xFF, 0x1E, low, high]); // pushf; call far [cs:vector]
        self.write(PROGRAM.plus(6), &JUMP_TO_SELF);
        self.set(registers);
        self.cpu_mut().jump(PROGRAM);
        PROGRAM.plus(6)
    }

    #[track_caller]
    pub fn call(&mut self, vector: u8, registers: &[(Reg, u16)]) -> &Cpu {
        let end = self.begin_call(vector, registers);
        self.run_to(end);
        self.cpu()
    }

    /// The ports that the monitor has trapped since this was last asked.
    pub fn trapped_ports(&mut self) -> Vec<u16> {
        let memory = self.machine.engine_mut().memory_mut();
        let ports = (0..0x400).filter(|&port| memory.read_u8(SEEN + u32::from(port)) != 0).collect();
        memory.fill(SEEN, 0x400, 0);
        ports
    }

    /// Takes the page at `linear` away, until a page fault brings it back at `physical`.
    pub fn page_out(&mut self, linear: u32, physical: u32) {
        self.machine.engine_mut().memory_mut().write_u32(PAGE_TABLE + (linear >> 12) * 4, physical | (OPEN - 1));
    }

    pub fn is_dirty(&self, linear: u32) -> bool {
        self.machine.engine().memory().read_u32(PAGE_TABLE + (linear >> 12) * 4) & 0x40 != 0
    }
}
