//! A drive that panics if DOS gives it a path that could lead outside.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use jitdos::host::{Access, File, Files, MemoryFiles, Metadata};

pub struct GuardedDrive(pub MemoryFiles);

fn inside(path: &Path) -> &Path {
    let is_plain = |name: &str| !matches!(name, "." | ".." | "/") && !name.contains(['\\', ':', '\0']);
    assert!(path.iter().all(|name| is_plain(&name.to_string_lossy())), "DOS asked for {path:?}");
    path
}

impl Files for GuardedDrive {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.0.list(inside(folder))
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.0.metadata(inside(path))
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        self.0.open(inside(path), access)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.0.remove_file(inside(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.0.rename(inside(from), inside(to))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.0.create_folder(inside(path))
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.0.remove_folder(inside(path))
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        self.0.set_read_only(inside(path), read_only)
    }
}
