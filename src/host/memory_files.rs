//! A drive that lives in memory, for embedders, tests and runs that must leave no trace.
//!
//! It holds at most [`CAPACITY`] bytes in [`MAX_ENTRIES`] files and folders, and is then full like any disk.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::MutexGuard;

use jitdos_jit::state::{Damage, Item, State, Writer};

use super::locks::{Holder, Locks};
use super::{Access, File, FileTime, Files, Locking, Metadata, Shared};

const CAPACITY: usize = 64 << 20;
const MAX_ENTRIES: usize = 4096;

/// A folder is an entry with no contents.
type Entries = BTreeMap<PathBuf, Option<Shared<Contents>>>;

/// A drive in memory. Clones share their contents.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles {
    entries: Shared<Entries>,
    used: Shared<usize>,
    /// Bytes that it holds beyond the usual capacity.
    more_room: usize,
    /// How often the names have changed.
    changes: Shared<u64>,
}

#[derive(Debug)]
struct Contents {
    bytes: Vec<u8>,
    read_only: bool,
    modified: FileTime,
    used: Shared<usize>,
    capacity: usize,
    locks: Locks,
}

impl Drop for Contents {
    fn drop(&mut self) {
        *self.used.lock() -= self.bytes.len();
    }
}

impl MemoryFiles {
    /// An empty drive that holds this many bytes more than the usual 64 MiB.
    pub fn with_more_room(more_room: usize) -> Self {
        Self { more_room, ..Self::default() }
    }

    /// Stores a file, and the folders that lead to it.
    pub fn insert(&self, path: impl AsRef<Path>, bytes: &[u8]) {
        let mut entries = self.entries_to_change();
        for folder in path.as_ref().ancestors().skip(1).filter(|folder| folder.parent().is_some()) {
            entries.insert(folder.to_owned(), None);
        }
        *self.used.lock() += bytes.len();
        let (used, capacity) = (self.used.clone(), CAPACITY.saturating_add(self.more_room));
        let contents = Contents {
            bytes: bytes.to_vec(),
            read_only: false,
            modified: FileTime::EPOCH,
            used,
            capacity,
            locks: Locks::default(),
        };
        entries.insert(path.as_ref().to_owned(), Some(Shared::new(contents)));
    }

    /// The contents of a file. Those that the guest creates have names in lower case.
    pub fn get(&self, path: impl AsRef<Path>) -> Option<Vec<u8>> {
        self.file(path.as_ref()).ok().map(|file| file.lock().bytes.clone())
    }

    fn entries_to_change(&self) -> MutexGuard<'_, Entries> {
        *self.changes.lock() += 1;
        self.entries.lock()
    }

    fn entry(&self, path: &Path) -> io::Result<Option<Shared<Contents>>> {
        if path.parent().is_none() {
            return Ok(None);
        }
        self.entries.lock().get(path).cloned().ok_or(ErrorKind::NotFound.into())
    }

    fn file(&self, path: &Path) -> io::Result<Shared<Contents>> {
        self.entry(path)?.ok_or(ErrorKind::IsADirectory.into())
    }

    fn check_folder(&self, path: &Path) -> io::Result<()> {
        self.entry(path)?.map_or(Ok(()), |_| Err(ErrorKind::NotADirectory.into()))
    }

    fn check_free(&self, path: &Path) -> io::Result<()> {
        if self.entry(path).is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        if self.entries.lock().len() >= MAX_ENTRIES {
            return Err(ErrorKind::StorageFull.into());
        }
        self.check_folder(path.parent().unwrap_or(path))
    }
}

