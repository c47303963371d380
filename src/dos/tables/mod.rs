//! DOS's tables in guest memory: open files, current directories, drive parameters and device headers.
//!
//! They are built when a program first asks for a way to them, so that the many which never do pay nothing. From then
//! on they are kept up to date after each call, and what programs are known to edit there is read back before one: the
//! current drive, each current directory, and a file's position and count of users.
//!
//! They lie below the first program and beside DOS's ROM, so they take no memory from programs.

mod directories;
mod drives;
mod files;
mod internal;

use jitdos_jit::Memory;

use self::directories::Directories;
pub(super) use self::directories::ENTRY_SIZE as DIRECTORY_ENTRY_SIZE;
use self::files::Files;
use super::Dos;
use super::error::Reply;
use super::guest::Pointers;
use super::layout::{self, LIST_OF_LISTS};
use super::process::Psp;
use crate::service::Call;

/// What was last put into the tables, by which a program's edits are told from DOS's own changes.
pub(super) struct Tables {
    directories: Directories,
    files: Files,
}

jitdos_jit::record! { Tables { directories, files } }

impl Tables {
    /// As [`Call::reach`]. Windows swaps each virtual machine's copy of parts of them in at a page fault.
    pub(super) fn reach(&self, call: &mut Call) -> bool {
        call.reach(self.directories.table.linear(), directories::TABLE_SIZE.into())
            && call.reach(layout::SECOND_FILE_TABLE.linear(), files::SECOND_TABLE_SIZE)
    }
}

/// The index of the open file that this call of INT 21h is about, if it takes a handle.
fn subject(call: &Call) -> Option<u8> {
    let takes_handle = matches!(call.cpu.ah(), 0x3E..=0x40 | 0x42 | 0x44..=0x46 | 0x57 | 0x5C | 0x68);
    takes_handle.then(|| Psp::current(call.memory).open_file(call.memory, call.cpu.bx())).flatten()
}

impl Dos {
    /// Builds the tables, unless they are there.
    pub(super) fn show_tables(&mut self, memory: &mut Memory) {
        if self.tables.is_none() {
            layout::install_list_of_lists(memory);
            drives::install(&self.storage, &self.comspec, memory);
            self.tables = Some(Tables {
                directories: Directories::install(memory),
                files: Files::install(&self.storage.files, memory),
            });
            self.update_tables(memory);
        }
    }

    /// Serves a call while the tables are in memory.
    pub(super) fn with_tables<T>(
        &mut self,
        number: u8,
        call: &mut Call,
        serve: impl FnOnce(&mut Self, &mut Call) -> T,
    ) -> T {
        let subject = if number == 0x21 { subject(call) } else { None };
        let was_written = self.storage.generation;
        if let Some(tables) = &mut self.tables {
            match subject {
                Some(index) => tables.files.read_back(index, &mut self.storage.files, call.memory),
                None => tables.directories.read_back(&mut self.storage.fs, call.memory),
            }
        }
        let result = serve(self, call);
        if let Some((tables, index)) = self.tables.as_mut().zip(subject) {
            tables.files.update(index, &self.storage.files, self.storage.generation != was_written, call.memory);
        }
        self.update_tables(call.memory);
        result
    }

    /// Makes the tables show another virtual machine's session. The current drive is in that machine's own memory.
    pub(super) fn show_session(&mut self, memory: &mut Memory) {
        self.update_tables(memory);
        memory.write_u8(layout::CURRENT_DRIVE, self.storage.fs.current_drive);
    }

    fn update_tables(&mut self, memory: &mut Memory) {
        if let Some(tables) = &mut self.tables {
            tables.files.update_all(&mut self.storage.files, memory);
            tables.directories.update(&self.storage.fs, &self.storage.mscdex, memory);
        }
    }

    pub(super) fn get_list_of_lists(&mut self, call: &mut Call) -> Reply {
        self.show_tables(call.memory);
        call.cpu.set_es_bx(LIST_OF_LISTS);
        Ok(())
    }

    pub(super) fn get_swap_area(&mut self, call: &mut Call) -> Reply {
        self.show_tables(call.memory);
        call.cpu.set_ds_si(layout::SWAP_AREA);
        call.cpu.set_cx(layout::SWAP_AREA_SIZE);
        call.cpu.set_dx(layout::ALWAYS_SWAPPED);
        Ok(())
    }
}
