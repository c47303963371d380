//! One run of the command: the loop that advances the machine in slices and serves the outside world between them.
//!
//! However the run ends, it ends in [`Session::finish`], which completes every file. Nothing in a slice depends on
//! the wall clock at a fixed speed, so such a run repeats exactly.

mod controls;
mod display;
mod menu;
mod modifiers;
mod pace;
mod pad;
mod remembered;
mod rewind;
mod script;
mod slots;
mod speed;
mod travel;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use self::controls::Controls;
use self::display::Display;
use self::menu::Menu;
use self::pace::Pacer;
pub(super) use self::script::Script;
use self::slots::Slots;
use self::travel::{REWIND_STEP, Travel};
use super::capture::{self, Captures};
use super::changes::Keeper;
use super::console::{HostConsole, tty};
use super::debug::{self, Debugger, Probe};
use super::ending::Ending;
use super::game::Choice;
use super::launch::Launcher;
use super::options::{MAX_CYCLES, Options, Speed};
use super::preferences::Preferences;
use super::printer::PrinterFile;
use super::serial::SerialLine;
use super::speakers::Speakers;
use super::terminal::Terminal;
use super::view::{Request, View};
use super::watch::{self, Watcher};
use super::window::Window;
use super::{message, signals};
use crate::clock::{NEVER, Time};
use crate::host::Shared;
use crate::machine::Status;

