//! The 16550A serial port COM1, at ports 3F8h-3FFh, on IRQ 4.
//!
//! What the guest sends is gone at once. The far end sends at the baud rate, never overruns the FIFO, and waits until
//! the guest listens, so that input which is piped in survives a driver's probing and resetting of the chip.

use std::collections::VecDeque;

use crate::clock::{NEVER, SECOND, Time, is_deadline};

pub(crate) const ABSENT: &str = "the program uses a serial port that is not there; --serial connects COM1";
pub(crate) const COM1: u16 = 0x3F8;
pub(crate) const DATA: u16 = 0;
const INTERRUPT_ENABLE: u16 = 1;
const INTERRUPT_ID: u16 = 2;
pub(crate) const LINE_CONTROL: u16 = 3;
const MODEM_CONTROL: u16 = 4;
pub(crate) const LINE_STATUS: u16 = 5;
pub(crate) const MODEM_STATUS: u16 = 6;

const ENABLE_RECEIVED: u8 = 0x01;
const ENABLE_SENT: u8 = 0x02;
const ENABLE_LINE: u8 = 0x04;
const ENABLE_MODEM: u8 = 0x08;
const ID_MODEM: u8 = 0x00;
const ID_NONE: u8 = 0x01;
const ID_SENT: u8 = 0x02;
const ID_RECEIVED: u8 = 0x04;
const ID_LINE: u8 = 0x06;
const ID_TIME_OUT: u8 = 0x0C;
const ID_FIFOS_ON: u8 = 0xC0;
const FIFO_ON: u8 = 0x01;
const FIFO_CLEAR_RECEIVED: u8 = 0x02;
pub(crate) const LINE_DIVISOR_LATCH: u8 = 0x80;
/// On a PC this output lets the interrupt through.
const MODEM_OUT_2: u8 = 0x08;
const MODEM_LOOP: u8 = 0x10;
pub(crate) const STATUS_DATA_READY: u8 = 0x01;
const STATUS_OVERRUN: u8 = 0x02;
const STATUS_ALL_SENT: u8 = 0x60;
/// Carrier detect, data set ready and clear to send.
const FAR_END_READY: u8 = 0xB0;
const RINGING: u8 = 0x40;

const FIFO_SIZE: usize = 16;
const TRIGGER_LEVELS: [usize; 4] = [1, 4, 8, 14];
/// A guest that has read the line status nearly this much more often than it has sent is waiting to receive.
const POLLS_OF_A_LISTENER: u8 = 4;
/// How much is kept of what nobody takes, in each direction.
const BACKLOG: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Uart {
    /// What the far end has yet to send, and what it has yet to take.
    incoming: VecDeque<u8>,
    pub(crate) outgoing: Vec<u8>,
    received: VecDeque<u8>,
    divisor: [u8; 2],
    enabled: u8,
    fifo_control: u8,
    line_control: u8,
    modem_control: u8,
    modem_changes: u8,
    scratch: u8,
    has_overrun: bool,
    /// Whether the guest has yet to hear that the transmitter is empty, or that bytes have lain in the FIFO.
    has_sent: bool,
    has_timed_out: bool,
    polls: u8,
    next_arrival: Option<Time>,
    time_out: Option<Time>,
    /// The interrupt line, as the interrupt controller last saw it.
    line: bool,
}

jitdos_jit::record! {
    Uart {
        incoming, received, divisor, enabled, fifo_control, line_control, modem_control, modem_changes, scratch,
        has_overrun, has_sent, has_timed_out, polls, next_arrival, time_out, line
    }
    except { outgoing: Vec::new() }
    check |it, now| it.incoming.len() <= BACKLOG
        && it.polls <= POLLS_OF_A_LISTENER
        && it.next_arrival.is_none_or(|at| is_deadline(at, now))
}

