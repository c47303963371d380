//! A host folder whose changes stay in memory, so that a program can be run many times from the same start.
//!
//! A file is copied up into memory when it is first changed. The host's folder is only ever read.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::folder::Folder;
use crate::host::{Access, File, Files, MemoryFiles, Metadata};

pub(super) struct Scratch {
    host: Folder,
    changed: MemoryFiles,
    /// The host's files and folders that the guest has deleted.
    deleted: Mutex<BTreeSet<PathBuf>>,
}

impl Scratch {
    pub(super) fn over(host: Folder) -> Self {
        Self { host: host.into_read_only(), changed: MemoryFiles::default(), deleted: Mutex::default() }
    }

    fn deleted(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.deleted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The layer that answers for a path.
    fn layer(&self, path: &Path) -> &dyn Files {
        if self.changed.metadata(path).is_ok() || self.deleted().contains(path) { &self.changed } else { &self.host }
    }

    /// Makes sure that the folders above `path` are in memory, and `path` too if it exists.
    fn copy_up(&self, path: &Path) -> io::Result<&MemoryFiles> {
        let Some(parent) = path.parent().filter(|_| self.changed.metadata(path).is_err()) else {
            return Ok(&self.changed);
        };
        self.copy_up(parent)?;
        match self.metadata(path) {
            Ok(found) if found.is_folder => self.changed.create_folder(path)?,
            Ok(found) => {
                let mut copy = self.changed.open(path, Access::Create)?;
                copy.set_size(found.size)?;
                let mut bytes = vec![0; found.size as usize];
                self.host.open(path, Access::Read)?.read_at(0, &mut bytes)?;
                copy.write_at(0, &bytes)?;
                copy.set_modified(found.modified)?;
                self.changed.set_read_only(path, found.read_only)?;
            }
            Err(_) => {}
        }
        Ok(&self.changed)
    }

    fn hide(&self, path: &Path) {
        if self.host.metadata(path).is_ok() {
            self.deleted().insert(path.to_owned());
        }
    }
}

impl Files for Scratch {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.metadata(folder)?;
        let kept =
            self.host.list(folder).into_iter().flatten().filter(|name| !self.deleted().contains(&folder.join(name)));
        let names: BTreeSet<_> = kept.chain(self.changed.list(folder).into_iter().flatten()).collect();
        Ok(names.into_iter().collect())
    }

    fn folder_stamp(&self, folder: &Path) -> Option<u64> {
        Some(self.changed.folder_stamp(folder)?.wrapping_add(self.host.folder_stamp(folder).unwrap_or(0)))
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.layer(path).metadata(path)
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        if access == Access::Read { self.layer(path) } else { self.copy_up(path)? }.open(path, access)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.copy_up(path)?.remove_file(path).map(|()| self.hide(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        // A folder of the host's would have to be copied whole.
        if self.host.metadata(from).is_ok_and(|found| found.is_folder) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        self.copy_up(from)?;
        self.copy_up(to)?.rename(from, to).map(|()| self.hide(from))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.copy_up(path)?.create_folder(path)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        if !self.list(path)?.is_empty() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        self.copy_up(path)?.remove_folder(path).map(|()| self.hide(path))
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        self.copy_up(path)?.set_read_only(path, read_only)
    }
}
