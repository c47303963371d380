//! From the options to a machine with its program loaded.
//!
//! The program is read afresh at each start, so that a restart runs what is in the file now.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jitdos_jit::{Compilation, FpuMode, Model, Observer};

use super::assembler;
use super::drives::{Mounts, find_program};
use super::ending::Ending;
use super::options::{Cpu, Demo, Fpu, Options, System};
use crate::dos::{self, Entry, Program};
use crate::host::Console;
use crate::machine::{Config, Machine, Speed};

/// More than any floppy holds, so that a larger file is refused without being read.
const DISK_READ_LIMIT: u64 = 4 << 20;
/// Where Linux distributions and Homebrew put their General MIDI SoundFont.
const SOUNDFONT_FOLDERS: [&str; 4] =
    ["/usr/share/sounds/sf2", "/usr/share/soundfonts", "/usr/local/share/soundfonts", "/opt/homebrew/share/soundfonts"];
const SOUNDFONT_HINT: &str = "MIDI music is silent, for want of a SoundFont: give one with --soundfont FILE.sf2";

/// Where the program comes from.
enum Source<'a> {
    File(PathBuf),
    Assembly(PathBuf),
    Disk(&'a Path),
    Bytes(&'static str, &'a [u8]),
}

/// A program that has been read.
pub(super) enum Guest {
    Program(Program),
    Disk(Vec<u8>),
}

/// Makes the machines of one command.
pub(super) struct Launcher<'a> {
    options: &'a Options,
    source: Source<'a>,
    mounts: Mounts,
    /// Who hears of compiled code.
    pub(super) observer: Option<Observer>,
    /// The program's length in bytes, when it was last read.
    size: Option<u64>,
}

impl<'a> Launcher<'a> {
    pub(super) fn new(options: &'a Options) -> Result<Self, Ending> {
        let program = &options.program;
        let source = if let Some(typed) = program.command.first() {
            let path = find_program(Path::new(typed)).map_err(Ending::failed)?;
            let may_assemble = options.workbench.watch || options.workbench.check;
            if may_assemble && assembler::is_source(&path) { Source::Assembly(path) } else { Source::File(path) }
        } else if let Some(path) = &program.boot {
            fs::metadata(path).map_err(|error| Ending::Failed(format!("cannot boot {}: {error}", path.display())))?;
            Source::Disk(path)
        } else if let Some(bytes) = &program.hex {
            Source::Bytes("hex", bytes)
        } else if program.demo == Some(Demo::Tunnel) {
            Source::Bytes("tunnel", include_bytes!("../../demos/tunnel.com"))
        } else {
            Source::Bytes("snake", include_bytes!("../../demos/snake.com"))
        };
        if let Some(path) = &options.view.soundfont {
            check_soundfont(path)?;
        }
        let mounts = Mounts::new(&options.dos.drive, options.dos.read_only).map_err(Ending::failed)?;
        Ok(Self { options, source, mounts, observer: None, size: None })
    }

