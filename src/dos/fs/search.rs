//! Wildcard searches, for functions 4Eh and 4Fh, 11h and 12h, and the shell.
//!
//! DOS has no call that ends a search, so the unfinished ones are kept up to a limit, and the one least recently
//! used is dropped. A search holds the names that matched when it began, and looks at each file only when it
//! reports it, so a program may delete or create files as it goes.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::path::PathBuf;

use super::Storage;
use super::attribute::{ARCHIVE, DEVICE, DIRECTORY, HIDDEN, READ_ONLY, SYSTEM, VOLUME};
use super::{FileSystem, Name, Place, long_name};
use crate::dos::error::{DosError, DosResult, Reply};
use crate::dos::guest::{Pointers, Structures};
use crate::dos::layout::CURRENT_DTA;
use crate::host::FileTime;
use crate::host::Files;
use crate::service::Call;

const MAX_SEARCHES: usize = 1024;
/// The most names that unfinished searches may hold between them.
const MAX_NAMES: usize = 100_000;

// The record that functions 4Eh and 4Fh fill. DOS's own state is in the first 21 bytes.
const PATTERN: u32 = 0x01;
const WANTED: u32 = 0x0C;
const CURSOR: u32 = 0x0D;
const ATTRIBUTES: u32 = 0x15;
const TIME: u32 = 0x16;
const DATE: u32 = 0x18;
const SIZE: u32 = 0x1A;
const NAME: u32 = 0x1E;

/// A directory entry.
pub(in crate::dos) struct Found {
    pub(in crate::dos) name: Name,
    pub(in crate::dos) attributes: u8,
    pub(in crate::dos) size: u32,
    pub(in crate::dos) modified: FileTime,
    pub(in crate::dos) place: Place,
}

/// The names in a folder that match a pattern.
struct Matches {
    folder: Place,
    names: Vec<(Name, OsString)>,
    wanted: u8,
}

jitdos_jit::record! { Matches { folder, names, wanted } }

/// A position in a search, which the guest keeps and may copy.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    search: u32,
    index: u32,
}

jitdos_jit::record! { Cursor { search, index } }

impl Cursor {
    pub(super) fn from_bytes(bytes: [u8; 8]) -> Self {
        let both = u64::from_le_bytes(bytes);
        Self { search: both as u32, index: (both >> 32) as u32 }
    }

    pub(super) fn to_bytes(self) -> [u8; 8] {
        (u64::from(self.index) << 32 | u64::from(self.search)).to_le_bytes()
    }
}

/// The unfinished searches, by number, the most recently used first.
#[derive(Default)]
pub(in crate::dos) struct Searches {
    recent: VecDeque<(u32, Matches)>,
    begun: u32,
}

jitdos_jit::record! { Searches { recent, begun } }

impl Searches {
    pub(super) fn begin(&mut self, fs: &mut FileSystem, pattern: &Place, wanted: u8) -> DosResult<(Found, Cursor)> {
        if let Some(name) = pattern.name().filter(|_| pattern.device().is_some()) {
            let device = Found { name, attributes: DEVICE, size: 0, modified: FileTime::EPOCH, place: pattern.clone() };
            return Ok((device, Cursor::default()));
        }
        if let Some(name) = fs.label(pattern.path.drive).filter(|_| wanted & !(ARCHIVE | READ_ONLY) == VOLUME) {
            // Installers tell their floppies apart by searching for a label. Other drives give theirs to any search.
            let is_other = pattern.given.is_none() && pattern.name().is_some_and(|wanted| !name.matches(wanted));
            if is_other && fs.drive(pattern.path.drive)?.files.is_fat() {
                return Err(DosError::NoMoreFiles);
            }
            let label = Found { name, attributes: VOLUME, size: 0, modified: FileTime::EPOCH, place: pattern.clone() };
            return Ok((label, Cursor::default()));
        }
        self.begun = self.begun.wrapping_add(1).max(1);
        self.recent.push_front((self.begun, fs.matches(pattern, wanted)?));
        let first = self.next(fs, Cursor { search: self.begun, index: 0 });
        let mut names = 0;
        let within_limits = self.recent.iter().take(MAX_SEARCHES).take_while(|(_, matches)| {
            let has_room = names <= MAX_NAMES;
            names += matches.names.len();
            has_room
        });
        self.recent.truncate(within_limits.count());
        first
    }

    pub(super) fn end(&mut self, cursor: Cursor) {
        self.recent.retain(|(number, _)| *number != cursor.search);
    }

    pub(super) fn next(&mut self, fs: &mut FileSystem, cursor: Cursor) -> DosResult<(Found, Cursor)> {
        let position = self.recent.iter().position(|(number, _)| *number == cursor.search);
        let (number, matches) = position.and_then(|at| self.recent.remove(at)).ok_or(DosError::NoMoreFiles)?;
        let mut rest = cursor.index as usize..matches.names.len();
        let found = rest.find_map(|index| fs.entry(&matches, index));
        // A search that has given its last name stays until it fails, since the guest may go back to a copy.
        if found.is_some() && matches.names.len() > 1 {
            self.recent.push_front((number, matches));
        }
        Ok((found.ok_or(DosError::NoMoreFiles)?, Cursor { search: number, index: rest.start as u32 }))
    }
}

impl FileSystem {
    /// The name of a drive's volume. Only a CD or a disk image has one.
    pub(in crate::dos) fn label(&mut self, drive: u8) -> Option<Name> {
        let label = self.drive(drive).ok()?.files.label().filter(|label| !label.is_empty())?;
        Some(Name(std::array::from_fn(|index| label.as_bytes().get(index).map_or(b' ', u8::to_ascii_uppercase))))
    }

