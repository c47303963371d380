//! Files: from a DOS path to a place on a drive, and what can be done there.
//!
//! A path is reduced to a drive and a list of names before the host hears of it. So `..` cannot climb above the
//! root, and the host is only ever given names that it listed itself, or that are valid short or long names.

mod cut_names;
mod dependencies;
mod disk_file;
mod drive;
mod fcb;
mod fcb_records;
mod file_table;
mod handles;
mod home;
mod ioctl;
mod line_ends;
mod listing;
mod long_calls;
mod long_name;
mod long_search;
mod moves;
mod name;
mod open_file;
mod operations;
mod paths;
mod pipe;
mod resolve;
mod saved;
mod search;
mod sharing;
mod stand_ins;
mod storage;
mod subst;
mod transfer;

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::error::{DosError, DosResult};
use crate::host::{CodePage, Drives, Files, Metadata, Subtree};
use crate::notices::Notices;
pub(crate) use dependencies::{Dependency, Unmet};
pub(super) use disk_file::Generation;
use drive::Drive;
pub(super) use fcb_records::Direction;
pub(super) use file_table::{FileTable, MAX_OPEN_FILES};
#[cfg(feature = "frontend")]
pub(super) use listing::short_names;
pub(super) use long_name::is_wild;
pub(super) use name::{Name, SKIP_SEPARATOR, parse_fcb_name};
pub(super) use open_file::{Device, Mode, OpenFile, Opening, Owner, Target};
pub(super) use operations::attribute;
pub(super) use paths::{CLUSTERS, SECTOR_SIZE, SECTORS_PER_CLUSTER, serial_number};
pub(super) use pipe::Pipe;
pub(crate) use saved::Succession;
pub(super) use search::Found;
pub(crate) use storage::Storage;

/// Drive C:, counting from A: as zero.
pub(super) const BOOT_DRIVE: u8 = 2;

/// Looking at this many names counts as one more call towards the end of a slice.
const NAMES_PER_CALL: usize = 32;

/// A full path in its one true spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct DosPath {
    /// Zero is A:.
    pub(super) drive: u8,
    names: Vec<Name>,
}

jitdos_jit::record! { DosPath { drive, names } check |it, _| it.drive < 26 }

impl DosPath {
    pub(super) fn text(&self) -> Vec<u8> {
        [
            vec![b'A' + self.drive, b':', b'\\'],
            self.names.iter().map(|name| name.text()).collect::<Vec<_>>().join(&b'\\'),
        ]
        .concat()
    }

    pub(super) fn parent(&self) -> Self {
        Self { drive: self.drive, names: self.names.split_last().map_or(Vec::new(), |(_, rest)| rest.to_vec()) }
    }

    pub(super) fn join(&self, name: Name) -> Self {
        Self { drive: self.drive, names: [&self.names[..], &[name]].concat() }
    }
}

/// A path whose folder exists.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) path: DosPath,
    pub(super) host: PathBuf,
    /// What is there, unless nothing is, or the name is a device or a pattern.
    pub(super) found: Option<Metadata>,
    /// The last name as it was given, if that was cut short or is a long pattern.
    given: Option<Vec<u8>>,
}

jitdos_jit::record! { Place { path, host, found, given } }

impl Place {
    /// The last name of the path. The root has none.
    pub(super) fn name(&self) -> Option<Name> {
        self.path.names.last().copied()
    }

    /// A device has its name in every folder, with any extension.
    pub(super) fn device(&self) -> Option<Device> {
        self.name().and_then(Device::named)
    }

    pub(super) fn is_folder(&self) -> bool {
        self.found.is_some_and(|found| found.is_folder)
    }

    pub(super) fn is_file(&self) -> bool {
        self.found.is_some_and(|found| !found.is_folder)
    }

    pub(super) fn is_wild(&self) -> bool {
        self.name().is_some_and(Name::is_wild)
    }

