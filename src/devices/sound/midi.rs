//! The General MIDI synthesiser, which listens to the MPU-401 and to the Sound Blaster's MIDI socket.

use std::sync::Arc;

use rustysynth::{SoundFont, Synthesizer, SynthesizerSettings};

use super::SAMPLE_RATE;
use super::mixer::{Gain, Mixer, frame_at};
use crate::clock::Time;
use crate::notices::Notices;

/// Gives the bytes of a SoundFont, or a line that tells the user why there is none.
pub(crate) type SoundFontSource = Box<dyn FnOnce() -> Result<Vec<u8>, String> + Send>;

pub(super) const CONTROL_CHANGE: u8 = 0xB0;
pub(super) const ALL_NOTES_OFF: u8 = 0x7B;
const PROGRAM_CHANGE: u8 = 0xC0;
const PITCH_BEND: u8 = 0xE0;
pub(super) const SYSTEM: u8 = 0xF0;
const TIME_CODE: u8 = 0xF1;
const SONG_POSITION: u8 = 0xF2;
const SONG_SELECT: u8 = 0xF3;
const REAL_TIME: u8 = 0xF8;

/// The frames that the synthesiser makes at a time.
const BLOCK: usize = 64;
/// After this many silent blocks, about a second, the synthesiser rests until the next message.
const PATIENCE: u32 = 750;

/// How many bytes follow a status byte.
pub(super) fn data_bytes(status: u8) -> usize {
    match status {
        PROGRAM_CHANGE..PITCH_BEND | TIME_CODE | SONG_SELECT => 1,
        0x80..=0xEF | SONG_POSITION => 2,
        _ => 0,
    }
}

pub(super) struct Midi {
    source: Option<SoundFontSource>,
    synthesiser: Option<Box<Synthesizer>>,
    /// Why there is no synthesiser, until the user has been told.
    complaint: Option<String>,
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
            complaint: None,
            running_status: None,
            first_data: None,
            next_frame: 0,
            patience: 0,
        }
    }

    pub(super) fn receive(&mut self, byte: u8, now: Time, gain: Gain, mixer: &mut Mixer) {
        if let Some(message) = self.parse(byte).filter(|_| mixer.is_heard()) {
            self.catch_up(now, gain, mixer);
            self.play(message.map(i32::from), now);
        }
    }

    pub(super) fn report(&mut self, notices: &mut Notices) {
        if let Some(complaint) = self.complaint.take() {
            notices.warn(complaint);
        }
    }

    pub(super) fn catch_up(&mut self, now: Time, gain: Gain, mixer: &mut Mixer) {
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
                mixer.add(self.next_frame, gain.apply(sample));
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
        if data_bytes(status) == 1 {
            return Some([status, byte, 0]);
        }
        let message = self.first_data.map(|first| [status, first, byte]);
        self.first_data = message.is_none().then_some(byte);
        message
    }

    fn play(&mut self, [status, first, second]: [i32; 3], now: Time) {
        // Ending notes that never began, as every reset does, is no reason to load a SoundFont.
        let is_silencing = (status & 0xF0, first) == (CONTROL_CHANGE.into(), ALL_NOTES_OFF.into());
        if let Some(source) = self.source.take_if(|_| !is_silencing) {
            self.synthesiser = source().and_then(|bytes| load(&bytes)).map_err(|why| self.complaint = Some(why)).ok();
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
