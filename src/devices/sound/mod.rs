//! The sound devices, and the mixer that they share.
//!
//! A device makes its sound only when it is written to or when frames are taken, and none while it is silent. What a
//! program can see of a device is the same whether or not anyone listens.

mod blaster;
mod covox;
mod midi;
mod mixer;
mod opl;
mod speaker;

use jitdos_jit::Memory;

use self::blaster::Blaster;
use self::covox::Covox;
use self::midi::Midi;
pub(crate) use self::midi::SoundFontSource;
use self::mixer::Mixer;
use self::opl::Opl;
use self::speaker::Speaker;
use super::dma::Dma;
use super::pit::Pit;
use crate::clock::Time;
use crate::notices::Notices;

/// Stereo frames in a second of sound.
pub const SAMPLE_RATE: u32 = 48_000;

/// A stretch of the PC's sound. Whatever lies between two stretches is silence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sound {
    /// The number of the first frame, counted from when the PC was switched on.
    pub start: u64,
    /// Left and right samples, at [`SAMPLE_RATE`].
    pub frames: Vec<[i16; 2]>,
}

/// A sound device that has ports of its own.
#[derive(Clone, Copy)]
pub(super) enum Card {
    Blaster,
    Covox,
    Midi,
    Opl,
}

impl Card {
    pub(super) fn at(port: u16) -> Option<Self> {
        match port {
            0x220..=0x223 | 0x228 | 0x229 | 0x388..=0x38B => Some(Self::Opl),
            0x224..=0x22F => Some(Self::Blaster),
            0x330 | 0x331 => Some(Self::Midi),
            0x378..=0x37A => Some(Self::Covox),
            _ => None,
        }
    }
}

/// The mixer's level for an unsigned 16-bit sample. Half of the range is left for the other devices.
fn unsigned_level(sample: u16) -> i32 {
    (i32::from(sample) - 0x8000) / 2
}

pub(super) struct Audio {
    mixer: Mixer,
    pub(super) speaker: Speaker,
    covox: Covox,
    opl: Opl,
    blaster: Blaster,
    midi: Midi,
}

impl Audio {
    pub(super) fn new(is_heard: bool, soundfont: Option<SoundFontSource>) -> Self {
        Self {
            mixer: Mixer::new(is_heard),
            speaker: Speaker::default(),
            covox: Covox::default(),
            opl: Opl::default(),
            blaster: Blaster::new(),
            midi: Midi::new(soundfont),
        }
    }

    pub(super) fn input(&mut self, card: Card, port: u16, now: Time) -> u8 {
        match card {
            Card::Blaster => self.blaster.input(port),
            Card::Covox => self.covox.input(port),
            Card::Midi => self.midi.input(port),
            Card::Opl => self.opl.input(port, now),
        }
    }

    pub(super) fn output(&mut self, card: Card, port: u16, value: u8, now: Time, notices: &mut Notices) {
        match card {
            Card::Blaster => self.blaster.output(port, value, now, &mut self.mixer, notices),
            Card::Covox => self.covox.output(port, value, now, &mut self.mixer),
            Card::Midi => self.midi.output(port, value, now, &mut self.mixer, notices),
            Card::Opl => self.opl.output(port, value, now, &mut self.mixer),
        }
    }

    /// Makes a change to the timer or to port 61h, which the speaker then follows.
    pub(super) fn drive_speaker<T>(&mut self, pit: &mut Pit, now: Time, change: impl FnOnce(&mut Pit) -> T) -> T {
        self.speaker.catch_up(pit.speaker_channel(), now, &mut self.mixer);
        let result = change(pit);
        self.speaker.follow(pit.speaker_channel(), now, &mut self.mixer);
        result
    }

    pub(super) fn write_speaker_port(&mut self, value: u8, pit: &mut Pit, now: Time) {
        let timer = pit.speaker_channel();
        self.speaker.catch_up(timer, now, &mut self.mixer);
        self.speaker.write_port(value, timer, now);
        self.speaker.follow(timer, now, &mut self.mixer);
    }

    pub(super) fn beep(&mut self, now: Time) {
        self.speaker.beep(now, &mut self.mixer);
    }

    pub(super) fn deadline(&self) -> Time {
        self.blaster.deadline()
    }

    /// Whether the Sound Blaster's interrupt has come by `now`.
    pub(super) fn advance(&mut self, now: Time, dma: &mut Dma, memory: &Memory) -> bool {
        self.blaster.advance(now, dma, memory, &mut self.mixer)
    }

    pub(super) fn take(&mut self, pit: &mut Pit, now: Time) -> Option<Sound> {
        self.speaker.catch_up(pit.speaker_channel(), now, &mut self.mixer);
        self.opl.catch_up(now, &mut self.mixer);
        self.midi.catch_up(now, &mut self.mixer);
        self.mixer.take(mixer::frame_at(now))
    }
}