    /// The file that the user named, if any.
    pub(super) fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::File(path) | Source::Assembly(path) => Some(path),
            Source::Disk(path) => Some(path),
            Source::Bytes(..) => None,
        }
    }

    /// Every file that the program is made from.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        match &self.source {
            Source::Assembly(path) => assembler::files(path),
            _ => self.path().map(Path::to_path_buf).into_iter().collect(),
        }
    }

    /// The program's name, with its size if its author is watching that.
    pub(super) fn label(&self) -> String {
        let name = match &self.source {
            Source::Bytes(name, _) => (*name).into(),
            _ => self.path().and_then(Path::file_name).unwrap_or_default().to_string_lossy(),
        };
        match self.size.filter(|_| self.options.workbench.watch || self.options.workbench.check) {
            Some(1) => format!("{name} (1 byte)"),
            Some(size) => format!("{name} ({size} bytes)"),
            None => name.into(),
        }
    }

    /// The program's length in bytes, once it has been read.
    pub(super) fn size(&self) -> u64 {
        self.size.unwrap_or(0)
    }

    pub(super) fn read(&mut self) -> Result<Guest, Ending> {
        self.size = None;
        let (program, size) = match &self.source {
            Source::File(path) => {
                let program = self.mounts.program(path).map_err(|error| Ending::Unloadable(error.to_string()))?;
                (Ok(program), fs::metadata(path).map_or(0, |metadata| metadata.len()))
            }
            Source::Assembly(path) => {
                let bytes = assembler::assemble(path)?;
                (Program::from_bytes(bytes.clone()), bytes.len() as u64)
            }
            Source::Bytes(_, bytes) => (Program::from_bytes(bytes.to_vec()), bytes.len() as u64),
            Source::Disk(path) => {
                let mut image = Vec::new();
                let read = File::open(path).and_then(|file| file.take(DISK_READ_LIMIT).read_to_end(&mut image));
                self.size = Some(read.map_err(|error| Ending::cannot_read(path, error))? as u64);
                if let Some(size) =
                    fs::metadata(path).ok().map(|file| file.len()).filter(|&size| size > DISK_READ_LIMIT)
                {
                    return Err(self.unloadable(crate::BootError::Size(size as usize)));
                }
                return Ok(Guest::Disk(image));
            }
        };
        let program = program.map_err(|error| self.unloadable(error))?;
        self.size = Some(size);
        let typed = self.options.program.command.iter().skip(1).map(|argument| argument.to_string_lossy());
        let arguments = self.options.program.args.clone().unwrap_or_else(|| typed.collect::<Vec<_>>().join(" "));
        Ok(Guest::Program(program.with_arguments(&arguments)))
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
        let soundfont = view.soundfont.clone();
        let mut config = Config {
            engine: self.engine_options(),
            speed,
            at_arrows: view.at_arrows,
            sound: capture.wav.is_some() || workbench.check || !(view.headless || view.mute),
            soundfont: Some(Box::new(move || read_soundfont(soundfont))),
            ..Config::default()
        };
        if !self.options.has_fixed_date() {
            config.start = DateTime::from(jiff::Zoned::now());
        }
        let drives = if workbench.check { self.mounts.scratch_drives() } else { self.mounts.drives() };
        let dos = dos::Options { drives, environment: dos.env.clone(), code_page: dos.code_page, entry };
        Machine::with_host(config, dos, console)
    }

    pub(super) fn load(&self, machine: &mut Machine, guest: &Guest) -> Result<(), Ending> {
        match guest {
            Guest::Program(program) => machine.load(program).map_err(|error| self.unloadable(error)),
            Guest::Disk(image) => machine.boot(image).map_err(|error| self.unloadable(error)),
        }
    }

    fn unloadable(&self, cause: impl std::fmt::Display) -> Ending {
        let name = self.path().map_or_else(|| "--hex".into(), |path| path.display().to_string());
        Ending::Unloadable(format!("{name}: {cause}"))
    }

    fn engine_options(&self) -> jitdos_jit::Options {
        let mut engine = jitdos_jit::Options::default();
        engine.model = match self.options.pc.cpu {
            Cpu::I8086 => Model::I8086,
            Cpu::I186 => Model::I186,
            Cpu::I286 => Model::I286,
            Cpu::I386 => Model::I386,
            Cpu::I686 => Model::I686,
        };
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

/// The font itself is only read at the first note, but a wrong name should not wait for that.
fn check_soundfont(path: &Path) -> Result<(), Ending> {
    let mut header = Vec::new();
    let read = File::open(path).and_then(|file| file.take(12).read_to_end(&mut header));
    read.map_err(|error| Ending::Failed(format!("cannot read {}: {error}", path.display())))?;
    if header.starts_with(b"RIFF") && header.ends_with(b"sfbk") {
        Ok(())
    } else {
        Err(Ending::Failed(format!("{} is not a SoundFont (.sf2)", path.display())))
    }
}

fn read_soundfont(chosen: Option<PathBuf>) -> Result<Vec<u8>, String> {
    let path = chosen.or_else(system_soundfont).ok_or(SOUNDFONT_HINT)?;
    fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

/// The system's default, or else its first by name.
fn system_soundfont() -> Option<PathBuf> {
    let files = SOUNDFONT_FOLDERS.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let fonts = files.filter(|path| path.extension().is_some_and(|extension| extension == "sf2") && path.is_file());
    fonts.min_by_key(|path| (!path.to_string_lossy().contains("default"), path.clone()))
}
