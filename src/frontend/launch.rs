//! From the options to a machine with its program loaded.
//!
//! The program is read afresh at each start, so that a restart runs what is in the file now.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::DateTime;
use jitdos_jit::{Compilation, FpuMode, Model, Observer};

use super::assembler::{self, Listing};
use super::card::{self, Card};
use super::changes::ChangeTracker;
use super::debug::ElfSymbols;
use super::derived::{self, Derived};
use super::disks::{self, Images, Kind, Place};
use super::drives::Mounts;
use super::ending::Ending;
use super::game::{Choice, Game, Setup, Start};
use super::options::{Cpu, Demo, Fpu, Options, System};
use super::states::StateFile;
use super::{host_file, kernel, message, soundfont, staged, zone};
use crate::bios::Loader;
use crate::devices::disk::DiskId;
use crate::dos::{self, Entry, Program};
use crate::host::overlay::{Overlay, Tree};
use crate::host::{Console, Drives, Shared, Subtree};
use crate::link;
use crate::machine::{Config, Machine, Rom, RomError, Speed};

/// Where the program comes from.
enum Source<'a> {
    File(PathBuf),
    /// Assembly source, or a card.
    Derived(PathBuf),
    /// The built-in COMMAND.COM.
    Shell,
    Disk(PathBuf),
    Game(Box<Game>),
    Rom(PathBuf),
    Kernel(PathBuf),
    Bytes(&'static str, &'a [u8]),
}

/// A program that has been read.
pub(super) enum Guest {
    Program(Program),
    Drive(DiskId),
    Rom,
    Kernel(Arc<dyn Loader>),
}

/// Makes the machines of one command.
pub(super) struct Launcher<'a> {
    options: &'a Options,
    source: Source<'a>,
    mounts: Mounts,
    /// The disks and the ROM, as they were last read.
    pub(super) images: Images,
    /// Absent where the originals are wanted as they are, as for a page.
    pub(super) tracker: Option<Shared<ChangeTracker>>,
    /// A game's folders and programs, as they were last read.
    pub(super) setup: Setup,
    /// What the user has picked from a game's menu.
    pub(super) choice: Option<Choice>,
    /// Whether that is needed, and a prompt has been loaded for the meantime.
    pub(super) is_undecided: bool,
    rom: Option<Rom>,
    /// What takes the place of the program as soon as that is loaded.
    pub(super) state: Option<StateFile>,
    /// Who hears of compiled code.
    pub(super) observer: Option<Observer>,
    /// The program's length in bytes, when it was last read.
    size: Option<u64>,
    /// Its labels and lines, and whether it is booted.
    pub(super) listing: Option<(Arc<Listing>, bool)>,
    /// The names in a kernel's ELF file.
    pub(super) elf_symbols: Option<ElfSymbols>,
    /// What `--card` is to hold.
    pub(super) card: Option<Card>,
    /// The program or the disk, if it is in no file of the host's.
    pub(super) made: Option<link::File>,
}

