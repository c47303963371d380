//! [`Speed::Auto`](super::Speed::Auto): flat out, except where a program would break on so fast a PC.
//!
//! Programs are known by what they do, never by name. Two behaviours are looked for: calibrating a delay against the
//! timer, in [`delay`], and moving a game on at each look at the keyboard with no clock at all, in [`game`].

mod counting;
mod delay;
mod game;
mod steering;

use jitdos_jit::{Cpu, Io, Memory, SegOff};

use self::delay::Delays;
use self::game::Game;
pub(super) use self::game::{Hold, StepLimit};
use super::Machine;
use crate::bios::rom;
use crate::clock::Time;
use crate::service;

/// The bytes that INT puts on the stack.
const INTERRUPT_FRAME: u16 = 6;

/// What holds a program back, at a speed that is otherwise flat out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Restraint {
    /// It has calibrated a delay, so its loops that only count run this many instructions a millisecond.
    Delays(u32),
    /// It is a game with no clock, and may change the screen this many times a second.
    Steps(u32),
}

/// What the automatic speed has learnt about the running program. It starts empty with each machine.
#[derive(Default)]
pub(super) struct AutoSpeed {
    pub(super) delays: Delays,
    pub(super) game: Game,
    /// How often the program has asked a service or a port for the time.
    clock_reads: u64,
    /// A poll of the keyboard has been made to wait, so the next is the same one again.
    holds_poll: bool,
}

jitdos_jit::record! {
    AutoSpeed { delays, game, clock_reads, holds_poll }
    check |it, now| it.clock_reads <= now.cycles * 4
}

impl AutoSpeed {
    pub(super) fn note_port(&mut self, port: u16) {
        // The timer's counters, the refresh bit and the real-time clock.
        if matches!(port, 0x40..=0x42 | 0x61 | 0x71) {
            self.note_clock_read();
        }
    }

    /// Hears of a service that is about to be called, and gives the time until which it must wait, if it must.
    #[inline]
    pub(super) fn before_service(&mut self, number: u8, cpu: &Cpu, io: &Io, now: Time) -> Option<Time> {
        match (number, cpu.ah()) {
            (0x1A, 0x00 | 0x02) | (0x21, 0x2C) => {
                self.note_clock_read();
                return self.delays.before_clock_service(io, now);
            }
            (0x16, 0x01 | 0x11) | (0x21, 0x0B) => return self.before_key_poll(cpu, io.memory, now),
            (0x21, 0x06) if cpu.dl() == 0xFF => return self.before_key_poll(cpu, io.memory, now),
            (0x16, 0x00 | 0x10) | (0x21, 0x01 | 0x07 | 0x08) => self.game.note_input(),
            (0x09, _) => {
                self.game.note_input();
                self.game.look_again();
            }
            (0x10, 0x00) => self.game.look_again(),
            _ => {}
        }
        self.delays.note_other_service();
        None
    }

    fn before_key_poll(&mut self, cpu: &Cpu, memory: &Memory, now: Time) -> Option<Time> {
        self.delays.note_other_service();
        if !self.holds_poll && self.game.has_moved(memory) {
            let stack = Some(SegOff::new(cpu.ss(), cpu.sp()).plus(INTERRUPT_FRAME));
            let poll = steering::Poll { next: service::caller(cpu, memory).into(), stack, is_port: false };
            self.game.step(poll, cpu, memory, now);
        }
        let until = self.game.held_until(now);
        self.holds_poll = until.is_some();
        until
    }

    fn note_clock_read(&mut self) {
        self.clock_reads += 1;
        self.game.note_clock_reads(1);
    }
}

impl Machine {
    /// How the program is being held back, if it is. Never at a fixed speed or at [`Speed::Max`](super::Speed::Max).
    pub fn restraint(&self) -> Option<Restraint> {
        let AutoSpeed { delays, game, .. } = &self.board.auto_speed;
        game.rate().map(Restraint::Steps).or(delays.rate().map(Restraint::Delays))
    }

    /// Whether the program runs flat out and may be a game that is too fast to play, so that its user needs a hint.
    pub fn may_be_too_fast(&self) -> bool {
        self.board.auto_speed.game.is_suspect(self.engine.memory(), self.now(), self.ending.is_some())
    }
}

fn timer_vectors(memory: &Memory) -> [SegOff; 2] {
    [0x08, 0x1C].map(|number| rom::vector(memory, number))
}

/// Whether the program has a handler of its own on the timer.
fn hooks_timer(memory: &Memory) -> bool {
    timer_vectors(memory).iter().any(|vector| vector.segment != rom::SEGMENT)
}
