//! The diskette in drive A:, booting from it, and INT 13h.
//!
//! Writes change only the copy in memory. Whether that goes back into a file is the frontend's business.

use jitdos_jit::{Cpu, Flag, Memory, Reg, Seg, SegOff};

use super::{data, rom};
use crate::service::{Call, Outcome};

const SECTOR: usize = 512;
const SIGNATURE: [u8; 2] = [0x55, 0xAA];
const BOOT_ADDRESS: SegOff = SegOff::new(0, 0x7C00);
/// Near where SeaBIOS leaves it. Some sectors assume that SS is zero, and some use the memory just below themselves.
const BOOT_STACK: u16 = 0x6F00;
const EQUIPMENT_DISKETTE: u16 = 0x0001;
const PARAMETERS: SegOff = rom::at(0xEFC7);
/// The controller's timings for 18 sectors of 512 bytes.
const PARAMETER_TABLE: [u8; 11] = [0xDF, 0x02, 0x25, 0x02, 18, 0x1B, 0xFF, 0x54, FORMAT_FILL, 0x0F, 0x08];
const FORMAT_FILL: u8 = 0xF6;
const FIRST_HARD_DISK: u8 = 0x80;

const BAD_COMMAND: u8 = 0x01;
const SECTOR_NOT_FOUND: u8 = 0x04;
const NOT_READY: u8 = 0x80;

#[derive(Clone, Copy)]
struct Geometry {
    cylinders: u8,
    heads: u8,
    sectors: u8,
    /// The drive that takes it, as the CMOS numbers them.
    drive_type: u8,
}

impl Geometry {
    const fn new(cylinders: u8, heads: u8, sectors: u8, drive_type: u8) -> Self {
        Self { cylinders, heads, sectors, drive_type }
    }

    fn size(self) -> usize {
        usize::from(self.cylinders) * usize::from(self.heads) * usize::from(self.sectors) * SECTOR
    }
}

const HIGH_DENSITY: Geometry = Geometry::new(80, 2, 18, 4);
const FORMATS: [Geometry; 9] = [
    Geometry::new(40, 1, 8, 1),
    Geometry::new(40, 1, 9, 1),
    Geometry::new(40, 2, 8, 1),
    Geometry::new(40, 2, 9, 1),
    Geometry::new(80, 2, 9, 3),
    Geometry::new(80, 2, 15, 2),
    HIGH_DENSITY,
    Geometry::new(80, 2, 21, 4),
    Geometry::new(80, 2, 36, 6),
];

/// Why an image cannot be booted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BootError {
    /// The image has this many bytes, which is the size neither of a sector nor of a diskette.
    #[error(
        "its size, {0} bytes, is not that of a boot sector (512 bytes) or of a floppy image \
         (160, 180, 320, 360, 720, 1200, 1440, 1680 or 2880 KiB)"
    )]
    Size(usize),
    /// The first sector does not end with 55h AAh.
    #[error("it has no boot signature: bytes 510 and 511 must be 55h and AAh")]
    Signature,
}

pub(crate) struct Floppy {
    bytes: Vec<u8>,
    geometry: Geometry,
    /// The size of the image as given, or of the whole disk once something is written past that.
    used: usize,
    is_changed: bool,
}

impl Floppy {
    /// A lone sector becomes the first of an otherwise blank 1.44 MB disk.
    pub(crate) fn new(image: &[u8]) -> Result<Self, BootError> {
        let geometry = match image.len() {
            SECTOR => HIGH_DENSITY,
            size => FORMATS.into_iter().find(|format| format.size() == size).ok_or(BootError::Size(size))?,
        };
        // No BIOS asks a diskette for the signature, and early ones lack it. In a lone sector it has been forgotten.
        let is_blank = image[..SECTOR].iter().all(|&byte| byte == image[0]);
        if is_blank || (image.len() == SECTOR && !image.ends_with(&SIGNATURE)) {
            return Err(BootError::Signature);
        }
        let mut bytes = vec![0; geometry.size()];
        bytes[..image.len()].copy_from_slice(image);
        Ok(Self { bytes, geometry, used: image.len(), is_changed: false })
    }

    /// The image, if the guest has written to it.
    pub(crate) fn changed(&self) -> Option<&[u8]> {
        self.is_changed.then(|| &self.bytes[..self.used])
    }

    pub(crate) fn boot(&self, cpu: &mut Cpu, memory: &mut Memory) {
        memory.write_u16(data::EQUIPMENT, memory.read_u16(data::EQUIPMENT) | EQUIPMENT_DISKETTE);
        memory.write(BOOT_ADDRESS.linear(), &self.bytes[..SECTOR]);
        Reg::ALL.into_iter().for_each(|register| cpu.set_reg(register, 0));
        Seg::ALL.into_iter().for_each(|segment| cpu.set_seg(segment, 0));
        cpu.set_sp(BOOT_STACK);
        cpu.set_flags(Flag::Interrupt.bit());
        cpu.jump(BOOT_ADDRESS);
    }

