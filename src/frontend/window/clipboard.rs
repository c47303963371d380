//! Reads the host's clipboard. That can mean a wait for another program, so it is done on a thread of its own.

use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use super::is_set;

/// The most bytes that are pasted. Typing them takes some minutes.
const LIMIT: usize = 64 << 10;

/// Starts to read the clipboard. Its text arrives later, or else the reason why there is none.
pub(super) fn request() -> Receiver<Result<String, String>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(read()));
    receiver
}

fn read() -> Result<String, String> {
    let is_wayland = cfg!(unix) && is_set("WAYLAND_DISPLAY") && !is_set("DISPLAY");
    let text = if is_wayland { read_with_wl_paste()? } else { read_with_arboard()? };
    if text.len() > LIMIT {
        return Err(format!("the clipboard has over {} KiB", LIMIT >> 10));
    }
    Ok(text)
}

fn read_with_arboard() -> Result<String, String> {
    let text = arboard::Clipboard::new().and_then(|mut clipboard| clipboard.get_text());
    text.map_err(|error| match error {
        arboard::Error::ContentNotAvailable => "the clipboard has no text".into(),
        other => other.to_string(),
    })
}

/// arboard's own support for Wayland needs a protocol that GNOME lacks. `wl-paste` works on every compositor.
fn read_with_wl_paste() -> Result<String, String> {
    let output = Command::new("wl-paste").arg("--no-newline").output().map_err(|error| format!("wl-paste: {error}"))?;
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
