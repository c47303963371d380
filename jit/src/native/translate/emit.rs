//! The integer machine, on Cranelift values.

use super::{Ending, Translator, build::at, flags::Source, memory::Place, symbol::Symbol};
use crate::{
    Flag, Model, Seg,
    Width::{self, Dword, Qword, Word},
    decode::Insn,
    native::runtime::{self, Group},
    semantics::{
        emit::{Abort, Emit, Field, Flow, Intent},
        flags::{Arithmetic, Condition},
        value::{Alu, Value},
    },
};

fn offset_of(field: Field) -> usize {
    match field {
        Field::Direction => at!(cpu.flags.direction),
        Field::SystemFlags => at!(cpu.flags.system),
        Field::Request => at!(request),
        Field::FpuControl => at!(cpu.fpu.control),
        Field::FpuCondition => at!(cpu.fpu.condition),
        Field::FpuExceptions => at!(cpu.fpu.exceptions),
    }
}

impl Translator<'_> {
    /// Calls a function that takes, last, the budget as it is once the current instruction is done.
    fn call_port(&mut self, function: *const (), arguments: &[Symbol]) -> Symbol {
        let budget = self.sub(Symbol::new(Qword, self.state.budget), self.state.spent + 1);
        self.release_registers();
        let answer = self.call_runtime(function, &[arguments, &[budget]].concat());
        self.recall_budget(1);
        answer
    }
}

impl Emit for Translator<'_> {
    type Place = Place;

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
            Symbol::constant(Word, self.current.cs.into())
        } else {
            self.recall(at!(cpu.selectors) + 2 * seg as usize, Word)
        }
    }

    fn admit_segment(&mut self, seg: Seg, selector: Symbol) -> Flow {
        self.admit(seg, selector);
        Ok(())
    }

    fn set_segment(&mut self, seg: Seg, selector: Symbol) {
        self.load_segment(seg, selector);
    }

    fn field(&mut self, field: Field) -> Symbol {
        let value = self.state.fields[field as usize].unwrap_or_else(|| self.recall(offset_of(field), field.width()));
        *self.state.fields[field as usize].insert(value)
    }

    fn set_field(&mut self, field: Field, value: Symbol) {
        if self.state.fields[field as usize].replace(value) != Some(value) {
            self.record(offset_of(field), value);
        }
    }

    fn immediate(&mut self, insn: &Insn, width: Width) -> Symbol {
        self.operand_field(insn.immediate_bytes, insn.immediate, width)
    }

    fn displacement(&mut self, insn: &Insn, width: Width) -> Symbol {
        self.operand_field(insn.displacement_bytes, insn.address.displacement, width)
    }

    fn place(&mut self, seg: Seg, offset: Symbol, width: Width, intent: Intent) -> Flow<Place> {
        Ok(self.find(seg, offset, width, intent))
    }

    fn load(&mut self, place: Place) -> Symbol {
        self.fetch(place)
    }

    fn store(&mut self, place: Place, value: Symbol) {
        self.deposit(place, value);
    }

    fn vector(&mut self, number: Symbol) -> Symbol {
        let number = self.unsigned(number, Dword);
        let linear = self.shl(number, 2);
        let host = self.host_address(linear);
        self.load_at(host, 0, Dword)
    }

    fn input(&mut self, port: Symbol, width: Width) -> Flow<Symbol> {
        let answer = self.call_port(runtime::input as *const (), &[port, Symbol::quad(width.bytes())]);
        self.current.leaves = Some(self.shr(answer, 32));
        Ok(self.unsigned(answer, width))
    }

    fn output(&mut self, port: Symbol, value: Symbol) -> Flow {
        self.current.leaves = Some(self.call_port(runtime::output as *const (), &[port, Self::size_of(value), value]));
        Ok(())
    }

    fn flag(&mut self, flag: Flag) -> Symbol {
        self.read_flag(flag)
    }

    fn set_flag(&mut self, flag: Flag, value: Symbol) {
        self.define(Group::of(flag), Source::Given(value));
    }

    fn set_result(&mut self, result: Symbol) {
        self.define(Group::Result, Source::Given(result));
    }

    fn set_arithmetic(&mut self, arithmetic: Arithmetic<Symbol>) {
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

    fn jump(&mut self, ip: Symbol) {
        self.current.ending = Ending::Jump { cs: self.cs(), ip };
    }

    fn jump_far(&mut self, cs: Symbol, ip: Symbol) {
        self.load_segment(Seg::Cs, cs);
        self.current.ending = Ending::Jump { cs, ip };
    }

    fn branch(&mut self, test: Symbol, target: u16) {
        self.current.ending = Ending::Branch { test, target };
    }

    fn abort_if(&mut self, test: Symbol, _: Abort) -> Flow {
        self.side_exit_if(test);
        Ok(())
    }

    fn attend_if(&mut self, test: Symbol) -> Flow {
        self.side_exit_if(test);
        Ok(())
    }

    /// No interrupt becomes due in compiled code, so it is enough that the run cannot end here.
    fn shadow(&mut self) -> Flow {
        self.facts.cost += 1;
        Ok(())
    }

    fn delegate(&mut self, _: &Insn) -> Flow {
        self.hand_over();
        Ok(())
    }
}
