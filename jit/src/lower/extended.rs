//! The x87's extended and hosted forms, as IR.
//!
//! The extended form's registers stay in the context. Each instruction for the host's x87 is a call, which the optimiser
//! replaces with the instruction itself.

use super::{
    accesses::Pointer,
    build::helper,
    state::{LastInstruction, Selector},
    survey::MMX,
    symbol::Symbol,
    translator::Translator,
};
use crate::{
    Seg,
    Width::{self, Dword, Qword, Word},
    decode::Insn,
    runtime::{Helpers, Slot, at},
    semantics::{
        emit::{Abort, Emit, Field, Flow},
        x87::{Extended, ExtendedEmit},
    },
    value::{Alu, Value},
    vector::FIRST_MMX,
    x87::{
        IN_HOST,
        exact::{F80, Transfer},
        host,
        routines::Routine,
        words::{ROUND_TO_ZERO, ROUNDING},
    },
};

/// Where a register's significand is in the runtime, and its sign and exponent.
fn home(number: u8) -> (usize, usize) {
    let start = at!(context.cpu.fpu.exact.regs) + usize::from(number) * size_of::<F80>();
    (start + std::mem::offset_of!(F80, significand), start + std::mem::offset_of!(F80, sign_exponent))
}

impl Translator<'_> {
    /// Must also come before a segment register is loaded.
    pub(super) fn store_last_instruction(&mut self) {
        self.update_host_control();
        let LastInstruction { c1, code, operand } = std::mem::take(&mut self.state.last_instruction);
        if let Some(c1) = c1 {
            self.write_runtime(at!(context.cpu.fpu.c1), c1);
        }
        if let Some((selector, offset, opcode)) = code {
            let offset = offset.map_or(Symbol::dword(0), |offset| self.code_offset(offset));
            self.write_runtime(at!(context.cpu.fpu.exact.code.selector), selector);
            self.write_runtime(at!(context.cpu.fpu.exact.code.offset), offset);
            self.write_runtime(at!(context.cpu.fpu.exact.opcode), opcode);
        }
        if let Some((selector, offset)) = operand {
            let selector = match selector {
                Selector::Known(selector) => selector,
                Selector::In(seg) => self.selector(seg),
            };
            let offset = self.unsigned(offset, Dword);
            self.write_runtime(at!(context.cpu.fpu.exact.operand.selector), selector);
            self.write_runtime(at!(context.cpu.fpu.exact.operand.offset), offset);
        }
    }

    /// Hands MMX's registers back to the extended form.
    pub(super) fn release_mmx(&mut self) {
        self.store_registers(MMX);
        self.state.vectors[FIRST_MMX.into()..].fill(None);
        self.state.mmx_exponents = 0;
    }

    fn address_in_runtime(&mut self, offset: usize) -> Symbol {
        self.add(self.runtime_pointer(), offset as i64)
    }

    fn call_or_decline(&mut self, routine: Routine, arguments: [u8; 4], operand: Symbol) -> Flow {
        let offset = at!(helpers.routines) + routine.number() * size_of::<u64>();
        let helper = Slot::new(offset, |helpers: &Helpers| &helpers.routines[0]);
        let fpu = self.address_in_runtime(at!(context.cpu.fpu));
        let is_declined = self.ask(helper, [fpu, Symbol::dword(u32::from_le_bytes(arguments)), operand]);
        self.abort_if(is_declined, Abort::Declined)
    }

    fn call_host(&mut self, code: host::Code, argument: Symbol) -> Symbol {
        self.ask(helper!(host_x87), [Symbol::dword(code.0.into()), argument])
    }

    /// Gives the host the control word that is at this offset in the runtime.
    fn load_host_control_from(&mut self, offset: usize) {
        let address = self.address_in_runtime(offset);
        self.call_host(host::Code::LOAD_CONTROL, address);
    }

    /// Does an FLDCW that was put off, unless a later one has undone it.
    fn update_host_control(&mut self) {
        let Some(in_host) = self.state.host_control.take() else { return };
        let control = self.field(Field::FpuControl);
        let differs = self.different(control, in_host);
        let load = |this: &mut Self| {
            this.load_host_control_from(at!(context.cpu.fpu.control));
            None
        };
        self.either(differs, load, |_| None);
    }

    /// Has the host carry out an instruction that has a memory operand.
    ///
    /// C converts to an integer by FLDCW, FISTP and another FLDCW. Those loads take the host far longer than the store,
    /// and FISTTP needs neither.
    fn call_host_with(&mut self, code: host::Code, address: Symbol) {
        let (Some(in_host), Some(truncating)) = (self.state.host_control, code.truncating()) else {
            self.update_host_control();
            self.call_host(code, address);
            return;
        };
        let control = self.field(Field::FpuControl);
        let rounding = self.and(control, i64::from(ROUNDING));
        let rounds = self.different(rounding, i64::from(ROUND_TO_ZERO));
        let round = |this: &mut Self| {
            let spare = at!(context.cpu.fpu.buffer) + size_of::<u64>();
            this.write_runtime(spare, in_host);
            this.load_host_control_from(at!(context.cpu.fpu.control));
            this.call_host(code, address);
            this.load_host_control_from(spare);
            None
        };
        let truncate = |this: &mut Self| {
            this.call_host(truncating, address);
            None
        };
        self.either(rounds, round, truncate);
    }
}

