//! What can be done to a place on a drive, with DOS's rules and errors. Handles, FCBs and the shell all come here.

use super::{FileSystem, Found, Name, Place, sharing};
use crate::dos::error::{DosError, DosResult};
use crate::host::{Access, File, Files, Metadata};

/// The longest current directory, with its drive and backslash, that function 47h's buffer can hold.
const MAX_DIRECTORY: usize = 66;

/// The bits of a file's attribute byte.
pub(in crate::dos) mod attribute {
    pub(in crate::dos) const READ_ONLY: u8 = 0x01;
    pub(in crate::dos) const HIDDEN: u8 = 0x02;
    pub(in crate::dos) const SYSTEM: u8 = 0x04;
    pub(in crate::dos) const VOLUME: u8 = 0x08;
    pub(in crate::dos) const DIRECTORY: u8 = 0x10;
    pub(in crate::dos) const ARCHIVE: u8 = 0x20;
    pub(in crate::dos) const DEVICE: u8 = 0x40;
}
use attribute::{ARCHIVE, DIRECTORY, HIDDEN, READ_ONLY, SYSTEM, VOLUME};

/// The bits that a drive may be able to store.
const STORED: u8 = HIDDEN | SYSTEM;
/// The bits that otherwise last as long as the run.
const REMEMBERED: u8 = HIDDEN | SYSTEM | ARCHIVE;

impl Place {
    pub(super) fn existing(&self) -> DosResult<Metadata> {
        self.found.ok_or(if self.is_wild() { DosError::PathNotFound } else { DosError::FileNotFound })
    }

    fn check_vacant(&self) -> DosResult {
        match self.found {
            None if self.is_wild() => Err(DosError::PathNotFound),
            None if self.device().is_none() => Ok(()),
            _ => Err(DosError::AccessDenied),
        }
    }

    /// Its remembered bits until a program changes them. Hiding dot files keeps `DEL *.*` away from them.
    fn usual_attributes(&self, files: &dyn Files) -> u8 {
        let is_dot_file = self.host.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        (if self.is_folder() { 0 } else { ARCHIVE })
            | if is_dot_file { HIDDEN } else { 0 }
            | files.attributes(&self.host)
    }
}

