//! The Sound Blaster's DSP: its commands, and the pace of its transfers.

use std::collections::VecDeque;

use super::adpcm::{Decoder, Packing};
use super::transfer::{Channels, Dac, Kind, Transfer};
use super::{IRQ_8_BIT, IRQ_16_BIT};
use crate::clock::{MICROSECOND, MILLISECOND, NEVER, SECOND, Time, is_deadline};
use crate::devices::cards::BlasterModel;
use crate::devices::sound::mixer::Mixer;

const READY: u8 = 0xAA;
/// Creative's drivers look for it.
const NOTICE: &[u8] = b"COPYRIGHT (C) CREATIVE TECHNOLOGY LTD, 1992.\0";
const MAX_REPLIES: usize = 64;
/// A short transfer among the first so many after a reset is taken for a driver's test of the IRQ and the DMA channel.
const FIRST_TRANSFERS: u8 = 16;
const LONGEST_TEST: Time = 4 * MILLISECOND;
const SHORTEST_SAMPLE: Time = 5 * MICROSECOND;

// In commands B0h to CFh, and in their mode byte.
const AUTO_INITIALISE: u8 = 0x04;
const RECORD: u8 = 0x08;
const SIGNED: u8 = 0x10;
const STEREO: u8 = 0x20;

pub(super) struct Dsp {
    model: BlasterModel,
    /// A command, and those of its arguments that have come.
    command: Vec<u8>,
    last_command: u8,
    replies: VecDeque<u8>,
    last_reply: u8,
    /// Whether every byte is MIDI, until the next reset.
    is_uart: bool,
    is_speaker_on: bool,
    test_register: u8,
    ram: [u8; 256],
    sample_time: Time,
    /// A rate in hertz is of stereo pairs; a time constant is of single samples.
    times_pairs: bool,
    block_length: u32,
    decoder: Decoder,
    transfer: Option<Transfer>,
    next_sample: Time,
    /// How many transfers have begun since the reset, up to 255.
    transfers: u8,
    /// The running sum and key of command E2h, and whether the sum has yet to reach memory.
    identity: (u8, u8),
    owes_identity: bool,
    /// The interrupts that have been asked for by name.
    requested: u8,
    /// When to see to those and to the identity.
    next_errand: Time,
}

jitdos_jit::record! {
    Dsp {
        model = BlasterModel::Sb16, command, last_command, replies, last_reply, is_uart, is_speaker_on, test_register, ram,
        sample_time, times_pairs, block_length, decoder, transfer, next_sample, identity, owes_identity, requested,
        next_errand, transfers = u8::MAX
    }
    check |it, now| it.command.first().is_none_or(|&first| it.command.len() <= argument_count(first))
        && it.sample_time <= SECOND
        && it.block_length > 0
        && is_deadline(it.deadline(), now)
        && (it.transfer.is_some() || it.next_sample == NEVER)
}

fn argument_count(command: u8) -> usize {
    match command {
        0x04 | 0x08 | 0x0F | 0x10 | 0x38 | 0x40 | 0xE0 | 0xE2 | 0xE4 | 0xF9 => 1,
        0x05 | 0x0E | 0x14..=0x17 | 0x24 | 0x41 | 0x42 | 0x48 | 0x74..=0x77 | 0x80 | 0xFA => 2,
        0xB0..=0xCF => 3,
        _ => 0,
    }
}

fn version(model: BlasterModel) -> [u8; 2] {
    match model {
        BlasterModel::None | BlasterModel::Sb1 => [1, 5],
        BlasterModel::Sb2 => [2, 1],
        BlasterModel::SbPro => [3, 2],
        BlasterModel::Sb16 => [4, 5],
    }
}

/// The model that a command came with. Older ones pass over it.
fn first_model(command: u8) -> BlasterModel {
    match command {
        0x1C | 0x1F | 0x2C | 0x34..=0x37 | 0x48 | 0x7D | 0x7F | 0x90..=0x99 | 0xD8 | 0xDA => BlasterModel::Sb2,
        0x04..=0x0F | 0x41..=0x47 | 0xB0..=0xCF | 0xD5 | 0xD6 | 0xD9 | 0xE3 | 0xF3 | 0xF9..=0xFD => BlasterModel::Sb16,
        _ => BlasterModel::Sb1,
    }
}

fn length_of(low: u8, high: u8) -> u32 {
    u32::from(u16::from_le_bytes([low, high])) + 1
}

/// The transfer that one of the commands B0h to CFh asks for.
fn programmed_transfer([command, mode, low, high]: [u8; 4]) -> Transfer {
    let kind = match (command < 0xC0, command & RECORD != 0) {
        (true, false) => Kind::PlayWords,
        (true, true) => Kind::RecordWords,
        (false, false) => Kind::PlayBytes,
        (false, true) => Kind::RecordBytes,
    };
    let mut transfer = Transfer::new(kind, length_of(low, high));
    transfer.is_signed = mode & SIGNED != 0;
    transfer.is_stereo = mode & STEREO != 0;
    transfer.repeats = command & AUTO_INITIALISE != 0;
    transfer
}

