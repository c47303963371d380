//! A conf's `[autoexec]`. Its MOUNT, IMGMOUNT and BOOT are carried out before the PC starts, and the rest is a batch file.

use std::path::{Path, PathBuf};

use super::{extension, follow, words};
use crate::host::Files;

/// DOSBox's own commands that have no counterpart, and that a game can do without.
const DROPPED: [&str; 7] = ["mixer", "rescan", "ipxnet", "autotype", "intro", "ver", "loadrom"];
/// The commands that only prepare for a program.
const PREPARING: [&str; 11] = ["", "echo", "cls", "rem", "cd", "set", "path", "exit", "keyb", "config", "prompt"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Folder,
    /// A folder that passes for a CD.
    CdFolder,
    Cd,
    /// A floppy or a hard disk, whose files DOS is to see.
    Fat,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mount {
    pub(crate) letter: char,
    pub(crate) kind: Kind,
    /// One folder, or the images that take turns in the drive.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) label: Option<String>,
}

#[derive(Default)]
pub(crate) struct Autoexec {
    pub(crate) mounts: Vec<Mount>,
    /// The letter of the drive to boot from, in place of DOS.
    pub(crate) boot: Option<char>,
    /// Its other lines, if they start a program.
    pub(crate) script: Option<String>,
}

/// Where a conf's paths lead from.
struct Base<'a> {
    files: &'a dyn Files,
    folder: &'a Path,
    is_gogs: bool,
}

/// A command's operands, and its options with their values.
struct Arguments<'a> {
    operands: Vec<&'a str>,
    options: Vec<(String, &'a str)>,
}

impl<'a> Arguments<'a> {
    fn new(words: &[&'a str]) -> Self {
        let mut found = Self { operands: Vec::new(), options: Vec::new() };
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            match word.strip_prefix('-').map(str::to_lowercase) {
                Some(name) => {
                    let has_value =
                        matches!(&*name, "t" | "fs" | "label" | "size" | "freesize" | "usecd" | "l" | "ide");
                    found.options.push((name, has_value.then(|| words.next()).flatten().unwrap_or_default()));
                }
                None if word.starts_with(['>', '<', '|']) => break,
                None => found.operands.push(word),
            }
        }
        found
    }

    fn get(&self, name: &str) -> Option<String> {
        self.options.iter().find(|option| option.0 == name).map(|option| option.1.to_lowercase())
    }
}

/// DOSBox also names the BIOS's drives by number.
fn letter(word: &str) -> Option<char> {
    match *word.trim_end_matches(['\\', ':']).as_bytes() {
        [number @ b'0'..=b'3'] => Some(char::from(number - b'0' + b'A')),
        [letter] if letter.is_ascii_alphabetic() => Some(char::from(letter.to_ascii_uppercase())),
        _ => None,
    }
}

impl Autoexec {
    pub(super) fn read(
        files: &dyn Files,
        folder: &Path,
        is_gogs: bool,
        lines: &[String],
        lacking: &mut Vec<String>,
    ) -> Result<Self, String> {
        let base = Base { files, folder, is_gogs };
        let mut found = Self::default();
        let mut script = String::from("@echo off\n");
        let mut starts_program = false;
        for line in lines {
            let words = words(line.trim_start_matches(['@', ' ']));
            let command = words.first().unwrap_or(&"").to_lowercase();
            let command = command.trim_start_matches("z:\\").trim_end_matches(".com");
            let arguments = Arguments::new(words.get(1..).unwrap_or_default());
            match command {
                "mount" | "imgmount" => found.mount(&base, &arguments, command == "imgmount", line)?,
                "boot" if found.boot.is_none() && !starts_program => found.boot(&base, &arguments, line)?,
                _ if command == "boot" || DROPPED.contains(&command) => {
                    let name = command.to_uppercase();
                    lacking.extend(Some(name).filter(|name| !lacking.contains(name)));
                }
                _ => {
                    let first = command.split(['.', '\\']).next().unwrap_or_default();
                    starts_program |= !(PREPARING.contains(&first) && !command.starts_with(['.', '\\'])
                        || command.ends_with(':')
                        || command.starts_with(':'));
                    script += line;
                    script += "\n";
                }
            }
        }
        found.script = starts_program.then_some(script);
        Ok(found)
    }

