//! Function 71h: the long-name services of Windows 95. A file's long name is its name on the host.

use std::ffi::OsStr;

use jitdos_jit::SegOff;

use super::Storage;
use super::attribute::DIRECTORY;
use super::paths::as_path_error;
use super::{Name, Place, long_name};
use crate::dos::error::{Detour, DosError, DosResult, Reply};
use crate::dos::guest::{Pointers, Structures};
use crate::host::{Access, FileTime};
use crate::service::{Call, Outcome};

/// The longest path, with its zero.
const MAX_PATH: usize = 260;
/// Letter case is kept but ignored, names are stored in Unicode, and these services work.
const VOLUME_FLAGS: u16 = 0x4006;
const FILE_SYSTEM: &[u8] = b"FAT\0";

fn read_long_path(call: &Call, at: SegOff) -> DosResult<Vec<u8>> {
    Some(call.memory.read_until(at, 0, MAX_PATH)).filter(|text| text.len() < MAX_PATH).ok_or(DosError::PathNotFound)
}

fn write_long_path(call: &mut Call, at: SegOff, text: &[u8]) -> Reply {
    if text.len() >= MAX_PATH {
        return Err(DosError::PathNotFound.into());
    }
    call.memory.write_text(at.linear(), text);
    Ok(())
}

impl Storage {
    pub(in crate::dos) fn long_name_function(&mut self, call: &mut Call) -> Reply {
        match call.cpu.al() {
            // Resetting a drive has nothing to flush.
            0x0D => Ok(()),
            0x39 => Ok(self.long_folder(call).and_then(|place| self.fs.make_directory(&place))?),
            0x3A => Ok(self.long_folder(call).and_then(|place| self.fs.remove_directory(&place))?),
            0x3B => Ok(self.long_folder(call).and_then(|place| self.fs.change_directory(&place))?),
            0x41 => self.long_delete(call),
            0x43 => self.long_attributes(call),
            0x47 => self.long_get_directory(call),
            0x4E => self.long_find_first(call),
            0x4F | 0xA2 => self.long_find_next(call),
            0x56 => self.long_rename(call),
            0x60 => self.long_true_name(call),
            0x6C | 0xA9 => self.long_open(call),
            0xA0 => self.get_volume_information(call),
            0xA1 => self.long_find_close(call),
            0xA6 => self.get_file_information(call),
            0xA7 => Self::convert_time(call),
            0xA8 => self.make_short_name(call),
            // SUBST: a program cannot add a drive, so there is none to end or to ask about.
            0xAA if call.cpu.bh() == 0 => Err(DosError::AccessDenied.into()),
            0xAA => Err(DosError::InvalidDrive.into()),
            _ => {
                call.cpu.set_al(0);
                call.set_carry(true);
                Err(Detour::With(Outcome::Done))
            }
        }
    }

    pub(super) fn long_place(&mut self, call: &Call, at: SegOff) -> DosResult<Place> {
        self.fs.resolve_long(&read_long_path(call, at)?)
    }

    fn long_folder(&mut self, call: &Call) -> DosResult<Place> {
        self.long_place(call, call.cpu.ds_dx()).map_err(as_path_error)
    }

    fn long_open(&mut self, call: &mut Call) -> Reply {
        let place = self.long_place(call, call.cpu.ds_si())?;
        self.open_or_create(call, &place)
    }

    /// With SI set, the name may be a pattern, and CL and CH are attributes as for a search.
    fn long_delete(&mut self, call: &mut Call) -> Reply {
        let place = self.long_place(call, call.cpu.ds_dx())?;
        if call.cpu.si() == 0 {
            return Ok(self.fs.delete(&place)?);
        }
        let mut found = self.fs.find_all(&place, call.cpu.cl() & !DIRECTORY)?;
        found.retain(|found| found.attributes & call.cpu.ch() == call.cpu.ch());
        let results: Vec<_> = found.iter().map(|found| self.fs.delete(&found.place)).collect();
        Ok(results.into_iter().reduce(Result::and).unwrap_or(Err(DosError::FileNotFound))?)
    }

