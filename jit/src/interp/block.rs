//! Running a decoded block, on the fast path wherever that will do.

use super::{fast, slow::execute};
use crate::{
    Bus,
    blocks::{Block, Step},
    context::Context,
};

/// Runs as much of a block as the budget allows. Says whether all is quiet afterwards.
#[inline(always)]
pub(crate) fn run_block(context: &mut Context, bus: &mut dyn Bus, block: &Block) -> bool {
    let steps = &block.steps[..];
    if context.budget < steps.len() as i64 {
        return run_in_parts(context, bus, steps, false);
    }
    context.cpu.eip = block.end;
    let undone = fast::run(context, steps);
    context.budget -= (steps.len() - undone) as i64;
    undone == 0 || run_in_parts(context, bus, &steps[steps.len() - undone..], true)
}

/// Goes to and fro between the two paths.
#[inline(never)]
fn run_in_parts(context: &mut Context, bus: &mut dyn Bus, mut steps: &[Step], mut first_declines: bool) -> bool {
    loop {
        if let ([step, rest @ ..], true) = (steps, first_declines) {
            let (next, base) = (context.cpu.location().near(step.insn.next), context.cpu.code_address().base);
            execute(context, bus, &step.insn);
            if context.needs_attention() || context.cpu.location() != next || context.cpu.code_address().base != base {
                return !context.needs_attention();
            }
            steps = rest;
        }
        steps = &steps[..steps.len().min(context.budget as usize)];
        let Some(last) = steps.last() else { return true };
        context.cpu.eip = last.insn.next;
        let done = steps.len() - fast::run(context, steps);
        context.budget -= done as i64;
        (steps, first_declines) = (&steps[done..], true);
    }
}
