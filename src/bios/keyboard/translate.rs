//! From a key and the shift state to the word that the BIOS buffers, as IBM's tables for the 101-key keyboard have it.

use crate::devices::key::Key;

// The bits of the shift flags in the data area.
pub(super) const RIGHT_SHIFT: u8 = 0x01;
pub(super) const LEFT_SHIFT: u8 = 0x02;
pub(super) const CTRL: u8 = 0x04;
pub(super) const ALT: u8 = 0x08;
pub(super) const SCROLL_LOCK: u8 = 0x10;
pub(super) const NUM_LOCK: u8 = 0x20;
pub(super) const CAPS_LOCK: u8 = 0x40;
pub(super) const INSERT: u8 = 0x80;

/// Stands for the character of a grey cursor key, or for the scan code of the keypad's Enter and slash.
pub(super) const GREY: u8 = 0xE0;
const TAB: u8 = 0x0F;
pub(super) const ENTER: u8 = 0x1C;
pub(super) const SLASH: u8 = 0x35;
const KEYPAD_STAR: u8 = 0x37;
const SPACE: u8 = 0x39;
const KEYPAD: u8 = 0x47;
const KEYPAD_CHARACTERS: &[u8; 13] = b"789-456+1230.";
const KEYPAD_WITH_CTRL: [u8; 13] = [0x77, 0x8D, 0x84, 0x8E, 0x73, 0x8F, 0x74, 0x90, 0x75, 0x91, 0x76, 0x92, 0x93];

/// The modifier that counts, when several are down.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Modifier {
    None,
    Shift,
    Ctrl,
    Alt,
}

/// What the host knows of a key press that its scan code does not say.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Meaning {
    #[default]
    Usual,
    /// An arrow, which stays one under Shift and Num Lock even when it sends the keypad's code.
    Arrow,
    /// The host's layout has this character on the key.
    Character(u8),
}

jitdos_jit::choice! { Meaning { Usual, Arrow, Character(it) } }

pub(super) fn word(scan_code: u8, character: u8) -> u16 {
    u16::from_be_bytes([scan_code, character])
}

/// The digit on a key of the keypad.
pub(super) fn keypad_digit(key: Key, meaning: Meaning) -> Option<u8> {
    let character = KEYPAD_CHARACTERS.get(usize::from(key.code.checked_sub(KEYPAD)?))?;
    (character.is_ascii_digit() && !key.is_extended && matches!(meaning, Meaning::Usual)).then(|| character - b'0')
}

pub(super) fn translate(key: Key, meaning: Meaning, flags: u8) -> Option<u16> {
    let modifier = match flags {
        _ if flags & ALT != 0 => Modifier::Alt,
        _ if flags & CTRL != 0 => Modifier::Ctrl,
        _ if flags & (LEFT_SHIFT | RIGHT_SHIFT) != 0 => Modifier::Shift,
        _ => Modifier::None,
    };
    let function_key =
        |first: u8, scan_codes: [u8; 4]| Some(word(scan_codes[modifier as usize] + (key.code - first), 0));
    match (key.code, meaning) {
        (_, Meaning::Character(character)) => Some(word(key.code, character)),
        (ENTER | SLASH, _) if key.is_extended => Some(grey_character(key.code, modifier)),
        // Print Screen, which types only with Ctrl.
        (KEYPAD_STAR, _) if key.is_extended => (modifier == Modifier::Ctrl).then(|| word(0x72, 0)),
        (..=SPACE, _) => main_block(key, modifier, flags & CAPS_LOCK != 0),
        (0x3B..=0x44, _) => function_key(0x3B, [0x3B, 0x54, 0x5E, 0x68]),
        (0x57 | 0x58, _) => function_key(0x57, [0x85, 0x87, 0x89, 0x8B]),
        (KEYPAD..=0x53, _) => keypad(key, meaning, modifier, flags & NUM_LOCK != 0),
        // The 102nd key of European keyboards.
        (0x56, _) => Some(word(key.code, if modifier == Modifier::Shift { b'|' } else { b'\\' })),
        _ => None,
    }
}

fn main_block(key: Key, modifier: Modifier, caps_lock: bool) -> Option<u16> {
    let plain = key.character(false)?;
    Some(match (modifier, key.code) {
        (_, SPACE) => word(SPACE, b' '),
        (Modifier::Shift, TAB) => word(TAB, 0),
        (Modifier::Ctrl, TAB) => word(0x94, 0),
        (Modifier::Alt, TAB) => word(0xA5, 0),
        (Modifier::Ctrl, KEYPAD_STAR) => word(0x96, 0),
        (Modifier::Ctrl, code) => word(code, control_character(plain)?),
        (Modifier::Alt, code @ 0x02..=0x0D) => word(code + 0x76, 0),
        (Modifier::Alt, code) => word(code, 0),
        (_, code) => {
            word(code, key.character((modifier == Modifier::Shift) != (caps_lock && plain.is_ascii_lowercase()))?)
        }
    })
}

fn control_character(plain: u8) -> Option<u8> {
    match plain {
        b'a'..=b'z' | b'['..=b']' | 0x1B => Some(plain & 0x1F),
        b'2' => Some(0x00),
        b'6' => Some(0x1E),
        b'-' => Some(0x1F),
        b'\r' => Some(b'\n'),
        0x08 => Some(0x7F),
        _ => None,
    }
}

fn grey_character(code: u8, modifier: Modifier) -> u16 {
    match (code, modifier) {
        (ENTER, Modifier::Alt) => word(0xA6, 0),
        (ENTER, Modifier::Ctrl) => word(GREY, b'\n'),
        (ENTER, _) => word(GREY, b'\r'),
        (_, Modifier::Alt) => word(0xA4, 0),
        (_, Modifier::Ctrl) => word(0x95, 0),
        _ => word(GREY, b'/'),
    }
}

fn keypad(key: Key, meaning: Meaning, modifier: Modifier, num_lock: bool) -> Option<u16> {
    let index = usize::from(key.code - KEYPAD);
    let character = KEYPAD_CHARACTERS[index];
    let is_sign = matches!(character, b'-' | b'+');
    let only_moves = key.is_extended || matches!(meaning, Meaning::Arrow);
    let marker = if only_moves { GREY } else { 0 };
    match modifier {
        Modifier::Alt if only_moves => Some(word(key.code + 0x50, 0)),
        Modifier::Alt => is_sign.then(|| word(key.code, 0)),
        Modifier::Ctrl => Some(word(KEYPAD_WITH_CTRL[index], marker)),
        _ if is_sign || !only_moves && (modifier == Modifier::Shift) != num_lock => Some(word(key.code, character)),
        _ => Some(word(key.code, marker)),
    }
}
