//! What becomes of an image's generations when one of them is written into the image.
//!
//! Each of the others is first given the old sectors that are about to be replaced. It then stands for the same disk
//! over the old image and over the new, so a kill at any point loses nothing.

use std::fs;
use std::io;

use super::journal_file::JournalFile;
use super::store::{Generation, Store};
use super::{ChangeTracker, Kept, Original};
use crate::devices::disk::{Disk, SECTOR};
use crate::frontend::message;
use crate::host::Fingerprint;
use crate::host::changes::{Change, Layer, Storage};

impl Kept {
    /// Makes every generation but `spent` fit the image that `disk` is about to become.
    pub(super) fn rebase(&self, disk: &Disk, new: Fingerprint, spent: Option<Generation>) -> io::Result<()> {
        if spent != Some(Generation::Current) {
            self.set_aside("the image is taking newer work")?;
        }
        for generation in self.entry.generations().into_iter().filter(|&other| Some(other) != spent) {
            let mut other = disk.original();
            if let Ok(summary) = self.entry.read(generation, &mut |change| other.written.apply(change))
                && summary.originals.contains(&self.original.fingerprint()?)
                && !summary.is_damaged
            {
                add_old_sectors(
                    &mut JournalFile::resume(self.clone(), generation, summary.length)?,
                    disk,
                    &other,
                    new,
                )?;
            }
        }
        if disk.may_hide_newer {
            let generation = self.entry.unused_generation();
            add_old_sectors(&mut JournalFile::new(self.clone(), generation), disk, &disk.original(), new)?;
            let command = self.command(&format!("--export-changes NEW --generation {generation}"));
            message::say(format_args!("{} may be newer than the state; to get it as it was: {command}", self.name()));
        }
        Ok(())
    }
}

/// Adds to the journal of `other` the sectors that `disk` has changed, as they are on `other`.
fn add_old_sectors(journal: &mut JournalFile, disk: &Disk, other: &Disk, new: Fingerprint) -> io::Result<()> {
    disk.written.describe(&mut |change| {
        let Change::Sectors { offset, bytes } = change else { return Ok(()) };
        let first = offset / SECTOR as u64;
        let count = bytes.len() / SECTOR;
        if other.written.within(first..first + count as u64).count() == count {
            return Ok(());
        }
        let mut old = vec![0; bytes.len()];
        other.fetch(offset, &mut old)?;
        journal.append(&Change::Sectors { offset, bytes: &old }.encode())
    })?;
    journal.append(&Change::Original(new).encode())
}

impl ChangeTracker {
    /// Runs `replace`, which makes the image what `disk` is. Its fingerprint is then `new`.
    pub(in crate::frontend) fn commit(
        &self,
        original: &Original,
        disk: &Disk,
        new: Fingerprint,
        replace: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let Ok(kept) = self.kept(original) else { return replace() };
        let spent = if self.is_scripted { Generation::Scripted } else { Generation::Current };
        if let (true, Ok(usual)) = (kept.store.is_chosen, Store::new(None)) {
            let usual = Kept::new(usual, original);
            if usual.entry.folder.canonicalize().ok() != kept.entry.folder.canonicalize().ok() {
                usual.rebase(disk, new, None)?;
            }
        }
        kept.rebase(disk, new, Some(spent))?;
        replace()?;
        original.note_stored(false);
        let _ = fs::remove_file(kept.entry.path(spent));
        let _ = kept.entry.create();
        Ok(())
    }
}
