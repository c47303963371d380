//! The user's disk images: putting them in the drives with their kept changes, swapping them, and saving into them.

mod folder;
mod host_image;
mod image_file;
mod place;

use std::path::{Path, PathBuf};

pub(super) use self::folder::{export_files, open_folder};
pub(super) use self::host_image::is_image;
pub(super) use self::image_file::ImageFile;
pub(super) use self::place::{Kind, Place, open_made, open_original};
use super::changes::ChangeTracker;
use super::ending::{Ending, refusal};
use super::options::Options;
use super::{staged, zone};
use crate::bundle::{Rack, Seat, VolumeOptions};
use crate::devices::disk::{Disk, DiskId, Disks, Medium};
use crate::host::Shared;
use crate::machine::Machine;

/// An image that is in a drive, or waits its turn.
pub(super) struct Held {
    file: ImageFile,
    /// Whether `--save-disk` writes into it. It does not into what was assembled, or came in a state or a bundle.
    is_saved: bool,
}

/// The drives as a machine gets them, and the files that are in them.
#[derive(Default)]
pub(super) struct Images {
    pub(super) rack: Rack<Held>,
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
        let path = file.original.path().to_owned();
        self.rack.insert(Held { file, is_saved }, disk).map_err(|cause| refusal(&path, cause))
    }

    /// Puts a disk in its seat, and gives the PC's drive if that is one.
    pub(super) fn add(
        &mut self,
        (file, mut disk): (ImageFile, Disk),
        seat: Seat,
        is_saved: bool,
        options: &Options,
    ) -> Result<Option<DiskId>, Ending> {
        self.resume(&file, &mut disk)?;
        let (path, dos) = (file.original.path().to_owned(), &options.dos);
        let volume =
            VolumeOptions { code_page: dos.code_page, clock: zone::file_time_now, is_read_only: dos.read_only };
        self.rack.add(Held { file, is_saved }, disk, seat, volume).map_err(|cause| refusal(&path, cause))
    }

    /// Fills the free drives as the options say, and finds out before the run whether saving will be allowed.
    pub(super) fn attach(&mut self, has_dos: bool, options: &Options) -> Result<(), Ending> {
        let open = |path: &PathBuf, kind| Place::Host(path.clone()).open(kind);
        for (letter, path) in options.dos.image_drives().filter(|_| has_dos) {
            self.add(open(path, Kind::Any)?, Seat::Letter(*letter), true, options)?;
        }
        for (paths, kind) in [(&options.program.cdrom, Kind::Cd), (&options.program.disk, Kind::Any)] {
            paths.iter().try_for_each(|path| self.insert(open(path, kind)?, true).map(drop))?;
        }
        if !has_dos {
            self.insert_drives(options)?;
        }
        for path in &options.program.swap {
            self.add(open(path, Kind::Any)?, Seat::SpareOfFirst, true, options)?;
        }
        self.try_each(&self.rack.disks, |Held { file, is_saved }, disk| {
            if !options.program.save_disk || !is_saved || disk.is_read_only() {
                return Ok(());
            }
            file.check_replaceable().map_err(|error| Ending::cannot_write(file.original.path().display(), &error))
        })
    }

    /// Each image is seen to, even if another fails.
    fn try_each(&self, disks: &Disks, act: impl Fn(&Held, &Disk) -> Result<(), Ending>) -> Result<(), Ending> {
        let mut results = Vec::new();
        self.rack.visit(disks, &mut |held, disk| results.push(act(held, disk)));
        results.into_iter().collect()
    }

    pub(super) fn path_of(&self, disk: DiskId) -> Option<&Path> {
        Some(self.rack.image_in(disk)?.file.original.path())
    }

    /// Which disk is in each drive that has several, in words. None if no drive has.
    pub(super) fn describe_swaps(&self, machine: &Machine) -> Option<String> {
        let name = |held: &Held| held.file.original.path().file_name().unwrap_or_default().display().to_string();
        self.rack.describe_swaps(machine, name)
    }

    /// Gives journals to the floppies that a state has brought along into a machine's `disks`.
    pub(super) fn adopt(&mut self, disks: &mut Disks) -> Result<(), Ending> {
        for id in disks.of(Medium::Floppy).filter(|&id| self.rack.image_in(id).is_none()).collect::<Vec<_>>() {
            let file = ImageFile::made(None, disks[id].image.clone()).map_err(Ending::failed)?;
            let mut original = disks[id].original();
            self.resume(&file, &mut original)?;
            disks[id].journal = original.journal;
            self.rack.adopt(id, Medium::Floppy, Held { file, is_saved: false });
        }
        Ok(())
    }

    /// Makes the kept changes those of a machine's `disks`, and if asked, writes them into the images.
    pub(super) fn settle(&self, disks: &Disks, saves: bool) -> Result<(), Ending> {
        let Some(tracker) = self.tracker.as_ref().map(Shared::lock) else { return Ok(()) };
        self.try_each(disks, |Held { file, is_saved }, disk| {
            if let Some(journal) = disk.journal.as_ref().filter(|_| !tracker.is_scripted()) {
                journal.follow(&disk.written).map_err(Ending::failed)?;
            }
            if !saves || !is_saved || disk.changes().next().is_none() {
                return Ok(());
            }
            file.save(disk, |new, replace| tracker.commit(&file.original, disk, new, replace))
        })
    }
}