impl<'a> Launcher<'a> {
    pub(super) fn new(options: &'a Options) -> Result<Self, Ending> {
        let program = &options.program;
        let mut mounts = Mounts::new(&options.dos).map_err(Ending::failed)?;
        mounts.cd_count = program.cdrom.len();
        let source = if let Some(typed) = program.command.first() {
            match mounts.find_program(Path::new(typed), &options.dos).map_err(Ending::failed)? {
                Some(path) if let Some(game) = Game::open(&path, options)? => Source::Game(Box::new(game)),
                Some(path) if derived::is_origin(&path) => Source::Derived(path),
                Some(path) if kernel::is_kernel(&path) => Source::Kernel(path),
                Some(path) if disks::is_image(&path) => Source::Disk(path),
                Some(path) => Source::File(path),
                None => Source::Shell,
            }
        } else if let Some(path) = &program.boot {
            fs::metadata(path).map_err(|error| Ending::Failed(format!("cannot boot {}: {error}", path.display())))?;
            if derived::is_origin(path) { Source::Derived(path.clone()) } else { Source::Disk(path.clone()) }
        } else if let Some(path) = &program.rom {
            Source::Rom(path.clone())
        } else if let Some(path) = &options.kernel.kernel {
            Source::Kernel(path.clone())
        } else if let Some(bytes) = &program.hex {
            Source::Bytes("hex", bytes)
        } else if program.load_state.is_some() {
            Source::Shell
        } else if program.demo == Some(Demo::Tunnel) {
            Source::Bytes("tunnel", include_bytes!("../../demos/tunnel.com"))
        } else {
            Source::Bytes("snake", include_bytes!("../../demos/snake.com"))
        };
        match source {
            Source::Derived(_) if program.save_disk && program.disk.is_empty() => {
                return Err(Ending::failed("--save-disk needs a disk image: make one with --keep FILE.img"));
            }
            Source::File(_)
            | Source::Disk(_)
            | Source::Game(_)
            | Source::Rom(_)
            | Source::Kernel(_)
            | Source::Bytes(..)
            | Source::Shell
                if options.workbench.keep.is_some() =>
            {
                return Err(Ending::failed("--keep saves a program that is assembled, or read from a card"));
            }
            _ => {}
        }
        check_disk_options(options, &source)?;
        if let Some(path) = &options.view.soundfont {
            soundfont::check(path)?;
        }
        Ok(Self {
            options,
            source,
            mounts,
            images: Images::default(),
            tracker: None,
            setup: Setup::default(),
            choice: None,
            is_undecided: false,
            rom: None,
            state: None,
            observer: None,
            size: None,
            listing: None,
            elf_symbols: None,
            card: None,
            made: None,
        })
    }

