//! Running compiled code on a host that has a baseline tier, and that tier's helpers.
//!
//! Every tier is entered with the guest's registers pinned in the host's, as `backend/baseline` describes.

use super::{
    exit::{Outcome, Reason, Source},
    slow_path::GO_ON,
    state::Runtime,
};
use crate::{
    Bus, Cpu, Reg, Seg,
    blocks::Step,
    cpu::Mode,
    decode::{Insn, Kind, Op},
    interp,
    memory::IN_PAGE,
};

/// Gives functions, or a function's type, the convention that pinned code uses. On x86-64 that is System V's, under
/// Windows too.
macro_rules! convention {
    (@$abi:literal fn($($argument:ty),*)) => { unsafe extern $abi fn($($argument),*) };
    (@$abi:literal $($(#[$doc:meta])* fn $name:ident($runtime:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {$(
        $(#[$doc])*
        unsafe extern $abi fn $name($runtime: *mut Runtime $(, $argument: $type)*) -> $result {
            // SAFETY: `Runtime::enter` has lent the runtime to the caller, which does not touch it during the call.
            let $runtime = unsafe { &mut *$runtime };
            $body
        }
    )*};
    ($($item:tt)*) => {
        cfg_select! {
            target_arch = "x86_64" => { convention! { @"sysv64" $($item)* } }
            _ => { convention! { @"C" $($item)* } }
        }
    };
}

/// The addresses of the code that all regions share. [`Ways`](super::state::Ways) says what each is for.
#[derive(Clone, Copy)]
pub(crate) struct Thunks {
    /// A function of the runtime and of the code to run.
    pub enter: u64,
    pub leave: u64,
    pub unwind: u64,
    pub side_exit: u64,
    pub carry_out: u64,
    pub pack_flags: u64,
}

impl Thunks {
    /// The addresses of the helpers behind `side_exit`, `carry_out` and `pack_flags`.
    pub fn helpers() -> [u64; 3] {
        [side_exit as *const (), carry_out as *const (), pack_flags as *const ()]
            .map(|helper| helper.expose_provenance() as u64)
    }
}

convention! {
    /// Goes on from where a block's code could not. Of a jump that is not chained, `target` is the offset.
    fn side_exit(runtime, outcome: Outcome, target: u32) -> u64 {
        runtime.side_exit(outcome, target)
    }

    /// Carries out one of a block's instructions, for all of which the budget has been charged.
    fn carry_out(runtime, place: Outcome) -> u64 {
        runtime.carry_out(place)
    }

    fn pack_flags(runtime) -> u32 {
        runtime.lazy.pack(&mut runtime.context.cpu.flags)
    }
}

impl Runtime {
    /// Must come before any code is entered.
    pub fn set_thunks(&mut self, thunks: Thunks) {
        self.shortcuts.side_exit = thunks.side_exit;
        self.ways.leave = thunks.leave;
        self.ways.unwind = thunks.unwind;
        self.ways.carry_out = thunks.carry_out;
        self.ways.pack_flags = thunks.pack_flags;
    }

    /// Runs compiled code for CS:EIP, and says why it has returned.
    ///
    /// # Safety
    ///
    /// The thunks must be live, and this runtime's. `code`, every link and every chained jump must lead to live code that
    /// was made for the present memory, and the context must have been synchronised since that last changed.
    #[inline(always)]
    pub unsafe fn enter(&mut self, thunks: Thunks, bus: &mut dyn Bus, code: u64) -> Outcome {
        type Enter = convention!(fn(u64, u64));
        // SAFETY: the caller vouches for the thunks and the code.
        self.lend(bus, |runtime| unsafe { std::mem::transmute::<usize, Enter>(thunks.enter as usize)(runtime, code) })
    }

    /// What is added to the offsets of the running block.
    #[inline(always)]
    fn origin(&self) -> u32 {
        self.context.cpu.mode.origin(self.shortcuts.page)
    }

    fn side_exit(&mut self, outcome: Outcome, target: u32) -> u64 {
        // SAFETY: they are not kept.
        let (steps, origin) = (unsafe { self.steps(outcome) }, self.origin());
        let (block, context) = (&self.cache.blocks[outcome.step().0 as usize], &mut self.context);
        context.budget = self.shortcuts.budget.into();
        match outcome.reason() {
            Reason::Unlinked => {}
            Reason::UnchainedJump | Reason::UnchainedEnd => {
                context.cpu.eip = if context.cpu.mode.is_relocatable() { origin | target & IN_PAGE } else { target };
            }
            // Under paging a link is for a physical address, which any page may map.
            Reason::Refused if context.cpu.mode.has(Mode::PAGED) => {
                let linear = self.shortcuts.page | block.site.physical & IN_PAGE;
                context.cpu.eip = linear.wrapping_sub(context.cpu.segment(Seg::Cs).base);
            }
            Reason::Refused => context.cpu.eip = block.site.pc.eip(),
            reason => {
                context.budget = self.shortcuts.budget.wrapping_add(steps.len() as u32).into();
                context.cpu.eip = steps.first().map_or(block.end, |step| step.insn.ip()).wrapping_add(origin);
                if matches!(reason, Reason::Left | Reason::Missed) {
                    return self.finish_block(outcome, steps, origin);
                }
            }
        }
        self.leave(outcome)
    }

    /// Interprets the rest of a block, which fills the TLB if that is all that was wrong, and goes on in compiled code.
    fn finish_block(&mut self, outcome: Outcome, steps: &[Step], origin: u32) -> u64 {
        let segment = |cpu: &Cpu| (cpu.segment(Seg::Cs), cpu.mode);
        let (before, (block, step)) = (segment(&self.context.cpu), outcome.step());
        self.lazy.evaluate(&mut self.context.cpu.flags);
        self.context.origin = origin;
        self.context.has_filled_tlb = false;
        self.with_bus(|context, bus| interp::run_steps(context, bus, steps, true));
        let is_futile = outcome.reason() == Reason::Missed && !self.context.has_filled_tlb;
        if is_futile && self.cache.blocks[block as usize].history.misses.note(self.context.cycles()) {
            return self.leave(Outcome::new(Reason::MissesOften, Source::Step(block, step)));
        }
        let returns = steps.last().is_some_and(|last| matches!(last.insn.op, Op::Ret | Op::RetFar | Op::Iret));
        self.go_on(!returns && segment(&self.context.cpu) == before)
    }

    #[inline(always)]
    fn carry_out(&mut self, place: Outcome) -> u64 {
        // SAFETY: they are not kept.
        let (steps, origin) = (unsafe { self.steps(place) }, self.origin());
        let (step, insn, reserve) = (&steps[0], &steps[0].insn, steps.len() as i64 - 1);
        let budget = i64::from(self.shortcuts.budget) + reserve + 1;
        let answer = if matches!(insn.op, Op::In | Op::Out) && !insn.mode.guards_ports() && !insn.is_live() {
            self.use_port(insn, origin, budget - 1)
        } else if !insn.is_bulk() {
            self.delegate(step, origin, budget, reserve)
        } else if self.repeat(step, budget, reserve) {
            self.context.budget -= 1;
            GO_ON
        } else if self.context.budget > reserve {
            self.delegate(step, origin, self.context.budget, reserve)
        } else {
            self.context.cpu.eip = insn.ip().wrapping_add(origin);
            self.leave(Outcome::default())
        };
        if answer == GO_ON {
            self.shortcuts.budget = (self.context.budget - reserve) as u32;
        }
        answer
    }

    /// IN and OUT, which leave the flags where they are.
    fn use_port(&mut self, insn: &Insn, origin: u32, budget: i64) -> u64 {
        let cpu = &self.context.cpu;
        let port = if insn.dst.kind == Kind::Register { cpu.dx() } else { insn.immediate as u16 & 0xFF };
        if insn.op == Op::Out {
            self.output(port, insn.width, cpu.read(Reg::Ax as u8, insn.width), budget);
        } else {
            let value = self.input(port, insn.width, budget);
            self.context.cpu.write(Reg::Ax as u8, insn.width, value);
        }
        self.context.cpu.eip = insn.next.wrapping_add(origin);
        if self.is_interrupted() { self.leave(Outcome::default()) } else { GO_ON }
    }
}
