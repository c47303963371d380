//! What the machine asks of the world outside it: files and a console.
//!
//! Nothing here blocks or touches the host. The command supplies the real implementations, and the in-memory ones
//! serve embedders and tests.

mod code_page;
mod console;
mod files;
mod memory_files;
mod stdio;

pub use code_page::CodePage;
pub use console::{Console, Input, MemoryConsole, Stream};
pub use files::{Access, Drives, File, FileTime, Files, Metadata};
pub use memory_files::MemoryFiles;
pub(crate) use stdio::Stdio;
