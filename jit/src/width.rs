//! Operand sizes.

/// The size of an operand, a memory access or a port access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Width {
    /// 8 bits.
    Byte = 1,
    /// 16 bits.
    Word = 2,
    /// 32 bits.
    Dword = 4,
    /// 64 bits. A [`Bus`](crate::Bus) never sees this size.
    Qword = 8,
}

impl Width {
    /// The size in bytes.
    #[inline(always)]
    pub const fn bytes(self) -> u32 {
        self as u32
    }

    /// The size in bits.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// The largest unsigned value of this size.
    #[inline(always)]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The size of a product or a dividend.
    #[inline(always)]
    pub(crate) const fn double(self) -> Self {
        match self {
            Self::Byte => Self::Word,
            Self::Word => Self::Dword,
            Self::Dword | Self::Qword => Self::Qword,
        }
    }

    /// The inverse of [`bytes`](Self::bytes).
    #[inline(always)]
    pub(crate) const fn of_bytes(bytes: u8) -> Self {
        match bytes {
            1 => Self::Byte,
            2 => Self::Word,
            4 => Self::Dword,
            _ => Self::Qword,
        }
    }
}
