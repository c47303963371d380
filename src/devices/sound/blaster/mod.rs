//! A Sound Blaster at 220h: its ports. It starts on IRQ 7 and DMA channels 1 and 5, and follows a program to others.
//!
//! Memory is reached a millisecond at a time, at the card's own deadlines, so that what is heard does not depend on
//! when the host asks for it.

mod adpcm;
mod controls;
mod dsp;
mod line;
mod transfer;

use jitdos_jit::Memory;

use self::controls::Controls;
use self::dsp::Dsp;
use self::line::Line;
use self::transfer::Dac;
use super::mixer::{Gain, Mixer};
use crate::clock::Time;
use crate::devices::cards::{BlasterModel, Cards};
use crate::devices::dma::Dma;
use crate::devices::pic::Pic;

const MIXER_INDEX: u16 = 0x4;
const MIXER_DATA: u16 = 0x5;
const RESET: u16 = 0x6;
const READ_DATA: u16 = 0xA;
const WRITE: u16 = 0xC;
/// Reading it also acknowledges an 8-bit interrupt.
const READ_STATUS: u16 = 0xE;
const ACKNOWLEDGE_16_BIT: u16 = 0xF;

/// The mixer's register that says who is interrupting, and its bits.
const IRQ_STATUS: u8 = 0x82;
const IRQ_8_BIT: u8 = 0x01;
const IRQ_16_BIT: u8 = 0x02;
pub(super) const IRQ_MPU: u8 = 0x04;

pub(super) struct Blaster {
    cards: Cards,
    line: Line,
    dsp: Dsp,
    dac: Dac,
    controls: Controls,
    /// Kept at hand, since every write to the OPL asks for it.
    music_gain: Gain,
    mixer_index: u8,
    is_in_reset: bool,
    irq_status: u8,
}

jitdos_jit::record! {
    Blaster {
        cards = Cards::default(), line = Line::default(), dsp, dac, controls, music_gain, mixer_index, is_in_reset,
        irq_status
    }
}

impl Blaster {
    pub(super) fn new(cards: Cards) -> Self {
        Self {
            cards,
            line: Line::default(),
            dsp: Dsp::new(cards.blaster),
            dac: Dac::new(),
            controls: Controls::new(cards),
            music_gain: Gain::FULL,
            mixer_index: 0,
            is_in_reset: false,
            irq_status: 0,
        }
    }

    pub(super) fn deadline(&self) -> Time {
        self.dsp.deadline()
    }

    pub(super) fn test_duration(&self, now: Time) -> Option<Time> {
        self.dsp.test_duration(now)
    }

    /// How loud the OPL and the MIDI synthesiser are.
    pub(super) fn music_gain(&self) -> Gain {
        self.music_gain
    }

    pub(super) fn is_mixer_data(port: u16) -> bool {
        port % 16 == MIXER_DATA
    }

    /// Whether the model has the mixer's register that is selected.
    fn has_mixer_register(&self) -> bool {
        self.cards.blaster >= if controls::is_new(self.mixer_index) { BlasterModel::Sb16 } else { BlasterModel::SbPro }
    }

    fn selects_irq(&self) -> bool {
        usize::from(self.mixer_index) == controls::IRQ_SELECT
    }

    pub(super) fn input(&mut self, port: u16, pic: &mut Pic) -> u8 {
        match port % 16 {
            MIXER_DATA if !self.has_mixer_register() => 0xFF,
            MIXER_DATA if let Some(irq) = self.line.found().filter(|_| self.selects_irq()) => controls::irq_bit(irq),
            MIXER_INDEX => self.mixer_index,
            MIXER_DATA if self.mixer_index == IRQ_STATUS => self.irq_status,
            MIXER_DATA => self.controls.read(self.mixer_index),
            READ_DATA => self.dsp.read(),
            WRITE => 0x7F, // never busy
            READ_STATUS => {
                self.acknowledge(IRQ_8_BIT, pic);
                if self.dsp.has_reply() { 0xFF } else { 0x7F }
            }
            ACKNOWLEDGE_16_BIT => {
                self.acknowledge(IRQ_16_BIT, pic);
                0xFF
            }
            _ => 0xFF,
        }
    }

    /// Writes a port, and gives the byte that leaves by the MIDI socket, if one does.
    pub(super) fn output(&mut self, port: u16, value: u8, now: Time, pic: &mut Pic, mixer: &mut Mixer) -> Option<u8> {
        match port % 16 {
            MIXER_INDEX => self.mixer_index = value,
            MIXER_DATA if self.has_mixer_register() => {
                if self.selects_irq() {
                    self.line.forget();
                }
                self.controls.write(self.mixer_index, value);
                self.dac.set_gain(self.controls.voice_gain(), now, mixer);
                self.music_gain = self.controls.music_gain();
                mixer.set_tone(self.controls.tone(), now);
            }
            RESET if value & 1 != 0 => {
                self.dsp = Dsp::new(self.cards.blaster);
                self.is_in_reset = true;
                self.line.forget();
                self.acknowledge(IRQ_8_BIT | IRQ_16_BIT, pic);
            }
            RESET if std::mem::take(&mut self.is_in_reset) => self.dsp.announce(),
            WRITE if !self.is_in_reset => {
                return self.dsp.write(value, self.controls.is_stereo(), now, &mut self.dac, mixer);
            }
            _ => {}
        }
        None
    }

    /// Plays or records what is due by `now`.
    pub(super) fn advance(&mut self, now: Time, dma: &mut Dma, pic: &mut Pic, memory: &mut Memory, mixer: &mut Mixer) {
        let mut channels = self.controls.channels(self.cards.fixed_dma().is_none(), dma, memory);
        let causes = self.dsp.advance(now, &mut channels, &mut self.dac, mixer);
        self.interrupt(causes, pic, memory);
    }

    /// The line that it is set to. Older models have a jumper in place of the mixer's register.
    fn own_irq(&self) -> Option<u8> {
        self.controls.irq().or(self.cards.fixed_irq().map(controls::bus_line))
    }

    pub(super) fn interrupt(&mut self, causes: u8, pic: &mut Pic, memory: &Memory) {
        self.irq_status |= causes;
        if let Some(irq) = self.own_irq().filter(|_| causes != 0) {
            // A program that is only setting MIDI up listens on other lines for other reasons.
            let may_move = self.cards.fixed_irq().is_none() && causes != IRQ_MPU;
            self.line.raise(irq, may_move, pic, memory);
        }
    }

    /// The line falls with its last cause, so a program that polls is not interrupted afterwards.
    pub(super) fn acknowledge(&mut self, causes: u8, pic: &mut Pic) {
        let was_high = self.irq_status != 0;
        self.irq_status &= !causes;
        if was_high && self.irq_status == 0 {
            self.line.lower(self.own_irq(), pic);
        }
    }

    /// Follows a change of the interrupt masks.
    pub(super) fn notice_masks(&mut self, pic: &mut Pic) {
        self.line.drop_stale(pic);
    }
}