    /// Whether both lead to the same entry.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.path == other.path && self.host == other.host
    }

    /// The last name, as the long-name services give it.
    pub(super) fn long_name(&self, code_page: CodePage) -> Vec<u8> {
        match (self.name(), self.host.file_name()) {
            (Some(name), Some(host)) if self.device().is_none() && !name.is_wild() && name.0[0] != b'.' => {
                long_name::of(host, name, code_page)
            }
            (name, _) => name.map(Name::text).unwrap_or_default(),
        }
    }

    /// The full path, in long names.
    pub(super) fn long_text(&self, code_page: CodePage) -> Vec<u8> {
        let mut hosts = self.host.iter();
        let long = |&name: &Name| hosts.next().map_or(name.text(), |host| long_name::of(host, name, code_page));
        let mut names: Vec<_> = self.path.names.iter().map(long).collect();
        if let Some((last, pattern)) = names.last_mut().zip(self.given.as_ref()) {
            last.clone_from(pattern);
        }
        [vec![b'A' + self.path.drive, b':', b'\\'], names.join(&b'\\')].concat()
    }

    /// A number by which a program can tell whether two handles lead to the same file.
    fn identity(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.path.text().hash(&mut hasher);
        hasher.finish()
    }

    fn entry(&self) -> drive::Entry<'_> {
        self.name().map(|name| (&*self.host, name))
    }
}

/// The current drive, and the current directory of each.
pub(super) struct CurrentDirectories {
    drive: u8,
    paths: BTreeMap<u8, Vec<Name>>,
}

jitdos_jit::record! { CurrentDirectories { drive, paths } check |it, _| it.drive < 26 }

/// The drives, and which one is current. The guest can add one only for a folder of another.
pub(super) struct FileSystem {
    drives: BTreeMap<u8, Drive>,
    pub(super) current_drive: u8,
    /// Counts the changes to the set of drives and to their current directories.
    pub(super) directory_changes: u32,
    code_page: CodePage,
    /// The long stems that the user has typed most recently, in lower case.
    typed: VecDeque<String>,
    /// Every stem in the running program's command tail.
    tail_stems: Vec<String>,
    /// The drives that SUBST has made, each with the folder that it stands for.
    substitutes: BTreeMap<u8, Place>,
    /// The folder that the first program may turn out to mean as its current one, if that is undecided.
    other_home: Option<home::OtherHome>,
    pipes_made: u32,
    /// The files that the guest has made most recently, each with its drive.
    made: VecDeque<(u8, PathBuf)>,
    /// The last number that an opening or a deletion was given.
    serials: u64,
    /// What the open files have yet to follow.
    moves: Vec<moves::Move>,
    /// What the user has yet to be told.
    warnings: Vec<String>,
    /// Whether a drive has been used since the last [`Self::report`].
    was_used: bool,
}

jitdos_jit::record! {
    FileSystem { drives, current_drive, code_page, typed, tail_stems, pipes_made, made = VecDeque::new(), serials = 0,
        substitutes = BTreeMap::new(), other_home = None, directory_changes = 0 }
    except { moves: Vec::new(), warnings: Vec::new(), was_used: false }
    check |it, _| it.drives.keys().chain(it.substitutes.keys()).chain([&it.current_drive]).all(|&drive| drive < 26)
        && it.typed.iter().all(|stem| saved::is_plain_stem(stem))
}

impl FileSystem {
    pub(super) fn new(drives: Drives, code_page: CodePage, working_folder: &Path) -> Self {
        let lettered = drives.0.into_iter().filter(|(letter, _)| letter.is_ascii_uppercase());
        let drives =
            lettered.map(|(letter, files)| (letter as u8 - b'A', Drive::new(Subtree::new(files), code_page))).collect();
        let mut fs = Self {
            drives,
            current_drive: BOOT_DRIVE,
            directory_changes: 0,
            code_page,
            typed: VecDeque::new(),
            tail_stems: Vec::new(),
            substitutes: BTreeMap::new(),
            other_home: None,
            pipes_made: 0,
            made: VecDeque::new(),
            serials: 0,
            moves: Vec::new(),
            warnings: Vec::new(),
            was_used: false,
        };
        fs.start_in(working_folder);
        fs
    }

