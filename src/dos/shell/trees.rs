//! XCOPY, MOVE, DELTREE and ATTRIB: the commands that work on whole trees of folders.

use std::collections::VecDeque;

use super::Interpreter;
use super::files::MISSING;
use super::syntax::{self, operands};
use super::{CommandError, Done, Job, Shell};
use crate::dos::console::{Reading, STANDARD_INPUT};
use crate::dos::error::DosError;
use crate::dos::fs::attribute::{ARCHIVE, DIRECTORY, HIDDEN, READ_ONLY, SYSTEM};
use crate::dos::fs::{Found, Name, Place, is_wild};
use crate::service::Call;

const EVERYTHING: u8 = DIRECTORY | HIDDEN | SYSTEM;
/// Links on the host can make a tree endless.
const MAX_DEPTH: usize = 32;
const MAX_FOLDERS: usize = 1 << 14;
const TOO_DEEP: CommandError = CommandError::Message("Too many folders");
const INVALID_SWITCH: CommandError = CommandError::Message("Invalid switch");

/// An XCOPY that is under way. Each step copies one file, or reads one folder.
pub(super) struct Xcopy {
    /// The folders that are left to read, and the files that are left to copy, each with the folder that it goes to.
    folders: VecDeque<(Place, Vec<u8>)>,
    files: VecDeque<(Place, Vec<u8>)>,
    pattern: Vec<u8>,
    /// The name or the pattern for the copies, if not their own.
    new_name: Option<Vec<u8>>,
    switches: Vec<u8>,
    copied: usize,
}

jitdos_jit::record! { Xcopy { folders, files, pattern, new_name, switches, copied } }

/// A DELTREE that is under way.
pub(super) struct Deltree {
    places: VecDeque<Place>,
    asks: bool,
}

jitdos_jit::record! { Deltree { places, asks } }

fn inside(folder: &[u8], name: &[u8]) -> Vec<u8> {
    let separator: &[u8] = if matches!(folder.last(), None | Some(b'\\' | b':')) { b"" } else { b"\\" };
    [folder, separator, name].concat()
}

/// A path's folder, with its last separator, and its last name.
fn split_path(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.iter().rposition(|byte| b"\\:".contains(byte)).map_or(0, |at| at + 1))
}

