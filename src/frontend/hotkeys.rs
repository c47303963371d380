//! The keys that work jitdos itself, and `--hotkey`, which moves them.
//!
//! All but Alt+Enter start with Ctrl+Alt, which the BIOS reports as plain Alt, so no DOS program has a use for them. They keep clear
//! of the keys that games steer with, of what desktops take, and of the letters that a terminal cannot send with Ctrl.

use std::fmt;

use super::keyboard::{self, ALT, CTRL, RIGHT_ALT, RIGHT_CTRL, RIGHT_SHIFT, SHIFT};
use crate::machine::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hotkey {
    Menu,
    Slower,
    Faster,
    BitSlower,
    BitFaster,
    AutoSpeed,
    MaxSpeed,
    FastForward,
    Pause,
    Swap,
    Break,
    Paste,
    Mouse,
    Joystick,
    FullScreen,
    AltEnter,
    Screenshot,
    Record,
    SaveState,
    LoadState,
    NextSlot,
    Undo,
    Rewind,
    Restart,
    Quit,
}

/// Each hotkey with its name in `--hotkey`, where it is unless moved, and what it does.
const TABLE: &[(Hotkey, &str, &str, &str)] = &[
    (Hotkey::Menu, "menu", "Ctrl+Alt+E", "open or close the menu"),
    (Hotkey::Slower, "slower", "Ctrl+Alt+PgDn", "slower"),
    (Hotkey::Faster, "faster", "Ctrl+Alt+PgUp", "faster"),
    (Hotkey::BitSlower, "bit-slower", "Ctrl+Alt+Shift+PgDn", "a little slower"),
    (Hotkey::BitFaster, "bit-faster", "Ctrl+Alt+Shift+PgUp", "a little faster"),
    (Hotkey::AutoSpeed, "auto", "Ctrl+Alt+Home", "back to --speed auto"),
    (Hotkey::MaxSpeed, "max", "Ctrl+Alt+End", "full speed"),
    (Hotkey::FastForward, "fast", "Ctrl+Alt+=", "start or stop fast-forward"),
    (Hotkey::Swap, "swap", "Ctrl+Alt+Ins", "insert the next floppy or CD"),
    (Hotkey::Pause, "pause", "Ctrl+Alt+P", "pause or resume"),
    (Hotkey::Break, "break", "Ctrl+Alt+B", "press Ctrl-Break"),
    (Hotkey::Paste, "paste", "Ctrl+Alt+V", "type the clipboard's text"),
    (Hotkey::Mouse, "mouse", "Ctrl+Alt+G", "capture or free the mouse"),
    (Hotkey::Joystick, "joystick", "Ctrl+Alt+Y", "make the arrows, Z and X a joystick, or keys again"),
    (Hotkey::FullScreen, "fullscreen", "Ctrl+Alt+F", "switch full screen on or off"),
    (Hotkey::AltEnter, "alt-enter", "Alt+Enter", "the same, unless the program may want those keys"),
    (Hotkey::Screenshot, "screenshot", "Ctrl+Alt+C", "save a screenshot"),
    (Hotkey::Record, "record", "Ctrl+Alt+O", "start or stop a GIF"),
    (Hotkey::SaveState, "save-state", "Ctrl+Alt+K", "save a state in the current slot"),
    (Hotkey::LoadState, "load-state", "Ctrl+Alt+U", "load the state in the current slot"),
    (Hotkey::NextSlot, "next-slot", "Ctrl+Alt+N", "select the next of nine slots"),
    (Hotkey::Undo, "undo", "Ctrl+Alt+X", "undo the last save or load"),
    (Hotkey::Rewind, "rewind", "Ctrl+Alt+Z", "rewind while it is held"),
    (Hotkey::Restart, "restart", "Ctrl+Alt+R", "restart the program (press twice)"),
    (Hotkey::Quit, "quit", "Ctrl+Alt+Q", "quit (press twice)"),
];

/// The keys that count as Ctrl, as Alt and as Shift.
const MODIFIERS: [[Key; 2]; 3] = [[CTRL, RIGHT_CTRL], [ALT, RIGHT_ALT], [SHIFT, RIGHT_SHIFT]];

impl Hotkey {
    /// Whether it acts again and again while it is held.
    pub(super) fn repeats(self) -> bool {
        matches!(self, Self::Slower | Self::Faster | Self::BitSlower | Self::BitFaster)
    }

    /// Whether it would lose the program's unsaved work, and so must be pressed twice.
    pub(super) fn loses_work(self) -> bool {
        matches!(self, Self::Restart | Self::Quit)
    }

    pub(super) fn name(self) -> &'static str {
        TABLE.iter().find(|row| row.0 == self).map_or("", |row| row.1)
    }
}

/// A key, and which of [`MODIFIERS`] are held with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Chord(Key, [bool; 3]);

impl Chord {
    fn new(key: Key, held: &[Key]) -> Self {
        Self(key, MODIFIERS.map(|either| either.iter().any(|modifier| held.contains(modifier))))
    }
}

