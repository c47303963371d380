//! Tying a DOS that has been loaded from a state to this run's drives.
//!
//! A state names only drive letters and paths inside them. Opening its files again never creates or changes one.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jitdos_jit::state::is_plain_name;

use super::open_file::{DiskFile, Origin};
use super::{BOOT_DRIVE, FileSystem, Mode, OpenFile, Target};
use crate::devices::disk::Disks;
use crate::dos::Dos;
use crate::host::{Access, File, FileTime, Fingerprint};
use crate::notices::Notices;

/// Whether a name stays plain with an extension after it.
pub(super) fn is_plain_stem(stem: &str) -> bool {
    is_plain_name(format!("{stem}.x").as_ref())
}

/// A file that was open when a state was saved.
pub(crate) struct Dependency {
    drive: u8,
    path: PathBuf,
    /// Whether it was open for writing, so that the run which saved the state may have gone on to change it.
    is_written: bool,
    /// None if it had already left its path.
    fingerprint: Option<Fingerprint>,
}

jitdos_jit::record! { Dependency { drive, path, is_written, fingerprint } check |it, _| it.drive < 26 }

/// What a state needs of the drives, and does not find. A file is named by its drive and its path there.
pub(crate) enum Unmet {
    Drive(char),
    Missing(String),
    Changed(String),
}

fn letter(drive: u8) -> char {
    char::from(b'A'.saturating_add(drive))
}

fn shown(drive: u8, path: &Path) -> String {
    format!("{} on drive {}:", path.display(), letter(drive))
}

/// Stands in for a file that is not there any more.
pub(super) struct Lost;

impl File for Lost {
    fn read_at(&mut self, _: u64, _: &mut [u8]) -> io::Result<usize> {
        Err(ErrorKind::PermissionDenied.into())
    }

    fn write_at(&mut self, _: u64, _: &[u8]) -> io::Result<usize> {
        Err(ErrorKind::PermissionDenied.into())
    }

    fn set_size(&mut self, _: u64) -> io::Result<()> {
        Err(ErrorKind::PermissionDenied.into())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(0)
    }

    fn modified(&self) -> io::Result<FileTime> {
        Ok(FileTime::EPOCH)
    }

    fn set_modified(&mut self, _: FileTime) -> io::Result<()> {
        Err(ErrorKind::PermissionDenied.into())
    }
}

impl FileSystem {
    fn reopen(&self, drive: u8, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        self.drives.get(&drive).ok_or(ErrorKind::NotFound)?.files.open(path, access)
    }

    fn fingerprint(&self, drive: u8, path: &Path) -> Option<Fingerprint> {
        let mut file = self.reopen(drive, path, Access::Read).ok()?;
        Fingerprint::new(file.size().ok()?, |offset, buffer| file.read_at(offset, buffer).map(drop)).ok()
    }

    fn rebind(&self, disk: &mut DiskFile, mode: Mode, notices: &mut Notices) {
        let Origin::Drive(path) = &disk.origin else { return };
        let writable = mode.writes().then(|| self.reopen(disk.drive, path, Access::Update).ok()).flatten();
        match writable.map_or_else(|| self.reopen(disk.drive, path, Access::Read), Ok) {
            Ok(file) => disk.file = file,
            Err(_) => notices.warn(format!("{} has gone, though the program has it open", shown(disk.drive, path))),
        }
        if disk.is_converted && !disk.written {
            disk.convert().ok();
        }
    }
}

impl Dos {
    /// The open files on the host's drives, as they are now.
    pub(crate) fn dependencies(&self) -> Vec<Dependency> {
        let mut found: Vec<Dependency> = Vec::new();
        for OpenFile { target, mode, .. } in self.files.files().chain(self.fcbs.files()) {
            let Target::Disk(DiskFile { origin: Origin::Drive(path), drive, .. }) = target else { continue };
            match found.iter_mut().find(|known| (known.drive, &known.path) == (*drive, path)) {
                Some(known) => known.is_written |= mode.writes(),
                None if self.own_drive.is_some() && *drive == BOOT_DRIVE => {}
                None => {
                    let fingerprint = self.fs.fingerprint(*drive, path);
                    found.push(Dependency {
                        drive: *drive,
                        path: path.clone(),
                        is_written: mode.writes(),
                        fingerprint,
                    });
                }
            }
        }
        found
    }

    /// Sees whether this DOS's drives have what a `loaded` one needs, and gives warnings of what is only doubtful.
    pub(crate) fn can_host(&self, loaded: &Self, dependencies: &[Dependency]) -> Result<Vec<String>, Unmet> {
        let mut needed = dependencies.iter().map(|file| file.drive).chain([loaded.fs.current_drive]);
        if let Some(drive) = needed.find(|drive| !self.fs.drives.contains_key(drive)) {
            return Err(Unmet::Drive(letter(drive)));
        }
        let absent = loaded.fs.drives.keys().filter(|drive| !self.fs.drives.contains_key(drive));
        let mut warnings: Vec<String> = absent
            .map(|&drive| format!("the state was saved with a drive {}:, which is not there", letter(drive)))
            .collect();
        let mut judged = Vec::new();
        for file in dependencies.iter().filter(|file| file.fingerprint.is_some()) {
            if judged.contains(&(file.drive, &file.path)) {
                continue;
            }
            judged.push((file.drive, &file.path));
            let name = shown(file.drive, &file.path);
            match self.fs.fingerprint(file.drive, &file.path) {
                None => return Err(Unmet::Missing(name)),
                found if found == file.fingerprint => {}
                _ if file.is_written => {
                    warnings
                        .push(format!("{name} has changed since the state was saved, and the program may write to it"));
                }
                _ => return Err(Unmet::Changed(name)),
            }
        }
        Ok(warnings)
    }

    pub(crate) fn fits(&self, disks: &Disks) -> bool {
        self.mscdex.fits(disks)
    }

    /// Takes over the drives of the DOS that a loaded state replaces, and opens its own files on them.
    /// Unless it `is_exact`, what had been read ahead is read again.
    pub(crate) fn succeed(&mut self, old: Self, is_exact: bool, notices: &mut Notices) {
        let mut saved = std::mem::replace(&mut self.fs.drives, old.fs.drives);
        for (number, drive) in &mut self.fs.drives {
            if let Some(mut saved) = saved.remove(number) {
                std::mem::swap(&mut saved.files, &mut drive.files);
                *drive = saved;
            }
        }
        self.own_drive = old.own_drive.map(|own| self.own_drive.take().unwrap_or(own));
        if let Some((own, drive)) = self.own_drive.clone().zip(self.fs.drives.get_mut(&BOOT_DRIVE)) {
            drive.files = Box::new(own);
        }
        (self.traffic, self.variables) = (old.traffic, old.variables);
        for OpenFile { target, mode, .. } in self.files.files_mut().chain(self.fcbs.files_mut()) {
            let Target::Disk(disk) = target else { continue };
            if let Origin::Pipe(pipe) = &mut disk.origin {
                *pipe = self.shells.pipes().find(|other| other.number == pipe.number).unwrap_or(pipe).clone();
                disk.file = pipe.file(Access::Update).unwrap_or(Box::new(Lost));
            }
            self.fs.rebind(disk, *mode, notices);
            if !is_exact {
                disk.forget_read_ahead();
            }
        }
    }
}
