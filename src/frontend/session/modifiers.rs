//! Keeps Ctrl and Alt from the program for a moment, in case they start a hotkey.
//!
//! Ctrl fires in many games, and Alt alone opens the menus of Microsoft's editors. A key that is let through late is
//! released as late, so that a quick tap is still seen.

use std::time::{Duration, Instant};

use crate::frontend::keyboard::{ALT, CTRL, RIGHT_CTRL};
use crate::machine::{Key, Machine};

/// How long one of the two is withheld if the other does not join it.
const DELAY: Duration = Duration::from_millis(80);
/// The same for Alt in a text program, where nothing is in a hurry.
const TEXT_DELAY: Duration = Duration::from_millis(200);
/// How long both are withheld together.
const CHORD_DELAY: Duration = Duration::from_millis(700);

#[derive(Default)]
pub(super) struct Modifiers {
    /// Each with the time of its press.
    withheld: Vec<(Key, Instant)>,
    /// Each with the time for its release.
    tapped: Vec<(Key, Instant)>,
}

impl Modifiers {
    /// Says whether it has taken this press over.
    pub(super) fn withhold(&mut self, key: Key) -> bool {
        let is_wanted = [CTRL, RIGHT_CTRL, ALT].contains(&key);
        if is_wanted {
            self.withheld.push((key, Instant::now()));
        }
        is_wanted
    }

    /// Gives the program the presses that it has not had, since they were no hotkey's.
    pub(super) fn pass_on(&mut self, machine: &mut Machine) {
        self.tapped.drain(..).for_each(|(key, _)| machine.release(key));
        self.withheld.drain(..).for_each(|(key, _)| machine.press(key));
    }

    /// Says whether it has taken this release over.
    pub(super) fn release(&mut self, key: Key, machine: &mut Machine) -> bool {
        let Some(&(_, pressed)) = self.withheld.iter().find(|withheld| withheld.0 == key) else { return false };
        self.pass_on(machine);
        self.tapped.push((key, Instant::now() + pressed.elapsed().min(DELAY)));
        true
    }

    /// Does what has fallen due.
    pub(super) fn poll(&mut self, machine: &mut Machine) {
        self.tapped.extract_if(.., |(_, due)| *due <= Instant::now()).for_each(|(key, _)| machine.release(key));
        let (delay, since) = match self.withheld[..] {
            [] => return,
            [(ALT, since)] if machine.text_screen().is_some() => (TEXT_DELAY, since),
            [(_, since)] => (DELAY, since),
            [.., (_, since)] => (CHORD_DELAY, since),
        };
        if since.elapsed() >= delay {
            self.pass_on(machine);
        }
    }
}
