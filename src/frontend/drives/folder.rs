//! A host folder as a drive.
//!
//! Every path is resolved by cap-std beneath the folder's handle, so neither `..` nor a symbolic link leads out of
//! it. Only regular files are opened, nothing is cached, and nothing written is held back.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::fs::{Dir, OpenOptions, Permissions};

use super::file::FolderFile;
use super::{attributes, dot_names};
use crate::frontend::zone::to_file_time;
use crate::host::{Access, File, Files, Metadata};

#[derive(Clone)]
pub(super) struct Folder {
    root: Arc<Dir>,
    host_path: Arc<Path>,
    read_only: bool,
    has_dot_names: bool,
}

impl Folder {
    pub(super) fn open(path: &Path, read_only: bool, has_dot_names: bool) -> io::Result<Self> {
        let root = Arc::new(Dir::open_ambient_dir(path, cap_std::ambient_authority())?);
        Ok(Self { root, host_path: std::path::absolute(path)?.into(), read_only, has_dot_names })
    }

    /// The root, for an operation that changes something.
    fn writable(&self) -> io::Result<&Dir> {
        if self.read_only { Err(ErrorKind::PermissionDenied.into()) } else { Ok(&self.root) }
    }

    /// The path as cap-std takes it, if it is part of the drive and the host would take it for a file's.
    fn checked<'a>(&self, path: &'a Path) -> io::Result<&'a Path> {
        if cfg!(windows) && path.iter().any(|name| is_special_on_windows(&name.to_string_lossy())) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        if !self.has_dot_names && dot_names::is_hidden(&self.root, path) {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(if path.as_os_str().is_empty() { Path::new(".") } else { path })
    }

    /// As [`Self::checked`], for a name that is to be made.
    fn checked_new<'a>(&self, path: &'a Path) -> io::Result<&'a Path> {
        self.checked(path).map_err(|_| ErrorKind::PermissionDenied.into())
    }

    /// Whether a link leads to or above a folder on its own path, so that a walk through it would never end.
    fn leads_back(&self, link: &Path) -> bool {
        let real = |path: &Path| Some(Path::new(".").join(self.root.canonicalize(Path::new(".").join(path)).ok()?));
        let target = real(link).filter(|target| self.root.is_dir(target));
        target.is_some_and(|target| link.ancestors().skip(1).filter_map(real).any(|above| above.starts_with(&target)))
    }

    fn open_with(&self, path: &Path, writing: bool, options: &mut OpenOptions) -> io::Result<Box<dyn File>> {
        let root = if writing { self.writable()? } else { &self.root };
        // Without `nonblock`, opening a named pipe would hang.
        let file = root.open_with(path, options.read(true).write(writing).nonblock(true))?.into_std();
        let found = file.metadata()?;
        // The superuser may write to any file, but DOS's read-only attribute binds everyone.
        if !found.is_file() || writing && found.permissions().readonly() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        Ok(Box::new(FolderFile::new(file, writing, self.read_only)))
    }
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
        let mut names = Vec::new();
        for entry in self.root.read_dir(self.checked(folder)?)? {
            let entry = entry?;
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if !(is_link && self.leads_back(&folder.join(entry.file_name()))) {
                names.push(entry.file_name());
            }
        }
        names.retain(|name| self.has_dot_names || !dot_names::is_dot_name(name));
        Ok(names)
    }

    fn folder_stamp(&self, folder: &Path) -> Option<u64> {
        let modified = self.root.metadata(self.checked(folder).ok()?).ok()?.modified().ok()?.into_std();
        Some(modified.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos() as u64)
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let found = self.root.metadata(self.checked(path)?)?;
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
        if access != Access::Create {
            return self.open_with(self.checked(path)?, access != Access::Read, &mut OpenOptions::new());
        }
        let mut file = self.open_with(self.checked_new(path)?, true, OpenOptions::new().create(true))?;
        file.set_size(0)?;
        Ok(file)
    }

    fn create_new(&self, path: &Path) -> io::Result<Box<dyn File>> {
        self.open_with(self.checked_new(path)?, true, OpenOptions::new().create_new(true))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.writable()?.remove_file(self.checked(path)?)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (from, to) = (self.checked(from)?, self.checked_new(to)?);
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
        self.writable()?.create_dir(self.checked_new(path)?)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.writable()?.remove_dir(self.checked(path)?)
    }

    fn attributes(&self, path: &Path) -> u8 {
        attributes::get(&self.host_path.join(path)).unwrap_or(0)
    }

    fn set_attributes(&self, path: &Path, bits: u8) -> io::Result<()> {
        self.metadata(path)?;
        attributes::set(self.writable()?, self.checked(path)?, &self.host_path.join(path), bits)
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        let mut permissions = self.writable()?.metadata(self.checked(path)?)?.permissions();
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
