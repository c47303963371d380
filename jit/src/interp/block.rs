//! Running a decoded block, on the fast path wherever that will do.

use super::{fast, slow::execute};
use crate::{
    Bus,
    blocks::{Block, Step},
    context::Context,
};

/// Runs as much as the budget allows of the block at CS:EIP. Says whether all is quiet afterwards.
#[inline(always)]
pub(crate) fn run_block(context: &mut Context, bus: &mut dyn Bus, block: &Block) -> bool {
    let steps = &block.steps[..];
    context.origin = context.cpu.eip.wrapping_sub(block.site.pc.eip());
    if context.budget < steps.len() as i64 {
        return run_steps(context, bus, steps, false);
    }
    context.cpu.eip = block.end.wrapping_add(context.origin);
    let undone = fast::run(context, steps);
    context.budget -= (steps.len() - undone) as i64;
    undone == 0 || run_steps(context, bus, &steps[steps.len() - undone..], true)
}

/// Runs the last steps of a block at the context's origin, going to and fro between the two paths. Says whether all is
/// quiet afterwards.
#[inline(never)]
pub(crate) fn run_steps(
    context: &mut Context,
    bus: &mut dyn Bus,
    mut steps: &[Step],
    mut first_declines: bool,
) -> bool {
    let origin = context.origin;
    loop {
        if let ([step, rest @ ..], true) = (steps, first_declines) {
            let next = context.cpu.location().near(step.insn.next).plus(origin);
            let base = context.cpu.code_address().base;
            execute(context, bus, &step.insn, origin);
            if context.needs_attention() || context.cpu.location() != next || context.cpu.code_address().base != base {
                return !context.needs_attention();
            }
            steps = rest;
        }
        steps = &steps[..steps.len().min(context.budget.max(0) as usize)];
        let Some(last) = steps.last() else { return true };
        context.cpu.eip = last.insn.next.wrapping_add(origin);
        let done = steps.len() - fast::run(context, steps);
        context.budget -= done as i64;
        steps = &steps[done..];
        first_declines = true;
    }
}
