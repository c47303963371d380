//! The disks in the drives, which the controllers and the BIOS share.
//!
//! A disk is an image that is never written, and over it the sectors that the guest has changed.

mod disc;
mod format;
mod geometry;
mod layout;
mod player;
mod saved;
mod swap;
mod written;

use std::fmt;
use std::ops::{Index, IndexMut};
use std::sync::{Arc, OnceLock};

pub(crate) use self::disc::{Disc, Format, RAW_SECTOR, Track};
pub use self::format::BootError;
pub(crate) use self::format::Medium;
#[cfg(any(feature = "frontend", feature = "browser"))]
pub(crate) use self::format::{is_named_like_disk, is_plainly_disk};
pub(crate) use self::geometry::Geometry;
pub(crate) use self::layout::{
    CD_SECTOR, FIRST_DESCRIPTOR, SECTOR, SIGNATURE, duration, dword_at, minute_second_frame, partitions, sector_at,
    word_at,
};
pub(crate) use self::player::Player;
pub(crate) use self::saved::Mismatch;
pub(crate) use self::swap::Door;
use self::written::Written;
use crate::host::Image;
use crate::host::changes::{Change, Journal, Layer};

const BAYS: usize = 6;
/// The places on the two IDE channels, in the order in which they are filled. The first CD-ROM is the second master.
const HARD_DISK_BAYS: [usize; 4] = [0, 1, 3, 2];
const CD_BAYS: [usize; 4] = [2, 3, 1, 0];
const FLOPPY_BAYS: [usize; 2] = [4, 5];

/// Why sectors could not be read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    OutOfRange,
    ReadOnly,
    /// The drive is empty.
    NoMedium,
    /// The host could not give or keep them.
    Host,
}

/// A floppy, a hard disk or a CD-ROM. Its [`Image`] is read only as needed, and what the guest writes stays in memory.
#[derive(Clone)]
pub struct Disk {
    pub(crate) medium: Medium,
    /// As the BIOS addresses it. A CD has none that matters.
    pub(crate) geometry: Geometry,
    /// In bytes. Where that is more than the image's, the rest is blank.
    pub(crate) size: u64,
    pub(crate) image: Arc<dyn Image>,
    pub(crate) written: Written,
    /// Where the writes are stored as they come, if anywhere.
    pub(crate) journal: Option<Journal>,
    /// Ranges of bytes that are copied into the changes before the first write. They hold the tables and folders of an
    /// image that is made anew for each run, so that the changes can still be read when it has come out differently.
    pub(crate) pinned: Arc<[std::ops::Range<u64>]>,
    /// Whether a state that was too old to tell has laid its writes over an image that may be newer.
    pub(crate) may_hide_newer: bool,
    /// A CD's tracks.
    pub(crate) disc: Option<Arc<Disc>>,
    pub(crate) player: Player,
    /// The letter that DOS is to give a CD, if it matters.
    pub(crate) letter: Option<char>,
    /// Its place among the disks for its drive.
    pub(crate) number: usize,
    /// Whether it has been swapped in, and the guest has yet to be told: the drive's change line.
    pub(crate) is_new: bool,
    pub(crate) door: Door,
    /// A floppy as one run of bytes, from when that is asked for until the next write.
    whole: OnceLock<Vec<u8>>,
    warning: Option<String>,
}

impl Disk {
    /// Tells by its size and contents what kind of disk an image is.
    ///
    /// # Errors
    /// If it is cut short, too large, or no raw image of a disk.
    pub fn new(image: impl Image + 'static) -> Result<Self, BootError> {
        if let Some(format) = Format::of_raw(&image) {
            let disc = Disc::of_data(Arc::new(image), format);
            return format::check_cd(&disc).map(|()| Self::of_disc(disc));
        }
        let (medium, geometry) = format::identify(&image)?;
        let size = if medium == Medium::Floppy { geometry.size() } else { image.size() };
        let warning = format::kind_warning(&image).filter(|_| medium == Medium::HardDisk);
        let image: Arc<dyn Image> = Arc::new(image);
        let disc = (medium == Medium::Cd).then(|| Arc::new(Disc::of_data(image.clone(), Format::COOKED)));
        Ok(Self { warning, disc, ..Self::unchanged(medium, geometry, size, image) })
    }

    pub(crate) fn of_disc(disc: Disc) -> Self {
        let disc = Arc::new(disc);
        Self {
            disc: Some(disc.clone()),
            ..Self::unchanged(Medium::Cd, Geometry::fitting(0, 1, 1, 1), disc.size(), disc)
        }
    }

