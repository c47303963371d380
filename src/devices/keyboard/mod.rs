//! The keyboard and the 8042 controller, at ports 60h and 64h, behind which is also the PS/2 mouse.
//!
//! Bytes reach port 60h one at a time, each only after the one before has been read, so none is lost. The port keeps
//! its last byte for ever, which is all that many small programs look at. Answers to commands come at once and ahead
//! of keys, since drivers wait for them in loops that are over in no time on a fast CPU.
//!
//! The arrows send an AT's codes, with their prefix, except to a program that polls port 60h. That would take the
//! prefix for a key, so it gets the keypad's codes. A booted system always gets an AT's.

mod commands;
mod scan_codes;

use std::collections::VecDeque;

use self::scan_codes::to_set_2;
use super::key::{EXTENDED_PREFIX, Key, RELEASED};
use super::ps2_mouse::Ps2Mouse;
use crate::clock::{MICROSECOND, MILLISECOND, NEVER, SECOND, Time, is_sane};

/// From one byte being read to the next arriving. Chained handlers read port 60h twice and expect the same byte.
const BYTE_TIME: Time = MILLISECOND;
/// From a byte arriving to IRQ 1, so that a program that polls port 64h sees it before the BIOS takes it.
const IRQ_DELAY: Time = 200 * MICROSECOND;
/// How long the briefest tap stays on port 60h for a program that reads the port itself, perhaps once a frame.
const SHORTEST_TAP: Time = 30 * MILLISECOND;
/// With this many bytes waiting, somebody is typing, and taps are not drawn out.
const BACKLOG: usize = 8;
/// Bytes that a program leaves unread beyond this many are dropped.
const MAX_QUEUED: usize = 0x1_0000;

/// A program that has read port 60h this often with nothing new there, and not in an interrupt's handler since, polls.
const POLLS: u8 = 2;

const STATUS_OUTPUT_FULL: u8 = 0x01;
const STATUS_AFTER_COMMAND: u8 = 0x08;
const STATUS_UNLOCKED: u8 = 0x10;
const STATUS_FROM_MOUSE: u8 = 0x20;
const MODE_IRQ: u8 = 0x01;
const MODE_MOUSE_IRQ: u8 = 0x02;
/// The self-test has passed. The status shows this bit too.
const MODE_SYSTEM: u8 = 0x04;
const MODE_DISABLED: u8 = 0x10;
const MODE_MOUSE_DISABLED: u8 = 0x20;
const MODE_TRANSLATE: u8 = 0x40;
const MODE_AT_START: u8 = 0x45;
const MAX_ANSWERS: usize = 16;
/// Half a second, then 30 a second.
const TYPEMATIC_AT_START: u8 = 0x20;

/// What the next write to port 60h is.
#[derive(Clone, Copy, Default)]
enum Expected {
    #[default]
    Command,
    /// A byte of the controller's RAM, of which the first is its mode.
    Ram(u8),
    OutputPort,
    /// A byte to hand back as if it came from there.
    Echo(Source),
    Typematic,
    Lights,
    ScanCodeSet,
    ForMouse,
}

jitdos_jit::choice! {
    Expected { Command, Ram(it), OutputPort, Echo(it), Typematic, Lights, ScanCodeSet, ForMouse }
    check |it, _| !matches!(it, Self::Ram(32..))
}

/// Where a byte at port 60h has come from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Key,
    /// The keyboard, in answer to a command.
    Answer,
    Mouse,
    Controller,
}

jitdos_jit::choice! { Source { Key, Answer, Mouse, Controller } }

pub(crate) struct Keyboard {
    /// Whether the arrows have their prefix for every program, and whether those that are held have it.
    pub(crate) at_arrows: bool,
    prefixes_arrows: bool,
    idle_reads: u8,
    held: Vec<Key>,
    /// The key that repeats, and when it next does.
    repeat: Option<(Key, Time)>,
    typematic: u8,
    is_scanning: bool,
    scan_code_set: u8,
    /// The keys' bytes, and the bytes that go ahead of them.
    queue: VecDeque<u8>,
    urgent: VecDeque<(u8, Source)>,
    pub(crate) mouse: Ps2Mouse,
    data: u8,
    source: Source,
    /// The last byte that was not the mouse's.
    key_data: u8,
    is_full: bool,
    arrived_at: Time,
    /// The next byte arrives no sooner than this.
    free_at: Time,
    irq_at: Time,
    mouse_irq_at: Time,
    is_read_by_program: bool,
    /// Whether the keys are text to be typed, so that a tap need not last.
    pub(crate) is_hurried: bool,
    mode: u8,
    ram: [u8; 32],
    is_after_command: bool,
    /// What the controller waits for, and what the keyboard does. A command for the one may come in between the two
    /// bytes of the other's, as OS/2 1.1's do.
    expected: Expected,
    parameter: Expected,
}

