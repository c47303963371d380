//! Cylinders, heads and sectors: the floppy formats, and the shape that a hard disk is given.

use super::layout::{self, SECTOR};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub(crate) cylinders: u32,
    pub(crate) heads: u32,
    /// On each track. They are numbered from 1.
    pub(crate) sectors: u32,
}

jitdos_jit::record! {
    Geometry { cylinders, heads, sectors }
    check |it, _| (1..=0xFFFF).contains(&it.cylinders)
        && (1..=256).contains(&it.heads)
        && (1..=MAX_SECTORS).contains(&it.sectors)
}

const HIGH_DENSITY: Geometry = Geometry::new(80, 2, 18);
const FLOPPIES: [Geometry; 11] = [
    Geometry::new(40, 1, 8),
    Geometry::new(40, 1, 9),
    Geometry::new(40, 2, 8),
    Geometry::new(40, 2, 9),
    Geometry::new(80, 2, 8),
    Geometry::new(80, 2, 9),
    Geometry::new(80, 2, 15),
    HIGH_DENSITY,
    Geometry::new(80, 2, 21),
    Geometry::new(82, 2, 21),
    Geometry::new(80, 2, 36),
];
const MAX_FLOPPY_CYLINDERS: u32 = 86;
/// Some imaging tools put a note after the last sector.
const MAX_TRAILER: u64 = 4 << 10;
/// The most that INT 13h can address.
const MAX_CYLINDERS: u64 = 1024;
const MAX_SECTORS: u32 = 63;
/// The largest that an IDE disk can have.
pub(super) const IDE_CYLINDER: Geometry = Geometry::new(1, 16, MAX_SECTORS);
/// The BIOS's "LBA-assisted" translation takes the first of these with which the cylinders fit.
const HEAD_COUNTS: [u32; 5] = [16, 32, 64, 128, 255];

impl Geometry {
    const fn new(cylinders: u32, heads: u32, sectors: u32) -> Self {
        Self { cylinders, heads, sectors }
    }

    /// As many whole cylinders of this shape as `count` sectors make, from 1 to `most`.
    pub(crate) fn fitting(count: u64, heads: u32, sectors: u32, most: u64) -> Self {
        Self::new((count / u64::from(heads * sectors).max(1)).clamp(1, most) as u32, heads, sectors)
    }

    /// The shape that an IDE disk of `count` sectors has, if the BIOS addresses it by this one. They are the same
    /// unless the BIOS has more heads than a drive can, and so translates.
    pub(crate) fn physical(self, count: u64) -> Self {
        let Self { heads, sectors, .. } = if self.heads <= IDE_CYLINDER.heads { self } else { IDE_CYLINDER };
        Self::fitting(count, heads, sectors, 16_383)
    }

    /// The format of a floppy of `size` bytes. A lone sector is the first of an otherwise blank 1.44 MB disk.
    pub(crate) fn of_floppy(size: u64) -> Option<Self> {
        if size == SECTOR as u64 {
            Some(HIGH_DENSITY)
        } else {
            FLOPPIES.into_iter().find(|floppy| floppy.size() == size)
        }
    }

    /// Whether a drive could read a floppy of this shape.
    pub(crate) fn is_floppy(self) -> bool {
        self.cylinders <= MAX_FLOPPY_CYLINDERS && self.heads <= 2 && self.sectors <= 42
    }

    /// The format of a floppy whose image has `size` bytes, because it has a few more tracks or bytes than is usual.
    pub(super) fn of_long_floppy(size: u64) -> Option<Self> {
        let longer = |floppy: Self| (1..=4).map(move |more| Self { cylinders: floppy.cylinders + more, ..floppy });
        let has_trailer = |floppy: &Self| (floppy.size()..floppy.size() + MAX_TRAILER).contains(&size);
        let with_trailer = FLOPPIES.into_iter().filter(|_| !size.is_multiple_of(SECTOR as u64)).find(has_trailer);
        let could_be_hard_disk = size.is_multiple_of(IDE_CYLINDER.size());
        let with_tracks = FLOPPIES.into_iter().flat_map(longer).find(|floppy| floppy.size() == size);
        with_trailer.or(with_tracks.filter(|_| !could_be_hard_disk))
    }

    /// The shape with which a hard disk of `count` sectors was formatted, if its first sector tells, or the usual one.
    pub(crate) fn of_hard_disk(count: u64, first: &[u8; SECTOR]) -> Self {
        let partitions = layout::partitions(first);
        let agrees = |&(heads, sectors): &(u32, u32)| {
            let shape = Self::new(0, heads, sectors);
            partitions.iter().all(|partition| {
                let (cylinder, head, sector) = partition.last;
                // A partition that ends beyond the last cylinder names that cylinder's last sector.
                shape.number(cylinder, head, sector) == Some(partition.end - 1)
                    || (cylinder >= 1022 && (head + 1, sector) == (heads, sectors))
            })
        };
        let holds_all = |&heads: &u32| count <= MAX_CYLINDERS * u64::from(heads * MAX_SECTORS);
        let usual = (HEAD_COUNTS.into_iter().find(holds_all).unwrap_or(255), MAX_SECTORS);
        let of_volume = layout::volume(first).map(|volume| (volume.heads, volume.sectors));
        // Old partitions end with a cylinder.
        let of_ends = partitions.iter().map(|partition| ((partition.last.1 + 1).min(255), partition.last.2));
        let mut shapes =
            of_volume.into_iter().chain([usual]).chain(of_ends).chain(HEAD_COUNTS.map(|heads| (heads, 63)));
        let (heads, sectors) = shapes.find(agrees).unwrap_or(usual);
        Self::fitting(count, heads, sectors, MAX_CYLINDERS)
    }

    /// In bytes.
    pub(crate) fn size(self) -> u64 {
        u64::from(self.cylinders) * u64::from(self.heads * self.sectors) * SECTOR as u64
    }

    /// The number of a sector, counted from the disk's start, if there is such a head and such a sector on a track.
    pub(crate) fn number(self, cylinder: u32, head: u32, sector: u32) -> Option<u64> {
        let track = u64::from(cylinder) * u64::from(self.heads) + u64::from(head);
        let is_there = head < self.heads && (1..=self.sectors).contains(&sector);
        is_there.then(|| track * u64::from(self.sectors) + u64::from(sector - 1))
    }

    /// Whether a floppy of this format can be read at a data rate, as the controller numbers them.
    pub(crate) fn has_data_rate(self, rate: u8) -> bool {
        // A drive for 1.2 MB turns faster, and reads at 300 kbit/s what others read at 250.
        rate == self.data_rate() || (rate, self.data_rate()) == (1, 2)
    }

    /// 0 is 500 kbit/s, 2 is 250 and 3 is 1,000.
    pub(crate) fn data_rate(self) -> u8 {
        match self.sectors {
            ..=11 => 2,
            12..=24 => 0,
            _ => 3,
        }
    }

    /// The drive that takes a floppy of this format, as the CMOS numbers them.
    pub(crate) fn drive_type(self) -> u8 {
        match (self.cylinders, self.sectors) {
            (..=44, _) => 1,
            (_, 15) => 2,
            (_, ..=9) => 3,
            (_, 36) => 6,
            _ => 4,
        }
    }
}
