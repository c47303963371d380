//! Drives that can only be read, such as a CD or a ZIP, in which each file is an [`Image`].

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use super::{Access, File, FileTime, Files, Image, Metadata};

/// The part of [`Files`] that reads.
pub(crate) trait Archive: Send {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>>;
    fn label(&self) -> Option<String> {
        None
    }
    fn metadata(&self, path: &Path) -> io::Result<Metadata>;
    /// The bytes of a file, never of a folder.
    fn contents(&self, path: &Path) -> io::Result<Arc<dyn Image>>;
}

/// An [`Archive`] as a drive. As under MSCDEX, a file opens for writing, and it is the write that fails.
pub(crate) struct ReadOnly<A>(pub(crate) A);

fn refused<T>() -> io::Result<T> {
    Err(ErrorKind::PermissionDenied.into())
}

impl<A: Archive> Files for ReadOnly<A> {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.0.list(folder)
    }

    fn folder_stamp(&self, _: &Path) -> Option<u64> {
        Some(0)
    }

    fn label(&self) -> Option<String> {
        self.0.label()
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.0.metadata(path)
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        if access == Access::Create {
            return refused();
        }
        match self.0.metadata(path)? {
            Metadata { is_folder: true, .. } => Err(ErrorKind::IsADirectory.into()),
            Metadata { modified, .. } => Ok(Box::new(ArchivedFile { contents: self.0.contents(path)?, modified })),
        }
    }

    fn remove_file(&self, _: &Path) -> io::Result<()> {
        refused()
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<()> {
        refused()
    }

    fn create_folder(&self, _: &Path) -> io::Result<()> {
        refused()
    }

    fn remove_folder(&self, _: &Path) -> io::Result<()> {
        refused()
    }

    fn set_read_only(&self, _: &Path, _: bool) -> io::Result<()> {
        refused()
    }
}

struct ArchivedFile {
    contents: Arc<dyn Image>,
    modified: FileTime,
}

impl File for ArchivedFile {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        super::image::read_some(&*self.contents, offset, buffer)
    }

    fn write_at(&mut self, _: u64, _: &[u8]) -> io::Result<usize> {
        refused()
    }

    fn set_size(&mut self, _: u64) -> io::Result<()> {
        refused()
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.contents.size())
    }

    fn modified(&self) -> io::Result<FileTime> {
        Ok(self.modified)
    }

    fn set_modified(&mut self, _: FileTime) -> io::Result<()> {
        refused()
    }
}
