//! The recorded past, in which a debugger can go to any instruction.
//!
//! It is a row of stretches. Each starts with a snapshot, and has nothing in it that came from the host but the marks
//! that it lists. Input from the user, and a service that uses a file or takes input, end a stretch. So running one
//! again needs no host and changes nothing there, and what such a service did is found in the next snapshot.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::run::Slice;
use super::state::Origin;
use super::{Machine, Snapshot, Status};
use crate::clock::{Clock, NEVER, Time};
use crate::host::{Console, Input, MemoryConsole, Stream};

/// The memory that the past may take, beyond one copy of what the PC has in use.
const CAP: usize = 256 << 20;
/// A stretch ends after so many instructions or marks. Old ones are joined to save memory, up to the longest.
const USUAL_LENGTH: u64 = 8_000_000;
const LONGEST: u64 = 32 * USUAL_LENGTH;
const MOST_MARKS: usize = 4096;

/// Something that real time decided.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    Pace(Clock),
    /// A service that waits for input was called again.
    Retry,
}

struct Stretch {
    start: Snapshot,
    first_cycle: u64,
    instructions: u64,
    /// By cycle count.
    marks: Vec<(u64, Mark)>,
    /// The cycle count up to which it can be run again, once that is known.
    end: Option<u64>,
    /// Whether nothing came between it and the one before.
    is_joined: bool,
    keys_may_come: bool,
    has_input_ended: bool,
}

impl Stretch {
    fn own_size(&self) -> usize {
        self.start.own_size() + self.marks.len() * size_of::<(u64, Mark)>()
    }
}

#[derive(Default)]
pub(super) struct Timeline {
    /// The last is the present.
    stretches: VecDeque<Stretch>,
    size: usize,
    /// The stretch that is being run again, and its next mark.
    replay: Option<(usize, usize)>,
    /// The clock as the marks have it.
    clock: Option<Clock>,
    /// How often the host's files and console had been heard from, at the last look.
    contacts: u64,
    tape: Tape,
    /// Whether input has come while in the past, and must be undone.
    is_spoilt: bool,
}

impl Timeline {
    /// Ends the present stretch at this cycle count.
    pub(super) fn interrupt(&mut self, cycles: u64) {
        match (self.replay, self.stretches.back_mut()) {
            (None, Some(present)) => _ = present.end.get_or_insert(cycles.max(present.first_cycle)),
            _ => self.is_spoilt = true,
        }
    }

    /// Hears of a service that has brought the cycle count to `cycles`, and says whether it has ended the stretch.
    pub(super) fn after_service(&mut self, file_uses: u64, cycles: u64) -> bool {
        let contacts = file_uses + self.tape.lock().events;
        let has_met_host = std::mem::replace(&mut self.contacts, contacts) != contacts && self.replay.is_none();
        if has_met_host {
            self.interrupt(cycles - 1);
        }
        has_met_host
    }

    pub(super) fn mark(&mut self, cycles: u64, mark: Mark) {
        if let (None, Some(present @ Stretch { end: None, .. })) = (self.replay, self.stretches.back_mut()) {
            present.marks.push((cycles, mark));
            self.size += size_of::<(u64, Mark)>();
        }
    }

    fn remove(&mut self, index: usize) -> Option<Stretch> {
        self.stretches.remove(index).inspect(|stretch| self.size -= stretch.own_size())
    }

    fn stay_within(&mut self, cap: usize) {
        while self.size > cap && self.stretches.len() > 2 {
            let all = &self.stretches;
            let can_join = |&index: &usize| {
                all[index].is_joined && all[index + 1].instructions - all[index - 1].instructions <= LONGEST
            };
            let index = (1..all.len() - 1).find(can_join).unwrap_or(0);
            if let Some((gone, before)) = self.remove(index).zip(index.checked_sub(1)) {
                self.size += gone.marks.len() * size_of::<(u64, Mark)>();
                self.stretches[before].marks.extend(gone.marks);
                self.stretches[before].end = gone.end;
            }
        }
    }
}

/// What the console has said, and whether it is to be left alone.
#[derive(Clone, Default)]
struct Tape(Arc<Mutex<TapeState>>);

#[derive(Default)]
struct TapeState {
    is_playing: bool,
    has_ended: bool,
    /// Counts the answers that a replay could not give.
    events: u64,
}

impl Tape {
    fn lock(&self) -> MutexGuard<'_, TapeState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct TapedConsole(Box<dyn Console>, Tape);

impl Console for TapedConsole {
    fn write(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let mut tape = self.1.lock();
        if tape.is_playing { Ok(()) } else { self.0.write(stream, bytes).inspect_err(|_| tape.events += 1) }
    }

