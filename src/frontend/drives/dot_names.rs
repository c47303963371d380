//! Keeps the host's names that begin with a dot off a drive: they hold keys, and scripts that the host will run.
//!
//! A path is followed here as the host would follow it, so that no link or alias leads to or through such a name.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;

const MAX_LINKS: usize = 40;

pub(super) fn is_dot_name(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// Whether `path` meets a dot name on its way from `root`. It need not exist.
pub(super) fn is_hidden(root: &Dir, path: &Path) -> bool {
    let mut links_left = MAX_LINKS;
    follow(root, &mut PathBuf::new(), path, &mut links_left).is_none()
}

/// Moves `place` along `path`, or gives None at a hidden name.
fn follow(root: &Dir, place: &mut PathBuf, path: &Path, links_left: &mut usize) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = place.pop(),
            Component::Normal(name) if !is_dot_name(name) => {
                let next = place.join(name);
                match root.symlink_metadata(&next) {
                    Ok(_) if is_alias(root, place, name) => return None,
                    Ok(found) if found.is_symlink() => {
                        *links_left = links_left.checked_sub(1)?;
                        follow(root, place, &root.read_link_contents(&next).ok()?, links_left)?;
                    }
                    _ => *place = next,
                }
            }
            _ => return None,
        }
    }
    Some(())
}

/// On NTFS and FAT the host answers to short names of its own, such as SSH~1 for .ssh, which it does not list.
fn is_alias(root: &Dir, folder: &Path, name: &OsStr) -> bool {
    let has_number = name.as_encoded_bytes().windows(2).any(|pair| pair[0] == b'~' && pair[1].is_ascii_digit());
    if !has_number || name.len() > "FILENAME.EXT".len() {
        return false;
    }
    let mut entries = root.read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    !entries.any(|entry| entry.file_name().eq_ignore_ascii_case(name))
}
