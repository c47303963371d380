//! Finding PROGRAM: among the host's files, then as DOS would, and last as the built-in shell.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{DriveError, Mounts};
use crate::dos::is_shell;
use crate::frontend::options::DosOptions;

impl Mounts {
    /// The host's path for the program that the user typed, or none for the built-in shell.
    pub(in crate::frontend) fn find_program(
        &self,
        typed: &Path,
        options: &DosOptions,
    ) -> Result<Option<PathBuf>, DriveError> {
        let missing = match find_on_host(typed) {
            Ok(path) if path.is_dir() && typed.to_str().is_some_and(is_shell) => return Ok(None),
            Ok(path) => return Ok(Some(path)),
            Err(missing) => missing,
        };
        let Some(name) = typed.to_str().filter(|name| !name.contains('/') || name.contains(':')) else {
            return Err(missing);
        };
        let path = options.env.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        match self.names(options.code_page).find_program(name, path.map_or("C:\\", |(_, path)| path)) {
            Some((letter, inside)) => Ok(Some(self.folders[&letter].0.join(inside))),
            None if is_shell(name) || self.is_on_image(name) => Ok(None),
            None => Err(missing),
        }
    }

    /// Whether a DOS path is on a CD or another image, where only the shell can find a program.
    pub(in crate::frontend) fn is_on_image(&self, name: &str) -> bool {
        let mut letters = self.free_letters().take(self.cd_count).chain(self.image_letters.iter().copied());
        let drive = if name.get(1..2) == Some(":") { name.to_ascii_uppercase() } else { "C".into() };
        !is_shell(name) && letters.any(|letter| drive.starts_with(letter))
    }
}

/// Finds the file or the folder that the user means: in any letter case, with or without its extension.
fn find_on_host(typed: &Path) -> Result<PathBuf, DriveError> {
    let with = |extension| {
        let mut name = OsString::from(typed);
        name.push(extension);
        in_any_case(Path::new(&name))
    };
    // As in DOS, `hello` means hello.com or hello.exe, even beside a host program or a folder called hello.
    let order = if typed.extension().is_some() { ["", ".com", ".exe", ".bat"] } else { [".com", ".exe", ".bat", ""] };
    match order.into_iter().filter_map(with).find(|found| !found.is_dir()) {
        Some(found) => Ok(found),
        None => with("").ok_or_else(|| DriveError::Missing(typed.to_owned())),
    }
}

/// The path itself if it exists, or else the first that differs from it only in letter case.
fn in_any_case(path: &Path) -> Option<PathBuf> {
    // If the host will not say, let the attempt to read the file give the reason.
    if path.try_exists().unwrap_or_else(|error| error.kind() == io::ErrorKind::PermissionDenied) {
        return Some(path.to_owned());
    }
    let wanted = path.file_name()?.to_str()?.to_lowercase();
    let folder = match path.parent()? {
        here if here.as_os_str().is_empty() => PathBuf::new(),
        folder => in_any_case(folder)?,
    };
    let names = fs::read_dir(folder.join(".")).ok()?.filter_map(|entry| Some(entry.ok()?.file_name()));
    let name = names.filter(|name| name.to_str().is_some_and(|name| name.to_lowercase() == wanted)).min()?;
    Some(folder.join(name))
}
