//! The shell's pipes, each of which is a file in memory.

use std::io;
use std::path::Path;

use super::disk_file::Origin;
use super::{BOOT_DRIVE, FileSystem, Mode, OpenFile};
use crate::dos::error::DosResult;
use crate::host::{Access, File, Files, MemoryFiles};

/// Clones share their contents.
#[derive(Clone)]
pub(in crate::dos) struct Pipe {
    /// Tells which are clones of each other, once a state has been loaded.
    pub(super) number: u32,
    files: MemoryFiles,
}

jitdos_jit::record! { Pipe { number, files } }

impl Pipe {
    pub(super) fn file(&self, access: Access) -> io::Result<Box<dyn File>> {
        self.files.open(Path::new("pipe"), access)
    }

    pub(in crate::dos) fn open(&self, access: Access) -> DosResult<OpenFile> {
        Ok(OpenFile::disk(self.file(access)?, Origin::Pipe(self.clone()), BOOT_DRIVE, Mode::UPDATE))
    }
}

impl FileSystem {
    pub(in crate::dos) fn new_pipe(&mut self) -> Pipe {
        self.pipes_made = self.pipes_made.wrapping_add(1);
        Pipe { number: self.pipes_made, files: MemoryFiles::default() }
    }
}
