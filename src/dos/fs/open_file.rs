//! Open files and devices.

use jitdos_jit::Memory;

use super::attribute::READ_ONLY;
use super::disk_file::{DiskFile, Origin};
use super::sharing::{self, Denial};
use super::{FileSystem, Name, Place};
use crate::dos::error::{DosError, DosResult};
use crate::dos::layout::MACHINE;
use crate::dos::process::Psp;
use crate::host::{Access, File, Stream};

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

    pub(in crate::dos) fn bits(self) -> u8 {
        self.0
    }

    /// Whether a child is kept from inheriting it.
    pub(super) fn is_private(self) -> bool {
        self.0 & Self::PRIVATE != 0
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

/// The process that has opened a file, and its virtual machine under Windows.
#[derive(Clone, Copy)]
pub(in crate::dos) struct Owner {
    pub(in crate::dos) machine: u16,
    pub(in crate::dos) psp: Psp,
}

jitdos_jit::record! { Owner { machine, psp } }

impl Owner {
    const DOS: Self = Self { machine: 0, psp: Psp(0) };

    pub(in crate::dos) fn current(memory: &Memory) -> Self {
        Self { machine: memory.read_u16(MACHINE.linear()), psp: Psp::current(memory) }
    }
}

pub(in crate::dos) struct OpenFile {
    pub(in crate::dos) target: Target,
    pub(in crate::dos) mode: Mode,
    pub(in crate::dos) owner: Owner,
    /// Whether IOCTL has put a device in binary mode.
    pub(in crate::dos) raw: bool,
}

jitdos_jit::record! { OpenFile { target, mode, owner = Owner::DOS, raw } }

impl OpenFile {
    pub(in crate::dos) fn device(device: Device) -> Self {
        Self { target: Target::Device(device), mode: Mode::UPDATE, owner: Owner::DOS, raw: false }
    }

    /// Has its line ends looked at when it is first read.
    pub(in crate::dos) fn examine(&mut self, place: Place) {
        if let Target::Disk(disk) = &mut self.target {
            disk.unexamined = Some(place);
        }
    }

    /// Stops it from keeping other openings out.
    pub(super) fn release_claim(&mut self) {
        if let Target::Disk(disk) = &mut self.target {
            sharing::waive(&mut **disk.file.get_mut(), self.mode);
        }
    }

    pub(in crate::dos) fn is_console(&self) -> bool {
        matches!(self.target, Target::Device(Device::Standard(_) | Device::Con))
    }

    pub(super) fn disk(file: Box<dyn File>, origin: Origin, drive: u8, mode: Mode) -> Self {
        Self { target: Target::Disk(DiskFile::new(file, origin, drive)), mode, owner: Owner::DOS, raw: false }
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
        disk.name = place.name().unwrap_or(disk.name);
        disk.identity = place.identity();
        disk.attributes |= if place.found.is_some_and(|found| found.read_only) { READ_ONLY } else { 0 };
        disk.is_shared = matches!(mode.denial(), Denial::None | Denial::Read);
        disk.is_own = fs.note_opened(place, how != Opening::Existing);
        disk.serial = fs.next_serial();
        Ok(Self { target: Target::Disk(disk), mode, owner: Owner::DOS, raw: false })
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
