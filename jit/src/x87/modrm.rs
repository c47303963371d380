//! The instructions from D9h E0h on, whose operands are implied, by their second bytes.

pub(crate) const FCHS: u8 = 0xE0;
pub(crate) const FABS: u8 = 0xE1;
pub(crate) const FXAM: u8 = 0xE5;
pub(crate) const FLD1: u8 = 0xE8;
pub(crate) const FLDZ: u8 = 0xEE;
pub(crate) const F2XM1: u8 = 0xF0;
pub(crate) const FYL2X: u8 = 0xF1;
pub(crate) const FPTAN: u8 = 0xF2;
pub(crate) const FPATAN: u8 = 0xF3;
pub(crate) const FXTRACT: u8 = 0xF4;
pub(crate) const FPREM1: u8 = 0xF5;
pub(crate) const FPREM: u8 = 0xF8;
pub(crate) const FYL2XP1: u8 = 0xF9;
pub(crate) const FSQRT: u8 = 0xFA;
pub(crate) const FSINCOS: u8 = 0xFB;
pub(crate) const FRNDINT: u8 = 0xFC;
pub(crate) const FSCALE: u8 = 0xFD;
pub(crate) const FSIN: u8 = 0xFE;
pub(crate) const FCOS: u8 = 0xFF;

/// How many registers a function takes from the top of the stack, and how many it leaves there.
#[inline(always)]
pub(crate) fn stack_use(modrm: u8) -> (u8, u8) {
    match modrm {
        FXAM => (0, 0),
        FYL2X | FPATAN | FYL2XP1 => (2, 1),
        FPTAN | FXTRACT | FSINCOS => (1, 2),
        FPREM1 | FPREM | FSCALE => (2, 2),
        _ => (1, 1),
    }
}
