//! The host instructions for one guest instruction: its effects in order, and then its flags.

use super::{
    convention::FLAGS,
    encode::{RCX, Register, group},
    registers::{Crowded, Generator, Life},
    select::operation_of,
    tree::{Address, Ending, FlagEffect, Id, Kind, Term},
};
use crate::{Width::Dword, cpu::Operation, lower::Reason, value::Value};

/// How a block goes on from the end of its code.
pub(super) enum Way {
    Next,
    /// To its relative jump's target, on this condition of the host's flags.
    Branch(u8),
    /// To an offset, perhaps in another real-mode segment.
    Known(u32, Option<u16>),
    /// To the offset in ECX.
    Computed {
        is_far: bool,
    },
    /// Wherever the interpreter has gone.
    Gone,
}

impl Generator<'_> {
    pub(super) fn instruction(&mut self, flags: FlagEffect, ending: Ending) -> Result<Way, Crowded> {
        let kept = if let Ending::Branch(term) | Ending::Jump(term, _) = ending { Some(term) } else { None };
        let tested = if let FlagEffect::Test(term) = flags { term.id() } else { None };
        self.flag_source = if let FlagEffect::Of(id) = flags { Some(id) } else { None };
        self.count_uses([tested, kept.and_then(Term::id)]);
        for id in 0..self.nodes.len() as Id {
            let mark = self.held.len();
            match self.kind(id) {
                Kind::Pinned(register) => _ = self.lodge(id, register),
                Kind::Assign(register, value) => self.assign(id, register, value)?,
                Kind::Store(address, value) => self.store(id, address, value)?,
                Kind::ExitIf(test, reason) => self.exit_if(test, reason)?,
                _ => {}
            }
            self.release(mark);
        }
        if let FlagEffect::Test(term) = flags {
            self.compare(term, Term::constant(term.width(), 0))?;
            self.save_flags();
        }
        self.flag_source.map_or(Ok(()), |id| self.flags_alone(id))?;
        Ok(match ending {
            Ending::Next => Way::Next,
            Ending::Branch(test) => Way::Branch(self.test(test)?),
            Ending::Jump(Term::Known(eip), cs @ (None | Some(Term::Known(_)))) => {
                Way::Known(eip.bits as u32, cs.and_then(Term::known).map(|cs| cs as u16))
            }
            Ending::Jump(eip, cs) => {
                let target = self.operand(eip)?;
                self.out.copy(Dword, RCX, target);
                Way::Computed { is_far: cs.is_some() }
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
    fn force(&mut self, effect: Id, except: Option<Id>, reads: impl Fn(Kind) -> bool) -> Result<(), Crowded> {
        for id in 0..effect {
            if matches!(self.life(id), Life { uses: 1.., home: None }) && Some(id) != except && reads(self.kind(id)) {
                self.work_out(id, None)?;
            }
        }
        Ok(())
    }

    fn assign(&mut self, effect: Id, register: Register, value: Term) -> Result<(), Crowded> {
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

    fn store(&mut self, effect: Id, address: Address, value: Term) -> Result<(), Crowded> {
        let update = value.id().filter(|&id| matches!(self.life(id), Life { uses: 1, home: None })).and_then(|id| {
            let (_, a, b) =
                operation_of(self.kind(id)).filter(|_| self.nodes[usize::from(id)].width == value.width())?;
            let old = a
                .id()
                .filter(|&old| self.can_fold(old) && matches!(self.kind(old), Kind::Load(from) if from == address))?;
            Some((id, old, b))
        });
        let source = self.in_register_or_immediate(update.map_or(value, |(.., b)| b))?;
        let is_overwritten = |kind| matches!(kind, Kind::Load(from) if from.base == address.base);
        self.force(effect, update.map(|(_, old, _)| old), is_overwritten)?;
        let target = self.address(address)?;
        let Some((id, old, _)) = update else {
            self.out.copy(value.width(), target, source);
            return Ok(());
        };
        self.address(address)?;
        (self.life(id).uses, self.life(old).uses) = (0, 0);
        self.operate(id, target, source);
        Ok(())
    }

    fn exit_if(&mut self, test: Term, reason: Reason) -> Result<(), Crowded> {
        let known = self.exits.iter().find(|&&(other, _)| other == reason).map(|&(_, label)| label);
        let (condition, label) = (self.test(test)?, known.unwrap_or_else(|| self.out.label()));
        self.exits.extend(known.is_none().then_some((reason, label)));
        self.out.jump_if(condition, label);
        Ok(())
    }

    /// Makes the flags of a node that no effect has used.
    fn flags_alone(&mut self, id: Id) -> Result<(), Crowded> {
        match (self.kind(id), self.life(id).uses) {
            (Kind::Arithmetic(Operation::Sub, a, b), 0) => self.compare(a, b)?,
            (kind, 0) if let Some((group::AND, a, b)) = operation_of(kind) => self.test_bits(a, b)?,
            _ => return self.work_out(id, None).map(drop),
        }
        self.save_flags();
        Ok(())
    }
}