    fn read(&mut self, buffer: &mut [u8]) -> Input<usize> {
        let mut tape = self.1.lock();
        let usual = if tape.has_ended { Input::Ended } else { Input::Pending };
        let answer = if tape.is_playing { usual } else { self.0.read(buffer) };
        tape.events += u64::from(answer != usual);
        tape.has_ended = answer == Input::Ended;
        answer
    }

    fn is_terminal(&self, stream: Stream) -> bool {
        self.0.is_terminal(stream)
    }

    fn take_break(&mut self) -> bool {
        let mut tape = self.1.lock();
        let is_pressed = !tape.is_playing && self.0.take_break();
        tape.events += u64::from(is_pressed);
        is_pressed
    }
}

/// A state between two instructions. The entry to an interrupt's handler takes no cycle, so the place counts too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Moment {
    pub(crate) stretch: usize,
    pub(crate) cycles: u64,
    /// The linear address of the next instruction.
    place: u32,
}

impl Machine {
    /// Records the past from now on, and forgets any that there was.
    pub(crate) fn record_past(&mut self) {
        let tape = self.board.timeline.take().map(|old| old.tape).unwrap_or_else(|| {
            let tape = Tape::default();
            let console = &mut self.board.stdio.console;
            *console =
                Box::new(TapedConsole(std::mem::replace(console, Box::new(MemoryConsole::default())), tape.clone()));
            tape
        });
        self.board.timeline = Some(Box::new(Timeline { tape, ..Timeline::default() }));
        self.set_replay(None);
        self.cut();
    }

    pub(crate) fn is_in_past(&self) -> bool {
        self.board.timeline.as_ref().is_some_and(|timeline| timeline.replay.is_some())
    }

    /// The PC's time at the present, wherever in the past the machine is.
    pub(crate) fn latest(&self) -> Time {
        let present = self.board.timeline.as_ref().and_then(|timeline| timeline.replay.and(timeline.stretches.back()));
        present.map_or(self.now(), |present| present.start.time())
    }

    pub(crate) fn moment(&self) -> Moment {
        let stretch = self.board.timeline.as_ref().map_or(0, |timeline| {
            timeline.replay.map_or(timeline.stretches.len().saturating_sub(1), |(stretch, _)| stretch)
        });
        Moment { stretch, cycles: self.engine.cycles(), place: self.engine.cpu().code_address().linear() }
    }

    /// Keeps the present to come back to, and gives the moment that is being left.
    pub(crate) fn leave_present(&mut self) -> Moment {
        if !self.is_in_past() {
            self.cut();
        }
        self.moment()
    }

    /// The cycle counts at which a stretch starts, and up to which it can be run again.
    pub(crate) fn stretch(&self, index: usize) -> Option<std::ops::Range<u64>> {
        let stretch = self.board.timeline.as_ref()?.stretches.get(index)?;
        Some(stretch.first_cycle..stretch.end.unwrap_or(stretch.first_cycle))
    }

    /// Goes to the start of a stretch. That of the last is the present.
    pub(crate) fn go_to_stretch(&mut self, index: usize) {
        let Some(mut timeline) = self.board.timeline.take() else { return };
        let stretch = &timeline.stretches[index];
        let is_present = index + 1 == timeline.stretches.len();
        // Nothing that it needs of the host can have gone, so this fails only for a state that is itself at fault.
        if let Err(error) = self.restore_as(&stretch.start, if is_present { Origin::Present } else { Origin::Replay }) {
            self.board.notices.warn(format!("cannot go back: {error}"));
        }
        self.board.keys_may_come = stretch.keys_may_come;
        self.take_serial_output();
        timeline.tape.lock().has_ended = stretch.has_input_ended;
        timeline.is_spoilt = false;
        self.board.timeline = Some(timeline);
        self.set_replay((!is_present).then_some((index, 0)));
    }

    /// Goes to a moment of the past. `breakpoints` are those that are set, and that it leaves set.
    pub(crate) fn go_to(&mut self, moment: Moment, breakpoints: &[u32]) {
        self.go_to_stretch(moment.stretch);
        while self.run_again(moment.cycles) {}
        if self.moment() != moment && self.is_in_past() {
            self.set_breakpoints(&[moment.place]);
            self.run_again(moment.cycles + 1);
            self.set_breakpoints(breakpoints);
        }
    }

    /// Runs the stretch on to a cycle count within it, unless a breakpoint comes first. Says whether one did.
    pub(crate) fn run_again(&mut self, cycles: u64) -> bool {
        let end = self.stretch(self.moment().stretch).map_or(0, |stretch| stretch.end.min(cycles));
        let mut slice = Slice::ending_at(NEVER, end);
        while self.is_in_past() && self.engine.cycles() < end && self.ending.is_none() {
            if self.stride_in_time(false, &mut slice) == Some(Status::Breakpoint) {
                return true;
            }
        }
        false
    }

