//! Lazy flags. Each group remembers what it follows from, and is worked out only where it is read.

use super::{build::helper, state::Source, symbol::Symbol, translator::Translator};
use crate::{
    Flag,
    Width::{Byte, Dword, Qword},
    cpu::{Arithmetic, Operation, of_result},
    runtime::{Group, at, tag},
    semantics::{condition::Condition, emit::Emit},
    value::{Alu, Binary, Relation, Value},
};

impl Group {
    fn offset(self) -> usize {
        [
            at!(context.cpu.flags.carry),
            at!(context.cpu.flags.overflow),
            at!(context.cpu.flags.adjust),
            at!(context.cpu.flags.result),
        ][self as usize]
    }
}

impl Translator<'_> {
    pub(super) fn define(&mut self, group: Group, source: Source) {
        self.state.stored_flags &= !group.bit();
        self.state.flags[group as usize] = source;
    }

    /// A group as `Source::Given` would have it.
    fn derive(&mut self, group: Group, source: Source) -> Symbol {
        match (source, group) {
            (Source::Given(value), _) => value,
            (Source::Arithmetic(Arithmetic { operation, a, b, .. }), Group::Carry)
                if matches!(operation, Operation::AddWithCarry | Operation::SubWithBorrow)
                    && let Some(carry) = self.state.carry_in =>
            {
                // The same again, with room for the carry.
                let op = if operation.subtracts() { Binary::Sub } else { Binary::Add };
                let terms = [a, b, carry].map(|term| self.unsigned(term, Qword));
                let sum = terms[1..].iter().fold(terms[0], |sum, &term| self.binary(op, sum, term));
                self.bit(sum, if operation.subtracts() { 63 } else { i64::from(a.width().bits()) })
            }
            (Source::Arithmetic(arithmetic), Group::Carry) => arithmetic.carry(self),
            (Source::Arithmetic(arithmetic), Group::Overflow) => arithmetic.overflow(self),
            (Source::Arithmetic(arithmetic), Group::Result) => arithmetic.result,
            (Source::Arithmetic(arithmetic), Group::Adjust) => {
                let byte = arithmetic.adjust(self);
                self.bit(byte, Flag::Adjust as i64)
            }
            (Source::Perhaps { kept, given }, _) => {
                let old = self.derive(group, Source::Stored);
                self.select(kept, old, given)
            }
            (Source::Stored, _) => {
                let tag = self.read_runtime(at!(lazy.tags) + group as usize, Byte);
                let budget = self.state.budget;
                let evaluate = |this: &mut Self| {
                    this.call(helper!(evaluate_flags), [this.runtime_pointer(), Symbol::new(Qword, budget)])
                };
                self.state.budget = self.either(tag, evaluate, |_| Some(budget)).unwrap_or(budget);
                let stored = self.read_runtime(group.offset(), group.width());
                if group == Group::Adjust { self.bit(stored, Flag::Adjust as i64) } else { stored }
            }
        }
    }

    /// A group's present value, at its own width.
    pub(super) fn group_value(&mut self, group: Group) -> Symbol {
        self.sized(group, self.state.flags[group as usize])
    }

    fn sized(&mut self, group: Group, source: Source) -> Symbol {
        let value = self.derive(group, source);
        self.signed(value, group.width())
    }

    pub(super) fn read_flag(&mut self, flag: Flag) -> Symbol {
        let group = Group::of(flag);
        let value = self.derive(group, self.state.flags[group as usize]);
        if group == Group::Result { of_result(self, value, flag) } else { value }
    }

    /// After CMP or SUB, a condition is one comparison of the operands, and after TEST one of its result.
    pub(super) fn read_condition(&mut self, condition: Condition) -> Symbol {
        let [carry, overflow, _, result] = self.state.flags;
        let (relation, a, b) = match (result, condition.test()) {
            (Source::Arithmetic(Arithmetic { operation: Operation::Sub, a, b, .. }), test) => match test {
                Condition::BELOW_OR_EQUAL if carry == result => (Relation::BelowOrEqual, a, b),
                Condition::EQUAL if !self.state.keeps_result => (Relation::Equal, a, b),
                Condition::LESS if overflow == result => (Relation::Less, a, b),
                Condition::LESS_OR_EQUAL if overflow == result => (Relation::LessOrEqual, a, b),
                _ => return condition.holds(self, Self::flag),
            },
            // A quadword may stand for both SF and ZF at once.
            (Source::Given(a), Condition::LESS_OR_EQUAL)
                if a.width() < Qword && overflow == Source::Given(Symbol::constant(Byte, 0)) =>
            {
                (Relation::LessOrEqual, a, Symbol::constant(a.width(), 0))
            }
            _ => return condition.holds(self, Self::flag),
        };
        let holds = self.compare(relation, a, b);
        if condition.is_negated() { self.not(holds) } else { holds }
    }

    pub(super) fn define_unless_zero(&mut self, count: Symbol, define: impl FnOnce(&mut Self)) {
        match count.known() {
            Some(0) => return,
            Some(_) => return define(self),
            None => {}
        }
        let (before, kept) = (self.state.flags, self.equal(count, 0));
        define(self);
        for (group, old) in Group::ALL.into_iter().zip(before) {
            if self.state.flags[group as usize] == old {
                continue;
            }
            let new = self.group_value(group);
            self.state.flags[group as usize] = match old {
                Source::Stored => Source::Perhaps { kept, given: new },
                Source::Perhaps { kept: earlier, given } => {
                    Source::Perhaps { kept: self.and(kept, earlier), given: self.select(kept, given, new) }
                }
                _ => {
                    let old = self.sized(group, old);
                    Source::Given(self.select(kept, old, new))
                }
            };
        }
    }

    /// Puts the groups in `set` into the context. The context's other groups mean nothing afterwards.
    pub(super) fn store_flags(&mut self, set: u8) {
        let stored = self.state.stored_flags;
        if Group::members(set & !stored).all(|group| self.state.flags[group as usize] == Source::Stored) {
            return;
        }
        self.state.stored_flags = set;
        let (mut tags, mut untouched, mut recorded) = ([tag::STORED; 4], 0, Vec::new());
        for group in Group::members(set) {
            match self.state.flags[group as usize] {
                Source::Stored => untouched |= group.bit(),
                Source::Given(Symbol::Known(bit)) if group != Group::Result => {
                    tags[group as usize] = tag::CLEAR + bit.bits as u8
                }
                Source::Given(_) if stored & group.bit() != 0 => {}
                Source::Given(value) => {
                    let value = self.stored_form(group, value);
                    self.write_runtime(group.offset(), value);
                }
                Source::Arithmetic(arithmetic) => {
                    tags[group as usize] =
                        tag::of(arithmetic.operation, arithmetic.result.width(), self.state.keeps_result);
                    if stored & group.bit() == 0 && !recorded.contains(&arithmetic) {
                        self.store_operands(arithmetic);
                        recorded.push(arithmetic);
                    }
                }
                Source::Perhaps { kept, given } => {
                    untouched |= group.bit();
                    let given = self.stored_form(group, given);
                    for (offset, new) in
                        [(group.offset(), given), (at!(lazy.tags) + group as usize, Symbol::constant(Byte, 0))]
                    {
                        let old = self.read_runtime(offset, new.width());
                        let value = self.select(kept, old, new);
                        self.write_runtime(offset, value);
                    }
                }
            }
        }
        // All four are stored at once, because a host stalls when it loads more than it has just stored.
        let mut all = Symbol::constant(Dword, u32::from_le_bytes(tags).into());
        if untouched != 0 {
            let mask: i64 = Group::members(untouched).map(|group| 0xFF << (8 * group as u8)).sum();
            let old = self.read_runtime(at!(lazy.tags), Dword);
            let kept = self.and(old, mask);
            all = self.or(kept, all);
        }
        self.write_runtime(at!(lazy.tags), all);
    }

    /// Works out the flags of the latest arithmetic here, which is quicker than having the slow path do it.
    pub(super) fn evaluate_flags(&mut self) {
        for group in Group::ALL {
            if let source @ Source::Arithmetic(_) = self.state.flags[group as usize] {
                let value = self.derive(group, source);
                self.define(group, Source::Given(value));
            }
        }
    }

    fn stored_form(&mut self, group: Group, value: Symbol) -> Symbol {
        if group == Group::Adjust { self.shl(value, Flag::Adjust as i64) } else { self.signed(value, group.width()) }
    }

    fn store_operands(&mut self, arithmetic: Arithmetic<Symbol>) {
        let Arithmetic { operation, a, b, result } = arithmetic;
        // Whole fields are stored, because a host stalls when it loads more than it has just stored.
        let [a, b, result] = [a, b, result].map(|operand| self.unsigned(operand, Dword));
        if !operation.sets_carry() {
            return self.write_runtime(at!(lazy.stepped), result);
        }
        if !self.state.keeps_result {
            self.write_runtime(at!(lazy.a), a);
        }
        self.write_runtime(at!(lazy.b), b);
        if self.state.keeps_result || matches!(operation, Operation::AddWithCarry | Operation::SubWithBorrow) {
            self.write_runtime(at!(lazy.result), result);
        }
    }
}
