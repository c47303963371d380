//! What debuggers, profilers and an idle host ask of the engine.

use std::{cmp::Reverse, fmt};

use super::{Engine, Exit};
use crate::{Access, Bus, Model, SegOff};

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

/// How a block runs, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tier {
    /// As host code.
    Compiled,
    /// Interpreted, because nothing is compiled.
    InterpreterOnly,
    /// Interpreted, because it has not been hot for long enough since it was last written.
    Warming,
    /// Decoded each time, because it keeps changing or lies where addresses wrap.
    Uncached,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Compiled => "compiled",
            Self::InterpreterOnly => "interpreted: the compiler is off",
            Self::Warming => "interpreted: not hot for long enough since it was written",
            Self::Uncached => "interpreted: it keeps being rewritten, or lies where addresses wrap",
        })
    }
}

/// A block in which time was spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HotSpot {
    /// Its first instruction.
    pub place: SegOff,
    /// About how many cycles it took.
    pub weight: u64,
    /// How it ran when it was last sampled.
    pub tier: Tier,
}

impl Engine {
    /// Ends runs before the instructions at these linear addresses, though never before a run's first.
    pub fn set_breakpoints(&mut self, addresses: &[u32]) {
        if self.cache.breakpoints != addresses {
            self.drop_all_blocks();
            self.cache.breakpoints = addresses.to_vec();
        }
    }

    /// Starts or stops noting the guest's reads and writes. Meanwhile everything is interpreted, slowly.
    pub fn record_accesses(&mut self, on: bool) {
        self.context.accesses = on.then(|| self.take_accesses());
    }

    /// The accesses that have been noted since the last call.
    pub fn take_accesses(&mut self) -> Vec<Access> {
        self.context.accesses.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Describes the instruction at an address.
    pub fn describe(&self, at: SegOff) -> Description {
        let insn = self.cache.decode(at, self.memory());
        Description { length: insn.length, oldest_model: insn.since, uses_fpu: insn.op.is_float() }
    }

    /// The blocks that took the most cycles first. It is empty unless [`Options::profile`](crate::Options) is set.
    pub fn profile(&self) -> Vec<HotSpot> {
        let mut spots: Vec<_> = self.samples.iter().flat_map(|samples| samples.values().copied()).collect();
        spots.sort_by_key(|spot| (Reverse(spot.weight), spot.place));
        spots
    }

    pub(super) fn sample(&mut self, weight: u64) {
        let pc = self.cpu().pc();
        // Blocks overlap: one starts wherever a run has ended, and a loop's first turn is part of the block before it.
        let blocks = self.cache.covering(pc.linear() as usize).map(|id| &self.cache.blocks[id as usize]);
        #[cfg(feature = "native")]
        let block = blocks.max_by_key(|block| (block.history.runs, Reverse(block.start)));
        #[cfg(not(feature = "native"))]
        let block = blocks.min_by_key(|block| block.start);
        let tier = match block {
            None => Tier::Uncached,
            #[cfg(feature = "native")]
            Some(block) if self.native.is_some() => {
                if block.history.is_compiled() {
                    Tier::Compiled
                } else {
                    Tier::Warming
                }
            }
            Some(_) => Tier::InterpreterOnly,
        };
        let place = block.map_or(pc, |block| block.start);
        if let Some(samples) = &mut self.samples {
            let spot = samples.entry(place).or_insert(HotSpot { place, weight: 0, tier });
            *spot = HotSpot { place, weight: spot.weight + weight, tier };
        }
    }

    /// As [`run`](Self::run), but ends as soon as the processor and memory are as they were at the start, and then
    /// gives the cycles that this turn took. It is slow, so the budget should be small.
    pub fn probe_spin(&mut self, bus: &mut dyn Bus, budget: u64) -> (Exit, Option<u64>) {
        let (start, before) = (self.cycles(), self.cpu().clone());
        self.begin(bus);
        self.grant(budget.min(u32::MAX.into()));
        self.context.memory.journal = Some(Vec::new());
        let mut tells_time = false;
        let outcome = loop {
            if let Some(exit) = self.attend(bus, start) {
                break (exit, None);
            }
            tells_time |= self.cache.decode(self.cpu().pc(), self.memory()).op == crate::semantics::Op::Rdtsc;
            self.step(bus);
            let is_back = self.cpu().pc() == before.pc() && *self.cpu() == before && self.memory().is_restored();
            if is_back && !tells_time && !self.context.stop {
                break (Exit::Budget, Some(self.cycles() - start));
            }
        };
        self.context.memory.journal = None;
        outcome
    }
}
