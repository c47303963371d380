//! One run of the command: the loop that advances the machine in slices and serves the outside world between them.
//!
//! However the run ends, it ends in [`Session::finish`], which completes every file. Nothing in a slice depends on
//! the wall clock at a fixed speed, so such a run repeats exactly.

mod controls;
mod display;
mod finish;
mod menu;
mod modifiers;
mod pace;
mod pad;
mod remembered;
mod screen;
mod script;
mod slots;
mod speed;
mod start;
mod time_travel;

use std::time::{Duration, Instant};

use self::controls::Controls;
use self::display::Display;
use self::menu::Menu;
use self::pace::Pacer;
pub(super) use self::script::Script;
use self::slots::Slots;
use self::time_travel::{REWIND_STEP, TimeTravel};
use super::capture::Captures;
use super::console::{HostConsole, tty};
use super::debug::{Debugger, Probe};
use super::ending::Ending;
use super::launch::Launcher;
use super::options::Options;
use super::preferences::Preferences;
use super::printer::PrinterFile;
use super::serial::SerialLine;
use super::speakers::Speakers;
use super::watch::{self, Watcher};
use super::window::Window;
use super::{message, signals};
use crate::clock::{NEVER, Time};
use crate::machine::Status;

/// The longest sleep, which bounds how late a timeout or a signal on another thread is noticed.
const LONGEST_SLEEP: Duration = Duration::from_millis(50);
/// The longest while sound is playing, which is only made as the machine runs.
const SLEEP_WITH_SOUND: Duration = Duration::from_millis(5);

/// Why the loop stopped.
enum Break {
    End(Ending),
    NeedsScreen,
}

impl From<Ending> for Break {
    fn from(ending: Ending) -> Self {
        Self::End(ending)
    }
}

pub(super) struct Session<'a> {
    options: &'a Options,
    launcher: Launcher<'a>,
    probe: Probe,
    console: HostConsole,
    serial: Option<SerialLine>,
    printer: PrinterFile,
    /// No screen is wanted, or there is no display and the serial console has the terminal.
    is_headless: bool,
    pacer: Pacer,
    /// The run's time at which this machine was switched on.
    origin: i64,
    travel: TimeTravel,
    slots: Slots,
    /// Present while it is open.
    menu: Option<Menu>,
    preferences: Preferences,
    script: Script<'a>,
    controls: Controls,
    /// Whether the user has been told how to change the speed, or knows.
    has_hinted: bool,
    is_paused: bool,
    /// How and when the program ended, while the run goes on without it. The user has been told.
    ended: Option<(Ending, Instant)>,
    breaks: signals::Breaks,
    display: Display,
    captures: Captures,
    speakers: Speakers,
    watcher: Option<Watcher>,
    debugger: Option<Debugger>,
    started: Instant,
}

impl<'a> Session<'a> {
    /// Runs the program to the end. The user has been told of an `Ok` ending, and not of an `Err`.
    pub(super) fn run(options: &'a Options) -> Result<Ending, Ending> {
        let _restorer = tty::Restorer;
        signals::install(options.capture.timeout);
        let unfinished = signals::Unfinished::new();
        let mut session = Self::open(options)?;
        let ending = match session.turn_until_break() {
            Break::End(ending) => ending,
            Break::NeedsScreen if options.view.terminal => session.run_in_terminal(),
            Break::NeedsScreen => match Window::open() {
                // The window's thread may be the one that waits for the files, so they are completed on the other.
                Ok(window) => {
                    unfinished.delay_exit();
                    return Ok(window.serve(move |view| {
                        let _unfinished = unfinished;
                        let ending = session.run_with(view);
                        session.finish(ending)
                    }));
                }
                Err(cause) => session.run_without_window(cause),
            },
        };
        Ok(session.finish(ending))
    }

    fn turn_until_break(&mut self) -> Break {
        loop {
            if let Err(stop) = self.turn() {
                return stop;
            }
        }
    }

    fn turn(&mut self) -> Result<(), Break> {
        let has_console = self.display.view.is_none() || self.options.has_serial_console();
        self.breaks.check(has_console && self.ended.is_none() && self.debugger.is_none())?;
        let asked = self.options.view.window || self.options.view.terminal || self.menu.is_some();
        if self.display.view.is_none() && !self.is_headless && (asked || self.has_use_for_screen()) {
            return Err(Break::NeedsScreen);
        }
        if self.watcher.as_mut().is_some_and(Watcher::has_changed) {
            self.restart();
        }
        let timeout = self.longest_sleep();
        let is_held = self.debugger.as_mut().map_or(Ok(false), |debugger| debugger.serve(&mut self.probe, timeout))?;
        self.resume_after_fault();
        let (delay, wants_input) = if !is_held && (self.probe.machine.is_in_past() || self.probe.is_going_back()) {
            self.replay()?;
            (Duration::ZERO, false)
        } else if self.travel.is_rewinding() {
            self.rewind();
            self.pacer.resume(self.probe.machine.now());
            (REWIND_STEP, false)
        } else if is_held || self.is_paused || self.menu.is_some() || self.ended.is_some() {
            self.poll_pad()?;
            self.pacer.resume(self.probe.machine.now());
            self.wait_after_exit(is_held)?;
            (if is_held { Duration::ZERO } else { LONGEST_SLEEP }, false)
        } else {
            self.slice()?
        };
        self.hint_at_speed();
        self.present()?;
        self.sleep(delay.min(self.longest_sleep()), wants_input)?;
        Ok(())
    }

