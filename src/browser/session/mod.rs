//! One program's runs in a page: it advances the machine in step with real time, and serves the page's requests.

mod clock;
mod request;
mod travel;

use std::num::NonZeroU32;

use serde_json::{Value, json};

use self::clock::RealClock;
pub(super) use self::request::Request;
use self::travel::Travel;
use super::console::PageConsole;
use super::launch::{Guest, Launcher, Start};
use super::setup::{JoystickSource, Keystroke, NamedFile, Speed};
use super::viewer::Viewer;
use super::{Reply, blob, page};
use crate::bundle::Candidate;
use crate::clock::{MILLISECOND, NEVER, SECOND, Time};
use crate::machine::{Joystick, Key, Machine, Status};

/// The real time between two looks at the page's messages.
const TURN: Time = 6 * MILLISECOND;
/// The PC's time between two looks at the real clock, and the most instructions at a fixed speed.
const SLICE: Time = 3 * MILLISECOND;
const SLICE_CYCLES: u64 = 500_000;
/// Sound is made only as the machine runs, so it never sleeps for longer.
const LONGEST_NAP: Time = 15 * MILLISECOND;
/// A PC that is further behind than this gives the time up, as after a phone has put the page to sleep.
const MAX_LAG: Time = 250 * MILLISECOND;
/// How much of COM1's output is kept for downloading.
const SERIAL_LIMIT: usize = 64 << 20;
/// In `Setup::serial`, joins COM1 to the output.
const JOINED: &str = "-";

pub(super) struct Session {
    launcher: Launcher,
    machine: Machine,
    console: PageConsole,
    clock: RealClock,
    speed: Speed,
    /// The PC's time from which the setup's keys and seconds count.
    origin: Time,
    /// How many of the setup's keys have been played.
    played: usize,
    serial: Vec<u8>,
    viewer: Viewer,
    travel: Travel,
    /// What the state that was last loaded calls its program.
    label: String,
}

impl Session {
    pub(super) fn new(mut launcher: Launcher) -> Result<Self, String> {
        let clock = RealClock::default();
        let saved_speed = launcher.state.as_ref().and_then(|state| NonZeroU32::new(state.notes.fixed_speed?));
        let speed = launcher.setup.speed.or(saved_speed.map(Speed::Cycles)).unwrap_or_default();
        let console = PageConsole::new(launcher.code_page);
        let machine = launcher.first_machine(clock.speed(speed), &console)?;
        let origin = machine.now().saturating_sub(launcher.state.as_ref().map_or(0, |state| state.notes.overrun));
        let (serial, viewer, travel, label) = Default::default();
        let mut session =
            Self { launcher, machine, console, clock, speed, origin, played: 0, serial, viewer, travel, label };
        session.begin();
        Ok(session)
    }

    /// What to call the program.
    fn name(&self) -> &str {
        if self.label.is_empty() { &self.launcher.start.name } else { &self.label }
    }

    /// The file for a link, unless it needs others or a state of another program has taken its place.
    fn lone_file(&self) -> Option<&NamedFile> {
        let start = &self.launcher.start;
        start.lone_file.as_ref().filter(|_| self.name().eq_ignore_ascii_case(&start.name))
    }

    /// What is running, as `Loaded` in web/src/machine.js has it.
    fn description(&self) -> Value {
        let Launcher { start, media, .. } = &self.launcher;
        json!({
            "name": self.name(),
            "speed": self.speed,
            "hasLink": self.lone_file().is_some(),
            "isDos": matches!(start.guest, Guest::Program(_)),
            "isUndecided": start.is_undecided,
            "disks": media.rack.describe_swaps(&self.machine, |held| held.name.clone()),
        })
    }

    /// For a new machine. Nobody is holding the keys that were down in a state, unless a script goes on from there.
    fn begin(&mut self) {
        self.label = self.launcher.state.as_ref().map(|state| state.notes.label.clone()).unwrap_or_default();
        if self.launcher.state.is_some() && self.launcher.setup.keys.is_empty() && self.launcher.setup.seconds.is_none()
        {
            self.machine.release_all();
        }
    }

