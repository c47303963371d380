//! jitdos's own words, which go to standard error.
//!
//! Messages quote file names and guests' text, so control characters in them are always shown escaped.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

/// What was said while the terminal showed the PC's screen, which would have drawn over it.
static HELD: Mutex<Option<String>> = Mutex::new(None);
/// How much is held back, at most.
const HELD_LIMIT: usize = 1 << 16;

/// Says one thing, under the command's name.
pub(super) fn say(message: impl Display) {
    report(format_args!("jitdos: {message}"));
}

/// Writes lines as they are, such as a table.
pub(super) fn report(lines: impl Display) {
    let text = printable(lines.to_string().trim_end()) + "\n";
    match &mut *HELD.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(held) if held.len() < HELD_LIMIT => held.push_str(&text),
        Some(_) => {}
        None => write(&text),
    }
}

/// Keeps messages back until [`release`].
pub(super) fn hold() {
    *HELD.lock().unwrap_or_else(PoisonError::into_inner) = Some(String::new());
}

/// Writes what was held back.
pub(super) fn release() {
    if let Some(held) = HELD.lock().unwrap_or_else(PoisonError::into_inner).take() {
        write(&held);
    }
}

/// Writes to standard error at once. If that fails there is nobody left to tell.
pub(super) fn write(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// `text` with every control character but the line feed escaped.
pub(super) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\n' {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
