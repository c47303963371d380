//! A page's drives and disks. They last from one program to the next, and their originals are never written.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::changes::{Channel, Stored};
use super::page;
use super::setup::{NamedFile, place};
use crate::bundle::{self, Menu, Rack};
use crate::devices::disk::{Disk, Disks};
use crate::host::changes::{Journal, Layer};
use crate::host::overlay::{Overlay, Tree};
use crate::host::{Access, Files, Image, MemoryFiles, Subtree};

/// What the guest prints is a file of this name, on a drive that the guest does not see.
const PRINTED: &str = "printer.prn";

/// Files that were given, with what has been written over them.
struct Drive {
    /// The letters at which DOS sees it, each with the folder that is its root. A conf may mount several.
    mounts: Vec<(char, PathBuf)>,
    overlay: Overlay,
    channel: Option<Channel>,
}

/// A disk image.
pub(super) struct Held {
    pub(super) name: String,
    channel: Option<Channel>,
}

pub(super) struct Media {
    /// DOS's drives, but for those that are images.
    pub(super) folders: BTreeMap<char, Subtree>,
    pub(super) rack: Rack<Held>,
    drives: Vec<Drive>,
    printer: Option<Overlay>,
    /// None if nothing is to be kept.
    stored: Option<Stored>,
    names: Vec<String>,
    is_read_only: bool,
}

/// A drive that has these files, and a list of their names, sizes and checksums, which stands for it.
pub(super) fn original_of(given: BTreeMap<PathBuf, Arc<Vec<u8>>>) -> (Subtree, Vec<u8>) {
    let (files, mut listing) = (MemoryFiles::default(), Vec::new());
    for (path, bytes) in given {
        listing.extend(format!("{} {} {}\n", path.display(), bytes.len(), crc32fast::hash(&bytes)).bytes());
        files.insert(path, &bytes);
    }
    (Subtree::new(Box::new(files)), listing)
}

/// A path as a drive spells it, for as far as the drive has it.
fn spelled(files: &dyn Files, path: &Path) -> PathBuf {
    path.iter().fold(PathBuf::new(), |folder, name| {
        bundle::follow(files, &folder, &name.to_string_lossy()).unwrap_or_else(|| folder.join(name))
    })
}

fn read_all(files: &dyn Files, path: &Path) -> io::Result<Vec<u8>> {
    bundle::read_start(files, &spelled(files, path), usize::MAX)
}

fn write_all(files: &dyn Files, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = spelled(files, path);
    let folders: Vec<&Path> = path.ancestors().skip(1).take_while(|folder| files.metadata(folder).is_err()).collect();
    folders.into_iter().rev().try_for_each(|folder| files.create_folder(folder))?;
    let count = files.open(&path, Access::Create)?.write_at(0, bytes)?;
    if count == bytes.len() { Ok(()) } else { Err(io::ErrorKind::StorageFull.into()) }
}

impl Media {
    pub(super) fn new(stored: Option<Stored>, is_read_only: bool) -> Result<Self, String> {
        let (folders, rack, drives, names) = Default::default();
        let mut media = Self { folders, rack, drives, printer: None, stored, names, is_read_only };
        media.printer = Some(media.overlay('C', "printer", original_of(BTreeMap::new()))?);
        Ok(media)
    }

    fn resume(
        &mut self,
        name: &str,
        original: Arc<dyn Image>,
        layer: &mut dyn Layer,
        files: Option<Subtree>,
    ) -> Result<(Option<Channel>, Option<Journal>), String> {
        let Some(stored) = &self.stored else { return Ok((None, None)) };
        let namesakes = self.names.iter().filter(|other| *other == name).count();
        self.names.push(name.into());
        let name = if namesakes == 0 { name.into() } else { format!("{name} ({})", namesakes + 1) };
        let (channel, journal) = stored.resume(name, original, layer, files)?;
        Ok((Some(channel), Some(journal)))
    }

    fn overlay(&mut self, letter: char, name: &str, (files, listing): (Subtree, Vec<u8>)) -> Result<Overlay, String> {
        let mut tree = Tree::over(files.clone());
        let (channel, journal) = self.resume(name, Arc::new(listing), &mut tree, Some(files))?;
        let overlay = Overlay::new(tree, journal, page::file_time);
        self.drives.push(Drive { mounts: vec![(letter, PathBuf::new())], overlay: overlay.clone(), channel });
        Ok(overlay)
    }

    /// Gives the files with their kept changes, as the guest is to see them.
    pub(super) fn changed(&mut self, letter: char, original: (Subtree, Vec<u8>)) -> Result<Subtree, String> {
        let overlay = self.overlay(letter, &format!("{letter}:"), original)?;
        Ok(Subtree::new(Box::new(if self.is_read_only { overlay.into_read_only() } else { overlay })))
    }

    /// Makes drives of folders of the files that were last given to [`Self::changed`].
    pub(super) fn mount(&mut self, folders: BTreeMap<char, Subtree>) {
        if let Some(drive) = self.drives.last_mut() {
            drive.mounts = folders.iter().map(|(letter, folder)| (*letter, folder.root.clone())).collect();
        }
        self.folders.extend(folders);
    }