    /// The file that the user named, if any.
    pub(super) fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::File(path) | Source::Derived(path) => Some(path),
            Source::Disk(path) | Source::Rom(path) | Source::Kernel(path) => Some(path),
            Source::Game(game) => Some(&game.path),
            Source::Bytes(..) | Source::Shell => None,
        }
    }

    pub(super) fn game(&self) -> Option<&Game> {
        if let Source::Game(game) = &self.source { Some(game) } else { None }
    }

    /// The options for the PC's hardware, which a game's conf may have added to.
    fn hardware(&self) -> &Options {
        self.game().and_then(|game| game.options.as_ref()).unwrap_or(self.options)
    }

    /// The images that the user named, and that `--save-disk` would replace.
    pub(super) fn disk_paths(&self) -> impl Iterator<Item = &Path> {
        let booted = self.path().filter(|_| matches!(self.source, Source::Disk(_)));
        let (program, drives) = (&self.options.program, self.options.dos.image_drives().map(|(_, path)| path));
        booted.into_iter().chain(program.disk.iter().chain(&program.swap).chain(drives).map(PathBuf::as_path))
    }

    /// Every file that the program is made from.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let mut files = match &self.source {
            Source::Derived(path) if assembler::is_source(path) => assembler::files(path),
            _ => self.path().map(Path::to_path_buf).into_iter().collect(),
        };
        files.extend(kernel::modules(self.options).into_iter().map(|(path, _)| path));
        files.extend(self.options.kernel.symbols.clone());
        files
    }

    pub(super) fn name(&self) -> String {
        match (&self.source, self.state.as_ref().map(|file| &file.state.notes.label)) {
            (_, Some(label)) if !label.is_empty() => message::printable(label).replace('\n', " "),
            (Source::Bytes(name, _), _) => (*name).into(),
            (Source::Shell, _) => "COMMAND.COM".into(),
            (Source::Game(game), _) => {
                staged::resolved(&game.path).file_name().unwrap_or_default().to_string_lossy().into()
            }
            _ => self.path().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into(),
        }
    }

    /// The program's name, with its size if its author is watching that.
    pub(super) fn label(&self) -> String {
        let name = self.name();
        match self.size.filter(|_| self.options.workbench.watch || self.options.workbench.check) {
            Some(1) => format!("{name} (1 byte)"),
            Some(size) => format!("{name} ({size} bytes)"),
            None => name,
        }
    }

    /// The program's length in bytes, once it has been read.
    pub(super) fn size(&self) -> u64 {
        self.size.unwrap_or(0)
    }

    pub(super) fn read(&mut self) -> Result<Guest, Ending> {
        self.size = None;
        // A pipe can only be read once.
        if let Some(path) = self.options.program.load_state.as_ref().filter(|_| self.state.is_none()) {
            self.state = Some(StateFile::read(path)?);
        }
        if let Some(file) = self.plain_file_for_card()? {
            self.card = self.card_of(&file)?;
        }
        let mut images = Images::new(self.tracker.clone());
        let guest = self.read_guest(&mut images)?;
        if let Some(path) = &self.options.kernel.symbols {
            self.elf_symbols = Some(kernel::read_symbols(path)?);
        }
        // The disk to boot has gone first, and so into the first drive of its kind.
        images.attach(matches!(guest, Guest::Program(_)), self.options)?;
        self.images = images;
        Ok(guest)
    }

    fn read_guest(&mut self, images: &mut Images) -> Result<Guest, Ending> {
        let (program, size) = match &self.source {
            Source::File(path) => {
                let program = self.mounts.program(path).map_err(|error| Ending::Unloadable(error.to_string()))?;
                let home = self.mounts.home_for(self.options.program.command.get(1..).unwrap_or_default());
                (Ok(program.starting_in(home)), fs::metadata(path).map_or(0, |metadata| metadata.len()))
            }
            Source::Derived(path) => {
                let derived = Derived::new(path, self.options)?;
                let (disk, size) = (derived.file.disk(), derived.file.bytes.len() as u64);
                self.listing = derived.listing.map(|listing| (listing, disk.is_some()));
                self.card = self.card_of(&derived.file)?;
                let bytes = disk.as_ref().unwrap_or(&derived.file.bytes).clone();
                self.made = Some(link::File { name: derived.file.name, bytes });
                if let Some(image) = disk {
                    self.size = Some(size);
                    return images.insert(disks::open_made(path, image)?, false).map(Guest::Drive);
                }
                (Program::from_bytes(derived.file.bytes), size)
            }
            Source::Bytes(name, bytes) => {
                self.made = Some(derived::named(Path::new(name), bytes.to_vec(), false));
                (Program::from_bytes(bytes.to_vec()), bytes.len() as u64)
            }
            Source::Shell => (Ok(Program::shell()), 0),
            Source::Disk(path) => {
                let disk = images.insert(Place::Host(path.clone()).open(Kind::Any)?, true)?;
                self.size = Some(images.rack.disks[disk].changed_size());
                return Ok(Guest::Drive(disk));
            }
            Source::Game(game) => {
                let start;
                (self.setup, start) = game.set_up(images, self.tracker.as_ref(), self.choice.as_ref(), self.options)?;
                self.is_undecided = matches!(start, Start::Undecided);
                return Ok(match start {
                    Start::Program(program) => Guest::Program(program),
                    Start::Boot(disk) => Guest::Drive(disk),
                    Start::Undecided => Guest::Program(Program::shell()),
                });
            }
            Source::Rom(path) => {
                self.rom = Some(self.read_rom(path)?);
                return Ok(Guest::Rom);
            }
            Source::Kernel(path) => {
                let kernel = kernel::read(path, self.options, &self.engine_options())?;
                self.size = Some(kernel.image.len() as u64);
                self.elf_symbols = ElfSymbols::read(kernel.image).ok();
                return Ok(Guest::Kernel(kernel.loader));
            }
        };
        let program = program.map_err(|error| self.unloadable(error))?;
        self.size = Some(size);
        let typed = || {
            self.mounts
                .command_tail(self.options.program.command.get(1..).unwrap_or_default(), self.options.dos.code_page)
        };
        let arguments = self.options.program.args.clone().unwrap_or_else(typed);
        let name = self.options.program.command.first().map(|name| name.to_string_lossy());
        let on_image = name.filter(|name| matches!(self.source, Source::Shell) && self.mounts.is_on_image(name));
        let arguments = on_image.map_or(arguments.clone(), |name| format!("/C {name} {arguments}").trim_end().into());
        Ok(Guest::Program(program.with_arguments(&arguments)))
    }

    /// The program's own file, if `--card` wants it and it is not derived.
    fn plain_file_for_card(&self) -> Result<Option<link::File>, Ending> {
        let is_batch = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bat"));
        match (&self.source, self.path().filter(|_| self.options.capture.card.is_some())) {
            (Source::Bytes(name, bytes), _) => Ok(Some(derived::named(Path::new(name), bytes.to_vec(), false))),
            (Source::Shell, _) if self.options.capture.card.is_some() => {
                Err(self.unloadable("a card cannot hold the shell"))
            }
            (Source::Derived(_), _) | (_, None) => Ok(None),
            (Source::Rom(_), _) => Err(self.unloadable("a card cannot hold a ROM")),
            (Source::Kernel(_), _) => Err(self.unloadable("a card cannot hold a kernel")),
            (_, Some(path)) if is_batch(path) || host_file::is_device(path) => {
                Err(self.unloadable("a card holds one .COM, .EXE or boot file, and not a batch file or a pipe"))
            }
            (source, Some(path)) => {
                let bytes = host_file::read(path, card::PROGRAM_READ_LIMIT)
                    .map_err(|error| Ending::cannot_read(path, error))?;
                Ok(Some(derived::named(path, bytes, matches!(source, Source::Disk(_)))))
            }
        }
    }

    fn card_of(&self, file: &link::File) -> Result<Option<Card>, Ending> {
        let capture = &self.options.capture;
        let card = capture.card.as_ref().map(|_| Card::new(file.clone(), capture.player_url.as_deref()));
        card.transpose().map_err(|cause| self.unloadable(cause))
    }

    fn read_rom(&self, path: &Path) -> Result<Rom, Ending> {
        let bytes =
            host_file::read(path, Rom::MAX_SIZE as usize + 1).map_err(|error| Ending::cannot_read(path, error))?;
        let size = fs::metadata(path).map_or(0, |file| file.len());
        Rom::new(bytes).map_err(|RomError(read)| self.unloadable(RomError(size.max(read))))
    }

    /// The entry state that the user chose.
    pub(super) fn entry(&self) -> Entry {
        match self.options.dos.entry {
            System::Dosbox => Entry::DOSBOX,
            System::Msdos => Entry::MSDOS,
            System::Freedos => Entry::FREEDOS,
        }
    }

    /// A machine with nothing loaded. Under `--check` it only pretends to write to its drives.
    pub(super) fn machine(&self, speed: Speed, entry: Entry, console: Box<dyn Console>) -> Machine {
        let Options { view, dos, workbench, capture, .. } = self.options;
        let mut config = Config {
            engine: self.engine_options(),
            speed,
            at_arrows: view.at_arrows,
            sound: capture.wav.is_some()
                || capture.save_state.is_some()
                || workbench.check
                || !(view.headless || view.mute),
            cards: self.hardware().cards.chosen(),
            disks: self.images.rack.disks.clone(),
            serial: self.options.pc.serial.is_some(),
            rom: self.rom.clone(),
            ..Config::default()
        };
        if let Some(path) = config.sound.then(|| view.soundfont.clone().or_else(soundfont::of_system)).flatten() {
            config.soundfont = Some(Box::new(move || soundfont::read(&path)));
        }
        if !self.options.has_fixed_date() {
            config.start = DateTime::from(jiff::Timestamp::now().to_zoned(super::zone::LOCAL.clone()));
        }
        let dos = dos::Options {
            drives: self.drives(),
            environment: dos.env.clone(),
            code_page: dos.code_page,
            entry,
            working_folder: if self.setup.folders.contains_key(&'C') {
                PathBuf::new()
            } else {
                self.mounts.working_folder()
            },
            crlf: dos.crlf,
            no_dpmi: dos.no_dpmi,
            no_ems: self.hardware().dos.no_ems,
        };
        Machine::with_host(config, dos, console)
    }

    fn drives(&self) -> Drives {
        let mut drives = self.mounts.drives();
        self.setup
            .folders
            .clone()
            .into_iter()
            .chain(self.images.rack.volumes())
            .for_each(|(letter, files)| drives.insert(letter, files));
        if self.options.workbench.check {
            for (letter, files) in std::mem::take(&mut drives.0) {
                drives.insert(letter, Overlay::new(Tree::over(Subtree::new(files)), None, zone::file_time_now));
            }
        }
        drives
    }

    /// Leaves the kept changes, and with `--save-disk` the images, as a machine that is about to end has them.
    pub(super) fn settle_disks(&self, machine: &Machine) -> Result<(), Ending> {
        self.images.settle(machine.disks(), self.options.program.save_disk)
    }

    pub(super) fn load(&self, machine: &mut Machine, guest: &Guest) -> Result<(), Ending> {
        // A state has no kernel in it, and a reset needs one.
        if let Guest::Kernel(loader) = guest {
            machine.boot_kernel(loader.clone());
        }
        if let Some(state) = &self.state {
            return state.load(machine, &self.images);
        }
        match guest {
            Guest::Program(program) => machine.load(program).map_err(|error| self.unloadable(error)),
            Guest::Drive(disk) => machine.boot_from(*disk).map_err(|error| self.unloadable(error)),
            Guest::Rom | Guest::Kernel(_) => Ok(()),
        }
    }

    fn unloadable(&self, cause: impl std::fmt::Display) -> Ending {
        let name = self.path().map_or_else(
            || if matches!(self.source, Source::Shell) { self.label() } else { "--hex".into() },
            |path| path.display().to_string(),
        );
        Ending::Unloadable(format!("{name}: {cause}"))
    }

    fn engine_options(&self) -> jitdos_jit::Options {
        let mut engine = jitdos_jit::Options::default();
        engine.model = match self.options.pc.cpu {
            Cpu::I8086 => Model::I8086,
            Cpu::I186 => Model::I186,
            Cpu::I286 => Model::I286,
            Cpu::I386 => Model::I386,
            Cpu::I486 => Model::I486,
            Cpu::I586 => Model::I586,
            Cpu::I686 => Model::I686,
            Cpu::Pentium4 => Model::Pentium4,
        };
        engine.memory = self.hardware().pc.memory << 20;
        engine.fpu = match self.options.pc.fpu {
            Fpu::Auto => FpuMode::Auto,
            Fpu::Exact => FpuMode::Exact,
            Fpu::Fast => FpuMode::Fast,
            Fpu::None => FpuMode::None,
        };
        engine.compilation = if self.options.performance.interp { Compilation::Never } else { Compilation::Background };
        engine.profile = self.options.performance.profile;
        engine.observer = self.observer.clone();
        engine
    }
}

