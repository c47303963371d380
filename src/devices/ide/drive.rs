//! What a hard disk and a CD-ROM drive have in common: the task file, and moving data in blocks.

use jitdos_jit::state::{Damage, Item, State, Writer};

use crate::devices::disk::{Disk, Failure, Medium, SECTOR};

pub(super) const BUSY: u8 = 0x80;
/// Ready, and the seek is complete.
pub(super) const READY: u8 = 0x50;
const DATA_REQUEST: u8 = 0x08;
const FAILED: u8 = 0x01;

pub(super) const ABORTED: u8 = 0x04;
pub(super) const ID_NOT_FOUND: u8 = 0x10;
const UNCORRECTABLE: u8 = 0x40;
/// In the error register after a reset: the self-test has passed.
const PASSED: u8 = 0x01;

// Indices of `Drive::registers`.
pub(super) const FEATURES: usize = 0;
pub(super) const COUNT: usize = 1;
pub(super) const LBA_LOW: usize = 2;
pub(super) const LBA_MIDDLE: usize = 3;
pub(super) const LBA_HIGH: usize = 4;

// What a packet device puts in `COUNT` to say why it interrupts.
const WANTS_PACKET: u8 = 0x01;
const HAS_DATA: u8 = 0x02;
const HAS_STATUS: u8 = 0x03;
const ATAPI_SIGNATURE: [u8; 2] = [0x14, 0xEB];
pub(super) const PACKET_LENGTH: usize = 12;
pub(super) const MAX_MULTIPLE: u8 = 16;

/// A sense key, with its additional code.
#[derive(Clone, Copy, Default)]
pub(super) struct Sense(pub(super) u8, pub(super) u8);

impl State for Sense {
    fn save(&self, out: &mut Writer) {
        (self.0, self.1).save(out);
    }

    fn load(item: Item) -> Result<Self, Damage> {
        State::load(item).map(|(key, code)| Self(key, code))
    }
}

pub(super) const UNRECOVERED_READ_ERROR: Sense = Sense(0x03, 0x11);

/// How the data of the command in hand moves.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Idle,
    /// Through the data port, in blocks of so many bytes.
    In(usize),
    Out(usize),
    /// As `In`, with each block's length in the task file and an interrupt after the last.
    PacketIn(usize),
    Packet,
    /// What a MODE SELECT sends after its packet.
    Parameters,
    Dma(Direction),
}

jitdos_jit::choice! { Phase { Idle, In(it), Out(it), PacketIn(it), Packet, Parameters, Dma(it) } }

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    ToMemory,
    ToDisk,
}

jitdos_jit::choice! { Direction { ToMemory, ToDisk } }

pub(super) enum Received {
    Packet([u8; PACKET_LENGTH]),
    Parameters(Vec<u8>),
}

#[derive(Default)]
pub(super) struct Drive {
    /// Its place on the two channels, from 0 to 3, which makes its serial number.
    number: u8,
    pub(super) is_atapi: bool,
    /// From the features to the highest byte of the address: as last written, and as written before that.
    pub(super) registers: [[u8; 5]; 2],
    pub(super) device: u8,
    pub(super) status: u8,
    pub(super) error: u8,
    pub(super) interrupts: bool,
    /// The sectors in a block of READ and WRITE MULTIPLE, or zero if those are off.
    pub(super) multiple: u8,
    /// The heads and the sectors on a track, by which cylinder addresses are understood.
    pub(super) shape: (u32, u32),
    /// The transfer mode, as SET FEATURES names it.
    pub(super) mode: u8,
    pub(super) sense: Sense,
    phase: Phase,
    /// What is yet to be moved: an answer, or else these bytes of the disk.
    answer: Vec<u8>,
    extent: std::ops::Range<u64>,
    block: Vec<u8>,
    position: usize,
}

jitdos_jit::record! {
    Drive {
        is_atapi, registers, device, status, error, interrupts, multiple, shape, mode, sense, phase, answer, extent,
        block, position, number = 0
    }
    check |it, _| it.is_possible()
}

impl Drive {
    /// As the BIOS leaves it.
    pub(super) fn new(number: u8, disk: Option<&Disk>) -> Self {
        let is_atapi = disk.is_some_and(|disk| disk.medium == Medium::Cd);
        let geometry = disk.map(|disk| disk.geometry.physical(disk.sectors()));
        let shape = geometry.map_or((1, 1), |geometry| (geometry.heads, geometry.sectors));
        let mut drive = Self { number, is_atapi, multiple: MAX_MULTIPLE, shape, ..Self::default() };
        drive.reset();
        drive
    }

