//! One of Linux's joystick devices.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Gamepad, PadState};

/// How often an absent device is looked for, since it may be plugged in at any time.
const RETRY_PERIOD: Duration = Duration::from_secs(1);
/// An event is a time of four bytes, a value of two, its kind, and the number of its button or axis.
const EVENT_LENGTH: usize = 8;
const BUTTON: u8 = 0x01;
const AXIS: u8 = 0x02;
/// In the kind of the events that give the state when the device is opened.
const INITIAL: u8 = 0x80;

pub(super) struct Device {
    path: PathBuf,
    file: Option<File>,
    tried: Option<Instant>,
    buttons: [bool; 8],
    axes: [f32; 8],
    /// Whether it has all eight axes, as a pad does: each stick and then its trigger, and last the cross.
    is_pad: bool,
}

impl Device {
    pub(super) fn at(path: &Path) -> Self {
        Self { path: path.into(), file: None, tried: None, buttons: [false; 8], axes: [0.0; 8], is_pad: false }
    }

    pub(super) fn opened(self) -> io::Result<Self> {
        Ok(Self { file: Some(open(&self.path)?), ..self })
    }

    fn apply(&mut self, [.., low, high, kind, number]: [u8; EVENT_LENGTH]) {
        let value = i16::from_ne_bytes([low, high]);
        let number = usize::from(number);
        match kind & !INITIAL {
            BUTTON if number < self.buttons.len() => self.buttons[number] = value != 0,
            AXIS if number < self.axes.len() => {
                self.axes[number] = f32::from(value) / f32::from(i16::MAX);
                self.is_pad |= number == self.axes.len() - 1;
            }
            _ => {}
        }
    }
}

impl Gamepad for Device {
    fn state(&mut self) -> Option<PadState> {
        if self.file.is_none() && self.tried.is_none_or(|tried| tried.elapsed() >= RETRY_PERIOD) {
            self.file = open(&self.path).ok();
            self.tried = Some(Instant::now());
        }
        let mut events = [0; 64 * EVENT_LENGTH];
        match self.file.as_mut()?.read(&mut events) {
            Ok(length) => {
                for event in events[..length].as_chunks().0.iter() {
                    self.apply(*event);
                }
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            Err(_) => self.file = None,
        }
        let [left_x, left_y, third, fourth, right_y, right_trigger, across, down] = self.axes;
        let mut state = PadState { axes: [left_x, left_y, third, fourth], ..PadState::default() };
        state.buttons[..8].copy_from_slice(&self.buttons);
        if self.is_pad {
            state.axes = [left_x, left_y, fourth, right_y];
            state.buttons[8..]
                .copy_from_slice(&[third, right_trigger, -down, down, -across, across].map(|it| it > 0.5));
        }
        self.file.as_ref().map(|_| state)
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    options.read(true).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(events: &[(i16, u8, u8)]) -> PadState {
        let bytes = events
            .iter()
            .flat_map(|&(value, kind, number)| [&[0; 4][..], &value.to_ne_bytes(), &[kind, number]].concat());
        let device = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&device, bytes.collect::<Vec<u8>>()).unwrap();
        Device::at(device.path()).state().unwrap()
    }

    #[test]
    fn a_joysticks_events_move_its_first_four_axes_and_its_further_controls_are_ignored() {
        let state = after(&[(i16::MAX, AXIS | INITIAL, 2), (1, BUTTON, 2), (1, BUTTON, 19), (-5, AXIS, 9)]);
        assert_eq!((state.axes, &state.buttons[..4]), ([0.0, 0.0, 1.0, 0.0], &[false, false, true, false][..]));
    }

    #[test]
    fn a_pads_triggers_and_cross_are_buttons() {
        let state = after(&[(i16::MAX, AXIS, 2), (i16::MAX, AXIS, 4), (-i16::MAX, AXIS, 7)]);
        assert_eq!((state.axes, &state.buttons[8..12]), ([0.0, 0.0, 0.0, 1.0], &[true, false, true, false][..]));
    }
}
