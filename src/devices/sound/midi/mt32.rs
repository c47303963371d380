//! Music that was written for a Roland MT-32, whose programs are not General MIDI's.
//!
//! Such music is known by its system-exclusive messages, which name the model. Each of the MT-32's timbres is then
//! played by the nearest General MIDI program. So is one of a game's own, where its name or its place gives a clue.

use super::{CONTROL_CHANGE, DRUM_CHANNEL, PROGRAM_CHANGE};

/// The General MIDI program, from 0, for each of the MT-32's built-in timbres.
#[rustfmt::skip]
const PROGRAMS: [u8; 128] = [
    0, 1, 0, 4, 5, 4, 5, 3,                 // acoustic, electric and honky-tonk pianos
    16, 17, 18, 16, 19, 19, 20, 21,         // electric and pipe organs, accordion
    6, 6, 6, 7, 7, 7, 8, 8,                 // harpsichords, clavinets, celestas
    62, 63, 62, 63, 38, 39, 38, 39,         // synthesised brass and bass
    88, 89, 52, 92, 97, 99, 98, 85,         // fantasy, harmo pan, chorale, glasses, soundtrack, atmosphere, bell, vox
    98, 96, 68, 102, 81, 87, 100, 80,       // echo bell, ice rain, oboe 2001, echo pan, solos, bell singer, square
    48, 49, 48, 45, 40, 40, 42, 42,         // string sections, pizzicato, violins, cellos
    43, 46, 46, 24, 25, 26, 27, 104,        // contrabass, harps, guitars, sitar
    32, 32, 33, 34, 36, 37, 35, 35,         // acoustic, electric, slap and fretless basses
    73, 73, 72, 72, 74, 75, 64, 65,         // flutes, piccolos, recorder, pan pipes, saxophones
    66, 67, 71, 71, 68, 69, 70, 22,         // saxophones, clarinets, oboe, English horn, bassoon, harmonica
    56, 56, 57, 57, 60, 60, 58, 61,         // trumpets, trombones, French horns, tuba, brass section
    61, 11, 11, 12, 112, 9, 14, 13,         // brass section, vibraphones, mallet, bells, glockenspiel, xylophone
    12, 107, 111, 77, 78, 78, 76, 75,       // marimba, koto, sho, shakuhachi, whistles, bottle, breath pipe
    47, 117, 118, 118, 118, 116, 115, 119,  // timpani, tom, snare, electric drums, taiko and its rim, cymbal
    115, 112, 55, 124, 123, 94, 98, 96,     // castanets, triangle, orchestra hit, telephone, bird, effects
];

/// Parts of the names that games give their own timbres, and the program for each. The first that fits wins.
#[rustfmt::skip]
const NAMES: [(&str, u8); 30] = [
    ("bassoon", 70), ("bass", 33), ("piano", 0), ("harpsi", 6), ("harp", 46), ("org", 19), ("guit", 25), ("gtr", 27),
    ("pizz", 45), ("str", 48), ("viol", 40), ("cello", 42), ("choir", 52), ("voice", 53), ("vox", 53), ("brass", 61),
    ("trump", 56), ("tromb", 57), ("horn", 60), ("sax", 65), ("oboe", 68), ("clar", 71), ("flute", 73), ("bell", 14),
    ("vibe", 11), ("marimba", 12), ("timp", 47), ("tom", 117), ("snare", 118), ("cym", 119),
];

/// The timbres that channels 2 to 9 start with.
const FIRST_TIMBRES: [u8; 8] = [68, 48, 95, 78, 41, 3, 110, 122];
const BEND_RANGE: u8 = 12;
const PAN: u8 = 10;

/// Roland, a device, the MT-32, and "data set".
const ROLAND: u8 = 0x41;
const MODEL: u8 = 0x16;
const DATA_SET: u8 = 0x12;
const GS_MODEL: u8 = 0x42;
// The first byte of an address.
const PATCH_MEMORY: u8 = 0x05;
const TIMBRE_MEMORY: u8 = 0x08;
const RESET: u8 = 0x7F;
const PATCH_BYTES: usize = 8;
const OWN_TIMBRES: usize = 64;
/// A patch's timbre group for those.
const OWN_GROUP: u8 = 2;
const NAME_BYTES: usize = 10;

