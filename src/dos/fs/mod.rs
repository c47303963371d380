//! Files: from a DOS path to a place on a drive, and what can be done there.
//!
//! A path is reduced to a drive and a list of 8.3 names before the host hears of it. So `..` cannot climb above the
//! root, and the host is only ever given names that it listed itself, or plain 8.3 names.

mod drive;
mod fcb;
mod fcb_records;
mod handles;
mod ioctl;
mod name;
mod open_file;
mod operations;
mod paths;
mod search;
mod transfer;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::error::{DosError, DosResult};
use crate::host::{CodePage, Drives, Metadata};
use drive::Drive;
pub(super) use fcb::FcbFiles;
pub(super) use fcb_records::Direction;
pub(super) use name::{Name, SKIP_SEPARATOR, parse_fcb_name};
pub(super) use open_file::{Device, FileTable, Generation, Mode, OpenFile, Target};
pub(super) use operations::attribute;
pub(super) use paths::FREE_BYTES;
pub(super) use search::{Found, Searches};

/// Drive C:, counting from A: as zero.
pub(super) const BOOT_DRIVE: u8 = 2;

/// A full path in its one true spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct DosPath {
    /// Zero is A:.
    pub(super) drive: u8,
    names: Vec<Name>,
}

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
    host: PathBuf,
    /// What is there, unless nothing is, or the name is a device or a pattern.
    pub(super) found: Option<Metadata>,
}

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
}

/// The drives, and which one is current. The guest can neither add nor remove one.
pub(super) struct FileSystem {
    drives: BTreeMap<u8, Drive>,
    pub(super) current_drive: u8,
    code_page: CodePage,
}

impl FileSystem {
    pub(super) fn new(drives: Drives, code_page: CodePage) -> Self {
        let lettered = drives.0.into_iter().filter(|(letter, _)| letter.is_ascii_uppercase());
        let drives = lettered.map(|(letter, files)| (letter as u8 - b'A', Drive::new(files, code_page))).collect();
        Self { drives, current_drive: BOOT_DRIVE, code_page }
    }

    /// The drive for a number in which zero is the current drive and one is A:.
    pub(super) fn numbered_drive(&self, number: u8) -> DosResult<u8> {
        let drive = number.checked_sub(1).unwrap_or(self.current_drive);
        self.drives.contains_key(&drive).then_some(drive).ok_or(DosError::InvalidDrive)
    }

    fn drive(&mut self, drive: u8) -> DosResult<&mut Drive> {
        self.drives.get_mut(&drive).ok_or(DosError::PathNotFound)
    }

    pub(super) fn current_directory(&self, drive: u8) -> DosPath {
        DosPath { drive, names: self.drives.get(&drive).map_or(Vec::new(), |drive| drive.current.clone()) }
    }

    /// The drive and the components of a path, from the root, with `.` and `..` worked out.
    fn components(&mut self, text: &[u8]) -> DosResult<(u8, Vec<Vec<u8>>)> {
        let (drive, rest) = match text.trim_ascii() {
            [] => return Err(DosError::PathNotFound),
            [letter, b':', rest @ ..] => (letter.to_ascii_uppercase().wrapping_sub(b'A'), rest),
            rest => (self.current_drive, rest),
        };
        let is_separator = |byte: &u8| b"\\/".contains(byte);
        let current = &self.drive(drive)?.current;
        let mut parts: Vec<_> =
            current.iter().filter(|_| !rest.first().is_some_and(is_separator)).map(|name| name.text()).collect();
        for part in rest.split(is_separator) {
            match part {
                b"" | b"." => {}
                b".." => drop(parts.pop().ok_or(DosError::PathNotFound)?),
                _ => parts.push(part.to_vec()),
            }
        }
        if let Some(last) = parts.last_mut()
            && let Some(device) = Name::parse(last.strip_suffix(b":").unwrap_or(last), self.code_page)
            && Device::named(device).is_some()
        {
            *last = device.text();
            // DOS 2 kept its devices in \DEV, which works whether or not there is such a folder.
            if parts.len() == 2 && parts[0].eq_ignore_ascii_case(b"DEV") {
                parts.remove(0);
            }
        }
        Ok((drive, parts))
    }

    /// Function 60h: the full path, whether or not anything is there.
    pub(super) fn true_name(&mut self, text: &[u8]) -> DosResult<DosPath> {
        self.resolve(text).map(|place| place.path).or_else(|_| {
            let (drive, parts) = self.components(text)?;
            let names = parts.iter().map(|part| Name::parse(part, self.code_page)).collect::<Option<_>>();
            Ok(DosPath { drive, names: names.ok_or(DosError::FileNotFound)? })
        })
    }

    /// Follows a path. Its last name may be a pattern, or not exist.
    pub(super) fn resolve(&mut self, text: &[u8]) -> DosResult<Place> {
        let ((drive, parts), code_page) = (self.components(text)?, self.code_page);
        let files = self.drive(drive)?;
        let mut place = Place { path: DosPath { drive, names: Vec::new() }, host: PathBuf::new(), found: None };
        if parts.is_empty() {
            place.found = Some(files.files.metadata(&place.host)?);
        }
        for (index, part) in parts.iter().enumerate() {
            let is_last = index + 1 == parts.len();
            // A long name that the user passed to a tool finds its file, where DOS would only cut it short.
            let long = || OsString::from(part.iter().map(|&byte| code_page.decode(byte)).collect::<String>());
            let name = (!Name::fits(part)).then(|| files.name_of(&place.host, &long())).flatten();
            let missing = if is_last { DosError::FileNotFound } else { DosError::PathNotFound };
            let name = name.or_else(|| Name::parse(part, code_page)).ok_or(missing)?;
            place.path.names.push(name);
            if name.is_wild() || Device::named(name).is_some() {
                place.found = None;
            } else {
                let entry = files.find(&place.host, name);
                (place.host, place.found) = if is_last { entry? } else { entry.or(Err(missing))? };
            }
            if !is_last && !place.is_folder() {
                return Err(DosError::PathNotFound);
            }
        }
        Ok(place)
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
