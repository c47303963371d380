//! A page's drive: it lives in memory, and knows which of its files the program has written.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::blob::Blob;
use crate::host::{Access, File, Files, MemoryFiles, Metadata};

/// Clones share their contents.
#[derive(Clone)]
pub(super) struct Drive {
    files: MemoryFiles,
    is_read_only: bool,
    /// The files that it started with.
    given: Arc<BTreeMap<PathBuf, Blob>>,
    /// The paths at which the contents may have changed.
    touched: Arc<Mutex<BTreeSet<PathBuf>>>,
}

impl Drive {
    pub(super) fn new(given: BTreeMap<PathBuf, Blob>, is_read_only: bool) -> Self {
        let files = MemoryFiles::with_more_room(given.values().map(|Blob(bytes)| bytes.len()).sum());
        for (path, Blob(bytes)) in given.iter() {
            files.insert(path, bytes);
        }
        Self { files, is_read_only, given: Arc::new(given), touched: Arc::default() }
    }

    /// Every file, with its size.
    pub(super) fn walk(&self) -> Vec<(PathBuf, u64)> {
        let (mut found, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            for path in self.files.list(&folder).into_iter().flatten().map(|name| folder.join(name)) {
                match self.files.metadata(&path) {
                    Ok(Metadata { is_folder: false, size, .. }) => found.push((path, size)),
                    _ => folders.push(path),
                }
            }
        }
        found
    }

    /// Whether a file is new, or no longer what it was at the start.
    pub(super) fn is_written(&self, path: &Path) -> bool {
        self.given.get(path).is_none_or(|Blob(bytes)| {
            self.touched().iter().any(|touched| path.starts_with(touched)) && self.get(path).as_ref() != Some(bytes)
        })
    }

    pub(super) fn get(&self, path: &Path) -> Option<Vec<u8>> {
        self.files.get(path)
    }

    /// Stores a file that the program wrote in an earlier run.
    pub(super) fn put_back(&self, path: &Path, bytes: &[u8]) {
        if let Some(files) = self.to_change(path) {
            files.insert(path, bytes);
        }
    }

    fn touched(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.touched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn to_change(&self, path: &Path) -> io::Result<&MemoryFiles> {
        if self.is_read_only {
            return Err(ErrorKind::ReadOnlyFilesystem.into());
        }
        if self.given.range(path.to_owned()..).next().is_some_and(|(given, _)| given.starts_with(path)) {
            self.touched().insert(path.into());
        }
        Ok(&self.files)
    }
}

impl Files for Drive {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.files.list(folder)
    }

    fn folder_stamp(&self, folder: &Path) -> Option<u64> {
        self.files.folder_stamp(folder)
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.files.metadata(path)
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        if access == Access::Read { &self.files } else { self.to_change(path)? }.open(path, access)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.to_change(path)?.remove_file(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.to_change(to)?.rename(from, to)
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.to_change(path)?.create_folder(path)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.to_change(path)?.remove_folder(path)
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        self.to_change(path)?.set_read_only(path, read_only)
    }
}
