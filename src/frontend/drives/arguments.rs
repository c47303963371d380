//! The host's paths in a program's arguments, which DOS would take for switches, as DOS paths.
//!
//! Only what plainly is a path changes: `/c` and `dir/w` stay. No argument gives the program a new drive.

use std::ffi::OsString;
use std::fs;
use std::path::{self, Path};

use super::{DriveError, Mounts};
use crate::dos::Names;
use crate::frontend::ending::Ending;
use crate::frontend::options::DosOptions;
use crate::frontend::{console, message};
use crate::host::CodePage;

/// What tools put between the names in one argument, as in `src/a.obj+src/b.obj,out/a.exe;`.
const SEPARATORS: [char; 6] = [' ', ',', ';', '+', '=', '@'];

struct Translator<'a> {
    mounts: &'a Mounts,
    names: Names,
    code_page: CodePage,
}

impl Mounts {
    /// The command tail for these arguments.
    pub(in crate::frontend) fn command_tail(&self, arguments: &[OsString], code_page: CodePage) -> String {
        let mut translator = Translator { mounts: self, names: self.names(code_page), code_page };
        arguments.iter().map(|argument| translator.argument(&argument.to_string_lossy())).collect::<Vec<_>>().join(" ")
    }

    /// The full DOS path, in short names, of one of the host's files or folders.
    fn dos_name(&self, path: &Path, code_page: CodePage) -> Result<String, DriveError> {
        let real = path.canonicalize().map_err(|source| DriveError::Read { path: path.to_owned(), source })?;
        let name = self.holder(&real).and_then(|(letter, inside)| self.names(code_page).dos_path(letter, inside));
        name.ok_or_else(|| self.unreachable(path))
    }
}

/// `--dos-name`
pub(in crate::frontend) fn print_dos_name(path: &Path, options: &DosOptions) -> Result<Ending, Ending> {
    let name = Mounts::new(options).and_then(|mounts| mounts.dos_name(path, options.code_page));
    console::print((name.map_err(Ending::failed)? + "\n").as_bytes())
}

impl Translator<'_> {
    fn argument(&mut self, argument: &str) -> String {
        // A whole argument may be one path with spaces in it.
        let whole = argument.trim_end_matches([',', ';']);
        if Path::new(whole).exists() {
            return self.word(whole) + &argument[whole.len()..];
        }
        let translate = |piece: &str| {
            let word = piece.trim_end_matches(SEPARATORS);
            self.word(word) + &piece[word.len()..]
        };
        argument.split_inclusive(SEPARATORS).map(translate).collect()
    }

    fn word(&mut self, word: &str) -> String {
        // As in -I../include.
        let (option, text) =
            word.split_at_checked(2).filter(|(option, _)| option.starts_with('-')).unwrap_or(("", word));
        // On Windows, any other path with backslashes means the same to DOS.
        let is_hosts = text.contains('/') || cfg!(windows) && (Path::new(text).is_absolute() || text.starts_with(".."));
        let is_path = if is_hosts { is_meant_as_path(text) } else { !self.is_plain(text) && Path::new(text).exists() };
        is_path.then(|| self.path(text)).flatten().map_or(word.to_owned(), |path| format!("{option}{path}"))
    }

    /// Whether a name can stand in a command tail as it is. A long one can: DOS finds its file.
    fn is_plain(&self, name: &str) -> bool {
        !name.contains(SEPARATORS) && self.code_page.encode_all(name).is_some()
    }

    fn path(&mut self, text: &str) -> Option<String> {
        let path = Path::new(text);
        let kept = path.file_name().and_then(|name| name.to_str()).filter(|name| self.is_plain(name) && !path.is_dir());
        let real = if kept.is_some() { path.parent()? } else { path }.canonicalize().ok()?;
        let Some((letter, inside)) = self.mounts.holder(&real) else {
            let cause = self.mounts.unreachable(path);
            if path.exists()
                && (path.is_absolute() || path.starts_with("..") || matches!(cause, DriveError::DotName(_)))
            {
                message::say(cause);
            }
            return None;
        };
        let mut full = self.names.dos_path(letter, inside)?;
        if kept.is_some() || text.ends_with(path::is_separator) {
            full = format!("{}\\{}", full.trim_end_matches('\\'), kept.unwrap_or_default());
        }
        let here = format!("{}\\", self.names.working_folder().trim_end_matches('\\'));
        Some(full.strip_prefix(&here).filter(|rest| !rest.is_empty()).unwrap_or(&full).to_owned())
    }
}

/// Whether text with a slash names a file, or one that a tool could find or make, and is not a word and its switch.
fn is_meant_as_path(text: &str) -> bool {
    let path = Path::new(text);
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return text.starts_with('.') };
    if folder == Path::new("/") {
        return path.is_file() && path.extension().is_some();
    }
    let has_namesake =
        || fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| entry.path().file_stem() == Some(name));
    path.exists()
        || folder.is_dir() && (path.has_root() || text.starts_with('.') || path.extension().is_some() || has_namesake())
}
