//! Where the x87's stack top is, and which registers are in use.

/// Compiled code is specialised for shapes, so that it never looks at a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Shape(u16);

impl Shape {
    /// As after FNINIT.
    pub const EMPTY: Self = Self::new(0, 0);
    /// The one shape of an FPU in its exact form, whatever its stack holds.
    pub const EXACT: Self = Self::new(8, 0);

    /// `occupied` has bit i set when ST(i) is in use.
    #[inline(always)]
    pub const fn new(top: u8, occupied: u8) -> Self {
        Self(u16::from_le_bytes([occupied, top]))
    }

    #[cfg(feature = "native")]
    pub fn bits(self) -> u16 {
        self.0
    }

    #[inline(always)]
    pub fn is_fast(self) -> bool {
        self != Self::EXACT
    }

    #[inline(always)]
    pub fn occupied(self) -> u8 {
        self.0 as u8
    }

    /// The register that is ST(`index`).
    #[inline(always)]
    pub fn physical(self, index: u8) -> u8 {
        ((self.0 >> 8) as u8).wrapping_add(index) & 7
    }

    /// With ST(`index`) as the top.
    #[inline(always)]
    pub fn rotated(self, index: u8) -> Self {
        Self::new(self.physical(index), self.occupied().rotate_right(index.into()))
    }

    #[inline(always)]
    pub fn filled(self, index: u8) -> Self {
        Self(self.0 | 1 << index)
    }

    #[inline(always)]
    pub fn freed(self, index: u8) -> Self {
        Self(self.0 & !(1 << index))
    }
}
