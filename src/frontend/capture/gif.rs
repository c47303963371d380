//! Records the picture as a GIF, holding no more than two frames in memory.
//!
//! Each frame is the rectangle that changed, with a palette of its own, so colours are exact across mode and palette
//! changes. Only a rectangle of more than 256 colours is approximated. A GIF has one size: that of the first picture
//! that is not a blank text screen. Other modes are scaled to it.
//!
//! An effect that changes every pixel costs tens of kilobytes a frame, however it is packed. So a recording has a rate
//! of bytes to keep to, and after a costly frame it waits until that is paid for.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gif::{Encoder, EncodingError, Repeat};

use super::{Output, lzw, rgb};
use crate::clock::{MILLISECOND, Time};
use crate::frontend::ending::Ending;
use crate::frontend::message;
use crate::screen::Frame;

/// GIF's unit of delay.
const TICK: Time = 10 * MILLISECOND;
/// Browsers slow down any GIF that is faster than this.
const PERIOD: Time = 2 * TICK;
/// The quantiser's trade of quality for time, from 1 to 30.
const QUANTISER_SPEED: i32 = 20;
/// However costly frames are, they come this many ticks apart at most.
const LONGEST_WAIT: u64 = 50;
/// How many ticks' worth of bytes can be saved up.
const MOST_SAVED: u64 = 25;

pub(super) struct GifRecorder {
    output: Output,
    /// The end of the time that is accounted for by the frames so far.
    recorded: Time,
    /// The blank screen before the first picture, in ticks.
    lead_in: u64,
    film: Option<Film>,
    budget: Budget,
}

struct Budget {
    /// Zero is no limit.
    bytes_a_tick: u64,
    /// The tick up to which the frames so far have used up the rate.
    paid_until: u64,
    has_held_back: bool,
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
    pub(super) fn create(path: &Path, kilobytes_a_second: u32, now: Time) -> Result<Self, Ending> {
        let budget = Budget { bytes_a_tick: u64::from(kilobytes_a_second) * 10, paid_until: 0, has_held_back: false };
        Ok(Self { output: Output::create(path)?, recorded: now, lead_in: 0, film: None, budget })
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
        let tick = self.recorded / TICK;
        if tick >= self.budget.paid_until {
            let size = film.show(frame).map_err(|error| failure(&self.output, error))?;
            let cost = (size as u64).checked_div(self.budget.bytes_a_tick).unwrap_or(0);
            let start = self.budget.paid_until.max(tick.saturating_sub(MOST_SAVED));
            self.budget.paid_until = (start + cost + u64::from(cost > 0)).min(tick + LONGEST_WAIT);
        } else {
            self.budget.has_held_back = self.budget.has_held_back || *frame != film.shown;
        }
        film.pending.1 += ticks;
        self.output.write(&std::mem::take(film.encoder.get_mut()))
    }

    /// Ends on `last`, unless that is the blank screen that a program leaves behind.
    pub(super) fn finish(mut self, last: &Frame, is_blank: bool, now: Time) -> Result<PathBuf, Ending> {
        let is_behind = std::mem::take(&mut self.budget.paid_until) > self.recorded / TICK;
        if self.film.is_none() || !is_blank && now > self.recorded + TICK / 10 {
            self.add(last, false, now)?;
        } else if let Some(film) = self.film.as_mut().filter(|_| is_behind && !is_blank) {
            film.pending.1 -= PERIOD / TICK;
            film.show(last).map_err(|error| failure(&self.output, error))?;
            film.pending.1 += PERIOD / TICK;
        }
        if self.budget.has_held_back {
            let (name, rate) = (self.output.path().display(), self.budget.bytes_a_tick / 10);
            message::say(format_args!(
                "{name} leaves out frames to keep to {rate} kB a second; --gif-rate 0 keeps them all"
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

impl Film {
    /// Starts with a black picture of the size of `first`, for `lead_in` ticks.
    fn new(first: &Frame, lead_in: u64) -> Result<Self, EncodingError> {
        let mut encoder = Encoder::new(Vec::new(), first.width as u16, first.height as u16, &[])?;
        encoder.set_repeat(Repeat::Infinite)?;
        let shown = if lead_in == 0 { first.clone() } else { Frame { pixels: vec![0; first.pixels.len()], ..*first } };
        let pending = (cut(&shown, None, 0..shown.width, 0..shown.height), lead_in);
        Ok(Self { encoder, shown, pending })
    }

    /// Makes `frame` the picture, and gives the bytes that this takes.
    fn show(&mut self, frame: &Frame) -> Result<usize, EncodingError> {
        let frame = frame.scaled(self.shown.width, self.shown.height);
        let Some((columns, rows)) = changed(&self.shown, &frame) else { return Ok(0) };
        // A frame that has had no time is never written, so its changes must be in this one.
        let is_skipped = self.pending.1 == 0;
        self.write_pending()?;
        self.pending.0 = match is_skipped {
            true => cut(&frame, None, 0..frame.width, 0..frame.height),
            false => cut(&frame, Some(&self.shown), columns, rows),
        };
        self.shown = frame;
        Ok(self.pending.0.buffer.len() + self.pending.0.palette.as_ref().map_or(0, Vec::len))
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

/// The columns and rows that hold every difference.
fn changed(old: &Frame, new: &Frame) -> Option<(Range<usize>, Range<usize>)> {
    let rows = old.pixels.chunks(old.width).zip(new.pixels.chunks(old.width)).enumerate();
    let spans = rows.filter(|(_, (old, new))| old != new).filter_map(|(y, (old, new))| {
        let differs = |(old, new): (&u32, &u32)| old != new;
        Some((old.iter().zip(new).position(differs)?..old.iter().zip(new).rposition(differs)? + 1, y..y + 1))
    });
    spans.reduce(|(a, top), (b, bottom)| (a.start.min(b.start)..a.end.max(b.end), top.start..bottom.end))
}

/// A rectangle of `frame`, compressed. What is the same in the picture `under` it may be transparent.
fn cut(frame: &Frame, under: Option<&Frame>, columns: Range<usize>, rows: Range<usize>) -> gif::Frame<'static> {
    let (width, height) = (columns.len() as u16, rows.len() as u16);
    let rectangle = |frame: &Frame| {
        rows.clone().map(|y| &frame.pixels[y * frame.width..][columns.clone()]).collect::<Vec<_>>().concat()
    };
    let pixels = rectangle(frame);
    let image = if let Some((indices, mut palette)) = indexed(&pixels) {
        let mut choices: Vec<lzw::Choices> = indices.into_iter().map(|index| [index; 2]).collect();
        let (mut buffer, mut transparent) = (lzw::compress(&choices, palette.len()), None);
        if let Some((under, spare)) = under.map(rectangle).zip(u8::try_from(palette.len()).ok()) {
            let same = choices.iter_mut().zip(pixels.iter().zip(&under)).filter(|(_, (new, old))| new == old);
            let has_same = same.map(|(choices, _)| choices[1] = spare).count() > 0;
            let sparse = has_same.then(|| lzw::compress(&choices, palette.len() + 1));
            if let Some(sparse) = sparse.filter(|sparse| sparse.len() < buffer.len()) {
                (buffer, transparent) = (sparse, Some(spare));
                palette.push(0);
            }
        }
        gif::Frame {
            width,
            height,
            transparent,
            palette: Some(rgb(&palette)),
            buffer: buffer.into(),
            ..Default::default()
        }
    } else {
        let mut image = gif::Frame::from_rgb_speed(width, height, &rgb(&pixels), QUANTISER_SPEED);
        image.make_lzw_pre_encoded();
        image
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
