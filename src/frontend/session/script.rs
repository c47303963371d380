//! Gives events to the machine: the user's, and those of `--keys` as they fall due.

use crate::clock::{MILLISECOND, NEVER, Time};
use crate::frontend::options::{Options, Step};
use crate::frontend::view::Event;
use crate::host::CodePage;
use crate::machine::Machine;
use crate::screen::Frame;

/// How often text that is waited for is looked for.
const LOOK_PERIOD: Time = 10 * MILLISECOND;
/// How much of COM1's latest output is kept to look in.
const SERIAL_BYTES: usize = 16 << 10;

/// What is left of the key script.
pub(in crate::frontend) struct Script<'a> {
    steps: &'a [(Time, Step)],
    code_page: CodePage,
    /// The machine's time at the script's start, and the time that it has spent waiting for text.
    start: i64,
    /// What has come on COM1 since the last text that was found there.
    serial: Vec<u8>,
    /// How many swaps of disks have fallen due, which are the session's to make.
    pub(super) swaps: isize,
}

impl<'a> Script<'a> {
    pub(in crate::frontend) fn new(options: &'a Options) -> Self {
        let steps = options.view.keys.as_ref().map_or(&[][..], |script| &script.steps);
        Self { steps, code_page: options.dos.code_page, start: 0, serial: Vec::new(), swaps: 0 }
    }

    /// Follows a jump in the machine's time.
    pub(super) fn shift(&mut self, by: i64) {
        self.start += by;
    }

    /// Takes note of what the guest has sent on COM1.
    pub(super) fn watch_serial(&mut self, sent: &[u8]) {
        if !self.steps.is_empty() {
            self.serial.drain(..self.serial.len().saturating_sub(SERIAL_BYTES));
            self.serial.extend(sent);
        }
    }

    /// Plays the script up to now, and gives the machine's time for its next step.
    pub(in crate::frontend) fn play(&mut self, machine: &mut Machine) -> Time {
        while let [(time, step), rest @ ..] = self.steps {
            let time = time.saturating_add_signed(self.start);
            if time > machine.now() {
                return time;
            }
            match step {
                Step::Event(event) => deliver(machine, *event, self.code_page),
                Step::Point(x, y) => point_at(machine, *x, *y),
                Step::Swap => self.swaps += 1,
                Step::Eject => {
                    for (drive, _) in machine.removable_drives() {
                        machine.eject_disk(drive);
                    }
                }
                Step::Until(text) if self.finds(text, machine) => {}
                Step::Until(_) => {
                    self.shift((machine.now() - time + LOOK_PERIOD) as i64);
                    continue;
                }
            }
            self.steps = rest;
        }
        NEVER
    }

    fn finds(&mut self, text: &str, machine: &Machine) -> bool {
        if let Some(start) = self.serial.windows(text.len()).position(|sent| sent == text.as_bytes()) {
            self.serial.drain(..start + text.len());
            return true;
        }
        machine.text_screen().is_some_and(|screen| screen.contains(text))
    }
}

/// Moves the mouse to the middle of a pixel of the picture.
fn point_at(machine: &mut Machine, x: u16, y: u16) {
    let mut frame = Frame::default();
    machine.frame(&mut frame);
    let share = |pixel: u16, size: usize| (f32::from(pixel) + 0.5) / size as f32;
    machine.move_mouse(share(x, frame.width()), share(y, frame.height()));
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
