//! The user's disk images: putting them in the drives with their kept changes, swapping them, and saving into them.

mod host_image;
mod image_file;
mod place;

use std::path::{Path, PathBuf};

pub(super) use self::host_image::is_image;
pub(super) use self::image_file::ImageFile;
use self::place::refusal;
pub(super) use self::place::{Kind, Place, open_made, open_original};
use super::changes::ChangeTracker;
use super::ending::Ending;
use super::options::Options;
use super::{staged, zone};
use crate::devices::disk::{Disk, DiskId, Disks, Medium};
use crate::dos::Fat;
use crate::host::{Shared, Subtree};
use crate::machine::Machine;

/// A drive, and the images that take turns in it.
struct Drive {
    bay: Bay,
    medium: Medium,
    files: Vec<ImageFile>,
    /// Whether `--save-disk` writes into them. It does not into what was assembled, or came in a state or a bundle.
    is_saved: bool,
}

enum Bay {
    /// One of the PC's own.
    Hardware(DiskId),
    /// A letter of the built-in DOS, whose `files` are those of the `current` volume.
    Letter { letter: char, files: Subtree, volumes: Vec<Fat>, current: usize },
}

/// The drives as a machine gets them, and the files that are in them.
#[derive(Default)]
pub(super) struct Images {
    pub(super) disks: Disks,
    drives: Vec<Drive>,
    /// Absent where the originals are wanted as they are, as for a page.
    tracker: Option<Shared<ChangeTracker>>,
    /// The images whose changes are kept.
    kept: Vec<PathBuf>,
}

impl Images {
    pub(super) fn new(tracker: Option<Shared<ChangeTracker>>) -> Self {
        Self { tracker, ..Self::default() }
    }

    /// Gives a disk its kept changes, and a journal for more.
    fn resume(&mut self, file: &ImageFile, disk: &mut Disk) -> Result<(), Ending> {
        let Some(tracker) = self.tracker.as_ref().filter(|_| !disk.is_read_only()) else { return Ok(()) };
        let (path, mut tracker) = (file.original.path(), tracker.lock());
        if !tracker.is_scripted() && self.kept.contains(&staged::resolved(path)) {
            return Err(Ending::Failed(format!("{} cannot be in two drives: use a copy of it", path.display())));
        }
        self.kept.push(staged::resolved(path));
        disk.journal = tracker.open(&file.original, &mut disk.written)?;
        Ok(())
    }

    /// Puts a disk in the first free drive of its kind.
    pub(super) fn insert(&mut self, (file, mut disk): (ImageFile, Disk), is_saved: bool) -> Result<DiskId, Ending> {
        self.resume(&file, &mut disk)?;
        let medium = disk.medium;
        let id = self.disks.insert(disk).map_err(|error| refusal(file.original.path(), error))?;
        self.drives.push(Drive { bay: Bay::Hardware(id), medium, files: vec![file], is_saved });
        Ok(id)
    }

    /// Gives DOS the files on a disk, at a letter.
    pub(super) fn mount(
        &mut self,
        letter: char,
        (file, mut disk): (ImageFile, Disk),
        is_saved: bool,
        options: &Options,
    ) -> Result<(), Ending> {
        if disk.medium == Medium::Cd {
            disk.letter = Some(letter);
            return self.insert((file, disk), false).map(drop);
        }
        self.resume(&file, &mut disk)?;
        let (medium, volume) = (disk.medium, volume_of(&file, disk, options)?);
        let bay =
            Bay::Letter { letter, files: Subtree::new(Box::new(volume.clone())), volumes: vec![volume], current: 0 };
        self.drives.push(Drive { bay, medium, files: vec![file], is_saved });
        Ok(())
    }

    /// Adds a further disk for the first drive of its kind, or with `is_for_last` for the last.
    pub(super) fn add_spare(
        &mut self,
        (file, mut disk): (ImageFile, Disk),
        is_for_last: bool,
        options: &Options,
    ) -> Result<(), Ending> {
        self.resume(&file, &mut disk)?;
        let mut drives =
            self.drives.iter_mut().filter(|drive| drive.medium == disk.medium && disk.medium != Medium::HardDisk);
        let advice = "a spare must be a floppy or a CD, and a drive must have one of its kind to start with";
        let drive = if is_for_last { drives.last() } else { drives.next() }
            .ok_or_else(|| refusal(file.original.path(), advice))?;
        match &mut drive.bay {
            Bay::Hardware(id) => {
                self.disks.add_spare(*id, disk).map_err(|error| refusal(file.original.path(), error))?
            }
            Bay::Letter { volumes, .. } => volumes.push(volume_of(&file, disk, options)?),
        }
        drive.files.push(file);
        Ok(())
    }

