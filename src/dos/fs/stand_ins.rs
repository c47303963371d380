//! What an open file is read from after a load, when the drive no longer has it as it was.

use std::io::{self, ErrorKind};

use crate::host::{File, FileTime, Locking};

/// Stands in for a file that is not there any more.
pub(super) struct Lost;

impl File for Lost {
    fn read_at(&mut self, _: u64, _: &mut [u8]) -> io::Result<usize> {
        Err(ErrorKind::PermissionDenied.into())
    }

    fn write_at(&mut self, _: u64, _: &[u8]) -> io::Result<usize> {
        Err(ErrorKind::PermissionDenied.into())
    }

    fn set_size(&mut self, _: u64) -> io::Result<()> {
        Err(ErrorKind::PermissionDenied.into())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(0)
    }

    fn modified(&self) -> io::Result<FileTime> {
        Ok(FileTime::EPOCH)
    }

    fn set_modified(&mut self, _: FileTime) -> io::Result<()> {
        Err(ErrorKind::PermissionDenied.into())
    }
}

/// Reads as the state's copy, which is what the program remembers. What it writes reaches the drive's file too.
pub(super) struct Mirrored {
    pub(super) copy: Box<dyn File>,
    pub(super) file: Box<dyn File>,
}

impl File for Mirrored {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.copy.read_at(offset, buffer)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write_at(offset, bytes)?;
        self.copy.write_at(offset, &bytes[..count])
    }

    fn set_size(&mut self, size: u64) -> io::Result<()> {
        self.file.set_size(size)?;
        self.copy.set_size(size)
    }

    fn size(&self) -> io::Result<u64> {
        self.copy.size()
    }

    fn modified(&self) -> io::Result<FileTime> {
        self.file.modified()
    }

    fn set_modified(&mut self, time: FileTime) -> io::Result<()> {
        self.file.set_modified(time)
    }

    fn locks(&self) -> &dyn Locking {
        self.file.locks()
    }
}
