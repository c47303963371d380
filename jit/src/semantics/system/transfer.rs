//! Far jumps, calls and returns in protected mode.

use super::{
    descriptor::{self, Descriptor, Gate, code, kind, requested, require},
    stack::Stack,
    task::{self, Switch},
};
use crate::{
    Cpu, Flag, Seg, Segment,
    Width::{self, Dword},
    context::Processor,
    cpu::{
        Exception::{self, Protection},
        NESTED_TASK, RESUME, VIRTUAL_8086,
    },
};

/// The order in which a virtual-8086 program's segments are popped.
pub(super) const DATA_SEGMENTS: [Seg; 4] = [Seg::Es, Seg::Ds, Seg::Fs, Seg::Gs];

/// Goes to code that has passed its other checks, with this stack.
#[inline(always)]
pub(super) fn arrive(
    p: &mut Processor,
    target: Descriptor,
    eip: u32,
    level: u8,
    stack: Stack,
) -> Result<(), Exception> {
    require(eip <= target.segment.limit, Protection(0))?;
    let segment = target.load_code(p, level)?;
    let cpu = &mut p.context.cpu;
    stack.commit(cpu);
    cpu.set_segment(Seg::Cs, segment);
    cpu.eip = eip;
    Ok(())
}

/// The code that a gate leads to, and the level at which it will run.
#[inline(always)]
pub(super) fn behind(p: &mut Processor, gate: Gate) -> Result<(Descriptor, u8), Exception> {
    let (target, current) = (Descriptor::read(p, gate.selector, Protection)?, p.context.cpu.privilege());
    require(target.segment.is_code() && target.segment.privilege() <= current, Protection(code(gate.selector)))?;
    target.require_present()?;
    Ok((target, if target.segment.is_conforming() { current } else { target.segment.privilege() }))
}

/// JMP, or CALL with its operand size.
pub(super) fn far(p: &mut Processor, selector: u16, offset: u32, call: Option<Width>) -> Result<(), Exception> {
    let target = Descriptor::read(p, selector, Protection)?;
    let (segment, refused, cpu) = (target.segment, Protection(code(selector)), &p.context.cpu);
    let (current, caller, mut stack) = (cpu.privilege(), [cpu.cs().into(), cpu.eip], Stack::current(cpu));
    if segment.is_code() {
        let is_level = segment.privilege() == current && requested(selector) <= current;
        require(if segment.is_conforming() { segment.privilege() <= current } else { is_level }, refused)?;
        target.require_present()?;
        call.map_or(Ok(()), |width| stack.push(p, width, &caller))?;
        return arrive(p, target, offset, current, stack);
    }
    let is_known = [kind::CALL_GATE, kind::TASK_GATE, kind::TASK].into_iter().any(|kind| target.is(kind));
    require(is_known && segment.privilege() >= current.max(requested(selector)), refused)?;
    target.require_present()?;
    let gate = target.gate();
    if !target.is(kind::CALL_GATE) {
        let task = if target.is(kind::TASK) { selector } else { gate.selector };
        return task::switch(p, task, if call.is_some() { Switch::Call } else { Switch::Jump }, None);
    }
    let (target, level) = behind(p, gate)?;
    require(level == current || call.is_some(), Protection(code(gate.selector)))?;
    if level != current {
        let outer = std::mem::replace(&mut stack, task::inner_stack(p, level)?);
        stack.push(p, gate.width, &[p.context.cpu.ss().into(), p.context.cpu.esp()])?;
        for index in (0..gate.parameters).rev() {
            let parameter = outer.peek(p, index, gate.width)?;
            stack.push(p, gate.width, &[parameter])?;
        }
    }
    call.map_or(Ok(()), |_| stack.push(p, gate.width, &caller))?;
    arrive(p, target, gate.offset, level, stack)
}

