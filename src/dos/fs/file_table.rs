//! The system file table: each open file, and how many handles lead to it. Every process's handles index it.

use jitdos_jit::state::{Damage, Item, State, Writer};

use super::open_file::STANDARD_PORTS;
use super::{Device, OpenFile, Owner, Target};
use crate::dos::error::{DosError, DosResult};

/// As many as a byte in a handle table can name.
pub(in crate::dos) const MAX_OPEN_FILES: usize = 255;

#[derive(Default)]
pub(in crate::dos) struct FileTable {
    entries: Vec<Option<(OpenFile, u32)>>,
    /// A bit for each entry that has been opened, shared or closed since they were last taken.
    changed: [u64; 4],
}

impl State for FileTable {
    fn save(&self, out: &mut Writer) {
        self.entries.save(out);
    }

    fn load(item: Item) -> Result<Self, Damage> {
        let mut table = Self { entries: Vec::load(item)?, changed: [0; 4] };
        Damage::unless(table.entries.len() <= MAX_OPEN_FILES)?;
        // States of version 1 do not tell AUX from PRN, except by their places in the table.
        for (index, port) in (3..).zip(STANDARD_PORTS) {
            if let Ok(OpenFile { target: Target::Device(device @ Device::Port), .. }) = table.get(index) {
                *device = port;
            }
        }
        Ok(table)
    }
}

impl FileTable {
    pub(super) fn files(&self) -> impl Iterator<Item = &OpenFile> {
        self.entries.iter().flatten().map(|(file, _)| file)
    }

    pub(super) fn files_mut(&mut self) -> impl Iterator<Item = &mut OpenFile> {
        self.entries.iter_mut().flatten().map(|(file, _)| file)
    }

    /// The index that the next file will get.
    pub(super) fn vacancy(&self) -> DosResult<usize> {
        let index = self.entries.iter().position(Option::is_none).unwrap_or(self.entries.len());
        (index < MAX_OPEN_FILES).then_some(index).ok_or(DosError::TooManyOpenFiles)
    }

    /// Adds a file with one user.
    pub(in crate::dos) fn insert(&mut self, file: OpenFile, owner: Owner) -> DosResult<u8> {
        let index = self.vacancy()?;
        self.entries.resize_with(self.entries.len().max(index + 1), || None);
        self.entries[index] = Some((OpenFile { owner, ..file }, 1));
        self.note_change(index as u8);
        Ok(index as u8)
    }

    fn entry(&mut self, index: u8) -> Option<&mut (OpenFile, u32)> {
        self.entries.get_mut(usize::from(index))?.as_mut()
    }

    pub(in crate::dos) fn get(&mut self, index: u8) -> DosResult<&mut OpenFile> {
        self.entry(index).map(|(file, _)| file).ok_or(DosError::InvalidHandle)
    }

    pub(in crate::dos) fn with_users(&self, index: u8) -> Option<(&OpenFile, u32)> {
        self.entries.get(usize::from(index))?.as_ref().map(|(file, users)| (file, *users))
    }

    fn users(&self, index: u8) -> u32 {
        self.with_users(index).map_or(0, |(_, users)| users)
    }

    /// A file that is left with no user is closed.
    pub(in crate::dos) fn set_users(&mut self, index: u8, count: u32) {
        match self.entry(index) {
            Some(_) if count == 0 => self.entries[usize::from(index)] = None,
            Some((_, users)) => *users = count,
            None => return,
        }
        self.note_change(index);
    }

    /// Counts one more user.
    pub(in crate::dos) fn share(&mut self, index: u8) {
        self.set_users(index, self.users(index).saturating_add(1));
    }

    /// Counts a child as a user, unless the file was opened as private.
    pub(in crate::dos) fn inherit(&mut self, index: u8) -> bool {
        let inherits = self.get(index).is_ok_and(|file| !file.mode.is_private());
        if inherits {
            self.share(index);
        }
        inherits
    }

    /// Counts one user fewer.
    pub(in crate::dos) fn release(&mut self, index: u8) {
        self.set_users(index, self.users(index).saturating_sub(1));
    }

    /// Closes the files on drives that some owners have opened, whoever uses them.
    pub(in crate::dos) fn close_all(&mut self, is_meant: impl Fn(Owner) -> bool) {
        for index in 0..self.entries.len() as u8 {
            if self.get(index).is_ok_and(|file| matches!(file.target, Target::Disk(_)) && is_meant(file.owner)) {
                self.set_users(index, 0);
            }
        }
    }

    fn note_change(&mut self, index: u8) {
        self.changed[usize::from(index / 64)] |= 1 << (index % 64);
    }

    /// The index of one entry that has changed since it was last given.
    pub(in crate::dos) fn take_change(&mut self) -> Option<u8> {
        let (word, bits) = self.changed.iter_mut().enumerate().find(|(_, bits)| **bits != 0)?;
        let bit = bits.trailing_zeros();
        *bits &= *bits - 1;
        Some(word as u8 * 64 + bit as u8)
    }
}
