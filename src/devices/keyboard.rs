//! The keyboard and its 8042 controller, at ports 60h and 64h.
//!
//! Bytes reach port 60h one at a time, each only after the one before has been read, so none is lost. The port keeps
//! its last byte for ever, which is all that many small programs look at.

use std::collections::VecDeque;

use jitdos_jit::Memory;

use super::key::{EXTENDED_PREFIX, Key, RELEASED};
use crate::clock::{MICROSECOND, MILLISECOND, NEVER, SECOND, Time};

/// From one byte being read to the next arriving. Chained handlers read port 60h twice and expect the same byte.
const BYTE_TIME: Time = MILLISECOND;
/// From a byte arriving to IRQ 1, so that a program that polls port 64h sees it before the BIOS takes it.
const IRQ_DELAY: Time = 200 * MICROSECOND;
/// How long the briefest tap stays on port 60h for a program that reads the port itself, perhaps once a frame.
const SHORTEST_TAP: Time = 30 * MILLISECOND;
/// Bytes that a program leaves unread beyond this many are dropped.
const MAX_QUEUED: usize = 0x1_0000;

const STATUS_OUTPUT_FULL: u8 = 0x01;
/// Self-test passed, last write was a command, keyboard not locked.
const STATUS_AT_REST: u8 = 0x1C;
const MODE_IRQ: u8 = 0x01;
const MODE_DISABLED: u8 = 0x10;
const MODE_AT_START: u8 = 0x45;
const OUTPUT_PORT_RUNNING: u8 = 0x01;
const OUTPUT_PORT_A20: u8 = 0x02;
const ACKNOWLEDGE: u8 = 0xFA;
/// Half a second, then 30 a second.
const TYPEMATIC_AT_START: u8 = 0x20;

/// What the next write to port 60h is.
#[derive(Clone, Copy, Default)]
enum Expected {
    #[default]
    Command,
    Mode,
    OutputPort,
    Echo,
    Typematic,
    /// The state of the lights, or a scan code set.
    Setting,
    /// A byte for the PS/2 mouse port, which is empty.
    Auxiliary,
}

pub(crate) struct Keyboard {
    at_arrows: bool,
    held: Vec<Key>,
    /// The key that repeats, and when it next does.
    repeat: Option<(Key, Time)>,
    typematic: u8,
    queue: VecDeque<u8>,
    data: u8,
    is_full: bool,
    arrived_at: Time,
    /// The next byte arrives no sooner than this.
    free_at: Time,
    irq_at: Time,
    is_read_by_program: bool,
    mode: u8,
    expected: Expected,
}

impl Keyboard {
    /// Without `at_arrows`, the arrow keys send the codes of the keypad's.
    pub(super) fn new(at_arrows: bool) -> Self {
        Self {
            at_arrows,
            held: Vec::new(),
            repeat: None,
            typematic: TYPEMATIC_AT_START,
            queue: VecDeque::new(),
            data: 0,
            is_full: false,
            arrived_at: 0,
            free_at: 0,
            irq_at: NEVER,
            is_read_by_program: false,
            mode: MODE_AT_START,
            expected: Expected::Command,
        }
    }

    /// A key that is already down stays so: the keyboard does its own repeating.
    pub(crate) fn press(&mut self, key: Key, now: Time) {
        if key == Key::PAUSE {
            self.repeat = None;
            self.send(Key::pause_codes(self.held.iter().any(|held| held.code == 0x1D)), now);
        } else if !self.held.contains(&key) {
            self.held.push(key);
            let delay = Time::from((self.typematic >> 5 & 3) + 1) * SECOND / 4;
            self.repeat = Some((key, now + delay));
            self.send_key(key, 0, now);
        }
    }

    pub(crate) fn release(&mut self, key: Key, now: Time) {
        if self.held.contains(&key) {
            self.held.retain(|&held| held != key);
            self.repeat.take_if(|(repeating, _)| *repeating == key);
            self.send_key(key, RELEASED, now);
        }
    }

    pub(crate) fn release_all(&mut self, now: Time) {
        while let Some(&key) = self.held.last() {
            self.release(key, now);
        }
    }

    /// Whether a byte is on its way to the keyboard's interrupt handler.
    pub(crate) fn is_busy(&self) -> bool {
        self.deadline() != NEVER
    }

    /// Whether every byte has been read, long enough ago for its handler to have finished.
    pub(crate) fn is_drained(&self, now: Time) -> bool {
        self.queue.is_empty() && !self.is_full && self.free_at <= now
    }

    /// Sets the delay (bits 5-6) and the rate (bits 0-4) of repeating.
    pub(crate) fn set_typematic(&mut self, value: u8) {
        self.typematic = value;
    }

    /// Takes the byte at port 60h, as the BIOS does.
    pub(crate) fn take_data(&mut self, now: Time) -> u8 {
        if std::mem::take(&mut self.is_full) {
            self.free_at = now + BYTE_TIME;
        }
        self.data
    }

    pub(super) fn is_full(&self) -> bool {
        self.is_full
    }

    pub(super) fn deadline(&self) -> Time {
        self.next_arrival().min(self.irq_at).min(self.repeat.map_or(NEVER, |(_, at)| at))
    }

