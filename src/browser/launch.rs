//! From a setup to a machine with its program loaded.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use jitdos_jit::Compilation;

use super::blob::Blob;
use super::console::PageConsole;
use super::media::{Media, original_of};
use super::page;
use super::setup::{JoystickSource, NamedFile, Setup, USUAL_MEMORY, place};
use crate::bundle::{self, Menu};
use crate::devices::disk::{self, Disk, DiskId, Medium};
use crate::devices::sound::SoundFontSource;
use crate::dos::{self, Home, Program};
use crate::host::CodePage;
use crate::machine::{Config, Machine, Rom, SavedState, Speed};

const SHELL: &str = "COMMAND.COM";

#[derive(Clone)]
pub(super) enum Guest {
    Program(Program),
    Disk(DiskId),
    Rom(Rom),
}

/// What a machine starts with.
#[derive(Clone)]
pub(super) struct Start {
    pub(super) guest: Guest,
    /// What to call it.
    pub(super) name: String,
    /// The folder of its file, as in `C:GAME/`.
    pub(super) folder: String,
    /// Its file, if that is all that it needs, and so can go into a link.
    pub(super) lone_file: Option<NamedFile>,
    /// Whether the user must choose a program, and this is a prompt for the meantime.
    pub(super) is_undecided: bool,
}

impl Start {
    pub(super) fn new(guest: Guest, name: &str) -> Self {
        let (folder, name) = name.split_at(name.rfind(['/', '\\', ':']).map_or(0, |last| last + 1));
        Self { guest, name: name.into(), folder: folder.into(), lone_file: None, is_undecided: false }
    }

    pub(super) fn prompt(arguments: &str) -> Self {
        Self::new(Guest::Program(Program::shell().with_arguments(arguments)), SHELL)
    }

    /// The program that a user means by a name, which may lack its folder and its extension.
    pub(super) fn named(menu: &Menu, name: &str, arguments: &str) -> Result<Self, String> {
        if dos::is_shell(name) {
            return Ok(Self::prompt(arguments));
        }
        let candidate = menu.survey.find(name).ok_or(format!("there is no program {name}"))?;
        let program = menu.program(candidate).map_err(|cause| refusal(&candidate.name(), cause))?;
        Ok(Self::new(Guest::Program(program.with_arguments(arguments)), &candidate.name()))
    }
}

/// Makes the machines of one setup.
pub(super) struct Launcher {
    pub(super) setup: Setup,
    pub(super) code_page: CodePage,
    pub(super) start: Start,
    /// What takes the place of the guest as soon as that has started.
    pub(super) state: Option<SavedState>,
    pub(super) media: Media,
}

pub(super) fn refusal(name: &str, cause: impl Display) -> String {
    format!("{name}: {cause}")
}

pub(super) fn state_refusal(cause: impl Display) -> String {
    format!("the state cannot be loaded: {cause}")
}

impl Launcher {
    /// One with no drives yet.
    pub(super) fn empty(mut setup: Setup) -> Result<Self, String> {
        let state =
            setup.state.take().map(|Blob(bytes)| SavedState::unpack(&bytes)).transpose().map_err(state_refusal)?;
        let number = setup.code_page.unwrap_or(CodePage::default().number());
        let code_page = CodePage::new(number).ok_or(format!("code page {number} is not known"))?;
        let media = Media::new(setup.stored.take(), setup.read_only)?;
        Ok(Self { setup, code_page, start: Start::prompt(""), state, media })
    }

    /// For a setup that needs nothing of [`super::download`].
    pub(super) fn new(setup: Setup) -> Result<Self, String> {
        let mut launcher = Self::empty(setup)?;
        let setup = &mut launcher.setup;
        let (program, boot, rom) = (setup.program.take(), setup.boot.take(), setup.rom.take());
        let is_alone = setup.files.is_empty() && setup.disks.is_empty() && setup.cdroms.is_empty();
        launcher.start = match (program, boot, rom, setup.shell) {
            (None, None, None, is_shell) if is_shell || launcher.state.is_some() => Start::prompt(&setup.arguments),
            (Some(file), None, None, false) if !is_disk(&file) => {
                let guest = Guest::Program(program_of(&file)?.with_arguments(&setup.arguments));
                setup.files.push(file.clone());
                Start { lone_file: is_alone.then(|| file.clone()), ..Start::new(guest, &file.name) }
            }
            (Some(file), None, None, false) | (None, Some(file), None, false) => {
                let guest = Guest::Disk(launcher.attach(&file, false)?);
                Start { lone_file: is_alone.then(|| file.clone()), ..Start::new(guest, &file.name) }
            }
            (None, None, Some(file), false) => {
                let rom = Rom::new(file.bytes.0.to_vec()).map_err(|error| refusal(&file.name, error))?;
                Start::new(Guest::Rom(rom), &file.name)
            }
            _ => return Err("a setup needs one of program, download, boot, rom, shell and state".into()),
        };
        launcher.add_drives()?;
        Ok(launcher)
    }

