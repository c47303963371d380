//! INT 10h, 15h and 33h from protected mode, and the mouse's handler there.

use jitdos_jit::Reg::{Ax, Bp, Bx, Cx, Di, Dx};
use jitdos_jit::Seg::Es;
use jitdos_jit::SegOff;

use super::super::host::{Host, Step};
use super::super::state::{Answer, Visit};
use super::super::stubs::{self, Stub};
use super::Argument;

const VIDEO: u8 = 0x10;
const SYSTEM: u8 = 0x15;
const MOUSE: u8 = 0x33;
/// More than any driver's state.
const MOUSE_STATE: u16 = 1024;

impl Host<'_, '_> {
    pub(in crate::dos::dpmi) fn translate_video(&mut self) -> Step {
        let ([al, ah], count) = (self.r.word(Ax).to_le_bytes(), self.r.word(Cx));
        let argument: Argument = match (ah, al) {
            (0x10, 0x02 | 0x09) => (Es, Dx, 17),
            (0x10, 0x12 | 0x17) => (Es, Dx, count.saturating_mul(3)),
            (0x11, 0x00 | 0x10) => (Es, Bp, count.saturating_mul(self.r.word(Bx) >> 8)),
            (0x13, _) => (Es, Bp, count.saturating_mul(if al & 2 == 0 { 1 } else { 2 })),
            (0x1B, _) => (Es, Di, 64),
            _ => return self.reflect(VIDEO),
        };
        self.translate(VIDEO, &[argument], Answer::Plain)
    }

    pub(in crate::dos::dpmi) fn translate_system(&mut self) -> Step {
        match self.r.word(Ax).to_be_bytes() {
            [0xC2, 0x07] => self.set_pointing_handler(),
            [0xC0, _] => self.translate(SYSTEM, &[], Answer::Pointer(Es, Bx)),
            _ => self.reflect(SYSTEM),
        }
    }

    fn set_pointing_handler(&mut self) -> Step {
        // The ROM of an older state lacks this stub.
        stubs::install(self.call.memory);
        let handler = self.pointer(Es, Bx);
        self.client_mut().pointing_handler = handler;
        let stub = Stub::Mouse.real(stubs::POINTING + self.dpmi.active as u8);
        let mut request = self.request();
        request.substitute(Es, Bx, if handler.selector == 0 { SegOff::default() } else { stub });
        self.send(SYSTEM, request)
    }

    /// The BIOS has called with a packet of four words on its stack.
    pub(in crate::dos::dpmi) fn enter_pointing_handler(&mut self, client: u8) -> Step {
        let handler = self.dpmi.clients.get(usize::from(client)).map(|client| client.pointing_handler);
        let Some(handler) = handler.filter(|handler| handler.selector != 0) else { return self.far_return() };
        let packet = (0..4).map(|index| Ok(self.read(self.stacked(4 + 2 * index)?, 2))).collect::<Step<Vec<_>>>()?;
        self.go_up(Visit::Mouse, client.into())?;
        self.push_as(2, &packet)?;
        self.push_return(Stub::ProtectedReturn.protected(0))?;
        self.r.jump(handler);
        Ok(())
    }

    pub(in crate::dos::dpmi) fn translate_mouse(&mut self) -> Step {
        match self.r.word(Ax) {
            0x09 => self.translate(MOUSE, &[(Es, Dx, 64)], Answer::Plain),
            0x0C => self.set_mouse_handler(false),
            0x14 => self.set_mouse_handler(true),
            0x16 | 0x17 => self.translate(MOUSE, &[(Es, Dx, MOUSE_STATE)], Answer::Plain),
            _ => self.reflect(MOUSE),
        }
    }

    fn set_mouse_handler(&mut self, exchanges: bool) -> Step {
        let new = self.pointer(Es, Dx);
        let old = std::mem::replace(&mut self.client_mut().mouse_handler, new);
        let mut request = self.request();
        request.point(
            Es,
            Dx,
            if new.selector == 0 { SegOff::default() } else { Stub::Mouse.real(self.dpmi.active as u8) },
        );
        request.answer = Answer::MouseHandler(if exchanges { old } else { new });
        self.send(MOUSE, request)
    }

    pub(in crate::dos::dpmi) fn enter_mouse_handler(&mut self, client: u8) -> Step {
        let handler = self.dpmi.clients.get(usize::from(client)).map(|client| client.mouse_handler);
        let Some(handler) = handler.filter(|handler| handler.selector != 0) else { return self.far_return() };
        self.go_up(Visit::Mouse, client.into())?;
        // With the flags below its return, a handler may end with either RETF or IRET, as under Windows.
        self.push_interrupt_return(Stub::ProtectedReturn.protected(0))?;
        self.r.jump(handler);
        Ok(())
    }
}
