//! Programs: their files, their start, their children and their end.

mod entry;
mod environment;
mod exec;
mod foreign;
mod image;
mod program;
mod psp;
mod start;
mod terminate;

pub use entry::Entry;
pub(super) use environment::Environment;
pub(super) use exec::MAX_TAIL;
#[cfg(feature = "downloads")]
pub(crate) use image::MAX_LOADED_SIZE;
pub(crate) use program::is_text;
pub use program::{Home, LoadError, Program};
pub(super) use psp::Psp;
pub(super) use terminate::Ending;
