//! The window's keyboard and mouse on macOS and Wayland, through minifb.

use std::ops::RangeInclusive;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use minifb::{InputCallback, Key as HostKey, MouseMode};

use super::input::Input;
use crate::bios::mouse::MouseButton;
use crate::frontend::keyboard::{self, ENTER, FOREIGN};
use crate::frontend::view::Event;
use crate::machine::Key;

/// Enter is taken for the one that launched jitdos, repeating, until it has been quiet for this long.
const LAUNCH_QUIET: Duration = Duration::from_millis(500);

/// Wayland's reports have a key's character before the key, and macOS's after it.
const CHARACTER_IS_FIRST: bool = !cfg!(target_os = "macos");
/// macOS gives the arrows and the function keys characters from here.
const PRIVATE_USE: RangeInclusive<char> = '\u{E000}'..='\u{F8FF}';

const BUTTONS: [(minifb::MouseButton, MouseButton); 3] = [
    (minifb::MouseButton::Left, MouseButton::Left),
    (minifb::MouseButton::Right, MouseButton::Right),
    (minifb::MouseButton::Middle, MouseButton::Middle),
];

/// Polling would miss a tap that is shorter than a frame.
struct Callback(Sender<Report>);

#[derive(Clone, Copy)]
enum Report {
    Key(HostKey, bool),
    Character(char),
}

impl InputCallback for Callback {
    fn add_char(&mut self, code: u32) {
        let character = char::from_u32(code).filter(|character| !PRIVATE_USE.contains(character));
        let _ = character.map(|character| self.0.send(Report::Character(character)));
    }

    fn set_key_state(&mut self, key: HostKey, is_down: bool) {
        let _ = self.0.send(Report::Key(key, is_down));
    }
}

pub(super) struct PortableInput {
    keys: Receiver<Report>,
    launch_enter: Instant,
    was_active: bool,
    mouse: Option<(f32, f32)>,
    buttons: [bool; 3],
}

impl PortableInput {
    pub(super) fn attach(window: &mut minifb::Window) -> Self {
        let (sender, keys) = mpsc::channel();
        window.set_input_callback(Box::new(Callback(sender)));
        Self { keys, launch_enter: Instant::now(), was_active: false, mouse: None, buttons: [false; 3] }
    }
}

/// Gives each press its character. One that came with no key that minifb knows is a tap of its own.
fn key_events(mut reports: &[Report], character_is_first: bool) -> Vec<Event> {
    let mut events = Vec::new();
    while let [report, rest @ ..] = reports {
        let (key, character, length) = match (*report, rest.first(), character_is_first) {
            (Report::Character(character), Some(&Report::Key(key, true)), true)
            | (Report::Key(key, true), Some(&Report::Character(character)), false) => (pc_key(key), Some(character), 2),
            (Report::Character(character), ..) => (None, Some(character), 1),
            (Report::Key(key, _), ..) => (pc_key(key), None, 1),
        };
        match (key, character) {
            (Some(key), _) if matches!(report, Report::Key(_, false)) => events.push(Event::Release(key)),
            (Some(key), _) => events.push(Event::Press(key, character.filter(|_| !keyboard::is_on_keypad(key)))),
            (None, Some(typed)) => {
                let key = keyboard::typing(typed).map_or(FOREIGN, |(key, _)| key);
                events.extend([Event::Press(key, character), Event::Release(key)]);
            }
            (None, None) => {}
        }
        reports = &reports[length..];
    }
    events
}

#[cfg(not(target_os = "macos"))]
fn has_focus(window: &mut minifb::Window) -> bool {
    window.is_active()
}

/// minifb's answer is the wrong way round here, and does not change when another application comes to the front.
#[cfg(target_os = "macos")]
fn has_focus(window: &mut minifb::Window) -> bool {
    use std::ffi::{c_char, c_void};
    #[link(name = "objc")]
    unsafe extern "C" {
        fn sel_registerName(name: *const c_char) -> *const c_void;
        fn objc_msgSend(receiver: *mut c_void, selector: *const c_void) -> u8;
    }
    // SAFETY: the handle is a live NSWindow, this is the main thread, and the method takes nothing and gives a BOOL.
    unsafe { objc_msgSend(window.get_window_handle(), sel_registerName(c"isKeyWindow".as_ptr())) != 0 }
}

impl Input for PortableInput {
    fn events(&mut self, window: &mut minifb::Window) -> Vec<Event> {
        let mut events = key_events(&self.keys.try_iter().collect::<Vec<_>>(), CHARACTER_IS_FIRST);
        events.retain(|event| {
            let is_stale = matches!(event, Event::Press(ENTER, _)) && self.launch_enter.elapsed() < LAUNCH_QUIET;
            if is_stale {
                self.launch_enter = Instant::now();
            }
            !is_stale
        });
        if std::mem::replace(&mut self.was_active, has_focus(window)) && !self.was_active {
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
        let turn = window.get_scroll_wheel().filter(|&(_, turn)| turn != 0.0);
        // Wayland counts towards the user.
        let towards_user = if cfg!(target_os = "macos") { -1 } else { 1 };
        events.extend(turn.map(|(_, turn)| Event::MouseWheel(turn.signum() as i32 * towards_user)));
        events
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

    #[test]
    fn a_character_joins_its_key_in_either_order_or_is_typed_alone() {
        let down = Report::Key(HostKey::Q, true);
        let up = Report::Key(HostKey::Q, false);
        let typed = Report::Character('a');
        let q = Key::new(0x10);
        let foreign = Report::Character('é');
        let expected =
            [Event::Press(q, Some('a')), Event::Release(q), Event::Press(FOREIGN, Some('é')), Event::Release(FOREIGN)];
        assert_eq!(key_events(&[typed, down, up, foreign], true), expected);
        assert_eq!(key_events(&[down, typed, up, Report::Key(HostKey::Unknown, true), foreign], false), expected);
    }
}
