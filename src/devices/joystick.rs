//! The game port, at 201h, with one stick of up to four axes and four buttons.
//!
//! A write starts a one-shot for each axis, whose length is that axis's resistance. Programs count reads until it ends.

use crate::clock::{MICROSECOND, Time};

pub(crate) const GAME_PORT: u16 = 0x201;
/// How long the ISA bus holds the CPU for a read. It keeps a program's count small at any speed.
pub(super) const READ_TIME: Time = MICROSECOND;
/// A one-shot's length in microseconds with no resistance, and what 100 kΩ add.
const SHORTEST: f32 = 24.2;
const TRAVEL: f32 = 1100.0;
/// The BIOS counts in units of this many microseconds.
const BIOS_UNIT: f32 = 4.4;

/// How a joystick is held. Start from `Joystick::default()`, which is at rest, and assign to the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Joystick {
    /// From -1 to 1, left to right and up to down. The last two are a second stick's, or a rudder and a throttle.
    pub axes: [f32; 4],
    /// Which buttons are down.
    pub buttons: [bool; 4],
}

jitdos_jit::record! { Joystick { axes, buttons } }

#[derive(Default)]
pub(crate) struct GamePort {
    pub(crate) joystick: Option<Joystick>,
    /// When each one-shot ends.
    ends: [Time; 4],
}

jitdos_jit::record! { GamePort { joystick, ends } }

impl GamePort {
    pub(super) fn write(&mut self, now: Time) {
        for (end, length) in self.ends.iter_mut().zip(self.joystick.map(lengths).unwrap_or_default()) {
            // One that is running is not started again.
            if *end <= now {
                *end = now + (length * MICROSECOND as f32) as Time;
            }
        }
    }

    #[cfg(feature = "frontend")]
    pub(crate) fn is_in_use(&self, now: Time) -> bool {
        self.ends[0] != 0 && now.saturating_sub(self.ends[0]) < crate::clock::SECOND
    }

    /// With nothing plugged in, the one-shots never end.
    pub(super) fn read(&self, now: Time) -> u8 {
        let running = (0..4).filter(|&axis| self.joystick.is_none() || now < self.ends[axis]);
        running.fold(self.buttons(), |bits, axis| bits | 1 << axis)
    }

    /// Whether a read gives the same until the joystick is moved.
    pub(super) fn is_steady(&self) -> bool {
        self.joystick.is_none()
    }

    /// The top four bits of the port. A button that is down reads as zero.
    pub(crate) fn buttons(&self) -> u8 {
        let buttons = self.joystick.unwrap_or_default().buttons;
        (0..4).filter(|&button| !buttons[button]).fold(0, |bits, button| bits | 0x10 << button)
    }

    /// The axes as the BIOS measures them: 5 to 255, or zero with nothing plugged in.
    pub(crate) fn positions(&self) -> [u16; 4] {
        self.joystick.map(lengths).unwrap_or_default().map(|length| (length / BIOS_UNIT) as u16)
    }
}

fn lengths(joystick: Joystick) -> [f32; 4] {
    joystick.axes.map(|axis| SHORTEST + TRAVEL * (axis.clamp(-1.0, 1.0) + 1.0) / 2.0)
}