impl Dsp {
    pub(super) fn new(model: BlasterModel) -> Self {
        Self {
            model,
            command: Vec::new(),
            last_command: 0,
            replies: VecDeque::new(),
            last_reply: READY,
            is_uart: false,
            is_speaker_on: false,
            test_register: 0,
            ram: [0; 256],
            sample_time: SECOND / 22_050,
            times_pairs: false,
            block_length: 0x800,
            decoder: Decoder::new(0x80),
            transfer: None,
            next_sample: NEVER,
            transfers: 0,
            identity: (0xAA, 0x96),
            owes_identity: false,
            requested: 0,
            next_errand: NEVER,
        }
    }

    pub(super) fn deadline(&self) -> Time {
        self.next_sample.min(self.next_errand)
    }

    /// How long a driver's test will take, if one has begun at `now`.
    pub(super) fn test_duration(&self, now: Time) -> Option<Time> {
        let transfer = self.transfer.filter(|_| self.next_sample == now && self.transfers <= FIRST_TRANSFERS)?;
        Some(Time::from(transfer.left) * self.period(&transfer)).filter(|&time| time <= LONGEST_TEST)
    }

    fn period(&self, transfer: &Transfer) -> Time {
        (self.sample_time >> u8::from(transfer.is_stereo && self.times_pairs)).max(SHORTEST_SAMPLE)
    }

    /// Says that a reset is over.
    pub(super) fn announce(&mut self) {
        self.reply(&[READY]);
    }

    pub(super) fn has_reply(&self) -> bool {
        !self.replies.is_empty()
    }

    pub(super) fn read(&mut self) -> u8 {
        self.last_reply = self.replies.pop_front().unwrap_or(self.last_reply);
        self.last_reply
    }

    /// Takes a byte of a command, and gives it back if it is MIDI. `is_stereo` is the Pro's switch in the mixer.
    pub(super) fn write(
        &mut self,
        byte: u8,
        is_stereo: bool,
        now: Time,
        dac: &mut Dac,
        mixer: &mut Mixer,
    ) -> Option<u8> {
        if self.is_uart {
            return Some(byte);
        }
        if self.command.is_empty() && self.model < first_model(byte) {
            return None;
        }
        self.command.push(byte);
        if self.command.len() <= argument_count(self.command[0]) {
            return None;
        }
        let mut bytes = [0; 4];
        bytes[..self.command.len()].copy_from_slice(&self.command);
        self.command.clear();
        if let Some(transfer) = self.transfer_for(bytes, is_stereo) {
            self.transfer = Some(transfer);
            self.next_sample = now;
            self.transfers = self.transfers.saturating_add(1);
        } else {
            self.execute(bytes, now, dac, mixer);
        }
        self.last_command = bytes[0];
        (bytes[0] == 0x38).then_some(byte)
    }

    /// The commands that start a transfer.
    fn transfer_for(&self, bytes @ [command, low, high, _]: [u8; 4], is_stereo: bool) -> Option<Transfer> {
        let kind = match command {
            0x14 | 0x15 | 0x1C | 0x90 | 0x91 => Kind::PlayBytes,
            0x16 => Kind::PlayAdpcm(Packing::Two),
            0x17 | 0x1F => Kind::PlayReference(Packing::Two),
            0x24 | 0x2C | 0x98 | 0x99 => Kind::RecordBytes,
            0x74 => Kind::PlayAdpcm(Packing::Four),
            0x75 | 0x7D => Kind::PlayReference(Packing::Four),
            0x76 => Kind::PlayAdpcm(Packing::Three),
            0x77 | 0x7F => Kind::PlayReference(Packing::Three),
            0x80 => Kind::Silence,
            0xB0..=0xCF => return Some(programmed_transfer(bytes)),
            _ => return None,
        };
        let length = (argument_count(command) > 0).then(|| length_of(low, high));
        let mut transfer = Transfer::new(kind, length.unwrap_or(self.block_length));
        transfer.length = length;
        transfer.repeats = length.is_none() && !matches!(command, 0x91 | 0x99);
        transfer.is_stereo = is_stereo && matches!(kind, Kind::PlayBytes);
        Some(transfer)
    }