jitdos_jit::record! {
    Keyboard {
        at_arrows, held, repeat, typematic, is_scanning, scan_code_set, queue, urgent, mouse, data, source, key_data,
        is_full, arrived_at, free_at, irq_at, mouse_irq_at, is_read_by_program, is_hurried, mode, ram,
        is_after_command, expected, prefixes_arrows = false, idle_reads = 0, parameter = Expected::Command
    }
    check |it, _| it.held.len() <= 256
        && matches!(it.scan_code_set, 1 | 2)
        && it.repeat.is_none_or(|(_, at)| is_sane(at))
        && is_sane(it.arrived_at)
}

impl Keyboard {
    pub(super) fn new(at_arrows: bool) -> Self {
        Self {
            at_arrows,
            prefixes_arrows: false,
            idle_reads: 0,
            held: Vec::new(),
            repeat: None,
            typematic: TYPEMATIC_AT_START,
            is_scanning: true,
            scan_code_set: 2,
            queue: VecDeque::new(),
            urgent: VecDeque::new(),
            mouse: Ps2Mouse::new(),
            data: 0,
            source: Source::Key,
            key_data: 0,
            is_full: false,
            arrived_at: 0,
            free_at: 0,
            irq_at: NEVER,
            mouse_irq_at: NEVER,
            is_read_by_program: false,
            is_hurried: false,
            mode: MODE_AT_START,
            ram: [0; 32],
            is_after_command: true,
            expected: Expected::Command,
            parameter: Expected::Command,
        }
    }

