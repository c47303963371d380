//! A ZIP archive as a drive that can only be read.
//!
//! Opening one reads its directory. A file is unpacked when it is first read, and a large one only as far as it is.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use jitdos_jit::state::is_plain_name;
use zip::{CompressionMethod, ZipArchive};

use super::{Reader, decode, extension};
use crate::host::{Archive, Extent, FileTime, Image, Metadata, Shared};

const MAX_UNPACKED: u64 = 4 << 30;
const MAX_ENTRIES: usize = 100_000;
const MAX_DEPTH: usize = 32;
/// A file of up to this size is unpacked and checked whole. So is an archive, when it is opened.
const SMALL: u64 = 16 << 20;
/// So many bytes of files stay unpacked after they are closed.
const CACHE: u64 = 256 << 20;
const FOLDER: Metadata = Metadata { is_folder: true, read_only: false, size: 0, modified: FileTime::EPOCH };

enum Node {
    Folder(Vec<OsString>),
    /// With its index in the archive.
    File(Metadata, usize),
}

pub(crate) struct Zip {
    image: Arc<dyn Image>,
    archive: Shared<ZipArchive<BufReader<Reader>>>,
    nodes: BTreeMap<PathBuf, Node>,
    /// The files that were read last, newest first.
    cache: Shared<VecDeque<(usize, Arc<dyn Image>)>>,
    /// Hears of damage that comes to light while the guest runs.
    report: fn(String),
    /// Each file's name, size and checksum, which stand for the archive however it is packed.
    pub(crate) directory: Vec<u8>,
}

/// Whether a file is a ZIP, by its name or else by its first four bytes.
pub(crate) fn is_zip(path: &Path, start: impl FnOnce() -> Vec<u8>) -> bool {
    match &*extension(path) {
        "com" | "exe" | "bat" => false,
        "zip" | "jsdos" => true,
        _ => start() == b"PK\x03\x04",
    }
}

/// The path for a name in the archive, or None for what is no part of the drive.
pub(crate) fn path_of(name: &str) -> Result<Option<PathBuf>, String> {
    let names: Vec<&str> = name.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")).collect();
    if name.starts_with(['/', '\\']) && !names.is_empty() || names.contains(&"..") || name.get(1..2) == Some(":") {
        return Err(format!("it is refused, because its path {name} leads out of it"));
    }
    if names.len() > MAX_DEPTH {
        return Err(format!("it has folders more than {MAX_DEPTH} deep"));
    }
    let is_clutter = |name: &&str| *name == "__MACOSX" || name.starts_with('.') && *name != ".jsdos";
    let is_shown = !names.is_empty() && names.iter().all(|name| !is_clutter(name) && is_plain_name(name.as_ref()));
    Ok(is_shown.then(|| names.iter().collect()))
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the archive is damaged or cut short: {cause}")
}

impl Zip {
    /// An error says why the archive is refused.
    pub(crate) fn open(image: Arc<dyn Image>, report: fn(String)) -> Result<Self, String> {
        let archive = ZipArchive::new(BufReader::new(Reader::new(image.clone()))).map_err(damaged)?;
        if archive.len() > MAX_ENTRIES {
            return Err(format!("it has {} files, and the limit is {MAX_ENTRIES}", archive.len()));
        }
        let (entries, nodes) = (archive.metadata(), BTreeMap::from([(PathBuf::new(), Node::Folder(Vec::new()))]));
        let (archive, cache, directory) = (Shared::new(archive), Shared::default(), Vec::new());
        let (mut zip, mut total) = (Self { image, archive, nodes, cache, report, directory }, 0_u64);
        for index in 0..entries.len() {
            let entry = entries.entry(index).map_err(damaged)?;
            let name = decode(entry.name_raw());
            let Some(path) = path_of(&name)?.filter(|_| !entry.is_symlink()) else { continue };
            total = total.saturating_add(entry.size());
            if total > MAX_UNPACKED {
                return Err(format!("it unpacks to more than the limit of {} GiB", MAX_UNPACKED >> 30));
            }
            if entry.encrypted() {
                return Err(format!("{name} needs a password: unpack the archive, and run its folder"));
            }
            if name.ends_with(['/', '\\']) {
                zip.add(&path, Node::Folder(Vec::new()));
                continue;
            }
            let time = entry.last_modified().map(|time| FileTime { date: time.datepart(), time: time.timepart() });
            let modified = time.unwrap_or(FileTime::EPOCH);
            zip.add(&path, Node::File(Metadata { is_folder: false, size: entry.size(), modified, ..FOLDER }, index));
            zip.directory.extend(format!("{name} {} {}\n", entry.size(), entry.crc32()).bytes());
        }
        for (path, node) in zip.nodes.iter().filter(|_| total <= SMALL) {
            if let Node::File(_, index) = node {
                zip.unpack(*index, path).map_err(|error| error.to_string())?;
            }
        }
        Ok(zip)
    }

