//! The Sound Blaster 16's mixer chip, the CT1745: volumes, tone, and the choice of IRQ and DMA channels.

use jitdos_jit::Memory;

use super::transfer::Channels;
use crate::devices::cards::Cards;
use crate::devices::dma::Dma;
use crate::devices::sound::mixer::Gain;
use crate::devices::sound::tone::Tone;

const RESET: u8 = 0x00;
const OLD_MICROPHONE: u8 = 0x0A;
/// The Sound Blaster Pro's, which the 16 lacks. Programs that were written for the Pro need it.
const OUTPUT_MODE: usize = 0x0E;
const STEREO: u8 = 0x02;

// Each of these is the left side, and the right is next.
const MASTER: usize = 0x30;
const VOICE: usize = 0x32;
const MIDI: usize = 0x34;
const CD: usize = 0x36;
const LINE: usize = 0x38;
const INPUT_SWITCHES: usize = 0x3D;
const OUTPUT_GAIN: usize = 0x41;
const TREBLE: usize = 0x44;
const BASS: usize = 0x46;

const MICROPHONE: usize = 0x3A;
const OUTPUT_SWITCHES: usize = 0x3C;
pub(super) const IRQ_SELECT: usize = 0x80;
const DMA_SELECT: usize = 0x81;

/// The line for each bit of [`IRQ_SELECT`]. The bus's IRQ 2 arrives as IRQ 9.
const IRQS: [u8; 4] = [9, 5, 7, 10];
const FULL_VOLUME: u8 = 0xF8;
const FLAT_TONE: u8 = 0x80;

pub(super) struct Controls([u8; 256]);

jitdos_jit::wrapper! { Controls }

/// The interrupt controller's line for one of the bus's IRQs.
pub(super) fn bus_line(irq: u8) -> u8 {
    if irq == 2 { 9 } else { irq }
}

/// The bit of [`IRQ_SELECT`] for a line, if it has one.
pub(super) fn irq_bit(line: u8) -> u8 {
    IRQS.iter().position(|&known| known == line).map_or(0, |bit| 1 << bit)
}

/// Whether a register is one that the Sound Blaster 16 added.
pub(super) fn is_new(index: u8) -> bool {
    usize::from(index) >= MASTER
}

/// The pair of volumes behind one of the Pro's registers, which has a nibble for each side.
fn pair_behind(index: u8) -> Option<usize> {
    match index {
        0x04 => Some(VOICE),
        0x22 => Some(MASTER),
        0x26 => Some(MIDI),
        0x28 => Some(CD),
        0x2E => Some(LINE),
        _ => None,
    }
}

/// The bits of a register that exist.
fn bits_of(index: u8) -> u8 {
    match index {
        0x30..=0x3A => 0xF8,
        0x3B | 0x3F..=0x42 => 0xC0,
        0x3C => 0x1F,
        0x3D | 0x3E => 0x7F,
        0x43 => 0x01,
        0x44..=0x47 => 0xF0,
        0x80 => 0x0F,
        0x81 => 0xEB,
        _ => 0xFF,
    }
}

/// The factor for so many steps of 2 dB.
fn factor(steps: i32) -> i32 {
    let ratio = if steps < 0 { 52_057 } else { 82_505 };
    (0..steps.abs()).fold(i64::from(Gain::UNIT), |factor, _| (factor * ratio) >> 16) as i32
}

impl Controls {
    pub(super) fn new(cards: Cards) -> Self {
        let mut controls = Self([0; 256]);
        controls.reset();
        controls.0[IRQ_SELECT] = irq_bit(bus_line(cards.fixed_irq().unwrap_or(Cards::USUAL_IRQ)));
        controls.0[DMA_SELECT] = 1 << cards.fixed_dma().unwrap_or(Cards::USUAL_DMA) | 1 << Cards::HIGH_DMA;
        controls
    }

    /// As in DOSBox the volumes go to full, where the chip has -14 dB: there is no amplifier to turn up.
    fn reset(&mut self) {
        self.0[..IRQ_SELECT].fill(0);
        self.0[MASTER..CD].fill(FULL_VOLUME);
        self.0[TREBLE..BASS + 2].fill(FLAT_TONE);
        self.0[OUTPUT_SWITCHES] = 0x1F;
        self.0[INPUT_SWITCHES..][..2].copy_from_slice(&[0x15, 0x0B]);
    }

    pub(super) fn read(&self, index: u8) -> u8 {
        match pair_behind(index) {
            Some(left) => self.0[left] & 0xF0 | self.0[left + 1] >> 4,
            None if index == OLD_MICROPHONE => self.0[MICROPHONE] >> 5,
            None => self.0[usize::from(index)],
        }
    }

    pub(super) fn write(&mut self, index: u8, value: u8) {
        match pair_behind(index) {
            Some(left) => {
                self.0[left] = value & 0xF0 | 0x08;
                self.0[left + 1] = value << 4 | 0x08;
            }
            None if index == RESET => self.reset(),
            None if index == OLD_MICROPHONE => self.0[MICROPHONE] = value << 5 | 0x18,
            None => self.0[usize::from(index)] = value & bits_of(index),
        }
    }

    pub(super) fn is_stereo(&self) -> bool {
        self.0[OUTPUT_MODE] & STEREO != 0
    }

    pub(super) fn irq(&self) -> Option<u8> {
        IRQS.get(self.0[IRQ_SELECT].trailing_zeros() as usize).copied()
    }

    /// The card's own DMA channels. If it `may_move`, one that is masked gives way to the last that was set up.
    pub(super) fn channels<'a>(&self, may_move: bool, dma: &'a mut Dma, memory: &'a mut Memory) -> Channels<'a> {
        let lowest = |bits: u8| (bits != 0).then(|| bits.trailing_zeros() as usize);
        let mut bytes = lowest(self.0[DMA_SELECT] & 0x0F);
        let mut words = lowest(self.0[DMA_SELECT] & 0xF0);
        let is_idle = |channel: Option<usize>| channel.is_some_and(|channel| dma.remaining(channel).is_none());
        if let Some(latest) = dma.latest_channel().filter(|_| may_move) {
            let is_narrow = latest < 4;
            if is_narrow && is_idle(bytes) {
                bytes = Some(latest);
            }
            if is_idle(words) {
                words = (!is_narrow).then_some(latest);
            }
        }
        Channels { bytes, words, dma, memory }
    }

    pub(super) fn voice_gain(&self) -> Gain {
        self.gain(VOICE)
    }

    pub(super) fn music_gain(&self) -> Gain {
        self.gain(MIDI)
    }

    fn gain(&self, source: usize) -> Gain {
        Gain([0, 1].map(|side| {
            let [own, master] = [source, MASTER].map(|volume| i32::from(self.0[volume + side] >> 3));
            let steps = (own - 31) + (master - 31) + 3 * i32::from(self.0[OUTPUT_GAIN + side] >> 6);
            if own == 0 || master == 0 { 0 } else { factor(steps) }
        }))
    }

    pub(super) fn tone(&self) -> Tone {
        // Levels 7 and 8 are both flat.
        let level = |register: u8| factor(i32::from(register >> 4) - 7 - i32::from(register >> 7));
        let [bass, treble] = [BASS, TREBLE].map(|left| Gain([level(self.0[left]), level(self.0[left + 1])]));
        Tone { bass, treble }
    }
}
