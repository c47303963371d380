//! The task state segment: inner stacks, the map of permitted ports, and task switches.

use super::{
    descriptor::{self, Descriptor, code, kind, requested, require},
    stack::Stack,
};
use crate::{
    Seg, Segment,
    Width::{self, Dword, Word},
    context::Processor,
    cpu::{
        Exception::{self, InvalidTss, Protection},
        Intent, Mode, NESTED_TASK, RESUME, VIRTUAL_8086, cr0, dr6,
    },
};

// The fields that only a 386's has.
const PAGE_DIRECTORY: u32 = 0x1C;
const TRAP: u32 = 0x64;
const PORT_MAP: u32 = 0x66;

// The state is a row of fields: EIP, EFLAGS, the general registers, the segment registers, and LDTR.
const FLAGS: usize = 1;
const REGISTERS: usize = 2;
const SEGMENTS: usize = 10;
const MOST_FIELDS: usize = 17;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Switch {
    Jump,
    /// Also an interrupt.
    Call,
    Return,
}

/// Where things are in a 286's or a 386's task state segment.
#[derive(Clone, Copy)]
struct Layout {
    width: Width,
    state: u32,
    segments: usize,
    least_limit: u32,
}

impl Layout {
    fn of(task: Segment) -> Self {
        if task.rights as u8 & kind::WIDE == 0 {
            Self { width: Word, state: task.base.wrapping_add(0x0E), segments: 4, least_limit: 0x2B }
        } else {
            Self { width: Dword, state: task.base.wrapping_add(0x20), segments: 6, least_limit: 0x67 }
        }
    }

    fn field(self, index: usize) -> u32 {
        self.state.wrapping_add(index as u32 * self.width.bytes())
    }
}

pub(super) fn ltr(p: &mut Processor, selector: u16) -> Result<(), Exception> {
    let descriptor = Descriptor::global(p, selector, Protection)?;
    require(descriptor.is(kind::TASK), Protection(code(selector)))?;
    descriptor.require_present()?;
    p.context.cpu.system.task = descriptor.with_bit(p, kind::BUSY.into(), true)?;
    Ok(())
}

/// The stack that the task has for a privilege level.
pub(super) fn inner_stack(p: &mut Processor, level: u8) -> Result<Stack, Exception> {
    let task = p.context.cpu.system.task;
    let (width, size) = (Layout::of(task).width, Layout::of(task).width.bytes());
    let offset = size * (1 + 2 * u32::from(level));
    require(offset + size < task.limit, InvalidTss(code(task.selector)))?;
    let esp = p.read_system(task.base.wrapping_add(offset), width)? as u32;
    let selector = p.read_system(task.base.wrapping_add(offset + size), Word)? as u16;
    let segment = descriptor::data(p, Seg::Ss, selector, level, InvalidTss)?;
    Ok(Stack::other(&p.context.cpu, segment, esp))
}

pub(super) fn permit_ports(p: &mut Processor, port: u32, width: Width) -> Result<(), Exception> {
    let task = p.context.cpu.system.task;
    require(Layout::of(task).width == Dword && task.limit > PORT_MAP, Protection(0))?;
    let offset = p.read_system(task.base.wrapping_add(PORT_MAP), Word)? as u32 + port / 8;
    require(offset < task.limit, Protection(0))?;
    let forbidden = p.read_system(task.base.wrapping_add(offset), Word)? >> (port % 8);
    require(forbidden & ((1 << width.bytes()) - 1) == 0, Protection(0))
}

/// IRET from a nested task.
pub(super) fn resume_outer(p: &mut Processor) -> Result<(), Exception> {
    let link = p.read_system(p.context.cpu.system.task.base, Word)? as u16;
    switch(p, link, Switch::Return, None)
}

