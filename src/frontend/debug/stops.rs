//! Where a debugger wants the program to stop: breakpoints, watchpoints and the end of a step.

use std::ops::Range;

use gdbstub::target::ext::breakpoints::WatchKind;
use jitdos_jit::{Access, Cpu, Engine};

use super::linear;

/// Why the program stopped.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    Step,
    Breakpoint,
    /// With an address that the watchpoint covers.
    Watchpoint(WatchKind, u32),
    /// There is no going further back.
    StartOfPast,
}

struct Watchpoint {
    range: Range<u32>,
    kind: WatchKind,
    /// What was there at the last look. DOS writes to memory without the CPU, and only this shows it.
    contents: Vec<Option<u8>>,
}

/// All addresses are linear.
#[derive(Default)]
pub(super) struct Stops {
    pub(super) breakpoints: Vec<u32>,
    watchpoints: Vec<Watchpoint>,
    /// Stop after one instruction.
    pub(super) is_step: bool,
    pub(super) steps_over_calls: bool,
    /// The breakpoint that ends a step over a call.
    step_end: Option<u32>,
    /// Return addresses to stop at, each once the stack has risen past the offset at which it is kept.
    pub(super) returns: Vec<(u32, u32)>,
    /// The reason for stopping, from when it is known until the debugger takes it.
    pub(super) reached: Option<Stop>,
}

impl Stops {
    pub(super) fn step_to(&mut self, address: u32) {
        self.breakpoints.push(address);
        self.step_end = Some(address);
    }

    pub(super) fn end_step(&mut self) {
        self.is_step = false;
        if let Some(index) = self.step_end.take().and_then(|end| self.breakpoints.iter().position(|&set| set == end)) {
            self.breakpoints.remove(index);
        }
    }

    /// Every address at which the program may have to stop.
    pub(super) fn addresses(&self) -> Vec<u32> {
        self.breakpoints.iter().copied().chain(self.returns.iter().map(|&(address, _)| address)).collect()
    }

    pub(super) fn is_at_breakpoint(&self, cpu: &Cpu) -> bool {
        let here = cpu.code_address().linear();
        self.breakpoints.contains(&here)
            || self.returns.iter().any(|&(address, slot)| address == here && linear::stack_offset(cpu) > slot)
    }

    pub(super) fn watch(&mut self, engine: &Engine, range: Range<u32>, kind: WatchKind) {
        self.watchpoints.push(Watchpoint { contents: contents(engine, range.clone()).collect(), range, kind });
    }

    /// False if there is no such watchpoint.
    pub(super) fn unwatch(&mut self, range: Range<u32>, kind: WatchKind) -> bool {
        let found = self.watchpoints.iter().position(|watched| watched.range == range && watched.kind == kind);
        found.map(|index| self.watchpoints.remove(index)).is_some()
    }

    pub(super) fn has_watchpoints(&self) -> bool {
        !self.watchpoints.is_empty()
    }

    /// What is watched, if all is watched for writes alone.
    pub(super) fn written_ranges(&self) -> Option<Vec<Range<u32>>> {
        self.watchpoints
            .iter()
            .map(|watched| (watched.kind == WatchKind::Write).then(|| watched.range.clone()))
            .collect()
    }

    /// Looks afresh at what is watched, after a jump in time.
    pub(super) fn refresh(&mut self, engine: &Engine) {
        self.watchpoints
            .iter_mut()
            .for_each(|watched| watched.contents = contents(engine, watched.range.clone()).collect());
    }

    /// Notes a watchpoint that the last step touched.
    pub(super) fn check_watchpoints(&mut self, engine: &Engine, accesses: &[Access]) {
        for Watchpoint { range, kind, contents: before } in &mut self.watchpoints {
            let is_touched = |write| {
                accesses.iter().any(|access| {
                    let end = access.linear.saturating_add(access.length);
                    access.write == write && access.linear < range.end && range.start < end
                })
            };
            let mut is_changed = false;
            // A page that comes or goes is no write.
            for (old, new) in before.iter_mut().zip(contents(engine, range.clone())).filter(|(_, new)| new.is_some()) {
                is_changed |= std::mem::replace(old, new).is_some_and(|old| Some(old) != new);
            }
            let is_written = is_changed || is_touched(true);
            if is_written && *kind != WatchKind::Read || is_touched(false) && *kind != WatchKind::Write {
                self.reached.get_or_insert(Stop::Watchpoint(*kind, range.start));
            }
        }
    }
}

fn contents(engine: &Engine, range: Range<u32>) -> impl Iterator<Item = Option<u8>> {
    range.map(|address| linear::byte(engine, address))
}
