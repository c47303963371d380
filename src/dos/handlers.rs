//! The interrupts by which DOS calls a program: Ctrl-C (23h), critical errors (24h) and idling (28h).
//!
//! Each is raised by a few instructions in ROM, which then come back to a service here.

use jitdos_jit::Flag;

use super::error::{Detour, DosError, Reply};
use super::process::Ending;
use super::{Dos, guest, layout};
use crate::bios::rom;
use crate::host::Stream;
use crate::service::{Call, Outcome};

// What a handler of critical errors may answer. Anything else fails the call.
const RETRY: u8 = 1;
const ABORT: u8 = 2;
const FAIL: u8 = 3;
/// In AH: the error is not a disk's, and both Retry and Fail are allowed.
const DEVICE_ERROR: u8 = 0x98;
/// INT 24h numbers errors from this one.
const FIRST_CRITICAL_ERROR: u16 = 0x13;

#[derive(Default)]
pub(super) struct Handlers {
    /// SP when INT 23h was raised.
    break_stack: u16,
    critical_error: Option<DosError>,
    /// Whether INT 28h has been raised since the waiting function last slept.
    has_idled: bool,
    /// Whether a call that only rests has done so.
    pub(super) has_rested: bool,
}

jitdos_jit::record! { Handlers { break_stack, critical_error, has_idled, has_rested = false } }

impl Dos {
    /// Whether Ctrl-C or Ctrl-Break ends this call before it starts.
    pub(super) fn is_interrupted(&mut self, function: u8, call: &mut Call) -> bool {
        // Direct input takes Ctrl-C for a key, and handlers themselves use the others.
        if matches!(function, 0x06 | 0x07 | 0x25 | 0x33..=0x35 | 0x4C | 0x50 | 0x51 | 0x59 | 0x62) {
            return false;
        }
        // The host's Ctrl-C is a request to stop, which does not wait for BREAK ON.
        call.stdio.console.take_break()
            || self.has_break_key(call.memory)
                && self.looks_for_break(function, call)
                && self.take_break_key(call.memory)
    }

    /// With BREAK off, only the calls that use the console do. Those that read it look for themselves.
    fn looks_for_break(&mut self, function: u8, call: &Call) -> bool {
        match function {
            0x0C => !matches!(call.cpu.al(), 0x06 | 0x07),
            0x01..=0x0B => true,
            0x3F | 0x40 if self.storage.file(call.memory, call.cpu.bx()).is_ok_and(|file| file.is_console()) => {
                self.storage.file(call.memory, call.cpu.bx()).is_ok_and(|file| !file.raw)
            }
            _ => self.session.settings.check_break != 0,
        }
    }

    /// DOS's handler of INT 1Bh. A program that puts its own there keeps Ctrl-Break to itself.
    pub(super) fn note_ctrl_break(&mut self) -> Reply {
        self.session.console.has_break = true;
        Ok(())
    }

    pub(super) fn raise_break(&mut self, call: &mut Call) {
        self.session.console.abandon_line();
        self.session.console.write(call, Stream::Error, b"^C\r\n");
        self.session.handlers.break_stack = call.cpu.sp();
        call.cpu.jump(layout::RAISE_BREAK);
    }

    /// The call starts again, unless the handler came back by RETF with the carry flag set.
    pub(super) fn after_break(&mut self, call: &mut Call) -> Reply {
        if call.cpu.sp() == self.session.handlers.break_stack.wrapping_sub(2) {
            if call.cpu.flag(Flag::Carry) {
                return Err(Detour::Break);
            }
            call.cpu.pop(call.memory);
        }
        call.cpu.jump(rom::stub(0x21));
        Ok(())
    }

    pub(super) fn raise_critical_error(&mut self, call: &mut Call, error: DosError) {
        self.session.last_error = Some(error);
        self.session.handlers.critical_error = Some(error);
        guest::push_registers(call);
        call.cpu.set_ah(DEVICE_ERROR);
        call.cpu.set_di(error as u16 - FIRST_CRITICAL_ERROR);
        call.cpu.set_bp(layout::CON_DEVICE.segment);
        call.cpu.set_si(layout::CON_DEVICE.offset);
        call.cpu.jump(layout::RAISE_CRITICAL_ERROR);
    }

    /// The handler that programs start with. Nobody is asked "Abort, Retry, Fail?".
    pub(super) fn fail_critical_error(call: &mut Call) -> Reply {
        call.cpu.set_al(FAIL);
        Ok(())
    }

    pub(super) fn after_critical_error(&mut self, call: &mut Call) -> Reply {
        let answer = call.cpu.al();
        let error = self.session.handlers.critical_error.take();
        guest::pop_registers(call);
        match answer {
            RETRY => call.cpu.jump(rom::stub(0x21)),
            ABORT => return Err(Detour::With(self.terminate(call, Ending::CriticalError, 0))),
            _ => self.fail(call, error.unwrap_or(DosError::GeneralFailure)),
        }
        Ok(())
    }

    /// Gives resident programs a turn before each sleep of a function that waits for input.
    pub(super) fn idle(&mut self, call: &mut Call) -> Outcome {
        if self.awaits_hook() || self.is_multitasking(call) {
            return Outcome::Wait;
        }
        self.session.handlers.has_idled =
            !self.session.handlers.has_idled && rom::vector(call.memory, 0x28) != rom::stub(0x28);
        if !self.session.handlers.has_idled {
            return Outcome::Wait;
        }
        call.cpu.jump(layout::RAISE_IDLE);
        Outcome::Done
    }
}
