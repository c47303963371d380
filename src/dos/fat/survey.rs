//! Finds every file on a volume by its long name, and whether the guest has written to it, to take those files out.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use jitdos_jit::state::is_plain_name;

use super::folder::Entry;
use super::volume::Volume;
use super::{Fat, long_name};
use crate::devices::disk::SECTOR;

const MAX_DEPTH: usize = 64;
/// In an entry, where Windows NT notes that the stem or the extension of a short name is in small letters.
const CASE: usize = 12;
const SMALL_STEM: u8 = 0x08;
const SMALL_EXTENSION: u8 = 0x10;

pub(crate) struct FoundFile {
    /// In long names, none of which can lead anywhere else.
    pub(crate) path: PathBuf,
    /// Whether any of its bytes are among the disk's changes.
    pub(crate) is_written: bool,
    /// Each of its clusters' place on the disk, and how much of it is used.
    extents: Vec<(u64, usize)>,
}

impl Fat {
    pub(crate) fn survey(&self) -> io::Result<Vec<FoundFile>> {
        let volume = self.volume.lock();
        let (mut found, mut folders) = (Vec::new(), vec![(PathBuf::new(), 0)]);
        // Each cluster is counted once, so a damaged volume yields no more than it holds.
        let mut seen = HashSet::from([volume.root_cluster]);
        while let Some((folder, cluster)) = folders.pop() {
            let entries = volume.entries(cluster)?;
            for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.is_listed()) {
                let Some(path) = self.name_of(entry, &entries[..index]).map(|name| folder.join(name)) else { continue };
                let first = entry.cluster(&volume);
                if !entry.metadata().is_folder {
                    found.push(file(path, entry, &volume, &mut seen));
                } else if first != 0 && path.iter().count() < MAX_DEPTH && !seen.contains(&first) {
                    let is_own = volume.clusters_of(first).into_iter().all(|cluster| seen.insert(cluster));
                    folders.extend(is_own.then_some((path, first)));
                }
            }
        }
        Ok(found)
    }

    fn name_of(&self, entry: &Entry, before: &[Entry]) -> Option<String> {
        let name = entry.name();
        let part = |bytes, flag| {
            let text = self.code_page.decode_all(bytes);
            if entry.bytes[CASE] & flag == 0 { text } else { text.to_lowercase() }
        };
        let short = format!("{}.{}", part(name.stem(), SMALL_STEM), part(name.extension(), SMALL_EXTENSION));
        let long = long_name::decode(&entry.bytes, before.iter().rev().map(|entry| &entry.bytes));
        let is_safe = |name: &String| is_plain_name(name.as_ref()) && !name.contains(['\\', ':']);
        long.into_iter().chain([short.trim_end_matches('.').into()]).find(is_safe)
    }

    /// Copies out a file that [`Self::survey`] has found.
    pub(crate) fn copy_out(&self, file: &FoundFile, out: &mut dyn io::Write) -> io::Result<()> {
        let volume = self.volume.lock();
        file.extents.iter().try_for_each(|&(offset, length)| {
            let mut bytes = vec![0; length];
            volume.read(offset, &mut bytes).or(Err(ErrorKind::InvalidData))?;
            out.write_all(&bytes)
        })
    }
}

fn file(path: PathBuf, entry: &Entry, volume: &Volume, seen: &mut HashSet<u32>) -> FoundFile {
    let size = entry.metadata().size;
    let clusters = volume.chain(entry.cluster(volume)).take_while(|&cluster| seen.insert(cluster));
    let extent = |(start, cluster)| (volume.offset_of(cluster), volume.cluster_size.min(size - start) as usize);
    let extents: Vec<(u64, usize)> =
        (0..size).step_by(volume.cluster_size as usize).zip(clusters).map(extent).collect();
    let is_written = extents.iter().any(|&(offset, length)| {
        let first = offset / SECTOR as u64;
        volume.disk.written.within(first..first + length.div_ceil(SECTOR) as u64).next().is_some()
    });
    FoundFile { path, is_written, extents }
}
