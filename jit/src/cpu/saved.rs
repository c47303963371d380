//! The processor as part of a state. Only what a program could see is kept, so both engines save the same.

use super::{
    exception::Fault,
    flags::Flags,
    mode::Mode,
    segment::{Segment, SegmentRegister},
    state::Cpu,
    system::{SystemRegisters, Table, cr0},
};
use crate::{CodeAddress, FpuMode, Model, SegOff, choice, cpu::VIRTUAL_8086, record};

choice! { Model { I8086, I186, I286, I386, I486, I586, I686, Pentium4 } }
choice! { FpuMode { Auto, Exact, Fast, None } }
record! { SegOff { segment, offset } }
record! { CodeAddress { selector, offset, base, wide } }
record! { Fault { vector, address, error_code } }
record! { Segment { base, limit, selector, rights } }
record! { Table { base, limit } }
record! {
    SystemRegisters {
        cr0, cr2, cr3, cr4, gdt, idt, ldt, task, debug, sysenter, time_stamp_offset,
        test = [0; 8], is_nmi_pending = false, is_nmi_blocked = false
    }
}

record! {
    Cpu {
        regs via general, flags via packed, eip, model, halted, segments via caches, fpu, sse, system, privilege,
        resumes, is_shut_down, last_fault
    }
    except { mode: Mode::REAL }
    check |cpu, _| cpu.is_possible(),
    finish |cpu, _| cpu.derive()
}

impl Cpu {
    fn is_possible(&self) -> bool {
        let is_virtual = self.flags.system & VIRTUAL_8086 != 0;
        if self.system.cr0 & cr0::PROTECTED == 0 {
            self.privilege == 0 && !is_virtual && self.system.cr0 & cr0::PAGING == 0
        } else {
            self.privilege <= 3
        }
    }

    fn derive(&mut self) {
        let is_checked = self.system.cr0 & cr0::PROTECTED != 0 || self.model.limits_segments();
        self.segments = self.segments.map(|register| SegmentRegister::new(register.segment, is_checked));
        self.update_mode();
    }
}

mod general {
    use crate::state::{Damage, Item, State, Writer};

    pub fn save(regs: &[u32; 16], out: &mut Writer<'_>) {
        u32::save_all(&regs[..8], out);
    }

    pub fn load(item: Item<'_>) -> Result<[u32; 16], Damage> {
        <[u32; 8]>::load(item).map(|eight| std::array::from_fn(|number| eight.get(number).copied().unwrap_or(0)))
    }
}

mod packed {
    use super::{Flags, Mode, Model, VIRTUAL_8086};
    use crate::state::{Damage, Item, State, Writer};

    pub fn save(flags: &Flags, out: &mut Writer<'_>) {
        flags.pack().save(out);
    }

    pub fn load(item: Item<'_>) -> Result<Flags, Damage> {
        let mut flags = Flags::CLEAR;
        flags.unpack(u32::load(item)?, Model::Pentium4.writable_flags(Mode::REAL) | VIRTUAL_8086);
        Ok(flags)
    }
}

mod caches {
    use super::{Segment, SegmentRegister};
    use crate::state::{Damage, Item, State, Writer};

    pub fn save(registers: &[SegmentRegister; 6], out: &mut Writer<'_>) {
        registers.map(|register| register.segment).save(out);
    }

    pub fn load(item: Item<'_>) -> Result<[SegmentRegister; 6], Damage> {
        Ok(<[Segment; 6]>::load(item)?.map(|segment| SegmentRegister::new(segment, true)))
    }
}
