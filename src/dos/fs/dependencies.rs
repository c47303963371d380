//! What a state records of the files that are open, and whether this run's drives can stand for them.
//!
//! Each is known by its fingerprint. One that may be temporary comes along whole, since it will probably have been
//! deleted, renamed or written over by the time that the state is loaded.

use std::path::{Path, PathBuf};

use super::Storage;
use super::disk_file::{DiskFile, Origin};
use super::{BOOT_DRIVE, FileSystem, OpenFile, Target};
use crate::host::{Access, File, Fingerprint};

/// The most bytes of files that one state carries.
const MAX_CARRIED: u64 = 256 << 20;
/// A file that is open for writing but has not been written is more likely a game's data, unless it is this small.
const MAX_UNTOUCHED: u64 = 1 << 20;

/// A file that was open when a state was saved.
pub(crate) struct Dependency {
    pub(super) drive: u8,
    pub(super) path: PathBuf,
    /// Its number, in place of a path, if the guest had deleted it.
    deleted: Option<u64>,
    /// Whether it was open for writing, so that the run which saved the state may have gone on to change it.
    is_written: bool,
    is_own: bool,
    /// None if it had already left its path.
    fingerprint: Option<Fingerprint>,
    pub(super) contents: Option<Vec<u8>>,
}

jitdos_jit::record! {
    Dependency { drive, path, deleted = None, is_written, is_own = false, fingerprint, contents = None }
    check |it, _| it.drive < 26
}

impl Dependency {
    pub(super) fn is_of(&self, disk: &DiskFile) -> bool {
        match &disk.origin {
            Origin::Drive(path) => self.deleted.is_none() && (self.drive, &self.path) == (disk.drive, path),
            Origin::Deleted(number) => self.deleted == Some(*number),
            Origin::Pipe(_) => false,
        }
    }
}

/// What a state needs of the drives, and does not find. A file is named by its drive and its path there.
pub(crate) enum Unmet {
    Drive(char),
    Missing(String),
    Changed(String),
}

/// How the state's copy of a file is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Remedy {
    /// It had no name any more, so it lives in memory.
    Nameless,
    /// It is missing, and is made again.
    PutBack,
    /// It has other contents, which stay. The program reads the copy.
    Mirror,
}

/// What loading a state will do about its files.
#[derive(Default)]
pub(crate) struct FilePlan {
    pub(super) remedies: Vec<(Dependency, Remedy)>,
    pub(super) warnings: Vec<String>,
}

fn letter(drive: u8) -> char {
    char::from(b'A'.saturating_add(drive))
}

pub(super) fn shown(drive: u8, path: &Path) -> String {
    format!("{} on drive {}:", path.display(), letter(drive))
}

fn fingerprint_of(file: &mut dyn File) -> Option<Fingerprint> {
    Fingerprint::new(file.size().ok()?, |offset, buffer| file.read_at(offset, buffer).map(drop)).ok()
}

fn contents_of(file: &mut dyn File, limit: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; file.size().ok().filter(|&size| size <= limit)? as usize];
    let count = file.read_at(0, &mut bytes).ok()?;
    bytes.truncate(count);
    Some(bytes)
}

impl FileSystem {
    fn fingerprint(&self, drive: u8, path: &Path) -> Option<Fingerprint> {
        fingerprint_of(&mut *self.reopen(drive, path, Access::Read).ok()?)
    }
}

impl Storage {
    /// The open files on the host's drives, as they are now.
    pub(crate) fn dependencies(&self) -> Vec<Dependency> {
        let mut found = Vec::<Dependency>::new();
        let mut room = MAX_CARRIED;
        for OpenFile { target, mode, .. } in self.files.files().chain(self.fcbs.files()) {
            let Target::Disk(disk) = target else { continue };
            let (path, deleted) = match &disk.origin {
                Origin::Drive(_) if self.own_drive.is_some() && disk.drive == BOOT_DRIVE => continue,
                Origin::Drive(path) => (path.clone(), None),
                Origin::Deleted(number) => (PathBuf::new(), Some(*number)),
                Origin::Pipe(_) => continue,
            };
            let file = &mut **disk.file.borrow_mut();
            let index = found.iter().position(|known| known.is_of(disk)).unwrap_or_else(|| {
                let at_path = deleted.is_none().then(|| self.fs.fingerprint(disk.drive, &path)).flatten();
                let fingerprint =
                    at_path.and_then(|at_path| if disk.is_copy { fingerprint_of(file) } else { Some(at_path) });
                let drive = disk.drive;
                let is_own = disk.is_own;
                found.push(Dependency { drive, path, deleted, is_written: false, is_own, fingerprint, contents: None });
                found.len() - 1
            });
            let known = &mut found[index];
            known.is_written |= mode.writes();
            let may_be_temporary = known.fingerprint.is_none() || disk.is_own || disk.written;
            if known.contents.is_none() && (may_be_temporary || mode.writes()) {
                known.contents = contents_of(file, if may_be_temporary { room } else { room.min(MAX_UNTOUCHED) });
                room -= known.contents.as_ref().map_or(0, |bytes| bytes.len() as u64);
            }
        }
        found
    }

    /// Sees whether this DOS's drives have what a `loaded` one needs. Nothing is changed yet.
    pub(crate) fn can_host(&self, loaded: &Self, dependencies: Vec<Dependency>) -> Result<FilePlan, Unmet> {
        let mut needed =
            dependencies.iter().map(|file| file.drive).chain([loaded.fs.real_drive(loaded.fs.current_drive)]);
        if let Some(drive) = needed.find(|&drive| !self.fs.has_real_drive(drive)) {
            return Err(Unmet::Drive(letter(drive)));
        }
        let mut plan = FilePlan::default();
        for &drive in loaded.fs.drives.keys().filter(|&&drive| !self.fs.has_real_drive(loaded.fs.real_drive(drive))) {
            plan.warnings.push(format!("the state was saved with a drive {}:, which is not there", letter(drive)));
        }
        let mut judged = Vec::new();
        for file in dependencies {
            let key = (file.drive, file.path.clone(), file.deleted);
            // A CD's files are vouched for by its fingerprint, and it may not be in the drive yet.
            if !judged.contains(&key) && !loaded.mscdex.has_drive(file.drive) {
                judged.push(key);
                let remedy = self.check_file(&file, &mut plan.warnings)?;
                plan.remedies.extend(remedy.map(|remedy| (file, remedy)));
            }
        }
        Ok(plan)
    }

    fn check_file(&self, file: &Dependency, warnings: &mut Vec<String>) -> Result<Option<Remedy>, Unmet> {
        let name = shown(file.drive, &file.path);
        let is_carried = file.contents.is_some();
        if file.fingerprint.is_none() {
            return Ok(is_carried.then_some(Remedy::Nameless));
        }
        match self.fs.fingerprint(file.drive, &file.path) {
            None if is_carried => Ok(Some(Remedy::PutBack)),
            None => Err(Unmet::Missing(name)),
            found if found == file.fingerprint => Ok(None),
            _ => {
                let has_remedy = is_carried && file.is_own;
                if file.is_written {
                    warnings
                        .push(format!("{name} has changed since the state was saved, and the program may write to it"));
                } else if !has_remedy {
                    return Err(Unmet::Changed(name));
                }
                Ok(has_remedy.then_some(Remedy::Mirror))
            }
        }
    }
}