    /// Undoes what the user's keys or mouse have done to the past.
    pub(crate) fn repair_history(&mut self, breakpoints: &[u32]) {
        if self.is_in_past() && self.board.timeline.as_ref().is_some_and(|timeline| timeline.is_spoilt) {
            self.go_to(self.moment(), breakpoints);
        }
    }

    /// A debugger is about to change the machine. If that is in the past, what came after is forgotten.
    pub(crate) fn branch_timeline(&mut self) {
        let stretch = self.moment().stretch;
        let was_in_past = self.is_in_past();
        let Some(timeline) = &mut self.board.timeline else { return };
        if was_in_past {
            while timeline.stretches.len() > stretch + 1 {
                timeline.remove(timeline.stretches.len() - 1);
            }
            timeline.stretches[stretch].end = None;
            self.set_replay(None);
            self.follow_speed();
        }
        self.note_input();
    }

    fn set_replay(&mut self, replay: Option<(usize, usize)>) {
        let Some(timeline) = &mut self.board.timeline else { return };
        self.board.dos.storage.traffic.set_frozen(replay.is_some());
        self.board.devices.disks.set_frozen(replay.is_some());
        if timeline.replay.is_some() {
            // The past has been printed once already.
            self.board.devices.printer.paper.clear();
        }
        let mut tape = timeline.tape.lock();
        tape.is_playing = replay.is_some();
        timeline.replay = replay;
        timeline.clock = Some(self.board.clock);
        timeline.contacts = self.board.dos.storage.traffic.uses() + tape.events;
    }

    /// Starts a new stretch.
    fn cut(&mut self) {
        let Some(mut timeline) = self.board.timeline.take() else { return };
        let cycles = self.engine.cycles();
        let last = timeline.stretches.back();
        let stretch = Stretch {
            start: self.snapshot(last.map(|last| &last.start)),
            first_cycle: cycles,
            instructions: self.engine.stats().instructions,
            marks: Vec::new(),
            end: None,
            is_joined: last.is_some_and(|last| last.end.is_none()),
            keys_may_come: self.board.keys_may_come,
            has_input_ended: timeline.tape.lock().has_ended,
        };
        timeline.interrupt(cycles);
        let cap = CAP + stretch.start.size();
        timeline.size += stretch.own_size();
        timeline.stretches.push_back(stretch);
        timeline.stay_within(cap);
        self.board.timeline = Some(timeline);
        self.set_replay(None);
    }

    /// A stride of a machine whose past is recorded, or that is in it.
    pub(super) fn stride_in_time(&mut self, is_step: bool, slice: &mut Slice) -> Option<Status> {
        let cycles = self.engine.cycles();
        let instructions = self.engine.stats().instructions;
        let timeline = self.board.timeline.as_mut()?;
        let Some((index, next_mark)) = timeline.replay else {
            let is_over = |present: &Stretch| {
                present.end.is_some()
                    || instructions - present.instructions >= USUAL_LENGTH
                    || present.marks.len() >= MOST_MARKS
            };
            if timeline.stretches.back().is_none_or(is_over) {
                self.cut();
            }
            return self.stride(is_step, slice);
        };
        let stretch = &timeline.stretches[index];
        let end = stretch.end.unwrap_or(cycles);
        let mark = stretch.marks.get(next_mark).copied();
        if cycles >= end {
            self.go_to_stretch(index + 1);
            let has_moved = self.engine.cycles() != cycles && !is_step;
            return if has_moved { Some(Status::Breakpoint) } else { (!self.is_in_past()).then_some(Status::Running) };
        }
        if let Some((_, mark)) = mark.filter(|&(at, _)| at <= cycles) {
            timeline.replay = Some((index, next_mark + 1));
            match mark {
                Mark::Pace(clock) => self.board.clock = clock,
                Mark::Retry => self.end_wait(),
            }
            return None;
        }
        let governor = self.governor.take();
        let last_cycle = slice.last_cycle;
        slice.last_cycle = last_cycle.min(end).min(mark.map_or(u64::MAX, |(at, _)| at));
        let status = self.stride(is_step, slice);
        self.governor = governor;
        slice.last_cycle = last_cycle;
        self.board.take_slice_end();
        self.take_sound();
        self.take_serial_output();
        status
    }

    /// After the engine has run: marks a change of pace, or makes the one that was marked.
    pub(super) fn follow_pace(&mut self) {
        let cycles = self.engine.cycles();
        let clock = &mut self.board.clock;
        let Some(timeline) = &mut self.board.timeline else { return };
        match timeline.replay {
            None if timeline.clock.replace(*clock) != Some(*clock) => timeline.mark(cycles, Mark::Pace(*clock)),
            None => {}
            Some((index, next)) => {
                if let Some(&(_, Mark::Pace(marked))) =
                    timeline.stretches[index].marks.get(next).filter(|it| it.0 <= cycles)
                {
                    *clock = marked;
                    timeline.replay = Some((index, next + 1));
                }
            }
        }
    }
}
