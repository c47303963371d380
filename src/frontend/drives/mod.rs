//! The host folders that are the guest's drives, and finding PROGRAM among the host's files.

mod folder;
mod scratch;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::host_file::HostFile;
use crate::dos::{self, LoadError, Program};
use crate::host::Drives;
use folder::Folder;
use scratch::Scratch;

/// A program in more folders than this could have a path longer than DOS's 64 characters.
const MAX_DEPTH: usize = 5;

/// Why a drive or a program cannot be used. Paths are quoted with their control characters escaped.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DriveError {
    #[error("drive {letter}: cannot open the folder {path:?}: {source}")]
    Mount { letter: char, path: PathBuf, source: io::Error },
    #[error("{0:?}: no such file, with or without .com, .exe or .bat")]
    Missing(PathBuf),
    #[error("{0:?} is a folder, not a program")]
    IsFolder(PathBuf),
    #[error("{0:?}: no drive letter is left for its folder")]
    NoLetter(PathBuf),
    #[error("{path:?}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error("{path:?}: {source}")]
    Load { path: PathBuf, source: LoadError },
}

/// The folders behind the drive letters.
#[derive(Clone)]
pub(crate) struct Mounts {
    folders: BTreeMap<char, (PathBuf, Folder)>,
    read_only: bool,
}

impl Mounts {
    /// Opens the given folders, and the current directory as C: unless that letter is among them.
    pub(crate) fn new(drives: &[(char, PathBuf)], read_only: bool) -> Result<Self, DriveError> {
        let mut mounts = Self { folders: BTreeMap::new(), read_only };
        for (letter, path) in drives {
            mounts.mount(letter.to_ascii_uppercase(), path)?;
        }
        if !mounts.folders.contains_key(&'C') {
            mounts.mount('C', Path::new("."))?;
        }
        Ok(mounts)
    }

    /// Reads the program that [`find_program`] found. If no drive holds it, its folder becomes one.
    pub(crate) fn program(&mut self, path: &Path) -> Result<Program, DriveError> {
        let unreadable = |source| DriveError::Read { path: path.to_owned(), source };
        let has_extension = |wanted| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted));
        if has_extension("bat") {
            let (letter, inside) = self.locate(&path.canonicalize().map_err(unreadable)?)?;
            return Ok(Program::batch_file(letter, inside));
        }
        let file = HostFile::open(path).map_err(unreadable)?;
        let metadata = fs::metadata(path).map_err(unreadable)?;
        let mut bytes = Vec::with_capacity(metadata.len().min(dos::MAX_LOADED_SIZE as u64) as usize + 1);
        file.take(dos::MAX_LOADED_SIZE as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        let program = match !bytes.is_empty() && dos::is_text(&bytes) {
            true if has_extension("asm") => Err(LoadError::Source),
            true if !has_extension("com") => Program::from_bytes(bytes).and(Err(LoadError::Foreign("a text file"))),
            _ => Program::from_bytes(bytes),
        };
        let program = program.map_err(|source| DriveError::Load { path: path.to_owned(), source })?;
        if !metadata.is_file() {
            // A pipe has no folder to offer.
            return Ok(program);
        }
        let (letter, inside) = self.locate(&path.canonicalize().map_err(unreadable)?)?;
        Ok(program.located_at(letter, inside))
    }

    /// The drives for one run.
    pub(crate) fn drives(&self) -> Drives {
        let mut drives = Drives::default();
        self.folders.iter().for_each(|(letter, (_, folder))| drives.insert(*letter, folder.clone()));
        drives
    }

    /// The same drives, but whatever the guest changes is kept in memory and then forgotten.
    pub(crate) fn scratch_drives(&self) -> Drives {
        let mut drives = Drives::default();
        self.folders.iter().for_each(|(letter, (_, folder))| drives.insert(*letter, Scratch::over(folder.clone())));
        drives
    }

    fn mount(&mut self, letter: char, path: &Path) -> Result<(), DriveError> {
        let open = || Ok((path.canonicalize()?, Folder::open(path, self.read_only)?));
        let mounted = open().map_err(|source| DriveError::Mount { letter, path: path.to_owned(), source })?;
        self.folders.insert(letter, mounted);
        Ok(())
    }

    /// The drive that holds the file at this canonical path, C: for choice, and the file's path within it.
    fn locate(&mut self, file: &Path) -> Result<(char, PathBuf), DriveError> {
        let holders =
            self.folders.iter().filter_map(|(letter, (root, _))| Some((*letter, file.strip_prefix(root).ok()?)));
        let near = holders.filter(|(_, inside)| inside.iter().count() <= MAX_DEPTH + 1);
        if let Some((letter, inside)) = near.min_by_key(|(letter, _)| *letter != 'C') {
            return Ok((letter, inside.to_owned()));
        }
        let free = ('D'..='Y').find(|letter| !self.folders.contains_key(letter));
        let ((letter, folder), name) =
            free.zip(file.parent()).zip(file.file_name()).ok_or_else(|| DriveError::NoLetter(file.to_owned()))?;
        self.mount(letter, folder)?;
        Ok((letter, name.into()))
    }
}

/// Finds the file that the user means: in any letter case, with or without its extension.
pub(crate) fn find_program(typed: &Path) -> Result<PathBuf, DriveError> {
    let with = |extension| {
        let mut name = OsString::from(typed);
        name.push(extension);
        in_any_case(Path::new(&name))
    };
    // As in DOS, `hello` means hello.com or hello.exe, even beside a host program or a folder called hello.
    let order = if typed.extension().is_some() { ["", ".com", ".exe", ".bat"] } else { [".com", ".exe", ".bat", ""] };
    match order.into_iter().filter_map(with).find(|found| !found.is_dir()) {
        Some(found) => Ok(found),
        None if with("").is_some() => Err(DriveError::IsFolder(typed.to_owned())),
        None => Err(DriveError::Missing(typed.to_owned())),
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
