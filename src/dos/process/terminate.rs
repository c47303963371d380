//! The end of a process: back to its parent, or the end of the run.

use super::psp::Psp;
use crate::bios::rom;
use crate::dos::error::{Detour, Reply};
use crate::dos::memory::arena;
use crate::dos::{Dos, guest};
use crate::service::{Call, Outcome};

/// The status with which a Unix shell reports a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;
/// The status of a run that an INT 24h handler aborted.
const ABORTED: u8 = 1;
/// What INT pushed.
const RETURN_FRAME: u16 = 6;
const FLAGS_ON_RETURN: u32 = 0x7202;
const MIN_RESIDENT: u16 = 6;

/// How a process ended, as function 4Dh reports it in AH.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::dos) enum Ending {
    #[default]
    Normal = 0,
    Break = 1,
    CriticalError = 2,
    Resident = 3,
}

jitdos_jit::choice! { Ending { Normal, Break, CriticalError, Resident } }

impl Ending {
    /// The status for the host. DOS's own code is zero after Ctrl-C, which would pass for success.
    pub(in crate::dos) fn status(self, code: u8) -> u8 {
        match self {
            Self::Normal | Self::Resident => code,
            Self::Break => INTERRUPTED,
            Self::CriticalError => ABORTED,
        }
    }
}

impl Dos {
    pub(in crate::dos) fn terminate(&mut self, call: &mut Call, ending: Ending, code: u8) -> Outcome {
        let (psp, memory) = (Psp::current(call.memory), &mut *call.memory);
        let parent = self.session.shells.parent_of(psp, memory).unwrap_or(psp.parent(memory));
        self.session.last_ending = (ending, code);
        self.session.console.end_process();
        self.storage.fs.note_tail(b"");
        self.storage.line_ends.conclude(code, self.storage.generation, call.notices);
        let depth = self.session.lineage.iter().position(|&known| known == psp);
        // A shell makes itself its own parent, so as to outlive its own termination.
        let is_shell = parent == psp && depth.is_some();
        // With no child about, the first program is ending, whatever it has done to its PSP and to low memory.
        if !is_shell
            && (depth == Some(0)
                || depth.is_none() && !self.session.lineage.contains(&parent) && !psp.has_own_exit(memory))
        {
            return Outcome::Exit(ending.status(code));
        }
        psp.restore_vectors(memory);
        self.dpmi.end_process(psp, ending == Ending::Resident, call, &mut self.xms);
        let memory = &mut *call.memory;
        if !is_shell {
            self.session.lineage.truncate(depth.unwrap_or(usize::MAX));
            self.session.shells.forget(psp, memory, &mut self.storage.files);
            if ending != Ending::Resident {
                self.storage.close_all_handles(memory, psp);
                self.storage.long_searches.close_all(psp);
                if arena::free_all(memory, psp.0).is_err() {
                    return Outcome::Fault("the program ended with DOS's chain of memory blocks destroyed".into());
                }
            }
        }
        parent.make_current(memory);
        parent.resume(call);
        go_to_exit_address(call);
        Outcome::Done
    }

    /// INT 20h and function 00h name their PSP by CS. DEBUG runs what is typed into it in a PSP that is no process.
    pub(in crate::dos) fn abort(&mut self, call: &mut Call) -> Reply {
        let named = Psp(call.caller().segment);
        if named == Psp::current(call.memory)
            || self.session.lineage.contains(&named)
            || !named.has_own_exit(call.memory)
        {
            return self.exit(call, 0);
        }
        named.restore_vectors(call.memory);
        go_to_exit_address(call);
        Err(Detour::With(Outcome::Done))
    }

    pub(in crate::dos) fn exit(&mut self, call: &mut Call, code: u8) -> Reply {
        Err(Detour::With(self.terminate(call, Ending::Normal, code)))
    }

    /// Where the first program returns to, should it jump to its terminate address itself.
    pub(in crate::dos) fn end_run(&self) -> Outcome {
        Outcome::Exit(self.session.last_ending.0.status(self.session.last_ending.1))
    }

    pub(in crate::dos) fn stay_resident(&mut self, call: &mut Call, paragraphs: u16, code: u8) -> Reply {
        // DOS goes on whether or not the block could be resized.
        arena::resize(call.memory, Psp::current(call.memory).0, paragraphs.max(MIN_RESIDENT)).ok();
        Err(Detour::With(self.terminate(call, Ending::Resident, code)))
    }

    pub(in crate::dos) fn get_return_code(&mut self, call: &mut Call) -> Reply {
        let (ending, code) = std::mem::take(&mut self.session.last_ending);
        call.cpu.set_ax(u16::from_le_bytes([code, ending as u8]));
        Ok(())
    }
}

fn go_to_exit_address(call: &mut Call) {
    call.cpu.set_sp(call.cpu.sp().wrapping_add(RETURN_FRAME));
    guest::set_flags(call.cpu, FLAGS_ON_RETURN);
    call.cpu.jump(rom::vector(call.memory, 0x22));
}
