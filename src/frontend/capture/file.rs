//! The files that jitdos writes for the user.
//!
//! Every path is checked before the run, without touching what is there. A new file replaces an old one only
//! when it is whole, or for a log, when its first part is. A failure names the file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::frontend::console::tty;
use crate::frontend::ending::Ending;
use crate::frontend::host_file::{HostFile, is_device};
use crate::frontend::staged::{Staged, resolved};
use crate::host::Stream;

/// The name that stands for standard output.
pub(in crate::frontend) const STDOUT: &str = "-";
const BUFFER_SIZE: usize = 1 << 16;

/// Refuses outputs that cannot be written, or that would overwrite each other or one of `inputs`.
pub(in crate::frontend) fn check_outputs(outputs: &[&Path], inputs: &[&Path]) -> Result<(), Ending> {
    if outputs.is_empty() {
        return Ok(());
    }
    let mut used: Vec<PathBuf> = inputs.iter().map(|path| resolved(path)).collect();
    for &path in outputs.iter().filter(|&&path| path != Path::new(STDOUT) && !is_device(path)) {
        let place = resolved(path);
        if used.contains(&place) {
            return Err(Ending::Failed(format!("cannot write {}: the command uses that file twice", path.display())));
        }
        let writable = match OpenOptions::new().write(true).open(path) {
            Err(error)
                if error.kind() == io::ErrorKind::NotFound
                    && !path.to_string_lossy().ends_with(std::path::is_separator) =>
            {
                File::create_new(&place).and_then(|_| fs::remove_file(&place))
            }
            opened => opened.map(drop),
        };
        writable.map_err(|error| Ending::cannot_write(path.display(), &error))?;
        used.push(place);
    }
    Ok(())
}

/// Makes `bytes` the contents of `path`.
pub(in crate::frontend) fn replace(path: &Path, bytes: &[u8]) -> Result<(), Ending> {
    if is_stream(path) {
        let mut output = Output::create(path)?;
        return output.write(bytes).and_then(|()| output.flush());
    }
    let write = || {
        let staged = Staged::new(path)?;
        staged.file().write_all(bytes)?;
        staged.commit().map(drop)
    };
    write().map_err(|error| Ending::cannot_write(path.display(), &error))
}

/// Whether `path` can only be written straight through. /dev/stdout is such a stream even when it leads to a file.
pub(in crate::frontend) fn is_stream(path: &Path) -> bool {
    let names_a_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|top| path.starts_with(top));
    path == Path::new(STDOUT) || names_a_descriptor || is_device(path)
}

/// The old file that a stream is to replace, which stays until the stream is known to be good.
pub(super) struct Replacement(Option<Staged>);

impl Replacement {
    /// Opens a file to be written bit by bit. Where there is nothing to lose it has its name at once.
    pub(super) fn begin(path: &Path) -> io::Result<(HostFile, Self)> {
        if is_stream(path) || !fs::metadata(path).is_ok_and(|old| old.len() > 0) {
            return Ok((HostFile::create(path)?, Self(None)));
        }
        let staged = Staged::new(path)?;
        Ok((staged.file().try_clone()?.into(), Self(Some(staged))))
    }

    /// Leaves the old file as it is, for good.
    pub(super) fn abandon(&mut self) {
        self.0 = None;
    }

    pub(super) fn commit(&mut self) -> io::Result<()> {
        self.0.take().map_or(Ok(()), |staged| staged.commit().map(drop))
    }
}

/// The first of `jitdos-1.EXTENSION`, `jitdos-2.EXTENSION` and so on that is free in the current directory.
pub(in crate::frontend) fn unused_name(extension: &str) -> PathBuf {
    let mut names = (1..=u32::MAX).map(|number| PathBuf::from(format!("jitdos-{number}.{extension}")));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

/// A file, or standard output, that is written as the run goes. An old file of that name stays until the first flush.
pub(in crate::frontend) struct Output {
    path: PathBuf,
    file: Option<(BufWriter<HostFile>, Replacement)>,
    for_stdout: Vec<u8>,
}

impl Output {
    pub(in crate::frontend) fn create(path: &Path) -> Result<Self, Ending> {
        let file = (path != Path::new(STDOUT)).then(|| Replacement::begin(path)).transpose();
        let file = file.map_err(|error| Ending::cannot_write(path.display(), &error))?;
        let file = file.map(|(file, replacement)| (BufWriter::with_capacity(BUFFER_SIZE, file), replacement));
        Ok(Self { path: path.into(), file, for_stdout: Vec::new() })
    }

    pub(in crate::frontend) fn path(&self) -> &Path {
        &self.path
    }

    pub(in crate::frontend) fn write(&mut self, bytes: &[u8]) -> Result<(), Ending> {
        if let Some((file, replacement)) = &mut self.file {
            let written = file.write_all(bytes).inspect_err(|_| replacement.abandon());
            return written.map_err(|error| Ending::cannot_write(self.path.display(), &error));
        }
        self.for_stdout.extend_from_slice(bytes);
        if self.for_stdout.len() < BUFFER_SIZE { Ok(()) } else { self.flush() }
    }

    pub(in crate::frontend) fn write_line(&mut self, line: &str) -> Result<(), Ending> {
        self.write(line.as_bytes()).and_then(|()| self.write(b"\n"))
    }

    pub(in crate::frontend) fn flush(&mut self) -> Result<(), Ending> {
        let Some((file, replacement)) = &mut self.file else {
            return tty::write(Stream::Output, &std::mem::take(&mut self.for_stdout));
        };
        let flushed = file.flush().inspect_err(|_| replacement.abandon()).and_then(|()| replacement.commit());
        flushed.map_err(|error| Ending::cannot_write(self.path.display(), &error))
    }
}
