//! Records the picture as a GIF, holding no more than two frames in memory.
//!
//! Each frame is the rectangle that changed, with a palette of its own, so colours are exact across mode and palette
//! changes. Only a rectangle of more than 256 colours is approximated. A GIF has one size: that of the first picture
//! that is not a blank text screen. Other modes are scaled to it.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gif::{Encoder, EncodingError, Repeat};

use super::{Output, rgb};
use crate::clock::{MILLISECOND, Time};
use crate::frontend::ending::Ending;
use crate::screen::Frame;

/// GIF's unit of delay.
const TICK: Time = 10 * MILLISECOND;
/// Browsers slow down any GIF that is faster than this.
const PERIOD: Time = 2 * TICK;
/// The quantiser's trade of quality for time, from 1 to 30.
const QUANTISER_SPEED: i32 = 20;

pub(super) struct GifRecorder {
    output: Output,
    /// The end of the time that is accounted for by the frames so far.
    recorded: Time,
    /// The blank screen before the first picture, in ticks.
    lead_in: u64,
    film: Option<Film>,
}

/// A GIF that has begun.
struct Film {
    /// Encodes into memory, which is emptied into the file after each frame.
    encoder: Encoder<Vec<u8>>,
    shown: Frame,
    /// The newest frame and its delay, which grows for as long as nothing changes.
    pending: (gif::Frame<'static>, u64),
}

impl GifRecorder {
    pub(super) fn create(path: &Path, now: Time) -> Result<Self, Ending> {
        Ok(Self { output: Output::create(path)?, recorded: now, lead_in: 0, film: None })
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
            None => self.film.insert(Film::new(frame, self.lead_in).map_err(|error| failure(&self.output, error))?),
        };
        film.add(frame, ticks).map_err(|error| failure(&self.output, error))?;
        self.output.write(&std::mem::take(film.encoder.get_mut()))
    }

    /// Ends on `last`, unless that is the blank screen that a program leaves behind.
    pub(super) fn finish(mut self, last: &Frame, is_blank: bool, now: Time) -> Result<PathBuf, Ending> {
        if self.film.is_none() || !is_blank && now > self.recorded + TICK / 10 {
            self.add(last, false, now)?;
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

impl Film {
    /// Starts with a black picture of the size of `first`, for `lead_in` ticks.
    fn new(first: &Frame, lead_in: u64) -> Result<Self, EncodingError> {
        let mut encoder = Encoder::new(Vec::new(), first.width as u16, first.height as u16, &[])?;
        encoder.set_repeat(Repeat::Infinite)?;
        let shown = if lead_in == 0 { first.clone() } else { Frame { pixels: vec![0; first.pixels.len()], ..*first } };
        let pending = (cut(&shown, 0..shown.width, 0..shown.height), lead_in);
        Ok(Self { encoder, shown, pending })
    }

    fn add(&mut self, frame: &Frame, ticks: u64) -> Result<(), EncodingError> {
        let frame = scaled(frame, self.shown.width, self.shown.height);
        if let Some((columns, rows)) = changed(&self.shown, &frame) {
            self.write_pending()?;
            self.pending.0 = cut(&frame, columns, rows);
            self.shown = frame;
        }
        self.pending.1 += ticks;
        Ok(())
    }

    fn write_pending(&mut self) -> Result<(), EncodingError> {
        let (frame, ticks) = &mut self.pending;
        while *ticks > 0 {
            frame.delay = u16::try_from(*ticks).unwrap_or(u16::MAX - 1);
            *ticks -= u64::from(frame.delay);
            self.encoder.write_frame(frame)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<u8>, EncodingError> {
        self.write_pending()?;
        self.encoder.into_inner()
    }
}

/// `frame` at another size, with no new colours.
fn scaled(frame: &Frame, width: usize, height: usize) -> Frame {
    if (frame.width, frame.height) == (width, height) {
        return frame.clone();
    }
    let rows = (0..height).map(|y| &frame.pixels[y * frame.height / height * frame.width..]);
    let pixels = rows.flat_map(|row| (0..width).map(move |x| row[x * frame.width / width])).collect();
    Frame { width, height, pixels }
}

/// The columns and rows that hold every difference.
fn changed(old: &Frame, new: &Frame) -> Option<(Range<usize>, Range<usize>)> {
    let rows = old.pixels.chunks(old.width).zip(new.pixels.chunks(old.width)).enumerate();
    let spans = rows.filter(|(_, (old, new))| old != new).filter_map(|(y, (old, new))| {
        let differs = |(old, new): (&u32, &u32)| old != new;
        Some((old.iter().zip(new).position(differs)?..old.iter().zip(new).rposition(differs)? + 1, y..y + 1))
    });
    spans.reduce(|(a, top), (b, bottom)| (a.start.min(b.start)..a.end.max(b.end), top.start..bottom.end))
}

fn cut(frame: &Frame, columns: Range<usize>, rows: Range<usize>) -> gif::Frame<'static> {
    let (width, height) = (columns.len() as u16, rows.len() as u16);
    let lines: Vec<&[u32]> = rows.clone().map(|y| &frame.pixels[y * frame.width..][columns.clone()]).collect();
    let pixels = lines.concat();
    let image = match indexed(&pixels) {
        Some((indices, palette)) => gif::Frame::from_palette_pixels(width, height, indices, rgb(&palette), None),
        None => gif::Frame::from_rgb_speed(width, height, &rgb(&pixels), QUANTISER_SPEED),
    };
    gif::Frame { left: columns.start as u16, top: rows.start as u16, dispose: gif::DisposalMethod::Keep, ..image }
}

/// The pixels as indices into a palette, if their colours fit in one.
fn indexed(pixels: &[u32]) -> Option<(Vec<u8>, Vec<u32>)> {
    const GUESSES: usize = 4093;
    let mut palette: Vec<u32> = Vec::new();
    let mut guesses = [0u8; GUESSES];
    let mut indices = Vec::with_capacity(pixels.len());
    for &colour in pixels {
        let guess = &mut guesses[colour as usize % GUESSES];
        if palette.get(usize::from(*guess)) != Some(&colour) {
            let index = palette.iter().position(|&known| known == colour).unwrap_or(palette.len());
            *guess = u8::try_from(index).ok()?;
            palette.extend((index == palette.len()).then_some(colour));
        }
        indices.push(*guess);
    }
    Some((indices, palette))
}
