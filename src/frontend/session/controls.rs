//! What keys and the mouse do: most go to the machine, and the hotkeys work the run itself.

use super::{Session, script};
use crate::frontend::capture;
use crate::frontend::ending::Ending;
use crate::frontend::keyboard::{self, ALT, CTRL, RIGHT_CTRL};
use crate::frontend::view::Event;
use crate::machine::Key;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Hotkey {
    Screenshot,
    Record,
    Restart,
    Pause,
    Quit,
    Slower,
    Faster,
}

/// The function keys that are hotkeys with Ctrl. Those that DOSBox has too are in the same places.
const HOTKEYS: [(u8, Hotkey); 7] = [
    (5, Hotkey::Screenshot),
    (6, Hotkey::Record),
    (7, Hotkey::Restart),
    (8, Hotkey::Pause),
    (9, Hotkey::Quit),
    (11, Hotkey::Slower),
    (12, Hotkey::Faster),
];

impl Session<'_> {
    /// Acts on what the user did.
    pub(super) fn handle(&mut self, event: Event) -> Result<(), Ending> {
        match event {
            Event::Press(key, _) => {
                // The PC's keyboard repeats by itself, so the host's repeats only count for the speed hotkeys.
                let is_repeat = self.held.contains(&key);
                self.held.extend((!is_repeat).then_some(key));
                match self.hotkey(key) {
                    Some(hotkey @ (Hotkey::Slower | Hotkey::Faster)) => return self.obey(hotkey),
                    _ if is_repeat => return Ok(()),
                    Some(hotkey) => return self.obey(hotkey),
                    None if self.closes_at_a_key() && !keyboard::is_modifier(key) => return Err(Ending::Stopped),
                    None if self.is_paused => return Ok(()),
                    None => {}
                }
            }
            // Such as the Enter that launched jitdos.
            Event::Release(key) if !self.held.contains(&key) => return Ok(()),
            Event::Release(key) => {
                self.held.retain(|&held| held != key);
                if self.hotkey(key).is_some() {
                    return Ok(());
                }
            }
            Event::FocusLost => self.held.clear(),
            Event::Close => return Err(Ending::Stopped),
            Event::MouseMove(..) | Event::MouseButton(..) => {}
        }
        self.deliver(event);
        Ok(())
    }

    /// Whether the program has ended well and left its picture to be looked at.
    pub(super) fn closes_at_a_key(&self) -> bool {
        matches!(self.ended, Some((Ending::Exited(_), _))) && self.watcher.is_none()
    }

    fn deliver(&mut self, event: Event) {
        let has_command_key = self.held.iter().any(|key| [CTRL, RIGHT_CTRL, ALT].contains(key));
        let event = match event {
            // As with KEYB, the layout decides what a key types, but not what it means with Ctrl or Alt.
            Event::Press(key, _) if has_command_key => Event::Press(key, None),
            other => other,
        };
        script::deliver(&mut self.probe.machine, event, self.options.dos.code_page);
    }

    fn hotkey(&self, key: Key) -> Option<Hotkey> {
        let has_ctrl = self.held.contains(&CTRL) || self.held.contains(&RIGHT_CTRL);
        let found = HOTKEYS.iter().find(|&&(number, _)| has_ctrl && keyboard::function(number) == Some(key));
        found.map(|&(_, hotkey)| hotkey)
    }

    fn obey(&mut self, hotkey: Hotkey) -> Result<(), Ending> {
        match hotkey {
            Hotkey::Screenshot => {
                let path = capture::unused_name("png");
                let saved = self.captures.save_screenshot(&path, &self.probe.machine);
                self.display.tell(saved.map(|()| format!("saved {}", path.display())));
            }
            Hotkey::Record => self.toggle_recording(),
            Hotkey::Restart => self.restart(),
            Hotkey::Pause => self.is_paused = !self.is_paused,
            Hotkey::Quit => return Err(Ending::Stopped),
            Hotkey::Slower => self.pacer.slower(self.display.mips() * 1000.0),
            Hotkey::Faster => self.pacer.faster(),
        }
        if matches!(hotkey, Hotkey::Slower | Hotkey::Faster) {
            self.pacer.resume(self.probe.machine.now());
            self.probe.machine.set_speed(self.pacer.for_machine());
        }
        Ok(())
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
        self.display.tell(outcome);
    }
}
