//! The entries of a FAT volume's folders. Long names are passed over, and go when their file does.

use std::io::{self, ErrorKind};
use std::path::Path;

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

    /// Its entries, free ones included, up to the first that has never been used.
    pub(super) fn entries(&self, folder: u32) -> io::Result<Vec<Entry>> {
        let clusters = self.clusters_of(folder).into_iter().map(|cluster| self.offset_of(cluster));
        let mut extents: Vec<_> = clusters.map(|start| start..start + self.cluster_size).collect();
        if folder == 0 && !self.is_fat32() {
            extents.push(self.root.clone());
        }
        let mut entries = Vec::new();
        for extent in extents {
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

    pub(super) fn folder(&self, path: &Path, code_page: CodePage) -> io::Result<u32> {
        if path.parent().is_none() {
            return Ok(0);
        }
        match self.find(path, code_page)? {
            entry if entry.metadata().is_folder => Ok(entry.cluster(self)),
            _ => Err(ErrorKind::NotADirectory.into()),
        }
    }

    /// The folder that would hold a path, and its name there.
    pub(super) fn locate(&self, path: &Path, code_page: CodePage) -> io::Result<(u32, Option<Name>)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::PermissionDenied)?;
        Ok((self.folder(parent, code_page)?, Name::from_host(name, code_page)))
    }

    pub(super) fn find(&self, path: &Path, code_page: CodePage) -> io::Result<Entry> {
        let (folder, name) = self.locate(path, code_page)?;
        let mut entries = self.entries(folder)?.into_iter();
        entries.find(|entry| entry.is_listed() && Some(entry.name()) == name).ok_or(ErrorKind::NotFound.into())
    }

    pub(super) fn store(&mut self, entry: &Entry) -> io::Result<()> {
        self.write(entry.offset, &entry.bytes)
    }

    /// A new cluster for a folder.
    pub(super) fn blank_cluster(&mut self, last: Option<u32>) -> io::Result<u32> {
        let cluster = self.allocate(last)?;
        self.write(self.offset_of(cluster), &vec![0; self.cluster_size as usize]).map(|()| cluster)
    }

    /// Gives an entry a place in a folder, which grows if it must and can.
    pub(super) fn insert(&mut self, folder: u32, entry: &mut Entry) -> io::Result<()> {
        let entries = self.entries(folder)?;
        entry.offset = match (entries.iter().find(|entry| entry.is_free()), self.clusters_of(folder).last()) {
            (Some(free), _) => free.offset,
            (None, Some(&last)) if entries.len() < MAX_ENTRIES => {
                let cluster = self.blank_cluster(Some(last))?;
                self.offset_of(cluster)
            }
            _ => return Err(ErrorKind::StorageFull.into()),
        };
        self.store(entry)
    }

    /// Frees an entry, and the long name before it.
    pub(super) fn erase(&mut self, folder: u32, offset: u64) -> io::Result<()> {
        let mut before = self.entries(folder)?;
        before.truncate(before.iter().position(|entry| entry.offset == offset).unwrap_or(0));
        let long_name = before.iter().rev().take_while(|entry| entry.bytes[ATTRIBUTES] == LONG_NAME);
        long_name.map(|entry| entry.offset).chain([offset]).try_for_each(|offset| self.write(offset, &[FREE]))
    }
}
