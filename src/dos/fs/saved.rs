//! Tying a DOS that has been loaded from a state to this run's drives.
//!
//! A state names only drive letters and paths inside them. OldFile its files again never changes one that exists.

use std::io::{self, ErrorKind};
use std::path::Path;

use jitdos_jit::state::is_plain_name;

use super::Storage;
use super::dependencies::{Dependency, FilePlan, Remedy, shown};
use super::disk_file::{DiskFile, Origin};
use super::stand_ins::{Lost, Mirrored};
use super::{BOOT_DRIVE, FileSystem, Mode, OpenFile, Pipe, Target, sharing};
use crate::devices::disk::Disks;
use crate::host::{Access, File, Files, MemoryFiles};
use crate::notices::Notices;

/// How many openings that no path leads to are kept after a load, for going back to before it.
const MAX_SPARE: usize = 16;
const ROOM_TO_GROW: usize = 192 << 20;
/// The name of a state's copy of a file, on a drive of its own.
const COPY: &str = "copy";

/// Whether a name stays plain with an extension after it.
pub(super) fn is_plain_stem(stem: &str) -> bool {
    is_plain_name(format!("{stem}.x").as_ref())
}

/// Where a DOS that replaces this one has come from.
pub(crate) enum Succession {
    File(FilePlan),
    /// This run's past. If it `is_exact`, even what had been read ahead stands.
    Snapshot {
        is_exact: bool,
    },
}

/// The state's copy of a file, for all the openings of it.
struct Copy {
    of: Dependency,
    remedy: Remedy,
    drive: MemoryFiles,
}

impl FileSystem {
    pub(super) fn reopen(&self, drive: u8, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        self.drives.get(&drive).ok_or(ErrorKind::NotFound)?.files.open(path, access)
    }

    fn put_back(&self, file: &Dependency, contents: &[u8]) -> io::Result<()> {
        let files = &self.drives.get(&file.drive).ok_or(ErrorKind::NotFound)?.files;
        if files.create_new(&file.path)?.write_at(0, contents).is_ok_and(|count| count == contents.len()) {
            return Ok(());
        }
        files.remove_file(&file.path)?;
        Err(ErrorKind::StorageFull.into())
    }

    /// Makes the missing files again, and gives the copies that must stand in for the rest.
    fn apply(&self, plan: FilePlan, notices: &mut Notices) -> Vec<Copy> {
        for warning in plan.warnings {
            notices.warn(warning);
        }
        let mut copies = Vec::new();
        for (mut file, remedy) in plan.remedies {
            let contents = file.contents.take().unwrap_or_default();
            if remedy != Remedy::PutBack || self.put_back(&file, &contents).is_err() {
                let drive = MemoryFiles::with_more_room(contents.len() + ROOM_TO_GROW);
                drive.insert(COPY, &contents);
                copies.push(Copy { of: file, remedy, drive });
            }
        }
        copies
    }

    /// Opens a loaded file again, from the drive or from a copy.
    fn rebind(&self, disk: &mut DiskFile, mode: Mode, copies: &[Copy], notices: &mut Notices) {
        let (name, on_drive) = match &disk.origin {
            Origin::Drive(path) => {
                let writable = mode.writes().then(|| self.reopen(disk.drive, path, Access::Update).ok()).flatten();
                (shown(disk.drive, path), writable.or_else(|| self.reopen(disk.drive, path, Access::Read).ok()))
            }
            _ => ("a deleted file".into(), None),
        };
        let found = copies.iter().find(|copy| copy.of.is_of(disk));
        let copy = found.and_then(|copy| copy.drive.open(Path::new(COPY), Access::Update).ok());
        disk.is_copy = copy.is_some();
        let mut file: Box<dyn File> = match (copy, on_drive) {
            (Some(copy), Some(file)) if found.is_some_and(|copy| copy.remedy == Remedy::Mirror) => {
                Box::new(Mirrored { copy, file })
            }
            (Some(file), _) | (None, Some(file)) => file,
            (None, None) => {
                notices.warn(format!("{name} has gone, though the program has it open"));
                return;
            }
        };
        if sharing::claim(&mut *file, mode, false).is_err() || !disk.locks.reacquire(&mut *file) {
            notices.warn(format!("{name} is locked by another program, though this one had it first"));
        }
        *disk.file.get_mut() = file;
        if disk.is_converted && !disk.written {
            disk.convert().ok();
        }
    }
}

impl Storage {
    pub(crate) fn fits(&self, disks: &Disks) -> bool {
        self.mscdex.fits(disks)
    }

