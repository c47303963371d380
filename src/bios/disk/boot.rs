//! Loads a disk's first code and starts it, and tells that code what it was booted from.

use std::ops::Range;

use jitdos_jit::{Flag, Reg, Seg, SegOff};

use super::drive::{BAD_COMMAND, Drive, Reply};
use super::el_torito::{self, BootImage};
use crate::devices::disk::{BootError, CD_SECTOR, DiskId, Disks, Medium, SECTOR, SIGNATURE};
use crate::service::Call;

const BOOT_ADDRESS: SegOff = SegOff::new(0, 0x7C00);
/// Near where SeaBIOS leaves it. Some sectors assume that SS is zero, and some use the memory just below themselves.
const BOOT_STACK: u16 = 0x6F00;
/// Where IBM's BIOS leaves it, over the last vectors, and how much room it has there.
const IBM_STACK: u16 = 0x400;
const IBM_STACK_ROOM: u16 = 0x80;
const END_OF_BASE_MEMORY: u32 = 0xA_0000;
/// In DL, for a question about whichever drive is emulated.
const ANY_DRIVE: u8 = 0x7F;

/// What the PC boots from.
#[derive(Clone, Copy)]
pub(in crate::bios) struct Boot {
    disk: DiskId,
    /// The disk that is tried first, if that is another.
    chosen: Option<DiskId>,
    from_cd: Option<BootImage>,
    is_emulating: bool,
}

jitdos_jit::record! { Boot { disk, from_cd, is_emulating, chosen = None } }

impl Boot {
    pub(in crate::bios) fn find(id: DiskId, disks: &mut Disks) -> Result<Self, BootError> {
        disks.get(id).filter(|disk| disk.is_loaded()).ok_or(BootError::NoDrive)?;
        let disk = &mut disks[id];
        let mut first = [0; SECTOR];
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
        Ok(Self { disk: id, chosen: None, from_cd, is_emulating: true })
    }

    /// The disk that is tried first.
    pub(in crate::bios) fn first(&self) -> DiskId {
        self.chosen.unwrap_or(self.disk)
    }

    pub(in crate::bios) fn is_cd(&self) -> bool {
        self.from_cd.is_some()
    }

    /// The first disk that can be booted now.
    pub(in crate::bios) fn first_in_order(&self, disks: &mut Disks) -> Option<Self> {
        self.find_among(&self.order(disks), disks)
    }

    /// The next that can, after this one.
    pub(in crate::bios) fn next_in_order(&self, disks: &mut Disks) -> Option<Self> {
        let order = self.order(disks);
        let place = order.iter().position(|&id| id == self.disk)?;
        self.find_among(&order[place + 1..], disks)
    }

    /// The chosen disk, and then A:, the hard disks and the CDs.
    fn order(&self, disks: &Disks) -> Vec<DiskId> {
        let others = disks.of(Medium::Floppy).take(1).chain(disks.of(Medium::HardDisk)).chain(disks.of(Medium::Cd));
        [self.first()].into_iter().chain(others.filter(|&id| id != self.first())).collect()
    }

    fn find_among(&self, order: &[DiskId], disks: &mut Disks) -> Option<Self> {
        let found = order.iter().find_map(|&id| Self::find(id, disks).ok())?;
        Some(Self { chosen: Some(self.first()).filter(|&first| first != found.disk), ..found })
    }

    pub(in crate::bios) fn fits(&self, disks: &Disks) -> bool {
        let is_on = |image: BootImage, size| {
            u64::from(image.first_sector) * CD_SECTOR as u64 <= size
                && image.emulated.is_none_or(|drive| drive.disk == self.disk)
        };
        disks.get(self.first()).is_some()
            && disks.get(self.disk).is_some_and(|disk| self.from_cd.is_none_or(|image| is_on(image, disk.size)))
    }

    pub(super) fn emulated(&self) -> Option<Drive> {
        self.from_cd.filter(|_| self.is_emulating)?.emulated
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

/// BIOSes differ in where they leave the stack. A loader that has kept the BIOS's, and now reads these addresses over
/// it, was written for one that has it where IBM's does. So it moves there.
pub(super) fn keep_stack_clear_of(buffer: Range<u32>, call: &mut Call) {
    let top = u32::from(call.cpu.sp());
    let depth = BOOT_STACK.wrapping_sub(call.cpu.sp());
    let is_inherited = call.cpu.ss() == 0 && depth <= IBM_STACK_ROOM;
    if is_inherited && buffer.start < BOOT_STACK.into() && top < buffer.end {
        call.cpu.set_sp(IBM_STACK - depth);
        call.memory.copy(top, call.cpu.sp().into(), depth.into());
    }
}
