//! A folder of a drive as a drive of its own. Several can share one drive.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::{Access, File, Files, Metadata, Shared};

#[derive(Clone)]
pub(crate) struct Subtree {
    files: Shared<Box<dyn Files>>,
    pub(crate) root: PathBuf,
    /// In place of the drive's own.
    pub(crate) label: Option<String>,
}

impl Subtree {
    pub(crate) fn new(files: Box<dyn Files>) -> Self {
        Self { files: Shared::new(files), root: PathBuf::new(), label: None }
    }

    /// The drive whose root is this one's `folder`.
    pub(crate) fn at(&self, folder: &Path) -> Self {
        Self { root: self.whole(folder).into_owned(), ..self.clone() }
    }

    /// Puts other files under this and every drive that shares with it, as when a disk is changed.
    pub(crate) fn replace(&self, files: Box<dyn Files>) {
        *self.files.lock() = files;
    }

    fn whole<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        if self.root.as_os_str().is_empty() { path.into() } else { Cow::Owned(self.root.iter().chain(path).collect()) }
    }
}

impl Files for Subtree {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.files.lock().list(&self.whole(folder))
    }

    fn folder_stamp(&self, folder: &Path) -> Option<u64> {
        self.files.lock().folder_stamp(&self.whole(folder))
    }

    fn is_fat(&self) -> bool {
        self.files.lock().is_fat()
    }

    fn label(&self) -> Option<String> {
        self.label.clone().or_else(|| self.files.lock().label())
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.files.lock().metadata(&self.whole(path))
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        self.files.lock().open(&self.whole(path), access)
    }

    fn create_new(&self, path: &Path) -> io::Result<Box<dyn File>> {
        self.files.lock().create_new(&self.whole(path))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.files.lock().remove_file(&self.whole(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.files.lock().rename(&self.whole(from), &self.whole(to))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.files.lock().create_folder(&self.whole(path))
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.files.lock().remove_folder(&self.whole(path))
    }

    fn attributes(&self, path: &Path) -> u8 {
        self.files.lock().attributes(&self.whole(path))
    }

    fn set_attributes(&self, path: &Path, bits: u8) -> io::Result<()> {
        self.files.lock().set_attributes(&self.whole(path), bits)
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        self.files.lock().set_read_only(&self.whole(path), read_only)
    }
}
