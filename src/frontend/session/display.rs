//! When the screen is shown, and the words that go with it: the title, a banner, or a recording's progress.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use super::Session;
use crate::clock::{NEVER, SECOND};
use crate::frontend::ending::Ending;
use crate::frontend::hotkeys::Hotkey;
use crate::frontend::message;
use crate::frontend::view::{Caption, View};

/// The time over which the speed is measured.
const METER_PERIOD: Duration = Duration::from_millis(500);
/// How long the answer to a hotkey stays in the title: this long, and more for each character that there is to read.
const NEWS_LIFE: Duration = Duration::from_secs(2);
const READING_TIME: Duration = Duration::from_millis(50);
/// A picture is drawn this often even if no instruction has run, for the sake of the cursor's blink.
const STILL_PERIOD: Duration = Duration::from_millis(110);
/// A recording that takes longer than this shows its progress: this often on a terminal, and less often in a log.
const PROGRESS_PERIOD: Duration = Duration::from_secs(1);
const LOGGED_PROGRESS_PERIOD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Display {
    pub(super) view: Option<Box<dyn View>>,
    pub(super) is_terminal: bool,
    next_frame: Option<Instant>,
    /// When the screen was last drawn, and the count of instructions then.
    drawn: Option<(Instant, u64)>,
    /// The same for the start of the current measurement of speed.
    metered: Option<(Instant, u64)>,
    mips: Option<f64>,
    news: Option<(Instant, String)>,
    progress_shown: Option<Instant>,
}

impl Display {
    /// Starts measuring again, as a new machine needs.
    pub(super) fn forget_speed(&mut self) {
        self.metered = None;
        self.mips = None;
    }

    pub(super) fn time_to_next_frame(&self) -> Option<Duration> {
        self.next_frame.map(|due| due.saturating_duration_since(Instant::now()))
    }

    /// Tells the user how a hotkey fared.
    pub(super) fn show_outcome(&mut self, outcome: Result<String, Ending>) {
        let news = outcome.unwrap_or_else(|failure| failure.message().unwrap_or_default());
        message::say(&news);
        self.mention(news);
    }

    /// As [`Self::show_outcome`], for what is not worth a line on standard error.
    pub(super) fn mention(&mut self, news: String) {
        self.news = Some((Instant::now() + NEWS_LIFE + READING_TIME * news.len() as u32, news));
    }

    fn recent_message(&self) -> Option<String> {
        self.news.as_ref().filter(|(until, _)| Instant::now() < *until).map(|(_, news)| news.clone())
    }

    /// Moves past the line of progress, if there is one.
    pub(super) fn end_progress(&mut self) {
        if self.progress_shown.is_some() && io::stderr().is_terminal() {
            message::write("\r\x1b[K");
        }
    }

    fn measure(&mut self, now: Instant, instructions: u64) {
        let (since, before) = *self.metered.get_or_insert((now, instructions));
        if now - since >= METER_PERIOD {
            self.mips = Some(instructions.saturating_sub(before) as f64 / (now - since).as_secs_f64() / 1e6);
            self.metered = Some((now, instructions));
        }
    }
}

impl Session<'_> {
    /// Shows the screen, if it is time to.
    pub(super) fn present(&mut self) -> Result<(), Ending> {
        let Some(period) = self.display.view.as_ref().map(|view| view.period()) else {
            self.show_progress();
            return Ok(());
        };
        let now = Instant::now();
        let due = self.display.next_frame.unwrap_or(now);
        if now < due {
            return Ok(());
        }
        self.display.next_frame = Some(if now < due + period { due + period } else { now + period });
        let instructions = self.probe.machine.engine().stats().instructions;
        self.display.measure(now, instructions);
        if self.menu.is_none()
            && self.display.drawn.is_some_and(|(then, before)| before == instructions && now - then < STILL_PERIOD)
        {
            return Ok(());
        }
        self.display.drawn = Some((now, instructions));
        // Without --watch the picture is left clear, for it is all that remains of the run.
        let trouble = self.ended.as_ref().and_then(|(ending, _)| ending.message()).filter(|_| self.watcher.is_some());
        let caption = Caption {
            title: self.title(),
            banner: self.question().or(trouble).unwrap_or_default(),
            news: self.display.recent_message().unwrap_or_default(),
            quit_keys: self.controls.hotkeys.spelling(Hotkey::Quit),
            menu: self.menu_view(),
            scaling: self.scaling(),
        };
        self.display.view.as_mut().map_or(Ok(()), |view| view.show(&self.probe.machine, &caption))
    }

    fn title(&self) -> String {
        let state = match &self.ended {
            Some(_) if self.closes_at_a_key() => Some("ended, press a key".into()),
            Some((ending, _)) => {
                let message = ending.message().unwrap_or("ended".into());
                message.lines().next().map(|line| line.trim_end_matches(':').into())
            }
            None if self.travel.is_rewinding() => Some("rewinding".into()),
            None if self.menu.is_some() => Some("menu".into()),
            None if self.is_paused => Some("paused".into()),
            None if self.debugger.as_ref().is_some_and(|debugger| debugger.is_holding()) => Some("held by GDB".into()),
            None => self.display.mips.map(|mips| format!("{mips:.*} MIPS", if mips < 10.0 { 2 } else { 0 })),
        };
        let speed = self.speed_name();
        let news = self.question().or(self.display.recent_message()).filter(|news| !speed.starts_with(news));
        let recording = self.captures.is_recording().then(|| "recording".into());
        let way_out = || format!("{} frees the mouse", self.controls.hotkeys.spelling(Hotkey::Mouse));
        let mouse = self.controls.is_mouse_captured.then(way_out);
        let parts = [Some(self.launcher.label()), state, Some(speed), news.or(recording), mouse, Some("jitdos".into())];
        parts.into_iter().flatten().collect::<Vec<String>>().join(" - ")
    }

    fn show_progress(&mut self) {
        let age = || self.display.progress_shown.unwrap_or(self.started).elapsed();
        if !self.captures.is_recording() || !self.options.view.headless || age() < PROGRESS_PERIOD {
            return;
        }
        let seconds = |time| time as f64 / SECOND as f64;
        let total =
            if self.stop_time() == NEVER { String::new() } else { format!(" of {}", seconds(self.stop_time())) };
        let progress = format!("recorded {:.1}{total} s", seconds(self.now()));
        if io::stderr().is_terminal() {
            message::write(&format!("\x1b[Kjitdos: {progress}\r"));
        } else if age() >= LOGGED_PROGRESS_PERIOD {
            message::say(progress);
        } else {
            return;
        }
        self.display.progress_shown = Some(Instant::now());
    }
}
