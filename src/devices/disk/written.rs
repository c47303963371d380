//! The sectors that the guest has written to a disk.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::Arc;

use super::SECTOR;
use crate::host::changes::{Change, Layer, Visit};

/// How many a disk keeps, which is 2 GiB. It bounds the memory that a guest can take from the host.
pub(super) const MAX_WRITTEN: usize = if cfg!(target_pointer_width = "64") { 1 << 22 } else { 1 << 20 };
/// The most bytes of neighbouring sectors that are described as one change.
const LONGEST_RUN: usize = 1 << 16;

/// Clones share the sectors' bytes.
#[derive(Clone)]
pub(crate) struct Written {
    sectors: BTreeMap<u64, Arc<[u8; SECTOR]>>,
    /// In bytes.
    disk_size: u64,
    /// The sum of the sectors' digests, which is the same in whatever order they came.
    generation: u64,
}

fn digest(number: u64, bytes: &[u8; SECTOR]) -> u64 {
    let mixed = (number << 32 ^ u64::from(crc32fast::hash(bytes))).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}

impl Written {
    pub(super) fn new(disk_size: u64) -> Self {
        Self { sectors: BTreeMap::new(), disk_size, generation: 0 }
    }

    /// Those whose numbers are in a range, in order.
    pub(crate) fn within(&self, numbers: Range<u64>) -> impl Iterator<Item = (u64, &[u8; SECTOR])> {
        self.sectors.range(numbers).map(|(number, bytes)| (*number, &**bytes))
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (u64, &[u8; SECTOR])> {
        self.within(0..u64::MAX)
    }

    pub(super) fn insert(&mut self, number: u64, bytes: &[u8; SECTOR]) {
        self.generation = self.generation.wrapping_add(digest(number, bytes));
        if let Some(old) = self.sectors.insert(number, Arc::new(*bytes)) {
            self.generation = self.generation.wrapping_sub(digest(number, &old));
        }
    }

    /// Sees that a write of so many bytes would stay within the limit.
    pub(super) fn check_room(&self, offset: u64, length: usize) -> io::Result<()> {
        let first = offset / SECTOR as u64;
        let count = length / SECTOR;
        let total = self.sectors.len() + count;
        if total > MAX_WRITTEN && total - self.within(first..first + count as u64).count() > MAX_WRITTEN {
            let limit = MAX_WRITTEN * SECTOR / (1 << 20);
            return Err(io::Error::other(format!("a disk keeps {limit} MiB of changes; write them into its image")));
        }
        Ok(())
    }
}

impl Layer for Written {
    fn apply(&mut self, change: Change) -> io::Result<()> {
        match change {
            Change::Sectors { offset, bytes } if offset.saturating_add(bytes.len() as u64) <= self.disk_size => {
                self.check_room(offset, bytes.len())?;
                for (number, sector) in (offset / SECTOR as u64..).zip(bytes.as_chunks().0) {
                    self.insert(number, sector);
                }
                Ok(())
            }
            _ => Err(io::Error::new(ErrorKind::InvalidData, "they are not those of this disk")),
        }
    }

    fn describe(&self, visit: Visit) -> io::Result<()> {
        let mut sectors = self.all().peekable();
        let mut run = Vec::new();
        while let Some((first, bytes)) = sectors.next() {
            run.clear();
            run.extend_from_slice(bytes);
            while let Some((_, bytes)) =
                sectors.next_if(|&(number, _)| number == first + (run.len() / SECTOR) as u64 && run.len() < LONGEST_RUN)
            {
                run.extend_from_slice(bytes);
            }
            visit(Change::Sectors { offset: first * SECTOR as u64, bytes: &run })?;
        }
        Ok(())
    }

    fn size(&self) -> u64 {
        (self.sectors.len() * SECTOR) as u64
    }

    fn generation(&self) -> u64 {
        self.generation
    }
}
