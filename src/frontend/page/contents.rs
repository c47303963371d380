//! From the options to what a page holds: a `Setup`, as web/src/index.d.ts describes it, and the bytes that it needs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::files::{Selection, own_name};
use super::settings::settings;
use crate::bundle;
use crate::dos;
use crate::frontend::ending::Ending;
use crate::frontend::game::Game;
use crate::frontend::host_file;
use crate::frontend::launch::{Guest, Launcher};
use crate::frontend::options::{CYCLES_486, Options};
use crate::host::{MemoryConsole, MemoryFiles, Subtree};
use crate::machine::{self, Config, Machine};

/// A browser's longest string holds this once it is packed. The player has the same limit, in web/src/player/brought.js.
const MAX_BYTES: u64 = 256 << 20;

pub(super) struct Contents {
    pub(super) title: String,
    pub(super) setup: Value,
    /// The setup refers to each as `{"blob": number}`.
    pub(super) blobs: Vec<Vec<u8>>,
    /// The files that have been read.
    pub(super) sources: Vec<PathBuf>,
}

impl Contents {
    pub(super) fn gather(options: &Options, page: &Path, is_player: bool) -> Result<Self, Ending> {
        let setup = settings(options)?;
        let mut contents = Self { title: "jitdos".into(), setup, blobs: Vec::new(), sources: Vec::new() };
        let mut launcher = Launcher::new(options)?;
        if !is_player {
            contents.add_program(options, &mut launcher, Selection::new(page))?;
        }
        let volumes = options.dos.image_drives();
        let volumes = volumes.map(|(letter, path)| contents.named_file(&format!("{letter}:{}", own_name(path)), path));
        contents.setup["volumes"] = volumes.collect::<Result<_, _>>()?;
        let program = &options.program;
        for (field, paths) in [("disks", &program.disk), ("cdroms", &program.cdrom), ("swap", &program.swap)] {
            let files = paths.iter().map(|path| contents.named_file(&own_name(path), path));
            contents.setup[field] = files.collect::<Result<_, _>>()?;
        }
        if let Some(path) = &options.view.soundfont {
            contents.setup["soundfont"] = contents.read(path)?;
        }
        Ok(contents)
    }

    /// Whether the page needs the module that opens downloads.
    pub(super) fn has_downloads(&self) -> bool {
        ["download", "volumes", "swap"].iter().any(|field| self.setup[field].get(0).is_some())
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
        if launcher.game().is_some() && !options.page.with.is_empty() {
            return Err(Ending::failed("--with is for a program: a game's page has all of its ZIP or its folder"));
        }
        if field != "program" && !(options.page.with.is_empty() && options.dos.drive.is_empty()) {
            return Err(Ending::failed(
                "in a page, --with and --drive are for DOS programs: a PC that boots has only its disks",
            ));
        }
        options.page.with.iter().try_for_each(|path| files.add(path, launcher.path()))?;
        for (letter, folder) in options.dos.drive.iter().filter(|(_, folder)| folder.is_dir()) {
            files.add_contents(&if *letter == 'C' { String::new() } else { format!("{letter}:") }, folder)?;
        }
        match (launcher.made.take(), launcher.path()) {
            (_, Some(path)) if launcher.game().is_some() => self.add_game(path, options, files.emptied())?,
            (Some(file), _) => {
                files.remove(&file.name);
                self.setup[field] = json!({ "name": file.name, "bytes": self.blob(file.bytes) });
            }
            (None, Some(path)) => self.setup[field] = self.named_file(&files.take_program(path)?, path)?,
            (None, None) => self.setup["shell"] = true.into(),
        }
        self.setup["files"] = self.named_files(files)?;
        if let (Some(state), Some(path)) = (&state, &options.program.load_state) {
            if launcher.game().is_none() {
                state.load(&mut self.machine(launcher), &launcher.images).map_err(advise)?;
            }
            self.setup["state"] = self.read(path)?;
        }
        launcher.state = state;
        self.title = launcher.label();
        self.sources.extend(launcher.files());
        Ok(())
    }

    /// The page opens the game for itself, from the ZIP, the image, or the files in the folder.
    fn add_game(&mut self, path: &Path, options: &Options, mut files: Selection) -> Result<(), Ending> {
        let refusal = |cause| Ending::Failed(format!("{}: {cause}", path.display()));
        let (named, arguments) = Game::command(options);
        self.setup["run"] = named.into();
        self.setup["arguments"] = arguments.into();
        if !path.is_dir() {
            if matches!(&*bundle::extension(path), "conf" | "cue" | "ins" | "inst") {
                return Err(refusal(
                    "a page needs the files that this names too: give the folder that holds them".into(),
                ));
            }
            self.setup["download"] = json!([self.named_file(&own_name(path), path)?]);
            return Ok(());
        }
        files.add_contents("", path)?;
        self.setup["download"] = self.named_files(files)?;
        let folder = MemoryFiles::default();
        self.files_in(&self.setup["download"]).for_each(|(name, bytes)| folder.insert(name, bytes));
        let game = bundle::Game::of_archive(Subtree::new(Box::new(folder)));
        game.map(drop).map_err(|cause| refusal(format!("{cause}\nA page has only what is in this folder.")))
    }

    /// The names and the bytes of a list of files in the setup, or of one.
    fn files_in<'a>(&'a self, files: &'a Value) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        let files = files.as_array().map_or(std::slice::from_ref(files), Vec::as_slice).iter();
        files.filter_map(|file| {
            Some((file["name"].as_str()?, &self.blobs[file["bytes"]["blob"].as_u64()? as usize][..]))
        })
    }

    fn named_files(&mut self, files: Selection) -> Result<Value, Ending> {
        let files: Vec<_> = files.into_files().collect();
        self.check_room(files.iter().filter_map(|(_, path)| fs::metadata(path).ok()).map(|file| file.len()).sum())?;
        files.iter().map(|(name, path)| self.named_file(name, path)).collect()
    }

    /// A machine with the drives and disks that the page's will have.
    fn machine(&self, launcher: &Launcher) -> Machine {
        let mut drives = BTreeMap::from([('C', MemoryFiles::default())]);
        for (name, bytes) in self.files_in(&self.setup["files"]).chain(self.files_in(&self.setup["program"])) {
            let (letter, path) = match name.as_bytes() {
                [letter @ b'A'..=b'Z', b':', ..] => (char::from(*letter), &name[2..]),
                _ => ('C', name),
            };
            drives.entry(letter).or_default().insert(path, bytes);
        }
        let mut dos = dos::Options::default();
        for (letter, files) in drives {
            dos.drives.insert(letter, files);
        }
        for (letter, files) in launcher.images.rack.volumes() {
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
