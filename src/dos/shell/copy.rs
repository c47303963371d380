//! COPY and TYPE. They read all the sources of a file before they write it, so that no failure leaves it half-written.

use std::collections::VecDeque;

use super::Interpreter;
use super::files::MISSING;
use super::{CommandError, Done, Job, Shell, syntax};
use crate::dos::console::{CONSOLE, input_is_typed};
use crate::dos::error::{Detour, DosError};
use crate::dos::fs::{Device, Mode, Name, Opening, Place, Target};
use crate::dos::process::MAX_TAIL;
use crate::host::Input;
use crate::service::{Call, Outcome};

pub(super) const END_OF_TEXT: u8 = 0x1A;
const MAX_COPIED: usize = 64 << 20;
const TOO_MUCH: CommandError = CommandError::Message("The shell copies at most 64 MiB at once");
const ONTO_ITSELF: CommandError = CommandError::Message("File cannot be copied onto itself");
/// So much is taken from redirected input in one step, or counts as one more call when it is copied.
const CHUNK: usize = 16 << 10;

/// A COPY that is under way. Each step writes one file.
pub(super) struct Copy {
    /// The sources of each file that is left to write.
    groups: VecDeque<Vec<Place>>,
    target: Place,
    joins: bool,
    is_text: bool,
    copied: usize,
    /// What CON has given, and whether that is all.
    typed: Vec<u8>,
    has_typed: bool,
}

jitdos_jit::record! {
    Copy { groups, target, joins, is_text, copied, typed, has_typed }
    check |it, _| it.groups.iter().all(|group| !group.is_empty())
}

fn is_console(place: &Place) -> bool {
    place.device() == Some(Device::Con)
}