    /// The times of last access and of creation are that of the last change, and setting them does nothing.
    fn long_attributes(&mut self, call: &mut Call) -> Reply {
        let place = self.long_place(call, call.cpu.ds_dx())?;
        let found = place.existing()?;
        match call.cpu.bl() {
            0 => {
                let attributes = self.fs.attributes(&place)?.into();
                call.cpu.set_cx(attributes);
                call.cpu.set_ax(attributes);
            }
            1 => self.fs.set_attributes(&place, call.cpu.cl())?,
            2 => {
                let size = found.size.min(u32::MAX.into());
                call.cpu.set_ax(size as u16);
                call.cpu.set_dx((size >> 16) as u16);
            }
            3 if !found.is_folder => {
                self.fs
                    .open(&place, Access::Read)?
                    .set_modified(FileTime { date: call.cpu.di(), time: call.cpu.cx() })?;
            }
            3 | 5 | 7 => {}
            which @ (4 | 6 | 8) => {
                call.cpu.set_di(found.modified.date);
                if which != 6 {
                    call.cpu.set_cx(found.modified.time);
                }
                if which == 8 {
                    call.cpu.set_si(0);
                }
            }
            _ => return Err(DosError::InvalidFunction.into()),
        }
        Ok(())
    }

    fn long_get_directory(&mut self, call: &mut Call) -> Reply {
        let short = self.fs.current_directory(self.fs.numbered_drive(call.cpu.dl())?).text();
        let path = self.fs.resolve(&short).map_or(short, |place| place.long_text(self.fs.code_page));
        write_long_path(call, call.cpu.ds_si(), &path[b"C:\\".len()..])
    }

    fn long_rename(&mut self, call: &mut Call) -> Reply {
        let from = self.long_place(call, call.cpu.ds_dx())?;
        let text = read_long_path(call, call.cpu.es_di())?;
        let to = self.fs.resolve_long(&text)?;
        let given = long_name::trimmed(text.rsplit(|byte| b"\\/:".contains(byte)).next().unwrap_or_default());
        if from.is_same(&to) && from.found.is_some() && long_name::is_valid(given, self.fs.code_page) {
            return Ok(self.fs.change_case(&from, given)?);
        }
        Ok(self.fs.rename(&from, &to)?)
    }

    /// CL asks for the path as it was given, in short names, or in long names.
    fn long_true_name(&mut self, call: &mut Call) -> Reply {
        let text = read_long_path(call, call.cpu.ds_si())?;
        let mut path = match (call.cpu.cl(), self.fs.resolve_long(&text)) {
            (0..=2, Ok(place)) if place.device().is_some() => self.fs.true_name(&text)?,
            (0, Ok(place)) => place.long_text(self.fs.code_page),
            (0, Err(_)) => self.fs.full_name(&text)?,
            (1 | 2, place) => {
                let place = place?;
                place.existing()?;
                if call.cpu.cl() == 1 { place.path.text() } else { place.long_text(self.fs.code_page) }
            }
            _ => return Err(DosError::InvalidFunction.into()),
        };
        // As in Windows 95, a path keeps the backslash at its end.
        if text.last().is_some_and(|last| b"\\/".contains(last)) && !path.ends_with(b"\\") {
            path.push(b'\\');
        }
        write_long_path(call, call.cpu.es_di(), &path)
    }

    fn get_volume_information(&mut self, call: &mut Call) -> Reply {
        if let [letter, b':', ..] = read_long_path(call, call.cpu.ds_dx())?[..] {
            self.fs.numbered_drive(letter.to_ascii_uppercase().wrapping_sub(b'A').saturating_add(1))?;
        }
        call.memory.write(call.cpu.es_di().linear(), &FILE_SYSTEM[..FILE_SYSTEM.len().min(call.cpu.cx().into())]);
        call.cpu.set_ax(0);
        call.cpu.set_bx(VOLUME_FLAGS);
        call.cpu.set_cx(long_name::MAX_LENGTH as u16);
        call.cpu.set_dx(MAX_PATH as u16);
        Ok(())
    }

    /// The 8.3 form of a name, with no number, as an FCB holds it or, if DH is set, as a path does.
    fn make_short_name(&self, call: &mut Call) -> Reply {
        let long = self.fs.code_page.decode_all(&read_long_path(call, call.cpu.ds_si())?);
        let name = Name::shortened(OsStr::new(&long), "", self.fs.code_page);
        let at = call.cpu.es_di().linear();
        if call.cpu.dh() == 0 {
            call.memory.write(at, &name.0)
        } else {
            call.memory.write_text(at, &name.text())
        }
        Ok(())
    }
}
