//! General MIDI without a SoundFont: each note is a channel of an OPL3, which is not the one that programs drive.

use super::channel::Channel;
use super::fm_bank::{self, Instrument};
use super::{ALL_NOTES_OFF, ALL_SOUND_OFF, CONTROL_CHANGE, DRUM_CHANNEL, NOTE_OFF, NOTE_ON};
use crate::devices::sound::opl::chip::{self, CHANNELS, CHIP_RATE, Chip};

// The operators' registers.
const CHARACTER: usize = 0x20;
const LEVEL: usize = 0x40;
const ATTACK_DECAY: usize = 0x60;
const SUSTAIN_RELEASE: usize = 0x80;
const WAVEFORM: usize = 0xE0;

const VIBRATO: u8 = 0x40;
const SILENT: u8 = 0x3F;
const FASTEST_RELEASE: u8 = 0xFF;
const DECIBELS_A_STEP: f32 = 0.75;
/// The modulation wheel turns the chip's vibrato on from this many cents.
const LEAST_VIBRATO: f32 = 12.0;
/// A channel that is panned further than this is heard on one side only.
const WIDEST_MIDDLE: f32 = 0.25;
const GAIN: i32 = 2;

#[derive(Clone, Copy, Default)]
struct Note {
    channel: u8,
    program: u8,
    key: u8,
    velocity: u8,
    is_key_down: bool,
    /// Whether the chip's key is on, as the pedal may keep it.
    is_on: bool,
    /// The count of events when it began or ended.
    changed: u64,
}

jitdos_jit::record! {
    Note { channel, program, key, velocity, is_key_down, is_on, changed }
    check |it, _| it.channel < 16 && it.program < 128
}

impl Note {
    /// Its instrument, and the key that this plays. Not every key has a drum.
    fn instrument(&self) -> Option<(Instrument, u8)> {
        if self.channel == DRUM_CHANNEL {
            fm_bank::drum(self.key)
        } else {
            Some((fm_bank::MELODIC[usize::from(self.program)], self.key))
        }
    }
}

pub(super) struct Fm {
    chip: Chip,
    notes: [Note; CHANNELS],
    events: u64,
}

jitdos_jit::record! { Fm { chip, notes, events } }

impl Default for Fm {
    fn default() -> Self {
        let mut chip = Chip::default();
        chip.write(chip::OPL3_ENABLE as u16, 1);
        Self { chip, notes: Default::default(), events: 0 }
    }
}

impl Fm {
    /// Obeys a message, which its `channel` has followed already.
    pub(super) fn handle_message(&mut self, [status, first, second]: [u8; 3], channel: &Channel) {
        let number = status & 0x0F;
        self.events = self.events.wrapping_add(1);
        for voice in 0..CHANNELS {
            let note = &mut self.notes[voice];
            if note.channel != number || note.velocity == 0 {
                continue;
            }
            match (status & 0xF0, first) {
                (NOTE_ON | NOTE_OFF, key) if key != note.key => continue,
                (NOTE_ON | NOTE_OFF, _) | (CONTROL_CHANGE, ALL_NOTES_OFF) => note.is_key_down = false,
                (CONTROL_CHANGE, ALL_SOUND_OFF) => {
                    self.cut(voice);
                    continue;
                }
                _ => {}
            }
            if note.is_on && !note.is_key_down && !channel.is_sustained() {
                note.is_on = false;
                note.changed = self.events;
            }
            self.update(voice, channel);
        }
        if status & 0xF0 == NOTE_ON && second > 0 {
            let program = channel.program % 128;
            let changed = self.events;
            let note = Note {
                channel: number,
                program,
                key: first,
                velocity: second,
                is_key_down: true,
                is_on: true,
                changed,
            };
            self.start(note, channel);
        }
    }

    /// Takes the voice that has rested longest, or else the one that has played longest.
    fn start(&mut self, note: Note, channel: &Channel) {
        let Some((instrument, _)) = note.instrument() else { return };
        let voice =
            (0..CHANNELS).min_by_key(|&voice| (self.notes[voice].is_on, self.notes[voice].changed)).unwrap_or(0);
        self.cut(voice);
        self.notes[voice] = note;
        for (slot, operator) in chip::slots(voice).into_iter().zip(instrument.operators) {
            self.write(ATTACK_DECAY + slot, (operator.envelope >> 8) as u8);
            self.write(SUSTAIN_RELEASE + slot, operator.envelope as u8);
            self.write(WAVEFORM + slot, operator.waveform);
        }
        self.update(voice, channel);
    }

    fn cut(&mut self, voice: usize) {
        self.notes[voice] = Note::default();
        self.write(chip::KEY_BLOCK + chip::offset(voice), 0);
        for slot in chip::slots(voice) {
            self.write(SUSTAIN_RELEASE + slot, FASTEST_RELEASE);
        }
    }

    /// Makes a voice's loudness, place, pitch and key follow its note and its channel.
    fn update(&mut self, voice: usize, channel: &Channel) {
        let note = self.notes[voice];
        let Some((instrument, key)) = note.instrument() else { return };
        let gain = channel.gain() * f32::from(note.velocity) / 127.0;
        let attenuation = (-20.0 * libm::log10f(gain) / DECIBELS_A_STEP) as u8;
        let vibrato = if channel.vibrato() >= LEAST_VIBRATO { VIBRATO } else { 0 };
        for (index, (slot, operator)) in chip::slots(voice).into_iter().zip(instrument.operators).enumerate() {
            let is_heard = index == 1 || instrument.is_additive;
            let level = if is_heard { operator.level.saturating_add(attenuation).min(SILENT) } else { operator.level };
            self.write(CHARACTER + slot, operator.character | vibrato);
            self.write(LEVEL + slot, level | operator.key_scaling << 6);
        }

        let [left, right] = chip::SIDES;
        let sides = match channel.pan() {
            pan if pan < -WIDEST_MIDDLE => left,
            pan if pan > WIDEST_MIDDLE => right,
            _ => left | right,
        };
        let offset = chip::offset(voice);
        self.write(chip::CONNECTION + offset, sides | instrument.feedback << 1 | u8::from(instrument.is_additive));

        let hertz = 440.0 * libm::exp2f((f32::from(key) - 69.0 + channel.detuning() / 100.0) / 12.0);
        let (number, block) = frequency_number(hertz);
        self.write(chip::NUMBER_LOW + offset, number as u8);
        self.write(chip::KEY_BLOCK + offset, (chip::KEY_ON * u8::from(note.is_on)) | block << 2 | (number >> 8) as u8);
    }

    fn write(&mut self, register: usize, value: u8) {
        self.chip.write(register as u16, value);
    }

    pub(super) fn next_frame(&mut self) -> [i32; 2] {
        if self.chip.is_silent() { [0; 2] } else { self.chip.next_frame().map(|side| side * GAIN) }
    }
}

/// The chip's number and block for a frequency. One that is too high for it is played octaves lower.
fn frequency_number(hertz: f32) -> (u32, u8) {
    let mut number = (hertz * (1 << 20) as f32 / CHIP_RATE as f32) as u32;
    let mut block = 0;
    while number >= 0x400 {
        number /= 2;
        block += 1;
    }
    (number, block.min(7))
}
