//! Open files and devices, and the table of them that every process's handles index.
//!
//! Writes go straight to the host, so nothing is lost however the run ends. Small reads are served from one block
//! read ahead, which any write to any file discards.

use std::path::PathBuf;

use super::attribute::{ARCHIVE, READ_ONLY};
use super::saved::Lost;
use super::{FileSystem, Name, Pipe, Place};
use crate::dos::error::{DosError, DosResult};
use crate::host::{Access, File, FileTime, Stream};

/// As many as a byte in a handle table can name.
const MAX_OPEN_FILES: usize = 255;
/// The size past which DOS's signed offsets would wrap. A write that goes further finds the disk full.
const MAX_FILE_SIZE: u32 = i32::MAX as u32;
const READ_AHEAD: usize = 16 << 10;

/// A character device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dos) enum Device {
    /// One of the host's standard streams. Reading any of them reads standard input.
    Standard(Stream),
    Con,
    Nul,
    /// A serial port or a printer, with nothing attached: output vanishes, and input is not ready.
    Port,
    Clock,
    /// The expanded memory manager, which programs open to see that it is there.
    Ems,
}

jitdos_jit::choice! { Device { Standard(it), Con, Nul, Port, Clock, Ems } }

impl Device {
    pub(super) fn named(name: Name) -> Option<Self> {
        match name.stem() {
            b"CON" => Some(Self::Con),
            b"NUL" => Some(Self::Nul),
            b"AUX" | b"PRN" | [b'C', b'O', b'M', b'1'..=b'4'] | [b'L', b'P', b'T', b'1'..=b'3'] => Some(Self::Port),
            b"CLOCK$" => Some(Self::Clock),
            b"EMMXXXX0" => Some(Self::Ems),
            _ => None,
        }
    }
}

/// The mode byte of an open call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::dos) struct Mode(u8);

jitdos_jit::wrapper! { Mode }

impl Mode {
    pub(in crate::dos) const READ: Self = Self(0);
    const WRITE: Self = Self(1);
    pub(in crate::dos) const UPDATE: Self = Self(2);
    const ACCESS: u8 = 0x03;
    const PRIVATE: u8 = 0x80;

    /// Sharing modes are accepted and ignored, as they are without SHARE.
    pub(super) fn new(byte: u8) -> DosResult<Self> {
        (byte & Self::ACCESS <= Self::UPDATE.0).then_some(Self(byte)).ok_or(DosError::InvalidAccess)
    }

    pub(super) fn reads(self) -> bool {
        self.0 & Self::ACCESS != Self::WRITE.0
    }

    pub(super) fn writes(self) -> bool {
        self.0 & Self::ACCESS != Self::READ.0
    }
}

#[allow(clippy::large_enum_variant, reason = "few files are open at once")]
pub(in crate::dos) enum Target {
    Device(Device),
    Disk(DiskFile),
}

jitdos_jit::choice! { Target { Device(it), Disk(it) } }

pub(in crate::dos) struct OpenFile {
    pub(in crate::dos) target: Target,
    pub(super) mode: Mode,
    /// Whether IOCTL has put a device in binary mode.
    pub(in crate::dos) raw: bool,
}

jitdos_jit::record! { OpenFile { target, mode, raw } }

impl OpenFile {
    pub(in crate::dos) fn device(device: Device) -> Self {
        Self { target: Target::Device(device), mode: Mode::UPDATE, raw: false }
    }

    /// Has its line ends looked at when it is first read.
    pub(in crate::dos) fn examine(&mut self, place: Place) {
        if let Target::Disk(disk) = &mut self.target {
            disk.unexamined = Some(place);
        }
    }

    pub(in crate::dos) fn is_console(&self) -> bool {
        matches!(self.target, Target::Device(Device::Standard(_) | Device::Con))
    }

