//! The integer machine, on Cranelift values.

use super::{
    accesses::{Accesses, Pointer},
    build::helper,
    state::Source,
    symbol::Symbol,
    translator::{Ending, Translator},
};
use crate::{
    Flag, Model, Seg,
    Width::{self, Dword, Qword, Word},
    codegen,
    cpu::{Arithmetic, Intent},
    decode::{Insn, Op},
    runtime::{Group, Reason, at, field_at, segment_at},
    semantics::{
        condition::Condition,
        emit::{Abort, Emit, Field, Flow},
    },
    value::{Alu, Value},
};

impl Translator<'_> {
    /// Gets ready to call the bus, and gives the budget as it is once the current instruction is done.
    fn before_port(&mut self) -> Symbol {
        self.release_registers();
        self.state.accesses = Accesses::default();
        self.sub(Symbol::new(Qword, self.state.budget), self.state.spent + 1)
    }
}

impl Emit for Translator<'_> {
    type Pointer = Pointer;

    fn model(&self) -> Model {
        self.plan.model
    }

    fn register(&mut self, number: u8, width: Width) -> Symbol {
        self.read_register(number, width)
    }

    fn set_register(&mut self, number: u8, value: Symbol) {
        self.write_register(number, value);
    }

    fn selector(&mut self, seg: Seg) -> Symbol {
        if seg == Seg::Cs {
            Symbol::constant(Word, self.current.site.pc.selector().into())
        } else {
            self.read_runtime(segment_at!(seg, segment.selector), Word)
        }
    }

    fn admit_segment(&mut self, seg: Seg, selector: Symbol) -> Flow {
        codegen::admit_segment(self, seg, selector)
    }

    fn set_segment(&mut self, seg: Seg, selector: Symbol) {
        self.store_last_instruction();
        codegen::load_segment(self, seg, selector);
    }

    fn field(&mut self, field: Field) -> Symbol {
        let value =
            self.state.fields[field as usize].unwrap_or_else(|| self.read_runtime(field_at(field), field.width()));
        *self.state.fields[field as usize].insert(value)
    }

    fn set_field(&mut self, field: Field, value: Symbol) {
        if self.state.fields[field as usize].replace(value) != Some(value) {
            self.write_runtime(field_at(field), value);
        }
    }

    fn immediate(&mut self, insn: &Insn, width: Width) -> Symbol {
        codegen::operand_field(self, insn.immediate_bytes, insn.immediate, width)
    }

    fn displacement(&mut self, insn: &Insn, width: Width) -> Symbol {
        codegen::operand_field(self, insn.displacement_bytes, insn.address.displacement, width)
    }

    fn check(&mut self, seg: Seg, offset: Symbol, size: u32, intent: Intent) -> Flow<Pointer> {
        Ok(self.check_access(seg, offset, size, intent))
    }

    fn part(&mut self, pointer: Pointer, skip: u32, width: Width) -> Pointer {
        self.narrowed(pointer, skip, width)
    }

    fn load(&mut self, pointer: Pointer) -> Symbol {
        self.load_guest(pointer)
    }

    fn store(&mut self, pointer: Pointer, value: Symbol) {
        self.store_guest(pointer, value);
    }

    fn vector(&mut self, number: Symbol) -> Symbol {
        let number = self.unsigned(number, Dword);
        let linear = self.shl(number, 2);
        let host = self.host_address(linear);
        self.load_at(host, 0, Dword)
    }

    fn input(&mut self, port: Symbol, width: Width) -> Flow<Symbol> {
        let budget = self.before_port();
        let answer = self.ask(helper!(input), [self.runtime_pointer(), port, Symbol::dword(width.bytes()), budget]);
        self.reload_budget(1);
        self.current.leaves = Some(self.shr(answer, 32));
        Ok(self.unsigned(answer, width))
    }

    fn output(&mut self, port: Symbol, value: Symbol) -> Flow {
        let (budget, size) = (self.before_port(), Symbol::dword(value.width().bytes()));
        self.current.leaves = Some(self.ask(helper!(output), [self.runtime_pointer(), port, size, value, budget]));
        self.reload_budget(1);
        Ok(())
    }

    fn flag(&mut self, flag: Flag) -> Symbol {
        let value = self.read_flag(flag);
        self.current.carry = if flag == Flag::Carry { Some(value) } else { self.current.carry };
        value
    }

    fn set_flag(&mut self, flag: Flag, value: Symbol) {
        self.define(Group::of(flag), Source::Given(value));
    }

    fn set_result(&mut self, result: Symbol) {
        self.define(Group::Result, Source::Given(result));
    }

    fn set_arithmetic(&mut self, arithmetic: Arithmetic<Symbol>) {
        if arithmetic.operation.sets_carry() {
            let op = self.current.insn.op;
            self.state.keeps_result = matches!(op, Op::Add | Op::Sub | Op::Neg | Op::Xadd);
            self.state.carry_in = self.current.carry;
        }
        for group in Group::ALL.into_iter().filter(|&group| group != Group::Carry || arithmetic.operation.sets_carry())
        {
            self.define(group, Source::Arithmetic(arithmetic));
        }
    }

    fn flags_unless_zero(&mut self, count: Symbol, define: impl FnOnce(&mut Self)) {
        self.define_unless_zero(count, define);
    }

    fn condition(&mut self, condition: Condition) -> Symbol {
        self.read_condition(condition)
    }

    fn code_offset(&mut self, offset: u32) -> Symbol {
        codegen::code_offset(self, offset)
    }

    fn jump(&mut self, eip: Symbol) {
        let origin = codegen::code_offset(self, 0);
        self.current.ending = Ending::Jump { cs: self.selector(Seg::Cs), eip: self.sub(eip, origin) };
    }

    fn jump_relative(&mut self, insn: &Insn) {
        self.current.ending = Ending::Jump { cs: self.selector(Seg::Cs), eip: Symbol::dword(insn.immediate) };
    }

    fn jump_far(&mut self, cs: Symbol, eip: Symbol) {
        self.set_segment(Seg::Cs, cs);
        self.current.ending = Ending::Jump { cs, eip };
    }

    fn branch(&mut self, _: &Insn, test: Symbol) {
        self.current.ending = Ending::Branch(test);
    }

    fn abort_if(&mut self, test: Symbol, _: Abort) -> Flow {
        self.attend_if(test)
    }

    fn attend_if(&mut self, test: Symbol) -> Flow {
        self.side_exit_if(test, Reason::Left);
        Ok(())
    }

    /// The survey has seen to it.
    fn shadow(&mut self) -> Flow {
        Ok(())
    }

    fn delegate(&mut self, insn: &Insn) -> Flow {
        if insn.is_bulk() {
            self.repeat()
        } else {
            self.take_slow_path()
        };
        Ok(())
    }
}
