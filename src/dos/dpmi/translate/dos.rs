//! INT 21h from protected mode. A 32-bit client gives 32-bit offsets and counts.

use jitdos_jit::Reg::{Ax, Bx, Cx, Di, Dx, Si};
use jitdos_jit::Seg::{Ds, Es};
use jitdos_jit::{Flag, Reg, SegOff};

use super::super::error::Error;
use super::super::host::{Host, Step};
use super::super::registers::{Far, Registers};
use super::super::state::{Answer, Errand, PRIVATE_DTA};
use super::super::stubs::Stub;
use super::{Argument, LARGEST_LOAN};
use crate::dos::guest::{Structures, far_bytes};
use crate::dos::layout::CURRENT_DTA;
use crate::dos::process::Psp;
use crate::service::Outcome;

const DOS: u8 = 0x21;
const READ: u8 = 0x3F;

// The sizes of what calls point to.
const PATH: u16 = 261;
const FCB: u16 = 44;
const DTA: u16 = 128;
const TAIL: u16 = 128;
const LONG_FIND_DATA: u16 = 318;

impl Host<'_, '_> {
    pub(in crate::dos::dpmi) fn translate_dos(&mut self) -> Step {
        let ([al, ah], count) = (self.r.word(Ax).to_le_bytes(), self.r.word(Cx));
        let arguments: &[Argument] = match (ah, al) {
            (0x00, _) if self.client().psp != Some(Psp::current(self.call.memory)) => return self.end_child_psp(),
            (0x09, _) => return self.print_string(),
            (0x0A, _) | (0x0C, 0x0A) => &[(Ds, Dx, 257)],
            (0x0F | 0x10 | 0x13 | 0x16 | 0x17 | 0x23 | 0x24, _) => &[(Ds, Dx, FCB)],
            (0x11 | 0x12 | 0x14 | 0x15 | 0x21 | 0x22, _) => return self.use_dta(FCB),
            (0x1A, _) => return self.set_dta(),
            (0x1B | 0x1C | 0x1F | 0x32, _) => return self.translate(DOS, &[], Answer::Pointer(Ds, Bx)),
            (0x25, _) => return self.set_dos_vector(al),
            (0x26 | 0x55, _) => return self.name_psp(Dx),
            (0x29, _) => &[(Ds, Si, TAIL), (Es, Di, FCB)],
            (0x2F, _) => return self.give_pointer(self.dta()),
            (0x34 | 0x52, _) => return self.translate(DOS, &[], Answer::Pointer(Es, Bx)),
            (0x35, _) => return self.give_pointer(self.vector(al)),
            (0x38, _) if self.r.word(Dx) != 0xFFFF => &[(Ds, Dx, 34)],
            (0x39..=0x3D | 0x41 | 0x43 | 0x5A | 0x5B, _) | (0x71, 0x39..=0x3B | 0x41 | 0x43) => &[(Ds, Dx, PATH)],
            (0x3F | 0x40, _) => return self.transfer_piece(0),
            (0x44, 0x02..=0x05) | (0x65, 0x21) => &[(Ds, Dx, count)],
            (0x44, 0x0C | 0x0D) | (0x65, 0x22) | (0x69, _) | (0x71, 0xA6) => &[(Ds, Dx, PATH)],
            (0x47 | 0x6C, _) | (0x71, 0x47 | 0x6C) => &[(Ds, Si, PATH)],
            (0x48..=0x4A, _) => return self.manage_memory(ah),
            (0x4B, 0x00) => return self.execute(),
            (0x4E, _) => return self.use_dta(PATH),
            (0x4F, _) => return self.use_dta(0),
            (0x50, _) => return self.name_psp(Bx),
            (0x51 | 0x62, _) => return self.translate(DOS, &[], Answer::Psp),
            (0x56, _) | (0x71, 0x56) => &[(Ds, Dx, PATH), (Es, Di, PATH)],
            (0x5D, 0x06) | (0x63, 0x00) => return self.translate(DOS, &[], Answer::Pointer(Ds, Si)),
            (0x60, _) | (0x71, 0x60 | 0xA8) => &[(Ds, Si, PATH), (Es, Di, PATH)],
            (0x65, 0x01..=0x07) => &[(Es, Di, count)],
            (0x71, 0x4E) => &[(Ds, Dx, PATH), (Es, Di, LONG_FIND_DATA)],
            (0x71, 0x4F) => &[(Es, Di, LONG_FIND_DATA)],
            (0x71, 0xA0) | (0x73, 0x03) => &[(Ds, Dx, PATH), (Es, Di, count)],
            (0x71, 0xA7) if self.r.low(Bx) == 0 => &[(Ds, Si, 8)],
            (0x71, 0xA7) => &[(Es, Di, 8)],
            _ => return self.reflect(DOS),
        };
        self.translate(DOS, arguments, Answer::Plain)
    }

