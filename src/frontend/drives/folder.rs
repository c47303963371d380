//! A host folder as a drive.
//!
//! Every path is resolved by cap-std beneath the folder's handle, so neither `..` nor a symbolic link leads out of
//! it. Only regular files are opened, nothing is cached, and nothing written is held back.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::fs::{Dir, OpenOptions, Permissions};
use jiff::Timestamp;

use crate::frontend::zone::LOCAL;
use crate::host::{Access, File, FileTime, Files, Metadata};

#[derive(Clone)]
pub(super) struct Folder {
    root: Arc<Dir>,
    read_only: bool,
}

impl Folder {
    pub(super) fn open(path: &Path, read_only: bool) -> io::Result<Self> {
        Ok(Self { root: Arc::new(Dir::open_ambient_dir(path, cap_std::ambient_authority())?), read_only })
    }

    pub(super) fn into_read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// The root, for an operation that changes something.
    fn writable(&self) -> io::Result<&Dir> {
        if self.read_only { Err(ErrorKind::PermissionDenied.into()) } else { Ok(&self.root) }
    }
}

/// The path as cap-std takes it, if the host would take it for a file's.
fn checked(path: &Path) -> io::Result<&Path> {
    if cfg!(windows) && path.iter().any(|name| is_special_on_windows(&name.to_string_lossy())) {
        return Err(ErrorKind::PermissionDenied.into());
    }
    Ok(if path.as_os_str().is_empty() { Path::new(".") } else { path })
}

/// Whether Windows would take a name for a device, for a file's hidden stream, or for another name. It has more devices
/// than DOS, so a program may well use one of these.
fn is_special_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end_matches(' ').to_ascii_uppercase();
    let number = stem.strip_prefix("COM").or(stem.strip_prefix("LPT")).and_then(|rest| rest.parse::<char>().ok());
    number.is_some_and(|number| matches!(number, '0'..='9' | '¹' | '²' | '³'))
        || matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$")
        || name.contains(':')
        || name.ends_with(['.', ' '])
}

impl Files for Folder {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.root.read_dir(checked(folder)?)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    fn folder_stamp(&self, folder: &Path) -> Option<u64> {
        let modified = self.root.metadata(checked(folder).ok()?).ok()?.modified().ok()?.into_std();
        Some(modified.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos() as u64)
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let found = self.root.metadata(checked(path)?)?;
        if !found.is_dir() && !found.is_file() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        Ok(Metadata {
            is_folder: found.is_dir(),
            read_only: found.is_file() && found.permissions().readonly(),
            size: if found.is_dir() { 0 } else { found.len() },
            modified: to_file_time(found.modified()?.into_std()),
        })
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        let writing = access != Access::Read;
        let root = if writing { self.writable()? } else { &self.root };
        let mut options = OpenOptions::new();
        // Without `nonblock`, opening a named pipe would hang.
        options.read(true).write(writing).create(access == Access::Create).nonblock(true);
        let file = root.open_with(checked(path)?, &options)?.into_std();
        let found = file.metadata()?;
        // The superuser may write to any file, but DOS's read-only attribute binds everyone.
        if !found.is_file() || writing && found.permissions().readonly() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        if access == Access::Create {
            file.set_len(0)?;
        }
        Ok(Box::new(HostFile { file, position: Some(0), on_read_only_drive: self.read_only }))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.writable()?.remove_file(checked(path)?)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (from, to) = (checked(from)?, checked(to)?);
        // The host would replace the target in silence. One that ignores letter case also finds the source by that name.
        let is_respelling = || {
            let names = to.parent().and_then(|folder| self.list(folder).ok());
            from.to_string_lossy().to_lowercase() == to.to_string_lossy().to_lowercase()
                && names.is_some_and(|names| !names.iter().any(|name| Some(&**name) == to.file_name()))
        };
        if self.root.symlink_metadata(to).is_ok() && !is_respelling() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        self.writable()?.rename(from, &self.root, to)
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.writable()?.create_dir(checked(path)?)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.writable()?.remove_dir(checked(path)?)
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        let mut permissions = self.writable()?.metadata(checked(path)?)?.permissions();
        change_read_only(&mut permissions, read_only);
        self.root.set_permissions(path, permissions)
    }
}

/// Gives the right to write back to the owner alone, where `set_readonly` would give it to everyone.
#[cfg(unix)]
fn change_read_only(permissions: &mut Permissions, read_only: bool) {
    use cap_std::fs::PermissionsExt;
    permissions.set_mode(if read_only { permissions.mode() & !0o222 } else { permissions.mode() | 0o200 });
}

#[cfg(not(unix))]
fn change_read_only(permissions: &mut Permissions, read_only: bool) {
    permissions.set_readonly(read_only);
}

struct HostFile {
    file: std::fs::File,
    /// Where the host's file pointer is, if known, which saves a system call in sequential access.
    position: Option<u64>,
    on_read_only_drive: bool,
}

impl HostFile {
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

impl File for HostFile {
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
        self.file.set_modified(LOCAL.to_timestamp(time.to_civil()).map_err(io::Error::other)?.into())
    }
}

fn to_file_time(time: SystemTime) -> FileTime {
    Timestamp::try_from(time).map_or(FileTime::EPOCH, |time| FileTime::from_civil(LOCAL.to_datetime(time)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_reserves_its_devices_with_any_extension_and_what_it_would_rename() {
        for name in ["com9", "LPT5.TXT", "Com¹", "conout$", "aux .tar.gz", "a.txt:hidden", "dot.", "space "] {
            assert!(is_special_on_windows(name), "{name}");
        }
        for name in ["com", "com10", "command.com", "console", "a.con", ".git"] {
            assert!(!is_special_on_windows(name), "{name}");
        }
    }
}
