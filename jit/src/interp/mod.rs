//! The interpreter: the semantics, carried out on numbers.
//!
//! It has two paths. The quick one has no bus, and declines whatever is not plain work on registers and RAM. The
//! careful one can do anything, an instruction at a time. Compiled code falls back on the same careful path.

mod access;
mod bulk;
mod emit;
mod float;
mod quick;
mod repeat;
mod system;

pub(crate) use self::quick::Step;
#[cfg(feature = "native")]
pub(crate) use self::{
    access::{read_linear, write_linear},
    bulk::{Bulk, bulk_for},
};
use crate::{
    Bus, Fault, Model, SegOff, Width,
    context::Context,
    decode::Insn,
    semantics::{
        self, Op, control,
        emit::{Abort, Exception},
        value::{Concrete, Int, Value},
    },
};

struct Interpreter<'a, 'b> {
    context: &'a mut Context,
    /// `None` on the quick path.
    bus: Option<&'a mut (dyn Bus + 'b)>,
}

impl Concrete for Interpreter<'_, '_> {}

/// Runs as much of a block as the budget allows. Says whether all is quiet afterwards.
#[inline(always)]
pub(crate) fn run_block(context: &mut Context, bus: &mut dyn Bus, steps: &[Step], end: u16) -> bool {
    if context.budget < steps.len() as i64 {
        return run_in_parts(context, bus, steps, false);
    }
    context.cpu.ip = end;
    let undone = quick::run(context, steps);
    context.budget -= (steps.len() - undone) as i64;
    undone == 0 || run_in_parts(context, bus, &steps[steps.len() - undone..], true)
}

/// Goes to and fro between the two paths.
#[inline(never)]
fn run_in_parts(context: &mut Context, bus: &mut dyn Bus, mut steps: &[Step], mut first_declines: bool) -> bool {
    loop {
        if let ([step, rest @ ..], true) = (steps, first_declines) {
            let cs = context.cpu.cs();
            execute(context, bus, &step.insn);
            if context.needs_attention() || context.cpu.pc() != SegOff::new(cs, step.insn.next) {
                return !context.needs_attention();
            }
            steps = rest;
        }
        steps = &steps[..steps.len().min(context.budget as usize)];
        let Some(last) = steps.last() else { return true };
        context.cpu.ip = last.insn.next;
        let done = steps.len() - quick::run(context, steps);
        context.budget -= done as i64;
        (steps, first_declines) = (&steps[done..], true);
    }
}

/// Carries out any instruction, and charges for it. Says whether it ended without entering an interrupt's handler.
pub(crate) fn execute(context: &mut Context, bus: &mut dyn Bus, insn: &Insn) -> bool {
    let mut insn = *insn;
    insn.refresh(&context.memory, context.cpu.bases[crate::Seg::Cs as usize]);
    context.cpu.ip = insn.next;
    context.budget -= 1;
    let mut interpreter = Interpreter { context, bus: Some(bus) };
    let outcome = match insn.op {
        Op::Rep | Op::Service | Op::Escape => interpreter.unusual(&insn),
        _ => match semantics::execute(&mut interpreter, &insn) {
            Err(Abort::Declined) => interpreter.unusual(&insn),
            outcome => outcome,
        },
    };
    let Err(Abort::Fault(exception)) = outcome else { return insn.op != Op::Int };
    if context.cpu.model == Model::I286 && exception == Exception::Protection {
        Interpreter { context, bus: None }.overrun(&insn);
    }
    let is_trap = exception == Exception::Overflow || exception == Exception::Divide && context.cpu.model < Model::I286;
    context.cpu.last_fault = Some(Fault { vector: exception as u8, at: SegOff::new(context.cpu.cs(), insn.ip()) });
    context.cpu.ip = if is_trap { insn.next } else { insn.ip() };
    interrupt(context, bus, exception as u8);
    false
}

/// Enters an interrupt's handler. It costs no cycle.
pub(crate) fn interrupt(context: &mut Context, bus: &mut dyn Bus, vector: u8) {
    let resume = context.cpu.ip;
    context.cpu.halted = false;
    let mut interpreter = Interpreter { context, bus: Some(bus) };
    if control::interrupt(&mut interpreter, Int::constant(Width::Byte, vector.into()), resume).is_err() {
        // With no room on the stack for the frame, a chip that checks limits shuts down.
        context.cpu.set_flag(crate::Flag::Interrupt, false);
        context.cpu.halted = true;
    }
}