    fn execute(&mut self, [command, first, second, _]: [u8; 4], now: Time, dac: &mut Dac, mixer: &mut Mixer) {
        match command {
            0x08 | 0x0F => self.reply(&[0xFF]), // the socket for the signal processor is empty
            0x10 => dac.play(u16::from(first) << 8, None, now, mixer),
            0x20 => self.reply(&[0x80]), // a sample from the microphone
            0x34..=0x37 => self.is_uart = true,
            0x40 => {
                self.sample_time = (0x100 - Time::from(first)) * MICROSECOND;
                self.times_pairs = false;
            }
            0x41 | 0x42 => {
                let rate = u16::from_be_bytes([first, second]).max(1);
                self.sample_time = SECOND / Time::from(rate);
                self.times_pairs = true;
            }
            0x45 | 0x47 => self.set_repeating(true),
            0x48 => self.block_length = length_of(first, second),
            0xD0 | 0xD5 => self.next_sample = NEVER,
            // As a Sound Blaster 16 does, every model plays whether or not its speaker is on.
            0xD1 | 0xD3 => self.is_speaker_on = command == 0xD1,
            0xD4 | 0xD6 if self.transfer.is_some() => self.next_sample = self.next_sample.min(now + self.sample_time),
            0xD8 => self.reply(&[if self.is_speaker_on { 0xFF } else { 0 }]),
            0xD9 | 0xDA => self.set_repeating(false),
            0xE0 => self.reply(&[!first]),
            0xE1 => self.reply(&version(self.model)),
            0xE2 => self.identify(first, now),
            0xE3 => self.reply(NOTICE),
            0xE4 => self.test_register = first,
            0xE8 => self.reply(&[self.test_register]),
            0xF2 => {
                self.requested |= IRQ_8_BIT;
                self.next_errand = now;
            }
            0xF3 => {
                self.requested |= IRQ_16_BIT;
                self.next_errand = now;
            }
            0xF8 => self.reply(&[0]),
            0xF9 => self.reply(&[self.ram[usize::from(first)]]),
            0xFA => self.ram[usize::from(first)] = second,
            0xFB => self.reply(&[self.status()]),
            0xFD => self.reply(&[self.last_command]),
            // No MIDI ever comes in (30h-33h), and the inputs are as silent in stereo as in mono (A0h, A8h).
            _ => {}
        }
    }

    fn reply(&mut self, bytes: &[u8]) {
        if self.replies.len() < MAX_REPLIES {
            self.replies.extend(bytes);
        }
    }

    fn set_repeating(&mut self, repeats: bool) {
        if let Some(transfer) = &mut self.transfer {
            transfer.repeats = repeats;
        }
    }

    /// Command E2h: the card proves itself by sending a scrambled sum to memory.
    fn identify(&mut self, challenge: u8, now: Time) {
        let (sum, key) = self.identity;
        self.identity = (sum.wrapping_add(challenge ^ key), key.rotate_right(2));
        self.owes_identity = true;
        self.next_errand = now;
    }

    /// Command FBh: which transfer is going on, and the speaker.
    fn status(&self) -> u8 {
        let transfer = self.transfer.map_or(0, |transfer| {
            1 << (2 * u8::from(transfer.cause() == IRQ_16_BIT) + u8::from(transfer.is_recording()))
        });
        transfer | u8::from(self.is_speaker_on) << 4
    }

    /// Does what is due by `now`, and gives the causes of interrupts that have arisen.
    pub(super) fn advance(&mut self, now: Time, channels: &mut Channels, dac: &mut Dac, mixer: &mut Mixer) -> u8 {
        let mut causes = 0;
        while self.next_errand <= now {
            causes |= std::mem::take(&mut self.requested);
            if self.owes_identity && channels.store_byte(self.identity.0) {
                self.owes_identity = false;
                causes |= IRQ_8_BIT;
            }
            self.next_errand = if self.owes_identity { self.next_errand + MILLISECOND } else { NEVER };
        }
        while self.next_sample <= now
            && let Some(mut transfer) = self.transfer.take()
        {
            if transfer.left == 0 {
                causes |= transfer.cause();
                transfer.left = transfer.length.unwrap_or(self.block_length);
                if !transfer.repeats {
                    self.next_sample = NEVER;
                    break;
                }
            }
            self.run_a_millisecond(&mut transfer, channels, dac, mixer);
            self.transfer = Some(transfer);
        }
        causes
    }

    fn run_a_millisecond(
        &mut self,
        transfer: &mut Transfer,
        channels: &mut Channels,
        dac: &mut Dac,
        mixer: &mut Mixer,
    ) {
        let end = self.next_sample + MILLISECOND;
        let period = self.period(transfer);
        while transfer.left > 0 && self.next_sample < end {
            let moved = transfer.step(channels, &mut self.decoder, |played| {
                if let Some((sample, side)) = played {
                    dac.play(sample, side, self.next_sample, mixer);
                }
                self.next_sample += period;
            });
            if moved.is_none() {
                self.next_sample = end;
            }
        }
    }
}
