//! Finds programs that do nothing but wait, so that the host can rest.
//!
//! A loop *spins* if one turn of it brings the CPU and memory back to where they were, having used only ports and
//! services that change nothing and answer the same until the next event. Every further turn must then be the same,
//! so whole turns can be counted instead of run. The guest cannot tell, whenever and however often that is done.

use jitdos_jit::{Exit, Io};

use super::Machine;
use super::run::Slice;
use crate::clock::{NEVER, SECOND, Time};

/// The longest turn that is looked for, in cycles.
const LONGEST_TURN: u64 = 400;
/// The event loop of an editor is far longer. It is looked for this often in a text program that polls, and again in
/// so many probes after it has been found.
const LONGEST_EVENT_LOOP: u64 = 16_000;
const EVENT_LOOP_PERIOD: Time = SECOND / 2;
const EVENT_LOOP_TRIES: u32 = 12;
/// A probe is made after so many polls or so many cycles. Each failure doubles both, up to the second value.
const POLLS_BETWEEN: (u32, u32) = (4, 1 << 16);
const CYCLES_BETWEEN: (u64, u64) = (256, 1 << 22);
/// Most programs are at work when they start.
const FIRST_DOUBLINGS: u32 = 6;

// The bits of the VGA's status port.
const NOT_DISPLAYING: u8 = 0x01;
const VERTICAL_RETRACE: u8 = 0x08;

/// What the bus has seen the guest do since a probe began.
#[derive(Default)]
pub(super) struct Polls {
    /// Whether it did anything that a spin may not.
    pub(super) has_effect: bool,
    /// The reads of the VGA's status, and the cycle count at the last.
    beam_reads: u64,
    last_beam_read: u64,
    /// How many more polls it may make before the run stops for a probe.
    credit: u32,
}

impl Polls {
    /// The guest has asked something whose answer holds until the next event.
    #[inline(always)]
    pub(super) fn note(&mut self, io: &mut Io) {
        match self.credit.checked_sub(1) {
            Some(credit) => self.credit = credit,
            None => io.stop(),
        }
    }

    /// The guest has read the VGA's status, which holds until the beam moves on.
    #[inline(always)]
    pub(super) fn note_beam(&mut self, io: &mut Io) {
        self.beam_reads += 1;
        self.last_beam_read = io.cycles;
        self.note(io);
    }
}

/// Decides when to look for a spin. Probes run in the interpreter, so a busy program gets few.
pub(super) struct Prober {
    doublings: u32,
    /// The cycle count at which the next probe is due, if no poll has brought it on.
    pub(super) due: u64,
    /// The polls that the last probe allowed before the next.
    credit: u32,
    /// How many more probes look for an event loop, and when they were last given tries for no better reason than time.
    long_tries: u32,
    long_tried: Time,
}

impl Default for Prober {
    fn default() -> Self {
        Self {
            doublings: FIRST_DOUBLINGS,
            due: CYCLES_BETWEEN.0 << FIRST_DOUBLINGS,
            credit: 0,
            long_tries: 0,
            long_tried: 0,
        }
    }
}

impl Prober {
    /// Makes a probe come soon after the cycle count `now`, once a short interrupt handler has had time to return.
    /// If it `is_urgent`, others follow closely, in case the handler is a long one.
    pub(super) fn probe_soon(&mut self, now: u64, is_urgent: bool) {
        if is_urgent {
            self.doublings = 0;
        }
        self.due = self.due.min(now + CYCLES_BETWEEN.0);
    }
}

/// A loop that has been shown to spin, and at whose start the CPU stands.
#[derive(Clone, Copy)]
pub(super) struct Spin {
    /// The cycles in a turn.
    pub(super) turn: u64,
    /// When something that it reads changes, other than by an event.
    pub(super) until: Time,
}

impl Machine {
    pub(super) fn is_probe_due(&self) -> bool {
        self.board.polls.credit == 0 || self.engine.cycles() >= self.prober.due
    }