/// The longest sleep, which bounds how late a timeout or a signal on another thread is noticed.
const LONGEST_NAP: Duration = Duration::from_millis(50);
/// The longest while sound is playing, which is only made as the machine runs.
const NAP_WITH_SOUND: Duration = Duration::from_millis(5);
const NO_DISPLAY_ADVICE: &str = "use --terminal to draw the screen in a terminal, or --headless with --screenshot, \
                                 --screen-text or --record";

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
    is_unseen: bool,
    pacer: Pacer,
    /// The run's time at which this machine was switched on.
    origin: i64,
    travel: Travel,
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
            Break::NeedsScreen => match Window::open(&session.title()) {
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

    /// Checks all that can be checked, and only then touches the output files.
    fn open(options: &'a Options) -> Result<Self, Ending> {
        let mut launcher = Launcher::new(options)?;
        let saved: Vec<&Path> = launcher.disk_paths().filter(|_| options.program.save_disk).collect();
        let named = options.program.cdrom.iter().chain(&options.view.soundfont).map(PathBuf::as_path);
        let kept = launcher.path().into_iter().chain(launcher.disk_paths()).filter(|path| !saved.contains(path));
        let included = launcher.files();
        let inputs: Vec<&Path> = kept.chain(named).chain(included.iter().skip(1).map(PathBuf::as_path)).collect();
        // The state that is loaded may be saved over, but by nothing else.
        let outputs = [options.outputs(), saved, Vec::from_iter(options.pc.printer.as_deref())].concat();
        let [loaded, state] = [&options.program.load_state, &options.capture.save_state].map(Option::as_deref);
        capture::check_outputs(&outputs, loaded.as_slice())?;
        capture::check_outputs(&[&outputs, state.as_slice()].concat(), &inputs)?;
        if options.view.terminal && !io::stdout().is_terminal() {
            return Err(Ending::failed("--terminal needs a terminal on standard output"));
        }
        let debugger = options.workbench.gdb.map(Debugger::listen).transpose()?;
        let watcher = options.workbench.watch.then(|| Watcher::new(launcher.files()));
        launcher.keeper = Some(Shared::new(Keeper::new(options)));
        let is_played = Self::can_show(options) && !options.is_scripted();
        let preferences = is_played
            .then(|| speed::fingerprint(options, &launcher))
            .flatten()
            .map(Preferences::of)
            .unwrap_or_default();
        launcher.choice = preferences.get(menu::PROGRAM).map(Choice::Program);
        let guest = match launcher.read() {
            Err(Ending::Unloadable(cause)) if watcher.is_some() => Err(Ending::Unloadable(cause)),
            read => Ok(read?),
        };

        if let Some(game) = launcher.game().filter(|_| launcher.is_undecided && !Self::can_show(options)) {
            return Err(game.refuse_with_list(&launcher.setup.candidates, "it has several programs"));
        }
        launcher.observer = debug::region_observer(&options.performance)?;
        let is_stdout = |path: &Path| path == Path::new(capture::STDOUT);
        let console =
            HostConsole::new(options.dos.code_page, options.capture.raw_video.as_deref().is_some_and(is_stdout));
        if options.has_serial_console() {
            console.give_up_input();
        }
        let remembered = Self::can_show(options).then(|| speed::recall(options, &launcher)).flatten();
        let saved_speed = launcher.state.as_ref().and_then(|file| file.state.notes.fixed_speed).map(Speed::Cycles);
        let confs_speed =
            launcher.game().and_then(|game| game.cycles()).map(|cycles| Speed::Cycles(cycles.min(MAX_CYCLES)));
        let speed = options.given_speed().or(saved_speed).or(remembered).or(confs_speed).unwrap_or(options.speed());
        let pacer = Pacer::new(speed, options.view.headless);
        let mut machine = launcher.machine(pacer.for_machine(), launcher.entry(), Box::new(console.clone()));
        let failure = guest.and_then(|guest| launcher.load(&mut machine, &guest)).err();
        if let (Some(failure), None) = (&failure, &watcher) {
            return Err(failure.clone());
        }
        launcher.images.adopt(machine.disks_mut())?;

        let mut session = Self {
            options,
            launcher,
            probe: Probe::new(machine, &options.workbench)?,
            console,
            serial: options.pc.serial.as_deref().map(SerialLine::open).transpose()?,
            printer: PrinterFile::new(options.pc.printer.as_deref()),
            is_unseen: options.view.headless,
            pacer,
            origin: 0,
            travel: Travel::default(),
            slots: Slots::default(),
            menu: None,
            preferences,
            script: Script::new(options),
            controls: Controls::new(options)?,
            has_hinted: false,
            is_paused: false,
            ended: None,
            breaks: signals::Breaks::default(),
            display: Display::default(),
            captures: Captures::open(&options.capture)?,
            speakers: Speakers::default(),
            watcher,
            debugger,
            started: Instant::now(),
        };
        session.count_from(0);
        session.has_hinted = saved_speed.is_some() || remembered.is_none() && confs_speed.is_some();
        session.begin(failure);
        Ok(session)
    }

    /// Reads the program again and starts it in a new machine. If it cannot be read, the old picture stays.
    fn restart(&mut self) {
        if self.watcher.is_some() {
            self.watcher = Some(Watcher::new(self.launcher.files()));
        }
        let loaded =
            self.launcher.settle_disks(&self.probe.machine).and_then(|()| self.launcher.read()).and_then(|guest| {
                let console = Box::new(self.console.clone());
                let mut machine = self.launcher.machine(self.pacer.for_machine(), self.launcher.entry(), console);
                self.launcher.load(&mut machine, &guest)?;
                self.launcher.images.adopt(machine.disks_mut()).map(|()| machine)
            });
        let failure = loaded.map(|machine| {
            let now = self.now();
            self.probe.replace(machine);
            self.count_from(now);
            self.travel.forget();
            self.slots.forget_loads();
            self.debugger.iter_mut().for_each(|debugger| debugger.restarted(&mut self.probe));
        });
        self.begin(failure.err());
    }

    /// The machine's time at which this start began: zero, or where the run that saved the state was asked to stop.
    fn start_time(&self) -> Time {
        let overrun = self.launcher.state.as_ref().map_or(0, |file| file.state.notes.overrun);
        self.probe.machine.now().saturating_sub(overrun)
    }

    /// Makes a machine that has just been loaded start at the run's time `now`.
    fn count_from(&mut self, now: Time) {
        self.origin = now as i64 - self.start_time() as i64;
    }

    fn begin(&mut self, failure: Option<Ending>) {
        (self.script, self.is_paused, self.ended) = (Script::new(self.options), false, None);
        self.script.shift(self.start_time() as i64);
        if self.launcher.state.is_some() && !self.options.is_scripted() {
            self.let_go();
        }
        self.menu = self.launcher.is_undecided.then(Menu::of_programs);
        self.display.forget_speed();
        if let Some((listing, is_booted)) = self.launcher.listing.take().filter(|_| failure.is_none()) {
            self.probe.set_source(listing, is_booted);
        }
        if let Some(card) = self.launcher.card.take().filter(|_| failure.is_none()) {
            self.captures.start_card(card);
        }
        self.connect_controls();
        self.probe.machine.set_screen_brings_keys(Self::can_show(self.options));
        self.pacer.resume(self.probe.machine.now());
        if let Some(failure) = failure {
            self.program_ended(failure);
        } else if self.watcher.is_some() {
            message::say(format_args!("running {}", self.launcher.label()));
        } else if let Some(greeting) = self.options.greeting().filter(|_| self.origin == 0) {
            message::say(greeting);
        }
    }

    /// Whether there is anywhere to show a screen, should the program need one.
    fn can_show(options: &Options) -> bool {
        !options.view.headless && (Window::may_open() || io::stdout().is_terminal())
    }

    fn run_without_window(&mut self, cause: impl std::fmt::Display) -> Ending {
        if let Some(game) = self.launcher.game().filter(|_| self.launcher.is_undecided && !io::stdout().is_terminal()) {
            return game.refuse_with_list(&self.launcher.setup.candidates, "it has several programs");
        }
        let insists = self.options.view.window;
        if !insists && self.options.has_serial_console() {
            return self.run_unseen();
        }
        if !insists && io::stdout().is_terminal() {
            return self.run_in_terminal();
        }
        let ending = if insists || self.watcher.is_some() { None } else { self.run_if_it_prints() };
        ending.unwrap_or_else(|| {
            Ending::Failed(format!("there is no display for a window ({cause}): {NO_DISPLAY_ADVICE}"))
        })
    }

    fn run_in_terminal(&mut self) -> Ending {
        self.console.give_up_terminal();
        self.display.is_terminal = true;
        Terminal::open().map_or_else(|ending| ending, |terminal| self.run_with(Box::new(terminal)))
    }

    fn run_unseen(&mut self) -> Ending {
        self.is_unseen = true;
        loop {
            if let Break::End(ending) = self.turn_until_break() {
                return ending;
            }
        }
    }

    /// Goes on with no screen, unless the program leaves text mode, or does not soon write to standard output.
    fn run_if_it_prints(&mut self) -> Option<Ending> {
        self.is_unseen = true;
        let patience = self.probe.machine.elapsed() + Duration::from_secs(1);
        while self.probe.machine.text_screen().is_some() {
            if let Err(Break::End(ending)) = self.turn() {
                return self.probe.machine.prints_too().then_some(ending);
            }
            if !self.probe.machine.prints_too() && self.probe.machine.elapsed() > patience {
                break;
            }
        }
        None
    }

    fn run_with(&mut self, view: Box<dyn View>) -> Ending {
        let showing = Showing(self);
        showing.0.display.view = Some(view);
        if showing.0.options.view.fullscreen {
            showing.0.request(Request::ToggleFullScreen);
        }
        showing.0.point_out_menu();
        showing.0.pacer.resume(showing.0.probe.machine.now());
        loop {
            if let Break::End(ending) = showing.0.turn_until_break() {
                return ending;
            }
        }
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
        if self.display.view.is_none() && !self.is_unseen && (asked || self.has_use_for_screen()) {
            return Err(Break::NeedsScreen);
        }
        if self.watcher.as_mut().is_some_and(Watcher::has_changed) {
            self.restart();
        }
        let patience = self.longest_nap();
        let is_held = self.debugger.as_mut().map_or(Ok(false), |debugger| debugger.serve(&mut self.probe, patience))?;
        self.revive();
        let (nap, wants_input) = if !is_held && (self.probe.machine.is_in_past() || self.probe.is_going_back()) {
            self.replay()?;
            (Duration::ZERO, false)
        } else if self.travel.is_rewinding() {
            self.rewind();
            self.pacer.resume(self.probe.machine.now());
            (REWIND_STEP, false)
        } else if is_held || self.is_paused || self.menu.is_some() || self.ended.is_some() {
            self.poll_pad()?;
            self.pacer.resume(self.probe.machine.now());
            self.linger(is_held)?;
            (if is_held { Duration::ZERO } else { LONGEST_NAP }, false)
        } else {
            self.slice()?
        };
        self.hint_at_speed();
        self.present()?;
        self.rest(nap.min(self.longest_nap()), wants_input)?;
        Ok(())
    }

    /// A program that has already left a blank screen behind would only make a window flash.
    fn has_use_for_screen(&self) -> bool {
        self.probe.machine.screen_needed() && (self.ended.is_none() || self.has_picture())
    }

    fn has_picture(&self) -> bool {
        !capture::is_blank(&self.probe.machine)
    }

    /// Runs the machine for a moment. Gives how long to sleep after it, and whether input should cut that short.
    fn slice(&mut self) -> Result<(Duration, bool), Ending> {
        self.keep_past();
        self.poll_controls();
        self.poll_pad()?;
        let next_key = self.script.play(&mut self.probe.machine);
        self.launcher.images.swap(&mut self.probe.machine, std::mem::take(&mut self.script.swaps));
        let stop = self.stop_time();
        if self.now() >= stop {
            return Err(Ending::Stopped);
        }
        let may_wait = self.display.view.is_some() || stop != NEVER || next_key != NEVER;
        self.probe.machine.set_keys_may_come(may_wait);
        let due = stop.min(self.captures.next_picture()).saturating_add_signed(-self.origin).min(next_key);
        let status = self.probe.run_until(self.pacer.slice_end(self.probe.machine.now()).min(due));
        let wants_input = self.collect_output()?;

        let mut nap = self.pacer.lead(self.probe.machine.now());
        match status? {
            Status::Idle(duration) => {
                nap = duration.min(Duration::from_nanos(due.saturating_sub(self.probe.machine.now())));
            }
            Status::Exited(status) => self.program_ended(self.breaks.explain(status)),
            Status::Faulted(fault) => {
                self.probe.return_to(fault.address());
                self.program_ended(Ending::Faulted(fault.to_string()));
            }
            Status::Breakpoint => self.debugger.iter_mut().for_each(|debugger| debugger.stopped(&mut self.probe)),
            // Free-running time would race while a person thinks of what to type.
            _ if wants_input && !may_wait && self.pacer.is_free() && self.probe.machine.engine().cpu().is_halted() => {
                nap = LONGEST_NAP;
            }
            _ => {}
        }
        Ok((nap / self.pacer.rate(), wants_input))
    }

    /// Passes on all that the slice produced, and says whether the program wants console input.
    fn collect_output(&mut self) -> Result<bool, Ending> {
        let mut wants_input = self.console.end_slice()?;
        let sent = self.probe.machine.take_serial_output();
        self.script.hear(&sent);
        if let Some(serial) = &mut self.serial {
            wants_input |= serial.exchange(&sent, &mut self.probe.machine)?;
        }
        self.printer.collect(&mut self.probe.machine)?;
        self.probe.machine.take_warnings().into_iter().for_each(message::say);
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

    fn program_ended(&mut self, ending: Ending) {
        if let Some(debugger) = &mut self.debugger {
            debugger.program_ended(&mut self.probe, &ending);
        }
        if let (Ending::Exited(status), Some(_)) = (&ending, &self.watcher) {
            message::say(format_args!("ended with status {status}; waiting for a change"));
        }
        self.ended = Some((ending.announced(), Instant::now()));
    }

    /// Ends the run if the program has ended, unless there is still something to see or to wait for.
    fn linger(&mut self, is_held: bool) -> Result<(), Ending> {
        let Some((ending, since)) = self.ended.clone() else { return Ok(()) };
        let is_on_show = self.display.view.is_some() && (ending.message().is_some() || self.has_picture());
        let is_on_show = is_on_show && !self.probe.machine.is_switched_off();
        let stays = (is_held || is_on_show || self.watcher.is_some()) && !matches!(ending, Ending::Signalled(_));
        let has_time = since.elapsed().as_nanos() < self.stop_time().saturating_sub(self.now()).into();
        if stays && has_time { Ok(()) } else { Err(ending) }
    }

    /// The PC's time since the run began.
    fn now(&self) -> Time {
        self.probe.machine.latest().saturating_add_signed(self.origin)
    }

    fn stop_time(&self) -> Time {
        self.options.capture.seconds.map_or(NEVER, |seconds| seconds.as_nanos() as Time)
    }

    fn longest_nap(&self) -> Duration {
        let limits = [
            self.speakers.is_playing().then_some(NAP_WITH_SOUND),
            self.watcher.as_ref().map(|_| watch::INTERVAL),
            self.display.time_to_next_frame(),
        ];
        limits.into_iter().flatten().fold(LONGEST_NAP, Duration::min)
    }

    /// Sleeps for `nap`, or until the user does something, and acts on that.
    fn rest(&mut self, mut nap: Duration, wants_input: bool) -> Result<(), Ending> {
        while let Some(view) = &mut self.display.view {
            let Some(event) = view.event(std::mem::take(&mut nap)) else { break };
            self.handle(event)?;
        }
        let is_over = self.ended.is_some() && self.watcher.is_none();
        if wants_input && !nap.is_zero() {
            self.console.wait_for_input(nap);
        } else if !nap.is_zero() && !is_over {
            std::thread::sleep(nap);
        }
        Ok(())
    }

    /// Completes the files and reports, and gives the ending that decides the exit status.
    fn finish(mut self, stop: Ending) -> Ending {
        let elapsed = self.started.elapsed();
        tty::restore();
        self.display.end_progress();
        // Closing the window on a program that has ended, or waiting too long to, does not change how it ended.
        let ending = match self.ended.take() {
            Some((ended, _)) if ended == stop => ended,
            Some((ended, _)) if self.watcher.is_none() && matches!(stop, Ending::Stopped | Ending::TimedOut(_)) => {
                ended
            }
            _ => stop.announced(),
        };
        let now = self.now().min(self.stop_time());
        let mut failures = std::mem::take(&mut self.captures).finish(&self.probe.machine, now);
        let serial = self.serial.as_mut().map_or(Ok(()), SerialLine::finish);
        let results =
            [self.probe.finish(), serial, self.save_last_state(), self.launcher.settle_disks(&self.probe.machine)];
        failures.extend(results.into_iter().filter_map(Result::err));
        self.printer.finish();
        self.launcher.keeper.iter().for_each(|keeper| keeper.lock().report());
        failures.retain(|failure| *failure != ending);
        let failures: Vec<Ending> = failures.into_iter().map(Ending::announced).collect();
        debug::report_performance(&self.options.performance, &self.probe, elapsed);
        if matches!(ending, Ending::Exited(_)) {
            self.speakers.drain();
        }
        let is_success = matches!(ending, Ending::Exited(_) | Ending::Stopped);
        failures.into_iter().next().filter(|_| is_success).unwrap_or(ending)
    }
}

/// Drops a session's view, even in a panic. The window stays open, and the terminal taken, for as long as it lives.
struct Showing<'s, 'a>(&'s mut Session<'a>);

impl Drop for Showing<'_, '_> {
    fn drop(&mut self) {
        self.0.display.view = None;
    }
}