    /// Adds a node and the folders that lead to it, unless something has its name already.
    fn add(&mut self, path: &Path, node: Node) {
        let Some((parent, name)) = path.parent().zip(path.file_name()).filter(|_| !self.nodes.contains_key(path))
        else {
            return;
        };
        self.add(parent, Node::Folder(Vec::new()));
        if let Some(Node::Folder(names)) = self.nodes.get_mut(parent) {
            names.push(name.to_owned());
            self.nodes.insert(path.to_owned(), node);
        }
    }

    fn unpack(&self, index: usize, path: &Path) -> io::Result<Arc<dyn Image>> {
        let name = path.display();
        let failure = |cause: &dyn std::fmt::Display| io::Error::other(damaged(format_args!("{name}: {cause}")));
        let mut archive = self.archive.lock();
        let mut file = archive.by_index(index).map_err(|error| match error {
            zip::result::ZipError::Io(_) | zip::result::ZipError::InvalidArchive(_) => failure(&error),
            _ => {
                io::Error::other(format!("{name} cannot be unpacked ({error}): unpack the archive, and run its folder"))
            }
        })?;
        let size = file.size();
        let packed =
            file.data_start().map(|start| Extent { image: self.image.clone(), start, size: file.compressed_size() });
        match (packed.filter(|_| size > SMALL), file.compression()) {
            (Some(packed), CompressionMethod::Stored) if packed.size == size => Ok(Arc::new(packed)),
            (Some(packed), CompressionMethod::Deflated) => {
                let stream = CrcReader::new(DeflateDecoder::new(Reader::new(Arc::new(packed))));
                let progress = Shared::new((stream, Vec::new()));
                Ok(Arc::new(Inflating {
                    progress,
                    size,
                    crc: file.crc32(),
                    name: name.to_string(),
                    report: self.report,
                }))
            }
            _ => {
                let mut bytes = Vec::new();
                file.by_ref().take(size + 1).read_to_end(&mut bytes).map_err(|error| failure(&error))?;
                if bytes.len() as u64 == size { Ok(Arc::new(bytes)) } else { Err(failure(&"its size is wrong")) }
            }
        }
    }
}

impl Archive for Zip {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        match self.nodes.get(folder).ok_or(ErrorKind::NotFound)? {
            Node::Folder(names) => Ok(names.iter().filter(|name| *name != ".jsdos").cloned().collect()),
            Node::File(..) => Err(ErrorKind::NotADirectory.into()),
        }
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        match self.nodes.get(path).ok_or(ErrorKind::NotFound)? {
            Node::Folder(_) => Ok(FOLDER),
            Node::File(metadata, _) => Ok(*metadata),
        }
    }

    fn contents(&self, path: &Path) -> io::Result<Arc<dyn Image>> {
        let Some(&Node::File(_, index)) = self.nodes.get(path) else { return Err(ErrorKind::NotFound.into()) };
        let mut cache = self.cache.lock();
        let cached = cache.iter().position(|known| known.0 == index).and_then(|at| cache.remove(at));
        let contents = match cached {
            Some((_, contents)) => contents,
            None => self.unpack(index, path).inspect_err(|error| (self.report)(error.to_string()))?,
        };
        let mut total = 0;
        cache.truncate(255);
        cache.retain(|(_, older)| {
            total += older.size();
            total <= CACHE
        });
        cache.push_front((index, contents.clone()));
        Ok(contents)
    }
}

/// A large file, and as much of it as has been unpacked.
struct Inflating {
    progress: Shared<(CrcReader<DeflateDecoder<Reader>>, Vec<u8>)>,
    size: u64,
    crc: u32,
    name: String,
    report: fn(String),
}

impl Image for Inflating {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        const STEP: u64 = 1 << 20;
        let (stream, bytes) = &mut *self.progress.lock();
        let end = offset.saturating_add(buffer.len() as u64).min(self.size).next_multiple_of(STEP).min(self.size);
        if let Some(missing @ 1..) = end.checked_sub(bytes.len() as u64) {
            let is_read = stream.take(missing).read_to_end(bytes).is_ok_and(|count| count as u64 == missing);
            if !is_read || end == self.size && stream.crc().sum() != self.crc {
                (self.report)(damaged(&self.name));
                return Err(ErrorKind::InvalidData.into());
            }
        }
        bytes.read_at(offset, buffer)
    }
}