/// Where a hotkey is, if anywhere.
#[derive(Clone, Debug)]
pub(super) struct Binding {
    hotkey: Hotkey,
    chord: Option<Chord>,
    spelling: String,
}

impl Binding {
    /// Reads `NAME=KEYS`, or `NAME=none`.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let (name, keys) = text.split_once('=').ok_or("use NAME=KEYS, as in quit=ctrl+f9, or NAME=none")?;
        let row = TABLE.iter().find(|row| row.1.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let names: Vec<&str> = TABLE.iter().map(|row| row.1).collect();
            format!("'{name}' is not a hotkey; they are {}", names.join(", "))
        })?;
        Self::new(row.0, keys.trim())
    }

    fn new(hotkey: Hotkey, spelling: &str) -> Result<Self, String> {
        if spelling.eq_ignore_ascii_case("none") {
            return Ok(Self { hotkey, chord: None, spelling: spelling.into() });
        }
        let named = |name: &str| keyboard::named(name.trim()).ok_or_else(|| format!("'{name}' is not a key"));
        match &spelling.split('+').map(named).collect::<Result<Vec<Key>, _>>()?[..] {
            [held @ .., key] if held.iter().all(|&key| keyboard::is_modifier(key)) && !keyboard::is_modifier(*key) => {
                Ok(Self { hotkey, chord: Some(Chord::new(*key, held)), spelling: spelling.into() })
            }
            _ => Err("use one key, after any of ctrl, alt and shift".into()),
        }
    }
}

/// Where all the hotkeys are.
pub(super) struct Hotkeys(Vec<Binding>);

impl Hotkeys {
    /// A hotkey that is moved leaves its old place, and takes its new one from any other.
    pub(super) fn new(moved: &[Binding]) -> Self {
        let mut bindings: Vec<Binding> = TABLE.iter().flat_map(|row| Binding::new(row.0, row.2)).collect();
        for binding in moved {
            bindings.retain(|other| other.hotkey != binding.hotkey && other.chord != binding.chord);
            bindings.extend(binding.chord.map(|_| binding.clone()));
        }
        Self(bindings)
    }

    /// The hotkey that a press of `key` is, while those keys are held.
    pub(super) fn find(&self, key: Key, held: &[Key]) -> Option<Hotkey> {
        let chord = Some(Chord::new(key, held));
        self.0.iter().find(|binding| binding.chord == chord).map(|binding| binding.hotkey)
    }

    pub(super) fn has(&self, hotkey: Hotkey) -> bool {
        self.0.iter().any(|binding| binding.hotkey == hotkey)
    }

    /// What to tell the user to press.
    pub(super) fn spelling(&self, hotkey: Hotkey) -> String {
        let binding = self.0.iter().find(|binding| binding.hotkey == hotkey);
        binding.map_or_else(|| format!("--hotkey {}=KEY", hotkey.name()), |binding| binding.spelling.clone())
    }
}

/// The table for `--help`.
pub(super) struct Help;

impl fmt::Display for Help {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "Hotkeys, with their names for --hotkey:")?;
        TABLE.iter().try_for_each(|(_, name, keys, action)| writeln!(out, "  {keys:21}{name:12}{action}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(hotkeys: &Hotkeys, chord: &str) -> Option<Hotkey> {
        let keys: Vec<Key> = chord.split('+').map(|name| keyboard::named(name).unwrap()).collect();
        hotkeys.find(*keys.last().unwrap(), &keys)
    }

    #[test]
    fn each_hotkey_has_a_place_of_its_own_that_needs_ctrl_and_alt() {
        let hotkeys = Hotkeys::new(&[]);
        for &(hotkey, _, keys, _) in TABLE.iter().filter(|row| row.0 != Hotkey::AltEnter) {
            assert_eq!(find(&hotkeys, keys), Some(hotkey));
            assert_eq!(
                [find(&hotkeys, &keys.replace("Ctrl+", "")), find(&hotkeys, &keys.replace("Alt+", ""))],
                [None; 2]
            );
        }
    }

    #[test]
    fn a_moved_hotkey_leaves_its_place_and_takes_anothers() {
        let moved = ["QUIT = ctrl + F9", "pause=ctrl+alt+r", "paste=none"].map(|text| Binding::parse(text).unwrap());
        let hotkeys = Hotkeys::new(&moved);
        let found = ["rctrl+f9", "ctrl+alt+q", "ctrl+alt+r", "ctrl+alt+v"].map(|chord| find(&hotkeys, chord));
        assert_eq!(found, [Some(Hotkey::Quit), None, Some(Hotkey::Pause), None]);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in
            [("quit", "NAME=KEYS"), ("exit=f1", "'exit' is not"), ("quit=f13", "'f13' is not"), ("quit=a+b", "one key")]
        {
            assert!(Binding::parse(text).is_err_and(|error| error.contains(cause)), "{text}");
        }
    }
}
