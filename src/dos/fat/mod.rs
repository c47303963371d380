//! The FAT file system in a disk image, as a drive of the built-in DOS. It has 8.3 names only.

mod file;
mod folder;
#[cfg(feature = "frontend")]
mod folder_disk;
mod index;
#[cfg(feature = "frontend")]
mod long_name;
#[cfg(feature = "frontend")]
mod survey;
mod volume;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

use self::file::{FatFile, Node};
use self::folder::Entry;
#[cfg(feature = "frontend")]
pub(crate) use self::folder_disk::{FolderDisk, Format as DiskFormat};
use self::volume::{ENTRY, Volume};
use super::fs::Name;
use super::fs::attribute::{ARCHIVE, DIRECTORY, HIDDEN, READ_ONLY, SYSTEM};
use crate::devices::disk::Disk;
use crate::host::locks::Locks;
use crate::host::{Access, CodePage, File, FileTime, Files, Metadata, Shared};

/// Clones share their disk.
#[derive(Clone)]
pub(crate) struct Fat {
    volume: Shared<Volume>,
    /// The files that have been opened, by the places of their entries.
    nodes: Shared<BTreeMap<u64, Shared<Node>>>,
    code_page: CodePage,
    /// Gives the time for a file that is written.
    clock: fn() -> FileTime,
    is_read_only: bool,
}

impl Fat {
    /// An error says why the disk has no usable volume.
    pub(crate) fn open(
        disk: Disk,
        code_page: CodePage,
        clock: fn() -> FileTime,
        is_read_only: bool,
    ) -> Result<Self, &'static str> {
        let volume = Shared::new(Volume::open(disk)?);
        Ok(Self { volume, nodes: Shared::default(), code_page, clock, is_read_only })
    }

    /// Lends out the disk, as it is now.
    pub(crate) fn with_disk<T>(&self, act: impl FnOnce(&Disk) -> T) -> T {
        act(&self.volume.lock().disk)
    }

    fn check_writable(&self) -> io::Result<()> {
        if self.is_read_only { Err(ErrorKind::PermissionDenied.into()) } else { Ok(()) }
    }

    /// The folder for a new entry, and its name.
    fn vacancy(&self, volume: &mut Volume, path: &Path) -> io::Result<(u32, Name)> {
        self.check_writable()?;
        if volume.find(path, self.code_page).is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let (folder, name) = volume.locate(path, self.code_page)?;
        Ok((folder, name.ok_or(ErrorKind::InvalidFilename)?))
    }

    fn remove(&self, path: &Path, is_folder: bool) -> io::Result<()> {
        self.check_writable()?;
        let mut volume = self.volume.lock();
        let (entry, folder) = (volume.find(path, self.code_page)?, volume.locate(path, self.code_page)?.0);
        let cluster = entry.cluster(&volume);
        if entry.metadata().is_folder != is_folder || is_folder && volume.entries(cluster)?.iter().any(Entry::is_listed)
        {
            return Err(ErrorKind::PermissionDenied.into());
        }
        volume.erase(folder, entry.name())?;
        if let Some(node) = self.nodes.lock().remove(&entry.offset) {
            node.lock().is_deleted = true;
        }
        let chain: Vec<u32> = volume.chain(cluster).collect();
        volume.cut(&chain, 0)
    }

    fn change_attributes(&self, path: &Path, mask: u8, bits: u8) -> io::Result<()> {
        self.check_writable()?;
        let mut volume = self.volume.lock();
        let mut entry = volume.find(path, self.code_page)?;
        entry.set_attributes(entry.attributes() & !mask | bits & mask);
        volume.store(&entry)?;
        self.update_node(entry.offset, entry);
        Ok(())
    }

    /// Tells those who have a file open that its entry, which was at `offset`, has changed.
    fn update_node(&self, offset: u64, entry: Entry) {
        let mut nodes = self.nodes.lock();
        if let Some(node) = nodes.remove(&offset) {
            nodes.insert(entry.offset, node.clone());
            node.lock().entry = entry;
        }
    }
}

