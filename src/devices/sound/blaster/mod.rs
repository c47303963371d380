//! A Sound Blaster 16 at 220h: its ports and its interrupt line. It starts on IRQ 7 and DMA channels 1 and 5.
//!
//! Memory is reached a millisecond at a time, at the card's own deadlines, so that what is heard does not depend on
//! when the host asks for it.

mod adpcm;
mod controls;
mod dsp;
mod transfer;

use jitdos_jit::Memory;

use self::controls::Controls;
use self::dsp::Dsp;
use self::transfer::Dac;
use super::mixer::{Gain, Mixer};
use crate::clock::Time;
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
    dsp: Dsp,
    dac: Dac,
    controls: Controls,
    /// Kept at hand, since every write to the OPL asks for it.
    music_gain: Gain,
    mixer_index: u8,
    is_in_reset: bool,
    irq_status: u8,
}

jitdos_jit::record! { Blaster { dsp, dac, controls, music_gain, mixer_index, is_in_reset, irq_status } }

impl Blaster {
    pub(super) fn new() -> Self {
        Self {
            dsp: Dsp::new(),
            dac: Dac::new(),
            controls: Controls::new(),
            music_gain: Gain::FULL,
            mixer_index: 0,
            is_in_reset: false,
            irq_status: 0,
        }
    }

    pub(super) fn deadline(&self) -> Time {
        self.dsp.deadline()
    }

    /// How loud the OPL and the MIDI synthesiser are.
    pub(super) fn music_gain(&self) -> Gain {
        self.music_gain
    }

    pub(super) fn is_mixer_data(port: u16) -> bool {
        port % 16 == MIXER_DATA
    }

    pub(super) fn input(&mut self, port: u16, pic: &mut Pic) -> u8 {
        match port % 16 {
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
            MIXER_DATA => {
                self.controls.write(self.mixer_index, value);
                self.dac.set_gain(self.controls.voice_gain(), now, mixer);
                self.music_gain = self.controls.music_gain();
                mixer.set_tone(self.controls.tone(), now);
            }
            RESET if value & 1 != 0 => {
                (self.dsp, self.is_in_reset) = (Dsp::new(), true);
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
        let causes = self.dsp.advance(now, &mut self.controls.channels(dma, memory), &mut self.dac, mixer);
        self.interrupt(causes, pic);
    }

    pub(super) fn interrupt(&mut self, causes: u8, pic: &mut Pic) {
        self.irq_status |= causes;
        if let Some(irq) = self.controls.irq().filter(|_| causes != 0) {
            pic.raise(irq);
        }
    }

    /// The line falls with its last cause, so a program that polls is not interrupted afterwards.
    pub(super) fn acknowledge(&mut self, causes: u8, pic: &mut Pic) {
        let was_high = self.irq_status != 0;
        self.irq_status &= !causes;
        if let Some(irq) = self.controls.irq().filter(|_| was_high && self.irq_status == 0) {
            pic.lower(irq);
        }
    }
}
