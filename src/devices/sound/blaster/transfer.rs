//! A block of samples on its way between memory and the Sound Blaster's converters.

use jitdos_jit::Memory;

use super::adpcm::{Decoder, Packing};
use super::{IRQ_8_BIT, IRQ_16_BIT};
use crate::clock::Time;
use crate::devices::dma::Dma;
use crate::devices::sound::mixer::{Gain, Mixer, are_levels};
use crate::devices::sound::unsigned_level;

/// The middle of an unsigned sample's range. It is also all that the inputs ever hear.
const SILENCE: u16 = 0x8000;

/// The card's way to memory.
pub(super) struct Channels<'a> {
    pub(super) bytes: Option<usize>,
    /// With none, words go through the 8-bit channel in halves.
    pub(super) words: Option<usize>,
    pub(super) dma: &'a mut Dma,
    pub(super) memory: &'a mut Memory,
}

impl Channels<'_> {
    fn fetch_byte(&mut self) -> Option<u8> {
        self.dma.fetch(self.bytes?, self.memory).map(|byte| byte as u8)
    }

    fn fetch_word(&mut self) -> Option<u16> {
        match self.words {
            Some(channel) => self.dma.fetch(channel, self.memory),
            None => Some(u16::from_le_bytes([self.fetch_byte()?, self.fetch_byte()?])),
        }
    }

    pub(super) fn store_byte(&mut self, byte: u8) -> bool {
        self.bytes.is_some_and(|channel| self.dma.store(channel, byte.into(), self.memory))
    }

    fn store_word(&mut self, word: u16) -> bool {
        match self.words {
            Some(channel) => self.dma.store(channel, word, self.memory),
            None => word.to_le_bytes().into_iter().all(|byte| self.store_byte(byte)),
        }
    }
}

/// The converter that plays, and the volume after it.
pub(super) struct Dac {
    input: [i32; 2],
    gain: Gain,
    output: [i32; 2],
}

jitdos_jit::record! {
    Dac { input, gain, output }
    check |it, _| it.input.into_iter().all(|level| i16::try_from(level).is_ok()) && are_levels(it.output)
}

impl Dac {
    pub(super) fn new() -> Self {
        Self { input: [0; 2], gain: Gain::FULL, output: [0; 2] }
    }

    pub(super) fn set_gain(&mut self, gain: Gain, time: Time, mixer: &mut Mixer) {
        self.gain = gain;
        mixer.step(&mut self.output, gain.apply(self.input), time);
    }

    /// Plays an unsigned sample on one side, or on both.
    pub(super) fn play(&mut self, sample: u16, side: Option<usize>, time: Time, mixer: &mut Mixer) {
        match side {
            Some(side) => self.input[side] = unsigned_level(sample),
            None => self.input = [unsigned_level(sample); 2],
        }
        mixer.step(&mut self.output, self.gain.apply(self.input), time);
    }
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    PlayBytes,
    PlayWords,
    PlayAdpcm(Packing),
    /// The first byte is a plain sample, and the rest are `PlayAdpcm`.
    PlayReference(Packing),
    RecordBytes,
    RecordWords,
    Silence,
}

jitdos_jit::choice! {
    Kind { PlayBytes, PlayWords, PlayAdpcm(it), PlayReference(it), RecordBytes, RecordWords, Silence }
}

#[derive(Clone, Copy)]
pub(super) struct Transfer {
    kind: Kind,
    pub(super) is_signed: bool,
    pub(super) is_stereo: bool,
    pub(super) repeats: bool,
    /// The bytes, words or silent samples in a block. With none, the DSP's block size counts, as it then stands.
    pub(super) length: Option<u32>,
    pub(super) left: u32,
    is_right_side: bool,
}

jitdos_jit::record! {
    Transfer { kind, is_signed, is_stereo, repeats, length, left, is_right_side }
    check |it, _| it.length != Some(0)
}

impl Transfer {
    /// One block of unsigned mono samples.
    pub(super) fn new(kind: Kind, length: u32) -> Self {
        Self {
            kind,
            is_signed: false,
            is_stereo: false,
            repeats: false,
            length: Some(length),
            left: length,
            is_right_side: false,
        }
    }

    /// The interrupt that ends a block.
    pub(super) fn cause(&self) -> u8 {
        if matches!(self.kind, Kind::PlayWords | Kind::RecordWords) { IRQ_16_BIT } else { IRQ_8_BIT }
    }

    pub(super) fn is_recording(&self) -> bool {
        matches!(self.kind, Kind::RecordBytes | Kind::RecordWords)
    }

    /// Moves one byte or word, unless its channel is masked. `emit` is given each sample to play, with its side,
    /// or nothing for a sample that only takes time.
    pub(super) fn step(
        &mut self,
        channels: &mut Channels,
        decoder: &mut Decoder,
        mut emit: impl FnMut(Option<(u16, Option<usize>)>),
    ) -> Option<()> {
        let sign = if self.is_signed { SILENCE } else { 0 };
        let side = self.is_stereo.then_some(usize::from(self.is_right_side));
        let mut play = |sample: u16| emit(Some((sample ^ sign, side)));
        match self.kind {
            Kind::PlayBytes => play(u16::from(channels.fetch_byte()?) << 8),
            Kind::PlayWords => play(channels.fetch_word()?),
            Kind::PlayAdpcm(packing) => {
                for code in packing.codes(channels.fetch_byte()?) {
                    play(u16::from(decoder.decode(code, packing)) << 8);
                }
            }
            Kind::PlayReference(packing) => {
                let reference = channels.fetch_byte()?;
                *decoder = Decoder::new(reference);
                self.kind = Kind::PlayAdpcm(packing);
                play(u16::from(reference) << 8);
            }
            Kind::RecordBytes => channels.store_byte(((SILENCE ^ sign) >> 8) as u8).then(|| emit(None))?,
            Kind::RecordWords => channels.store_word(SILENCE ^ sign).then(|| emit(None))?,
            Kind::Silence => play(SILENCE),
        }
        self.is_right_side = !self.is_right_side;
        self.left -= 1;
        Some(())
    }
}
