//! Records the picture as a GIF, holding no more than two frames in memory.
//!
//! Each frame is the rectangle that changed, with a palette of its own, so colours are exact across mode and palette
//! changes. Only a rectangle of more than 256 colours is approximated. A GIF has one size: that of the first picture
//! that is not a blank text screen. Other modes are scaled to it.
//!
//! An effect that changes every pixel costs tens of kilobytes a frame if it is exact, so a recording has a [`Budget`].
//! A picture that stands still becomes exact again, and so is the last.

mod budget;
mod lzw;
mod patch;

use std::io;
use std::path::{Path, PathBuf};

use gif::{Encoder, EncodingError, Repeat};

use self::budget::Budget;
use super::Output;
use crate::clock::{MILLISECOND, Time};
use crate::frontend::ending::Ending;
use crate::frontend::message;
use crate::screen::Frame;

/// GIF's unit of delay.
const TICK: Time = 10 * MILLISECOND;
/// Browsers slow down any GIF that is faster than this.
const PERIOD: Time = 2 * TICK;

pub(super) struct GifRecorder {
    output: Output,
    /// The end of the time that is accounted for by the frames so far.
    recorded: Time,
    /// The blank screen before the first picture, in ticks.
    lead_in: u64,
    film: Option<Animation>,
    budget: Budget,
    has_economised: bool,
}

/// A GIF that has begun.
struct Animation {
    /// Encodes into memory, which is emptied into the file after each frame.
    encoder: Encoder<Vec<u8>>,
    shown: Frame,
    /// The picture that `shown` stands for, and whether it does so exactly.
    source: (Frame, bool),
    /// The newest frame and its delay, which grows for as long as nothing changes.
    pending: (gif::Frame<'static>, u64),
}

impl GifRecorder {
    pub(super) fn create(path: &Path, kilobytes_a_second: u32, now: Time) -> Result<Self, Ending> {
        let output = Output::create(path)?;
        let budget = Budget::new(kilobytes_a_second);
        Ok(Self { output, recorded: now, lead_in: 0, film: None, budget, has_economised: false })
    }

    pub(super) fn next_picture(&self) -> Time {
        self.recorded + PERIOD
    }

    /// Shows `frame` for the time since the last one.
    pub(super) fn add(&mut self, frame: &Frame, is_blank: bool, now: Time) -> Result<(), Ending> {
        let periods = (now.saturating_sub(self.recorded) / PERIOD).max(1);
        self.recorded += periods * PERIOD;
        let ticks = periods * PERIOD / TICK;
        let film = match &mut self.film {
            Some(film) => film,
            None if is_blank => {
                self.lead_in += ticks;
                return Ok(());
            }
            None => {
                self.film.insert(Animation::new(frame, self.lead_in).map_err(|error| failure(&self.output, error))?)
            }
        };
        self.budget.pass(ticks);
        let tolerance = self.budget.tolerance();
        self.has_economised = self.has_economised || tolerance != Some(0) && *frame != film.source.0;
        let size = tolerance.map_or(Ok(None), |tolerance| film.show(frame, tolerance));
        if let Some(size) = size.map_err(|error| failure(&self.output, error))? {
            self.budget.spend(size);
        }
        film.pending.1 += ticks;
        self.output.write(&std::mem::take(film.encoder.get_mut()))
    }

    /// Ends on `last`, unless that is the blank screen that a program leaves behind.
    pub(super) fn finish(mut self, last: &Frame, is_blank: bool, now: Time) -> Result<PathBuf, Ending> {
        let rate = std::mem::replace(&mut self.budget, Budget::new(0)).kilobytes_a_second();
        if self.film.is_none() || !is_blank && now > self.recorded + TICK / 10 {
            self.add(last, false, now)?;
        } else if let Some(film) = self.film.as_mut().filter(|_| self.has_economised && !is_blank) {
            film.pending.1 -= PERIOD / TICK;
            film.show(last, 0).map_err(|error| failure(&self.output, error))?;
            film.pending.1 += PERIOD / TICK;
        }
        if self.has_economised {
            let name = self.output.path().display();
            message::say(format_args!(
                "{name} gives up some colours or frames to keep to {rate} kB a second; --gif-rate 0 keeps them all"
            ));
        }
        if let Some(film) = self.film {
            let rest = film.finish().map_err(|error| failure(&self.output, error))?;
            self.output.write(&rest)?;
        }
        self.output.flush()?;
        Ok(self.output.path().into())
    }
}

fn failure(output: &Output, error: EncodingError) -> Ending {
    Ending::cannot_write(output.path().display(), &io::Error::other(error))
}

impl Animation {
    /// Starts with a black picture of the size of `first`, for `lead_in` ticks.
    fn new(first: &Frame, lead_in: u64) -> Result<Self, EncodingError> {
        let mut encoder = Encoder::new(Vec::new(), first.width as u16, first.height as u16, &[])?;
        encoder.set_repeat(Repeat::Infinite)?;
        let shown = if lead_in == 0 { first.clone() } else { Frame { pixels: vec![0; first.pixels.len()], ..*first } };
        let pending = (patch::whole(&shown), lead_in);
        let source = (Frame::default(), false);
        Ok(Self { encoder, shown, source, pending })
    }

    /// Makes `frame` the picture, to within `tolerance`, and gives the bytes that this takes if there is a change.
    fn show(&mut self, frame: &Frame, tolerance: u32) -> Result<Option<usize>, EncodingError> {
        if *frame == self.source.0 && (self.source.1 || tolerance > 0) {
            return Ok(None);
        }
        self.source = (frame.clone(), tolerance == 0);
        let frame = frame.scaled(self.shown.width, self.shown.height);
        let Some(mut patch) = patch::update(&mut self.shown, &frame, tolerance) else { return Ok(None) };
        // A frame that has had no time is never written, so its changes must be in this one.
        if self.pending.1 == 0 {
            patch = patch::whole(&frame);
            self.shown = frame;
        }
        self.write_pending()?;
        let size = patch.buffer.len() + patch.palette.as_ref().map_or(0, Vec::len);
        self.pending.0 = patch;
        Ok(Some(size))
    }

    fn write_pending(&mut self) -> Result<(), EncodingError> {
        let (frame, ticks) = &mut self.pending;
        while *ticks > 0 {
            frame.delay = u16::try_from(*ticks).unwrap_or(u16::MAX - 1);
            *ticks -= u64::from(frame.delay);
            self.encoder.write_lzw_pre_encoded_frame(frame)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<u8>, EncodingError> {
        self.write_pending()?;
        self.encoder.into_inner()
    }
}
