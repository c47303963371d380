//! Games with no clock of their own, which move on as often as the CPU comes round to the keyboard.
//!
//! A *step* is a look at the keyboard that finds the screen changed. A program is such a game while it takes steps
//! with no wait between them, has begun to without being prompted by input, and [steers](super::steering) by the key.
//! It still runs flat out, but is held at each step until that is due, with interrupts served meanwhile.
//!
//! The smallest games move at every read of port 60h, even off the screen, and wreck themselves if they may do that
//! a million times before the first key. So for one that computes with the key, any long turn is a step.

use std::ops::{Range, RangeInclusive};

use jitdos_jit::{CodeAddress, Cpu, Flag, Io, Memory, SegOff};

use super::hooks_timer;
use super::steering::{self, KeyUse, Poll};
use crate::bios::keyboard;
use crate::clock::{SECOND, Time};
use crate::devices::KEYBOARD_DATA;
use crate::machine::Machine;

const VIDEO_MODE: u32 = 0x449;
/// Steps a second for a game that moves by characters, by blocks of pixels, and by pixels or whole pictures.
const TEXT_RATE: u32 = 10;
const BLOCK_RATE: u32 = 15;
const PIXEL_RATE: u32 = 30;
/// The bytes that change when something moves by a block.
const BLOCK_BYTES: RangeInclusive<usize> = 16..=1024;
/// The unprompted steps in a row that make a game, and that make a program which does not seem to steer a suspect.
const STEPS_OF_A_GAME: u32 = 2;
const STEPS_OF_A_SUSPECT: u32 = 6;
/// How long a suspect must have run without a wait.
const RESTLESS: Time = SECOND / 2;
/// How long a program is taken to have a clock after it was seen with an interrupt table of its own.
const TABLE_MEMORY: Time = SECOND;
/// A step with this many reads of a clock has waited for it. Fewer are for random numbers.
const READS_OF_A_WAIT: u32 = 8;
/// A turn with fewer cycles between two reads of port 60h is taken for part of a delay.
const LONG_TURN: u64 = 32;
/// How many polls of a new loop are looked into even if they find the screen as it was.
const FIRST_POLLS: u32 = 4;
/// The screen is compared once in this share of the polls since it was last worth it, so polling stays cheap.
const SKIPPED_SHARE: u32 = 4;
const MOST_SKIPPED: u32 = 1 << 20;

/// Which programs are held at their steps.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::machine) enum StepLimit {
    #[default]
    None,
    Games,
    /// Any program, to this many steps a second.
    All(u32),
}

jitdos_jit::choice! { StepLimit { None, Games, All(it) } }

#[derive(Default)]
pub(in crate::machine) struct Game {
    limit: StepLimit,
    /// The polls to let pass before the screen is compared, and about how many there have been in vain.
    skip: u32,
    polls: u32,
    picture: Vec<u8>,
    /// How many bytes of it changed in the last step.
    change: usize,
    /// Whether video memory that is not plain RAM has been written since then.
    pub(in crate::machine) has_drawn: bool,
    has_waited: bool,
    /// Until when it counts as a protected-mode program that takes interrupts. Its handler of the timer cannot be
    /// seen, and it visits real mode for its services.
    protected_until: Option<Time>,
    has_input: bool,
    clock_reads: u32,
    streak: u32,
    /// The steps a second, once the program is known for a game.
    rate: Option<u32>,
    last_wait: Time,
    /// Whether a direction key has been pressed since then.
    is_steered: bool,
    due: Time,
    /// Whether every long turn is a step, and the cycle count at the end of the last.
    steps_unseen: bool,
    last_port_poll: u64,
    /// The run has stopped at a read of port 60h that may be a step. It says whether the screen has changed.
    port_poll: Option<bool>,
    /// CS:EIP and ESP just after that read, while the game is held there.
    held_at: Option<(CodeAddress, u32)>,
}

