//! The host's joystick or gamepad, through Linux's joystick devices.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::ending::Ending;
use crate::machine::Joystick;

const USUAL_DEVICE: &str = "/dev/input/js0";
/// How often an absent device is looked for, since it may be plugged in at any time.
const RETRY_PERIOD: Duration = Duration::from_secs(1);
/// An event is a time of four bytes, a value of two, its kind, and the number of its button or axis.
const EVENT_LENGTH: usize = 8;
const BUTTON: u8 = 0x01;
const AXIS: u8 = 0x02;
/// In the kind of the events that give the state when the device is opened.
const INITIAL: u8 = 0x80;

pub(super) struct Gamepad {
    path: PathBuf,
    device: Option<File>,
    tried: Option<Instant>,
    joystick: Joystick,
}

impl Gamepad {
    /// The first one, whenever there is one.
    pub(super) fn usual() -> Self {
        Self { path: USUAL_DEVICE.into(), device: None, tried: None, joystick: Joystick::default() }
    }

    pub(super) fn named(path: &Path) -> Result<Self, Ending> {
        let device = open(path).map_err(|error| Ending::Failed(format!("--joystick {}: {error}", path.display())))?;
        Ok(Self { path: path.into(), device: Some(device), ..Self::usual() })
    }

    /// How it is held now, if it is plugged in.
    pub(super) fn state(&mut self) -> Option<Joystick> {
        if self.device.is_none() && self.tried.is_none_or(|tried| tried.elapsed() >= RETRY_PERIOD) {
            (self.device, self.tried) = (open(&self.path).ok(), Some(Instant::now()));
        }
        let mut events = [0; 64 * EVENT_LENGTH];
        match self.device.as_mut()?.read(&mut events) {
            Ok(length) => events[..length].as_chunks().0.iter().for_each(|event| apply(*event, &mut self.joystick)),
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            Err(_) => self.device = None,
        }
        self.device.as_ref().map(|_| self.joystick)
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    options.read(true).open(path)
}

fn apply([.., low, high, kind, number]: [u8; EVENT_LENGTH], joystick: &mut Joystick) {
    let (value, number) = (i16::from_ne_bytes([low, high]), usize::from(number));
    match kind & !INITIAL {
        BUTTON if number < joystick.buttons.len() => joystick.buttons[number] = value != 0,
        AXIS if number < joystick.axes.len() => joystick.axes[number] = f32::from(value) / f32::from(i16::MAX),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_devices_events_move_the_stick_and_its_further_controls_are_ignored() {
        let events = [(i16::MAX, AXIS | INITIAL, 1), (1, BUTTON, 2), (1, BUTTON, 9), (-5, AXIS, 7)];
        let bytes = events.map(|(value, kind, number)| [&[0; 4][..], &value.to_ne_bytes(), &[kind, number]].concat());
        let device = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&device, bytes.concat()).unwrap();
        let joystick = Gamepad::named(device.path()).unwrap().state().unwrap();
        assert_eq!((joystick.axes, joystick.buttons), ([0.0, 1.0, 0.0, 0.0], [false, false, true, false]));
    }
}