impl Interpreter<'_> {
    /// What matches a pattern, less `.` and `..`.
    fn entries(&mut self, pattern: &[u8], wanted: u8) -> Vec<Found> {
        let mut found = self.find_typed(pattern, wanted).unwrap_or_default();
        found.retain(|found| found.name.0[0] != b'.');
        found
    }

    fn subfolders(&mut self, folder: &Place, wanted: u8) -> Vec<Place> {
        let all = self.entries(&folder.path.join(Name::ANY).text(), wanted | DIRECTORY);
        all.into_iter().map(|found| found.place).filter(Place::is_folder).collect()
    }

    /// A folder and all that are below it, each before its own.
    fn tree(&mut self, top: Place) -> Done<Vec<Place>> {
        let mut folders = vec![top];
        let mut index = 0;
        while let Some(folder) = folders.get(index).cloned() {
            if folders.len() > MAX_FOLDERS || folder.host.iter().count() > MAX_DEPTH {
                return Err(TOO_DEEP);
            }
            folders.extend(self.subfolders(&folder, EVERYTHING));
            index += 1;
        }
        Ok(folders)
    }

    /// Makes a folder and those that lead to it, unless they are there.
    fn make_path(&mut self, path: &[u8]) -> Done {
        let ends = (1..=path.len()).filter(|&end| end == path.len() || path[end] == b'\\');
        for end in ends {
            let place = self.dos.storage.fs.resolve_typed(&path[..end])?;
            if !place.is_folder() {
                self.dos
                    .storage
                    .fs
                    .make_directory(&place)
                    .or(Err(CommandError::Message("Unable to create directory")))?;
            }
        }
        Ok(())
    }

    /// `XCOPY source [target] [/S] [/E] [/H]`. It never asks, so the switches about that change nothing.
    pub(super) fn xcopy(&mut self, shell: &mut Shell, text: &[u8]) -> Done {
        let (names, switches) = operands(text);
        let switches: Vec<u8> = switches.iter().filter_map(|switch| switch.first().copied()).collect();
        if switches.iter().any(|switch| !b"SEHYVIQRKCWPAMDF-".contains(switch)) {
            return Err(INVALID_SWITCH);
        }
        let source = *names.first().ok_or(MISSING)?;
        let target = names.get(1).copied().unwrap_or(b".");
        let is_folder = self.dos.storage.fs.resolve(source).is_ok_and(|place| place.is_folder());
        let (folder, pattern) = if is_folder { (source, &b"*.*"[..]) } else { split_path(source) };
        let folder = self.dos.storage.fs.resolve(&inside(folder, b"."))?;

        // Where DOS would ask whether the target is a file or a folder, an extension decides.
        let (target_folder, last) = split_path(target);
        let is_file = !is_wild(pattern)
            && last.contains(&b'.')
            && !self.dos.storage.fs.resolve(target).is_ok_and(|it| it.is_folder());
        let (target, new_name) =
            if is_file || is_wild(last) { (target_folder, Some(last.to_vec())) } else { (target, None) };
        let target = self.dos.storage.fs.full_name(&inside(target, b"."))?;
        let is_recursive = switches.contains(&b'S') || switches.contains(&b'E');
        let source_path = inside(&folder.path.text(), b"");
        if is_recursive
            && self.dos.storage.fs.true_name(&target).is_ok_and(|name| inside(&name, b"").starts_with(&source_path))
        {
            return Err(CommandError::Message("Cannot perform a cyclic copy"));
        }
        let folders = VecDeque::from([(folder, target)]);
        let files = VecDeque::new();
        shell.job = Some(Job::Xcopy(Xcopy { folders, files, pattern: pattern.into(), new_name, switches, copied: 0 }));
        Ok(())
    }

    /// Says whether the command is over.
    pub(super) fn step_xcopy(&mut self, job: &mut Xcopy, call: &mut Call) -> Done<bool> {
        let has = |switch: u8| job.switches.contains(&switch);
        if let Some((file, folder)) = job.files.pop_front() {
            let target = match &job.new_name {
                Some(name) if is_wild(name) => {
                    let pattern = Name::parse(name, self.dos.code_page).ok_or(DosError::FileNotFound)?;
                    let folder = self.dos.storage.fs.resolve(&folder)?.path;
                    self.dos.storage.fs.resolve_renamed(&file, &folder, pattern)?
                }
                name => self
                    .dos
                    .storage
                    .fs
                    .resolve_typed(&inside(&folder, &name.clone().unwrap_or(file.long_name(self.dos.code_page))))?,
            };
            self.copy_file(&file, &target, call)?;
            if !has(b'Q') {
                self.say(call, &file.path.text());
            }
            job.copied += 1;
        } else if let Some((folder, target)) = job.folders.pop_front() {
            let hidden = if has(b'H') { HIDDEN | SYSTEM } else { 0 };
            let files = self.entries(&inside(&folder.path.text(), &job.pattern), hidden);
            if !files.is_empty() || has(b'E') {
                self.make_path(&target)?;
            }
            job.files.extend(files.into_iter().map(|found| (found.place, target.clone())));
            if folder.host.iter().count() > MAX_DEPTH {
                return Err(TOO_DEEP);
            }
            // Depth first, as in DOS. That also keeps the list short where folders share their subfolders.
            let subfolders = if has(b'S') || has(b'E') { self.subfolders(&folder, hidden) } else { Vec::new() };
            for below in subfolders.into_iter().rev() {
                let target = inside(&target, &below.long_name(self.dos.code_page));
                job.folders.push_front((below, target));
            }
        } else if job.copied == 0 && !has(b'E') {
            return Err(DosError::FileNotFound.into());
        } else {
            self.say(call, format!("{:>9} File(s) copied", job.copied).as_bytes());
            return Ok(true);
        }
        Ok(false)
    }

    /// `MOVE source[,...] target`. As in a batch file under MS-DOS 6, it replaces a file without asking.
    pub(super) fn run_move(&mut self, text: &[u8], call: &mut Call) -> Done {
        let [sources @ .., target] = &operands(text).0[..] else { return Err(MISSING) };
        let mut found = Vec::new();
        for source in sources {
            found.extend(self.entries(source, if is_wild(source) { 0 } else { DIRECTORY }));
        }
        let into = self.dos.storage.fs.resolve(target).ok().filter(Place::is_folder);
        match found.len() {
            0 if sources.is_empty() => return Err(MISSING),
            0 => return Err(DosError::FileNotFound.into()),
            2.. if into.is_none() => return Err(CommandError::Message("Cannot move multiple files to a single file")),
            _ => {}
        }
        for Found { place, .. } in found {
            let name = into
                .as_ref()
                .map_or(target.to_vec(), |it| inside(&it.path.text(), &place.long_name(self.dos.code_page)));
            let to = self.dos.storage.fs.resolve_typed(&name)?;
            if place.is_file() && (to.is_file() || to.path.drive != place.path.drive) {
                self.copy_file(&place, &to, call)?;
                self.delete_anyway(&place)?;
            } else {
                self.dos.storage.fs.rename(&place, &to)?;
            }
            self.say(call, &[&place.path.text()[..], b" => ", &to.path.text(), b" [OK]"].concat());
        }
        Ok(())
    }

    /// Deletes a file, even a read-only one.
    fn delete_anyway(&mut self, place: &Place) -> Done {
        self.dos.storage.fs.set_attributes(place, ARCHIVE)?;
        let place = self.dos.storage.fs.resolve(&place.path.text())?;
        Ok(self.dos.storage.fs.delete(&place)?)
    }

    /// `DELTREE [/Y] name ...`
    pub(super) fn deltree(&mut self, shell: &mut Shell, text: &[u8]) -> Done {
        let (names, switches) = operands(text);
        names.first().ok_or(MISSING)?;
        let places = names.iter().flat_map(|name| self.entries(name, EVERYTHING)).map(|found| found.place).collect();
        shell.job = Some(Job::Deltree(Deltree { places, asks: !switches.iter().any(|switch| switch == b"Y") }));
        Ok(())
    }

    pub(super) fn step_deltree(&mut self, job: &mut Deltree, shell: &mut Shell, call: &mut Call) -> Done<bool> {
        let Some(place) = job.places.front().cloned() else { return Ok(true) };
        let mut is_wanted = true;
        if job.asks {
            if !std::mem::replace(&mut shell.has_prompted, true) {
                self.dos
                    .print(call, &[b"Delete \"", &place.path.text()[..], b"\" and all that is in it? [yn] "].concat());
            }
            let key = self.dos.wait_for_key(call, STANDARD_INPUT, Reading::Silent)?.to_ascii_lowercase();
            if !b"yn".contains(&key) {
                return Ok(false);
            }
            self.say(call, &[key]);
            shell.has_prompted = false;
            is_wanted = key == b'y';
        }
        job.places.pop_front();
        if is_wanted {
            self.say(call, &[b"Deleting ", &place.path.text()[..], b"..."].concat());
            self.delete_tree(place)?;
        }
        Ok(false)
    }

    fn delete_tree(&mut self, place: Place) -> Done {
        if !place.is_folder() {
            return self.delete_anyway(&place);
        }
        for folder in self.tree(place)?.iter().rev() {
            let files = self.entries(&folder.path.join(Name::ANY).text(), HIDDEN | SYSTEM);
            files.iter().try_for_each(|found| self.delete_anyway(&found.place))?;
            self.dos.storage.fs.remove_directory(folder)?;
        }
        Ok(())
    }

    /// `ATTRIB [+R|-R] [+A|-A] [+S|-S] [+H|-H] [name] [/S]`
    pub(super) fn attrib(&mut self, text: &[u8], call: &mut Call) -> Done {
        const LETTERS: [(u8, u8); 4] = [(b'A', ARCHIVE), (b'S', SYSTEM), (b'H', HIDDEN), (b'R', READ_ONLY)];
        let (words, switches) = syntax::operands(text);
        let mut set = 0;
        let mut cleared = 0;
        let mut name = &b"*.*"[..];
        for word in words {
            let bit = LETTERS.iter().find(|(letter, _)| word.len() == 2 && word[1].eq_ignore_ascii_case(letter));
            match (word.first(), bit) {
                (Some(b'+'), Some((_, bit))) => set |= bit,
                (Some(b'-'), Some((_, bit))) => cleared |= bit,
                _ => name = word,
            }
        }
        let (folder, pattern) = split_path(name);
        let top = self.dos.storage.fs.resolve(&inside(folder, b"."))?;
        let mut found = Vec::new();
        for folder in if switches.iter().any(|switch| switch == b"S") { self.tree(top)? } else { vec![top] } {
            let wanted = if is_wild(pattern) { HIDDEN | SYSTEM } else { EVERYTHING };
            found.extend(self.entries(&inside(&folder.path.text(), pattern), wanted));
        }
        found.first().ok_or(DosError::FileNotFound)?;
        for Found { place, attributes, .. } in found {
            if set | cleared != 0 {
                self.dos.storage.fs.set_attributes(&place, attributes & !(cleared | DIRECTORY) | set)?;
            } else {
                let [archive, rest @ ..] =
                    LETTERS.map(|(letter, bit)| if attributes & bit != 0 { letter } else { b' ' });
                self.say(call, &[b"  ", &[archive][..], b"  ", &rest, b"     ", &place.path.text()].concat());
            }
        }
        Ok(())
    }
}
