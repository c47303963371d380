//! Programs that calibrate a delay against the timer, as Turbo Pascal's CRT unit does.
//!
//! A loop that only counts and watches the clock is a calibration, and is slowed so that its count stays small. From
//! then on every loop that only counts is slowed as much, so delays last as long as they should, while real work
//! still runs flat out. Such loops are found by looking where the CPU is at even intervals of cycles: each look sets
//! the pace until the next, which is right on average however short the delays are.
//!
//! Systems for the 286 calibrate the other way round: they run a fixed count, and divide by the ticks that it took. By
//! then it is too late, so their loops that only count are slowed from the start.
//!
//! 32-bit code is left alone: it was written for fast PCs, and its counters do not overflow.

use std::collections::BTreeMap;

use iced_x86::{Mnemonic, OpKind};
use jitdos_jit::{Access, CodeAddress, Engine, Exit, Io, Memory, SegOff};

use super::counting::{Step, TRACE_LENGTH};
use super::{hooks_timer, timer_vectors};
use crate::bios::data::TICKS;
use crate::clock::{MILLISECOND, Time};
use crate::machine::idle::Spin;
use crate::machine::run::Slice;
use crate::machine::{Machine, disassembly};

const TICK: Time = 55 * MILLISECOND;
/// The turns in a millisecond for a counter of 16 bits, which must last a tick, and for a wider one.
const NARROW_TURNS: u32 = 1_000;
const WIDE_TURNS: u32 = 6_000;
/// The most instructions a millisecond in a delay: a fast 486's, which any host can keep up with.
const FASTEST: u32 = 30_000;
/// The same under a system for the 286: a fast AT's. OS/2 needs three runs of LOOP through CX to outlast 32 ms.
const ON_A_286: u32 = 3_000;
/// The cycles between two looks. A prime keeps out of step with loops.
const LOOK_PERIOD: u64 = 10_007;
/// The same, after a look that has found 32-bit code.
const WIDE_LOOK_PERIOD: u64 = 2_000_003;
/// More places than this are forgotten, and studied again.
const MAX_PLACES: usize = 1 << 16;
/// The least work, in cycles, that a program is taken to be timing, and how often a run will wait a tick for that.
const TIMED_WORK: u64 = 10_000;
const MAX_TIMINGS: u8 = 2;
/// So many interrupts after a program has hooked the timer are each followed by a probe.
const FIRST_INTERRUPTS: u8 = 8;

#[derive(Clone, Copy)]
enum Verdict {
    Counts,
    /// It has been met this often. A loop may have ended while it was studied, so it is studied again now and then.
    Works(u32),
}

jitdos_jit::choice! { Verdict { Counts, Works(it) } }

#[derive(Default)]
pub(in crate::machine) struct Delays {
    is_on: bool,
    /// The instructions a millisecond at which the program has calibrated.
    rate: Option<u32>,
    is_slowed: bool,
    cycles_to_look: u64,
    /// By address and first bytes, since other code may be loaded there.
    places: BTreeMap<(u32, u32), Verdict>,
    /// What the last spin read. If the program has hooked the timer, its own count of ticks is among that.
    awaited: Vec<Access>,
    /// When an interrupt last brought a probe on.
    probed: Time,
    /// The timer's vectors at the last interrupt, and how many of the first interrupts to them are still to come.
    vectors: [SegOff; 2],
    first_interrupts: u8,
    /// The cycle count and the tick when the time was last asked for, if there has been only work since.
    asked: Option<(u64, u32)>,
    timings: u8,
    held_until: Time,
}

jitdos_jit::record! {
    Delays {
        is_on, rate, is_slowed, cycles_to_look, places, awaited, probed, asked, timings, held_until,
        vectors = Default::default(), first_interrupts = 0
    }
    check |it, now| it.rate != Some(0)
        && it.probed <= now.time
        && it.asked.is_none_or(|(cycles, _)| cycles <= now.cycles)
        && it.held_until <= now.time + TICK
}

impl Delays {
    pub(in crate::machine) fn switch(&mut self, is_on: bool) {
        self.is_on = is_on;
        self.is_slowed = false;
    }

