//! The handlers of interrupts and exceptions in both modes (functions 0200h to 0213h), and the way down to real mode's.
//!
//! While a client handles an IRQ, or INT 1Ch, 23h or 24h, the real-mode vector holds a stub that passes it up. The
//! functions that get and set real-mode vectors see the handler behind the stub.

use jitdos_jit::Reg::{Bx, Cx, Dx};
use jitdos_jit::{Memory, SegOff};

use super::descriptor::Descriptor;
use super::error::{Error, Reply};
use super::host::{Host, Step};
use super::registers::Far;
use super::state::{Client, Dpmi, Errand, Purpose, Visit};
use super::stubs::Stub;
use crate::bios::rom;

pub(super) const MASTER_VECTORS: u8 = 0x08;
pub(super) const SLAVE_VECTORS: u8 = 0x70;
const TIMER_TICK: u8 = 0x1C;
const CTRL_C: u8 = 0x23;
pub(super) const CRITICAL_ERROR: u8 = 0x24;
const EXCEPTIONS: u8 = 32;

/// The mode in which the exceptions that a handler is for happen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Protected,
    Real,
}

pub(super) fn is_hardware(vector: u8) -> bool {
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
    pub(super) fn reflect(&mut self, vector: u8) -> Step {
        let handler = self.real_handler(vector);
        if handler == SegOff::default() {
            return Ok(());
        }
        let errand = if is_hardware(vector) { Errand::HardwareInterrupt } else { Errand::SoftwareInterrupt };
        self.go_down(errand, self.chained(handler, Some(vector)))?;
        if is_hardware(vector) {
            self.r.mask_interrupts();
        }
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
    pub(super) fn taker(&self, vector: u8, count: usize) -> Option<(usize, Far)> {
        let clients = self.dpmi.clients.iter().enumerate().take(count);
        clients.rev().find_map(|(index, client)| Some((index, client.passed_up(vector)?)))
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

    fn exception_number(&self) -> Reply<u8> {
        Some(self.r.low(Bx)).filter(|&vector| vector < EXCEPTIONS).ok_or(Error::InvalidValue)
    }

    /// Functions 0202h, 0210h and 0211h.
    pub(super) fn get_exception_handler(&mut self, origin: Origin) -> Reply {
        let (vector, client) = (self.exception_number()?, self.client());
        let handlers = if origin == Origin::Real { &client.real_exceptions } else { &client.exceptions };
        self.give_handler(handlers.get(&vector).copied().unwrap_or(Stub::Exception.protected(vector)));
        Ok(())
    }

    /// Functions 0203h, 0212h and 0213h.
    pub(super) fn set_exception_handler(&mut self, origin: Origin) -> Reply {
        let (vector, handler) = (self.exception_number()?, self.given_handler());
        self.descriptor(handler.selector)
            .filter(|&found| found != Descriptor::default())
            .ok_or(Error::InvalidSelector)?;
        let client = self.client_mut();
        let handlers = if origin == Origin::Real { &mut client.real_exceptions } else { &mut client.exceptions };
        if handler == Stub::Exception.protected(vector) {
            handlers.remove(&vector);
        } else {
            handlers.insert(vector, handler);
        }
        self.dpmi.update_pass_up(vector, self.call.memory);
        Ok(())
    }
}