    fn unchanged(medium: Medium, geometry: Geometry, size: u64, image: Arc<dyn Image>) -> Self {
        let (written, whole) = (Written::new(size), OnceLock::new());
        Self {
            medium,
            geometry,
            size,
            image,
            written,
            journal: None,
            pinned: Arc::default(),
            may_hide_newer: false,
            disc: None,
            player: Player::default(),
            letter: None,
            number: 0,
            is_new: false,
            door: Door::Closed,
            whole,
            warning: None,
        }
    }

    /// The disk as its image has it.
    pub(crate) fn original(&self) -> Self {
        Self::unchanged(self.medium, self.geometry, self.size, self.image.clone())
    }

    /// As [`Self::new`], for an image that must be a CD-ROM.
    ///
    /// # Errors
    /// If it is not a whole ISO 9660 image, with sectors of 2,048 or 2,352 bytes.
    pub fn cdrom(image: impl Image + 'static) -> Result<Self, BootError> {
        if Format::of_raw(&image).is_none() {
            format::check_cd(&image)?;
        }
        Self::new(image)
    }

    /// As [`Self::new`], for an image that must be a floppy or a lone boot sector.
    pub(crate) fn floppy(image: &[u8]) -> Result<Self, BootError> {
        Geometry::of_floppy(image.len() as u64).ok_or(BootError::Size(image.len()))?;
        Self::new(image.to_vec())
    }

    /// Whether it is a CD-ROM, which the guest cannot change.
    pub fn is_read_only(&self) -> bool {
        self.medium == Medium::Cd
    }

    /// The sectors that the guest has written, in order, each with its offset in bytes.
    pub fn changes(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.written.all().map(|(number, bytes)| (number * SECTOR as u64, &bytes[..]))
    }

    /// The size of an image with the [changes](Self::changes) in it. A lone boot sector may have grown into a floppy.
    pub fn changed_size(&self) -> u64 {
        let has_grown = self.written.within(self.image.size() / SECTOR as u64..u64::MAX).next().is_some();
        if has_grown { self.size } else { self.image.size() }
    }

    /// All of a floppy that the guest has written to.
    pub(crate) fn changed_floppy(&self) -> Option<&[u8]> {
        if self.medium != Medium::Floppy || self.changes().next().is_none() {
            return None;
        }
        if self.whole.get().is_none() {
            let mut bytes = vec![0; self.changed_size() as usize];
            self.fetch(0, &mut bytes).ok()?;
            self.whole.get_or_init(|| bytes);
        }
        self.whole.get().map(Vec::as_slice)
    }

    pub(crate) fn sectors(&self) -> u64 {
        self.size / self.medium.sector_size() as u64
    }

    /// Reads from an offset in bytes. Except on a CD, it and the length are whole sectors.
    pub(crate) fn read(&mut self, offset: u64, buffer: &mut [u8]) -> Result<(), Failure> {
        self.check_range(offset, buffer.len())?;
        self.fetch(offset, buffer).map_err(|error| self.fail(format!("cannot read a disk image: {error}")))
    }

    /// Writes whole sectors at an offset in bytes.
    pub(crate) fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        if self.is_read_only() {
            return Err(Failure::ReadOnly);
        }
        self.check_range(offset, bytes.len())?;
        if self.changes().next().is_none() {
            for range in self.pinned.clone().iter() {
                let mut sectors = vec![0; (range.end - range.start) as usize];
                self.read(range.start, &mut sectors)?;
                self.store(range.start, &sectors)?;
            }
        }
        self.store(offset, bytes)
    }

    fn store(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        self.whole.take();
        let change = Change::Sectors { offset, bytes };
        let written = self.written.check_room(offset, bytes.len()).and_then(|()| match &self.journal {
            Some(journal) => journal.record(&mut self.written, change),
            None => self.written.apply(change),
        });
        written.map_err(|error| self.fail(format!("a write to a disk has been refused: {error}")))
    }

    /// Gives `add` what its drive has played in the mixer's `frames`.
    pub(super) fn sound(&mut self, frames: std::ops::Range<u64>, add: &mut dyn FnMut(u64, [i32; 2])) {
        if let Some(Err(error)) = self.disc.as_ref().map(|disc| self.player.sound(disc, frames, add)) {
            self.player = Player::default();
            self.fail(format!("cannot play a CD's track: {error}"));
        }
    }

    fn check_range(&self, offset: u64, length: usize) -> Result<(), Failure> {
        if !self.is_loaded() {
            return Err(Failure::NoMedium);
        }
        if offset.saturating_add(length as u64) <= self.size { Ok(()) } else { Err(Failure::OutOfRange) }
    }

    pub(crate) fn fetch(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
        let in_image = self.image.size().saturating_sub(offset).min(buffer.len() as u64) as usize;
        if in_image > 0 {
            self.image.read_at(offset, &mut buffer[..in_image])?;
        }
        buffer[in_image..].fill(0);
        let (first, sectors) = (offset / SECTOR as u64, buffer.as_chunks_mut().0);
        for (number, bytes) in self.written.within(first..first + sectors.len() as u64) {
            sectors[(number - first) as usize] = *bytes;
        }
        Ok(())
    }

    fn fail(&mut self, warning: String) -> Failure {
        self.warning = Some(warning);
        Failure::Host
    }
}

