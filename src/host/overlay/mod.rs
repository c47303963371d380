//! A drive whose original is only ever read. What the guest changes is held in memory, and in a journal if it has one.
//!
//! A file is copied out of the original when it is first written.

mod tree;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

pub(crate) use self::tree::Tree;
use self::tree::{Bytes, Contents, LONGEST_WRITE, text_of};
use super::changes::{Change, Edit, Journal, Layer};
use super::locks::Holder;
use super::{Access, File, FileTime, Files, Locking, Metadata, Shared};

#[derive(Clone)]
pub(crate) struct Overlay {
    tree: Shared<Tree>,
    journal: Option<Journal>,
    /// Gives the time for a file that is written.
    clock: fn() -> FileTime,
    is_read_only: bool,
}

impl Overlay {
    pub(crate) fn new(tree: Tree, journal: Option<Journal>, clock: fn() -> FileTime) -> Self {
        Self { tree: Shared::new(tree), journal, clock, is_read_only: false }
    }

    pub(crate) fn into_read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    #[cfg(target_arch = "wasm32")]
    pub(crate) fn tree(&self) -> std::sync::MutexGuard<'_, Tree> {
        self.tree.lock()
    }

    fn edit(&self, path: &Path, edit: Edit) -> io::Result<()> {
        if self.is_read_only {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let (tree, change) = (&mut *self.tree.lock(), Change::File { path: &text_of(path)?, edit });
        match &self.journal {
            Some(journal) => journal.record(tree, change),
            None => tree.apply(change),
        }
    }

    fn check_free(&self, path: &Path) -> io::Result<()> {
        let tree = self.tree.lock();
        match tree.metadata(path.parent().unwrap_or(path))? {
            _ if tree.metadata(path).is_ok() => Err(ErrorKind::AlreadyExists.into()),
            _ if !tree.has_room() => Err(ErrorKind::StorageFull.into()),
            Metadata { is_folder: false, .. } => Err(ErrorKind::NotADirectory.into()),
            _ => Ok(()),
        }
    }
}

impl Files for Overlay {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.tree.lock().list(folder)
    }

    fn folder_stamp(&self, folder: &Path) -> Option<u64> {
        let tree = self.tree.lock();
        Some(tree.stamp.wrapping_add(tree.original.folder_stamp(folder).unwrap_or(0)))
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.tree.lock().metadata(path)
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        if access == Access::Create && self.metadata(path).is_err() {
            self.check_free(path)?;
            self.edit(path, Edit::Resize(0))?;
        }
        let contents = self.tree.lock().file(path)?;
        if access != Access::Read && (contents.lock().metadata.read_only || self.is_read_only) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let locks = contents.lock().locks.holder();
        let mut file = OverlaidFile { drive: self.clone(), contents, original: None, locks };
        if access == Access::Create {
            file.set_size(0)?;
        }
        Ok(Box::new(file))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.tree.lock().file(path)?;
        self.edit(path, Edit::Remove)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.metadata(from)?;
        self.check_free(to)?;
        if to.starts_with(from) {
            return Err(ErrorKind::InvalidInput.into());
        }
        self.edit(from, Edit::Rename(&text_of(to)?))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.check_free(path)?;
        self.edit(path, Edit::MakeFolder)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        if !self.list(path)?.is_empty() || path.parent().is_none() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        self.edit(path, Edit::Remove)
    }

    fn attributes(&self, path: &Path) -> u8 {
        self.tree.lock().attributes(path)
    }

    fn set_attributes(&self, path: &Path, bits: u8) -> io::Result<()> {
        self.metadata(path)?;
        self.edit(path, Edit::Hide(bits))
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        let file = self.tree.lock().file(path)?;
        let modified = file.lock().metadata.modified;
        self.edit(path, Edit::Attributes { modified, read_only })
    }
}

struct OverlaidFile {
    drive: Overlay,
    contents: Shared<Contents>,
    /// The original's file, once it has been read.
    original: Option<Box<dyn File>>,
    locks: Holder,
}

impl OverlaidFile {
    fn edit(&self, edit: Edit) -> io::Result<()> {
        let original = self.drive.tree.lock().original.clone();
        let mut contents = self.contents.lock();
        let Some(path) = contents.path.clone() else { return contents.edit(edit, &original) };
        // What may fail is done before the journal has the edit, or the journal could not be replayed.
        if !matches!(edit, Edit::Attributes { .. }) {
            let size = contents.size_after(edit)?;
            contents.copy_out(size, &original)?;
        }
        drop(contents);
        self.drive.edit(&path, edit)
    }

    fn touch(&mut self) -> io::Result<()> {
        let now = (self.drive.clock)();
        if self.modified()? == now { Ok(()) } else { self.set_modified(now) }
    }
}

impl File for OverlaidFile {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let original = self.drive.tree.lock().original.clone();
        match (&self.contents.lock().bytes, &mut self.original) {
            (Bytes::Own(bytes), _) => super::read_some(bytes, offset, buffer),
            (Bytes::Original(_), Some(file)) => file.read_at(offset, buffer),
            (Bytes::Original(source), unopened) => {
                unopened.insert(original.open(source, Access::Read)?).read_at(offset, buffer)
            }
        }
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        for (offset, bytes) in (offset..).step_by(LONGEST_WRITE).zip(bytes.chunks(LONGEST_WRITE)) {
            match self.edit(Edit::Write { offset, bytes }) {
                Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::FileTooLarge) => return Ok(0),
                written => written?,
            }
        }
        self.touch().map(|()| bytes.len())
    }

    fn set_size(&mut self, size: u64) -> io::Result<()> {
        self.edit(Edit::Resize(size))?;
        self.touch()
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.contents.lock().metadata.size)
    }

    fn modified(&self) -> io::Result<FileTime> {
        Ok(self.contents.lock().metadata.modified)
    }

    fn set_modified(&mut self, modified: FileTime) -> io::Result<()> {
        let read_only = self.contents.lock().metadata.read_only;
        self.edit(Edit::Attributes { modified, read_only })
    }

    fn locks(&self) -> &dyn Locking {
        &self.locks
    }
}
