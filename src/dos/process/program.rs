//! The program that a run starts with, and the reasons why a file is not one.

use std::path::{Path, PathBuf};

use super::foreign;
use super::image::Image;

const ASSEMBLY_WORDS: [&[u8]; 10] =
    [b"org", b"mov", b"int", b"jmp", b"bits", b"section", b"segment", b"assume", b".model", b"%include"];

/// Why a program cannot be started.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum LoadError {
    #[error("the file is empty")]
    Empty,
    #[error("too large: it has no EXE header, and a .COM program holds at most {limit} bytes")]
    TooLarge { limit: usize },
    #[error("this is {0}, not a DOS program")]
    Foreign(&'static str),
    #[error("this is assembly source, not a program: assemble it first, or run it with --watch")]
    Source,
    #[error("truncated EXE: the file has {length} bytes, and its header calls for {expected}")]
    Truncated { length: usize, expected: usize },
    #[error("inconsistent EXE: {0}")]
    Inconsistent(&'static str),
    #[error("not enough memory: the program needs {needed} KiB, and DOS has {free} KiB free")]
    OutOfMemory { needed: u32, free: u32 },
    #[error("the command tail has {length} characters with its leading space, and DOS allows 126")]
    TailTooLong { length: usize },
    #[error("the environment has {length} bytes, and DOS allows 32768")]
    EnvironmentTooLarge { length: usize },
    #[error("{character:?} in the arguments or the environment cannot be given to DOS in code page {code_page}")]
    Unencodable { character: char, code_page: u16 },
    #[error("the batch file is not on a drive")]
    NotOnDrive,
}

/// A DOS program and its arguments.
#[derive(Clone, Debug)]
pub struct Program {
    /// A batch file has none, and the shell has no location either.
    pub(super) image: Option<Image>,
    pub(super) location: Option<(char, PathBuf)>,
    pub(super) arguments: String,
    pub(super) home: Home,
    /// Commands for the shell, as if from a batch file.
    pub(super) script: Option<Vec<u8>>,
}

/// Which folder is current when a program starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Home {
    /// The working folder of drive C:.
    #[default]
    Working,
    /// The one that holds the program.
    Own,
    /// The working folder, until the program asks for a file that only its own folder has.
    Either,
}

impl Program {
    /// A .COM or .EXE program, from the contents of its file.
    ///
    /// # Errors
    /// If the bytes are a damaged program, or plainly something else, such as a Windows executable or source text.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, LoadError> {
        if let Some(kind) = foreign::kind(&bytes) {
            return Err(LoadError::Foreign(kind));
        }
        if is_text(&bytes) && bytes.split(|byte| b"\r\n".contains(byte)).any(is_assembly) {
            return Err(LoadError::Source);
        }
        let image = Image::parse(bytes)?;
        image.check_self_contained()?;
        Ok(Self { image: Some(image), ..Self::shell() })
    }

    /// The batch file at `path` on a drive.
    pub fn batch_file(drive: char, path: impl AsRef<Path>) -> Self {
        Self::shell().located_at(drive, path)
    }

    /// The built-in COMMAND.COM. It gives a prompt, unless its arguments start with `/c` and a command.
    pub fn shell() -> Self {
        Self { image: None, location: None, arguments: String::new(), home: Home::Working, script: None }
    }

    /// The built-in COMMAND.COM, running these lines as it would a batch file.
    pub fn script(lines: Vec<u8>) -> Self {
        Self { script: Some(lines), ..Self::shell() }
    }

    /// Says where a program that is [on a drive](Self::located_at) starts.
    #[must_use]
    pub fn starting_in(self, home: Home) -> Self {
        Self { home, ..self }
    }

    /// Says where the program's file is on a drive, so that the program can find its overlays and data.
    #[must_use]
    pub fn located_at(self, drive: char, path: impl AsRef<Path>) -> Self {
        Self { location: Some((drive.to_ascii_uppercase(), path.as_ref().to_owned())), ..self }
    }

    /// Sets the text that follows the program's name on its command line.
    #[must_use]
    pub fn with_arguments(self, arguments: &str) -> Self {
        Self { arguments: arguments.to_owned(), ..self }
    }

    /// The text that follows the program's name on its command line.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }
}

/// Whether the bytes hold no control character but those that editors save.
pub(crate) fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte >= b' ' || b"\t\n\x0C\r\x1A".contains(byte))
}

/// Some real programs are made of printable characters alone, so text is not enough to tell source from code.
fn is_assembly(line: &[u8]) -> bool {
    let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii();
    let mut words = line.split(u8::is_ascii_whitespace).skip_while(|word| word.is_empty() || word.ends_with(b":"));
    words.next().is_some_and(|word| ASSEMBLY_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)))
}