    /// Runs the machine for a moment. Gives how long to sleep after it, and whether input should cut that short.
    fn slice(&mut self) -> Result<(Duration, bool), Ending> {
        self.record_history();
        self.poll_controls();
        self.poll_pad()?;
        let next_key = self.script.play(&mut self.probe.machine);
        if self.script.swaps != 0 {
            self.launcher.images.rack.swap(&mut self.probe.machine, std::mem::take(&mut self.script.swaps));
        }
        let stop = self.stop_time();
        if self.now() >= stop {
            return Err(Ending::Stopped);
        }
        let may_wait = self.display.view.is_some() || stop != NEVER || next_key != NEVER;
        self.probe.machine.set_keys_may_come(may_wait);
        let due = stop.min(self.captures.next_picture()).saturating_add_signed(-self.origin).min(next_key);
        let status = self.probe.run_until(self.pacer.slice_end(self.probe.machine.now()).min(due));
        let wants_input = self.collect_output()?;

        let mut delay = self.pacer.lead(self.probe.machine.now());
        match status? {
            Status::Idle(duration) => {
                delay = duration.min(Duration::from_nanos(due.saturating_sub(self.probe.machine.now())));
            }
            Status::Exited(status) => self.program_ended(self.breaks.explain(status)),
            Status::Faulted(fault) => {
                self.probe.return_to(fault.address());
                self.program_ended(Ending::Faulted(self.probe.describe_fault(&fault)));
            }
            Status::Breakpoint => {
                if let Some(debugger) = &mut self.debugger {
                    debugger.stopped(&mut self.probe);
                }
            }
            // Free-running time would race while a person thinks of what to type.
            _ if wants_input && !may_wait && self.pacer.is_free() && self.probe.machine.engine().cpu().is_halted() => {
                delay = LONGEST_SLEEP;
            }
            _ => {}
        }
        Ok((delay / self.pacer.rate(), wants_input))
    }

    /// Passes on all that the slice produced, and says whether the program wants console input.
    fn collect_output(&mut self) -> Result<bool, Ending> {
        let mut wants_input = self.console.end_slice()?;
        let sent = self.probe.machine.take_serial_output();
        self.script.watch_serial(&sent);
        if let Some(serial) = &mut self.serial {
            wants_input |= serial.exchange(&sent, &mut self.probe.machine)?;
        }
        self.printer.collect(&mut self.probe.machine)?;
        for warning in self.probe.machine.take_warnings() {
            message::say(warning);
        }
        while let Some(sound) = self.probe.machine.take_sound() {
            self.captures.add_sound(&sound, self.origin)?;
            if !self.options.view.headless && !self.options.view.mute && self.pacer.rate() == 1 {
                self.speakers.play(sound, self.setting(menu::VOLUME));
            }
        }
        let now = self.now();
        self.captures.take_picture(&self.probe.machine, now)?;
        Ok(wants_input)
    }

    /// The PC's time since the run began.
    fn now(&self) -> Time {
        self.probe.machine.latest().saturating_add_signed(self.origin)
    }

    fn stop_time(&self) -> Time {
        self.options.capture.seconds.map_or(NEVER, |seconds| seconds.as_nanos() as Time)
    }

    fn longest_sleep(&self) -> Duration {
        let limits = [
            self.speakers.is_playing().then_some(SLEEP_WITH_SOUND),
            self.watcher.as_ref().map(|_| watch::INTERVAL),
            self.display.time_to_next_frame(),
        ];
        limits.into_iter().flatten().fold(LONGEST_SLEEP, Duration::min)
    }

    /// Sleeps for `delay`, or until the user does something, and acts on that.
    fn sleep(&mut self, mut delay: Duration, wants_input: bool) -> Result<(), Ending> {
        while let Some(view) = &mut self.display.view {
            let Some(event) = view.event(std::mem::take(&mut delay)) else { break };
            self.handle(event)?;
        }
        let is_over = self.ended.is_some() && self.watcher.is_none();
        if wants_input && !delay.is_zero() {
            self.console.wait_for_input(delay);
        } else if !delay.is_zero() && !is_over {
            std::thread::sleep(delay);
        }
        Ok(())
    }
}
