//! What keys, the mouse and the joystick do: nearly all goes to the machine, and the hotkeys work the run itself.

use std::time::{Duration, Instant};

use super::modifiers::Modifiers;
use super::pad::Pad;
use super::{Session, menu, script};
use crate::frontend::capture;
use crate::frontend::ending::Ending;
use crate::frontend::hotkeys::{Hotkey, Hotkeys};
use crate::frontend::keyboard::{self, ALT, CTRL, RIGHT_CTRL};
use crate::frontend::options::{JoystickSource, Options};
use crate::frontend::view::{Event, Request};
use crate::host::CodePage;
use crate::machine::Key;

/// How soon a hotkey that loses work must be pressed again.
const SECOND_PRESS: Duration = Duration::from_secs(3);
const C: Key = Key::new(0x2E);

/// The state of the user's hands.
pub(super) struct Controls {
    pub(super) hotkeys: Hotkeys,
    held: Vec<Key>,
    modifiers: Modifiers,
    /// A hotkey that has been pressed once and waits for its second press.
    armed: Option<(Hotkey, Instant)>,
    pub(super) is_mouse_captured: bool,
    /// The host's Num Lock and Caps Lock, once they are known.
    locks: Option<(bool, bool)>,
    pub(super) keys_are_joystick: bool,
    pub(super) pad: Pad,
}

impl Controls {
    pub(super) fn new(options: &Options) -> Result<Self, Ending> {
        Ok(Self {
            hotkeys: Hotkeys::new(&options.view.hotkey),
            held: Vec::new(),
            modifiers: Modifiers::default(),
            armed: None,
            is_mouse_captured: false,
            locks: None,
            keys_are_joystick: options.view.joystick == JoystickSource::Keys,
            pad: Pad::new(options)?,
        })
    }

    fn has_ctrl(&self) -> bool {
        self.held.contains(&CTRL) || self.held.contains(&RIGHT_CTRL)
    }
}