/// Which synthesiser a system-exclusive message is for.
pub(super) enum SysExTarget<'a> {
    /// With the address and the data.
    Mt32(&'a [u8]),
    GeneralMidi,
    Other,
}

impl<'a> SysExTarget<'a> {
    /// `message` is what lies between F0h and F7h.
    pub(super) fn of(message: &'a [u8]) -> Self {
        match message {
            [ROLAND, _, MODEL, DATA_SET, rest @ .., _checksum] => Self::Mt32(rest),
            [ROLAND, _, GS_MODEL, DATA_SET, ..] | [0x7E, _, 0x09, 0x01] => Self::GeneralMidi,
            _ => Self::Other,
        }
    }
}

pub(super) struct Mt32 {
    /// The group and the number of each patch's timbre.
    patches: [[u8; 2]; 128],
    /// The program that the name of each of the game's own timbres suggests.
    own_timbres: [Option<u8>; OWN_TIMBRES],
}

jitdos_jit::record! { Mt32 { patches, own_timbres } check |it, _| it.own_timbres.iter().flatten().all(|&it| it < 128) }

impl Default for Mt32 {
    fn default() -> Self {
        let patches = std::array::from_fn(|patch| [patch as u8 / 64, patch as u8 % 64]);
        Self { patches, own_timbres: [None; OWN_TIMBRES] }
    }
}

impl Mt32 {
    /// The messages that make a General MIDI synthesiser start as an MT-32 does, or with `is_mt32` false, end that.
    pub(super) fn set_up(is_mt32: bool) -> Vec<[u8; 3]> {
        let mut messages = Vec::new();
        for (channel, timbre) in (1..).zip(FIRST_TIMBRES) {
            let (program, range) = if is_mt32 { (PROGRAMS[usize::from(timbre)], BEND_RANGE) } else { (0, 2) };
            messages.push([PROGRAM_CHANGE | channel, program, 0]);
            // The first registered parameter is the range of a bend.
            let controls = [[101, 0], [100, 0], [6, range], [101, 0x7F], [100, 0x7F]];
            messages.extend(controls.map(|[controller, value]| [CONTROL_CHANGE | channel, controller, value]));
        }
        messages
    }

    /// Follows a write to its memory: three bytes of address, and then the data.
    pub(super) fn write(&mut self, message: &[u8]) {
        let &[area, middle, low, ref data @ ..] = message else { return };
        match area {
            PATCH_MEMORY => {
                for (offset, &byte) in (usize::from(middle) << 7 | usize::from(low)..).zip(data) {
                    let patch = self.patches.get_mut(offset / PATCH_BYTES);
                    if let Some(field) = patch.and_then(|patch| patch.get_mut(offset % PATCH_BYTES)) {
                        *field = byte;
                    }
                }
            }
            TIMBRE_MEMORY if middle % 2 == 0 && low == 0 => {
                let name = String::from_utf8_lossy(&data[..data.len().min(NAME_BYTES)]).to_ascii_lowercase();
                let found = NAMES.iter().find(|(part, _)| name.contains(part));
                self.own_timbres[usize::from(middle / 2) % OWN_TIMBRES] = found.map(|&(_, program)| program);
            }
            RESET => *self = Self::default(),
            _ => {}
        }
    }

    /// The General MIDI message that does what this one does on an MT-32.
    pub(super) fn translate(&self, [status, first, second]: [u8; 3]) -> [u8; 3] {
        match (status & 0xF0, first) {
            (PROGRAM_CHANGE, _) if status & 0x0F == DRUM_CHANNEL => [status, 0, 0],
            (PROGRAM_CHANGE, patch) => [status, self.program(patch), 0],
            // Its left and right are the other way round.
            (CONTROL_CHANGE, PAN) => [status, PAN, 0x7F - second],
            _ => [status, first, second],
        }
    }

    fn program(&self, patch: u8) -> u8 {
        let [group, number] = self.patches[usize::from(patch)];
        let number = usize::from(number) % OWN_TIMBRES;
        match group {
            0 | 1 => PROGRAMS[usize::from(group) * 64 + number],
            OWN_GROUP if let Some(program) = self.own_timbres[number] => program,
            _ => PROGRAMS[usize::from(patch)],
        }
    }
}
