//! Live sound.
//!
//! The device has a thread of its own, because opening it can take a good part of a second. The machine never waits
//! for it: sound that comes late is preceded by a little silence, and sound that nobody plays is dropped.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use maudio::MaResult;
use maudio::audio::sample_rate::SampleRate;
use maudio::device::device_builder::{DeviceBuilder, DeviceBuilderOps};

use crate::devices::sound::{SAMPLE_RATE, Sound};

const SILENCE: [i16; 2] = [0, 0];
/// The frames kept in hand, which carry the sound over the host's short stalls.
const LATENCY: usize = SAMPLE_RATE as usize * 60 / 1000;
/// Beyond this the sound is plainly late, and the oldest is dropped.
const BACKLOG: usize = LATENCY * 5;
const PERIOD_MILLISECONDS: u32 = 10;
/// The device is stopped after this much silence.
const REST_AFTER: Duration = Duration::from_secs(5);
/// The longest that the end of a run waits for its last sound.
const DRAIN: Duration = Duration::from_millis(500);

/// The host's sound device, opened at the first sound.
#[derive(Default)]
pub(super) struct Speakers {
    queue: Queue,
    player: Option<JoinHandle<MaResult<()>>>,
}

impl Speakers {
    pub(super) fn play(&mut self, sound: &Sound) {
        self.queue.lock().push(sound.start, &sound.frames);
        let queue = self.queue.clone();
        self.player.get_or_insert_with(|| thread::spawn(move || drive_device(queue))).thread().unpark();
    }

    /// Whether sound is on its way out, so that the machine must not fall behind.
    pub(super) fn is_playing(&self) -> bool {
        self.player.as_ref().is_some_and(|player| !player.is_finished()) && !self.queue.lock().frames.is_empty()
    }

    /// Lets a beep at the very end of a program be heard.
    pub(super) fn drain(&self) {
        let start = Instant::now();
        while self.is_playing() && start.elapsed() < DRAIN {
            thread::sleep(Duration::from_millis(PERIOD_MILLISECONDS.into()));
        }
    }
}

/// Returns only if the device fails. A host without one is simply silent.
fn drive_device(queue: Queue) -> MaResult<()> {
    #[cfg(target_os = "linux")]
    hush_libraries();
    let source = queue.clone();
    let mut device = DeviceBuilder::playback()
        .i16()
        .playback_channels(2)
        .sample_rate(SampleRate::Custom(SAMPLE_RATE))
        .period_size_millis(PERIOD_MILLISECONDS)
        .with_callback(move |_, out| source.lock().pull(out.as_chunks_mut().0))?;
    loop {
        device.device_start()?;
        let mut heard = None;
        while heard.replace(queue.lock().end) != heard {
            thread::sleep(REST_AFTER);
        }
        device.device_stop()?;
        while heard == Some(queue.lock().end) {
            thread::park();
        }
    }
}

/// ALSA and JACK print dozens of lines on standard error when they find no device.
#[cfg(target_os = "linux")]
fn hush_libraries() {
    extern "C" fn say_nothing() {}
    for (library, setter) in
        [(c"libasound.so.2", c"snd_lib_error_set_handler"), (c"libjack.so.0", c"jack_set_error_function")]
    {
        // SAFETY: each setter takes one pointer to a function with no result, whose arguments the C convention lets
        // the callee ignore. The libraries are never closed, so the setting lasts.
        unsafe {
            let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
            let setter = if library.is_null() { library } else { libc::dlsym(library, setter.as_ptr()) };
            std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn(extern "C" fn())>>(setter)
                .inspect(|set| set(say_nothing));
        }
    }
}

#[derive(Clone, Default)]
struct Queue(Arc<Mutex<Frames>>);

impl Queue {
    fn lock(&self) -> MutexGuard<'_, Frames> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sound between the machine and the device.
#[derive(Default)]
struct Frames {
    frames: VecDeque<[i16; 2]>,
    /// The machine's number for the frame after the last one here.
    end: u64,
    /// The last frame played.
    level: [i16; 2],
}

impl Frames {
    fn push(&mut self, start: u64, frames: &[[i16; 2]]) {
        let gap =
            if self.frames.is_empty() { LATENCY } else { start.saturating_sub(self.end).min(BACKLOG as u64) as usize };
        self.frames.extend(std::iter::repeat_n(SILENCE, gap).chain(frames.iter().copied()));
        self.end = start + frames.len() as u64;
        if self.frames.len() > BACKLOG {
            self.frames.drain(..self.frames.len() - LATENCY);
        }
    }

    fn pull(&mut self, out: &mut [[i16; 2]]) {
        // The device's clock drifts from the host's. One frame more or less in a period makes up for that unheard.
        if self.frames.len() > LATENCY * 2 {
            self.frames.pop_front();
        } else if (out.len()..LATENCY / 2).contains(&self.frames.len()) {
            self.frames.push_front(self.level);
        }
        for frame in out {
            // Running dry fades out, since a jump to zero would click.
            self.level = self.frames.pop_front().unwrap_or(self.level.map(|side| (i32::from(side) * 63 / 64) as i16));
            *frame = self.level;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: usize = 480;

    #[test]
    fn a_tone_stays_unbroken_when_the_clocks_drift_apart() {
        for made_in_ten_periods in [PERIOD * 10 - 3, PERIOD * 10 + 3] {
            let mut queue = Frames::default();
            let mut played = Vec::new();
            for period in 0..30_000 {
                let due = (period + 1) * made_in_ten_periods / 10;
                queue.push(queue.end, &vec![[1000; 2]; due - queue.end as usize]);
                let mut out = [SILENCE; PERIOD];
                queue.pull(&mut out);
                played.extend(out.iter().map(|frame| frame[0]).min());
                assert!(queue.frames.len() < LATENCY * 3);
            }
            assert!(played[10..].iter().all(|&level| level == 1000));
        }
    }

    #[test]
    fn a_gap_between_two_clicks_keeps_its_length() {
        let mut queue = Frames::default();
        queue.push(5000, &[[1; 2]]);
        queue.push(5100, &[[2; 2]]);
        let place = |level| queue.frames.iter().position(|frame| frame[0] == level);
        assert_eq!((place(1), place(2)), (Some(LATENCY), Some(LATENCY + 100)));
    }

    #[test]
    fn sound_that_nobody_plays_does_not_pile_up() {
        let mut queue = Frames::default();
        (0..1000).for_each(|_| queue.push(queue.end, &[[1; 2]; PERIOD]));
        assert!(queue.frames.len() <= BACKLOG);
    }
}
