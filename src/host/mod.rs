//! What the machine asks of the world outside it: files and a console.
//!
//! Nothing here blocks or touches the host. The command supplies the real implementations, and the in-memory ones
//! serve embedders and tests.

pub(crate) mod changes;
mod code_page;
mod console;
mod files;
mod fingerprint;
mod image;
mod line_ends;
pub(crate) mod locks;
mod memory_files;
#[cfg(feature = "downloads")]
pub(crate) mod overlay;
mod read_only;
mod stdio;
mod subtree;
mod watched;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use code_page::CodePage;
pub use console::{Console, Input, MemoryConsole, Stream};
pub use files::{Access, Drives, File, FileTime, Files, Locking, Metadata};
pub(crate) use fingerprint::Fingerprint;
pub use image::Image;
pub(crate) use image::{Extent, read_some};
pub(crate) use line_ends::CrLf;
pub use memory_files::MemoryFiles;
pub(crate) use read_only::{Archive, ReadOnly};
pub(crate) use stdio::Stdio;
pub(crate) use subtree::Subtree;
pub(crate) use watched::Traffic;

/// A value that clones share.
#[derive(Debug, Default)]
pub(crate) struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
