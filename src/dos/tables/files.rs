//! The system file tables (SFT), with an entry for each index that a handle can name.
//!
//! The first table is low in memory, as in MS-DOS: Windows looks there for the three entries named CON, and takes the
//! size of an entry from their distance.

use jitdos_jit::{Memory, SegOff};

use super::drives;
use crate::dos::fs::{FileTable, MAX_OPEN_FILES, OpenFile, Target};
use crate::dos::guest::{Structures, far_bytes};
use crate::dos::layout::{FIRST_FILE_TABLE, NOWHERE, SECOND_FILE_TABLE, list};
use crate::host::FileTime;

const IN_FIRST_TABLE: u8 = 5;
const HEADER_SIZE: u16 = 6;
const ENTRY_SIZE: u16 = 0x3B;
pub(super) const SECOND_TABLE_SIZE: usize = (MAX_OPEN_FILES - IN_FIRST_TABLE as usize + 1) * ENTRY_SIZE as usize;

const USERS: u32 = 0x00;
const MODE: u32 = 0x02;
const ATTRIBUTES: u32 = 0x04;
const INFORMATION: u32 = 0x05;
/// The device's header, or the drive's parameter block.
const DRIVER: u32 = 0x07;
const TIME: u32 = 0x0D;
const DATE: u32 = 0x0F;
const SIZE: u32 = 0x11;
const POSITION: u32 = 0x15;
const NAME: u32 = 0x20;
const MACHINE: u32 = 0x2F;
const OWNER: u32 = 0x31;

/// The fields of an entry that a program may change.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shown {
    users: u16,
    position: u32,
}

jitdos_jit::record! { Shown { users, position } }

pub(super) struct Files {
    shown: Vec<Option<Shown>>,
}

jitdos_jit::record! { Files { shown } check |it, _| it.shown.len() == MAX_OPEN_FILES }

pub(super) fn entry(index: u8) -> SegOff {
    let (table, place) = match index.checked_sub(IN_FIRST_TABLE) {
        Some(place) => (SECOND_FILE_TABLE, place),
        None => (FIRST_FILE_TABLE, index),
    };
    table.plus(HEADER_SIZE + u16::from(place) * ENTRY_SIZE)
}

impl Files {
    pub(super) fn install(files: &FileTable, memory: &mut Memory) -> Self {
        let rest = MAX_OPEN_FILES as u16 - u16::from(IN_FIRST_TABLE);
        for (table, next, count) in
            [(FIRST_FILE_TABLE, SECOND_FILE_TABLE, IN_FIRST_TABLE.into()), (SECOND_FILE_TABLE, NOWHERE, rest)]
        {
            memory.write(table.linear(), &[&far_bytes(next)[..], &u16::to_le_bytes(count)].concat());
            memory.fill(table.plus(HEADER_SIZE).linear(), usize::from(count * ENTRY_SIZE), 0);
        }
        memory.write_far(list::FILES, FIRST_FILE_TABLE);
        let mut tables = Self { shown: vec![None; MAX_OPEN_FILES] };
        (0..MAX_OPEN_FILES as u8).for_each(|index| tables.update(index, files, true, memory));
        tables
    }

    /// Follows a program that has edited an entry.
    pub(super) fn read_back(&self, index: u8, files: &mut FileTable, memory: &Memory) {
        let Some(&Some(shown)) = self.shown.get(usize::from(index)) else { return };
        let at = entry(index).linear();
        let users = memory.read_u16(at + USERS);
        let position = memory.read_u32(at + POSITION);
        if users != shown.users && users > 0 {
            files.set_users(index, users.into());
        }
        if position != shown.position
            && let Ok(OpenFile { target: Target::Disk(disk), .. }) = files.get(index)
        {
            disk.position = position;
        }
    }

    /// Writes the entries of the files that have been opened, shared or closed.
    pub(super) fn update_all(&mut self, files: &mut FileTable, memory: &mut Memory) {
        while let Some(index) = files.take_change() {
            self.update(index, files, true, memory);
        }
    }

    /// Writes one entry: all of it if `is_whole`, and otherwise what can be had without asking the host.
    pub(super) fn update(&mut self, index: u8, files: &FileTable, is_whole: bool, memory: &mut Memory) {
        let (Some(shown), at) = (self.shown.get_mut(usize::from(index)), entry(index).linear()) else { return };
        let Some((file, users)) = files.with_users(index) else {
            if shown.take().is_some() {
                memory.write_u16(at + USERS, 0);
            }
            return;
        };
        let position = if let Target::Disk(disk) = &file.target { disk.position } else { 0 };
        let now = Shown { users: users.try_into().unwrap_or(u16::MAX), position };
        if shown.replace(now).is_none() || is_whole {
            describe(file, at, memory);
        }
        memory.write_u16(at + USERS, now.users);
        memory.write_u16(at + INFORMATION, file.information());
        memory.write_u32(at + POSITION, position);
    }
}

fn describe(file: &OpenFile, at: u32, memory: &mut Memory) {
    let (attributes, driver, modified, size) = match &file.target {
        &Target::Device(device) => {
            let (name, header) = drives::driver(device);
            memory.write(at + NAME, &[&name[..], b"   "].concat());
            (0, header, FileTime::EPOCH, 0)
        }
        Target::Disk(disk) => {
            memory.write(at + NAME, &disk.name.0);
            let modified = disk.modified().unwrap_or(FileTime::EPOCH);
            (disk.attributes, drives::parameter_block(disk.drive), modified, disk.size().unwrap_or(0))
        }
    };
    memory.write_u16(at + MODE, file.mode.bits().into());
    memory.write_u8(at + ATTRIBUTES, attributes);
    memory.write_far(at + DRIVER, driver);
    memory.write_u16(at + TIME, modified.time);
    memory.write_u16(at + DATE, modified.date);
    memory.write_u32(at + SIZE, size);
    memory.write_u16(at + MACHINE, file.owner.machine);
    memory.write_u16(at + OWNER, file.owner.psp.0);
}
