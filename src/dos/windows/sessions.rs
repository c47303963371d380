//! A session of DOS for each of Windows's virtual machines.
//!
//! Each machine has its own copy of the swappable data area, where Windows puts the machine's number. So a call finds
//! out there whose it is, and that machine's session takes the place of the last caller's.

use std::collections::BTreeMap;

use jitdos_jit::Memory;

use crate::dos::Dos;
use crate::dos::fs::{CurrentDirectories, Pipe};
use crate::dos::layout::{MACHINE, SESSION};
use crate::dos::process::Psp;
use crate::dos::session::Session;

/// The machine in which Windows itself runs. It goes on with the session that started Windows.
const SYSTEM_MACHINE: u16 = 1;
/// More than Windows can run. The sessions of further ones are dropped.
const MAX_PARKED: usize = 64;

/// The session of a machine that is not the last caller.
struct Parked {
    session: Session,
    directories: CurrentDirectories,
}

jitdos_jit::record! { Parked { session, directories } }

pub(in crate::dos) struct Sessions {
    /// The machine whose session is DOS's present one.
    machine: u16,
    parked: BTreeMap<u16, Parked>,
    /// The processes that were there when Windows started, which every machine has.
    lineage: Vec<Psp>,
}

jitdos_jit::record! { Sessions { machine, parked, lineage } }

impl Sessions {
    pub(super) fn new(first: &Session, memory: &mut Memory) -> Self {
        memory.write_u16(MACHINE.linear(), 0);
        memory.write_u16(SESSION.linear(), 0);
        Self { machine: SYSTEM_MACHINE, parked: BTreeMap::new(), lineage: first.lineage.clone() }
    }

    /// The pipes of the shells in the parked sessions.
    pub(in crate::dos) fn pipes(&self) -> impl Iterator<Item = &Pipe> {
        self.parked.values().flat_map(|parked| parked.session.shells.pipes())
    }
}

impl Dos {
    /// Takes up the session of the machine that is calling.
    pub(in crate::dos) fn follow_machine(&mut self, memory: &mut Memory) {
        let Some(sessions) = self.windows.as_ref().and_then(|windows| windows.sessions.as_ref()) else { return };
        let machine = memory.read_u16(MACHINE.linear()).max(SYSTEM_MACHINE);
        // Numbers are used again, but a new machine's memory has not been marked.
        let is_new = machine != SYSTEM_MACHINE && memory.read_u16(SESSION.linear()) != machine;
        if machine != sessions.machine || is_new {
            self.switch_session(machine, is_new, memory);
        }
    }

    fn switch_session(&mut self, machine: u16, is_new: bool, memory: &mut Memory) {
        let Some(sessions) = self.windows.as_mut().and_then(|windows| windows.sessions.as_mut()) else { return };
        let fresh = Session { lineage: sessions.lineage.clone(), ..Session::default() };
        let session = std::mem::replace(&mut self.session, fresh);
        let last = std::mem::replace(&mut sessions.machine, machine);
        if sessions.parked.len() < MAX_PARKED || last == SYSTEM_MACHINE {
            sessions.parked.insert(last, Parked { session, directories: self.storage.fs.current_directories() });
        }
        if let Some(parked) = sessions.parked.remove(&machine).filter(|_| !is_new) {
            self.session = parked.session;
            self.storage.fs.set_current_directories(parked.directories);
        }
        if is_new {
            memory.write_u16(SESSION.linear(), machine);
            self.storage.files.close_all(|owner| owner.machine == machine);
        }
        self.show_session(memory);
    }

    /// Goes back to the session that started Windows, and closes what the other machines have left open.
    pub(super) fn end_sessions(&mut self, memory: &mut Memory) {
        if self.windows.as_ref().is_some_and(|windows| windows.sessions.is_some()) {
            self.switch_session(SYSTEM_MACHINE, false, memory);
            self.storage.files.close_all(|owner| owner.machine > SYSTEM_MACHINE);
            memory.write_u16(MACHINE.linear(), 0);
        }
    }
}
