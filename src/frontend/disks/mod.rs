//! The user's disk images: putting them in the drives with their kept changes, and saving those into them.

mod host_image;
mod image_file;

use std::path::Path;

pub(super) use self::host_image::is_image;
pub(super) use self::image_file::ImageFile;
use super::changes::Keeper;
use super::derived::{self, Derived};
use super::ending::Ending;
use super::options::{Options, ProgramOptions};
use super::staged;
use crate::devices::disk::{BootError, Disk, DiskId, Disks, Medium};

/// What an option says that an image is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Any,
    Cd,
}

fn refusal(path: &Path, error: BootError) -> Ending {
    Ending::Unloadable(format!("{}: {error}", path.display()))
}

fn open(path: &Path, kind: Kind) -> Result<(ImageFile, Disk), Ending> {
    let file = ImageFile::open(path).map_err(|error| Ending::cannot_read(path, error))?;
    let is_iso = kind == Kind::Cd || path.extension().is_some_and(|found| found.eq_ignore_ascii_case("iso"));
    let disk = if is_iso { Disk::cdrom(file.image()) } else { Disk::new(file.image()) };
    Ok((file, disk.map_err(|error| refusal(path, error))?))
}

fn open_made(path: &Path, bytes: Vec<u8>) -> Result<(ImageFile, Disk), Ending> {
    let file = ImageFile::made(Some(path), bytes).map_err(|error| Ending::cannot_read(path, error))?;
    let disk = Disk::new(file.image()).map_err(|error| refusal(path, error))?;
    Ok((file, disk))
}

/// The disk that a file is or makes, with no changes.
pub(super) fn open_original(path: &Path, options: &Options) -> Result<(ImageFile, Disk), Ending> {
    if derived::is_origin(path) {
        open_made(path, Derived::new(path, options)?.disk().unwrap_or_default())
    } else {
        open(path, Kind::Any)
    }
}

/// The drives as a machine gets them, and the files that are in them.
#[derive(Default)]
pub(super) struct Images {
    pub(super) disks: Disks,
    files: Vec<(DiskId, ImageFile)>,
    /// The disks that are in no image of the user's, and so are never saved to one.
    made: Vec<DiskId>,
}

impl Images {
    pub(super) fn insert(&mut self, path: &Path, kind: Kind) -> Result<DiskId, Ending> {
        self.put_in_drive(path, open(path, kind)?)
    }

    /// For a disk that has been made from the file at `path`.
    pub(super) fn insert_made(&mut self, path: &Path, bytes: Vec<u8>) -> Result<DiskId, Ending> {
        self.put_in_drive(path, open_made(path, bytes)?).inspect(|&id| self.made.push(id))
    }

    fn put_in_drive(&mut self, path: &Path, (file, disk): (ImageFile, Disk)) -> Result<DiskId, Ending> {
        let id = self.disks.insert(disk).map_err(|error| refusal(path, error))?;
        self.files.push((id, file));
        Ok(id)
    }

    pub(super) fn path_of(&self, disk: DiskId) -> Option<&Path> {
        self.files.iter().find(|file| file.0 == disk).map(|file| file.1.original.path())
    }

    /// Fills the free drives as the options say, and finds out before the run whether saving will be allowed.
    pub(super) fn attach(&mut self, options: &ProgramOptions) -> Result<(), Ending> {
        for (paths, kind) in [(&options.cdrom, Kind::Cd), (&options.disk, Kind::Any)] {
            paths.iter().try_for_each(|path| self.insert(path, kind).map(drop))?;
        }
        for (id, file) in self.files.iter().filter(|(id, _)| options.save_disk && !self.made.contains(id)) {
            if !self.disks[*id].is_read_only() {
                file.check_replaceable()
                    .map_err(|error| Ending::cannot_write(file.original.path().display(), &error))?;
            }
        }
        Ok(())
    }

    /// Gives each disk its kept changes, and a journal for more.
    pub(super) fn resume(&mut self, keeper: &mut Keeper) -> Result<(), Ending> {
        let mut places = Vec::new();
        for (id, file) in &self.files {
            let (disk, path) = (&mut self.disks[*id], file.original.path());
            if disk.is_read_only() {
                continue;
            }
            if !keeper.is_scripted() && places.contains(&staged::resolved(path)) {
                return Err(Ending::Failed(format!("{} cannot be in two drives: use a copy of it", path.display())));
            }
            places.push(staged::resolved(path));
            disk.journal = keeper.open(&file.original, &mut disk.written)?;
        }
        Ok(())
    }

    /// Gives journals to the floppies that a state has brought along into a machine's `disks`.
    pub(super) fn adopt(&mut self, disks: &mut Disks, keeper: &mut Keeper) -> Result<(), Ending> {
        for id in disks.of(Medium::Floppy).filter(|&id| self.path_of(id).is_none()).collect::<Vec<_>>() {
            let (disk, mut bytes) = (&mut disks[id], Vec::new());
            bytes.resize(disk.image.size() as usize, 0);
            let file = disk.image.read_at(0, &mut bytes).and_then(|()| ImageFile::made(None, bytes));
            let file = file.map_err(Ending::failed)?;
            disk.journal = keeper.open(&file.original, &mut disk.original().written)?;
            self.files.push((id, file));
            self.made.push(id);
        }
        Ok(())
    }

    /// Makes the kept changes those of a machine's `disks`, and if asked, writes them into the images. Each is seen to,
    /// even if another fails.
    pub(super) fn settle(&self, disks: &Disks, keeper: &Keeper, saves: bool) -> Result<(), Ending> {
        let settle = |(id, file): &(DiskId, ImageFile)| {
            let Some(disk) = disks.get(*id) else { return Ok(()) };
            if let Some(journal) = disk.journal.as_ref().filter(|_| !keeper.is_scripted()) {
                journal.follow(&disk.written).map_err(Ending::failed)?;
            }
            if !saves || self.made.contains(id) || disk.changes().next().is_none() {
                return Ok(());
            }
            file.save(disk, |new, replace| keeper.commit(&file.original, disk, new, replace))
        };
        self.files.iter().map(settle).collect::<Vec<_>>().into_iter().collect()
    }

    /// Says how to get what a scripted run has written.
    pub(super) fn report(&self, keeper: &Keeper) {
        self.files.iter().for_each(|(_, file)| keeper.report(&file.original));
    }
}
