//! The bits of state that change what an instruction means. Code is decoded and compiled for one value of them.

use crate::{CodeAddress, Width, memory::IN_PAGE};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub(crate) struct Mode(u16);

impl Mode {
    const PRIVILEGE: u16 = 3;
    /// This bit is always set, so that no location is all zeros.
    pub const REAL: Self = Self(1 << 2);

    pub const CODE_32: u16 = 1 << 3;
    pub const STACK_32: u16 = 1 << 4;
    /// CR0.PE.
    pub const PROTECTED: u16 = 1 << 5;
    pub const VIRTUAL_8086: u16 = 1 << 6;
    /// Protected mode proper, in which a selector names a descriptor.
    pub const DESCRIPTORS: u16 = 1 << 7;
    pub const PAGED: u16 = 1 << 8;
    /// Real mode with CS's cache left over from protected mode, or with the vectors moved.
    pub const UNUSUAL_REAL: u16 = 1 << 9;
    /// CS starts at 0 and has no limit.
    pub const FLAT_CODE: u16 = 1 << 10;
    /// CPL is greater than IOPL.
    pub const ABOVE_IOPL: u16 = 1 << 11;
    /// CR0.EM.
    pub const FPU_EMULATED: u16 = 1 << 12;
    /// CR0.TS.
    pub const TASK_SWITCHED: u16 = 1 << 13;
    /// CR0.TS and CR0.MP.
    pub const WAIT_TRAPS: u16 = 1 << 14;
    /// CR4.OSFXSR.
    pub const SSE_ENABLED: u16 = 1 << 15;

    pub fn at_privilege(level: u8) -> Self {
        Self(Self::REAL.0 | u16::from(level) & Self::PRIVILEGE)
    }

    /// Whether any of these bits is set.
    #[inline(always)]
    pub fn has(self, bits: u16) -> bool {
        self.0 & bits != 0
    }

    #[inline(always)]
    pub fn with(self, bits: u16, on: bool) -> Self {
        Self(if on { self.0 | bits } else { self.0 & !bits })
    }

    #[inline(always)]
    pub fn privilege(self) -> u8 {
        (self.0 & Self::PRIVILEGE) as u8
    }

    /// Whether page tables treat an access as a user's.
    #[inline(always)]
    pub fn is_user(self) -> bool {
        self.privilege() == 3
    }

    /// Whether a far jump only sets CS's base to 16 times its number, and so keeps this mode.
    #[inline(always)]
    pub fn jumps_by_paragraph(self) -> bool {
        !self.has(Self::DESCRIPTORS | Self::UNUSUAL_REAL)
    }

    /// Whether IP wraps at 64 KiB.
    #[inline(always)]
    pub fn wraps_ip(self) -> bool {
        !self.has(Self::DESCRIPTORS | Self::CODE_32)
    }

    /// Whether a near jump can pass CS's limit.
    #[inline(always)]
    pub fn limits_code(self) -> bool {
        self.0 & (Self::DESCRIPTORS | Self::FLAT_CODE) == Self::DESCRIPTORS
    }

    /// Whether code is decoded and compiled with offsets that count from the start of its page, so that it serves
    /// wherever that page is mapped.
    #[inline(always)]
    pub fn is_relocatable(self) -> bool {
        const BITS: u16 = Mode::PAGED | Mode::FLAT_CODE | Mode::CODE_32;
        self.0 & BITS == BITS
    }

    /// What is added to the offsets in the block at `eip` to give real ones.
    #[inline(always)]
    pub fn origin(self, eip: u32) -> u32 {
        if self.is_relocatable() { eip & !IN_PAGE } else { 0 }
    }

    /// Whether IN and OUT need the task's permission.
    #[inline(always)]
    pub fn guards_ports(self) -> bool {
        self.has(Self::VIRTUAL_8086 | Self::ABOVE_IOPL)
    }

    /// The width of the stack pointer.
    #[inline(always)]
    pub fn stack_width(self) -> Width {
        if self.has(Self::STACK_32) { Width::Dword } else { Width::Word }
    }
}

/// Where the processor is: EIP in the low half, then CS, then the mode. The default is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub(crate) struct Pc(pub u64);

impl Pc {
    pub const SELECTOR_SHIFT: u32 = 32;
    const MODE_SHIFT: u32 = 48;

    #[inline(always)]
    pub fn new(eip: u32, selector: u16, mode: Mode) -> Self {
        Self(u64::from(eip) | u64::from(selector) << Self::SELECTOR_SHIFT | u64::from(mode.0) << Self::MODE_SHIFT)
    }

    #[inline(always)]
    pub fn eip(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn selector(self) -> u16 {
        (self.0 >> Self::SELECTOR_SHIFT) as u16
    }

    #[inline(always)]
    pub fn mode(self) -> Mode {
        Mode((self.0 >> Self::MODE_SHIFT) as u16)
    }

    /// Another offset in the same segment.
    #[inline(always)]
    pub fn near(self, eip: u32) -> Self {
        Self(self.0 & !u64::from(u32::MAX) | u64::from(eip))
    }

    /// The place `distance` further on in the same segment.
    #[inline(always)]
    pub fn plus(self, distance: u32) -> Self {
        self.near(self.eip().wrapping_add(distance))
    }

    /// With `base` as the base of CS.
    #[inline(always)]
    pub fn address(self, base: u32) -> CodeAddress {
        CodeAddress { selector: self.selector(), offset: self.eip(), base, wide: self.mode().has(Mode::CODE_32) }
    }
}
