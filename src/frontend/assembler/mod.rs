//! Turns assembly source into a program, with the nasm or fasm on PATH.
//!
//! The result goes to a temporary folder, so nothing beside the source is ever overwritten.

mod fasm;
mod listing;
mod nasm;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub(super) use self::listing::{Line, Listing, Location};
use super::ending::Ending;
use super::{host_file, message, signals};

/// A macro can loop for ever.
const PATIENCE: Duration = Duration::from_secs(20);
/// How many included files are followed.
const MAX_FILES: usize = 1024;
/// The words that take a file's name, and those that may give one to a macro.
const INCLUDES: [&str; 9] = ["include", "incbin", "file", "define", "idefine", "xdefine", "equ", "fix", "pathsearch"];
/// The most that is read of a source, or of what an assembler writes.
const MAX_SIZE: usize = 64 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// The files of one run of an assembler, in its temporary folder.
const OUTPUT: &str = "program";
const SYMBOLS: &str = "symbols";
const STDOUT: &str = "stdout";
const STDERR: &str = "stderr";

#[derive(Clone, Copy)]
enum Assembler {
    Nasm,
    Fasm,
}

impl Assembler {
    fn name(self) -> &'static str {
        match self {
            Self::Nasm => "nasm",
            Self::Fasm => "fasm",
        }
    }

    fn arguments(self, source: OsString, scratch: &Path, lists: bool) -> Vec<OsString> {
        let [output, symbols] = [OUTPUT, SYMBOLS].map(|name| OsString::from(scratch.join(name)));
        let (usual, listing) = match self {
            Self::Nasm => (
                vec!["-f".into(), "bin".into(), "-o".into(), output, source],
                vec!["-l".into(), symbols, "--before".into(), "[map all stdout]".into()],
            ),
            Self::Fasm => (vec![source, output], vec!["-s".into(), symbols]),
        };
        if lists { [listing, usual].concat() } else { usual }
    }
}

/// What a source became.
pub(super) struct Assembled {
    pub(super) bytes: Vec<u8>,
    /// Whether it is assembled for 7C00h and has a boot sector's signature.
    pub(super) is_boot_sector: bool,
    assembler: Assembler,
}

impl Assembled {
    /// The labels and lines. They take a run of their own, because a source may ask NASM for a map itself.
    pub(super) fn listing(&self, source: &Path) -> io::Result<Listing> {
        let scratch = tempfile::tempdir()?;
        run(self.assembler, source, scratch.path(), true)?.map_err(io::Error::other)?;
        let mut listing = Listing::new(source, self.bytes.clone());
        let symbols = scratch.path().join(SYMBOLS);
        match self.assembler {
            Assembler::Nasm => nasm::read(&mut listing, &text_of(&scratch.path().join(STDOUT))?, &text_of(&symbols)?),
            Assembler::Fasm => {
                fasm::read(&mut listing, &host_file::read(&symbols, MAX_SIZE)?).ok_or(io::ErrorKind::InvalidData)?
            }
        }
        Ok(listing)
    }
}

/// Whether `path` is named like assembly source.
pub(super) fn is_source(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["asm", "nasm", "fasm", "s"].iter().any(|e| extension.eq_ignore_ascii_case(e)))
}

