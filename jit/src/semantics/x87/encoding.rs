//! What an encoding says, beyond the operation that the decoder has sorted it into.

use crate::{
    Width::{self, Dword, Qword, Word},
    decode::FloatCode as Code,
    semantics::condition::Condition,
};

/// A bit for each ST(i) that arithmetic or a comparison reads.
#[inline(always)]
pub(super) fn operands_used(code: Code) -> u8 {
    if code.in_memory { 1 } else { 1 | 1 << code.index }
}

/// By the middle bits of the opcode: a single, a doubleword, a double or a word.
#[inline(always)]
pub(super) fn format_width(format: u8) -> Width {
    [Dword, Dword, Qword, Word][usize::from(format & 3)]
}

/// Of FIST, FISTP or FISTTP.
#[inline(always)]
pub(super) fn stored_integer_width(code: Code) -> Width {
    match (code.escape, code.field) {
        (5, _) | (_, 7) => Qword,
        (3, _) => Dword,
        _ => Word,
    }
}

/// Whether a load or a store is of the 80-bit format.
#[inline(always)]
pub(super) fn moves_ten_bytes(code: Code) -> bool {
    code.in_memory && code.escape == 3 && code.field >= 5
}

/// Whether a store is FSTP, and not FST.
#[inline(always)]
pub(super) fn store_pops(code: Code) -> bool {
    code.field != 2 || !code.in_memory && code.escape == 7
}

/// That of FCMOV. FXCH has none.
#[inline(always)]
pub(super) fn move_condition(code: Code) -> Option<Condition> {
    const TESTS: [u8; 4] = [Condition::BELOW, Condition::EQUAL, Condition::BELOW_OR_EQUAL, Condition::PARITY];
    matches!(code.escape, 2 | 3).then(|| Condition(TESTS[usize::from(code.field & 3)] | code.escape & 1))
}

pub(super) struct Comparison {
    /// FTST.
    pub with_zero: bool,
    /// FCOMI and FUCOMI.
    pub to_flags: bool,
    /// FUCOM and FUCOMI, which a quiet NaN does not make invalid.
    pub is_unordered: bool,
    pub pops: u8,
}

impl Comparison {
    #[inline(always)]
    pub fn of(code: Code) -> Self {
        Self {
            with_zero: !code.in_memory && code.escape == 1,
            to_flags: !code.in_memory && code.escape & 3 == 3,
            is_unordered: matches!((code.in_memory, code.escape, code.field), (false, 5, _) | (false, 2 | 3 | 7, 5)),
            pops: match (code.in_memory, code.escape) {
                (false, 1 | 3) => 0,
                (false, 7) => 1,
                (false, 2 | 6) => 1 + (code.field & 1),
                _ => code.field & 1,
            },
        }
    }
}
