//! What a run leaves behind: its last screen, and recordings of its picture and sound.
//!
//! Recordings follow the PC's time, so they have the right pace however fast the host ran.

mod card;
mod file;
mod gif;
mod scale;
mod still;
mod wav;

use std::path::{Path, PathBuf};

pub(super) use file::{Output, STDOUT, check_outputs, is_stream, replace, unused_name};

use self::card::CardRecorder;
use self::gif::GifRecorder;
use self::scale::{SMOOTH_WIDTH, Shape};
use self::wav::WavRecorder;
use super::card::Card;
use super::ending::Ending;
use super::options::CaptureOptions;
use crate::clock::{NEVER, SECOND, Time};
use crate::devices::sound::Sound;
use crate::machine::Machine;
use crate::screen::Frame;

/// The rate of raw video, which is the VGA's own in its usual modes.
const RAW_FRAMES_A_SECOND: u64 = 70;

/// Everything that is being captured. Times are from the start of the run, across restarts.
#[derive(Default)]
pub(super) struct Captures {
    screenshot: Option<PathBuf>,
    screen_text: Option<PathBuf>,
    gif: Option<GifRecorder>,
    /// With the number of frames written.
    raw_video: Option<(Output, u64)>,
    wav: Option<WavRecorder>,
    card: Option<CardRecorder>,
    shape: Shape,
    gif_rate: u32,
    frame: Frame,
}

impl Captures {
    pub(super) fn open(options: &CaptureOptions) -> Result<Self, Ending> {
        Ok(Self {
            screenshot: options.screenshot.clone(),
            screen_text: options.screen_text.clone(),
            gif: options.record.as_deref().map(|path| GifRecorder::create(path, options.gif_rate, 0)).transpose()?,
            raw_video: options.raw_video.as_deref().map(Output::create).transpose()?.map(|output| (output, 0)),
            wav: options.wav.as_deref().map(WavRecorder::create).transpose()?,
            card: options.card.as_deref().map(CardRecorder::new),
            shape: options.aspect.map_or(Shape::Native, Shape::Monitor),
            gif_rate: options.gif_rate,
            frame: Frame::default(),
        })
    }

    /// Says what `--card` is to hold: the program that has just been loaded.
    pub(super) fn start_card(&mut self, card: Card) {
        if let Some(recorder) = &mut self.card {
            recorder.start(card);
        }
    }

    pub(super) fn save_screenshot(&mut self, path: &Path, machine: &Machine) -> Result<(), Ending> {
        machine.frame(&mut self.frame);
        still::save_png(path, &self.shape.of(&self.frame, SMOOTH_WIDTH), None)
    }

    pub(super) fn is_recording(&self) -> bool {
        self.gif.is_some() || self.raw_video.is_some() || self.wav.is_some()
    }

    /// When a recording next wants the picture.
    pub(super) fn next_picture(&self) -> Time {
        let raw = self.raw_video.as_ref().map_or(NEVER, |&(_, written)| raw_frame_time(written));
        let card = self.card.as_ref().map_or(NEVER, |card| card.next_picture);
        self.gif.as_ref().map_or(NEVER, GifRecorder::next_picture).min(raw).min(card)
    }

    /// Gives the picture to the recordings that are due for it.
    pub(super) fn take_picture(&mut self, machine: &Machine, now: Time) -> Result<(), Ending> {
        if now < self.next_picture() {
            return Ok(());
        }
        machine.frame(&mut self.frame);
        if let Some(card) = self.card.as_mut().filter(|card| card.next_picture <= now) {
            card.add(&self.frame, is_blank(machine), now);
        }
        if let Some(gif) = self.gif.as_mut().filter(|gif| gif.next_picture() <= now) {
            gif.add(&self.shape.of(&self.frame, 0), is_blank(machine), now)?;
        }
        if let Some((output, written)) = &mut self.raw_video {
            let frame = self.shape.of(&self.frame, SMOOTH_WIDTH);
            while raw_frame_time(*written) <= now {
                output.write(format!("P6\n{} {}\n255\n", frame.width(), frame.height()).as_bytes())?;
                output.write(&rgb(frame.pixels()))?;
                *written += 1;
            }
        }
        Ok(())
    }

    /// Records sound from a machine that was switched on at `origin`.
    pub(super) fn add_sound(&mut self, sound: &Sound, origin: i64) -> Result<(), Ending> {
        self.wav.as_mut().map_or(Ok(()), |wav| wav.add(sound, origin))
    }

    pub(super) fn start_gif(&mut self, path: &Path, now: Time) -> Result<(), Ending> {
        self.gif = Some(GifRecorder::create(path, self.gif_rate, now)?);
        Ok(())
    }

    /// Completes the GIF, if one is being recorded, and gives its name.
    pub(super) fn stop_gif(&mut self, machine: &Machine, now: Time) -> Option<Result<PathBuf, Ending>> {
        let gif = self.gif.take()?;
        machine.frame(&mut self.frame);
        Some(gif.finish(&self.shape.of(&self.frame, 0), is_blank(machine), now))
    }

    /// Completes every file, whatever becomes of the others, and gives the failures.
    pub(super) fn finish(mut self, machine: &Machine, now: Time) -> Vec<Ending> {
        let results = [
            self.stop_gif(machine, now).map(|result| result.map(drop)),
            self.screenshot.take().map(|path| self.save_screenshot(&path, machine)),
            self.card.take().map(|mut card| {
                machine.frame(&mut self.frame);
                card.add(&self.frame, is_blank(machine), now);
                card.finish()
            }),
            self.raw_video.map(|(mut output, _)| output.flush()),
            self.wav.map(|wav| wav.finish(now)),
            self.screen_text.map(|path| still::save_text(&path, machine)),
        ];
        results.into_iter().flatten().filter_map(Result::err).collect()
    }
}

/// Whether the screen is in a text mode and has nothing on it, as before a program's start and after its end.
pub(super) fn is_blank(machine: &Machine) -> bool {
    machine.text_screen().is_some_and(|text| {
        text.cells.iter().all(|cell| cell.background == 0 && (cell.foreground == 0 || cell.character == ' '))
    })
}

/// Each frame shows the end of its own period.
fn raw_frame_time(index: u64) -> Time {
    (u128::from(index + 1) * u128::from(SECOND) / u128::from(RAW_FRAMES_A_SECOND)) as Time
}

/// Three bytes a pixel.
fn rgb(pixels: &[u32]) -> Vec<u8> {
    let triples: Vec<[u8; 3]> =
        pixels.iter().map(|pixel| [(pixel >> 16) as u8, (pixel >> 8) as u8, *pixel as u8]).collect();
    triples.into_flattened()
}
