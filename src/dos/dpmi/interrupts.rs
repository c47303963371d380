//! Interrupts in protected mode: to the client's handler first, and from there to the host or down to real mode.

use jitdos_jit::Flag;
use jitdos_jit::Reg::Sp;
use jitdos_jit::Seg::{Cs, Ss};

use super::host::{Exception, Host, Step, Trouble};
use super::registers::{Far, Registers};
use super::stubs::Stub;
use super::vectors::{MASTER_VECTORS, is_hardware};

impl Host<'_, '_> {
    pub(super) fn interrupt(&mut self, vector: u8) -> Step {
        let Some(&handler) = self.client().interrupts.get(&vector) else { return self.default_interrupt(vector) };
        let interrupted = self.r;
        if is_hardware(vector) && self.take_locked_stack() {
            let Registers { general, eip, flags, .. } = interrupted;
            self.client_mut().interrupted = Some(general);
            self.push_as(4, &[eip, interrupted[Cs].into(), flags, interrupted[Sp], interrupted[Ss].into()])?;
            self.r.mask_interrupts();
            self.push_interrupt_return(Stub::InterruptReturn.protected(0))?;
        } else {
            self.push_interrupt_return(interrupted.code())?;
        }
        // Software interrupts leave others enabled, but for those that share their numbers with exceptions.
        if is_hardware(vector) || vector < MASTER_VECTORS {
            self.r.mask_interrupts();
        }
        self.r.set_flag(Flag::Trap, false);
        self.r.jump(handler);
        Ok(())
    }

    pub(super) fn leave_hardware_handler(&mut self) -> Step {
        let [eip, cs, flags, esp, ss] = self.pop_as(4)?;
        // Borland's host saves them, so handlers that were tested under it alone may not.
        self.r.general = self.client_mut().interrupted.take().unwrap_or(self.r.general);
        self.r.jump(Far::new(cs as u16, eip));
        self.r.set_stack(Far::new(ss as u16, esp));
        self.r.flags = flags;
        self.client_mut().stacks.is_locked_taken = false;
        Ok(())
    }

    /// A client's handler has passed an interrupt on to the one that it replaced.
    pub(super) fn chained_interrupt(&mut self, vector: u8) -> Step {
        self.interrupt_return()?;
        self.default_interrupt(vector)
    }

    fn default_interrupt(&mut self, vector: u8) -> Step {
        match vector {
            0x00 => Err(self.unhandled_interrupt(vector)),
            0x05 | 0x07 if self.has_just_faulted(vector) => Err(self.unhandled_interrupt(vector)),
            0x10 => self.translate_video(),
            0x15 => self.translate_system(),
            0x21 => self.translate_dos(),
            0x2F => self.multiplex(),
            0x31 => self.function(),
            0x33 => self.translate_mouse(),
            // Windows programs talk to a debugger by this. In real mode it points to a disk's parameters.
            0x41 => Ok(()),
            _ => self.reflect(vector),
        }
    }

    /// An exception that became an interrupt has found no handler there either.
    fn unhandled_interrupt(&self, vector: u8) -> Trouble {
        Trouble::Fatal(Exception { vector, code: None }.unhandled())
    }
}
