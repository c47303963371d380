//! The window's keyboard and mouse, through minifb.
//!
//! On Windows and macOS minifb names a key by its place, which is what a PC wants. X11 has a better way, in `x11`.

use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use minifb::{InputCallback, Key as HostKey, MouseMode};

use crate::bios::mouse::MouseButton;
use crate::frontend::keyboard::{self, ENTER};
use crate::frontend::view::{Event, Request};
use crate::machine::Key;

/// Enter is taken for the one that launched jitdos, repeating, until it has been quiet for this long.
const LAUNCH_QUIET: Duration = Duration::from_millis(500);

/// The host's own tool that prints the clipboard.
const PASTE_COMMAND: &[&str] = if cfg!(windows) {
    &[
        "powershell",
        "-NoProfile",
        "-Command",
        "[Console]::OutputEncoding = [Text.Encoding]::UTF8; [Console]::Write((Get-Clipboard -Raw))",
    ]
} else {
    &["pbpaste"]
};

const BUTTONS: [(minifb::MouseButton, MouseButton); 3] = [
    (minifb::MouseButton::Left, MouseButton::Left),
    (minifb::MouseButton::Right, MouseButton::Right),
    (minifb::MouseButton::Middle, MouseButton::Middle),
];

/// A source of the window's events. Mouse positions are in the window's pixels.
pub(super) trait Input {
    /// What has happened since the last call.
    fn events(&mut self, window: &mut minifb::Window) -> Vec<Event>;

    /// Whether events come only when minifb is updated.
    fn needs_updates(&self) -> bool;

    /// Whether the window has lost some of its picture since the last call.
    fn take_damage(&mut self) -> bool;

    /// Whether the user has asked to close the window, and how.
    fn close_event(&mut self, window: &minifb::Window) -> Option<Event>;

    /// Whether it obeys every request, and not only that for the clipboard.
    fn commands_desktop(&self) -> bool;

    fn obey(&mut self, request: Request);

    /// The clipboard's text, or why there is none, once after it has been requested.
    fn take_clipboard(&mut self) -> Option<Result<String, String>>;
}

pub(super) fn attach(window: &mut minifb::Window) -> Box<dyn Input> {
    #[cfg(all(unix, not(target_os = "macos")))]
    if let Some(input) = super::x11::X11Input::attach(window) {
        return Box::new(input);
    }
    let (sender, keys) = mpsc::channel();
    window.set_input_callback(Box::new(Callback(sender)));
    Box::new(PortableInput {
        keys,
        launch_enter: Instant::now(),
        was_active: false,
        mouse: None,
        buttons: [false; 3],
        clipboard: None,
    })
}

/// Polling would miss a tap that is shorter than a frame.
struct Callback(Sender<Report>);

enum Report {
    Key(HostKey, bool),
    Character(char),
}

impl InputCallback for Callback {
    fn add_char(&mut self, code: u32) {
        let _ = char::from_u32(code).map(|character| self.0.send(Report::Character(character)));
    }

    fn set_key_state(&mut self, key: HostKey, is_down: bool) {
        let _ = self.0.send(Report::Key(key, is_down));
    }
}

struct PortableInput {
    keys: Receiver<Report>,
    launch_enter: Instant,
    was_active: bool,
    mouse: Option<(f32, f32)>,
    buttons: [bool; 3],
    clipboard: Option<Result<String, String>>,
}

impl Input for PortableInput {
    fn events(&mut self, window: &mut minifb::Window) -> Vec<Event> {
        let mut events = Vec::new();
        for report in self.keys.try_iter() {
            match (report, events.last_mut()) {
                (Report::Character(character), Some(Event::Press(_, typed))) => *typed = Some(character),
                (Report::Character(_), _) => {}
                (Report::Key(key, is_down), _) => match (pc_key(key), is_down) {
                    (Some(ENTER), true) if self.launch_enter.elapsed() < LAUNCH_QUIET => {
                        self.launch_enter = Instant::now()
                    }
                    (key, true) => events.extend(key.map(|key| Event::Press(key, None))),
                    (key, false) => events.extend(key.map(Event::Release)),
                },
            }
        }
        if std::mem::replace(&mut self.was_active, window.is_active()) && !self.was_active {
            events.push(Event::FocusLost);
        }
        let mouse = window.get_unscaled_mouse_pos(MouseMode::Clamp);
        if std::mem::replace(&mut self.mouse, mouse) != mouse {
            events.extend(mouse.map(|(x, y)| Event::MouseMove(x, y)));
        }
        for ((host, button), was_down) in BUTTONS.into_iter().zip(&mut self.buttons) {
            if std::mem::replace(was_down, window.get_mouse_down(host)) != *was_down {
                events.push(Event::MouseButton(button, *was_down));
            }
        }
        let turn = window.get_scroll_wheel().filter(|&(_, up)| up != 0.0);
        events.extend(turn.map(|(_, up)| Event::MouseWheel(-up.signum() as i32)));
        events
    }

    fn needs_updates(&self) -> bool {
        true
    }

    fn take_damage(&mut self) -> bool {
        false
    }

    fn close_event(&mut self, window: &minifb::Window) -> Option<Event> {
        (!window.is_open()).then_some(Event::Close)
    }

    fn commands_desktop(&self) -> bool {
        false
    }

    fn obey(&mut self, request: Request) {
        if request == Request::Clipboard {
            let [tool, arguments @ ..] = PASTE_COMMAND else { return };
            let output = Command::new(tool).args(arguments).output().map_err(|error| format!("{tool}: {error}"));
            self.clipboard = Some(output.map(|output| String::from_utf8_lossy(&output.stdout).into()));
        }
    }

    fn take_clipboard(&mut self) -> Option<Result<String, String>> {
        self.clipboard.take()
    }
}

fn pc_key(key: HostKey) -> Option<Key> {
    // minifb's own name is ours too for letters, F keys and most others.
    let name = format!("{key:?}");
    keyboard::named(&match key {
        HostKey::Apostrophe => "'".into(),
        HostKey::Backquote => "`".into(),
        HostKey::Backslash => "\\".into(),
        HostKey::Comma => ",".into(),
        HostKey::Equal => "=".into(),
        HostKey::LeftBracket => "[".into(),
        HostKey::RightBracket => "]".into(),
        HostKey::Minus => "-".into(),
        HostKey::Period => ".".into(),
        HostKey::Semicolon => ";".into(),
        HostKey::Slash => "/".into(),
        HostKey::NumPadAsterisk => "kpstar".into(),
        HostKey::LeftShift | HostKey::LeftCtrl | HostKey::LeftAlt => name.replace("Left", ""),
        HostKey::RightShift | HostKey::RightCtrl | HostKey::RightAlt => name.replace("Right", "r"),
        _ => name.replace("Key", "").replace("NumPad", "kp"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_key_gets_its_scan_code() {
        for (host, key) in [
            (HostKey::W, Key::new(0x11)),
            (HostKey::Key1, Key::new(0x02)),
            (HostKey::F12, Key::new(0x58)),
            (HostKey::Escape, Key::new(0x01)),
            (HostKey::Slash, Key::new(0x35)),
            (HostKey::Left, Key::extended(0x4B)),
            (HostKey::LeftAlt, Key::new(0x38)),
            (HostKey::RightCtrl, Key::extended(0x1D)),
            (HostKey::NumPad2, Key::new(0x50)),
            (HostKey::NumPadEnter, Key::extended(0x1C)),
        ] {
            assert_eq!(pc_key(host), Some(key), "{host:?}");
        }
        assert_eq!(pc_key(HostKey::LeftSuper), None);
    }
}
