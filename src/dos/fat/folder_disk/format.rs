//! The two shapes that a folder's disk can have, and the sectors that describe them.
//!
//! Neither depends on how much the folder holds, so kept changes still have their place after it has changed.

use crate::devices::disk::{SECTOR, SIGNATURE};
use crate::dos::fat::volume::ENTRY;

/// `int 18h`, which says that the disk cannot be booted, and then `jmp $`.
const NO_SYSTEM: &[u8] = b"\xCD\x18\xEB\xFE";
const FAT16_PARTITION: u8 = 0x06;

/// Sizes are in sectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    cylinders: u32,
    heads: u32,
    track: u32,
    /// Where the volume starts.
    start: u32,
    cluster: u32,
    table: u32,
    pub(super) root_entries: usize,
    /// In each entry of the table.
    bits: usize,
    media: u8,
}

impl Format {
    pub(crate) const FLOPPY: Self = Self {
        cylinders: 80,
        heads: 2,
        track: 18,
        start: 0,
        cluster: 1,
        table: 9,
        root_entries: 224,
        bits: 12,
        media: 0xF0,
    };
    /// Nearly the largest that FAT16 and every DOS from 3.31 can have. Its root folder, where long names take
    /// much room, stays below the 64 KiB at which CHKDSK fails.
    pub(crate) const HARD_DISK: Self = Self {
        cylinders: 1023,
        heads: 64,
        track: 63,
        start: 63,
        cluster: 64,
        table: 252,
        root_entries: 2032,
        bits: 16,
        media: 0xF8,
    };

    fn sectors(self) -> u32 {
        self.cylinders * self.heads * self.track
    }

    /// In bytes, as are the next three.
    pub(crate) fn size(self) -> u64 {
        u64::from(self.sectors()) * SECTOR as u64
    }

    pub(super) fn cluster_size(self) -> u64 {
        u64::from(self.cluster) * SECTOR as u64
    }

    fn root_start(self) -> usize {
        (self.start + 1 + 2 * self.table) as usize * SECTOR
    }

    pub(super) fn data_start(self) -> u64 {
        (self.root_start() + self.root_entries * ENTRY) as u64
    }

    pub(super) fn clusters(self) -> u64 {
        (self.size() - self.data_start()) / self.cluster_size()
    }

    /// All that comes before the first cluster. `links` is the table from that cluster on.
    pub(super) fn head(self, links: &[u16], root: &[u8], serial: u32) -> Vec<u8> {
        let mut table = vec![0; self.table as usize * SECTOR];
        for (index, link) in [0xFF00 | u16::from(self.media), u16::MAX].iter().chain(links).enumerate() {
            let bit = index * self.bits;
            let [low, high] = ((link & u16::MAX >> (16 - self.bits)) << (bit % 8)).to_le_bytes();
            table[bit / 8] |= low;
            table[bit / 8 + 1] |= high;
        }
        let mut head = if self.start == 0 { Vec::new() } else { self.partition_table(serial) };
        head.resize(self.start as usize * SECTOR, 0);
        head.extend([&self.boot_sector(serial), &table, &table, root].concat());
        head.resize(self.data_start() as usize, 0);
        head
    }

    fn partition_table(self, serial: u32) -> Vec<u8> {
        let [low, high, ..] = (self.cylinders - 1).to_le_bytes();
        sector(&[
            (0, NO_SYSTEM),
            (0x1B8, &serial.to_le_bytes()),
            // The head, sector and cylinder of its first sector, its type, and those of its last.
            (0x1BF, &[1, 1, 0, FAT16_PARTITION, self.heads as u8 - 1, high << 6 | self.track as u8, low]),
            (0x1C6, &self.start.to_le_bytes()),
            (0x1CA, &(self.sectors() - self.start).to_le_bytes()),
        ])
    }

    fn boot_sector(self, serial: u32) -> Vec<u8> {
        let total = self.sectors() - self.start;
        let (short_total, long_total) = u16::try_from(total).map_or((0, total), |total| (total, 0));
        sector(&[
            (0x00, b"\xEB\x3C\x90MSDOS5.0"),
            (0x0B, &(SECTOR as u16).to_le_bytes()),
            // With one reserved sector, and two tables.
            (0x0D, &[self.cluster as u8, 1, 0, 2]),
            (0x11, &(self.root_entries as u16).to_le_bytes()),
            (0x13, &short_total.to_le_bytes()),
            (0x15, &[self.media]),
            (0x16, &[self.table, self.track, self.heads].map(|count| (count as u16).to_le_bytes()).concat()),
            (0x1C, &[self.start, long_total].map(u32::to_le_bytes).concat()),
            (0x24, &[if self.start == 0 { 0x00 } else { 0x80 }, 0, 0x29]),
            (0x27, &serial.to_le_bytes()),
            (0x2B, format!("NO NAME    FAT{}   ", self.bits).as_bytes()),
            (0x3E, NO_SYSTEM),
        ])
    }
}

/// A signed sector with these bytes at these offsets.
fn sector(fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut sector = [&[0; SECTOR - SIGNATURE.len()][..], &SIGNATURE].concat();
    for (offset, bytes) in fields {
        sector[*offset..][..bytes.len()].copy_from_slice(bytes);
    }
    sector
}
