//! The calls that take a path or a drive: folders, deleting, renaming, attributes and free space.

use super::Storage;
use crate::devices::disk::CD_SECTOR;
use crate::dos::error::{DosError, Reply};
use crate::dos::guest::{Pointers, Structures};
use crate::dos::layout::{CURRENT_DTA, DRIVE_COUNT, MEDIA_BYTE};
use crate::service::Call;

// Every drive claims 1 GiB with half of it free, which keeps programs' signed 32-bit sums from overflowing.
pub(in crate::dos) const SECTOR_SIZE: u16 = 512;
pub(in crate::dos) const SECTORS_PER_CLUSTER: u16 = 64;
pub(in crate::dos) const CLUSTERS: u16 = 0x8000;
/// The size of the buffer that function 60h fills, less its zero.
const MAX_TRUE_NAME: usize = 127;

impl Storage {
    pub(in crate::dos) fn select_drive(&mut self, call: &mut Call) -> Reply {
        if let Ok(drive) = self.fs.numbered_drive(call.cpu.dl().saturating_add(1)) {
            self.fs.current_drive = drive;
        }
        call.cpu.set_al(DRIVE_COUNT);
        Ok(())
    }

    pub(in crate::dos) fn get_drive(&self, call: &mut Call) -> Reply {
        call.cpu.set_al(self.fs.current_drive);
        Ok(())
    }

    pub(in crate::dos) fn set_dta(call: &mut Call) -> Reply {
        call.memory.write_far(CURRENT_DTA, call.cpu.ds_dx());
        Ok(())
    }

    pub(in crate::dos) fn get_dta(call: &mut Call) -> Reply {
        call.cpu.set_es_bx(call.memory.read_far(CURRENT_DTA));
        Ok(())
    }

    pub(in crate::dos) fn get_drive_data(&self, call: &mut Call, number: u8) -> Reply {
        self.fs.numbered_drive(number)?;
        call.cpu.set_al(SECTORS_PER_CLUSTER as u8);
        call.cpu.set_cx(SECTOR_SIZE);
        call.cpu.set_dx(CLUSTERS);
        call.cpu.set_ds(MEDIA_BYTE.segment);
        call.cpu.set_bx(MEDIA_BYTE.offset);
        Ok(())
    }

    /// Games know their CD as a drive with no room. The drive that holds the shell is gone after the run, so it has none
    /// either, and no installer chooses it.
    pub(in crate::dos) fn free_clusters(&self, drive: u8, shell_path: &[u8]) -> u16 {
        if self.mscdex.has_drive(drive) || shell_path.starts_with(&[b'A' + drive]) { 0 } else { CLUSTERS / 2 }
    }

    pub(in crate::dos) fn get_free_space(&self, call: &mut Call, shell_path: &[u8]) -> Reply {
        let Ok(drive) = self.fs.numbered_drive(call.cpu.dl()) else {
            call.cpu.set_ax(u16::MAX);
            return Ok(());
        };
        call.cpu.set_bx(self.free_clusters(drive, shell_path));
        if let Some(sectors) = self.mscdex.sectors(drive, &call.devices.disks) {
            call.cpu.set_ax(1);
            call.cpu.set_cx(CD_SECTOR as u16);
            call.cpu.set_dx(sectors.try_into().unwrap_or(u16::MAX));
            return Ok(());
        }
        call.cpu.set_ax(SECTORS_PER_CLUSTER);
        call.cpu.set_cx(SECTOR_SIZE);
        call.cpu.set_dx(CLUSTERS);
        Ok(())
    }

    /// Function 69h: the drive's serial number, label and kind of file system, none of which can be set.
    pub(in crate::dos) fn get_media_id(&mut self, call: &mut Call) -> Reply {
        let drive = self.fs.numbered_drive(call.cpu.bl())?;
        if call.cpu.al() != 0 {
            return Err(DosError::AccessDenied.into());
        }
        let label = self.fs.label(drive).map_or(*b"NO NAME    ", |name| name.0);
        let kind = if self.mscdex.has_drive(drive) { b"CDROM   " } else { b"FAT16   " };
        let record = [&[0, 0][..], &serial_number(drive).to_le_bytes(), &label, kind].concat();
        call.memory.write(call.cpu.ds_dx().linear(), &record);
        Ok(())
    }

    pub(in crate::dos) fn make_directory(&mut self, call: &mut Call) -> Reply {
        let place = self.named_place(call).map_err(as_path_error)?;
        Ok(self.fs.make_directory(&place)?)
    }

    pub(in crate::dos) fn remove_directory(&mut self, call: &mut Call) -> Reply {
        let place = self.named_place(call).map_err(as_path_error)?;
        Ok(self.fs.remove_directory(&place)?)
    }

    pub(in crate::dos) fn change_directory(&mut self, call: &mut Call) -> Reply {
        let place = self.named_place(call).or(Err(DosError::PathNotFound))?;
        Ok(self.fs.change_directory(&place)?)
    }

    pub(in crate::dos) fn get_directory(&self, call: &mut Call) -> Reply {
        let path = self.fs.current_directory(self.fs.numbered_drive(call.cpu.dl())?).text();
        call.memory.write_text(call.cpu.ds_si().linear(), &path[b"C:\\".len()..]);
        // Undocumented, but Microsoft's own programs rely on it.
        call.cpu.set_ax(0x0100);
        Ok(())
    }

    pub(in crate::dos) fn delete_file(&mut self, call: &mut Call) -> Reply {
        let place = self.named_place(call)?;
        Ok(self.fs.delete(&place)?)
    }

    pub(in crate::dos) fn rename_file(&mut self, call: &mut Call) -> Reply {
        let (from, to) = (self.named_place(call)?, self.fs.resolve(&call.memory.read_path(call.cpu.es_di()))?);
        Ok(self.fs.rename(&from, &to)?)
    }

    pub(in crate::dos) fn file_attributes(&mut self, call: &mut Call) -> Reply {
        let place = self.named_place(call)?;
        match call.cpu.al() {
            0 => {
                let attributes = self.fs.attributes(&place)?.into();
                call.cpu.set_cx(attributes);
                call.cpu.set_ax(attributes);
            }
            1 => self.fs.set_attributes(&place, call.cpu.cl())?,
            _ => return Err(DosError::InvalidFunction.into()),
        }
        Ok(())
    }

    pub(in crate::dos) fn true_name(&mut self, call: &mut Call) -> Reply {
        let path = self.fs.true_name(&call.memory.read_path(call.cpu.ds_si()))?;
        if path.len() > MAX_TRUE_NAME {
            return Err(DosError::PathNotFound.into());
        }
        call.memory.write_text(call.cpu.es_di().linear(), &path);
        Ok(())
    }
}

pub(in crate::dos) fn serial_number(drive: u8) -> u32 {
    0x05D0_0000 | u32::from(drive)
}

pub(super) fn as_path_error(error: DosError) -> DosError {
    if error == DosError::FileNotFound { DosError::PathNotFound } else { error }
}