    fn is_possible(&self) -> bool {
        const LARGEST_BLOCK: usize = 0x1_0000;
        let length = self.block.len();
        let is_open = self.position < self.block.len();
        let in_sectors = |bytes: u64| bytes.is_multiple_of(SECTOR as u64);
        let left = self.extent.end - self.extent.start;
        let can_write = is_open
            && self.answer.is_empty()
            && [length as u64, self.extent.start, left].into_iter().all(in_sectors)
            && length as u64 <= left;
        let fits_phase = match self.phase {
            Phase::Idle => true,
            Phase::In(most) | Phase::PacketIn(most) => (1..=LARGEST_BLOCK).contains(&most),
            Phase::Out(most) => {
                can_write && self.position.is_multiple_of(2) && most <= LARGEST_BLOCK && in_sectors(most as u64)
            }
            Phase::Packet => is_open && length == PACKET_LENGTH && self.position.is_multiple_of(2),
            Phase::Parameters => is_open && length.is_multiple_of(2) && self.position.is_multiple_of(2),
            Phase::Dma(Direction::ToDisk) => can_write,
            Phase::Dma(Direction::ToMemory) => is_open,
        };
        fits_phase
            && (self.answer.is_empty() || left == 0)
            && self.extent.end <= 1 << 48
            && left <= 1 << 32
            && self.multiple <= MAX_MULTIPLE
            && (1..=16).contains(&self.shape.0)
            && self.shape.1 <= 255
    }

    pub(super) fn reset(&mut self) {
        self.begin_command();
        self.show_signature();
        self.error = PASSED;
        self.status = if self.is_atapi { 0 } else { READY };
        self.device = 0;
    }

    pub(super) fn show_signature(&mut self) {
        let [middle, high] = if self.is_atapi { ATAPI_SIGNATURE } else { [0, 0] };
        self.registers = [[0, 1, 1, middle, high], [0; 5]];
    }

    pub(super) fn set_register(&mut self, index: usize, value: u8) {
        self.registers[1][index] = std::mem::replace(&mut self.registers[0][index], value);
    }

    pub(super) fn begin_command(&mut self) {
        self.phase = Phase::Idle;
        self.extent = 0..0;
        self.error = 0;
        self.interrupts = false;
        self.answer.clear();
    }

    /// Ends the command well.
    pub(super) fn complete(&mut self) {
        self.phase = Phase::Idle;
        self.status = READY;
        self.interrupts = true;
    }

    pub(super) fn fail(&mut self, error: u8) {
        self.complete();
        self.status = READY | FAILED;
        self.error = error;
    }

    pub(super) fn complete_packet(&mut self) {
        self.complete();
        self.registers[0][COUNT] = HAS_STATUS;
    }

    pub(super) fn fail_packet(&mut self, sense: Sense) {
        self.fail(sense.0 << 4);
        self.registers[0][COUNT] = HAS_STATUS;
        self.sense = sense;
    }

    pub(super) fn ask_for_packet(&mut self) {
        self.registers[0][COUNT] = WANTS_PACKET;
        self.phase = Phase::Packet;
        self.open_block(PACKET_LENGTH);
    }

    pub(super) fn ask_for_parameters(&mut self, length: usize) {
        self.registers[0][COUNT] = 0;
        self.registers[0][LBA_MIDDLE..].copy_from_slice(&(length as u16).to_le_bytes());
        self.phase = Phase::Parameters;
        self.open_block(length.next_multiple_of(2));
        self.interrupts = true;
    }

    /// Gives the words of an IDENTIFY command.
    pub(super) fn identify(&mut self, words: &[u16; 256]) {
        self.phase = Phase::In(SECTOR);
        self.open_block(0);
        self.block.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        self.interrupts = true;
    }

    /// Starts to give bytes that are not the disk's.
    pub(super) fn answer(&mut self, bytes: Vec<u8>, phase: Phase, disk: &mut Disk) {
        self.answer = bytes;
        self.transfer(0..0, phase, disk);
    }

    /// Starts to move these bytes of the disk.
    pub(super) fn transfer(&mut self, extent: std::ops::Range<u64>, phase: Phase, disk: &mut Disk) {
        self.extent = extent;
        self.phase = phase;
        self.next_block(disk);
    }

    pub(super) fn dma_direction(&self) -> Option<Direction> {
        if let Phase::Dma(direction) = self.phase { Some(direction) } else { None }
    }

    pub(super) fn read_word(&mut self, disk: &mut Disk) -> u16 {
        if !matches!(self.phase, Phase::In(_) | Phase::PacketIn(_)) {
            return 0;
        }
        let byte = |index| self.block.get(index).copied().unwrap_or(0);
        let word = u16::from_le_bytes([byte(self.position), byte(self.position + 1)]);
        self.moved(2, disk);
        word
    }

