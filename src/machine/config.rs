//! What is chosen before a machine is switched on.

use std::fmt;
use std::sync::Arc;

use jiff::civil::{DateTime, datetime};

use super::auto::StepLimit;
use super::rom::Rom;
use crate::devices::cards::Cards;
use crate::devices::disk::Disks;
use crate::devices::sound::SoundFontSource;

/// Gives real time, in nanoseconds since the PC was switched on.
pub(super) type RealTime = Arc<dyn Fn() -> u64 + Send + Sync>;

/// How the PC's time relates to the instructions that it runs.
#[derive(Clone)]
#[non_exhaustive]
pub enum Speed {
    /// This many instructions take a millisecond of the PC's time, so a run repeats exactly.
    Fixed(u32),
    /// Flat out, while the PC's time follows this clock, which gives nanoseconds since the PC was switched on.
    Max(RealTime),
    /// As `Max`, except where the program would break on so fast a PC. See [`Restraint`](super::Restraint).
    Auto(RealTime),
    /// As `Auto`, but whatever the program is, its looks at the keyboard find at most so many new pictures a second.
    Steps(RealTime, u32),
}

impl Speed {
    pub(super) fn step_limit(&self) -> StepLimit {
        match *self {
            Self::Fixed(_) | Self::Max(_) => StepLimit::None,
            Self::Auto(_) => StepLimit::Games,
            Self::Steps(_, rate) => StepLimit::All(rate),
        }
    }
}

impl fmt::Debug for Speed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(cycles) => out.debug_tuple("Fixed").field(cycles).finish(),
            Self::Max(_) => out.write_str("Max"),
            Self::Auto(_) => out.write_str("Auto"),
            Self::Steps(_, rate) => out.debug_tuple("Steps").field(rate).finish(),
        }
    }
}

/// The hardware of a machine. Start from `Config::default()` and assign to the fields.
#[non_exhaustive]
pub struct Config {
    /// The CPU, the x87 and when to compile.
    pub engine: jitdos_jit::Options,
    /// By default 24,000 instructions a millisecond, which is about a 66 MHz 486.
    pub speed: Speed,
    /// The video and sound cards.
    pub cards: Cards,
    /// Whether the arrow keys send an AT's codes, with the E0h prefix, even to a program that polls port 60h.
    pub at_arrows: bool,
    /// Whether to make sound, which is kept until [`take_sound`](super::Machine::take_sound) takes it. Off by default.
    pub sound: bool,
    /// Asked at the first MIDI message for the bytes of a SoundFont, or for a warning that says why there is none.
    /// Without one, MIDI plays through an OPL3.
    pub soundfont: Option<SoundFontSource>,
    /// The floppies, hard disks and CD-ROMs. DOS gives each CD a letter, from D:.
    pub disks: Disks,
    /// Whether a DOS program finds a serial port, COM1. A machine that is booted always has one.
    pub serial: bool,
    /// What to run in place of the BIOS. Such a machine is neither loaded nor booted.
    pub rom: Option<Rom>,
    /// The date and time when the PC is switched on.
    pub(crate) start: DateTime,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            engine: jitdos_jit::Options::default(),
            speed: Speed::Fixed(24_000),
            cards: Cards::default(),
            at_arrows: false,
            sound: false,
            soundfont: None,
            disks: Disks::default(),
            serial: false,
            rom: None,
            start: datetime(2000, 1, 1, 12, 0, 0, 0),
        }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Config").field("engine", &self.engine).field("speed", &self.speed).finish_non_exhaustive()
    }
}
