//! A drive's files as the image of a FAT disk, for a guest that has its own DOS or none.
//!
//! The folders are read once, and each file gets a run of clusters. A file's bytes are read when the guest asks for
//! them. The same files always give the same image, with the short names that the built-in DOS gives them.

mod format;

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub(crate) use self::format::Format;
use super::folder::{Entry, MAX_ENTRIES};
use super::long_name;
use super::volume::ENTRY;
use crate::devices::disk::SECTOR;
use crate::dos::fs::attribute::{ARCHIVE, DIRECTORY, READ_ONLY};
use crate::dos::fs::{Name, short_names};
use crate::host::{Access, CodePage, File, FileTime, Files, Image, Metadata, Shared, Subtree};

const FIRST_CLUSTER: u32 = 2;
const END_OF_CHAIN: u16 = u16::MAX;
/// Deeper folders are left out. Only a link that leads back to its own folder makes them.
const MAX_DEPTH: usize = 32;

enum Source {
    Bytes(Vec<u8>),
    File(PathBuf),
}

/// A stretch of the disk that is not blank.
struct Extent {
    place: Range<u64>,
    source: Source,
}

pub(crate) struct FolderDisk {
    format: Format,
    files: Subtree,
    /// In order.
    extents: Vec<Extent>,
    /// The file that was read last, by its extent's start.
    open: Shared<Option<(u64, Box<dyn File>)>>,
}

/// Gives clusters to a drive's files and folders.
struct Builder<'a> {
    format: Format,
    files: &'a dyn Files,
    code_page: CodePage,
    /// The table, from the first cluster on.
    links: Vec<u16>,
    extents: Vec<Extent>,
    /// Of every folder's entries. It becomes the volume's serial number, so that the first sector tells of any change.
    digest: crc32fast::Hasher,
}

/// A file or a folder in a folder.
struct Child {
    path: PathBuf,
    metadata: Metadata,
    entry: Entry,
    long_name: Vec<[u8; ENTRY]>,
}

impl Builder<'_> {
    /// Takes clusters for so many bytes, and gives the first, or zero for none.
    fn allocate(&mut self, size: u64) -> io::Result<u32> {
        let count = size.div_ceil(self.format.cluster_size());
        if count > self.format.clusters() - self.links.len() as u64 {
            let room = if self.format == Format::FLOPPY {
                "a floppy of 1,440 KiB: give it a letter from C on, for a hard disk"
            } else {
                "a disk of 2,014 MiB, on which each file and folder takes at least 32 KiB"
            };
            return Err(io::Error::new(ErrorKind::StorageFull, format!("its files do not fit on {room}")));
        }
        if count == 0 {
            return Ok(0);
        }
        let first = FIRST_CLUSTER + self.links.len() as u32;
        self.links.extend((first + 1..first + count as u32).map(|next| next as u16).chain([END_OF_CHAIN]));
        Ok(first)
    }

    fn add_extent(&mut self, cluster: u32, size: u64, source: Source) {
        if let Some(index) = cluster.checked_sub(FIRST_CLUSTER) {
            let start = self.format.data_start() + u64::from(index) * self.format.cluster_size();
            self.extents.push(Extent { place: start..start + size, source });
        }
    }

    /// What cannot be read, such as a pipe or a link that leads outside, is left out.
    fn children(&self, folder: &Path) -> Vec<Child> {
        let names =
            if folder.iter().count() > MAX_DEPTH { Vec::new() } else { self.files.list(folder).unwrap_or_default() };
        let child = |(name, host): (Name, std::ffi::OsString)| {
            let path = folder.join(&host);
            let metadata = self.files.metadata(&path).ok()?;
            // A folder's own time changes with files that the guest does not see.
            let (kind, time) =
                if metadata.is_folder { (DIRECTORY, FileTime::EPOCH) } else { (ARCHIVE, metadata.modified) };
            let read_only = if metadata.read_only { READ_ONLY } else { 0 };
            let entry = Entry::new(name, kind | read_only | self.files.attributes(&path), time);
            let is_short = OsStr::new(&self.code_page.decode_all(&name.text())) == host;
            let long_name = host.to_str().filter(|_| !is_short).map(|long| long_name::encode(long, &entry.bytes));
            Some(Child { path, metadata, entry, long_name: long_name.unwrap_or_default() })
        };
        short_names(names, self.code_page).into_iter().filter_map(child).collect()
    }

    /// Lays out a folder and all that is in it. Gives its first cluster and its entries. The root has no `parent`.
    fn add_folder(&mut self, path: &Path, parent: Option<u32>) -> io::Result<(u32, Vec<u8>)> {
        let children = self.children(path);
        let dots = if parent.is_some() { 2 } else { 0 };
        let count = dots + children.iter().map(|child| 1 + child.long_name.len()).sum::<usize>();
        if count > if parent.is_some() { MAX_ENTRIES } else { self.format.root_entries } {
            let name = if parent.is_some() { path.display().to_string() } else { "its top level".into() };
            return Err(io::Error::other(format!(
                "{name} has too many names for a FAT folder: move some into folders"
            )));
        }
        let (mut cluster, mut bytes) = (0, Vec::with_capacity(count * ENTRY));
        if let Some(parent) = parent {
            cluster = self.allocate((count * ENTRY) as u64)?;
            for (name, cluster) in [(Name::DOT, cluster), (Name::DOT_DOT, parent)] {
                let mut entry = Entry::new(name, DIRECTORY, FileTime::EPOCH);
                entry.set_cluster(cluster);
                bytes.extend(entry.bytes);
            }
        }
        for Child { path, metadata, mut entry, long_name } in children {
            if metadata.is_folder {
                let (first, entries) = self.add_folder(&path, Some(cluster))?;
                entry.set_cluster(first);
                self.add_extent(first, entries.len() as u64, Source::Bytes(entries));
            } else {
                let first = self.allocate(metadata.size)?;
                entry.set_cluster(first);
                entry.set_size(metadata.size as u32);
                self.add_extent(first, metadata.size, Source::File(path));
            }
            bytes.extend(long_name.as_flattened());
            bytes.extend(entry.bytes);
        }
        self.digest.update(&bytes);
        Ok((cluster, bytes))
    }
}

