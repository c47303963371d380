//! Open files and devices, and the table of them that every process's handles index.

use super::attribute::READ_ONLY;
use super::disk_file::{DiskFile, Origin};
use super::sharing::{self, Denial};
use super::{FileSystem, Name, Place};
use crate::dos::error::{DosError, DosResult};
use crate::host::{Access, File, Stream};

/// As many as a byte in a handle table can name.
const MAX_OPEN_FILES: usize = 255;
/// The devices that a process starts with after its three standard streams.
pub(super) const STANDARD_PORTS: [Device; 2] = [Device::Serial, Device::Printer];

/// A character device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dos) enum Device {
    /// One of the host's standard streams. Reading any of them reads standard input.
    Standard(Stream),
    Con,
    Nul,
    /// COM1, or AUX.
    Serial,
    /// PRN. There is one printer, which answers to every LPT.
    Printer,
    /// A serial port that is not there.
    Port,
    Clock,
    /// The expanded memory manager, which programs open to see that it is there.
    Ems,
    /// The CD-ROM's driver.
    Cd,
}

jitdos_jit::choice! { Device { Standard(it), Con, Nul, Serial, Printer, Port, Clock, Ems, Cd } }

impl Device {
    pub(super) fn named(name: Name) -> Option<Self> {
        match name.stem() {
            b"CON" => Some(Self::Con),
            b"NUL" => Some(Self::Nul),
            b"AUX" | b"COM1" => Some(Self::Serial),
            b"PRN" | b"LPT1" | b"LPT2" | b"LPT3" => Some(Self::Printer),
            b"COM2" | b"COM3" | b"COM4" => Some(Self::Port),
            b"MSCD001" => Some(Self::Cd),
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

    pub(super) fn new(byte: u8) -> DosResult<Self> {
        (byte & Self::ACCESS <= Self::UPDATE.0).then_some(Self(byte)).ok_or(DosError::InvalidAccess)
    }

    pub(super) fn denial(self) -> Denial {
        match self.0 >> 4 & 7 {
            1 => Denial::All,
            2 => Denial::Write,
            3 => Denial::Read,
            4 => Denial::None,
            _ => Denial::Compatibility,
        }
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

    /// Stops it from keeping other openings out.
    pub(super) fn waive_claim(&mut self) {
        if let Target::Disk(disk) = &mut self.target {
            sharing::waive(&mut **disk.file.get_mut(), self.mode);
        }
    }

    pub(in crate::dos) fn is_console(&self) -> bool {
        matches!(self.target, Target::Device(Device::Standard(_) | Device::Con))
    }

    pub(super) fn disk(file: Box<dyn File>, origin: Origin, drive: u8, mode: Mode) -> Self {
        Self { target: Target::Disk(DiskFile::new(file, origin, drive)), mode, raw: false }
    }

    /// Opens a file or a device, if the sharing modes of those who have it open allow that.
    pub(in crate::dos) fn open(fs: &mut FileSystem, place: &Place, mode: Mode, how: Opening) -> DosResult<Self> {
        if let Some(device) = place.device() {
            return Ok(Self { mode, ..Self::device(device) });
        }
        let mut file = match how {
            Opening::Existing if !mode.writes() => fs.open(place, Access::Read)?,
            Opening::Existing => fs.open(place, Access::Update)?,
            Opening::Emptied if place.found.is_some() => fs.open(place, Access::Update)?,
            Opening::Emptied => fs.open(place, Access::Create)?,
            Opening::New => fs.create_new(place)?,
        };
        if how == Opening::Emptied && place.found.is_some() {
            sharing::claim(&mut *file, mode, true)?;
            file.set_size(0)?;
        } else {
            sharing::claim(&mut *file, mode, false)?;
        }
        let (drive, path) = fs.real_place(place);
        let mut disk = DiskFile::new(file, Origin::Drive(path), drive);
        disk.identity = place.identity();
        disk.attributes |= if place.found.is_some_and(|found| found.read_only) { READ_ONLY } else { 0 };
        disk.is_shared = matches!(mode.denial(), Denial::None | Denial::Read);
        disk.is_own = fs.note_opened(place, how != Opening::Existing);
        disk.serial = fs.next_serial();
        Ok(Self { target: Target::Disk(disk), mode, raw: false })
    }
}

/// Which file an open call wants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::dos) enum Opening {
    Existing,
    /// One that is made, or emptied if it exists.
    Emptied,
    /// One that is made, and that nobody else has made first.
    New,
}

/// The system file table: each open file, and how many handles lead to it.
#[derive(Default)]
pub(in crate::dos) struct FileTable(Vec<Option<(OpenFile, u32)>>);

jitdos_jit::wrapper! { FileTable check |it, _| it.len() <= MAX_OPEN_FILES }

impl FileTable {
    /// States of version 1 do not tell AUX from PRN, except by their places in the table.
    pub(in crate::dos) fn name_standard_ports(&mut self) {
        for (index, port) in (3..).zip(STANDARD_PORTS) {
            if let Ok(OpenFile { target: Target::Device(device @ Device::Port), .. }) = self.get(index) {
                *device = port;
            }
        }
    }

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