/// The assembled bytes. Each assembler that is installed gets a try; if all fail, the likelier one's errors are given.
pub(super) fn assemble(source: &Path) -> Result<Assembled, Ending> {
    let text = text_of(source).map_err(|error| Ending::cannot_read(source, error))?;
    if text.chars().take(4).any(|c| c == '\0') {
        return Err(Ending::Unloadable(format!("{} is UTF-16 or binary: save the source as UTF-8", source.display())));
    }
    let has = |words: &[&str]| first_words(&text).any(|(word, _)| words.contains(&word.as_str()));
    let is_fasm = has(&["format", "macro", "include", "use16"]);
    let order = if is_fasm { [Assembler::Fasm, Assembler::Nasm] } else { [Assembler::Nasm, Assembler::Fasm] };
    let mut errors = None;
    for assembler in order {
        let name = assembler.name();
        match program(assembler, source) {
            Ok(Ok(bytes)) => {
                let is_boot_org =
                    |(word, rest): (String, &str)| word.ends_with("org") && rest.to_lowercase().contains("7c00");
                let is_boot_sector = bytes.get(510..512) == Some(b"\x55\xAA") && first_words(&text).any(is_boot_org);
                return Ok(Assembled { bytes, is_boot_sector, assembler });
            }
            Ok(Err(said)) => {
                let is_masm = has(&[".model", "assume", ".code", "ideal"]);
                let hint =
                    if is_masm { "\nIt seems to be for MASM or TASM: run that assembler with jitdos." } else { "" };
                errors.get_or_insert(format!("{name} could not assemble {}:\n{said}{hint}", source.display()));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(Ending::Unloadable(format!("cannot run {name}: {error}"))),
        }
    }
    let missing = || format!("{} is assembly source: install nasm or fasm, and put it on PATH", source.display());
    Err(errors.map_or_else(|| Ending::Failed(missing()), Ending::Unloadable))
}

/// The bytes, or what the assembler said against the source.
fn program(assembler: Assembler, source: &Path) -> io::Result<Result<Vec<u8>, String>> {
    let scratch = tempfile::tempdir().map_err(io::Error::other)?;
    match run(assembler, source, scratch.path(), false)? {
        Ok(said) => said.lines().filter(|line| line.contains("warning")).for_each(message::report),
        Err(said) => return Ok(Err(said)),
    }
    host_file::read(&scratch.path().join(OUTPUT), MAX_SIZE).map(Ok).map_err(io::Error::other)
}

/// What the assembler said, as an error if it failed.
fn run(assembler: Assembler, source: &Path, scratch: &Path, lists: bool) -> io::Result<Result<String, String>> {
    let name = source.file_name().unwrap_or_default();
    // A name that starts with - or @ would be taken for options.
    let is_plain = name.as_encoded_bytes().first().is_some_and(u8::is_ascii_alphanumeric);
    let mut argument = if is_plain { name.into() } else { Path::new(".").join(name) };
    // Neither assembler skips the mark that Notepad writes.
    if let Some(unmarked) = host_file::read(source, MAX_SIZE)?.strip_prefix(BYTE_ORDER_MARK.as_bytes()) {
        argument = scratch.join(name);
        fs::write(&argument, unmarked)?;
    }
    let logs = [STDOUT, STDERR].map(|name| scratch.join(name));
    let mut command = Command::new(assembler.name());
    command.args(assembler.arguments(argument.clone().into(), scratch, lists)).current_dir(folder_of(source));
    let status = finish(command.stdin(Stdio::null()).stdout(File::create(&logs[0])?).stderr(File::create(&logs[1])?))?;

    let said =
        (text_of(&logs[0])? + &text_of(&logs[1])?).replace(&*argument.to_string_lossy(), &name.to_string_lossy());
    // POSIX lets a failure to start a program be told in this way, and qemu-user does.
    if status.code() == Some(127) && said.is_empty() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let said: Vec<&str> = said.lines().filter(|line| !line.starts_with("flat assembler")).collect();
    let said = said.join("\n").replace('\t', " ");
    Ok(if status.success() { Ok(said) } else { Err(said) })
}

fn finish(command: &mut Command) -> io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    let start = Instant::now();
    while start.elapsed() < PATIENCE && signals::check_without_program().is_ok() {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill().and_then(|()| child.wait())?;
    Err(io::Error::other("it did not finish"))
}

/// The source, and the files that it includes.
pub(super) fn files(source: &Path) -> Vec<PathBuf> {
    let mut files = vec![source.to_path_buf()];
    for index in 0..MAX_FILES {
        let Some(file) = files.get(index) else { break };
        let folders = [folder_of(source).to_owned(), folder_of(file).to_owned()];
        for name in text_of(file).unwrap_or_default().lines().filter_map(included_name) {
            let found = folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
            files.extend(found.filter(|path| !files.contains(path)));
        }
    }
    files
}

/// The quoted name in a line that may include a file. A label or TIMES may come before the directive.
fn included_name(line: &str) -> Option<&str> {
    let mut pieces = line.split(['"', '\'', '`']);
    let before = pieces.next().filter(|before| !before.contains(';'))?;
    let mut words = before.split(|c: char| !c.is_alphanumeric() && c != '_');
    pieces.next().filter(|_| words.any(|word| INCLUDES.iter().any(|known| word.eq_ignore_ascii_case(known))))
}

fn folder_of(source: &Path) -> &Path {
    source.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn text_of(path: &Path) -> io::Result<String> {
    if host_file::is_device(path) {
        return Err(io::Error::other("an assembler reads its source many times, so that cannot be a pipe or a device"));
    }
    Ok(String::from_utf8_lossy(&host_file::read(path, MAX_SIZE)?).trim_start_matches(BYTE_ORDER_MARK).into())
}

/// Each line's first word in small letters, and the rest of the line.
fn first_words(text: &str) -> impl Iterator<Item = (String, &str)> {
    text.lines().map(|line| {
        let (word, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        (word.to_ascii_lowercase(), rest.trim_start())
    })
}
