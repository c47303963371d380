//! The MPU-401's intelligent mode: eight tracks and a conductor, each of which asks the program for its next event
//! and plays it when its time has come.

use crate::clock::{NEVER, SECOND, Time, is_sane};
use crate::devices::sound::midi::{ALL_NOTES_OFF, CONTROL_CHANGE, SYSTEM, data_bytes};

const TRACKS: usize = 8;
/// The conductor is kept as one more track, whose events are commands.
const CONDUCTOR: usize = TRACKS;

// What the card tells the program.
const TRACK_REQUEST: u8 = 0xF0;
const CONDUCTOR_REQUEST: u8 = 0xF9;
const ALL_END: u8 = 0xFC;
const CLOCK_TO_HOST: u8 = 0xFD;

/// The longest wait. In place of a timing byte, anything from here up means that long with no event.
const OVERFLOW: u8 = 0xF0;
const DATA_END: u8 = 0xFC;
const END_OF_EXCLUSIVE: u8 = 0xF7;
/// The relative tempo that changes nothing.
const SAME_TEMPO: u8 = 0x40;

#[derive(Clone, Copy, Default)]
struct Track {
    is_active: bool,
    wants_data: bool,
    /// Ticks until the event.
    counter: u8,
    event: [u8; 3],
    length: usize,
    running_status: u8,
}

jitdos_jit::record! {
    Track { is_active, wants_data, counter, event, length, running_status }
    check |it, _| it.length <= it.event.len()
}

impl Track {
    /// Adds a byte to a MIDI message or a mark, and says whether that is now whole.
    fn add(&mut self, byte: u8) -> bool {
        if self.length == 0 && byte < 0x80 {
            self.push(self.running_status);
        } else if self.length == 0 && byte < SYSTEM {
            self.running_status = byte;
        }
        self.push(byte);
        !self.is_unfinished()
    }

    /// Adds a byte to a command, and says whether that is now whole.
    fn add_to_command(&mut self, byte: u8) -> bool {
        self.push(byte);
        self.length == 2 || byte & 0xF0 != 0xE0
    }

    fn is_unfinished(&self) -> bool {
        self.length <= data_bytes(self.event[0])
    }

    fn push(&mut self, byte: u8) {
        self.event[self.length] = byte;
        self.length += 1;
    }
}

/// What the program has been asked for.
#[derive(Clone, Copy)]
enum Question {
    Timing(usize),
    Event(usize),
}

jitdos_jit::choice! { Question { Timing(it), Event(it) } }

pub(super) struct Sequencer {
    tracks: [Track; TRACKS + 1],
    /// The tracks that will play once the play counters are cleared.
    chosen: u8,
    has_conductor: bool,
    is_playing: bool,
    has_ended: bool,
    question: Option<Question>,
    /// A message that the program sends at once, and the track that it is sent as.
    direct: Track,
    direct_track: usize,
    tempo: u8,
    relative_tempo: u8,
    ticks_a_beat: u8,
    sends_clock: bool,
    ticks_a_clock: u8,
    ticks_since_clock: u8,
    owes_clock: bool,
    next_tick: Time,
}

jitdos_jit::record! {
    Sequencer {
        tracks, chosen, has_conductor, is_playing, has_ended, question, direct, direct_track, tempo, relative_tempo,
        ticks_a_beat, sends_clock, ticks_a_clock, ticks_since_clock, owes_clock, next_tick
    }
    check |it, _| it.is_possible()
}

/// Ends the notes on every channel.
pub(super) fn silence(sent: &mut Vec<u8>) {
    sent.extend((0..16).flat_map(|channel| [CONTROL_CHANGE | channel, ALL_NOTES_OFF, 0]));
}

impl Sequencer {
    pub(super) fn new() -> Self {
        Self {
            tracks: Default::default(),
            chosen: 0,
            has_conductor: false,
            is_playing: false,
            has_ended: false,
            question: None,
            direct: Track::default(),
            direct_track: 0,
            tempo: 100,
            relative_tempo: SAME_TEMPO,
            ticks_a_beat: 120,
            sends_clock: false,
            ticks_a_clock: 60,
            ticks_since_clock: 0,
            owes_clock: false,
            next_tick: 0,
        }
    }

    fn is_possible(&self) -> bool {
        let can_answer = match self.question {
            Some(Question::Timing(number)) => number <= CONDUCTOR,
            Some(Question::Event(CONDUCTOR)) => self.tracks[CONDUCTOR].length < 2,
            Some(Question::Event(number)) => self.tracks.get(number).is_some_and(Track::is_unfinished),
            None => true,
        };
        can_answer
            && self.direct_track < TRACKS
            && self.ticks_a_beat > 0
            && is_sane(self.next_tick)
            && self.ticks_a_clock > 0
            && self.ticks_since_clock < u8::MAX
    }

    /// Whether the message that is sent at once has room for a byte.
    pub(super) fn can_send(&self) -> bool {
        self.direct.is_unfinished()
    }

    pub(super) fn deadline(&self) -> Time {
        if (self.is_playing || self.sends_clock) && self.question.is_none() { self.next_tick } else { NEVER }
    }

    pub(super) fn tempo(&self) -> u8 {
        self.tempo
    }

    pub(super) fn play_counter(&self, track: u8) -> u8 {
        self.tracks[usize::from(track)].counter
    }

    fn period(&self) -> Time {
        let beats = (Time::from(self.tempo) * Time::from(self.relative_tempo) / Time::from(SAME_TEMPO)).clamp(8, 250);
        60 * SECOND / (beats * Time::from(self.ticks_a_beat))
    }

