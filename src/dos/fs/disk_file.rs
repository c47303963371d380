//! An open file on a drive: its position, its record locks and what has been read ahead.
//!
//! Writes go straight to the host, so nothing is lost however the run ends. A run of small reads is served from one
//! block that is read ahead, but only while the program can have had no news of a change: see [`Freshness`].

use std::cell::RefCell;
use std::path::PathBuf;

use super::Storage;
use super::attribute::ARCHIVE;
use super::sharing::RecordLocks;
use super::stand_ins::Lost;
use super::{Name, Pipe, Place};
use crate::clock::{MILLISECOND, Time};
use crate::dos::error::{DosError, DosResult};
use crate::host::{File, FileTime};

/// The size past which DOS's signed offsets would wrap. A write that goes further finds the disk full.
const MAX_FILE_SIZE: u32 = i32::MAX as u32;
const NAMELESS: Name = Name([b' '; 11]);
const READ_AHEAD: usize = 16 << 10;
const READ_AHEAD_LIFE: Time = 10 * MILLISECOND;

/// Counts the changes that the guest has made to files.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::dos) struct Generation(u64);

jitdos_jit::wrapper! { Generation check |it, _| *it < 1 << 62 }

impl Generation {
    pub(in crate::dos) fn advance(&mut self) {
        self.0 += 1;
    }
}

/// What was read ahead is good for as long as this stays the same: until any write, any call by which the program
/// could hear from another process (a seek, a lock, a search, input), or a moment of the PC's time.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::dos) struct Freshness {
    generation: Generation,
    contacts: u32,
    period: Time,
}

jitdos_jit::record! { Freshness { generation, contacts, period } }

impl Storage {
    #[inline]
    pub(in crate::dos) fn freshness(&self, now: Time) -> Freshness {
        Freshness { generation: self.generation, contacts: self.contacts, period: now / READ_AHEAD_LIFE }
    }

    /// Ends the life of all that has been read ahead.
    #[inline]
    pub(in crate::dos) fn note_contact(&mut self) {
        self.contacts = self.contacts.wrapping_add(1);
    }
}

#[derive(Default)]
struct ReadAhead {
    start: u32,
    bytes: Vec<u8>,
    freshness: Freshness,
}

jitdos_jit::record! { ReadAhead { start, bytes, freshness = Freshness::default() } }

/// Where a file is found again when a state is loaded.
pub(super) enum Origin {
    /// At this path on its drive.
    Drive(PathBuf),
    /// Nowhere but in the state. All the openings of one deleted file have the same number.
    Deleted(u64),
    Pipe(Pipe),
}

jitdos_jit::choice! { Origin { Drive(it), Deleted(it), Pipe(it) } }

pub(in crate::dos) struct DiskFile {
    /// In a cell, because saving a state reads it.
    pub(super) file: RefCell<Box<dyn File>>,
    pub(super) origin: Origin,
    /// Tells this opening from every other of the run.
    pub(super) serial: u64,
    /// Whether it was given DOS's line ends when it was opened.
    pub(super) is_converted: bool,
    /// Whether its sharing mode lets others write, so that nothing may be read ahead.
    pub(super) is_shared: bool,
    /// Whether the guest made the file, as it does a temporary one.
    pub(super) is_own: bool,
    /// Whether it is read from a state's copy, because the file at its path has other contents.
    pub(super) is_copy: bool,
    pub(in crate::dos) drive: u8,
    pub(in crate::dos) name: Name,
    /// The same for each opening of one file.
    pub(super) identity: u64,
    pub(in crate::dos) attributes: u8,
    /// Where the file is, until its line ends have been looked at.
    pub(super) unexamined: Option<Place>,
    pub(in crate::dos) position: u32,
    pub(super) written: bool,
    /// Whether a write has found the disk full. The calls that print cannot say so.
    pub(in crate::dos) is_cut_short: bool,
    /// A time that the guest set, which later writes must not disturb.
    stamp: Option<FileTime>,
    pub(super) locks: RecordLocks,
    ahead: ReadAhead,
}

