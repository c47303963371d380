//! The drives as INT 13h numbers them. One that a CD emulates comes before the real ones of its kind.

use super::boot::keep_stack_clear_of;
use crate::devices::disk::{DiskId, Disks, Failure, Geometry, Medium};
use crate::service::Call;

pub(super) const FIRST_HARD_DISK: u8 = 0x80;
const FIRST_CD: u8 = 0xE0;
/// More than fits in real mode's memory.
const MAX_TRANSFER: usize = 1 << 20;

pub(super) const BAD_COMMAND: u8 = 0x01;
const WRITE_PROTECTED: u8 = 0x03;
pub(super) const SECTOR_NOT_FOUND: u8 = 0x04;
const DATA_ERROR: u8 = 0x10;
pub(super) const NOT_READY: u8 = 0x80;

/// Both a result and an error are a value for AH.
pub(super) type Reply = Result<u8, u8>;

/// A disk, or a part of a CD that passes for one.
#[derive(Clone, Copy)]
pub(super) struct Drive {
    pub(super) disk: DiskId,
    pub(super) medium: Medium,
    pub(super) geometry: Geometry,
    /// Where on the disk it starts, in bytes.
    pub(super) start: u64,
    pub(super) sectors: u64,
}

jitdos_jit::record! {
    Drive { disk, medium, geometry, start, sectors }
    check |it, _| it.start.max(it.sectors) < 1 << 48
}

impl Drive {
    pub(super) fn whole(id: DiskId, disks: &Disks) -> Self {
        let disk = &disks[id];
        Self { disk: id, medium: disk.medium, geometry: disk.geometry, start: 0, sectors: disk.sectors() }
    }

    pub(super) fn all(medium: Medium, emulated: Option<Self>, call: &Call) -> Vec<Self> {
        let real = call.devices.disks.of(medium).map(|id| Self::whole(id, &call.devices.disks));
        emulated.filter(|drive| drive.medium == medium).into_iter().chain(real).collect()
    }

    pub(super) fn numbered(number: u8, emulated: Option<Self>, call: &Call) -> Option<Self> {
        let medium = match number {
            ..FIRST_HARD_DISK => Medium::Floppy,
            FIRST_HARD_DISK..FIRST_CD => Medium::HardDisk,
            FIRST_CD.. => Medium::Cd,
        };
        Self::all(medium, emulated, call).get(usize::from(number - first_number(medium))).copied()
    }

    pub(super) fn number(&self, disks: &Disks) -> u8 {
        first_number(self.medium) + disks.of(self.medium).position(|id| id == self.disk).unwrap_or(0) as u8
    }

    /// As CX has them.
    pub(super) fn last_cylinder_and_sector(&self) -> u16 {
        let [low, high, ..] = (self.geometry.cylinders - 1).to_le_bytes();
        u16::from_be_bytes([low, high << 6 | self.geometry.sectors as u8])
    }

    /// Reads, writes or only verifies sectors, as the low bits of `function` say.
    pub(super) fn transfer(&self, function: u8, first: u64, count: u16, buffer: u32, call: &mut Call) -> Reply {
        let length = usize::from(count) * self.medium.sector_size();
        if length > MAX_TRANSFER {
            return Err(BAD_COMMAND);
        }
        let mut bytes = vec![0; length];
        if function & 0xF == 0x03 {
            // A write to the disk cannot be undone, so a monitor must first bring the whole buffer in.
            if !call.reach(buffer, length) {
                return Ok(0);
            }
            call.load(buffer, &mut bytes);
            return self.write(first, &bytes, call);
        }
        call.devices.disks[self.disk].read(self.offset(first, length)?, &mut bytes).map_err(status)?;
        if function & 0xF == 0x02 {
            keep_stack_clear_of(buffer..buffer + length as u32, call);
            call.store(buffer, &bytes);
        }
        Ok(0)
    }

    pub(super) fn write(&self, first: u64, bytes: &[u8], call: &mut Call) -> Reply {
        call.devices.disks[self.disk].write(self.offset(first, bytes.len())?, bytes).map(|()| 0).map_err(status)
    }

    fn offset(&self, first: u64, length: usize) -> Result<u64, u8> {
        let size = self.medium.sector_size() as u64;
        let fits = first.saturating_add(length as u64 / size) <= self.sectors;
        fits.then(|| self.start + first * size).ok_or(SECTOR_NOT_FOUND)
    }
}

fn first_number(medium: Medium) -> u8 {
    match medium {
        Medium::Floppy => 0,
        Medium::HardDisk => FIRST_HARD_DISK,
        Medium::Cd => FIRST_CD,
    }
}

fn status(failure: Failure) -> u8 {
    match failure {
        Failure::OutOfRange => SECTOR_NOT_FOUND,
        Failure::ReadOnly => WRITE_PROTECTED,
        Failure::NoMedium => NOT_READY,
        Failure::Host => DATA_ERROR,
    }
}
