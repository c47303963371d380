//! A terminal's keys as the bytes that DOS reads for them.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::host::CodePage;

/// The letter keys in the order of their scan codes, with the first code of each row.
const LETTER_ROWS: [(&str, u8); 3] = [("qwertyuiop", 0x10), ("asdfghjkl", 0x1E), ("zxcvbnm", 0x2C)];

/// One character, or a zero and the BIOS's scan code, or nothing for a key that DOS does not have.
pub(super) fn bytes(key: KeyEvent, code_page: CodePage) -> Vec<u8> {
    let held = |modifier| key.modifiers.contains(modifier);
    let special = |plain, with_ctrl| vec![0, if held(KeyModifiers::CONTROL) { with_ctrl } else { plain }];
    match key.code {
        KeyCode::Char(letter) if held(KeyModifiers::ALT) => {
            let place = |&(row, first): &(&str, u8)| Some(first + row.find(letter.to_ascii_lowercase())? as u8);
            LETTER_ROWS.iter().find_map(place).map_or(vec![], |code| vec![0, code])
        }
        KeyCode::Char(letter) if held(KeyModifiers::CONTROL) && letter.is_ascii_alphabetic() => {
            vec![letter as u8 & 0x1F]
        }
        KeyCode::Char(character) => vec![code_page.encode(character).unwrap_or(b'?')],
        KeyCode::Enter => vec![b'\r'],
        KeyCode::Backspace => vec![0x08],
        KeyCode::Tab => vec![b'\t'],
        KeyCode::Esc => vec![0x1B],
        KeyCode::BackTab => vec![0, 0x0F],
        KeyCode::Home => special(0x47, 0x77),
        KeyCode::Up => special(0x48, 0x8D),
        KeyCode::PageUp => special(0x49, 0x84),
        KeyCode::Left => special(0x4B, 0x73),
        KeyCode::Right => special(0x4D, 0x74),
        KeyCode::End => special(0x4F, 0x75),
        KeyCode::Down => special(0x50, 0x91),
        KeyCode::PageDown => special(0x51, 0x76),
        KeyCode::Insert => special(0x52, 0x92),
        KeyCode::Delete => special(0x53, 0x93),
        KeyCode::F(number @ 1..=10) if held(KeyModifiers::ALT) => vec![0, 0x67 + number],
        KeyCode::F(number @ 1..=10) if held(KeyModifiers::SHIFT) => vec![0, 0x53 + number],
        KeyCode::F(number @ 1..=10) => special(0x3A + number, 0x5D + number),
        KeyCode::F(number @ 11..=12) => special(0x7A + number, 0x7E + number),
        _ => vec![],
    }
}
