//! The bytes behind a disk, which are read as the guest asks for them and never changed.

use std::io;
use std::sync::Arc;

/// A disk image. What the guest writes is kept apart from it, in the [`Disk`](crate::Disk).
pub trait Image: Send + Sync {
    /// Its length in bytes, which must not change.
    fn size(&self) -> u64;

    /// Fills all of `buffer` from `offset`.
    ///
    /// # Errors
    /// Any error reaches the guest as a bad sector, and the user as a warning.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
}

impl Image for Vec<u8> {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..));
        io::Read::read_exact(&mut rest.unwrap_or_default(), buffer)
    }
}

impl Image for Arc<dyn Image> {
    fn size(&self) -> u64 {
        (**self).size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        (**self).read_at(offset, buffer)
    }
}

/// Fills as much of `buffer` as the image can, and gives the count.
pub(crate) fn read_some(image: &dyn Image, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    match image.size().saturating_sub(offset).min(buffer.len() as u64) as usize {
        0 => Ok(0),
        length => image.read_at(offset, &mut buffer[..length]).map(|()| length),
    }
}

/// A stretch of another image.
pub(crate) struct Extent {
    pub(crate) image: Arc<dyn Image>,
    pub(crate) start: u64,
    pub(crate) size: u64,
}

impl Image for Extent {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.image.read_at(self.start.saturating_add(offset), buffer)
    }
}
