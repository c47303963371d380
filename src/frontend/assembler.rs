//! Turns assembly source into a program, with the nasm or fasm on PATH.
//!
//! The result goes to a temporary folder, so nothing beside the source is ever overwritten.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::ending::Ending;
use super::{message, signals};

/// A macro can loop for ever.
const PATIENCE: Duration = Duration::from_secs(20);
/// How many included files are followed.
const MAX_FILES: usize = 64;
const INCLUDES: [&str; 4] = ["%include", "include", "incbin", "file"];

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

    fn arguments(self, source: OsString, output: &Path) -> Vec<OsString> {
        match self {
            Self::Nasm => vec!["-f".into(), "bin".into(), "-o".into(), output.into(), source],
            Self::Fasm => vec![source, output.into()],
        }
    }
}

/// Whether `path` is named like assembly source.
pub(super) fn is_source(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["asm", "nasm", "fasm", "s"].iter().any(|e| extension.eq_ignore_ascii_case(e)))
}

/// The assembled bytes. Each assembler that is installed gets a try; if all fail, the likelier one's errors are given.
pub(super) fn assemble(source: &Path) -> Result<Vec<u8>, Ending> {
    let text = text_of(source).map_err(|error| Ending::cannot_read(source, error))?;
    let is_fasm = first_words(&text).any(|(word, _)| ["format", "macro", "include", "use16"].contains(&word.as_str()));
    let order = if is_fasm { [Assembler::Fasm, Assembler::Nasm] } else { [Assembler::Nasm, Assembler::Fasm] };
    let mut errors = None;
    for assembler in order {
        let name = assembler.name();
        match run(assembler, source) {
            Ok(Ok(bytes)) => return Ok(bytes),
            Ok(Err(said)) => {
                _ = errors.get_or_insert(format!("{name} could not assemble {}:\n{said}", source.display()))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(Ending::Unloadable(format!("cannot run {name}: {error}"))),
        }
    }
    let missing = || format!("{} needs an assembler: install nasm or fasm, and put it on PATH", source.display());
    Err(errors.map_or_else(|| Ending::Failed(missing()), Ending::Unloadable))
}

/// The bytes, or what the assembler said against the source.
fn run(assembler: Assembler, source: &Path) -> io::Result<Result<Vec<u8>, String>> {
    let scratch = tempfile::tempdir().map_err(io::Error::other)?;
    let (output, log) = (scratch.path().join("program"), scratch.path().join("log"));
    let log_file = File::create(&log)?;
    let name = source.file_name().unwrap_or_default();
    // A name that starts with - or @ would be taken for options.
    let is_plain = name.as_encoded_bytes().first().is_some_and(u8::is_ascii_alphanumeric);
    let argument = if is_plain { name.into() } else { Path::new(".").join(name).into() };
    let mut command = Command::new(assembler.name());
    command.args(assembler.arguments(argument, &output)).current_dir(folder_of(source));
    let status = finish(command.stdin(Stdio::null()).stdout(log_file.try_clone()?).stderr(log_file))?;

    let said = text_of(&log)?;
    let said: Vec<&str> = said.lines().filter(|line| !line.starts_with("flat assembler")).collect();
    if !status.success() {
        return Ok(Err(said.join("\n").replace('\t', " ")));
    }
    said.iter().filter(|line| line.contains("warning")).for_each(message::report);
    fs::read(output).map(Ok).map_err(io::Error::other)
}

fn finish(command: &mut Command) -> io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    let start = Instant::now();
    while start.elapsed() < PATIENCE && signals::check().is_ok() {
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
        for (word, rest) in first_words(&text_of(file).unwrap_or_default()) {
            // A label may come before the directive.
            let includes = INCLUDES.iter().any(|&known| word == known || rest.starts_with(known));
            let included = rest.split(['"', '\'']).nth(1).map(|name| folder_of(source).join(name));
            files.extend(included.filter(|path| includes && path.is_file() && !files.contains(path)));
        }
    }
    files
}

fn folder_of(source: &Path) -> &Path {
    source.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn text_of(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

/// Each line's first word in small letters, and the rest of the line.
fn first_words(text: &str) -> impl Iterator<Item = (String, &str)> {
    text.lines().map(|line| {
        let (word, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        (word.to_ascii_lowercase(), rest.trim_start())
    })
}
