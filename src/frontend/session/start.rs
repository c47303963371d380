//! Starts a session: checks the options, loads the program, and loads it again on a restart.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::controls::Controls;
use super::display::Display;
use super::menu::{self, Menu};
use super::pace::Pacer;
use super::slots::Slots;
use super::time_travel::TimeTravel;
use super::{Script, Session, speed};
use crate::clock::Time;
use crate::frontend::capture::{self, Captures};
use crate::frontend::changes::ChangeTracker;
use crate::frontend::console::HostConsole;
use crate::frontend::debug::{self, Debugger, Probe};
use crate::frontend::ending::Ending;
use crate::frontend::game::Choice;
use crate::frontend::launch::Launcher;
use crate::frontend::options::{MAX_CYCLES, Options, Speed};
use crate::frontend::preferences::Preferences;
use crate::frontend::printer::PrinterFile;
use crate::frontend::serial::SerialLine;
use crate::frontend::speakers::Speakers;
use crate::frontend::watch::Watcher;
use crate::frontend::{message, signals};
use crate::host::Shared;

impl<'a> Session<'a> {
    /// Checks all that can be checked, and only then touches the output files.
    pub(super) fn open(options: &'a Options) -> Result<Self, Ending> {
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
        launcher.tracker = Some(Shared::new(ChangeTracker::new(options)));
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
        let remembered = Self::can_show(options).then(|| speed::look_up(options, &launcher)).flatten();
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
            is_headless: options.view.headless,
            pacer,
            origin: 0,
            travel: TimeTravel::default(),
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
    pub(super) fn restart(&mut self) {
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
            if let Some(debugger) = &mut self.debugger {
                debugger.restarted(&mut self.probe);
            }
        });
        self.begin(failure.err());
    }

    /// The machine's time at which this start began: zero, or where the run that saved the state was asked to stop.
    pub(super) fn start_time(&self) -> Time {
        let overrun = self.launcher.state.as_ref().map_or(0, |file| file.state.notes.overrun);
        self.probe.machine.now().saturating_sub(overrun)
    }

    /// Makes a machine that has just been loaded start at the run's time `now`.
    pub(super) fn count_from(&mut self, now: Time) {
        self.origin = now as i64 - self.start_time() as i64;
    }

    fn begin(&mut self, failure: Option<Ending>) {
        self.script = Script::new(self.options);
        self.is_paused = false;
        self.ended = None;
        self.script.shift(self.start_time() as i64);
        if self.launcher.state.is_some() && !self.options.is_scripted() {
            self.release_held_input();
        }
        self.menu = self.launcher.is_undecided.then(Menu::of_programs);
        self.display.forget_speed();
        if let Some((listing, is_booted)) = self.launcher.listing.take().filter(|_| failure.is_none()) {
            self.probe.set_source(listing, is_booted);
        }
        if failure.is_none() {
            self.probe.set_elf_symbols(self.launcher.elf_symbols.take());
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
}