    /// Gives a disk its kept changes, and a journal for more.
    pub(super) fn hold(&mut self, name: &str, disk: &mut Disk) -> Result<Held, String> {
        let mut channel = None;
        if !disk.is_read_only() {
            (channel, disk.journal) = self.resume(name, disk.image.clone(), &mut disk.written, None)?;
        }
        Ok(Held { name: name.into(), channel })
    }

    /// Puts the files that were kept before there were journals on the drives, and lets go of what was stored.
    pub(super) fn finish_resuming(&mut self) {
        let Some(stored) = self.stored.as_mut().map(std::mem::take) else { return };
        // A file that has been written since is newer.
        let written = self.written(&Disks::default());
        let is_newer = |file: &NamedFile| written.iter().any(|(name, _)| name.eq_ignore_ascii_case(&file.name));
        for file in stored.files.iter().filter(|file| !is_newer(file)) {
            if let Err(cause) = self.write(&file.name, Some(&file.bytes.0)) {
                page::warn(cause);
            }
        }
    }

    pub(super) fn menu(&self) -> Menu {
        Menu::new(&self.folders, &self.rack)
    }

    /// Shows each layer whose changes are kept. `disks` are the machine's.
    pub(super) fn visit_kept(&self, disks: &Disks, visit: &mut dyn FnMut(&Channel, &dyn Layer)) {
        for drive in &self.drives {
            if let Some(channel) = &drive.channel {
                visit(channel, &*drive.overlay.tree());
            }
        }
        self.rack.visit(disks, &mut |held, disk| {
            if let Some(channel) = &held.channel {
                visit(channel, &disk.written);
            }
        });
    }

    /// The names and sizes of the files and disks that have been written.
    pub(super) fn written(&self, disks: &Disks) -> Vec<(String, u64)> {
        let mut written = Vec::new();
        for Drive { mounts, overlay, .. } in &self.drives {
            let paths = overlay.tree().changed_files();
            for path in paths {
                let mounted = mounts.iter().find_map(|(letter, root)| Some((*letter, path.strip_prefix(root).ok()?)));
                let Some((letter, inside)) = mounted else { continue };
                let prefix = if letter == 'C' { String::new() } else { format!("{letter}:") };
                let size = overlay.metadata(&path).map_or(0, |found| found.size);
                written.push((format!("{prefix}{}", inside.display()), size));
            }
        }
        self.rack.visit(disks, &mut |held, disk| {
            if disk.changes().next().is_some() {
                written.push((held.name.clone(), disk.changed_size()));
            }
        });
        written.sort();
        written
    }

    /// The files that have been written, without the disks and the printing.
    pub(super) fn written_files(&self) -> impl Iterator<Item = (String, Vec<u8>)> {
        let names = self.written(&Disks::default()).into_iter().map(|(name, _)| name).filter(|name| name != PRINTED);
        names.filter_map(|name| self.read_file(&name).ok().map(|bytes| (name, bytes)))
    }

    pub(super) fn read(&self, name: &str, disks: &Disks) -> Result<Vec<u8>, String> {
        let mut image = None;
        self.rack.visit(disks, &mut |held, disk| {
            if held.name == name && disk.changes().next().is_some() {
                let mut bytes = vec![0; disk.changed_size() as usize];
                image = Some(disk.fetch(0, &mut bytes).map(|()| bytes).map_err(|error| format!("{name}: {error}")));
            }
        });
        image.unwrap_or_else(|| self.read_file(name))
    }

    pub(super) fn read_file(&self, name: &str) -> Result<Vec<u8>, String> {
        let (letter, path) = place(name)?;
        let bytes = self.lettered(letter).and_then(|files| read_all(&files, &path).ok());
        let printed = || read_all(self.printer.as_ref().filter(|_| letter == 'C')?, &path).ok();
        bytes.or_else(printed).ok_or(format!("there is no file {name}"))
    }

    fn lettered(&self, letter: char) -> Option<Subtree> {
        let mut images = self.rack.volumes().chain(self.rack.cds());
        self.folders.get(&letter).cloned().or_else(|| Some(images.find(|drive| drive.0 == letter)?.1))
    }

    /// Makes or replaces a file, or with no bytes deletes it.
    pub(super) fn write(&self, name: &str, bytes: Option<&[u8]>) -> Result<(), String> {
        let (letter, path) = place(name)?;
        let files = self.lettered(letter).ok_or(format!("{name} cannot be written: there is no drive {letter}:"))?;
        let written = match bytes {
            Some(bytes) => write_all(&files, &path, bytes),
            None => files.remove_file(&spelled(&files, &path)),
        };
        written.map_err(|error| format!("{name} cannot be written: {error}"))
    }

    /// Adds to what has been printed.
    pub(super) fn print(&self, bytes: &[u8]) -> io::Result<()> {
        let Some(printer) = self.printer.as_ref().filter(|_| !bytes.is_empty()) else { return Ok(()) };
        let path = Path::new(PRINTED);
        let mut file = printer.open(path, Access::Update).or_else(|_| printer.open(path, Access::Create))?;
        let end = file.size()?;
        file.write_at(end, bytes).map(drop)
    }
}
