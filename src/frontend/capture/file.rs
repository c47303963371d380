//! The files that jitdos writes for the user.
//!
//! Every path is checked before the run, without touching what is there. A file that is written at one go replaces
//! the old one only when it is whole. A failure names the file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::frontend::console::tty;
use crate::frontend::ending::Ending;
use crate::frontend::host_file::{HostFile, is_device};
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

/// Where `path` really is, whether or not it exists yet.
fn resolved(path: &Path) -> PathBuf {
    let by_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(by_folder).unwrap_or_else(|| path.into())
}

/// Makes `bytes` the contents of `path`.
pub(in crate::frontend) fn replace(path: &Path, bytes: &[u8]) -> Result<(), Ending> {
    if path == Path::new(STDOUT) {
        return tty::write(Stream::Output, bytes);
    }
    let written = match fs::metadata(path) {
        Ok(old) if old.is_file() => replace_whole(&resolved(path), bytes, Some(old.permissions())),
        Ok(_) => HostFile::create(path).and_then(|mut file| file.write_all(bytes)),
        Err(_) if path.is_symlink() => fs::write(path, bytes),
        Err(_) => replace_whole(&resolved(path), bytes, None),
    };
    written.map_err(|error| Ending::cannot_write(path.display(), &error))
}

fn replace_whole(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut new = tempfile::Builder::new().prefix(".jitdos-").make_in(folder, |name| File::create_new(name))?;
    let is_replacement = permissions.is_some();
    permissions.map_or(Ok(()), |permissions| new.as_file().set_permissions(permissions))?;
    new.as_file_mut().write_all(bytes)?;
    if is_replacement {
        new.as_file().sync_all()?;
    }
    new.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The first of `jitdos-1.EXTENSION`, `jitdos-2.EXTENSION` and so on that is free in the current directory.
pub(in crate::frontend) fn unused_name(extension: &str) -> PathBuf {
    let mut names = (1..=u32::MAX).map(|number| PathBuf::from(format!("jitdos-{number}.{extension}")));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

/// A file, or standard output, that is written as the run goes.
pub(in crate::frontend) struct Output {
    path: PathBuf,
    file: Option<BufWriter<HostFile>>,
    for_stdout: Vec<u8>,
}

impl Output {
    pub(in crate::frontend) fn create(path: &Path) -> Result<Self, Ending> {
        let file = (path != Path::new(STDOUT)).then(|| HostFile::create(path)).transpose();
        let file = file.map_err(|error| Ending::cannot_write(path.display(), &error))?;
        let file = file.map(|file| BufWriter::with_capacity(BUFFER_SIZE, file));
        Ok(Self { path: path.into(), file, for_stdout: Vec::new() })
    }

    pub(in crate::frontend) fn path(&self) -> &Path {
        &self.path
    }

    pub(in crate::frontend) fn write(&mut self, bytes: &[u8]) -> Result<(), Ending> {
        if let Some(file) = &mut self.file {
            return file.write_all(bytes).map_err(|error| Ending::cannot_write(self.path.display(), &error));
        }
        self.for_stdout.extend_from_slice(bytes);
        if self.for_stdout.len() < BUFFER_SIZE { Ok(()) } else { self.flush() }
    }

    pub(in crate::frontend) fn write_line(&mut self, line: &str) -> Result<(), Ending> {
        self.write(line.as_bytes()).and_then(|()| self.write(b"\n"))
    }

    pub(in crate::frontend) fn flush(&mut self) -> Result<(), Ending> {
        match &mut self.file {
            Some(file) => file.flush().map_err(|error| Ending::cannot_write(self.path.display(), &error)),
            None => tty::write(Stream::Output, &std::mem::take(&mut self.for_stdout)),
        }
    }
}