fn check_disk_options(options: &Options, source: &Source) -> Result<(), Ending> {
    let (program, boots, is_game) =
        (&options.program, matches!(source, Source::Disk(_)), matches!(source, Source::Game(_)));
    let has_disk = boots || is_game || !program.disk.is_empty() || options.dos.image_drives().next().is_some();
    let is_kernel = matches!(source, Source::Kernel(_));
    let is_for_kernel = options.kernel.append.is_some() || !options.kernel.initrd.is_empty();
    let complaints = [
        (is_for_kernel && !is_kernel, "--initrd and --append need --kernel"),
        (is_kernel && options.workbench.check, "--check is for DOS programs, and this is a kernel"),
        (program.save_disk && !has_disk, "--save-disk needs a disk, to boot or from --disk"),
        (is_game && options.capture.card.is_some(), "a card holds one program, and this is a whole game: try --html"),
        (boots && program.command.len() > 1, "a disk image takes no arguments: put jitdos's options before it"),
        (boots && options.workbench.check, "--check is for DOS programs, and this is a disk image"),
        (options.has_serial_console() && options.view.terminal, "--serial - and --terminal cannot share the terminal"),
    ];
    complaints
        .into_iter()
        .find(|&(applies, _)| applies)
        .map_or(Ok(()), |(_, text)| Err(Ending::WrongOptions(text.into())))
}
