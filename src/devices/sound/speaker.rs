//! The PC speaker and port 61h. The cone follows timer channel 2's output while the port's data bit is set.
//!
//! Tones, toggling the bit and pulse-width samples are all just that signal, edge by edge.

use super::mixer::{Mixer, are_levels};
use crate::clock::{MAX_BACKLOG, SECOND, Time};
use crate::devices::pit::{Counter, Tick, tick_at, time_of};

const GATE: u8 = 0x01;
const DATA: u8 = 0x02;
const WRITABLE: u8 = 0x0F;
const REFRESH: u8 = 0x10;
const TIMER_OUTPUT: u8 = 0x20;
const TICKS_PER_REFRESH: Tick = 18;

const LOUDNESS: i32 = 10_000;
/// A square wave with a shorter period is above 24 kHz, and only its mean is played.
const SHORTEST_AUDIBLE_PERIOD: u64 = 50;
const BEEP_HERTZ: u64 = 900;
const BEEP_CYCLES: u64 = 120;

#[derive(Default)]
pub(in crate::devices) struct Speaker {
    port: u8,
    /// When the port was first read. The refresh bit starts high then, since programs expect DOSBox's 30h.
    first_read: Option<Tick>,
    level: [i32; 2],
    /// The mixer has every edge up to this tick.
    played_until: Tick,
    pub(in crate::devices) beep_ends: Time,
}

jitdos_jit::record! {
    Speaker { port, first_read, level, played_until, beep_ends }
    check |it, now| are_levels(it.level)
        && it.first_read.is_none_or(|tick| tick <= tick_at(now.time))
        && it.beep_ends <= now.time + SECOND,
    finish |it, now|
        it.played_until = it.played_until.clamp(tick_at(now.time.saturating_sub(MAX_BACKLOG)), tick_at(now.time))
}

impl Speaker {
    pub(in crate::devices) fn read_port(&mut self, timer: &Counter, now: Time) -> u8 {
        let tick = tick_at(now);
        let refreshes = (tick - *self.first_read.get_or_insert(tick)) / TICKS_PER_REFRESH;
        let refresh = if refreshes.is_multiple_of(2) { REFRESH } else { 0 };
        self.port | refresh | if timer.output(tick) { TIMER_OUTPUT } else { 0 }
    }

    pub(super) fn write_port(&mut self, value: u8, timer: &mut Counter, now: Time) {
        self.port = value & WRITABLE;
        timer.set_gate(value & GATE != 0, tick_at(now));
    }

    /// Plays the bell's tone from `now` on, unless it is still ringing. The program does not wait for it.
    pub(super) fn beep(&mut self, now: Time, mixer: &mut Mixer) {
        if now < self.beep_ends {
            return;
        }
        let mut level = [0; 2];
        for edge in 1..=2 * BEEP_CYCLES {
            self.beep_ends = now + edge * SECOND / (2 * BEEP_HERTZ);
            mixer.step(&mut level, [LOUDNESS * (edge % 2) as i32; 2], self.beep_ends);
        }
    }

    /// Plays the timer's edges up to `now`. Call it before the timer or the port changes.
    pub(super) fn catch_up(&mut self, timer: &Counter, now: Time, mixer: &mut Mixer) {
        let end = tick_at(now);
        let mut tick = std::mem::replace(&mut self.played_until, end);
        while mixer.is_heard()
            && self.port & DATA != 0
            && !is_ultrasonic(timer, tick)
            && let Some(edge) = timer.next_edge(tick).filter(|&edge| edge <= end)
        {
            tick = edge;
            self.follow(timer, time_of(edge), mixer);
        }
    }

    /// Moves the cone to where it should be at `time`. Call it after the timer or the port has changed.
    pub(super) fn follow(&mut self, timer: &Counter, time: Time, mixer: &mut Mixer) {
        let tick = tick_at(time);
        let level = match self.port & DATA {
            0 => 0,
            _ if is_ultrasonic(timer, tick) => LOUDNESS / 2,
            _ => LOUDNESS * i32::from(timer.output(tick)),
        };
        mixer.step(&mut self.level, [level; 2], time);
    }
}

fn is_ultrasonic(timer: &Counter, tick: Tick) -> bool {
    timer.steady_square_wave(tick).is_some_and(|period| period < SHORTEST_AUDIBLE_PERIOD)
}
