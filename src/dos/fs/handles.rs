//! Handles: opening, closing and duplicating them.
//!
//! A handle indexes a table in the process's PSP, whose bytes index the [`FileTable`](super::FileTable).

use jitdos_jit::{Memory, SegOff};

use super::Storage;
use super::attribute::{ARCHIVE, DIRECTORY, VOLUME};
use super::open_file::STANDARD_PORTS;
use super::{Device, Mode, OpenFile, Opening, Owner, Place};
use crate::dos::error::{Detour, DosError, DosResult, Reply};
use crate::dos::guest::{Pointers, Structures};
use crate::dos::layout;
use crate::dos::memory::arena;
use crate::dos::process::Psp;
use crate::host::Stream;
use crate::service::Call;

// What function 6Ch does if the file exists, and if it does not.
const IF_EXISTS: u8 = 0x0F;
const OPEN: u8 = 0x01;
const REPLACE: u8 = 0x02;
const CREATE: u8 = 0x10;

impl Psp {
    /// The index of the open file behind a handle.
    pub(in crate::dos) fn open_file(self, memory: &Memory, handle: u16) -> Option<u8> {
        let (table, count) = self.handle_table(memory);
        (handle < count).then(|| memory.read_u8(table.plus(handle).linear())).filter(|&index| index != Self::CLOSED)
    }

    pub(in crate::dos) fn set_open_file(self, memory: &mut Memory, handle: u16, index: u8) {
        memory.write_u8(self.handle_table(memory).0.plus(handle).linear(), index);
    }

    fn free_handle(self, memory: &Memory) -> DosResult<u16> {
        let mut handles = 0..self.handle_table(memory).1;
        handles.find(|&handle| self.open_file(memory, handle).is_none()).ok_or(DosError::TooManyOpenFiles)
    }
}

impl Storage {
    pub(in crate::dos) fn open_standard_handles(&mut self, memory: &mut Memory, psp: Psp) -> DosResult {
        let streams = [Stream::Input, Stream::Output, Stream::Error].map(Device::Standard);
        for (device, handle) in streams.into_iter().chain(STANDARD_PORTS).zip(0..) {
            psp.set_open_file(memory, handle, self.files.insert(OpenFile::device(device), Owner::current(memory))?);
        }
        Ok(())
    }

    pub(in crate::dos) fn inherit_handles(&mut self, memory: &mut Memory, parent: Psp, child: Psp) {
        for handle in 0..Psp::DEFAULT_HANDLES {
            if let Some(index) = parent.open_file(memory, handle).filter(|&index| self.files.inherit(index)) {
                child.set_open_file(memory, handle, index);
            }
        }
    }

    pub(in crate::dos) fn close_all_handles(&mut self, memory: &mut Memory, psp: Psp) {
        for handle in 0..psp.handle_table(memory).1 {
            if let Some(index) = psp.open_file(memory, handle) {
                psp.set_open_file(memory, handle, Psp::CLOSED);
                self.files.release(index);
            }
        }
    }

    /// The index of the file behind one of the current process's handles.
    pub(in crate::dos) fn file_index(&mut self, memory: &Memory, handle: u16) -> DosResult<u8> {
        let index = Psp::current(memory).open_file(memory, handle).ok_or(DosError::InvalidHandle)?;
        self.files.get(index).map(|_| index)
    }

    pub(in crate::dos) fn file(&mut self, memory: &Memory, handle: u16) -> DosResult<&mut OpenFile> {
        self.files.get(Psp::current(memory).open_file(memory, handle).ok_or(DosError::InvalidHandle)?)
    }

    /// Opens a place. A file that is made or emptied gets these attributes.
    pub(in crate::dos) fn open_place(
        &mut self,
        place: &Place,
        mode: Mode,
        how: Opening,
        attributes: u8,
    ) -> DosResult<OpenFile> {
        if place.device() == Some(Device::Cd) && !self.mscdex.is_installed() {
            return Err(DosError::FileNotFound);
        }
        if how == Opening::Existing {
            if place.found.is_none() {
                self.fs.warn_if_truncated(place);
            } else {
                self.fs.warn_if_cut(place);
            }
            return OpenFile::open(&mut self.fs, place, mode, how);
        }
        if attributes & (VOLUME | DIRECTORY) != 0 {
            return Err(DosError::AccessDenied);
        }
        let place = &self.fs.place_to_make(place)?;
        let file = OpenFile::open(&mut self.fs, place, mode, how)?;
        self.generation.advance();
        if attributes & !ARCHIVE != 0 && place.device().is_none() {
            let created = self.fs.resolve(&place.path.text())?;
            self.fs.set_attributes(&created, attributes | ARCHIVE)?;
        }
        Ok(file)
    }

    /// Opens a place, with the attributes in CL, and answers with its handle. No file is emptied unless there is a
    /// handle for it.
    fn open_handle(&mut self, call: &mut Call, place: &Place, mode: Mode, how: Opening) -> Reply {
        if place.device() == Some(Device::Ems) && !layout::has_ems_device(call.memory) {
            return Err(DosError::FileNotFound.into());
        }
        let psp = Psp::current(call.memory);
        let handle = psp.free_handle(call.memory)?;
        self.files.vacancy()?;
        let file = self.open_place(place, mode, how, call.cpu.cl())?;
        let index = self.files.insert(self.line_ends.prepare(file)?, Owner::current(call.memory))?;
        psp.set_open_file(call.memory, handle, index);
        call.cpu.set_ax(handle);
        Ok(())
    }

    /// The place that DS:DX names.
    pub(super) fn named_place(&mut self, call: &Call) -> DosResult<Place> {
        self.fs.resolve(&call.memory.read_path(call.cpu.ds_dx()))
    }

