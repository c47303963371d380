//! Looks through a bundle for what there is to start: programs, and images of discs.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::{extension, read_start, sheet_of, windows};
use crate::dos::{LoadError, Program};
use crate::host::Files;

/// DOS's paths are too short for many more folders.
const MAX_DEPTH: usize = 6;
/// No more names are looked at, so that a folder which is no game is soon refused.
const MAX_NAMES: usize = 100_000;
const MAX_PROGRAMS: usize = 500;
/// A program whose name starts or ends with one of these is there to serve another.
const HELPER_WORDS: [&str; 12] = [
    "setup", "install", "config", "unins", "readme", "catalog", "setsound", "setblast", "unzip", "vesa", "dpmi",
    "deice",
];
const HELPER_NAMES: [&str; 24] = [
    "dos4gw", "dos4g", "dos32a", "pmodew", "go32", "32rtm", "rtm", "dosbox", "command", "choice", "loadfix", "mouse",
    "ctmouse", "univbe", "help", "helpme", "order", "read", "manual", "view", "lha", "arj", "sound", "sndsetup",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Candidate {
    pub(crate) drive: char,
    pub(crate) path: PathBuf,
    /// Whether it is an installer, an extender or the like.
    pub(crate) is_helper: bool,
}

impl Candidate {
    /// Its DOS path, in the names that it has in the bundle.
    pub(crate) fn name(&self) -> String {
        let names: Vec<_> = self.path.iter().map(|name| name.to_string_lossy()).collect();
        format!("{}:\\{}", self.drive, names.join("\\"))
    }

    /// Whether the user means it by this name, which may lack its drive, its folders and its extension.
    fn is_called(&self, typed: &str) -> bool {
        let (name, typed) = (self.name().to_lowercase(), typed.replace('/', "\\").to_lowercase());
        let typed = if typed.get(1..2) == Some(":") {
            format!("{}\\{}", &typed[..2], typed[2..].trim_start_matches('\\'))
        } else {
            format!("\\{}", typed.trim_start_matches(['.', '\\']))
        };
        name.ends_with(&typed) || name[..name.len() - ".exe".len()].ends_with(&typed)
    }
}

/// What one or more drives hold, nearest to the root first.
#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) programs: Vec<Candidate>,
    pub(crate) cds: Vec<PathBuf>,
    pub(crate) disks: Vec<PathBuf>,
}

impl Survey {
    /// Adds what is on a drive.
    pub(crate) fn add(&mut self, drive: char, files: &dyn Files) {
        let first = self.programs.len();
        let (mut folders, mut names_left) = (VecDeque::from([PathBuf::new()]), MAX_NAMES);
        while let Some(folder) = folders.pop_front() {
            let mut names = files.list(&folder).unwrap_or_default();
            // Shorter names first, so that disk2 comes before disk10.
            names.sort_by_key(|name| (name.len(), name.to_ascii_lowercase()));
            names.truncate(names_left);
            names_left -= names.len();
            for path in names.into_iter().map(|name| folder.join(name)) {
                match files.metadata(&path) {
                    Ok(found) if !found.is_folder => self.add_file(drive, files, path),
                    Ok(_) if path.iter().count() <= MAX_DEPTH => folders.push_back(path),
                    _ => {}
                }
            }
        }
        windows::prefer(&mut self.programs[first..], files);
    }

    fn add_file(&mut self, drive: char, files: &dyn Files, path: PathBuf) {
        let ending = extension(&path);
        match &*ending {
            "exe" | "com" | "bat"
                if self.programs.len() < MAX_PROGRAMS && (ending != "exe" || !is_foreign(files, &path)) =>
            {
                let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
                let has_word = HELPER_WORDS.iter().any(|word| stem.starts_with(word) || stem.ends_with(word));
                self.programs.push(Candidate { drive, is_helper: has_word || HELPER_NAMES.contains(&&*stem), path });
            }
            "cue" | "ins" | "inst" | "iso" | "gog" => {
                let image = sheet_of(files, &path).or(matches!(&*ending, "iso" | "gog").then_some(path));
                self.cds.extend(image.filter(|image| !self.cds.contains(image)));
            }
            "img" | "ima" | "dsk" | "flp" | "vfd" | "hdd" => self.disks.push(path),
            _ => {}
        }
    }

    /// Whether there is a program that is more than a helper.
    pub(crate) fn has_game(&self) -> bool {
        self.programs.iter().any(|program| !program.is_helper)
    }

    /// The one to start without asking: the only one that is no helper among those nearest the root, or the only one.
    pub(crate) fn obvious(&self) -> Option<&Candidate> {
        let level = |program: &Candidate| {
            (program.is_helper, program.drive != self.programs[0].drive, program.path.iter().count())
        };
        let best = self.programs.iter().map(level).min()?;
        let mut equals = self.programs.iter().filter(|program| level(program) == best);
        equals.next().filter(|_| equals.next().is_none())
    }

    pub(crate) fn find(&self, typed: &str) -> Option<&Candidate> {
        self.programs.iter().find(|program| program.is_called(typed))
    }

    /// For a menu: the helpers come last.
    pub(crate) fn in_order(&self) -> Vec<Candidate> {
        let mut programs = self.programs.clone();
        programs.sort_by_key(|program| (program.is_helper, program.path.iter().count(), program.name().to_lowercase()));
        programs
    }
}

/// Whether a file is for Windows or another system.
fn is_foreign(files: &dyn Files, path: &Path) -> bool {
    read_start(files, path, 4096).is_ok_and(|start| matches!(Program::from_bytes(start), Err(LoadError::Foreign(_))))
}
