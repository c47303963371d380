//! The file behind a disk, and writing the disk's changes into it.
//!
//! An image is never written in place. A changed copy is made beside it, and takes its name once it is on the disk.

use std::fs;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::Place;
use super::host_image::HostImage;
use crate::bundle;
use crate::devices::disk::Disk;
use crate::frontend::changes::Original;
use crate::frontend::ending::Ending;
use crate::frontend::staged::Staged;
use crate::host::changes::{Change, Layer};
use crate::host::{Fingerprint, Image};

const CHUNK: usize = 1 << 16;

pub(in crate::frontend) struct ImageFile {
    pub(in crate::frontend) original: Original,
    image: HostImage,
    /// Its size and time when it was opened, unless the disk is only made from it, as from source.
    stamp: Option<(u64, SystemTime)>,
}

fn stamp_of(path: &Path) -> Option<(u64, SystemTime)> {
    let found = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((found.len(), found.modified().ok()?))
}

impl ImageFile {
    pub(super) fn open(place: &Place) -> io::Result<Self> {
        let (stamp, image) = match place {
            Place::Host(path) => (stamp_of(path), HostImage::open(path)?),
            Place::Packed { files, path, .. } => (None, HostImage::Other(bundle::image_of(files, path)?)),
        };
        let is_piped = matches!((place, &image, stamp), (Place::Host(_), HostImage::Other(_), None));
        let (stamp, image) = image.unpacked()?.map_or((stamp, image), |unpacked| (None, unpacked));
        let shared = Arc::new(image.clone());
        let original = if is_piped { Original::without_file(shared)? } else { Original::new(place.name(), shared) };
        Ok(Self { original, image, stamp })
    }

    /// For a disk that is made from the file at `path`, or from none.
    pub(in crate::frontend) fn made(path: Option<&Path>, image: Arc<dyn Image>) -> io::Result<Self> {
        let original = match path {
            Some(path) => Original::new(path, image.clone()),
            None => Original::without_file(image.clone())?,
        };
        Ok(Self { original, image: HostImage::Other(image), stamp: None })
    }

    pub(super) fn image(&self) -> impl Image + use<> {
        self.image.clone()
    }

    /// Finds out whether saving will be allowed.
    pub(super) fn check_replaceable(&self) -> io::Result<()> {
        self.stamp
            .ok_or_else(|| io::Error::other("only a plain file can be replaced safely: --export-changes makes one"))?;
        Staged::new(self.original.path()).map(drop)
    }

    /// Writes all of `disk` to a file that is to become `target`.
    pub(in crate::frontend) fn stage(&self, disk: &Disk, target: &Path) -> io::Result<Staged> {
        let staged = Staged::new(target)?;
        let mut file = staged.file();
        file.set_len(disk.changed_size())?;
        let mut put = |offset, bytes: &[u8]| file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(bytes));
        let (mut chunk, zeros, mut end) = (vec![0; CHUNK], vec![0; CHUNK], 0);
        while let Some(offset) = self.image.next_data(end) {
            let length = (self.image.size() - offset).min(CHUNK as u64) as usize;
            self.image.read_at(offset, &mut chunk[..length])?;
            if chunk[..length] != zeros[..length] {
                put(offset, &chunk[..length])?;
            }
            end = offset + length as u64;
        }
        disk.written.describe(&mut |change| match change {
            Change::Sectors { offset, bytes } => put(offset, bytes),
            _ => Ok(()),
        })?;
        file.sync_all()?;
        Ok(staged)
    }

    /// Makes the image what `disk` is. `commit` is given the new fingerprint, and the step that replaces the file.
    pub(in crate::frontend) fn save(
        &self,
        disk: &Disk,
        commit: impl FnOnce(Fingerprint, Box<dyn FnOnce() -> io::Result<()> + '_>) -> io::Result<()>,
    ) -> Result<(), Ending> {
        let path = self.original.path();
        let check_unchanged = || match stamp_of(path) {
            stamp if stamp == self.stamp => Ok(()),
            _ => Err(io::Error::other("something else has changed it during the run")),
        };
        let save = || {
            self.check_replaceable().and_then(|()| check_unchanged())?;
            let staged = self.stage(disk, path)?;
            let new = HostImage::File(Arc::new(Mutex::new(staged.file().try_clone()?)), disk.changed_size());
            let replace = || {
                check_unchanged()?;
                // Windows will not replace a file that is open. The copy differs only where the guest's writes hide it.
                if let (true, HostImage::File(old, _)) = (cfg!(windows), &self.image) {
                    *old.lock().unwrap_or_else(PoisonError::into_inner) = staged.file().try_clone()?;
                }
                staged.commit().map(drop)
            };
            commit(Fingerprint::of(&new)?, Box::new(replace))
        };
        save().map_err(|error| {
            Ending::Failed(format!("cannot write {}, which is left as it was: {error}", path.display()))
        })
    }
}
