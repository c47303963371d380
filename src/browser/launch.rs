//! From a setup to a machine with its program loaded, and back to the files that the program has written.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use jitdos_jit::Compilation;

use super::blob::Blob;
use super::console::PageConsole;
use super::drive::Drive;
use super::page;
use super::setup::{JoystickSource, NamedFile, Setup, place};
use crate::devices::disk::{self, Disk, DiskId, Disks};
use crate::devices::sound::SoundFontSource;
use crate::dos::{self, Program};
use crate::host::CodePage;
use crate::machine::{Config, Machine, Rom, SavedState, Speed};

enum Guest {
    Program(Program),
    Disk(DiskId),
    Rom(Rom),
}

/// Makes the machines of one setup. The drives and disks last from one to the next.
pub(super) struct Launcher {
    pub(super) setup: Setup,
    pub(super) code_page: CodePage,
    /// The file that is run or booted.
    pub(super) main: NamedFile,
    guest: Guest,
    /// What takes the place of the guest as soon as that has started.
    pub(super) state: Option<SavedState>,
    drives: BTreeMap<char, Drive>,
    images: Vec<(DiskId, NamedFile)>,
    pub(super) disks: Disks,
}

fn refusal(file: &NamedFile, cause: impl Display) -> String {
    format!("{}: {cause}", file.name)
}

pub(super) fn state_refusal(cause: impl Display) -> String {
    format!("the state cannot be loaded: {cause}")
}

