//! The entries of a FAT volume's folders. Long names are passed over, and go when their file does.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

use super::index::Index;
use super::volume::{ENTRY, Volume};
use crate::devices::disk::{dword_at, word_at};
use crate::dos::fs::Name;
use crate::dos::fs::attribute::{DIRECTORY, READ_ONLY, VOLUME};
use crate::host::{CodePage, FileTime, Metadata};

const FREE: u8 = 0xE5;
/// Stands for a first letter of E5h.
const ESCAPED_FREE: u8 = 0x05;
pub(super) const LONG_NAME: u8 = 0x0F;
pub(super) const MAX_ENTRIES: usize = 1 << 16;
// Offsets in an entry.
pub(super) const ATTRIBUTES: usize = 11;
const HIGH_CLUSTER: usize = 20;
const TIME: usize = 22;
const DATE: usize = 24;
const CLUSTER: usize = 26;
const SIZE: usize = 28;

#[derive(Clone)]
pub(super) struct Entry {
    /// Where it is on the disk.
    pub(super) offset: u64,
    pub(super) bytes: [u8; ENTRY],
}

impl Entry {
    pub(super) fn new(name: Name, attributes: u8, time: FileTime) -> Self {
        let mut entry = Self { offset: 0, bytes: [0; ENTRY] };
        entry.set_name(name);
        entry.bytes[ATTRIBUTES] = attributes;
        entry.set_time(time);
        entry
    }

    pub(super) fn name(&self) -> Name {
        Name(std::array::from_fn(|at| if (at, self.bytes[0]) == (0, ESCAPED_FREE) { FREE } else { self.bytes[at] }))
    }

    pub(super) fn set_name(&mut self, name: Name) {
        self.bytes[..ATTRIBUTES].copy_from_slice(&name.0);
        if name.0[0] == FREE {
            self.bytes[0] = ESCAPED_FREE;
        }
    }

    fn is_free(&self) -> bool {
        matches!(self.bytes[0], 0 | FREE)
    }

    fn is_long_name(&self) -> bool {
        !self.is_free() && self.bytes[ATTRIBUTES] == LONG_NAME
    }

    pub(super) fn is_label(&self) -> bool {
        !self.is_free() && self.bytes[ATTRIBUTES] & (LONG_NAME | DIRECTORY) == VOLUME
    }

    pub(super) fn is_listed(&self) -> bool {
        !self.is_free() && self.bytes[ATTRIBUTES] & VOLUME == 0 && self.bytes[0] != b'.'
    }

    pub(super) fn metadata(&self) -> Metadata {
        let is_folder = self.bytes[ATTRIBUTES] & DIRECTORY != 0;
        Metadata {
            is_folder,
            read_only: !is_folder && self.bytes[ATTRIBUTES] & READ_ONLY != 0,
            size: if is_folder { 0 } else { dword_at(&self.bytes, SIZE).into() },
            modified: FileTime { date: word_at(&self.bytes, DATE), time: word_at(&self.bytes, TIME) },
        }
    }

    pub(super) fn cluster(&self, volume: &Volume) -> u32 {
        let high = if volume.is_fat32() { word_at(&self.bytes, HIGH_CLUSTER) } else { 0 };
        u32::from(high) << 16 | u32::from(word_at(&self.bytes, CLUSTER))
    }

    fn set(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    pub(super) fn set_cluster(&mut self, cluster: u32) {
        self.set(HIGH_CLUSTER, &cluster.to_le_bytes()[2..]);
        self.set(CLUSTER, &cluster.to_le_bytes()[..2]);
    }

    pub(super) fn set_size(&mut self, size: u32) {
        self.set(SIZE, &size.to_le_bytes());
    }

    pub(super) fn set_time(&mut self, FileTime { date, time }: FileTime) {
        self.set(TIME, &time.to_le_bytes());
        self.set(DATE, &date.to_le_bytes());
    }

    pub(super) fn attributes(&self) -> u8 {
        self.bytes[ATTRIBUTES]
    }

    pub(super) fn set_attributes(&mut self, attributes: u8) {
        self.bytes[ATTRIBUTES] = attributes;
    }
}

/// A folder is known by its first cluster. The root's is zero.
impl Volume {
    pub(super) fn clusters_of(&self, folder: u32) -> Vec<u32> {
        let most = MAX_ENTRIES * ENTRY / self.cluster_size as usize;
        self.chain(if folder == 0 { self.root_cluster } else { folder }).take(most).collect()
    }

    /// The stretches of the disk that hold it.
    fn extents(&self, folder: u32) -> Vec<Range<u64>> {
        if folder == 0 && !self.is_fat32() {
            return vec![self.root.clone()];
        }
        self.clusters_of(folder).into_iter().map(|cluster| self.extent_of(cluster)).collect()
    }

    fn extent_of(&self, cluster: u32) -> Range<u64> {
        self.offset_of(cluster)..self.offset_of(cluster) + self.cluster_size
    }

