//! The user's disk images: opening them without reading them, and saving what the guest has written.
//!
//! An image is never written in place. A changed copy is made beside it, and takes its name once it is on the disk.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::ending::Ending;
use super::host_file;
use super::options::ProgramOptions;
use crate::devices::disk::{BootError, Disk, DiskId, Disks, is_named_like_disk, is_plainly_disk};
use crate::host::Image;

/// An image below this size is read at once, so that its file can be rebuilt during the run. No floppy is so large.
const LARGE: u64 = 4 << 20;
const CHUNK: usize = 1 << 16;

/// What an option says that an image is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Any,
    Cd,
}

#[derive(Clone)]
enum HostImage {
    Bytes(Arc<Vec<u8>>),
    File(Arc<Mutex<File>>, u64),
}

impl HostImage {
    fn open(path: &Path) -> io::Result<Self> {
        if is_seekable(&fs::metadata(path)?) {
            let mut file = File::open(path)?;
            if let size @ LARGE.. = file.seek(SeekFrom::End(0))? {
                return Ok(Self::File(Arc::new(Mutex::new(file)), size));
            }
        }
        let bytes = host_file::read(path, LARGE as usize)?;
        if bytes.len() as u64 >= LARGE {
            return Err(io::Error::other("an image of 4 MiB or more must be a file, and not a pipe"));
        }
        Ok(Self::Bytes(Arc::new(bytes)))
    }

    /// The first offset from `offset` that is not in a hole of a sparse file, if there is one.
    fn next_data(&self, offset: u64) -> Option<u64> {
        #[cfg(target_os = "linux")]
        if let (Self::File(file, _), Ok(offset)) = (self, offset.try_into()) {
            let file = file.lock().unwrap_or_else(PoisonError::into_inner);
            // SAFETY: the call takes only an open descriptor and numbers.
            let found = unsafe { libc::lseek(std::os::fd::AsRawFd::as_raw_fd(&*file), offset, libc::SEEK_DATA) };
            if found >= 0 || io::Error::last_os_error().raw_os_error() == Some(libc::ENXIO) {
                return u64::try_from(found).ok().filter(|&found| found < self.size());
            }
        }
        (offset < self.size()).then_some(offset)
    }
}

impl Image for HostImage {
    fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.size(),
            Self::File(_, size) => *size,
        }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Bytes(bytes) => bytes.read_at(offset, buffer),
            Self::File(file, _) => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(buffer))
            }
        }
    }
}

fn is_seekable(file: &fs::Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_block_device(&file.file_type()) {
        return true;
    }
    file.is_file()
}

/// Whether PROGRAM is plainly a disk, by its name or by its contents.
pub(super) fn is_image(path: &Path) -> bool {
    let open = || Some(HostImage::File(Arc::new(Mutex::new(File::open(path).ok()?)), fs::metadata(path).ok()?.len()));
    is_named_like_disk(path).unwrap_or_else(|| path.is_file() && open().is_some_and(|image| is_plainly_disk(&image)))
}

/// The drives as a machine gets them, and the files that are in them.
#[derive(Default)]
pub(super) struct Images {
    pub(super) disks: Disks,
    files: Vec<(DiskId, PathBuf, HostImage)>,
}

impl Images {
    pub(super) fn insert(&mut self, path: &Path, kind: Kind) -> Result<DiskId, Ending> {
        let image = HostImage::open(path).map_err(|error| Ending::cannot_read(path, error))?;
        let is_iso = kind == Kind::Cd || path.extension().is_some_and(|found| found.eq_ignore_ascii_case("iso"));
        let disk = if is_iso { Disk::cdrom(image.clone()) } else { Disk::new(image.clone()) };
        let refused = |error: BootError| Ending::Unloadable(format!("{}: {error}", path.display()));
        let id = disk.and_then(|disk| self.disks.insert(disk)).map_err(refused)?;
        self.files.push((id, path.into(), image));
        Ok(id)
    }

    pub(super) fn path_of(&self, disk: DiskId) -> Option<&Path> {
        self.files.iter().find(|file| file.0 == disk).map(|file| file.1.as_path())
    }

    /// Fills the free drives as the options say, and finds out before the run whether saving will be allowed.
    pub(super) fn attach(&mut self, options: &ProgramOptions) -> Result<(), Ending> {
        for (paths, kind) in [(&options.cdrom, Kind::Cd), (&options.disk, Kind::Any)] {
            paths.iter().try_for_each(|path| self.insert(path, kind).map(drop))?;
        }
        let mut writable = self.files.iter().filter(|(id, ..)| options.save_disk && !self.disks[*id].is_read_only());
        writable.try_for_each(|(_, path, _)| {
            beside(path).map(drop).map_err(|error| Ending::cannot_write(path.display(), &error))
        })
    }

    /// Saves each of `disks` that has changed, even if another cannot be.
    pub(super) fn save(&self, disks: &Disks) -> Result<(), Ending> {
        let results = self.files.iter().map(|(id, path, image)| {
            let changed = disks.get(*id).filter(|disk| disk.changes().next().is_some());
            changed.map_or(Ok(()), |disk| save(path, image, disk)).map_err(|error| {
                Ending::Failed(format!("cannot write {}, which is left as it was: {error}", path.display()))
            })
        });
        results.collect::<Vec<_>>().into_iter().collect()
    }
}

/// A new file in the image's own folder, and the name that it is to take.
fn beside(path: &Path) -> io::Result<(tempfile::NamedTempFile, PathBuf)> {
    if !path.is_file() {
        return Err(io::Error::other("only a plain file can be replaced safely"));
    }
    let place = path.canonicalize()?;
    Ok((tempfile::Builder::new().prefix(".jitdos-").tempfile_in(place.parent().unwrap_or(&place))?, place))
}

fn save(path: &Path, image: &HostImage, disk: &Disk) -> io::Result<()> {
    let (mut new, place) = beside(path)?;
    let file = new.as_file_mut();
    file.set_len(disk.changed_size())?;
    let mut put = |offset, bytes: &[u8]| file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(bytes));
    let (mut chunk, zeros, mut end) = (vec![0; CHUNK], vec![0; CHUNK], 0);
    while let Some(offset) = image.next_data(end) {
        let length = (image.size() - offset).min(CHUNK as u64) as usize;
        image.read_at(offset, &mut chunk[..length])?;
        if chunk[..length] != zeros[..length] {
            put(offset, &chunk[..length])?;
        }
        end = offset + length as u64;
    }
    disk.changes().try_for_each(|(offset, bytes)| put(offset, bytes))?;
    file.set_permissions(fs::metadata(&place)?.permissions())?;
    file.sync_all()?;
    // Windows will not replace a file that is open. The copy differs only where the guest's own writes hide it.
    if let (true, HostImage::File(old, _)) = (cfg!(windows), image) {
        *old.lock().unwrap_or_else(PoisonError::into_inner) = file.try_clone()?;
    }
    new.persist(place).map(drop).map_err(|failure| failure.error)
}
