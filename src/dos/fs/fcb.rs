//! File control blocks, the file interface of DOS 1: opening, closing, searching, deleting and renaming.
//!
//! Programs copy FCBs, abandon them open, and go on using them once closed. So an FCB holds only a ticket for its
//! file, and if that file has been closed to make room, it is opened again by name. Only the first 33 bytes of an
//! FCB are ever written, except by the calls that are defined on its random record field.

use std::collections::VecDeque;

use jitdos_jit::Memory;

use super::Storage;
use super::search::Cursor;
use super::{Found, Mode, Name, OpenFile, Opening, Place, Target, parse_fcb_name};
use crate::dos::error::{DosError, DosResult, Reply};
use crate::dos::guest::{Pointers, Structures};
use crate::dos::layout::CURRENT_DTA;
use crate::dos::system::date_time;
use crate::host::FileTime;
use crate::service::Call;

const MAX_OPEN: usize = 64;

const EXTENDED: u8 = 0xFF;
const EXTENSION_SIZE: u32 = 7;
const NAME: u32 = 0x01;
pub(super) const BLOCK: u32 = 0x0C;
pub(super) const RECORD_SIZE: u32 = 0x0E;
pub(super) const FILE_SIZE: u32 = 0x10;
const DATE: u32 = 0x14;
const TIME: u32 = 0x16;
const TICKET: u32 = 0x18;
/// Where a search keeps its place, and where a rename has its new name.
const CURSOR: u32 = 0x0D;
const NEW_NAME: u32 = 0x11;
pub(super) const DEFAULT_RECORD_SIZE: u16 = 128;

/// An FCB in guest memory.
#[derive(Clone, Copy)]
pub(super) struct Fcb {
    /// The linear address of its drive byte.
    pub(super) at: u32,
    /// The attribute byte of an extended FCB.
    attributes: Option<u8>,
}

impl Fcb {
    /// The one at DS:DX.
    pub(super) fn passed(call: &Call) -> Self {
        match call.cpu.ds_dx().linear() {
            at if call.memory.read_u8(at) == EXTENDED => {
                Self { at: at + EXTENSION_SIZE, attributes: Some(call.memory.read_u8(at + EXTENSION_SIZE - 1)) }
            }
            at => Self { at, attributes: None },
        }
    }
}

struct FcbFile {
    ticket: u32,
    file: OpenFile,
    /// The time in the FCB when it was opened. A program sets a file's time by changing that.
    time: FileTime,
    /// The size that DOS last put in the FCB. A program cuts a file short by lowering that.
    size: u32,
}

jitdos_jit::record! { FcbFile { ticket, file, time, size } }

/// The files that are open through FCBs, the most recently used first.
#[derive(Default)]
pub(in crate::dos) struct FcbFiles {
    recent: VecDeque<FcbFile>,
    issued: u32,
}

jitdos_jit::record! { FcbFiles { recent, issued } }

impl FcbFiles {
    pub(super) fn files(&self) -> impl Iterator<Item = &OpenFile> {
        self.recent.iter().map(|open| &open.file)
    }

    pub(super) fn files_mut(&mut self) -> impl Iterator<Item = &mut OpenFile> {
        self.recent.iter_mut().map(|open| &mut open.file)
    }

    fn take(&mut self, memory: &Memory, fcb: Fcb) -> Option<FcbFile> {
        let ticket = memory.read_u32(fcb.at + TICKET);
        self.recent.remove(self.recent.iter().position(|open| open.ticket == ticket)?)
    }

    fn admit(&mut self, memory: &mut Memory, fcb: Fcb, mut file: OpenFile) {
        file.release_claim();
        self.issued = self.issued.wrapping_add(1).max(1);
        memory.write_u32(fcb.at + TICKET, self.issued);
        self.recent.truncate(MAX_OPEN - 1);
        self.recent.push_front(FcbFile {
            ticket: self.issued,
            file,
            time: time_in(memory, fcb),
            size: memory.read_u32(fcb.at + FILE_SIZE),
        });
    }

    /// Records the new size of the file that is ready.
    pub(super) fn set_size(&mut self, memory: &mut Memory, fcb: Fcb, size: u32) {
        memory.write_u32(fcb.at + FILE_SIZE, size);
        if let Some(open) = self.recent.front_mut() {
            open.size = size;
        }
    }

