//! One program's runs in a page: it advances the machine in step with real time, and serves the page's requests.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::{Value, json};

use super::blob::Blob;
use super::console::PageConsole;
use super::launch::{Launcher, state_refusal};
use super::setup::{JoystickSource, Keystroke, NamedFile, NamedSpeed, Setup, Speed};
use super::viewer::Viewer;
use super::{Reply, blob, page};
use crate::bios::mouse::MouseButton;
use crate::clock::{MILLISECOND, NEVER, SECOND, Time};
use crate::devices::disk::Disks;
use crate::machine::{self, Joystick, Key, Machine, Status};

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

/// Each is a method of `Machine` in web/src/index.d.ts, or a step of the worker's loop.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Request {
    Run,
    Resume,
    Restart,
    SetSpeed(Speed),
    TakeOutput,
    TakeScreen(bool),
    Key(Keystroke),
    ReleaseAll,
    SetLocks(bool, bool),
    Type(String),
    MoveMouse(f32, f32),
    MoveMouseBy(f32, f32),
    SetMouseButton(#[serde(with = "Button")] MouseButton, bool),
    TurnMouseWheel(i32),
    SetJoystick(Option<([f32; 4], [bool; 4])>),
    WrittenFiles,
    ReadFile(String),
    EncodeLink(String),
    SaveState,
    LoadState {
        bytes: Blob,
        #[serde(default)]
        files: Vec<NamedFile>,
    },
    Stats,
}

#[derive(Deserialize)]
#[serde(remote = "MouseButton", rename_all = "lowercase")]
enum Button {
    Left,
    Right,
    Middle,
}

/// Real time since the PC was switched on, less the pauses. It holds the difference from the page's, which wraps.
#[derive(Clone, Default)]
struct RealClock(Arc<AtomicU64>);

impl RealClock {
    fn now(&self) -> Time {
        page::now().wrapping_sub(self.0.load(Relaxed))
    }

    fn set(&self, now: Time) {
        self.0.store(page::now().wrapping_sub(now), Relaxed);
    }

    fn speed(&self, speed: Speed) -> machine::Speed {
        let clock = self.clone();
        let real_time = Arc::new(move || clock.now());
        match speed {
            Speed::Named(NamedSpeed::Auto) => machine::Speed::Auto(real_time),
            Speed::Named(NamedSpeed::Max) => machine::Speed::Max(real_time),
            Speed::Steps { fps } => machine::Speed::Steps(real_time, fps.get()),
            Speed::Cycles(cycles) => machine::Speed::Fixed(cycles.get()),
        }
    }
}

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
}

impl Session {
    pub(super) fn new(setup: Setup) -> Result<Self, String> {
        let (clock, launcher) = (RealClock::default(), Launcher::new(setup)?);
        let saved_speed = launcher.state.as_ref().and_then(|state| NonZeroU32::new(state.notes.fixed_speed?));
        let speed = launcher.setup.speed.or(saved_speed.map(Speed::Cycles)).unwrap_or_default();
        let console = PageConsole::new(launcher.code_page);
        let machine = launcher.start(clock.speed(speed), console.clone())?;
        let origin = machine.now().saturating_sub(launcher.state.as_ref().map_or(0, |state| state.notes.overrun));
        let (serial, viewer) = Default::default();
        let mut session = Self { launcher, machine, console, clock, speed, origin, played: 0, serial, viewer };
        session.release_held_input();
        Ok(session)
    }

    /// What the setup has turned out to be.
    pub(super) fn description(&self) -> Value {
        json!({ "name": self.launcher.name(), "speed": self.speed })
    }

    /// Nobody is holding the keys that were down in a state, unless a script goes on from there.
    fn release_held_input(&mut self) {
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
            Request::SaveState => return self.save_state(),
            Request::LoadState { bytes, files } => {
                files.iter().try_for_each(|file| self.launcher.put_back(file))?;
                machine.load_state(&bytes.0).map_err(state_refusal)?;
                machine.release_all();
                self.played = usize::MAX;
                _ = self.console.take_text();
            }
            Request::Resume => self.clock.set(machine.now()),
            Request::Restart => self.restart()?,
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

    fn restart(&mut self) -> Result<(), String> {
        self.launcher.disks = self.machine.disks().clone();
        let console = PageConsole::new(self.launcher.code_page);
        self.machine = self.launcher.start(self.clock.speed(self.speed), console.clone())?;
        self.console = console;
        self.played = 0;
        self.release_held_input();
        Ok(())
    }

    fn save_state(&self) -> Reply {
        let state = self.machine.save_state_as(self.launcher.name().into(), 0);
        let bytes = blob::reply(state.map_err(|cause| format!("the state cannot be saved: {cause}"))?);
        // What has been written to the disks is in the state itself.
        let no_disks = Disks::default();
        let files = self.launcher.written(&no_disks).into_iter().map(|(name, _)| {
            self.launcher.read(&name, &no_disks).map(|bytes| json!({ "name": name, "bytes": blob::reply(bytes) }))
        });
        Ok(json!({ "bytes": bytes, "files": files.collect::<Result<Vec<_>, _>>()? }))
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
        let end = page::now() + TURN;
        let outcome = loop {
            match self.slice() {
                Ok(0) if page::now() < end => {}
                outcome => break outcome,
            }
        };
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
            "warnings": self.machine.take_warnings(),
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
        let mut files = self.launcher.written(self.machine.disks());
        files.extend(self.serial_file().map(|name| (name.into(), self.serial.len() as u64)));
        files.into_iter().map(|(name, size)| json!({ "name": name, "size": size })).collect()
    }

    fn read_file(&self, name: &str) -> Result<Vec<u8>, String> {
        if self.serial_file() == Some(name) {
            return Ok(self.serial.clone());
        }
        self.launcher.read(name, self.machine.disks())
    }

    fn link(&self, url: &str) -> Reply {
        if !self.launcher.setup.files.is_empty() || self.launcher.setup.shell {
            return Err("a link holds one file, and this program needs others".into());
        }
        super::encode_link(url, &self.launcher.main)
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
