//! A FAT12, FAT16 or FAT32 volume on a disk: its layout, and its chains of clusters.
//!
//! The image is untrusted, so every cluster number is checked and every walk is bounded.

use std::io::{self, ErrorKind};

use super::index::Indexes;
use crate::devices::disk::{Disk, SECTOR, dword_at, partitions, word_at};

pub(super) const ENTRY: usize = 32;
const FIRST_CLUSTER: u32 = 2;
const END_OF_CHAIN: u32 = 0x0FFF_FFFF;
/// In FAT32's information sector.
const FREE_COUNT: u64 = 0x1E8;
/// The table is held in memory. This much serves a volume of 64 GiB or more.
const MAX_TABLE: u64 = 64 << 20;

/// What a boot sector says of its volume, in sectors.
struct Parameters {
    cluster: u64,
    reserved: u64,
    tables: u64,
    root_entries: u64,
    total: u64,
    table: u64,
}

impl Parameters {
    fn read(boot: &[u8; SECTOR]) -> Option<Self> {
        let word = |offset| u64::from(word_at(boot, offset));
        let wide = |short, long| if word(short) == 0 { dword_at(boot, long).into() } else { word(short) };
        let cluster = boot[0x0D].into();
        let tables = boot[0x10].into();
        let total = wide(0x13, 0x20);
        let table = wide(0x16, 0x24);
        let found = Self { cluster, reserved: word(0x0E), tables, root_entries: word(0x11), total, table };
        let is_sound = word(0x0B) == SECTOR as u64 && cluster.is_power_of_two() && matches!(tables, 1 | 2);
        (is_sound && found.reserved > 0 && table > 0 && boot[0x15] >= 0xF0).then_some(found)
    }

    /// DOS 1 wrote none, and knew a floppy's format by the first byte of its table.
    fn of_media(media: [u8; 3]) -> Option<Self> {
        let (cluster, root_entries, total, table) = match media {
            [0xFE, 0xFF, 0xFF] => (1, 64, 320, 1),
            [0xFC, 0xFF, 0xFF] => (1, 64, 360, 2),
            [0xFF, 0xFF, 0xFF] => (2, 112, 640, 1),
            [0xFD, 0xFF, 0xFF] => (2, 112, 720, 2),
            _ => return None,
        };
        Some(Self { cluster, reserved: 1, tables: 2, root_entries, total, table })
    }
}

/// Offsets are in bytes from the disk's start.
pub(super) struct Volume {
    pub(super) disk: Disk,
    pub(super) cluster_size: u64,
    /// The root folder, which on FAT32 is a chain like any other.
    pub(super) root: std::ops::Range<u64>,
    pub(super) root_cluster: u32,
    pub(super) indexes: Indexes,
    /// How often a name has been added to a folder, or taken from one.
    pub(super) name_changes: u64,
    table: Vec<u8>,
    table_starts: Vec<u64>,
    /// In each entry of the table.
    bits: u32,
    /// The number after the last cluster's.
    end: u32,
    /// No cluster before this one is free.
    next_free: u32,
    /// Where FAT32 notes how many clusters are free, until the first change makes that unknown.
    free_count: Option<u64>,
}

fn sector(disk: &Disk, number: u64) -> Option<[u8; SECTOR]> {
    let mut bytes = [0; SECTOR];
    disk.fetch(number * SECTOR as u64, &mut bytes).ok().map(|()| bytes)
}

/// The first sector's number and contents, of the volume that fills the disk or else the first in a primary partition.
fn find(disk: &Disk) -> Option<(u64, [u8; SECTOR], Parameters)> {
    let first = sector(disk, 0)?;
    let mut starts = [0].into_iter().chain(partitions(&first).into_iter().map(|partition| partition.start));
    let described =
        starts.find_map(|start| Some((start, sector(disk, start).filter(|it| Parameters::read(it).is_some())?)));
    let (start, boot) = described.unwrap_or((0, first));
    let found = Parameters::read(&boot).or_else(|| Parameters::of_media(*sector(disk, 1)?.first_chunk()?))?;
    Some((start, boot, found))
}

