//! The shell's commands on files and folders.

use super::syntax::operands;
use super::{Done, Trouble};
use crate::dos::Dos;
use crate::dos::console::STANDARD_ERROR;
use crate::dos::error::DosError;
use crate::dos::fs::{FREE_BYTES, Found, Mode, Name, OpenFile, Place, Target, attribute};
use crate::service::Call;

const END_OF_TEXT: u8 = 0x1A;
/// COPY and TYPE read all their sources before they write, so that no failure leaves a file half-written.
const MAX_COPIED: usize = 64 << 20;
const MISSING: Trouble = Trouble::Said("Required parameter missing");

impl Dos {
    fn only_operand(&mut self, text: &[u8]) -> Done<Place> {
        Ok(self.fs.resolve(operands(text).0.first().ok_or(MISSING)?)?)
    }

    /// What a name stands for: a folder is all that is in it.
    fn matching(&mut self, name: &[u8], wanted: u8) -> Done<Vec<Found>> {
        let mut place = self.fs.resolve(name)?;
        if place.is_folder() {
            place = self.fs.resolve(&place.path.join(Name::ANY).text())?;
        }
        Ok(Some(self.fs.find_all(&place, wanted)?).filter(|found| !found.is_empty()).ok_or(DosError::FileNotFound)?)
    }

    pub(super) fn cd(&mut self, text: &[u8], call: &mut Call) -> Done {
        match operands(text).0.first().copied().unwrap_or(b".") {
            here @ (b"." | [_, b':']) => {
                let place = self.fs.resolve(here)?;
                self.say(call, &place.path.text());
                Ok(())
            }
            name => self
                .fs
                .resolve(name)
                .and_then(|place| self.fs.change_directory(&place))
                .or(Err(Trouble::Said("Invalid directory"))),
        }
    }

    pub(super) fn md(&mut self, text: &[u8]) -> Done {
        let place = self.only_operand(text)?;
        self.fs.make_directory(&place).or(Err(Trouble::Said("Unable to create directory")))
    }

    pub(super) fn rd(&mut self, text: &[u8]) -> Done {
        let place = self.only_operand(text)?;
        self.fs.remove_directory(&place).or(Err(Trouble::Said("Invalid path, not directory, or directory not empty")))
    }

    /// Make files delete what may not be there, so that is said but is no failure.
    pub(super) fn del(&mut self, text: &[u8], call: &mut Call) -> Done {
        let names = Some(operands(text).0).filter(|names| !names.is_empty()).ok_or(MISSING)?;
        for name in names {
            match self.matching(name, 0) {
                Ok(found) => found.iter().try_for_each(|found| self.fs.delete(&found.place))?,
                Err(_) => self.print_to(call, STANDARD_ERROR, b"File not found\r\n"),
            }
        }
        Ok(())
    }

    pub(super) fn ren(&mut self, text: &[u8]) -> Done {
        let [from, to] = operands(text).0[..] else { return Err(MISSING) };
        let pattern = Name::parse(to, self.code_page).ok_or(Trouble::Said("Invalid parameter"))?;
        let place = self.fs.resolve(from)?;
        let found =
            Some(self.fs.find_all(&place, 0)?).filter(|found| !found.is_empty()).ok_or(DosError::FileNotFound)?;
        found
            .iter()
            .try_for_each(|found| self.fs.rename_to_pattern(found, pattern))
            .or(Err(Trouble::Said("Duplicate file name")))
    }

    pub(super) fn dir(&mut self, text: &[u8], call: &mut Call) -> Done {
        let (names, switches) = operands(text);
        let name = names.first().copied().unwrap_or(b".");
        let found = self
            .matching(name, attribute::DIRECTORY)
            .or_else(|_| self.matching(&[name, b".*"].concat(), attribute::DIRECTORY))?;
        if switches.contains(&b'B') {
            found.iter().filter(|found| found.name.0[0] != b'.').for_each(|found| self.say(call, &found.name.text()));
            return Ok(());
        }
        self.say(call, &[&b"\r\n Directory of "[..], &found[0].place.path.parent().text(), b"\r\n"].concat());
        for Found { name, size, modified, place, .. } in &found {
            let size = if place.is_folder() { "<DIR>    ".into() } else { size.to_string() };
            let details = format!("{size:>10} {}", modified.to_civil().strftime("%m-%d-%y  %H:%M"));
            self.say(call, &[&name.0[..8], b" ", &name.0[8..], details.as_bytes()].concat());
        }
        let bytes: u64 = found.iter().filter(|found| found.place.is_file()).map(|found| u64::from(found.size)).sum();
        self.say(
            call,
            format!("{:>9} file(s) {bytes:>10} bytes\r\n{FREE_BYTES:>28} bytes free", found.len()).as_bytes(),
        );
        Ok(())
    }

