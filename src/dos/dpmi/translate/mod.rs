//! Calls of DOS, the BIOS and the mouse driver whose pointers hold selectors, as under Windows.
//!
//! What a pointer leads to is lent to real mode as a copy in the client's private data. The call then goes through the
//! real-mode vector, so programs that have hooked it see it.

mod bios;
mod dos;
mod xms;

use jitdos_jit::Reg::Bx;
use jitdos_jit::{Reg, Seg, SegOff};

use super::host::{Host, Step};
use super::registers::{Far, Registers};
use super::state::{Answer, Errand, Loan, PRIVATE_BUFFER};
use crate::dos::guest::{Structures, paragraph};

/// The most that one pointer lends. The rest is for a second one, and for calls from the handlers of interrupts.
const LARGEST_LOAN: u16 = 0x1800;

/// A pointer in two registers, and the most bytes that the call may use there.
type Argument = (Seg, Reg, u16);

/// A call that is being made ready for real mode.
struct Request {
    /// The registers for real mode, but for the stack.
    registers: Registers,
    loans: Vec<Loan>,
    /// The first free byte of the buffer.
    free: u16,
    answer: Answer,
}

impl Request {
    fn point(&mut self, seg: Seg, reg: Reg, at: SegOff) {
        self.registers[seg] = at.segment;
        self.registers.set_word(reg, at.offset);
    }

    /// As [`Self::point`], for something that is not copied back. The client gets its own register back.
    fn substitute(&mut self, seg: Seg, reg: Reg, at: SegOff) {
        self.point(seg, reg, at);
        self.loans.push(Loan { original: 0, copy: at, register: Some(reg), lent: Vec::new() });
    }
}

impl Host<'_, '_> {
    fn request(&self) -> Request {
        let (mut registers, client) = (self.r, self.client());
        registers.set_data_segments([client.private, client.private, 0, 0]);
        Request { registers, loans: Vec::new(), free: client.stacks.buffer, answer: Answer::Plain }
    }

    /// Room for at most [`LARGEST_LOAN`] bytes. Calls that were never returned from lose theirs when it runs out.
    fn reserve(&self, request: &mut Request, length: u16) -> SegOff {
        let start = if request.free + length > PRIVATE_BUFFER.end { PRIVATE_BUFFER.start } else { request.free };
        request.free = start + length;
        SegOff::new(self.client().private, start)
    }

    fn lend_at(&mut self, request: &mut Request, original: Far, copy: SegOff, length: u16, reg: Option<Reg>) -> Step {
        if length > 0 {
            let original = self.linear(original)?;
            let lent = self.call.memory.read_vec(original, length.into());
            self.call.memory.write(copy.linear(), &lent);
            request.loans.push(Loan { original, copy, register: reg, lent });
        }
        Ok(())
    }

    fn lend(&mut self, request: &mut Request, (seg, reg, length): Argument) -> Step {
        let length = length.min(LARGEST_LOAN);
        let copy = self.reserve(request, length);
        request.point(seg, reg, copy);
        self.lend_at(request, self.pointer(seg, reg), copy, length, Some(reg))
    }

    fn send(&mut self, vector: u8, request: Request) -> Step {
        self.send_to(self.real_handler(vector), request)
    }

    fn send_to(&mut self, handler: SegOff, request: Request) -> Step {
        self.send_as(handler, request.registers, request.free, Errand::Translated(request.loans, request.answer))
    }

    fn send_as(&mut self, handler: SegOff, mut registers: Registers, free: u16, errand: Errand) -> Step {
        self.go_down(errand, None)?;
        self.client_mut().stacks.buffer = free;
        registers.set_stack(self.r.stack());
        self.r = registers;
        self.enter_real_handler(handler)
    }

    /// Makes a call that takes these pointers.
    fn translate(&mut self, vector: u8, arguments: &[Argument], answer: Answer) -> Step {
        let mut request = Request { answer, ..self.request() };
        arguments.iter().try_for_each(|&argument| self.lend(&mut request, argument))?;
        self.send(vector, request)
    }

    pub(super) fn end_translated(&mut self, loans: &[Loan], kind: Answer, answer: &Registers) {
        let asked = self.r;
        self.r.take_answer(answer);
        for loan in loans {
            let returned = self.call.memory.read_vec(loan.copy.linear(), loan.lent.len());
            for (offset, (_, &new)) in (0..).zip(loan.lent.iter().zip(&returned)).filter(|(_, (old, new))| old != new) {
                self.call.memory.write_u8(loan.original.wrapping_add(offset), new);
            }
            // A pointer that has moved along the copy moves as far along the original.
            let moved = loan.register.map(|reg| (reg, answer.word(reg).wrapping_sub(loan.copy.offset)));
            if let Some((reg, distance)) = moved.filter(|&(_, distance)| usize::from(distance) <= loan.lent.len()) {
                self.set_offset(reg, asked[reg].wrapping_add(distance.into()));
            }
        }
        match kind {
            Answer::Plain => {}
            Answer::Child => {
                self.r.general = asked.general;
                self.r.set_word(Reg::Ax, answer.word(Reg::Ax));
            }
            Answer::Pointer(seg, reg) => {
                let selector = self.segment_selector(answer[seg]).unwrap_or(0);
                self.set_pointer(seg, reg, Far::new(selector, answer.word(reg).into()));
            }
            Answer::Psp => {
                let selector = self.psp_selector(answer.word(Bx));
                self.set_offset(Bx, selector.into());
            }
            Answer::XmsDriver => self.give_xms_driver(answer.real(Seg::Es, answer[Bx])),
            Answer::MouseHandler(handler) => self.set_pointer(Seg::Es, Reg::Dx, handler),
        }
    }

    fn psp_selector(&mut self, segment: u16) -> u16 {
        // A client that has made a PSP in a block of its own knows it by that block's selector.
        let mut known = [self.client().psp_selector].into_iter().chain(self.client().tiled.keys().copied());
        let fits = |&selector: &u16| {
            self.descriptor(selector).is_some_and(|it| it.is_present() && it.base() == paragraph(segment))
        };
        known.find(fits).unwrap_or_else(|| self.segment_selector(segment).unwrap_or(0))
    }
}