/// Goes back to `selector:eip`, which have been popped from `stack`.
fn go_back(
    p: &mut Processor,
    mut stack: Stack,
    (selector, eip): (u16, u32),
    width: Width,
    arguments: u32,
) -> Result<(), Exception> {
    let (current, level) = (p.context.cpu.privilege(), requested(selector));
    require(level >= current, Protection(code(selector)))?;
    let target = descriptor::code_at_own_level(p, selector, Protection)?;
    stack.release(arguments);
    if level == current {
        return arrive(p, target, eip, level, stack);
    }
    let (esp, ss) = (stack.pop(p, width)?, stack.pop(p, width)? as u16);
    let segment = descriptor::data(p, Seg::Ss, ss, level, Protection)?;
    let mut outer = Stack::other(&p.context.cpu, segment, esp);
    outer.release(arguments);
    arrive(p, target, eip, level, outer)?;
    // The outer level must not keep a way into the inner one's data.
    for seg in DATA_SEGMENTS {
        let segment = p.context.cpu.segment(seg);
        if segment.privilege() < level && !segment.is_conforming() {
            p.context.cpu.set_segment(seg, Segment::default());
        }
    }
    Ok(())
}

pub(super) fn ret_far(p: &mut Processor, width: Width, arguments: u32) -> Result<(), Exception> {
    let mut stack = Stack::current(&p.context.cpu);
    let (eip, selector) = (stack.pop(p, width)?, stack.pop(p, width)? as u16);
    go_back(p, stack, (selector, eip), width, arguments)
}

pub(super) fn iret(p: &mut Processor, width: Width) -> Result<(), Exception> {
    let (mut stack, mode) = (Stack::current(&p.context.cpu), p.context.cpu.mode);
    if p.context.cpu.flags.system & NESTED_TASK != 0 {
        return task::resume_outer(p);
    }
    let (eip, selector, flags) = (stack.pop(p, width)?, stack.pop(p, width)? as u16, stack.pop(p, width)?);
    if flags & VIRTUAL_8086 != 0 && mode.privilege() == 0 {
        enter_virtual_8086(p, stack, selector, eip, flags)?;
    } else {
        go_back(p, stack, (selector, eip), width, 0)?;
        let cpu = &mut p.context.cpu;
        cpu.flags.unpack(flags, cpu.model.writable_flags(mode) & width.mask() as u32);
        cpu.update_mode();
    }
    p.context.cpu.resumes = flags & RESUME != 0 && p.context.cpu.system.has_breakpoints();
    Ok(())
}

fn enter_virtual_8086(p: &mut Processor, mut stack: Stack, cs: u16, eip: u32, flags: u32) -> Result<(), Exception> {
    let mut popped = [0; 6];
    popped.iter_mut().try_for_each(|value| stack.pop(p, Dword).map(|found| *value = found))?;
    let (cpu, [esp, selectors @ ..]) = (&mut p.context.cpu, popped);
    cpu.load_flags(flags);
    for (seg, selector) in [Seg::Ss].into_iter().chain(DATA_SEGMENTS).zip(selectors) {
        cpu.set_segment(seg, Segment::virtual_8086(selector as u16));
    }
    cpu.set_segment(Seg::Cs, Segment::virtual_8086(cs));
    cpu.set_esp(esp);
    cpu.eip = eip & 0xFFFF;
    Ok(())
}

/// SYSENTER and SYSEXIT, which make up flat descriptors without reading any.
pub(super) fn fast_call(cpu: &mut Cpu, enters: bool) -> Result<(), Exception> {
    const FLAT_CODE: u64 = 0x00CF_9B00_0000_FFFF;
    const FLAT_DATA: u64 = 0x00CF_9300_0000_FFFF;
    let [first, inner_esp, inner_eip] = cpu.system.sysenter;
    require(code(first as u16) != 0, Protection(0))?;
    let (skip, level, esp, eip) = if enters { (0, 0, inner_esp, inner_eip) } else { (16, 3, cpu.ecx(), cpu.edx()) };
    if enters {
        cpu.flags.system &= !(VIRTUAL_8086 | Flag::Interrupt.bit());
    }
    for (seg, distance, descriptor) in [(Seg::Cs, skip, FLAT_CODE), (Seg::Ss, skip + 8, FLAT_DATA)] {
        let selector = code(first as u16).wrapping_add(distance) | level;
        cpu.set_segment(seg, Segment::from_descriptor(selector, descriptor | u64::from(level) << 45));
    }
    cpu.set_esp(esp);
    cpu.eip = eip;
    Ok(())
}