impl fmt::Debug for Disk {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Disk").field("medium", &self.medium).field("size", &self.size).finish_non_exhaustive()
    }
}

/// Which drive a disk is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DiskId(usize);

jitdos_jit::wrapper! { DiskId check |it, _| *it < BAYS }

impl DiskId {
    /// Where an IDE drive is.
    pub(crate) fn channel_and_unit(self) -> (u8, u8) {
        (self.0 as u8 / 2, self.0 as u8 % 2)
    }
}

/// The drives of a machine: two for floppies, and four on the IDE channels. A drive is there if it has a disk.
#[derive(Clone, Debug, Default)]
pub struct Disks {
    bays: [Option<Disk>; BAYS],
    /// The disks that can be swapped in, each with its drive.
    spares: Vec<(DiskId, Disk)>,
}

impl Disks {
    /// Puts a disk in the first free drive of its kind.
    ///
    /// # Errors
    /// If there is none.
    pub fn insert(&mut self, disk: Disk) -> Result<DiskId, BootError> {
        let bay = *bays(disk.medium).iter().find(|&&bay| self.bays[bay].is_none()).ok_or(BootError::NoDrive)?;
        self.bays[bay] = Some(disk);
        Ok(DiskId(bay))
    }

    /// The disk in a drive.
    pub fn get(&self, id: DiskId) -> Option<&Disk> {
        self.bays[id.0].as_ref()
    }

    /// Puts a floppy in drive A:, in place of any that is there.
    pub(crate) fn replace_floppy(&mut self, disk: Disk) -> DiskId {
        self.bays[FLOPPY_BAYS[0]] = Some(disk);
        DiskId(FLOPPY_BAYS[0])
    }

    /// The drives of one kind, in the order in which they were filled.
    pub(crate) fn of(&self, medium: Medium) -> impl Iterator<Item = DiskId> {
        let holds = move |&&bay: &&usize| self.bays[bay].as_ref().is_some_and(|disk| disk.medium == medium);
        bays(medium).iter().filter(holds).map(|&bay| DiskId(bay))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bays.iter().all(Option::is_none)
    }

    pub(crate) fn has_floppy(&self) -> bool {
        self.bays[FLOPPY_BAYS[0]].is_some()
    }

    pub(super) fn floppy(&mut self, unit: u8) -> Option<&mut Disk> {
        self.bays[*FLOPPY_BAYS.get(usize::from(unit))?].as_mut()
    }

    pub(super) fn cds(&mut self) -> impl Iterator<Item = &mut Disk> {
        self.bays.iter_mut().flatten().filter(|disk| disk.medium == Medium::Cd)
    }

    /// The master and the slave of an IDE channel.
    pub(super) fn on_channel(&mut self, channel: usize) -> &mut [Option<Disk>] {
        &mut self.bays[2 * channel..][..2]
    }

    /// While a debugger runs the past again, no write is stored.
    pub(crate) fn set_frozen(&self, is_frozen: bool) {
        self.bays.iter().flatten().flat_map(|disk| &disk.journal).for_each(|journal| journal.set_frozen(is_frozen));
    }

    /// What has gone wrong on the host's side since the last call.
    pub(crate) fn take_warnings(&mut self) -> impl Iterator<Item = String> {
        self.bays.iter_mut().flatten().filter_map(|disk| disk.warning.take())
    }
}

fn bays(medium: Medium) -> &'static [usize] {
    match medium {
        Medium::Floppy => &FLOPPY_BAYS,
        Medium::HardDisk => &HARD_DISK_BAYS,
        Medium::Cd => &CD_BAYS,
    }
}

/// Panics if the drive is empty, which means that the id came from other drives than these.
impl Index<DiskId> for Disks {
    type Output = Disk;

    fn index(&self, id: DiskId) -> &Disk {
        self.get(id).expect("a disk is never taken out")
    }
}

impl IndexMut<DiskId> for Disks {
    fn index_mut(&mut self, id: DiskId) -> &mut Disk {
        self.bays[id.0].as_mut().expect("a disk is never taken out")
    }
}
