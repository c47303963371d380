//! An open file on a FAT volume.
//!
//! Its bytes are written before the entry that counts them, so a kill can at worst leave clusters that no file has.

use std::io::{self, ErrorKind};
use std::ops::Range;

use super::Fat;
use super::folder::Entry;
use super::volume::Volume;
use crate::host::locks::{Holder, Locks};
use crate::host::{File, FileTime, Locking, Shared};

/// What all the openings of a file share.
pub(super) struct Node {
    pub(super) entry: Entry,
    pub(super) chain: Vec<u32>,
    pub(super) is_deleted: bool,
    pub(super) locks: Locks,
}

impl Node {
    /// The stretches of the disk that hold a range of the file, as far as it has clusters.
    fn extents(&self, range: Range<u64>, volume: &Volume) -> Vec<(u64, usize)> {
        let (size, mut extents, mut at) = (volume.cluster_size, Vec::new(), range.start);
        while let Some(&cluster) = self.chain.get((at / size) as usize).filter(|_| at < range.end) {
            let length = (size - at % size).min(range.end - at);
            extents.push((volume.offset_of(cluster) + at % size, length as usize));
            at += length;
        }
        extents
    }

    /// Writes as much as there is room for, and gives the count.
    fn write(&mut self, offset: u64, mut bytes: &[u8], volume: &mut Volume) -> io::Result<usize> {
        let end = (offset + bytes.len() as u64).min(u32::MAX.into());
        while (self.chain.len() as u64) * volume.cluster_size < end {
            let Ok(cluster) = volume.allocate(self.chain.last().copied()) else { break };
            self.chain.push(cluster);
        }
        let mut count = 0;
        for (place, length) in self.extents(offset..end, volume) {
            volume.write(place, bytes.split_off(..length).unwrap_or_default())?;
            count += length;
        }
        Ok(count)
    }

    /// Records a new size, and frees the clusters past it.
    fn settle(&mut self, size: u64, time: FileTime, volume: &mut Volume) -> io::Result<()> {
        let kept = size.div_ceil(volume.cluster_size) as usize;
        self.entry.set_cluster(self.chain.first().copied().filter(|_| kept > 0).unwrap_or(0));
        self.entry.set_size(size as u32);
        self.entry.set_time(time);
        volume.store(&self.entry)?;
        volume.cut(&self.chain, kept)?;
        self.chain.truncate(kept);
        Ok(())
    }

    /// Fills the file with zeros up to `size`, and says whether there was room.
    fn extend(&mut self, size: u64, volume: &mut Volume) -> io::Result<bool> {
        let zeros = vec![0; volume.cluster_size as usize];
        for offset in (self.entry.metadata().size..size).step_by(zeros.len()) {
            let part = &zeros[..zeros.len().min((size - offset) as usize)];
            if self.write(offset, part, volume)? < part.len() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

pub(super) struct FatFile {
    pub(super) drive: Fat,
    pub(super) node: Shared<Node>,
    pub(super) locks: Holder,
}

impl FatFile {
    fn change<T>(&self, change: impl FnOnce(&mut Node, &mut Volume) -> io::Result<T>) -> io::Result<T> {
        self.drive.check_writable()?;
        match &mut *self.node.lock() {
            Node { is_deleted: true, .. } => Err(ErrorKind::PermissionDenied.into()),
            node => change(node, &mut self.drive.volume.lock()),
        }
    }
}

impl File for FatFile {
    fn read_at(&mut self, offset: u64, mut buffer: &mut [u8]) -> io::Result<usize> {
        let (node, volume) = (self.node.lock(), self.drive.volume.lock());
        let (end, mut count) = (node.entry.metadata().size.min(offset + buffer.len() as u64), 0);
        for (place, length) in node.extents(offset..end, &volume) {
            volume.read(place, buffer.split_off_mut(..length).unwrap_or_default())?;
            count += length;
        }
        Ok(count)
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        self.change(|node, volume| {
            let count = if node.extend(offset, volume)? { node.write(offset, bytes, volume)? } else { 0 };
            let end = if count == 0 { 0 } else { offset + count as u64 };
            node.settle(node.entry.metadata().size.max(end), (self.drive.clock)(), volume).map(|()| count)
        })
    }

    fn set_size(&mut self, size: u64) -> io::Result<()> {
        self.change(|node, volume| {
            let fits = node.extend(size, volume)?;
            node.settle(if fits { size } else { node.entry.metadata().size }, (self.drive.clock)(), volume)?;
            if fits { Ok(()) } else { Err(ErrorKind::StorageFull.into()) }
        })
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.node.lock().entry.metadata().size)
    }

    fn modified(&self) -> io::Result<FileTime> {
        Ok(self.node.lock().entry.metadata().modified)
    }

    fn set_modified(&mut self, time: FileTime) -> io::Result<()> {
        self.change(|node, volume| node.settle(node.entry.metadata().size, time, volume))
    }

    fn locks(&self) -> &dyn Locking {
        &self.locks
    }
}