    /// Adds the setup's disks and files, and a drive C: if there is none.
    pub(super) fn add_drives(&mut self) -> Result<(), String> {
        for (files, is_cd) in [(self.setup.cdroms.clone(), true), (self.setup.disks.clone(), false)] {
            files.iter().try_for_each(|file| self.attach(file, is_cd).map(drop))?;
        }
        let mut given = BTreeMap::new();
        if !self.media.folders.contains_key(&'C') && self.media.rack.volumes().all(|(letter, _)| letter != 'C') {
            given.insert('C', BTreeMap::new());
        }
        for file in std::mem::take(&mut self.setup.files) {
            let (letter, path) = place(&file.name)?;
            if self.media.folders.contains_key(&letter) {
                return Err(refusal(&file.name, format!("the download is drive {letter}:")));
            }
            given.entry(letter).or_default().insert(path, file.bytes.0);
        }
        for (letter, files) in given {
            let files = self.media.changed(letter, original_of(files))?;
            self.media.folders.insert(letter, files);
        }
        Ok(())
    }

    fn attach(&mut self, file: &NamedFile, is_cd: bool) -> Result<DiskId, String> {
        let mut disk = disk_of(file, is_cd)?;
        let held = self.media.hold(&file.name, &mut disk)?;
        self.media.rack.insert(held, disk).map_err(|cause| refusal(&file.name, cause))
    }

    /// The first machine. A system that has been worked in since the setup's state is booted, so that the work is there.
    pub(super) fn first_machine(&mut self, speed: Speed, console: &PageConsole) -> Result<Machine, String> {
        self.media.finish_resuming();
        if matches!(self.start.guest, Guest::Disk(id) if self.media.rack.disks[id].changes().next().is_some()) {
            self.state = None;
        }
        let mut machine = self.machine(&self.start, self.state.as_ref(), speed, console)?;
        self.adopt_floppies(&mut machine)?;
        Ok(machine)
    }

    /// Keeps the changes to the floppies that a state has brought along.
    pub(super) fn adopt_floppies(&mut self, machine: &mut Machine) -> Result<(), String> {
        let disks = machine.disks_mut();
        let brought: Vec<_> = disks.of(Medium::Floppy).filter(|&id| self.media.rack.image_in(id).is_none()).collect();
        for id in brought {
            let mut original = disks[id].original();
            let held = self.media.hold("floppy.img", &mut original)?;
            disks[id].journal = original.journal;
            self.media.rack.adopt(id, Medium::Floppy, held);
        }
        Ok(())
    }

    pub(super) fn machine(
        &self,
        start: &Start,
        state: Option<&SavedState>,
        speed: Speed,
        console: &PageConsole,
    ) -> Result<Machine, String> {
        let setup = &self.setup;
        let soundfont = setup.soundfont.clone();
        let mut config = Config {
            speed,
            cards: setup.cards,
            at_arrows: setup.at_arrows,
            sound: true,
            soundfont: soundfont.map(|font| Box::new(move || Ok(font.0.to_vec())) as SoundFontSource),
            disks: self.media.rack.disks.clone(),
            serial: setup.serial.is_some(),
            rom: if let Guest::Rom(rom) = &start.guest { Some(rom.clone()) } else { None },
            start: page::local_time(),
            ..Config::default()
        };
        config.engine.memory = setup.memory.unwrap_or(USUAL_MEMORY).clamp(2, 1024) << 20;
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
        for (letter, files) in self.media.folders.clone().into_iter().chain(self.media.rack.volumes()) {
            dos.drives.insert(letter, files);
        }
        let mut machine = Machine::with_host(config, dos, Box::new(console.clone()));
        match &start.guest {
            Guest::Program(program) => machine.load(program).map_err(|error| refusal(&start.name, error))?,
            Guest::Disk(disk) => machine.boot_from(*disk).map_err(|error| refusal(&start.name, error))?,
            Guest::Rom(_) => {}
        }
        if let Some(state) = state {
            machine.load_unpacked(state).map_err(state_refusal)?;
        }
        machine.set_joystick_keys(setup.joystick == JoystickSource::Keys);
        Ok(machine)
    }
}

pub(super) fn is_disk(file: &NamedFile) -> bool {
    disk::is_named_like_disk(Path::new(&file.name)).unwrap_or_else(|| disk::is_plainly_disk(&file.bytes))
}

pub(super) fn disk_of(file: &NamedFile, is_cd: bool) -> Result<Disk, String> {
    let (image, is_cd) = (file.bytes.clone(), is_cd || bundle::extension(file.name.as_ref()) == "iso");
    if is_cd { Disk::cdrom(image) } else { Disk::new(image) }.map_err(|error| refusal(&file.name, error))
}

fn program_of(file: &NamedFile) -> Result<Program, String> {
    let (letter, path) = place(&file.name)?;
    let program = if bundle::extension(&path) == "bat" {
        Program::shell()
    } else {
        Program::from_bytes(file.bytes.0.to_vec()).map_err(|error| refusal(&file.name, error))?
    };
    Ok(program.located_at(letter, path).starting_in(Home::Either))
}
