//! What a disk's first sector says of it: a partition table, or a FAT volume's parameter block.

pub(crate) const SECTOR: usize = 512;
pub(crate) const CD_SECTOR: usize = 2048;
/// The sector of a CD at which its volume descriptors begin.
pub(crate) const FIRST_DESCRIPTOR: u64 = 16;
/// The last two bytes of a boot sector.
pub(crate) const SIGNATURE: [u8; 2] = [0x55, 0xAA];

const PARTITION_TABLE: std::ops::Range<usize> = 0x1BE..0x1FE;
/// The type of the entry that stands for a GUID partition table, whose length means nothing.
const PROTECTIVE: u8 = 0xEE;

/// The little-endian word at `offset`, or zero if the bytes end before it does.
pub(crate) fn word_at(bytes: &[u8], offset: usize) -> u16 {
    bytes.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |word| u16::from_le_bytes(*word))
}

pub(crate) fn dword_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from(word_at(bytes, offset)) | u32::from(word_at(bytes, offset + 2)) << 16
}

pub(crate) struct Partition {
    #[cfg(feature = "downloads")]
    pub(crate) start: u64,
    /// The number of the sector after its last.
    pub(crate) end: u64,
    /// The cylinder, head and sector of its last.
    pub(super) last: (u32, u32, u32),
}

/// The partitions, or none if what is in the table's place is code.
pub(crate) fn partitions(sector: &[u8; SECTOR]) -> Vec<Partition> {
    let used = || sector[PARTITION_TABLE].as_chunks::<16>().0.iter().filter(|entry| entry[4] != 0);
    let is_sound = |entry: &[u8; 16]| entry[0] & 0x7F == 0 && entry[6] & 0x3F != 0 && dword_at(entry, 12) != 0;
    if !sector.ends_with(&SIGNATURE) || !used().all(is_sound) {
        return Vec::new();
    }
    let partition = |entry: &[u8; 16]| Partition {
        #[cfg(feature = "downloads")]
        start: dword_at(entry, 8).into(),
        end: u64::from(dword_at(entry, 8)) + u64::from(dword_at(entry, 12)),
        last: (u32::from(entry[6] >> 6) << 8 | u32::from(entry[7]), entry[5].into(), (entry[6] & 0x3F).into()),
    };
    used().filter(|entry| entry[4] != PROTECTIVE).map(partition).collect()
}

/// A FAT volume that fills the disk.
pub(super) struct Volume {
    pub(super) size: u64,
    pub(super) heads: u32,
    pub(super) sectors: u32,
}

pub(super) fn volume(sector: &[u8; SECTOR]) -> Option<Volume> {
    let (sectors, heads) = (word_at(sector, 0x18).into(), word_at(sector, 0x1A).into());
    let count = match word_at(sector, 0x13) {
        0 => dword_at(sector, 0x20),
        count => count.into(),
    };
    let is_sound = usize::from(word_at(sector, 0x0B)) == SECTOR
        && sector[0x0D].is_power_of_two()
        && matches!((sector[0x10], sector[0x15], sectors, heads), (1 | 2, 0xF0.., 1..=63, 1..=255))
        && count > 0;
    is_sound.then(|| Volume { size: u64::from(count) * SECTOR as u64, heads, sectors })
}

/// The Red Book address of a CD's sector: its minute, second and frame, a byte each, with the frame lowest.
pub(crate) fn minute_second_frame(sector: u64) -> u32 {
    duration(sector + 150)
}

/// The time that so many sectors take to play, in the same form.
pub(crate) fn duration(frames: u64) -> u32 {
    u32::from_be_bytes([0, (frames / 75 / 60) as u8, (frames / 75 % 60) as u8, (frames % 75) as u8])
}

/// The sector at a Red Book address. Those in the first track's gap count as its start.
pub(crate) fn sector_at(address: u32) -> u64 {
    let [_, minute, second, frame] = address.to_be_bytes().map(u64::from);
    ((minute * 60 + second) * 75 + frame).saturating_sub(150)
}