    /// A string that is longer than a loan is cut short.
    fn print_string(&mut self) -> Step {
        let start = self.linear(self.pointer(Ds, Dx))?;
        let is_text = |index: &u16| self.call.memory.read_u8(start.wrapping_add((*index).into())) != b'$';
        let length = (0..LARGEST_LOAN - 1).take_while(is_text).count() as u16;
        let mut request = self.request();
        let copy = self.reserve(&mut request, length + 1);
        let text = [self.call.memory.read_vec(start, length.into()), vec![b'$']].concat();
        self.call.memory.write(copy.linear(), &text);
        request.substitute(Ds, Dx, copy);
        self.send(DOS, request)
    }

    fn give_pointer(&mut self, pointer: Far) -> Step {
        self.set_pointer(Es, Bx, pointer);
        Ok(())
    }

    fn set_dos_vector(&mut self, vector: u8) -> Step {
        // DOS has no way to say that this has failed.
        _ = self.set_vector(vector, self.pointer(Ds, Dx));
        self.outcome = Outcome::Done;
        Ok(())
    }

    fn dta(&self) -> Far {
        self.client().dta.unwrap_or(Far::new(self.client().psp_selector, 0x80))
    }

    fn set_dta(&mut self) -> Step {
        self.client_mut().dta = Some(self.pointer(Ds, Dx));
        self.outcome = Outcome::Done;
        Ok(())
    }

    /// A call that uses the DTA, and `length` bytes at DS:DX.
    fn use_dta(&mut self, length: u16) -> Step {
        let mut request = self.request();
        if length > 0 {
            self.lend(&mut request, (Ds, Dx, length))?;
        }
        let copy = SegOff::new(self.client().private, PRIVATE_DTA);
        self.lend_at(&mut request, self.dta(), copy, DTA, None)?;
        self.call.memory.write_far(CURRENT_DTA, copy);
        self.send(DOS, request)
    }

    /// The segment that a selector stands for.
    fn segment_of(&self, selector: u16) -> Step<u16> {
        self.linear(Far::new(selector, 0)).map(|base| (base / 16) as u16)
    }

    /// A call that names a PSP in a register.
    fn name_psp(&mut self, reg: Reg) -> Step {
        let (mut request, segment) = (self.request(), self.segment_of(self.r.word(reg))?);
        request.substitute(Es, reg, SegOff::new(segment, segment));
        self.send(DOS, request)
    }

    /// As under Windows, function 00h ends a PSP that the client has made, and returns.
    fn end_child_psp(&mut self) -> Step {
        let (child, memory) = (Psp::current(self.call.memory), &*self.call.memory);
        // The client may have put a selector in place of the parent's segment.
        let named = child.parent(memory);
        let selected = self.visible(named.0).ok().map(|found| Psp((found.base() >> 4) as u16));
        let parent = selected.filter(|_| Some(named) != self.client().psp).unwrap_or(named);
        child.set_parent(self.call.memory, parent);
        child.set_exit_address(self.call.memory, Stub::RealReturn.real(0));
        let mut request = self.request();
        request.registers.set_word(Ax, 0x4C00);
        request.answer = Answer::Child;
        self.send(DOS, request)
    }

