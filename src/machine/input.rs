//! The keyboard and the mouse, from the outside. Each event happens at the PC's present time.

use super::{Key, Machine};
use crate::bios::keyboard::Meaning;
use crate::bios::mouse::MouseButton;
use crate::devices::MOUSE_IRQ;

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
        let now = self.now();
        self.board.bios.layout.set(key, meaning);
        self.board.devices.keyboard.press(key, now);
    }

    /// Releases a key, if it is down.
    pub fn release(&mut self, key: Key) {
        let now = self.now();
        self.board.devices.keyboard.release(key, now);
    }

    /// Releases every key that is down.
    pub fn release_all(&mut self) {
        let now = self.now();
        self.board.devices.keyboard.release_all(now);
    }

    /// Says whether keys may yet be pressed, as is assumed at first.
    ///
    /// If not, a program that waits for one after standard input has ended [faults](super::Status::Faulted).
    pub fn set_keys_may_come(&mut self, may_come: bool) {
        self.board.keys_may_come = may_come;
    }

    /// Moves the mouse to a place given as fractions, from 0 to 1, of the picture's width and height.
    pub fn move_mouse(&mut self, x: f32, y: f32) {
        if self.board.mouse.move_to(x, y, &mut self.board.devices.vga) {
            self.board.devices.pic.raise(MOUSE_IRQ);
        }
    }

    /// Presses or releases a button of the mouse.
    pub fn set_mouse_button(&mut self, button: MouseButton, is_down: bool) {
        if self.board.mouse.set_button(button, is_down) {
            self.board.devices.pic.raise(MOUSE_IRQ);
        }
    }

    #[cfg(feature = "frontend")]
    pub(crate) fn mouse(&self) -> &crate::bios::mouse::Mouse {
        &self.board.mouse
    }
}