    pub(super) fn serve(&mut self, request: Request) -> Reply {
        let machine = &mut self.machine;
        match request {
            Request::Run => return Ok(self.turn()),
            Request::TakeOutput => return Ok(self.console.take_text().into()),
            Request::TakeScreen(is_last) => return Ok(self.viewer.look(machine, is_last)),
            Request::WrittenFiles => return Ok(self.written_files()),
            Request::ReadFile(name) => return self.read_file(&name).map(blob::reply),
            Request::EncodeLink(url) => return self.link(&url),
            Request::Stats => return Ok(self.stats()),
            Request::Describe => return Ok(self.description()),
            Request::Programs => {
                return Ok(self.launcher.media.menu().survey.in_order().iter().map(Candidate::name).collect());
            }
            Request::TakeChanges => return self.changes(None),
            Request::DescribeChanges(name, touched) => return self.changes(Some((&name, &touched))),
            Request::SaveState(has_files) => return self.save_state(has_files),
            Request::Rewind(held, is_first) => return Ok(self.rewind(held, is_first).into()),
            Request::LoadState { bytes, files } => self.load_state(&bytes.0, &files)?,
            Request::UndoLoad => self.undo_load()?,
            Request::Start(name, arguments) => self.start(&name, &arguments)?,
            Request::AddFiles(files) => self.add_files(&files)?,
            Request::SwapDisks => self.launcher.media.rack.swap(machine, 1),
            Request::Resume => self.clock.set(machine.now()),
            Request::Restart => self.replace_machine(None)?,
            Request::SetSpeed(speed) => {
                self.speed = speed;
                self.clock.set(machine.now());
                machine.set_speed(self.clock.speed(speed));
            }
            Request::Key(stroke) => self.send_keystroke(stroke),
            Request::ReleaseAll => machine.release_all(),
            Request::SetLocks(num_lock, caps_lock) => machine.set_locks(num_lock, caps_lock),
            Request::Type(text) => {
                let text = text.replace("\r\n", "\r").replace('\n', "\r");
                let bytes = text.chars().map(|character| self.launcher.code_page.encode(character).unwrap_or(b'?'));
                machine.paste(&bytes.collect::<Vec<u8>>());
            }
            Request::MoveMouse(x, y) => machine.move_mouse(x, y),
            Request::MoveMouseBy(x, y) => machine.move_mouse_by(x, y),
            Request::SetMouseButton(button, is_down) => machine.set_mouse_button(button, is_down),
            Request::TurnMouseWheel(notches) => machine.turn_mouse_wheel(notches),
            Request::SetJoystick(held) if self.launcher.setup.joystick == JoystickSource::Auto => {
                machine.set_joystick(held.map(|(axes, buttons)| Joystick { axes, buttons }));
            }
            Request::SetJoystick(_) => {}
        }
        Ok(Value::Null)
    }

    /// The drives and disks stay as they are. If the new machine cannot start, the old one goes on.
    fn replace_machine(&mut self, start: Option<Start>) -> Result<(), String> {
        let launcher = &mut self.launcher;
        launcher.media.rack.disks = self.machine.disks().clone();
        let (console, speed) = (PageConsole::new(launcher.code_page), self.clock.speed(self.speed));
        self.machine = match &start {
            Some(start) => launcher.machine(start, None, speed, &console)?,
            None => launcher.machine(&launcher.start, launcher.state.as_ref(), speed, &console)?,
        };
        if let Some(start) = start {
            launcher.start = start;
            launcher.state = None;
            launcher.setup.keys.clear();
            self.origin = 0;
        }
        self.console = console;
        self.played = 0;
        self.travel = Travel::default();
        self.begin();
        Ok(())
    }

    fn start(&mut self, name: &str, arguments: &str) -> Result<(), String> {
        self.replace_machine(Some(Start::named(&self.launcher.media.menu(), name, arguments)?))
    }

    fn add_files(&mut self, files: &[NamedFile]) -> Result<(), String> {
        let Launcher { start, media, .. } = &mut self.launcher;
        start.lone_file = None;
        files.iter().try_for_each(|file| media.write(&format!("{}{}", start.folder, file.name), Some(&file.bytes.0)))
    }

    /// What each drive and disk has for the storage, or else the description of the one that is `wanted`.
    fn changes(&self, wanted: Option<(&str, &[String])>) -> Reply {
        let mut found = Vec::new();
        self.launcher.media.visit_kept(self.machine.disks(), &mut |channel, layer| match wanted {
            Some((name, touched)) if name == channel.name => found.push(channel.describe(layer, touched)),
            None if channel.has_parts() => found.push(channel.take()),
            _ => {}
        });
        found.into_iter().collect::<Result<_, _>>().map_err(|error| error.to_string())
    }

    fn has_changes(&self) -> bool {
        let mut has_changes = false;
        self.launcher.media.visit_kept(self.machine.disks(), &mut |channel, _| has_changes |= channel.has_parts());
        has_changes
    }

    fn send_keystroke(&mut self, Keystroke { scan_code, down, character, .. }: Keystroke) {
        let [code, prefix] = scan_code.to_le_bytes();
        let key = if prefix == 0 { Key::new(code) } else { Key::extended(code) };
        match character.and_then(|character| self.launcher.code_page.encode(character)) {
            _ if !down => self.machine.release(key),
            Some(byte) => self.machine.press_typing(key, byte),
            None => self.machine.press(key),
        }
    }