pub(super) fn switch(p: &mut Processor, selector: u16, how: Switch, error_code: Option<u16>) -> Result<(), Exception> {
    let (refusal, wanted): (descriptor::Refusal, _) =
        if how == Switch::Return { (InvalidTss, kind::TASK | kind::BUSY) } else { (Protection, kind::TASK) };
    let descriptor = Descriptor::global(p, selector, refusal)?;
    require(descriptor.is(wanted), refusal(code(selector)))?;
    descriptor.require_present()?;
    let (old, new) = (p.context.cpu.system.task, descriptor.segment);
    let layout = Layout::of(new);
    require(new.limit >= layout.least_limit, InvalidTss(code(selector)))?;
    for (task, intent) in [(old, Intent::Write), (new, Intent::Read)] {
        p.context.check_linear(task.base, Layout::of(task).least_limit + 1, intent, p.context.supervisor())?;
    }

    save(p, Layout::of(old), how)?;
    let mut fields = [0; MOST_FIELDS];
    for (index, field) in fields.iter_mut().enumerate().take(SEGMENTS + layout.segments + 1) {
        *field = p.read_system(layout.field(index), layout.width)? as u32;
    }
    let (mut directory, mut traps) = (p.context.cpu.system.cr3, false);
    if layout.width == Dword {
        traps = p.read_system(new.base.wrapping_add(TRAP), Word)? & 1 != 0;
        if p.context.cpu.mode.has(Mode::PAGED) {
            directory = p.read_system(new.base.wrapping_add(PAGE_DIRECTORY), Dword)? as u32;
        }
    }
    if how == Switch::Call {
        p.write_system(new.base, Word, old.selector.into())?;
        fields[FLAGS] |= NESTED_TASK;
    } else if let Some(address) = p.context.cpu.descriptor_address(old.selector) {
        Descriptor::at(p, old.selector, address)?.with_bit(p, kind::BUSY.into(), false)?;
    }
    p.context.cpu.system.task = descriptor.with_bit(p, kind::BUSY.into(), true)?;

    // From here on a fault belongs to the new task.
    p.context.has_switched_task = true;
    let system = &mut p.context.cpu.system;
    (system.cr0, system.cr3) = (system.cr0 | cr0::TASK_SWITCHED, directory);
    // The breakpoints that were local to the old task are turned off.
    system.debug[7] &= !0x155;
    p.context.synchronise_tlb();
    load(p, layout, &fields)?;
    if let Some(error_code) = error_code {
        let mut stack = Stack::current(&p.context.cpu);
        stack.push(p, layout.width, &[error_code.into()])?;
        stack.commit(&mut p.context.cpu);
    }
    require(p.context.cpu.eip <= p.context.cpu.code_limit(), Protection(0))?;
    if traps {
        p.context.cpu.system.debug[6] |= dr6::TASK_SWITCH;
        return Err(Exception::Debug);
    }
    Ok(())
}

fn save(p: &mut Processor, layout: Layout, how: Switch) -> Result<(), Exception> {
    let cpu = p.context.cpu.clone();
    let flags = cpu.flags() & if how == Switch::Return { !NESTED_TASK } else { u32::MAX };
    for (index, value) in [cpu.eip, flags].into_iter().chain(cpu.regs).take(SEGMENTS).enumerate() {
        p.write_system(layout.field(index), layout.width, value.into())?;
    }
    let mut selectors = Seg::ALL.into_iter().take(layout.segments).zip(SEGMENTS..);
    selectors.try_for_each(|(seg, index)| p.write_system(layout.field(index), Word, cpu.seg(seg).into()))
}

fn load(p: &mut Processor, layout: Layout, fields: &[u32; MOST_FIELDS]) -> Result<(), Exception> {
    let (cpu, is_virtual) = (&mut p.context.cpu, fields[FLAGS] & VIRTUAL_8086 != 0);
    let selector = |seg: Seg| if (seg as usize) < layout.segments { fields[SEGMENTS + seg as usize] as u16 } else { 0 };
    let ldt = fields[SEGMENTS + layout.segments] as u16;
    // A 286's task leaves ones in the upper halves.
    let upper = !(layout.width.mask() as u32);
    cpu.regs.iter_mut().zip(&fields[REGISTERS..SEGMENTS]).for_each(|(register, value)| *register = upper | value);
    (cpu.eip, cpu.system.ldt) = (fields[0], Segment { selector: ldt, ..Segment::default() });
    cpu.resumes = fields[FLAGS] & RESUME != 0 && cpu.system.has_breakpoints();
    cpu.load_flags(fields[FLAGS]);
    for seg in Seg::ALL {
        let unchecked = Segment { selector: selector(seg), ..Segment::default() };
        cpu.set_segment(seg, if is_virtual { Segment::virtual_8086(selector(seg)) } else { unchecked });
    }
    p.context.cpu.system.ldt = descriptor::local_table(p, ldt, InvalidTss, InvalidTss)?;
    if is_virtual {
        p.context.cpu.eip &= 0xFFFF;
        return Ok(());
    }
    let level = requested(selector(Seg::Cs));
    for seg in [Seg::Ss, Seg::Cs, Seg::Ds, Seg::Es, Seg::Fs, Seg::Gs] {
        let segment = match seg {
            Seg::Cs => descriptor::code_at_own_level(p, selector(seg), InvalidTss)?.load(p)?,
            _ => descriptor::data(p, seg, selector(seg), level, InvalidTss)?,
        };
        p.context.cpu.set_segment(seg, segment);
    }
    Ok(())
}
