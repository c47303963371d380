//! Translating between the host's paths and DOS's before any program runs, by the rules that the program will meet.

use std::path::{Path, PathBuf};

use super::fs::{BOOT_DRIVE, FileSystem};
use super::shell;
use crate::host::{CodePage, Drives};

pub(crate) struct Names {
    fs: FileSystem,
    code_page: CodePage,
}

impl Names {
    pub(crate) fn new(drives: Drives, code_page: CodePage, working_folder: &Path) -> Self {
        Self { fs: FileSystem::new(drives, code_page, working_folder), code_page }
    }

    /// The full DOS path, in short names, of what is at `inside` on a drive.
    pub(crate) fn dos_path(&mut self, letter: char, inside: &Path) -> Option<String> {
        self.fs.path_of(letter, inside).map(|path| self.code_page.decode_all(&path.text()))
    }

    /// The folder in which the program starts.
    pub(crate) fn working_folder(&self) -> String {
        self.code_page.decode_all(&self.fs.current_directory(BOOT_DRIVE).text())
    }

    /// The drive, and the path within it, of the program that the shell would run for this name.
    pub(crate) fn find_program(&mut self, name: &str, path: &str) -> Option<(char, PathBuf)> {
        let (name, path) = (self.code_page.encode_all(name)?, self.code_page.encode_all(path)?);
        shell::find_program(&mut self.fs, &name, &path).map(|place| (char::from(b'A' + place.path.drive), place.host))
    }
}