impl Uart {
    /// As the BIOS leaves it: 9,600 baud, 8 bits and no parity.
    pub(crate) fn new() -> Self {
        Self { divisor: [12, 0], line_control: 0x03, ..Self::default() }
    }

    /// Resets the chip, but not the far end.
    pub(super) fn reset(&mut self) {
        let incoming = std::mem::take(&mut self.incoming);
        let outgoing = std::mem::take(&mut self.outgoing);
        *self = Self { incoming, outgoing, ..Self::new() };
    }

    /// Gives the far end bytes to send.
    pub(crate) fn feed(&mut self, bytes: &[u8], now: Time) {
        self.incoming.extend(&bytes[..bytes.len().min(BACKLOG - self.incoming.len())]);
        self.schedule(now);
    }

    pub(crate) fn backlog(&self) -> usize {
        self.incoming.len()
    }

    /// Sends a byte, whatever state the chip is in.
    pub(crate) fn send(&mut self, byte: u8) {
        self.send_all(&[byte]);
    }

    /// Gives how many of the bytes there was room for.
    pub(crate) fn send_all(&mut self, bytes: &[u8]) -> usize {
        let count = bytes.len().min(BACKLOG.saturating_sub(self.outgoing.len()));
        self.outgoing.extend_from_slice(&bytes[..count]);
        count
    }

    pub(super) fn deadline(&self) -> Time {
        self.next_arrival.unwrap_or(NEVER).min(self.time_out.unwrap_or(NEVER))
    }

    /// Whether the interrupt line has risen since this was last asked.
    pub(super) fn advance(&mut self, now: Time) -> bool {
        while let Some(at) = self.next_arrival.take_if(|at| *at <= now) {
            if let Some(byte) = self.incoming.pop_front() {
                self.receive(byte, at);
            }
            self.schedule(at);
        }
        self.has_timed_out |= self.time_out.take_if(|at| *at <= now).is_some();
        let is_high = self.cause() != ID_NONE && self.modem_control & (MODEM_OUT_2 | MODEM_LOOP) == MODEM_OUT_2;
        !std::mem::replace(&mut self.line, is_high) && is_high
    }

    pub(super) fn is_interrupting(&self) -> bool {
        self.line
    }

    /// Whether a read of the line status changes nothing.
    pub(crate) fn is_steady(&self) -> bool {
        self.polls == POLLS_OF_A_LISTENER && !self.has_overrun
    }

    pub(crate) fn input(&mut self, register: u16, now: Time) -> u8 {
        let value = match register {
            DATA | INTERRUPT_ENABLE if self.line_control & LINE_DIVISOR_LATCH != 0 => {
                self.divisor[usize::from(register)]
            }
            DATA => {
                let byte = self.received.pop_front().unwrap_or(0);
                self.restart_time_out(now);
                byte
            }
            INTERRUPT_ENABLE => self.enabled,
            INTERRUPT_ID => {
                let cause = self.cause();
                self.has_sent &= cause != ID_SENT;
                cause | if self.has_fifos() { ID_FIFOS_ON } else { 0 }
            }
            LINE_CONTROL => self.line_control,
            MODEM_CONTROL => self.modem_control,
            LINE_STATUS => {
                self.polls = (self.polls + 1).min(POLLS_OF_A_LISTENER);
                let overrun = if std::mem::take(&mut self.has_overrun) { STATUS_OVERRUN } else { 0 };
                STATUS_ALL_SENT | overrun | if self.received.is_empty() { 0 } else { STATUS_DATA_READY }
            }
            MODEM_STATUS => self.modem_inputs() | std::mem::take(&mut self.modem_changes),
            _ => self.scratch,
        };
        self.schedule(now);
        value
    }

