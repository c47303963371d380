//! A General MIDI synthesiser: channel messages in, blocks of frames out. The SoundFont is lent to it for each.
//! Without one, it plays through an OPL3.

use rustysynth::SoundFont;

use super::channel::Channel;
use super::effects::Effects;
use super::fm::Fm;
use super::patch;
use super::voice::{BLOCK, Voice};
use super::{
    ALL_NOTES_OFF, ALL_SOUND_OFF, CONTROL_CHANGE, DRUM_CHANNEL, NOTE_OFF, NOTE_ON, PITCH_BEND, PROGRAM_CHANGE,
};

const MAX_VOICES: usize = 64;

#[derive(Default)]
pub(super) struct Synthesiser {
    channels: [Channel; 16],
    voices: Vec<Voice>,
    /// Made when the first note sounds.
    effects: Option<Effects>,
    /// Made at the first note that has no font.
    fm: Option<Box<Fm>>,
}

jitdos_jit::record! { Synthesiser { channels, voices, effects, fm = None } check |it, _| it.voices.len() <= MAX_VOICES }

impl Synthesiser {
    pub(super) fn handle_message(&mut self, [status, first, second]: [u8; 3], font: Option<&SoundFont>) {
        let number = status & 15;
        let channel = &mut self.channels[usize::from(status & 15)];
        let voices = self.voices.iter_mut().filter(|voice| voice.channel == number);
        match (status & 0xF0, first, second) {
            (NOTE_ON, key, velocity @ 1..) => match font {
                Some(font) => return self.start(font, number, key, velocity),
                None => _ = self.fm.get_or_insert_default(),
            },
            (NOTE_ON | NOTE_OFF, key, _) => voices.for_each(|voice| voice.is_key_down &= voice.key != key),
            (CONTROL_CHANGE, ALL_NOTES_OFF, _) => voices.for_each(|voice| voice.is_key_down = false),
            (CONTROL_CHANGE, ALL_SOUND_OFF, _) => self.voices.retain(|voice| voice.channel != number),
            (CONTROL_CHANGE, controller, value) => channel.set(controller, value),
            (PROGRAM_CHANGE, program, _) => channel.program = program,
            (PITCH_BEND, low, high) => channel.bend = u16::from(high) << 7 | u16::from(low),
            _ => {}
        }
        if let Some(fm) = &mut self.fm {
            fm.handle_message([status, first, second], &self.channels[usize::from(number)]);
        }
    }

    fn start(&mut self, font: &SoundFont, number: u8, key: u8, velocity: u8) {
        let channel = &self.channels[usize::from(number)];
        let zones = patch::zones(font, number == DRUM_CHANNEL, channel.bank(), channel.program, key, velocity);
        let voices =
            zones.into_iter().take(MAX_VOICES).filter_map(|zone| Voice::new(font, zone, number, key, velocity));
        let voices: Vec<Voice> = voices.collect();
        self.voices.retain_mut(|old| old.prepare(font) && !voices.iter().any(|new| old.yields_to(new)));
        for voice in voices {
            let is_full = self.voices.len() == MAX_VOICES;
            match self.voices.iter_mut().filter(|_| is_full).min_by_key(|old| old.stealing_priority()) {
                Some(old) => *old = voice,
                None => self.voices.push(voice),
            }
        }
    }

    pub(super) fn next_block(&mut self, font: Option<&SoundFont>) -> [[i32; 2]; BLOCK] {
        let mut block = font.map_or([[0; 2]; BLOCK], |font| self.next_sampled_block(font));
        if let Some(fm) = &mut self.fm {
            for frame in &mut block {
                let [left, right] = fm.next_frame();
                *frame = [frame[0] + left, frame[1] + right];
            }
        }
        block
    }

    fn next_sampled_block(&mut self, font: &SoundFont) -> [[i32; 2]; BLOCK] {
        let mut block = [[0.0; 4]; BLOCK];
        self.voices.retain_mut(|voice| {
            voice.prepare(font)
                && voice.play(font.get_wave_data(), &self.channels[usize::from(voice.channel)], &mut block)
        });
        let effects = self.effects.get_or_insert_with(Effects::new);
        block.map(|buses| {
            let [left, right, reverb, chorus] = buses.map(|bus| bus as i16);
            let wet = effects.next(reverb, chorus);
            [i32::from(left) + wet[0], i32::from(right) + wet[1]]
        })
    }
}
