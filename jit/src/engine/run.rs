//! The dispatcher: interrupts first, then compiled code if there is any for CS:EIP, and otherwise a decoded block.

use std::collections::BTreeSet;

use super::state::Engine;
#[cfg(feature = "native")]
use super::{core::Core, jit::Jit};
use crate::{
    Bus, Flag,
    blocks::{BlockId, Site},
    decode::Op,
    interp,
};

/// A run's budget is taken in parts of at most this size, so that it fits any of the engines' counters.
const LARGEST_BUDGET: u64 = 1 << 24;
/// The cycles between two samples of a profile. A prime keeps out of step with loops.
const SAMPLING_PERIOD: u64 = 4099;
const NMI_VECTOR: u8 = 2;

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// Exactly the budget was spent.
    Budget,
    /// The bus [asked](crate::Io::stop).
    Stopped,
    /// The processor waits for an interrupt.
    Halted,
    /// The next instruction is at a [breakpoint](Engine::set_breakpoints).
    Breakpoint,
    /// A triple fault has stopped the processor. [`Cpu::last_fault`](crate::Cpu::last_fault) says what began it.
    Shutdown,
}

impl Engine {
    /// Runs for `budget` cycles, unless something ends the run sooner.
    pub fn run(&mut self, bus: &mut dyn Bus, budget: u64) -> Exit {
        let start = self.cycles();
        self.core.runtime.context.cpu.fpu.begin_run(start);
        let exit = self.run_in_parts(bus, budget);
        let end = self.cycles();
        self.core.runtime.context.cpu.fpu.end_run(end);
        exit
    }

    fn run_in_parts(&mut self, bus: &mut dyn Bus, budget: u64) -> Exit {
        let (start, mut left) = (self.cycles(), budget);
        self.begin(bus);
        loop {
            let to_sample = self.samples.as_ref().map(|_| SAMPLING_PERIOD - self.cycles() % SAMPLING_PERIOD);
            let part = left.min(to_sample.unwrap_or(LARGEST_BUDGET));
            left -= part;
            self.grant(part);
            let exit = self.spend(bus, start);
            if exit == Exit::Budget && Some(part) == to_sample {
                self.sample(SAMPLING_PERIOD);
            }
            if exit != Exit::Budget || left == 0 {
                return exit;
            }
        }
    }

    /// Between runs the embedder may have changed anything.
    pub(super) fn begin(&mut self, bus: &dyn Bus) {
        let context = &mut self.core.runtime.context;
        context.stop = false;
        context.set_interrupt_request(bus.interrupt_pending());
        self.recover();
    }

    pub(super) fn grant(&mut self, budget: u64) {
        let context = &mut self.core.runtime.context;
        (context.end, context.budget) = (context.cycles().wrapping_add(budget), budget as i64);
    }

    fn spend(&mut self, bus: &mut dyn Bus, start: u64) -> Exit {
        #[cfg(feature = "native")]
        self.with_jit(Jit::resume);
        loop {
            if let Some(exit) = self.attend(bus, start) {
                return exit;
            }
            let context = &self.core.runtime.context;
            if context.needs_attention() || context.is_observed() || !self.run_blocks(bus) {
                self.step(bus);
            }
        }
    }

    /// Does what is due between two instructions of a run that began at the cycle count `start`.
    pub(super) fn attend(&mut self, bus: &mut dyn Bus, start: u64) -> Option<Exit> {
        let context = &mut self.core.runtime.context;
        if context.stop {
            return Some(Exit::Stopped);
        }
        let mut has_moved = context.cycles() != start;
        if context.cpu.system.is_nmi_pending && !context.cpu.system.is_nmi_blocked && context.budget > 0 {
            context.cpu.system.is_nmi_pending = false;
            context.cpu.system.is_nmi_blocked = context.cpu.is_protected();
            interp::interrupt(context, bus, NMI_VECTOR);
            has_moved = true;
        }
        let is_due = context.cpu.flags.system & context.watched_flags & Flag::Interrupt.bit() != 0;
        if is_due && context.budget > 0 && context.shadow != context.cycles() {
            let vector = bus.acknowledge_interrupt();
            interp::interrupt(context, bus, vector);
            context.set_interrupt_request(bus.interrupt_pending());
            has_moved = true;
        }
        if context.memory.disturbed {
            self.recover();
        }
        let (context, breakpoints) = (&self.core.runtime.context, self.core.runtime.cache.breakpoints());
        match &context.cpu {
            cpu if cpu.halted => Some(if cpu.is_shut_down { Exit::Shutdown } else { Exit::Halted }),
            cpu if has_moved && breakpoints.contains(&cpu.code_address().linear()) => Some(Exit::Breakpoint),
            _ => (context.budget <= 0).then_some(Exit::Budget),
        }
    }

    pub(super) fn step(&mut self, bus: &mut dyn Bus) -> Op {
        interp::step(&mut self.core.runtime.context, bus, &mut self.core.runtime.cache.recent)
    }