    pub(super) fn disk(file: Box<dyn File>, origin: Origin, drive: u8, mode: Mode) -> Self {
        let file = DiskFile {
            file,
            origin,
            is_converted: false,
            drive,
            position: 0,
            written: false,
            stamp: None,
            ahead: ReadAhead::default(),
            identity: 0,
            attributes: ARCHIVE,
            unexamined: None,
        };
        Self { target: Target::Disk(file), mode, raw: false }
    }

    /// Opens a file or a device. With `create`, a file is made or emptied.
    pub(in crate::dos) fn open(fs: &mut FileSystem, place: &Place, mode: Mode, create: bool) -> DosResult<Self> {
        if let Some(device) = place.device() {
            return Ok(Self { mode, ..Self::device(device) });
        }
        let access = match create {
            true => Access::Create,
            false if mode.writes() => Access::Update,
            false => Access::Read,
        };
        let mut file = Self::disk(fs.open(place, access)?, Origin::Drive(place.host.clone()), place.path.drive, mode);
        if let Target::Disk(disk) = &mut file.target {
            disk.identity = place.identity();
            disk.attributes |= if place.found.is_some_and(|found| found.read_only) { READ_ONLY } else { 0 };
        }
        Ok(file)
    }
}

/// Counts the changes made to files, so that what was read ahead can be told from what is current.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::dos) struct Generation(u64);

jitdos_jit::wrapper! { Generation check |it, _| *it < 1 << 62 }

impl Generation {
    pub(in crate::dos) fn advance(&mut self) {
        self.0 += 1;
    }
}

#[derive(Default)]
struct ReadAhead {
    start: u32,
    bytes: Vec<u8>,
    generation: Generation,
}

jitdos_jit::record! { ReadAhead { start, bytes, generation } }

/// Where a file is found again when a state is loaded.
pub(super) enum Origin {
    /// At this path on its drive.
    Drive(PathBuf),
    Pipe(Pipe),
}

jitdos_jit::choice! { Origin { Drive(it), Pipe(it) } }

pub(in crate::dos) struct DiskFile {
    pub(super) file: Box<dyn File>,
    pub(super) origin: Origin,
    /// Whether it was given DOS's line ends when it was opened.
    pub(super) is_converted: bool,
    pub(super) drive: u8,
    /// The same for each opening of one file.
    pub(super) identity: u64,
    pub(super) attributes: u8,
    /// Where the file is, until its line ends have been looked at.
    pub(super) unexamined: Option<Place>,
    pub(in crate::dos) position: u32,
    pub(super) written: bool,
    /// A time that the guest set, which later writes must not disturb.
    stamp: Option<FileTime>,
    ahead: ReadAhead,
}

jitdos_jit::record! {
    DiskFile { origin, is_converted, drive, identity, attributes, unexamined, position, written, stamp, ahead }
    except { file: Box::new(Lost) }
}

impl DiskFile {
    pub(super) fn forget_read_ahead(&mut self) {
        self.ahead.bytes.clear();
    }

    /// Fills as much of `buffer` as the file can, and gives the count.
    pub(in crate::dos) fn read(&mut self, buffer: &mut [u8], now: Generation) -> DosResult<usize> {
        let ahead = &mut self.ahead;
        let offset = self.position.checked_sub(ahead.start).filter(|_| ahead.generation == now);
        let count = match offset.and_then(|offset| ahead.bytes.get(offset as usize..)?.get(..buffer.len())) {
            Some(bytes) => {
                buffer.copy_from_slice(bytes);
                bytes.len()
            }
            // Reading ahead is wasted on a large read, and when writes keep coming between reads.
            None if buffer.len() >= READ_AHEAD / 2 || std::mem::replace(&mut ahead.generation, now) != now => {
                ahead.bytes.clear();
                self.file.read_at(self.position.into(), buffer)?
            }
            None => {
                let mut bytes = std::mem::take(&mut ahead.bytes);
                bytes.resize(READ_AHEAD, 0);
                let filled = self.file.read_at(self.position.into(), &mut bytes)?;
                bytes.truncate(filled);
                let count = std::io::Read::read(&mut &bytes[..], buffer)?;
                (ahead.start, ahead.bytes) = (self.position, bytes);
                count
            }
        };
        self.position = self.position.wrapping_add(count as u32);
        Ok(count)
    }

