//! Where an image is, and opening it as a disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ImageFile;
use crate::bundle;
use crate::devices::disk::{BootError, Disk};
use crate::frontend::changes::quoted;
use crate::frontend::derived::{self, Derived};
use crate::frontend::ending::{Ending, refusal};
use crate::frontend::options::Options;
use crate::frontend::{drives, game};
use crate::host::{Image, Subtree};

/// What an option says that an image is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::frontend) enum Kind {
    Any,
    Cd,
}

pub(in crate::frontend) enum Place {
    Host(PathBuf),
    /// At `path` in a ZIP's `files`. Its name is the ZIP's path and then that one.
    Packed {
        files: Subtree,
        path: PathBuf,
        name: PathBuf,
    },
}

/// An error in words, with the command that mends the file at `path`, if there is one.
fn with_remedy(error: &BootError, path: &Path) -> String {
    if !error.is_virtual_disk() {
        return error.to_string();
    }
    let raw = path.with_extension("img");
    // qemu-img would replace a file without asking.
    let mut names = std::iter::successors(Some(raw), |taken| Some(taken.with_extension("raw.img")));
    let raw = names.find(|name| !name.exists()).unwrap_or_default();
    format!("{error}: qemu-img convert -O raw {} {}", quoted(path), quoted(&raw))
}

impl Place {
    pub(in crate::frontend) fn name(&self) -> &Path {
        match self {
            Self::Host(name) | Self::Packed { name, .. } => name,
        }
    }

    /// The CUE sheet that this is or has, in the files that such a sheet may name.
    fn sheet(&self) -> Option<(Subtree, PathBuf)> {
        let (files, path) = match self {
            Self::Packed { files, path, .. } => (files.clone(), path.clone()),
            Self::Host(path) => drives::folder_and_name(path).ok()?,
        };
        bundle::sheet_of(&files, &path).map(|sheet| (files, sheet))
    }

    pub(in crate::frontend) fn open(&self, kind: Kind) -> Result<(ImageFile, Disk), Ending> {
        let (name, extension) = (self.name(), bundle::extension(self.name()));
        let is_cd = kind == Kind::Cd || matches!(&*extension, "iso" | "cue");
        if let Some((files, sheet)) =
            (is_cd || matches!(&*extension, "bin" | "gog" | "ins" | "inst")).then(|| self.sheet()).flatten()
        {
            let disk = Disk::of_disc(bundle::read_disc(&files, &sheet).map_err(|cause| refusal(name, cause))?);
            return Ok((ImageFile::made(Some(name), disk.image.clone()).map_err(Ending::failed)?, disk));
        }
        let file = ImageFile::open(self).map_err(|error| Ending::cannot_read(name, error))?;
        let disk = if is_cd { Disk::cdrom(file.image()) } else { Disk::new(file.image()) };
        Ok((file, disk.map_err(|error| refusal(name, with_remedy(&error, name)))?))
    }
}

/// A disk that has been made from the file at `path`.
pub(in crate::frontend) fn open_made(path: &Path, bytes: Vec<u8>) -> Result<(ImageFile, Disk), Ending> {
    let image: Arc<dyn Image> = Arc::new(bytes);
    let disk = Disk::new(image.clone()).map_err(|error: BootError| refusal(path, error))?;
    Ok((ImageFile::made(Some(path), image).map_err(Ending::failed)?, disk))
}

/// The disk that a file is or makes, with no changes. It may be in a ZIP, as in `game.zip/disk1.img`.
pub(in crate::frontend) fn open_original(path: &Path, options: &Options) -> Result<(ImageFile, Disk), Ending> {
    if derived::is_origin(path) {
        return open_made(path, Derived::new(path, options)?.file.disk().unwrap_or_default());
    }
    let place = match path.ancestors().skip(1).find(|above| above.is_file()) {
        Some(zip) => {
            let inside = path.strip_prefix(zip).unwrap_or(path).into();
            Place::Packed { files: game::open_zip(zip)?.0, path: inside, name: path.into() }
        }
        None => Place::Host(path.into()),
    };
    place.open(Kind::Any)
}
