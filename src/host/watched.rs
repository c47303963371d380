//! Counts what the guest does to the host's files, which going back in time can neither undo nor do again.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::{Access, File, FileTime, Files, Locking, Metadata, Shared};

/// The counts for all the drives of a machine. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Traffic(Shared<Counts>);

#[derive(Default)]
struct Counts {
    uses: u64,
    changes: u64,
    last_changed: PathBuf,
    is_frozen: bool,
}

impl Traffic {
    pub(crate) fn watch(&self, files: Box<dyn Files>) -> Box<dyn Files> {
        Box::new(Watched { inner: files, path: PathBuf::new(), traffic: self.clone() })
    }

    /// How often a drive or a file has been asked anything.
    pub(crate) fn uses(&self) -> u64 {
        self.0.lock().uses
    }

    /// How many changes there have been, and the path of the last.
    pub(crate) fn changes(&self) -> (u64, PathBuf) {
        let counts = self.0.lock();
        (counts.changes, counts.last_changed.clone())
    }

    /// While the past is run again, no change gets through, even if the run strays from what it did.
    pub(crate) fn set_frozen(&self, is_frozen: bool) {
        self.0.lock().is_frozen = is_frozen;
    }

    fn used<T>(&self, answer: T) -> T {
        self.0.lock().uses += 1;
        answer
    }

    fn changed<T>(&self, path: &Path, change: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let is_frozen = self.0.lock().is_frozen;
        let result = if is_frozen { Err(io::ErrorKind::PermissionDenied.into()) } else { change() };
        if result.is_ok() {
            let mut counts = self.0.lock();
            counts.changes += 1;
            path.clone_into(&mut counts.last_changed);
        }
        self.used(result)
    }
}

/// A drive, or a file at `path`.
struct Watched<T> {
    inner: T,
    path: PathBuf,
    traffic: Traffic,
}

impl Files for Watched<Box<dyn Files>> {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.traffic.used(self.inner.list(folder))
    }

    fn folder_stamp(&self, folder: &Path) -> Option<u64> {
        self.traffic.used(self.inner.folder_stamp(folder))
    }

    fn is_fat(&self) -> bool {
        self.inner.is_fat()
    }

    fn label(&self) -> Option<String> {
        self.inner.label()
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.traffic.used(self.inner.metadata(path))
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        let open = || self.inner.open(path, access);
        let inner =
            if access == Access::Create { self.traffic.changed(path, open) } else { self.traffic.used(open()) }?;
        Ok(Box::new(Watched { inner, path: path.into(), traffic: self.traffic.clone() }))
    }

    fn create_new(&self, path: &Path) -> io::Result<Box<dyn File>> {
        let inner = self.traffic.changed(path, || self.inner.create_new(path))?;
        Ok(Box::new(Watched { inner, path: path.into(), traffic: self.traffic.clone() }))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.traffic.changed(path, || self.inner.remove_file(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.traffic.changed(to, || self.inner.rename(from, to))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.traffic.changed(path, || self.inner.create_folder(path))
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.traffic.changed(path, || self.inner.remove_folder(path))
    }

    fn attributes(&self, path: &Path) -> u8 {
        self.traffic.used(self.inner.attributes(path))
    }

    fn set_attributes(&self, path: &Path, bits: u8) -> io::Result<()> {
        self.traffic.changed(path, || self.inner.set_attributes(path, bits))
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        self.traffic.changed(path, || self.inner.set_read_only(path, read_only))
    }
}

impl File for Watched<Box<dyn File>> {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.traffic.used(self.inner.read_at(offset, buffer))
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        self.traffic.changed(&self.path, || self.inner.write_at(offset, bytes))
    }

    fn set_size(&mut self, size: u64) -> io::Result<()> {
        self.traffic.changed(&self.path, || self.inner.set_size(size))
    }

    fn size(&self) -> io::Result<u64> {
        self.traffic.used(self.inner.size())
    }

    fn modified(&self) -> io::Result<FileTime> {
        self.traffic.used(self.inner.modified())
    }

    fn set_modified(&mut self, time: FileTime) -> io::Result<()> {
        self.traffic.changed(&self.path, || self.inner.set_modified(time))
    }

    fn locks(&self) -> &dyn Locking {
        self.traffic.used(self.inner.locks())
    }
}