impl FolderDisk {
    pub(crate) fn new(files: Subtree, format: Format, code_page: CodePage) -> io::Result<Self> {
        files.list(Path::new(""))?;
        let mut builder = Builder {
            format,
            files: &files,
            code_page,
            links: Vec::new(),
            extents: Vec::new(),
            digest: Default::default(),
        };
        let (_, root) = builder.add_folder(Path::new(""), None)?;
        let head = format.head(&builder.links, &root, builder.digest.finalize());
        let mut extents = builder.extents;
        extents.push(Extent { place: 0..head.len() as u64, source: Source::Bytes(head) });
        extents.sort_by_key(|extent| extent.place.start);
        Ok(Self { format, files, extents, open: Shared::default() })
    }

    /// The sectors that hold the tables and the folders, as ranges of bytes. They all move when the files change.
    pub(crate) fn structures(&self) -> Vec<Range<u64>> {
        let made = self.extents.iter().filter(|extent| matches!(extent.source, Source::Bytes(_)));
        made.map(|extent| extent.place.start..extent.place.end.next_multiple_of(SECTOR as u64)).collect()
    }

    /// A file that has become shorter reads as zeros beyond its end.
    fn read_file(&self, start: u64, path: &Path, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut open = self.open.lock();
        let file = match open.take().filter(|(known, _)| *known == start) {
            Some((_, file)) => file,
            None => self.files.open(path, Access::Read)?,
        };
        open.insert((start, file)).1.read_at(offset, buffer).map(drop)
    }
}

impl Image for FolderDisk {
    fn size(&self) -> u64 {
        self.format.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        buffer.fill(0);
        let end = offset + buffer.len() as u64;
        let first = self.extents.partition_point(|extent| extent.place.end <= offset);
        for Extent { place, source } in self.extents[first..].iter().take_while(|extent| extent.place.start < end) {
            let (from, to) = (place.start.max(offset), place.end.min(end));
            let part = &mut buffer[(from - offset) as usize..(to - offset) as usize];
            match source {
                Source::Bytes(bytes) => bytes.read_at(from - place.start, part)?,
                Source::File(path) => self
                    .read_file(place.start, path, from - place.start, part)
                    .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?,
            }
        }
        Ok(())
    }
}
