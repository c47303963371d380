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
mod locks;
mod memory_files;
mod stdio;
mod watched;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use code_page::CodePage;
pub use console::{Console, Input, MemoryConsole, Stream};
pub use files::{Access, Drives, File, FileTime, Files, Metadata};
pub(crate) use fingerprint::Fingerprint;
pub use image::Image;
pub(crate) use line_ends::CrLf;
pub use memory_files::MemoryFiles;
pub(crate) use stdio::Stdio;
pub(crate) use watched::Traffic;

/// A value that the in-memory console and drive share between their clones.
#[derive(Debug, Default)]
struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
