//! The speeds that the user has chosen with the hotkeys, for each program.
//!
//! The file has a line that gives its version, and then a line for each program: its fingerprint, its speed as
//! `--speed` takes it, and its name for people to read. A line that cannot be read is passed over.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::frontend::options::Speed;
use crate::frontend::staged::Staged;
use crate::frontend::user_folders::{self, stable_hash};

const FORMAT: &str = "jitdos speeds ";
const VERSION: &str = "1";
/// The oldest are forgotten beyond this many.
const MAX_PROGRAMS: usize = 1000;
/// How much is read of the file, and of a program.
const READ_LIMIT: u64 = 1 << 20;

pub(super) struct Remembered(PathBuf);

impl Remembered {
    /// The user's own, where the host keeps such things.
    pub(super) fn find() -> Option<Self> {
        Some(Self(user_folders::state()?.join("speeds")))
    }

    /// The speed of the program with this fingerprint, which is only worked out if any speed is remembered.
    pub(super) fn look_up(&self, program: impl FnOnce() -> Option<u64>) -> Option<Speed> {
        let lines = self.lines().ok().filter(|lines| !lines.is_empty())?;
        let program = program()?;
        lines.iter().filter_map(|line| entry(line)).find(|&(known, _)| known == program).map(|(_, speed)| speed)
    }

    /// [`Speed::Auto`] forgets. The file is replaced whole, or not at all.
    pub(super) fn remember(&self, program: u64, name: &str, speed: Speed) -> Result<(), String> {
        let write = || {
            let mut lines = self.lines()?;
            lines.retain(|line| entry(line).is_some_and(|(known, _)| known != program));
            if speed != Speed::Auto {
                lines.push(format!("{program:016x} {speed} {}", name.escape_debug()));
            }
            let folder = self.0.parent().unwrap_or(&self.0);
            fs::create_dir_all(folder)?;
            let new = Staged::new(&self.0)?;
            let kept = lines[lines.len().saturating_sub(MAX_PROGRAMS)..].join("\n");
            new.file().write_all(format!("{FORMAT}{VERSION}\n{kept}\n").as_bytes())?;
            new.commit().map(drop)
        };
        write().map_err(|error: io::Error| format!("cannot remember the speed in {}: {error}", self.0.display()))
    }

    /// Fails for a file of another version, which must be left alone.
    fn lines(&self) -> io::Result<Vec<String>> {
        let bytes = start_of(&self.0).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        match text.lines().next().and_then(|line| line.strip_prefix(FORMAT)).map(str::trim) {
            Some(version) if version != VERSION => Err(io::Error::other("another version of jitdos wrote it")),
            _ => Ok(text.lines().map(String::from).collect()),
        }
    }
}

fn entry(line: &str) -> Option<(u64, Speed)> {
    let mut words = line.split_whitespace();
    Some((u64::from_str_radix(words.next()?, 16).ok()?, Speed::parse(words.next()?).ok()?))
}

/// Only of a plain file, since a pipe would block.
fn start_of(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(Some(path).filter(|path| path.is_file())?).ok()?.take(READ_LIMIT).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// A program is known by its bytes, wherever it is. Batch files and confs are much alike, and sources and folders change,
/// so those are known by their place.
pub(super) fn file_fingerprint(path: &Path) -> Option<u64> {
    if path.is_dir() || matches!(&*crate::bundle::extension(path), "bat" | "asm" | "conf" | "cue") {
        Some(stable_hash(path.canonicalize().ok()?.as_os_str().as_encoded_bytes()))
    } else {
        Some(stable_hash(&start_of(path)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_program_keeps_its_last_speed_until_auto_forgets_it() {
        let folder = tempfile::tempdir().unwrap();
        let store = Remembered(folder.path().join("new/speeds"));
        let choices = [(1, Speed::Max), (2, Speed::Fps(7)), (1, Speed::Cycles(5)), (3, Speed::Max), (3, Speed::Auto)];
        for (program, speed) in choices {
            store.remember(program, "a\n3 max", speed).unwrap();
        }
        let recalled = [1, 2, 3].map(|program| store.look_up(|| Some(program)));
        assert_eq!(recalled, [Some(Speed::Cycles(5)), Some(Speed::Fps(7)), None]);
    }

    #[test]
    fn damage_costs_only_its_own_lines_and_a_newer_file_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let store = Remembered(folder.path().join("speeds"));
        fs::write(&store.0, b"\xFF\0junk\n1 0mips\n2 xt\r\n3").unwrap();
        store.remember(4, "a", Speed::Max).unwrap();
        let recalled = [1, 2, 4].map(|program| store.look_up(|| Some(program)));
        assert_eq!(recalled, [None, Some(Speed::Cycles(330)), Some(Speed::Max)]);

        fs::write(&store.0, "jitdos speeds 2\n2 xt\n").unwrap();
        assert_eq!(store.look_up(|| Some(2)), None);
        assert!(store.remember(4, "a", Speed::Max).is_err_and(|error| error.contains("another version")));
        assert_eq!(fs::read(&store.0).unwrap(), b"jitdos speeds 2\n2 xt\n");
    }
}
