//! Which of an instruction's values are in which of the host's registers.
//!
//! A node is worked out when it is first used, so that it can be folded into its user, and a register is free again
//! once the last use of what it holds has been taken.

use super::tree::{Id, Kind, Node};
use crate::{
    Width::Dword,
    backend::assembler::{Assembler, Label, Register},
    runtime::Reason,
};

/// The instruction needs more registers than there are.
pub(super) struct OutOfRegisters;

pub(super) type Emitted<T = ()> = Result<T, OutOfRegisters>;

#[derive(Clone, Copy, Default)]
pub(super) struct Life {
    /// The uses that are still to come.
    pub uses: u8,
    pub home: Option<Register>,
}

pub(super) struct Emitter<'a> {
    pub out: &'a mut Assembler,
    pub nodes: &'a [Node],
    /// By node.
    pub lives: &'a mut [Life],
    /// The registers that it may use as it likes.
    pub scratch: &'a [Register],
    /// By register: the uses that are still to come of what it holds.
    pub claims: [u8; 32],
    /// The registers whose uses have been taken by host instructions that are still to be emitted.
    pub held: &'a mut Vec<Register>,
    /// The node whose host instruction makes the guest's flags, until that has been emitted.
    pub flag_source: Option<Id>,
    /// Whether the host's flags are the guest's.
    pub has_flags: bool,
    /// Where the instruction is left to the interpreter.
    pub exits: &'a mut Vec<(Reason, Label)>,
}

impl Emitter<'_> {
    pub fn kind(&self, id: Id) -> Kind {
        self.nodes[usize::from(id)].kind
    }

    pub fn life(&mut self, id: Id) -> &mut Life {
        &mut self.lives[usize::from(id)]
    }

    pub fn is_free(&self, register: Register) -> bool {
        self.claims[usize::from(register.0)] == 0
    }

    /// `wanted` if it is free, and otherwise any that is.
    pub fn choose(&self, wanted: Option<Register>, suits: impl Fn(Register) -> bool) -> Emitted<Register> {
        wanted
            .into_iter()
            .chain(self.scratch.iter().copied())
            .find(|&register| self.is_free(register) && suits(register))
            .ok_or(OutOfRegisters)
    }

    /// Keeps a register until the next [`release`](Self::release) that goes back as far.
    pub fn hold(&mut self, register: Register) -> Register {
        self.claims[usize::from(register.0)] += 1;
        self.held.push(register);
        register
    }

    pub fn release(&mut self, mark: usize) {
        self.held.drain(mark..).for_each(|register| self.claims[usize::from(register.0)] -= 1);
    }

    /// A register for the result of an instruction that reads all that is held from `mark` on before it writes.
    pub fn destination(&mut self, mark: usize, wanted: Option<Register>) -> Emitted<Register> {
        self.release(mark);
        self.choose(wanted, |_| true)
    }

    /// Notes that a node has been worked out.
    pub fn set_home(&mut self, id: Id, register: Register) -> Register {
        self.life(id).home = Some(register);
        self.claims[usize::from(register.0)] += self.life(id).uses;
        register
    }

    /// Whether a node has yet to be worked out, and has this one use only, which can therefore absorb it.
    pub fn can_fold(&self, id: Id) -> bool {
        matches!(self.lives[usize::from(id)], Life { uses: 1, home: None }) && self.flag_source != Some(id)
    }

    /// Moves whatever is still wanted out of a pinned register that is about to be written.
    pub fn vacate(&mut self, register: Register) -> Emitted {
        let is_there = |life: &Life| life.home == Some(register) && life.uses > 0;
        if self.lives.iter().any(is_there) {
            let other = self.choose(None, |_| true)?;
            self.out.copy(Dword, other, register);
            for life in self.lives.iter_mut().filter(|life| is_there(life)) {
                life.home = Some(other);
                self.claims[usize::from(other.0)] += life.uses;
                self.claims[usize::from(register.0)] -= life.uses;
            }
        }
        Ok(())
    }
}