impl Session<'_> {
    /// Tells a new machine how things stand.
    pub(super) fn connect_controls(&mut self) {
        self.probe.machine.set_joystick_keys(self.controls.keys_are_joystick);
        if let Some((num_lock, caps_lock)) = self.controls.locks {
            self.probe.machine.set_locks(num_lock, caps_lock);
        }
    }

    /// Passes on what comes with no event: pasted text, and a Ctrl or an Alt that has started no hotkey.
    pub(super) fn poll_controls(&mut self) {
        self.controls.modifiers.poll(&mut self.probe.machine);
        match self.display.view.as_mut().and_then(|view| view.take_clipboard()) {
            Some(Ok(text)) => self.probe.machine.paste(&typed(&text, self.options.dos.code_page)),
            Some(Err(cause)) => self.display.show_outcome(Ok(format!("cannot paste: {cause}"))),
            None => {}
        }
    }

    /// Acts on what the user did.
    pub(super) fn handle(&mut self, event: Event) -> Result<(), Ending> {
        match event {
            Event::Press(key, _) => return self.press(key, event),
            // Such as the Enter that launched jitdos.
            Event::Release(key) if !self.controls.held.contains(&key) => return Ok(()),
            Event::Release(key) => {
                self.travel.release(Some(key));
                self.controls.held.retain(|&held| held != key);
                if self.controls.modifiers.release(key, &mut self.probe.machine) {
                    return Ok(());
                }
            }
            Event::FocusLost => {
                self.controls.held.clear();
                self.travel.release(None);
                self.controls.modifiers = Modifiers::default();
                self.capture_mouse(false);
            }
            Event::Close => return Err(Ending::Stopped),
            Event::CloseByKey => return self.handle_hotkey(Hotkey::Quit),
            // A script's keys must mean the same on every host.
            Event::Locks(..) if self.options.view.keys.is_some() => return Ok(()),
            Event::Locks(num_lock, caps_lock) => self.controls.locks = Some((num_lock, caps_lock)),
            Event::MouseMove(..) | Event::MouseMoveBy(..) | Event::MouseButton(_, true) if self.menu.is_some() => {
                return Ok(());
            }
            Event::MouseMoveBy(x, y) => {
                let sensitivity = self.setting(menu::SENSITIVITY) as f32 / 100.0;
                self.probe.machine.move_mouse_by(x * sensitivity, y * sensitivity);
                return Ok(());
            }
            Event::MouseButton(_, true) if self.probe.machine.wants_mouse_captured() => self.capture_mouse(true),
            Event::MouseMove(..) | Event::MouseButton(..) | Event::MouseWheel(_) => {}
        }
        script::deliver(&mut self.probe.machine, event, self.options.dos.code_page);
        Ok(())
    }

    fn press(&mut self, key: Key, event: Event) -> Result<(), Ending> {
        // The PC's keyboard repeats by itself, so the host's repeats only count for some hotkeys.
        let is_repeat = self.controls.held.contains(&key);
        if !is_repeat {
            self.controls.held.push(key);
        }
        let hotkey = self.controls.hotkeys.find(key, &self.controls.held);
        match hotkey.filter(|&hotkey| hotkey != Hotkey::AltEnter || !self.probe.machine.may_want_alt_enter()) {
            Some(hotkey) if hotkey.repeats() || !is_repeat => {
                self.controls.modifiers = Modifiers::default();
                self.probe.machine.release_all();
                return self.handle_hotkey(hotkey);
            }
            _ if self.menu.is_some() && (!is_repeat || key.is_extended) => return self.press_in_menu(key),
            _ if is_repeat => return Ok(()),
            _ if keyboard::is_modifier(key) => {}
            _ if self.closes_at_a_key() => return Err(Ending::Stopped),
            _ => self.controls.armed = None,
        }
        if key == C && self.controls.has_ctrl() && self.display.is_terminal {
            if self.ended.is_some() {
                return Err(Ending::Stopped);
            }
            self.display.mention(format!("{} quits", self.controls.hotkeys.spelling(Hotkey::Quit)));
        }
        // As with KEYB, the layout decides what a key types, but not what it means with Ctrl or Alt.
        let is_command = self.controls.has_ctrl() || self.controls.held.contains(&ALT);
        if self.is_paused || self.travel.is_rewinding() {
            return Ok(());
        }
        if !self.controls.modifiers.withhold(key) {
            if !keyboard::is_modifier(key) {
                self.controls.modifiers.pass_on(&mut self.probe.machine);
            }
            let event = if is_command { Event::Press(key, None) } else { event };
            script::deliver(&mut self.probe.machine, event, self.options.dos.code_page);
        }
        Ok(())
    }

    /// Whether the program has ended well and left its picture to be looked at.
    pub(super) fn closes_at_a_key(&self) -> bool {
        matches!(self.ended, Some((Ending::Exited(_), _))) && self.watcher.is_none()
    }

    pub(super) fn handle_hotkey(&mut self, hotkey: Hotkey) -> Result<(), Ending> {
        let is_second =
            self.controls.armed.take().is_some_and(|(first, at)| first == hotkey && at.elapsed() < SECOND_PRESS);
        if hotkey.loses_work() && self.ended.is_none() && !is_second {
            self.controls.armed = Some((hotkey, Instant::now()));
            return Ok(());
        }
        match hotkey {
            Hotkey::Slower
            | Hotkey::Faster
            | Hotkey::BitSlower
            | Hotkey::BitFaster
            | Hotkey::AutoSpeed
            | Hotkey::MaxSpeed => self.change_speed(hotkey),
            Hotkey::Menu => self.toggle_menu(),
            Hotkey::FastForward => {
                self.pacer.toggle_fast_forward(self.probe.machine.now());
                self.display.mention(format!("fast-forward is {}", if self.pacer.rate() > 1 { "on" } else { "off" }));
            }
            Hotkey::Swap => self.swap_disks(1),
            Hotkey::Pause => self.is_paused = !self.is_paused,
            Hotkey::Break => {
                self.probe.machine.press(CTRL);
                self.probe.machine.press(Key::PAUSE);
                self.probe.machine.release(CTRL);
            }
            Hotkey::Paste => _ = self.request(Request::Clipboard),
            Hotkey::Mouse => self.capture_mouse(!self.controls.is_mouse_captured),
            Hotkey::Joystick => self.toggle_joystick_keys(),
            Hotkey::FullScreen | Hotkey::AltEnter => _ = self.request(Request::ToggleFullScreen),
            Hotkey::Screenshot => {
                let path = capture::unused_name("png");
                let saved = self.captures.save_screenshot(&path, &self.probe.machine);
                self.display.show_outcome(saved.map(|()| format!("saved {}", path.display())));
            }
            Hotkey::Record => self.toggle_recording(),
            Hotkey::SaveState => self.save_at_hotkey(),
            Hotkey::LoadState => self.load_at_hotkey(),
            Hotkey::NextSlot => self.next_slot(),
            Hotkey::Undo => self.undo(),
            Hotkey::Rewind => {
                if let Some(key) = self.controls.held.last().copied() {
                    self.start_rewinding(key);
                }
            }
            Hotkey::Restart => self.restart(),
            Hotkey::Quit => return Err(Ending::Stopped),
        }
        Ok(())
    }

    /// What the user must be asked, while a hotkey waits for its second press.
    pub(super) fn question(&self) -> Option<String> {
        let (hotkey, _) = self.controls.armed.filter(|(_, at)| at.elapsed() < SECOND_PRESS)?;
        Some(format!("Press it again to {}. What is not saved will be lost.", hotkey.name()))
    }

    /// Says whether the view can do it, and tells the user if not.
    pub(super) fn request(&mut self, request: Request) -> bool {
        let refusal = self.display.view.as_mut().and_then(|view| view.request(request).err());
        refusal.map(|cause| self.display.mention(cause.into())).is_none()
    }

    pub(super) fn swap_disks(&mut self, step: isize) {
        self.launcher.images.rack.swap(&mut self.probe.machine, step);
        let now = self.launcher.images.describe_swaps(&self.probe.machine);
        self.display.show_outcome(Ok(now
            .map_or("there is no other disk: give each with --swap".into(), |now| format!("now in the drive: {now}"))));
    }

    pub(super) fn capture_mouse(&mut self, on: bool) {
        if on != self.controls.is_mouse_captured && self.request(Request::CaptureMouse(on)) {
            self.controls.is_mouse_captured = on;
        }
    }

    pub(super) fn toggle_joystick_keys(&mut self) {
        self.controls.keys_are_joystick ^= true;
        self.probe.machine.set_joystick_keys(self.controls.keys_are_joystick);
        let role = if self.controls.keys_are_joystick { "a joystick" } else { "keys again" };
        self.display.mention(format!("the arrows, Z and X are {role}"));
    }

    fn toggle_recording(&mut self) {
        let now = self.now();
        let outcome = match self.captures.stop_gif(&self.probe.machine, now) {
            Some(stopped) => stopped.map(|path| format!("saved {}", path.display())),
            None => {
                let path = capture::unused_name("gif");
                self.captures.start_gif(&path, now).map(|()| format!("recording {}", path.display()))
            }
        };
        self.display.show_outcome(outcome);
    }
}

/// The characters that type `text`. Any line end is one Enter, and no other control character but Tab is typed.
fn typed(text: &str, code_page: CodePage) -> Vec<u8> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let characters =
        text.chars().filter(|character| !character.is_control() || matches!(character, '\t' | '\n' | '\r'));
    characters.map(|character| code_page.encode(character).unwrap_or(b'?')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_text_is_only_text() {
        assert_eq!(typed("\u{feff}a\r\n\té\x1b\x03€\n", CodePage::default()), b"a\n\t\x82?\n");
    }
}