jitdos_jit::record! {
    Game {
        limit, skip, polls, change, has_drawn, has_waited, has_input, clock_reads, streak, rate, last_wait,
        is_steered, due, steps_unseen, last_port_poll, port_poll, held_at, protected_until = None
    }
    except { picture: Vec::new() }
    check |it, now| it.rate != Some(0)
        && it.last_wait <= now.time
        && it.due <= now.time + SECOND
        && it.last_port_poll <= now.cycles
}

impl Game {
    pub(in crate::machine) fn set_limit(&mut self, limit: StepLimit) {
        *self = Self { limit, ..Self::default() };
    }

    pub(in crate::machine) fn limit(&self) -> StepLimit {
        self.limit
    }

    pub(super) fn rate(&self) -> Option<u32> {
        if let StepLimit::All(rate) = self.limit { Some(rate.max(1)) } else { self.rate }
    }

    /// The program has waited for something, as a game with no clock never does while it is played.
    #[inline(always)]
    pub(in crate::machine) fn note_wait(&mut self) {
        self.has_waited = true;
    }

    /// The CPU is halted or spins at `now`, perhaps only because it is held.
    pub(in crate::machine) fn note_idle(&mut self, now: Time) {
        if now >= self.due {
            self.note_wait();
            self.look_again();
        }
    }

    pub(in crate::machine) fn note_input(&mut self) {
        self.has_input = true;
    }

    pub(in crate::machine) fn note_direction_key(&mut self) {
        self.is_steered = true;
    }

    pub(super) fn note_clock_reads(&mut self, count: u32) {
        self.clock_reads = self.clock_reads.saturating_add(count);
    }

    /// The program may have come to another loop.
    pub(super) fn look_again(&mut self) {
        self.skip = 0;
        self.polls = 0;
    }

    /// The program has read port 60h.
    #[inline(always)]
    pub(in crate::machine) fn note_port_poll(&mut self, io: &mut Io) {
        if !self.skips_poll() {
            self.look_into_port_poll(io);
        }
    }

    #[inline(never)]
    fn look_into_port_poll(&mut self, io: &mut Io) {
        let has_moved = self.compare_screen(io.memory);
        let is_long = io.cycles - std::mem::replace(&mut self.last_port_poll, io.cycles) >= LONG_TURN;
        let is_new_loop = self.limit != StepLimit::None && self.polls <= FIRST_POLLS && !self.has_waited;
        if has_moved || is_long && (self.steps_unseen || is_new_loop) {
            self.port_poll = Some(has_moved);
            io.stop();
        }
    }

    /// Whether this poll of the keyboard is a step.
    #[inline(always)]
    pub(super) fn has_moved(&mut self, memory: &Memory) -> bool {
        !self.skips_poll() && self.compare_screen(memory)
    }

    #[inline(always)]
    fn skips_poll(&mut self) -> bool {
        self.skip.checked_sub(1).map(|skip| self.skip = skip).is_some()
    }

    #[inline(never)]
    fn compare_screen(&mut self, memory: &Memory) -> bool {
        if self.limit == StepLimit::None {
            self.skip = u32::MAX;
            return false;
        }
        self.skip = (self.polls / SKIPPED_SHARE).min(MOST_SKIPPED);
        self.polls = self.polls.saturating_add(self.skip + 1);
        let screen = &memory.bytes()[screen(memory)];
        if !std::mem::take(&mut self.has_drawn) && *screen == self.picture {
            return false;
        }
        let is_first = self.picture.is_empty();
        self.change = screen.iter().zip(&self.picture).filter(|(new, old)| new != old).count();
        screen.clone_into(&mut self.picture);
        !is_first
    }

