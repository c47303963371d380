//! Live sound.
//!
//! The device has a thread of its own, because opening it can take a good part of a second. The machine never waits
//! for it: sound that comes late is preceded by a little silence, and sound that nobody plays is dropped.

#[cfg(has_sound_device)]
mod device;
mod queue;

// Elsewhere it is as on a host whose device cannot be opened, which is simply silent.
#[cfg(not(has_sound_device))]
use std::mem::drop as drive;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

#[cfg(has_sound_device)]
use self::device::drive;
use self::queue::Queue;
use crate::devices::sound::Sound;

/// The longest that the end of a run waits for its last sound.
const DRAIN: Duration = Duration::from_millis(500);

/// The host's sound device, opened at the first sound.
#[derive(Default)]
pub(super) struct Speakers {
    queue: Queue,
    player: Option<JoinHandle<()>>,
}

impl Speakers {
    /// `volume` is in hundredths.
    pub(super) fn play(&mut self, mut sound: Sound, volume: i32) {
        for sample in sound.frames.as_flattened_mut() {
            *sample = (i32::from(*sample) * volume / 100).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        }
        self.queue.lock().push(sound.start, &sound.frames);
        let queue = self.queue.clone();
        self.player.get_or_insert_with(|| thread::spawn(move || drive(queue))).thread().unpark();
    }

    /// Whether sound is on its way out, so that the machine must not fall behind.
    pub(super) fn is_playing(&self) -> bool {
        self.player.as_ref().is_some_and(|player| !player.is_finished()) && !self.queue.lock().is_empty()
    }

    /// Lets a beep at the very end of a program be heard.
    pub(super) fn drain(&self) {
        let start = Instant::now();
        while self.is_playing() && start.elapsed() < DRAIN {
            thread::sleep(DRAIN / 50);
        }
    }
}
