//! How conditions follow from flags.

use crate::{Flag, value::Alu};

/// The low four bits of a Jcc opcode. An odd one is the opposite of the even one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Condition(pub u8);

impl Condition {
    pub const OVERFLOW: u8 = 0;
    pub const BELOW: u8 = 2;
    pub const EQUAL: u8 = 4;
    pub const BELOW_OR_EQUAL: u8 = 6;
    pub const SIGN: u8 = 8;
    pub const PARITY: u8 = 10;
    pub const LESS: u8 = 12;
    pub const LESS_OR_EQUAL: u8 = 14;

    /// One of the constants.
    #[inline(always)]
    pub fn test(self) -> u8 {
        self.0 & 14
    }

    #[inline(always)]
    pub fn is_negated(self) -> bool {
        self.0 & 1 != 0
    }

    /// `flag` reads one flag.
    #[inline(always)]
    pub fn holds<E: Alu>(self, e: &mut E, flag: impl Fn(&mut E, Flag) -> E::V) -> E::V {
        let mut holds = match self.test() {
            Condition::OVERFLOW => flag(e, Flag::Overflow),
            Condition::BELOW | Condition::BELOW_OR_EQUAL => flag(e, Flag::Carry),
            Condition::EQUAL => flag(e, Flag::Zero),
            Condition::SIGN => flag(e, Flag::Sign),
            Condition::LESS.. => {
                let (sign, overflow) = (flag(e, Flag::Sign), flag(e, Flag::Overflow));
                e.xor(sign, overflow)
            }
            _ => flag(e, Flag::Parity),
        };
        if matches!(self.test(), Condition::BELOW_OR_EQUAL | Condition::LESS_OR_EQUAL) {
            let zero = flag(e, Flag::Zero);
            holds = e.or(holds, zero);
        }
        if self.is_negated() { e.not(holds) } else { holds }
    }
}
