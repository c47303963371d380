//! Records sound as a WAV file, silences included, so that it is as long as the run.

use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use hound::{SampleFormat, WavSpec, WavWriter};

use super::file::Replacement;
use crate::clock::{SECOND, Time};
use crate::devices::sound::{SAMPLE_RATE, Sound};
use crate::frontend::ending::Ending;
use crate::frontend::host_file::HostFile;

const FORMAT: WavSpec =
    WavSpec { channels: 2, sample_rate: SAMPLE_RATE, bits_per_sample: 16, sample_format: SampleFormat::Int };
/// A WAV file counts its bytes in 32 bits, which is a little over this many hours.
const MAX_HOURS: u64 = 6;
const MAX_FRAMES: u64 = MAX_HOURS * 3600 * SAMPLE_RATE as u64;

pub(super) struct WavRecorder {
    path: PathBuf,
    writer: WavWriter<BufWriter<HostFile>>,
    replacement: Replacement,
}

impl WavRecorder {
    pub(super) fn create(path: &Path) -> Result<Self, Ending> {
        // The header is completed last, which takes a file that can seek.
        if path == Path::new(super::STDOUT) {
            return Err(Ending::failed("--wav needs a file, and cannot write to standard output"));
        }
        let (file, replacement) =
            Replacement::begin(path).map_err(|error| Ending::cannot_write(path.display(), &error))?;
        let writer = WavWriter::new(BufWriter::new(file), FORMAT).map_err(|error| failure(path, error))?;
        Ok(Self { path: path.into(), writer, replacement })
    }

    /// Adds sound from a machine that was switched on at `origin`, which for a state is before the run.
    pub(super) fn add(&mut self, sound: &Sound, origin: i64) -> Result<(), Ending> {
        let start = sound.start as i64 + origin.signum() * frames_in(origin.unsigned_abs()) as i64;
        let early = (i64::from(self.writer.duration()) - start).clamp(0, sound.frames.len() as i64);
        self.write_at((start + early).max(0) as u64, &sound.frames[early as usize..])
    }

    pub(super) fn finish(mut self, end: Time) -> Result<(), Ending> {
        self.write_at(frames_in(end).min(MAX_FRAMES), &[])?;
        self.writer.finalize().map_err(|error| failure(&self.path, error))?;
        self.replacement.commit().map_err(|error| Ending::cannot_write(self.path.display(), &error))
    }

    fn write_at(&mut self, start: u64, frames: &[[i16; 2]]) -> Result<(), Ending> {
        if start + frames.len() as u64 > MAX_FRAMES {
            return Err(Ending::Failed(format!("{} is full: a WAV file holds {MAX_HOURS} hours", self.path.display())));
        }
        let silence = std::iter::repeat_n([0; 2], start.saturating_sub(self.writer.duration().into()) as usize);
        let mut samples = silence.chain(frames.iter().copied()).flatten();
        let written = samples.try_for_each(|sample| self.writer.write_sample(sample));
        written.inspect_err(|_| self.replacement.abandon()).map_err(|error| failure(&self.path, error))
    }
}

fn frames_in(time: Time) -> u64 {
    (u128::from(time) * u128::from(SAMPLE_RATE) / u128::from(SECOND)) as u64
}

fn failure(path: &Path, error: hound::Error) -> Ending {
    let error = if let hound::Error::IoError(error) = error { error } else { io::Error::other(error) };
    Ending::cannot_write(path.display(), &error)
}