    /// Its entries, free ones included, up to the first that has never been used.
    pub(super) fn entries(&self, folder: u32) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for extent in self.extents(folder) {
            let mut bytes = vec![0; (extent.end - extent.start) as usize];
            self.read(extent.start, &mut bytes)?;
            for (offset, &bytes) in extent.step_by(ENTRY).zip(bytes.as_chunks::<ENTRY>().0) {
                entries.push(Entry { offset, bytes });
                if bytes[0] == 0 {
                    return Ok(entries);
                }
            }
        }
        Ok(entries)
    }

    fn index(&mut self, folder: u32) -> io::Result<&mut Index> {
        if self.indexes.get(folder).is_none() {
            let mut index = Index::default();
            index.add_free_slots(self.extents(folder).into_iter().flat_map(|extent| extent.step_by(ENTRY)));
            for (slot, entry) in self.entries(folder)?.iter().enumerate().filter(|(_, entry)| !entry.is_free()) {
                index.occupy(slot, entry.is_listed().then(|| entry.name()));
            }
            self.indexes.add(folder, index);
        }
        self.indexes.get(folder).ok_or(ErrorKind::NotFound.into())
    }

    fn entry_in(&mut self, folder: u32, slot: usize) -> io::Result<Entry> {
        let mut entry = Entry { offset: self.index(folder)?.offsets()[slot], bytes: [0; ENTRY] };
        self.read(entry.offset, &mut entry.bytes).map(|()| entry)
    }

    fn entry_named(&mut self, folder: u32, name: Option<Name>) -> io::Result<Entry> {
        let index = self.index(folder)?;
        let slot = name.and_then(|name| index.slot_of(name)).ok_or(ErrorKind::NotFound)?;
        let entry = self.entry_in(folder, slot)?;
        // On a damaged volume a file can share the folder's clusters, and may have been written over it.
        if entry.is_listed() && Some(entry.name()) == name { Ok(entry) } else { Err(ErrorKind::NotFound.into()) }
    }

    /// A folder that leads back to one above it is damaged, and cannot be entered.
    pub(super) fn folder(&mut self, path: &Path, code_page: CodePage) -> io::Result<u32> {
        let mut above = vec![0, self.root_cluster];
        let mut folder = 0;
        for name in path {
            let entry = self.entry_named(folder, Name::from_host(name, code_page))?;
            folder = entry.cluster(self);
            if !entry.metadata().is_folder || above.contains(&folder) {
                return Err(ErrorKind::NotADirectory.into());
            }
            above.push(folder);
        }
        Ok(folder)
    }

    /// The folder that would hold a path, and its name there.
    pub(super) fn locate(&mut self, path: &Path, code_page: CodePage) -> io::Result<(u32, Option<Name>)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::PermissionDenied)?;
        Ok((self.folder(parent, code_page)?, Name::from_host(name, code_page)))
    }

    pub(super) fn find(&mut self, path: &Path, code_page: CodePage) -> io::Result<Entry> {
        let (folder, name) = self.locate(path, code_page)?;
        self.entry_named(folder, name)
    }

    /// Writes an entry back, with the name that it had.
    pub(super) fn store(&mut self, entry: &Entry) -> io::Result<()> {
        self.write(entry.offset, &entry.bytes)
    }

    /// A new cluster for a folder.
    pub(super) fn blank_cluster(&mut self, last: Option<u32>) -> io::Result<u32> {
        let cluster = self.allocate(last)?;
        self.indexes.forget(cluster);
        self.write(self.offset_of(cluster), &vec![0; self.cluster_size as usize]).map(|()| cluster)
    }

    /// Gives a full folder another cluster, if it can have one.
    fn grow(&mut self, folder: u32) -> io::Result<()> {
        let may_grow = self.index(folder)?.offsets().len() < MAX_ENTRIES;
        let last = self.clusters_of(folder).pop().filter(|_| may_grow).ok_or(ErrorKind::StorageFull)?;
        let cluster = self.blank_cluster(Some(last))?;
        let slots = self.extent_of(cluster).step_by(ENTRY);
        if let Some(index) = self.indexes.get(folder) {
            index.add_free_slots(slots);
        }
        Ok(())
    }

    /// Gives an entry a place in a folder.
    pub(super) fn insert(&mut self, folder: u32, entry: &mut Entry) -> io::Result<()> {
        if self.index(folder)?.first_free().is_none() {
            self.grow(folder)?;
        }
        let index = self.index(folder)?;
        let slot = index.first_free().ok_or(ErrorKind::StorageFull)?;
        entry.offset = index.offsets()[slot];
        self.store(entry)?;
        self.index(folder)?.occupy(slot, Some(entry.name()));
        self.name_changes += 1;
        Ok(())
    }

    /// Frees the entry that has this name, and the long name before it.
    pub(super) fn erase(&mut self, folder: u32, name: Name) -> io::Result<()> {
        let last = self.index(folder)?.slot_of(name).ok_or(ErrorKind::NotFound)?;
        let mut first = last;
        while first > 0 && self.entry_in(folder, first - 1)?.is_long_name() {
            first -= 1;
        }
        self.name_changes += 1;
        for slot in first..=last {
            let offset = self.index(folder)?.offsets()[slot];
            self.write(offset, &[FREE])?;
            self.index(folder)?.vacate(slot, name);
        }
        Ok(())
    }
}
