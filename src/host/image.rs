//! The bytes behind a disk, which are read as the guest asks for them and never changed.

use std::io;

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
