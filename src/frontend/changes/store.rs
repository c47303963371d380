//! The folders in which changes are kept: one for each original, with a journal for each generation.
//!
//! An original is known by its path, so two copies of an image are two disks. Its changes follow it when it is moved.

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::UNIX_EPOCH;

use super::Original;
use crate::frontend::staged;
use crate::frontend::user_folders::{self, stable_hash};
use crate::host::changes::{self, Summary, Visit};

const EXTENSION: &str = "changes";
/// Holds the original's time of change, and on the next line its path.
const LABEL: &str = "original";
const LOCK: &str = "lock";

/// One set of changes to an original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::frontend) enum Generation {
    /// What the next run starts with.
    Current,
    /// What the last scripted run wrote.
    Scripted,
    SetAside(u32),
}

impl fmt::Display for Generation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Current => out.pad("current"),
            Self::Scripted => out.pad("scripted"),
            Self::SetAside(number) => out.pad(&number.to_string()),
        }
    }
}

impl FromStr for Generation {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_ascii_lowercase() {
            "current" => Ok(Self::Current),
            "scripted" => Ok(Self::Scripted),
            number => {
                number.parse().map(Self::SetAside).or(Err("use current, scripted or a number from --list-changes"))
            }
        }
    }
}

/// The folder that holds every original's changes.
#[derive(Clone)]
pub(super) struct Store {
    pub(super) root: PathBuf,
    /// Whether `--changes` named it.
    pub(super) is_chosen: bool,
}

impl Store {
    pub(super) fn new(chosen: Option<&Path>) -> io::Result<Self> {
        let root = chosen.map(Path::to_owned).or_else(|| Some(user_folders::data()?.join("changes")));
        let root = root.ok_or_else(|| io::Error::other("there is no home folder"))?;
        Ok(Self { root, is_chosen: chosen.is_some() })
    }

    pub(super) fn entry(&self, original: &Path) -> Entry {
        let original = staged::resolved(original);
        let name = original.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name.chars().filter(|c| c.is_alphanumeric() || "-_.".contains(*c)).take(40).collect();
        let hash = stable_hash(original.as_os_str().as_encoded_bytes());
        Entry { folder: self.root.join(format!("{}-{hash:016x}", name.trim_start_matches('.'))), original }
    }

    /// Every entry, with its original's time of change when it was last used.
    pub(super) fn entries(&self) -> Vec<(Entry, String)> {
        let labelled = |folder: PathBuf| {
            let label = fs::read(folder.join(LABEL)).ok()?;
            let (time, path) = String::from_utf8_lossy(&label).split_once('\n').map(|(a, b)| (a.into(), b.into()))?;
            Some((Entry { folder, original: path }, time))
        };
        let folders = fs::read_dir(&self.root).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut entries: Vec<(Entry, String)> = folders.filter_map(labelled).collect();
        entries.sort_by(|one, other| one.0.original.cmp(&other.0.original));
        entries
    }

    /// Gives an entry that has nothing the changes of an original that has gone, if this is that original in a new place.
    pub(super) fn follow_move(&self, entry: &Entry, original: &Original) {
        if entry.generations().iter().any(|&generation| generation != Generation::Scripted) {
            return;
        }
        // Blank images are all alike, but moving a file keeps its time. A chosen folder travels with its images.
        let is_same = |(old, time): &(Entry, String)| {
            let fits = |generation| {
                let found = old.survey(generation).unwrap_or_default();
                generation != Generation::Scripted
                    && original.fingerprint().is_ok_and(|it| found.originals.contains(&it))
            };
            old.is_orphan()
                && (self.is_chosen || *time == entry.original_time())
                && old.generations().into_iter().any(fits)
        };
        if let Some((old, _)) = self.entries().into_iter().find(is_same)
            && let Ok(Some(_lock)) = old.lock()
            && entry.create().is_ok()
        {
            for generation in old.generations() {
                let _ = fs::rename(old.path(generation), entry.path(generation));
            }
        }
    }

    /// Removes what scripted runs wrote to originals that have gone, as those in a test's temporary folder do.
    pub(super) fn remove_orphaned_scripts(&self) {
        for (entry, _) in self.entries().into_iter().filter(|(entry, _)| entry.is_orphan()) {
            let _ = fs::remove_file(entry.path(Generation::Scripted));
            if entry.generations().is_empty() && matches!(entry.lock(), Ok(Some(_))) {
                let _ = [LABEL, LOCK].map(|name| fs::remove_file(entry.folder.join(name)));
                let _ = fs::remove_dir(&entry.folder);
            }
        }
    }
}

/// The changes to one original.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) folder: PathBuf,
    pub(super) original: PathBuf,
}

impl Entry {
    pub(super) fn path(&self, generation: Generation) -> PathBuf {
        self.folder.join(format!("{generation}.{EXTENSION}"))
    }

    pub(super) fn generations(&self) -> Vec<Generation> {
        let generation = |path: PathBuf| {
            path.extension().filter(|&extension| extension == EXTENSION)?;
            path.file_stem()?.to_str()?.parse().ok()
        };
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut found: Vec<Generation> = files.filter_map(|file| generation(file.path())).collect();
        found.sort();
        found
    }

    pub(super) fn is_orphan(&self) -> bool {
        // A path that is not Unicode is not in the label as it is on the disk.
        matches!(self.original.try_exists(), Ok(false))
            && !self.original.to_string_lossy().contains(char::REPLACEMENT_CHARACTER)
    }

    fn original_time(&self) -> String {
        let time = fs::metadata(&self.original).and_then(|found| found.modified()).ok();
        time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default().as_micros().to_string()
    }

    /// Makes its folder, which is private to the user, and brings its label up to date.
    pub(super) fn create(&self) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        let label = format!("{}\n{}", self.original_time(), self.original.display());
        if fs::read(self.folder.join(LABEL)).is_ok_and(|old| old == label.as_bytes()) {
            return Ok(());
        }
        let staged = staged::Staged::new(&self.folder.join(LABEL))?;
        io::Write::write_all(&mut staged.file(), label.as_bytes())?;
        staged.commit().map(drop)
    }

    /// Keeps other runs out for as long as the file lives. None if another has done so.
    pub(super) fn lock(&self) -> io::Result<Option<File>> {
        let file = File::options().write(true).create(true).truncate(false).open(self.folder.join(LOCK))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            // Some network file systems have no locks.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Some(file)),
        }
    }

    pub(super) fn read(&self, generation: Generation, visit: Visit) -> io::Result<Summary> {
        changes::read(BufReader::with_capacity(1 << 16, File::open(self.path(generation))?), visit)
    }

    pub(super) fn survey(&self, generation: Generation) -> io::Result<Summary> {
        self.read(generation, &mut |_| Ok(()))
    }

    pub(super) fn unused_generation(&self) -> Generation {
        match self.generations().last() {
            Some(Generation::SetAside(last)) => Generation::SetAside(last.saturating_add(1)),
            _ => Generation::SetAside(1),
        }
    }

    /// Gives the current changes a number, if there are any.
    pub(super) fn set_aside(&self) -> io::Result<Option<Generation>> {
        let generation = self.unused_generation();
        match fs::rename(self.path(Generation::Current), self.path(generation)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            renamed => renamed.map(|()| Some(generation)),
        }
    }
}
