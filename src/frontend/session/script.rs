//! Gives events to the machine: the user's, and those of `--keys` as they fall due.

use crate::clock::{NEVER, Time};
use crate::frontend::options::Options;
use crate::frontend::view::Event;
use crate::host::CodePage;
use crate::machine::Machine;

/// What is left of the key script.
pub(in crate::frontend) struct Script<'a> {
    events: &'a [(Time, Event)],
    code_page: CodePage,
    /// The machine's time at the script's start.
    start: i64,
}

impl<'a> Script<'a> {
    pub(in crate::frontend) fn new(options: &'a Options) -> Self {
        let events = options.view.keys.as_ref().map_or(&[][..], |script| &script.events);
        Self { events, code_page: options.dos.code_page, start: 0 }
    }

    /// Follows a jump in the machine's time.
    pub(super) fn shift(&mut self, by: i64) {
        self.start += by;
    }

    /// Plays the script up to now, and gives the machine's time for its next event.
    pub(in crate::frontend) fn play(&mut self, machine: &mut Machine) -> Time {
        while let [(time, event), rest @ ..] = self.events {
            let time = time.saturating_add_signed(self.start);
            if time > machine.now() {
                return time;
            }
            deliver(machine, *event, self.code_page);
            self.events = rest;
        }
        NEVER
    }
}

pub(super) fn deliver(machine: &mut Machine, event: Event, code_page: CodePage) {
    match event {
        Event::Press(key, character) => match character.and_then(|character| code_page.encode(character)) {
            Some(byte) => machine.press_typing(key, byte),
            None => machine.press(key),
        },
        Event::Release(key) => machine.release(key),
        Event::FocusLost | Event::Close | Event::CloseByKey => machine.release_all(),
        Event::MouseMove(x, y) => machine.move_mouse(x, y),
        Event::MouseMoveBy(x, y) => machine.move_mouse_by(x, y),
        Event::Locks(num_lock, caps_lock) => machine.set_locks(num_lock, caps_lock),
        Event::MouseWheel(notches) => machine.turn_mouse_wheel(notches),
        Event::MouseButton(button, is_down) => machine.set_mouse_button(button, is_down),
    }
}