    /// Runs a little way towards the cycle count `end`, to see whether the program spins.
    pub(super) fn probe(&mut self, end: u64, slice: &mut Slice) -> (Exit, Option<Spin>) {
        let began = self.now();
        let has_polled = self.board.polls.credit < self.prober.credit;
        if has_polled && began - self.prober.long_tried >= EVENT_LOOP_PERIOD {
            self.prober.long_tried = began;
            self.prober.long_tries = self.prober.long_tries.max(self.board.devices.vga.text_size().is_some().into());
        }
        let (mut exit, mut spin) = self.try_turn(end, slice);
        let had_room = self.engine.cycles() < end;
        self.prober.long_tries = match spin {
            Some(spin) if spin.turn > LONGEST_TURN => EVENT_LOOP_TRIES,
            _ => self.prober.long_tries.saturating_sub(had_room.into()),
        };
        if let Some(found) = spin.as_mut().filter(|_| self.board.polls.beam_reads > 0) {
            found.until = self.beam_change(began, NOT_DISPLAYING | VERTICAL_RETRACE);
            if self.ends_by_reading_beam() && found.until < self.beam_change(began, VERTICAL_RETRACE) {
                (exit, spin) = self.try_other_half_of_line(*found, end, slice);
            }
        }
        if spin.is_some() {
            self.prober.doublings = 0;
        } else if had_room {
            self.prober.doublings = (self.prober.doublings + 1).min(u16::BITS);
        }
        self.prober.credit = (POLLS_BETWEEN.0 << self.prober.doublings).min(POLLS_BETWEEN.1);
        self.board.polls.credit = self.prober.credit;
        self.prober.due = self.engine.cycles() + (CYCLES_BETWEEN.0 << self.prober.doublings).min(CYCLES_BETWEEN.1);
        (exit, spin)
    }

    fn try_turn(&mut self, end: u64, slice: &mut Slice) -> (Exit, Option<Spin>) {
        self.board.polls = Polls { credit: u32::MAX, ..Polls::default() };
        let longest = if self.prober.long_tries > 0 { LONGEST_EVENT_LOOP } else { LONGEST_TURN };
        let budget = (end - self.engine.cycles()).min(longest);
        let (exit, turn) = slice.with_bus(&mut self.board, |bus| self.engine.probe_spin(bus, budget));
        (exit, turn.filter(|_| !self.board.polls.has_effect).map(|turn| Spin { turn, until: NEVER }))
    }

    fn beam_change(&self, after: Time, bits: u8) -> Time {
        self.board.devices.vga.next_status_change(after, bits)
    }

    fn ends_by_reading_beam(&self) -> bool {
        self.board.polls.beam_reads == 1 && self.board.polls.last_beam_read == self.engine.cycles()
    }

    /// Shows that a wait for the vertical retrace ignores the horizontal one, which would end its spin twice a line.
    ///
    /// The CPU stands just after the loop's only read, so the next turn differs only in the bit that it reads into AL.
    /// If the loop spins from there too, in as many cycles, then it does so for any sequence of that bit.
    fn try_other_half_of_line(&mut self, spin: Spin, end: u64, slice: &mut Slice) -> (Exit, Option<Spin>) {
        let start = self.engine.cycles();
        let status = self.engine.cpu().al();
        let retrace = self.beam_change(self.now(), VERTICAL_RETRACE);
        let turns = self.board.clock.cycles(spin.until).saturating_sub(start).div_ceil(spin.turn);
        if turns == 0 || start + (turns + 1) * spin.turn >= end {
            return (Exit::Budget, Some(spin));
        }
        self.engine.skip((turns - 1) * spin.turn);
        let exit = slice.with_bus(&mut self.board, |bus| self.engine.run(bus, spin.turn));
        if exit != Exit::Budget || self.engine.cpu().al() != status ^ NOT_DISPLAYING {
            return (exit, None);
        }
        let (exit, other) = self.try_turn(end, slice);
        let is_same = other.is_some_and(|other| other.turn == spin.turn) && self.ends_by_reading_beam();
        // A loop that does wait for each line is at work, and is probed as seldom as any other.
        (exit, is_same.then_some(Spin { until: retrace, ..spin }))
    }
}
