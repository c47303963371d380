//! The system registers as an embedder reaches them: a DPMI host, a BIOS or a debugger. Nothing here faults.

use super::{
    names::Seg,
    segment::{Segment, SegmentRegister},
    state::Cpu,
    system::{Table, cr0, cr4},
};
use crate::{Memory, memory::Paging};

impl Cpu {
    /// CR0, CR2, CR3 or CR4. Any other reads as 0.
    pub fn control(&self, number: u8) -> u32 {
        let system = &self.system;
        [system.cr0, 0, system.cr2, system.cr3, system.cr4].get(usize::from(number)).copied().unwrap_or(0)
    }

    /// Writes CR0, CR2, CR3 or CR4. Changing CR0.PE changes the mode, and leaves the segments where they are.
    pub fn set_control(&mut self, number: u8, value: u32) {
        let was_protected = self.is_protected();
        match number {
            0 => self.system.cr0 = if value & cr0::PROTECTED == 0 { value & !cr0::PAGING } else { value },
            2 => self.system.cr2 = value,
            3 => self.system.cr3 = value,
            4 => self.system.cr4 = value,
            _ => {}
        }
        match (was_protected, self.system.cr0 & cr0::PROTECTED != 0) {
            (true, false) => self.enter_real_mode(),
            (false, true) => {
                for register in &mut self.segments {
                    *register = SegmentRegister::new(register.segment, true);
                }
            }
            _ => {}
        }
        self.update_mode();
    }

    /// DR0 to DR7.
    pub fn debug_register(&self, number: u8) -> u32 {
        self.system.debug[usize::from(number & 7)]
    }

    /// Writes DR0 to DR7.
    pub fn set_debug_register(&mut self, number: u8, value: u32) {
        self.system.debug[usize::from(number & 7)] = value;
    }

    /// Raises the non-maskable interrupt, which wakes a halted processor. In protected mode a second one waits until
    /// the first one's handler has come to an IRET.
    pub fn raise_nmi(&mut self) {
        self.system.is_nmi_pending = true;
        if !self.system.is_nmi_blocked {
            self.set_halted(false);
        }
    }

    /// GDTR.
    pub fn gdt(&self) -> Table {
        self.system.gdt
    }

    /// IDTR.
    pub fn idt(&self) -> Table {
        self.system.idt
    }

    /// Loads GDTR.
    pub fn set_gdt(&mut self, table: Table) {
        self.system.gdt = table;
    }

    /// Loads IDTR. Real mode finds its vectors there too.
    pub fn set_idt(&mut self, table: Table) {
        self.system.idt = table;
        self.update_mode();
    }

    /// LDTR.
    pub fn ldt(&self) -> Segment {
        self.system.ldt
    }

    /// Loads LDTR.
    pub fn set_ldt(&mut self, table: Segment) {
        self.system.ldt = table;
    }

    /// TR.
    pub fn task(&self) -> Segment {
        self.system.task
    }

    /// Loads TR.
    pub fn set_task(&mut self, task: Segment) {
        self.system.task = task;
    }

    /// The linear address of a selector's descriptor, unless it lies outside its table.
    pub(crate) fn descriptor_address(&self, selector: u16) -> Option<u32> {
        let (gdt, ldt) = (self.system.gdt, self.system.ldt);
        let (base, limit) = if selector & 4 == 0 { (gdt.base, gdt.limit.into()) } else { (ldt.base, ldt.limit) };
        (u32::from(selector | 7) <= limit).then(|| base.wrapping_add(u32::from(selector & !7)))
    }

    /// What loading a selector would put in a segment register, whatever its rights, unless it lies outside its table.
    pub fn look_up(&self, memory: &Memory, selector: u16) -> Option<Segment> {
        if !self.is_protected() || self.is_virtual_8086() {
            return Some(Segment { rights: self.segment(Seg::Ds).rights, ..Segment::real(selector) });
        }
        if selector & !3 == 0 {
            return Some(Segment { selector, ..Segment::default() });
        }
        let mut bytes = [0; 8];
        let found = self.read_linear(memory, self.descriptor_address(selector)?, &mut bytes);
        (found == bytes.len()).then(|| Segment::from_descriptor(selector, u64::from_le_bytes(bytes)))
    }

    /// The page tables, if they are in use.
    #[inline(always)]
    pub(crate) fn paging(&self) -> Option<Paging> {
        let system = &self.system;
        (system.cr0 & cr0::PAGING != 0).then_some(Paging {
            root: system.cr3,
            has_large_pages: system.cr4 & cr4::LARGE_PAGES != 0,
            is_extended: system.cr4 & cr4::ADDRESS_EXTENSION != 0,
            protects_writes: system.cr0 & cr0::WRITE_PROTECT != 0,
        })
    }

    /// The address to give to `memory` to reach a linear address, if its page is present. No page table changes.
    pub fn translate(&self, memory: &Memory, linear: u32) -> Option<u32> {
        match self.paging().filter(|_| !memory.is_paged()) {
            Some(paging) => paging.walk(linear, |address| memory.read_physical(address)).ok().map(|walk| walk.physical),
            None => Some(linear),
        }
    }

    /// Fills a buffer from linear addresses as far as their pages are present, and says how far that is.
    pub fn read_linear(&self, memory: &Memory, linear: u32, buffer: &mut [u8]) -> usize {
        let addresses = (0..).map_while(|index| self.translate(memory, linear.wrapping_add(index)));
        buffer.iter_mut().zip(addresses).map(|(byte, address)| *byte = memory.read_u8(address)).count()
    }
}
