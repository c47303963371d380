//! Following the text of a path to a place, by short names or by long ones.

use std::ffi::OsString;
use std::path::PathBuf;

use super::{Device, DosPath, FileSystem, Name, Place, long_name};
use crate::dos::error::{DosError, DosResult};
use crate::host::Files;

impl FileSystem {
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
    pub(in crate::dos) fn true_name(&mut self, text: &[u8]) -> DosResult<Vec<u8>> {
        let path = self.resolve(text).map(|place| place.path).or_else(|_| {
            let (drive, parts) = self.components(text)?;
            let names = parts.iter().map(|part| Name::parse(part, self.code_page)).collect::<Option<_>>();
            DosResult::Ok(DosPath { drive, names: names.ok_or(DosError::FileNotFound)? })
        })?;
        // Programs know a device by its forward slash.
        Ok(match path.names.last().filter(|&&name| Device::named(name).is_some()) {
            Some(device) => [vec![b'A' + path.drive, b':', b'/'], device.text()].concat(),
            None => path.text(),
        })
    }

    /// The full path with its names as they were given, whether or not anything is there.
    pub(in crate::dos) fn full_name(&mut self, text: &[u8]) -> DosResult<Vec<u8>> {
        let (drive, parts) = self.components(text)?;
        Ok([vec![b'A' + drive, b':', b'\\'], parts.join(&b'\\')].concat())
    }

    /// Follows a path. Its last name may be a pattern, or not exist.
    ///
    /// A long name that the user passed to a tool finds its file. If there is none it is cut short, as in DOS.
    pub(in crate::dos) fn resolve(&mut self, text: &[u8]) -> DosResult<Place> {
        self.follow(text, Self::step_short)
    }

    /// Follows a path as the long-name services do: no name is cut short, and a new one keeps its letter case.
    pub(in crate::dos) fn resolve_long(&mut self, text: &[u8]) -> DosResult<Place> {
        self.follow(text, Self::step_long)
    }

    /// Follows a path that the user gave to the shell, whose last name is long unless it is 8.3.
    pub(in crate::dos) fn resolve_typed(&mut self, text: &[u8]) -> DosResult<Place> {
        let last = text.rsplit(|byte| b"\\/:".contains(byte)).next().unwrap_or_default();
        let is_long = Name::is_too_long(last) || !Name::fits(last) && !long_name::is_wild(last);
        if is_long { self.resolve_long(text) } else { self.resolve(text) }
    }

    fn follow(&mut self, text: &[u8], step: fn(&mut Self, &mut Place, &[u8]) -> DosResult) -> DosResult<Place> {
        let (drive, parts) = self.components(text)?;
        let mut place =
            Place { path: DosPath { drive, names: Vec::new() }, host: PathBuf::new(), found: None, given: None };
        let Some((last, folders)) = parts.split_last() else {
            place.found = Some(self.drive(drive)?.files.metadata(&place.host)?);
            return Ok(place);
        };
        for folder in folders {
            if step(self, &mut place, folder).is_err() || !place.is_folder() {
                return Err(DosError::PathNotFound);
            }
        }
        place.given = None;
        step(self, &mut place, last).map(|()| place)
    }

    fn step_short(&mut self, place: &mut Place, part: &[u8]) -> DosResult {
        if !Name::fits(part) && self.step_to_existing(place, part)? {
            self.note_typed(part);
            return Ok(());
        }
        match Name::parse(part, self.code_page) {
            Some(name) => {
                let is_cut = Name::is_too_long(part) && !name.is_wild() && Device::named(name).is_none();
                place.given = is_cut.then(|| part.to_vec());
                self.step_to(place, name)
            }
            None if self.was_typed(part) => self.step_long(place, part),
            None => Err(DosError::FileNotFound),
        }
    }

    fn step_long(&mut self, place: &mut Place, part: &[u8]) -> DosResult {
        if long_name::is_wild(part) {
            place.given = Some(part.to_vec());
            return self.step_to(place, Name::ANY);
        }
        let part = long_name::trimmed(part);
        let long = OsString::from(self.code_page.decode_all(part));
        let exact = place.host.join(&long);
        if let Some(name) = Name::parse(part, self.code_page).filter(|_| Name::fits(part)) {
            let folder = place.clone();
            self.step_to(place, name)?;
            if place.host == exact || place.device().is_some() {
                return Ok(());
            }
            // Of names that differ only in letter case, the one that was spelt is meant.
            let drive = self.drive(place.path.drive)?;
            if drive.files.metadata(&exact).is_ok() && drive.listing(&folder.host)?.holds(&long) {
                let mut twin = folder;
                if self.step_to_existing(&mut twin, part)? {
                    *place = twin;
                }
            } else if place.found.is_none() {
                place.host = exact;
            }
        } else if !self.step_to_existing(place, part)? {
            if !long_name::is_valid(part, self.code_page) {
                return Err(DosError::FileNotFound);
            }
            let alias = self.drive(place.path.drive)?.listing(&place.host)?.vacant_alias(&long);
            place.path.names.push(alias);
            place.host = exact;
            place.found = None;
        }
        Ok(())
    }

    /// Goes to the entry with this long name, if there is one.
    fn step_to_existing(&mut self, place: &mut Place, part: &[u8]) -> DosResult<bool> {
        let long = OsString::from(self.code_page.decode_all(part));
        // A name that is not valid must not reach the host, but the host may have listed it.
        let is_valid = long_name::is_valid(part, self.code_page);
        let drive = self.drive(place.path.drive)?;
        let name =
            if is_valid { drive.name_of(&place.host, &long) } else { drive.listing(&place.host)?.name_of(&long) };
        name.map_or(Ok(false), |name| self.step_to(place, name).map(|()| true))
    }

    fn step_to(&mut self, place: &mut Place, name: Name) -> DosResult {
        place.path.names.push(name);
        if name.is_wild() || Device::named(name).is_some() {
            place.found = None;
        } else {
            (place.host, place.found) = self.drive(place.path.drive)?.find(&place.host, name)?;
        }
        Ok(())
    }

    /// Where an entry goes when it is copied or renamed to a pattern. A long name keeps what the pattern leaves alone.
    pub(in crate::dos) fn resolve_renamed(
        &mut self,
        entry: &Place,
        folder: &DosPath,
        pattern: Name,
    ) -> DosResult<Place> {
        let name = entry.name().ok_or(DosError::AccessDenied)?;
        let long = entry.long_name(self.code_page);
        let short = name.renamed(pattern);
        if pattern.stem() != Name::ANY.stem() || Name::fits(&long) {
            return self.resolve(&folder.join(short).text());
        }
        let stem = &long[..long.iter().rposition(|&byte| byte == b'.').unwrap_or(long.len())];
        let extension = short.extension().to_ascii_lowercase();
        let long = if pattern == Name::ANY { long.clone() } else { [stem, b".", &extension].concat() };
        self.resolve_long(&[&folder.text(), &b"\\"[..], &long].concat())
    }
}
