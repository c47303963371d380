//! A track in WAV, FLAC, Ogg Vorbis or MP3, as the samples that a CD would have: 44,100 a second, in stereo, of 16 bits.
//!
//! It is decoded as it is played, and only the last moment of it is held.

use std::io;
use std::sync::Arc;

use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream};

use super::Reader;
use crate::host::{Image, Shared};

const CD_RATE: u64 = 44_100;
/// The bytes of a stereo sample.
const SAMPLE: usize = 4;
/// So many samples before the last read are kept, since reads overlap.
const LOOK_BACK: u64 = 1 << 14;
/// No CD holds more seconds.
const LONGEST: u64 = 100 * 60;

impl MediaSource for Reader {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.image.size())
    }
}

/// A file that is being decoded from its start.
struct Stream {
    format: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    rate: u64,
    /// In samples, if its header tells.
    length: Option<u64>,
    /// The samples from number `start` on.
    samples: Vec<[i16; 2]>,
    start: u64,
}

impl Stream {
    fn open(file: &Arc<dyn Image>) -> Result<Self, Error> {
        let source = MediaSourceStream::new(Box::new(Reader::new(file.clone())), Default::default());
        let format =
            symphonia::default::get_probe().probe(&Hint::new(), source, Default::default(), Default::default())?;
        let none = || Error::Unsupported("it has no sound");
        let track = format.default_track(TrackType::Audio).ok_or_else(none)?;
        let parameters = track.codec_params.as_ref().and_then(|it| it.audio()).ok_or_else(none)?;
        let decoder = symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default())?;
        let rate = parameters.sample_rate.filter(|rate| (1000..=384_000).contains(rate)).ok_or_else(none)?.into();
        Ok(Self { length: track.num_frames, format, decoder, rate, samples: Vec::new(), start: 0 })
    }

    fn end(&self) -> u64 {
        self.start + self.samples.len() as u64
    }

    /// Decodes up to sample `end` or the end of the file, and forgets what is before `kept`.
    fn advance(&mut self, kept: u64, end: u64) {
        let mut interleaved: Vec<i16> = Vec::new();
        while self.end() < end {
            let Ok(Some(packet)) = self.format.next_packet() else { break };
            // A damaged packet is passed over, as a player would.
            let Ok(decoded) = self.decoder.decode(&packet) else { continue };
            decoded.copy_to_vec_interleaved(&mut interleaved);
            let forgotten = kept.saturating_sub(self.start).min(self.samples.len() as u64);
            self.samples.drain(..forgotten as usize);
            self.start += forgotten;
            let channels = decoded.num_planes().max(1);
            self.samples.extend(interleaved.chunks_exact(channels).map(|all| [all[0], all[1.min(channels - 1)]]));
        }
    }

    /// The sample at a place that is counted in 44,100ths of one of its own.
    fn sample_at(&self, place: u64) -> [i16; 2] {
        let index = (place / CD_RATE - self.start) as usize;
        let share = (place % CD_RATE) as i64;
        let [before, after] = [index, index + 1].map(|index| self.samples.get(index).copied().unwrap_or_default());
        [0, 1].map(|side| {
            let [before, after] = [before[side], after[side]].map(i64::from);
            (before + (after - before) * share / CD_RATE as i64) as i16
        })
    }
}

pub(super) struct DecodedTrack {
    file: Arc<dyn Image>,
    stream: Shared<Option<Stream>>,
    size: u64,
}

impl DecodedTrack {
    pub(super) fn open(file: Arc<dyn Image>) -> Result<Self, Error> {
        let mut stream = Stream::open(&file)?;
        let most = LONGEST * stream.rate;
        let length = stream.length.unwrap_or_else(|| {
            stream.advance(most, most);
            stream.end()
        });
        Ok(Self { file, stream: Shared::new(None), size: length.min(most) * CD_RATE / stream.rate * SAMPLE as u64 })
    }
}

impl Image for DecodedTrack {
    fn size(&self) -> u64 {
        self.size
    }

    /// The offset and the length are whole samples.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let first = offset / SAMPLE as u64;
        let wanted = buffer.as_chunks_mut::<SAMPLE>().0;
        let slot = &mut *self.stream.lock();
        let stream = match slot {
            Some(stream) if first * stream.rate / CD_RATE >= stream.start => stream,
            _ => slot.insert(Stream::open(&self.file).map_err(io::Error::other)?),
        };
        let [start, end] = [first, first + wanted.len() as u64].map(|sample| sample * stream.rate / CD_RATE);
        stream.advance(start.saturating_sub(LOOK_BACK), end + 2);
        for (number, bytes) in (first..).zip(wanted) {
            bytes.copy_from_slice(stream.sample_at(number * stream.rate).map(i16::to_le_bytes).as_flattened());
        }
        Ok(())
    }
}
