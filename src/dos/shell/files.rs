//! The shell's commands on files and folders.

use super::Interpreter;
use super::syntax::operands;
use super::{CommandError, Done};
use crate::dos::console::STANDARD_ERROR;
use crate::dos::error::{DosError, DosResult};
use crate::dos::fs::{Found, Name, Place, is_wild, serial_number};
use crate::service::Call;

pub(super) const MISSING: CommandError = CommandError::Message("Required parameter missing");

impl Interpreter<'_> {
    pub(super) fn only_operand(&mut self, text: &[u8]) -> Done<Place> {
        Ok(self.dos.storage.fs.resolve(operands(text).0.first().ok_or(MISSING)?)?)
    }

    /// What matches a name. A pattern that is too long to be 8.3 is matched against long names.
    pub(super) fn find_typed(&mut self, name: &[u8], wanted: u8) -> DosResult<Vec<Found>> {
        let place =
            if is_wild(name) { self.dos.storage.fs.resolve_typed(name) } else { self.dos.storage.fs.resolve(name) }?;
        if place.is_file() {
            self.dos.storage.fs.warn_if_cut(&place);
        }
        self.dos.storage.fs.find_all(&place, wanted)
    }

    /// The files that a name stands for: a folder is all that is in it.
    pub(super) fn matching(&mut self, name: &[u8]) -> Done<Vec<Found>> {
        let found = match self.dos.storage.fs.resolve(name) {
            Ok(place) if place.is_folder() => self.find_typed(&place.path.join(Name::ANY).text(), 0)?,
            _ => self.find_typed(name, 0)?,
        };
        Ok(Some(found).filter(|found| !found.is_empty()).ok_or(DosError::FileNotFound)?)
    }

    pub(super) fn cd(&mut self, text: &[u8], call: &mut Call) -> Done {
        match operands(text).0.first().copied().unwrap_or(b".") {
            here @ (b"." | [_, b':']) => {
                let place = self.dos.storage.fs.resolve(here)?;
                self.say(call, &place.path.text());
                Ok(())
            }
            name => {
                self.dos.storage.fs.steer_home(name);
                let changed =
                    self.dos.storage.fs.resolve(name).and_then(|place| self.dos.storage.fs.change_directory(&place));
                changed.or(Err(CommandError::Message("Invalid directory")))
            }
        }
    }

    pub(super) fn md(&mut self, text: &[u8]) -> Done {
        let place = self.dos.storage.fs.resolve_typed(operands(text).0.first().ok_or(MISSING)?)?;
        self.dos.storage.fs.make_directory(&place).or(Err(CommandError::Message("Unable to create directory")))
    }

    pub(super) fn rd(&mut self, text: &[u8]) -> Done {
        let place = self.only_operand(text)?;
        self.dos
            .storage
            .fs
            .remove_directory(&place)
            .or(Err(CommandError::Message("Invalid path, not directory, or directory not empty")))
    }

    /// Make files delete what may not be there, so that is said but is no failure.
    pub(super) fn del(&mut self, text: &[u8], call: &mut Call) -> Done {
        let names = Some(operands(text).0).filter(|names| !names.is_empty()).ok_or(MISSING)?;
        for name in names {
            match self.matching(name) {
                Ok(found) => found.iter().try_for_each(|found| self.dos.storage.fs.delete(&found.place))?,
                Err(_) => self.dos.print_to(call, STANDARD_ERROR, b"File not found\r\n"),
            }
        }
        Ok(())
    }

    pub(super) fn ren(&mut self, text: &[u8]) -> Done {
        let [from, to] = operands(text).0[..] else { return Err(MISSING) };
        let pattern = Name::parse(to, self.dos.code_page).filter(|_| is_wild(to));
        if to.iter().any(|byte| b"\\/:".contains(byte)) || is_wild(to) && pattern.is_none() {
            return Err(CommandError::Message("Invalid parameter"));
        }
        let found = Some(self.find_typed(from, 0)?).filter(|found| !found.is_empty()).ok_or(DosError::FileNotFound)?;
        for Found { place, .. } in &found {
            let folder = place.path.parent();
            let to = match pattern {
                Some(pattern) => self.dos.storage.fs.resolve_renamed(place, &folder, pattern),
                None => self.dos.storage.fs.resolve_typed(&[&folder.text(), &b"\\"[..], to].concat()),
            };
            let to = to.or(Err(CommandError::Message("Invalid parameter")))?;
            self.dos.storage.fs.rename(place, &to).or(Err(CommandError::Message("Duplicate file name")))?;
        }
        Ok(())
    }

    pub(super) fn vol(&mut self, text: &[u8], call: &mut Call) -> Done {
        let drive = match operands(text).0[..] {
            [] => self.dos.storage.fs.current_drive,
            [&[letter, b':']] if letter.is_ascii_alphabetic() => {
                self.dos.storage.fs.numbered_drive(letter.to_ascii_uppercase() - b'@')?
            }
            _ => return Err(DosError::InvalidDrive.into()),
        };
        let letter = char::from(b'A' + drive);
        let serial = serial_number(drive);
        let label = self
            .dos
            .storage
            .fs
            .label(drive)
            .map_or(b"has no label".to_vec(), |name| [b"is ", name.0.trim_ascii_end()].concat());
        self.say(call, &[format!("\r\n Volume in drive {letter} ").as_bytes(), &label].concat());
        self.say(call, format!(" Volume Serial Number is {:04X}-{:04X}", serial >> 16, serial & 0xFFFF).as_bytes());
        Ok(())
    }

    pub(super) fn run_true_name(&mut self, text: &[u8], call: &mut Call) -> Done {
        let path = self.dos.storage.fs.true_name(operands(text).0.first().copied().unwrap_or(b"."))?;
        self.say(call, &path);
        Ok(())
    }
}
