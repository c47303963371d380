//! From the options to what a page holds: a `Setup`, as web/src/index.d.ts describes it, and the bytes that it needs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::{Value, json};

use super::files::{Selection, own_name};
use crate::dos;
use crate::frontend::capture::STDOUT;
use crate::frontend::ending::Ending;
use crate::frontend::host_file;
use crate::frontend::launch::{Guest, Launcher};
use crate::frontend::options::{CYCLES_486, JoystickSource, Options, Speed, Step};
use crate::frontend::view::Event;
use crate::host::{MemoryConsole, MemoryFiles};
use crate::machine::{self, Config, Key, Machine};

/// A browser's longest string holds this once it is packed. The player has the same limit, in web/src/player/opener.js.
const MAX_BYTES: u64 = 256 << 20;

pub(super) struct Contents {
    pub(super) title: String,
    pub(super) setup: Value,
    /// The setup refers to each as `{"blob": number}`.
    pub(super) blobs: Vec<Vec<u8>>,
    /// The files that have been read.
    pub(super) sources: Vec<PathBuf>,
}

pub(super) fn scan_code(key: Key) -> u16 {
    u16::from_le_bytes([key.code, if key.is_extended { 0xE0 } else { 0 }])
}

impl Contents {
    pub(super) fn gather(options: &Options, page: &Path, is_player: bool) -> Result<Self, Ending> {
        let setup = settings(options)?;
        let mut contents = Self { title: "jitdos".into(), setup, blobs: Vec::new(), sources: Vec::new() };
        let mut launcher = Launcher::new(options)?;
        if !is_player {
            contents.add_program(options, &mut launcher, Selection::new(page))?;
        }
        for (field, paths) in [("disks", &options.program.disk), ("cdroms", &options.program.cdrom)] {
            let files = paths.iter().map(|path| contents.named_file(&own_name(path), path));
            contents.setup[field] = files.collect::<Result<_, _>>()?;
        }
        if let Some(path) = &options.view.soundfont {
            contents.setup["soundfont"] = contents.read(path)?;
        }
        Ok(contents)
    }

    fn add_program(&mut self, options: &Options, launcher: &mut Launcher, mut files: Selection) -> Result<(), Ending> {
        // What would not start in the page is refused now.
        let guest = launcher.read()?;
        let (speed, console) = (machine::Speed::Fixed(CYCLES_486), Box::new(MemoryConsole::default()));
        let state = launcher.state.take();
        launcher.load(&mut launcher.machine(speed, launcher.entry(), console), &guest)?;
        let field = match &guest {
            Guest::Program(program) => {
                self.setup["arguments"] = program.arguments().into();
                "program"
            }
            Guest::Drive(_) => "boot",
            Guest::Rom => "rom",
            Guest::Kernel(_) => return Err(Ending::failed("a page cannot boot a kernel: put it on a disk or a CD")),
        };
        if field != "program" && !(options.page.with.is_empty() && options.dos.drive.is_empty()) {
            return Err(Ending::failed(
                "in a page, --with and --drive are for DOS programs: a PC that boots has only its disks",
            ));
        }
        options.page.with.iter().try_for_each(|path| files.add(path, launcher.path()))?;
        for (letter, folder) in &options.dos.drive {
            files.add_contents(&if *letter == 'C' { String::new() } else { format!("{letter}:") }, folder)?;
        }
        match (launcher.made.take(), launcher.path()) {
            (Some(file), _) => {
                files.remove(&file.name);
                self.setup[field] = json!({ "name": file.name, "bytes": self.blob(file.bytes) });
            }
            (None, Some(path)) => self.setup[field] = self.named_file(&files.take_program(path)?, path)?,
            (None, None) => self.setup["shell"] = true.into(),
        }
        let files: Vec<_> = files.into_files().collect();
        self.check_room(files.iter().filter_map(|(_, path)| fs::metadata(path).ok()).map(|file| file.len()).sum())?;
        self.setup["files"] = files.iter().map(|(name, path)| self.named_file(name, path)).collect::<Result<_, _>>()?;
        if let (Some(state), Some(path)) = (&state, &options.program.load_state) {
            state.load(&mut self.machine(launcher), &launcher.images).map_err(advise)?;
            self.setup["state"] = self.read(path)?;
        }
        launcher.state = state;
        self.title = launcher.label();
        self.sources.extend(launcher.files());
        Ok(())
    }

