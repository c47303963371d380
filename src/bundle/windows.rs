//! An installed Windows 3 among a game's files: it is what to start, and it must be at the path that it was set up for.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{Candidate, extension, follow, read_text};
use crate::host::{Access, File, Files, Metadata, Subtree};

/// The WIN.COM in a folder, if Windows is installed there.
fn starter(files: &dyn Files, folder: &Path) -> Option<PathBuf> {
    follow(files, folder, "system.ini").and_then(|_| follow(files, folder, "win.com"))
}

/// On a drive that has Windows, makes helpers of the other programs in its folder and in DOS's, and of the batch files
/// that do not start it.
pub(super) fn prefer(programs: &mut [Candidate], files: &dyn Files) {
    let is_windows = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("win.com"))
            && path.parent().is_some_and(|folder| starter(files, folder).is_some())
    };
    let Some(windows) = programs.iter().map(|program| program.path.clone()).find(is_windows) else { return };
    let home = windows.parent().unwrap_or(&windows);
    for program in programs.iter_mut().filter(|program| program.path != windows) {
        let is_of_dos = program.path.iter().next().is_some_and(|folder| folder.eq_ignore_ascii_case("dos"));
        let is_other_batch = extension(&program.path) == "bat" && !starts_windows(files, &program.path);
        program.is_helper |= program.path.starts_with(home) || is_of_dos || is_other_batch;
    }
}

fn starts_windows(files: &dyn Files, batch: &Path) -> bool {
    let text = read_text(files, batch).unwrap_or_default().to_lowercase();
    let mut commands = text.lines().filter_map(|line| line.split_whitespace().next()?.rsplit(['\\', '@']).next());
    commands.any(|command| matches!(command, "win" | "win.com"))
}

/// The drive for a folder. If that is Windows's own, it goes where Program Manager expects its groups.
pub(super) fn drive_for(folder: Subtree) -> Subtree {
    match home_name(&folder) {
        Some(name) => Subtree::new(Box::new(OnlyFolder { name, files: folder })),
        None => folder,
    }
}

fn home_name(files: &dyn Files) -> Option<OsString> {
    let root = Path::new("");
    starter(files, root)?;
    let settings = read_text(files, &follow(files, root, "progman.ini")?).ok()?.to_uppercase();
    let group = settings.lines().find_map(|line| line.strip_prefix("GROUP")?.split_once("=C:\\"))?.1;
    let name = group.rsplit_once('\\')?.0;
    let is_plain =
        (1..=8).contains(&name.len()) && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
    is_plain.then(|| name.into())
}

/// A drive whose root holds one folder, and can be given nothing else.
struct OnlyFolder {
    name: OsString,
    files: Subtree,
}

impl OnlyFolder {
    /// The path within the folder of something that is there.
    fn inside<'a>(&self, path: &'a Path) -> io::Result<&'a Path> {
        path.strip_prefix(&self.name).or(Err(ErrorKind::NotFound.into()))
    }

    /// The same, for something that is to be made or changed.
    fn changeable<'a>(&self, path: &'a Path) -> io::Result<&'a Path> {
        self.inside(path).ok().filter(|path| !path.as_os_str().is_empty()).ok_or(ErrorKind::PermissionDenied.into())
    }
}

impl Files for OnlyFolder {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        if folder.as_os_str().is_empty() { Ok(vec![self.name.clone()]) } else { self.files.list(self.inside(folder)?) }
    }

    fn folder_stamp(&self, folder: &Path) -> Option<u64> {
        self.files.folder_stamp(self.inside(folder).ok()?)
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.files.metadata(if path.as_os_str().is_empty() { path } else { self.inside(path)? })
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        self.files.open(if access == Access::Create { self.changeable(path)? } else { self.inside(path)? }, access)
    }

    fn create_new(&self, path: &Path) -> io::Result<Box<dyn File>> {
        self.files.create_new(self.changeable(path)?)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.files.remove_file(self.changeable(path)?)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.files.rename(self.changeable(from)?, self.changeable(to)?)
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.files.create_folder(self.changeable(path)?)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.files.remove_folder(self.changeable(path)?)
    }

    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()> {
        self.files.set_read_only(self.changeable(path)?, read_only)
    }
}
