//! The FLAGS register, stored in the form that is cheapest to produce and to test.

use crate::Model;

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

const PRIVILEGE_AND_NESTED_TASK: u32 = 0x7000;
pub(crate) const ALIGNMENT_CHECK: u32 = 1 << 18;
const CPUID_PRESENT: u32 = 1 << 21;

impl Model {
    /// The bits of [`Flags::system`] that a program can change. CPU-detection routines test exactly these.
    pub(crate) fn writable_flags(self) -> u32 {
        Flag::Trap.bit()
            | Flag::Interrupt.bit()
            | match self {
                Self::I8086 | Self::I186 | Self::I286 => 0,
                Self::I386 => PRIVILEGE_AND_NESTED_TASK,
                Self::I686 => PRIVILEGE_AND_NESTED_TASK | ALIGNMENT_CHECK | CPUID_PRESENT,
            }
    }

    /// The bits of FLAGS that always read as 1.
    pub(crate) fn fixed_flags(self) -> u32 {
        if self < Self::I286 { 0xF002 } else { 0x0002 }
    }
}

/// The flags as both engines keep them. `semantics::flags` reads and writes this form.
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
}