    /// Gives a packet or its parameters, if this is their last word.
    pub(super) fn write_word(&mut self, word: u16, disk: &mut Disk) -> Option<Received> {
        if !matches!(self.phase, Phase::Out(_) | Phase::Packet | Phase::Parameters) {
            return None;
        }
        self.rest_of_block()[..2].copy_from_slice(&word.to_le_bytes());
        if self.phase == Phase::Packet && self.position + 2 == PACKET_LENGTH {
            return self.block.first_chunk().copied().map(Received::Packet);
        }
        if self.phase == Phase::Parameters && self.position + 2 == self.block.len() {
            return Some(Received::Parameters(self.block.clone()));
        }
        self.moved(2, disk);
        None
    }

    /// The bytes of this block that have yet to be taken or given. During a transfer there are some.
    pub(super) fn rest_of_block(&mut self) -> &mut [u8] {
        &mut self.block[self.position..]
    }

    /// Notes that so much of the block has been taken or given.
    pub(super) fn moved(&mut self, length: usize, disk: &mut Disk) {
        self.position += length;
        if self.position < self.block.len() {
            return;
        }
        if self.is_writing() {
            if let Err(failure) = disk.write(self.extent.start, &self.block) {
                return self.fail_transfer(failure);
            }
            self.extent.start += self.block.len() as u64;
            self.interrupts |= matches!(self.phase, Phase::Out(_));
        }
        self.next_block(disk);
    }

    fn is_writing(&self) -> bool {
        matches!(self.phase, Phase::Out(_) | Phase::Dma(Direction::ToDisk))
    }

    fn next_block(&mut self, disk: &mut Disk) {
        const DMA_BLOCK: usize = 0x1_0000;
        let most = match self.phase {
            Phase::In(length) | Phase::Out(length) | Phase::PacketIn(length) => length,
            _ => DMA_BLOCK,
        };
        let length = (self.extent.end - self.extent.start + self.answer.len() as u64).min(most as u64) as usize;
        if length == 0 {
            return match self.phase {
                Phase::In(_) => {
                    self.phase = Phase::Idle;
                    self.status = READY;
                }
                _ if self.is_atapi => self.complete_packet(),
                _ => self.complete(),
            };
        }
        self.open_block(length);
        if !self.answer.is_empty() {
            self.block = self.answer.drain(..length).collect();
        } else if !self.is_writing() {
            if let Err(failure) = disk.read(self.extent.start, &mut self.block) {
                return self.fail_transfer(failure);
            }
            self.extent.start += length as u64;
        }
        if matches!(self.phase, Phase::PacketIn(_)) {
            self.registers[0][COUNT] = HAS_DATA;
            self.registers[0][LBA_MIDDLE..].copy_from_slice(&(length as u16).to_le_bytes());
        }
        self.interrupts |= matches!(self.phase, Phase::In(_) | Phase::PacketIn(_));
    }

    fn open_block(&mut self, length: usize) {
        self.block.resize(length, 0);
        self.position = 0;
        self.status = READY | DATA_REQUEST;
    }

    fn fail_transfer(&mut self, failure: Failure) {
        match failure {
            _ if self.is_atapi => self.fail_packet(UNRECOVERED_READ_ERROR),
            Failure::OutOfRange => self.fail(ID_NOT_FOUND),
            _ => self.fail(if self.is_writing() { ABORTED } else { UNCORRECTABLE }),
        }
    }

    /// The words of IDENTIFY that are the same for both kinds of drive.
    pub(super) fn identity(&self, model: &str) -> [u16; 256] {
        let mut words = [0; 256];
        let serial = format!("JD{:04}", u32::from(self.number) + 1);
        for (place, text) in [(10..20, serial.as_str()), (23..27, "1.0"), (27..47, model)] {
            let mut bytes = text.bytes().chain(std::iter::repeat(b' '));
            words[place].fill_with(|| u16::from_be_bytes([(); 2].map(|()| bytes.next().unwrap_or(b' '))));
        }
        words[49] = 0x0B00; // IORDY, LBA and DMA
        words[51] = 0x0200; // PIO mode 2 and up
        words[53] = 0x0002; // words 64 to 70 are valid
        words[63] = 0x0007 | if self.mode >> 3 == 4 { 0x100 << (self.mode & 7) } else { 0 }; // multiword DMA
        words[64] = 0x0003; // PIO modes 3 and 4
        words[65..69].fill(120); // cycle times, in nanoseconds
        words[80] = 0x007E; // ATA-1 to ATA-6
        words
    }

    /// SET FEATURES.
    pub(super) fn set_features(&mut self) {
        match (self.registers[0][FEATURES], self.registers[0][COUNT]) {
            (0x03, 0x00 | 0x01 | 0x08..=0x0C) => {} // a PIO mode
            (0x03, mode @ 0x20..=0x22) => self.mode = mode,
            // The write cache, looking ahead, power management, and what a reset keeps.
            (0x02 | 0x82 | 0x55 | 0xAA | 0x05 | 0x85 | 0x66 | 0xCC, _) => {}
            _ => return self.fail(ABORTED),
        }
        self.complete();
    }
}