impl FileSystem {
    pub(in crate::dos) fn open(&mut self, place: &Place, access: Access) -> DosResult<Box<dyn File>> {
        match place.existing() {
            Ok(found) if found.is_folder => Err(DosError::AccessDenied),
            Ok(_) => Ok(self.drive(place.path.drive)?.files.open(&place.host, access)?),
            Err(_) if access == Access::Create => {
                place.check_vacant()?;
                self.drive(place.path.drive)?.change(None, place.entry(), |files| files.open(&place.host, access))
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn create_new(&mut self, place: &Place) -> DosResult<Box<dyn File>> {
        if place.found.is_some() {
            return Err(DosError::FileExists);
        }
        place.check_vacant()?;
        let made =
            self.drive(place.path.drive)?.change(None, place.entry(), |files| match files.create_new(&place.host) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(None),
                made => made.map(Some),
            });
        made?.ok_or(DosError::FileExists)
    }

    /// A file that is open in a sharing mode keeps its name.
    fn check_unshared(&mut self, place: &Place) -> DosResult {
        self.open(place, Access::Read).map_or(Ok(()), |file| sharing::check_unshared(&*file))
    }

    pub(in crate::dos) fn delete(&mut self, place: &Place) -> DosResult {
        let found = place.existing()?;
        if found.is_folder || found.read_only {
            return Err(DosError::AccessDenied);
        }
        self.check_unshared(place)?;
        let drive = self.drive(place.path.drive)?;
        drive.change(place.entry(), None, |files| files.remove_file(&place.host))?;
        drive.attributes.remove(&place.host);
        self.note_move(place, None);
        self.warn_if_cut(place);
        Ok(())
    }

    pub(in crate::dos) fn rename(&mut self, from: &Place, to: &Place) -> DosResult {
        from.existing()?;
        if from.path.drive != to.path.drive {
            return Err(DosError::NotSameDevice);
        }
        let to = &self.place_to_make(to)?;
        to.check_vacant()?;
        self.check_unshared(from)?;
        let drive = self.drive(from.path.drive)?;
        if drive.current.starts_with(&from.path.names) {
            return Err(DosError::AccessDenied);
        }
        drive.change(from.entry(), to.entry(), |files| files.rename(&from.host, &to.host))?;
        if let Some(bits) = drive.attributes.remove(&from.host) {
            drive.attributes.insert(to.host.clone(), bits);
        }
        self.note_move(from, Some(to));
        Ok(())
    }

    /// Gives an entry its own long name in another letter case.
    pub(super) fn change_case(&mut self, place: &Place, name: &[u8]) -> DosResult {
        let to =
            Place { host: place.host.with_file_name(self.code_page.decode_all(name)), found: None, ..place.clone() };
        if to.host == place.host {
            return Ok(());
        }
        self.rename(place, &to)
    }

    /// Renames an entry within its folder. Each `?` in the pattern keeps a letter of the old name.
    pub(in crate::dos) fn rename_to_pattern(&mut self, entry: &Found, pattern: Name) -> DosResult {
        let to = self.resolve(&entry.place.path.parent().join(entry.name.renamed(pattern)).text())?;
        self.rename(&entry.place, &to)
    }

    pub(in crate::dos) fn make_directory(&mut self, place: &Place) -> DosResult {
        let place = &self.place_to_make(place)?;
        place.check_vacant()?;
        if place.path.text().len() > MAX_DIRECTORY {
            return Err(DosError::PathNotFound);
        }
        self.drive(place.path.drive)?.change(None, place.entry(), |files| files.create_folder(&place.host))
    }

    pub(in crate::dos) fn remove_directory(&mut self, place: &Place) -> DosResult {
        let drive = self.drive(place.path.drive)?;
        match place {
            _ if !place.is_folder() => Err(DosError::PathNotFound),
            _ if place.name().is_none() => Err(DosError::AccessDenied),
            _ if place.path.names == drive.current => Err(DosError::CurrentDirectory),
            _ => {
                drive.change(place.entry(), None, |files| files.remove_folder(&place.host))?;
                drive.attributes.remove(&place.host);
                Ok(())
            }
        }
    }

    pub(in crate::dos) fn change_directory(&mut self, place: &Place) -> DosResult {
        if !place.is_folder() || place.path.text().len() > MAX_DIRECTORY {
            return Err(DosError::PathNotFound);
        }
        if self.current_directory(place.path.drive) != place.path {
            self.choose_home();
        }
        self.drive(place.path.drive)?.current.clone_from(&place.path.names);
        self.note_directory_change();
        Ok(())
    }

    pub(in crate::dos) fn attributes(&mut self, place: &Place) -> DosResult<u8> {
        let found = place.existing()?;
        let drive = self.drive(place.path.drive)?;
        let remembered = drive.attributes.get(&place.host).copied();
        let stored = if found.is_folder { DIRECTORY } else { u8::from(found.read_only) * READ_ONLY };
        Ok(stored | remembered.unwrap_or_else(|| place.usual_attributes(&drive.files)))
    }

    pub(in crate::dos) fn set_attributes(&mut self, place: &Place, bits: u8) -> DosResult {
        let found = place.existing()?;
        if bits & VOLUME != 0 || bits & DIRECTORY != 0 && !found.is_folder {
            return Err(DosError::AccessDenied);
        }
        let drive = self.drive(place.path.drive)?;
        if !found.is_folder && found.read_only != (bits & READ_ONLY != 0) {
            drive.files.set_read_only(&place.host, !found.read_only)?;
        }
        if place.name().is_some() && (bits ^ place.usual_attributes(&drive.files)) & STORED != 0 {
            // What the drive does not take is remembered below.
            let _ = drive.files.set_attributes(&place.host, bits & STORED);
        }
        if bits & REMEMBERED == place.usual_attributes(&drive.files) {
            drive.attributes.remove(&place.host);
        } else {
            drive.attributes.insert(place.host.clone(), bits & REMEMBERED);
        }
        Ok(())
    }
}
