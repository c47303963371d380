//! Chooses the host's files that go on a page's drives, and the name of each there.
//!
//! A page is made to be published, so a folder gives neither its hidden files nor what its links lead to outside it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::frontend::ending::Ending;
use crate::frontend::message;

/// The player has the same limit, in web/src/player/brought.js.
const MAX_FILES: usize = 4000;
/// DOS's paths are too short for more.
const MAX_DEPTH: usize = 32;
/// With links, a few folders can be reached by billions of paths.
const MAX_FOLDERS: usize = 1 << 14;

pub(super) struct Selection {
    /// Each file's name in the page and its real path, by that name in lower case.
    files: BTreeMap<String, (String, PathBuf)>,
    /// The page itself, which may lie in a folder that goes into it.
    page: Option<PathBuf>,
    folders_read: usize,
}

fn real(path: &Path) -> Result<PathBuf, Ending> {
    path.canonicalize().map_err(|error| Ending::cannot_read(path, error))
}

fn has_dot_name(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

pub(super) fn own_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Selection {
    pub(super) fn new(page: &Path) -> Self {
        Self { files: BTreeMap::new(), page: page.canonicalize().ok(), folders_read: 0 }
    }

    /// Another for the same page, with nothing in it.
    pub(super) fn emptied(&self) -> Self {
        Self { files: BTreeMap::new(), page: self.page.clone(), folders_read: 0 }
    }

    /// Adds a path that `--with` names. `.`, and a folder that holds the program, stand for what is in them.
    pub(super) fn add(&mut self, path: &Path, program: Option<&Path>) -> Result<(), Ending> {
        let place = real(path)?;
        if !place.is_dir() {
            return self.add_file(own_name(path), place);
        }
        let holds_program = program.map(real).transpose()?.is_some_and(|program| program.starts_with(&place));
        let is_opened = holds_program || path.file_name().is_none() || path.to_string_lossy().ends_with("/.");
        self.add_contents(&if is_opened { String::new() } else { own_name(path) + "/" }, path)
    }

    /// Adds what is in a folder, with a prefix to each name.
    pub(super) fn add_contents(&mut self, prefix: &str, folder: &Path) -> Result<(), Ending> {
        let top = real(folder)?;
        self.walk(prefix, &mut vec![top])
    }

    /// `trail` holds the folders from the top one to the one that is listed.
    fn walk(&mut self, prefix: &str, trail: &mut Vec<PathBuf>) -> Result<(), Ending> {
        self.folders_read += 1;
        if self.folders_read > MAX_FOLDERS {
            return Err(Ending::Failed(format!("there are too many folders for a page: the limit is {MAX_FOLDERS}")));
        }
        let folder = trail[trail.len() - 1].clone();
        let unreadable = |error| Ending::cannot_read(&folder, error);
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            let path = entry.map_err(unreadable)?.path();
            let name = format!("{prefix}{}", own_name(&path));
            match path.canonicalize().ok().filter(|place| place.starts_with(&trail[0]) && !trail.contains(place)) {
                Some(place) if place.strip_prefix(&trail[0]).is_ok_and(has_dot_name) => {}
                place if own_name(&path).starts_with('.') || place.is_some() && place == self.page => {}
                Some(place) if place.is_file() => self.add_file(name, place)?,
                Some(place) if place.is_dir() && trail.len() < MAX_DEPTH => {
                    trail.push(place);
                    self.walk(&(name + "/"), trail)?;
                    trail.pop();
                }
                _ => message::say(format_args!("{} is left out: it is no plain file of its folder", path.display())),
            }
        }
        Ok(())
    }

    fn add_file(&mut self, name: String, place: PathBuf) -> Result<(), Ending> {
        let (name, other) = self.files.entry(name.to_lowercase()).or_insert((name, place.clone()));
        if *other != place {
            let (one, other) = (other.display(), place.display());
            return Err(Ending::Failed(format!("{one} and {other} would both be {name} on the page's drive")));
        }
        if self.files.len() > MAX_FILES {
            return Err(Ending::Failed(format!("there are too many files for a page: the limit is {MAX_FILES}")));
        }
        Ok(())
    }

    /// Gives the program's name in the page. It is not among the files afterwards.
    pub(super) fn take_program(&mut self, path: &Path) -> Result<String, Ending> {
        let place = real(path)?;
        if !self.files.values().any(|(_, other)| *other == place) {
            self.add_file(own_name(path), place.clone())?;
        }
        let taken = self.files.extract_if(.., |_, (_, other)| *other == place).next();
        Ok(taken.map(|(_, (name, _))| name).unwrap_or_default())
    }

    /// Makes way for a program that has been assembled, which an older build of it must not hide.
    pub(super) fn remove(&mut self, name: &str) {
        self.files.remove(&name.to_lowercase());
    }

    pub(super) fn into_files(self) -> impl Iterator<Item = (String, PathBuf)> {
        self.files.into_values()
    }
}