impl Volume {
    pub(super) fn open(disk: Disk) -> Result<Self, &'static str> {
        const NOT_FAT: &str = "it has no FAT file system for DOS to read";
        let (start, boot, found) = find(&disk).ok_or(NOT_FAT)?;
        let offset = |sectors: u64| (start + sectors) * SECTOR as u64;
        let root_sector = found.reserved + found.tables * found.table;
        let data_sector = root_sector + (found.root_entries * ENTRY as u64).div_ceil(SECTOR as u64);
        let clusters = found.total.checked_sub(data_sector).ok_or(NOT_FAT)? / found.cluster;
        let bits = if found.root_entries == 0 {
            32
        } else if clusters < 4085 {
            12
        } else {
            16
        };
        let table_size = found.table * SECTOR as u64;
        if offset(found.total) > disk.size {
            return Err("it is shorter than the FAT file system in it");
        }
        if table_size > MAX_TABLE {
            return Err("its FAT is larger than the limit of 64 MiB");
        }
        let mut table = vec![0; table_size as usize];
        disk.fetch(offset(found.reserved), &mut table).or(Err("its FAT cannot be read"))?;
        let most = (table_size * 8 / u64::from(bits)).min((1 << bits.min(28)) - 9);
        let summary = u64::from(word_at(&boot, 0x30));
        let has_summary = bits == 32 && sector(&disk, start + summary).is_some_and(|it| it.starts_with(b"RRaA"));
        Ok(Self {
            free_count: has_summary.then(|| offset(summary) + FREE_COUNT),
            cluster_size: found.cluster * SECTOR as u64,
            root: offset(root_sector)..offset(data_sector),
            root_cluster: if bits == 32 { dword_at(&boot, 0x2C) } else { 0 },
            indexes: Indexes::default(),
            name_changes: 0,
            table,
            table_starts: (0..found.tables).map(|copy| offset(found.reserved + copy * found.table)).collect(),
            bits,
            end: (clusters + u64::from(FIRST_CLUSTER)).min(most) as u32,
            next_free: FIRST_CLUSTER,
            disk,
        })
    }

    pub(super) fn is_fat32(&self) -> bool {
        self.bits == 32
    }

    /// The whole sectors around a range of bytes, and where they start.
    fn sectors_around(&self, offset: u64, length: usize) -> io::Result<(u64, Vec<u8>)> {
        let start = offset - offset % SECTOR as u64;
        let mut sectors = vec![0; ((offset - start) as usize + length).next_multiple_of(SECTOR)];
        self.disk.fetch(start, &mut sectors).map(|()| (start, sectors))
    }

    pub(super) fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let (start, sectors) = self.sectors_around(offset, buffer.len())?;
        buffer.copy_from_slice(&sectors[(offset - start) as usize..][..buffer.len()]);
        Ok(())
    }

    pub(super) fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let (start, mut sectors) = self.sectors_around(offset, bytes.len())?;
        sectors[(offset - start) as usize..][..bytes.len()].copy_from_slice(bytes);
        self.disk.write(start, &sectors).or(Err(ErrorKind::StorageFull.into()))
    }

    pub(super) fn offset_of(&self, cluster: u32) -> u64 {
        self.root.end + u64::from(cluster - FIRST_CLUSTER) * self.cluster_size
    }

    /// Where a cluster's entry starts in the table, its mask there, and how far it is shifted.
    fn slot(&self, cluster: u32) -> (usize, u32, u32) {
        let bit = u64::from(cluster) * u64::from(self.bits);
        ((bit / 8) as usize, (1 << self.bits.min(28)) - 1, (bit % 8) as u32)
    }

    fn link(&self, cluster: u32) -> u32 {
        let (at, mask, shift) = self.slot(cluster);
        dword_at(&self.table, at) >> shift & mask
    }

    fn set_link(&mut self, cluster: u32, next: u32) -> io::Result<()> {
        self.free_count.take().map_or(Ok(()), |offset| self.write(offset, &[0xFF; 4]))?;
        let (at, mask, shift) = self.slot(cluster);
        let bytes = (dword_at(&self.table, at) & !(mask << shift) | (next & mask) << shift).to_le_bytes();
        let bytes = &bytes[..self.bits.div_ceil(8) as usize];
        for start in self.table_starts.clone() {
            self.write(start + at as u64, bytes)?;
        }
        self.table[at..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    /// The clusters from `first` on. One that is free or out of range ends it, and so does a loop, in the end.
    pub(super) fn chain(&self, first: u32) -> impl Iterator<Item = u32> {
        let valid = |cluster: u32| (FIRST_CLUSTER..self.end).contains(&cluster).then_some(cluster);
        std::iter::successors(valid(first), move |&cluster| valid(self.link(cluster))).take(self.end as usize)
    }

    /// Adds a cluster after `last`, or starts a chain.
    pub(super) fn allocate(&mut self, last: Option<u32>) -> io::Result<u32> {
        let cluster =
            (self.next_free..self.end).find(|&cluster| self.link(cluster) == 0).ok_or(ErrorKind::StorageFull)?;
        self.next_free = cluster + 1;
        self.set_link(cluster, END_OF_CHAIN)?;
        last.map_or(Ok(()), |last| self.set_link(last, cluster))?;
        Ok(cluster)
    }

    /// Frees all of a chain but its first `kept` clusters.
    pub(super) fn cut(&mut self, chain: &[u32], kept: usize) -> io::Result<()> {
        let Some(freed @ [_, ..]) = chain.get(kept..) else { return Ok(()) };
        chain[..kept].last().map_or(Ok(()), |&last| self.set_link(last, END_OF_CHAIN))?;
        self.next_free = freed.iter().copied().fold(self.next_free, u32::min);
        freed.iter().try_for_each(|&cluster| self.set_link(cluster, 0))
    }
}
