//! The MPU-401 at 330h: its ports, its commands and its two modes.
//!
//! In intelligent mode it holds IRQ 9 high while it has something to be read. Data that nothing has asked for goes
//! out as MIDI in either mode, so a tiny program need not set the card up.

mod sequencer;

use std::collections::VecDeque;

use self::sequencer::{Sequencer, silence};

use crate::clock::{NEVER, Time, is_deadline};
use crate::devices::pic::Pic;

const IRQ: u8 = 9;
const STATUS_READY: u8 = 0x3F;
const STATUS_NOTHING_TO_READ: u8 = 0x80;
const ACKNOWLEDGE: u8 = 0xFE;
const ENTER_UART_MODE: u8 = 0x3F;
const RESET: u8 = 0xFF;
const VERSION: u8 = 0x15;
const REVISION: u8 = 0x01;
const MAX_UNREAD: usize = 32;

pub(super) struct Mpu {
    is_uart: bool,
    unread: VecDeque<u8>,
    /// The command that the next data byte belongs to.
    awaits_argument: Option<u8>,
    /// Whether the next data bytes are a message to be sent at once, whatever the sequencer has asked for.
    is_sending: bool,
    sequencer: Sequencer,
    /// The bytes that have left by the MIDI socket, for the synthesiser to take.
    pub(super) sent: Vec<u8>,
}

jitdos_jit::record! {
    Mpu { is_uart, unread, awaits_argument, is_sending, sequencer, sent }
    check |it, now| is_deadline(it.deadline(), now) && (!it.is_sending || it.sequencer.can_send())
}

impl Mpu {
    pub(super) fn new() -> Self {
        Self {
            is_uart: false,
            unread: VecDeque::new(),
            awaits_argument: None,
            is_sending: false,
            sequencer: Sequencer::new(),
            sent: Vec::new(),
        }
    }

    /// Whether this write is the one that a Sound Blaster 16 answers with an interrupt on its own line.
    pub(super) fn enters_uart_mode(&self, port: u16, value: u8) -> bool {
        port & 1 != 0 && value == ENTER_UART_MODE && !self.is_uart
    }

    pub(super) fn has_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    /// The sequencer stands still while the program has not read or answered it.
    pub(super) fn deadline(&self) -> Time {
        if self.is_uart || self.has_unread() { NEVER } else { self.sequencer.deadline() }
    }

    pub(super) fn input(&mut self, port: u16, now: Time, pic: &mut Pic) -> u8 {
        if port & 1 != 0 {
            return STATUS_READY | if self.has_unread() { 0 } else { STATUS_NOTHING_TO_READ };
        }
        let Some(byte) = self.unread.pop_front() else { return ACKNOWLEDGE };
        pic.lower(IRQ);
        self.go_on(now, pic);
        byte
    }

    pub(super) fn output(&mut self, port: u16, value: u8, now: Time, pic: &mut Pic) {
        if port & 1 != 0 {
            self.command(value, now);
            return self.signal(pic);
        }
        if let Some(command) = self.awaits_argument.take() {
            self.sequencer.set(command, value);
        } else if self.is_sending {
            self.is_sending = !self.sequencer.send_directly(value, &mut self.sent);
        } else if self.is_uart || !self.sequencer.answer(value, &mut self.sent) {
            self.sent.push(value);
        }
        if !self.has_unread() {
            self.go_on(now, pic);
        }
    }

    /// Counts the sequencer's tick that is due at the deadline.
    pub(super) fn tick(&mut self, pic: &mut Pic) {
        let due = self.deadline();
        self.sequencer.tick(&mut self.sent);
        self.go_on(due, pic);
    }

    fn go_on(&mut self, now: Time, pic: &mut Pic) {
        if !self.is_uart && !self.has_unread() {
            self.unread.extend(self.sequencer.next_message(now));
        }
        self.signal(pic);
    }

    fn signal(&self, pic: &mut Pic) {
        if self.has_unread() && !self.is_uart {
            pic.raise(IRQ);
        }
    }

    fn command(&mut self, command: u8, now: Time) {
        if command == RESET {
            *self = Self::new();
        }
        self.reply(ACKNOWLEDGE);
        if self.is_uart {
            return;
        }
        self.awaits_argument = None;
        self.is_sending = false;
        match command {
            ENTER_UART_MODE => self.is_uart = true,
            0xA0..=0xA7 => self.reply(self.sequencer.play_counter(command % 8)),
            0xAB => self.reply(0), // the record counter, and nothing is ever recorded
            0xAC => self.reply(VERSION),
            0xAD => self.reply(REVISION),
            0xAF => self.reply(self.sequencer.tempo()),
            0xD0..=0xD7 | 0xDF => {
                self.sequencer.start_sending(command % 8);
                self.is_sending = true;
            }
            0xE0..=0xEF => self.awaits_argument = Some(command),
            RESET => silence(&mut self.sent),
            _ => self.sequencer.command(command, now, &mut self.sent),
        }
    }

    fn reply(&mut self, byte: u8) {
        if self.unread.len() < MAX_UNREAD {
            self.unread.push_back(byte);
        }
    }
}
