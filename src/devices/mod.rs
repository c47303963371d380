//! The PC's chips, and the ports that reach them.
//!
//! No device sees the CPU. Each gives its next deadline and catches up when it is accessed, and what it does never
//! depends on how often it is asked.

mod dma;
pub(crate) mod joystick;
pub(crate) mod key;
mod keyboard;
mod pic;
mod pit;
pub(crate) mod rtc;
pub(crate) mod sound;
pub(crate) mod vga;

use jiff::civil::DateTime;
use jitdos_jit::Memory;

use self::dma::Dma;
use self::joystick::{GAME_PORT, GamePort};
use self::keyboard::Keyboard;
use self::pic::Pic;
use self::pit::Pit;
use self::rtc::Rtc;
use self::sound::{Audio, Card, Sound, SoundFontSource};
use self::vga::Vga;
use crate::clock::{MICROSECOND, Time};
use crate::notices::Notices;

pub(crate) const TIMER_IRQ: u8 = 0;
pub(crate) const KEYBOARD_IRQ: u8 = 1;
pub(crate) const CLOCK_IRQ: u8 = 8;
pub(crate) const MOUSE_IRQ: u8 = 12;

pub(crate) const KEYBOARD_DATA: u16 = 0x60;
const SPEAKER: u16 = 0x61;
const KEYBOARD_STATUS: u16 = 0x64;
const SYSTEM_CONTROL: u16 = 0x92;
const SYSTEM_CONTROL_A20: u8 = 0x02;
/// What a port with nothing behind it reads as.
const FLOATING_BUS: u8 = 0xFF;
/// How long the ISA bus holds the CPU for a read of the OPL's status. Drivers count on it to time their delays.
const OPL_READ_TIME: Time = 3 * MICROSECOND / 2;

pub(crate) struct Devices {
    pub(crate) vga: Vga,
    pub(crate) pic: Pic,
    pub(crate) keyboard: Keyboard,
    pub(crate) game_port: GamePort,
    pub(crate) rtc: Rtc,
    pit: Pit,
    dma: Dma,
    audio: Audio,
    /// Time that the CPU has yet to spend waiting for the last port that it read.
    pub(crate) stall: Time,
}

impl Devices {
    pub(crate) fn new(start: DateTime, at_arrows: bool, sound: bool, soundfont: Option<SoundFontSource>) -> Self {
        Self {
            vga: Vga::new(),
            pic: Pic::new(),
            keyboard: Keyboard::new(at_arrows),
            game_port: GamePort::default(),
            rtc: Rtc::new(start),
            pit: Pit::new(),
            dma: Dma::new(),
            audio: Audio::new(sound, soundfont),
            stall: 0,
        }
    }

    /// When a device next does something unasked.
    #[inline]
    pub(crate) fn deadline(&self) -> Time {
        self.pit.deadline().min(self.keyboard.deadline()).min(self.rtc.deadline()).min(self.audio.deadline())
    }

    /// Does what has fallen due by `now`.
    pub(crate) fn advance(&mut self, now: Time, memory: &mut Memory) {
        self.audio.advance(now, &mut self.dma, &mut self.pic, memory);
        let lines = [
            (TIMER_IRQ, self.pit.advance(now)),
            (KEYBOARD_IRQ, self.keyboard.advance(now)),
            (CLOCK_IRQ, self.rtc.advance(now)),
        ];
        for (irq, _) in lines.into_iter().filter(|&(_, rose)| rose) {
            self.pic.raise(irq);
        }
    }

    /// Reads a port that is not the VGA's.
    #[inline]
    pub(crate) fn input(&mut self, port: u16, now: Time, memory: &Memory) -> u8 {
        match port {
            0x00..=0x0F | 0x80..=0x8F | 0xC0..=0xDF => self.dma.input(port),
            0x20 | 0x21 | 0xA0 | 0xA1 => self.pic.input(port),
            0x40..=0x43 => self.pit.input(port, now),
            KEYBOARD_DATA => self.keyboard.read_data(now),
            SPEAKER => self.audio.speaker.read_port(self.pit.speaker_channel(), now),
            KEYBOARD_STATUS => self.keyboard.read_status(),
            0x70 | 0x71 => self.rtc.input(port, now),
            SYSTEM_CONTROL if memory.a20() => SYSTEM_CONTROL_A20,
            SYSTEM_CONTROL => 0,
            GAME_PORT => {
                self.stall += if self.game_port.is_steady() { 0 } else { joystick::READ_TIME };
                self.game_port.read(now)
            }
            _ => Card::at(port).map_or(FLOATING_BUS, |card| {
                if matches!(card, Card::Opl) {
                    self.stall += OPL_READ_TIME;
                }
                self.audio.input(card, port, now, &mut self.pic)
            }),
        }
    }

    /// Writes a port that is not the VGA's.
    pub(crate) fn output(&mut self, port: u16, value: u8, now: Time, memory: &mut Memory, notices: &mut Notices) {
        match port {
            0x00..=0x0F | 0x80..=0x8F | 0xC0..=0xDF => self.dma.output(port, value),
            0x20 | 0x21 | 0xA0 | 0xA1 => self.pic.output(port, value),
            0x40..=0x43 => {
                if self.audio.drive_speaker(&mut self.pit, now, |pit| pit.output(port, value, now)) {
                    self.pic.raise(TIMER_IRQ);
                }
            }
            KEYBOARD_DATA => self.keyboard.write_data(value, now, memory),
            SPEAKER => self.audio.write_speaker_port(value, &mut self.pit, now),
            KEYBOARD_STATUS => self.keyboard.write_command(value, now, memory),
            0x70 | 0x71 => self.rtc.output(port, value, now),
            GAME_PORT => self.game_port.write(now),
            SYSTEM_CONTROL => memory.set_a20(value & SYSTEM_CONTROL_A20 != 0),
            _ => {
                if let Some(card) = Card::at(port) {
                    self.audio.output(card, port, value, now, &mut self.pic, notices);
                }
            }
        }
    }

    /// Whether reading `port` now changes nothing, and gives the same until the next deadline.
    #[inline]
    pub(crate) fn is_steady(&self, port: u16) -> bool {
        match port {
            KEYBOARD_DATA => !self.keyboard.is_full(),
            0x21 | 0xA1 | KEYBOARD_STATUS => true,
            GAME_PORT => self.game_port.is_steady(),
            _ => false,
        }
    }

    /// Sounds the bell.
    pub(crate) fn beep(&mut self, now: Time) {
        self.audio.beep(now);
    }

    /// The sound up to `now` that has not been taken yet, unless it is all silence.
    ///
    /// If this is the end of the run, it includes the rest of a bell that is still ringing.
    pub(crate) fn take_sound(&mut self, now: Time, is_end: bool) -> Option<Sound> {
        let now = if is_end { now.max(self.audio.speaker.beep_ends) } else { now };
        self.audio.take(&mut self.pit, now)
    }
}
