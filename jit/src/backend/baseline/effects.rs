//! The host instructions for one guest instruction: its effects in order, and then its flags.

use super::{
    host::convention::{FLAGS, TARGET},
    registers::{Emitted, Emitter, Life},
    tree::{Ending, FlagEffect, Id, Kind, Term},
};
use crate::{
    Width::Dword,
    backend::assembler::Register,
    runtime::Reason,
    semantics::condition::Condition,
    value::{Relation, Value},
};

/// How a block goes on from the end of its code.
pub(super) enum Way {
    Next,
    /// To its relative jump's target, on this condition of the host's flags.
    Branch(u8),
    /// To an offset, perhaps in another real-mode segment.
    Known(u32, Option<u16>),
    /// To the offset in the target register.
    Computed,
    /// Wherever the interpreter has gone.
    Gone,
}

impl Emitter<'_> {
    pub fn instruction(&mut self, flags: FlagEffect, ending: Ending) -> Emitted<Way> {
        let kept = if let Ending::Branch(term) | Ending::Jump(term, _) = ending { Some(term) } else { None };
        let tested = if let FlagEffect::Test(term) = flags { term.id() } else { None };
        self.flag_source = if let FlagEffect::Of(id) = flags { Some(id) } else { None };
        self.count_uses([tested, kept.and_then(Term::id)]);
        for id in 0..self.nodes.len() as Id {
            let mark = self.held.len();
            match self.kind(id) {
                Kind::Pinned(register) => _ = self.set_home(id, register),
                Kind::Assign(register, value) => self.assign(id, register, value)?,
                Kind::Store(address, value) => self.store(id, address, value)?,
                Kind::ExitIf(test, reason) => self.exit_if(test, reason)?,
                _ => {}
            }
            self.release(mark);
        }
        if let FlagEffect::Test(term) = flags {
            self.flags_of_test(term)?;
        }
        self.flag_source.map_or(Ok(()), |id| self.flags_alone(id))?;
        Ok(match ending {
            Ending::Next => Way::Next,
            Ending::Branch(test) => Way::Branch(self.test(test)?),
            Ending::Jump(Term::Known(eip), cs @ (None | Some(Term::Known(_)))) => {
                Way::Known(eip.bits as u32, cs.and_then(Term::known).map(|cs| cs as u16))
            }
            Ending::Jump(eip, _) => {
                let target = self.operand(eip)?;
                if target != TARGET.into() {
                    self.out.copy(Dword, TARGET, target);
                }
                Way::Computed
            }
        })
    }

    fn count_uses(&mut self, roots: [Option<Id>; 2]) {
        roots.into_iter().flatten().for_each(|id| self.life(id).uses += 1);
        for id in (0..self.nodes.len() as Id).rev() {
            let kind = self.kind(id);
            if self.life(id).uses > 0 || kind.is_effect() || self.flag_source == Some(id) {
                kind.inputs().into_iter().flatten().for_each(|input| self.life(input).uses += 1);
            }
        }
    }

    /// Works out the nodes before `effect` that are still wanted, and that would read what it is about to change.
    pub fn force(&mut self, effect: Id, except: Option<Id>, reads: impl Fn(Kind) -> bool) -> Emitted {
        for id in 0..effect {
            if matches!(self.life(id), Life { uses: 1.., home: None }) && Some(id) != except && reads(self.kind(id)) {
                self.work_out(id, None)?;
            }
        }
        Ok(())
    }

    fn assign(&mut self, effect: Id, register: Register, value: Term) -> Emitted {
        let fits = |&id: &Id| self.nodes[usize::from(id)].width == value.width() && register != FLAGS;
        let from = match value.id().filter(fits) {
            Some(id) => self.take(id, Some(register))?.into(),
            None => self.operand(value)?,
        };
        if from != register.into() {
            if register == FLAGS {
                self.force(effect, None, |kind| matches!(kind, Kind::Condition(_)))?;
                self.has_flags = false;
            }
            self.vacate(register)?;
            self.out.copy(value.width(), register, from);
        }
        Ok(())
    }

    fn exit_if(&mut self, test: Term, reason: Reason) -> Emitted {
        let known = self.exits.iter().find(|&&(other, _)| other == reason).map(|&(_, label)| label);
        let (condition, label) = (self.test(test)?, known.unwrap_or_else(|| self.out.label()));
        if known.is_none() {
            self.exits.push((reason, label));
        }
        self.out.jump_if(condition, label);
        Ok(())
    }

    /// Takes one use of a node, and gives its register.
    pub fn take(&mut self, id: Id, wanted: Option<Register>) -> Emitted<Register> {
        let register = self.life(id).home.map_or_else(|| self.work_out(id, wanted), Ok)?;
        self.life(id).uses -= 1;
        self.held.push(register);
        Ok(register)
    }

    pub fn in_register(&mut self, term: Term) -> Emitted<Register> {
        match term {
            Term::Node(_, id) => self.take(id, None),
            Term::Known(number) => {
                let register = self.choose(None, |_| true)?;
                self.out.constant(register, number.bits);
                Ok(self.hold(register))
            }
        }
    }

    /// Sets the host's flags, and gives the condition that holds if a term is not zero.
    pub fn test(&mut self, term: Term) -> Emitted<u8> {
        if let Some(id) = term.id().filter(|&id| self.can_fold(id))
            && let kind @ (Kind::Compare(..) | Kind::Condition(_)) = self.kind(id)
        {
            self.life(id).uses = 0;
            return self.condition_of(kind);
        }
        self.compare(term, Term::constant(term.width(), 0)).map(|()| Condition::EQUAL ^ 1)
    }

    pub fn condition_of(&mut self, kind: Kind) -> Emitted<u8> {
        let Kind::Compare(relation, a, b) = kind else {
            let Kind::Condition(code) = kind else { unreachable!("{kind:?} is no condition") };
            return Ok(self.restore_condition(code));
        };
        if relation == Relation::Equal && b.known() == Some(0) {
            return self.test(a).map(|condition| condition ^ 1);
        }
        // The second of each pair is the first with its operands exchanged.
        let conditions = match relation {
            Relation::Equal => [Condition::EQUAL; 2],
            Relation::Different => [Condition::EQUAL ^ 1; 2],
            Relation::Below => [Condition::BELOW, Condition::BELOW_OR_EQUAL ^ 1],
            Relation::BelowOrEqual => [Condition::BELOW_OR_EQUAL, Condition::BELOW ^ 1],
            Relation::Less => [Condition::LESS, Condition::LESS_OR_EQUAL ^ 1],
            Relation::LessOrEqual => [Condition::LESS_OR_EQUAL, Condition::LESS ^ 1],
        };
        if a.known().is_some() {
            self.compare(b, a).map(|()| conditions[1])
        } else {
            self.compare(a, b).map(|()| conditions[0])
        }
    }
}
