//! An open file in a host folder. Nothing that is written to it is held back.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::time::{Duration, Instant};

use super::locks;
use crate::frontend::zone::{LOCAL, to_file_time};
use crate::host::{File, FileTime, Locking};

/// How long a lock is tried for. DOS tries several times too, and programs count on that to get past a brief one.
const LOCK_PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct FolderFile {
    file: std::fs::File,
    /// Where the host's file pointer is, if known, which saves a system call in sequential access.
    position: Option<u64>,
    is_writable: bool,
    on_read_only_drive: bool,
}

impl FolderFile {
    pub(super) fn new(file: std::fs::File, is_writable: bool, on_read_only_drive: bool) -> Self {
        Self { file, position: Some(0), is_writable, on_read_only_drive }
    }

    /// Repeats a read or a write, given the count so far, until `length` bytes have moved or no more will.
    fn transfer(
        &mut self,
        offset: u64,
        length: usize,
        mut step: impl FnMut(&mut std::fs::File, usize) -> io::Result<usize>,
    ) -> io::Result<usize> {
        if self.position.take() != Some(offset) {
            self.file.seek(SeekFrom::Start(offset))?;
        }
        let mut done = 0;
        while done < length {
            match step(&mut self.file, done) {
                Ok(0) => break,
                Ok(count) => done += count,
                Err(error) => match error.kind() {
                    ErrorKind::Interrupted => {}
                    ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => break,
                    _ => return Err(error),
                },
            }
        }
        self.position = Some(offset + done as u64);
        Ok(done)
    }
}

impl File for FolderFile {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.transfer(offset, buffer.len(), |file, done| file.read(&mut buffer[done..]))
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        self.transfer(offset, bytes.len(), |file, done| file.write(&bytes[done..]))
    }

    fn set_size(&mut self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn modified(&self) -> io::Result<FileTime> {
        self.file.metadata()?.modified().map(to_file_time)
    }

    fn set_modified(&mut self, time: FileTime) -> io::Result<()> {
        if self.on_read_only_drive {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let time = LOCAL.to_timestamp(time.to_civil()).map_err(io::Error::other)?.into();
        #[cfg(windows)]
        if !self.is_writable {
            return reopen_for_attributes(&self.file)?.set_modified(time);
        }
        self.file.set_modified(time)
    }

    fn locks(&self) -> &dyn Locking {
        self
    }
}

impl Locking for FolderFile {
    fn lock(&self, range: Range<u64>) -> bool {
        let start = Instant::now();
        while !locks::try_lock(&self.file, self.is_writable, &range) {
            if start.elapsed() > LOCK_PATIENCE {
                return false;
            }
            // An uneven wait, so that two runs which keep each other out do not stay in step.
            std::thread::sleep(Duration::from_micros(100 + u64::from(start.elapsed().subsec_nanos() % 1009)));
        }
        true
    }

    fn lock_shared(&self, range: Range<u64>) {
        locks::lock_shared(&self.file, &range);
    }

    fn unlock(&self, range: Range<u64>) {
        locks::unlock(&self.file, &range);
    }

    fn is_locked(&self, range: Range<u64>) -> bool {
        locks::is_locked(&self.file, &range)
    }
}

/// Windows lets a handle set its file's time only with a right that one opened to read lacks. DOS asks for none.
#[cfg(windows)]
fn reopen_for_attributes(file: &std::fs::File) -> io::Result<std::fs::File> {
    use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle};

    use windows_sys::Win32::Storage::FileSystem::{
        FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_ATTRIBUTES, ReOpenFile,
    };

    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the handle is open, and the call gives a new one that nothing else owns, or the invalid one.
    let handle = unsafe {
        HandleOrInvalid::from_raw_handle(ReOpenFile(file.as_raw_handle(), FILE_WRITE_ATTRIBUTES, sharing, 0))
    };
    OwnedHandle::try_from(handle).map(Into::into).map_err(|_| io::Error::last_os_error())
}
