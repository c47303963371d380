//! The current directory structures (CDS), one for each letter, and the current drive.

use std::collections::BTreeMap;

use jitdos_jit::{Memory, SegOff};

use super::drives;
use crate::dos::cdrom::Mscdex;
use crate::dos::fs::FileSystem;
use crate::dos::guest::Structures;
use crate::dos::layout::{CURRENT_DRIVE, DRIVE_COUNT, HIGH_DIRECTORY_TABLE, list};
use crate::dos::memory::arena;

pub(in crate::dos) const ENTRY_SIZE: u16 = 0x58;
pub(super) const TABLE_SIZE: u16 = DRIVE_COUNT as u16 * ENTRY_SIZE;
const PATH_SIZE: usize = 67;
const FLAGS: u32 = 0x43;
const PARAMETERS: u32 = 0x45;
/// The folder's first cluster and two more words, all unknown.
const CLUSTER: u32 = 0x49;
const ROOT_BACKSLASH: u32 = 0x4F;

const PHYSICAL: u16 = 0x4000;
/// A redirector's drive that is hidden from the list of network drives.
const CD_ROM: u16 = 0xC080;

type Path = [u8; PATH_SIZE];

pub(super) struct Directories {
    pub(super) table: SegOff,
    drive: u8,
    /// The path in the entry of each drive that is there.
    paths: BTreeMap<u8, Path>,
    /// The file system's count of changes to them, when they were last written.
    changes: Option<u32>,
}

jitdos_jit::record! { Directories { table, drive, paths, changes = None } }

pub(super) fn entry(table: SegOff, drive: u8) -> SegOff {
    table.plus(u16::from(drive) * ENTRY_SIZE)
}

fn padded(text: &[u8]) -> Path {
    std::array::from_fn(|index| text.get(index).copied().unwrap_or(0))
}

fn clear(table: SegOff, drive: u8, memory: &mut Memory) {
    let at = entry(table, drive).linear();
    memory.fill(at, ENTRY_SIZE.into(), 0);
    memory.write(at, &[b'A'.wrapping_add(drive), b':', b'\\']);
    memory.fill(at + CLUSTER, 6, 0xFF);
    memory.write_u16(at + ROOT_BACKSLASH, 2);
}

impl Directories {
    pub(super) fn install(memory: &mut Memory) -> Self {
        // Windows 3.0 wants it below 512 KiB. There is room before the first program, unless its environment is large.
        let padding = arena::padding(memory, TABLE_SIZE.div_ceil(16));
        let table = padding.map_or(HIGH_DIRECTORY_TABLE, |segment| SegOff::new(segment, 0));
        (0..DRIVE_COUNT).for_each(|drive| clear(table, drive, memory));
        memory.write_far(list::DIRECTORIES, table);
        memory.write_u8(CURRENT_DRIVE, 0);
        Self { table, drive: 0, paths: BTreeMap::new(), changes: None }
    }

    /// Follows a program that has changed the current drive or a directory here. One that does not exist is ignored.
    pub(super) fn read_back(&mut self, fs: &mut FileSystem, memory: &Memory) {
        let drive = memory.read_u8(CURRENT_DRIVE);
        if drive != self.drive {
            self.drive = drive;
            fs.current_drive = fs.numbered_drive(drive.saturating_add(1)).unwrap_or(fs.current_drive);
        }
        for (&drive, shown) in &mut self.paths {
            let path: Path = memory.read_array(entry(self.table, drive).linear());
            if path != *shown {
                *shown = path;
                let text = path.split(|&byte| byte == 0).next().unwrap_or_default();
                if let Some(place) = fs.resolve(text).ok().filter(|place| place.path.drive == drive) {
                    fs.change_directory(&place).ok();
                }
            }
        }
    }

    pub(super) fn update(&mut self, fs: &FileSystem, mscdex: &Mscdex, memory: &mut Memory) {
        if self.drive != fs.current_drive {
            self.drive = fs.current_drive;
            memory.write_u8(CURRENT_DRIVE, self.drive);
        }
        if self.changes.replace(fs.directory_changes) == Some(fs.directory_changes) {
            return;
        }
        for drive in 0..DRIVE_COUNT {
            let at = entry(self.table, drive).linear();
            if fs.numbered_drive(drive + 1).is_err() {
                if self.paths.remove(&drive).is_some() {
                    clear(self.table, drive, memory);
                }
                continue;
            }
            let path = padded(&fs.current_directory(drive).text());
            memory.write(at, &path);
            if self.paths.insert(drive, path).is_some() {
                continue;
            }
            if mscdex.has_drive(drive) {
                memory.write_u16(at + FLAGS, CD_ROM);
            } else {
                memory.write_u16(at + FLAGS, PHYSICAL);
                memory.write_far(at + PARAMETERS, drives::parameter_block(fs.real_drive(drive)));
            }
        }
    }
}
