//! Exceptions: the frames that their handlers get, and what happens to those that no handler takes.
//!
//! Every handler gets the frame of DPMI 0.9, and 20h bytes above it that of 1.0. It may return through either.

use jitdos_jit::Reg::Sp;
use jitdos_jit::Seg::{Cs, Ss};

use super::host::{Exception, Host, PROTECTION_FAULT, Step, Trouble, VIRTUAL_8086};
use super::registers::{DATA_SEGMENTS, Far, Registers};
use super::state::Visit;
use super::stubs::{self, Stub};
use crate::service::{self, Outcome};

const OLD_FRAME_SIZE: u32 = 0x20;
/// The doublewords of the new frame: a return, the error code, the state, the data segments, CR2 and a page's entry.
const NEW_FRAME: usize = 14;

// The bits of the index of the stub to which a handler returns.
const TOOK_LOCKED_STACK: u8 = 1;
const BY_NEW_FRAME: u8 = 2;

fn has_error_code(vector: u8) -> bool {
    matches!(vector, 8 | 10..=14 | 17)
}

impl Host<'_, '_> {
    /// The CPU has raised an exception in the client.
    pub(super) fn take_exception(&mut self, exception: Exception) -> Step {
        self.outcome = Outcome::Done;
        if exception.vector == PROTECTION_FAULT && exception.code == Some(0) && self.emulate_privileged() {
            return Ok(());
        }
        self.raise(exception)
    }

    pub(super) fn raise(&mut self, exception: Exception) -> Step {
        let Some(&handler) = self.client().exceptions.get(&exception.vector) else {
            return self.default_exception(exception);
        };
        let faulted = self.r;
        let took_stack = self.take_locked_stack();
        self.enter_exception_handler(handler, exception, &faulted, took_stack).map_err(|_| {
            self.r = faulted;
            Trouble::Fatal(format!("{}, whose handler cannot be entered", exception.unhandled()))
        })
    }

    fn enter_exception_handler(
        &mut self,
        handler: Far,
        exception: Exception,
        at: &Registers,
        took_stack: bool,
    ) -> Step {
        let (width, index) = (self.width(), if took_stack { TOOK_LOCKED_STACK } else { 0 });
        let [old, new] = [index, index | BY_NEW_FRAME].map(|index| u32::from(Stub::ExceptionReturn.offset(index)));
        let host = u32::from(stubs::SELECTOR);
        let state = [exception.code.unwrap_or(0).into(), at.eip, at[Cs].into(), at.flags, at[Sp], at[Ss].into()];
        let new_return = if width == 4 { [new, host] } else { [host << 16 | new, 0] };
        let segments = DATA_SEGMENTS.map(|seg| at[seg].into());
        self.push_as(4, &[&new_return[..], &state, &segments, &[self.call.cpu.control(2), 0]].concat())?;
        self.move_stack((8 * width).wrapping_sub(OLD_FRAME_SIZE));
        self.push_as(width, &[&[old, host][..], &state].concat())?;
        self.r.mask_interrupts();
        self.r.jump(handler);
        self.descriptor(handler.selector).filter(|code| code.is_code() && code.is_present()).ok_or(Trouble::Strayed)?;
        Ok(())
    }

    /// Takes both frames off the stack, and goes back to the state in one of them. Gives the error code.
    fn unwind_exception(&mut self, by_new_frame: bool) -> Step<u16> {
        let width = self.width();
        let [_, _, old_code, old_eip, old_cs, old_flags, old_esp, old_ss] = self.pop_as(width)?;
        self.move_stack(OLD_FRAME_SIZE - 8 * width);
        let frame: [u32; NEW_FRAME] = self.pop_as(4)?;
        let [back, _, mut code, mut eip, mut cs, mut flags, mut esp, mut ss, es, ds, fs, gs, ..] = frame;
        let is_from_real_mode = flags & VIRTUAL_8086 != 0;
        if !by_new_frame {
            // A 16-bit frame has no high halves.
            let whole = |new: u32, old: u32| if width == 4 { old } else { new & 0xFFFF_0000 | old };
            (code, cs, ss) = (old_code, old_cs, old_ss);
            (eip, flags, esp) = (whole(eip, old_eip), whole(flags, old_flags), whole(esp, old_esp));
        }
        if is_from_real_mode {
            self.r = self.end_frame()?.1;
        } else if back as u16 == Stub::ExceptionReturn.offset(BY_NEW_FRAME | TOOK_LOCKED_STACK) {
            self.client_mut().stacks.is_locked_taken = false;
        }
        if by_new_frame || is_from_real_mode {
            self.r.set_data_segments([es, ds, fs, gs].map(|selector| selector as u16));
        }
        self.r.jump(Far::new(cs as u16, eip));
        self.r.set_stack(Far::new(ss as u16, esp));
        self.r.flags = flags & !VIRTUAL_8086;
        Ok(code as u16)
    }

    pub(super) fn leave_exception_handler(&mut self, index: u8) -> Step {
        let by_new_frame = index & BY_NEW_FRAME != 0;
        self.move_stack((2 * self.width() + if by_new_frame { OLD_FRAME_SIZE } else { 0 }).wrapping_neg());
        self.unwind_exception(by_new_frame).map(drop)
    }

    /// A client's handler has passed an exception on to the one that it replaced.
    pub(super) fn chained_exception(&mut self, vector: u8) -> Step {
        let code = self.unwind_exception(false)?;
        if !self.is_real {
            return self.default_exception(Exception { vector, code: has_error_code(vector).then_some(code) });
        }
        self.push_interrupt_return(self.r.code())?;
        self.r.mask_interrupts();
        self.r.jump(self.dpmi.displaced_handler(vector));
        Ok(())
    }

    /// The exceptions that an 8086 has too become interrupts. The others end the run.
    fn default_exception(&mut self, exception: Exception) -> Step {
        match exception.vector {
            1..=4 => self.interrupt(exception.vector),
            0 | 5 | 7 if self.client().interrupts.contains_key(&exception.vector) => self.interrupt(exception.vector),
            _ => Err(Trouble::Fatal(exception.unhandled())),
        }
    }

    /// Gives an exception in real mode to the client's handler for those, if this is one and there is one.
    pub(super) fn pass_exception_up(&mut self, vector: u8) -> Step<bool> {
        let handler = self.dpmi.clients.get(self.dpmi.active).and_then(|client| client.real_exceptions.get(&vector));
        let caller = service::caller(self.call.cpu, self.call.memory);
        let is_fault =
            self.call.cpu.last_fault().is_some_and(|fault| fault.vector == vector && fault.address.narrow() == caller);
        let Some(&handler) = handler.filter(|_| is_fault || matches!(vector, 1 | 3 | 4)) else { return Ok(false) };
        self.interrupt_return()?;
        let mut faulted = self.r;
        faulted.flags |= VIRTUAL_8086;
        let took_stack = self.go_up(Visit::Exception, self.dpmi.active)?;
        self.enter_exception_handler(handler, Exception { vector, code: None }, &faulted, took_stack)?;
        Ok(true)
    }
}
