//! The FLAGS register, stored in the form that is cheapest to produce and to test.

use super::mode::Mode;
use crate::{
    Model, Width,
    value::{Alu, Int, Numbers, Unary, Value},
};

/// One bit of FLAGS. Its value is its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Flag {
    /// CF.
    Carry = 0,
    /// PF.
    Parity = 2,
    /// AF.
    Adjust = 4,
    /// ZF.
    Zero = 6,
    /// SF.
    Sign = 7,
    /// TF.
    Trap = 8,
    /// IF.
    Interrupt = 9,
    /// DF.
    Direction = 10,
    /// OF.
    Overflow = 11,
}

impl Flag {
    /// The flag's mask in FLAGS.
    #[inline(always)]
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }
}

pub(crate) const LOW_BYTE_FLAGS: [Flag; 5] = [Flag::Carry, Flag::Parity, Flag::Adjust, Flag::Zero, Flag::Sign];
pub(crate) const IO_PRIVILEGE: u32 = 3 << 12;
pub(crate) const NESTED_TASK: u32 = 1 << 14;
/// RF is in images of EFLAGS only. The processor keeps it as `Cpu::resumes`.
pub(crate) const RESUME: u32 = 1 << 16;
pub(crate) const VIRTUAL_8086: u32 = 1 << 17;
pub(crate) const ALIGNMENT_CHECK: u32 = 1 << 18;
const CPUID_PRESENT: u32 = 1 << 21;

impl Model {
    /// The bits of [`Flags::system`] that POPF changes. CPU-detection routines test exactly these.
    #[inline(always)]
    pub(crate) fn writable_flags(self, mode: Mode) -> u32 {
        let added = match self {
            Self::I8086 | Self::I186 => 0,
            Self::I286 if !mode.has(Mode::PROTECTED) => 0,
            Self::I286 | Self::I386 => IO_PRIVILEGE | NESTED_TASK,
            _ => IO_PRIVILEGE | NESTED_TASK | ALIGNMENT_CHECK | CPUID_PRESENT,
        };
        let interrupt = if mode.has(Mode::ABOVE_IOPL) { 0 } else { Flag::Interrupt.bit() };
        Flag::Trap.bit() | interrupt | if mode.privilege() == 0 { added } else { added & !IO_PRIVILEGE }
    }

    /// The bits of FLAGS that always read as 1.
    pub(crate) fn fixed_flags(self) -> u32 {
        if self < Self::I286 { 0xF002 } else { 0x0002 }
    }
}

/// The flags as both engines keep them. SF, ZF and PF are worked out only when they are read.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Flags {
    /// The last result, sign-extended. ZF: the low half is 0. SF: bit 63. PF: the parity of bytes 0 and 4 together.
    /// Byte 4 of a real result is 00 or FF, which changes no parity; POPF uses it to make any mix of the three.
    pub result: u64,
    /// CF, as 0 or 1.
    pub carry: u8,
    /// OF, as 0 or 1.
    pub overflow: u8,
    /// AF, in bit 4. The other bits mean nothing.
    pub adjust: u8,
    /// DF, as the step of a string instruction in elements: 1 or -1.
    pub direction: i32,
    /// The remaining writable bits, in their places.
    pub system: u32,
}

impl Flags {
    pub const CLEAR: Self = Self { result: 1, carry: 0, overflow: 0, adjust: 0, direction: 1, system: 0 };

    #[inline(always)]
    pub fn get(&self, flag: Flag) -> Int {
        match flag {
            Flag::Carry => Int::constant(Width::Byte, self.carry.into()),
            Flag::Overflow => Int::constant(Width::Byte, self.overflow.into()),
            Flag::Adjust => Int::constant(Width::Byte, (self.adjust >> 4 & 1).into()),
            _ => of_result(&mut Numbers, Int::constant(Width::Qword, self.result), flag),
        }
    }

    /// EFLAGS, without the bits that are always set.
    #[inline]
    pub fn pack(&self) -> u32 {
        let bit = |flag: Flag| (self.get(flag).bits as u32) << flag as u32;
        let arithmetic = bit(Flag::Carry) | bit(Flag::Parity) | bit(Flag::Adjust) | bit(Flag::Zero) | bit(Flag::Sign);
        self.system | self.direction as u32 & Flag::Direction.bit() | arithmetic | bit(Flag::Overflow)
    }

    /// Takes DF and the arithmetic flags from EFLAGS, and those of the rest that are `writable`.
    pub fn unpack(&mut self, word: u32, writable: u32) {
        let has = |flag: Flag| word & flag.bit() != 0;
        *self = Self {
            result: result_for(&mut Numbers, Int::constant(Width::Dword, word.into())).bits,
            carry: has(Flag::Carry).into(),
            overflow: has(Flag::Overflow).into(),
            adjust: word as u8,
            direction: if has(Flag::Direction) { -1 } else { 1 },
            system: self.system & !writable | word & writable,
        };
    }
}

/// SF, ZF or PF of a result. A quadword is taken as [`Flags::result`] describes.
#[inline(always)]
pub(crate) fn of_result<E: Alu>(e: &mut E, result: E::V, flag: Flag) -> E::V {
    match flag {
        Flag::Sign => e.negative(result),
        Flag::Zero => {
            let low = e.unsigned(result, result.width().min(Width::Dword));
            e.equal(low, 0)
        }
        _ => {
            let counted = e.and(result, 0xFF_0000_00FF);
            let ones = e.unary(Unary::CountOnes, counted);
            let odd = e.bit(ones, 0);
            e.not(odd)
        }
    }
}

/// A value for [`Flags::result`] that gives the SF, ZF and PF of a flags word.
#[inline(always)]
pub(crate) fn result_for<E: Alu>(e: &mut E, word: E::V) -> E::V {
    let word = e.unsigned(word, Width::Qword);
    let flipped = e.xor(word, i64::from(Flag::Zero.bit() | Flag::Parity.bit()));
    let mut result = E::V::constant(Width::Qword, 0);
    for (flag, position) in [(Flag::Zero, 8), (Flag::Parity, 34), (Flag::Sign, 63)] {
        let bit = e.and(flipped, i64::from(flag.bit()));
        let placed = e.shl(bit, position - flag as i64);
        result = e.or(result, placed);
    }
    result
}
