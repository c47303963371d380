//! Lazy flags. Each group remembers what it follows from, and is worked out only where it is read.

use super::{Translator, build::at, symbol::Symbol};
use crate::{
    Flag,
    Width::{self, Byte, Dword, Qword},
    native::runtime::{self, Group, tag},
    semantics::{
        flags::{self, Arithmetic, Condition, Operation},
        value::{Alu, Relation, Value},
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// It is in the context, or nothing will ever ask for it.
    Stored,
    /// A truth value, or for `Group::Result` a result.
    Given(Symbol),
    Arithmetic(Arithmetic<Symbol>),
    /// As `Stored` if `kept` holds, and otherwise as `Given`, at the group's own width.
    Perhaps {
        kept: Symbol,
        given: Symbol,
    },
}

impl Group {
    pub(super) fn of(flag: Flag) -> Self {
        match flag {
            Flag::Carry => Self::Carry,
            Flag::Overflow => Self::Overflow,
            Flag::Adjust => Self::Adjust,
            _ => Self::Result,
        }
    }

    pub(super) fn width(self) -> Width {
        if self == Self::Result { Qword } else { Byte }
    }

    fn offset(self) -> usize {
        [at!(cpu.flags.carry), at!(cpu.flags.overflow), at!(cpu.flags.adjust), at!(cpu.flags.result)][self as usize]
    }

    pub(super) fn members(set: u8) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |group| set & group.bit() != 0)
    }
}

impl Translator<'_> {
    pub(super) fn define(&mut self, group: Group, source: Source) {
        self.facts.flags_set |= group.bit();
        self.state.stored_flags &= !group.bit();
        self.state.flags[group as usize] = source;
    }

    /// A group as `Source::Given` would have it.
    fn derive(&mut self, group: Group, source: Source) -> Symbol {
        match (source, group) {
            (Source::Given(value), _) => value,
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
                self.facts.flags_read |= group.bit() & !self.facts.flags_set;
                let tag = self.recall(at!(native.tags) + group as usize, Byte);
                let budget = self.state.budget;
                let settle = |this: &mut Self| {
                    let budget = this.call_runtime(runtime::settle_keeping as *const (), &[Symbol::new(Qword, budget)]);
                    Some(this.value(budget))
                };
                self.state.budget = self.either(tag, settle, |_| Some(budget)).unwrap_or(budget);
                let stored = self.recall(group.offset(), group.width());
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
        if group == Group::Result { flags::of_result(self, value, flag) } else { value }
    }

    /// After CMP or SUB, a condition is one comparison of the operands.
    pub(super) fn read_condition(&mut self, condition: Condition) -> Symbol {
        let [carry, overflow, _, result] = self.state.flags;
        let Source::Arithmetic(Arithmetic { operation: Operation::Sub, a, b, .. }) = result else {
            return flags::condition(self, condition);
        };
        let relation = match condition.test() {
            Condition::BELOW_OR_EQUAL if carry == result => Relation::BelowOrEqual,
            Condition::EQUAL => Relation::Equal,
            Condition::LESS if overflow == result => Relation::Less,
            Condition::LESS_OR_EQUAL if overflow == result => Relation::LessOrEqual,
            _ => return flags::condition(self, condition),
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
        let (before, set, kept) = (self.state.flags, self.facts.flags_set, self.equal(count, 0));
        define(self);
        self.facts.flags_set = set;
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
        self.facts.flags_exposed |= set & !self.facts.flags_set;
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
                    self.record(group.offset(), value);
                }
                Source::Arithmetic(arithmetic) => {
                    tags[group as usize] = tag::of(arithmetic.operation, arithmetic.result.width());
                    if stored & group.bit() == 0 && !recorded.contains(&arithmetic) {
                        self.record_operands(arithmetic);
                        recorded.push(arithmetic);
                    }
                }
                Source::Perhaps { kept, given } => {
                    untouched |= group.bit();
                    let given = self.stored_form(group, given);
                    for (offset, new) in
                        [(group.offset(), given), (at!(native.tags) + group as usize, Symbol::constant(Byte, 0))]
                    {
                        let old = self.recall(offset, new.width());
                        let value = self.select(kept, old, new);
                        self.record(offset, value);
                    }
                }
            }
        }
        if untouched == 0 {
            return self.record(at!(native.tags), Symbol::constant(Dword, u32::from_le_bytes(tags).into()));
        }
        for group in Group::members(set & !untouched) {
            self.record(at!(native.tags) + group as usize, Symbol::constant(Byte, tags[group as usize].into()));
        }
    }

    fn stored_form(&mut self, group: Group, value: Symbol) -> Symbol {
        if group == Group::Adjust { self.shl(value, Flag::Adjust as i64) } else { self.signed(value, group.width()) }
    }

    fn record_operands(&mut self, arithmetic: Arithmetic<Symbol>) {
        if !arithmetic.operation.sets_carry() {
            return self.record(at!(native.stepped), arithmetic.result);
        }
        self.record(at!(native.a), arithmetic.a);
        self.record(at!(native.b), arithmetic.b);
        if matches!(arithmetic.operation, Operation::AddWithCarry | Operation::SubWithBorrow) {
            self.record(at!(native.result), arithmetic.result);
        }
    }
}
