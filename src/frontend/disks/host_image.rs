//! An image on the host, which is opened without being read.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use crate::devices::disk::{is_named_like_disk, is_plainly_disk};
use crate::frontend::host_file;
use crate::host::Image;

/// An image below this size is read at once, so that its file can be rebuilt during the run. No floppy is so large.
const LARGE: u64 = 4 << 20;

#[derive(Clone)]
pub(super) enum HostImage {
    Bytes(Arc<Vec<u8>>),
    File(Arc<Mutex<File>>, u64),
}

impl HostImage {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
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
    pub(super) fn next_data(&self, offset: u64) -> Option<u64> {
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
pub(in crate::frontend) fn is_image(path: &Path) -> bool {
    let open = || Some(HostImage::File(Arc::new(Mutex::new(File::open(path).ok()?)), fs::metadata(path).ok()?.len()));
    is_named_like_disk(path).unwrap_or_else(|| path.is_file() && open().is_some_and(|image| is_plainly_disk(&image)))
}
