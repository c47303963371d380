//! Moving values between their homes.

use super::encode::{Assembler, Home, Operand, RAX, RCX, Register, slot};
use crate::Width::Qword;

impl Assembler {
    /// The register that holds a value, which is `spare` if the value has none of its own.
    pub(super) fn in_register(&mut self, home: Home, spare: Register) -> Register {
        let register = if let Home::Register(register) = home { register } else { spare };
        self.load(register, home);
        register
    }

    /// As [`in_register`](Self::in_register), for an instruction that can read memory too.
    pub(super) fn operand(&mut self, home: Home, spare: Register) -> Operand {
        if let Home::Slot(number) = home { slot(number) } else { self.in_register(home, spare).into() }
    }

    /// It changes RCX if neither home is a register.
    pub(super) fn copy(&mut self, to: Home, from: Home) {
        match to {
            Home::Register(register) => self.load(register, from),
            Home::Slot(number) => {
                let from = self.in_register(from, RCX);
                self.op(Qword, &[0x89], from.0, slot(number));
            }
            Home::Number(_) => unreachable!("a constant is never written"),
        }
    }

    /// Makes each `(to, from)` as if all were made at once. None may name RAX.
    pub(super) fn copy_all(&mut self, moves: impl Iterator<Item = (Home, Home)>) {
        let mut moves: Vec<_> = moves.filter(|(to, from)| to != from).collect();
        while let Some(&(blocked, _)) = moves.first() {
            if let Some(index) = moves.iter().position(|&(to, _)| moves.iter().all(|&(_, from)| from != to)) {
                let (to, from) = moves.swap_remove(index);
                self.copy(to, from);
            } else {
                // Only cycles are left. This opens one, which is finished before RAX is needed again.
                self.load(RAX, blocked);
                moves.iter_mut().filter(|(_, from)| *from == blocked).for_each(|(_, from)| *from = Home::Register(RAX));
            }
        }
    }
}