impl ExtendedEmit for Translator<'_> {
    fn extended(&mut self, number: u8) -> Extended<Symbol> {
        let (low, high) = home(number);
        Extended { significand: self.read_runtime(low, Qword), sign_exponent: self.read_runtime(high, Word) }
    }

    fn set_extended(&mut self, number: u8, value: Extended<Symbol>) {
        let (low, high) = home(number);
        self.write_runtime(low, value.significand);
        self.write_runtime(high, value.sign_exponent);
    }

    fn c1(&mut self) -> Symbol {
        self.state.last_instruction.c1.unwrap_or_else(|| self.read_runtime(at!(context.cpu.fpu.c1), Word))
    }

    fn may_host_have_c1(&self) -> bool {
        self.state.last_instruction.c1.is_none_or(|c1| c1.known() == Some(IN_HOST.into()))
    }

    fn set_c1(&mut self, word: Symbol) {
        self.state.last_instruction.c1 = Some(word);
    }

    fn note_instruction(&mut self, insn: &Insn, offset: Option<Symbol>) {
        let opcode = Symbol::constant(Word, u16::from_le_bytes([insn.immediate as u8, insn.detail]).into());
        self.state.last_instruction.code = Some((self.selector(Seg::Cs), Some(insn.ip()), opcode));
        match offset {
            // CS may be another by the time that the rest is stored.
            Some(offset) if insn.address.seg == Seg::Cs => {
                self.state.last_instruction.operand = Some((Selector::Known(self.selector(Seg::Cs)), offset));
            }
            Some(offset) => self.state.last_instruction.operand = Some((Selector::In(insn.address.seg), offset)),
            None => {}
        }
    }

    fn forget_instruction(&mut self) {
        let zero = Symbol::constant(Word, 0);
        self.state.last_instruction.code = Some((zero, None, zero));
        self.state.last_instruction.operand = Some((Selector::Known(zero), zero));
    }

    fn call_routine(&mut self, routine: Routine, arguments: [u8; 4], operand: Symbol) -> Flow {
        if self.plan.is_optimised {
            let done = self.builder.create_block();
            if self.try_in_line(routine, arguments, operand, done) {
                self.call_or_decline(routine, arguments, operand)?;
                self.go_to(done, &[]);
            }
            self.builder.switch_to_block(done);
        } else {
            // Quick code stores on its way to an exit, which after the call would overwrite the routine's C1.
            self.store_everything();
            self.call_or_decline(routine, arguments, operand)?;
        }
        self.state.fields[Field::FpuExceptions as usize] = None;
        if matches!(routine, Routine::Function { .. } | Routine::Examine) {
            self.state.fields[Field::FpuCondition as usize] = None;
        }
        if !matches!(routine, Routine::Compare { .. }) {
            self.state.last_instruction.c1 = None;
        }
        Ok(())
    }

    fn routine_result(&mut self, width: Width) -> Symbol {
        self.read_runtime(at!(context.cpu.fpu.buffer), width)
    }

    fn on_host(&mut self, code: host::Code, test: Symbol) -> Symbol {
        self.update_host_control();
        let answer = self.call_host(code, test);
        self.unsigned(answer, Word)
    }

    fn on_host_with(&mut self, code: host::Code, pointer: Pointer, transfer: Transfer) {
        let is_store = matches!(transfer, Transfer::Write(_));
        if pointer.device.is_none() {
            let address = self.add(Symbol::new(Qword, pointer.host), i64::from(pointer.distance));
            self.call_host_with(code, address);
            if is_store {
                self.state.accesses.note_store(pointer.span, None);
            }
            return;
        }
        // What may be a device's has at most four bytes, and goes by way of the buffer.
        let (buffer, width) = (at!(context.cpu.fpu.buffer), Width::of_bytes(pointer.span.size as u8));
        if !is_store {
            let value = self.load_guest(pointer);
            self.write_runtime(buffer, value);
        }
        let address = self.address_in_runtime(buffer);
        self.call_host_with(code, address);
        if is_store {
            let value = self.read_runtime(buffer, width);
            self.store_guest(pointer, value);
        }
    }

    fn load_host_control(&mut self, old: Symbol) {
        if self.plan.is_optimised {
            self.state.host_control.get_or_insert(old);
        } else {
            self.load_host_control_from(at!(context.cpu.fpu.control));
        }
    }
}