    pub(crate) fn output(&mut self, register: u16, value: u8, now: Time) {
        self.polls = if register == DATA { self.polls.saturating_sub(1) } else { 0 };
        match register {
            DATA | INTERRUPT_ENABLE if self.line_control & LINE_DIVISOR_LATCH != 0 => {
                self.divisor[usize::from(register)] = value;
            }
            DATA => {
                if self.modem_control & MODEM_LOOP != 0 {
                    self.receive(value, now)
                } else {
                    self.send(value)
                }
                // The line falls as the byte is written, unless something else holds it, and rises as it leaves.
                self.has_sent = false;
                self.line &= self.cause() != ID_NONE;
                self.has_sent = true;
            }
            INTERRUPT_ENABLE => {
                self.has_sent |= value & !self.enabled & ENABLE_SENT != 0;
                self.enabled = value & 0x0F;
            }
            INTERRUPT_ID => {
                if (value ^ self.fifo_control) & FIFO_ON != 0 || value & FIFO_CLEAR_RECEIVED != 0 {
                    self.received.clear();
                    self.restart_time_out(now);
                }
                self.fifo_control = value;
            }
            LINE_CONTROL => self.line_control = value,
            MODEM_CONTROL => {
                let before = self.modem_inputs();
                self.modem_control = value & 0x1F;
                // Of a ring, only the end is noted.
                self.modem_changes |= ((before ^ self.modem_inputs()) & (before | !RINGING)) >> 4;
            }
            LINE_STATUS | MODEM_STATUS => {}
            _ => self.scratch = value,
        }
        self.schedule(now);
    }

    fn has_fifos(&self) -> bool {
        self.fifo_control & FIFO_ON != 0
    }

    fn is_full(&self) -> bool {
        self.received.len() >= if self.has_fifos() { FIFO_SIZE } else { 1 }
    }

    /// In loopback the four outputs are wired to the four inputs.
    fn modem_inputs(&self) -> u8 {
        let control = self.modem_control;
        if control & MODEM_LOOP == 0 {
            FAR_END_READY
        } else {
            (control & 0x0C) << 4 | (control & 1) << 5 | (control & 2) << 3
        }
    }

    /// The most urgent reason to interrupt.
    fn cause(&self) -> u8 {
        let trigger = if self.has_fifos() { TRIGGER_LEVELS[usize::from(self.fifo_control >> 6)] } else { 1 };
        let causes = [
            (ENABLE_LINE, self.has_overrun, ID_LINE),
            (ENABLE_RECEIVED, self.received.len() >= trigger, ID_RECEIVED),
            (ENABLE_RECEIVED, self.has_timed_out, ID_TIME_OUT),
            (ENABLE_SENT, self.has_sent, ID_SENT),
            (ENABLE_MODEM, self.modem_changes != 0, ID_MODEM),
        ];
        causes
            .into_iter()
            .find(|&(enable, holds, _)| holds && self.enabled & enable != 0)
            .map_or(ID_NONE, |cause| cause.2)
    }

    fn receive(&mut self, byte: u8, now: Time) {
        self.has_overrun |= self.is_full();
        if !self.has_fifos() {
            self.received.clear();
        }
        if !self.is_full() {
            self.received.push_back(byte);
        }
        self.restart_time_out(now);
    }

    fn restart_time_out(&mut self, now: Time) {
        self.has_timed_out = false;
        self.time_out = (self.has_fifos() && !self.received.is_empty()).then(|| now + 4 * self.character_time());
    }

    fn character_time(&self) -> Time {
        10 * SECOND * Time::from(u16::from_le_bytes(self.divisor).max(1)) / 115_200
    }

    fn schedule(&mut self, now: Time) {
        let wants_interrupts = self.enabled & ENABLE_RECEIVED != 0;
        let listens =
            (wants_interrupts || self.polls + 1 >= POLLS_OF_A_LISTENER) && self.modem_control & MODEM_LOOP == 0;
        let can_send = listens && !self.incoming.is_empty() && !self.is_full();
        self.next_arrival = can_send.then(|| self.next_arrival.unwrap_or(now + self.character_time()));
    }
}
