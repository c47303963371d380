//! The PC's keys by name, and the keys that type a character.

use crate::machine::Key;

pub(super) const CTRL: Key = Key::new(0x1D);
pub(super) const RIGHT_CTRL: Key = Key::extended(0x1D);
pub(super) const SHIFT: Key = Key::new(0x2A);
pub(super) const RIGHT_SHIFT: Key = Key::new(0x36);
pub(super) const ALT: Key = Key::new(0x38);
pub(super) const RIGHT_ALT: Key = Key::extended(0x38);
pub(super) const ENTER: Key = Key::new(0x1C);
/// The extra key of European keyboards. It stands in for any key that a US keyboard does not have.
pub(super) const FOREIGN: Key = Key::new(0x56);

/// The keys that type no letter, digit or sign, with their codes in scan code set 1.
const NAMED: &[(&str, Key)] = &[
    ("esc", Key::new(0x01)),
    ("escape", Key::new(0x01)),
    ("backspace", Key::new(0x0E)),
    ("tab", Key::new(0x0F)),
    ("enter", ENTER),
    ("return", ENTER),
    ("space", Key::new(0x39)),
    ("ctrl", CTRL),
    ("rctrl", RIGHT_CTRL),
    ("shift", SHIFT),
    ("rshift", RIGHT_SHIFT),
    ("alt", ALT),
    ("ralt", RIGHT_ALT),
    ("capslock", Key::new(0x3A)),
    ("numlock", Key::new(0x45)),
    ("scrolllock", Key::new(0x46)),
    ("pause", Key::PAUSE),
    ("break", Key::PAUSE),
    ("up", Key::extended(0x48)),
    ("down", Key::extended(0x50)),
    ("left", Key::extended(0x4B)),
    ("right", Key::extended(0x4D)),
    ("home", Key::extended(0x47)),
    ("end", Key::extended(0x4F)),
    ("pageup", Key::extended(0x49)),
    ("pgup", Key::extended(0x49)),
    ("pagedown", Key::extended(0x51)),
    ("pgdn", Key::extended(0x51)),
    ("insert", Key::extended(0x52)),
    ("ins", Key::extended(0x52)),
    ("delete", Key::extended(0x53)),
    ("del", Key::extended(0x53)),
    ("kpdot", Key::new(0x53)),
    ("kpplus", Key::new(0x4E)),
    ("kpminus", Key::new(0x4A)),
    ("kpstar", Key::new(0x37)),
    ("kpslash", Key::extended(0x35)),
    ("kpenter", Key::extended(0x1C)),
];
const KEYPAD_DIGITS: [u8; 10] = [0x52, 0x4F, 0x50, 0x51, 0x4B, 0x4C, 0x4D, 0x47, 0x48, 0x49];

/// The key called `name`, in any letter case: one of the names above, `f1`, `kp1`, or the character on it.
pub(super) fn named(name: &str) -> Option<Key> {
    let name = name.to_ascii_lowercase();
    if let &[character] = name.as_bytes() {
        return Key::typing(character).map(|(key, _)| key);
    }
    let numbered = |prefix| name.strip_prefix(prefix)?.parse::<u8>().ok();
    let listed = NAMED.iter().find(|(known, _)| *known == name).map(|&(_, key)| key);
    listed.or_else(|| function(numbered("f")?)).or_else(|| keypad(numbered("kp")?))
}

/// A name by which [`named`] finds this key.
pub(super) fn name_of(key: Key) -> Option<String> {
    let listed = NAMED.iter().map(|(name, _)| name.to_string());
    let numbered = (0..=12).flat_map(|number| [format!("f{number}"), format!("kp{number}")]);
    let typed = ('a'..='z').chain('0'..='9').chain("`-=[]\\;',./".chars()).map(String::from);
    listed.chain(numbered).chain(typed).find(|name| named(name) == Some(key))
}

/// F1 to F12.
pub(super) fn function(number: u8) -> Option<Key> {
    match number {
        1..=10 => Some(Key::new(0x3A + number)),
        11..=12 => Some(Key::new(0x4C + number)),
        _ => None,
    }
}

/// A digit on the numeric keypad.
pub(super) fn keypad(digit: u8) -> Option<Key> {
    KEYPAD_DIGITS.get(usize::from(digit)).map(|&code| Key::new(code))
}

/// Whether the key's meaning follows the PC's own Num Lock, and not the host's layout.
pub(super) fn is_on_keypad(key: Key) -> bool {
    KEYPAD_DIGITS.into_iter().chain([0x53]).any(|code| Key::new(code) == key)
}

/// The key that types `character` on a US keyboard, and whether with Shift.
pub(super) fn typing(character: char) -> Option<(Key, bool)> {
    match character {
        '\n' | '\r' => Some((ENTER, false)),
        _ if character.is_ascii() => Key::typing(character as u8),
        _ => None,
    }
}

/// Whether the key is a Shift, Ctrl or Alt.
pub(super) fn is_modifier(key: Key) -> bool {
    [SHIFT, RIGHT_SHIFT, CTRL, RIGHT_CTRL, ALT, RIGHT_ALT].contains(&key)
}