    /// Takes over the drives of the DOS that a loaded state replaces, and opens its own files on them.
    /// `pipes` are those that the shells hold.
    pub(in crate::dos) fn succeed(
        &mut self,
        mut old: Self,
        succession: Succession,
        pipes: &[Pipe],
        present: &Disks,
        notices: &mut Notices,
    ) {
        let mut openings = old.take_openings();
        self.take_drives(old);
        self.follow_discs(present);
        let is_exact = matches!(succession, Succession::Snapshot { is_exact: true });
        let copies = match succession {
            Succession::File(plan) => {
                for disk in disks(self.files.files_mut().chain(self.fcbs.files_mut())) {
                    disk.serial = self.fs.next_serial();
                }
                self.fs.apply(plan, notices)
            }
            Succession::Snapshot { .. } => Vec::new(),
        };

        // The old openings that do not go on must give up their locks before any file is opened again.
        let serials: Vec<u64> =
            disks(self.files.files_mut().chain(self.fcbs.files_mut())).map(|disk| disk.serial).collect();
        let ended = openings.extract_if(.., |old| !serials.contains(&old.0.serial));
        self.spare_openings = ended.filter_map(OldFile::into_spare).take(MAX_SPARE).collect();

        for OpenFile { target, mode, .. } in self.files.files_mut().chain(self.fcbs.files_mut()) {
            let Target::Disk(disk) = target else { continue };
            let is_on_own_drive = self.own_drive.is_some() && disk.drive == BOOT_DRIVE;
            let opening = openings.extract_if(.., |old| old.0.serial == disk.serial).next();
            match (&mut disk.origin, opening) {
                (Origin::Pipe(pipe), _) => {
                    *pipe = pipes.iter().find(|other| other.number == pipe.number).unwrap_or(pipe).clone();
                    *disk.file.get_mut() = pipe.file(Access::Update).unwrap_or(Box::new(Lost));
                }
                (Origin::Drive(_), _) if is_on_own_drive => self.fs.rebind(disk, *mode, &copies, notices),
                (_, Some(OldFile(old, _))) => {
                    disk.file = old.file;
                    disk.is_copy = old.is_copy;
                    disk.locks.reacquire(&mut **disk.file.get_mut());
                }
                (_, None) => self.fs.rebind(disk, *mode, &copies, notices),
            }
            if !is_exact {
                disk.forget_read_ahead();
            }
        }
        self.fcbs.files_mut().for_each(OpenFile::release_claim);
    }

    /// Every file that is open, without its record locks.
    fn take_openings(&mut self) -> Vec<OldFile> {
        let mut openings = Vec::new();
        for file in self.files.files_mut().chain(self.fcbs.files_mut()) {
            if let Target::Disk(mut disk) = std::mem::replace(&mut file.target, Target::Device(super::Device::Nul)) {
                disk.locks.release(&mut **disk.file.get_mut());
                openings.push(OldFile(disk, file.mode));
            }
        }
        openings.append(&mut self.spare_openings);
        openings
    }

    fn take_drives(&mut self, old: Self) {
        let mut saved = std::mem::replace(&mut self.fs.drives, old.fs.drives);
        let (saved_numbers, changes) = (Vec::from_iter(saved.keys().copied()), self.fs.directory_changes);
        self.fs.drives.retain(|number, _| !old.fs.substitutes.contains_key(number));
        for (number, drive) in &mut self.fs.drives {
            if let Some(mut saved) = saved.remove(number) {
                std::mem::swap(&mut saved.files, &mut drive.files);
                *drive = saved;
            }
        }
        self.own_drive = old.own_drive.map(|own| self.own_drive.take().unwrap_or(own));
        if let Some((own, drive)) = self.own_drive.clone().zip(self.fs.drives.get_mut(&BOOT_DRIVE)) {
            drive.files.replace(Box::new(own));
        }
        self.fs.restore_substitutes(saved);
        // A change makes DOS write its table again, over a program's edits. Getting the same drives back is none.
        self.fs.directory_changes = changes;
        if !self.fs.drives.keys().eq(&saved_numbers) {
            self.fs.note_directory_change();
        }
        self.fs.serials = self.fs.serials.max(old.fs.serials);
        self.traffic = old.traffic;
    }
}

fn disks<'a>(files: impl Iterator<Item = &'a mut OpenFile>) -> impl Iterator<Item = &'a mut DiskFile> {
    files.filter_map(|file| if let Target::Disk(disk) = &mut file.target { Some(disk) } else { None })
}

/// A file that an earlier DOS had open, and its mode.
pub(in crate::dos) struct OldFile(DiskFile, Mode);

impl OldFile {
    /// Keeps it only if it could not be opened again.
    fn into_spare(mut self) -> Option<Self> {
        sharing::waive(&mut **self.0.file.get_mut(), self.1);
        (self.0.is_copy || matches!(self.0.origin, Origin::Deleted(_))).then_some(self)
    }
}
