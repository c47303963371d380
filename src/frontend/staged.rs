//! A new file that takes an old one's name only once it is whole, so that a kill or a full disk costs nothing.
//!
//! On Linux it has no name until then. Elsewhere it has a hidden one, and is locked for as long as its writer lives:
//! one that nobody has locked was left by a kill, and the next save in that folder removes it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

const PREFIX: &str = ".jitdos-";
const RANDOM_LETTERS: usize = 6;
const MAX_LINKS: usize = 40;

pub(super) struct Staged {
    file: File,
    place: PathBuf,
    name: Option<TempPath>,
}

/// Where `path` really is, whether or not it exists yet.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let mut place = std::path::absolute(path).unwrap_or_else(|_| path.into());
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&place) else { break };
        place = folder_of(&place).join(target);
    }
    let by_ancestor = |ancestor: &Path| {
        let missing = place.strip_prefix(ancestor).ok()?.components();
        Some(ancestor.canonicalize().ok()?.components().chain(missing).collect())
    };
    place.ancestors().find_map(by_ancestor).unwrap_or(place)
}

fn folder_of(place: &Path) -> &Path {
    place.parent().unwrap_or(place)
}

impl Staged {
    /// Starts an empty file that is to become `path`, with the permissions of any that is there.
    pub(super) fn new(path: &Path) -> io::Result<Self> {
        let place = resolved(path);
        let folder = folder_of(&place);
        remove_leftovers(folder);
        let (file, name) = match unnamed::create(folder) {
            Some(file) => (file, None),
            None => {
                let (file, name) = hidden_name().make_in(folder, |name| File::create_new(name))?.into_parts();
                (file, Some(name))
            }
        };
        // On a file system without locks, `remove_leftovers` cannot lock it either.
        let _ = file.try_lock();
        if let Ok(old) = fs::metadata(&place) {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, place, name })
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    /// Gives the file its name, and goes on with it open.
    pub(super) fn commit(self) -> io::Result<File> {
        if self.place.exists() {
            self.file.sync_all()?;
        }
        let link = || hidden_name().make_in(folder_of(&self.place), |name| unnamed::link(&self.file, name));
        let name = match self.name {
            Some(name) => name,
            None => link()?.into_temp_path(),
        };
        name.persist(&self.place).map_err(|failure| failure.error)?;
        let _ = self.file.unlock();
        Ok(self.file)
    }
}

fn hidden_name() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(PREFIX).rand_bytes(RANDOM_LETTERS);
    builder
}

fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_ours = name.to_str().and_then(|name| name.strip_prefix(PREFIX)).is_some_and(|letters| {
            letters.len() == RANDOM_LETTERS && letters.bytes().all(|letter| letter.is_ascii_alphanumeric())
        });
        // An empty one may be so new that it has not been locked yet.
        let is_young = |found: &fs::Metadata| {
            found.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age.as_secs() < 60))
        };
        if is_ours
            && entry.metadata().is_ok_and(|found| found.is_file() && (found.len() > 0 || !is_young(&found)))
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// None where the file system has no such files, or /proc is not there to name one by.
    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        Some(file).filter(|file| handle(file).exists())
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub(super) fn create(_: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_save_removes_what_a_kill_left_but_not_what_is_being_written() {
        let folder = tempfile::tempdir().unwrap();
        let [left, busy, other, target] =
            [".jitdos-Abc123", ".jitdos-Xyz789", ".jitdos-settings", "out"].map(|name| folder.path().join(name));
        for path in [&left, &busy, &other, &target] {
            fs::write(path, "old").unwrap();
        }
        let writer = File::open(&busy).unwrap();
        writer.lock().unwrap();

        let staged = Staged::new(&target).unwrap();
        staged.file().write_all(b"new").unwrap();
        assert_eq!(fs::read(&target).unwrap(), b"old");
        staged.commit().unwrap();
        assert_eq!(fs::read(&target).unwrap(), b"new");
        assert_eq!([left.exists(), busy.exists(), other.exists()], [false, true, true]);
    }
}
