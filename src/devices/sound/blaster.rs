//! A Sound Blaster 16's DSP and mixer at 220h, on IRQ 7 and DMA channels 1 and 5. It plays, and does not record.
//!
//! Memory is fetched a millisecond at a time, at the card's own deadlines, so that what is heard does not depend on
//! when the host asks for it.

use std::collections::VecDeque;

use jitdos_jit::Memory;

use super::mixer::Mixer;
use super::unsigned_level;
use crate::clock::{MICROSECOND, MILLISECOND, NEVER, SECOND, Time};
use crate::devices::dma::Dma;
use crate::notices::Notices;

const MIXER_INDEX: u16 = 0x4;
const MIXER_DATA: u16 = 0x5;
const RESET: u16 = 0x6;
const READ_DATA: u16 = 0xA;
const WRITE: u16 = 0xC;
/// Reading it also acknowledges an 8-bit interrupt.
const READ_STATUS: u16 = 0xE;
const ACKNOWLEDGE_16_BIT: u16 = 0xF;

const MIXER_OUTPUT: usize = 0x0E;
const MIXER_OUTPUT_STEREO: u8 = 0x02;
const MIXER_IRQ: u8 = 0x80;
const MIXER_DMA: u8 = 0x81;
const MIXER_IRQ_STATUS: u8 = 0x82;
const IRQ_8_BIT: u8 = 0x01;
const IRQ_16_BIT: u8 = 0x02;
const DMA_8_BIT: usize = 1;
const DMA_16_BIT: usize = 5;

const COMMAND_AUTO_INITIALISE: u8 = 0x04;
const MODE_SIGNED: u8 = 0x10;
const MODE_STEREO: u8 = 0x20;
const VERSION: [u8; 2] = [4, 5];
const MAX_REPLIES: usize = 64;
const SHORTEST_SAMPLE: Time = 5 * MICROSECOND;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Bytes,
    Words,
    Silence,
}

/// A block of samples that is being played.
#[derive(Clone, Copy)]
struct Transfer {
    source: Source,
    /// `MODE_SIGNED` and `MODE_STEREO`.
    mode: u8,
    repeats: bool,
    length: u32,
    left: u32,
    is_right_side: bool,
}

pub(super) struct Blaster {
    /// A command, and those of its arguments that have come.
    command: Vec<u8>,
    replies: VecDeque<u8>,
    last_reply: u8,
    is_in_reset: bool,
    is_speaker_on: bool,
    test_register: u8,
    sample_time: Time,
    /// A rate in hertz is of stereo pairs; a time constant is of single samples.
    times_pairs: bool,
    block_length: u32,
    transfer: Option<Transfer>,
    deadline: Time,
    irq_status: u8,
    mixer_index: u8,
    mixer_registers: [u8; 256],
    level: [i32; 2],
}

impl Blaster {
    pub(super) fn new() -> Self {
        Self {
            command: Vec::new(),
            replies: VecDeque::new(),
            last_reply: 0xAA,
            is_in_reset: false,
            is_speaker_on: false,
            test_register: 0,
            sample_time: SECOND / 22_050,
            times_pairs: false,
            block_length: 0x800,
            transfer: None,
            deadline: NEVER,
            irq_status: 0,
            mixer_index: 0,
            mixer_registers: [0; 256],
            level: [0; 2],
        }
    }

    pub(super) fn deadline(&self) -> Time {
        self.deadline
    }

    pub(super) fn input(&mut self, port: u16) -> u8 {
        match (port % 16, self.mixer_index) {
            (MIXER_INDEX, index) => index,
            (MIXER_DATA, MIXER_IRQ) => 0x04, // IRQ 7
            (MIXER_DATA, MIXER_DMA) => 1 << DMA_8_BIT | 1 << DMA_16_BIT,
            (MIXER_DATA, MIXER_IRQ_STATUS) => self.irq_status,
            (MIXER_DATA, index) => self.mixer_registers[usize::from(index)],
            (READ_DATA, _) => {
                self.last_reply = self.replies.pop_front().unwrap_or(self.last_reply);
                self.last_reply
            }
            (WRITE, _) => 0x7F, // never busy
            (READ_STATUS, _) => {
                self.irq_status &= !IRQ_8_BIT;
                if self.replies.is_empty() { 0x7F } else { 0xFF }
            }
            (ACKNOWLEDGE_16_BIT, _) => {
                self.irq_status &= !IRQ_16_BIT;
                0xFF
            }
            _ => 0xFF,
        }
    }

    pub(super) fn output(&mut self, port: u16, value: u8, now: Time, mixer: &mut Mixer, notices: &mut Notices) {
        match port % 16 {
            MIXER_INDEX => self.mixer_index = value,
            MIXER_DATA if self.mixer_index == 0 => self.mixer_registers = [0; 256],
            MIXER_DATA => self.mixer_registers[usize::from(self.mixer_index)] = value,
            RESET if value & 1 != 0 => {
                *self =
                    Self { is_in_reset: true, mixer_registers: self.mixer_registers, level: self.level, ..Self::new() };
            }
            RESET if std::mem::take(&mut self.is_in_reset) => self.reply(&[0xAA]),
            WRITE => {
                self.command.push(value);
                if self.command.len() > argument_count(self.command[0]) {
                    let mut bytes = [0; 4];
                    bytes[..self.command.len()].copy_from_slice(&self.command);
                    self.command.clear();
                    self.execute(bytes, now, mixer, notices);
                }
            }
            _ => {}
        }
    }