    /// Whether IRQ 1 has come by `now`.
    pub(super) fn advance(&mut self, now: Time) -> bool {
        if let Some((key, at)) = self.repeat.filter(|&(_, at)| at <= now) {
            let steps = Time::from(8 + (self.typematic & 7)) << (self.typematic >> 3 & 3);
            self.repeat = Some((key, at + steps * SECOND / 240));
            if self.queue.is_empty() {
                self.send_key(key, 0, now);
            }
        }
        if self.next_arrival() <= now
            && let Some(byte) = self.queue.pop_front()
        {
            (self.data, self.is_full, self.arrived_at) = (byte, true, now);
            self.irq_at = if self.mode & MODE_IRQ != 0 { now + IRQ_DELAY } else { NEVER };
        }
        let is_due = self.irq_at <= now;
        if is_due {
            self.irq_at = NEVER;
        }
        is_due
    }

    #[inline]
    pub(super) fn read_data(&mut self, now: Time) -> u8 {
        self.is_read_by_program = true;
        self.take_data(now)
    }

    /// Reads port 60h when its byte has been taken before.
    #[inline]
    pub(crate) fn read_again(&mut self) -> u8 {
        self.is_read_by_program = true;
        self.data
    }

    pub(super) fn read_status(&self) -> u8 {
        STATUS_AT_REST | if self.is_full { STATUS_OUTPUT_FULL } else { 0 }
    }

    pub(super) fn write_data(&mut self, value: u8, now: Time, memory: &mut Memory) {
        match std::mem::take(&mut self.expected) {
            Expected::Command => self.keyboard_command(value, now),
            Expected::Mode => self.set_mode(value, now),
            Expected::OutputPort => memory.set_a20(value & OUTPUT_PORT_A20 != 0),
            Expected::Echo => self.send(&[value], now),
            Expected::Typematic => {
                self.typematic = value;
                self.send(&[ACKNOWLEDGE], now);
            }
            Expected::Setting => self.send(&[ACKNOWLEDGE], now),
            Expected::Auxiliary => {}
        }
    }

    pub(super) fn write_command(&mut self, command: u8, now: Time, memory: &mut Memory) {
        match command {
            0x20 => self.answer(self.mode),
            0x60 => self.expected = Expected::Mode,
            0xAA => self.answer(0x55), // self-test
            0xAB => self.answer(0x00), // interface test
            0xAD => self.set_mode(self.mode | MODE_DISABLED, now),
            0xAE => self.set_mode(self.mode & !MODE_DISABLED, now),
            0xD0 => self.answer(OUTPUT_PORT_RUNNING | if memory.a20() { OUTPUT_PORT_A20 } else { 0 }),
            0xD1 => self.expected = Expected::OutputPort,
            0xD2 => self.expected = Expected::Echo,
            0xD3 | 0xD4 => self.expected = Expected::Auxiliary,
            0xDD | 0xDF => memory.set_a20(command & OUTPUT_PORT_A20 != 0),
            _ => {}
        }
    }

    fn keyboard_command(&mut self, command: u8, now: Time) {
        let reply: &[u8] = match command {
            0xEE => &[0xEE],                    // echo
            0xF2 => &[ACKNOWLEDGE, 0xAB, 0x41], // identify
            0xFF => &[ACKNOWLEDGE, 0xAA],       // reset
            0xED.. => &[ACKNOWLEDGE],
            // As in DOSBox, a stray byte is not answered with "resend".
            _ => return,
        };
        match command {
            0xED | 0xF0 => self.expected = Expected::Setting,
            0xF3 => self.expected = Expected::Typematic,
            0xF5 | 0xF6 | 0xFF => self.typematic = TYPEMATIC_AT_START,
            _ => {}
        }
        self.send(reply, now);
    }

    fn set_mode(&mut self, mode: u8, now: Time) {
        self.mode = mode;
        self.free_at = self.free_at.max(now);
    }

    /// The controller's own answers come at once.
    fn answer(&mut self, byte: u8) {
        (self.data, self.is_full) = (byte, true);
    }

    fn send_key(&mut self, key: Key, released: u8, now: Time) {
        let has_prefix = key.is_extended && (self.at_arrows || !key.is_arrow());
        self.send(&[EXTENDED_PREFIX, key.code | released][usize::from(!has_prefix)..], now);
    }

    fn send(&mut self, bytes: &[u8], now: Time) {
        if self.queue.is_empty() {
            self.free_at = self.free_at.max(now);
        }
        if self.queue.len() < MAX_QUEUED {
            self.queue.extend(bytes);
        }
    }

    fn next_arrival(&self) -> Time {
        if self.queue.is_empty() || self.is_full || self.mode & MODE_DISABLED != 0 {
            return NEVER;
        }
        let next_code = self.queue.iter().find(|&&byte| byte != EXTENDED_PREFIX);
        let ends_tap =
            self.is_read_by_program && self.data & RELEASED == 0 && next_code == Some(&(self.data | RELEASED));
        if ends_tap { self.free_at.max(self.arrived_at + SHORTEST_TAP) } else { self.free_at }
    }
}
