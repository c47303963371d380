//! The ways into the host that may lead anywhere: the IDT's gates, real mode's vectors, and the returns from calls.

use jitdos_jit::Reg::{Ax, Bp, Di, Sp};
use jitdos_jit::Seg::{Es, Ss};

use super::host::{Exception, Host, RESUME, Step, Trouble};
use super::registers::{CALL_RESULTS, Far, Registers};
use super::state::{Errand, Purpose, Visit};
use super::stubs::Stub;
use super::tables::GATE_STACK_SIZE;
use super::vectors::{CRITICAL_ERROR, is_hardware};
use crate::dos::guest::Structures;

/// What DOS leaves under a critical error's return: its caller's nine registers, and that caller's return.
const CRITICAL_ERROR_WORDS: usize = 12;

impl Host<'_, '_> {
    /// The CPU has gone through the IDT, and has left the client's place on the ring-0 stack.
    pub(super) fn take_gate(&mut self, vector: u8) -> Step {
        let width = if self.tables().are_wide { 4 } else { 2 };
        let end = self.call.cpu.segment(Ss).base.wrapping_add(GATE_STACK_SIZE);
        let [code, eip, cs, flags, esp, ss] =
            [6, 5, 4, 3, 2, 1].map(|at| self.read(end.wrapping_sub(at * width), width));
        let code = (u32::from(self.r.word(Sp)) == GATE_STACK_SIZE - 6 * width).then_some(code as u16);
        self.r.jump(Far::new(cs as u16, eip));
        self.r.set_stack(Far::new(ss as u16, esp));
        // The CPU leaves RF for a debugger to set, which the frame of a 16-bit handler has no room for.
        self.r.flags = flags | if vector == 1 { RESUME } else { 0 };

        // Single steps, INT3 and INTO are traps, which leave no such record.
        if code.is_some() || self.has_just_faulted(vector) && !is_hardware(vector) || matches!(vector, 1 | 3 | 4) {
            self.take_exception(Exception { vector, code })
        } else {
            self.interrupt(vector)
        }
    }

    pub(super) fn pass_up(&mut self, vector: u8) -> Step {
        if self.pass_exception_up(vector)? {
            return Ok(());
        }
        let latest = self.dpmi.frames.last();
        let chaining =
            latest.filter(|frame| matches!(frame.purpose, Purpose::Down { chained, .. } if chained == Some(vector)));
        let Some((client, handler)) = self.taker(vector, chaining.map_or(usize::MAX, |frame| frame.client)) else {
            self.r.jump(self.dpmi.displaced_handler(vector));
            return Ok(());
        };
        let caller = self.r;
        self.go_up(Visit::Interrupt(vector), client)?;
        if vector == CRITICAL_ERROR {
            let word = |index| self.read(caller.real(Ss, caller[Sp].wrapping_add(6 + 2 * index as u32)).linear(), 2);
            self.push_as(2, &std::array::from_fn::<_, CRITICAL_ERROR_WORDS, _>(word))?;
            let device = self.segment_selector(caller.word(Bp)).unwrap_or(0);
            self.r.set_word(Bp, device);
        }
        self.push_interrupt_return(Stub::ProtectedReturn.protected(0))?;
        self.r.jump(handler);
        Ok(())
    }

    /// A client has handled an interrupt from real mode, and has ended with the registers in `answer`.
    fn end_pass_up(&mut self, vector: u8, answer: &Registers) -> Step {
        if vector == CRITICAL_ERROR {
            self.r.set_low(Ax, answer.low(Ax));
        }
        self.interrupt_return()
    }

    pub(super) fn return_from_real_mode(&mut self) -> Step {
        let (Purpose::Down { errand, .. }, answer) = self.end_frame()? else { return Err(Trouble::Strayed) };
        match errand {
            Errand::HardwareInterrupt => {}
            Errand::SoftwareInterrupt => self.r.take_answer(&answer),
            Errand::Call(structure) => self.call.memory.write(structure, &answer.to_structure()[..CALL_RESULTS]),
            Errand::Translated(loans, kind) => self.end_translated(&loans, kind, &answer),
            Errand::Transfer { done, piece, buffer } => return self.end_piece(done, piece, buffer, &answer),
        }
        Ok(())
    }

    pub(super) fn return_from_protected_mode(&mut self) -> Step {
        let structure = self.linear(self.pointer(Es, Di));
        let (Purpose::Up(visit), answer) = self.end_frame()? else { return Err(Trouble::Strayed) };
        match visit {
            Visit::Interrupt(vector) => self.end_pass_up(vector, &answer),
            Visit::Mouse => self.far_return(),
            Visit::Exception => Err(Trouble::Strayed),
            Visit::Callback => {
                let lost = || Trouble::Fatal("a DPMI callback has returned with no registers at ES:DI".into());
                self.r = Registers::from_structure(&self.call.memory.read_array(structure.map_err(|_| lost())?));
                Ok(())
            }
        }
    }
}
