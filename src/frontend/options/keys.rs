//! Reads `--keys`: a script of waits, taps, holds, text and clicks.

use std::time::Duration;

use super::values;
use crate::bios::mouse::MouseButton;
use crate::clock::{MILLISECOND, Time};
use crate::frontend::keyboard::{self, FOREIGN, SHIFT};
use crate::frontend::view::Event;
use crate::machine::Key;

/// How long a tap is held, and the rest after it. Both outlast a timer tick, at which many games look at the keys.
const TAP: Time = 60 * MILLISECOND;
/// The same for text, which goes through the BIOS's buffer.
const TYPING: Time = 15 * MILLISECOND;

const UNTIL: &str = "until:";
const QUOTES: [char; 2] = ['\'', '"'];

#[derive(Clone, Debug, PartialEq)]
pub(in crate::frontend) enum Step {
    Event(Event),
    /// Moves the mouse to a pixel of the picture.
    Point(u16, u16),
    /// Holds the rest of the script back until this text is on the screen or has come on COM1. Never empty.
    Until(String),
    /// Goes to the next floppy or CD.
    Swap,
    /// Takes a booted system's floppies and CDs out.
    Eject,
}

/// Steps in order, each with its time from the program's start.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::frontend) struct KeyScript {
    pub(in crate::frontend) steps: Vec<(Time, Step)>,
    end: Time,
}

impl KeyScript {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut script = Self::default();
        let mut rest = text.trim_start_matches('\u{feff}').trim_start();
        while !rest.is_empty() {
            let after = if rest.starts_with(QUOTES) {
                let (quoted, after) = split_quoted(rest)?;
                script.text(quoted)?;
                after
            } else if rest.get(..UNTIL.len()).is_some_and(|word| word.eq_ignore_ascii_case(UNTIL)) {
                let (awaited, after) = split_quoted(rest[UNTIL.len()..].trim_start())?;
                if awaited.is_empty() {
                    return Err("until: needs some text to wait for".into());
                }
                script.push(Step::Until(awaited.into()));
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
        } else if word.eq_ignore_ascii_case("swap") {
            self.push(Step::Swap);
        } else if word.eq_ignore_ascii_case("eject") {
            self.push(Step::Eject);
        } else if let Some(name) = word.strip_prefix('+') {
            self.push(Step::Event(Event::Press(key(name)?, None)));
        } else if let Some(name) = word.strip_prefix('-') {
            self.push(Step::Event(Event::Release(key(name)?)));
        } else if let Some((action, place)) = word.split_once(':').filter(|(action, _)| !action.contains('+')) {
            self.mouse(action, place)?;
        } else if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            self.end = self.end.saturating_add(wait(word)?.as_nanos() as Time);
        } else {
            let chord: Vec<Key> = word.split('+').map(key).collect::<Result<_, _>>()?;
            self.tap(&chord, None, TAP);
        }
        Ok(())
    }

    fn push(&mut self, step: Step) {
        self.steps.push((self.end, step));
    }

    fn mouse(&mut self, action: &str, place: &str) -> Result<(), String> {
        let button = match action.to_ascii_lowercase().as_str() {
            "move" => None,
            "click" => Some(MouseButton::Left),
            "rightclick" => Some(MouseButton::Right),
            _ => return Err(format!("'{action}:' is not known; use move:, click:, rightclick: or until:")),
        };
        let pixel = place.split_once(',').and_then(|(x, y)| Some((x.parse().ok()?, y.parse().ok()?)));
        let (x, y) =
            pixel.ok_or_else(|| format!("'{action}:{place}' needs a pixel's X and Y, as in {action}:160,100"))?;
        self.push(Step::Point(x, y));
        self.end = self.end.saturating_add(TAP);
        if let Some(button) = button {
            for is_down in [true, false] {
                self.push(Step::Event(Event::MouseButton(button, is_down)));
                self.end = self.end.saturating_add(TAP);
            }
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
        for &key in chord {
            self.push(Step::Event(Event::Press(key, character)));
        }
        self.end = self.end.saturating_add(hold);
        chord.iter().rev().for_each(|&key| self.push(Step::Event(Event::Release(key))));
        self.end = self.end.saturating_add(hold);
    }
}

/// The text between the quote that `text` starts with and the next of its kind, and what follows.
fn split_quoted(text: &str) -> Result<(&str, &str), String> {
    let quote = text.chars().next().filter(|first| QUOTES.contains(first));
    let quote = quote.ok_or("until: needs its text in quotes, as in until:'Ready'")?;
    text[1..].split_once(quote).ok_or_else(|| format!("the text {text} has no closing quote"))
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
        let steps = KeyScript::parse(text).unwrap().steps.into_iter();
        steps
            .filter_map(|(time, step)| if let Step::Event(it) = step { Some((time / MILLISECOND, it)) } else { None })
            .collect()
    }

    #[test]
    fn waits_add_up_and_holds_take_no_time() {
        let up = Key::extended(0x48);
        assert_eq!(events("200ms\r\n+UP 1.5s -up"), [(200, Event::Press(up, None)), (1700, Event::Release(up))]);
    }

    #[test]
    fn a_chord_is_released_in_reverse() {
        let ctrl = Key::new(0x1D);
        let c = Key::new(0x2E);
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
            ("until:ready", "in quotes"),
            ("until:''", "some text"),
            ("click:10", "X and Y"),
            ("drag:1,2", "'drag:' is not known"),
        ] {
            assert!(KeyScript::parse(text).is_err_and(|error| error.contains(cause)), "{text}");
        }
    }
}
