//! Reads `--keys`: a script of waits, taps, holds and text.

use std::time::Duration;

use super::values;
use crate::clock::{MILLISECOND, Time};
use crate::frontend::keyboard::{self, FOREIGN, SHIFT};
use crate::frontend::view::Event;
use crate::machine::Key;

/// How long a tap is held, and the rest after it. Both outlast a timer tick, at which many games look at the keys.
const TAP: Time = 60 * MILLISECOND;
/// The same for text, which goes through the BIOS's buffer.
const TYPING: Time = 15 * MILLISECOND;

/// Key events in order, each with its time from the program's start.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::frontend) struct KeyScript {
    pub(in crate::frontend) events: Vec<(Time, Event)>,
    end: Time,
}

impl KeyScript {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut script = Self::default();
        let mut rest = text.trim_start_matches('\u{feff}').trim_start();
        while let Some(first) = rest.chars().next() {
            let after = if first == '\'' || first == '"' {
                let (quoted, after) =
                    rest[1..].split_once(first).ok_or_else(|| format!("the text {rest} has no closing quote"))?;
                script.text(quoted)?;
                after
            } else {
                let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
                script.word(word)?;
                after
            };
            rest = after.trim_start();
        }
        Ok(script)
    }

    fn word(&mut self, word: &str) -> Result<(), String> {
        if let Some(key) = keyboard::named(word) {
            // A sign such as ! means the key with Shift. A letter in either case means the key alone.
            let is_sign = word.len() == 1 && word.starts_with(|c: char| c.is_ascii_punctuation());
            let shifted = is_sign && word.chars().filter_map(keyboard::typing).any(|(_, shift)| shift);
            self.tap(&[SHIFT, key][usize::from(!shifted)..], None, TAP);
        } else if let Some(name) = word.strip_prefix('+') {
            self.events.push((self.end, Event::Press(key(name)?, None)));
        } else if let Some(name) = word.strip_prefix('-') {
            self.events.push((self.end, Event::Release(key(name)?)));
        } else if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            self.end = self.end.saturating_add(wait(word)?.as_nanos() as Time);
        } else {
            let chord: Vec<Key> = word.split('+').map(key).collect::<Result<_, _>>()?;
            self.tap(&chord, None, TAP);
        }
        Ok(())
    }

    fn text(&mut self, text: &str) -> Result<(), String> {
        for character in text.replace("\r\n", "\n").chars() {
            match keyboard::typing(character) {
                Some((key, shifted)) => self.tap(&[SHIFT, key][usize::from(!shifted)..], None, TYPING),
                None if character.is_control() => return Err(format!("no key types {character:?}")),
                None => self.tap(&[FOREIGN], Some(character), TYPING),
            }
        }
        Ok(())
    }

    fn tap(&mut self, chord: &[Key], character: Option<char>, hold: Time) {
        self.events.extend(chord.iter().map(|&key| (self.end, Event::Press(key, character))));
        self.end = self.end.saturating_add(hold);
        self.events.extend(chord.iter().rev().map(|&key| (self.end, Event::Release(key))));
        self.end = self.end.saturating_add(hold);
    }
}

fn key(name: &str) -> Result<Key, String> {
    keyboard::named(name).ok_or_else(|| {
        format!("'{name}' is not a key; use a name such as up, kp2, f1, esc, enter or a, and put text in quotes")
    })
}

fn wait(word: &str) -> Result<Duration, String> {
    if word.ends_with(['s', 'S']) {
        values::duration(word).map_err(|cause| format!("'{word}': {cause}"))
    } else {
        Err(format!("'{word}' needs a unit to be a wait, as in 200ms or 2s, or quotes to be typed"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(text: &str) -> Vec<(Time, Event)> {
        KeyScript::parse(text).unwrap().events.into_iter().map(|(time, event)| (time / MILLISECOND, event)).collect()
    }

    #[test]
    fn waits_add_up_and_holds_take_no_time() {
        let up = Key::extended(0x48);
        assert_eq!(events("200ms\r\n+UP 1.5s -up"), [(200, Event::Press(up, None)), (1700, Event::Release(up))]);
    }

    #[test]
    fn a_chord_is_released_in_reverse() {
        let (ctrl, c) = (Key::new(0x1D), Key::new(0x2E));
        let pressed = [(0, Event::Press(ctrl, None)), (0, Event::Press(c, None))];
        assert_eq!(events("ctrl+c"), [pressed, [(60, Event::Release(c)), (60, Event::Release(ctrl))]].concat());
    }

    #[test]
    fn text_holds_shift_for_capitals() {
        let presses: Vec<Event> =
            events("'a B'").into_iter().map(|(_, event)| event).filter(|e| matches!(e, Event::Press(..))).collect();
        assert_eq!(presses, [0x1E, 0x39, 0x2A, 0x30].map(|code| Event::Press(Key::new(code), None)));
    }

    #[test]
    fn mistakes_name_the_word() {
        for (text, cause) in [
            ("upp", "'upp' is not a key"),
            ("+f13", "'f13' is not a key"),
            ("200", "needs a unit"),
            ("1e99s", "1e99s"),
            ("'open", "no closing quote"),
        ] {
            assert!(KeyScript::parse(text).is_err_and(|error| error.contains(cause)), "{text}");
        }
    }
}