    /// Runs for a moment. Says how long to sleep or how the run has ended, and passes on what it has produced.
    fn turn(&mut self) -> Value {
        let (start, end) = (self.machine.now(), page::now() + TURN);
        let outcome = loop {
            match self.slice() {
                Ok(0) if page::now() < end => {}
                outcome => break outcome,
            }
        };
        self.travel.run_time += self.machine.now().saturating_sub(start);
        self.keep_past();
        if let Err(error) = self.launcher.media.print(&self.machine.take_printer_output()) {
            page::warn(format!("what the program prints cannot be kept: {error}"));
        }
        self.machine.take_warnings().into_iter().for_each(page::warn);
        let sent = self.machine.take_serial_output();
        match self.launcher.setup.serial.as_deref() {
            Some(JOINED) => self.console.print(&sent),
            Some(_) => self.serial.extend(sent.iter().take(SERIAL_LIMIT - self.serial.len())),
            None => {}
        }
        let sounds = std::iter::from_fn(|| self.machine.take_sound()).map(|sound| {
            let samples = sound.frames.as_flattened().iter().flat_map(|sample| sample.to_le_bytes());
            json!({ "start": sound.start, "samples": blob::reply(samples.collect()) })
        });
        json!({
            "sounds": sounds.collect::<Vec<_>>(),
            "nap": outcome.as_ref().map_or(0.0, |&nap| nap.min(LONGEST_NAP) as f64 / MILLISECOND as f64),
            "ending": outcome.err(),
            "hasChanges": self.has_changes(),
        })
    }

    /// Gives the time for which there is nothing to do, or the state in which the run has ended.
    fn slice(&mut self) -> Result<Time, Value> {
        let now = self.machine.now();
        let stop = self
            .launcher
            .setup
            .seconds
            .map_or(NEVER, |seconds| self.origin.saturating_add((seconds * SECOND as f64).round() as Time));
        let due = self.play_keys().min(stop);
        if now >= stop {
            return Err(json!({ "kind": "stopped" }));
        }
        if self.clock.now() > now + MAX_LAG {
            self.clock.set(now + MAX_LAG);
        }
        let real = self.clock.now();
        let end = match self.speed {
            Speed::Cycles(_) if now > real + SLICE => return Ok(now - real),
            Speed::Cycles(cycles) => now + SLICE.min(SLICE_CYCLES * MILLISECOND / u64::from(cycles.get())),
            _ => now.max(real.min(now + TURN)) + SLICE,
        };
        match self.machine.run_until(end.min(due)) {
            Status::Idle(duration) => Ok((duration.as_nanos() as Time).min(due.saturating_sub(self.machine.now()))),
            Status::Exited(status) => Err(json!({ "kind": "exited", "status": status })),
            Status::Faulted(fault) => Err(json!({ "kind": "failed", "message": fault.to_string() })),
            Status::Running | Status::Breakpoint => Ok(0),
        }
    }

    /// Plays the setup's keys up to now, and gives the time of the next.
    fn play_keys(&mut self) -> Time {
        while let Some(&stroke) = self.launcher.setup.keys.get(self.played) {
            let time = self.origin.saturating_add(stroke.time);
            if time > self.machine.now() {
                return time;
            }
            self.send_keystroke(stroke);
            self.played += 1;
        }
        NEVER
    }

    fn serial_file(&self) -> Option<&str> {
        self.launcher.setup.serial.as_deref().filter(|_| !self.serial.is_empty())
    }

    fn written_files(&self) -> Value {
        let mut files = self.launcher.media.written(self.machine.disks());
        files.extend(self.serial_file().map(|name| (name.into(), self.serial.len() as u64)));
        files.into_iter().map(|(name, size)| json!({ "name": name, "size": size })).collect()
    }

    fn read_file(&self, name: &str) -> Result<Vec<u8>, String> {
        if self.serial_file() == Some(name) {
            return Ok(self.serial.clone());
        }
        self.launcher.media.read(name, self.machine.disks())
    }

    fn link(&self, url: &str) -> Reply {
        super::encode_link(url, self.lone_file().ok_or("a link holds one file, and this program needs others")?)
    }

    fn stats(&self) -> Value {
        let stats = self.machine.engine().stats();
        json!({
            "seconds": self.machine.elapsed().as_secs_f64(),
            "instructions": stats.instructions,
            // Loading a state may have set the first count back.
            "compiledInstructions": stats.compiled_instructions.min(stats.instructions),
            "regions": stats.regions,
        })
    }
}