    /// A machine with the drives and disks that the page's will have.
    fn machine(&self, launcher: &Launcher) -> Machine {
        let mut drives = BTreeMap::from([('C', MemoryFiles::default())]);
        for file in self.setup["files"].as_array().into_iter().flatten().chain([&self.setup["program"]]) {
            let Some((name, blob)) = file["name"].as_str().zip(file["bytes"]["blob"].as_u64()) else { continue };
            let (letter, path) = match name.as_bytes() {
                [letter @ b'A'..=b'Z', b':', ..] => (char::from(*letter), &name[2..]),
                _ => ('C', name),
            };
            drives.entry(letter).or_default().insert(path, &self.blobs[blob as usize]);
        }
        let mut dos = dos::Options::default();
        for (letter, files) in drives {
            dos.drives.insert(letter, files);
        }
        let config = Config { disks: launcher.images.rack.disks.clone(), ..Config::default() };
        Machine::with_host(config, dos, Box::new(MemoryConsole::default()))
    }

    fn named_file(&mut self, name: &str, path: &Path) -> Result<Value, Ending> {
        Ok(json!({ "name": name, "bytes": self.read(path)? }))
    }

    fn read(&mut self, path: &Path) -> Result<Value, Ending> {
        if host_file::is_device(path) {
            return Err(Ending::Failed(format!("{}: a page holds files, and not pipes or devices", path.display())));
        }
        let unreadable = |error| Ending::cannot_read(path, error);
        self.check_room(fs::metadata(path).map_err(unreadable)?.len())?;
        self.sources.push(path.into());
        Ok(self.blob(host_file::read(path, MAX_BYTES as usize).map_err(unreadable)?))
    }

    fn check_room(&self, more: u64) -> Result<(), Ending> {
        let total = self.blobs.iter().map(|blob| blob.len() as u64).fold(more, u64::saturating_add);
        if total > MAX_BYTES {
            let (total, limit) = (total.div_ceil(1 << 20), MAX_BYTES >> 20);
            return Err(Ending::Failed(format!(
                "too large for a page: {total} MiB of files, and the limit is {limit} MiB"
            )));
        }
        Ok(())
    }

    fn blob(&mut self, bytes: Vec<u8>) -> Value {
        self.blobs.push(bytes);
        json!({ "blob": self.blobs.len() - 1 })
    }
}

fn advise(refusal: Ending) -> Ending {
    let cause = refusal.message().unwrap_or_default();
    Ending::Failed(format!("{cause}\nA page has only the program, and the files that --with and --drive give it."))
}

/// The part of the setup that needs no files.
fn settings(options: &Options) -> Result<Value, Ending> {
    fn name(value: impl ValueEnum) -> Option<String> {
        value.to_possible_value().map(|value| value.get_name().into())
    }
    let Options { pc, view, dos, capture, performance, .. } = options;
    let speed = options.given_speed().map(|speed| match speed {
        Speed::Auto => json!("auto"),
        Speed::Max => json!("max"),
        Speed::Cycles(cycles) => json!(cycles),
        Speed::Fps(fps) => json!({ "fps": fps }),
    });
    let joystick = match view.joystick {
        JoystickSource::Auto => "auto",
        JoystickSource::Keys => "keys",
        JoystickSource::None => "none",
        JoystickSource::Device(_) => return Err(Ending::failed("a page's --joystick is auto, keys or none")),
    };
    let keys = view.keys.iter().flat_map(|script| &script.steps).map(|(time, step)| {
        let (key, down, character) = match *step {
            Step::Event(Event::Press(key, character)) => (key, true, character),
            Step::Event(Event::Release(key)) => (key, false, None),
            _ => return Err(Ending::failed("a page's --keys cannot use the mouse or wait for text")),
        };
        Ok(json!({ "time": time, "scanCode": scan_code(key), "down": down, "character": character }))
    });
    let cards = options.cards.chosen();
    Ok(json!({
        "speed": speed,
        "cpu": name(pc.cpu),
        "memory": pc.memory,
        "fpu": name(pc.fpu),
        "entry": name(dos.entry),
        "env": dos.env.iter().cloned().collect::<Value>(),
        "codePage": dos.code_page.number(),
        "crlf": dos.crlf,
        "readOnly": dos.read_only,
        "noDpmi": dos.no_dpmi,
        "noEms": dos.no_ems,
        "cards": {
            "video": name(cards.video),
            "blaster": name(cards.blaster),
            "blasterIrq": cards.blaster_irq,
            "blasterDma": cards.blaster_dma,
            "noUltrasound": cards.no_ultrasound,
        },
        "atArrows": view.at_arrows,
        "joystick": joystick,
        "serial": pc.serial.as_deref().map(|path| if path == Path::new(STDOUT) { STDOUT.into() } else { own_name(path) }),
        "mute": view.mute,
        "interp": performance.interp,
        "seconds": capture.seconds.map(|seconds| seconds.as_secs_f64()),
        "keys": keys.collect::<Result<Value, _>>()?,
    }))
}