    /// Fills the free drives as the options say, and finds out before the run whether saving will be allowed.
    pub(super) fn attach(&mut self, options: &Options) -> Result<(), Ending> {
        let open = |path: &PathBuf, kind| Place::Host(path.clone()).open(kind);
        for (letter, path) in options.dos.image_drives() {
            self.mount(*letter, open(path, Kind::Any)?, true, options)?;
        }
        for (paths, kind) in [(&options.program.cdrom, Kind::Cd), (&options.program.disk, Kind::Any)] {
            paths.iter().try_for_each(|path| self.insert(open(path, kind)?, true).map(drop))?;
        }
        options.program.swap.iter().try_for_each(|path| self.add_spare(open(path, Kind::Any)?, false, options))?;
        let saved = self
            .drives
            .iter()
            .filter(|drive| options.program.save_disk && drive.is_saved && drive.medium != Medium::Cd);
        saved.flat_map(|drive| &drive.files).try_for_each(|file| {
            file.check_replaceable().map_err(|error| Ending::cannot_write(file.original.path().display(), &error))
        })
    }

    fn hardware(&self, id: DiskId) -> Option<&Drive> {
        self.drives.iter().find(|drive| matches!(drive.bay, Bay::Hardware(own) if own == id))
    }

    pub(super) fn path_of(&self, disk: DiskId) -> Option<&Path> {
        Some(self.hardware(disk)?.files.first()?.original.path())
    }

    /// The volumes that DOS is to have, by letter.
    pub(super) fn volumes(&self) -> impl Iterator<Item = (char, Subtree)> {
        self.drives.iter().filter_map(|drive| match &drive.bay {
            Bay::Letter { letter, files, .. } => Some((*letter, files.clone())),
            Bay::Hardware(_) => None,
        })
    }

    /// Moves each drive that has several disks on by so many, forwards or back.
    pub(super) fn swap(&mut self, machine: &mut Machine, step: isize) {
        for Drive { bay, files, .. } in self.drives.iter_mut().filter(|drive| drive.files.len() > 1) {
            let after = |number: usize| (number as isize + step).rem_euclid(files.len() as isize) as usize;
            match bay {
                Bay::Hardware(id) => {
                    let number = machine.disks().get(*id).map_or(0, |disk| disk.number);
                    machine.swap_disk(*id, after(number));
                }
                Bay::Letter { files, volumes, current, .. } => {
                    *current = after(*current);
                    files.replace(Box::new(volumes[*current].clone()));
                }
            }
        }
    }

    /// Which disk is in each drive that has several, in words. None if no drive has.
    pub(super) fn describe_swaps(&self, machine: &Machine) -> Option<String> {
        let describe = |drive: &Drive| {
            let number = match &drive.bay {
                Bay::Hardware(id) => machine.disks().get(*id)?.number,
                Bay::Letter { current, .. } => *current,
            };
            let name = drive.files.get(number)?.original.path().file_name()?.display();
            Some(format!("{name} ({} of {})", number + 1, drive.files.len()))
        };
        let names: Vec<String> =
            self.drives.iter().filter(|drive| drive.files.len() > 1).filter_map(describe).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    /// Gives journals to the floppies that a state has brought along into a machine's `disks`.
    pub(super) fn adopt(&mut self, disks: &mut Disks) -> Result<(), Ending> {
        for id in disks.of(Medium::Floppy).filter(|&id| self.hardware(id).is_none()).collect::<Vec<_>>() {
            let file = ImageFile::made(None, disks[id].image.clone()).map_err(Ending::failed)?;
            let mut original = disks[id].original();
            self.resume(&file, &mut original)?;
            disks[id].journal = original.journal;
            self.drives.push(Drive {
                bay: Bay::Hardware(id),
                medium: Medium::Floppy,
                files: vec![file],
                is_saved: false,
            });
        }
        Ok(())
    }

    /// Makes the kept changes those of a machine's `disks`, and if asked, writes them into the images. Each is seen to,
    /// even if another fails.
    pub(super) fn settle(&self, disks: &Disks, saves: bool) -> Result<(), Ending> {
        let Some(tracker) = self.tracker.as_ref().map(Shared::lock) else { return Ok(()) };
        let mut results = Vec::new();
        for (drive, number, file) in
            self.drives.iter().flat_map(|it| (0..).zip(&it.files).map(move |(n, file)| (it, n, file)))
        {
            let settle = |disk: &Disk| {
                if let Some(journal) = disk.journal.as_ref().filter(|_| !tracker.is_scripted()) {
                    journal.follow(&disk.written).map_err(Ending::failed)?;
                }
                if !saves || !drive.is_saved || disk.changes().next().is_none() {
                    return Ok(());
                }
                file.save(disk, |new, replace| tracker.commit(&file.original, disk, new, replace))
            };
            results.push(match &drive.bay {
                Bay::Hardware(id) => disks.numbered(*id, number).map_or(Ok(()), settle),
                Bay::Letter { volumes, .. } => volumes[number].with_disk(settle),
            });
        }
        results.into_iter().collect()
    }
}

fn volume_of(file: &ImageFile, disk: Disk, options: &Options) -> Result<Fat, Ending> {
    let volume = Fat::open(disk, options.dos.code_page, zone::file_time_now, options.dos.read_only);
    volume.ok_or_else(|| {
        refusal(file.original.path(), "it has no FAT file system for DOS to read: boot it, or give it with --disk")
    })
}
