//! What compiled code is specialised for: the x87's form, its stack, and how it and SSE are likely to round.

use super::words::{EXCEPTIONS, INEXACT, INITIAL_CONTROL, PRECISION, ROUNDING};
use crate::state::{Damage, Item, State, Writer};

const INTEGERS_SHIFT: u32 = 8;
const CONTROL_SHIFT: u32 = 16;
/// In a gap between the control word's bits.
const TOP_SHIFT: u32 = 21;
const STACK: u64 = 7 << TOP_SHIFT | 0xFFFF;
const IS_EXACT: u64 = 1 << 31;
const IS_PENDING: u64 = 1 << 30;
const IS_MMX: u64 = 1 << 29;
const IS_EXTENDED: u64 = 1 << 28;
const MXCSR_SHIFT: u32 = 32;
/// Only with `IS_EXTENDED`.
const IS_HOSTED: u64 = 1 << 48;

/// From the low bits up: which of ST(0) to ST(7) are in use, which physical registers hold integers, the expected
/// control word with the stack's top in its midst, the form, and the expected MXCSR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Shape(u64);

impl Shape {
    /// The bits of the control word that a shape has an expectation of.
    pub const EXPECTED: u16 = PRECISION | ROUNDING | EXCEPTIONS & !INEXACT;
    pub const EMPTY: Self = Self(0).expecting(Self::EXPECTED, INITIAL_CONTROL);
    #[cfg(feature = "native")]
    pub fn bits(self) -> u64 {
        self.0
    }

    /// Whether it says where the top is, and which registers are in use.
    #[inline(always)]
    pub fn has_stack(self) -> bool {
        self.0 & (IS_EXACT | IS_MMX) == 0
    }

    /// Whether it is the fast form, or will be after EMMS.
    #[inline(always)]
    pub fn has_doubles(self) -> bool {
        self.0 & (IS_EXACT | IS_EXTENDED) == 0
    }

    /// Whether it is the extended form or the hosted one.
    #[inline(always)]
    pub fn is_extended(self) -> bool {
        self.0 & (IS_EXTENDED | IS_MMX) == IS_EXTENDED
    }

    #[inline(always)]
    pub fn is_hosted(self) -> bool {
        cfg!(target_arch = "x86_64") && self.0 & IS_HOSTED != 0
    }

    /// The extended form, with an empty stack.
    #[inline(always)]
    pub fn extended(self) -> Self {
        Self(Self::EMPTY.0 | IS_EXTENDED).expecting_mxcsr(self.expected_mxcsr())
    }

    #[inline(always)]
    pub fn hosted(self, is_hosted: bool) -> Self {
        Self(self.0 & !IS_HOSTED | if is_hosted { IS_HOSTED } else { 0 })
    }

    #[inline(always)]
    pub fn is_exact(self) -> bool {
        self.0 & IS_EXACT != 0
    }

    /// Whether it is exact, with an error that the next instruction that waits must raise as #MF.
    #[inline(always)]
    pub fn is_pending(self) -> bool {
        self.0 & IS_PENDING != 0
    }

    /// The exact form, whose shape says nothing of its stack.
    #[inline(always)]
    pub fn exact(self, is_pending: bool) -> Self {
        Self(IS_EXACT | if is_pending { IS_PENDING } else { 0 }).expecting_mxcsr(self.expected_mxcsr())
    }

    /// The fast form as after FNINIT.
    #[inline(always)]
    pub fn initialised(self) -> Self {
        Self::EMPTY.expecting_mxcsr(self.expected_mxcsr())
    }

    /// The MXCSR that the interpreter last computed under, which compiled code checks.
    #[inline(always)]
    pub fn expected_mxcsr(self) -> u16 {
        (self.0 >> MXCSR_SHIFT) as u16
    }

    #[inline(always)]
    pub fn expecting_mxcsr(self, mxcsr: u16) -> Self {
        Self(self.0 & !(0xFFFF << MXCSR_SHIFT) | u64::from(mxcsr) << MXCSR_SHIFT)
    }

