//! The instruments that General MIDI has on the OPL3, of two operators each. They were made for jitdos.

// In an operator's first register, whose low half is its multiple of the note's frequency.
const TREMOLO: u8 = 0x80;
const VIBRATO: u8 = 0x40;
const SUSTAINS: u8 = 0x20;
const FASTER_WHEN_HIGH: u8 = 0x10;

#[derive(Clone, Copy)]
pub(super) struct Operator {
    pub(super) character: u8,
    /// Its attenuation, in steps of 0.75 dB.
    pub(super) level: u8,
    pub(super) key_scaling: u8,
    /// A hexadecimal digit each: the rates of attack and decay, the level of sustain, and the rate of release.
    pub(super) envelope: u16,
    pub(super) waveform: u8,
}

/// An operator that lasts while its key is down.
const fn held(multiple: u8, level: u8, envelope: u16) -> Operator {
    Operator { character: SUSTAINS | multiple, level, key_scaling: 0, envelope, waveform: 0 }
}

/// An operator that dies away, and sooner in high notes, as a string or a bar does.
const fn percussive(multiple: u8, level: u8, envelope: u16) -> Operator {
    Operator { character: FASTER_WHEN_HIGH | multiple, ..held(multiple, level, envelope) }
}

impl Operator {
    const fn vibrato(self) -> Self {
        Self { character: self.character | VIBRATO, ..self }
    }

    const fn tremolo(self) -> Self {
        Self { character: self.character | TREMOLO, ..self }
    }

    /// Softer by 1.5 dB an octave, so that high notes are less harsh.
    const fn scaled(self) -> Self {
        Self { key_scaling: 2, ..self }
    }

