//! The sound devices, and the mixer that they share.
//!
//! A device makes its sound only when it is written to or when frames are taken, and none while it is silent. What a
//! program can see of a device is the same whether or not anyone listens.

mod blaster;
mod covox;
mod gus;
mod midi;
mod mixer;
mod mpu;
mod opl;
mod psg;
mod speaker;
mod tone;

use jitdos_jit::Memory;

use self::blaster::{Blaster, IRQ_MPU};
use self::covox::Covox;
use self::gus::Gus;
use self::midi::Midi;
pub(crate) use self::midi::SoundFontSource;
use self::mixer::Mixer;
use self::mpu::Mpu;
use self::opl::Opl;
use self::psg::Psg;
use self::speaker::Speaker;
use super::cards::{BlasterModel, Cards};
use super::dma::Dma;
use super::pic::Pic;
use super::pit::Pit;
use crate::clock::{NEVER, Time};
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
    Gus,
    Midi,
    Opl,
    Psg,
}

impl Card {
    pub(super) fn at(port: u16, cards: Cards) -> Option<Self> {
        match port {
            0x1E0 => Some(Self::Psg),
            0x220..=0x22F if cards.blaster == BlasterModel::None => None,
            0x240..=0x24F | 0x340..=0x347 if !cards.no_ultrasound => Some(Self::Gus),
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
    /// What does not pass through the Sound Blaster.
    mixer: Mixer,
    /// What passes through the Sound Blaster's tone controls.
    card: Mixer,
    pub(super) speaker: Speaker,
    covox: Covox,
    opl: Opl,
    blaster: Blaster,
    mpu: Mpu,
    midi: Midi,
    /// Made when it is first used.
    gus: Option<Box<Gus>>,
    psg: Psg,
}

jitdos_jit::record! {
    Audio { mixer, card, speaker, covox, opl, blaster, mpu, midi, gus = None, psg = Psg::default() }
}

impl Audio {
    pub(super) fn new(cards: Cards, is_heard: bool, soundfont: Option<SoundFontSource>) -> Self {
        Self {
            mixer: Mixer::new(is_heard),
            card: Mixer::new(is_heard),
            speaker: Speaker::default(),
            covox: Covox::default(),
            opl: Opl::new(cards.blaster < BlasterModel::SbPro),
            blaster: Blaster::new(cards),
            mpu: Mpu::new(),
            midi: Midi::new(soundfont),
            gus: None,
            psg: Psg::default(),
        }
    }

    /// Takes over the listener and the SoundFont from the devices that a loaded state replaces.
    pub(super) fn succeed(&mut self, old: Self) {
        self.mixer.set_heard(old.mixer.is_heard());
        self.card.set_heard(old.card.is_heard());
        self.midi.succeed(old.midi);
    }

    pub(super) fn input(&mut self, card: Card, port: u16, now: Time, pic: &mut Pic) -> u8 {
        match card {
            Card::Blaster => self.blaster.input(port, pic),
            Card::Covox => self.covox.input(port),
            Card::Midi => {
                let value = self.mpu.input(port, now, pic);
                if !self.mpu.has_unread() {
                    self.blaster.acknowledge(IRQ_MPU, pic);
                }
                value
            }
            Card::Gus => self.gus.get_or_insert_default().input(port, now, &mut self.mixer),
            Card::Opl => self.opl.input(port, now),
            Card::Psg => 0xFF,
        }
    }

    pub(super) fn output(&mut self, card: Card, port: u16, value: u8, now: Time, pic: &mut Pic, memory: &Memory) {
        match card {
            Card::Blaster => {
                if Blaster::is_mixer_data(port) {
                    self.play_music(now);
                }
                if let Some(byte) = self.blaster.output(port, value, now, pic, &mut self.card) {
                    self.midi.receive(byte, now, self.blaster.music_gain(), &mut self.card);
                }
            }
            Card::Covox => self.covox.output(port, value, now, &mut self.mixer),
            Card::Midi => {
                if self.mpu.enters_uart_mode(port, value) {
                    self.blaster.interrupt(IRQ_MPU, pic, memory);
                }
                self.mpu.output(port, value, now, pic);
                self.pass_on_midi(now);
            }
            Card::Opl => self.opl.output(port, value, now, self.blaster.music_gain(), &mut self.card),
            Card::Gus => {
                if let Some(byte) = self.gus.get_or_insert_default().output(port, value, now, &mut self.mixer) {
                    self.midi.receive(byte, now, self.blaster.music_gain(), &mut self.card);
                }
            }
            Card::Psg => self.psg.output(value, now, &mut self.mixer),
        }
    }

    pub(super) fn blaster_test_duration(&self, now: Time) -> Option<Time> {
        self.blaster.test_duration(now)
    }

    /// Follows a change of the interrupt masks.
    pub(super) fn notice_masks(&mut self, pic: &mut Pic) {
        self.blaster.notice_masks(pic);
    }

    fn pass_on_midi(&mut self, now: Time) {
        for byte in self.mpu.sent.drain(..) {
            self.midi.receive(byte, now, self.blaster.music_gain(), &mut self.card);
        }
    }

    /// Brings the synthesisers up to `now`, at the volume that they have had until then.
    fn play_music(&mut self, now: Time) {
        self.opl.catch_up(now, self.blaster.music_gain(), &mut self.card);
        self.midi.catch_up(now, self.blaster.music_gain(), &mut self.card);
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
        let gus = self.gus.as_ref().map_or(NEVER, |gus| gus.deadline());
        self.blaster.deadline().min(self.mpu.deadline()).min(gus)
    }

    /// Does what has fallen due by `now`, and raises the interrupts that come of it.
    pub(super) fn advance(&mut self, now: Time, dma: &mut Dma, pic: &mut Pic, memory: &mut Memory) {
        self.blaster.advance(now, dma, pic, memory, &mut self.card);
        if let Some(gus) = &mut self.gus {
            gus.advance(now, dma, pic, memory, &mut self.mixer);
        }
        while self.mpu.deadline() <= now {
            let due = self.mpu.deadline();
            self.mpu.tick(pic);
            self.pass_on_midi(due);
        }
    }

    pub(super) fn report(&mut self, notices: &mut Notices) {
        self.midi.report(notices);
    }

    /// Mixes in a source that is no card, as a CD drive is. It is given the frames up to `now` that have not been taken.
    pub(super) fn add_line_input(
        &mut self,
        now: Time,
        source: impl FnOnce(std::ops::Range<u64>, &mut dyn FnMut(u64, [i32; 2])),
    ) {
        if self.mixer.is_heard() {
            source(self.mixer.first_frame()..mixer::frame_at(now), &mut |frame, sample| self.mixer.add(frame, sample));
        }
    }

    pub(super) fn take(&mut self, pit: &mut Pit, now: Time) -> Option<Sound> {
        self.speaker.catch_up(pit.speaker_channel(), now, &mut self.mixer);
        self.psg.catch_up(now, &mut self.mixer);
        if let Some(gus) = &mut self.gus {
            gus.catch_up(now, &mut self.mixer);
        }
        self.play_music(now);
        let sounds = [&mut self.mixer, &mut self.card].map(|mixer| mixer.take(mixer::frame_at(now)));
        sounds.into_iter().flatten().reduce(|mut sum, other| {
            for (sum, other) in sum.frames.as_flattened_mut().iter_mut().zip(other.frames.as_flattened()) {
                *sum = sum.saturating_add(*other);
            }
            sum
        })
    }
}