    /// A key that is already down stays so: the keyboard does its own repeating.
    pub(crate) fn press(&mut self, key: Key, now: Time) {
        if key == Key::PAUSE {
            self.repeat = None;
            self.send(Key::pause_codes(self.held.iter().any(|held| held.code == 0x1D)), now);
        } else if !self.held.contains(&key) {
            if !self.held.iter().any(|held| held.is_arrow()) {
                self.prefixes_arrows = self.idle_reads < POLLS;
            }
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

    /// Takes the keyboard's byte at port 60h, as the BIOS does.
    pub(crate) fn take_data(&mut self, now: Time) -> u8 {
        if self.source != Source::Mouse {
            self.empty(now);
        }
        self.key_data
    }

    /// Takes the byte at port 60h if it is the mouse's.
    pub(crate) fn take_mouse_data(&mut self, now: Time) -> Option<u8> {
        (self.is_full && self.source == Source::Mouse).then(|| self.empty(now))
    }

    /// Sends the mouse a command as the BIOS does, and gives its answer to the last byte.
    pub(crate) fn command_mouse(&mut self, bytes: &[u8], now: Time) -> Vec<u8> {
        self.urgent.retain(|&(_, source)| source != Source::Mouse);
        self.take_mouse_data(now);
        bytes.iter().fold(Vec::new(), |_, &byte| self.mouse.command(byte, now))
    }

    pub(crate) fn enable_mouse_interrupt(&mut self, now: Time) {
        self.set_mode(self.mode & !MODE_MOUSE_DISABLED | MODE_MOUSE_IRQ, now);
    }

    pub(super) fn reset(&mut self) {
        *self = Self::new(self.at_arrows);
    }

    pub(super) fn is_full(&self) -> bool {
        self.is_full
    }

    pub(super) fn deadline(&self) -> Time {
        let interrupts = self.irq_at.min(self.mouse_irq_at);
        self.next_arrival().min(self.next_packet()).min(interrupts).min(self.repeat.map_or(NEVER, |(_, at)| at))
    }

    /// Whether IRQ 1 and IRQ 12 have come by `now`.
    pub(super) fn advance(&mut self, now: Time) -> [bool; 2] {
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
            self.fill(byte, Source::Key, now);
        } else if self.next_packet() <= now {
            let packet = self.mouse.take_packet(now).to_vec();
            self.send_at_once(&packet, Source::Mouse, now);
        }
        [&mut self.irq_at, &mut self.mouse_irq_at].map(|at| *at <= now && std::mem::replace(at, NEVER) != NEVER)
    }

    #[inline]
    pub(super) fn read_data(&mut self, now: Time, is_in_handler: bool) -> u8 {
        if is_in_handler {
            self.idle_reads = 0;
        }
        self.is_read_by_program = true;
        self.empty(now)
    }

    /// Reads port 60h when its byte has been taken before.
    #[inline]
    pub(crate) fn read_again(&mut self) -> u8 {
        self.is_read_by_program = true;
        self.idle_reads = POLLS.min(self.idle_reads.saturating_add(1));
        self.data
    }

    pub(super) fn read_status(&self) -> u8 {
        let bits = [
            (STATUS_OUTPUT_FULL, self.is_full),
            (STATUS_AFTER_COMMAND, self.is_after_command),
            (STATUS_FROM_MOUSE, self.is_full && self.source == Source::Mouse),
        ];
        bits.into_iter()
            .fold(STATUS_UNLOCKED | self.mode & MODE_SYSTEM, |all, (bit, is_set)| all | (bit * u8::from(is_set)))
    }

    fn set_mode(&mut self, mode: u8, now: Time) {
        let changed = std::mem::replace(&mut self.mode, mode) ^ mode;
        self.free_at = self.free_at.max(now);
        if self.is_full && changed & if self.source == Source::Mouse { MODE_MOUSE_IRQ } else { MODE_IRQ } != 0 {
            self.schedule_interrupt(now);
        }
    }

    /// The controller's own answer takes the place of a byte that has not been read, which then comes again.
    fn answer(&mut self, byte: u8, now: Time) {
        if self.is_full && self.source != Source::Controller {
            self.urgent.push_front((self.data, self.source));
            self.irq_at = NEVER;
            self.mouse_irq_at = NEVER;
        }
        self.fill(byte, Source::Controller, now);
    }

    fn send_at_once(&mut self, bytes: &[u8], source: Source, now: Time) {
        if self.urgent.len() < MAX_ANSWERS {
            self.urgent.extend(bytes.iter().map(|&byte| (byte, source)));
        }
        self.refill(now);
    }

    fn refill(&mut self, now: Time) {
        if !self.is_full
            && let Some((byte, source)) = self.urgent.pop_front()
        {
            self.fill(byte, source, now);
        }
    }

    fn fill(&mut self, byte: u8, source: Source, now: Time) {
        self.data = byte;
        self.source = source;
        self.is_full = true;
        self.arrived_at = now;
        if source != Source::Mouse {
            self.key_data = byte;
        }
        self.schedule_interrupt(now);
    }

    fn schedule_interrupt(&mut self, now: Time) {
        let at = |enable| if self.mode & enable != 0 { now + IRQ_DELAY } else { NEVER };
        match self.source {
            Source::Key | Source::Answer => self.irq_at = at(MODE_IRQ),
            Source::Mouse => self.mouse_irq_at = at(MODE_MOUSE_IRQ),
            Source::Controller => {}
        }
    }

    /// Gives the byte at port 60h, and makes way for the next.
    fn empty(&mut self, now: Time) -> u8 {
        let byte = self.data;
        if std::mem::take(&mut self.is_full) {
            match self.source {
                Source::Key => self.free_at = now + BYTE_TIME,
                Source::Answer => self.irq_at = NEVER,
                Source::Mouse => self.mouse_irq_at = NEVER,
                Source::Controller => {}
            }
            self.free_at = self.free_at.max(now);
            self.refill(now);
        }
        byte
    }

    fn send_key(&mut self, key: Key, released: u8, now: Time) {
        let has_prefix = key.is_extended && (self.at_arrows || self.prefixes_arrows || !key.is_arrow());
        let bytes = &[EXTENDED_PREFIX, key.code | released][usize::from(!has_prefix)..];
        if !self.is_scanning {
            return;
        }
        if self.scan_code_set == 2 && self.mode & MODE_TRANSLATE == 0 {
            self.send(&bytes.iter().copied().flat_map(to_set_2).collect::<Vec<_>>(), now);
        } else {
            self.send(bytes, now);
        }
    }

    fn send(&mut self, bytes: &[u8], now: Time) {
        if self.queue.is_empty() {
            self.free_at = self.free_at.max(now);
        }
        if self.queue.len() < MAX_QUEUED {
            self.queue.extend(bytes);
        }
    }

    fn next_packet(&self) -> Time {
        if self.is_full || self.mode & MODE_MOUSE_DISABLED != 0 {
            NEVER
        } else {
            self.mouse.deadline().max(self.free_at)
        }
    }

    fn next_arrival(&self) -> Time {
        if self.queue.is_empty() || self.is_full || self.mode & MODE_DISABLED != 0 {
            return NEVER;
        }
        let next_code = self.queue.iter().find(|&&byte| byte != EXTENDED_PREFIX);
        let is_down = self.is_read_by_program && self.source == Source::Key && self.data & RELEASED == 0;
        let is_typing = self.is_hurried || self.queue.len() >= BACKLOG;
        let ends_tap = is_down && !is_typing && next_code == Some(&(self.data | RELEASED));
        if ends_tap { self.free_at.max(self.arrived_at + SHORTEST_TAP) } else { self.free_at }
    }
}
