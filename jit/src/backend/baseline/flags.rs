//! How an instruction's flags reach their register: from the host's own flags wherever those are the same.

use super::{
    host::convention::{ADDS_CARRY, FLAGS, FLAGS_SHIFTS},
    record::Recorder,
    tree::{FlagEffect, Id, Kind, NewFlags, Term},
};
use crate::{
    Flag,
    Width::{Dword, Qword},
    cpu::{Arithmetic, Operation, of_result},
    decode::Op,
    runtime::packed::{INVERTED, RESULT_FLAGS, position},
    value::{Alu, Binary, Value},
};

impl NewFlags {
    pub(super) fn is_empty(&self) -> bool {
        self.arithmetic.is_none() && self.result.is_none() && self.single == [None; 3]
    }

    /// Whether none of the old flags is left.
    pub(super) fn is_whole(&self) -> bool {
        let sets_carry = self.single[0].is_some() || self.arithmetic.is_some_and(|all| all.operation.sets_carry());
        let sets_rest = self.arithmetic.is_some() || self.result.is_some() && !self.single[1..].contains(&None);
        sets_carry && sets_rest && self.count.is_none()
    }
}

impl Recorder<'_, '_> {
    /// Makes the last nodes of an instruction whose flags are wanted.
    pub(super) fn define_flags(&mut self, flags: NewFlags) -> FlagEffect {
        let is_logical = flags.single.iter().all(|flag| flag.is_some_and(|flag| flag.known() == Some(0)));
        match flags {
            NewFlags { arithmetic: Some(all), result: None, single: [None, None, None], count: None } => {
                if let Some(effect) = self.use_host_arithmetic(all) {
                    return effect;
                }
            }
            NewFlags { result: Some(Term::Node(Dword, id)), count: None, .. } if self.is_own_shift(id) => {
                return FlagEffect::Of(id);
            }
            // The manuals leave AF undefined after logic, but every chip clears it.
            NewFlags { result: Some(result @ Term::Node(width, id)), count: None, .. }
                if is_logical && width < Qword =>
            {
                let node = self.nodes[usize::from(id)];
                let is_logic = matches!(node.kind, Kind::Binary(Binary::And | Binary::Or | Binary::Xor, ..));
                return if is_logic && node.width == width { FlagEffect::Of(id) } else { FlagEffect::Test(result) };
            }
            _ => {}
        }
        let packed = self.pack(flags);
        self.add_node(Dword, Kind::Assign(FLAGS, packed));
        FlagEffect::None
    }

    /// Whether the instruction is a shift by a constant, whose flags the host can take from this node.
    fn is_own_shift(&self, id: Id) -> bool {
        FLAGS_SHIFTS
            && matches!(self.plan.insns[self.index].op, Op::Shl | Op::Shr | Op::Sar)
            && matches!(self.nodes[usize::from(id)].kind, Kind::Binary(_, Term::Node(..), Term::Known(_)))
    }

    /// Has the host's own instruction make a result, in place of what the semantics made it from.
    fn use_host_arithmetic(&mut self, all: Arithmetic<Term>) -> Option<FlagEffect> {
        let takes_carry = matches!(all.operation, Operation::AddWithCarry | Operation::SubWithBorrow);
        let id = all.result.id().filter(|_| ADDS_CARRY || !takes_carry)?;
        self.nodes[usize::from(id)].kind = Kind::Arithmetic(all.operation, all.a, all.b);
        Some(FlagEffect::Of(id))
    }

    fn pack(&mut self, flags: NewFlags) -> Term {
        let NewFlags { arithmetic, mut result, mut single, count } = flags;
        if let Some(all) = arithmetic {
            let (adjust, carry) = (all.adjust(self), all.operation.sets_carry().then(|| all.carry(self)));
            let derived = [carry, Some(all.overflow(self)), Some(self.bit(adjust, Flag::Adjust as i64))];
            (result, single) = (result.or(Some(all.result)), [0, 1, 2].map(|index| single[index].or(derived[index])));
        }
        let (mut packed, mut kept) = (Term::constant(Dword, 0), i64::from(RESULT_FLAGS));
        if let Some(result) = result {
            (packed, kept) = (self.result_flags(result), 0);
        }
        for (value, flag) in single.into_iter().zip([Flag::Carry, Flag::Overflow, Flag::Adjust]) {
            match value {
                Some(value) => packed = self.with_flag(packed, value, flag),
                None => kept |= 1 << position(flag),
            }
        }
        if kept == 0 && count.is_none() {
            return packed;
        }
        let old = self.pinned(FLAGS, Dword);
        let remaining = self.and(old, kept);
        let new = self.or(remaining, packed);
        count.map_or(new, |count| self.select(count, new, old))
    }

    fn with_flag(&mut self, packed: Term, value: Term, flag: Flag) -> Term {
        let value = if INVERTED.contains(&flag) { self.not(value) } else { value };
        let wide = self.unsigned(value, Dword);
        let placed = self.shl(wide, position(flag));
        self.or(packed, placed)
    }

    fn result_flags(&mut self, result: Term) -> Term {
        if result.known().is_none() && result.width() < Qword {
            return self.add_node(Dword, Kind::ResultFlags(result));
        }
        // A quadword that stands for flags has its parity in one bit.
        let odd = if result.width() == Qword { self.bit(result, 34) } else { self.parity_of_known(result) };
        let flags =
            [(of_result(self, result, Flag::Sign), Flag::Sign), (of_result(self, result, Flag::Zero), Flag::Zero)];
        let flags = flags.into_iter().chain([(self.not(odd), Flag::Parity)]);
        flags.fold(Term::constant(Dword, 0), |packed, (value, flag)| self.with_flag(packed, value, flag))
    }

    fn parity_of_known(&mut self, result: Term) -> Term {
        let is_even = of_result(self, result, Flag::Parity);
        self.not(is_even)
    }
}
