//! Going backwards: finding the last stop before the present place, by running the past again.
//!
//! Stretches are searched from the newest. Each is first run at full speed, to find the pieces in which something may
//! have happened, and only those are stepped through.

use std::ops::Range;

use jitdos_jit::Engine;

use super::linear::is_in_bios;
use super::probe::{NoMonitor, Probe};
use super::stops::Stop;
use crate::clock::NEVER;
use crate::machine::{Machine, Moment, Status};

/// In cycles.
const PIECE: u64 = 1 << 14;
/// How far before its end a stretch is first looked through for an instruction, and then next.
const GLANCES: [u64; 2] = [1 << 8, 1 << 16];
/// CR0.PG.
const PAGING: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub(super) struct Search {
    /// What is looked for is before this cycle count, and in this stretch or an earlier one.
    before: u64,
    stretch: usize,
    /// Whether any of the program's instructions will do.
    is_step: bool,
    /// A watchpoint that has been met, and whose instruction is yet to be found.
    met: Option<Stop>,
}

fn is_paged(engine: &Engine) -> bool {
    engine.cpu().control(0) & PAGING != 0
}

impl Probe {
    pub(super) fn turn_back(&mut self, is_step: bool) {
        let Moment { cycles: before, stretch, .. } = self.machine.leave_present();
        self.search = Some(Search { before, stretch, is_step, met: None });
    }

    pub(in crate::frontend) fn is_going_back(&self) -> bool {
        self.search.is_some()
    }

    /// Searches one more stretch, and leaves the machine at the stop, or else at that stretch's start.
    pub(super) fn go_back(&mut self, mut search: Search) -> Status {
        let span = self.machine.stretch(search.stretch).unwrap_or(0..0);
        let span = span.start..span.end.min(search.before);
        let breakpoints = if search.is_step { self.armed.clone() } else { self.stops.breakpoints.clone() };
        self.arm(breakpoints);
        let pieces = match search {
            _ if span.start >= search.before => Vec::new(),
            Search { is_step: true, .. } => {
                let [near, far] = GLANCES.map(|glance| span.end.saturating_sub(glance).max(span.start));
                vec![span.start..far, far..near, near..span.end]
            }
            _ => self.likely_pieces(search.stretch, span.clone()),
        };
        let last = pieces.len().saturating_sub(1);
        let pieces = pieces.into_iter().enumerate().rev().filter(|(index, piece)| *index == last || !piece.is_empty());
        let found = pieces.into_iter().find_map(|(_, piece)| self.last_stop(&mut search, piece));
        let stop = match found {
            Some((moment, stop)) => {
                self.machine.go_to(moment, &self.armed);
                // DOS or the BIOS did it, for the instruction that called them.
                let is_for_caller = matches!(stop, Stop::Watchpoint(..)) && is_in_bios(&self.machine);
                search = Search { before: moment.cycles, stretch: moment.stretch, is_step: true, met: Some(stop) };
                (!is_for_caller).then_some(stop)
            }
            None if span.start >= search.before && search.stretch > 0 => {
                self.search = Some(Search { stretch: search.stretch - 1, ..search });
                return Status::Running;
            }
            None => {
                self.machine.go_to_stretch(search.stretch);
                let is_first = search.stretch == 0;
                search.stretch = search.stretch.saturating_sub(1);
                is_first.then(|| self.stop_at_start(search))
            }
        };
        self.settle();
        self.search = stop.is_none().then_some(search);
        self.stops.reached = stop;
        if stop.is_some() { Status::Breakpoint } else { Status::Running }
    }

    fn stop_at_start(&self, search: Search) -> Stop {
        match search.met {
            _ if self.machine.engine().cycles() >= search.before => Stop::StartOfPast,
            Some(stop) => stop,
            None if search.is_step => Stop::Step,
            None if self.is_on_breakpoint() => Stop::Breakpoint,
            None => Stop::StartOfPast,
        }
    }

    fn is_on_breakpoint(&self) -> bool {
        self.stops.breakpoints.contains(&self.machine.engine().cpu().code_address().linear())
    }

    /// The pieces in which a breakpoint was reached or something watched was touched, and then the stretch's very end.
    fn likely_pieces(&mut self, stretch: usize, span: Range<u64>) -> Vec<Range<u64>> {
        let mut pieces = Vec::new();
        if !span.is_empty() && (self.stops.has_watchpoints() || !self.armed.is_empty()) {
            let was_paged = is_paged(self.machine.engine());
            self.machine.go_to_stretch(stretch);
            self.settle();
            // Memory counts writes at full speed, but knows neither reads nor linear addresses.
            let engine = self.machine.engine_mut();
            let counted = self.stops.written_ranges().filter(|_| !was_paged && !is_paged(engine));
            engine.record_accesses(counted.is_none() && self.stops.has_watchpoints());
            engine.memory_mut().count_writes(counted.as_deref().unwrap_or_default());
            for start in span.clone().step_by(PIECE as usize) {
                let piece = start..span.end.min(start + PIECE);
                if self.has_stop_before(piece.end) {
                    pieces.push(piece);
                }
            }
            self.machine.engine_mut().memory_mut().count_writes(&[]);
            self.machine.engine_mut().record_accesses(false);
        }
        pieces.push(span.end..span.end);
        pieces
    }

    fn has_stop_before(&mut self, end: u64) -> bool {
        let writes = self.machine.engine().memory().counted_writes();
        let mut has_broken = false;
        while self.machine.run_again(end) {
            has_broken = true;
        }
        let accesses = self.machine.engine_mut().take_accesses();
        self.stops.check_watchpoints(self.machine.engine(), &accesses);
        self.stops.reached.take().is_some() || has_broken || self.machine.engine().memory().counted_writes() != writes
    }

    /// Steps through a piece and the step after it, which may be the one into the next stretch.
    fn last_stop(&mut self, search: &mut Search, piece: Range<u64>) -> Option<(Moment, Stop)> {
        self.machine.go_to_stretch(search.stretch);
        while self.machine.run_again(piece.start) {}
        self.settle();
        self.machine.engine_mut().record_accesses(self.stops.has_watchpoints());
        let mut found = None;
        let mut met = None;
        let is_over = |machine: &Machine, now: Moment| {
            now.stretch != search.stretch
                || now.cycles > piece.end
                || now.cycles >= search.before
                || machine.has_ended()
        };
        while let Some(from) = Some(self.machine.moment()).filter(|&from| !is_over(&self.machine, from)) {
            let instructions = self.machine.engine().stats().instructions;
            let place = self.machine.engine().cpu().code_address();
            self.machine.step(NEVER, &mut NoMonitor);
            let accesses = self.machine.engine_mut().take_accesses();
            let engine = self.machine.engine();
            let now = self.machine.moment();
            self.stops.check_watchpoints(engine, &accesses);
            match self.stops.reached.take().filter(|_| now.cycles > from.cycles) {
                Some(stop) if search.is_step => met = Some(stop),
                Some(stop) => found = Some((from, stop)),
                None => {}
            }
            let has_arrived = engine.stats().instructions != instructions || engine.cpu().code_address() != place;
            if has_arrived && now.cycles < search.before && !engine.cpu().is_halted() {
                if search.is_step && !is_in_bios(&self.machine) {
                    found = Some((now, Stop::Step));
                    met = None;
                } else if !search.is_step && self.is_on_breakpoint() {
                    found = Some((now, Stop::Breakpoint));
                }
            }
        }
        self.machine.engine_mut().record_accesses(false);
        search.met = search.met.or(met);
        found.map(|(moment, stop)| (moment, search.met.unwrap_or(stop)))
    }
}