    pub(in crate::dos) fn create_file(&mut self, call: &mut Call) -> Reply {
        let place = self.named_place(call)?;
        self.open_handle(call, &place, Mode::UPDATE, Opening::Emptied)
    }

    pub(in crate::dos) fn create_new_file(&mut self, call: &mut Call) -> Reply {
        let place = self.named_place(call)?;
        self.open_handle(call, &place, Mode::UPDATE, Opening::New)
    }

    pub(in crate::dos) fn create_temporary_file(&mut self, call: &mut Call) -> Reply {
        let mut folder = call.memory.read_path(call.cpu.ds_dx());
        if folder.last().is_none_or(|last| !b"\\/".contains(last)) {
            folder.push(b'\\');
        }
        loop {
            self.temporary_names = self.temporary_names.wrapping_add(1);
            let path = [&folder, format!("{:08X}", self.temporary_names).as_bytes()].concat();
            let place = self.fs.resolve(&path)?;
            match self.open_handle(call, &place, Mode::UPDATE, Opening::New) {
                Err(Detour::Error(DosError::FileExists)) => {}
                opened => return opened.map(|()| call.memory.write_text(call.cpu.ds_dx().linear(), &path)),
            }
        }
    }

    pub(in crate::dos) fn open_file(&mut self, call: &mut Call) -> Reply {
        let mode = Mode::new(call.cpu.al())?;
        let place = self.named_place(call)?;
        self.open_handle(call, &place, mode, Opening::Existing)?;
        self.file(call.memory, call.cpu.ax())?.examine(place);
        Ok(())
    }

    pub(in crate::dos) fn extended_open(&mut self, call: &mut Call) -> Reply {
        let place = self.fs.resolve(&call.memory.read_path(call.cpu.ds_si()))?;
        self.open_or_create(call, &place)
    }

    /// What functions 6Ch and 716Ch share.
    pub(super) fn open_or_create(&mut self, call: &mut Call, place: &Place) -> Reply {
        let mode = Mode::new(call.cpu.bl())?;
        let action = call.cpu.dl();
        let exists = place.found.is_some() || place.device().is_some();
        let (how, taken) = match (exists, action & IF_EXISTS) {
            _ if action & IF_EXISTS > REPLACE || action & !IF_EXISTS > CREATE => {
                return Err(DosError::InvalidFunction.into());
            }
            (true, OPEN) => (Opening::Existing, 1),
            (false, REPLACE) if action & CREATE != 0 => (Opening::Emptied, 2),
            (false, _) if action & CREATE != 0 => (Opening::New, 2),
            (true, REPLACE) => (Opening::Emptied, 3),
            (true, _) => return Err(DosError::FileExists.into()),
            (false, _) => return Err(DosError::FileNotFound.into()),
        };
        match self.open_handle(call, place, mode, how) {
            // Another process has made it in the meantime.
            Err(Detour::Error(DosError::FileExists)) if action & IF_EXISTS == OPEN => {
                let place = self.fs.resolve(&place.path.text())?;
                self.open_handle(call, &place, mode, Opening::Existing).map(|()| call.cpu.set_cx(1))
            }
            opened => opened.map(|()| call.cpu.set_cx(taken)),
        }
    }

    pub(in crate::dos) fn close_file(&mut self, call: &mut Call) -> Reply {
        let index = self.file_index(call.memory, call.cpu.bx())?;
        Psp::current(call.memory).set_open_file(call.memory, call.cpu.bx(), Psp::CLOSED);
        self.files.release(index);
        Ok(())
    }

    pub(in crate::dos) fn duplicate_handle(&mut self, call: &mut Call) -> Reply {
        let psp = Psp::current(call.memory);
        let index = self.file_index(call.memory, call.cpu.bx())?;
        let handle = psp.free_handle(call.memory)?;
        self.files.share(index);
        psp.set_open_file(call.memory, handle, index);
        call.cpu.set_ax(handle);
        Ok(())
    }

    pub(in crate::dos) fn force_duplicate_handle(&mut self, call: &mut Call) -> Reply {
        let psp = Psp::current(call.memory);
        let index = self.file_index(call.memory, call.cpu.bx())?;
        if call.cpu.cx() >= psp.handle_table(call.memory).1 {
            return Err(DosError::InvalidHandle.into());
        }
        self.files.share(index);
        self.redirect(call.memory, call.cpu.cx(), index);
        Ok(())
    }

    /// Closes a handle of the current process, and gives it a file that already counts it as a user.
    pub(in crate::dos) fn redirect(&mut self, memory: &mut Memory, handle: u16, index: u8) {
        let psp = Psp::current(memory);
        self.files.release(psp.open_file(memory, handle).unwrap_or(Psp::CLOSED));
        psp.set_open_file(memory, handle, index);
    }

    pub(in crate::dos) fn set_handle_count(call: &mut Call, strategy: u8) -> Reply {
        let psp = Psp::current(call.memory);
        let wanted = call.cpu.bx();
        let (old, count) = psp.handle_table(call.memory);
        if wanted > count {
            let table = SegOff::new(arena::allocate(call.memory, wanted.div_ceil(16), psp.0, strategy)?, 0);
            let mut entries = call.memory.read_vec(old.linear(), count.into());
            entries.resize(wanted.into(), Psp::CLOSED);
            call.memory.write(table.linear(), &entries);
            psp.set_handle_table(call.memory, table, wanted);
            // A table at the start of a segment is one that an earlier call allocated.
            if old.offset == 0 {
                arena::free(call.memory, old.segment);
            }
        }
        Ok(())
    }
}
