//! Floppies and CDs that come and go: a drive has one in it, unless that has been ejected, and the rest wait their turn.

use super::{BootError, Disk, DiskId, Disks, Medium};
use crate::clock::Time;

/// Whether a disk is in its drive, and whether the guest can change that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Door {
    Closed,
    /// The guest has asked that the disk stay in.
    Locked,
    /// The guest has opened the tray, and can close it again.
    Open,
    /// The user has taken the disk out.
    Empty,
}

jitdos_jit::choice! { Door { Closed, Locked, Open, Empty } }

impl Disk {
    /// Whether it is in its drive. See [`Machine::eject_disk`](crate::Machine::eject_disk).
    pub fn is_loaded(&self) -> bool {
        matches!(self.door, Door::Closed | Door::Locked)
    }

    /// The guest locks or unlocks the door.
    pub(crate) fn lock(&mut self, is_locked: bool) {
        if self.is_loaded() {
            self.door = if is_locked { Door::Locked } else { Door::Closed };
        }
    }

    /// The guest opens the tray. Says false if that is locked.
    pub(crate) fn open_tray(&mut self, now: Time) -> bool {
        if self.door == Door::Closed {
            self.unload(Door::Open, now);
        }
        !self.is_loaded()
    }

    pub(crate) fn close_tray(&mut self) {
        if self.door == Door::Open {
            self.door = Door::Closed;
        }
    }

    fn unload(&mut self, door: Door, now: Time) {
        self.player.stop(now);
        self.door = door;
        self.is_new = true;
    }
}

impl Disks {
    /// Takes the floppy or CD out of a drive, and says whether there was one.
    pub(crate) fn eject(&mut self, id: DiskId, now: Time) -> bool {
        let disk = self.bays[id.0].as_mut().filter(|disk| disk.medium != Medium::HardDisk && disk.is_loaded());
        disk.map(|disk| disk.unload(Door::Empty, now)).is_some()
    }

    /// A reset unlocks the doors. A tray that is open stays so, or an installer would boot its CD again.
    pub(in crate::devices) fn unlock(&mut self) {
        self.cds().for_each(|disk| disk.lock(false));
    }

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

    /// Puts one of a drive's disks in it, and says whether one of that number was waiting.
    pub(crate) fn swap(&mut self, id: DiskId, number: usize, now: Time) -> bool {
        if let Some(disk) = self.bays[id.0].as_mut().filter(|disk| disk.number == number && !disk.is_loaded()) {
            disk.door = Door::Closed;
            disk.is_new = true;
            return true;
        }
        let spare = self.spares.iter_mut().find(|spare| (spare.0, spare.1.number) == (id, number));
        let (Some((_, spare)), Some(disk)) = (spare, &mut self.bays[id.0]) else { return false };
        disk.player.stop(now);
        std::mem::swap(disk, spare);
        // What belongs to the drive stays with it.
        std::mem::swap(&mut disk.player, &mut spare.player);
        disk.door = Door::Closed;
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
