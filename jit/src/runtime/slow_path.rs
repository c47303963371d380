//! The interpreter's slow path, as compiled code of every tier uses it without returning to the dispatcher.

use super::{exit::Outcome, lazy::tag, state::Runtime};
use crate::{
    Bus, Cpu, Seg, Width,
    blocks::Step,
    context::{Context, Processor},
    cpu::Mode,
    decode::{Insn, Kind, Op},
    interp,
    semantics::system,
};

/// What a helper answers, in place of an address, if its caller can go on to the next instruction.
pub(crate) const GO_ON: u64 = 1;

/// Calls a service. Says whether the segments may no longer lie as compiled code takes them to.
#[inline(always)]
fn serve(context: &mut Context, bus: &mut dyn Bus, insn: &Insn, origin: u32) -> bool {
    // A real-mode segment is all in its selector and base. After any other service, the next entry checks again.
    let segments = |cpu: &Cpu| cpu.segments.each_ref().map(|it| (it.segment.base, it.segment.selector));
    let before = segments(&context.cpu);
    context.cpu.eip = insn.next.wrapping_add(origin);
    context.budget -= 1;
    interp::serve(context, bus, insn.immediate as u8);
    segments(&context.cpu) != before || context.cpu.mode.has(Mode::DESCRIPTORS)
}

impl Runtime {
    /// The steps of a block from the one that `place` names. A copy would cost more than many a helper's own work.
    ///
    /// # Safety
    ///
    /// The reference must not outlast the present run of compiled code, during which no block is dropped.
    #[inline(always)]
    pub(super) unsafe fn steps<'a>(&self, place: Outcome) -> &'a [Step] {
        let (block, step) = place.step();
        // SAFETY: they are in an allocation of their own that never changes, and the caller vouches for how long that lasts.
        unsafe { &*std::ptr::from_ref(&self.cache.blocks[block as usize].steps[step..]) }
    }

    /// The code that returns to the dispatcher, with EIP and the budget as the context has them.
    #[inline(always)]
    pub(super) fn leave(&mut self, outcome: Outcome) -> u64 {
        self.shortcuts.budget = self.context.budget as u32;
        self.outcome = outcome;
        self.ways.leave
    }

    /// The code for wherever the interpreter has gone. Unless it `keeps_calls`, no return is predicted any more.
    #[inline]
    pub(super) fn go_on(&mut self, keeps_calls: bool) -> u64 {
        let context = &mut self.context;
        let (pc, base) = (context.cpu.location(), context.cpu.segment(Seg::Cs).base);
        let physical =
            if context.needs_attention() { None } else { context.peek_code(base.wrapping_add(pc.eip()), pc.mode()) };
        let code = physical.and_then(|physical| context.tables.links.find(pc, base, physical));
        let Some(code) = code.filter(|_| !context.memory.disturbed && context.budget > 0) else {
            return self.leave(Outcome::default());
        };
        self.update_shortcuts();
        if keeps_calls || self.ways.unwind == 0 {
            return code;
        }
        self.ways.onward = code;
        self.ways.unwind
    }

    /// Carries out a step whose offsets count from `origin`, leaving `reserve` of the budget.
    #[inline]
    pub(super) fn delegate(&mut self, step: &Step, origin: u32, budget: i64, reserve: i64) -> u64 {
        if self.load_data_segment(&step.insn) {
            self.context.cpu.eip = step.insn.next.wrapping_add(origin);
            self.context.budget = budget - 1;
            return if self.context.memory.disturbed { self.leave(Outcome::default()) } else { GO_ON };
        }
        let (insn, context) = (&step.insn, &mut self.context);
        self.lazy.evaluate(&mut context.cpu.flags);
        let next = context.cpu.location().near(insn.next).plus(origin);
        context.budget = budget - reserve;
        context.end = context.end.wrapping_sub(reserve as u64);
        // Nothing but a service moves a segment and then goes straight on, except what loads one, which the caller knows.
        let may_have_moved = self.with_bus(|context, bus| {
            if insn.op == Op::Service {
                return serve(context, bus, insn, origin);
            }
            interp::execute(context, bus, insn, origin);
            context.has_switched_task || insn.op.ends_block()
        });
        let context = &mut self.context;
        context.budget += reserve;
        context.end = context.end.wrapping_add(reserve as u64);
        if may_have_moved || context.cpu.location() != next || context.needs_attention() {
            return self.go_on(false);
        }
        if let Some(seg) = insn.loaded_segment() {
            self.update_layout(seg);
        }
        GO_ON
    }

    /// The commonest of the instructions that go through descriptors, where it does not fault. Says whether it was that.
    #[inline(always)]
    fn load_data_segment(&mut self, insn: &Insn) -> bool {
        let is_from_register = insn.op == Op::MovToSeg && insn.dst.kind == Kind::Register;
        if !is_from_register || !insn.mode.has(Mode::DESCRIPTORS) || insn.segment() == Seg::Ss {
            return false;
        }
        let (seg, selector) = (insn.segment(), self.context.cpu.read(insn.dst.register, Width::Word) as u16);
        if !self.with_bus(|context, bus| system::load_selector(&mut Processor { context, bus }, seg, selector).is_ok())
        {
            return false;
        }
        self.update_layout(seg);
        true
    }

    /// Does what it can of a REP, leaving `reserve`. Says whether it has finished, and then leaves one cycle to be charged.
    #[inline]
    pub(super) fn repeat(&mut self, step: &Step, budget: i64, reserve: i64) -> bool {
        let most = (budget - reserve) as u32;
        let (done, is_finished) = self.with_bus(|context, bus| interp::repeat_in_bulk(context, bus, &step.insn, most));
        if done != 0 && step.insn.repeated().compares() {
            self.lazy.tags = [tag::STORED; 4];
        }
        let cycles = done.saturating_sub(is_finished.into());
        self.context.budget = budget - i64::from(cycles);
        self.context.uncounted += u64::from(cycles);
        is_finished
    }

    /// Reads a port, with the budget as it is after the instruction.
    #[inline]
    pub(super) fn input(&mut self, port: u16, width: Width, budget: i64) -> u32 {
        self.context.budget = budget;
        self.with_bus(|context, bus| context.with_io(|_, io| bus.input(port, width, io)))
    }

    #[inline]
    pub(super) fn output(&mut self, port: u16, width: Width, value: u32, budget: i64) {
        self.context.budget = budget;
        self.with_bus(|context, bus| context.with_io(|_, io| bus.output(port, width, value, io)));
    }

    /// Whether a port has asked for compiled code to be left.
    #[inline(always)]
    pub(super) fn is_interrupted(&self) -> bool {
        self.context.stop | self.context.memory.disturbed
    }
}
