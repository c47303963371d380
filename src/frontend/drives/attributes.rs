//! Where the host keeps DOS's hidden and system attributes, so that they outlast a run and follow the file.
//!
//! Windows has them itself. Elsewhere they are in the extended attribute that Wine and Samba use. Each `path` has
//! already been found inside its drive's `root`, and `host_path` is the same as the host names it.

pub(super) use self::host::{get, set};

/// Hidden and system, which DOS and Windows number alike.
const KEPT: u8 = 0x06;

#[cfg(unix)]
mod host {
    use std::io;
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    use cap_fs_ext::OpenOptionsSyncExt;
    use cap_std::fs::{Dir, OpenOptions};
    use xattr::FileExt;

    use super::KEPT;

    const NAME: &str = "user.DOSATTRIB";

    /// The value is a number as in `0x22`. Samba puts more after it.
    pub(in super::super) fn get(host_path: &Path) -> Option<u8> {
        let value = xattr::get_deref(host_path, NAME).ok()??;
        let digits = value.strip_prefix(b"0x")?.split(|byte| !byte.is_ascii_hexdigit()).next()?;
        Some(u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()? as u8 & KEPT)
    }

    pub(in super::super) fn set(root: &Dir, path: &Path, _: &Path, bits: u8) -> io::Result<()> {
        let file = root.open_with(path, OpenOptions::new().read(true).nonblock(true))?.into_std();
        let change = || match bits & KEPT {
            0 => file.remove_xattr(NAME),
            bits => file.set_xattr(NAME, format!("{bits:#x}").as_bytes()),
        };
        // DOS may change the attributes of a read-only file, but the host wants the right to write it.
        let permissions = file.metadata()?.permissions();
        if !permissions.readonly() {
            return change();
        }
        file.set_permissions(PermissionsExt::from_mode(permissions.mode() | 0o200))?;
        change().and(file.set_permissions(permissions))
    }
}

#[cfg(windows)]
mod host {
    use std::io;
    use std::os::windows::ffi::OsStrExt;
    use std::os::windows::fs::MetadataExt;
    use std::path::Path;

    use cap_std::fs::Dir;
    use windows_sys::Win32::Storage::FileSystem::{FILE_ATTRIBUTE_NORMAL, SetFileAttributesW};

    use super::KEPT;

    pub(in super::super) fn get(host_path: &Path) -> Option<u8> {
        Some(host_path.symlink_metadata().ok()?.file_attributes() as u8 & KEPT)
    }

    pub(in super::super) fn set(_: &Dir, _: &Path, host_path: &Path, bits: u8) -> io::Result<()> {
        let others = host_path.symlink_metadata()?.file_attributes() & !u32::from(KEPT);
        let name: Vec<u16> = host_path.as_os_str().encode_wide().chain([0]).collect();
        // SAFETY: the name ends with a zero, and outlives the call. "Normal" counts only where no other bit is set.
        let is_set =
            unsafe { SetFileAttributesW(name.as_ptr(), others | u32::from(bits & KEPT) | FILE_ATTRIBUTE_NORMAL) };
        if is_set == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}