    fn mount(&mut self, base: &Base, arguments: &Arguments, is_image: bool, line: &str) -> Result<(), String> {
        let kind = arguments.get("t").unwrap_or_default();
        // What an overlay would hold is kept anyway, and a letter's first mount stands for the whole run.
        let [drive, names @ ..] = &arguments.operands[..] else { return Ok(()) };
        if kind == "overlay" || arguments.get("u").is_some() {
            return Ok(());
        }
        let letter =
            letter(drive).filter(|_| !names.is_empty()).ok_or_else(|| format!("cannot make sense of `{line}`"))?;
        let names = if is_image { names } else { &names[..1] };
        let paths = names.iter().map(|name| self.find(base, name, !is_image, line)).collect::<Result<Vec<_>, _>>()?;
        let is_cd = matches!(&*kind, "iso" | "cdrom") || matches!(&*extension(&paths[0]), "iso" | "cue");
        let kind = match (is_image, is_cd) {
            (true, true) => Kind::Cd,
            (true, false) => Kind::Fat,
            (false, true) => Kind::CdFolder,
            (false, false) => Kind::Folder,
        };
        self.add(Mount { letter, kind, paths, label: arguments.get("label") });
        Ok(())
    }

    /// Further images for a letter become its spare disks.
    fn add(&mut self, mut mount: Mount) {
        match self.mounts.iter_mut().find(|known| known.letter == mount.letter) {
            Some(known) if known.kind == mount.kind && matches!(mount.kind, Kind::Cd | Kind::Fat) => {
                mount.paths.retain(|path| !known.paths.contains(path));
                known.paths.append(&mut mount.paths);
            }
            Some(_) => {}
            None => self.mounts.push(mount),
        }
    }

    fn boot(&mut self, base: &Base, arguments: &Arguments, line: &str) -> Result<(), String> {
        let (drives, names): (Vec<&str>, Vec<&str>) = arguments.operands.iter().partition(|word| word.ends_with(':'));
        let drive = arguments.get("l").or(drives.first().map(|&drive| drive.into())).and_then(|drive| letter(&drive));
        let paths = names.iter().map(|name| self.find(base, name, false, line)).collect::<Result<Vec<_>, _>>()?;
        if !paths.is_empty() {
            self.add(Mount { letter: 'A', kind: Kind::Fat, paths, label: None });
        }
        self.boot = Some(drive.unwrap_or('A'));
        Ok(())
    }

    /// A folder is named by a path of the host's. An image may also be named by a path on a drive that has been mounted.
    fn find(&self, base: &Base, name: &str, is_folder: bool, line: &str) -> Result<PathBuf, String> {
        let folder = base.folder;
        let name = name.trim();
        let on_host = match name.strip_prefix("..").filter(|_| base.is_gogs) {
            Some(rest) => follow(base.files, folder, rest.trim_start_matches(['/', '\\'])),
            None => follow(base.files, folder, name),
        };
        let on_drive = || {
            let (drive, rest) = name.split_once(':').map_or((None, name), |(drive, rest)| (letter(drive), rest));
            let mut folders =
                self.mounts.iter().filter(|it| it.kind == Kind::Folder && drive.is_none_or(|drive| drive == it.letter));
            folders.find_map(|mount| follow(base.files, &mount.paths[0], rest.trim_start_matches(['/', '\\'])))
        };
        let found = on_host.or_else(|| on_drive().filter(|_| !is_folder));
        found.filter(|path| base.files.metadata(path).is_ok_and(|found| found.is_folder == is_folder)).ok_or_else(
            || {
                let reach =
                    "a conf may reach only into its own folder's parent, by a relative path, and never the home folder";
                format!("`{line}` is refused: {name} is missing or out of reach, since {reach}")
            },
        )
    }
}
