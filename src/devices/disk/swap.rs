//! Several floppies or CDs for one drive, of which one is in it and the rest wait their turn.

use super::{BootError, Disk, DiskId, Disks, Medium};
use crate::clock::Time;

impl Disks {
    /// Adds a further floppy or CD for a drive that has one. See [`Machine::swap_disk`](crate::Machine::swap_disk).
    ///
    /// # Errors
    /// If the drive has no disk of that kind, or it is a hard disk.
    pub fn add_spare(&mut self, id: DiskId, mut disk: Disk) -> Result<(), BootError> {
        if self.get(id).is_none_or(|present| present.medium != disk.medium || disk.medium == Medium::HardDisk) {
            return Err(BootError::NoDrive);
        }
        disk.number = self.count(id);
        self.spares.push((id, disk));
        Ok(())
    }

    /// How many disks a drive has, with the one that is in it.
    pub fn count(&self, id: DiskId) -> usize {
        self.set(id).count()
    }

    fn set(&self, id: DiskId) -> impl Iterator<Item = &Disk> {
        self.get(id).into_iter().chain(self.spares.iter().filter(move |spare| spare.0 == id).map(|spare| &spare.1))
    }

    /// One of a drive's disks, in it or not, counted in the order in which they were given.
    pub(crate) fn numbered(&self, id: DiskId, number: usize) -> Option<&Disk> {
        self.set(id).find(|disk| disk.number == number)
    }

    /// Puts one of a drive's spare disks in it, and says whether there was one of that number.
    pub(crate) fn swap(&mut self, id: DiskId, number: usize, now: Time) -> bool {
        let spare = self.spares.iter_mut().find(|spare| (spare.0, spare.1.number) == (id, number));
        let (Some((_, spare)), Some(disk)) = (spare, &mut self.bays[id.0]) else { return false };
        disk.player.stop(now);
        std::mem::swap(disk, spare);
        // What belongs to the drive stays with it.
        std::mem::swap(&mut disk.player, &mut spare.player);
        disk.is_new = true;
        true
    }

    /// Takes over the spares of the drives that a state replaces: every disk of theirs but those that are in these.
    pub(super) fn take_spares(&mut self, present: &Self) {
        let in_drives = present.bays.iter().enumerate().filter_map(|(bay, disk)| Some((DiskId(bay), disk.as_ref()?)));
        let all = in_drives.chain(present.spares.iter().map(|(id, disk)| (*id, disk)));
        let spares = all.filter(|(id, disk)| self.get(*id).is_some_and(|loaded| loaded.number != disk.number));
        self.spares = spares.map(|(id, disk)| (id, disk.clone())).collect();
    }
}
