//! Entering the handler of an interrupt or an exception, in any mode.

use super::{
    descriptor::{Descriptor, code, kind, require},
    direct::Direct,
    stack::Stack,
    task::{self, Switch},
    transfer::{self, DATA_SEGMENTS},
};
use crate::{
    Flag, Segment,
    Width::Dword,
    context::Processor,
    cpu::{
        Exception::{self, NotPresent, Protection},
        Mode, NESTED_TASK, RESUME, VIRTUAL_8086,
    },
    decode::Insn,
    semantics::{
        control::enter_handler,
        emit::{Abort, Flow},
    },
    value::Int,
};

/// The bit of an error code that says that it names a vector.
const IN_IDT: u16 = 2;
/// A chain of faults doubles within three steps, unless task switches that fault in the new task feed it.
const MOST_ATTEMPTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    /// INT n, INT3 or INTO, which need the gate's permission.
    Software(u8),
    /// An interrupt from a device, or a trap.
    External(u8),
    Fault(Exception),
}

impl Event {
    fn vector(self) -> u8 {
        match self {
            Self::Software(vector) | Self::External(vector) => vector,
            Self::Fault(exception) => exception.vector(),
        }
    }
}

/// Enters a handler that will return to CS:EIP. If that faults it enters another, and in the end it shuts down.
pub(crate) fn deliver<E: Direct>(e: &mut E, mut event: Event) {
    e.cpu().halted = false;
    let is_delivered = (0..MOST_ATTEMPTS).find_map(|_| {
        let Err(Abort::Fault(second)) = enter(e, event) else { return Some(true) };
        event = Event::Fault(match event {
            Event::Fault(Exception::Double) => return Some(false),
            Event::Fault(first) if first.doubles_with(second) => Exception::Double,
            Event::Software(_) => second,
            _ => second.external(),
        });
        None
    });
    if is_delivered != Some(true) {
        let cpu = e.cpu();
        cpu.set_flag(Flag::Interrupt, false);
        // A real-mode program that has only run out of stack is left halted.
        (cpu.halted, cpu.is_shut_down) = (true, cpu.mode.has(Mode::PROTECTED | Mode::UNUSUAL_REAL));
    }
    e.processor().into_iter().for_each(|processor| processor.context.synchronise());
}

pub(super) fn enter<E: Direct>(e: &mut E, event: Event) -> Flow {
    let mut p = e.processor()?;
    let cpu = &p.context.cpu;
    if cpu.is_protected() {
        return Ok(enter_by_gate(&mut p, event)?);
    }
    let (table, entry, here) = (cpu.idt(), 4 * u16::from(event.vector()), Insn::ending_at(cpu.location()));
    require(entry + 3 <= table.limit, Protection(0))?;
    let handler = p.read_system(table.base.wrapping_add(entry.into()), Dword)?;
    enter_handler(e, &here, Int::dword(handler as u32))
}

fn enter_by_gate(p: &mut Processor, event: Event) -> Result<(), Exception> {
    let cpu = &p.context.cpu;
    let (table, entry, current, is_virtual) =
        (cpu.idt(), 8 * u16::from(event.vector()), cpu.privilege(), cpu.is_virtual_8086());
    require(entry + 7 <= table.limit, Protection(entry | IN_IDT))?;
    let descriptor = Descriptor::at(p, 0, table.base.wrapping_add(entry.into()))?;
    let is_gate = [kind::INTERRUPT_GATE, kind::TRAP_GATE, kind::TASK_GATE].into_iter().any(|kind| descriptor.is(kind));
    let is_allowed = !matches!(event, Event::Software(_)) || descriptor.segment.privilege() >= current;
    require(is_gate && is_allowed, Protection(entry | IN_IDT))?;
    require(descriptor.segment.is_present(), NotPresent(entry | IN_IDT))?;
    let (gate, error_code) =
        (descriptor.gate(), if let Event::Fault(fault) = event { fault.error_code() } else { None });
    if descriptor.is(kind::TASK_GATE) {
        return task::switch(p, gate.selector, Switch::Call, error_code);
    }

    let (target, level) = transfer::behind(p, gate)?;
    require(level == 0 || !is_virtual, Protection(code(gate.selector)))?;
    let mut stack = if level == current { Stack::current(&p.context.cpu) } else { task::inner_stack(p, level)? };
    let cpu = &p.context.cpu;
    let [es, ds, fs, gs] = DATA_SEGMENTS.map(|seg| cpu.seg(seg).into());
    // RF lets the instruction start again without meeting its breakpoint twice.
    let resumes = matches!(event, Event::Fault(fault) if fault != Exception::Debug);
    let flags = cpu.flags() | if resumes { RESUME } else { 0 };
    let frame =
        [gs, fs, ds, es, cpu.ss().into(), cpu.esp(), flags, cpu.cs().into(), cpu.eip, error_code.unwrap_or(0).into()];
    let first = if is_virtual { 0 } else { 4 + 2 * usize::from(level == current) };
    stack.push(p, gate.width, &frame[first..frame.len() - usize::from(error_code.is_none())])?;
    transfer::arrive(p, target, gate.offset, level, stack)?;

    let cpu = &mut p.context.cpu;
    let interrupt = if descriptor.is(kind::INTERRUPT_GATE) { Flag::Interrupt.bit() } else { 0 };
    cpu.flags.system &= !(Flag::Trap.bit() | NESTED_TASK | VIRTUAL_8086 | interrupt);
    DATA_SEGMENTS.into_iter().filter(|_| is_virtual).for_each(|seg| cpu.set_segment(seg, Segment::default()));
    cpu.resumes = false;
    cpu.update_mode();
    Ok(())
}