    /// Adds a drive at the last free letter, and gives that.
    pub(super) fn add_last_drive(&mut self, files: Box<dyn Files>) -> char {
        let drive = (0..26).rfind(|drive| !self.drives.contains_key(drive)).unwrap_or(25);
        self.drives.entry(drive).or_insert(Drive::new(Subtree::new(files), self.code_page));
        char::from(b'A' + drive)
    }

    /// Makes a folder of drive C: the current one.
    fn start_in(&mut self, working_folder: &Path) {
        if !working_folder.as_os_str().is_empty() {
            let place = self.path_of('C', working_folder).and_then(|path| self.resolve(&path.text()).ok());
            if place.is_none_or(|place| self.change_directory(&place).is_err()) {
                self.warnings
                    .push("the working folder is missing or too deep for DOS, so the program starts in C:\\".into());
            }
        }
    }

    /// Passes on the warnings, and how hard the host has worked.
    #[inline]
    pub(super) fn report(&mut self, notices: &mut Notices) {
        if std::mem::take(&mut self.was_used) {
            self.warnings.drain(..).for_each(|warning| notices.warn(warning));
            let effort: usize = self.drives.values_mut().map(|drive| std::mem::take(&mut drive.effort)).sum();
            notices.note_work(effort / NAMES_PER_CALL);
        }
    }

    /// The drive for a number in which zero is the current drive and one is A:.
    pub(super) fn numbered_drive(&self, number: u8) -> DosResult<u8> {
        let drive = number.checked_sub(1).unwrap_or(self.current_drive);
        self.drives.contains_key(&drive).then_some(drive).ok_or(DosError::InvalidDrive)
    }

    fn drive(&mut self, drive: u8) -> DosResult<&mut Drive> {
        self.was_used = true;
        self.drives.get_mut(&drive).ok_or(DosError::PathNotFound)
    }

    /// Puts another disk's files in a drive.
    pub(super) fn change_medium(&mut self, drive: u8, files: Box<dyn Files>) {
        self.drives.get(&drive).inspect(|drive| drive.files.replace(files));
        self.drives.values_mut().for_each(Drive::forget_listings);
    }

    pub(super) fn current_directory(&self, drive: u8) -> DosPath {
        DosPath { drive, names: self.drives.get(&drive).map_or(Vec::new(), |drive| drive.current.clone()) }
    }

    pub(super) fn current_directories(&self) -> CurrentDirectories {
        let paths = self.drives.iter().map(|(&number, drive)| (number, drive.current.clone())).collect();
        CurrentDirectories { drive: self.current_drive, paths }
    }

    pub(super) fn set_current_directories(&mut self, mut current: CurrentDirectories) {
        self.current_drive = current.drive;
        for (number, drive) in &mut self.drives {
            drive.current = current.paths.remove(number).unwrap_or_default();
        }
        self.note_directory_change();
    }

    fn note_directory_change(&mut self) {
        self.directory_changes = self.directory_changes.wrapping_add(1);
    }

    /// The DOS path of a file that is known by its path on the host's drive.
    pub(super) fn path_of(&mut self, letter: char, host: &Path) -> Option<DosPath> {
        let (drive, code_page) = (u8::try_from(letter).ok()?.wrapping_sub(b'A'), self.code_page);
        let files = self.drive(drive).ok()?;
        let (mut folder, mut names) = (PathBuf::new(), Vec::new());
        for part in host {
            let path = folder.join(part);
            let is_own = |name: &Name| {
                Device::named(*name).is_none() && files.find(&folder, *name).is_ok_and(|(found, _)| found == path)
            };
            names.push(Name::from_host(part, code_page).filter(is_own).or_else(|| files.name_of(&folder, part))?);
            folder = path;
        }
        Some(DosPath { drive, names })
    }
}
