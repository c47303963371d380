//! The AT's two 8237 DMA controllers and their page registers. Channels 0-3 move bytes and 4-7 move words.

use jitdos_jit::Memory;

const STATUS: u16 = 8;
const SINGLE_MASK: u16 = 10;
const MODE: u16 = 11;
const CLEAR_FLIP_FLOP: u16 = 12;
const MASTER_CLEAR: u16 = 13;
const CLEAR_MASKS: u16 = 14;
const ALL_MASKS: u16 = 15;

const SINGLE_MASK_PORTS: [u16; 2] = [0x0A, 0xD4];
const FLOPPY_CHANNEL: usize = 2;
const CASCADE_CHANNEL: usize = 4;

const SINGLE_MASK_SETS: u8 = 0x04;
const MODE_DIRECTION: u8 = 0x0C;
const MODE_TO_MEMORY: u8 = 0x04;
const MODE_AUTO_INITIALISE: u8 = 0x10;
const MODE_DECREMENT: u8 = 0x20;
/// Each channel's page register, counted from port 80h.
const PAGE_REGISTERS: [usize; 8] = [0x7, 0x3, 0x1, 0x2, 0xF, 0xB, 0x9, 0xA];

#[derive(Clone, Copy, Default)]
struct Channel {
    /// The address and the count, as programmed.
    base: [u16; 2],
    current: [u16; 2],
    mode: u8,
}

jitdos_jit::record! { Channel { base, current, mode } }

#[derive(Clone, Copy)]
struct Controller {
    channels: [Channel; 4],
    masks: u8,
    /// A bit for each channel that has reached its terminal count since the status was read.
    finished: u8,
    is_high_byte: bool,
}

jitdos_jit::record! { Controller { channels, masks, finished, is_high_byte } }

impl Controller {
    fn read(&mut self, register: u16) -> u8 {
        match register {
            ..STATUS => {
                let word = self.channels[usize::from(register / 2)].current[usize::from(register % 2)];
                word.to_le_bytes()[self.flip()]
            }
            STATUS => std::mem::take(&mut self.finished),
            ALL_MASKS => 0xF0 | self.masks,
            _ => 0xFF,
        }
    }

    fn write(&mut self, register: u16, value: u8) {
        match register {
            ..STATUS => {
                let half = self.flip();
                let word = usize::from(register % 2);
                let channel = &mut self.channels[usize::from(register / 2)];
                let mut bytes = channel.base[word].to_le_bytes();
                bytes[half] = value;
                channel.base[word] = u16::from_le_bytes(bytes);
                channel.current[word] = channel.base[word];
            }
            SINGLE_MASK if value & SINGLE_MASK_SETS != 0 => self.masks |= 1 << (value % 4),
            SINGLE_MASK => self.masks &= !(1 << (value % 4)),
            MODE => self.channels[usize::from(value % 4)].mode = value,
            CLEAR_FLIP_FLOP => self.is_high_byte = false,
            MASTER_CLEAR => {
                self.masks = 0xF;
                self.finished = 0;
                self.is_high_byte = false;
            }
            CLEAR_MASKS => self.masks = 0,
            ALL_MASKS => self.masks = value & 0xF,
            _ => {}
        }
    }

    /// Which byte of a word this access is.
    fn flip(&mut self) -> usize {
        self.is_high_byte = !self.is_high_byte;
        usize::from(!self.is_high_byte)
    }

    /// Counts one transfer and returns its address, unless the channel is masked.
    fn transfer(&mut self, number: usize) -> Option<u16> {
        if self.masks & 1 << number != 0 {
            return None;
        }
        let channel = &mut self.channels[number];
        let [address, count] = channel.current;
        let step = if channel.mode & MODE_DECREMENT != 0 { -1 } else { 1 };
        channel.current = [address.wrapping_add_signed(step), count.wrapping_sub(1)];
        if count == 0 {
            self.finished |= 1 << number;
            if channel.mode & MODE_AUTO_INITIALISE != 0 {
                channel.current = channel.base;
            } else {
                self.masks |= 1 << number;
            }
        }
        Some(address)
    }
}

/// Both controllers, at ports 00h-0Fh and C0h-DFh, with the pages at 80h-8Fh.
pub(super) struct Dma {
    controllers: [Controller; 2],
    pages: [u8; 16],
    /// The channel that was last unmasked by itself.
    latest: Option<u8>,
}

jitdos_jit::record! { Dma { controllers, pages, latest = None } check |it, _| it.latest.is_none_or(|channel| channel < 8) }

impl Dma {
    pub(super) fn new() -> Self {
        let controller = Controller { channels: Default::default(), masks: 0xF, finished: 0, is_high_byte: false };
        Self { controllers: [controller; 2], pages: [0; 16], latest: None }
    }

    pub(super) fn input(&mut self, port: u16) -> u8 {
        match port {
            ..0x80 => self.controllers[0].read(port % 16),
            0x80..0xC0 => self.pages[usize::from(port % 16)],
            0xC0.. => self.controllers[1].read(port / 2 % 16),
        }
    }

    pub(super) fn output(&mut self, port: u16, value: u8) {
        if let Some(controller) = SINGLE_MASK_PORTS.iter().position(|&mask| mask == port)
            && value & SINGLE_MASK_SETS == 0
        {
            self.latest = Some(4 * controller as u8 + value % 4);
        }
        match port {
            ..0x80 => self.controllers[0].write(port % 16, value),
            0x80..0xC0 => self.pages[usize::from(port % 16)] = value,
            0xC0.. => self.controllers[1].write(port / 2 % 16, value),
        }
    }

    /// The channel that a program has set up last, if that is still waiting for a card to use it.
    pub(super) fn latest_channel(&self) -> Option<usize> {
        let channel = usize::from(self.latest?);
        self.remaining(channel).and(Some(channel)).filter(|&it| it != FLOPPY_CHANNEL && it != CASCADE_CHANNEL)
    }

    /// How many transfers the channel has left, unless it is masked.
    pub(super) fn remaining(&self, channel: usize) -> Option<u32> {
        let controller = &self.controllers[channel / 4];
        (controller.masks & 1 << (channel % 4) == 0).then(|| u32::from(controller.channels[channel % 4].current[1]) + 1)
    }

    /// The channel's next byte or word of memory, unless it is masked.
    pub(super) fn fetch(&mut self, channel: usize, memory: &Memory) -> Option<u16> {
        let address = self.transfer(channel)?;
        Some(if channel < 4 { memory.read_u8(address).into() } else { memory.read_u16(address) })
    }

    /// Gives the channel a byte or a word, and says whether it was taken. A channel that is masked takes nothing, and
    /// one that is set to verify or to read counts the transfer but leaves memory alone.
    pub(super) fn store(&mut self, channel: usize, value: u16, memory: &mut Memory) -> bool {
        let Some(address) = self.transfer(channel) else { return false };
        match self.controllers[channel / 4].channels[channel % 4].mode & MODE_DIRECTION {
            MODE_TO_MEMORY if channel < 4 => memory.write_u8(address, value as u8),
            MODE_TO_MEMORY => memory.write_u16(address, value),
            _ => {}
        }
        true
    }

    /// Counts one transfer and gives its place in memory. The address never carries into the page.
    fn transfer(&mut self, channel: usize) -> Option<u32> {
        let address = u32::from(self.controllers[channel / 4].transfer(channel % 4)?);
        let page = u32::from(self.pages[PAGE_REGISTERS[channel]]);
        Some(if channel < 4 { page << 16 | address } else { (page & !1) << 16 | address << 1 })
    }
}
