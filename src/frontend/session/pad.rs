//! What a gamepad does: it is the joystick to a program that reads one, keys to any other, and it works the menu.

use super::Session;
use super::menu::PAD_ROLE;
use crate::frontend::ending::Ending;
use crate::frontend::gamepad::{self, BUTTONS, Gamepad, PadState};
use crate::frontend::keyboard;
use crate::frontend::options::{JoystickSource, Options};
use crate::machine::{Joystick, Key};

/// Stands for the menu, where a key's name would.
const MENU: &str = "menu";
/// What each of [`BUTTONS`] presses until the user says otherwise: the keys that DOS games use most.
const USUAL_KEYS: [&str; BUTTONS.len()] =
    ["ctrl", "alt", "space", "enter", "shift", "tab", MENU, "esc", "shift", "ctrl", "up", "down", "left", "right"];
/// The first of the four buttons of the cross.
const CROSS: usize = 10;
/// A stick counts as a key from this far out.
const THRESHOLD: f32 = 0.5;

#[derive(Default)]
pub(super) struct Pad {
    device: Option<Box<dyn Gamepad>>,
    /// The buttons that were down at the last look, with the left stick counted as the cross.
    down: [bool; BUTTONS.len()],
    /// The keys that the program has been given.
    pressed: Vec<Key>,
}

impl Pad {
    pub(super) fn new(options: &Options) -> Result<Self, Ending> {
        let device = match &options.view.joystick {
            JoystickSource::Auto if !options.is_scripted() => Some(gamepad::usual()),
            JoystickSource::Device(path) => Some(gamepad::named(path)?),
            _ => None,
        };
        Ok(Self { device, ..Self::default() })
    }
}

/// The name under which a button's key is remembered.
pub(super) fn preference(button: usize) -> String {
    format!("pad-{}", BUTTONS[button].to_lowercase())
}

/// The buttons that are down, with the left stick as the cross, and the right one as its left and right.
fn with_sticks(state: PadState) -> [bool; BUTTONS.len()] {
    let mut down = state.buttons;
    let [x, y, turn, _] = state.axes;
    for (button, push) in down[CROSS..].iter_mut().zip([-y, y, (-x).max(-turn), x.max(turn)]) {
        *button |= push > THRESHOLD;
    }
    down
}

impl Session<'_> {
    /// The name of what a button presses.
    pub(super) fn key_of_button(&self, button: usize) -> String {
        self.preferences.get(&preference(button)).unwrap_or(USUAL_KEYS[button].into())
    }

    pub(super) fn poll_pad(&mut self) -> Result<(), Ending> {
        let Some(device) = &mut self.controls.pad.device else { return Ok(()) };
        let state = device.state();
        let role = PAD_ROLE.value(self.setting(PAD_ROLE));
        let is_joystick = role == "joystick" || role == "auto" && self.probe.machine.reads_joystick();
        if !self.controls.keys_are_joystick {
            let joystick = state.filter(|_| role != "keys").map(|state| Joystick {
                axes: state.axes,
                buttons: std::array::from_fn(|button| state.buttons[button] && self.menu.is_none()),
            });
            self.probe.machine.set_joystick(joystick);
        }
        let state = state.unwrap_or_default();
        let down = if is_joystick && self.menu.is_none() { state.buttons } else { with_sticks(state) };
        let before = std::mem::replace(&mut self.controls.pad.down, down);
        for button in (0..BUTTONS.len()).filter(|&button| down[button] != before[button]) {
            let name = self.key_of_button(button);
            if self.menu.is_some() || name == MENU {
                if down[button] {
                    self.press_button_in_menu(button, name == MENU)?;
                }
            } else if let Some(key) = keyboard::named(&name) {
                let pressed = &mut self.controls.pad.pressed;
                if down[button] && !(is_joystick && button < 4) {
                    pressed.push(key);
                    self.probe.machine.press(key);
                } else if pressed.extract_if(.., |held| *held == key).next().is_some() && !pressed.contains(&key) {
                    self.probe.machine.release(key);
                }
            }
        }
        Ok(())
    }

    fn press_button_in_menu(&mut self, button: usize, is_menu_button: bool) -> Result<(), Ending> {
        self.controls.pad.pressed.clear();
        let name = match button {
            _ if is_menu_button => {
                self.toggle_menu();
                return Ok(());
            }
            0 => "enter",
            1 => "esc",
            CROSS.. => USUAL_KEYS[button],
            _ => return Ok(()),
        };
        keyboard::named(name).map_or(Ok(()), |key| self.press_in_menu(key))
    }
}
