//! What debuggers, profilers and an idle host ask of the engine.

use std::cmp::Reverse;

use super::{
    profile::{HotSpot, Tier},
    run::Exit,
    state::Engine,
};
use crate::{
    Access, Bus, CodeAddress, Model,
    blocks::Site,
    cpu::{Mode, Pc},
    decode::{Bytes, Insn, Op},
};

/// An instruction in outline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// Its size in bytes, with its prefixes.
    pub length: u8,
    /// The oldest processor that has it.
    pub oldest_model: Model,
    /// Whether it is one of the x87's.
    pub uses_fpu: bool,
}

impl Engine {
    /// Ends runs before the instructions at these linear addresses, though never before a run's first.
    pub fn set_breakpoints(&mut self, addresses: &[u32]) {
        if self.core.runtime.cache.breakpoints() != addresses {
            self.drop_all_blocks();
            self.core.runtime.cache.set_breakpoints(addresses);
        }
    }

    /// Starts or stops noting the guest's reads and writes. Meanwhile everything is interpreted, slowly.
    pub fn record_accesses(&mut self, on: bool) {
        self.core.runtime.context.accesses = on.then(|| self.take_accesses());
    }

    /// The accesses that have been noted since the last call.
    pub fn take_accesses(&mut self) -> Vec<Access> {
        self.core.runtime.context.accesses.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Describes the instruction at an address.
    pub fn describe(&self, at: CodeAddress) -> Description {
        let insn = self.decode(at);
        Description { length: insn.length, oldest_model: insn.since, uses_fpu: insn.op.is_float() }
    }

    fn decode(&self, at: CodeAddress) -> Insn {
        let (cpu, memory) = (self.cpu(), self.memory());
        let linear = |index: usize| at.plus(index as u32).linear();
        let bytes: Bytes =
            std::array::from_fn(|index| cpu.translate(memory, linear(index)).map_or(0, |place| memory.read_u8(place)));
        let pc = Pc::new(at.offset, at.selector, cpu.mode.with(Mode::CODE_32, at.wide));
        self.core.runtime.cache.decoder().decode(&bytes, pc, cpu.translate(memory, linear(0)).unwrap_or(0))
    }

    /// The blocks that took the most cycles first. It is empty unless [`Options::profile`](crate::Options) is set.
    pub fn profile(&self) -> Vec<HotSpot> {
        let mut spots: Vec<_> = self.samples.iter().flat_map(|samples| samples.values().copied()).collect();
        spots.sort_by_key(|spot| (Reverse(spot.weight), spot.address));
        spots
    }

    pub(super) fn sample(&mut self, weight: u64) {
        let (here, cache, context) =
            (self.cpu().code_address(), &self.core.runtime.cache, &mut self.core.runtime.context);
        let site = Site::here(context);
        // Blocks overlap: one starts wherever a run has ended, and a loop's first turn is part of the block before it.
        let blocks =
            site.into_iter().flat_map(|site| cache.covering(site.physical)).map(|id| &cache.blocks[id as usize]);
        #[cfg(feature = "native")]
        let block = blocks.max_by_key(|block| (block.history.runs, Reverse(block.site.pc)));
        #[cfg(not(feature = "native"))]
        let block = blocks.min_by_key(|block| block.site.pc);
        let tier = match block {
            None => Tier::Uncached,
            #[cfg(feature = "native")]
            Some(block) if self.jit.is_some() => {
                if block.history.is_compiled() {
                    Tier::Compiled
                } else {
                    Tier::Warming
                }
            }
            Some(_) => Tier::InterpreterOnly,
        };
        let origin = context.cpu.mode.origin(here.offset);
        let address = block
            .map_or(here, |block| block.site.pc.plus(block.site.pc.mode().origin(origin)).address(block.site.base));
        if let Some(samples) = &mut self.samples {
            let spot = samples.entry(address).or_insert(HotSpot { address, weight: 0, tier });
            *spot = HotSpot { weight: spot.weight + weight, tier, ..*spot };
        }
    }

    /// As [`run`](Self::run), but ends as soon as the processor and memory are as they were at the start, and then
    /// gives the cycles that this turn took. It is slow, so the budget should be small.
    pub fn probe_spin(&mut self, bus: &mut dyn Bus, budget: u64) -> (Exit, Option<u64>) {
        let (start, before) = (self.cycles(), self.cpu().clone());
        self.begin(bus);
        self.grant(budget.min(u32::MAX.into()));
        self.core.runtime.context.memory.journal = Some(Vec::new());
        let mut tells_time = false;
        let outcome = loop {
            if let Some(exit) = self.attend(bus, start) {
                break (exit, None);
            }
            tells_time |= matches!(self.step(bus), Op::Rdtsc | Op::Rdmsr | Op::Rdrand);
            let is_back = self.cpu().eip == before.eip && *self.cpu() == before && self.memory().is_restored();
            if is_back && !tells_time && !self.core.runtime.context.stop {
                break (Exit::Budget, Some(self.cycles() - start));
            }
        };
        self.core.runtime.context.memory.journal = None;
        outcome
    }
}
