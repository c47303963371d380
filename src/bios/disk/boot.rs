//! Loads a disk's first code and starts it, and tells that code what it was booted from.

use jitdos_jit::{Flag, Reg, Seg, SegOff};

use super::drive::{BAD_COMMAND, Drive, Reply};
use super::el_torito::{self, BootImage};
use crate::devices::disk::{BootError, CD_SECTOR, DiskId, Disks, Medium, SECTOR, SIGNATURE};
use crate::service::Call;

const BOOT_ADDRESS: SegOff = SegOff::new(0, 0x7C00);
/// Near where SeaBIOS leaves it. Some sectors assume that SS is zero, and some use the memory just below themselves.
const BOOT_STACK: u16 = 0x6F00;
const END_OF_BASE_MEMORY: u32 = 0xA_0000;
/// In DL, for a question about whichever drive is emulated.
const ANY_DRIVE: u8 = 0x7F;

/// What the PC boots from.
#[derive(Clone, Copy)]
pub(in crate::bios) struct Boot {
    pub(in crate::bios) disk: DiskId,
    from_cd: Option<BootImage>,
    is_emulating: bool,
}

jitdos_jit::record! { Boot { disk, from_cd, is_emulating } }

impl Boot {
    pub(in crate::bios) fn find(id: DiskId, disks: &mut Disks) -> Result<Self, BootError> {
        disks.get(id).ok_or(BootError::NoDrive)?;
        let (disk, mut first) = (&mut disks[id], [0; SECTOR]);
        disk.read(0, &mut first).map_err(|_| BootError::Unreadable("its first sector has gone".into()))?;
        // No BIOS asks a floppy for the signature, and early ones lack it. In a lone sector it has been forgotten.
        let is_blank = first.iter().all(|&byte| byte == first[0]);
        let from_cd = match disk.medium {
            Medium::Cd => Some(el_torito::find(id, disk)?),
            _ if first.ends_with(&SIGNATURE) => None,
            Medium::HardDisk => return Err(BootError::HardDiskSignature(disk.size)),
            Medium::Floppy if is_blank || disk.image.size() == SECTOR as u64 => return Err(BootError::Signature),
            Medium::Floppy => None,
        };
        Ok(Self { disk: id, from_cd, is_emulating: true })
    }

    pub(in crate::bios) fn fits(&self, disks: &Disks) -> bool {
        let is_on = |image: BootImage, size| {
            u64::from(image.first_sector) * CD_SECTOR as u64 <= size
                && image.emulated.is_none_or(|drive| drive.disk == self.disk)
        };
        disks.get(self.disk).is_some_and(|disk| self.from_cd.is_none_or(|image| is_on(image, disk.size)))
    }

    pub(super) fn emulated(&self) -> Option<Drive> {
        self.from_cd.filter(|_| self.is_emulating)?.emulated
    }

    /// Makes ready to boot again.
    pub(in crate::bios) fn rewind(&mut self) {
        self.is_emulating = true;
    }

    /// Says whether the code could be read.
    pub(in crate::bios) fn start(&self, call: &mut Call) -> bool {
        let (entry, offset, length) = match self.from_cd {
            Some(BootImage { segment, count, first_sector, .. }) => {
                let entry = Some(SegOff::new(segment, 0)).filter(|entry| entry.linear() != BOOT_ADDRESS.linear());
                (entry.unwrap_or(BOOT_ADDRESS), u64::from(first_sector) * CD_SECTOR as u64, usize::from(count) * SECTOR)
            }
            None => (BOOT_ADDRESS, 0, SECTOR),
        };
        let disk = &mut call.devices.disks[self.disk];
        let room = (disk.size - offset).min(END_OF_BASE_MEMORY.saturating_sub(entry.linear()).into());
        let mut code = vec![0; length.min(room as usize)];
        let is_read = disk.read(offset, &mut code).is_ok();
        call.memory.write(entry.linear(), &code);
        for register in Reg::ALL {
            call.cpu.set_reg(register, 0);
        }
        for segment in Seg::ALL {
            call.cpu.set_seg(segment, 0);
        }
        call.cpu.set_dl(self.drive(&call.devices.disks).number(&call.devices.disks));
        call.cpu.set_sp(BOOT_STACK);
        call.cpu.set_flags(Flag::Interrupt.bit());
        call.cpu.jump(entry);
        is_read
    }

    fn drive(&self, disks: &Disks) -> Drive {
        self.emulated().unwrap_or_else(|| Drive::whole(self.disk, disks))
    }

    /// INT 13h AH=4Bh: gives El Torito's specification packet, and with AL=0 ends the emulation.
    pub(super) fn end_emulation(&mut self, call: &mut Call) -> Reply {
        let drive = self.drive(&call.devices.disks);
        let number = drive.number(&call.devices.disks);
        let image = self.from_cd.filter(|_| [number, ANY_DRIVE].contains(&call.cpu.dl())).ok_or(BAD_COMMAND)?;
        let (channel, unit) = self.disk.channel_and_unit();
        let parts: [&[u8]; 7] = [
            &[0x13, if self.is_emulating { image.emulation } else { 0 }, number, channel],
            &image.first_sector.to_le_bytes(),
            &[unit, 0, 0, 0],
            &image.segment.to_le_bytes(),
            &image.count.to_le_bytes(),
            &drive.last_cylinder_and_sector().to_be_bytes(),
            &[(drive.geometry.heads - 1) as u8],
        ];
        call.store(SegOff::new(call.cpu.ds(), call.cpu.si()).linear(), &parts.concat());
        self.is_emulating &= call.cpu.al() != 0;
        Ok(0)
    }
}