    /// Runs blocks until something needs attention. Says false if the very first instruction cannot be in a block.
    fn run_blocks(&mut self, bus: &mut dyn Bus) -> bool {
        let (start, mut id) = (self.core.runtime.context.budget, 0);
        while self.core.runtime.context.budget > 0 {
            let Some(next) =
                self.core.runtime.cache.find_after(id, &mut self.core.runtime.context).or_else(|| self.decode_block())
            else {
                return self.core.runtime.context.budget != start;
            };
            id = next;
            #[cfg(feature = "native")]
            if self.jit.is_some() {
                if self.run_warming(id, bus) {
                    continue;
                }
                break;
            }
            if !interp::run_block(&mut self.core.runtime.context, bus, &self.core.runtime.cache.blocks[id as usize]) {
                break;
            }
        }
        true
    }

    /// Runs a block in whichever way is quickest, and helps it towards being compiled. Says whether all is quiet.
    #[cfg(feature = "native")]
    #[inline(always)]
    fn run_warming(&mut self, id: BlockId, bus: &mut dyn Bus) -> bool {
        if self.core.runtime.cache.blocks[id as usize].history.tick() {
            let start = self.core.runtime.context.budget;
            self.with_jit(|jit, core| jit.visit(core, id, bus));
            let context = &self.core.runtime.context;
            if context.budget != start {
                return !context.needs_attention() && self.core.runtime.cache.breakpoints().is_empty();
            }
        }
        super::tracer::observe(&mut self.core.runtime.context, bus, &mut self.core.runtime.cache.blocks[id as usize])
    }

    /// Lends the recompiler the rest of the engine, and does without it from then on if it fails.
    #[cfg(feature = "native")]
    #[inline(always)]
    fn with_jit(&mut self, work: impl FnOnce(&mut Jit, &mut Core) -> Result<(), String>) {
        if let Some(Err(reason)) = self.jit.as_mut().map(|jit| work(jit, &mut self.core)) {
            self.warning = Some(format!("cannot compile, so everything is interpreted: {reason}"));
            self.jit = None;
        }
    }

    #[cold]
    fn decode_block(&mut self) -> Option<BlockId> {
        let context = &mut self.core.runtime.context;
        context.memory.expect_code(context.cpu.code_address().linear());
        let site = Site::here(context).filter(|_| !context.memory.banks.has_vacated())?;
        while self.core.runtime.cache.is_full() {
            for id in self.core.runtime.cache.oldest() {
                self.drop_block(id, false);
            }
        }
        let runtime = &mut *self.core.runtime;
        for id in runtime.cache.crowding(site, &mut runtime.context) {
            self.drop_block(id, false);
        }
        self.core.runtime.cache.insert(site, &mut self.core.runtime.context)
    }

    /// Drops whatever no longer follows from the processor and the memory.
    fn recover(&mut self) {
        self.core.runtime.context.synchronise();
        if self.core.runtime.context.is_memory_replaced() {
            self.adopt_memory();
        }
        self.core.runtime.context.memory.disturbed = false;
        while let Some(slot) = self.core.runtime.context.memory.banks.take_vacated() {
            for id in self.core.runtime.cache.within(slot).collect::<BTreeSet<_>>() {
                self.core.stats.invalidations += 1;
                self.drop_block(id, true);
            }
        }
        while let Some(address) = self.core.runtime.context.memory.changed.pop() {
            let cache = &self.core.runtime.cache;
            let mut stale: Vec<_> =
                cache.covering(address).filter(|&id| cache.blocks[id as usize].guard.is_none()).collect();
            stale.sort_unstable();
            stale.dedup();
            self.core.stats.invalidations += stale.len() as u64;
            stale.into_iter().for_each(|id| self.drop_block(id, true));
        }
    }

    /// Starts afresh with a memory that has taken the place of the old one.
    #[cold]
    fn adopt_memory(&mut self) {
        #[cfg(feature = "native")]
        if let Some(jit) = &mut self.jit {
            for id in self.core.runtime.cache.all().collect::<Vec<_>>() {
                jit.forget(&mut self.core, id, false);
            }
        }
        let context = &mut self.core.runtime.context;
        context.adopt_memory();
        self.core.runtime.cache = self.core.runtime.cache.renewed(&context.memory);
        #[cfg(feature = "native")]
        if let Some(jit) = &mut self.jit {
            jit.drop_trace();
        }
    }

    pub(super) fn drop_all_blocks(&mut self) {
        self.recover();
        self.core.runtime.cache.all().collect::<Vec<_>>().into_iter().for_each(|id| self.drop_block(id, false));
    }

    fn drop_block(&mut self, id: BlockId, is_overwritten: bool) {
        #[cfg(feature = "native")]
        if let Some(jit) = &mut self.jit {
            jit.forget(&mut self.core, id, is_overwritten);
        }
        self.core.runtime.cache.remove(id, &mut self.core.runtime.context, is_overwritten);
    }
}
