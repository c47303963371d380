//! The host's own x87, if it has one.
//!
//! The guest's registers stay in it while Rust runs. The calling conventions want its stack empty at each call, but no
//! Rust code for x86-64 uses it, and it is cleared before any port or service of the embedder's is called.
//!
//! Only instructions that every maker's chip agrees on are given to it, and always with every exception masked.

cfg_select! {
    target_arch = "x86_64" => {
        mod x64;
        pub(crate) use self::x64::{execute, is_available};
        pub(super) use self::x64::{pop, push, restore, save, status};
    }
    _ => {
        mod absent;
        pub(crate) use self::absent::{execute, is_available};
        pub(super) use self::absent::{pop, push, restore, save, status};
    }
}

/// An instruction for the host: the opcode's low three bits, and below them ModRM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Code(pub u16);

impl Code {
    /// FNSTSW AX.
    pub const STATUS: Self = Self::new(7, 0xE0);
    /// FLDCW.
    pub const LOAD_CONTROL: Self = Self::new(1, 5 << 3);

    /// Whichever memory operand `modrm` names, the result names the one at RSI.
    #[inline(always)]
    pub const fn new(escape: u8, modrm: u8) -> Self {
        const AT_RSI: u8 = 6;
        Self(u16::from_le_bytes([if modrm < 0xC0 { modrm & 0x38 | AT_RSI } else { modrm }, escape & 7]))
    }

    /// The FISTTP that stores as many bytes, if it is an FISTP.
    #[cfg(feature = "native")]
    pub fn truncating(self) -> Option<Self> {
        let pairs = [((7, 3), 7), ((3, 3), 3), ((7, 7), 5)];
        let (_, escape) = pairs.into_iter().find(|&((escape, field), _)| self == Self::new(escape, field << 3))?;
        Some(Self::new(escape, 1 << 3))
    }

    /// FCMOVNE, which moves if its argument is not zero.
    #[inline(always)]
    pub const fn move_if(index: u8) -> Self {
        Self::new(3, 0xC8 | index)
    }
}

/// The whole state, as FNSAVE stores it with a 32-bit operand size.
#[repr(C)]
pub(super) struct Image {
    /// The control, status and tag words, and then the pointers, which are the host's own.
    environment: [u32; 7],
    pub stack: [[u8; 10]; 8],
}

impl Image {
    /// `valid` has a bit for each physical register that is not empty.
    pub fn new(control: u16, status: u16, valid: u8, stack: [[u8; 10]; 8]) -> Self {
        let tags = (0..8).map(|number| if valid >> number & 1 == 0 { 3 << (2 * number) } else { 0 }).sum();
        Self { environment: [control.into(), status.into(), tags, 0, 0, 0, 0], stack }
    }

    pub fn status(&self) -> u16 {
        self.environment[1] as u16
    }
}
