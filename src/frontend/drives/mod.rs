//! The host folders that are the guest's drives, and the host's paths on them.

mod arguments;
mod attributes;
mod command;
mod dot_names;
mod file;
mod folder;
mod locks;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::host_file::HostFile;
use super::options::DosOptions;
use crate::dos::{self, Home, LoadError, Names, Program};
use crate::host::{CodePage, Drives, Subtree};
pub(super) use arguments::print_dos_name;
use folder::Folder;

/// A program in more folders than this could have a path longer than DOS's 64 characters.
const MAX_DEPTH: usize = 5;

/// Why a drive or a program cannot be used. Paths are quoted with their control characters escaped.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DriveError {
    #[error("drive {letter}: cannot open the folder {path:?}: {source}")]
    Mount { letter: char, path: PathBuf, source: io::Error },
    #[error("{0:?}: no such file, with or without .com, .exe or .bat")]
    Missing(PathBuf),
    #[error("{0:?}: no drive letter is left for its folder")]
    NoLetter(PathBuf),
    #[error("{0:?} is on no drive, so DOS cannot reach it: give its folder with --drive D=DIR")]
    OnNoDrive(PathBuf),
    #[error("{0:?} has a name that begins with a dot, so DOS cannot reach it without --dotfiles")]
    DotName(PathBuf),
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
    has_dot_names: bool,
    /// Whether the user has chosen drive C:, and so said where the program may write.
    is_confined: bool,
    /// How many of the free letters DOS will give to CD-ROMs.
    pub(crate) cd_count: usize,
    /// The letters of the drives that are images.
    image_letters: Vec<char>,
}

impl Mounts {
    /// Opens the given folders, and the current directory as C: unless that letter is among them.
    pub(super) fn new(options: &DosOptions) -> Result<Self, DriveError> {
        let DosOptions { read_only, dotfiles: has_dot_names, .. } = *options;
        let image_letters = options.image_drives().map(|(letter, _)| *letter).collect();
        let mut mounts =
            Self { folders: BTreeMap::new(), read_only, has_dot_names, is_confined: false, cd_count: 0, image_letters };
        for (letter, path) in options.drive.iter().filter(|(_, path)| !path.is_file()) {
            mounts.mount(letter.to_ascii_uppercase(), path, read_only)?;
        }
        mounts.is_confined = options.drive.iter().any(|(letter, _)| *letter == 'C');
        if !mounts.is_confined {
            mounts.mount('C', Path::new("."), read_only)?;
        }
        Ok(mounts)
    }

    /// Reads the program that [`Self::find_program`] found. If no drive holds it, its folder becomes one.
    pub(crate) fn program(&mut self, path: &Path) -> Result<Program, DriveError> {
        let unreadable = |source| DriveError::Read { path: path.to_owned(), source };
        let has_extension = |wanted| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted));
        if has_extension("bat") {
            let (letter, inside) = self.locate(&path.canonicalize().map_err(unreadable)?)?;
            if self.hides(&inside) {
                return Err(DriveError::DotName(path.to_owned()));
            }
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

    /// Where a program is to start that has these arguments. A tool that is given a file means the user's folder.
    pub(super) fn home_for(&self, arguments: &[OsString]) -> Home {
        let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
        let is_switch = |word: &str| word.starts_with(['-', '/', '+']);
        let has_operand = words.first().is_some_and(|first| !is_switch(first) && first.parse::<u32>().is_err())
            || words.iter().any(|word| word.contains('.'));
        if self.is_confined || has_operand { Home::Working } else { Home::Either }
    }

    /// The drives for one run.
    pub(crate) fn drives(&self) -> Drives {
        let mut drives = Drives::default();
        for (letter, (_, folder)) in &self.folders {
            drives.insert(*letter, folder.clone());
        }
        drives
    }

    /// Where the current directory is on drive C:, or else that drive's root.
    pub(crate) fn working_folder(&self) -> PathBuf {
        let here = Path::new(".").canonicalize().unwrap_or_default();
        self.folders
            .get(&'C')
            .and_then(|(root, _)| here.strip_prefix(root).ok())
            .map(Path::to_owned)
            .unwrap_or_default()
    }

    fn names(&self, code_page: CodePage) -> Names {
        Names::new(self.drives(), code_page, &self.working_folder())
    }

    /// The drive that holds this canonical path, C: for choice unless the path is too deep there, and the path within it.
    fn holder<'a>(&self, path: &'a Path) -> Option<(char, &'a Path)> {
        let holders =
            self.folders.iter().filter_map(|(letter, (root, _))| Some((*letter, path.strip_prefix(root).ok()?)));
        let holders = holders.filter(|(_, inside)| !self.hides(inside));
        holders.min_by_key(|(letter, inside)| (is_too_deep(inside), *letter != 'C'))
    }

    fn hides(&self, inside: &Path) -> bool {
        !self.has_dot_names && inside.iter().any(dot_names::is_dot_name)
    }

    /// Why no drive holds the file that the user called `typed`.
    fn unreachable(&self, typed: &Path) -> DriveError {
        let real = typed.canonicalize().unwrap_or_default();
        let is_hidden = self.folders.values().any(|(root, _)| real.strip_prefix(root).is_ok_and(|it| self.hides(it)));
        if is_hidden { DriveError::DotName(typed.to_owned()) } else { DriveError::OnNoDrive(typed.to_owned()) }
    }

    fn free_letters(&self) -> impl Iterator<Item = char> {
        ('D'..='Y').filter(|letter| !self.folders.contains_key(letter) && !self.image_letters.contains(letter))
    }

    fn mount(&mut self, letter: char, path: &Path, read_only: bool) -> Result<(), DriveError> {
        let open = || Ok((path.canonicalize()?, Folder::open(path, read_only, self.has_dot_names)?));
        let mounted = open().map_err(|source| DriveError::Mount { letter, path: path.to_owned(), source })?;
        self.folders.insert(letter, mounted);
        Ok(())
    }

    /// As [`Self::holder`], for a program, whose folder becomes a drive if need be.
    fn locate(&mut self, file: &Path) -> Result<(char, PathBuf), DriveError> {
        if let Some((letter, inside)) = self.holder(file).filter(|(_, inside)| !is_too_deep(inside)) {
            return Ok((letter, inside.to_owned()));
        }
        let free = self.free_letters().nth(self.cd_count);
        let ((letter, folder), name) =
            free.zip(file.parent()).zip(file.file_name()).ok_or_else(|| DriveError::NoLetter(file.to_owned()))?;
        // A folder that is here only for its depth is part of a drive that the program may write to anyway.
        let is_extra = self.is_confined && self.holder(file).is_none();
        self.mount(letter, folder, self.read_only || is_extra)?;
        Ok((letter, name.into()))
    }
}

/// A folder of the host's as a drive.
pub(super) fn open_folder(path: &Path, options: &DosOptions) -> io::Result<Subtree> {
    Ok(Subtree::new(Box::new(Folder::open(path, options.read_only, options.dotfiles)?)))
}

/// The folder that a file is really in, for reading, and its name there.
pub(super) fn folder_and_name(file: &Path) -> io::Result<(Subtree, PathBuf)> {
    let real = file.canonicalize()?;
    let (folder, name) = real.parent().zip(real.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
    Ok((Subtree::new(Box::new(Folder::open(folder, true, dot_names::is_dot_name(name))?)), name.into()))
}

fn is_too_deep(inside: &Path) -> bool {
    inside.iter().count() > MAX_DEPTH + 1
}
