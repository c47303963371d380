//! What changes are kept for: an image, and how to know it again.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use crate::frontend::staged::Staged;
use crate::frontend::user_folders;
use crate::host::{Fingerprint, Image};

/// Clones share what is learnt of it.
#[derive(Clone)]
pub(in crate::frontend) struct Original(Arc<Inner>);

struct Inner {
    /// As the user gave it.
    path: PathBuf,
    image: Arc<dyn Image>,
    /// Whether nothing is at the path until there are changes to keep.
    is_unsaved: bool,
    fingerprint: OnceLock<Fingerprint>,
    /// Whether this run has a scripted generation to tell of.
    is_stored: AtomicBool,
}

impl Original {
    /// `image` stands for what is at `path`. It is read only if there are changes.
    pub(in crate::frontend) fn new(path: &Path, image: Arc<dyn Image>) -> Self {
        Self::with(path.into(), image, false)
    }

    /// For a floppy that came in a state or through a pipe, and so gets a file in the user's data folder.
    pub(in crate::frontend) fn without_file(image: Arc<dyn Image>) -> io::Result<Self> {
        let folder = user_folders::data().unwrap_or_else(std::env::temp_dir).join("floppies");
        Ok(Self::with(folder.join(format!("{:08x}.img", Fingerprint::of(&*image)?.crc)), image, true))
    }

    fn with(path: PathBuf, image: Arc<dyn Image>, is_unsaved: bool) -> Self {
        Self(Arc::new(Inner { path, image, is_unsaved, fingerprint: OnceLock::new(), is_stored: false.into() }))
    }

    pub(in crate::frontend) fn path(&self) -> &Path {
        &self.0.path
    }

    pub(super) fn fingerprint(&self) -> io::Result<Fingerprint> {
        if let Some(known) = self.0.fingerprint.get() {
            return Ok(*known);
        }
        let fingerprint = Fingerprint::of(&*self.0.image)?;
        Ok(*self.0.fingerprint.get_or_init(|| fingerprint))
    }

    /// Makes sure that there is a file at its path.
    pub(super) fn make_file(&self) -> io::Result<()> {
        let Inner { path, image, is_unsaved, .. } = &*self.0;
        if *is_unsaved && !path.exists() {
            let mut bytes = vec![0; image.size() as usize];
            image.read_at(0, &mut bytes)?;
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let staged = Staged::new(path)?;
            staged.file().write_all(&bytes)?;
            staged.commit()?;
        }
        Ok(())
    }

    pub(super) fn note_stored(&self, is_stored: bool) {
        self.0.is_stored.store(is_stored, Ordering::Relaxed);
    }

    pub(super) fn is_stored(&self) -> bool {
        self.0.is_stored.load(Ordering::Relaxed)
    }
}
