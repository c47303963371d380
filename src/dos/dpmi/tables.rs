//! The GDT, IDT, TSS and LDT, which are in extended memory for as long as there is a client.

use std::ops::Range;

use jitdos_jit::{CodeAddress, Cpu, Memory, Model, SegOff, Table};

use super::descriptor::{CODE, DATA, Descriptor, RING_3};
use super::registers::Far;
use super::stubs::{self, Stub};
use crate::dos::guest::Structures;

pub(super) const LDT_ENTRIES: usize = 8192;
pub(super) const SIZE: u32 = LDT + LDT_SIZE;

// Where each part is.
const GDT: u32 = 0x0000;
const TSS: u32 = 0x0080;
const IDT: u32 = 0x0100;
const GATE_STACK: u32 = 0x0900;
const LDT: u32 = 0x1000;
const LDT_SIZE: u32 = 8 * LDT_ENTRIES as u32;
const TSS_LIMIT: u32 = 0x67;
/// The ring-0 stack holds one frame, which is taken off at once.
pub(super) const GATE_STACK_SIZE: u32 = 0x40;

// The GDT's selectors, beside that of the stubs.
pub(super) const GATE_CODE: u16 = 0x08;
pub(super) const GATE_DATA: u16 = 0x10;
const TASK: u16 = 0x18;
const LOCAL_TABLE: u16 = 0x20;
/// The LDT as data, which the "MS-DOS" extensions give out.
pub(super) const LDT_ALIAS: u16 = 0x33;
/// Programs load the segment of the BIOS's data area as though it were a selector.
const BIOS_DATA: u16 = 0x40;
const GDT_LIMIT: u16 = BIOS_DATA + 7;

// The access rights of system descriptors, as a 286 has them.
const LDT_ACCESS: u8 = 0x82;
const BUSY_TASK: u8 = 0x83;
const INTERRUPT_GATE: u8 = 0xE6;
const FOR_386: u8 = 0x08;

#[derive(Clone, Copy, Default)]
pub(super) struct Tables {
    start: u32,
    /// Whether gates push doublewords.
    pub(super) are_wide: bool,
}

jitdos_jit::record! { Tables { start, are_wide } check |it, _| it.start < Memory::FRAME_BUFFER }

impl Tables {
    /// Builds them in [`SIZE`] bytes from `start`.
    pub(super) fn build(start: u32, model: Model, memory: &mut Memory) -> Self {
        let tables = Self { start, are_wide: model >= Model::I386 };
        memory.fill(start, SIZE as usize, 0);
        let code = SegOff::new(stubs::SEGMENT, 0).linear();
        let descriptors = [
            (GATE_CODE, Descriptor::new(code, 0x7FFF, CODE & !RING_3)),
            (GATE_DATA, Descriptor::new(start + GATE_STACK, GATE_STACK_SIZE - 1, DATA & !RING_3)),
            (TASK, tables.task()),
            (LOCAL_TABLE, tables.local_table()),
            (stubs::SELECTOR, Descriptor::new(code, 0x7FFF, CODE)),
            (LDT_ALIAS, Descriptor::new(start + LDT, LDT_SIZE - 1, DATA)),
            (BIOS_DATA, Descriptor::new(0x400, 0xFFFF, DATA)),
        ];
        descriptors.into_iter().for_each(|(selector, descriptor)| tables.write(memory, selector, descriptor));

        let field = if tables.are_wide { 4 } else { 2 };
        memory.write_u16(start + TSS + field, GATE_STACK_SIZE as u16);
        memory.write_u16(start + TSS + 2 * field, GATE_DATA);
        let access = u16::from(tables.system(INTERRUPT_GATE)) << 8;
        let gates = (0..=u8::MAX).flat_map(|vector| [Stub::Gate.offset(vector), GATE_CODE, access, 0]);
        memory.write(start + IDT, &gates.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        tables
    }

    pub(super) fn bytes(self) -> Range<u32> {
        self.start..self.start + SIZE
    }

    fn system(self, access: u8) -> u8 {
        if self.are_wide { access | FOR_386 } else { access }
    }

    fn task(self) -> Descriptor {
        Descriptor::new(self.start + TSS, TSS_LIMIT, self.system(BUSY_TASK))
    }

    fn local_table(self) -> Descriptor {
        Descriptor::new(self.start + LDT, LDT_SIZE - 1, LDT_ACCESS)
    }

    /// Points the CPU at them. A real-mode program may have used tables of its own since the last time.
    pub(super) fn load(self, cpu: &mut Cpu) {
        cpu.set_gdt(Table { base: self.start + GDT, limit: GDT_LIMIT });
        cpu.set_idt(Table { base: self.start + IDT, limit: 0x7FF });
        cpu.set_ldt(self.local_table().loaded(LOCAL_TABLE));
        cpu.set_task(self.task().loaded(TASK));
    }

    fn address(self, selector: u16) -> u32 {
        self.start + u32::from(selector & !7) + if is_local(selector) { LDT } else { GDT }
    }

    /// The null selector has no descriptor, nor has one beyond the GDT.
    pub(super) fn read(self, memory: &Memory, selector: u16) -> Option<Descriptor> {
        let exists = is_local(selector) || (GATE_CODE..=GDT_LIMIT).contains(&selector);
        exists.then(|| Descriptor(u64::from_le_bytes(memory.read_array(self.address(selector)))))
    }

    /// What is needed to name an instruction and to disassemble it.
    pub(super) fn place(self, memory: &Memory, code: Far) -> CodeAddress {
        let mut place = CodeAddress::default();
        let segment = self.read(memory, code.selector).unwrap_or_default();
        (place.selector, place.offset) = (code.selector, code.offset);
        (place.base, place.wide) = (segment.base(), segment.is_big());
        place
    }

    pub(super) fn write(self, memory: &mut Memory, selector: u16, descriptor: Descriptor) {
        memory.write(self.address(selector), &descriptor.0.to_le_bytes());
    }
}

pub(super) fn is_local(selector: u16) -> bool {
    selector & 4 != 0
}

/// The selector of an entry of the LDT, at ring 3.
pub(super) fn local_selector(index: usize) -> u16 {
    (index as u16) << 3 | 7
}
