//! The dispatcher: interrupts first, then compiled code if there is any for CS:IP, and otherwise a decoded block.

use super::{Engine, Exit};
use crate::{Bus, Flag, cache::BlockId, interp, state::PROTECTION_ENABLED};

const TRAP_VECTOR: u8 = 1;
/// A run's budget is taken in parts of at most this size, so that it fits any of the engines' counters.
const LARGEST_BUDGET: u64 = 1 << 24;
/// The cycles between two samples of a profile. A prime keeps out of step with loops.
const SAMPLING_PERIOD: u64 = 4099;

impl Engine {
    /// Runs for `budget` cycles, unless something ends the run sooner.
    pub fn run(&mut self, bus: &mut dyn Bus, budget: u64) -> Exit {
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

    pub(super) fn begin(&mut self, bus: &dyn Bus) {
        self.context.stop = false;
        self.context.cpu.control_register &= !PROTECTION_ENABLED;
        self.note_request(bus);
    }

    pub(super) fn grant(&mut self, budget: u64) {
        (self.context.end, self.context.budget) = (self.cycles().wrapping_add(budget), budget as i64);
    }

    fn note_request(&mut self, bus: &dyn Bus) {
        self.context.request = if bus.interrupt_pending() { Flag::Interrupt.bit() } else { 0 };
    }

    fn spend(&mut self, bus: &mut dyn Bus, start: u64) -> Exit {
        #[cfg(feature = "native")]
        self.with_native(|native, engine| native.resume(engine));
        loop {
            if let Some(exit) = self.attend(bus, start) {
                return exit;
            }
            if self.context.needs_attention() || self.context.accesses.is_some() || !self.run_blocks(bus) {
                self.step(bus);
            }
        }
    }

    /// Does what is due between two instructions of a run that began at the cycle count `start`.
    pub(super) fn attend(&mut self, bus: &mut dyn Bus, start: u64) -> Option<Exit> {
        let context = &mut *self.context;
        if context.stop {
            let is_protected = context.cpu.control_register & PROTECTION_ENABLED != 0;
            return Some(if is_protected { Exit::ProtectedMode } else { Exit::Stopped });
        }
        let mut has_moved = context.cycles() != start;
        let is_shadowed = context.shadow == context.cycles();
        if context.budget > 0 && context.cpu.flags.system & context.request != 0 && !is_shadowed {
            let vector = bus.acknowledge_interrupt();
            interp::interrupt(context, bus, vector);
            self.note_request(bus);
            has_moved = true;
        }
        if self.context.memory.disturbed {
            self.drop_changed_blocks();
        }
        match &self.context {
            context if context.cpu.halted => Some(Exit::Halted),
            context if has_moved && self.cache.breakpoints.contains(&context.cpu.pc().linear()) => {
                Some(Exit::Breakpoint)
            }
            context => (context.budget <= 0).then_some(Exit::Budget),
        }
    }

    /// Decodes one instruction and carries it out, with the trap that may follow it.
    pub(super) fn step(&mut self, bus: &mut dyn Bus) {
        let context = &mut *self.context;
        let insn = self.cache.decode(context.cpu.pc(), &context.memory);
        let is_traced = context.cpu.flags.system & Flag::Trap.bit() != 0;
        if interp::execute(context, bus, &insn) && is_traced && context.shadow != context.cycles() {
            interp::interrupt(context, bus, TRAP_VECTOR);
        }
    }

    /// Runs blocks until something needs attention. Says false if the very first instruction cannot be in a block.
    fn run_blocks(&mut self, bus: &mut dyn Bus) -> bool {
        let (start, mut id) = (self.context.budget, 0);
        while self.context.budget > 0 {
            let pc = self.context.cpu.pc();
            let Some(next) = self.cache.find_after(id, pc, &self.context.memory).or_else(|| self.decode_block()) else {
                return self.context.budget != start;
            };
            id = next;
            #[cfg(feature = "native")]
            if self.native.is_some() {
                if self.run_warming(id, bus) {
                    continue;
                }
                break;
            }
            let block = &self.cache.blocks[id as usize];
            if !interp::run_block(&mut self.context, bus, &block.steps, block.end) {
                break;
            }
        }
        true
    }

    /// Runs a block in whichever way is quickest, and helps it towards being compiled. Says whether all is quiet.
    #[cfg(feature = "native")]
    #[inline(always)]
    fn run_warming(&mut self, id: BlockId, bus: &mut dyn Bus) -> bool {
        if self.cache.blocks[id as usize].history.tick() {
            let start = self.context.budget;
            self.with_native(|native, engine| native.visit(engine, id, bus));
            if self.context.budget != start {
                return !self.context.needs_attention() && self.cache.breakpoints.is_empty();
            }
        }
        crate::native::observe(&mut self.context, bus, &mut self.cache.blocks[id as usize])
    }

    /// Lends the compiler the rest of the engine, and does without it from then on if it fails.
    #[cfg(feature = "native")]
    #[inline(always)]
    fn with_native(
        &mut self,
        work: impl FnOnce(&mut crate::native::Native, &mut crate::native::Parts) -> Result<(), String>,
    ) {
        let Some(native) = &mut self.native else { return };
        let mut parts =
            crate::native::Parts { context: &mut self.context, cache: &mut self.cache, stats: &mut self.stats };
        if let Err(reason) = work(native, &mut parts) {
            self.warning = Some(format!("cannot compile, so everything is interpreted: {reason}"));
            self.native = None;
        }
    }

    #[cold]
    fn decode_block(&mut self) -> Option<BlockId> {
        if self.cache.is_full() {
            self.drop_all_blocks();
        }
        self.cache.insert(self.context.cpu.pc(), &mut self.context.memory)
    }

    fn drop_changed_blocks(&mut self) {
        self.context.memory.disturbed = false;
        while let Some(address) = self.context.memory.changed.pop() {
            let stale: Vec<_> = self
                .cache
                .covering(address as usize)
                .filter(|&id| self.cache.blocks[id as usize].guard.is_none())
                .collect();
            self.stats.invalidations += stale.len() as u64;
            stale.into_iter().for_each(|id| self.drop_block(id));
        }
    }

    pub(super) fn drop_all_blocks(&mut self) {
        self.cache.all().collect::<Vec<_>>().into_iter().for_each(|id| self.drop_block(id));
    }

    fn drop_block(&mut self, id: BlockId) {
        #[cfg(feature = "native")]
        if let Some(native) = &mut self.native {
            native.forget(&mut self.cache, id);
        }
        self.cache.remove(id, &mut self.context.memory);
    }
}
