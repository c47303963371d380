//! The slow path: one instruction at a time, with its faults and traps.

use super::interpreter::Interpreter;
use crate::{
    Bus, Fault, Flag, Seg,
    context::Context,
    cpu::{Exception, dr6},
    decode::{Insn, Op, RecentInstructions},
    semantics::{
        self,
        emit::{Abort, Flow},
        faults,
        system::{self, Event},
        vector, x87,
    },
};

/// Carries out any instruction, whose offsets count from `origin`, and charges for it. Says whether it ended without
/// entering an interrupt's handler.
pub(crate) fn execute(context: &mut Context, bus: &mut dyn Bus, insn: &Insn, origin: u32) -> bool {
    let mut copy;
    let insn = if insn.is_live() || origin != 0 {
        copy = *insn;
        copy.refresh(&context.memory);
        copy.relocate(origin);
        &copy
    } else {
        insn
    };
    context.cpu.eip = insn.next;
    context.has_switched_task = false;
    context.new_hints = 0;
    context.budget -= 1;
    let mut interpreter = Interpreter { context, bus: Some(bus) };
    let outcome = match insn.op {
        Op::Rep | Op::Service | Op::Escape => interpreter.delegated(insn),
        _ => match semantics::execute(&mut interpreter, insn) {
            Err(Abort::Declined) => interpreter.delegated(insn),
            outcome => outcome,
        },
    };
    if context.new_hints != 0 {
        *context.hints(insn.physical) |= context.new_hints;
    }
    let Err(Abort::Fault(exception)) = outcome else { return insn.op != Op::Int };
    let mut start = context.cpu.eip;
    if !context.has_switched_task {
        let resume = faults::commit(&mut Interpreter { context, bus: Some(bus) }, insn, exception);
        (start, context.cpu.eip) = (insn.ip(), resume);
    }
    raise(context, bus, exception, start);
    false
}

/// Enters the handler of an exception in the instruction at the offset `start`. It will return to EIP.
#[cold]
fn raise(context: &mut Context, bus: &mut dyn Bus, exception: Exception, start: u32) {
    let (cpu, vector) = (&mut context.cpu, exception.vector());
    let address = cpu.location().near(start).address(cpu.segment(Seg::Cs).base);
    let error_code = exception.error_code().filter(|_| cpu.is_protected());
    let fault = Fault { vector, address, error_code };
    cpu.last_fault = Some(fault);
    bus.exception(fault, cpu, &context.memory);
    let event = if exception == Exception::Overflow { Event::Software(vector) } else { Event::Fault(exception) };
    system::deliver(&mut Interpreter { context, bus: Some(bus) }, event);
}

/// Enters an interrupt's handler. It costs no cycle.
pub(crate) fn interrupt(context: &mut Context, bus: &mut dyn Bus, vector: u8) {
    system::deliver(&mut Interpreter { context, bus: Some(bus) }, Event::External(vector));
}

/// Fetches one instruction and carries it out, with the debug exceptions before and after it. Says what it was.
pub(crate) fn step(context: &mut Context, bus: &mut dyn Bus, recent: &mut RecentInstructions) -> Op {
    const EXECUTION: u32 = 0;
    let cpu = &mut context.cpu;
    let (is_traced, resumes) = (cpu.flags.system & Flag::Trap.bit() != 0, std::mem::take(&mut cpu.resumes));
    let met = if resumes || !cpu.system.has_breakpoints() {
        0
    } else {
        cpu.system.breakpoints_at(cpu.code_address().linear(), 1, &[EXECUTION])
    };
    cpu.system.debug[6] |= met;
    context.breakpoints_met = 0;
    match if met == 0 { context.fetch(recent) } else { Err(Exception::Debug) } {
        Ok(insn) => {
            let is_done = execute(context, bus, &insn, 0);
            let traps = is_traced && context.shadow != context.cycles();
            let causes = std::mem::take(&mut context.breakpoints_met) | if traps { dr6::SINGLE_STEP } else { 0 };
            if is_done && causes != 0 {
                context.cpu.system.debug[6] |= causes;
                interrupt(context, bus, Exception::Debug.vector());
            }
            insn.op
        }
        Err(exception) => {
            context.budget -= 1;
            raise(context, bus, exception, context.cpu.eip);
            Op::Invalid
        }
    }
}

impl Interpreter<'_, '_> {
    /// Carries out an instruction that the semantics have delegated or declined.
    #[inline(always)]
    fn delegated(&mut self, insn: &Insn) -> Flow {
        match insn.op {
            Op::Rep => self.repeat(insn),
            Op::Service => {
                serve(self.context, self.bus.as_deref_mut().ok_or(Abort::Declined)?, insn.immediate as u8);
                Ok(())
            }
            op if op.is_float() || op == Op::Wait => x87::execute_exactly(self, insn),
            Op::Mmx | Op::Sse | Op::SseFloat | Op::Fxsave | Op::Fxrstor => vector::execute_exactly(self, insn),
            _ => system::execute(self, insn),
        }
    }
}

/// Calls a service. A BIOS that runs in virtual-8086 mode sees memory through the page tables.
#[inline(always)]
pub(crate) fn serve(context: &mut Context, bus: &mut dyn Bus, number: u8) {
    let paging = context.cpu.paging();
    if paging.is_some() {
        context.memory.set_paging(paging);
    }
    context.with_io(|cpu, io| bus.service(number, cpu, io));
    if paging.is_some() {
        context.memory.set_paging(None);
    }
    context.synchronise();
}