    /// Plays what is due by `now`, and returns whether IRQ 7 has come.
    pub(super) fn advance(&mut self, now: Time, dma: &mut Dma, memory: &Memory, mixer: &mut Mixer) -> bool {
        let mut interrupts = false;
        while self.deadline <= now
            && let Some(mut transfer) = self.transfer.take()
        {
            if transfer.left == 0 {
                self.irq_status |= if transfer.source == Source::Words { IRQ_16_BIT } else { IRQ_8_BIT };
                interrupts = true;
                transfer.left = transfer.length;
                if !transfer.repeats {
                    break;
                }
            }
            self.play_a_millisecond(&mut transfer, dma, memory, mixer);
            self.transfer = Some(transfer);
        }
        if self.transfer.is_none() {
            self.deadline = NEVER;
        }
        interrupts
    }

    fn play_a_millisecond(&mut self, transfer: &mut Transfer, dma: &mut Dma, memory: &Memory, mixer: &mut Mixer) {
        let end = self.deadline + MILLISECOND;
        let is_stereo = transfer.mode & MODE_STEREO != 0;
        while transfer.left > 0 && self.deadline < end {
            let sample = match transfer.source {
                Source::Bytes => dma.fetch(DMA_8_BIT, memory).map(|byte| byte << 8),
                Source::Words => dma.fetch(DMA_16_BIT, memory),
                Source::Silence => Some(0x8000),
            };
            let Some(sample) = sample else {
                self.deadline = end;
                return;
            };
            let level = unsigned_level(if transfer.mode & MODE_SIGNED != 0 { sample ^ 0x8000 } else { sample });
            let mut to = if is_stereo { self.level } else { [level; 2] };
            to[usize::from(transfer.is_right_side)] = level;
            mixer.step(&mut self.level, to, self.deadline);
            transfer.is_right_side = !transfer.is_right_side;
            transfer.left -= 1;
            self.deadline += (self.sample_time >> u8::from(is_stereo && self.times_pairs)).max(SHORTEST_SAMPLE);
        }
    }

    fn execute(
        &mut self,
        [command, first, second, third]: [u8; 4],
        now: Time,
        mixer: &mut Mixer,
        notices: &mut Notices,
    ) {
        let length = u32::from(u16::from_le_bytes([first, second])) + 1;
        let pro_mode = if self.mixer_registers[MIXER_OUTPUT] & MIXER_OUTPUT_STEREO != 0 { MODE_STEREO } else { 0 };
        match command {
            0x10 => mixer.step(&mut self.level, [unsigned_level(u16::from(first) << 8); 2], now),
            0x14 | 0x15 => self.start(Source::Bytes, pro_mode, length, false, now),
            0x1C | 0x90 | 0x91 => self.start(Source::Bytes, pro_mode, self.block_length, command != 0x91, now),
            0x20 => self.reply(&[0x80]), // a sample from the microphone
            0x40 => (self.sample_time, self.times_pairs) = ((0x100 - Time::from(first)) * MICROSECOND, false),
            0x41 | 0x42 => {
                let rate = u16::from_be_bytes([first, second]).max(1);
                (self.sample_time, self.times_pairs) = (SECOND / Time::from(rate), true);
            }
            0x48 => self.block_length = length,
            0x80 => self.start(Source::Silence, 0, length, false, now),
            0xB0..=0xB7 | 0xC0..=0xC7 => {
                let source = if command < 0xC0 { Source::Words } else { Source::Bytes };
                let length = u32::from(u16::from_le_bytes([second, third])) + 1;
                self.start(source, first, length, command & COMMAND_AUTO_INITIALISE != 0, now);
            }
            0xD0 | 0xD5 => self.deadline = NEVER,
            // This model plays whether or not its speaker is on.
            0xD1 | 0xD3 => self.is_speaker_on = command == 0xD1,
            0xD4 | 0xD6 if self.transfer.is_some() => self.deadline = self.deadline.min(now + self.sample_time),
            0xD8 => self.reply(&[if self.is_speaker_on { 0xFF } else { 0 }]),
            0xD9 | 0xDA => self.transfer = self.transfer.map(|transfer| Transfer { repeats: false, ..transfer }),
            0xE0 => self.reply(&[!first]),
            0xE1 => self.reply(&VERSION),
            0xE3 => self.reply(&[0]), // an empty copyright notice
            0xE4 => self.test_register = first,
            0xE8 => self.reply(&[self.test_register]),
            0xF2 => self.start(Source::Silence, 0, 0, false, now), // asks for an interrupt
            0x16 | 0x17 | 0x1F | 0x74..=0x77 | 0x7D | 0x7F => {
                notices.warn("Sound Blaster ADPCM is not supported".into())
            }
            0x24 | 0x2C | 0x98 | 0x99 | 0xB8..=0xCF => notices.warn("Sound Blaster recording is not supported".into()),
            _ => {}
        }
    }

    fn start(&mut self, source: Source, mode: u8, length: u32, repeats: bool, now: Time) {
        self.transfer = Some(Transfer { source, mode, repeats, length, left: length, is_right_side: false });
        self.deadline = now;
    }

    fn reply(&mut self, bytes: &[u8]) {
        if self.replies.len() < MAX_REPLIES {
            self.replies.extend(bytes);
        }
    }
}

fn argument_count(command: u8) -> usize {
    match command {
        0x10 | 0x38 | 0x40 | 0xE0 | 0xE2 | 0xE4 => 1,
        0x14..=0x17 | 0x24 | 0x41 | 0x42 | 0x48 | 0x74..=0x77 | 0x80 => 2,
        0xB0..=0xCF => 3,
        _ => 0,
    }
}
