//! The PIIX's IDE bus master, which moves a command's data to or from the regions that a table in memory lists.

use jitdos_jit::Memory;

use super::drive::{Direction, Drive};
use crate::devices::disk::Disk;

const COMMAND: u16 = 0;
const STATUS: u16 = 2;
const TABLE: u16 = 4;

const COMMAND_START: u8 = 0x01;
const COMMAND_TO_MEMORY: u8 = 0x08;
const STATUS_ACTIVE: u8 = 0x01;
const STATUS_ERROR: u8 = 0x02;
const STATUS_INTERRUPT: u8 = 0x04;
/// Notes that software keeps, of which drives can do DMA.
const STATUS_CAPABLE: u8 = 0x60;
const LAST_REGION: u32 = 1 << 31;
/// A table does not cross a boundary of 64 KiB.
const TABLE_SPAN: u32 = 0x1_0000;

#[derive(Default)]
pub(super) struct BusMaster {
    command: u8,
    status: u8,
    table: [u8; 4],
}

jitdos_jit::record! { BusMaster { command, status, table } }

impl BusMaster {
    pub(super) fn read(&self, register: u16) -> u8 {
        match register {
            COMMAND => self.command,
            STATUS => self.status,
            TABLE.. => self.table[usize::from(register % 4)],
            _ => 0,
        }
    }

    pub(super) fn write(&mut self, register: u16, value: u8) {
        match register {
            COMMAND => {
                if (self.command ^ value) & COMMAND_START != 0 {
                    self.status = self.status & !STATUS_ACTIVE | value & COMMAND_START;
                }
                self.command = value & (COMMAND_START | COMMAND_TO_MEMORY);
            }
            STATUS => {
                let cleared = value & (STATUS_ERROR | STATUS_INTERRUPT) | STATUS_CAPABLE;
                self.status = self.status & !cleared | value & STATUS_CAPABLE;
            }
            TABLE => self.table[0] = value & !3,
            5.. => self.table[usize::from(register % 4)] = value,
            _ => {}
        }
    }

    pub(super) fn note_interrupt(&mut self) {
        self.status |= STATUS_INTERRUPT;
    }

    /// Does the whole transfer, once both the drive and the bus master have been started.
    pub(super) fn run(&mut self, drive: &mut Drive, disk: &mut Disk, memory: &mut Memory) {
        let Some(direction) = drive.dma_direction().filter(|_| self.status & STATUS_ACTIVE != 0) else { return };
        let table = u32::from_le_bytes(self.table);
        for entry in (table..=table | (TABLE_SPAN - 1)).step_by(8) {
            let mut address = memory.read_u32(entry) & !1;
            let flags = memory.read_u32(entry.wrapping_add(4));
            let mut room = usize::from((flags as u16 & !1).wrapping_sub(1)) + 1;
            while room > 0 {
                // With room to spare in the table, the bus master stays active.
                if drive.dma_direction().is_none() {
                    return;
                }
                let block = drive.rest_of_block();
                let length = block.len().min(room);
                match direction {
                    Direction::ToMemory => memory.write(address, &block[..length]),
                    Direction::ToDisk => memory.read(address, &mut block[..length]),
                }
                drive.moved(length, disk);
                address = address.wrapping_add(length as u32);
                room -= length;
            }
            if flags & LAST_REGION != 0 {
                break;
            }
        }
        self.status &= !STATUS_ACTIVE;
    }
}
