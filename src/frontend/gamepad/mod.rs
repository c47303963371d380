//! The host's gamepad: through gilrs on Windows and macOS, and elsewhere through a joystick device.
//!
//! On Linux, gilrs-core always depends on libudev-sys, whose build script fails without pkg-config and libudev's
//! development files, and no feature leaves it out. jitdos must build with only Rust and a C compiler.

mod device;
#[cfg(any(windows, target_os = "macos"))]
mod gilrs;

use std::path::Path;

use super::ending::Ending;

/// A pad's buttons, by their places on it.
pub(super) const BUTTONS: [&str; 14] =
    ["A", "B", "X", "Y", "LB", "RB", "Back", "Start", "LT", "RT", "Up", "Down", "Left", "Right"];

/// How a gamepad is held.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct PadState {
    /// From -1 to 1, left to right and up to down: the left stick's two, and then the right's.
    pub(super) axes: [f32; 4],
    /// In the order of [`BUTTONS`].
    pub(super) buttons: [bool; BUTTONS.len()],
}

pub(super) trait Gamepad: Send {
    /// None if it is not plugged in.
    fn state(&mut self) -> Option<PadState>;
}

/// The first one, whenever there is one.
pub(super) fn usual() -> Box<dyn Gamepad> {
    #[cfg(any(windows, target_os = "macos"))]
    return Box::new(gilrs::FirstPad::default());
    #[cfg(not(any(windows, target_os = "macos")))]
    Box::new(device::Device::at(Path::new("/dev/input/js0")))
}

pub(super) fn named(path: &Path) -> Result<Box<dyn Gamepad>, Ending> {
    let device = device::Device::at(path).opened();
    Ok(Box::new(device.map_err(|error| Ending::Failed(format!("--joystick {}: {error}", path.display())))?))
}
