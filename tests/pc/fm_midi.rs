//! General MIDI with no SoundFont, and music for an MT-32.

use crate::sound::{listening, pitch};
use crate::support::Pc;

const MPU: u16 = 0x330;

/// What is heard in the first third of a second after these bytes.
fn heard(bytes: &[u8]) -> Vec<[i16; 2]> {
    let mut pc = Pc::with_config(listening());
    pc.out(MPU, bytes);
    pc.wait_ms(330);
    assert_eq!(pc.machine.take_warnings(), [""; 0]);
    pc.machine.take_sound().map_or_else(Vec::new, |sound| sound.frames)
}

fn peaks(frames: &[[i16; 2]]) -> [u16; 2] {
    [0, 1].map(|side| frames.iter().map(|frame| frame[side].unsigned_abs()).max().unwrap_or(0))
}

/// Roland's "data set" for an MT-32.
fn for_mt32(address_and_data: &[u8]) -> Vec<u8> {
    let sum = address_and_data.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte)) & 0x7F;
    [&[0xF0, 0x41, 0x10, 0x16, 0x12], address_and_data, &[sum, 0xF7]].concat()
}

#[test]
fn a_note_has_its_pitch_and_follows_a_bend() {
    let mut pc = Pc::with_config(listening());
    pc.out(MPU, &[0xC0, 79, 0x90, 69, 127]);
    assert_eq!(pitch(&mut pc), 440);
    pc.out(MPU, &[0xE0, 0, 0]);
    assert_eq!(pitch(&mut pc), 390);
}

#[test]
fn every_program_and_every_drum_is_heard() {
    let notes =
        (0..128).map(|program| [0xC0, program, 0x90, 60, 127]).chain((35..=81).map(|key| [0xC9, 0, 0x99, key, 127]));
    for note in notes {
        let [left, _] = peaks(&heard(&note));
        assert!(left > 200, "{note:?} peaks at {left}");
    }
}

#[test]
fn a_note_lasts_while_its_key_or_the_pedal_is_down() {
    for (pedal, lasts) in [(0, false), (127, true)] {
        let frames = heard(&[0xC0, 16, 0xB0, 64, pedal, 0x90, 60, 127, 60, 0]);
        assert_eq!(peaks(frames.get(12_000..).unwrap_or_default())[0] > 100, lasts);
    }
}

#[test]
fn volume_and_pan_are_obeyed() {
    let note = |controller, value| peaks(&heard(&[0xC0, 79, 0xB0, controller, value, 0x90, 69, 127]));
    let ([loud, _], [soft, _]) = (note(7, 127), note(7, 64));
    assert!((35..45).contains(&(loud / (soft / 10))), "half the volume is 12 dB less, not {soft} of {loud}");
    assert!(matches!(note(10, 0), [1000..=u16::MAX, 0]));
}

#[test]
fn an_mt32s_programs_are_played_by_their_general_midi_namesakes() {
    let play = |before: &[u8], program| {
        // The same number of bytes in each run puts the note at the same time.
        let padding = vec![0xFE; 80 - before.len()];
        heard(&[before, &padding, &[0xC1, program, 0x91, 60, 100]].concat())
    };
    let greeting = for_mt32(b"\x20\x00\x00Hello");
    let (trumpet, flute) = (play(&[], 56), play(&[], 73));
    assert!(trumpet != flute && play(&greeting, 88) == trumpet);
    assert!(play(&for_mt32(&[5, 0, 8, 1, 24]), 1) == trumpet, "a patch can be given another timbre");
    let own_timbre = [for_mt32(b"\x08\x02\x00SoftFlute2"), for_mt32(&[5, 0, 0, 2, 1])].concat();
    assert!(play(&own_timbre, 0) == flute, "a game's own timbre goes by its name");
    let general_midi_on = [0xF0, 0x7E, 0x7F, 0x09, 0x01, 0xF7];
    assert!(play(&[&greeting[..], &general_midi_on].concat(), 56) == trumpet);
}
