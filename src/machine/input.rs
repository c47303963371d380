//! The keyboard, the mouse and the joystick, from the outside. Each event happens at the PC's present time.

use super::typing::Stroke;
use super::{Joystick, Key, Machine};
use crate::bios::data::EQUIPMENT;
use crate::bios::keyboard::{Locks, Meaning};
use crate::bios::mouse::MouseButton;
use crate::devices::MOUSE_IRQ;

const EQUIPMENT_GAME_PORT: u16 = 0x1000;
/// The keys that can stand in for a joystick: left, right, up, down, and Z and X for its buttons.
const JOYSTICK_KEYS: [Key; 6] = [
    Key::extended(0x4B),
    Key::extended(0x4D),
    Key::extended(0x48),
    Key::extended(0x50),
    Key::new(0x2C),
    Key::new(0x2D),
];

impl Machine {
    /// Presses a key. It repeats until it is released.
    pub fn press(&mut self, key: Key) {
        self.press_as(key, if key.is_arrow() { Meaning::Arrow } else { Meaning::Usual });
    }

    /// Presses a key that types `character`, a byte of the guest's code page, whatever a US keyboard has there.
    pub fn press_typing(&mut self, key: Key, character: u8) {
        self.press_as(key, Meaning::Character(character));
    }

    fn press_as(&mut self, key: Key, meaning: Meaning) {
        self.note_input();
        self.board.key_queue.pasted.clear();
        if key.is_direction() {
            self.board.auto_speed.game.note_direction_key();
        }
        if !self.work_joystick(key, true) {
            self.send_stroke(Stroke::Press(key, meaning));
        }
    }

    /// Releases a key, if it is down.
    pub fn release(&mut self, key: Key) {
        self.work_joystick(key, false);
        self.send_stroke(Stroke::Release(key));
    }

    /// Releases every key that is down.
    pub fn release_all(&mut self) {
        for key in JOYSTICK_KEYS {
            _ = self.work_joystick(key, false);
        }
        self.send_stroke(Stroke::ReleaseAll);
    }

    /// Types text in the guest's code page, as fast as the program reads it. Pressing a key drops what is left.
    pub fn paste(&mut self, text: &[u8]) {
        self.note_input();
        self.board.key_queue.pasted.extend(text);
    }

    /// Makes the PC's Num Lock and Caps Lock agree with the host's.
    pub fn set_locks(&mut self, num_lock: bool, caps_lock: bool) {
        self.send_stroke(Stroke::Locks(Locks { num_lock, caps_lock }));
    }

    fn send_stroke(&mut self, stroke: Stroke) {
        self.note_input();
        let now = self.now();
        self.board.send_stroke(stroke, now, self.engine.memory_mut());
    }

    /// Whether the program has measured the joystick within the last second.
    #[cfg(feature = "frontend")]
    pub(crate) fn reads_joystick(&self) -> bool {
        self.board.devices.game_port.is_in_use(self.now())
    }

    /// Whether this is a booted system, Windows, or a text program with its own handler for the keyboard, as editors have.
    #[cfg(feature = "frontend")]
    pub(crate) fn may_want_alt_enter(&self) -> bool {
        let is_editor = self.text_screen().is_some() && crate::bios::keyboard::is_hooked(self.engine.memory());
        self.is_booted() || self.board.dos.runs_windows() || is_editor
    }

    /// Plugs a joystick in or moves it, or with `None` unplugs it, as it is at first.
    pub fn set_joystick(&mut self, joystick: Option<Joystick>) {
        if joystick != self.board.devices.game_port.joystick {
            self.note_input();
        }
        if std::mem::replace(&mut self.board.devices.game_port.joystick, joystick).is_some() != joystick.is_some() {
            let memory = self.engine.memory_mut();
            let others = memory.read_u16(EQUIPMENT) & !EQUIPMENT_GAME_PORT;
            memory.write_u16(EQUIPMENT, others | joystick.map_or(0, |_| EQUIPMENT_GAME_PORT));
        }
    }

    /// Plugs in a joystick that the arrow keys move, with Z and X for its buttons, or unplugs it.
    pub fn set_joystick_keys(&mut self, on: bool) {
        self.board.keys_are_joystick = on;
        self.set_joystick(on.then(Joystick::default));
    }

    /// Says whether the key is the joystick's.
    fn work_joystick(&mut self, key: Key, is_down: bool) -> bool {
        let index = JOYSTICK_KEYS.iter().position(|&known| known == key).filter(|_| self.board.keys_are_joystick);
        let (Some(index), Some(joystick)) = (index, &mut self.board.devices.game_port.joystick) else { return false };
        let end = [-1.0, 1.0][index % 2];
        match index {
            4.. => joystick.buttons[index - 4] = is_down,
            _ if is_down => joystick.axes[index / 2] = end,
            _ if joystick.axes[index / 2] == end => joystick.axes[index / 2] = 0.0,
            _ => {}
        }
        true
    }

    /// Says whether keys will come once the program [needs a screen](Self::screen_needed), even if none may till then.
    pub fn set_screen_brings_keys(&mut self, brings_keys: bool) {
        self.board.screen_brings_keys = brings_keys;
    }

    /// Says whether keys may yet be pressed, as is assumed at first.
    ///
    /// If not, a program that waits for one after standard input has ended [faults](super::Status::Faulted).
    pub fn set_keys_may_come(&mut self, may_come: bool) {
        if std::mem::replace(&mut self.board.keys_may_come, may_come) != may_come {
            self.note_input();
        }
    }

    /// Moves the mouse to a place given as fractions, from 0 to 1, of the picture's width and height.
    pub fn move_mouse(&mut self, x: f32, y: f32) {
        self.note_input();
        self.board.auto_speed.game.note_input();
        self.move_ps2_mouse_to([x, y]);
        if self.board.mouse.move_to(x, y, &mut self.board.devices.vga) {
            self.board.devices.pic.raise(MOUSE_IRQ);
        }
    }

    /// Moves a captured mouse, which has no place, by fractions of the picture's width and height.
    pub fn move_mouse_by(&mut self, x: f32, y: f32) {
        self.note_input();
        self.board.auto_speed.game.note_input();
        self.move_ps2_mouse_by([x, y]);
        if self.board.mouse.move_by(x, y, &mut self.board.devices.vga) {
            self.board.devices.pic.raise(MOUSE_IRQ);
        }
    }

    /// Whether the program steers by the mouse's movements and shows no pointer, so that the host should capture it.
    pub fn wants_mouse_captured(&self) -> bool {
        self.board.mouse.steers(&self.board.devices.vga) || self.uses_ps2_mouse()
    }

    /// Whether the guest reads the mouse's hardware, and not the built-in driver.
    pub(crate) fn uses_ps2_mouse(&self) -> bool {
        self.board.devices.keyboard.mouse.is_in_use()
    }

    /// Presses or releases a button of the mouse.
    pub fn set_mouse_button(&mut self, button: MouseButton, is_down: bool) {
        self.note_input();
        let now = self.now();
        self.board.devices.keyboard.mouse.set_button(button as u8, is_down, now);
        if self.board.mouse.set_button(button, is_down) {
            self.board.devices.pic.raise(MOUSE_IRQ);
        }
    }

    #[cfg(any(feature = "frontend", feature = "browser"))]
    pub(crate) fn mouse(&self) -> &crate::bios::mouse::Mouse {
        &self.board.mouse
    }
}