    fn manage_memory(&mut self, function: u8) -> Step {
        let reply = match function {
            0x48 => self.allocate_for_dos(),
            0x49 => self.free_tiled(self.r[Es]),
            _ => self.resize_tiled(self.r[Es]),
        };
        self.answer(reply.map_err(|error| match error {
            Error::InvalidSelector | Error::InvalidHandle => Error::InvalidBlock,
            Error::DescriptorUnavailable => Error::NotEnoughMemory,
            other => other,
        }));
        self.outcome = Outcome::Done;
        Ok(())
    }

    /// A 16-bit client's block is as in real mode. A 32-bit one's has no environment, and 8 bytes for each pointer.
    fn execute(&mut self) -> Step {
        let (block, width) = (self.pointer(Es, Bx), self.width());
        let named = if width == 4 { 0 } else { self.read(self.linear(block)?, 2) as u16 };
        let mut parameters = if named == 0 { 0 } else { self.segment_of(named)? }.to_le_bytes().to_vec();
        let mut request = self.request();
        self.lend(&mut request, (Ds, Dx, PATH))?;
        for (index, length) in (0..).zip([TAIL, 16, 16]) {
            let at = self.linear(block.plus(if width == 4 { 8 * index } else { 2 + 4 * index }))?;
            let pointer = Far::new(self.read(at.wrapping_add(width), 2) as u16, self.read(at, width));
            let bytes = self.linear(pointer).map(|start| self.call.memory.read_vec(start, length.into()));
            let copy = self.reserve(&mut request, length);
            self.call.memory.write(copy.linear(), &bytes.unwrap_or(vec![0; length.into()]));
            parameters.extend(far_bytes(copy));
        }
        let copy = self.reserve(&mut request, parameters.len() as u16);
        self.call.memory.write(copy.linear(), &parameters);
        request.substitute(Es, Bx, copy);
        request.answer = Answer::Child;
        self.send(DOS, request)
    }

    fn is_reading(&self) -> bool {
        self.r.word(Ax).to_be_bytes()[0] == READ
    }

    /// Reads or writes as much as can be lent, after `done` bytes.
    fn transfer_piece(&mut self, done: u32) -> Step {
        let piece = (self.offset(Cx) - done).min(LARGEST_LOAN.into()) as u16;
        let mut request = self.request();
        let buffer = self.reserve(&mut request, piece);
        if piece > 0 {
            let start = self.linear(self.pointer(Ds, Dx).plus(done))?;
            if !self.is_reading() {
                let mut bytes = vec![0; piece.into()];
                self.call.load(start, &mut bytes);
                self.call.memory.write(buffer.linear(), &bytes);
            }
        }
        request.point(Ds, Dx, buffer);
        request.registers.set_word(Cx, piece);
        self.send_as(self.real_handler(DOS), request.registers, request.free, Errand::Transfer { done, piece, buffer })
    }

    pub(in crate::dos::dpmi) fn end_piece(
        &mut self,
        done: u32,
        piece: u16,
        buffer: SegOff,
        answer: &Registers,
    ) -> Step {
        if answer.has(Flag::Carry) {
            self.set_offset(Ax, answer.word(Ax).into());
            self.r.set_flag(Flag::Carry, true);
            return Ok(());
        }
        let moved = answer.word(Ax).min(piece);
        if self.is_reading() && moved > 0 {
            let bytes = self.call.memory.read_vec(buffer.linear(), moved.into());
            self.call.store(self.linear(self.pointer(Ds, Dx).plus(done))?, &bytes);
        }
        let done = done + u32::from(moved);
        if moved == piece && done < self.offset(Cx) {
            return self.transfer_piece(done);
        }
        self.set_offset(Ax, done);
        self.r.set_flag(Flag::Carry, false);
        Ok(())
    }
}