    /// Every match at once. Files that are hidden, system or folders match only if `wanted` has those bits.
    pub(in crate::dos) fn find_all(&mut self, pattern: &Place, wanted: u8) -> DosResult<Vec<Found>> {
        let matches = self.matches(pattern, wanted)?;
        Ok((0..matches.names.len()).filter_map(|index| self.entry(&matches, index)).collect())
    }

    /// A program that searches for a long name that the user typed goes on with the alias, and names its output after it.
    fn reserve_stem(&mut self, place: &mut Place, text: &[u8]) -> DosResult {
        let given = text.rsplit(|byte| b"\\/:".contains(byte)).next().unwrap_or_default();
        if place.is_file() && place.given.is_none() && Name::is_too_long(given) && self.was_typed(given) {
            let listing = self.drive(place.path.drive)?.listing(place.host.parent().unwrap_or(&place.host))?;
            if let Some(name) = place.path.names.last_mut() {
                *name = listing.reserve_stem(*name);
            }
        }
        Ok(())
    }

    fn matches(&mut self, pattern: &Place, wanted: u8) -> DosResult<Matches> {
        let mut folder = Place { path: pattern.path.parent(), host: pattern.host.clone(), found: None, given: None };
        let mut names = Vec::new();
        match pattern.name() {
            _ if wanted & !(ARCHIVE | READ_ONLY) == VOLUME => {}
            Some(name) if name.is_wild() => {
                let dots = [Name::DOT, Name::DOT_DOT].into_iter().filter(|_| folder.name().is_some());
                let code_page = self.code_page;
                let nameless = OsString::new();
                let listing = self.drive(folder.path.drive)?.list(&folder.host)?.entries.iter();
                let fits = |(short, host): &(Name, &OsString)| match &pattern.given {
                    None => short.matches(name),
                    Some(long) => [long_name::of(host, *short, code_page), short.text()]
                        .iter()
                        .any(|name| long_name::matches(name, long, code_page)),
                };
                let all = dots.map(|dot| (dot, &nameless)).chain(listing.map(|(name, host)| (*name, host)));
                names.extend(all.filter(fits).map(|(name, host)| (name, host.clone())));
                self.put_in_disk_order(&folder, &mut names)?;
            }
            Some(name) if pattern.found.is_some() => {
                names.extend(pattern.host.file_name().map(|host| (name, host.to_owned())));
                folder.host.pop();
            }
            _ => {}
        }
        Ok(Matches { folder, names, wanted })
    }

    /// Turbo Pascal's installer, for one, needs the files of its floppies in the order that they were written.
    fn put_in_disk_order(&mut self, folder: &Place, names: &mut [(Name, OsString)]) -> DosResult {
        let files = &self.drive(folder.path.drive)?.files;
        if files.is_fat() {
            let places: HashMap<OsString, usize> = files.list(&folder.host)?.into_iter().zip(0..).collect();
            names.sort_by_key(|(_, host)| places.get(host).copied());
        }
        Ok(())
    }

    fn entry(&mut self, matches: &Matches, index: usize) -> Option<Found> {
        let (name, host) = &matches.names[index];
        let folder = &matches.folder;
        let host = folder.host.iter().chain(Some(&**host).filter(|host| !host.is_empty())).collect::<PathBuf>();
        let drive = self.drive(folder.path.drive).ok()?;
        drive.effort += 1;
        let found = drive.files.metadata(&host).ok()?;
        let place = Place { path: folder.path.join(*name), host, found: Some(found), given: None };
        let attributes = self.attributes(&place).ok()?;
        let size = found.size.min(u32::MAX.into()) as u32;
        let is_wanted = attributes & (HIDDEN | SYSTEM | DIRECTORY) & !matches.wanted == 0;
        is_wanted.then_some(Found { name: *name, attributes, size, modified: found.modified, place })
    }
}

impl Storage {
    pub(in crate::dos) fn find_first(&mut self, call: &mut Call) -> Reply {
        let dta = call.memory.read_far(CURRENT_DTA).linear();
        let wanted = call.cpu.cl();
        let text = call.memory.read_path(call.cpu.ds_dx());
        call.memory.write(dta + CURSOR, &Cursor::default().to_bytes());
        let mut pattern = self.fs.resolve(&text)?;
        self.fs.reserve_stem(&mut pattern, &text)?;
        // A path that ends in a backslash names nothing in its folder.
        if text.last().is_some_and(|last| b"\\/:".contains(last)) && pattern.device().is_none() {
            return Err(DosError::NoMoreFiles.into());
        }
        call.memory.write_u8(dta, pattern.path.drive + 1);
        call.memory.write(dta + PATTERN, &pattern.name().unwrap_or(Name::ANY).0);
        call.memory.write_u8(dta + WANTED, wanted);
        report(call, dta, self.searches.begin(&mut self.fs, &pattern, wanted)?)
    }

    pub(in crate::dos) fn find_next(&mut self, call: &mut Call) -> Reply {
        let dta = call.memory.read_far(CURRENT_DTA).linear();
        let cursor = Cursor::from_bytes(call.memory.read_array(dta + CURSOR));
        report(call, dta, self.searches.next(&mut self.fs, cursor)?)
    }
}

fn report(call: &mut Call, dta: u32, (found, cursor): (Found, Cursor)) -> Reply {
    call.memory.write(dta + CURSOR, &cursor.to_bytes());
    call.memory.write_u8(dta + ATTRIBUTES, found.attributes);
    call.memory.write_u16(dta + TIME, found.modified.time);
    call.memory.write_u16(dta + DATE, found.modified.date);
    call.memory.write_u32(dta + SIZE, found.size);
    call.memory.write_text(dta + NAME, &found.name.text());
    call.cpu.set_ax(0);
    Ok(())
}