    pub(in crate::machine) fn is_on(&self) -> bool {
        self.is_on
    }

    pub(super) fn rate(&self) -> Option<u32> {
        self.rate.filter(|_| self.is_on)
    }

    /// The most cycles to run before [`Machine::look_for_delay`].
    pub(in crate::machine) fn cycles_to_look(&self) -> u64 {
        if self.rate().is_some() { self.cycles_to_look } else { u64::MAX }
    }

    pub(in crate::machine) fn count(&mut self, cycles: u64) {
        self.cycles_to_look = self.cycles_to_look.saturating_sub(cycles);
    }

    /// Whether an interrupt at `now` should be followed by a probe. Calibrations start at a tick.
    pub(in crate::machine) fn wants_probe(&mut self, now: Time, memory: &Memory) -> bool {
        if !self.is_on {
            return false;
        }
        let vectors = timer_vectors(memory);
        self.first_interrupts = self.first_interrupts.saturating_sub(1);
        if std::mem::replace(&mut self.vectors, vectors) != vectors && hooks_timer(memory) {
            self.first_interrupts = FIRST_INTERRUPTS;
        }
        let is_due = self.has_new_handler() || now - self.probed > TICK / 2;
        if is_due {
            self.probed = now;
        }
        is_due
    }

    /// Whether the program has only just hooked the timer. It may now count until its handler sets a flag, which can
    /// take as little as a millisecond.
    pub(in crate::machine) fn has_new_handler(&self) -> bool {
        self.first_interrupts > 0
    }

    /// A program that times a piece of pure work will divide by the time, so a tick must pass before it is told.
    pub(super) fn before_clock_service(&mut self, io: &Io, now: Time) -> Option<Time> {
        let tick = io.memory.read_u32(TICKS);
        let is_timing = |(cycles, then)| then == tick && io.cycles - cycles >= TIMED_WORK;
        if self.asked.replace((io.cycles, tick)).is_some_and(is_timing) && self.is_on && self.timings < MAX_TIMINGS {
            self.timings += 1;
            self.held_until = now + TICK;
        }
        let until = (now < self.held_until).then_some(self.held_until);
        self.asked.take_if(|_| until.is_some());
        until
    }

    pub(super) fn note_other_service(&mut self) {
        self.asked = None;
    }

    fn is_clock(&self, access: &Access, memory: &Memory) -> bool {
        !access.write && (access.linear == TICKS || self.awaited.contains(access) && hooks_timer(memory))
    }

    fn learn(&mut self, turn: &[Step], engine: &Engine) {
        self.places.extend(turn.iter().map(|step| (identity(step.place, engine), Verdict::Counts)));
    }
}

impl Machine {
    /// Runs a probe, and if that has found the program watching the clock and not spinning, sees whether it calibrates.
    pub(in crate::machine) fn probe_for_calibration(&mut self, end: u64, slice: &mut Slice) -> (Exit, Option<Spin>) {
        let clock_reads = self.board.auto_speed.clock_reads;
        self.engine.record_accesses(true);
        let (exit, spin) = self.probe(end, slice);
        let accesses = self.engine.take_accesses();
        self.engine.record_accesses(false);

        let now = self.now();
        let auto_speed = &mut self.board.auto_speed;
        if spin.is_some() {
            auto_speed.delays.awaited = accesses;
            auto_speed.delays.asked = None;
            auto_speed.game.note_idle(now);
            return (exit, spin);
        }
        let tick_reads =
            accesses.iter().filter(|access| auto_speed.delays.is_clock(access, self.engine.memory())).count();
        auto_speed.game.note_clock_reads(tick_reads as u32);
        let watches_clock =
            tick_reads > 0 || auto_speed.clock_reads > clock_reads || auto_speed.delays.has_new_handler();
        let may_study =
            exit == Exit::Budget && !auto_speed.delays.is_slowed && self.engine.cycles() + TRACE_LENGTH < end;
        (if watches_clock && may_study && auto_speed.delays.is_on { self.trace_loop(slice) } else { exit }, None)
    }

