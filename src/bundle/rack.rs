//! Disk images in their drives: the PC's own, or letters of the built-in DOS. Several may take turns in one drive.

use crate::devices::disk::{Disk, DiskId, Disks, Medium};
use crate::dos::Fat;
use crate::host::{CodePage, FileTime, Subtree};
use crate::machine::Machine;

/// Where a disk is to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Seat {
    /// The PC's first free drive of its kind.
    Hardware,
    /// DOS sees its files at this letter.
    Letter(char),
    /// It waits its turn in the first drive of its kind.
    SpareOfFirst,
    /// It waits its turn in the drive of its kind that was filled last.
    SpareOfLast,
}

/// How DOS is to see a disk's files.
#[derive(Clone, Copy)]
pub(crate) struct VolumeOptions {
    pub(crate) code_page: CodePage,
    pub(crate) clock: fn() -> FileTime,
    pub(crate) is_read_only: bool,
}

/// A drive, and what the host knows of the images that take turns in it.
struct Drive<T> {
    bay: Bay,
    medium: Medium,
    images: Vec<T>,
}

enum Bay {
    /// One of the PC's own.
    Hardware(DiskId),
    /// A letter of the built-in DOS, whose `files` are those of the `current` volume.
    Letter { letter: char, files: Subtree, volumes: Vec<Volume>, current: usize },
}

struct Volume {
    fat: Fat,
    files: Subtree,
}

impl Volume {
    fn open(disk: Disk, options: VolumeOptions) -> Result<Self, String> {
        let fat = Fat::open(disk, options.code_page, options.clock, options.is_read_only);
        let fat = fat.map_err(|cause| format!("{cause}: boot it, or give it with --disk"))?;
        Ok(Self { files: Subtree::new(Box::new(fat.clone())), fat })
    }
}

/// `T` is what the host knows of an image, such as its file.
pub(crate) struct Rack<T> {
    /// The PC's drives, as a new machine is to get them.
    pub(crate) disks: Disks,
    drives: Vec<Drive<T>>,
}

impl<T> Default for Rack<T> {
    fn default() -> Self {
        Self { disks: Disks::default(), drives: Vec::new() }
    }
}

impl<T> Rack<T> {
    /// Puts a disk in the PC's first free drive of its kind.
    pub(crate) fn insert(&mut self, image: T, disk: Disk) -> Result<DiskId, String> {
        let medium = disk.medium;
        let id = self.disks.insert(disk).map_err(|error| error.to_string())?;
        self.adopt(id, medium, image);
        Ok(id)
    }

    /// Takes note of a disk that is in one of the PC's drives already.
    pub(crate) fn adopt(&mut self, id: DiskId, medium: Medium, image: T) {
        self.drives.push(Drive { bay: Bay::Hardware(id), medium, images: vec![image] });
    }

    /// Gives the PC's drive, if the disk has gone into one.
    pub(crate) fn add(
        &mut self,
        image: T,
        mut disk: Disk,
        seat: Seat,
        options: VolumeOptions,
    ) -> Result<Option<DiskId>, String> {
        match seat {
            Seat::Hardware => return self.insert(image, disk).map(Some),
            Seat::Letter(letter) if disk.medium == Medium::Cd => {
                disk.letter = Some(letter);
                return self.insert(image, disk).map(Some);
            }
            Seat::Letter(letter) => {
                let (medium, volume) = (disk.medium, Volume::open(disk, options)?);
                let files = Subtree::new(Box::new(volume.files.clone()));
                let bay = Bay::Letter { letter, files, volumes: vec![volume], current: 0 };
                self.drives.push(Drive { bay, medium, images: vec![image] });
            }
            Seat::SpareOfFirst | Seat::SpareOfLast => {
                let takes_it = |drive: &&mut Drive<T>| drive.medium == disk.medium && disk.medium != Medium::HardDisk;
                let mut drives = self.drives.iter_mut().filter(takes_it);
                let drive = if seat == Seat::SpareOfLast { drives.last() } else { drives.next() };
                let drive = drive
                    .ok_or("a spare must be a floppy or a CD, and a drive must have one of its kind to start with")?;
                match &mut drive.bay {
                    Bay::Hardware(id) => self.disks.add_spare(*id, disk).map_err(|error| error.to_string())?,
                    Bay::Letter { volumes, .. } => volumes.push(Volume::open(disk, options)?),
                }
                drive.images.push(image);
            }
        }
        Ok(None)
    }

    /// The first image of one of the PC's drives.
    pub(crate) fn image_in(&self, id: DiskId) -> Option<&T> {
        self.drives.iter().find(|drive| matches!(drive.bay, Bay::Hardware(own) if own == id))?.images.first()
    }

    /// The volumes that DOS is to have, by letter.
    pub(crate) fn volumes(&self) -> impl Iterator<Item = (char, Subtree)> {
        self.drives.iter().filter_map(|drive| match &drive.bay {
            Bay::Letter { letter, files, .. } => Some((*letter, files.clone())),
            Bay::Hardware(_) => None,
        })
    }

    /// The files of the CDs that have been given letters.
    pub(crate) fn cds(&self) -> impl Iterator<Item = (char, Subtree)> {
        let discs = self.disks.of(Medium::Cd).map(|id| &self.disks[id]);
        discs.filter_map(|disk| Some((disk.letter?, Subtree::new(crate::dos::files_of_cd(disk)))))
    }

    /// Shows each image with its disk as that is now. `disks` are a machine's.
    pub(crate) fn visit(&self, disks: &Disks, visit: &mut dyn FnMut(&T, &Disk)) {
        for drive in &self.drives {
            for (number, image) in drive.images.iter().enumerate() {
                match &drive.bay {
                    Bay::Hardware(id) => {
                        if let Some(disk) = disks.numbered(*id, number) {
                            visit(image, disk);
                        }
                    }
                    Bay::Letter { volumes, .. } => volumes[number].fat.with_disk(|disk| visit(image, disk)),
                }
            }
        }
    }

    /// Moves each drive that has several disks on by so many, forwards or back.
    pub(crate) fn swap(&mut self, machine: &mut Machine, step: isize) {
        for Drive { bay, images, .. } in self.drives.iter_mut().filter(|drive| drive.images.len() > 1) {
            let after = |number: usize| (number as isize + step).rem_euclid(images.len() as isize) as usize;
            match bay {
                Bay::Hardware(id) => {
                    let number = machine.disks().get(*id).map_or(0, |disk| disk.number);
                    machine.swap_disk(*id, after(number));
                }
                Bay::Letter { files, volumes, current, .. } => {
                    *current = after(*current);
                    files.replace(Box::new(volumes[*current].files.clone()));
                }
            }
        }
    }

    /// Which disk is in each drive that has several, in words. None if no drive has.
    pub(crate) fn describe_swaps(&self, machine: &Machine, name: impl Fn(&T) -> String) -> Option<String> {
        let describe = |drive: &Drive<T>| {
            let number = match &drive.bay {
                Bay::Hardware(id) => machine.disks().get(*id)?.number,
                Bay::Letter { current, .. } => *current,
            };
            Some(format!("{} ({} of {})", name(drive.images.get(number)?), number + 1, drive.images.len()))
        };
        let names: Vec<String> =
            self.drives.iter().filter(|drive| drive.images.len() > 1).filter_map(describe).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }
}
