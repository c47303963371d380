//! All that a running instruction can reach, whichever engine runs it.

use crate::{Cpu, Flag, Io, Memory, Options};

/// A read or write of memory by the guest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// Its first address.
    pub linear: u32,
    /// Its size in bytes.
    pub length: u32,
    /// Whether it is a write.
    pub write: bool,
}

/// Compiled code finds these fields by their offsets.
#[repr(C)]
pub(crate) struct Context {
    #[cfg(feature = "native")]
    pub native: crate::native::Scratch,
    pub cpu: Cpu,
    pub memory: Memory,
    /// The cycles left in this run.
    pub budget: i64,
    /// The cycle count at which the budget is spent.
    pub end: u64,
    /// The cycles that were not instructions: skipped time, and the elements of a REP but its last.
    pub uncounted: u64,
    /// One past the highest offset that an access may touch without the careful path's help.
    pub segment_size: u64,
    /// IF's mask while a hardware interrupt waits, and otherwise 0.
    pub request: u32,
    /// Whether the bus has asked for the run to end.
    pub stop: bool,
    /// The cycle count at which no interrupt is taken, after STI or a load of SS.
    pub shadow: u64,
    pub accesses: Option<Vec<Access>>,
}

impl Context {
    pub fn new(options: &Options) -> Self {
        Self {
            #[cfg(feature = "native")]
            native: crate::native::Scratch::default(),
            cpu: Cpu::new(options.model, options.fpu),
            memory: Memory::new(),
            budget: 0,
            end: 0,
            uncounted: 0,
            segment_size: if options.model.limits_segments() { 1 << 16 } else { u64::MAX },
            request: 0,
            stop: false,
            shadow: u64::MAX,
            accesses: None,
        }
    }

    #[inline(always)]
    pub fn cycles(&self) -> u64 {
        self.end.wrapping_sub(self.budget as u64)
    }

    #[inline(always)]
    pub fn io(&mut self) -> (&mut Cpu, Io<'_>) {
        let cycles = self.cycles();
        (&mut self.cpu, Io { memory: &mut self.memory, cycles, stop: &mut self.stop })
    }

    /// Whether something must be seen to before the next instruction.
    #[inline(always)]
    pub fn needs_attention(&self) -> bool {
        let due = self.cpu.flags.system & (self.request | Flag::Trap.bit());
        self.stop | self.memory.disturbed | self.cpu.halted | (due != 0)
    }
}