    /// Judges the step that [`Self::has_moved`] found, and sets the time until which the program is held.
    pub(super) fn step(&mut self, poll: Poll, cpu: &Cpu, memory: &Memory, now: Time) {
        let has_clock = self.has_clock(memory);
        let has_input = std::mem::take(&mut self.has_input);
        self.has_waited = false;
        self.clock_reads = 0;
        if has_clock {
            self.streak = 0;
            self.rate = None;
            self.last_wait = now;
            self.is_steered = false;
        } else if self.rate.is_none() {
            self.streak = if has_input { 0 } else { self.streak.saturating_add(1) };
            if self.streak >= STEPS_OF_A_GAME && steering::steers(poll, is_text(memory), cpu, memory) {
                self.due = now;
                self.rate = Some(match self.change {
                    _ if is_text(memory) => TEXT_RATE,
                    change if BLOCK_BYTES.contains(&change) => BLOCK_RATE,
                    _ => PIXEL_RATE,
                });
            }
        }
        if let Some(rate) = self.rate() {
            self.due = (self.due + SECOND / Time::from(rate)).clamp(now, now + SECOND / Time::from(rate));
        }
        if self.rate().is_some() || self.streak < STEPS_OF_A_GAME && !has_clock {
            self.look_again();
        } else {
            self.polls = self.polls.saturating_mul(2);
        }
    }

    fn has_clock(&self, memory: &Memory) -> bool {
        self.has_waited || self.protected_until.is_some() || self.clock_reads >= READS_OF_A_WAIT || hooks_timer(memory)
    }

    pub(super) fn held_until(&self, now: Time) -> Option<Time> {
        (now < self.due).then_some(self.due)
    }

    /// Whether the game is held just after a read of port 60h.
    pub(in crate::machine) fn is_held_at_port(&self) -> bool {
        self.held_at.is_some()
    }

    pub(super) fn is_suspect(&self, memory: &Memory, now: Time, has_ended: bool) -> bool {
        let is_busy = self.streak >= STEPS_OF_A_SUSPECT;
        let looks_like_game = if has_ended {
            is_busy || keyboard::is_hooked(memory) && self.last_wait == 0
        } else {
            now - self.last_wait >= RESTLESS && (self.is_steered || is_busy && is_text(memory))
        };
        self.limit == StepLimit::Games && self.rate.is_none() && !self.has_clock(memory) && looks_like_game
    }
}

/// What a game that reads port 60h is to do now.
pub(in crate::machine) enum Hold {
    /// Nothing until this time, unless an interrupt comes.
    Until(Time),
    /// Run one instruction, for it is in an interrupt's handler.
    Step,
}

impl Machine {
    /// Holds the game at a step that it took by reading port 60h. When that is over, it is given the port's new byte.
    pub(in crate::machine) fn hold_game(&mut self, now: Time) -> Option<Hold> {
        let game = &mut self.board.auto_speed.game;
        let (cpu, memory) = self.engine.parts();
        game.protected_until = if cpu.is_protected() && (cpu.idt().base != 0 || cpu.flag(Flag::Interrupt)) {
            Some(now + TABLE_MEMORY)
        } else {
            game.protected_until.filter(|&until| now < until)
        };
        let here @ (next, _) = (cpu.code_address(), cpu.esp());
        if let Some(has_moved) = game.port_poll.take().filter(|_| game.held_at.is_none()) {
            game.steps_unseen = !game.has_clock(memory)
                && steering::use_of_key(next, is_text(memory), cpu, memory) == Some(KeyUse::Computed);
            if has_moved || game.steps_unseen {
                let stack = (!cpu.is_protected()).then(|| SegOff::new(cpu.ss(), cpu.sp()));
                game.step(Poll { next, stack, is_port: true }, cpu, memory, now);
                game.held_at = game.held_until(now).map(|_| here);
            }
        }
        let is_back = game.held_at? == here;
        match game.held_until(now) {
            Some(until) if is_back => Some(Hold::Until(until)),
            Some(_) => Some(Hold::Step),
            None => {
                game.held_at = None;
                if is_back {
                    cpu.set_al(self.board.devices.input(KEYBOARD_DATA, now, memory));
                }
                self.board.pass_strokes(now, memory);
                None
            }
        }
    }
}

fn is_text(memory: &Memory) -> bool {
    matches!(memory.read_u8(VIDEO_MODE), 0..=3 | 7)
}

/// The RAM in which the picture is.
fn screen(memory: &Memory) -> Range<usize> {
    match memory.read_u8(VIDEO_MODE) {
        0..=3 => 0xB_8000..0xB_A000,
        4..=6 => 0xB_8000..0xB_C000,
        7 => 0xB_0000..0xB_1000,
        _ => 0xA_0000..0xB_0000,
    }
}