fn has_extension(file: &NamedFile, extension: &str) -> bool {
    Path::new(&file.name).extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

impl Launcher {
    pub(super) fn new(mut setup: Setup) -> Result<Self, String> {
        let state =
            setup.state.take().map(|Blob(bytes)| SavedState::unpack(&bytes)).transpose().map_err(state_refusal)?;
        setup.shell |= state.is_some() && setup.program.is_none() && setup.boot.is_none() && setup.rom.is_none();
        let shell = setup.shell.then(|| NamedFile { name: "COMMAND.COM".into(), bytes: Blob(Arc::default()) });
        let main = match [&setup.program, &setup.boot, &setup.rom, &shell].into_iter().flatten().collect::<Vec<_>>()[..]
        {
            [file] => file.clone(),
            _ => return Err("a setup needs one of program, boot, rom, shell and state".into()),
        };
        let number = setup.code_page.unwrap_or(CodePage::default().number());
        let code_page = CodePage::new(number).ok_or(format!("code page {number} is not known"))?;
        let (mut disks, mut images) = (Disks::default(), Vec::new());
        let mut attach = |file: &NamedFile, is_cd: bool| {
            let image = file.bytes.clone();
            let disk = if is_cd || has_extension(file, "iso") { Disk::cdrom(image) } else { Disk::new(image) };
            let id = disk.and_then(|disk| disks.insert(disk)).map_err(|error| refusal(file, error))?;
            images.push((id, file.clone()));
            Ok::<_, String>(id)
        };
        let guest = if setup.rom.is_some() {
            Guest::Rom(Rom::new(main.bytes.0.to_vec()).map_err(|error| refusal(&main, error))?)
        } else if setup.boot.is_some() || is_disk(&main) {
            Guest::Disk(attach(&main, false)?)
        } else {
            Guest::Program(
                if setup.shell { Program::shell() } else { program(&main)? }.with_arguments(&setup.arguments),
            )
        };
        setup.cdroms.iter().try_for_each(|file| attach(file, true).map(drop))?;
        setup.disks.iter().try_for_each(|file| attach(file, false).map(drop))?;

        let mut given = BTreeMap::from([('C', BTreeMap::new())]);
        for file in setup.files.iter().chain(setup.program.iter().filter(|_| matches!(guest, Guest::Program(_)))) {
            let (letter, path) = place(&file.name)?;
            given.entry(letter).or_default().insert(path, file.bytes.clone());
        }
        let drives = given.into_iter().map(|(letter, files)| (letter, Drive::new(files, setup.read_only))).collect();
        Ok(Self { setup, code_page, main, guest, state, drives, images, disks })
    }

    pub(super) fn start(&self, speed: Speed, console: PageConsole) -> Result<Machine, String> {
        let setup = &self.setup;
        let soundfont = setup.soundfont.clone();
        let mut config = Config {
            speed,
            cards: setup.cards,
            at_arrows: setup.at_arrows,
            sound: true,
            soundfont: soundfont.map(|font| Box::new(move || Ok(font.0.to_vec())) as SoundFontSource),
            disks: self.disks.clone(),
            serial: setup.serial.is_some(),
            rom: if let Guest::Rom(rom) = &self.guest { Some(rom.clone()) } else { None },
            start: page::local_time(),
            ..Config::default()
        };
        config.engine.memory = setup.memory.unwrap_or(64).clamp(2, 1024) << 20;
        config.engine.model = setup.cpu.model();
        config.engine.fpu = setup.fpu;
        config.engine.platform = Arc::new(page::Worker);
        config.engine.compilation = if setup.interp { Compilation::Never } else { Compilation::Background };
        let mut dos = dos::Options {
            environment: setup.env.clone().into_iter().collect(),
            code_page: self.code_page,
            entry: setup.entry.entry(),
            crlf: setup.crlf,
            no_dpmi: setup.no_dpmi,
            no_ems: setup.no_ems,
            ..dos::Options::default()
        };
        for (&letter, drive) in &self.drives {
            dos.drives.insert(letter, drive.clone());
        }
        let mut machine = Machine::with_host(config, dos, Box::new(console));
        match &self.guest {
            Guest::Program(program) => machine.load(program).map_err(|error| refusal(&self.main, error))?,
            Guest::Disk(disk) => machine.boot_from(*disk).map_err(|error| refusal(&self.main, error))?,
            Guest::Rom(_) => {}
        }
        self.state.iter().try_for_each(|state| machine.load_unpacked(state)).map_err(state_refusal)?;
        machine.set_joystick_keys(setup.joystick == JoystickSource::Keys);
        Ok(machine)
    }

    /// What to call the program.
    pub(super) fn name(&self) -> &str {
        let label = self.state.as_ref().map(|state| &state.notes.label[..]).filter(|label| !label.is_empty());
        label.or(self.main.name.rsplit('/').next()).unwrap_or_default()
    }

    /// Stores a file that the program wrote in an earlier run.
    pub(super) fn put_back(&self, file: &NamedFile) -> Result<(), String> {
        let (letter, path) = place(&file.name)?;
        if let Some(drive) = self.drives.get(&letter) {
            drive.put_back(&path, &file.bytes.0);
        }
        Ok(())
    }

    /// The names and sizes of the files and disks that have been written.
    pub(super) fn written(&self, disks: &Disks) -> Vec<(String, u64)> {
        let mut written = Vec::new();
        for (&letter, drive) in &self.drives {
            let prefix = if letter == 'C' { String::new() } else { format!("{letter}:") };
            let files = drive.walk().into_iter().filter(|(path, _)| drive.is_written(path));
            written.extend(files.map(|(path, size)| (format!("{prefix}{}", path.display()), size)));
        }
        written.extend(self.changed(disks).map(|(file, disk)| (file.name.clone(), disk.changed_size())));
        written.sort();
        written
    }

    pub(super) fn read(&self, name: &str, disks: &Disks) -> Result<Vec<u8>, String> {
        if let Some((NamedFile { bytes: Blob(bytes), .. }, disk)) =
            self.changed(disks).find(|(file, _)| file.name == name)
        {
            let mut image = bytes.to_vec();
            image.resize(disk.changed_size() as usize, 0);
            for (offset, sector) in disk.changes() {
                image.iter_mut().skip(offset as usize).zip(sector).for_each(|(old, &new)| *old = new);
            }
            return Ok(image);
        }
        let (letter, wanted) = place(name)?;
        let find = |drive: &Drive| {
            let alike = || drive.walk().into_iter().find(|(path, _)| path.as_os_str().eq_ignore_ascii_case(&wanted));
            drive.get(&wanted).or_else(|| drive.get(&alike()?.0))
        };
        self.drives.get(&letter).and_then(find).ok_or(format!("there is no file {name}"))
    }

    fn changed<'a>(&'a self, disks: &'a Disks) -> impl Iterator<Item = (&'a NamedFile, &'a Disk)> {
        let attached = self.images.iter().filter_map(|(id, file)| Some((file, disks.get(*id)?)));
        attached.filter(|(_, disk)| disk.changes().next().is_some())
    }
}

fn is_disk(file: &NamedFile) -> bool {
    disk::is_named_like_disk(Path::new(&file.name)).unwrap_or_else(|| disk::is_plainly_disk(&file.bytes))
}

fn program(file: &NamedFile) -> Result<Program, String> {
    let (letter, path) = place(&file.name)?;
    if has_extension(file, "bat") {
        return Ok(Program::batch_file(letter, path));
    }
    let program = Program::from_bytes(file.bytes.0.to_vec()).map_err(|error| refusal(file, error))?;
    Ok(program.located_at(letter, path))
}
