//! An image on the host or in a bundle, which is opened without being read.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use flate2::read::MultiGzDecoder;

use crate::bundle::{self, Reader};
use crate::devices::disk::{is_named_like_disk, is_plainly_disk};
use crate::frontend::host_file;
use crate::host::Image;

/// An image below this size is read at once, so that its file can be rebuilt during the run. No floppy is so large.
const LARGE: u64 = 4 << 20;
/// A gzipped image is unpacked into memory, up to this size.
const MAX_UNPACKED: u64 = 1 << 30;

#[derive(Clone)]
pub(super) enum HostImage {
    Other(Arc<dyn Image>),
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
        Ok(Self::Other(Arc::new(bytes)))
    }

    /// What it holds, if it is gzipped.
    pub(super) fn unpacked(&self) -> io::Result<Option<Self>> {
        let mut stream = MultiGzDecoder::new(Reader::new(Arc::new(self.clone())));
        if stream.header().is_none() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        if stream.by_ref().take(MAX_UNPACKED + 1).read_to_end(&mut bytes)? as u64 > MAX_UNPACKED {
            return Err(io::Error::other("it unpacks to more than the limit of 1 GiB: run gunzip on it first"));
        }
        Ok(Some(Self::Other(Arc::new(bytes))))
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
            Self::Other(image) => image.size(),
            Self::File(_, size) => *size,
        }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Other(image) => image.read_at(offset, buffer),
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
    let unpacked_name = if bundle::extension(path) == "gz" { path.with_extension("") } else { path.to_owned() };
    is_named_like_disk(&unpacked_name)
        .unwrap_or_else(|| path.is_file() && open().is_some_and(|image| is_plainly_disk(&image)))
}