    /// Starts to slow delays once a booted system has loaded the task register with a 286's task.
    #[inline]
    pub(in crate::machine) fn watch_for_286_system(&mut self) {
        const TYPE: u16 = 0x1F;
        const TASKS_OF_286: [u16; 2] = [1, 3];
        let delays = &mut self.board.auto_speed.delays;
        if TASKS_OF_286.contains(&(self.engine.cpu().task().rights & TYPE)) && self.board.bios.is_booted() {
            delays.rate = Some(ON_A_286.min(delays.rate.unwrap_or(FASTEST)));
        }
    }

    /// Sets the pace by where the CPU is. It may run a little way towards the cycle count `end`.
    pub(in crate::machine) fn look_for_delay(&mut self, end: u64, slice: &mut Slice) -> Exit {
        let place = self.engine.cpu().code_address();
        if place.wide {
            self.slow_down(false);
            self.board.auto_speed.delays.cycles_to_look = WIDE_LOOK_PERIOD;
            return Exit::Budget;
        }
        let places = &mut self.board.auto_speed.delays.places;
        if places.len() >= MAX_PLACES {
            places.clear();
        }
        let verdict = places.entry(identity(place, &self.engine)).or_insert(Verdict::Works(0));
        if let Verdict::Works(times) = verdict {
            *times = times.saturating_add(1);
            if times.is_power_of_two() && self.engine.cycles() + TRACE_LENGTH < end {
                return self.trace_loop(slice);
            }
        }
        let counts = matches!(verdict, Verdict::Counts);
        self.slow_down(counts);
        Exit::Budget
    }

    fn trace_loop(&mut self, slice: &mut Slice) -> Exit {
        let (exit, turn) = self.find_counting_loop(slice);
        let delays = &mut self.board.auto_speed.delays;
        let memory = self.engine.memory();
        if let Some(turn) = &turn {
            let reads_clock = |step: &Step| step.accesses.iter().any(|access| delays.is_clock(access, memory));
            let awaits_handler = delays.has_new_handler() && awaits_flag(turn);
            if awaits_handler || turn.iter().any(|step| step.asks_time || reads_clock(step)) {
                // The slowest serves every calibration that the program makes.
                delays.rate = Some(safe_rate(turn, &self.engine).min(delays.rate.unwrap_or(FASTEST)));
            }
            delays.learn(turn, &self.engine);
        }
        self.slow_down(turn.is_some());
        exit
    }

    fn slow_down(&mut self, is_in_delay: bool) {
        let auto_speed = &mut self.board.auto_speed;
        let limit = auto_speed.delays.rate.filter(|_| is_in_delay);
        auto_speed.delays.is_slowed = limit.is_some();
        auto_speed.delays.cycles_to_look = LOOK_PERIOD;
        if limit.is_some() {
            auto_speed.game.note_wait();
        }
        if let Some(governor) = &mut self.governor {
            governor.set_limit(limit, self.engine.cycles(), &mut self.board.clock);
        }
    }
}

/// Whether a loop reads a variable that it does not write.
fn awaits_flag(turn: &[Step]) -> bool {
    let accesses = || turn.iter().flat_map(|step| &step.accesses);
    accesses().any(|read| !accesses().any(|other| other.write && other.linear == read.linear))
}

fn identity(place: CodeAddress, engine: &Engine) -> (u32, u32) {
    let address = engine.cpu().translate(engine.memory(), place.linear()).unwrap_or(0);
    (address, engine.memory().read_u32(address))
}

/// The instructions a millisecond at which the loop's counter will last.
fn safe_rate(turn: &[Step], engine: &Engine) -> u32 {
    let read = |step: &Step| disassembly::instruction(engine.cpu(), engine.memory(), step.place);
    let is_wide = turn.iter().map(read).any(|instruction| {
        let size = match instruction.op0_kind() {
            OpKind::Register => instruction.op0_register().size(),
            _ => instruction.memory_size().size(),
        };
        match instruction.mnemonic() {
            Mnemonic::Adc | Mnemonic::Sbb => true,
            Mnemonic::Inc | Mnemonic::Dec | Mnemonic::Add | Mnemonic::Sub => size == 4,
            _ => false,
        }
    });
    turn.len() as u32 * if is_wide { WIDE_TURNS } else { NARROW_TURNS }
}