    /// The file that [`Storage::ready_fcb`] made ready.
    pub(super) fn ready(&mut self) -> DosResult<&mut OpenFile> {
        self.recent.front_mut().map(|open| &mut open.file).ok_or(DosError::InvalidHandle)
    }
}

fn time_in(memory: &Memory, fcb: Fcb) -> FileTime {
    FileTime { date: memory.read_u16(fcb.at + DATE), time: memory.read_u16(fcb.at + TIME) }
}

impl Storage {
    /// The name at `offset` in an FCB. Some programs pad with zeros.
    fn fcb_name(&self, memory: &Memory, fcb: Fcb, offset: u32) -> DosResult<Name> {
        let padded = Name(memory.read_array(fcb.at + offset).map(|byte| if byte == 0 { b' ' } else { byte }));
        Name::parse(&padded.text(), self.fs.code_page).ok_or(DosError::FileNotFound)
    }

    /// The name in the FCB that has been passed, unless it has a drive.
    pub(super) fn name_on_current_drive(&self, call: &Call) -> Option<Vec<u8>> {
        let fcb = Some(Fcb::passed(call)).filter(|fcb| call.memory.read_u8(fcb.at) == 0)?;
        self.fcb_name(call.memory, fcb, NAME).ok().map(Name::text)
    }

    pub(super) fn fcb_place(&mut self, memory: &Memory, fcb: Fcb) -> DosResult<Place> {
        let folder = self.fs.current_directory(self.fs.numbered_drive(memory.read_u8(fcb.at))?);
        self.fs.resolve(&folder.join(self.fcb_name(memory, fcb, NAME)?).text())
    }

    fn fcb_matches(&mut self, memory: &Memory, fcb: Fcb) -> DosResult<Vec<Found>> {
        let pattern = self.fcb_place(memory, fcb)?;
        let found = self.fs.find_all(&pattern, fcb.attributes.unwrap_or(0))?;
        if found.is_empty() { Err(DosError::FileNotFound) } else { Ok(found) }
    }

    /// An FCB has no access mode, so a file that cannot be written is opened for reading.
    fn open_existing(&mut self, memory: &Memory, fcb: Fcb) -> DosResult<OpenFile> {
        let mut place = self.fcb_place(memory, fcb)?;
        if place.is_wild() {
            place = self.fcb_matches(memory, fcb)?.swap_remove(0).place;
        }
        let file = self
            .open_place(&place, Mode::UPDATE, Opening::Existing, 0)
            .or_else(|_| self.open_place(&place, Mode::READ, Opening::Existing, 0))?;
        self.line_ends.prepare(file)
    }

    /// Makes an FCB's file the one that [`FcbFiles::ready`] gives.
    pub(super) fn ready_fcb(&mut self, memory: &mut Memory, fcb: Fcb) -> DosResult {
        match self.fcbs.take(memory, fcb) {
            Some(open) => self.fcbs.recent.push_front(open),
            None => self.open_existing(memory, fcb).map(|file| self.fcbs.admit(memory, fcb, file))?,
        }
        Ok(())
    }

    pub(in crate::dos) fn fcb_open(&mut self, call: &mut Call) -> Reply {
        let file = self.open_existing(call.memory, Fcb::passed(call))?;
        self.fill_opened(call, file)
    }

    pub(in crate::dos) fn fcb_create(&mut self, call: &mut Call) -> Reply {
        let fcb = Fcb::passed(call);
        let place = self.fcb_place(call.memory, fcb)?;
        let file = self.open_place(&place, Mode::UPDATE, Opening::Emptied, fcb.attributes.unwrap_or(0))?;
        self.fill_opened(call, file)
    }

    fn fill_opened(&mut self, call: &mut Call, file: OpenFile) -> Reply {
        let fcb = Fcb::passed(call);
        let (size, time) = match &file.target {
            Target::Disk(disk) => (disk.size()?, disk.modified()?),
            Target::Device(_) => (0, FileTime::from_civil(date_time(call))),
        };
        call.memory.write_u8(fcb.at, self.fs.numbered_drive(call.memory.read_u8(fcb.at))? + 1);
        call.memory.write_u16(fcb.at + BLOCK, 0);
        call.memory.write_u16(fcb.at + RECORD_SIZE, DEFAULT_RECORD_SIZE);
        call.memory.write_u32(fcb.at + FILE_SIZE, size);
        call.memory.write_u16(fcb.at + DATE, time.date);
        call.memory.write_u16(fcb.at + TIME, time.time);
        self.fcbs.admit(call.memory, fcb, file);
        call.cpu.set_al(0);
        Ok(())
    }

