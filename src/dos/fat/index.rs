//! Where a FAT folder has each of its names, and where it has room, so that neither takes a reading of the whole folder.

use std::collections::{BTreeSet, HashMap};

use crate::dos::fs::Name;

/// With more slots than this in all, the indexes are dropped, and made again as they are needed.
const MAX_SLOTS: usize = 1 << 20;

/// A slot is a place for one entry. They are numbered from the folder's start.
#[derive(Default)]
pub(super) struct Index {
    /// Where each slot is on the disk.
    offsets: Vec<u64>,
    /// A damaged folder can have a name twice.
    names: BTreeSet<(Name, usize)>,
    free: BTreeSet<usize>,
}

impl Index {
    pub(super) fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    pub(super) fn add_free_slots(&mut self, offsets: impl Iterator<Item = u64>) {
        let first = self.offsets.len();
        self.offsets.extend(offsets);
        self.free.extend(first..self.offsets.len());
    }

    pub(super) fn slot_of(&self, name: Name) -> Option<usize> {
        self.names.range((name, 0)..=(name, usize::MAX)).next().map(|&(_, slot)| slot)
    }

    pub(super) fn first_free(&self) -> Option<usize> {
        self.free.first().copied()
    }

    /// An entry that is not listed, such as a label, has no name here.
    pub(super) fn occupy(&mut self, slot: usize, name: Option<Name>) {
        self.free.remove(&slot);
        self.names.extend(name.map(|name| (name, slot)));
    }

    pub(super) fn vacate(&mut self, slot: usize, name: Name) {
        self.names.remove(&(name, slot));
        self.free.insert(slot);
    }
}

/// The indexes of the folders that have been used, by their first clusters.
#[derive(Default)]
pub(super) struct Indexes {
    folders: HashMap<u32, Index>,
    slots: usize,
}

impl Indexes {
    pub(super) fn get(&mut self, folder: u32) -> Option<&mut Index> {
        self.folders.get_mut(&folder)
    }

    pub(super) fn add(&mut self, folder: u32, index: Index) {
        if self.slots > MAX_SLOTS {
            *self = Self::default();
        }
        self.slots += index.offsets.len();
        self.folders.insert(folder, index);
    }

    pub(super) fn forget(&mut self, folder: u32) {
        self.folders.remove(&folder);
    }
}