impl Files for MemoryFiles {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.check_folder(folder)?;
        let entries = self.entries.lock();
        let children = entries.keys().filter(|path| path.parent() == Some(folder));
        Ok(children.filter_map(|path| path.file_name()).map(OsString::from).collect())
    }

    fn folder_stamp(&self, _: &Path) -> Option<u64> {
        Some(*self.changes.lock())
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let Some(file) = self.entry(path)? else {
            return Ok(Metadata { is_folder: true, read_only: false, size: 0, modified: FileTime::EPOCH });
        };
        let Contents { ref bytes, read_only, modified, .. } = *file.lock();
        Ok(Metadata { is_folder: false, read_only, size: bytes.len() as u64, modified })
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        if access == Access::Create && self.entry(path).is_err() {
            self.check_free(path)?;
            self.insert(path, &[]);
        }
        let contents = self.file(path)?;
        let locks = contents.lock().locks.holder();
        let mut file = Opening { contents, locks };
        if access != Access::Read && file.contents.lock().read_only {
            return Err(ErrorKind::PermissionDenied.into());
        }
        if access == Access::Create {
            file.set_size(0)?;
        }
        Ok(Box::new(file))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.file(path)?;
        self.entries_to_change().remove(path);
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.entry(from)?;
        self.check_free(to)?;
        if to.starts_with(from) {
            return Err(ErrorKind::InvalidInput.into());
        }
        let moved =
            |path: PathBuf| path.strip_prefix(from).map_or(path.clone(), |rest| to.iter().chain(rest).collect());
        let entries = &mut *self.entries_to_change();
        *entries = std::mem::take(entries).into_iter().map(|(path, entry)| (moved(path), entry)).collect();
        Ok(())
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.check_free(path)?;
        self.entries_to_change().insert(path.to_owned(), None);
        Ok(())
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        if !self.list(path)?.is_empty() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        self.entries_to_change().remove(path);
        Ok(())
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        self.file(path).map(|file| file.lock().read_only = read_only)
    }
}

struct Opening {
    contents: Shared<Contents>,
    locks: Holder,
}

impl File for Opening {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = &self.contents.lock().bytes;
        io::Read::read(&mut &bytes[offset.min(bytes.len() as u64) as usize..], buffer)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        let end = offset.saturating_add(bytes.len() as u64);
        if end > self.size()? && self.set_size(end).is_err() {
            return Ok(0);
        }
        self.contents.lock().bytes[offset as usize..end as usize].copy_from_slice(bytes);
        Ok(bytes.len())
    }

    fn set_size(&mut self, size: u64) -> io::Result<()> {
        let contents = &mut *self.contents.lock();
        let others = *contents.used.lock() - contents.bytes.len();
        if size > contents.capacity.saturating_sub(others) as u64 {
            return Err(ErrorKind::StorageFull.into());
        }
        contents.bytes.resize(size as usize, 0);
        contents.bytes.shrink_to(2 * size as usize);
        *contents.used.lock() = others + size as usize;
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.contents.lock().bytes.len() as u64)
    }

    fn modified(&self) -> io::Result<FileTime> {
        Ok(self.contents.lock().modified)
    }

    fn set_modified(&mut self, time: FileTime) -> io::Result<()> {
        self.contents.lock().modified = time;
        Ok(())
    }

    fn locks(&self) -> &dyn Locking {
        &self.locks
    }
}

/// A list of paths, each with its file unless it is a folder.
impl State for MemoryFiles {
    fn save(&self, out: &mut Writer) {
        let copy = |file: &Shared<Contents>| {
            let Contents { ref bytes, read_only, modified, .. } = *file.lock();
            (bytes.clone(), (read_only, modified))
        };
        let entries = self.entries.lock();
        entries.iter().map(|(path, file)| (path.clone(), file.as_ref().map(copy))).collect::<Vec<_>>().save(out);
    }

    fn load(item: Item) -> Result<Self, Damage> {
        let files = Self::default();
        for (path, file) in Vec::<(PathBuf, Option<(Vec<u8>, (bool, FileTime))>)>::load(item)? {
            let fill = |(bytes, (read_only, modified)): (Vec<u8>, _)| {
                let mut file = files.open(&path, Access::Create)?;
                file.set_size(bytes.len() as u64)?;
                file.write_at(0, &bytes)?;
                file.set_modified(modified).and_then(|()| files.set_read_only(&path, read_only))
            };
            file.map_or_else(|| files.create_folder(&path), fill).map_err(|_| Damage::impossible())?;
        }
        Ok(files)
    }
}