    /// The bytes of `count` sectors from `sector` of the track in CH and DH. They may run on into later tracks.
    fn locate(&self, sector: u8, count: u8, call: &Call) -> Result<std::ops::Range<usize>, u8> {
        let Geometry { heads, sectors, .. } = self.geometry;
        let track = usize::from(call.cpu.ch()) * usize::from(heads) + usize::from(call.cpu.dh());
        let first = track * usize::from(sectors) + usize::from(sector.wrapping_sub(1));
        let range = first * SECTOR..(first + usize::from(count)) * SECTOR;
        if count == 0 {
            Err(BAD_COMMAND)
        } else if call.cpu.dh() >= heads || !(1..=sectors).contains(&sector) || range.end > self.bytes.len() {
            Err(SECTOR_NOT_FOUND)
        } else {
            Ok(range)
        }
    }

    fn change(&mut self, range: std::ops::Range<usize>) -> &mut [u8] {
        self.is_changed = true;
        if range.end > self.used {
            self.used = self.bytes.len();
        }
        &mut self.bytes[range]
    }

    /// Functions 02h to 04h: read, write and verify.
    fn transfer(&mut self, call: &mut Call) -> Result<u8, u8> {
        let range = self.locate(call.cpu.cl(), call.cpu.al(), call).inspect_err(|_| call.cpu.set_al(0))?;
        let buffer = SegOff::new(call.cpu.es(), call.cpu.bx()).linear();
        match call.cpu.ah() {
            0x02 => call.store(buffer, &self.bytes[range]),
            0x03 => call.load(buffer, self.change(range)),
            _ => {}
        }
        Ok(0)
    }

    fn format_track(&mut self, call: &Call) -> Result<u8, u8> {
        let range = self.locate(1, self.geometry.sectors, call)?;
        self.change(range).fill(FORMAT_FILL);
        Ok(0)
    }

    fn describe(&self, call: &mut Call) -> Result<u8, u8> {
        let Geometry { cylinders, heads, sectors, drive_type } = self.geometry;
        call.cpu.set_al(0);
        call.cpu.set_bx(drive_type.into());
        call.cpu.set_cx(u16::from_be_bytes([cylinders - 1, sectors]));
        call.cpu.set_dx(u16::from_be_bytes([heads - 1, 1]));
        point_at_parameters(call)
    }
}

fn point_at_parameters(call: &mut Call) -> Result<u8, u8> {
    call.cpu.set_es(PARAMETERS.segment);
    call.cpu.set_di(PARAMETERS.offset);
    Ok(0)
}

pub(super) fn install(memory: &mut Memory) {
    rom::place_handler(memory, 0x1E, PARAMETERS, &[&PARAMETER_TABLE]);
}

/// INT 13h. Both a result and an error are a value for AH.
pub(super) fn service(floppy: Option<&mut Floppy>, call: &mut Call) -> Outcome {
    let is_booted = floppy.is_some();
    let result = match (call.cpu.ah(), floppy.filter(|_| call.cpu.dl() == 0)) {
        (0x00, _) => Ok(0),
        (0x01, _) => last_status(call),
        (0x02..=0x04, Some(floppy)) => floppy.transfer(call),
        (0x05, Some(floppy)) => floppy.format_track(call),
        (0x08, Some(floppy)) => floppy.describe(call),
        (0x15, drive) => Ok(drive.is_some().into()), // a drive that cannot sense a change of disk, or none
        (0x16 | 0x17, Some(_)) => Ok(0),
        (0x18, Some(_)) => point_at_parameters(call),
        (0x02..=0x05, None) => no_drive(is_booted, call),
        // A missing drive has no parameters, and a diskette has none of the extensions.
        (0x08 | 0x16..=0x18 | 0x41, _) => Err(BAD_COMMAND),
        (function, _) => {
            call.unsupported(format_args!("INT 13h AH={function:02X}h"));
            Err(BAD_COMMAND)
        }
    };
    call.memory.write_u8(data::DISKETTE_STATUS, result.err().unwrap_or(0));
    call.cpu.set_ah(result.unwrap_or_else(|error| error));
    call.set_carry(result.is_err());
    Outcome::Done
}

fn last_status(call: &mut Call) -> Result<u8, u8> {
    match call.memory.read_u8(data::DISKETTE_STATUS) {
        0 => Ok(0),
        error => Err(error),
    }
}

fn no_drive(is_booted: bool, call: &mut Call) -> Result<u8, u8> {
    call.unsupported(if is_booted { "INT 13h on a drive other than A:" } else { "INT 13h on a folder's drive" });
    call.cpu.set_al(0);
    Err(if call.cpu.dl() < FIRST_HARD_DISK { NOT_READY } else { BAD_COMMAND })
}