impl Interpreter<'_> {
    /// Adds a file's contents to `bytes`. A device, such as NUL, is empty.
    pub(super) fn gather(&mut self, place: &Place, is_text: bool, bytes: &mut Vec<u8>) -> Done {
        let Target::Disk(mut disk) = self.dos.storage.open_place(place, Mode::READ, Opening::Existing, 0)?.target
        else {
            return Ok(());
        };
        let start = bytes.len();
        let end = Some(start + disk.size()? as usize).filter(|&end| end <= MAX_COPIED);
        bytes.resize(end.ok_or(TOO_MUCH)?, 0);
        let count = disk.read(&mut bytes[start..], self.dos.storage.freshness(0))?;
        let text = bytes[start..].iter().position(|&byte| byte == END_OF_TEXT).filter(|_| is_text);
        bytes.truncate(start + text.unwrap_or(count));
        Ok(())
    }

    pub(super) fn run_type(&mut self, text: &[u8], call: &mut Call) -> Done {
        let place = self.only_operand(text)?;
        let mut bytes = Vec::new();
        self.gather(&place, true, &mut bytes)?;
        self.dos.print(call, &bytes);
        Ok(())
    }

    pub(super) fn copy(&mut self, shell: &mut Shell, text: &[u8]) -> Done {
        let (mut names, switches) = syntax::operands_and(text, b"+");
        let has = |letter: &[u8]| switches.iter().any(|switch| switch == letter);
        let has_target = matches!(names[..], [.., before, last] if before != b"+" && last != b"+");
        let target = if has_target { names.pop() } else { None };
        let mut joins = names.contains(&&b"+"[..]);
        let mut sources = Vec::new();
        for name in names.into_iter().filter(|name| *name != b"+") {
            match self.dos.storage.fs.resolve(name) {
                Ok(place) if place.device().is_some() => sources.push(place),
                _ => sources.extend(self.matching(name)?.into_iter().map(|found| found.place)),
            }
        }
        let first = sources.first().ok_or(MISSING)?;
        let mut target = match target.unwrap_or(b".") {
            _ if joins && !has_target => first.clone(),
            name if crate::dos::fs::is_wild(name) => self.dos.storage.fs.resolve(name)?,
            name => self.dos.storage.fs.resolve_typed(name)?,
        };
        if target.is_folder() {
            target = self.dos.storage.fs.resolve(&target.path.join(Name::ANY).text())?;
        }
        joins |= sources.len() > 1 && !target.is_wild();
        let is_text = has(b"A") || (joins || target.device().is_some()) && !has(b"B");
        let groups = sources.chunks(if joins { sources.len() } else { 1 }).map(<[Place]>::to_vec).collect();
        shell.job =
            Some(Job::Copy(Copy { groups, target, joins, is_text, copied: 0, typed: Vec::new(), has_typed: false }));
        Ok(())
    }

    /// Says whether the command is over.
    pub(super) fn step_copy(&mut self, copy: &mut Copy, call: &mut Call) -> Done<bool> {
        let Some(group) = copy.groups.front() else {
            self.say(call, format!("{:>9} file(s) copied", copy.copied).as_bytes());
            return Ok(true);
        };
        let place = match copy.target.name().filter(|name| name.is_wild()) {
            Some(pattern) => self.dos.storage.fs.resolve_renamed(&group[0], &copy.target.path.parent(), pattern)?,
            None => copy.target.clone(),
        };
        if !copy.joins && place.is_same(&group[0]) && !is_console(&place) {
            return Err(ONTO_ITSELF);
        }
        if !copy.has_typed && group.iter().any(is_console) {
            copy.has_typed = self.gather_typed(&mut copy.typed, call)?;
            return Ok(false);
        }
        let mut bytes = Vec::new();
        for source in group {
            if is_console(source) {
                bytes.append(&mut copy.typed);
            }
            self.gather(source, copy.is_text, &mut bytes)?;
        }
        self.write_copy(&place, &bytes, Some(&group[0]).filter(|_| !copy.joins), call)?;
        call.notices.note_work(bytes.len() / CHUNK);
        copy.groups.pop_front();
        copy.copied += 1;
        Ok(false)
    }

    /// Adds some of what CON gives, and says whether it has ended, at Ctrl-Z or with the input.
    fn gather_typed(&mut self, bytes: &mut Vec<u8>, call: &mut Call) -> Done<bool> {
        if bytes.len() > MAX_COPIED {
            return Err(TOO_MUCH);
        }
        if input_is_typed(call) || call.has_keyboard && call.stdio.peek_byte() == Input::Ended {
            let line = match self.dos.read_line(call, CONSOLE, MAX_TAIL + 1, &[]) {
                Err(Detour::With(Outcome::InputEnded)) if !call.has_keyboard => return Ok(true),
                line => line?,
            };
            self.dos.echo(call, CONSOLE, b"\n");
            let end = line.iter().position(|&byte| byte == END_OF_TEXT);
            bytes.extend(end.map_or([&line[..], b"\r\n"].concat(), |end| line[..end].to_vec()));
            return Ok(end.is_some());
        }
        for _ in 0..CHUNK {
            match call.stdio.take_byte() {
                Input::Ready(END_OF_TEXT) => {
                    if call.stdio.peek_key() == Input::Ready(b'\r') {
                        call.stdio.take_key();
                    }
                    return Ok(true);
                }
                Input::Ready(byte) => bytes.push(byte),
                Input::Pending => return Err(Detour::WAIT.into()),
                Input::Ended => return Ok(true),
            }
        }
        Ok(false)
    }

    pub(super) fn copy_file(&mut self, from: &Place, to: &Place, call: &mut Call) -> Done {
        if self.dos.storage.fs.real_place(from) == self.dos.storage.fs.real_place(to) && to.device().is_none() {
            return Err(ONTO_ITSELF);
        }
        let mut bytes = Vec::new();
        self.gather(from, false, &mut bytes)?;
        call.notices.note_work(bytes.len() / CHUNK);
        self.write_copy(to, &bytes, Some(from), call)
    }

    /// A plain copy keeps the time of its `original`.
    fn write_copy(&mut self, place: &Place, bytes: &[u8], original: Option<&Place>, call: &mut Call) -> Done {
        let how = if place.found.is_some() { Opening::Existing } else { Opening::Emptied };
        let mut disk = match self.dos.storage.open_place(place, Mode::UPDATE, how, 0)?.target {
            Target::Disk(disk) => disk,
            Target::Device(device) if self.dos.write_device(call, device, bytes) == bytes.len() => return Ok(()),
            Target::Device(_) => return Err(CommandError::Message("Write fault error writing device")),
        };
        // The part that needs more room goes first, so that a full disk leaves the old file whole.
        let old_size = disk.size()?;
        let (start, rest) = bytes.split_at(bytes.len().min(old_size as usize));
        for (position, part) in [(start.len() as u32, rest), (0, start)] {
            disk.position = position;
            if !part.is_empty() && disk.write(part, &mut self.dos.storage.generation)? < part.len() {
                disk.position = old_size;
                disk.write(&[], &mut self.dos.storage.generation)?;
                if place.found.is_none() {
                    drop(disk);
                    self.dos
                        .storage
                        .fs
                        .resolve(&place.path.text())
                        .and_then(|made| self.dos.storage.fs.delete(&made))?;
                }
                return Err(DosError::DiskFull.into());
            }
        }
        disk.position = bytes.len() as u32;
        disk.write(&[], &mut self.dos.storage.generation)?;
        Ok(original.and_then(|place| place.found).map_or(Ok(()), |found| disk.set_modified(found.modified))?)
    }
}
