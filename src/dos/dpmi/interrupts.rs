//! Interrupts: to the client's handler first, from there down to real mode, and from real mode up.
//!
//! While a client handles an IRQ, or INT 1Ch, 23h or 24h, the real-mode vector holds a stub that passes it up. The
//! functions that get and set real-mode vectors see the handler behind the stub.

use jitdos_jit::Reg::{Ax, Bp, Bx, Cx, Dx, Sp};
use jitdos_jit::Seg::{Cs, Ss};
use jitdos_jit::{Flag, Memory, SegOff};

use super::functions::{Error, Reply};
use super::host::{Exception, Host, RESUME, Step};
use super::registers::{Far, Registers};
use super::state::{Client, Dpmi, Errand, Purpose, Visit};
use super::stubs::Stub;
use super::tables::GATE_STACK_SIZE;
use crate::bios::rom;

pub(super) const MASTER_VECTORS: u8 = 0x08;
pub(super) const SLAVE_VECTORS: u8 = 0x70;
const TIMER_TICK: u8 = 0x1C;
const CTRL_C: u8 = 0x23;
const CRITICAL_ERROR: u8 = 0x24;
/// What DOS leaves under a critical error's return: its caller's nine registers, and that caller's return.
const CRITICAL_ERROR_WORDS: usize = 12;

fn is_hardware(vector: u8) -> bool {
    matches!(vector & !7, MASTER_VECTORS | SLAVE_VECTORS)
}

impl Client {
    /// Its handler for an interrupt that happens in real mode.
    fn passed_up(&self, vector: u8) -> Option<Far> {
        let is_passed = is_hardware(vector) || matches!(vector, TIMER_TICK | CTRL_C | CRITICAL_ERROR);
        self.interrupts.get(&vector).copied().filter(|_| is_passed)
    }
}

impl Dpmi {
    /// Puts the stub in a real-mode vector if any client wants it there, and otherwise takes it out.
    pub(super) fn update_pass_up(&mut self, vector: u8, memory: &mut Memory) {
        let wants =
            |client: &Client| client.passed_up(vector).is_some() || client.real_exceptions.contains_key(&vector);
        let (stub, present) = (Stub::PassUp.real(vector), rom::vector(memory, vector));
        match (self.clients.iter().any(wants), self.displaced.get(&vector)) {
            (true, None) => {
                // DOS may have brought back the stub from a PSP, where it has outlived its use.
                self.displaced.insert(vector, if present == stub { rom::stub(vector) } else { present });
                rom::set_vector(memory, vector, stub);
            }
            // The stub stays in the chain if a real-mode handler has been put before it.
            (false, Some(&handler)) if present == stub => {
                self.displaced.remove(&vector);
                rom::set_vector(memory, vector, handler);
            }
            (false, Some(&handler)) if present == handler => drop(self.displaced.remove(&vector)),
            (true, Some(&handler)) if present == handler => rom::set_vector(memory, vector, stub),
            _ => {}
        }
    }

    pub(super) fn displaced_handler(&self, vector: u8) -> SegOff {
        self.displaced.get(&vector).copied().unwrap_or(rom::stub(vector))
    }
}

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

    pub(super) fn reflect(&mut self, vector: u8) -> Step {
        let handler = self.real_handler(vector);
        if handler == SegOff::default() {
            return Ok(());
        }
        let errand = if is_hardware(vector) { Errand::HardwareInterrupt } else { Errand::SoftwareInterrupt };
        self.go_down(errand, self.chained(handler, Some(vector)))?;
        self.enter_real_handler(handler)
    }

    /// Where an interrupt goes after the active client, without coming back to it or going twice to any handler.
    pub(super) fn real_handler(&self, vector: u8) -> SegOff {
        let (first, stub) = (rom::vector(self.call.memory, vector), Stub::PassUp.real(vector));
        let latest = self.dpmi.frames.last().map(|frame| &frame.purpose);
        let came_up = matches!(latest, Some(&Purpose::Up(visit)) if visit == Visit::Interrupt(vector));
        if first != stub && !came_up {
            first
        } else if self.taker(vector, self.dpmi.active).is_some() {
            stub
        } else {
            self.dpmi.displaced_handler(vector)
        }
    }

    /// The vector whose stub a call of `handler` may come to.
    pub(super) fn chained(&self, handler: SegOff, vector: Option<u8>) -> Option<u8> {
        Stub::PassUp.index_at(handler.linear()).or(vector.filter(|&it| handler != self.dpmi.displaced_handler(it)))
    }

    /// The youngest of the first `count` clients that handles an interrupt from real mode.
    fn taker(&self, vector: u8, count: usize) -> Option<(usize, Far)> {
        let clients = self.dpmi.clients.iter().enumerate().take(count);
        clients.rev().find_map(|(index, client)| Some((index, client.passed_up(vector)?)))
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
    pub(super) fn end_pass_up(&mut self, vector: u8, answer: &Registers) -> Step {
        if vector == CRITICAL_ERROR {
            self.r.set_low(Ax, answer.low(Ax));
        }
        self.interrupt_return()
    }

    /// Function 0200h.
    pub(super) fn get_real_vector(&mut self) -> Reply {
        let vector = self.r.low(Bx);
        let first = rom::vector(self.call.memory, vector);
        let handler = if first == Stub::PassUp.real(vector) { self.dpmi.displaced_handler(vector) } else { first };
        self.r.set_word(Cx, handler.segment);
        self.r.set_word(Dx, handler.offset);
        Ok(())
    }

    /// Function 0201h.
    pub(super) fn set_real_vector(&mut self) -> Reply {
        let (vector, handler) = (self.r.low(Bx), SegOff::new(self.r.word(Cx), self.r.word(Dx)));
        let stub = Stub::PassUp.real(vector);
        if rom::vector(self.call.memory, vector) == stub && handler != stub {
            self.dpmi.displaced.insert(vector, handler);
        } else {
            rom::set_vector(self.call.memory, vector, handler);
        }
        self.dpmi.update_pass_up(vector, self.call.memory);
        Ok(())
    }

    pub(super) fn vector(&self, vector: u8) -> Far {
        self.client().interrupts.get(&vector).copied().unwrap_or(Stub::Interrupt.protected(vector))
    }

    pub(super) fn set_vector(&mut self, vector: u8, handler: Far) -> Reply {
        if handler.selector & !3 != 0 && self.descriptor(handler.selector).is_none_or(|found| found.0 == 0) {
            return Err(Error::InvalidSelector);
        }
        if handler == Stub::Interrupt.protected(vector) {
            self.client_mut().interrupts.remove(&vector);
        } else {
            self.client_mut().interrupts.insert(vector, handler);
        }
        self.dpmi.update_pass_up(vector, self.call.memory);
        Ok(())
    }
}
