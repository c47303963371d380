//! The folder trees that the guest sees as drives.
//!
//! These traits know nothing of DOS names. DOS lists a folder, picks a host name from the list, and passes it back;
//! the names that it makes up hold no separator, colon or control character, and are never `.` or `..`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::path::Path;

use jiff::Span;
use jiff::civil::{self, DateTime};

/// A local date and time as DOS packs them, to two seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileTime {
    /// Years since 1980 in bits 9-15, the month in bits 5-8, the day in bits 0-4.
    pub date: u16,
    /// The hour in bits 11-15, the minute in bits 5-10, half the second in bits 0-4.
    pub time: u16,
}

jitdos_jit::record! { FileTime { date, time } }

impl FileTime {
    /// The earliest time that DOS can show: the start of 1980.
    pub const EPOCH: Self = Self { date: 1 << 5 | 1, time: 0 };

    /// Packs a local time, clamped to the years that DOS can show.
    pub(crate) fn from_civil(time: DateTime) -> Self {
        let time = time.clamp(civil::datetime(1980, 1, 1, 0, 0, 0, 0), civil::datetime(2107, 12, 31, 23, 59, 58, 0));
        Self {
            date: (time.year() as u16 - 1980) << 9 | (time.month() as u16) << 5 | time.day() as u16,
            time: (time.hour() as u16) << 11 | (time.minute() as u16) << 5 | (time.second() as u16 / 2),
        }
    }

    /// Unpacks it. A field that is out of range carries into the next.
    pub(crate) fn to_civil(self) -> DateTime {
        let Self { date, time } = self;
        let months = Span::new().months((date >> 5 & 0xF).max(1) - 1).days((date & 0x1F).max(1) - 1);
        let span = months.hours(time >> 11).minutes(time >> 5 & 0x3F).seconds((time & 0x1F) * 2);
        civil::datetime(1980 + (date >> 9) as i16, 1, 1, 0, 0, 0, 0).saturating_add(span)
    }
}

/// What DOS needs to know of a file or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metadata {
    /// Whether it is a folder.
    pub is_folder: bool,
    /// Whether it may not be changed.
    pub read_only: bool,
    /// Its length in bytes.
    pub size: u64,
    /// When it was last written.
    pub modified: FileTime,
}

jitdos_jit::record! { Metadata { is_folder, read_only, size, modified } }

/// What a file is opened for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// Reading a file that exists.
    Read,
    /// Reading and writing a file that exists.
    Update,
    /// Reading and writing a file that is created, or emptied if it exists.
    Create,
}

/// One drive. Paths are relative to its root, which is the empty path, and nothing may lead outside it.
pub trait Files: Send {
    /// The names in a folder, in any order, as they are now.
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>>;
    /// A number that changes whenever a folder's names do. It saves DOS from listing a large folder again and again.
    fn folder_stamp(&self, _folder: &Path) -> Option<u64> {
        None
    }
    /// The name of the volume, by which games know their disc. DOS shows eleven characters of it.
    fn label(&self) -> Option<String> {
        None
    }
    /// Whether it is a disk's FAT volume. DOS then finds files in the order of [`Self::list`], and not by name.
    fn is_fat(&self) -> bool {
        false
    }
    /// Describes a file or folder.
    fn metadata(&self, path: &Path) -> io::Result<Metadata>;
    /// Opens a file, never a folder.
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>>;
    /// Makes a file, or fails with `AlreadyExists`. A drive that others use too must do that in one step.
    fn create_new(&self, path: &Path) -> io::Result<Box<dyn File>> {
        if self.metadata(path).is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        self.open(path, Access::Create)
    }
    /// Deletes a file.
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    /// Moves a file or folder to a name that is free.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Makes a folder.
    fn create_folder(&self, path: &Path) -> io::Result<()>;
    /// Deletes an empty folder.
    fn remove_folder(&self, path: &Path) -> io::Result<()>;
    /// Forbids or allows changes to a file.
    fn set_read_only(&self, path: &Path, read_only: bool) -> io::Result<()>;
    /// Whether a file or folder that exists is hidden (02h) and whether it is the system's (04h), as DOS's bits.
    fn attributes(&self, _path: &Path) -> u8 {
        0
    }
    /// Stores those two bits. On a drive that cannot, DOS remembers them for as long as it runs.
    fn set_attributes(&self, _path: &Path, _bits: u8) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// An open file. A write is in the host's file when it returns.
pub trait File: Send {
    /// Fills `buffer` from `offset`, and gives the count, which is short only at the end of the file.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;
    /// Writes at `offset`, and gives the count, which is short only if the disk is full.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize>;
    /// Cuts or extends the file.
    fn set_size(&mut self, size: u64) -> io::Result<()>;
    /// Its length in bytes.
    fn size(&self) -> io::Result<u64>;
    /// When it was last written.
    fn modified(&self) -> io::Result<FileTime>;
    /// Sets that time, even if the file was opened only for reading.
    fn set_modified(&mut self, time: FileTime) -> io::Result<()>;
    /// This opening's locks. A file that leaves this out has none, as in a DOS without SHARE.
    fn locks(&self) -> &dyn Locking {
        &NoLocks
    }
}

/// The locks of one opening of a file, from which DOS builds its record locks and sharing modes.
///
/// A lock ends with its opening. Its range is never empty, may lie past the file's end, and never overlaps another of
/// the same opening.
pub trait Locking {
    /// Locks a range, unless another opening has a lock in it. It may wait a moment for that to go.
    fn lock(&self, range: Range<u64>) -> bool;
    /// Locks a range that other openings may lock in this way too.
    fn lock_shared(&self, range: Range<u64>);
    /// Ends the lock that has exactly this range.
    fn unlock(&self, range: Range<u64>);
    /// Whether another opening has a lock of either kind in a range, in which this one has none.
    fn is_locked(&self, range: Range<u64>) -> bool;
}

struct NoLocks;

impl Locking for NoLocks {
    fn lock(&self, _: Range<u64>) -> bool {
        true
    }

    fn lock_shared(&self, _: Range<u64>) {}

    fn unlock(&self, _: Range<u64>) {}

    fn is_locked(&self, _: Range<u64>) -> bool {
        false
    }
}

/// The drives of a machine, by letter. With none at C:, DOS puts an empty one there, in memory.
#[derive(Default)]
pub struct Drives(pub(crate) BTreeMap<char, Box<dyn Files>>);

impl Drives {
    /// Adds a drive, or replaces the one at that letter. The guest sees only the letters A to Z.
    pub fn insert(&mut self, letter: char, files: impl Files + 'static) {
        self.0.insert(letter.to_ascii_uppercase(), Box::new(files));
    }
}
