//! A host folder as the disk of a booted guest, and taking out the files that the guest has written to it.
//!
//! The folder is only ever read. What the guest writes goes to kept changes, as for an image.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use super::{ImageFile, Images, Kind, Place};
use crate::devices::disk::Disk;
use crate::dos::{DiskFormat, Fat, FolderDisk};
use crate::frontend::ending::{Ending, refusal};
use crate::frontend::options::Options;
use crate::frontend::{drives, zone};
use crate::host::Image;

pub(in crate::frontend) fn open_folder(
    path: &Path,
    format: DiskFormat,
    options: &Options,
) -> Result<(ImageFile, Disk), Ending> {
    let files = drives::open_folder(path, &options.dos).map_err(|error| Ending::cannot_read(path, error))?;
    let folder = FolderDisk::new(files, format, options.dos.code_page).map_err(|error| refusal(path, error))?;
    let pinned = folder.structures().into();
    let image: Arc<dyn Image> = Arc::new(folder);
    let mut disk = Disk::new(image.clone()).map_err(|error| refusal(path, error))?;
    disk.pinned = pinned;
    Ok((ImageFile::made(Some(path), image).map_err(Ending::failed)?, disk))
}

impl Images {
    /// Puts each `--drive` in one of the PC's own drives, in the order of their letters. A booted guest picks its own.
    pub(super) fn insert_drives(&mut self, options: &Options) -> Result<(), Ending> {
        let drives: BTreeMap<_, _> = options.dos.drive.iter().map(|(letter, path)| (letter, path)).collect();
        for (&letter, path) in drives {
            if path.is_file() {
                self.insert(Place::Host(path.clone()).open(Kind::Any)?, true)?;
            } else {
                let format = if letter < 'C' { DiskFormat::FLOPPY } else { DiskFormat::HARD_DISK };
                self.insert(open_folder(path, format, options)?, false)?;
            }
        }
        Ok(())
    }
}

/// Writes the files that the guest has made or changed on a folder's disk into the new folder `target`.
///
/// One that it has only renamed can be found only if the folder is as it was, and `is_unchanged` says so.
pub(in crate::frontend) fn export_files(
    disk: Disk,
    folder: &Path,
    is_unchanged: bool,
    target: &Path,
    options: &Options,
) -> io::Result<()> {
    let advice = "the disk no longer has a FAT file system: give a name that ends in .img, for an image of it";
    let volume = Fat::open(disk, options.dos.code_page, zone::file_time_now, true).or(Err(io::Error::other(advice)))?;
    let files = volume.survey()?;
    fs::create_dir(target)?;
    for file in files.iter().filter(|file| file.is_written || is_unchanged && !folder.join(&file.path).exists()) {
        let path = target.join(&file.path);
        fs::create_dir_all(path.parent().unwrap_or(target))?;
        let mut out = BufWriter::new(fs::File::create_new(path)?);
        volume.copy_out(file, &mut out)?;
        out.flush()?;
    }
    Ok(())
}