    /// The commands that have no argument. Those that filter or record what comes in have nothing to act on.
    pub(super) fn command(&mut self, command: u8, now: Time, sent: &mut Vec<u8>) {
        if !self.is_playing && !self.sends_clock {
            self.next_tick = now + self.period();
        }
        match command {
            0x00..=0x2F if command & 0x0C == 0x04 => {
                self.is_playing = false;
                self.question = None;
                silence(sent);
            }
            0x00..=0x2F if command & 0x0C == 0x08 => self.is_playing = true,
            0x8E | 0x8F => self.has_conductor = command == 0x8F,
            0x94 | 0x95 => self.sends_clock = command == 0x95,
            0xB1 => self.relative_tempo = SAME_TEMPO,
            0xB8 => self.clear_play_counters(),
            0xB9 => silence(sent),
            0xC2..=0xC8 => self.ticks_a_beat = 24 * (command - 0xC0),
            _ => {}
        }
    }

    /// The commands that have an argument.
    pub(super) fn set(&mut self, command: u8, value: u8) {
        match command {
            0xE0 => self.tempo = value,
            0xE1 => self.relative_tempo = value,
            0xE7 => self.ticks_a_clock = (value / 4).max(1),
            0xEC => self.chosen = value,
            _ => {}
        }
    }

    fn clear_play_counters(&mut self) {
        let active = u16::from(self.chosen) | u16::from(self.has_conductor) << CONDUCTOR;
        for (number, track) in self.tracks.iter_mut().enumerate() {
            let is_active = active >> number & 1 != 0;
            *track = Track { is_active, wants_data: is_active, ..Track::default() };
        }
        self.question = None;
        self.has_ended = false;
    }

    /// Begins a message that does not wait, and that shares a track's running status.
    pub(super) fn start_sending(&mut self, track: u8) {
        self.direct = Track { running_status: self.tracks[usize::from(track)].running_status, ..Track::default() };
        self.direct_track = track.into();
    }

    /// Takes a byte of that message, and says whether it was the last.
    pub(super) fn send_directly(&mut self, byte: u8, sent: &mut Vec<u8>) -> bool {
        if self.direct.event[0] == SYSTEM || self.direct.length == 0 && byte == SYSTEM {
            self.direct.event[0] = SYSTEM;
            sent.push(byte);
            return byte == END_OF_EXCLUSIVE;
        }
        let is_whole = self.direct.add(byte);
        if is_whole {
            sent.extend(&self.direct.event[..self.direct.length]);
            self.tracks[self.direct_track].running_status = self.direct.running_status;
        }
        is_whole
    }

    /// Takes a byte of the answer to a request, unless there is none open.
    pub(super) fn answer(&mut self, byte: u8, sent: &mut Vec<u8>) -> bool {
        match self.question.take() {
            None => return false,
            Some(Question::Timing(number)) => {
                let track = &mut self.tracks[number];
                track.counter = byte.min(OVERFLOW);
                track.length = 0;
                track.wants_data = false;
                self.question = (byte < OVERFLOW).then_some(Question::Event(number));
            }
            Some(question @ Question::Event(number)) => {
                let track = &mut self.tracks[number];
                let is_whole = if number == CONDUCTOR { track.add_to_command(byte) } else { track.add(byte) };
                if !is_whole {
                    self.question = Some(question);
                } else if track.counter == 0 {
                    self.play(number, sent);
                }
            }
        }
        true
    }

    pub(super) fn tick(&mut self, sent: &mut Vec<u8>) {
        for number in 0..self.tracks.len() {
            let track = &mut self.tracks[number];
            if self.is_playing && track.is_active && !track.wants_data {
                track.counter = track.counter.saturating_sub(1);
                if track.counter == 0 {
                    self.play(number, sent);
                }
            }
        }
        if self.sends_clock {
            self.ticks_since_clock = (self.ticks_since_clock + 1) % self.ticks_a_clock;
            self.owes_clock = self.ticks_since_clock == 0;
        }
        self.next_tick += self.period();
    }

    fn play(&mut self, number: usize, sent: &mut Vec<u8>) {
        let track = &mut self.tracks[number];
        track.wants_data = true;
        let event = track.event;
        let length = std::mem::take(&mut track.length);
        match event[..length] {
            [DATA_END] => {
                track.is_active = false;
                self.has_ended = self.tracks.iter().all(|track| !track.is_active);
            }
            [command] if number == CONDUCTOR => self.command(command, self.next_tick, sent),
            [command, value] if number == CONDUCTOR => self.set(command, value),
            [0x80..SYSTEM, ..] => sent.extend(&event[..length]),
            _ => {}
        }
    }

    /// What the card has to say next, now that the program has read all that came before.
    pub(super) fn next_message(&mut self, now: Time) -> Option<u8> {
        // Ticks that were missed while the program kept the card waiting are not made up.
        self.next_tick = self.next_tick.max(now);
        if self.question.is_some() {
            return None;
        }
        let hungry = self.tracks.iter().position(|track| self.is_playing && track.is_active && track.wants_data);
        if let Some(number) = hungry {
            self.question = Some(Question::Timing(number));
            Some(if number == CONDUCTOR { CONDUCTOR_REQUEST } else { TRACK_REQUEST + number as u8 })
        } else if std::mem::take(&mut self.has_ended) {
            Some(ALL_END)
        } else {
            std::mem::take(&mut self.owes_clock).then_some(CLOCK_TO_HOST)
        }
    }
}