impl Files for Fat {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        let mut volume = self.volume.lock();
        let folder = volume.folder(folder, self.code_page)?;
        let entries = volume.entries(folder)?;
        let names = entries
            .iter()
            .filter(|entry| entry.is_listed())
            .map(|entry| (entry.name(), OsString::from(self.code_page.decode_all(&entry.name().text()))));
        Ok(names
            .filter(|(name, host)| Name::from_host(host, self.code_page) == Some(*name))
            .map(|(_, host)| host)
            .collect())
    }

    fn folder_stamp(&self, _: &Path) -> Option<u64> {
        Some(self.volume.lock().name_changes)
    }

    fn is_fat(&self) -> bool {
        true
    }

    fn label(&self) -> Option<String> {
        let label = self.volume.lock().entries(0).ok()?.into_iter().find(Entry::is_label)?;
        Some(self.code_page.decode_all(label.name().0.trim_ascii_end()))
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        if path.parent().is_none() {
            return Ok(Entry::new(Name::DOT, DIRECTORY, FileTime::EPOCH).metadata());
        }
        self.volume.lock().find(path, self.code_page).map(|entry| entry.metadata())
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        let mut volume = self.volume.lock();
        let entry = match volume.find(path, self.code_page) {
            Err(_) if access == Access::Create => {
                let (folder, name) = self.vacancy(&mut volume, path)?;
                let mut entry = Entry::new(name, ARCHIVE, (self.clock)());
                volume.insert(folder, &mut entry).map(|()| entry)?
            }
            found => found?,
        };
        let Metadata { is_folder, read_only, .. } = entry.metadata();
        if is_folder || access != Access::Read && (read_only || self.is_read_only) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let offset = entry.offset;
        let new = || {
            let chain = volume.chain(entry.cluster(&volume)).collect();
            Shared::new(Node { entry, chain, is_deleted: false, locks: Locks::default() })
        };
        let node = self.nodes.lock().entry(offset).or_insert_with(new).clone();
        drop(volume);
        let locks = node.lock().locks.holder();
        let mut file = FatFile { drive: self.clone(), node, locks };
        if access == Access::Create {
            file.set_size(0)?;
        }
        Ok(Box::new(file))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.remove(path, false)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut volume = self.volume.lock();
        let (mut entry, old_folder) = (volume.find(from, self.code_page)?, volume.locate(from, self.code_page)?.0);
        let (folder, name) = self.vacancy(&mut volume, to)?;
        let old = entry.clone();
        // As in DOS, a folder can be renamed but not moved.
        if entry.metadata().is_folder && folder != old_folder {
            return Err(ErrorKind::PermissionDenied.into());
        }
        entry.set_name(name);
        volume.insert(folder, &mut entry)?;
        volume.erase(old_folder, old.name())?;
        self.update_node(old.offset, entry);
        Ok(())
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        let mut volume = self.volume.lock();
        let (parent, name) = self.vacancy(&mut volume, path)?;
        let cluster = volume.blank_cluster(None)?;
        let new = |name, cluster| {
            let mut entry = Entry::new(name, DIRECTORY, (self.clock)());
            entry.set_cluster(cluster);
            entry
        };
        for (index, mut entry) in [new(Name::DOT, cluster), new(Name::DOT_DOT, parent)].into_iter().enumerate() {
            entry.offset = volume.offset_of(cluster) + (index * ENTRY) as u64;
            volume.store(&entry)?;
        }
        volume.insert(parent, &mut new(name, cluster)).inspect_err(|_| _ = volume.cut(&[cluster], 0))
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.remove(path, true)
    }

    fn attributes(&self, path: &Path) -> u8 {
        self.volume.lock().find(path, self.code_page).map_or(0, |entry| entry.attributes() & (HIDDEN | SYSTEM))
    }

    fn set_attributes(&self, path: &Path, bits: u8) -> io::Result<()> {
        self.change_attributes(path, HIDDEN | SYSTEM, bits)
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        self.change_attributes(path, READ_ONLY, if read_only { READ_ONLY } else { 0 })
    }
}