    /// Gives the count written, which is short if the disk is full. Writing nothing sets the file's size.
    pub(in crate::dos) fn write(&mut self, bytes: &[u8], now: &mut Generation) -> DosResult<usize> {
        now.advance();
        self.written = true;
        let room = MAX_FILE_SIZE.checked_sub(self.position).ok_or(DosError::AccessDenied)?;
        let count = match bytes {
            [] => self.file.set_size(self.position.into()).map(|()| 0)?,
            _ => self.file.write_at(self.position.into(), &bytes[..bytes.len().min(room as usize)])?,
        };
        self.position += count as u32;
        if let Some(stamp) = self.stamp {
            self.file.set_modified(stamp)?;
        }
        Ok(count)
    }

    pub(in crate::dos) fn size(&self) -> DosResult<u32> {
        Ok(self.file.size()?.min(u32::MAX.into()) as u32)
    }

    pub(in crate::dos) fn modified(&self) -> DosResult<FileTime> {
        self.stamp.map_or_else(|| Ok(self.file.modified()?), Ok)
    }

    pub(in crate::dos) fn set_modified(&mut self, time: FileTime) -> DosResult {
        self.file.set_modified(time)?;
        self.stamp = Some(time);
        Ok(())
    }
}

/// The system file table: each open file, and how many handles lead to it.
#[derive(Default)]
pub(in crate::dos) struct FileTable(Vec<Option<(OpenFile, u32)>>);

jitdos_jit::wrapper! { FileTable check |it, _| it.len() <= MAX_OPEN_FILES }

impl FileTable {
    pub(super) fn files(&self) -> impl Iterator<Item = &OpenFile> {
        self.0.iter().flatten().map(|(file, _)| file)
    }

    pub(super) fn files_mut(&mut self) -> impl Iterator<Item = &mut OpenFile> {
        self.0.iter_mut().flatten().map(|(file, _)| file)
    }

    /// The index that the next file will get.
    pub(super) fn vacancy(&self) -> DosResult<usize> {
        let index = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        (index < MAX_OPEN_FILES).then_some(index).ok_or(DosError::TooManyOpenFiles)
    }

    /// Adds a file with one user.
    pub(in crate::dos) fn insert(&mut self, file: OpenFile) -> DosResult<u8> {
        let index = self.vacancy()?;
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index] = Some((file, 1));
        Ok(index as u8)
    }

    fn entry(&mut self, index: u8) -> Option<&mut (OpenFile, u32)> {
        self.0.get_mut(usize::from(index))?.as_mut()
    }

    pub(in crate::dos) fn get(&mut self, index: u8) -> DosResult<&mut OpenFile> {
        self.entry(index).map(|(file, _)| file).ok_or(DosError::InvalidHandle)
    }

    /// Counts one more user.
    pub(in crate::dos) fn share(&mut self, index: u8) {
        if let Some((_, users)) = self.entry(index) {
            *users = users.saturating_add(1);
        }
    }

    /// Counts a child as a user, unless the file was opened as private.
    pub(in crate::dos) fn inherit(&mut self, index: u8) -> bool {
        let inherits = self.get(index).is_ok_and(|file| file.mode.0 & Mode::PRIVATE == 0);
        if inherits {
            self.share(index);
        }
        inherits
    }

    /// Counts one user fewer, and closes the file after the last.
    pub(in crate::dos) fn release(&mut self, index: u8) {
        match self.entry(index) {
            Some((_, users @ 2..)) => *users -= 1,
            Some(_) => self.0[usize::from(index)] = None,
            None => {}
        }
    }
}
