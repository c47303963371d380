//! The General MIDI synthesiser, which listens to the MPU-401 and to the sound cards' MIDI sockets.

mod channel;
mod effects;
mod fm;
mod fm_bank;
mod mt32;
mod patch;
mod synthesiser;
mod voice;

use rustysynth::SoundFont;

use self::mt32::{Mt32, SysExTarget};
use self::synthesiser::Synthesiser;
use self::voice::BLOCK;
use super::mixer::{Gain, Mixer, frame_at, oldest_frame};
use crate::clock::Time;
use crate::host::{Fingerprint, Image};
use crate::notices::Notices;

/// Gives the bytes of a SoundFont, or a line that tells the user why there is none.
pub(crate) type SoundFontSource = Box<dyn FnOnce() -> Result<Vec<u8>, String> + Send>;

const NOTE_OFF: u8 = 0x80;
const NOTE_ON: u8 = 0x90;
pub(super) const CONTROL_CHANGE: u8 = 0xB0;
const ALL_SOUND_OFF: u8 = 0x78;
pub(super) const ALL_NOTES_OFF: u8 = 0x7B;
const PROGRAM_CHANGE: u8 = 0xC0;
const PITCH_BEND: u8 = 0xE0;
pub(super) const SYSTEM: u8 = 0xF0;
const TIME_CODE: u8 = 0xF1;
const SONG_POSITION: u8 = 0xF2;
const SONG_SELECT: u8 = 0xF3;
const REAL_TIME: u8 = 0xF8;
const DRUM_CHANNEL: u8 = 9;
/// The rest of a longer system-exclusive message is dropped.
const LONGEST_EXCLUSIVE: usize = 1024;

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
    font: Option<(SoundFont, Fingerprint)>,
    /// Of the font that the notes began with, which after a state has been loaded may be another.
    played_with: Option<Fingerprint>,
    /// Made at the first message.
    synthesiser: Option<Box<Synthesiser>>,
    /// What is wrong with the font, until the user has been told.
    complaint: Option<String>,
    /// The status byte that data bytes belong to. System messages have none, so their data is passed over.
    running_status: Option<u8>,
    first_data: Option<u8>,
    /// The system-exclusive message that is coming in.
    exclusive: Option<Vec<u8>>,
    /// Present while the music is taken to be for an MT-32.
    mt32: Option<Box<Mt32>>,
    next_frame: u64,
    patience: u32,
}

jitdos_jit::record! {
    Midi { played_with, synthesiser, running_status, first_data, exclusive = None, mt32 = None, next_frame, patience }
    except { source: None, font: None, complaint: None }
    check |it, _| it.patience <= PATIENCE,
    finish |it, now| it.next_frame = it.next_frame.clamp(oldest_frame(now), frame_at(now.time) + BLOCK as u64)
}

impl Midi {
    pub(super) fn new(source: Option<SoundFontSource>) -> Self {
        Self {
            source,
            font: None,
            played_with: None,
            synthesiser: None,
            complaint: None,
            running_status: None,
            first_data: None,
            exclusive: None,
            mt32: None,
            next_frame: 0,
            patience: 0,
        }
    }

    pub(super) fn succeed(&mut self, old: Self) {
        self.source = old.source;
        self.font = old.font;
    }

    pub(super) fn receive(&mut self, byte: u8, now: Time, gain: Gain, mixer: &mut Mixer) {
        if let Some(exclusive) = self.collect_exclusive(byte) {
            self.catch_up(now, gain, mixer);
            self.handle_sysex(&exclusive);
        }
        let Some(message) = self.parse(byte) else { return };
        let message @ [status, first, _] = self.mt32.as_ref().map_or(message, |mt32| mt32.translate(message));
        self.catch_up(now, gain, mixer);
        // Ending notes that never began, as every reset does, is no reason to load a SoundFont.
        if (status & 0xF0, first) == (CONTROL_CHANGE, ALL_NOTES_OFF) && self.synthesiser.is_none() {
            return;
        }
        if mixer.is_heard() {
            self.fetch_font();
        }
        self.synthesiser.get_or_insert_default().handle_message(message, self.font.as_ref().map(|font| &font.0));
        if mixer.is_heard() {
            self.next_frame = self.next_frame.max(frame_at(now));
            self.patience = PATIENCE;
        }
    }

    /// The system-exclusive message that `byte` ends.
    fn collect_exclusive(&mut self, byte: u8) -> Option<Vec<u8>> {
        match (byte, &mut self.exclusive) {
            (0x80..REAL_TIME, exclusive) => return std::mem::replace(exclusive, (byte == SYSTEM).then(Vec::new)),
            (..0x80, Some(message)) if message.len() < LONGEST_EXCLUSIVE => message.push(byte),
            _ => {}
        }
        None
    }

    fn handle_sysex(&mut self, message: &[u8]) {
        let was_mt32 = self.mt32.is_some();
        match SysExTarget::of(message) {
            SysExTarget::Mt32(data) => self.mt32.get_or_insert_default().write(data),
            SysExTarget::GeneralMidi => self.mt32 = None,
            SysExTarget::Other => {}
        }
        if self.mt32.is_some() != was_mt32 {
            for message in Mt32::set_up(!was_mt32) {
                self.synthesiser.get_or_insert_default().handle_message(message, None);
            }
        }
    }

    pub(super) fn report(&mut self, notices: &mut Notices) {
        if let Some(complaint) = self.complaint.take() {
            notices.warn(complaint);
        }
    }

    pub(super) fn catch_up(&mut self, now: Time, gain: Gain, mixer: &mut Mixer) {
        if self.patience > 0 && mixer.is_heard() {
            self.fetch_font();
        }
        let Some(synthesiser) = self.synthesiser.as_mut().filter(|_| mixer.is_heard()) else { return };
        let font = self.font.as_ref().map(|font| &font.0);
        while self.patience > 0 && self.next_frame < frame_at(now) {
            self.patience -= 1;
            for sample in synthesiser.next_block(font) {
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
                self.running_status = (byte < SYSTEM).then_some(byte);
                self.first_data = None;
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

    fn fetch_font(&mut self) {
        if let Some(source) = self.source.take() {
            self.font = source().and_then(load).map_err(|why| self.complaint = Some(why)).ok();
        }
        if let Some((_, found)) = self.font
            && self.played_with.replace(found).is_some_and(|before| before != found)
        {
            self.complaint = Some("the SoundFont has changed since the state was saved".into());
        }
    }
}

fn load(bytes: Vec<u8>) -> Result<(SoundFont, Fingerprint), String> {
    let unusable = |error: &dyn std::error::Error| {
        format!("MIDI plays through the OPL3, because the SoundFont cannot be used: {error}")
    };
    let font = SoundFont::new(&mut &bytes[..]).map_err(|error| unusable(&error))?;
    let fingerprint = Fingerprint::new(bytes.size(), |offset, buffer| bytes.read_at(offset, buffer));
    Ok((font, fingerprint.map_err(|error| unusable(&error))?))
}
