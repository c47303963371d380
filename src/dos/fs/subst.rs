//! SUBST: a further letter for a folder that is on a drive already.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::drive::Drive;
use super::{FileSystem, Place};
use crate::dos::error::{DosError, DosResult};

impl FileSystem {
    pub(in crate::dos) fn substitute(&mut self, letter: u8, folder: &Place) -> DosResult {
        if !folder.is_folder() {
            return Err(DosError::PathNotFound);
        }
        if self.drives.contains_key(&letter) || self.substitutes.contains_key(&folder.path.drive) {
            return Err(DosError::InvalidDrive);
        }
        let files = self.drive(folder.path.drive)?.files.at(&folder.host);
        self.drives.insert(letter, Drive::new(files, self.code_page));
        self.substitutes.insert(letter, folder.clone());
        self.note_directory_change();
        Ok(())
    }

    pub(in crate::dos) fn end_substitute(&mut self, letter: u8) -> DosResult {
        if letter == self.current_drive || self.substitutes.remove(&letter).is_none() {
            return Err(DosError::InvalidDrive);
        }
        self.drives.remove(&letter);
        self.note_directory_change();
        Ok(())
    }

    pub(in crate::dos) fn substitutes(&self) -> &BTreeMap<u8, Place> {
        &self.substitutes
    }

    /// The drive that holds the files of this one.
    pub(in crate::dos) fn real_drive(&self, drive: u8) -> u8 {
        self.substitutes.get(&drive).map_or(drive, |folder| folder.path.drive)
    }

    /// A place's real drive, and its path there.
    pub(in crate::dos) fn real_place(&self, place: &Place) -> (u8, PathBuf) {
        let root = self.substitutes.get(&place.path.drive).into_iter().flat_map(|folder| &folder.host);
        (self.real_drive(place.path.drive), root.chain(&place.host).collect())
    }

    /// Whether a drive is there, and is not one of SUBST's.
    pub(in crate::dos) fn has_real_drive(&self, drive: u8) -> bool {
        self.drives.contains_key(&drive) && !self.substitutes.contains_key(&drive)
    }

    /// Adds the `saved` drives that a state had from SUBST.
    pub(super) fn restore_substitutes(&mut self, mut saved: BTreeMap<u8, Drive>) {
        for (letter, folder) in std::mem::take(&mut self.substitutes) {
            if self.substitute(letter, &folder).is_ok()
                && let Some((drive, mut saved)) = self.drives.get_mut(&letter).zip(saved.remove(&letter))
            {
                saved.files = drive.files.clone();
                *drive = saved;
            }
        }
    }
}
