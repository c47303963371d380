//! Keys on their way to the keyboard, and pasted text.
//!
//! Most go at once. But what the host's layout means by a key, and its locks, reach the BIOS beside the keyboard's
//! own queue, so a change to either waits here until the keys before it have been read.

use std::collections::VecDeque;

use jitdos_jit::Memory;

use super::Key;
use super::board::Board;
use crate::bios::keyboard::{self, Locks, Meaning};
use crate::clock::{MILLISECOND, NEVER, Time};

/// How often what waits is tried again.
const RETRY: Time = MILLISECOND;
/// Strokes beyond this many are dropped, as the keyboard's own queue does.
const MAX_WAITING: usize = 0x1_0000;
const SHIFT: Key = Key::new(0x2A);
/// Stands in for the keys that a US keyboard does not have.
const FOREIGN: Key = Key::new(0x56);

#[derive(Clone, Copy)]
pub(super) enum Stroke {
    Press(Key, Meaning),
    Release(Key),
    ReleaseAll,
    Locks(Locks),
}

jitdos_jit::choice! { Stroke { Press(a, b), Release(it), ReleaseAll, Locks(it) } }

#[derive(Default)]
pub(super) struct KeyQueue {
    strokes: VecDeque<Stroke>,
    pub(super) pasted: VecDeque<u8>,
    retry_at: Time,
}

jitdos_jit::record! { KeyQueue { strokes, pasted, retry_at } check |it, now| it.retry_at <= now.time + RETRY }

impl KeyQueue {
    pub(super) fn is_busy(&self) -> bool {
        !self.strokes.is_empty() || !self.pasted.is_empty()
    }

    /// Makes strokes of the next pasted character.
    fn type_pasted(&mut self) {
        let Some(character) = self.pasted.pop_front() else { return };
        let (key, has_shift) = Key::typing(character).unwrap_or((FOREIGN, false));
        let meaning = if character < b' ' { Meaning::Usual } else { Meaning::Character(character) };
        let chord = [
            Stroke::Press(SHIFT, Meaning::Usual),
            Stroke::Press(key, meaning),
            Stroke::Release(key),
            Stroke::Release(SHIFT),
        ];
        self.strokes.extend(if has_shift { &chord[..] } else { &chord[1..3] });
    }
}

impl Board {
    pub(super) fn send_stroke(&mut self, stroke: Stroke, now: Time, memory: &mut Memory) {
        if self.key_queue.strokes.len() < MAX_WAITING {
            self.key_queue.strokes.push_back(stroke);
        }
        self.pass_strokes(now, memory);
    }

    /// Passes on what has waited long enough, and gives the time at which to try again.
    pub(super) fn type_on(&mut self, now: Time, memory: &mut Memory) -> Time {
        if self.key_queue.is_busy() && self.key_queue.retry_at <= now {
            let is_buffered = self.has_data_area() && keyboard::peek(memory).is_some();
            let has_read_all = self.devices.keyboard.is_drained(now) && !is_buffered;
            if self.key_queue.strokes.is_empty() && has_read_all {
                self.key_queue.type_pasted();
            }
            self.pass_strokes(now, memory);
        }
        if self.key_queue.is_busy() { self.key_queue.retry_at } else { NEVER }
    }

    /// A system that has moved the IRQs away from the BIOS has its own use for the BIOS's memory.
    fn has_data_area(&self) -> bool {
        !self.has_rom && self.devices.pic.has_bios_vectors()
    }

    pub(super) fn pass_strokes(&mut self, now: Time, memory: &mut Memory) {
        self.key_queue.retry_at = now + RETRY;
        let has_data_area = self.has_data_area();
        let keyboard = &mut self.devices.keyboard;
        let layout = &mut self.bios.layout;
        keyboard.is_hurried = !self.key_queue.pasted.is_empty();
        while let Some(&stroke) = self.key_queue.strokes.front() {
            match stroke {
                Stroke::Press(key, meaning) if layout.get(key) == meaning || keyboard.is_drained(now) => {
                    layout.set(key, meaning);
                    keyboard.press(key, now);
                }
                // A game that is held would miss a tap that is shorter than its step.
                Stroke::Release(key) if !self.auto_speed.game.is_held_at_port() => keyboard.release(key, now),
                Stroke::ReleaseAll => keyboard.release_all(now),
                Stroke::Locks(_) if !has_data_area => {}
                Stroke::Locks(locks) if keyboard.is_drained(now) => locks.apply(memory),
                _ => break,
            }
            self.key_queue.strokes.pop_front();
        }
    }
}