jitdos_jit::record! {
    DiskFile {
        origin, serial = 0, is_converted, is_shared = false, is_own = false, drive, name = NAMELESS, identity,
        attributes, unexamined, position, written, is_cut_short = false, stamp, locks = RecordLocks::default(), ahead
    }
    except { file: RefCell::new(Box::new(Lost)), is_copy: false }
}

impl DiskFile {
    pub(super) fn new(file: Box<dyn File>, origin: Origin, drive: u8) -> Self {
        Self {
            file: RefCell::new(file),
            origin,
            serial: 0,
            is_converted: false,
            is_shared: false,
            is_own: false,
            is_copy: false,
            drive,
            name: NAMELESS,
            identity: 0,
            attributes: ARCHIVE,
            unexamined: None,
            position: 0,
            written: false,
            is_cut_short: false,
            stamp: None,
            locks: RecordLocks::default(),
            ahead: ReadAhead::default(),
        }
    }

    pub(super) fn forget_read_ahead(&mut self) {
        self.ahead.bytes.clear();
    }

    /// Fills as much of `buffer` as the file can, and gives the count.
    #[inline]
    pub(in crate::dos) fn read(&mut self, buffer: &mut [u8], now: Freshness) -> DosResult<usize> {
        let offset = self.position.checked_sub(self.ahead.start).filter(|_| self.ahead.freshness == now);
        let count = match offset.and_then(|offset| self.ahead.bytes.get(offset as usize..)?.get(..buffer.len())) {
            Some(bytes) => {
                buffer.copy_from_slice(bytes);
                bytes.len()
            }
            None => self.read_from_host(buffer, now)?,
        };
        self.position = self.position.wrapping_add(count as u32);
        Ok(count)
    }

    fn read_from_host(&mut self, buffer: &mut [u8], now: Freshness) -> DosResult<usize> {
        let file = &mut **self.file.get_mut();
        let ahead = &mut self.ahead;
        let start = u64::from(self.position);
        let is_in_a_run = std::mem::replace(&mut ahead.freshness, now) == now;
        let mut bytes = std::mem::take(&mut ahead.bytes);
        let is_worthwhile = is_in_a_run && !self.is_shared && buffer.len() < READ_AHEAD / 2;
        if !is_worthwhile || self.locks.is_barred(file, start..start + READ_AHEAD as u64) {
            self.locks.admit(file, start..start + buffer.len() as u64)?;
            return Ok(file.read_at(start, buffer)?);
        }
        bytes.resize(READ_AHEAD, 0);
        let filled = file.read_at(start, &mut bytes)?;
        bytes.truncate(filled);
        let count = std::io::Read::read(&mut &bytes[..], buffer)?;
        ahead.start = self.position;
        ahead.bytes = bytes;
        Ok(count)
    }

    /// Gives the count written, which is short if the disk is full. Writing nothing sets the file's size.
    pub(in crate::dos) fn write(&mut self, bytes: &[u8], now: &mut Generation) -> DosResult<usize> {
        let file = &mut **self.file.get_mut();
        let start = u64::from(self.position);
        let room = MAX_FILE_SIZE.checked_sub(self.position).ok_or(DosError::AccessDenied)?;
        let end = if bytes.is_empty() { file.size()? } else { start + bytes.len() as u64 };
        self.locks.admit(file, start..end)?;
        now.advance();
        self.written = true;
        let count = match bytes {
            [] => file.set_size(start).map(|()| 0),
            _ => file.write_at(start, &bytes[..bytes.len().min(room as usize)]),
        };
        self.is_cut_short |= !count.as_ref().is_ok_and(|&count| count == bytes.len());
        let count = count?;
        self.position += count as u32;
        if let Some(stamp) = self.stamp {
            file.set_modified(stamp)?;
        }
        Ok(count)
    }

    pub(in crate::dos) fn size(&self) -> DosResult<u32> {
        Ok(self.file.borrow().size()?.min(u32::MAX.into()) as u32)
    }

    pub(in crate::dos) fn modified(&self) -> DosResult<FileTime> {
        self.stamp.map_or_else(|| Ok(self.file.borrow().modified()?), Ok)
    }

    pub(in crate::dos) fn set_modified(&mut self, time: FileTime) -> DosResult {
        self.file.get_mut().set_modified(time)?;
        self.stamp = Some(time);
        Ok(())
    }
}
