//! The MPU-401 at 330h, in UART mode from the start, and the General MIDI synthesiser behind it.

use std::sync::Arc;

use rustysynth::{SoundFont, Synthesizer, SynthesizerSettings};

use super::SAMPLE_RATE;
use super::mixer::{Mixer, frame_at};
use crate::clock::Time;
use crate::notices::Notices;

/// Gives the bytes of a SoundFont, or a line that tells the user why there is none.
pub(crate) type SoundFontSource = Box<dyn FnOnce() -> Result<Vec<u8>, String> + Send>;

const STATUS_READY: u8 = 0x3F;
const STATUS_NOTHING_TO_READ: u8 = 0x80;
const ACKNOWLEDGE: u8 = 0xFE;
const RESET: u8 = 0xFF;

const PROGRAM_CHANGE: u8 = 0xC0;
const CHANNEL_PRESSURE: u8 = 0xD0;
const SYSTEM: u8 = 0xF0;
const REAL_TIME: u8 = 0xF8;

/// The frames that the synthesiser makes at a time.
const BLOCK: usize = 64;
/// After this many silent blocks, about a second, the synthesiser rests until the next message.
const PATIENCE: u32 = 750;

pub(super) struct Midi {
    source: Option<SoundFontSource>,
    synthesiser: Option<Box<Synthesizer>>,
    has_acknowledgement: bool,
    /// The status byte that data bytes belong to. System messages have none, so their data is passed over.
    running_status: Option<u8>,
    first_data: Option<u8>,
    next_frame: u64,
    patience: u32,
}

impl Midi {
    pub(super) fn new(source: Option<SoundFontSource>) -> Self {
        Self {
            source,
            synthesiser: None,
            has_acknowledgement: false,
            running_status: None,
            first_data: None,
            next_frame: 0,
            patience: 0,
        }
    }

    pub(super) fn input(&mut self, port: u16) -> u8 {
        if port & 1 == 0 {
            self.has_acknowledgement = false;
            ACKNOWLEDGE
        } else if self.has_acknowledgement {
            STATUS_READY
        } else {
            STATUS_READY | STATUS_NOTHING_TO_READ
        }
    }

    pub(super) fn output(&mut self, port: u16, value: u8, now: Time, mixer: &mut Mixer, notices: &mut Notices) {
        self.catch_up(now, mixer);
        if port & 1 != 0 {
            self.has_acknowledgement = true;
            if let (RESET, Some(synthesiser)) = (value, &mut self.synthesiser) {
                synthesiser.note_off_all(false);
            }
        } else if let Some(message) = self.parse(value).filter(|_| mixer.is_heard()) {
            self.play(message.map(i32::from), now, notices);
        }
    }

    pub(super) fn catch_up(&mut self, now: Time, mixer: &mut Mixer) {
        let Some(synthesiser) = &mut self.synthesiser else { return };
        while self.patience > 0 && self.next_frame < frame_at(now) {
            let (mut left, mut right) = ([0.0; BLOCK], [0.0; BLOCK]);
            synthesiser.render(&mut left, &mut right);
            self.patience -= 1;
            for sides in left.into_iter().zip(right) {
                let sample = [sides.0, sides.1].map(|side| i32::from((side * 32768.0) as i16));
                if sample != [0; 2] {
                    self.patience = PATIENCE;
                }
                mixer.add(self.next_frame, sample);
                self.next_frame += 1;
            }
        }
    }

    /// The channel message that `byte` completes.
    fn parse(&mut self, byte: u8) -> Option<[u8; 3]> {
        if byte >= 0x80 {
            if byte < REAL_TIME {
                (self.running_status, self.first_data) = ((byte < SYSTEM).then_some(byte), None);
            }
            return None;
        }
        let status = self.running_status?;
        if matches!(status & 0xF0, PROGRAM_CHANGE | CHANNEL_PRESSURE) {
            return Some([status, byte, 0]);
        }
        let message = self.first_data.map(|first| [status, first, byte]);
        self.first_data = message.is_none().then_some(byte);
        message
    }

    fn play(&mut self, [status, first, second]: [i32; 3], now: Time, notices: &mut Notices) {
        if let Some(source) = self.source.take() {
            self.synthesiser = source().and_then(|bytes| load(&bytes)).map_err(|why| notices.warn(why)).ok();
        }
        if let Some(synthesiser) = &mut self.synthesiser {
            synthesiser.process_midi_message(status & 0x0F, status & 0xF0, first, second);
            self.next_frame = self.next_frame.max(frame_at(now));
            self.patience = PATIENCE;
        }
    }
}

fn load(mut bytes: &[u8]) -> Result<Box<Synthesizer>, String> {
    let unusable = |error: &dyn std::error::Error| format!("MIDI is silent: the SoundFont cannot be used: {error}");
    let font = Arc::new(SoundFont::new(&mut bytes).map_err(|error| unusable(&error))?);
    let settings = SynthesizerSettings::new(SAMPLE_RATE as i32);
    Synthesizer::new(&font, &settings).map(Box::new).map_err(|error| unusable(&error))
}