    /// Adds a file's contents to `bytes`. A device, such as NUL, is empty.
    fn gather(&mut self, place: &Place, is_text: bool, bytes: &mut Vec<u8>) -> Done {
        let Target::Disk(mut disk) = self.open_place(place, Mode::READ, None)?.target else { return Ok(()) };
        let start = bytes.len();
        let end = Some(start + disk.size()? as usize).filter(|&end| end <= MAX_COPIED);
        bytes.resize(end.ok_or(Trouble::Said("The shell copies at most 64 MiB at once"))?, 0);
        let count = disk.read(&mut bytes[start..], self.generation)?;
        let text = bytes[start..].iter().position(|&byte| byte == END_OF_TEXT).filter(|_| is_text);
        bytes.truncate(start + text.unwrap_or(count));
        Ok(())
    }

    pub(super) fn run_type(&mut self, text: &[u8], call: &mut Call) -> Done {
        let (place, mut bytes) = (self.only_operand(text)?, Vec::new());
        self.gather(&place, true, &mut bytes)?;
        self.print(call, &bytes);
        Ok(())
    }

    pub(super) fn copy(&mut self, text: &[u8], call: &mut Call) -> Done {
        let spaced = super::syntax::replace(text, b"+", b" + ");
        let (mut names, switches) = operands(&spaced);
        let has_target = matches!(names[..], [.., before, last] if before != b"+" && last != b"+");
        let target = if has_target { names.pop() } else { None };
        let mut joins = names.contains(&&b"+"[..]);
        let mut sources = Vec::new();
        for name in names.into_iter().filter(|name| *name != b"+") {
            match self.fs.resolve(name)? {
                place if place.device().is_some() => sources.push(place),
                _ => sources.extend(self.matching(name, 0)?.into_iter().map(|found| found.place)),
            }
        }
        let first = sources.first().ok_or(MISSING)?;
        let mut target = if joins && !has_target { first.clone() } else { self.fs.resolve(target.unwrap_or(b"."))? };
        if target.is_folder() {
            target = self.fs.resolve(&target.path.join(Name::ANY).text())?;
        }
        joins |= sources.len() > 1 && !target.is_wild();
        let is_text = switches.contains(&b'A') || (joins || target.device().is_some()) && !switches.contains(&b'B');
        let groups: Vec<_> = sources.chunks(if joins { sources.len() } else { 1 }).collect();
        for group in &groups {
            let name = group[0]
                .name()
                .zip(target.name())
                .map(|(name, pattern)| name.renamed(pattern))
                .ok_or(DosError::AccessDenied)?;
            let place = self.fs.resolve(&target.path.parent().join(name).text())?;
            if !joins && place.path == group[0].path {
                return Err(Trouble::Said("File cannot be copied onto itself"));
            }
            let mut bytes = Vec::new();
            group.iter().try_for_each(|source| self.gather(source, is_text, &mut bytes))?;
            let file = self.open_place(&place, Mode::UPDATE, Some(0))?;
            self.write_copy(file, &bytes, Some(&group[0]).filter(|_| !joins), call)?;
        }
        self.say(call, format!("{:>9} file(s) copied", groups.len()).as_bytes());
        Ok(())
    }

    /// A plain copy keeps the time of its `original`.
    fn write_copy(&mut self, file: OpenFile, bytes: &[u8], original: Option<&Place>, call: &mut Call) -> Done {
        match file.target {
            Target::Device(device) => _ = self.write_device(call, device, bytes),
            Target::Disk(mut disk) => {
                if disk.write(bytes, &mut self.generation)? < bytes.len() {
                    return Err(DosError::DiskFull.into());
                }
                original.and_then(|place| place.found).map_or(Ok(()), |found| disk.set_modified(found.modified))?;
            }
        }
        Ok(())
    }
}
