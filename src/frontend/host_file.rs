//! A file that the user named, which may be a pipe or a device.
//!
//! Opening, reading or writing one of those can wait for ever, and a signal does not cut the wait short. So each such
//! call is made on a thread, which is left behind at Ctrl-C or `--timeout`. A regular file needs no thread.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::signals;

/// How long a call may wait before signals are looked at. A pipe that keeps moving is completed even after one.
const PATIENCE: Duration = Duration::from_millis(200);
/// The most that one call moves, so that a slow pipe is seen to move.
const CHUNK: usize = 1 << 16;

pub(super) struct HostFile {
    /// None once a call has been left waiting.
    file: Option<Arc<File>>,
    may_wait: bool,
}

/// Whether `path` is a pipe, a terminal or the like, which can only be read or written straight through.
pub(super) fn is_device(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// The file's bytes, up to `limit` of them.
pub(super) fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    HostFile::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl HostFile {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Self::new(path, |path| File::open(path))
    }

    pub(super) fn create(path: &Path) -> io::Result<Self> {
        Self::new(path, |path| File::create(path))
    }

    fn new(path: &Path, open: fn(&Path) -> io::Result<File>) -> io::Result<Self> {
        let may_wait = is_device(path);
        let path = path.to_owned();
        let file = if may_wait { on_thread(move || open(&path))? } else { open(&path) }?;
        Ok(Self { file: Some(Arc::new(file)), may_wait })
    }

    fn file(&self) -> io::Result<&File> {
        self.file.as_deref().ok_or_else(given_up)
    }

    fn wait_for<T: Send + 'static>(
        &mut self,
        call: impl FnOnce(&File) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let file = self.file.take().ok_or_else(given_up)?;
        let shared = Arc::clone(&file);
        let result = on_thread(move || call(&shared))?;
        self.file = Some(file);
        result
    }
}

impl From<File> for HostFile {
    /// Of a regular file.
    fn from(file: File) -> Self {
        Self { file: Some(Arc::new(file)), may_wait: false }
    }
}

impl Read for HostFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.may_wait {
            return self.file()?.read(buffer);
        }
        // A writer that drips never keeps one call waiting.
        signals::check_without_program().map_err(|_| given_up())?;
        let mut bytes = vec![0; buffer.len().min(CHUNK)];
        let (count, bytes) = self.wait_for(move |mut file| Ok((file.read(&mut bytes)?, bytes)))?;
        buffer[..count].copy_from_slice(&bytes[..count]);
        Ok(count)
    }
}

impl Write for HostFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.may_wait {
            return self.file()?.write(bytes);
        }
        let bytes = bytes[..bytes.len().min(CHUNK)].to_vec();
        self.wait_for(move |mut file| file.write(&bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for HostFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file()?.seek(to)
    }
}

fn on_thread<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || _ = sender.send(call()))?;
    loop {
        match receiver.recv_timeout(PATIENCE) {
            Ok(result) => return Ok(result),
            Err(mpsc::RecvTimeoutError::Timeout) if signals::check_without_program().is_ok() => {}
            Err(_) => return Err(given_up()),
        }
    }
}

fn given_up() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "the run ended while waiting for it")
}