    pub(in crate::dos) fn fcb_close(&mut self, call: &mut Call) -> Reply {
        let fcb = Fcb::passed(call);
        self.ready_fcb(call.memory, fcb)?;
        // DOS copies the size and the time from the FCB to the directory, if the file was written.
        if let Some(open) = self.fcbs.take(call.memory, fcb)
            && let Target::Disk(mut disk) = open.file.target
            && disk.written
        {
            disk.position = call.memory.read_u32(fcb.at + FILE_SIZE);
            if disk.position < open.size {
                disk.write(&[], &mut self.generation)?;
            }
            if open.time != time_in(call.memory, fcb) {
                disk.set_modified(time_in(call.memory, fcb))?;
            }
        }
        call.cpu.set_al(0);
        Ok(())
    }

    pub(in crate::dos) fn fcb_find_first(&mut self, call: &mut Call) -> Reply {
        let fcb = Fcb::passed(call);
        let pattern = self.fcb_place(call.memory, fcb)?;
        report(call, fcb, self.searches.begin(&mut self.fs, &pattern, fcb.attributes.unwrap_or(0))?)
    }

    pub(in crate::dos) fn fcb_find_next(&mut self, call: &mut Call) -> Reply {
        let fcb = Fcb::passed(call);
        let cursor = Cursor::from_bytes(call.memory.read_array(fcb.at + CURSOR));
        report(call, fcb, self.searches.next(&mut self.fs, cursor)?)
    }

    pub(in crate::dos) fn fcb_delete(&mut self, call: &mut Call) -> Reply {
        let found = self.fcb_matches(call.memory, Fcb::passed(call))?;
        if found.iter().filter(|found| self.fs.delete(&found.place).is_ok()).count() == 0 {
            return Err(DosError::AccessDenied.into());
        }
        call.cpu.set_al(0);
        Ok(())
    }

    pub(in crate::dos) fn fcb_rename(&mut self, call: &mut Call) -> Reply {
        let fcb = Fcb::passed(call);
        let pattern = self.fcb_name(call.memory, fcb, NEW_NAME)?;
        for found in self.fcb_matches(call.memory, fcb)? {
            self.fs.rename_to_pattern(&found, pattern)?;
        }
        call.cpu.set_al(0);
        Ok(())
    }

    pub(in crate::dos) fn parse_file_name(&self, call: &mut Call) -> Reply {
        let text = call.memory.read_path(call.cpu.ds_si());
        let at = call.cpu.es_di().linear();
        let mut fcb = call.memory.read_array(at);
        let used = parse_fcb_name(&text, call.cpu.al(), &mut fcb, self.fs.code_page);
        call.memory.write(at, &fcb);
        call.cpu.set_si(call.cpu.si().wrapping_add(used as u16));
        if text[..used].contains(&b':') {
            self.fs.numbered_drive(fcb[0])?;
        }
        call.cpu.set_al(fcb[1..].contains(&b'?').into());
        Ok(())
    }
}

/// Puts a drive number and a directory entry in the DTA, after an extension if the FCB had one.
fn report(call: &mut Call, fcb: Fcb, (found, cursor): (Found, Cursor)) -> Reply {
    call.memory.write(fcb.at + CURSOR, &cursor.to_bytes());
    let mut record = fcb.attributes.map_or(Vec::new(), |wanted| vec![EXTENDED, 0, 0, 0, 0, 0, wanted]);
    record.push(found.place.path.drive + 1);
    record.extend(found.name.0);
    record.push(found.attributes);
    record.extend([0; 10]);
    // The zero is the first cluster.
    record.extend([found.modified.time, found.modified.date, 0].map(u16::to_le_bytes).as_flattened());
    record.extend(found.size.to_le_bytes());
    call.memory.write(call.memory.read_far(CURRENT_DTA).linear(), &record);
    call.cpu.set_al(0);
    Ok(())
}