    /// With this stack, and no integers. `occupied` has bit i set when ST(i) is in use.
    #[inline(always)]
    pub fn with_stack(self, top: u8, occupied: u8) -> Self {
        Self(self.0 & !(STACK | IS_MMX) | u64::from(top) << TOP_SHIFT | u64::from(occupied))
    }

    /// The same control and status words, with the exact form's registers, which are all in use.
    #[inline(always)]
    pub fn for_mmx(self) -> Self {
        Self(self.0 & !STACK | IS_MMX)
    }

    /// The control word that the interpreter last computed under. It is only a guess, which compiled code checks.
    #[inline(always)]
    pub fn expected_control(self) -> u16 {
        (self.0 >> CONTROL_SHIFT) as u16 & Self::EXPECTED
    }

    /// With the bits in `mask` expected to be as in `control`.
    #[inline(always)]
    pub const fn expecting(self, mask: u16, control: u16) -> Self {
        Self(self.0 & !((mask as u64) << CONTROL_SHIFT) | ((control & mask) as u64) << CONTROL_SHIFT)
    }

    #[inline(always)]
    pub fn occupied(self) -> u8 {
        self.0 as u8
    }

    /// A bit for each physical register that is in use.
    #[inline(always)]
    pub fn valid(self) -> u8 {
        self.occupied().rotate_left(self.physical(0).into())
    }

    /// The register that is ST(`index`).
    #[inline(always)]
    pub fn physical(self, index: u8) -> u8 {
        ((self.0 >> TOP_SHIFT) as u8).wrapping_add(index) & 7
    }

    /// Whether ST(`index`) holds the bits of a 64-bit integer in place of a double's.
    #[inline(always)]
    pub fn holds_integer(self, index: u8) -> bool {
        self.0 >> INTEGERS_SHIFT >> self.physical(index) & 1 != 0
    }

    #[inline(always)]
    pub fn with_integer(self, index: u8, is_integer: bool) -> Self {
        let place = INTEGERS_SHIFT + u32::from(self.physical(index));
        Self(self.0 & !(1 << place) | u64::from(is_integer) << place)
    }

    /// With ST(`index`) as the top.
    #[inline(always)]
    pub fn rotated(self, index: u8) -> Self {
        let (top, occupied) = (self.physical(index), self.occupied().rotate_right(index.into()));
        Self(self.0 & !(7 << TOP_SHIFT | 0xFF) | u64::from(top) << TOP_SHIFT | u64::from(occupied))
    }

    #[inline(always)]
    pub fn filled(self, index: u8) -> Self {
        Self(self.0 | 1 << index)
    }

    #[inline(always)]
    pub fn freed(self, index: u8) -> Self {
        Self(self.0 & !(1 << index)).with_integer(index, false)
    }
}

/// A shape in a state, without its guesses.
enum Form {
    Exact { is_pending: bool },
    Mmx,
    Fast { top: u8, occupied: u8, integers: u8 },
}

crate::choice! {
    Form { Exact { is_pending }, Mmx, Fast { top, occupied, integers } }
    check |it, _| !matches!(it, Self::Fast { top: 8.., .. })
}

pub(super) fn save(shape: &Shape, out: &mut Writer<'_>) {
    let form = match *shape {
        shape if shape.is_exact() => Form::Exact { is_pending: shape.is_pending() },
        shape if !shape.has_stack() => Form::Mmx,
        shape => Form::Fast {
            top: shape.physical(0),
            occupied: shape.occupied(),
            integers: (shape.0 >> INTEGERS_SHIFT) as u8,
        },
    };
    form.save(out);
}

pub(super) fn load(item: Item<'_>) -> Result<Shape, Damage> {
    Ok(match Form::load(item)? {
        Form::Exact { is_pending } => Shape::EMPTY.exact(is_pending),
        Form::Mmx => Shape::EMPTY.for_mmx(),
        Form::Fast { top, occupied, integers } => {
            let integers = integers & occupied.rotate_left(top.into());
            Shape(Shape::EMPTY.with_stack(top, occupied).0 | u64::from(integers) << INTEGERS_SHIFT)
        }
    })
}