    const fn wave(self, waveform: u8) -> Self {
        Self { waveform, ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Instrument {
    pub(super) operators: [Operator; 2],
    pub(super) feedback: u8,
    pub(super) is_additive: bool,
}

/// The first operator modulates the second.
const fn fm(modulator: Operator, carrier: Operator, feedback: u8) -> Instrument {
    Instrument { operators: [modulator, carrier], feedback, is_additive: false }
}

/// Both operators are heard.
const fn sum(first: Operator, second: Operator, feedback: u8) -> Instrument {
    Instrument { is_additive: true, ..fm(first, second, feedback) }
}

#[rustfmt::skip]
pub(super) const MELODIC: [Instrument; 128] = [
    fm(percussive(1, 16, 0xF334).scaled(), percussive(1, 0, 0xF2F6), 3),                    // Acoustic grand piano
    fm(percussive(1, 12, 0xF324).scaled(), percussive(1, 0, 0xF2F6), 4),                    // Bright piano
    fm(percussive(3, 22, 0xF344).scaled(), percussive(1, 0, 0xF2F6), 4),                    // Electric grand piano
    fm(percussive(1, 14, 0xF334).scaled().vibrato(), percussive(1, 0, 0xF3F6), 5),          // Honky-tonk piano
    fm(percussive(1, 26, 0xF354), percussive(1, 0, 0xF2F6), 2),                             // Electric piano 1
    fm(percussive(14, 38, 0xF7F5), percussive(1, 0, 0xF2F6), 0),                            // Electric piano 2
    fm(percussive(4, 14, 0xF223).wave(2), percussive(1, 2, 0xF3F7), 2),                     // Harpsichord
    fm(percussive(1, 10, 0xF325).wave(1), percussive(1, 2, 0xF4F9), 5),                     // Clavinet
    fm(percussive(7, 32, 0xF6F5), percussive(1, 0, 0xF4F4), 0),                             // Celesta
    fm(percussive(7, 24, 0xF5F4), percussive(2, 0, 0xF4F4), 0),                             // Glockenspiel
    fm(percussive(9, 30, 0xF6F4), percussive(1, 0, 0xF3F3), 0),                             // Music box
    fm(percussive(4, 32, 0xF5F4), percussive(1, 0, 0xF3F4).tremolo(), 0),                   // Vibraphone
    fm(percussive(4, 22, 0xF9F8), percussive(1, 0, 0xF5F5), 0),                             // Marimba
    fm(percussive(3, 16, 0xF9F8), percussive(1, 0, 0xF6F6), 2),                             // Xylophone
    fm(percussive(7, 22, 0xF2F2), percussive(2, 0, 0xF2F3), 0),                             // Tubular bells
    fm(percussive(3, 18, 0xF434), percussive(1, 0, 0xF3F4), 4),                             // Dulcimer
    sum(held(2, 6, 0xF00A), held(1, 3, 0xF00A), 2),                                 // Drawbar organ
    sum(held(3, 2, 0xF73A), held(1, 2, 0xF00A), 1),                                 // Percussive organ
    sum(held(3, 7, 0xF00A).tremolo(), held(1, 3, 0xF00A).vibrato(), 5),             // Rock organ
    sum(held(4, 8, 0xA006).wave(1), held(1, 3, 0x9005), 4),                         // Church organ
    fm(held(2, 24, 0x8007), held(1, 2, 0x7008), 4),                                 // Reed organ
    fm(held(3, 22, 0x8007), held(1, 2, 0x7008).vibrato(), 5),                       // Accordion
    fm(held(2, 18, 0x8007), held(1, 2, 0x7008), 6),                                 // Harmonica
    fm(held(1, 16, 0x8007).vibrato(), held(2, 3, 0x7008), 5),                       // Tango accordion
    fm(percussive(1, 22, 0xF455).scaled(), percussive(1, 0, 0xF3F6), 3),                    // Nylon guitar
    fm(percussive(3, 20, 0xF344).scaled(), percussive(1, 0, 0xF3F6), 5),                    // Steel guitar
    fm(percussive(1, 24, 0xF565), percussive(1, 0, 0xF2F7), 1),                             // Jazz guitar
    fm(percussive(3, 22, 0xF335).wave(1), percussive(1, 0, 0xF2F7), 4),                     // Clean guitar
    fm(percussive(1, 16, 0xF8F8), percussive(1, 0, 0xF6F8), 4),                             // Muted guitar
    fm(held(1, 12, 0xF116), percussive(1, 3, 0xF1F8).wave(1), 5),                       // Overdriven guitar
    fm(held(1, 8, 0xF016).wave(1), held(2, 4, 0xF128), 6),                          // Distorted guitar
    fm(percussive(2, 28, 0xF346), percussive(2, 0, 0xF3F7), 3),                             // Guitar harmonics
    fm(percussive(1, 22, 0xF556), percussive(1, 0, 0xE3F8), 2),                             // Acoustic bass
    fm(percussive(1, 18, 0xF446), percussive(1, 0, 0xF2F8), 4),                             // Fingered bass
    fm(percussive(1, 14, 0xF646), percussive(1, 0, 0xF2F8), 5),                             // Picked bass
    fm(held(1, 22, 0xA236), percussive(1, 0, 0xB2F8), 3),                               // Fretless bass
    fm(percussive(3, 14, 0xF756), percussive(1, 0, 0xF3F8), 5),                             // Slap bass 1
    fm(percussive(2, 12, 0xF746).wave(1), percussive(1, 0, 0xF3F8), 5),                     // Slap bass 2
    fm(held(1, 12, 0xF656), held(1, 0, 0xF328), 6),                                 // Synth bass 1
    fm(held(2, 16, 0xF546), held(1, 0, 0xF328), 5),                                 // Synth bass 2
    fm(held(1, 20, 0x8116).scaled().vibrato(), held(1, 2, 0x6107).vibrato(), 6),    // Violin
    fm(held(1, 22, 0x7116).scaled().vibrato(), held(1, 2, 0x6107).vibrato(), 6),    // Viola
    fm(held(1, 19, 0x7116).vibrato(), held(1, 2, 0x6107).vibrato(), 5),             // Cello
    fm(held(1, 18, 0x8116), held(1, 1, 0x7107), 5),                                 // Contrabass
    fm(held(1, 21, 0x8005).tremolo().vibrato(), held(1, 2, 0x6006).tremolo(), 6),   // Tremolo strings
    fm(percussive(1, 20, 0xF7F6), percussive(1, 0, 0xE6F6), 4),                             // Pizzicato strings
    fm(percussive(2, 30, 0xF5F4), percussive(1, 0, 0xF3F3), 2),                             // Harp
    fm(percussive(1, 14, 0xF7F4), percussive(1, 0, 0xF4F4), 5),                             // Timpani
    fm(held(1, 22, 0x9004).vibrato(), held(1, 3, 0x6005), 6),                       // String ensemble 1
    fm(held(1, 24, 0x7004).vibrato(), held(1, 3, 0x4005), 6),                       // String ensemble 2
    fm(held(1, 22, 0x8004), held(1, 3, 0x5005).vibrato(), 7),                       // Synth strings 1
    fm(held(1, 25, 0x6004), held(1, 3, 0x4004).vibrato(), 6),                       // Synth strings 2
    fm(held(3, 38, 0x7005).vibrato(), held(1, 1, 0x5005), 3),                       // Choir
    fm(held(2, 38, 0x9005).vibrato(), held(1, 1, 0x7006), 0),                       // Voice
    fm(held(2, 32, 0x7005), held(1, 1, 0x6005).vibrato(), 2),                       // Synth voice
    fm(percussive(0, 12, 0xD4F5), percussive(1, 0, 0xD5F5).wave(1), 6),                     // Orchestra hit
    fm(held(1, 18, 0x7117), held(1, 1, 0x9108), 6),                                 // Trumpet
    fm(held(1, 19, 0x6117), held(1, 1, 0x8108), 6),                                 // Trombone
    fm(held(1, 20, 0x7227), held(1, 0, 0x8108), 4),                                 // Tuba
    fm(held(1, 16, 0x7117), held(3, 4, 0x8108), 5),                                 // Muted trumpet
    fm(held(1, 27, 0x6106), held(1, 0, 0x7107), 5),                                 // French horn
    fm(held(1, 17, 0x7117).vibrato(), held(1, 1, 0x8107), 6),                       // Brass section
    fm(held(1, 16, 0x7327), held(1, 1, 0xB107), 6),                                 // Synth brass 1
    fm(held(1, 21, 0x6226), held(1, 1, 0x9106), 6),                                 // Synth brass 2
    fm(held(1, 20, 0x8117).wave(1), held(1, 1, 0x8108), 4),                         // Soprano saxophone
    fm(held(1, 15, 0x8117), held(2, 2, 0x8108), 5),                                 // Alto saxophone
    fm(held(1, 14, 0x8117).wave(1), held(1, 2, 0x8108), 5),                         // Tenor saxophone
    fm(held(1, 12, 0x8117).wave(1), held(1, 2, 0x8108), 5),                         // Baritone saxophone
    fm(held(1, 22, 0x9007), held(3, 3, 0x8108), 1),                                 // Oboe
    fm(held(1, 23, 0x9007), held(2, 2, 0x7108), 2),                                 // English horn
    fm(held(1, 18, 0x9007), held(2, 1, 0x8108), 1),                                 // Bassoon
    fm(held(2, 26, 0x8007), held(1, 1, 0x7108), 3),                                 // Clarinet
    fm(held(1, 40, 0x9007), held(1, 1, 0x8008).tremolo(), 4),                       // Piccolo
    fm(held(1, 34, 0x8117), held(1, 0, 0x7008).tremolo(), 5),                       // Flute
    fm(held(2, 40, 0x9007), held(1, 0, 0x8008), 2),                                 // Recorder
    fm(held(2, 26, 0xC867), held(1, 0, 0x7007), 7),                                 // Pan flute
    fm(held(2, 28, 0xA757), held(1, 0, 0x6007), 7),                                 // Blown bottle
    fm(held(1, 26, 0x9647), held(1, 0, 0x6007).vibrato(), 7),                       // Shakuhachi
    fm(held(1, 63, 0xF007), held(1, 0, 0x7008).vibrato(), 0),                       // Whistle
    fm(held(2, 48, 0x9007), held(1, 0, 0x8008), 0),                                 // Ocarina
    fm(held(2, 22, 0xF009), held(1, 3, 0xF009), 5),                                 // Square lead
    fm(held(1, 19, 0xF009), held(1, 3, 0xF009), 6),                                 // Sawtooth lead
    fm(held(2, 30, 0xB537), held(1, 1, 0x9008), 7),                                 // Calliope lead
    fm(held(1, 16, 0xF858), held(1, 1, 0xD008), 7),                                 // Chiff lead
    fm(held(1, 12, 0xF127).wave(2), held(1, 3, 0xF118), 4),                         // Charang lead
    fm(held(3, 32, 0xA007), held(1, 1, 0x9007).vibrato(), 3),                       // Voice lead
    sum(held(3, 8, 0xE008).wave(2), held(2, 6, 0xE008).wave(1), 5),                 // Fifths lead
    fm(held(0, 16, 0xF228), held(1, 2, 0xF018), 6),                                 // Bass and lead
    fm(percussive(7, 28, 0xF3F3), held(1, 2, 0x9114), 2),                               // New age pad
    fm(held(1, 32, 0x4003), held(1, 1, 0x4004), 4),                                 // Warm pad
    fm(held(1, 18, 0xB334).vibrato(), held(1, 2, 0xA115), 6),                       // Polysynth pad
    fm(held(2, 34, 0x5003).vibrato(), held(1, 2, 0x4004), 3),                       // Choir pad
    fm(held(4, 36, 0x4113), held(1, 1, 0x4004).tremolo(), 1),                       // Bowed pad
    fm(held(5, 26, 0x4113), held(2, 3, 0x5004), 3),                                 // Metallic pad
    fm(held(3, 30, 0x5003).vibrato(), held(1, 2, 0x5004).tremolo(), 5),             // Halo pad
    fm(held(1, 16, 0x2223), held(1, 2, 0x5004), 6),                                 // Sweep pad
    fm(percussive(10, 24, 0xF5F3).tremolo(), held(1, 2, 0xE234), 3),                    // Rain
    fm(held(3, 28, 0x3003), held(2, 3, 0x4003).vibrato(), 4),                       // Soundtrack
    fm(percussive(11, 24, 0xF4F3), percussive(2, 0, 0xF3F3), 0),                            // Crystal
    fm(percussive(2, 20, 0xF343), held(1, 1, 0xD234), 4),                               // Atmosphere
    fm(percussive(5, 22, 0xF233), held(1, 1, 0xE234), 3),                               // Brightness
    fm(held(3, 22, 0x2112).vibrato(), held(1, 2, 0x3003).tremolo(), 5),             // Goblins
    fm(held(2, 28, 0xC233).tremolo(), held(1, 1, 0xB123), 3),                       // Echoes
    fm(held(5, 20, 0x5223).vibrato(), held(1, 2, 0x7114).vibrato(), 5),             // Science fiction
    fm(percussive(5, 14, 0xF223).wave(1), percussive(1, 2, 0xF3F4), 3),                     // Sitar
    fm(percussive(3, 12, 0xF535), percussive(1, 1, 0xF5F6), 3),                             // Banjo
    fm(percussive(3, 14, 0xF745).wave(2), percussive(1, 0, 0xF5F6), 4),                     // Shamisen
    fm(percussive(3, 20, 0xF645), percussive(1, 0, 0xF4F4), 3),                             // Koto
    fm(percussive(5, 24, 0xFAF8), percussive(1, 0, 0xF5F5), 1),                             // Kalimba
    fm(held(1, 12, 0xA008), held(3, 5, 0x8009), 4),                                 // Bagpipe
    fm(held(1, 18, 0x9117).vibrato(), held(1, 2, 0x7108).vibrato(), 6),             // Fiddle
    fm(held(1, 14, 0x9007).wave(1), held(2, 3, 0x8108), 3),                         // Shanai
    fm(percussive(11, 22, 0xF5F4), percussive(4, 1, 0xF4F4), 2),                            // Tinkle bell
    fm(percussive(7, 20, 0xF7F7), percussive(2, 0, 0xF6F6), 1),                             // Agogo
    fm(percussive(3, 22, 0xA5F5), percussive(1, 0, 0xE4F5), 2),                             // Steel drums
    fm(percussive(5, 18, 0xFBFB), percussive(2, 0, 0xF8F8), 3),                             // Woodblock
    fm(percussive(0, 12, 0xF9F7), percussive(0, 0, 0xF5F5), 6),                             // Taiko
    fm(percussive(1, 16, 0xF9F7), percussive(0, 0, 0xF5F5), 7),                             // Melodic tom
    fm(percussive(0, 10, 0xF7F7), percussive(1, 0, 0xF5F5), 4),                             // Synth drum
    fm(held(15, 0, 0xF00F), held(14, 4, 0x200C), 7),                                // Reverse cymbal
    fm(percussive(5, 8, 0xB7F8), percussive(3, 8, 0x97F8), 7),                              // Fret noise
    fm(held(15, 0, 0xF008), percussive(1, 10, 0x66F8), 7),                              // Breath
    fm(held(15, 0, 0xF002), percussive(0, 6, 0x22F3), 7),                               // Seashore
    fm(percussive(1, 20, 0x87F7).vibrato(), percussive(6, 2, 0x86F7).vibrato(), 0),         // Bird
    fm(held(7, 18, 0xF00A).tremolo(), held(4, 4, 0xF00A).tremolo(), 0),             // Telephone
    fm(held(0, 0, 0xF005).tremolo(), held(0, 4, 0x4005).tremolo(), 7),              // Helicopter
    fm(held(15, 0, 0xF003), held(5, 8, 0x3004), 7),                                 // Applause
    fm(held(15, 0, 0xF004), percussive(0, 0, 0xF5F5), 7),                               // Gunshot
];

const BASS_DRUM: Instrument = fm(percussive(1, 10, 0xFAF8), percussive(1, 0, 0xF6F6), 4);
const STICK: Instrument = fm(percussive(7, 6, 0xFBFB), percussive(3, 3, 0xF9F9), 6);
const SNARE: Instrument = fm(held(12, 4, 0xF005), percussive(1, 0, 0xF7F7), 7);
const CLAP: Instrument = fm(held(15, 0, 0xF005), percussive(2, 2, 0xC7F7), 7);
const TOM: Instrument = fm(percussive(1, 18, 0xF9F7), percussive(1, 0, 0xF5F5), 6);
const CLOSED_HAT: Instrument = fm(held(15, 0, 0xF005), percussive(14, 8, 0xF9F9).wave(2), 7);
const OPEN_HAT: Instrument = fm(held(15, 0, 0xF003), percussive(14, 9, 0xF5F6).wave(2), 7);
const CRASH: Instrument = fm(held(15, 0, 0xF002), percussive(11, 6, 0xF4F4), 7);
const RIDE: Instrument = fm(held(13, 6, 0xF002), percussive(10, 12, 0xF4F4), 6);
const BELL: Instrument = fm(percussive(7, 16, 0xF5F5), percussive(5, 6, 0xF6F6), 2);
const HAND_DRUM: Instrument = fm(percussive(2, 20, 0xFAF8), percussive(1, 0, 0xF7F7), 3);
const SHAKER: Instrument = fm(held(15, 0, 0xF005), percussive(15, 10, 0xA8F8).wave(2), 7);
const WHISTLE: Instrument = fm(held(1, 63, 0xF008), percussive(2, 6, 0xA4F8).vibrato(), 0);
const SCRAPE: Instrument = fm(held(3, 2, 0xF006).tremolo(), percussive(2, 8, 0x86F8), 7);
const WOOD: Instrument = fm(percussive(3, 22, 0xFBFB), percussive(1, 1, 0xF8F8), 0);
const TRIANGLE: Instrument = fm(percussive(11, 26, 0xF3F3), percussive(8, 10, 0xF4F4), 0);

/// The instrument for a key of the drum channel, and the note that it plays.
pub(super) fn drum(key: u8) -> Option<(Instrument, u8)> {
    Some(match key {
        35 | 36 => (BASS_DRUM, 2 * key - 39),
        37 => (STICK, 62),
        38 | 40 => (SNARE, key + 16),
        39 => (CLAP, 60),
        41 | 43 | 45 | 47 | 48 | 50 => (TOM, 2 * key - 44),
        42 | 44 => (CLOSED_HAT, 112 - key),
        46 => (OPEN_HAT, 70),
        49 | 52 | 55 | 57 => (CRASH, key + 16),
        51 | 59 => (RIDE, key + 18),
        53 => (BELL, 72),
        54 | 69 | 70 | 82 => (SHAKER, key),
        56 => (BELL, 50),
        58 | 73 | 74 => (SCRAPE, key - 16),
        // From the high bongo down to the low conga, and then the timbales.
        60..=64 => (HAND_DRUM, 69 - 4 * (key - 60)),
        65 | 66 => (TOM, 66 - 5 * (key - 65)),
        67 | 68 => (BELL, 58 - 5 * (key - 67)),
        71 | 72 => (WHISTLE, 86 - 3 * (key - 71)),
        75..=77 => (WOOD, 93 - 10 * (key - 75)),
        78 | 79 => (WHISTLE, 62 - 9 * (key - 78)),
        80 | 81 | 83 | 84 => (TRIANGLE, key - 6),
        85 => (WOOD, 88),
        86 | 87 => (TOM, 36),
        _ => return None,
    })
}
