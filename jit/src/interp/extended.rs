//! The x87's extended and hosted forms, on numbers.

use super::interpreter::Interpreter;
use crate::{
    Seg,
    Width::{self, Qword, Word},
    context::Span,
    decode::Insn,
    semantics::{
        emit::{Abort, Emit, Flow},
        x87::{Extended, ExtendedEmit},
    },
    value::{Int, Value},
    x87::{
        IN_HOST,
        exact::{F80, Pointer, Transfer},
        host,
        routines::{self, Routine},
    },
};

impl ExtendedEmit for Interpreter<'_, '_> {
    #[inline(always)]
    fn extended(&mut self, number: u8) -> Extended<Int> {
        let F80 { significand, sign_exponent } = self.context.cpu.fpu.exact.regs[usize::from(number & 7)];
        Extended {
            significand: Int::constant(Qword, significand),
            sign_exponent: Int::constant(Word, sign_exponent.into()),
        }
    }

    #[inline(always)]
    fn set_extended(&mut self, number: u8, value: Extended<Int>) {
        self.context.cpu.fpu.exact.regs[usize::from(number & 7)] =
            F80 { significand: value.significand.bits, sign_exponent: value.sign_exponent.bits as u16 };
    }

    #[inline(always)]
    fn c1(&mut self) -> Int {
        Int::constant(Word, self.context.cpu.fpu.c1.into())
    }

    #[inline(always)]
    fn may_host_have_c1(&self) -> bool {
        self.context.cpu.fpu.c1 == IN_HOST
    }

    #[inline(always)]
    fn set_c1(&mut self, word: Int) {
        self.context.cpu.fpu.c1 = word.bits as u16;
    }

    #[inline(always)]
    fn note_instruction(&mut self, insn: &Insn, offset: Option<Int>) {
        let (start, cpu) = (self.code_offset(insn.ip()).bits as u32, &mut self.context.cpu);
        cpu.fpu.exact.code = Pointer { selector: cpu.seg(Seg::Cs), offset: start };
        cpu.fpu.exact.opcode = u16::from_le_bytes([insn.immediate as u8, insn.detail]);
        if let Some(offset) = offset {
            cpu.fpu.exact.operand = Pointer { selector: cpu.seg(insn.address.seg), offset: offset.bits as u32 };
        }
    }

    #[inline(always)]
    fn forget_instruction(&mut self) {
        let exact = &mut self.context.cpu.fpu.exact;
        exact.code = Pointer::default();
        exact.opcode = 0;
        exact.operand = Pointer::default();
    }

    #[inline(always)]
    fn call_routine(&mut self, routine: Routine, arguments: [u8; 4], operand: Int) -> Flow {
        let entry = routines::ENTRIES[routine.number()];
        let answer = entry(&mut self.context.cpu.fpu, u32::from_le_bytes(arguments), operand.bits);
        if answer == routines::DECLINED { Err(Abort::Declined) } else { Ok(()) }
    }

    #[inline(always)]
    fn routine_result(&mut self, width: Width) -> Int {
        Int::constant(width, self.context.cpu.fpu.buffer[0])
    }

    #[inline(always)]
    fn on_host(&mut self, code: host::Code, test: Int) -> Int {
        // SAFETY: the decoder has found the instruction valid, it has no memory operand, and the form is hosted.
        Int::constant(Word, unsafe { host::execute(code.0.into(), test.bits) }.into())
    }

    #[inline(always)]
    fn on_host_with(&mut self, code: host::Code, span: Span, transfer: Transfer) {
        let first = span.part(0, span.size.min(Qword.bytes()));
        let second = (span.size > first.size).then(|| span.part(first.size, Word.bytes()));
        let mut buffer = [0_u64; 2];
        if matches!(transfer, Transfer::Read(_)) {
            buffer = [self.load(first).bits, second.map_or(0, |second| self.load(second).bits)];
        }
        // SAFETY: the decoder has found the instruction valid, its operand fits the buffer, and the form is hosted.
        unsafe { host::execute(code.0.into(), buffer.as_mut_ptr().expose_provenance() as u64) };
        if matches!(transfer, Transfer::Write(_)) {
            // Reading more than the host has just written would have to wait for the cache.
            let width = Width::of_bytes(first.size as u8);
            let bits = match width {
                Word => (buffer[0] as u16).into(),
                Width::Dword => (buffer[0] as u32).into(),
                _ => buffer[0],
            };
            self.store(first, Int::constant(width, bits));
            if let Some(second) = second {
                self.store(second, Int::constant(Word, (buffer[1] as u16).into()));
            }
        }
    }

    #[inline(always)]
    fn load_host_control(&mut self, _: Int) {
        let address = std::ptr::from_ref(&self.context.cpu.fpu.control).expose_provenance() as u64;
        // SAFETY: the word is there to be read, and the caller has seen that it masks every exception.
        unsafe { host::execute(host::Code::LOAD_CONTROL.0.into(), address) };
    }
}
